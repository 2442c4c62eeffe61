/* SPDX-License-Identifier: MIT */
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "spm/derived.h"
#include "trace/model/storage.h"

struct model *model_create(void) {
	struct model_storage *storage = calloc(1, sizeof(*storage));

	if (!storage)
		return NULL;
	storage->model = (struct model){.instructions_requested = -1, .target = MODEL_NONE};
	return &storage->model;
}

void model_storage_free(struct model_storage *storage) {
	FOREACH_ARRAY (mapping, storage->mappings, storage->n_mappings)
		(void)munmap(mapping->data, mapping->size);
	free(storage->mappings);
	free(storage->buffer);
	if (storage->derived)
		spm_derived_done(storage->derived);
	free(storage->derived);
	tdestroy(storage->strings, free);
	for (size_t i = 0; i < storage->n_blocks; i++)
		free(storage->blocks[i]);
	free(storage->blocks);
	free(storage);
}

void *model_allocate(struct model *model, size_t count, size_t size) {
	struct model_storage *storage = model_storage(model);
	void **block = ARRAY_PUSH(storage->blocks, storage->n_blocks, storage->blocks_capacity);

	return block ? *block = array_new(count, size) : NULL;
}

static int compare_strings(const void *a, const void *b) {
	return strcmp(a, b);
}

const char *model_intern(struct model *model, const void *text, size_t size) {
	_cleanup_free_ char *copy = text_dup_sanitized(text, size);
	char **stored =
		copy ? tsearch(copy, &model_storage(model)->strings, compare_strings) : NULL;

	if (!stored)
		return NULL;
	return *stored == copy ? TAKE_PTR(copy) : *stored;
}

const char *model_internf(struct model *model, const char *format, ...) {
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return model_intern(model, text, sizeof(text));
}
