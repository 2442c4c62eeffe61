/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/index_map.h"
#include "trace/isa/disasm/source.h"

/* For the files of this folder. */
struct source_state {
	struct sources sources;
	const struct model *model;

	struct source_file **files;
	size_t n_files, files_capacity;
	struct index_map file_of_path;

	struct debug_object **objects;
	size_t n_objects, objects_capacity;
	struct index_map object_of_data;

	/* By the index of a shader and then by word; NULL until the shader is asked for. */
	const struct source_line ***lines;

	void **blocks;
	size_t n_blocks, blocks_capacity;
};

void source_note(struct source_state *state, const char *format, ...) _printf_(2, 3);

/* Takes over malloc'ed memory, and gives it back. This and the next give NULL after setting
 * `failed`. */
void *source_keep(struct source_state *state, void *memory);

/* `directory` may be NULL, and counts only for a relative path. */
struct source_file *source_file_get(struct source_state *state, const char *directory,
				    const char *path);
