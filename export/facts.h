/* SPDX-License-Identifier: MIT */
#pragma once

#include "export/check/check.h"
#include "export/header.h"

#define facts_print_all(out, model, chunks) check_write_text(model, chunks, out)
#define facts_emit header_emit
#define facts_emit_chunks check_emit_chunks
void check_emit_chunks(struct emitter *json, const struct model *model);
