/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"

/* Fills a model's shaders and pipelines as launches use them. */
struct shader_table;

/* `stream` is the one that the launches come from. NULL when out of memory. */
struct shader_table *shader_table_new(struct model *model, const struct token_stream *stream);
void shader_table_free(struct shader_table *table);

/* Sets an event's `shaders`, `shader` and `pipeline`. `api_hash` is that of the bound pipeline, or
 * 0. Fails only with -ENOMEM. */
int shader_table_assign(struct shader_table *table, const struct launch *launch, uint64_t api_hash,
			struct model_event *event);

/* The `shaders` of an event that has none. */
extern const uint32_t no_shaders[RGP_STAGE_COUNT];
