/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "trace/isa/disasm/source.h"
#include "trace/isa/profile.h"

extern const char *const isa_order_names[ISA_ORDER_COUNT];

enum isa_layout {
	ISA_INSTRUCTIONS,
	ISA_LINES,
	/* Source files with their costs. */
	ISA_SOURCE,
	/* The profile's lives. */
	ISA_WAVES,
};

struct isa_view {
	const struct model *model;
	const struct isa_profile *profile;
	struct sources *sources;
	enum isa_layout layout;
	enum isa_order order;
	/* At most this many rows; 0 for all. */
	uint32_t top;
};

/* These fail only with -ENOMEM. Write errors are left in the stream. */
int isa_write_text(const struct isa_view *view, FILE *out);
int isa_write_json(const struct isa_view *view, FILE *out);
/* Exposed cycles as folded stacks, for flame graphs. */
int isa_write_folded(const struct isa_view *view, FILE *out);
