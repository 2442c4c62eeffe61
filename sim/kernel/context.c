/* SPDX-License-Identifier: MIT */
/* Contexts, and waiting for their jobs. */
#include "sim/kernel/amdgpu.h"

static int allocate(struct file *file, union drm_amdgpu_ctx *request, pid_t caller) {
	const struct device *device = file->device;
	struct context *context = new0(struct context);

	context->creator = caller;
	context->priority = request->in.priority;
	context->saved_pstate =
		device->power.owner ? device->power.owner->saved_pstate : power_get_pstate(device);
	context->resets = context->resets_queried = device->resets;
	context->vram_losses = device->vram_losses;
	request->out.alloc.ctx_id = table_add(&file->contexts, context);
	return 0;
}

int context_free(struct file *file, uint32_t id, pid_t caller) {
	struct context *context = table_take(&file->contexts, id);

	if (!context)
		return -EINVAL;
	file_check_release(file, caller, context->creator, "a context");
	scheduler_forget_context(file, context);
	for (size_t ip = 0; ip < IP_COUNT; ip++)
		for (size_t ring = 0; ring < ENTITIES_PER_IP; ring++)
			for (size_t i = 0; i < FENCE_HISTORY; i++)
				fence_unref(context->entities[ip][ring].fences[i]);

	power_forget_context(file->device, context);
	free(context);
	return 0;
}

static uint64_t reset_flags(const struct device *device, const struct context *context) {
	return (context->resets != device->resets ? AMDGPU_CTX_QUERY2_FLAGS_RESET : 0) |
	       (context->vram_losses != device->vram_losses ? AMDGPU_CTX_QUERY2_FLAGS_VRAMLOST
							    : 0) |
	       (context->guilty ? AMDGPU_CTX_QUERY2_FLAGS_GUILTY : 0);
}

/* Freeing a context flushes its queues first. */
static bool has_queued_jobs(const struct file *file, const struct context *context) {
	const struct job *job;

	TAILQ_FOREACH (job, &file->device->queue, link)
		if (job->context == context)
			return true;
	return false;
}

bool context_sets_pstate(struct call *call) {
	struct drm_amdgpu_ctx_in in;

	return call->request.op == SIM_OP_IOCTL && file_of_call(call) &&
	       IOCTL_NUMBER(call->request.value) == IOCTL_NUMBER(DRM_IOCTL_AMDGPU_CTX) &&
	       call_copy_in(call, &in, call->request.address, sizeof(in)) == 0 &&
	       in.op == AMDGPU_CTX_OP_SET_STABLE_PSTATE;
}

long context_ioctl(struct file *file, struct call *call) {
	union drm_amdgpu_ctx *request = call->argument;
	const struct drm_amdgpu_ctx_in in = request->in;
	struct context *context = table_get(&file->contexts, in.ctx_id);
	struct device *device = file->device;

	if (in.op == AMDGPU_CTX_OP_ALLOC_CTX)
		return allocate(file, request, call->pid);
	if (!context)
		return -EINVAL;
	switch (in.op) {
	case AMDGPU_CTX_OP_FREE_CTX:
		return has_queued_jobs(file, context) ? CALL_BLOCKED
						      : context_free(file, in.ctx_id, call->pid);
	case AMDGPU_CTX_OP_QUERY_STATE:
		request->out = (union drm_amdgpu_ctx_out){.state = {}};
		if (context->resets_queried != device->resets)
			request->out.state.reset_status = AMDGPU_CTX_UNKNOWN_RESET;
		context->resets_queried = device->resets;
		return 0;
	case AMDGPU_CTX_OP_QUERY_STATE2:
		request->out =
			(union drm_amdgpu_ctx_out){.state.flags = reset_flags(device, context)};
		return 0;
	case AMDGPU_CTX_OP_GET_STABLE_PSTATE:
		request->out.pstate.flags = power_get_pstate(device);
		return 0;
	case AMDGPU_CTX_OP_SET_STABLE_PSTATE:
		return power_set_pstate(device, context, in.flags,
					call->trap == TRAP_FAIL ? -(int)call->trap_value : 0);
	default:
		return -EINVAL;
	}
}

