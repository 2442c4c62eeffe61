/* SPDX-License-Identifier: MIT */
/* AMDGPU_CS: from a request's chunks to queued jobs. */
#include <fcntl.h>
#include <unistd.h>

#include "sim/kernel/amdgpu.h"
#include "sim/kernel/tracefs.h"

#define MAX_GANG 4
#define MAX_IBS 192
/* The compute rings above these are KFD's. */
#define KERNEL_COMPUTE_RINGS 4

struct bo_list {
	size_t count;
	struct buffer *buffers[];
};

/* The command buffers for one queue. Several of these make a gang, led by the last. */
struct member {
	struct entity *entity;
	unsigned ip, ring;
	struct sim_ib ibs[MAX_IBS];
	size_t n_ibs;
};

struct signal {
	struct syncobj *syncobj;
	uint64_t point;
};

struct submission {
	struct file *file;
	struct call *call;
	struct context *context;
	struct member members[MAX_GANG], *leader;
	size_t n_members;
	struct bo_list *own_list;
	const struct bo_list *list;
	struct fence *dependency;
	struct signal *signals;
	size_t n_signals;
	struct buffer *user_fence;
	uint32_t user_fence_offset;
};

union chunk_entry {
	struct drm_amdgpu_cs_chunk_ib ib;
	struct drm_amdgpu_cs_chunk_fence fence;
	struct drm_amdgpu_cs_chunk_dep dependency;
	struct drm_amdgpu_cs_chunk_syncobj syncobj; /* starts like drm_amdgpu_cs_chunk_sem */
	struct drm_amdgpu_bo_list_in list;
};

static void bo_list_free(struct bo_list *list) {
	for (size_t i = 0; list && i < list->count; i++)
		buffer_unref(list->buffers[i]);
	free(list);
}

static int bo_list_new(const struct file *file, const struct call *call,
		       const struct drm_amdgpu_bo_list_in *in, struct bo_list **ret_list) {
	const char *entries =
		call_input(call, in->bo_info_ptr, (uint64_t)in->bo_number * in->bo_info_size);
	struct bo_list *list;

	if (!entries || (in->bo_number > 0 && in->bo_info_size < sizeof(uint32_t)))
		return -EFAULT;
	list = must(calloc(1, sizeof(*list) + in->bo_number * sizeof(*list->buffers)));
	for (; list->count < in->bo_number; list->count++) {
		uint32_t id;

		memcpy(&id, entries + list->count * in->bo_info_size, sizeof(id));
		list->buffers[list->count] = buffer_ref(handle_buffer(&file->handles, id));
		if (!list->buffers[list->count]) {
			bo_list_free(list);
			return -ENOENT;
		}
	}
	*ret_list = list;
	return 0;
}

long bo_list_ioctl(struct file *file, struct call *call) {
	union drm_amdgpu_bo_list *request = call->argument;
	struct bo_list *list;
	int r;

	if (request->in.operation == AMDGPU_BO_LIST_OP_DESTROY) {
		bo_list_free(table_take(&file->bo_lists, request->in.list_handle));
		return 0;
	}
	if (request->in.operation != AMDGPU_BO_LIST_OP_CREATE)
		return -EINVAL;
	r = bo_list_new(file, call, &request->in, &list);
	if (r < 0)
		return r;
	request->out.list_handle = table_add(&file->bo_lists, list);
	return 0;
}

void bo_lists_free(struct file *file) {
	TABLE_FOREACH (id, &file->bo_lists)
		bo_list_free(table_take(&file->bo_lists, id));
	free(file->bo_lists.slots);
}

static int add_ib(struct submission *s, const struct drm_amdgpu_cs_chunk_ib *ib) {
	struct member *member = s->members;
	struct entity *entity;
	int r = context_get_entity(s->context, ib->ip_type, ib->ip_instance, ib->ring, &entity);

	if (r < 0)
		return r;
	while (member < s->members + s->n_members && member->entity != entity)
		member++;
	if ((entity->killed && kernel_from(s->call->kernel, 6, 2)) ||
	    member == s->members + MAX_GANG || member->n_ibs == MAX_IBS)
		return -EINVAL;
	s->n_members += !member->entity;
	s->leader = member;
	member->entity = entity;
	member->ip = ib->ip_type;
	member->ring = ib->ring;
	if (!(ib->flags & AMDGPU_IB_FLAG_CE))
		member->ibs[member->n_ibs++] =
			(struct sim_ib){ib->va_start & ADDRESS_MASK, ib->ib_bytes / 4};
	return 0;
}

