/* SPDX-License-Identifier: MIT */
#pragma once

#include "export/timeline/scene.h"

/* Perfetto nests the slices of a track by time alone, and would show two draws that overlap as one
 * inside the other. So a track has lanes, each with a stack of the slices that are open, and a
 * slice goes where its true parent is on top, or else where nothing is open. */

#define MAX_LANES 256

/* The lane of each slice, in a malloc'ed array; NULL when out of memory. */
uint8_t *lanes_assign(const struct scene *scene);
