/* SPDX-License-Identifier: MIT */
#pragma once

/* The totals of a capture that holds only counters. */

#include "trace/model/model.h"

/* Derived counters are always shown. Raw ones are if all are wanted, or if they were named. */
struct stat_choice {
	bool raw;
	const char *named;
};

/* A counter to a line. */
int stat_print_table(const struct model *model, const struct stat_choice *choice);

/* A capture to a line, `time_ns` after the first, for reading downwards. */
void stat_print_heading(const struct model *model, const struct stat_choice *choice);
void stat_print_row(const struct model *model, const struct stat_choice *choice, uint64_t time_ns);

/* Every counter, as one line. */
void stat_print_json(const struct model *model, uint64_t time_ns);
