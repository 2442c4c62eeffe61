/* SPDX-License-Identifier: MIT */
#pragma once

/* The part of a report that tells of frames and passes. Those that give an int fail only with
 * -ENOMEM. */

#include "export/emit.h"
#include "export/text.h"
#include "trace/query/summary.h"

/* The lines that a report opens with. */
int frames_print_summary(FILE *out, const struct summary *summary, size_t top);
int frames_print_list(FILE *out, const struct summary *summary, size_t top);
/* The typical frame, pass by pass. */
int frames_print_typical(FILE *out, const struct summary *summary, size_t top);
/* The passes that do the same in each frame, taken together. */
int frames_print_passes(FILE *out, const struct summary *summary, size_t top);

/* Writes `frame_summary`, `frames` and `passes`. */
void frames_emit(struct emitter *json, const struct summary *summary);

/* watch.c: What a watch saved its file for and why that was slow, and the program's own spans. */

void watch_print(FILE *out, const struct summary *summary);
int spans_print(FILE *out, const struct summary *summary, size_t top);
/* Writes `hitch`, `watch` and `spans`. */
int watch_emit(struct emitter *json, const struct summary *summary);
