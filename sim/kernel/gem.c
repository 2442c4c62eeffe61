/* SPDX-License-Identifier: MIT */
/* amdgpu's requests about buffers. */
#include "sim/kernel/amdgpu.h"
#include "sim/kernel/tracefs.h"
#include "sim/kernel/uapi.h"

#define ON_CHIP_DOMAINS (AMDGPU_GEM_DOMAIN_GDS | AMDGPU_GEM_DOMAIN_GWS | AMDGPU_GEM_DOMAIN_OA)

#define EVICTED_BYTES_PER_NS 8

/* Moves buffers from VRAM to GTT until there is room, and gives their size. The oldest go first. */
static uint64_t make_room(struct device *device, const struct call *call, uint64_t size) {
	uint64_t moved = 0;
	struct file *file;

	TAILQ_FOREACH (file, &device->files, link)
		TABLE_FOREACH (id, &file->handles) {
			struct buffer *buffer = handle_buffer(&file->handles, id);

			if (device->vram_usage + size <= device->chip->vram_size)
				return moved;
			if (buffer->heap_usage != &device->vram_usage)
				continue;
			device->vram_usage -= buffer->size;
			device->gtt_usage += buffer->size;
			buffer->heap_usage = &device->gtt_usage;
			device->evictions++;
			moved += buffer->size;
			tracefs_eviction_event(call->kernel, (pid_t)call->request.thread, buffer);
		}
	return moved;
}

static int create(struct file *file, struct call *call) {
	union drm_amdgpu_gem_create *request = call->argument;
	const struct drm_amdgpu_gem_create_in in = request->in;
	struct device *device = file->device;
	bool vram = in.domains & AMDGPU_GEM_DOMAIN_VRAM;
	struct buffer *buffer;
	int r;

	if (in.bo_size == 0 || (in.domains & ~(uint64_t)AMDGPU_GEM_DOMAIN_MASK))
		return -EINVAL;
	/* What does not fit in VRAM at all, the kernel tries in GTT. */
	if (vram && in.bo_size >= device->chip->vram_size)
		vram = false;
	if (!vram && in.bo_size >= device->chip->gtt_size)
		return -ENOMEM;
	/* What may as well lie in GTT displaces nothing. */
	uint64_t moved = vram && !(in.domains & AMDGPU_GEM_DOMAIN_GTT)
				 ? make_room(device, call, in.bo_size)
				 : 0;
	if (moved > 0) {
		call->asleep_until = call->kernel->now + moved / EVICTED_BYTES_PER_NS + 1;
		return (int)call_wait_until(call, call->asleep_until, 0);
	}

	r = buffer_new(device->render_node, in.bo_size, &buffer);
	if (r < 0)
		return r;

	buffer->alignment = in.alignment;
	buffer->domains = in.domains;
	buffer->flags = in.domain_flags;
	if (!(in.domains & ON_CHIP_DOMAINS)) {
		buffer->heap_usage = vram ? &device->vram_usage : &device->gtt_usage;
		*buffer->heap_usage += buffer->size;
	}
	*request = (union drm_amdgpu_gem_create){};
	request->out.handle = handle_add(&file->handles, buffer, call->pid);
	return 0;
}

int gem_close(struct file *file, uint32_t id, pid_t caller) {
	const struct handle *handle = table_get(&file->handles, id);

	if (!handle)
		return -EINVAL;
	file_check_release(file, caller, handle->creator, "a buffer");
	vm_unmap_buffer(file, handle->buffer, caller);
	return handle_close(&file->handles, id);
}

long gem_mmap(struct file *file, struct call *call) {
	struct buffer *buffer;
	int r = handles_mmap(&file->handles, call, &buffer);

	if (r < 0)
		return r;
	/* A driver that asks for visible VRAM for its own trace, as older RADV, has chosen to. */
	if (buffer->heap_usage == &file->device->vram_usage &&
	    !device_is_integrated(file->device) &&
	    (file_is_borrowed_by(file, call->pid) ||
	     !(buffer->flags & AMDGPU_GEM_CREATE_CPU_ACCESS_REQUIRED)))
		buffer->slow_reader = call->pid;
	session_check_cpu_access(file->device, buffer);
	return 0;
}

static int get_mmap_offset(const struct buffer *buffer, union drm_amdgpu_gem_mmap *request) {
	if (buffer->flags & AMDGPU_GEM_CREATE_NO_CPU_ACCESS)
		return -EPERM;
	request->out.addr_ptr = buffer->mmap_offset;
	return 0;
}

