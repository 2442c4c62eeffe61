/* SPDX-License-Identifier: MIT */
#pragma once

/* Plain ways to look at the markers in a stream, for the tests of annotation. */

#include "trace/annotate/annotate.h"

/* Turns each marker write into a write to a register that nothing reads. */
void blank_markers(uint8_t *data, size_t size, enum gfx_level level);

/* Whether the second stream has the tokens of the first, at the same times, with nothing added but
 * writes to the registers for markers. */
bool only_markers_added(const struct token_stream *original, const struct token_stream *annotated);

/* Writes through a memfd. The result is malloc'ed; NULL on failure. */
uint8_t *write_annotated(struct annotation *annotation, bool markers, size_t *ret_size);
uint8_t *put_annotated(struct annotation *annotation, size_t stream, size_t *ret_size);

/* Memory as a source of code. */
struct code_source memory_source(uint64_t address, const void *data, size_t size);
