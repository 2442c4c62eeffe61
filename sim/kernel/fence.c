/* SPDX-License-Identifier: MIT */
#include "sim/kernel/fence.h"

#include <linux/sync_file.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

struct sync_file {
	struct fence *fence;
	bool readable;
};

struct fence *fence_new(void) {
	struct fence *fence = new0(struct fence);

	fence->refs = 1;
	fence->expires = NEVER;
	return fence;
}

struct fence *fence_new_signalled(void) {
	struct fence *fence = fence_new();

	fence_signal(fence, 0);
	return fence;
}

struct fence *fence_ref(struct fence *fence) {
	if (fence)
		fence->refs++;
	return fence;
}

void fence_signal(struct fence *fence, int error) {
	if (fence->signalled)
		return;
	fence->signalled = true;
	fence->error = error;
	fence_set(&fence->parts[0], NULL);
	fence_set(&fence->parts[1], NULL);
	kernel_unwatch(fence->external);
	fence->external = NULL;
}

void fence_unref(struct fence *fence) {
	if (!fence || --fence->refs > 0)
		return;
	fence_signal(fence, 0);
	free(fence);
}

void fence_set(struct fence **slot, struct fence *fence) {
	struct fence *old = *slot;

	*slot = fence_ref(fence);
	fence_unref(old);
}

bool fence_is_signalled(struct kernel *kernel, struct fence *fence) {
	if (!fence || fence->signalled)
		return true;
	/* The newer part comes first: while it is pending, a long chain need not be walked. */
	if (kernel->now >= fence->expires ||
	    (fence->parts[0] && fence_is_signalled(kernel, fence->parts[0]) &&
	     fence_is_signalled(kernel, fence->parts[1])))
		fence_signal(fence, 0);
	else
		kernel_wake_at(kernel, fence->expires);
	return fence->signalled;
}

void fence_add(struct kernel *kernel, struct fence **slot, struct fence *fence) {
	struct fence *merged;

	if (!fence || fence == *slot)
		return;
	if (fence_is_signalled(kernel, *slot)) {
		fence_set(slot, fence);
		return;
	}
	/* Lets go of the older links, which a client that is always ahead would pile up. */
	for (struct fence *link = *slot; link->parts[0]; link = link->parts[1])
		if (fence_is_signalled(kernel, link->parts[1]))
			break;
	merged = fence_new();
	merged->parts[0] = fence_ref(fence);
	merged->parts[1] = *slot;
	*slot = merged;
}

static long sync_file_merge(struct sync_file *file, struct call *call) {
	struct sync_merge_data *merge = call->argument;
	struct fence *fence = sync_file_import(call);
	int r;

	if (!fence)
		return -ENOENT;
	fence_add(call->kernel, &fence, file->fence);
	r = sync_file_export(call, call_address_of(call, &merge->fence), fence);
	fence_unref(fence);
	return r;
}

static long sync_file_ioctl(struct object *object, struct call *call) {
	struct sync_file_info *info = call->argument;
	struct sync_file *file = object->data;

	switch (IOCTL_NUMBER(call->request.value)) {
	case IOCTL_NUMBER(SYNC_IOC_MERGE):
		return sync_file_merge(file, call);
	case IOCTL_NUMBER(SYNC_IOC_FILE_INFO):
		info->num_fences = 1;
		info->status = fence_is_signalled(call->kernel, file->fence);
		return 0;
	default:
		return -ENOTTY;
	}
}

static void sync_file_release(struct object *object) {
	struct sync_file *file = object->data;

	fence_unref(file->fence);
	free(file);
}

static const struct object_ops sync_file_ops = {
	.ioctl = sync_file_ioctl,
	.release = sync_file_release,
};

void sync_files_update(struct kernel *kernel) {
	struct object *object;

	TAILQ_FOREACH (object, &kernel->objects, link) {
		struct sync_file *file = object->data;

		if (object->ops == &sync_file_ops && !file->readable &&
		    fence_is_signalled(kernel, file->fence))
			file->readable =
				send(object->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
	}
}

int sync_file_export(struct call *call, uint64_t fd_address, struct fence *fence) {
	struct sync_file *file = new0(struct sync_file);
	int r;

	file->fence = fence ? fence_ref(fence) : fence_new_signalled();
	r = object_new(call, fd_address, &sync_file_ops, file, "anon_inode:sync_file", SOCK_STREAM,
		       NULL);
	sync_files_update(call->kernel);
	return r;
}

static void on_real_sync_file(evutil_socket_t fd, short what, void *fence) {
	fence_signal(fence, 0);
}

struct fence *sync_file_import(struct call *call) {
	struct sync_file *file = object_passed(call, &sync_file_ops);
	struct fence *fence;

	if (file)
		return fence_ref(file->fence);
	if (ioctl(call->input_fd, SYNC_IOC_FILE_INFO, &(struct sync_file_info){}) < 0)
		return NULL;
	fence = fence_new();
	fence->external = kernel_watch(call->kernel, call->input_fd, PRIORITY_NOTICE,
				       on_real_sync_file, fence);
	call->input_fd = -1;
	return fence;
}
