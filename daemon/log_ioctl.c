/* SPDX-License-Identifier: MIT */
/* Describes DRM ioctls for the log, in the words of amdgpu_drm.h. */

#include <amdgpu_drm.h>
#include <stdio.h>
#include <string.h>
#include <xf86drm.h>

#include "daemon/log.h"

#define NAME_OF(names, index) ((index) < ELEMENTSOF(names) && (names)[index] ? (names)[index] : "?")
#define DESCRIBE(...) (void)snprintf(text, room, __VA_ARGS__)

static const char *const context_operations[] = {
	[AMDGPU_CTX_OP_ALLOC_CTX] = "ALLOC_CTX",
	[AMDGPU_CTX_OP_FREE_CTX] = "FREE_CTX",
	[AMDGPU_CTX_OP_QUERY_STATE] = "QUERY_STATE",
	[AMDGPU_CTX_OP_QUERY_STATE2] = "QUERY_STATE2",
	[AMDGPU_CTX_OP_GET_STABLE_PSTATE] = "GET_STABLE_PSTATE",
	[AMDGPU_CTX_OP_SET_STABLE_PSTATE] = "SET_STABLE_PSTATE",
};

static const char *const vm_operations[] = {
	[AMDGPU_VM_OP_RESERVE_VMID] = "RESERVE_VMID",
	[AMDGPU_VM_OP_UNRESERVE_VMID] = "UNRESERVE_VMID",
};

static const char *const queries[] = {
	[AMDGPU_INFO_ACCEL_WORKING] = "ACCEL_WORKING",
	[AMDGPU_INFO_HW_IP_INFO] = "HW_IP_INFO",
	[AMDGPU_INFO_TIMESTAMP] = "TIMESTAMP",
	[AMDGPU_INFO_FW_VERSION] = "FW_VERSION",
	[AMDGPU_INFO_READ_MMR_REG] = "READ_MMR_REG",
	[AMDGPU_INFO_DEV_INFO] = "DEV_INFO",
	[AMDGPU_INFO_NUM_EVICTIONS] = "NUM_EVICTIONS",
	[AMDGPU_INFO_MEMORY] = "MEMORY",
	[AMDGPU_INFO_SENSOR] = "SENSOR",
};

union arguments {
	union drm_amdgpu_ctx context;
	union drm_amdgpu_vm vm;
	union drm_amdgpu_gem_create create;
	union drm_amdgpu_gem_mmap mmap;
	struct drm_amdgpu_gem_va va;
	struct drm_amdgpu_gem_op op;
	struct drm_gem_close close;
	union drm_amdgpu_cs cs;
	union drm_amdgpu_wait_cs wait;
	struct drm_amdgpu_info info;
};

static void describe_call(unsigned long request, const union arguments *a, char *text,
			  size_t room) {
	switch (request) {
	case DRM_IOCTL_AMDGPU_CTX:
		DESCRIBE("AMDGPU_CTX %s, context %u, flags %#x, priority %d",
			 NAME_OF(context_operations, a->context.in.op), a->context.in.ctx_id,
			 a->context.in.flags, a->context.in.priority);
		break;
	case DRM_IOCTL_AMDGPU_VM:
		DESCRIBE("AMDGPU_VM %s", NAME_OF(vm_operations, a->vm.in.op));
		break;
	case DRM_IOCTL_AMDGPU_GEM_CREATE:
		DESCRIBE("AMDGPU_GEM_CREATE %llu bytes, domains %#llx, flags %#llx",
			 a->create.in.bo_size, a->create.in.domains, a->create.in.domain_flags);
		break;
	case DRM_IOCTL_AMDGPU_GEM_MMAP:
		DESCRIBE("AMDGPU_GEM_MMAP handle %u", a->mmap.in.handle);
		break;
	case DRM_IOCTL_AMDGPU_GEM_VA:
		DESCRIBE("AMDGPU_GEM_VA operation %u, handle %u, %llu bytes at %#llx",
			 a->va.operation, a->va.handle, a->va.map_size, a->va.va_address);
		break;
	case DRM_IOCTL_AMDGPU_GEM_OP:
		DESCRIBE("AMDGPU_GEM_OP operation %u, handle %u", a->op.op, a->op.handle);
		break;
	case DRM_IOCTL_GEM_CLOSE:
		DESCRIBE("GEM_CLOSE handle %u", a->close.handle);
		break;
	case DRM_IOCTL_AMDGPU_CS:
		DESCRIBE("AMDGPU_CS context %u, %u chunks", a->cs.in.ctx_id, a->cs.in.num_chunks);
		break;
	case DRM_IOCTL_AMDGPU_WAIT_CS:
		DESCRIBE("AMDGPU_WAIT_CS context %u, sequence %lld", a->wait.in.ctx_id,
			 (long long)a->wait.in.handle);
		break;
	case DRM_IOCTL_AMDGPU_INFO:
		DESCRIBE("AMDGPU_INFO %s (%#x)", NAME_OF(queries, a->info.query), a->info.query);
		break;
	default:
		DESCRIBE("ioctl %#lx", request);
	}
}

static void describe_answer(unsigned long request, const union arguments *before,
			    const union arguments *a, char *text, size_t room) {
	uint32_t operation = request == DRM_IOCTL_AMDGPU_CTX ? before->context.in.op : 0;

	if (operation == AMDGPU_CTX_OP_ALLOC_CTX)
		DESCRIBE("context %u", a->context.out.alloc.ctx_id);
	else if (operation == AMDGPU_CTX_OP_GET_STABLE_PSTATE)
		DESCRIBE("pstate %u", a->context.out.pstate.flags);
	else if (operation == AMDGPU_CTX_OP_QUERY_STATE2)
		DESCRIBE("flags %#llx", a->context.out.state.flags);
	else if (request == DRM_IOCTL_AMDGPU_GEM_CREATE)
		DESCRIBE("handle %u", a->create.out.handle);
	else if (request == DRM_IOCTL_AMDGPU_CS)
		DESCRIBE("sequence %llu", a->cs.out.handle);
	else if (request == DRM_IOCTL_AMDGPU_WAIT_CS)
		DESCRIBE("%s", a->wait.out.status ? "still running" : "finished");
}

int log_ioctl(int fd, unsigned long request, void *arguments) {
	size_t size = MIN(_IOC_SIZE(request), sizeof(union arguments));
	union arguments before = {0}, after = {0};
	char call[128], answer[64] = "";
	uint64_t began;
	int r;

	memcpy(&before, arguments, size);
	describe_call(request, &before, call, sizeof(call));
	began = log_call_begin("fd %d: %s", fd, call);
	r = drmIoctl(fd, request, arguments) < 0 ? -errno : 0;
	memcpy(&after, arguments, size);
	describe_answer(request, &before, &after, answer, sizeof(answer));
	log_call_end(began, r, answer);
	return r;
}
