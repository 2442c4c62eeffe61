/* SPDX-License-Identifier: MIT */
/* The life of an amdgpu file: who holds it, and what their closes and deaths do to it. */
#include <sys/socket.h>

#include "sim/kernel/amdgpu.h"

/* How long an exiting process's flush waits for queued jobs. */
#define EXIT_FLUSH_TIMEOUT NSEC_PER_SEC

static struct holder *find_holder(struct file *file, pid_t pid) {
	struct holder *holder;

	TAILQ_FOREACH (holder, &file->holders, link)
		if (holder->pid == pid && holder->exit_deadline == 0)
			return holder;
	return NULL;
}

bool file_is_borrowed_by(const struct file *file, pid_t pid) {
	const struct holder *holder;

	TAILQ_FOREACH (holder, &file->holders, link)
		if (holder->pid == pid && holder->inherited)
			return false;
	return pid != file->opener;
}

static void add_holder(struct file *file, const struct process *process) {
	struct holder *holder;

	if (find_holder(file, process->pid))
		return;
	holder = new0(struct holder);
	holder->pid = process->pid;
	holder->inherited = process->parent == file->opener;
	TAILQ_INSERT_TAIL(&file->holders, holder, link);
}

static void holder_free(struct file *file, struct holder *holder) {
	TAILQ_REMOVE(&file->holders, holder, link);
	free(holder);
}

/* drm_sched_entity_flush(). Returns whether the queue is destroyed. */
static bool flush_queue(const struct kernel *kernel, pid_t *last_user, pid_t closer, bool killed) {
	bool own = *last_user == closer, unused = *last_user == 0;

	if (own)
		*last_user = 0;
	return killed && (own || (unused && !kernel_from(kernel, 6, 18) &&
				  !kernel_is_update_of(kernel, 6, 12)));
}

/* Returns whether it destroyed a queue. */
static bool flush_context(struct file *file, struct context *context, pid_t closer, bool killed) {
	bool destroyed = false;

	for (size_t i = 0; i < (size_t)IP_COUNT * ENTITIES_PER_IP; i++) {
		struct entity *entity =
			&context->entities[i / ENTITIES_PER_IP][i % ENTITIES_PER_IP];

		if (entity->fence_context == 0 ||
		    !flush_queue(file->device->kernel, &entity->last_user, closer, killed))
			continue;
		entity->killed = destroyed = true;
		scheduler_cancel(file, entity);
	}
	return destroyed;
}

/* Every close flushes all queues of the file. From 6.17 that includes the page tables' two. */
static void flush_queues(struct file *file, pid_t closer, bool killed) {
	struct kernel *kernel = file->device->kernel;
	pid_t immediate_queue_user = 0;
	bool harmed = false;

	TABLE_FOREACH (id, &file->contexts) {
		struct context *context = table_get(&file->contexts, id);

		if (flush_context(file, context, closer, killed) &&
		    context->creator == file->opener)
			harmed = true;
	}
	if (kernel_from(kernel, 6, 17) &&
	    (flush_queue(kernel, &file->page_table_user, closer, killed) ||
	     flush_queue(kernel, &immediate_queue_user, closer, killed)))
		file->vm_killed = harmed = true;

	if (harmed && file_is_borrowed_by(file, closer) && find_holder(file, file->opener))
		kernel_violation(kernel,
				 "process %d was killed while it held the DRM file of process %d, "
				 "which can no longer submit",
				 closer, file->opener);
}

static long file_flush(struct object *object, struct call *call) {
	struct file *file = object->data;
	struct holder *holder = find_holder(file, call->pid);
	bool keeps_duplicate = call->request.value;

	if (call->state == CALL_ARRIVING)
		call->awaited_job = call->kernel->last_job_id;
	if (scheduler_has_queued(file, call->awaited_job))
		return CALL_BLOCKED;
	flush_queues(file, call->pid, false);
	if (holder && !keeps_duplicate)
		holder_free(file, holder);
	return 0;
}

void files_process_exited(struct device *device, pid_t pid, bool killed) {
	struct file *file;

	TAILQ_FOREACH (file, &device->files, link) {
		struct holder *holder = find_holder(file, pid);

		if (!holder)
			continue;
		holder->exit_deadline = device->kernel->now + EXIT_FLUSH_TIMEOUT;
		holder->awaited_job = device->kernel->last_job_id;
		holder->killed = killed;
	}
	files_settle(device);
}

/* Whether a flush at exit is over: its jobs are on their rings, or it has timed out. */
static bool exit_flush_is_over(struct file *file, uint64_t awaited_job, uint64_t deadline) {
	struct kernel *kernel = file->device->kernel;

	if (kernel->now >= deadline || !scheduler_has_queued(file, awaited_job))
		return true;
	kernel_wake_at(kernel, deadline);
	return false;
}

void files_settle(struct device *device) {
	TAILQ_FOREACH_SAFE (file, &device->files, link) {
		TAILQ_FOREACH_SAFE (holder, &file->holders, link) {
			if (holder->exit_deadline == 0 ||
			    !exit_flush_is_over(file, holder->awaited_job, holder->exit_deadline))
				continue;
			flush_queues(file, holder->pid, holder->killed);
			holder_free(file, holder);
		}
		if (file->closed_at == 0 ||
		    !exit_flush_is_over(file, UINT64_MAX, file->closed_at + EXIT_FLUSH_TIMEOUT))
			continue;
		scheduler_cancel(file, NULL);
		if (!scheduler_is_running(file))
			file_free(file);
	}
}

