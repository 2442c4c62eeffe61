/* SPDX-License-Identifier: MIT */
#pragma once

/* Which release of Linux the kernel is, and which one its amdgpu comes from. The two differ under
 * amdgpu-dkms, and in enterprise kernels, which take all of DRM from a later release. */

#include "common/util/macro.h"

#define KERNEL(major, minor, patch) ((uint32_t)(major) << 22 | (minor) << 12 | (patch))
#define KERNEL_FUTURE UINT32_MAX

struct kernel {
	uint32_t version; /* as KERNEL() */
	char release[65];
};

struct kernel kernel_running(void);

struct driver_version {
	/* The releases that it may come from, as KERNEL(). They are equal where that is known. */
	uint32_t oldest, newest;
	/* It was built apart from the kernel, whose DRM core it uses. */
	bool out_of_tree;
	/* "Linux 6.12.9", or "amdgpu 3.57 on Linux 5.14.0" if the release says nothing of it. */
	char name[96];
};

/* From the minor number of amdgpu's DRM version. */
struct driver_version driver_version_of(unsigned drm_minor);

/* Whether the driver may come from a release in [first, end). */
static inline bool driver_may_be(const struct driver_version *driver, uint32_t first,
				 uint32_t end) {
	return driver->newest >= first && driver->oldest < end;
}