static long wait_idle(const struct buffer *buffer, struct call *call) {
	union drm_amdgpu_gem_wait_idle *request = call->argument;
	bool busy = !fence_is_signalled(call->kernel, buffer->fence);

	if (busy && call_wait_until(call, request->in.timeout, 0) == CALL_BLOCKED)
		return CALL_BLOCKED;
	request->out = (struct drm_amdgpu_gem_wait_idle_out){.status = busy};
	return 0;
}

static int access_metadata(struct buffer *buffer, struct drm_amdgpu_gem_metadata *request) {
	if (request->op == AMDGPU_GEM_METADATA_OP_SET_METADATA)
		buffer->metadata = *request;
	else
		request->data = buffer->metadata.data;
	return 0;
}

/* The two lists answer with their length, and with entries only if all of them fit. */
static int reply_list(struct call *call, uint64_t address, uint32_t *room, FILE *out,
		      char *const *entries, size_t entry_size) {
	size_t size = ftell(out);

	fclose(out);
	if (size / entry_size <= *room)
		call_copy_out(call, address, *entries, size);
	*room = size / entry_size;
	return 0;
}

static int list_mappings(const struct file *file, const struct buffer *buffer, struct call *call) {
	struct gem_op *request = call->argument;
	_cleanup_free_ char *entries = NULL;
	size_t size;
	FILE *out = must(open_memstream(&entries, &size));
	const struct mapping *m;

	if (file_is_borrowed_by(file, call->pid))
		kernel_violation(call->kernel,
				 "process %d asked where a buffer of process %d is mapped, which "
				 "crashes the kernel if the latter closes it just then",
				 call->pid, file->opener);
	TAILQ_FOREACH (m, &file->mappings, link)
		if (m->buffer == buffer)
			fwrite(&(struct gem_mapping_entry){m->address, m->size, m->offset,
							   m->flags},
			       sizeof(struct gem_mapping_entry), 1, out);
	return reply_list(call, request->value, &request->num_entries, out, &entries,
			  sizeof(struct gem_mapping_entry));
}

static int list_handles(const struct file *file, struct call *call) {
	struct gem_list *request = call->argument;
	_cleanup_free_ char *entries = NULL;
	size_t size;
	FILE *out = must(open_memstream(&entries, &size));

	TABLE_FOREACH (id, &file->handles) {
		const struct buffer *b = handle_buffer(&file->handles, id);

		fwrite(&(struct gem_list_entry){id, 0, b->size, b->domains, b->flags, b->alignment},
		       sizeof(struct gem_list_entry), 1, out);
	}
	return reply_list(call, request->entries, &request->num_entries, out, &entries,
			  sizeof(struct gem_list_entry));
}

static int operate(const struct file *file, const struct buffer *buffer, struct call *call) {
	const struct gem_op *request = call->argument;
	const struct drm_amdgpu_gem_create_in info = {buffer->size, buffer->alignment,
						      buffer->domains, buffer->flags};

	if (request->op == GEM_OP_MAPPING_INFO && kernel_from(call->kernel, 6, 18))
		return list_mappings(file, buffer, call);
	if (request->op != AMDGPU_GEM_OP_GET_GEM_CREATE_INFO)
		return -EINVAL;
	call_copy_out(call, request->value, &info, sizeof(info));
	return 0;
}

long gem_ioctl(struct file *file, struct call *call) {
	struct buffer *buffer;
	uint32_t id;

	/* Each request that is about one buffer starts with its handle. */
	memcpy(&id, call->argument, sizeof(id));
	buffer = handle_buffer(&file->handles, id);

	switch (IOCTL_NUMBER(call->request.value)) {
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_GEM_CREATE):
		return create(file, call);
	case IOCTL_NUMBER(DRM_IOCTL_GEM_CLOSE):
		return gem_close(file, id, call->pid);
	case IOCTL_NUMBER(GEM_LIST_HANDLES):
		return kernel_from(call->kernel, 6, 18) ? list_handles(file, call) : -EINVAL;
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_GEM_MMAP):
		return buffer ? get_mmap_offset(buffer, call->argument) : -ENOENT;
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_GEM_WAIT_IDLE):
		return buffer ? wait_idle(buffer, call) : -ENOENT;
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_GEM_METADATA):
		return buffer ? access_metadata(buffer, call->argument) : -ENOENT;
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_GEM_OP):
		return buffer ? operate(file, buffer, call) : -ENOENT;
	default:
		return -ENOTTY;
	}
}
