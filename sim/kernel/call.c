/* SPDX-License-Identifier: MIT */
/* Takes calls from the socket, hands them to their objects, and answers. */
#include <assert.h>
#include <sys/ioctl.h>

#include "sim/kernel/amdgpu.h"
#include "sim/kernel/tracefs.h"
#include "sim/packet.h"

#define MAX_ARGUMENT 512

const void *call_input(const struct call *call, uint64_t address, uint64_t size) {
	const char *contents = (const char *)(call->inputs + call->request.n_inputs);

	if (size == 0)
		return contents;
	for (size_t i = 0; i < call->request.n_inputs; i++) {
		const struct sim_region *input = &call->inputs[i];

		if (address >= input->address && size <= input->size &&
		    address - input->address <= input->size - size)
			return contents + (address - input->address);
		contents += input->size;
	}
	return NULL;
}

int call_copy_in(const struct call *call, void *data, uint64_t address, uint64_t size) {
	const void *input = call_input(call, address, size);

	if (!input)
		return -EFAULT;
	memcpy(data, input, size);
	return 0;
}

void call_copy_out(struct call *call, uint64_t address, const void *data, uint64_t size) {
	size_t index = call->reply.n_outputs;

	if (!address || size == 0)
		return;
	assert(index < SIM_MAX_OUTPUTS);
	call->outputs[index] = memcpy(must(malloc(size)), data, size);
	call->reply.outputs[call->reply.n_outputs++] = (struct sim_region){address, size};
}

long call_wait_until(struct call *call, uint64_t deadline, long result) {
	if (call->kernel->now >= deadline)
		return result;
	kernel_wake_at(call->kernel, deadline);
	return CALL_BLOCKED;
}

void call_free(struct call *call) {
	TAILQ_REMOVE(&call->kernel->calls, call, link);
	kernel_unwatch(call->event);
	if (call->input_fd >= 0)
		close(call->input_fd);
	if (call->output_fd >= 0)
		close(call->output_fd);
	for (size_t i = 0; i < call->reply.n_outputs; i++)
		free(call->outputs[i]);
	json_object_put(call->record);
	free(call->inputs);
	free(call->argument);
	free(call);
}

static long run_ioctl(struct object *object, struct call *call) {
	unsigned request = call->request.value;
	size_t size = MIN(_IOC_SIZE(request), MAX_ARGUMENT);
	long r;

	free(call->argument);
	call->argument = must(calloc(1, MAX_ARGUMENT));
	if (call_copy_in(call, call->argument, call->request.address, size) < 0)
		return -EFAULT;
	r = object->ops->ioctl(object, call);
	if (r != CALL_BLOCKED && (_IOC_DIR(request) & _IOC_READ))
		call_copy_out(call, call->request.address, call->argument, size);
	return r;
}

static long run_fdinfo(struct object *object, struct call *call) {
	_cleanup_free_ char *text = NULL;
	size_t size = 0;
	FILE *out = must(open_memstream(&text, &size));

	object->ops->fdinfo(object, out);
	fclose(out);
	size = MIN(size, call->request.size);
	call_copy_out(call, call->request.address, text, size);
	return (long)size;
}

static long run_on_object(struct object *object, struct call *call) {
	const struct object_ops *ops = object->ops;

	switch (call->request.op) {
	case SIM_OP_IOCTL:
		return ops->ioctl ? run_ioctl(object, call) : -ENOTTY;
	case SIM_OP_MMAP:
		return ops->mmap ? ops->mmap(object, call) : -ENODEV;
	case SIM_OP_READ:
		return ops->read ? ops->read(object, call) : -EINVAL;
	case SIM_OP_WRITE:
		return ops->write ? ops->write(object, call) : -EINVAL;
	case SIM_OP_SEEK:
		return ops->seek ? ops->seek(object, call) : 0;
	case SIM_OP_BORROW:
		return ops->borrow ? ops->borrow(object, call) : 0;
	case SIM_OP_CLOSE:
		return ops->flush ? ops->flush(object, call) : 0;
	case SIM_OP_FDINFO:
		return ops->fdinfo ? run_fdinfo(object, call) : 0;
	default:
		return -ENOSYS;
	}
}

static long run_on_path(struct call *call) {
	const char *path = call_input(call, call->request.address, call->request.size);
	struct node *node;

	if (!path || !memchr(path, '\0', call->request.size))
		return -EFAULT;
	if (call->request.op == SIM_OP_MKDIR)
		return tracefs_mkdir(call->kernel, path);
	if (call->request.op == SIM_OP_RMDIR)
		return tracefs_rmdir(call->kernel, path);
	node = tree_find_node(call->kernel, path);
	return node ? node->open(node, call) : -ENOENT;
}

