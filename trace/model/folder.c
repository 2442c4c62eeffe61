/* SPDX-License-Identifier: MIT */
#include "trace/model/folder.h"

#include <limits.h>
#include <sys/stat.h>

#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"

#define MAX_DIGITS 18

/* A prefix may hold anything, so names are read from the right. Both move `*end` back. */
static bool take_text(const char *start, const char **end, const char *text) {
	size_t length = strlen(text);

	if ((size_t)(*end - start) < length || memcmp(*end - length, text, length) != 0)
		return false;
	*end -= length;
	return true;
}

static bool take_number(const char *start, const char **end, uint64_t *ret) {
	const char *first = *end;

	while (first > start && first[-1] >= '0' && first[-1] <= '9')
		first--;
	*ret = strtoull(first, NULL, 10);
	size_t digits = TAKE(*end, first) - first;
	return digits > 0 && digits <= MAX_DIGITS;
}

void folder_file_parse(struct folder_file *file) {
	const char *name = basename(file->path), *end = name + strlen(name);
	uint64_t engine = 0;

	if (take_text(name, &end, ".att") && take_number(name, &end, &file->number) &&
	    take_text(name, &end, "_") && take_number(name, &end, &engine) &&
	    engine <= UINT16_MAX && take_text(name, &end, "shader_engine_"))
		file->kind = FOLDER_STREAM;
	else if (end = name + strlen(name), take_text(name, &end, ".out") &&
						    take_number(name, &end, &file->number) &&
						    take_text(name, &end, "code_object_id_"))
		file->kind = FOLDER_CODE_OBJECT;
	else
		end = name;

	(void)take_text(name, &end, "_");
	file->engine = engine;
	file->gpu_length = end - file->path;
	file->process_length = ((const char *)memrchr(name, '_', end - name) ?: name) - file->path;
}

/* With FOLDER_OTHER, it takes any kind. */
static int add_file(struct folder *folder, const char *path, enum folder_file_kind kind) {
	_cleanup_free_ char *copy = strdup(path);
	struct folder_file file = {copy};
	struct stat status;

	if (!copy || !ARRAY_GROW(folder->files, folder->capacity, folder->count + 1))
		return -ENOMEM;
	folder_file_parse(&file);
	if (kind != FOLDER_OTHER && file.kind != kind)
		return 0;
	if (stat(path, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ESPIPE;
	file.path = TAKE_PTR(copy);
	file.size = status.st_size;
	file.modified_ns = file_modified_ns(&status);
	folder->files[folder->count++] = file;
	return 0;
}

int folder_add(struct folder *folder, const char *path) {
	return add_file(folder, path, FOLDER_OTHER);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
int folder_search(struct folder *folder, const char *directory, enum folder_file_kind kind,
		  unsigned depth) {
	_cleanup_(closedirp) DIR *entries = opendir(directory);

	if (!entries)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(entries));) {
		char path[PATH_MAX];

		/* The decoder's results can be hundreds of thousands of files. */
		if (entry->d_name[0] == '.' || startswith(entry->d_name, "ui_output_"))
			continue;
		if (snprintf(path, sizeof(path), "%s/%s", directory, entry->d_name) >= PATH_MAX)
			continue;
		if (add_file(folder, path, kind) == -ENOMEM)
			return -ENOMEM;
		if (depth > 0 && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
		    folder_search(folder, path, kind, depth - 1) == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}

void folder_done(struct folder *folder) {
	FOREACH_ARRAY (file, folder->files, folder->count)
		free(file->path);
	free(folder->files);
}
