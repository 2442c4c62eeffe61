/* SPDX-License-Identifier: MIT */
#include "tests/support/sketch.h"
#include "common/util/array.h"
#include "rgp/describe.h"

#define LINE_NIBBLES 64
#define VMID 2

void sketch_token(struct sketch *sketch, uint64_t bits, unsigned nibbles) {
	if (!ARRAY_GROW(sketch->bytes, sketch->capacity, sketch->nibbles / 2 + 9))
		abort();
	for (; nibbles > 0; nibbles--, bits >>= 4, sketch->nibbles++)
		if (sketch->nibbles % 2)
			sketch->bytes[sketch->nibbles / 2] |= (bits & 0xf) << 4;
		else
			sketch->bytes[sketch->nibbles / 2] = bits & 0xf;
}

static void fill_line(struct sketch *sketch) {
	while (sketch->nibbles % LINE_NIBBLES != 0)
		sketch_token(sketch, 0, 1);
}

void sketch_header(struct sketch *sketch) {
	fill_line(sketch);
	sketch_token(sketch, 0x11 | 3 << 7, 16);
}

void sketch_write(struct sketch *sketch, unsigned queue, uint32_t address, uint32_t value) {
	sketch_token(sketch, 0x19 | queue << 7 | (uint64_t)address << 16 | (uint64_t)value << 32,
		     16);
}

static void init_token(struct sketch *sketch, unsigned queue, unsigned vmid, unsigned type,
		       uint64_t value) {
	sketch_token(sketch, 0x71 | 1 << 7 | vmid << 10 | queue << 14 | type << 18 | value << 20,
		     16);
}

static void set_program(struct sketch *sketch, unsigned queue, uint32_t low, uint64_t address) {
	sketch_write(sketch, queue, low, address >> 8);
	if (address >> 40)
		sketch_write(sketch, queue, low + 1, address >> 40);
}

/* Its 13 nibbles leave the next launch in the other half of a byte. */
static void wave(struct sketch *sketch, uint32_t origin) {
	sketch_token(sketch, 0x0c | 1 << 5 | origin | UINT32_C(64) << 25, 8);
	sketch_token(sketch, 0x15 | 7 << 5, 5);
}

void sketch_dispatch(struct sketch *sketch, unsigned queue, uint64_t address, uint32_t groups) {
	bool graphics = queue == SKETCH_GRAPHICS;

	set_program(sketch, queue, 0x2e0c, address);
	/* 32 registers in wave64, and 2 KiB of LDS. */
	sketch_write(sketch, queue, 0x2e12, 7);
	sketch_write(sketch, queue, 0x2e13, 4 << 15);
	for (uint32_t i = 0; i < 3 && graphics; i++)
		sketch_write(sketch, queue, 0x2e01 + i, groups + i);
	init_token(sketch, queue, graphics ? VMID : 0, 2, 0x45);
	wave(sketch, graphics ? 1 << 24 | 6 << 18 : 1 << 23);
}

void sketch_draw(struct sketch *sketch, uint64_t vertex, uint64_t pixel) {
	set_program(sketch, SKETCH_GRAPHICS, 0x2cc8, vertex);
	set_program(sketch, SKETCH_GRAPHICS, 0x2c08, pixel);
	init_token(sketch, SKETCH_GRAPHICS, VMID, 1, 2);
	wave(sketch, 1 << 24);
}

void sketch_fence(struct sketch *sketch) {
	init_token(sketch, SKETCH_GRAPHICS, 0, 0, 0x1000014);
}

struct rgp_capture *sketch_finish(struct sketch *sketch) {
	struct rgp_capture *capture = rgp_capture_new();

	fill_line(sketch);
	if (!capture || !rgp_capture_keep(capture, sketch->bytes))
		abort();
	capture->asic = (struct rgp_asic){.present = true, .level = GFX11, .ip_level = 12};
	if (rgp_describe_stream(capture, 0, 0, false, sketch->bytes, sketch->nibbles / 2) < 0)
		abort();
	*sketch = (struct sketch){0};
	return capture;
}