static long run(struct call *call) {
	struct object *object;

	call->process = process_find(call->kernel, call->pid);
	if (!call->process)
		return -ESRCH;
	if (call->trap == TRAP_FAIL && call->request.op != SIM_OP_CLOSE &&
	    !context_sets_pstate(call))
		return -(long)call->trap_value;
	if (call->request.op <= SIM_OP_RMDIR)
		return run_on_path(call);
	object = object_find(call->kernel, call->request.inode);
	return object ? run_on_object(object, call) : -EBADF;
}

/* A caller that has gone needs no answer, so errors are dropped. */
static void answer(struct call *call, long result) {
	call->reply.result = result;
	call->reply.hold = call->trap == TRAP_HOLD;
	if (call->record)
		json_object_object_add(call->record, "result", json_object_new_int64(result));

	(void)packet_send(call->connection, &(struct iovec){&call->reply, sizeof(call->reply)}, 1,
			  result < 0 ? -1 : call->output_fd);
	if (call->output_fd >= 0)
		close(call->output_fd);
	call->output_fd = -1;
	for (size_t i = 0; i < call->reply.n_outputs; i++)
		(void)packet_send(call->connection,
				  &(struct iovec){call->outputs[i], call->reply.outputs[i].size}, 1,
				  -1);

	if (call->reply.hold)
		call->state = CALL_ANSWERED;
	else
		call_free(call);
}

static void attempt(struct call *call) {
	long result = run(call);

	if (result == CALL_BLOCKED) {
		call->state = CALL_WAITING;
		return;
	}
	/* What it made possible may be what an earlier call waits for. */
	kernel_wake_at(call->kernel, 0);
	answer(call, result);
}

void calls_retry(struct kernel *kernel) {
	TAILQ_FOREACH_SAFE (call, &kernel->calls, link)
		if (call->state == CALL_WAITING)
			attempt(call);
}

static int parse_request(struct call *call, const char *packet, size_t size) {
	size_t rest;

	if (size < sizeof(call->request))
		return -EBADMSG;
	memcpy(&call->request, packet, sizeof(call->request));
	rest = size - sizeof(call->request);
	call->inputs = memcpy(must(malloc(rest + 1)), packet + sizeof(call->request), rest);

	if (call->request.n_inputs > rest / sizeof(*call->inputs))
		return -EBADMSG;
	rest -= call->request.n_inputs * sizeof(*call->inputs);
	for (size_t i = 0; i < call->request.n_inputs; i++) {
		if (call->inputs[i].size > rest)
			return -EMSGSIZE;
		rest -= call->inputs[i].size;
	}
	return 0;
}

static void on_connection(evutil_socket_t fd, short what, void *data) {
	static char packet[SIM_MAX_REQUEST];
	struct call *call = data;
	long size = packet_receive(fd, packet, sizeof(packet), &call->input_fd);
	int r;

	if (size == -EAGAIN)
		return;
	if (size > 0 && call->state == CALL_ANSWERED) {
		call->state = CALL_HELD;
		return;
	}
	if (size <= 0 || call->state != CALL_ARRIVING) {
		call_free(call);
		return;
	}

	r = parse_request(call, packet, size);
	call->process = process_get(call->kernel, call->pid);
	if (r < 0 || !call->process) {
		answer(call, r < 0 ? r : -ESRCH);
		return;
	}
	kernel_advance(call->kernel);
	trap_check(call);
	attempt(call);
}

static void on_listener(evutil_socket_t listener, short what, void *data) {
	struct kernel *kernel = data;
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct ucred peer = {};
	struct call *call;

	if (fd < 0)
		return;
	(void)getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
	call = new0(struct call);
	call->kernel = kernel;
	call->connection = fd;
	call->pid = peer.pid;
	call->input_fd = call->output_fd = -1;
	call->event = kernel_watch(kernel, fd, PRIORITY_CALL, on_connection, call);
	TAILQ_INSERT_TAIL(&kernel->calls, call, link);
}

int calls_listen(struct kernel *kernel) {
	int fd = listen_at(kernel->config->directory, SIM_SOCKET, SOCK_SEQPACKET, 0666);

	if (fd < 0)
		return fd;
	kernel->listener = kernel_watch(kernel, fd, PRIORITY_CALL, on_listener, kernel);
	return 0;
}
