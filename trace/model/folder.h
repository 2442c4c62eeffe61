/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "common/util/macro.h"

/* The files that rocprofv3 writes. */

enum folder_file_kind {
	FOLDER_OTHER,
	/* PREFIX_AGENT_shader_engine_ENGINE_DISPATCH.att */
	FOLDER_STREAM,
	/* PREFIX_TARGET_code_object_id_ID.out */
	FOLDER_CODE_OBJECT,
};

struct folder_file {
	char *path;
	enum folder_file_kind kind;
	/* The lengths of the parts of the path that name the process, and with it the GPU. */
	size_t process_length, gpu_length;
	uint32_t engine;
	/* The dispatch, or the id. */
	uint64_t number;
	uint64_t size;
	uint64_t modified_ns;
};

static inline uint64_t file_modified_ns(const struct stat *status) {
	return (uint64_t)status->st_mtim.tv_sec * NSEC_PER_SEC + (uint64_t)status->st_mtim.tv_nsec;
}

struct folder {
	struct folder_file *files;
	size_t count, capacity;
};

/* Fills in what the path tells. */
void folder_file_parse(struct folder_file *file);

/* Adds a regular file of any name. -EISDIR or -ESPIPE for anything else. */
int folder_add(struct folder *folder, const char *path);

/* Adds the files of a kind in a directory, and so many levels below it. */
int folder_search(struct folder *folder, const char *directory, enum folder_file_kind kind,
		  unsigned depth);

void folder_done(struct folder *folder);
