/* SPDX-License-Identifier: MIT */
#include <limits.h>
#include <string.h>

#include "trace/scan/filter.h"

#define BOXES 8

/* A box has 16 bits for each nibble. */
static int volume(uint64_t box) {
	int product = 1;

	for (unsigned nibble = 0; nibble < ADDRESS_NIBBLES; nibble++)
		product *= __builtin_popcount(box >> 16 * nibble & 0xffff);
	return product;
}

/* Joins the two of BOXES + 1 that let the fewest other registers pass. */
static void join_nearest(uint64_t *boxes) {
	int least = INT_MAX;
	unsigned a = 0, b = 0;

	for (unsigned i = 0; i < BOXES; i++)
		for (unsigned j = i + 1; j <= BOXES; j++) {
			int growth =
				volume(boxes[i] | boxes[j]) - volume(boxes[i]) - volume(boxes[j]);

			if (growth < least) {
				least = growth;
				a = i;
				b = j;
			}
		}
	boxes[a] |= boxes[b];
	boxes[b] = boxes[BOXES];
}

void register_filter_init(struct register_filter *filter, const struct register_set *set) {
	uint64_t boxes[BOXES + 1];
	unsigned count = 0;

	filter->set = set;
	memset(filter->boxes, set ? 0 : UINT8_MAX, sizeof(filter->boxes));
	for (unsigned row = 0; set && row <= UINT16_MAX; row += 16) {
		uint64_t box = 0;

		if (!memchr(set->wanted + row, true, 16))
			continue;
		for (unsigned i = 0; i < 16; i++)
			box |= (uint64_t)set->wanted[row + i] << i;
		for (unsigned nibble = 1; nibble < ADDRESS_NIBBLES; nibble++)
			box |= UINT64_C(1) << (16 * nibble + (row >> 4 * nibble & 0xf));
		boxes[count] = box;
		if (count < BOXES)
			count++;
		else
			join_nearest(boxes);
	}
	for (unsigned i = 0; i < count; i++)
		for (unsigned bit = 0; bit < 64; bit++)
			filter->boxes[bit / 16][bit % 16] |= (boxes[i] >> bit & 1) << i;
}
