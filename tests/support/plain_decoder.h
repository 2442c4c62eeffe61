/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"
#include "trace/scan/scan.h"

/* A slow decoder that reads bit by bit and shares no table with the real one. The two functions
 * compare them, and give NULL if they agree, or else what differs. */

/* The cursor and the scan. `level` is what a container would say. */
const char *plain_check_tokens(const uint8_t *data, size_t size, enum gfx_level level,
			       uint32_t kinds, struct scan_tuning tuning);

/* A model's waves, and that its events add up to them and lie within it. */
const char *plain_check_model(const struct model *model);