int context_get_entity(struct context *context, unsigned ip, unsigned instance, unsigned ring,
		       struct entity **ret_entity) {
	if (!context || ip >= IP_COUNT || instance != 0 ||
	    ring >= (ip == AMDGPU_HW_IP_GFX ? 1 : ENTITIES_PER_IP))
		return -EINVAL;
	*ret_entity = &context->entities[ip][ring];
	return 0;
}

int context_find_fence(struct file *file, const struct drm_amdgpu_fence *name,
		       struct fence **ret_fence) {
	struct entity *entity;
	uint64_t sequence;
	int r = context_get_entity(table_get(&file->contexts, name->ctx_id), name->ip_type,
				   name->ip_instance, name->ring, &entity);

	if (r < 0)
		return r;
	sequence = name->seq_no == UINT64_MAX ? entity->sequence : name->seq_no;
	if (sequence > entity->sequence)
		return -EINVAL;
	*ret_fence = sequence + FENCE_HISTORY > entity->sequence
			     ? entity->fences[sequence % FENCE_HISTORY]
			     : NULL;
	return 0;
}

/* 1 if it has signalled, 0 if not yet, or its error. */
static int fence_status(struct file *file, const struct drm_amdgpu_fence *name) {
	struct fence *fence;
	int r = context_find_fence(file, name, &fence);

	if (r < 0)
		return r;
	if (!fence_is_signalled(file->device->kernel, fence))
		return 0;
	return fence && fence->error < 0 ? fence->error : 1;
}

static long wait_cs(struct file *file, struct call *call) {
	union drm_amdgpu_wait_cs *request = call->argument;
	const struct drm_amdgpu_wait_cs_in in = request->in;
	int r = fence_status(file, &(struct drm_amdgpu_fence){in.ctx_id, in.ip_type, in.ip_instance,
							      in.ring, in.handle});

	if (r < 0)
		return r;
	if (r == 0 && call_wait_until(call, in.timeout, 0) == CALL_BLOCKED)
		return CALL_BLOCKED;
	request->out.status = r == 0;
	return 0;
}

static long wait_fences(struct file *file, struct call *call) {
	union drm_amdgpu_wait_fences *request = call->argument;
	const struct drm_amdgpu_wait_fences_in in = request->in;
	uint32_t ready = 0, first = 0;
	bool done;

	for (uint32_t i = 0; i < in.fence_count; i++) {
		struct drm_amdgpu_fence name;
		int r = call_copy_in(call, &name, in.fences + i * sizeof(name), sizeof(name));

		if (r < 0)
			return r;
		r = fence_status(file, &name);
		if (r < 0)
			return r;
		if (r > 0 && ready++ == 0)
			first = i;
	}
	done = ready >= (in.wait_all ? in.fence_count : 1);
	if (!done && call_wait_until(call, in.timeout_ns, 0) == CALL_BLOCKED)
		return CALL_BLOCKED;
	request->out = (struct drm_amdgpu_wait_fences_out){done, first};
	return 0;
}

static long fence_to_handle(struct file *file, struct call *call) {
	union drm_amdgpu_fence_to_handle *request = call->argument;
	struct fence *fence;
	int r = context_find_fence(file, &request->in.fence, &fence);

	if (r < 0)
		return r;
	if (request->in.what == AMDGPU_FENCE_TO_HANDLE_GET_SYNC_FILE_FD)
		return sync_file_export(call, call_address_of(call, &request->out.handle), fence);
	if (request->in.what != AMDGPU_FENCE_TO_HANDLE_GET_SYNCOBJ)
		return -EINVAL;
	request->out.handle = syncobj_create(&file->syncobjs);
	syncobj_attach(call->kernel, table_get(&file->syncobjs, request->out.handle), 0, fence);
	return 0;
}

long wait_ioctl(struct file *file, struct call *call) {
	switch (IOCTL_NUMBER(call->request.value)) {
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_WAIT_CS):
		return wait_cs(file, call);
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_WAIT_FENCES):
		return wait_fences(file, call);
	default:
		return fence_to_handle(file, call);
	}
}
