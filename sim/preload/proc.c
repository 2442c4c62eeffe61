/* SPDX-License-Identifier: MIT */
/* /proc/PID/fdinfo and /proc/PID/maps: the real files, which check access, with lines changed. */
#include "sim/preload/preload.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/mman.h>

#define FDINFO_NAME "sqttd-sim-fdinfo"

static _Atomic bool has_fdinfo;

static long ask_driver_lines(uint64_t inode, char *text, size_t room) {
	return call_kernel(&(struct call){
		.request = {.op = SIM_OP_FDINFO,
			    .inode = inode,
			    .address = (uintptr_t)text,
			    .size = room},
	});
}

/* A Unix socket's last line follows its inode's. A real GPU's lines are left out. */
static void filter_fdinfo_line(const char *line, FILE *out, uint64_t *inode) {
	struct object object;

	if (startswith(line, "ino:"))
		*inode = strtoull(line + strlen("ino:"), NULL, 10);
	if (!(startswith(line, "scm_fds:") && object_from_inode(*inode, &object)) &&
	    !startswith(line, "drm-") && !startswith(line, "amd-") && !startswith(line, "pasid:"))
		fputs(line, out);
}

/* The copy's name holds the object's inode, and the offset at which the driver's lines begin. */
static int add_driver_lines(int copy) {
	char link[64], name[128] = "", text[4096], *rest;
	const char *numbers;
	uint64_t inode;
	off_t offset;
	long size;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", copy);
	if (syscall(SYS_readlinkat, AT_FDCWD, link, name, sizeof(name) - 1) < 0 ||
	    !startswith(name, "/memfd:" FDINFO_NAME " "))
		return 0;
	numbers = strchr(name, ' ');
	inode = strtoull(numbers, &rest, 10);
	offset = strtol(rest, NULL, 10);

	size = ask_driver_lines(inode, text, sizeof(text));
	size = MAX(size, 0);
	if (ftruncate(copy, offset) < 0 || syscall(SYS_pwrite64, copy, text, size, offset) < 0)
		return -errno;
	return 0;
}

void proc_refresh(int fd) {
	if (has_fdinfo)
		(void)add_driver_lines(fd);
}

static void filter_maps_line(const char *line, FILE *out) {
	char range[64], mode[8], node[64];
	uint64_t inside, offset;
	int width;

	if (sscanf(line,
		   "%63s %7s %" SCNx64 " %*s %*s /memfd:" SIM_BUFFER_PREFIX "%63[^@]@%" SCNx64,
		   range, mode, &inside, node, &offset) != 5) {
		fputs(line, out);
		return;
	}
	width = fprintf(out, "%s %s %08" PRIx64 " 00:05 1000", range, mode, offset + inside);
	fprintf(out, "%*s %s\n", MAX(72 - width, 0), "", node);
}

/* Returns the copy. */
static int filter_lines(FILE *in, bool fdinfo, unsigned memfd_flags) {
	_cleanup_free_ char *line = NULL, *text = NULL;
	size_t room = 0, size = 0;
	FILE *out = open_memstream(&text, &size);
	char name[64] = "proc";
	struct object object;
	uint64_t inode = 0;
	int copy, r;

	if (!out)
		return -errno;
	while (getline(&line, &room, in) > 0)
		if (fdinfo)
			filter_fdinfo_line(line, out, &inode);
		else
			filter_maps_line(line, out);
	r = ferror(in) ? -errno : 0;
	if (fclose(out) != 0 || r < 0)
		return r < 0 ? r : -errno;

	if (fdinfo && object_from_inode(inode, &object)) {
		snprintf(name, sizeof(name), FDINFO_NAME " %" PRIu64 " %zu", inode, size);
		has_fdinfo = true;
	}
	copy = memfd_create(name, memfd_flags);
	if (copy < 0)
		return -errno;
	r = syscall(SYS_pwrite64, copy, text, size, 0L) < 0 ? -errno : add_driver_lines(copy);
	if (r < 0)
		close_raw(copy);
	return r < 0 ? r : copy;
}

int proc_filter(const char *path, int fd, int flags) {
	bool fdinfo;
	int copy;
	FILE *in;

	if (fd < 0 || (flags & (O_PATH | O_DIRECTORY)) || !startswith(path, "/proc/"))
		return fd;
	fdinfo = fnmatch("/proc/*/fdinfo/[0-9]*", path, 0) == 0;
	if (!fdinfo && fnmatch("/proc/*/maps", path, 0) != 0)
		return fd;

	in = fdopen(fd, "r");
	if (!in) {
		close_raw(fd);
		return -1;
	}
	copy = filter_lines(in, fdinfo, flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	fclose(in);
	return (int)set_errno(copy);
}
