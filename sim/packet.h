/* SPDX-License-Identifier: MIT */
/* Packets that carry at most one descriptor. Raw system calls, which no library interposes. */
#pragma once

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

union packet_control {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

/* `fd` may be negative. Returns the size sent or a negative errno. */
static inline long packet_send(int connection, struct iovec *parts, size_t n_parts, int fd) {
	union packet_control control = {.space = ""};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = n_parts};
	long size;

	if (fd >= 0) {
		control.header = (struct cmsghdr){CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS};
		memcpy(control.space + CMSG_LEN(0), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	do
		size = syscall(SYS_sendmsg, connection, &message, MSG_NOSIGNAL);
	while (size < 0 && errno == EINTR);
	return size < 0 ? -errno : size;
}

/* Sets *fd only if a descriptor came. Returns the size received or a negative errno. */
static inline long packet_receive(int connection, void *data, size_t size, int *fd) {
	union packet_control control = {.space = ""};
	struct iovec part = {data, size};
	struct msghdr message = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(sizeof(*fd)),
	};
	long received = syscall(SYS_recvmsg, connection, &message, MSG_CMSG_CLOEXEC);

	if (received < 0)
		return -errno;
	if (message.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, control.space + CMSG_LEN(0), sizeof(*fd));
	return received;
}
