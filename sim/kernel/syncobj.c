/* SPDX-License-Identifier: MIT */
/* DRM synchronisation objects, binary and timeline. */
#include <drm.h>
#include <sys/socket.h>

#include "sim/kernel/fence.h"

struct point {
	TAILQ_ENTRY(point) link;
	uint64_t value;
	struct fence *fence; /* stands for the earlier points too */
};

struct syncobj {
	unsigned refs;
	struct fence *fence;        /* the latest; NULL while empty */
	TAILQ_HEAD(, point) points; /* those after `reached` */
	uint64_t reached, submitted;
};

/* The syncobjs and points that a request names. */
struct selection {
	uint32_t count;
	struct syncobj **syncobjs;
	uint64_t *points;
};

static void point_free(struct syncobj *syncobj, struct point *point) {
	TAILQ_REMOVE(&syncobj->points, point, link);
	fence_unref(point->fence);
	free(point);
}

static void syncobj_replace(struct syncobj *syncobj, struct fence *fence) {
	fence_set(&syncobj->fence, fence);
	TAILQ_FOREACH_SAFE (point, &syncobj->points, link)
		point_free(syncobj, point);
	syncobj->reached = syncobj->submitted = 0;
}

static void syncobj_unref(struct syncobj *syncobj) {
	if (--syncobj->refs > 0)
		return;
	syncobj_replace(syncobj, NULL);
	free(syncobj);
}

uint32_t syncobj_create(struct table *syncobjs) {
	struct syncobj *syncobj = new0(struct syncobj);

	syncobj->refs = 1;
	TAILQ_INIT(&syncobj->points);
	return table_add(syncobjs, syncobj);
}

void syncobjs_free(struct table *syncobjs) {
	TABLE_FOREACH (id, syncobjs)
		syncobj_unref(table_take(syncobjs, id));
	free(syncobjs->slots);
}

static void syncobj_prune(struct kernel *kernel, struct syncobj *syncobj) {
	TAILQ_FOREACH_SAFE (point, &syncobj->points, link) {
		if (!fence_is_signalled(kernel, point->fence))
			break;
		syncobj->reached = point->value;
		point_free(syncobj, point);
	}
}

void syncobj_attach(struct kernel *kernel, struct syncobj *syncobj, uint64_t value,
		    struct fence *fence) {
	struct fence *held = fence ? fence_ref(fence) : fence_new_signalled();

	if (value == 0) {
		syncobj_replace(syncobj, held);
	} else {
		struct point *point = new0(struct point);

		syncobj_prune(kernel, syncobj);
		fence_add(kernel, &syncobj->fence, held);
		point->value = syncobj->submitted = MAX(value, syncobj->submitted);
		point->fence = fence_ref(syncobj->fence);
		TAILQ_INSERT_TAIL(&syncobj->points, point, link);
	}
	fence_unref(held);
}

bool syncobj_find_fence(const struct syncobj *syncobj, uint64_t value, struct fence **ret_fence) {
	const struct point *point;

	if (!syncobj->fence || value > syncobj->submitted)
		return false;
	*ret_fence = value == 0 ? syncobj->fence : NULL;
	if (value > syncobj->reached)
		TAILQ_FOREACH (point, &syncobj->points, link)
			if (point->value >= value) {
				*ret_fence = point->fence;
				break;
			}
	return true;
}

static void selection_done(struct selection *selection) {
	free(selection->syncobjs);
	free(selection->points);
}

static int select_syncobjs(const struct table *syncobjs, const struct call *call, uint64_t handles,
			   uint64_t points, uint32_t count, struct selection *selection) {
	const char *ids = call_input(call, handles, count * sizeof(uint32_t));

	if (count == 0 || !ids)
		return count == 0 ? -EINVAL : -EFAULT;
	selection->count = count;
	selection->syncobjs = must(calloc(count, sizeof(*selection->syncobjs)));
	selection->points = must(calloc(count, sizeof(*selection->points)));
	for (size_t i = 0; i < count; i++) {
		uint32_t id;

		memcpy(&id, ids + i * sizeof(id), sizeof(id));
		selection->syncobjs[i] = table_get(syncobjs, id);
		if (!selection->syncobjs[i])
			return -ENOENT;
	}
	return points ? call_copy_in(call, selection->points, points, count * sizeof(uint64_t)) : 0;
}

