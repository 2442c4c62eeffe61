/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/isa/tally.h"

/* Makes a profile's shaders and instructions of the sums, and adds them to its totals. The model
 * has code. */
int listing_build(const struct model *model, const struct isa_options *options,
		  struct tally_store *store, struct isa_profile *profile);
