/* SPDX-License-Identifier: MIT */
#pragma once

/* Where the GPU's time went, and why. See docs/reports.md. */

#include <stdio.h>

#include "trace/query/filter.h"

enum report_table {
	/* The first rows of every table, on one screen. */
	REPORT_OVERVIEW,
	REPORT_BY_FRAME,
	REPORT_BY_PASS,
	REPORT_BY_SHADER,
	REPORT_BY_LABEL,
	REPORT_BY_EVENT,
	REPORT_BY_COUNTER,
	REPORT_BY_JOB,
};

struct report_options {
	enum report_table table;
	/* Rows in each table. With 0, a few in the overview and otherwise all. */
	uint32_t top;
	/* Whose gaps to list. With 0, the process whose frames the model has. */
	uint32_t pid;
};

/* Write errors are left in the stream. JSON has every table in full. */
int report_write_text(const struct selection *selection, const struct report_options *options,
		      FILE *out, struct error *error);
int report_write_json(const struct selection *selection, const struct report_options *options,
		      FILE *out, struct error *error);
