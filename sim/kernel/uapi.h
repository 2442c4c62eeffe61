/* SPDX-License-Identifier: MIT */
/* Parts of the kernel's interface that libdrm 2.4.114's headers lack. */
#pragma once

#include <amdgpu_drm.h>
#include <stdint.h>

#define INFO_MAX_IBS 0x22
#define INFO_MAX_IBS_COUNT 10
#define GEM_OP_MAPPING_INFO 2

struct gem_op {
	uint32_t handle, op;
	uint64_t value;
	uint32_t num_entries, pad;
};

struct gem_mapping_entry {
	uint64_t address, size, offset, flags;
};

struct gem_list {
	uint64_t entries;
	uint32_t num_entries, pad;
};

struct gem_list_entry {
	uint32_t handle, flags;
	uint64_t size, domains, alloc_flags, alignment;
};

#define GEM_LIST_HANDLES DRM_IOWR(DRM_COMMAND_BASE + 0x19, struct gem_list)

struct vgem_fence_attach {
	uint32_t handle, flags, out_fence, pad;
};

struct vgem_fence_signal {
	uint32_t fence, flags;
};

#define VGEM_FENCE_WRITE 1u
#define VGEM_FENCE_ATTACH DRM_IOWR(DRM_COMMAND_BASE + 1, struct vgem_fence_attach)
#define VGEM_FENCE_SIGNAL DRM_IOW(DRM_COMMAND_BASE + 2, struct vgem_fence_signal)
