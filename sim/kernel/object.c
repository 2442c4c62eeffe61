/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/kernel/kernel.h"

static void on_object(evutil_socket_t fd, short what, void *data) {
	struct object *object = data;
	char text[4096];
	ssize_t size;

	kernel_advance(object->kernel);
	/* If the client closed with data unread, ECONNRESET comes once, before what it wrote. */
	while ((size = recv(fd, text, sizeof(text) - 1, MSG_DONTWAIT)) != 0) {
		if (size < 0 && errno != ECONNRESET)
			return;
		if (size > 0 && object->ops->received) {
			text[size] = '\0';
			object->ops->received(object, text);
		}
	}
	object_free(object);
}

static int object_connect(struct object *object, int type, int *ret_fd) {
	_cleanup_free_ char *name = NULL;
	struct stat st;
	int ends[2];

	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;
	object->socket = ends[0];
	object->event = kernel_watch(object->kernel, ends[0], PRIORITY_NOTICE, on_object, object);
	*ret_fd = ends[1];

	if (fstat(ends[1], &st) < 0)
		return -errno;
	object->inode = st.st_ino;
	name = format("%" PRIu64, object->inode);
	return symlinkat(object->path, object->kernel->object_links, name) < 0 ? -errno : 0;
}

int object_new(struct call *call, uint64_t fd_address, const struct object_ops *ops, void *data,
	       const char *path, int type, struct object **ret_object) {
	struct object *object = new0(struct object);
	int r;

	object->kernel = call->kernel;
	object->ops = ops;
	object->data = data;
	object->path = must(strdup(path));
	TAILQ_INSERT_TAIL(&call->kernel->objects, object, link);

	r = object_connect(object, type, &call->output_fd);
	if (r < 0) {
		object_free(object);
		return r;
	}
	call->reply.fd_address = fd_address;
	if (ret_object)
		*ret_object = object;
	return 0;
}

void object_free(struct object *object) {
	_cleanup_free_ char *name = format("%" PRIu64, object->inode);

	TAILQ_REMOVE(&object->kernel->objects, object, link);
	(void)unlinkat(object->kernel->object_links, name, 0);
	object->ops->release(object);
	kernel_unwatch(object->event);
	free(object->path);
	free(object);
}

struct object *object_find(struct kernel *kernel, uint64_t inode) {
	struct object *object;

	TAILQ_FOREACH (object, &kernel->objects, link)
		if (object->inode == inode)
			return object;
	return NULL;
}

void *object_passed(struct call *call, const struct object_ops *ops) {
	struct object *object;
	struct stat st;

	if (call->input_fd < 0 || fstat(call->input_fd, &st) < 0 || !S_ISSOCK(st.st_mode))
		return NULL;
	object = object_find(call->kernel, st.st_ino);
	return object && object->ops == ops ? object->data : NULL;
}
