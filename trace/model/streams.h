/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/folder.h"
#include "trace/model/model.h"

/* Builds a model of raw streams, with the code objects that rocprofv3 has put beside them. */

/* `path` is the file that the bytes came from, or NULL. */
int streams_from_memory(struct model *model, const void *data, size_t size, const char *path,
			const struct model_options *options, struct error *error);

/* Takes at least one file, and reorders them. */
int streams_from_files(struct model *model, struct folder *folder,
		       const struct model_options *options, struct error *error);
