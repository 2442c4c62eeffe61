/* SPDX-License-Identifier: MIT */
#pragma once

#include "rgp/instruction.h"

/* What an instruction leaves outstanding, and what a wait waits for. A wave counts its outstanding
 * operations, and a wait lasts until a count has fallen to a limit. */

enum access {
	ACCESS_NONE,
	ACCESS_WAIT,
	/* An atomic that returns a value counts as a load, and any other as a store. */
	ACCESS_LOAD,
	ACCESS_STORE,
	ACCESS_SAMPLE,
	ACCESS_RAY,
	ACCESS_FLAT_LOAD,
	ACCESS_FLAT_STORE,
	ACCESS_LDS,
	ACCESS_SCALAR,
	ACCESS_MESSAGE,
	ACCESS_EXPORT,
	ACCESS_PARAMETER,
	ACCESS_COUNT,
};

/* "load", "sample" and so on; NULL for the first two. */
const char *access_name(enum access access);

/* `code` has the whole of an instruction of this kind. */
enum access access_decode(enum gfx_level level, enum instruction_kind kind, const uint8_t *code);

/* The counters of GFX12. Earlier generations join some: see access_counter(). */
enum wait_counter {
	WAIT_LOAD,
	WAIT_STORE,
	WAIT_SAMPLE,
	WAIT_RAY,
	WAIT_EXPORT,
	WAIT_LDS,
	/* These return in any order, so only a wait for all of them tells that one has. */
	WAIT_SCALAR,
	/* The same holds for the part of flat operations that may go to LDS. */
	WAIT_FLAT,
	WAIT_COUNTERS,
};

/* The counter of an operation. A flat one is in WAIT_FLAT as well. */
static inline enum wait_counter access_counter(enum gfx_level level, enum access access) {
	static const uint8_t counters[ACCESS_COUNT][3] = {
		[ACCESS_STORE] = {WAIT_LOAD, WAIT_STORE, WAIT_STORE},
		[ACCESS_FLAT_STORE] = {WAIT_LOAD, WAIT_STORE, WAIT_STORE},
		[ACCESS_SAMPLE] = {WAIT_LOAD, WAIT_LOAD, WAIT_SAMPLE},
		[ACCESS_RAY] = {WAIT_LOAD, WAIT_LOAD, WAIT_RAY},
		[ACCESS_LDS] = {WAIT_LDS, WAIT_LDS, WAIT_LDS},
		[ACCESS_SCALAR] = {WAIT_SCALAR, WAIT_SCALAR, WAIT_SCALAR},
		[ACCESS_MESSAGE] = {WAIT_SCALAR, WAIT_SCALAR, WAIT_SCALAR},
		[ACCESS_EXPORT] = {WAIT_EXPORT, WAIT_EXPORT, WAIT_EXPORT},
		[ACCESS_PARAMETER] = {WAIT_EXPORT, WAIT_EXPORT, WAIT_EXPORT},
	};

	return counters[access][(level >= GFX10) + (level >= GFX12)];
}

struct wait_limits {
	/* A bit for each counter that is waited on, and how many operations it may leave. */
	uint8_t counters, left[WAIT_COUNTERS];
};

/* Takes the first word of an instruction with ACCESS_WAIT. */
struct wait_limits access_wait_limits(enum gfx_level level, uint32_t word);
