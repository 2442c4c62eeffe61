/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"

/* The source lines of instructions, from the DWARF in their code objects. Everything is read when
 * it is first asked for, and lives as long as the `struct sources`. Text is sanitized. */

struct source_file {
	/* As the compiler had it, and the last part of that. */
	const char *path, *name;
	/* Counts files from 0, in the order in which they are found. */
	uint32_t index;
	/* Set by sources_read(). Line N is lines[N - 1], with spaces for tabs. */
	char **lines;
	size_t n_lines;

	/* Private. */
	const char *stored_path;
	bool tried;
};

struct source_line {
	struct source_file *file;
	/* From 1; 0 for code that the compiler gives to no line. */
	uint32_t number;
	/* The function that the line is part of, or NULL. */
	const char *function;
	/* Where that function was inlined, or NULL. */
	const struct source_line *caller;
};

#define SOURCES_MAX_NOTES 8

struct sources {
	/* Sentences on what is damaged, missing or out of date. */
	char *notes[SOURCES_MAX_NOTES];
	size_t n_notes;
	/* It ran out of memory, so lines may be missing. */
	bool failed;
};

/* NULL when out of memory. The model must outlive the result. */
struct sources *sources_new(const struct model *model);
void sources_free(struct sources *sources);
DEFINE_CLEANUP(struct sources *, sources_free)

/* The innermost line of the instruction at this offset in one of the model's shaders, or NULL.
 * Within one shader, equal lines with equal callers are one object. */
const struct source_line *sources_find(struct sources *sources, const struct rgp_shader *code,
				       uint32_t offset);

/* Reads a file from its path, or from the model's `source_dirs`. False, with a note, if it cannot.
 */
bool sources_read(struct sources *sources, struct source_file *file);

/* The text of a line without its indentation, or NULL. */
const char *sources_text(struct sources *sources, const struct source_line *line);

/* "attention.hip:88" */
struct source_name {
	char text[128];
};

struct source_name source_name(const struct source_line *line);
