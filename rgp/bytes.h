/* SPDX-License-Identifier: MIT */
#pragma once

#include <string.h>

#include "common/util/macro.h"

/* Nothing in a capture is promised to be aligned. Its byte order is that of every host that has an
 * amdgpu thread trace to offer. */
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "captures are little-endian");

#define DEFINE_LOAD(name, type)                                                                    \
	static inline type name(const void *bytes) {                                               \
		type value;                                                                        \
		memcpy(&value, bytes, sizeof(value));                                              \
		return value;                                                                      \
	}
DEFINE_LOAD(rgp_load_u16, uint16_t)
DEFINE_LOAD(rgp_load_u32, uint32_t)
DEFINE_LOAD(rgp_load_u64, uint64_t)
DEFINE_LOAD(rgp_load_f64, double)
#undef DEFINE_LOAD
