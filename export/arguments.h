/* SPDX-License-Identifier: MIT */
#pragma once

/* What there is to say about a slice, as text. The names are promised in docs/json.md. */

#include "trace/query/timeline.h"

#define MAX_ARGUMENTS 128

/* Those known at a slice's start, then those known at its end. No two have the same name. */
struct arguments {
	struct argument {
		char name[144], value[512];
	} items[MAX_ARGUMENTS];
	size_t count;
};

void slice_arguments(const struct timeline *timeline, const struct slice *slice,
		     struct arguments *ret);
