/* SPDX-License-Identifier: MIT */
#pragma once

/* The ring that the RLC streams samples into: a line of header, then samples of whole lines. A line
 * is 16 slots of 16 bits, and a sample's first four slots are its timestamp. */

#include "spm/data.h"

#define SPM_LINE_SLOTS 16
#define SPM_LINE_SIZE 32

/* Where a series lies in a sample. */
struct spm_tap {
	uint32_t block, instance, event;
	uint32_t slot;
	uint32_t high_slot; /* of a 32-bit counter; otherwise 0 */
};

struct spm_ring_format {
	enum gfx_level level;
	uint32_t interval;
	size_t sample_size; /* in bytes */
	size_t capacity;    /* in samples */
	struct spm_tap *taps;
	size_t n_taps;
};

/* The bytes from the beginning that hold data: all of them if it wrapped or its pointer is unsound.
 * Reads only the header and the last sample. */
uint64_t spm_ring_used_size(const struct spm_ring_format *format, const void *ring);

/* The last sample's timestamp must have been 0 at the start: that is how a wrap is noticed. */
int spm_ring_decode(const struct spm_ring_format *format, const void *ring, struct spm_data *ret,
		    struct error *error);
