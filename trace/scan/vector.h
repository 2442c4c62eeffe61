/* SPDX-License-Identifier: MIT */
#pragma once

/* Framing with AVX2. Each byte of a vector follows a reader of its own, one byte of the stream a
 * step, adds up the lengths and deltas of the tokens that pass, and marks those that may matter.
 * Only the marked ones, "singles", are then loaded, in a loop in which none waits for another. */

#include "trace/scan/filter.h"
#include "trace/scan/reader.h"

#define VECTOR_READERS 32
/* Vector framing reads this far before its first reader, and less than that past its last. */
#define VECTOR_LEAD_NIBBLES 256
/* From GFX10, the second nibble of such a token tells its kind. */
#define EXTENDED_NIBBLE 1
/* With a length: the token is a single. */
#define ROW_SINGLE 0x20
#define ROW_LENGTH 0x1f
/* A row's flags: its delta is doubled, and then has a constant added. */
#define ROW_DOUBLED 0x80
#define ROW_CONSTANT 0x0f

/* A frame table in the forms that vector framing needs. */
struct vector_table {
	const struct frame_table *frames;
	/* Tables for a shuffle, by a token's first nibble. */
	struct vector_rows {
		/* By the lowest bit of the second nibble; and by all of it, where the first is 6.
		 */
		uint8_t lengths[2][16], lengths_6[16];
		/* A delta is some bits of the second nibble, halved if the top one is among them.
		 */
		uint8_t delta_bits[16], flags[16];
	} rows;
	/* Where the first is EXTENDED_NIBBLE, those give 0, and these go by the second. */
	struct extended_rows {
		uint8_t lengths[16];
		/* The bits of the delta are in the second byte. `rare` has those of the third byte
		 * that make it a single. */
		uint8_t delta_bits[16], flags[16], rare[16];
	} extended;
	/* The first nibble of a REG if that is kept, or else no nibble. */
	uint8_t reg;
	/* By the first six bits: singles that may be rare or not kept, or have no delta in the
	 * rows.
	 */
	uint64_t special;
	struct vector_special {
		uint64_t rare;
		uint16_t delta_mask;
		uint8_t delta_shift, kept;
	} specials[TABLE_KEY + 1];
	/* By a byte of marks: the numbers of its set bits, a byte each. */
	uint64_t set_bits[256];
};

/* Whether this processor can. */
bool vector_is_available(void);
void vector_table_init(struct vector_table *table, const struct frame_table *frames);

struct vector_job {
	const struct vector_table *table;
	const struct register_filter *filter;
	const uint8_t *base;
	/* VECTOR_READERS adjoining pieces, each `length` long, a multiple of 32 bytes. The first
	 * begins at position `first` from the base. */
	uint32_t first, length;
	/* The stream's header. */
	uint64_t header;
	/* Each comes with a place for its records, and ends up behind the last token that begins in
	 * its piece. */
	struct reader readers[VECTOR_READERS];
	/* Where each took its first token to begin. */
	uint32_t starts[VECTOR_READERS];
	/* A bit for each piece in which a line may begin with the header. Readers do not mind
	 * restarts. */
	uint32_t restarts;
};

void vector_frame(struct vector_job *job);