static int add_user_fence(struct submission *s, const struct drm_amdgpu_cs_chunk_fence *fence) {
	s->user_fence = handle_buffer(&s->file->handles, fence->handle);
	s->user_fence_offset = fence->offset;
	if (!s->user_fence || s->user_fence->size != PAGE_BYTES ||
	    fence->offset > PAGE_BYTES - sizeof(uint64_t))
		return -EINVAL;
	return 0;
}

static int add_dependency(struct submission *s, const struct drm_amdgpu_cs_chunk_dep *dep) {
	const struct drm_amdgpu_fence name = {dep->ctx_id, dep->ip_type, dep->ip_instance,
					      dep->ring, dep->handle};
	struct fence *fence;
	int r = context_find_fence(s->file, &name, &fence);

	if (r < 0)
		return r;
	fence_add(s->call->kernel, &s->dependency, fence);
	return 0;
}

static int add_wait(struct submission *s, const struct drm_amdgpu_cs_chunk_syncobj *entry) {
	const struct syncobj *syncobj = table_get(&s->file->syncobjs, entry->handle);
	struct fence *fence;

	if (!syncobj)
		return -ENOENT;
	if (!syncobj_find_fence(syncobj, entry->point, &fence))
		return entry->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT ? CALL_BLOCKED
									     : -EINVAL;
	fence_add(s->call->kernel, &s->dependency, fence);
	return 0;
}

static int add_signal(struct submission *s, const struct drm_amdgpu_cs_chunk_syncobj *entry) {
	struct syncobj *syncobj = table_get(&s->file->syncobjs, entry->handle);

	if (!syncobj)
		return -EINVAL;
	s->signals = must(reallocarray(s->signals, s->n_signals + 1, sizeof(*s->signals)));
	s->signals[s->n_signals++] = (struct signal){syncobj, entry->point};
	return 0;
}

static int add_list(struct submission *s, const struct drm_amdgpu_bo_list_in *in) {
	int r = s->list ? -EINVAL : bo_list_new(s->file, s->call, in, &s->own_list);

	s->list = s->own_list;
	return r;
}

static int add_entry(struct submission *s, uint32_t chunk_id, const union chunk_entry *entry) {
	switch (chunk_id) {
	case AMDGPU_CHUNK_ID_IB:
		return add_ib(s, &entry->ib);
	case AMDGPU_CHUNK_ID_FENCE:
		return add_user_fence(s, &entry->fence);
	case AMDGPU_CHUNK_ID_BO_HANDLES:
		return add_list(s, &entry->list);
	case AMDGPU_CHUNK_ID_DEPENDENCIES:
	case AMDGPU_CHUNK_ID_SCHEDULED_DEPENDENCIES:
		return add_dependency(s, &entry->dependency);
	case AMDGPU_CHUNK_ID_SYNCOBJ_IN:
	case AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_WAIT:
		return add_wait(s, &entry->syncobj);
	default:
		return add_signal(s, &entry->syncobj);
	}
}

