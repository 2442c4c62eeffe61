/* SPDX-License-Identifier: MIT */
/* Calls on descriptors, other than ioctl(). */
#include "sim/preload/preload.h"

#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/socket.h>

/* The highest descriptor looked at when asking whether a process keeps a duplicate. */
#define MAX_DUPLICATE 1023

static _Atomic bool watching;

void watch_reads_and_writes(void) {
	watching = true;
}

static long call_object(enum sim_op op, const struct object *object, uint64_t size,
			uint64_t value) {
	return call_kernel(&(struct call){
		.request = {.op = op, .inode = object->inode, .size = size, .value = value},
	});
}

static bool is_drm_file(int fd, struct object *ret_object) {
	return object_from_fd(fd, ret_object) && startswith(ret_object->link, "/dev/dri/");
}

static bool is_attribute(int fd, struct object *ret_object) {
	return object_from_fd(fd, ret_object) && startswith(ret_object->link, "/sys/");
}

static bool has_duplicate(int fd, const struct object *object) {
	int saved = errno;
	bool found = false;
	struct stat st;

	for (int other = 0; other <= MAX_DUPLICATE && !found; other++)
		found = other != fd && syscall(SYS_fstat, other, &st) == 0 &&
			S_ISSOCK(st.st_mode) && st.st_ino == object->inode;
	errno = saved;
	return found;
}

/* Every close of a DRM file flushes it. The kernel notices the last close by itself. */
EXPORT int close(int fd) {
	struct object object;

	if (is_drm_file(fd, &object))
		(void)call_object(SIM_OP_CLOSE, &object, 0, has_duplicate(fd, &object));
	return NEXT(close)(fd);
}

static long announce_borrowed(int fd, bool taken) {
	struct object object;

	return is_drm_file(fd, &object) ? call_object(SIM_OP_BORROW, &object, 0, taken) : 0;
}

EXPORT int pidfd_getfd(int pidfd, int target_fd, unsigned flags) {
	int fd = (int)syscall(SYS_pidfd_getfd, pidfd, target_fd, flags);
	long r = fd < 0 ? 0 : announce_borrowed(fd, true);

	if (r >= 0)
		return fd;
	close_raw(fd);
	return (int)set_errno(r);
}

EXPORT ssize_t recvmsg(int fd, struct msghdr *message, int flags) {
	ssize_t size = NEXT(recvmsg)(fd, message, flags);

	if (size < 0)
		return size;
	for (struct cmsghdr *c = CMSG_FIRSTHDR(message); c; c = CMSG_NXTHDR(message, c)) {
		const int *fds = (const void *)CMSG_DATA(c);

		if (c->cmsg_level == SOL_SOCKET && c->cmsg_type == SCM_RIGHTS)
			for (size_t i = 0; i < (c->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++)
				(void)announce_borrowed(fds[i], false);
	}
	return size;
}

/* Allocators map memory while dlsym() allocates, so this one goes straight to the kernel. */
EXPORT void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
	struct call call = {.request = {.op = SIM_OP_MMAP, .size = size, .value = offset}};
	struct object object;
	long mapped;

	if ((flags & MAP_ANONYMOUS) || !object_from_fd(fd, &object))
		return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);

	call.request.inode = object.inode;
	if (set_errno(call_kernel(&call)) < 0)
		return MAP_FAILED;
	mapped = syscall(SYS_mmap, address, size, protection, flags, call.received_fd, 0L);
	close_raw(call.received_fd);
	return (void *)mapped;
}
ALIAS(mmap64, mmap);

static ssize_t transfer(enum sim_op op, const struct object *object, const void *data, size_t size,
			uint64_t offset) {
	struct sim_region region = {(uintptr_t)data, MIN(size, SIM_MAX_TRANSFER)};
	struct call call = {
		.request = {.op = op,
			    .n_inputs = op == SIM_OP_WRITE,
			    .inode = object->inode,
			    .address = region.address,
			    .size = region.size,
			    .value = offset},
		.inputs = &region,
	};

	return set_errno(call_kernel(&call));
}

EXPORT ssize_t read(int fd, void *data, size_t size) {
	struct object object;

	if (watching && is_attribute(fd, &object))
		return transfer(SIM_OP_READ, &object, data, size, SIM_CURRENT_OFFSET);
	return NEXT(read)(fd, data, size);
}

EXPORT ssize_t write(int fd, const void *data, size_t size) {
	struct object object;

	if (watching && is_attribute(fd, &object))
		return transfer(SIM_OP_WRITE, &object, data, size, SIM_CURRENT_OFFSET);
	return NEXT(write)(fd, data, size);
}

/* The calls below fail on a socket, so other files pay nothing for the check. */

EXPORT ssize_t pread(int fd, void *data, size_t size, off_t offset) {
	struct object object;
	ssize_t r;

	if (offset == 0)
		proc_refresh(fd);
	r = NEXT(pread)(fd, data, size, offset);
	if (r < 0 && errno == ESPIPE && is_attribute(fd, &object))
		return transfer(SIM_OP_READ, &object, data, size, offset);
	return r;
}
ALIAS(pread64, pread);

EXPORT ssize_t pwrite(int fd, const void *data, size_t size, off_t offset) {
	ssize_t r = NEXT(pwrite)(fd, data, size, offset);
	struct object object;

	if (r < 0 && errno == ESPIPE && is_attribute(fd, &object))
		return transfer(SIM_OP_WRITE, &object, data, size, offset);
	return r;
}
ALIAS(pwrite64, pwrite);

EXPORT off_t lseek(int fd, off_t offset, int whence) {
	off_t r = NEXT(lseek)(fd, offset, whence);
	struct object object;

	if (r < 0 && errno == ESPIPE && object_from_fd(fd, &object))
		return set_errno(call_object(SIM_OP_SEEK, &object, whence, offset));
	return r;
}
ALIAS(lseek64, lseek);

/* What _FORTIFY_SOURCE turns read() and pread() into. */
ssize_t __read_chk(int fd, void *data, size_t size, size_t room);
ssize_t __pread_chk(int fd, void *data, size_t size, off_t offset, size_t room);

EXPORT ssize_t __read_chk(int fd, void *data, size_t size, size_t room) {
	if (size > room)
		abort();
	return read(fd, data, size);
}

EXPORT ssize_t __pread_chk(int fd, void *data, size_t size, off_t offset, size_t room) {
	if (size > room)
		abort();
	return pread(fd, data, size, offset);
}
ALIAS(__pread64_chk, __pread_chk);
