/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "trace/compare/compare.h"

/* Write errors are left in the stream. The first fails only with -ENOMEM. */
int diff_write_text(const struct comparison *comparison, bool markdown, FILE *out);
void diff_write_json(const struct comparison *comparison, FILE *out);

/* "old" or "new". */
static inline const char *diff_side_name(enum compare_side side) {
	return side == COMPARE_OLD ? "old" : "new";
}

/* The model whose unit a side's times are in. */
static inline const struct model *diff_model(const struct comparison *comparison,
					     enum compare_side side) {
	const struct compare_request *request = comparison->request;

	return request->files[request->n_files[side] > 0 ? side : COMPARE_NEW][0].model;
}

static inline uint64_t diff_whole_time(double time) {
	return isnan(time) ? MODEL_NO_TIME : (uint64_t)nearbyint(fmin(time, 0x1p63));
}