static long wait_for(const struct table *syncobjs, struct call *call,
		     struct drm_syncobj_timeline_wait *wait) {
	const unsigned patient =
		DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT | DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE;
	_cleanup_(selection_done) struct selection selection = {};
	int r = select_syncobjs(syncobjs, call, wait->handles, wait->points, wait->count_handles,
				&selection);
	uint32_t ready = 0;

	if (r < 0)
		return r;
	for (uint32_t i = 0; i < selection.count; i++) {
		struct fence *fence;

		if (!syncobj_find_fence(selection.syncobjs[i], selection.points[i], &fence)) {
			if (!(wait->flags & patient))
				return -EINVAL;
		} else if (((wait->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE) ||
			    fence_is_signalled(call->kernel, fence)) &&
			   ready++ == 0) {
			wait->first_signaled = i;
		}
	}
	if (ready >= (wait->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL ? selection.count : 1))
		return 0;
	return call_wait_until(call, MAX(wait->timeout_nsec, 0), -ETIME);
}

static long wait_binary(const struct table *syncobjs, struct call *call) {
	struct drm_syncobj_wait *binary = call->argument;
	struct drm_syncobj_timeline_wait wait = {
		.handles = binary->handles,
		.timeout_nsec = binary->timeout_nsec,
		.count_handles = binary->count_handles,
		.flags = binary->flags,
	};
	long r = wait_for(syncobjs, call, &wait);

	binary->first_signaled = wait.first_signaled;
	return r;
}

static int signal_or_reset(const struct table *syncobjs, struct call *call, uint64_t handles,
			   uint64_t points, uint32_t count, bool reset) {
	_cleanup_(selection_done) struct selection selection = {};
	int r = select_syncobjs(syncobjs, call, handles, points, count, &selection);

	if (r < 0)
		return r;
	for (size_t i = 0; i < count; i++)
		if (reset)
			syncobj_replace(selection.syncobjs[i], NULL);
		else
			syncobj_attach(call->kernel, selection.syncobjs[i], selection.points[i],
				       NULL);
	return 0;
}

static int query(const struct table *syncobjs, struct call *call) {
	const struct drm_syncobj_timeline_array *array = call->argument;
	_cleanup_(selection_done) struct selection selection = {};
	int r = select_syncobjs(syncobjs, call, array->handles, 0, array->count_handles,
				&selection);

	if (r < 0)
		return r;
	for (size_t i = 0; i < selection.count; i++) {
		struct syncobj *syncobj = selection.syncobjs[i];

		syncobj_prune(call->kernel, syncobj);
		selection.points[i] = array->flags & DRM_SYNCOBJ_QUERY_FLAGS_LAST_SUBMITTED
					      ? syncobj->submitted
					      : syncobj->reached;
	}
	call_copy_out(call, array->points, selection.points, selection.count * sizeof(uint64_t));
	return 0;
}

static long transfer(const struct table *syncobjs, struct call *call) {
	const struct drm_syncobj_transfer *request = call->argument;
	struct syncobj *from = table_get(syncobjs, request->src_handle);
	struct syncobj *to = table_get(syncobjs, request->dst_handle);
	struct fence *fence;

	if (!from || !to)
		return -ENOENT;
	if (!syncobj_find_fence(from, request->src_point, &fence))
		return request->flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT ? CALL_BLOCKED
									       : -EINVAL;
	syncobj_attach(call->kernel, to, request->dst_point, fence);
	return 0;
}

static void syncobj_file_release(struct object *object) {
	syncobj_unref(object->data);
}

