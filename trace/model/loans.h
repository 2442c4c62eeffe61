/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/json.h"
#include "trace/model/model.h"

/* Names and source lines that shaders borrow by their ids. */

struct loan {
	/* A shader takes it if the first `bits` bits of its id are these. */
	uint64_t id;
	unsigned bits;
	/* The model's own; NULL if it lends only lines. */
	const char *name;
	struct rgp_debug debug;
	/* It replaces a name that the shader has. */
	bool overrides;
	size_t order;
};

struct loans {
	struct model *model;
	struct loan *items;
	size_t count, capacity;
};

/* Copies the name, which has at most `size` bytes. Of several loans with one id, the first counts.
 * These fail only with -ENOMEM. */
int loans_add(struct loans *loans, struct loan loan, size_t size);

/* Gives the number of shaders that gained a name or lines. */
int loans_apply(struct loans *loans);

static inline void loans_done(struct loans *loans) {
	free(loans->items);
}

/* The key of a result that keeps the names that a driver has printed. */
#define RESULT_SHADER_NAMES "shader_names"
void loans_to_result(const struct model *model, json_object *result);
int loans_from_result(struct model *model);
