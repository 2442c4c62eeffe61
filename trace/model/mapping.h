/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/storage.h"

/* Maps a file, or reads a pipe to its end. The bytes last as long as the storage. */
int mapping_load(struct model_storage *storage, int fd, const void **ret, size_t *ret_size,
		 struct error *error);

struct mapped_file {
	const char *path;
	size_t size;
	/* Set by mapping_join(). Writing to it does not change the file. */
	uint8_t *data;
};

/* Lays regular files end to end, from the first one's `data` on, with zeros between them. */
int mapping_join(struct model_storage *storage, struct mapped_file *files, size_t count,
		 size_t *ret_size, struct error *error);
