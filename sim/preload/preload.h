/* SPDX-License-Identifier: MIT */
/*
 * The preload library: the C library's entry points that libdrm, Mesa, libtracefs and the usual
 * tools reach the kernel through. Without SQTTD_SIM_SOCKET it passes everything on.
 */
#pragma once

/* Both the plain and the 64-bit names are defined here, and none may be an inline wrapper. */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sim/protocol.h"
#include "sim/util.h"

_Static_assert(sizeof(off_t) == 8 && sizeof(struct stat) == sizeof(struct stat64),
	       "the plain and the 64-bit calls must be the same");

#define EXPORT __attribute__((visibility("default")))

/* Exports a function under a second name, whose prototype may differ in name only. */
#define ALIAS(name, function)                                                                      \
	__asm__(".globl " #name "\n.type " #name ", %function\n.set " #name ", " #function)

/* The definition that ours hides. */
#define NEXT(function)                                                                             \
	({                                                                                         \
		static void *_Atomic next_;                                                        \
		if (!next_)                                                                        \
			next_ = dlsym(RTLD_NEXT, #function);                                       \
		(__typeof__(&(function)))next_;                                                    \
	})

/* Turns a negative errno into the C library's convention. */
static inline long set_errno(long result) {
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

/* Closes without telling the simulated kernel, and keeps errno. */
static inline void close_raw(int fd) {
	int saved = errno;

	syscall(SYS_close, fd);
	errno = saved;
}

/* call.c */

/* The simulation's directory, or NULL outside one. */
const char *simulation_directory(void);

struct object {
	uint64_t inode;
	char link[256]; /* what /proc/PID/fd shows */
};

/* These tell whether something is an object of the simulated kernel. They keep errno. */
bool object_from_inode(uint64_t inode, struct object *ret_object);
bool object_from_stat(const struct stat *st, struct object *ret_object);
bool object_from_fd(int fd, struct object *ret_object);

struct call {
	struct sim_request request;
	struct sim_region *inputs; /* request.n_inputs of them */
	const int *fd;             /* a descriptor to pass, if any */
	bool interruptible;

	int received_fd; /* set if the reply has a descriptor that goes to no address */
	pid_t kernel;
};

/* Returns the result, or a negative errno. */
long call_kernel(struct call *call);

/* descriptors.c */

/* From now on, read() and write() check whether their descriptor is an attribute. */
void watch_reads_and_writes(void);

/* proc.c */

/* Given an open file and its path, returns it, or a replacement if it is fdinfo or maps. */
int proc_filter(const char *path, int fd, int flags);

/* If it is such a replacement for fdinfo, brings the driver's lines up to date. */
void proc_refresh(int fd);
