/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "trace/isa/disasm/source_state.h"
#include "trace/model/folder.h"

#define MAX_FILE_SIZE (16 * MIB)
#define TAB_WIDTH 8

void source_note(struct source_state *state, const char *format, ...) {
	struct sources *sources = &state->sources;
	char *note;
	va_list args;

	if (sources->n_notes == SOURCES_MAX_NOTES)
		return;
	va_start(args, format);
	int r = vasprintf(&note, format, args);
	va_end(args);
	if (source_keep(state, r < 0 ? NULL : note))
		sources->notes[sources->n_notes++] = text_sanitize(note);
}

void *source_keep(struct source_state *state, void *memory) {
	if (memory && ARRAY_GROW(state->blocks, state->blocks_capacity, state->n_blocks + 1))
		return state->blocks[state->n_blocks++] = memory;
	free(memory);
	state->sources.failed = true;
	return NULL;
}

static char *join_path(const char *directory, const char *path) {
	char *joined;

	if (!directory || !*directory || *path == '/')
		joined = strdup(path);
	else if (asprintf(&joined, "%s/%s", directory, path) < 0)
		joined = NULL;
	for (char *dot; joined && (dot = strstr(joined, "/./"));)
		memmove(dot, dot + 2, strlen(dot + 2) + 1);
	return joined;
}

struct source_file *source_file_get(struct source_state *state, const char *directory,
				    const char *path) {
	_cleanup_free_ char *joined = join_path(directory, path);
	int index = joined ? index_map_number(&state->file_of_path,
					      hash_add(0, rgp_hash_bytes(RGP_HASH_START, joined,
									 strlen(joined))))
			   : -ENOMEM;

	if (index < 0 || state->sources.failed ||
	    !ARRAY_GROW(state->files, state->files_capacity, state->n_files + 1))
		return source_keep(state, NULL);
	if ((size_t)index < state->n_files)
		return state->files[index];

	struct source_file *file = source_keep(state, calloc(1, sizeof(*file)));
	const char *shown = source_keep(state, text_dup_sanitized(joined, PATH_MAX));
	const char *stored = source_keep(state, TAKE_PTR(joined));
	if (!file || !shown || !stored)
		return NULL;
	*file = (struct source_file){shown, basename(shown), index, .stored_path = stored};
	return state->files[state->n_files++] = file;
}

/* A device or a pipe could block, or do something when it is opened. */
static int open_regular(const char *path, struct stat *status) {
	if (stat(path, status) < 0 || !S_ISREG(status->st_mode) || status->st_size == 0)
		return -ENOENT;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

/* In a directory, it takes as much of the end of the path as is there. */
static int open_source(const struct model *model, const char *path, struct stat *status) {
	for (const char *const *directory = model->source_dirs; directory && *directory;
	     directory++)
		for (const char *rest = path; *rest; rest = strchrnul(rest, '/')) {
			rest += strspn(rest, "/");
			_cleanup_free_ char *moved = join_path(*directory, rest);
			int fd = moved ? open_regular(moved, status) : -ENOMEM;

			if (fd != -ENOENT)
				return fd;
		}
	return open_regular(path, status);
}

/* Gives the end of the copy. */
static char *copy_line(char *out, const char *line, size_t length) {
	char *start = out;

	length -= length > 0 && line[length - 1] == '\r';
	for (size_t i = 0; i < length; i++) {
		*out++ = line[i] == '\t' ? ' ' : line[i];
		while (line[i] == '\t' && (out - start) % TAB_WIDTH != 0)
			*out++ = ' ';
	}
	*out++ = '\0';
	text_sanitize(start);
	return out;
}

static bool split_lines(struct source_state *state, struct source_file *file, const char *text) {
	size_t n_lines = 1, size = 1;

	for (const char *c = text; *c; c++) {
		n_lines += *c == '\n';
		size += *c == '\t' ? TAB_WIDTH : 1;
	}
	char **lines = source_keep(state, calloc(n_lines, sizeof(*lines)));
	char *out = source_keep(state, malloc(size));
	if (!lines || !out)
		return false;
	file->lines = lines;
	while (*text) {
		size_t length = strcspn(text, "\n");

		lines[file->n_lines++] = out;
		out = copy_line(out, text, length);
		text += length + (text[length] == '\n');
	}
	return true;
}

bool sources_read(struct sources *sources, struct source_file *file) {
	struct source_state *state = (struct source_state *)sources;
	_cleanup_free_ char *text = NULL;
	struct stat status;
	size_t size = 0;

	if (TAKE(file->tried, true))
		return file->lines;
	_cleanup_close_ int fd = open_source(state->model, file->stored_path, &status);
	int r = fd < 0 ? fd : read_all(fd, MAX_FILE_SIZE, &text, &size);
	if (r == -ENOENT)
		source_note(state, "%s is not here; --source-dir says where it has moved.",
			    file->path);
	else if (r < 0)
		source_note(state, "%s cannot be read: %s.", file->path, strerror(-r));
	else if (strlen(text) < size)
		source_note(state, "%s is no text in UTF-8.", file->path);
	if (r < 0 || strlen(text) < size)
		return false;

	if (state->model->modified_ns > 0 && file_modified_ns(&status) > state->model->modified_ns)
		source_note(state, "%s is newer than the capture, so its lines may have moved.",
			    file->name);
	return split_lines(state, file, skip_byte_order_mark(text));
}

const char *sources_text(struct sources *sources, const struct source_line *line) {
	if (line->number == 0 || !sources_read(sources, line->file) ||
	    line->number > line->file->n_lines)
		return NULL;
	const char *text = line->file->lines[line->number - 1];
	return text + strspn(text, " ");
}

struct source_name source_name(const struct source_line *line) {
	struct source_name name;

	if (line->number > 0)
		(void)snprintf(name.text, sizeof(name.text), "%.100s:%u", line->file->name,
			       line->number);
	else
		(void)snprintf(name.text, sizeof(name.text), "%.100s", line->file->name);
	text_sanitize(name.text);
	return name;
}
