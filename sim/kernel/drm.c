/* SPDX-License-Identifier: MIT */
/* The DRM core, and the small drivers: vgem, another vendor's GPU and KFD. */
#include <sys/socket.h>

#include "sim/kernel/buffer.h"
#include "sim/kernel/uapi.h"

#define VGEM_FENCE_TIMEOUT (10 * NSEC_PER_SEC)

struct small_file {
	struct table handles, fences;
};

static void copy_field(struct call *call, char *address, __kernel_size_t *size, const char *text) {
	call_copy_out(call, (uintptr_t)address, text, MIN(*size, strlen(text)));
	*size = strlen(text);
}

static int get_version(const struct drm_driver *driver, struct call *call) {
	struct drm_version *version = call->argument;

	version->version_major = driver->major;
	version->version_minor = driver->minor;
	version->version_patchlevel = 0;
	copy_field(call, version->name, &version->name_len, driver->name);
	copy_field(call, version->date, &version->date_len, "0");
	copy_field(call, version->desc, &version->desc_len, driver->description);
	return 0;
}

static int get_cap(const struct drm_driver *driver, struct drm_get_cap *cap) {
	switch (cap->capability) {
	case DRM_CAP_PRIME:
		cap->value = DRM_PRIME_CAP_IMPORT | DRM_PRIME_CAP_EXPORT;
		return 0;
	case DRM_CAP_SYNCOBJ:
	case DRM_CAP_SYNCOBJ_TIMELINE:
		cap->value = driver->syncobjs;
		return 0;
	default:
		return -EINVAL;
	}
}

long drm_core_ioctl(const struct drm_driver *driver, struct table *handles, struct call *call) {
	switch (IOCTL_NUMBER(call->request.value)) {
	case IOCTL_NUMBER(DRM_IOCTL_VERSION):
		return get_version(driver, call);
	case IOCTL_NUMBER(DRM_IOCTL_GET_CAP):
		return get_cap(driver, call->argument);
	case IOCTL_NUMBER(DRM_IOCTL_GET_CLIENT):
		((struct drm_client *)call->argument)->auth = true;
		return 0;
	case IOCTL_NUMBER(DRM_IOCTL_GEM_CLOSE):
		return handle_close(handles, ((struct drm_gem_close *)call->argument)->handle);
	case IOCTL_NUMBER(DRM_IOCTL_PRIME_HANDLE_TO_FD):
		return prime_export(handles, call);
	case IOCTL_NUMBER(DRM_IOCTL_PRIME_FD_TO_HANDLE):
		return prime_import(handles, call);
	default:
		return -ENOTTY;
	}
}

static int vgem_create_dumb(struct small_file *file, struct call *call, const char *node) {
	struct drm_mode_create_dumb *dumb = call->argument;
	uint64_t pitch = (uint64_t)dumb->width * howmany(dumb->bpp, 8);
	struct buffer *buffer;
	int r;

	if (pitch == 0 || dumb->height == 0 || pitch > UINT32_MAX / dumb->height)
		return -EINVAL;
	r = buffer_new(node, pitch * dumb->height, &buffer);
	if (r < 0)
		return r;
	dumb->pitch = pitch;
	dumb->size = buffer->size;
	dumb->handle = handle_add(&file->handles, buffer, call->pid);
	return 0;
}

static int vgem_attach_fence(struct small_file *file, struct call *call) {
	struct vgem_fence_attach *attach = call->argument;
	struct buffer *buffer = handle_buffer(&file->handles, attach->handle);
	struct fence *fence;

	if ((attach->flags & ~VGEM_FENCE_WRITE) || attach->pad)
		return -EINVAL;
	if (!buffer)
		return -ENOENT;
	if (!fence_is_signalled(call->kernel, buffer->fence))
		return -EBUSY;
	fence = fence_new();
	fence->expires = call->kernel->now + VGEM_FENCE_TIMEOUT;
	fence_set(&buffer->fence, fence);
	attach->out_fence = table_add(&file->fences, fence);
	return 0;
}

static int vgem_signal_fence(struct small_file *file, struct kernel *kernel, uint32_t id) {
	struct fence *fence = table_take(&file->fences, id);
	bool expired = fence_is_signalled(kernel, fence);

	if (!fence)
		return -ENOENT;
	fence_signal(fence, 0);
	fence_unref(fence);
	return expired ? -ETIMEDOUT : 0;
}

static long vgem_ioctl(struct object *object, struct call *call) {
	static const struct drm_driver driver = {"vgem", "Virtual GEM provider", 1, 0};
	const struct vgem_fence_signal *signal = call->argument;
	struct small_file *file = object->data;

	switch (IOCTL_NUMBER(call->request.value)) {
	case IOCTL_NUMBER(DRM_IOCTL_MODE_CREATE_DUMB):
		return vgem_create_dumb(file, call, object->path);
	case IOCTL_NUMBER(VGEM_FENCE_ATTACH):
		return vgem_attach_fence(file, call);
	case IOCTL_NUMBER(VGEM_FENCE_SIGNAL):
		return signal->flags ? -EINVAL
				     : vgem_signal_fence(file, call->kernel, signal->fence);
	default:
		return drm_core_ioctl(&driver, &file->handles, call);
	}
}

static void small_file_release(struct object *object) {
	struct small_file *file = object->data;

	TABLE_FOREACH (id, &file->fences)
		(void)vgem_signal_fence(file, object->kernel, id);
	free(file->fences.slots);
	handles_free(&file->handles);
	free(file);
}

int vgem_open(struct node *node, struct call *call) {
	static const struct object_ops ops = {.ioctl = vgem_ioctl, .release = small_file_release};

	return object_new(call, 0, &ops, new0(struct small_file), node->path, SOCK_STREAM, NULL);
}

static long other_gpu_ioctl(struct object *object, struct call *call) {
	static const struct drm_driver driver = {"i915", "Intel Graphics", 1, 6};

	return drm_core_ioctl(&driver, &((struct small_file *)object->data)->handles, call);
}

static void other_gpu_fdinfo(struct object *object, FILE *out) {
	fprintf(out, "drm-driver:\ti915\ndrm-client-id:\t%ju\ndrm-pdev:\t0000:00:02.0\n",
		(uintmax_t)object->inode);
}

int other_gpu_open(struct node *node, struct call *call) {
	static const struct object_ops ops = {
		.ioctl = other_gpu_ioctl,
		.fdinfo = other_gpu_fdinfo,
		.release = small_file_release,
	};

	return object_new(call, 0, &ops, new0(struct small_file), node->path, SOCK_STREAM, NULL);
}

static void kfd_release(struct object *object) {
	struct process *process = process_find(object->kernel, (pid_t)(intptr_t)object->data);

	if (process && process->kfd_open > 0)
		process->kfd_open--;
}

/* KFD has no queues here. Instead, its opener's compute jobs run as KFD's work would. */
int kfd_open(struct node *node, struct call *call) {
	static const struct object_ops ops = {.release = kfd_release};

	call->process->kfd_open++;
	return object_new(call, 0, &ops, (void *)(intptr_t)call->pid, node->path, SOCK_STREAM,
			  NULL);
}
