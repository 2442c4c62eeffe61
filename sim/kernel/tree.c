/* SPDX-License-Identifier: MIT */
/* The files that stand in for /dev and /sys, and attributes, whose text the kernel makes. */
#include <fcntl.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/kernel/kernel.h"

struct open_attribute {
	const struct attribute_ops *ops;
	void *data;
	int access_mode;
	uint64_t position;
	char *text; /* made anew for each read from the start */
	size_t size;
};

static int check(struct kernel *kernel, int result) {
	if (result < 0 && errno != EEXIST && kernel->tree_error == 0)
		kernel->tree_error = -errno;
	return result;
}

void tree_add_directory(struct kernel *kernel, const char *path) {
	_cleanup_free_ char *parent = must(strdup(path));

	if (!path[0] || mkdirat(kernel->tree, path + 1, 0755) == 0 || errno == EEXIST)
		return;
	*strrchr(parent, '/') = '\0';
	tree_add_directory(kernel, parent);
	check(kernel, mkdirat(kernel->tree, path + 1, 0755));
}

static int create(struct kernel *kernel, const char *directory, const char *name, mode_t mode) {
	_cleanup_free_ char *path = format("%s/%s", directory, name);

	tree_add_directory(kernel, directory);
	return check(kernel, openat(kernel->tree, path + 1, O_WRONLY | O_CREAT | O_CLOEXEC, mode));
}

void tree_add_file(struct kernel *kernel, const char *directory, const char *name, const char *text,
		   ...) {
	int fd = create(kernel, directory, name, 0644);
	va_list arguments;

	if (fd < 0)
		return;
	va_start(arguments, text);
	check(kernel, vdprintf(fd, text, arguments));
	va_end(arguments);
	close(fd);
}

void tree_add_link(struct kernel *kernel, const char *directory, const char *name,
		   const char *target, bool outside) {
	_cleanup_free_ char *path = format("%s/%s", directory, name);
	char up[64] = ".";

	for (const char *c = directory; *c; c++)
		if (*c == '/')
			strncat(up, "/..", sizeof(up) - strlen(up) - 1);
	_cleanup_free_ char *text = format("%s%s", outside ? "" : up + strlen("./"), target);

	tree_add_directory(kernel, directory);
	check(kernel, symlinkat(text, kernel->tree, path + 1));
}

struct node *tree_add_node(struct kernel *kernel, const char *directory, const char *name,
			   int (*open)(struct node *node, struct call *call), void *data) {
	int fd = create(kernel, directory, name, 0666);
	struct node *node = new0(struct node);

	if (fd >= 0) {
		check(kernel, fchmod(fd, SIM_NODE_MODE | 0666));
		close(fd);
	}
	node->path = format("%s/%s", directory, name);
	node->open = open;
	node->data = data;
	TAILQ_INSERT_TAIL(&kernel->nodes, node, link);
	return node;
}

struct node *tree_find_node(struct kernel *kernel, const char *path) {
	struct node *node;

	TAILQ_FOREACH (node, &kernel->nodes, link)
		if (streq(node->path, path))
			return node;
	return NULL;
}

void node_free(struct kernel *kernel, struct node *node) {
	TAILQ_REMOVE(&kernel->nodes, node, link);
	free(node->path);
	free(node);
}

int tree_remove(struct kernel *kernel, const char *directory) {
	_cleanup_free_ char *prefix = format("%s/", directory);
	_cleanup_free_ char *path =
		format("%s/" SIM_TREE "%s", kernel->config->directory, directory);
	const struct object *object;

	TAILQ_FOREACH (object, &kernel->objects, link)
		if (startswith(object->path, prefix))
			return -EBUSY;
	TAILQ_FOREACH_SAFE (node, &kernel->nodes, link)
		if (startswith(node->path, prefix))
			node_free(kernel, node);
	remove_tree(path);
	return 0;
}

static void attribute_refresh(struct open_attribute *attribute) {
	FILE *out;

	free(attribute->text);
	out = must(open_memstream(&attribute->text, &attribute->size));
	attribute->ops->show(attribute->data, out);
	fclose(out);
}

static long attribute_read(struct object *object, struct call *call) {
	struct open_attribute *attribute = object->data;
	bool sequential = call->request.value == SIM_CURRENT_OFFSET;
	uint64_t offset = sequential ? attribute->position : call->request.value, size;

	if (attribute->access_mode == O_WRONLY)
		return -EBADF;
	if (attribute->ops->read)
		return attribute->ops->read(attribute->data, call);
	if (offset == 0)
		attribute_refresh(attribute);
	if (offset >= attribute->size)
		return 0;
	size = MIN(call->request.size, attribute->size - offset);
	call_copy_out(call, call->request.address, attribute->text + offset, size);
	if (sequential)
		attribute->position += size;
	return (long)size;
}

static int attribute_store(struct open_attribute *attribute, const char *data, size_t size) {
	_cleanup_free_ char *text = must(strndup(data, size));

	if (attribute->access_mode == O_RDONLY)
		return -EBADF;
	text[strcspn(text, "\n")] = '\0';
	return attribute->ops->store(attribute->data, text);
}

static long attribute_write(struct object *object, struct call *call) {
	const char *data = call_input(call, call->request.address, call->request.size);
	int r = data ? attribute_store(object->data, data, call->request.size) : -EFAULT;

	return r < 0 ? r : (long)call->request.size;
}

static void attribute_received(struct object *object, const char *text) {
	(void)attribute_store(object->data, text, strlen(text));
}

static long attribute_seek(struct object *object, struct call *call) {
	struct open_attribute *attribute = object->data;
	int whence = (int)call->request.size;

	attribute->position = call->request.value + (whence == SEEK_CUR   ? attribute->position
						     : whence == SEEK_END ? attribute->size
									  : 0);
	return (long)attribute->position;
}

static void attribute_release(struct object *object) {
	struct open_attribute *attribute = object->data;

	free(attribute->text);
	free(attribute);
}

static const struct object_ops attribute_object_ops = {
	.read = attribute_read,
	.write = attribute_write,
	.seek = attribute_seek,
	.received = attribute_received,
	.release = attribute_release,
};

static int attribute_open(struct node *node, struct call *call) {
	int access_mode = (int)call->request.value & O_ACCMODE, r;
	struct open_attribute *attribute;
	struct object *object;

	if (access_mode != O_RDONLY && !node->attribute->store)
		return -EACCES;
	attribute = new0(struct open_attribute);
	*attribute = (struct open_attribute){node->attribute, node->data, access_mode};

	/* Writes must stay apart; reads may come in pieces. */
	r = object_new(call, 0, &attribute_object_ops, attribute, node->path,
		       access_mode == O_RDONLY ? SOCK_STREAM : SOCK_SEQPACKET, &object);
	if (r < 0)
		return r;

	/* stdio reads the socket itself, so the text is left there too. */
	if (access_mode != O_WRONLY && attribute->ops->show) {
		attribute_refresh(attribute);
		(void)send(object->socket, attribute->text, attribute->size, MSG_DONTWAIT);
	}
	(void)shutdown(object->socket, SHUT_WR);
	return 0;
}

void tree_add_attribute(struct kernel *kernel, const char *directory, const char *name,
			const struct attribute_ops *ops, void *data) {
	tree_add_node(kernel, directory, name, attribute_open, data)->attribute = ops;
}
