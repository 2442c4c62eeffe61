/* SPDX-License-Identifier: MIT */
#pragma once

/* What an input is and what it holds: all of `check`, and the head of `report`. */

#include "export/emit.h"
#include "trace/model/model.h"

/* The version of the JSON of `check` and `report`. Adding a key does not change it. */
#define REPORT_SCHEMA 1

/* Lines for the GPU, the capture's settings and the verdict. These fail only with -ENOMEM. */
int facts_print_head(FILE *out, const struct model *model);
/* The same with the container, the engines and, if asked for, every chunk. */
int facts_print_all(FILE *out, const struct model *model, bool chunks);

/* Writes members, from `schema` on, into an open object. */
int facts_emit(struct emitter *json, const struct model *model);
void facts_emit_chunks(struct emitter *json, const struct model *model);

/* Writes NAME_ns. Without a clock that is null, and NAME_cycles follows. */
#define EMIT_TIME(json, model, name, time) emit_time(json, model, name "_ns", name "_cycles", time)
void emit_time(struct emitter *json, const struct model *model, const char *ns_key,
	       const char *cycles_key, uint64_t time);
