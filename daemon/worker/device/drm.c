/* SPDX-License-Identifier: MIT */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <xf86drm.h>

#include "common/util/io.h"
#include "common/util/units.h"
#include "daemon/failure.h"
#include "daemon/log.h"
#include "daemon/worker/device/drm.h"

#define PLACEMENT_ALIGNMENT (2 * MIB)
#define PLACEMENT_TRIES 4
#define RELEASE_TRIES 3
#define LATEST_JOB UINT64_MAX

void holdings_settle(struct holdings *held) {
	if (held->pending.active && held->pending.object < HELD_COUNT &&
	    held->pending.call.word != held->pending.word_before)
		held->ids[held->pending.object] = held->pending.call.word;
	held->pending.active = false;
}

/* Both ioctls answer with the new number in their first word. */
static int create(struct drm_file *file, enum held_object object, unsigned long request) {
	struct holdings *held = file->held;
	int r;

	assert(held->ids[object] == 0);
	held->pending.object = object;
	held->pending.word_before = held->pending.call.word;
	__atomic_store_n(&held->pending.active, true, __ATOMIC_RELEASE);
	r = log_ioctl(file->fd, request, &held->pending.call);
	if (r >= 0)
		held->ids[object] = held->pending.call.word;
	__atomic_store_n(&held->pending.active, false, __ATOMIC_RELEASE);
	return r;
}

int drm_create_context(struct drm_file *file, enum held_object context, int priority,
		       struct error *error) {
	int r;

	file->held->pending.call.context =
		(union drm_amdgpu_ctx){.in = {.op = AMDGPU_CTX_OP_ALLOC_CTX, .priority = priority}};
	r = create(file, context, DRM_IOCTL_AMDGPU_CTX);
	return r < 0 ? error_errno(error, r, "cannot create a GPU context") : 0;
}

int drm_ask_context(struct drm_file *file, uint32_t op, uint32_t flags,
		    union drm_amdgpu_ctx_out *ret) {
	union drm_amdgpu_ctx arguments = {
		.in = {.op = op, .flags = flags, .ctx_id = file->held->ids[HELD_CONTEXT]}};
	int r = log_ioctl(file->fd, DRM_IOCTL_AMDGPU_CTX, &arguments);

	if (r >= 0 && ret)
		*ret = arguments.out;
	return r;
}

int drm_reserve_vmid(struct drm_file *file, struct error *error) {
	union drm_amdgpu_vm arguments = {.in.op = AMDGPU_VM_OP_RESERVE_VMID};
	int r;

	/* Releasing it twice does no harm, so it is recorded before the call. */
	file->held->reserved = true;
	r = log_ioctl(file->fd, DRM_IOCTL_AMDGPU_VM, &arguments);
	file->held->reserved = r >= 0;
	if (r == -EINVAL || r == -ENOENT)
		return error_set(error, FAILURE_BUSY,
				 "the GPU is busy: another profiler holds its reserved VMID");
	return r < 0 ? error_errno(error, r, "cannot reserve a VMID") : 0;
}

int drm_unreserve_vmid(struct drm_file *file, struct error *error) {
	sigset_t all, before;
	int r = -1;

	if (!file->held->reserved)
		return 0;
	/* On Linux 6.1 a signal makes the call return with the address space still locked. */
	(void)sigfillset(&all);
	(void)sigprocmask(SIG_BLOCK, &all, &before);
	for (unsigned i = 0; i < RELEASE_TRIES && r < 0; i++)
		r = log_ioctl(file->fd, DRM_IOCTL_AMDGPU_VM,
			      &(union drm_amdgpu_vm){.in.op = AMDGPU_VM_OP_UNRESERVE_VMID});
	file->held->reserved = r < 0;
	(void)sigprocmask(SIG_SETMASK, &before, NULL);
	return r < 0 ? error_errno(error, r, "cannot release the VMID") : 0;
}

static int map_handle(int fd, uint32_t handle, uint64_t size, void **ret) {
	union drm_amdgpu_gem_mmap arguments = {.in.handle = handle};
	void *data;
	int r;

	r = log_ioctl(fd, DRM_IOCTL_AMDGPU_GEM_MMAP, &arguments);
	if (r < 0)
		return r;
	data = LOG_CALL(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			     (off_t)arguments.out.addr_ptr),
			"fd %d: mmap %s of handle %u", fd, format_size(size).text, handle);
	if (data == MAP_FAILED)
		return -errno;
	*ret = data;
	return 0;
}

void drm_buffer_unmap(struct drm_buffer *buffer) {
	if (buffer->data)
		(void)munmap(TAKE_PTR(buffer->data), buffer->size);
}

