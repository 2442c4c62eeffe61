/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/index_map.h"
#include "trace/model/folder.h"
#include "trace/model/model.h"
#include "trace/tokens/marker.h"

/* ROCm's streams say where each code object was loaded, and rocprofv3 saves those beside them. */

struct rocm_object {
	struct marker_code_object load;
	/* Why the model lacks its code, or NULL. */
	const char *missing;
};

/* Zeroed, it is empty. */
struct rocm_code {
	struct rocm_object *objects;
	size_t count, capacity;
	struct index_map known;
};

/* Takes the records that come before the first wave of one trace. */
int rocm_code_read_start(struct rocm_code *code, const void *data, size_t size);

/* Gives the model the code objects that lie beside a stream's file. If the starts of the traces
 * have not told of all, it reads the whole of `streams`. */
int rocm_code_load(struct rocm_code *code, struct model *model, const struct folder_file *beside,
		   const struct rgp_stream *streams, size_t n_streams, struct error *error);

/* Once the model is built, notes what its shaders lack. */
int rocm_code_explain(const struct rocm_code *code, struct model *model);

void rocm_code_done(struct rocm_code *code);