static int add_chunk(struct submission *s, const struct drm_amdgpu_cs_chunk *chunk) {
	static const struct {
		size_t size;
		bool repeats;
	} layouts[] = {
		[AMDGPU_CHUNK_ID_IB] = {sizeof(struct drm_amdgpu_cs_chunk_ib)},
		[AMDGPU_CHUNK_ID_FENCE] = {sizeof(struct drm_amdgpu_cs_chunk_fence)},
		[AMDGPU_CHUNK_ID_BO_HANDLES] = {sizeof(struct drm_amdgpu_bo_list_in)},
		[AMDGPU_CHUNK_ID_DEPENDENCIES] = {sizeof(struct drm_amdgpu_cs_chunk_dep), true},
		[AMDGPU_CHUNK_ID_SCHEDULED_DEPENDENCIES] = {sizeof(struct drm_amdgpu_cs_chunk_dep),
							    true},
		[AMDGPU_CHUNK_ID_SYNCOBJ_IN] = {sizeof(struct drm_amdgpu_cs_chunk_sem), true},
		[AMDGPU_CHUNK_ID_SYNCOBJ_OUT] = {sizeof(struct drm_amdgpu_cs_chunk_sem), true},
		[AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_WAIT] =
			{sizeof(struct drm_amdgpu_cs_chunk_syncobj), true},
		[AMDGPU_CHUNK_ID_SYNCOBJ_TIMELINE_SIGNAL] =
			{sizeof(struct drm_amdgpu_cs_chunk_syncobj), true},
	};
	size_t size = chunk->chunk_id < ELEMENTSOF(layouts) ? layouts[chunk->chunk_id].size : 0,
	       count;
	int r;

	if (size == 0)
		return -EINVAL;
	count = chunk->length_dw * sizeof(uint32_t) / size;
	if (!layouts[chunk->chunk_id].repeats) {
		if (count == 0)
			return -EINVAL;
		count = 1;
	}
	for (size_t i = 0; i < count; i++) {
		union chunk_entry entry = {.ib = {}};

		r = call_copy_in(s->call, &entry, chunk->chunk_data + i * size, size);
		if (r < 0)
			return r;
		r = add_entry(s, chunk->chunk_id, &entry);
		if (r < 0)
			return r;
	}
	return 0;
}

static int parse(struct submission *s, const struct drm_amdgpu_cs_in *in) {
	int r;

	s->context = table_get(&s->file->contexts, in->ctx_id);
	if (!s->context)
		return -EINVAL;
	if (s->context->guilty || s->context->vram_losses != s->file->device->vram_losses)
		return -ECANCELED;
	s->list = table_get(&s->file->bo_lists, in->bo_list_handle);
	if (in->bo_list_handle != 0 && !s->list)
		return -ENOENT;

	for (size_t i = 0; i < in->num_chunks; i++) {
		struct drm_amdgpu_cs_chunk chunk;
		uint64_t address;

		if (call_copy_in(s->call, &address, in->chunks + i * sizeof(address),
				 sizeof(address)) < 0 ||
		    call_copy_in(s->call, &chunk, address, sizeof(chunk)) < 0)
			return -EFAULT;
		r = add_chunk(s, &chunk);
		if (r < 0)
			return r;
	}
	return 0;
}

static int check_gang(struct submission *s) {
	const struct kernel *kernel = s->call->kernel;
	enum sim_gfx gfx = s->file->device->chip->gfx;

	if (s->n_members == 1 || !vmid_is_reserved_for(s->file))
		return 0;
	if (kernel_from(kernel, 6, 11))
		return gfx == SIM_GFX8 || gfx == SIM_GFX10 ? -EINVAL : 0;
	kernel_violation(s->call->kernel,
			 "process %d made a gang submit on a reserved VMID, which hangs the GPU on "
			 "this kernel",
			 s->call->pid);
	s->call->trap = TRAP_HANG;
	return 0;
}

static int check(struct submission *s) {
	const struct kernel *kernel = s->call->kernel;
	bool only_user_queues = kernel->config->user_queue == 2 && kernel_from(kernel, 6, 16) &&
				s->file->device->chip->gfx >= SIM_GFX11;

	if (!s->leader || s->file->vm_killed || only_user_queues)
		return -EINVAL;
	/* A queue holds so many jobs; then the submitter waits. */
	for (size_t i = 0; i < s->n_members; i++) {
		const struct entity *entity = s->members[i].entity;

		if (!fence_is_signalled(s->call->kernel,
					entity->fences[(entity->sequence + 1) % FENCE_HISTORY]))
			return CALL_BLOCKED;
	}
	return check_gang(s);
}

static void save_ib(struct file *file, const struct sim_ib *ib) {
	struct kernel *kernel = file->device->kernel;
	_cleanup_free_ char *path =
		format("%s/%04u.bin", kernel->config->ib_directory, kernel->n_saved_ibs++);
	uint64_t size = 0;
	const void *data = vm_translate(file, ib->address, false, &size);
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	size = data ? MIN(size, ib->dwords * sizeof(uint32_t)) : 0;
	if (fd < 0 || (data && write(fd, data, size) != (ssize_t)size))
		kernel_violation(kernel, "cannot write %s: %m", path);
	if (fd >= 0)
		close(fd);
}

