/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/storage.h"

/* Maps a file, or reads a pipe to its end. The bytes last as long as the storage. */
int mapping_load(struct model_storage *storage, int fd, const void **ret, size_t *ret_size,
		 struct error *error);