static int create_buffer(struct drm_file *file, struct drm_buffer *buffer, struct error *error) {
	int r;

	file->held->pending.call.buffer = (union drm_amdgpu_gem_create){
		.in = {.bo_size = buffer->size,
		       .alignment = 4 * KIB,
		       .domains = buffer->domains,
		       .domain_flags = buffer->flags | AMDGPU_GEM_CREATE_VM_ALWAYS_VALID}};
	r = create(file, buffer->object, DRM_IOCTL_AMDGPU_GEM_CREATE);
	if (r < 0)
		return error_errno(error, r, "cannot allocate %s of %s",
				   format_size(buffer->size).text,
				   buffer->domains & AMDGPU_GEM_DOMAIN_VRAM ? "VRAM" : "GTT");
	if (buffer->flags & AMDGPU_GEM_CREATE_NO_CPU_ACCESS)
		return 0;
	r = map_handle(file->fd, file->held->ids[buffer->object], buffer->size, &buffer->data);
	return r < 0 ? error_errno(error, r, "cannot map a GPU buffer") : 0;
}

/* A plain map fails on an overlap. A replacing one would remove the target's mapping. */
static int place(struct drm_file *file, struct drm_buffer *buffer, uint64_t address) {
	struct drm_amdgpu_gem_va arguments = {
		.handle = file->held->ids[buffer->object],
		.operation = AMDGPU_VA_OP_MAP,
		.flags = AMDGPU_VM_PAGE_READABLE | AMDGPU_VM_PAGE_WRITEABLE |
			 AMDGPU_VM_PAGE_EXECUTABLE,
		.va_address = address,
		.map_size = buffer->size,
	};

	buffer->address = address;
	return log_ioctl(file->fd, DRM_IOCTL_AMDGPU_GEM_VA, &arguments);
}

int drm_create_buffers(struct drm_file *file, const struct chip *chip, struct drm_buffer *buffers,
		       size_t count, struct error *error) {
	/* Drivers fill the low range from its ends, and a stray write here faults. */
	uint64_t range = chip->answers.dev_info.virtual_address_max;
	uint64_t next = ALIGN_UP(range / 8 * 5, PLACEMENT_ALIGNMENT);
	unsigned clashes = 0;
	int r;

	FOREACH_ARRAY (buffer, buffers, count) {
		uint64_t room = ALIGN_UP(buffer->size, PLACEMENT_ALIGNMENT);
		/* The scratch buffer goes below the others, which may still be in place. */
		uint64_t below = buffer->object == HELD_SCRATCH_BUFFER ? room : 0;

		r = create_buffer(file, buffer, error);
		if (r < 0)
			return r;
		while ((r = place(file, buffer, next - below)) == -EINVAL &&
		       ++clashes < PLACEMENT_TRIES)
			next += ALIGN_UP(range / 64, PLACEMENT_ALIGNMENT);
		if (r < 0)
			return error_errno(error, r,
					   "cannot place a buffer in the GPU's address space");
		next += room;
	}
	return 0;
}

#define CHUNK(id, data)                                                                            \
	((struct drm_amdgpu_cs_chunk){id, sizeof(data) / sizeof(uint32_t), (uintptr_t)(&(data))})

static int submit(struct drm_file *file, struct drm_job *job, uint32_t syncobj) {
	_cleanup_free_ struct drm_amdgpu_bo_list_entry *entries =
		calloc(HELD_COUNT + job->n_handles, sizeof(*entries));
	struct drm_amdgpu_bo_list_in list = {.operation = ~0U,
					     .list_handle = ~0U,
					     .bo_info_size = sizeof(entries[0]),
					     .bo_info_ptr = (uintptr_t)entries};
	struct drm_amdgpu_cs_chunk_ib ib = {.va_start = job->address,
					    .ib_bytes = (uint32_t)(job->dwords * sizeof(uint32_t)),
					    .ip_type = job->ip};
	struct drm_amdgpu_cs_chunk_sem fence = {.handle = syncobj};
	struct drm_amdgpu_cs_chunk chunks[] = {CHUNK(AMDGPU_CHUNK_ID_IB, ib),
					       CHUNK(AMDGPU_CHUNK_ID_BO_HANDLES, list),
					       CHUNK(AMDGPU_CHUNK_ID_SYNCOBJ_IN, fence)};
	uint64_t pointers[] = {(uintptr_t)&chunks[0], (uintptr_t)&chunks[1], (uintptr_t)&chunks[2]};
	union drm_amdgpu_cs arguments = {.in = {.ctx_id = file->held->ids[job->context],
						.num_chunks = syncobj ? 3 : 2,
						.chunks = (uintptr_t)pointers}};
	int r;

	if (!entries)
		return -ENOMEM;
	FOREACH_ARRAY (handle, job->handles, job->n_handles)
		entries[list.bo_number++].bo_handle = *handle;
	for (enum held_object object = HELD_DEVICE_BUFFER; object < HELD_COUNT; object++)
		if (file->held->ids[object])
			entries[list.bo_number++].bo_handle = file->held->ids[object];
	file->held->busy[job->context] = true;
	r = log_ioctl(file->fd, DRM_IOCTL_AMDGPU_CS, &arguments);
	job->sequence = r < 0 ? 0 : arguments.out.handle;
	return r;
}

