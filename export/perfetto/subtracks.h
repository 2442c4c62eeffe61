/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/query/timeline.h"

/* Perfetto nests the slices of a track by time alone, and would show two draws that overlap as one
 * inside the other. So a track has subtracks, each with a stack of the slices that are open, and a
 * slice goes where its true parent is on top, or else where nothing is open. */

#define MAX_SUBTRACKS 256

/* The subtrack of each slice, in a malloc'ed array; NULL when out of memory. */
uint8_t *subtracks_assign(const struct timeline *timeline);
