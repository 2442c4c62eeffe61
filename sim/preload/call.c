/* SPDX-License-Identifier: MIT */
/* The client's side of a call into the simulated kernel. */
#include "sim/preload/preload.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/un.h>

#include "sim/packet.h"

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static char directory[sizeof(address.sun_path)];

static void find_simulation(void) {
	const char *path = getenv(SIM_SOCKET_VARIABLE);

	if (!path || path[0] != '/' || strlen(path) >= sizeof(address.sun_path))
		return;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	memcpy(directory, path, strrchr(path, '/') - path);
}

const char *simulation_directory(void) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_simulation);
	return directory[0] ? directory : NULL;
}

/* The program may clear its environment before its first call. */
__attribute__((constructor)) static void read_environment(void) {
	(void)simulation_directory();
}

bool object_from_inode(uint64_t inode, struct object *ret_object) {
	char path[sizeof(directory) + 64];
	int saved = errno;
	long length;

	if (!simulation_directory())
		return false;
	snprintf(path, sizeof(path), "%s/" SIM_OBJECTS "/%" PRIu64, directory, inode);
	length = syscall(SYS_readlinkat, AT_FDCWD, path, ret_object->link,
			 sizeof(ret_object->link) - 1);
	errno = saved;
	if (length < 0)
		return false;
	ret_object->link[length] = '\0';
	ret_object->inode = inode;
	return true;
}

bool object_from_stat(const struct stat *st, struct object *ret_object) {
	return S_ISSOCK(st->st_mode) && object_from_inode(st->st_ino, ret_object);
}

bool object_from_fd(int fd, struct object *ret_object) {
	struct stat st;
	int saved = errno;
	bool found = syscall(SYS_fstat, fd, &st) == 0 && object_from_stat(&st, ret_object);

	errno = saved;
	return found;
}

static long send_request(int connection, struct call *call) {
	struct iovec parts[2 + SIM_MAX_INPUTS];
	size_t n = 0;

	call->request.thread = gettid();
	parts[n++] = (struct iovec){&call->request, sizeof(call->request)};
	parts[n++] = (struct iovec){call->inputs, call->request.n_inputs * sizeof(*call->inputs)};
	for (size_t i = 0; i < call->request.n_inputs; i++)
		parts[n++] = (struct iovec){(void *)call->inputs[i].address, call->inputs[i].size};
	return packet_send(connection, parts, n, call->fd ? *call->fd : -1);
}

static long receive(int connection, void *data, size_t size, int *fd, bool interruptible) {
	long received;

	do
		received = packet_receive(connection, data, size, fd);
	while (received == -EINTR && !interruptible);
	/* Linux checks the queue and then for a hang-up, and can miss a packet that came between
	 * the two. So it is asked again. */
	if (received == 0)
		received = packet_receive(connection, data, size, fd);
	return received == 0 ? -ENODEV : received;
}

static long receive_reply(int connection, struct call *call) {
	struct sim_reply reply = {};
	int fd = -1;
	long r = receive(connection, &reply, sizeof(reply), &fd, call->interruptible);

	for (size_t i = 0; r >= 0 && i < reply.n_outputs; i++)
		r = receive(connection, (void *)reply.outputs[i].address, reply.outputs[i].size,
			    &fd, false);
	if (r < 0) {
		close_raw(fd);
		return r;
	}
	if (reply.fd_address)
		*(int *)reply.fd_address = fd;
	else
		call->received_fd = fd;
	if (reply.hold && packet_send(connection, &(struct iovec){&reply, 1}, 1, -1) > 0)
		(void)receive(connection, &reply, 1, &fd, false);
	return reply.result;
}

static long call_through(int connection, struct call *call) {
	struct ucred peer;
	socklen_t size = sizeof(peer);
	long r;

	if (TEMP_FAILURE_RETRY(syscall(SYS_connect, connection, &address, sizeof(address))) < 0)
		return -ENODEV;
	if (syscall(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return -errno;
	call->kernel = peer.pid;
	r = send_request(connection, call);
	return r < 0 ? r : receive_reply(connection, call);
}

long call_kernel(struct call *call) {
	int saved = errno, connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	long r;

	if (connection < 0)
		return -errno;
	r = call_through(connection, call);
	close_raw(connection);
	errno = saved;
	return r;
}
