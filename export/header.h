/* SPDX-License-Identifier: MIT */
#pragma once

/* What an input is: the beginning of `check`, `report` and `isa`. */

#include "export/emit.h"
#include "trace/model/model.h"

/* The version of the JSON of `check` and `report`. Adding a key does not change it. */
#define REPORT_SCHEMA 1

/* Lines for the GPU, the capture's settings and the verdict. */
void header_print(FILE *out, const struct model *model);
/* Writes members, from `schema` on, into an open object. Fails only with -ENOMEM. */
int header_emit(struct emitter *json, const struct model *model);
