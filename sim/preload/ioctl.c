/* SPDX-License-Identifier: MIT */
/* ioctl(). The kernel cannot read the caller's memory, so all that a request points to is sent. */
#include "sim/preload/preload.h"

#include <amdgpu_drm.h>
#include <linux/dma-buf.h>
#include <linux/sync_file.h>
#include <stdarg.h>
#include <sys/ioctl.h>

#define NUMBER(request) _IOC(0, _IOC_TYPE(request), _IOC_NR(request), 0)

/* What does not fit is left out, and the kernel then answers EFAULT. */
static void add_input(struct call *call, uint64_t address, uint64_t size) {
	if (address && size > 0 && call->request.n_inputs < SIM_MAX_INPUTS)
		call->inputs[call->request.n_inputs++] = (struct sim_region){address, size};
}

static void add_bo_list(struct call *call, const struct drm_amdgpu_bo_list_in *list) {
	add_input(call, list->bo_info_ptr, (uint64_t)list->bo_number * list->bo_info_size);
}

static void add_submission(struct call *call, const struct drm_amdgpu_cs_in *cs) {
	const uint64_t *chunks = (const void *)cs->chunks;

	add_input(call, cs->chunks, cs->num_chunks * sizeof(*chunks));
	for (size_t i = 0; chunks && i < cs->num_chunks; i++) {
		const struct drm_amdgpu_cs_chunk *chunk = (const void *)chunks[i];

		if (!chunk)
			continue;
		add_input(call, chunks[i], sizeof(*chunk));
		add_input(call, chunk->chunk_data, chunk->length_dw * sizeof(uint32_t));
		if (chunk->chunk_id == AMDGPU_CHUNK_ID_BO_HANDLES && chunk->chunk_data)
			add_bo_list(call, (const void *)chunk->chunk_data);
	}
}

static void add_syncobjs(struct call *call, uint64_t handles, uint64_t points, uint32_t count) {
	add_input(call, handles, count * sizeof(uint32_t));
	add_input(call, points, count * sizeof(uint64_t));
}

static void describe_request(struct call *call, unsigned request, const void *argument) {
	const union {
		struct drm_amdgpu_cs_in cs;
		struct drm_amdgpu_bo_list_in bo_list;
		struct drm_amdgpu_wait_fences_in fences;
		struct drm_syncobj_wait wait;
		struct drm_syncobj_timeline_wait timeline_wait;
		struct drm_syncobj_array array;
		struct drm_syncobj_timeline_array timeline;
		struct drm_syncobj_handle syncobj;
		struct drm_prime_handle prime;
		struct dma_buf_import_sync_file import;
		struct sync_merge_data merge;
	} *in = argument;

	switch (NUMBER(request)) {
	case NUMBER(DRM_IOCTL_AMDGPU_CS):
		add_submission(call, &in->cs);
		break;
	case NUMBER(DRM_IOCTL_AMDGPU_BO_LIST):
		add_bo_list(call, &in->bo_list);
		break;
	case NUMBER(DRM_IOCTL_AMDGPU_WAIT_FENCES):
		add_input(call, in->fences.fences,
			  in->fences.fence_count * sizeof(struct drm_amdgpu_fence));
		call->interruptible = true;
		break;
	case NUMBER(DRM_IOCTL_AMDGPU_WAIT_CS):
	case NUMBER(DRM_IOCTL_AMDGPU_GEM_WAIT_IDLE):
		call->interruptible = true;
		break;
	case NUMBER(DRM_IOCTL_SYNCOBJ_WAIT):
		add_syncobjs(call, in->wait.handles, 0, in->wait.count_handles);
		call->interruptible = true;
		break;
	case NUMBER(DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT):
		add_syncobjs(call, in->timeline_wait.handles, in->timeline_wait.points,
			     in->timeline_wait.count_handles);
		call->interruptible = true;
		break;
	case NUMBER(DRM_IOCTL_SYNCOBJ_RESET):
	case NUMBER(DRM_IOCTL_SYNCOBJ_SIGNAL):
		add_syncobjs(call, in->array.handles, 0, in->array.count_handles);
		break;
	case NUMBER(DRM_IOCTL_SYNCOBJ_QUERY):
	case NUMBER(DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL):
		add_syncobjs(call, in->timeline.handles, in->timeline.points,
			     in->timeline.count_handles);
		break;
	case NUMBER(DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE):
		call->fd = &in->syncobj.fd;
		break;
	case NUMBER(DRM_IOCTL_PRIME_FD_TO_HANDLE):
		call->fd = &in->prime.fd;
		break;
	case NUMBER(DMA_BUF_IOCTL_IMPORT_SYNC_FILE):
		call->fd = &in->import.fd;
		break;
	case NUMBER(SYNC_IOC_MERGE):
		call->fd = &in->merge.fd2;
		break;
	default:
		break;
	}
}

static long simulated_ioctl(const struct object *object, unsigned request, void *argument) {
	struct sim_region inputs[SIM_MAX_INPUTS];
	struct call call = {
		.request = {.op = SIM_OP_IOCTL,
			    .inode = object->inode,
			    .address = (uintptr_t)argument,
			    .value = request},
		.inputs = inputs,
	};

	if (argument) {
		add_input(&call, (uintptr_t)argument, _IOC_SIZE(request));
		describe_request(&call, request, argument);
	}
	return call_kernel(&call);
}

EXPORT int ioctl(int fd, unsigned long request, ...) {
	unsigned type = _IOC_TYPE(request);
	struct object object;
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);

	if ((type == DRM_IOCTL_BASE || type == DMA_BUF_BASE || type == SYNC_IOC_MAGIC) &&
	    object_from_fd(fd, &object))
		return (int)set_errno(simulated_ioctl(&object, request, argument));
	return NEXT(ioctl)(fd, request, argument);
}
