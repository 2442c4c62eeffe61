/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"

/* A model, and what it owns besides its arrays. */
struct model_storage {
	struct model model;

	/* The input, if the model loaded it. */
	struct model_mapping {
		void *data;
		size_t size;
	} * mappings;
	size_t n_mappings, mappings_capacity;
	void *buffer;

	/* Computed from raw counters, if the file has no derived ones. */
	struct spm_derived *derived;
	/* A tree of tsearch(3). */
	void *strings;
	void **blocks;
	size_t n_blocks, blocks_capacity;
};

/* An empty model, for model_free(). NULL when out of memory. */
struct model *model_create(void);

static inline struct model_storage *model_storage(struct model *model) {
	return (struct model_storage *)model;
}

void model_storage_free(struct model_storage *storage);

/* Zeroed memory that lasts as long as the model. This and the next two give NULL when out of
 * memory. */
void *model_allocate(struct model *model, size_t count, size_t size);

/* A sanitized copy of at most `size` bytes, stored once however often it is asked for. */
const char *model_intern(struct model *model, const void *text, size_t size);
const char *model_internf(struct model *model, const char *format, ...) _printf_(2, 3);
