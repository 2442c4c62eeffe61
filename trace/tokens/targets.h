/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/tokens/token.h"

/* What draws render to, from the writes to context registers. Drivers skip a write that would
 * change nothing, so the registers are shadowed. */

#define MAX_COLOR_TARGETS 8
#define CONTEXT_BASE 0xa000
#define CONTEXT_REGISTERS 0x400

/* What a driver runs a shader for, where that is not the program's own drawing or computing. */
enum purpose {
	PURPOSE_NONE,
	PURPOSE_CLEAR,
	PURPOSE_RESOLVE,
	PURPOSE_DECOMPRESS,
	PURPOSE_COPY,
	PURPOSE_INTERNAL,
};

/* "clear" and so on; NULL for PURPOSE_NONE. */
const char *purpose_name(enum purpose purpose);

/* What is not known is 0. */
struct render_targets {
	/* A hash of every target's address, layer and mip level. */
	uint64_t identity;
	/* Of the first colour target. */
	uint64_t color_address;
	/* The smallest target's, cut to the scissors that drivers set for a whole render pass. */
	uint32_t width, height;
	/* The rest is the same for all images of a swapchain. */
	struct target_formats {
		uint8_t samples, depth, stencil, n_colors;
		struct color_format {
			uint8_t format, number_type;
		} colors[MAX_COLOR_TARGETS];
	} formats;
};

struct format_name {
	char text[24];
};

/* As in "RGBA8 srgb". The order of the channels is not told. */
struct format_name color_format_name(struct color_format format);
/* As in "D32" or "D24S8"; empty without depth and stencil. */
struct format_name depth_format_name(const struct target_formats *formats);

struct draw_state {
	/* NULL if no target is known. Valid until the next draw. */
	const struct render_targets *targets;
	enum purpose purpose;
	/* Since the draw before: whether any context register was written, which makes the hardware
	 * take a new set of them, and whether a target's address was. */
	bool rolls_context, binds_targets;
};

struct target_tracker;

/* NULL when out of memory. It is freed with free(). */
struct target_tracker *target_tracker_new(enum gfx_level level);
/* Another trace begins. */
void target_tracker_reset(struct target_tracker *tracker);

static inline bool targets_may_want(uint32_t address) {
	return address - CONTEXT_BASE < CONTEXT_REGISTERS;
}

void targets_want_registers(struct register_set *set);
void target_tracker_write(struct target_tracker *tracker, struct token_register write);

/* Whether the graphics queue has begun a command buffer since the last call. */
bool target_tracker_take_begin(struct target_tracker *tracker);
/* `vmid` is -1 if unknown. */
struct draw_state target_tracker_draw(struct target_tracker *tracker, int vmid);
