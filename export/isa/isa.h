/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "trace/isa/profile.h"

extern const char *const isa_order_names[ISA_ORDER_COUNT];

struct isa_view {
	const struct model *model;
	const struct isa_profile *profile;
	enum isa_order order;
	/* At most this many instructions; 0 for all. */
	uint32_t top;
};

/* These fail only with -ENOMEM. Write errors are left in the stream. */
int isa_write_text(const struct isa_view *view, FILE *out);
int isa_write_json(const struct isa_view *view, FILE *out);
