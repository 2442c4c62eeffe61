/* SPDX-License-Identifier: MIT */
#pragma once

#include "export/isa/isa.h"

/* Writes the lives of a profile as a Perfetto trace, with a cycle for a nanosecond. Each slot has a
 * track of instructions and one of states. Fails only with -ENOMEM. */
int perfetto_write_waves(const struct isa_view *view, FILE *out);
