/* SPDX-License-Identifier: MIT */
#pragma once

/* The parts of a report for people. Those that give an int fail only with -ENOMEM. */

#include "export/table.h"
#include "trace/query/summary.h"

/* Where `shown` is less than `all`, the title says so, and names the value for --by. */
int report_print_section(struct table *table, FILE *out, const char *title, size_t shown,
			 size_t all, const char *option);

int report_print_shaders(FILE *out, const struct summary *summary, size_t top);
/* The shaders that draws have before the one that they count toward. */
int report_print_stages(FILE *out, const struct summary *summary, size_t top);
int report_print_labels(FILE *out, const struct summary *summary, size_t top);
int report_print_events(FILE *out, const struct summary *summary, size_t top);
int report_print_counters(FILE *out, const struct summary *summary, size_t top);
int report_print_idle(FILE *out, const struct summary *summary, size_t top);

/* What the figures say about the costliest shaders and the idle time, in sentences. */
void report_print_why(FILE *out, const struct summary *summary);
