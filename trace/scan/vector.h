/* SPDX-License-Identifier: MIT */
#pragma once

/* Framing by vector. Each byte of a vector follows a reader of its own, one byte of the stream a
 * step, adds up the lengths and deltas of the tokens that pass, and marks those that may matter.
 * Only the marked ones, "singles", are then loaded, in a loop in which none waits for another. */

#include "trace/scan/filter.h"
#include "trace/scan/reader.h"
#include "trace/tokens/summary.h"

#define VECTOR_MAX_READERS 64
/* Vector framing reads this far before its first reader, and less than that past its last. */
#define VECTOR_LEAD_NIBBLES 256
/* From GFX10, the second nibble of such a token tells its kind. */
#define EXTENDED_NIBBLE 1
/* With a length: the token is a single. */
#define ROW_SINGLE 0x80
#define ROW_LENGTH 0x1f
/* The flags of a nibble's row: its delta is doubled, and then has a constant added. */
#define ROW_DOUBLED 0x80
#define ROW_CONSTANT 0x0f
/* Those of a byte's row: the delta in that byte; it is a REG that is kept; the part of its delta in
 * the second byte is doubled, or on GFX9 times 16; it is a MISC. */
#define BYTE_DELTA 0x1f
#define BYTE_REG 0x20
#define BYTE_SCALED 0x40
#define BYTE_MISC 0x80

struct strip;

/* The steps as one instruction set takes them. */
struct vector_path {
	bool (*is_available)(void);
	void (*frame)(struct strip *strip, const uint8_t *bytes, size_t size);
	unsigned readers;
	/* Roughly what it takes for 1 KiB of nibbles, in the units of READER_TOKEN_COST. */
	unsigned cost;
};

extern const struct vector_path vector_avx2, vector_avx512;

/* The widest that this processor has, as far as `path` allows; or NULL. */
const struct vector_path *vector_choose(enum scan_path path);

/* A frame table in the forms that vector framing needs. */
struct vector_table {
	const struct frame_table *frames;
	const struct vector_path *path;
	/* Otherwise no REG is kept, and the times of records are arbitrary. */
	bool timed;
	/* AVX2 looks up nibbles. These go by a token's first. */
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
	/* AVX-512 looks up a token's first byte. The bits of the delta are in the second. */
	struct byte_rows {
		uint8_t lengths[256], flags[256], delta_bits[256];
		/* The bits of a MISC's last byte that make it a single. */
		uint8_t rare;
	} bytes;
	/* By the key of a single: as in the frame table; what the rows do not have of its delta, as
	 * its shift plus 256 times its width; and the size of a record if it is kept. */
	uint64_t rare[TABLE_KEY + 1];
	uint16_t fields[TABLE_KEY + 1];
	uint8_t kept[TABLE_KEY + 1];
};

void vector_table_init(struct vector_table *table, const struct frame_table *frames,
		       const struct vector_path *path, bool timed);

/* Roughly what framing takes, in the units of READER_TOKEN_COST. */
uint64_t vector_cost(const struct vector_table *table, uint64_t nibbles, uint64_t n_records);

struct vector_job {
	const struct vector_table *table;
	const struct register_filter *filter;
	const uint8_t *base;
	/* An adjoining piece for each of the path's readers, each `length` long, a multiple of 32
	 * bytes. The first begins at position `first` from the base. */
	uint32_t first, length;
	/* The stream's header. */
	uint64_t header;
	/* Each comes with a place for its records, and ends up behind the last token that begins in
	 * its piece. */
	struct reader readers[VECTOR_MAX_READERS];
	/* Where each took its first token to begin. */
	uint32_t starts[VECTOR_MAX_READERS];
	/* A bit for each piece in which a line may begin with the header. Readers do not mind
	 * restarts. */
	uint64_t restarts;
};

void vector_frame(struct vector_job *job);
