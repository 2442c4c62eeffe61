/* SPDX-License-Identifier: MIT */
#include <string.h>
#include <sys/socket.h>

#include "daemon/channel.h"

union control {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int) * MESSAGE_FDS)];
};

const char *phase_name(enum phase phase) {
	return (const char *[PHASE_COUNT]){"preparing", "waiting", "armed",   "watching",
					   "tracing",   "writing", "cleaning"}[phase];
}

void message_done(struct message *message) {
	for (size_t i = 0; i < MESSAGE_FDS; i++)
		message->fds[i] = safe_close(message->fds[i]);
}

int channel_new(int fds[static 2]) {
	return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) < 0 ? -errno : 0;
}

int channel_send(int fd, const struct message *message) {
	struct iovec data = {(void *)message, sizeof(*message)};
	struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
	union control control = {0};
	int fds[MESSAGE_FDS];
	size_t count = 0;

	for (size_t i = 0; i < MESSAGE_FDS; i++)
		if (message->fds[i] >= 0)
			fds[count++] = message->fds[i];
	if (count > 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(int) * count);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		header.msg_control = &control;
		header.msg_controllen = CMSG_SPACE(sizeof(int) * count);
		memcpy(control.room + CMSG_LEN(0), fds, sizeof(int) * count);
	}
	return sendmsg(fd, &header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int channel_receive(int fd, int flags, struct message *ret) {
	struct message message = {0};
	union control control = {0};
	struct iovec data = {&message, sizeof(message)};
	struct msghdr header = {.msg_iov = &data,
				.msg_iovlen = 1,
				.msg_control = &control,
				.msg_controllen = sizeof(control)};
	size_t count = 0, used = 0, announced = 0;
	int fds[MESSAGE_FDS + 1];
	ssize_t size;

	/* A peer that left with messages unread causes one ECONNRESET, ahead of its last words. */
	do
		size = recvmsg(fd, &header, flags | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	while (size < 0 && errno == ECONNRESET);
	if (size <= 0)
		return size < 0 ? -errno : -EPIPE;

	if (header.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS) {
		count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(fds, control.room + CMSG_LEN(0), sizeof(int) * count);
	}
	for (size_t i = 0; i < MESSAGE_FDS; i++)
		announced += message.fds[i] >= 0;
	if ((size_t)size != sizeof(message) || announced != count) {
		while (count > 0)
			safe_close(fds[--count]);
		return header.msg_flags & MSG_CTRUNC ? -EMFILE : -EBADMSG;
	}

	for (size_t i = 0; i < MESSAGE_FDS && used < count; i++)
		if (message.fds[i] >= 0)
			message.fds[i] = fds[used++];
	*ret = message;
	return 0;
}
