/* SPDX-License-Identifier: MIT */
#pragma once

/* In generation order, so that levels can be compared. CDNA counts as GFX9. */
enum gfx_level {
	GFX_UNKNOWN,
	GFX8,
	GFX9,
	GFX10,
	GFX10_3,
	GFX11,
	GFX11_5,
	GFX12,
	GFX_LEVEL_COUNT,
};

/* The most that the .rgp container can describe. */
#define GFX_MAX_ENGINES 32

static inline const char *gfx_level_name(enum gfx_level level) {
	static const char *const names[GFX_LEVEL_COUNT] = {
		"unknown", "GFX8", "GFX9", "GFX10", "GFX10.3", "GFX11", "GFX11.5", "GFX12",
	};

	return names[level];
}
