/* SPDX-License-Identifier: MIT */
/* /proc/PID/fdinfo and /proc/PID/maps: the real files, which check access, with lines changed. */
#include "sim/preload/preload.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/mman.h>

static void add_driver_lines(const struct object *object, FILE *out) {
	char text[4096];
	long size = call_kernel(&(struct call){
		.request = {.op = SIM_OP_FDINFO,
			    .inode = object->inode,
			    .address = (uintptr_t)text,
			    .size = sizeof(text)},
	});

	if (size > 0)
		fwrite(text, 1, size, out);
}

/* A Unix socket's last line follows its inode's. A real GPU's lines are left out. */
static void filter_fdinfo_line(const char *line, FILE *out, uint64_t *inode) {
	struct object object;

	if (startswith(line, "ino:"))
		*inode = strtoull(line + strlen("ino:"), NULL, 10);
	if (startswith(line, "scm_fds:") && object_from_inode(*inode, &object))
		add_driver_lines(&object, out);
	else if (!startswith(line, "drm-") && !startswith(line, "amd-") &&
		 !startswith(line, "pasid:"))
		fputs(line, out);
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

static int filter_lines(FILE *in, int copy, bool fdinfo) {
	_cleanup_free_ char *line = NULL, *text = NULL;
	size_t room = 0, size = 0;
	FILE *out = open_memstream(&text, &size);
	uint64_t inode = 0;
	int r;

	if (!out)
		return -errno;
	while (getline(&line, &room, in) > 0)
		if (fdinfo)
			filter_fdinfo_line(line, out, &inode);
		else
			filter_maps_line(line, out);
	r = ferror(in) ? -errno : 0;
	if (fclose(out) != 0 || pwrite(copy, text, size, 0) < 0)
		return -errno;
	return r;
}

int proc_filter(const char *path, int fd, int flags) {
	bool fdinfo;
	int copy, r;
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
	copy = memfd_create("proc", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	r = copy < 0 ? -errno : filter_lines(in, copy, fdinfo);
	fclose(in);
	if (r >= 0)
		return copy;
	close_raw(copy);
	return (int)set_errno(r);
}
