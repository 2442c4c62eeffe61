/* SPDX-License-Identifier: MIT */
/* For tests: the log of calls, and traps that disturb a chosen one. */
#include <linux/dma-buf.h>
#include <linux/sync_file.h>

#include "sim/kernel/amdgpu.h"
#include "sim/kernel/uapi.h"

#define MAX_LOGGED_CALLS 1000000

#define CORE(name)                                                                                 \
	{ IOCTL_NUMBER(DRM_IOCTL_##name), #name }
#define AMDGPU(name)                                                                               \
	{ IOCTL_NUMBER(DRM_IOCTL_AMDGPU_##name), #name }

static const struct {
	unsigned number;
	const char *name;
} ioctl_names[] = {
	CORE(VERSION),
	CORE(GET_CAP),
	CORE(GET_CLIENT),
	CORE(GEM_CLOSE),
	CORE(MODE_CREATE_DUMB),
	CORE(PRIME_HANDLE_TO_FD),
	CORE(PRIME_FD_TO_HANDLE),
	CORE(SYNCOBJ_CREATE),
	CORE(SYNCOBJ_DESTROY),
	CORE(SYNCOBJ_HANDLE_TO_FD),
	CORE(SYNCOBJ_FD_TO_HANDLE),
	CORE(SYNCOBJ_WAIT),
	AMDGPU(GEM_CREATE),
	AMDGPU(GEM_MMAP),
	AMDGPU(CTX),
	AMDGPU(BO_LIST),
	AMDGPU(CS),
	AMDGPU(INFO),
	AMDGPU(GEM_VA),
	AMDGPU(WAIT_CS),
	AMDGPU(GEM_OP),
	AMDGPU(VM),
	{IOCTL_NUMBER(GEM_LIST_HANDLES), "GEM_LIST_HANDLES"},
	{IOCTL_NUMBER(DMA_BUF_IOCTL_EXPORT_SYNC_FILE), "EXPORT_SYNC_FILE"},
};

static const char *const op_names[] = {
	[SIM_OP_OPEN] = "open",   [SIM_OP_MKDIR] = "mkdir",   [SIM_OP_RMDIR] = "rmdir",
	[SIM_OP_IOCTL] = "ioctl", [SIM_OP_MMAP] = "mmap",     [SIM_OP_READ] = "read",
	[SIM_OP_WRITE] = "write", [SIM_OP_BORROW] = "borrow", [SIM_OP_CLOSE] = "close",
};

/* NULL for calls that are neither logged nor counted. */
static const char *name_of(struct call *call) {
	unsigned op = call->request.op, number = IOCTL_NUMBER(call->request.value);

	if (op != SIM_OP_IOCTL)
		return op < ELEMENTSOF(op_names) ? op_names[op] : NULL;
	if (!file_of_call(call) && number == IOCTL_NUMBER(VGEM_FENCE_ATTACH))
		return "FENCE_ATTACH";
	if (!file_of_call(call) && number == IOCTL_NUMBER(VGEM_FENCE_SIGNAL))
		return "FENCE_SIGNAL";
	for (size_t i = 0; i < ELEMENTSOF(ioctl_names); i++)
		if (ioctl_names[i].number == number)
			return ioctl_names[i].name;
	return op_names[op];
}

static json_object *path_of(struct call *call) {
	const struct object *object = object_find(call->kernel, call->request.inode);
	const char *path = call_input(call, call->request.address, call->request.size);

	if (object)
		return json_object_new_string(object->path);
	return path ? json_object_new_string_len(path, (int)strnlen(path, call->request.size))
		    : NULL;
}

/* The sub-operation of the requests that have one at the start of their argument. */
static json_object *operation_of(struct call *call, const char *name) {
	uint32_t operation;

	if ((streq(name, "CTX") || streq(name, "VM")) &&
	    call_copy_in(call, &operation, call->request.address, sizeof(operation)) == 0)
		return json_object_new_uint64(operation);
	return NULL;
}

static void log_call(struct call *call, const char *name) {
	json_object *record = must(json_object_new_object());
	const struct file *file = file_of_call(call);

	json_object_object_add(record, "pid", json_object_new_int(call->pid));
	json_object_object_add(record, "time_ns", json_object_new_uint64(call->kernel->now));
	json_object_object_add(record, "call", json_object_new_string(name));
	json_object_object_add(record, "op", operation_of(call, name));
	json_object_object_add(record, "path", path_of(call));
	json_object_object_add(record, "client",
			       file ? json_object_new_uint64(file->client_id) : NULL);
	json_object_object_add(
		record, "borrowed",
		json_object_new_boolean(file && file_is_borrowed_by(file, call->pid)));
	json_object_object_add(record, "tracing",
			       json_object_new_boolean(file && file->device->session.active));
	json_object_object_add(record, "result", NULL);
	json_object_array_add(call->kernel->call_log, record);
	call->record = json_object_get(record);
}

void trap_check(struct call *call) {
	struct kernel *kernel = call->kernel;
	const char *name = name_of(call);

	if (!name)
		return;
	if (process_in_family(call->process, kernel->recorded_family) &&
	    json_object_array_length(kernel->call_log) < MAX_LOGGED_CALLS)
		log_call(call, name);

	TAILQ_FOREACH_SAFE (trap, &kernel->traps, link) {
		if (!process_in_family(call->process, trap->family) ||
		    (trap->call[0] && !streq(trap->call, name)) || --trap->countdown > 0)
			continue;
		call->trap = trap->action;
		call->trap_value = trap->value;
		TAILQ_REMOVE(&kernel->traps, trap, link);
		free(trap);
	}
}

void traps_release(struct kernel *kernel) {
	struct job *job;

	TAILQ_FOREACH_SAFE (trap, &kernel->traps, link) {
		TAILQ_REMOVE(&kernel->traps, trap, link);
		free(trap);
	}
	TAILQ_FOREACH_SAFE (call, &kernel->calls, link) {
		call->trap = TRAP_NONE;
		if (call->state == CALL_ANSWERED || call->state == CALL_HELD)
			call_free(call);
	}
	for (size_t i = 0; i < kernel->n_devices; i++)
		TAILQ_FOREACH (job, &kernel->devices[i]->queue, link)
			job->trap = TRAP_NONE;
	kernel_wake_at(kernel, 0);
}
