/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/tokens/token.h"

#define ADDRESS_NIBBLES 4

/* A set of registers in the form that vectors can test. It is covered by eight boxes, each of which
 * allows some values for each nibble of an address. */
struct register_filter {
	const struct register_set *set;
	/* By nibble and value: a bit for each box that allows it. */
	uint8_t boxes[ADDRESS_NIBBLES][16];
};

/* Without a set, every register passes. */
void register_filter_init(struct register_filter *filter, const struct register_set *set);
