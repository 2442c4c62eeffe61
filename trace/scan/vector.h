/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/scan/reader.h"

/* The faster way through streams of which few tokens are kept, such as those full of instructions.
 * Each byte of a vector follows a reader of its own, one byte of the stream a step, and adds up the
 * lengths and deltas of the tokens that pass. Only those that may matter are looked at singly. */

#define VECTOR_READERS 32
/* Vector framing reads this far before its first reader, and less than that past its last. */
#define VECTOR_LEAD_NIBBLES 256

/* Whether this processor can. */
bool vector_is_available(void);

/* Frames VECTOR_READERS adjoining pieces, each `length` long, a multiple of 32 bytes. The first
 * begins at position `first` from the base. Each reader comes with a place for its records. It gets
 * in `starts` where it took its first token to begin, and ends up behind the last token that begins
 * in its piece. Restarts are not noticed. Gives the number of tokens that had to be looked at
 * singly.
 */
size_t vector_frame(const struct frame_table *table, const uint8_t *base, uint32_t first,
		    uint32_t length, struct reader readers[VECTOR_READERS],
		    uint32_t starts[VECTOR_READERS]);