static int submit_after_fence(struct drm_file *file, struct drm_job *job) {
	uint32_t syncobj;
	int r;

	if (LOG_CALL(drmSyncobjCreate(file->fd, 0, &syncobj), "fd %d: SYNCOBJ_CREATE", file->fd) <
	    0)
		return -errno;
	r = LOG_CALL(drmSyncobjImportSyncFile(file->fd, syncobj, job->fence),
		     "fd %d: SYNCOBJ_FD_TO_HANDLE", file->fd);
	r = r < 0 ? -errno : submit(file, job, syncobj);
	(void)LOG_CALL(drmSyncobjDestroy(file->fd, syncobj), "fd %d: SYNCOBJ_DESTROY", file->fd);
	return r;
}

int drm_submit(struct drm_file *file, struct drm_job *job, struct error *error) {
	int r;

	log_step("Submitting %s, %zu dwords", job->name, job->dwords);
	r = job->waits_for_fence ? submit_after_fence(file, job) : submit(file, job, 0);
	return r < 0 ? error_errno(error, r, "the kernel refused %s", job->name) : 0;
}

int drm_wait(struct drm_file *file, const struct drm_job *job, uint64_t timeout_ns,
	     struct error *error) {
	union drm_amdgpu_wait_cs arguments = {
		.in = {.handle = job->sequence,
		       .timeout = now_ns(CLOCK_MONOTONIC) + timeout_ns,
		       .ip_type = job->ip,
		       .ctx_id = file->held->ids[job->context]}};
	int r = log_ioctl(file->fd, DRM_IOCTL_AMDGPU_WAIT_CS, &arguments);

	/* The fence of a job that hung carries -ETIME itself, but the GPU is reset by then. */
	if (r < 0)
		return error_errno(error, r == -ETIME ? -ECANCELED : r, "the GPU failed in %s",
				   job->name);
	if (arguments.out.status != 0)
		return error_set(error, -ETIME, "the GPU did not finish %s within %s", job->name,
				 format_duration(timeout_ns).text);
	file->held->busy[job->context] = false;
	return 0;
}

int drm_drain(struct drm_file *file, enum held_object context, uint64_t timeout_ns,
	      struct error *error) {
	struct drm_job latest = {"a job", AMDGPU_HW_IP_GFX, .context = context,
				 .sequence = LATEST_JOB};

	if (file->held->busy[context] && file->held->ids[context] != 0 &&
	    drm_wait(file, &latest, timeout_ns, NULL) == -ETIME)
		return error_set(error, -ETIME, "a job of the capture is stuck on the GPU");
	file->held->busy[context] = false;
	return 0;
}

static int release_number(int fd, enum held_object object, uint32_t id) {
	if (object >= HELD_DEVICE_BUFFER)
		return log_ioctl(fd, DRM_IOCTL_GEM_CLOSE, &(struct drm_gem_close){.handle = id});
	return log_ioctl(
		fd, DRM_IOCTL_AMDGPU_CTX,
		&(union drm_amdgpu_ctx){.in = {.op = AMDGPU_CTX_OP_FREE_CTX, .ctx_id = id}});
}

int drm_release(struct drm_file *file, enum held_object object, struct error *error) {
	uint32_t id = TAKE(file->held->ids[object], 0);
	int r = 0;

	/* EINVAL: the target has closed it for us. After any other failure it is still ours. */
	for (unsigned i = 0; id != 0 && i < RELEASE_TRIES; i++) {
		r = release_number(file->fd, object, id);
		if (r >= 0 || r == -EINVAL)
			return 0;
	}
	file->held->ids[object] = id;
	return r < 0 ? error_errno(error, r, "cannot release a GPU %s",
				   object < HELD_DEVICE_BUFFER ? "context" : "buffer")
		     : 0;
}

int drm_release_all(struct drm_file *file, struct error *error) {
	int r = drm_unreserve_vmid(file, error);

	/* The context goes last. Closing a buffer's handle removes its GPU mapping. */
	for (int object = HELD_COUNT - 1; object >= 0; object--) {
		int k = drm_release(file, object, error);

		r = k < 0 ? k : r;
	}
	return r;
}