void file_free(struct file *file) {
	scheduler_cancel(file, NULL);
	session_file_gone(file);
	vmid_release_file(file);
	TABLE_FOREACH (id, &file->contexts)
		(void)context_free(file, id, file->opener);
	free(file->contexts.slots);
	vm_free(file);
	bo_lists_free(file);
	handles_free(&file->handles);
	syncobjs_free(&file->syncobjs);
	TAILQ_FOREACH_SAFE (holder, &file->holders, link)
		holder_free(file, holder);
	TAILQ_REMOVE(&file->device->files, file, link);
	free(file);
}

void file_check_release(struct file *file, pid_t caller, pid_t creator, const char *what) {
	if (file_is_borrowed_by(file, caller) && creator == file->opener &&
	    find_holder(file, file->opener))
		kernel_violation(file->device->kernel,
				 "process %d released %s of process %d, whose DRM file it borrowed",
				 caller, what, file->opener);
}

static void check_leftover(struct file *file, pid_t creator, const char *what) {
	if (creator != 0 && creator != file->opener && !find_holder(file, creator))
		kernel_violation(file->device->kernel,
				 "process %d left %s in the DRM file of process %d", creator, what,
				 file->opener);
}

void file_check_leftovers(struct file *file) {
	const struct mapping *mapping;

	if (!find_holder(file, file->opener))
		return;
	TABLE_FOREACH (id, &file->handles)
		check_leftover(file, ((struct handle *)table_get(&file->handles, id))->creator,
			       "a buffer");
	TABLE_FOREACH (id, &file->contexts)
		check_leftover(file, ((struct context *)table_get(&file->contexts, id))->creator,
			       "a context");
	TAILQ_FOREACH (mapping, &file->mappings, link)
		check_leftover(file, mapping->creator, "a mapping");
	check_leftover(file, file->reserver, "a VMID reservation");
}

static long dispatch(struct file *file, struct call *call) {
	const struct drm_driver driver = {"amdgpu", "AMD GPU", 3, amdgpu_drm_minor(call->kernel),
					  true};
	long r;

	switch (IOCTL_NUMBER(call->request.value)) {
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_INFO):
		return info_ioctl(file, call);
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_CTX):
		return context_ioctl(file, call);
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_VM):
		return vmid_ioctl(file, call);
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_GEM_VA):
		return file->vm_wedged ? CALL_BLOCKED : vm_va_ioctl(file, call);
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_CS):
		return file->vm_wedged ? CALL_BLOCKED : submit_ioctl(file, call);
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_BO_LIST):
		return bo_list_ioctl(file, call);
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_WAIT_CS):
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_WAIT_FENCES):
	case IOCTL_NUMBER(DRM_IOCTL_AMDGPU_FENCE_TO_HANDLE):
		return wait_ioctl(file, call);
	default:
		r = gem_ioctl(file, call);
		if (r == -ENOTTY)
			r = syncobj_ioctl(&file->syncobjs, call);
		if (r == -ENOTTY)
			r = drm_core_ioctl(&driver, &file->handles, call);
		return r == -ENOTTY ? -EINVAL : r;
	}
}

/* A real process cannot be reaped before its last flush is over. Here it can, so a borrower that is
 * started to replace it has to wait for that flush. */
static bool awaits_predecessor(const struct file *file, pid_t caller) {
	const struct holder *holder;

	TAILQ_FOREACH (holder, &file->holders, link)
		if (holder->exit_deadline != 0 && holder->pid != file->opener)
			return file_is_borrowed_by(file, caller);
	return false;
}

/* drm_file_update_pid(): the caller takes the file over at once, and then waits out a grace period.
 */
static bool tracks_callers(const struct kernel *kernel) {
	return kernel->config->version >= VERSION(6, 6, 9);
}

static long file_ioctl(struct object *object, struct call *call) {
	struct file *file = object->data;

	if (call->state == CALL_ARRIVING) {
		add_holder(file, call->process);
		session_check_call(file, call);
		file->caller_changes += file->last_caller != call->pid;
		if (file->last_caller != call->pid && tracks_callers(call->kernel))
			call->asleep_until = call->kernel->now +
					     call->kernel->config->grace_period_ms * NSEC_PER_MSEC;
		file->last_caller = call->pid;
	}
	if (call_wait_until(call, call->asleep_until, 0) == CALL_BLOCKED)
		return CALL_BLOCKED;
	return awaits_predecessor(file, call->pid) ? CALL_BLOCKED : dispatch(file, call);
}

static long file_mmap(struct object *object, struct call *call) {
	return gem_mmap(object->data, call);
}

static long file_borrow(struct object *object, struct call *call) {
	bool taken = call->request.value;

	if (taken && call->kernel->config->no_attach)
		return -EPERM;
	add_holder(object->data, call->process);
	return 0;
}

static void file_fdinfo(struct object *object, FILE *out) {
	file_show_fdinfo(object->data, out);
}

static void file_release(struct object *object) {
	((struct file *)object->data)->closed_at = object->kernel->now;
}

static const struct object_ops file_ops = {
	.ioctl = file_ioctl,
	.mmap = file_mmap,
	.borrow = file_borrow,
	.flush = file_flush,
	.fdinfo = file_fdinfo,
	.release = file_release,
};

struct file *file_of_call(struct call *call) {
	const struct object *object = object_find(call->kernel, call->request.inode);

	return object && object->ops == &file_ops ? object->data : NULL;
}

int amdgpu_open(struct node *node, struct call *call) {
	struct device *device = node->data;
	struct file *file = new0(struct file);

	file->device = device;
	file->client_id = ++call->kernel->last_client_id;
	file->opener = file->last_caller = call->pid;
	TAILQ_INIT(&file->holders);
	TAILQ_INIT(&file->mappings);
	TAILQ_INIT(&file->removed_mappings);
	TAILQ_INSERT_TAIL(&device->files, file, link);
	add_holder(file, call->process);
	return object_new(call, 0, &file_ops, file, node->path, SOCK_STREAM, NULL);
}
