/* SPDX-License-Identifier: MIT */
/* The simulator shares no code with what it tests, so it has these few helpers of its own. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <stdio.h>

#include "sim/gpu/chip.h"

#define ELEMENTSOF(array) (sizeof(array) / sizeof((array)[0]))
#define DIV_ROUND_UP(x, y) (((x) + (y)-1) / (y))
#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Fills in an `error` argument and evaluates to `code`. */
#define SIM_FAIL(error, code, ...) ((void)snprintf(error, SIM_ERROR_SIZE, __VA_ARGS__), (code))

/* Bits `high` down to `low`, both included. */
static inline uint32_t bits(uint32_t value, unsigned high, unsigned low) {
	return (value >> low) & (UINT32_MAX >> (31 - high + low));
}

static inline uint32_t field_mask(unsigned high, unsigned low) {
	return bits(UINT32_MAX, high, low) << low;
}

static inline bool bit(uint32_t value, unsigned index) {
	return (value >> index) & 1;
}

static inline uint32_t lowest_bits(uint32_t mask, unsigned count) {
	while ((unsigned)__builtin_popcount(mask) > count)
		mask &= ~(UINT32_C(1) << (31 - __builtin_clz(mask)));
	return mask;
}

static inline bool overlaps(uint64_t a, uint64_t a_size, uint64_t b, uint64_t b_size) {
	return a < b + b_size && b < a + a_size;
}

/* A well-spread number that depends only on its arguments: the simulator's randomness. */
static inline uint32_t mix(uint32_t a, uint32_t b) {
	uint64_t product = (((uint64_t)a << 32) + b + 1) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint32_t)(((product ^ (product >> 29)) * UINT64_C(0xbf58476d1ce4e5b9)) >> 32);
}