static unsigned pick_ring(const struct submission *s, const struct member *member, bool kfd) {
	bool second_pipe = s->context->priority > AMDGPU_CTX_PRIORITY_NORMAL &&
			   s->file->device->chip->gfx == SIM_GFX10_3;

	if (member->ip == AMDGPU_HW_IP_GFX)
		return second_pipe;
	return SIM_GFX_RINGS + member->ring + (kfd ? KERNEL_COMPUTE_RINGS : 0);
}

static struct job *job_new(struct submission *s, const struct member *member) {
	struct kernel *kernel = s->call->kernel;
	struct entity *entity = member->entity;
	struct job *job = new0(struct job);

	/* An entity has two fence contexts: "scheduled", then "finished". */
	if (entity->fence_context == 0)
		entity->fence_context = kernel->last_fence_context += 2;
	entity->last_user = s->call->pid;
	*job = (struct job){
		.id = ++kernel->last_job_id,
		.file = s->file,
		.context = s->context,
		.entity = entity,
		.fence_context = entity->fence_context,
		.sequence = ++entity->sequence,
		.pid = s->call->pid,
		.thread = (pid_t)s->call->request.thread,
		.ip = member->ip,
		.kfd = member->ip == AMDGPU_HW_IP_COMPUTE && s->call->process->kfd_open > 0,
		.ibs = memcpy(must(calloc(member->n_ibs + 1, sizeof(*member->ibs))), member->ibs,
			      member->n_ibs * sizeof(*member->ibs)),
		.n_ibs = member->n_ibs,
		.dependency = fence_ref(s->dependency),
		.done = fence_new(),
	};
	job->ring = pick_ring(s, member, job->kfd);
	fence_set(&entity->fences[job->sequence % FENCE_HISTORY], job->done);

	if (kernel->config->ib_directory && process_in_family(s->call->process, kernel->ib_family))
		for (size_t i = 0; i < job->n_ibs; i++)
			save_ib(s->file, &job->ibs[i]);
	return job;
}

/* Returns the leader's sequence number. */
static uint64_t queue_jobs(struct submission *s) {
	struct kernel *kernel = s->call->kernel;
	struct job *leader;

	for (size_t i = 0; i < s->n_members; i++)
		if (&s->members[i] != s->leader)
			scheduler_push(job_new(s, &s->members[i]));
	leader = job_new(s, s->leader);
	leader->trap = s->call->trap;
	leader->hang_ms = s->call->trap_value;
	leader->user_fence = buffer_ref(s->user_fence);
	leader->user_fence_offset = s->user_fence_offset;

	for (size_t i = 0; s->list && i < s->list->count; i++)
		fence_add(kernel, &s->list->buffers[i]->fence, leader->done);
	for (size_t i = 0; i < s->n_signals; i++)
		syncobj_attach(kernel, s->signals[i].syncobj, s->signals[i].point, leader->done);
	scheduler_push(leader);
	return s->leader->entity->sequence;
}

/* The sparse ranges, the listed buffers, and always-valid ones that were mapped since the last
 * submit. */
static void report_mappings(const struct submission *s) {
	struct mapping *mapping;

	TAILQ_FOREACH (mapping, &s->file->mappings, link) {
		bool updated = !mapping->buffer ||
			       (!mapping->submitted &&
				mapping->buffer->flags & AMDGPU_GEM_CREATE_VM_ALWAYS_VALID);

		for (size_t i = 0; !updated && s->list && i < s->list->count; i++)
			updated = s->list->buffers[i] == mapping->buffer;
		mapping->submitted = true;
		if (updated)
			tracefs_mapping_event(s->call->kernel, (pid_t)s->call->request.thread,
					      mapping->address, mapping->size);
	}
}

static int submit(struct submission *s, union drm_amdgpu_cs *request) {
	int r;

	r = parse(s, &request->in);
	if (r < 0)
		return r;
	r = check(s);
	if (r < 0)
		return r;
	report_mappings(s);
	request->out.handle = queue_jobs(s);
	s->call->process->submitted++;
	s->file->submits++;
	return 0;
}

long submit_ioctl(struct file *file, struct call *call) {
	struct submission s = {.file = file, .call = call};
	int r = submit(&s, call->argument);

	if (r != CALL_BLOCKED) {
		file->refused_submits += r < 0;
		session_submitted(file, call->pid, r < 0);
	}
	bo_list_free(s.own_list);
	fence_unref(s.dependency);
	free(s.signals);
	return r;
}
