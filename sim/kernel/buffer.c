/* SPDX-License-Identifier: MIT */
#include "sim/kernel/buffer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/dma-buf.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define FIRST_MMAP_OFFSET (UINT64_C(1) << 32)

int buffer_new(const char *node, uint64_t size, struct buffer **ret_buffer) {
	static uint64_t next_offset = FIRST_MMAP_OFFSET;
	_cleanup_free_ char *name = format(SIM_BUFFER_PREFIX "%s@%" PRIx64, node, next_offset);
	int memfd = memfd_create(name, MFD_CLOEXEC);
	void *data = MAP_FAILED;

	if (memfd < 0)
		return -ENOMEM;
	size = roundup(size, PAGE_BYTES);
	if (ftruncate(memfd, (off_t)size) == 0)
		data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
	if (data == MAP_FAILED) {
		close(memfd);
		return -ENOMEM;
	}
	*ret_buffer = new0(struct buffer);
	**ret_buffer = (struct buffer){
		.refs = 1,
		.memfd = memfd,
		.data = data,
		.size = size,
		.mmap_offset = next_offset,
	};
	next_offset += size;
	return 0;
}

struct buffer *buffer_ref(struct buffer *buffer) {
	if (buffer)
		buffer->refs++;
	return buffer;
}

void buffer_unref(struct buffer *buffer) {
	if (!buffer || --buffer->refs > 0)
		return;
	if (buffer->heap_usage)
		*buffer->heap_usage -= buffer->size;
	fence_unref(buffer->fence);
	munmap(buffer->data, buffer->size);
	close(buffer->memfd);
	free(buffer);
}

uint32_t handle_add(struct table *handles, struct buffer *buffer, pid_t creator) {
	struct handle *handle = new0(struct handle);

	*handle = (struct handle){buffer, creator};
	return table_add(handles, handle);
}

struct buffer *handle_buffer(const struct table *handles, uint32_t id) {
	const struct handle *handle = table_get(handles, id);

	return handle ? handle->buffer : NULL;
}

int handle_close(struct table *handles, uint32_t id) {
	struct handle *handle = table_take(handles, id);

	if (!handle)
		return -EINVAL;
	buffer_unref(handle->buffer);
	free(handle);
	return 0;
}

void handles_free(struct table *handles) {
	TABLE_FOREACH (id, handles)
		(void)handle_close(handles, id);
	free(handles->slots);
}

static int buffer_mmap(const struct buffer *buffer, struct call *call) {
	if (call->request.size > buffer->size)
		return -EINVAL;
	call->output_fd = fcntl(buffer->memfd, F_DUPFD_CLOEXEC, 0);
	return call->output_fd < 0 ? -ENOMEM : 0;
}

int handles_mmap(const struct table *handles, struct call *call, struct buffer **ret_buffer) {
	TABLE_FOREACH (id, handles) {
		*ret_buffer = handle_buffer(handles, id);
		if ((*ret_buffer)->mmap_offset == call->request.value)
			return buffer_mmap(*ret_buffer, call);
	}
	return -EINVAL;
}

static long dma_buf_ioctl(struct object *object, struct call *call) {
	const struct dma_buf_export_sync_file *export = call->argument;
	struct buffer *buffer = object->data;
	struct fence *fence;

	switch (IOCTL_NUMBER(call->request.value)) {
	case IOCTL_NUMBER(DMA_BUF_IOCTL_SYNC):
		return fence_is_signalled(call->kernel, buffer->fence) ? 0 : CALL_BLOCKED;
	case IOCTL_NUMBER(DMA_BUF_IOCTL_EXPORT_SYNC_FILE):
		if (export->flags == 0 || (export->flags & ~DMA_BUF_SYNC_RW))
			return -EINVAL;
		return sync_file_export(call, call_address_of(call, &export->fd), buffer->fence);
	case IOCTL_NUMBER(DMA_BUF_IOCTL_IMPORT_SYNC_FILE):
		fence = sync_file_import(call);
		if (!fence)
			return -EINVAL;
		fence_add(call->kernel, &buffer->fence, fence);
		fence_unref(fence);
		return 0;
	default:
		return -ENOTTY;
	}
}

static long dma_buf_mmap(struct object *object, struct call *call) {
	return call->request.value == 0 ? buffer_mmap(object->data, call) : -EINVAL;
}

static long dma_buf_seek(struct object *object, struct call *call) {
	return call->request.size == SEEK_END ? (long)((struct buffer *)object->data)->size : 0;
}

static void dma_buf_release(struct object *object) {
	buffer_unref(object->data);
}

static const struct object_ops dma_buf_ops = {
	.ioctl = dma_buf_ioctl,
	.mmap = dma_buf_mmap,
	.seek = dma_buf_seek,
	.release = dma_buf_release,
};

int prime_export(const struct table *handles, struct call *call) {
	const struct drm_prime_handle *request = call->argument;
	struct buffer *buffer = handle_buffer(handles, request->handle);

	if (!buffer)
		return -ENOENT;
	if (buffer->flags & AMDGPU_GEM_CREATE_VM_ALWAYS_VALID)
		return -EPERM;
	return object_new(call, call_address_of(call, &request->fd), &dma_buf_ops,
			  buffer_ref(buffer), "/dmabuf:", SOCK_STREAM, NULL);
}

int prime_import(struct table *handles, struct call *call) {
	struct drm_prime_handle *request = call->argument;
	struct buffer *buffer = object_passed(call, &dma_buf_ops);

	if (!buffer)
		return -EINVAL;
	TABLE_FOREACH (id, handles)
		if (handle_buffer(handles, id) == buffer) {
			request->handle = id;
			return 0;
		}
	request->handle = handle_add(handles, buffer_ref(buffer), call->pid);
	return 0;
}
