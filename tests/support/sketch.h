/* SPDX-License-Identifier: MIT */
#pragma once

/* Writes GFX11 streams of launches, token by token. */

#include "rgp/capture.h"

#define SKETCH_GRAPHICS 0
#define SKETCH_COMPUTE 4

struct sketch {
	uint8_t *bytes;
	size_t nibbles, capacity;
};

/* Begins a trace, or joins another to it at the next line. */
void sketch_header(struct sketch *sketch);
void sketch_token(struct sketch *sketch, uint64_t bits, unsigned nibbles);
void sketch_write(struct sketch *sketch, unsigned queue, uint32_t address, uint32_t value);

/* A launch and one wave. An address below 2^40 leaves the high register unwritten. Only the
 * graphics queue logs the number of groups. */
void sketch_dispatch(struct sketch *sketch, unsigned queue, uint64_t address, uint32_t groups);
void sketch_draw(struct sketch *sketch, uint64_t vertex, uint64_t pixel);
/* What the kernel does on the graphics queue after a submission. */
void sketch_fence(struct sketch *sketch);

/* Fills the last line, and hands the bytes to a new capture with one stream. */
struct rgp_capture *sketch_finish(struct sketch *sketch);