static const struct object_ops syncobj_file_ops = {.release = syncobj_file_release};

static int export_fd(const struct table *syncobjs, struct call *call) {
	const struct drm_syncobj_handle *request = call->argument;
	struct syncobj *syncobj = table_get(syncobjs, request->handle);
	uint64_t fd_address = call_address_of(call, &request->fd);

	if (!syncobj)
		return -ENOENT;
	if (request->flags & DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE)
		return syncobj->fence ? sync_file_export(call, fd_address, syncobj->fence)
				      : -EINVAL;
	syncobj->refs++;
	return object_new(call, fd_address, &syncobj_file_ops, syncobj, "anon_inode:syncobj_file",
			  SOCK_STREAM, NULL);
}

static int import_fd(struct table *syncobjs, struct call *call) {
	struct drm_syncobj_handle *request = call->argument;
	struct syncobj *syncobj;
	struct fence *fence;

	if (!(request->flags & DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE)) {
		syncobj = object_passed(call, &syncobj_file_ops);
		if (!syncobj)
			return -EINVAL;
		syncobj->refs++;
		request->handle = table_add(syncobjs, syncobj);
		return 0;
	}

	syncobj = table_get(syncobjs, request->handle);
	if (!syncobj)
		return -ENOENT;
	fence = sync_file_import(call);
	if (!fence)
		return -EINVAL;
	syncobj_replace(syncobj, fence);
	fence_unref(fence);
	return 0;
}

static int create(struct table *syncobjs, struct call *call) {
	struct drm_syncobj_create *request = call->argument;

	request->handle = syncobj_create(syncobjs);
	if (request->flags & DRM_SYNCOBJ_CREATE_SIGNALED)
		syncobj_attach(call->kernel, table_get(syncobjs, request->handle), 0, NULL);
	return 0;
}

static int destroy(struct table *syncobjs, const struct drm_syncobj_destroy *request) {
	struct syncobj *syncobj = table_take(syncobjs, request->handle);

	if (!syncobj)
		return -EINVAL;
	syncobj_unref(syncobj);
	return 0;
}

long syncobj_ioctl(struct table *syncobjs, struct call *call) {
	const struct drm_syncobj_timeline_array *timeline = call->argument;
	const struct drm_syncobj_array *array = call->argument;

	switch (IOCTL_NUMBER(call->request.value)) {
	case IOCTL_NUMBER(DRM_IOCTL_SYNCOBJ_CREATE):
		return create(syncobjs, call);
	case IOCTL_NUMBER(DRM_IOCTL_SYNCOBJ_DESTROY):
		return destroy(syncobjs, call->argument);
	case IOCTL_NUMBER(DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD):
		return export_fd(syncobjs, call);
	case IOCTL_NUMBER(DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE):
		return import_fd(syncobjs, call);
	case IOCTL_NUMBER(DRM_IOCTL_SYNCOBJ_WAIT):
		return wait_binary(syncobjs, call);
	case IOCTL_NUMBER(DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT):
		return wait_for(syncobjs, call, call->argument);
	case IOCTL_NUMBER(DRM_IOCTL_SYNCOBJ_RESET):
		return signal_or_reset(syncobjs, call, array->handles, 0, array->count_handles,
				       true);
	case IOCTL_NUMBER(DRM_IOCTL_SYNCOBJ_SIGNAL):
		return signal_or_reset(syncobjs, call, array->handles, 0, array->count_handles,
				       false);
	case IOCTL_NUMBER(DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL):
		return signal_or_reset(syncobjs, call, timeline->handles, timeline->points,
				       timeline->count_handles, false);
	case IOCTL_NUMBER(DRM_IOCTL_SYNCOBJ_QUERY):
		return query(syncobjs, call);
	case IOCTL_NUMBER(DRM_IOCTL_SYNCOBJ_TRANSFER):
		return transfer(syncobjs, call);
	default:
		return -ENOTTY;
	}
}
