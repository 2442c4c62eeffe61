/* SPDX-License-Identifier: MIT */
/* Calls that take a path. Those that concern GPUs or tracing go to the simulation's tree. */
#include "sim/preload/preload.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <sys/xattr.h>

/* Nothing of the machine's own shows through in these. */
static const char *const simulated_paths[] = {
	"/dev/dri",
	"/dev/kfd",
	"/proc/mounts",
	"/proc/sys/kernel/osrelease",
	"/proc/sys/kernel/yama",
	"/sys/bus/pci/devices",
	"/sys/bus/pci/drivers/amdgpu",
	"/sys/class/drm",
	"/sys/class/kfd",
	"/sys/dev/char/226:*",
	"/sys/devices/faux/vgem",
	"/sys/devices/platform/vgem",
	"/sys/devices/simulated",
	"/sys/kernel/debug",
	"/sys/kernel/tracing",
	"/sys/module/amdgpu",
	"/sys/module/vgem",
};

struct path {
	const char *real; /* what to give to the real call */
	const char *seen; /* what the program means; absolute, unless relative to its directory */
	bool simulated;
	char buffer[PATH_MAX];
};

/* Fortified callers' entry points. */
int __open_2(const char *name, int flags);
int __openat_2(int dir, const char *name, int flags);
char *__realpath_chk(const char *name, char *resolved, size_t room);
ssize_t __readlink_chk(const char *name, char *target, size_t size, size_t room);
ssize_t __readlinkat_chk(int dir, const char *name, char *target, size_t size, size_t room);

static const char *without_tree(const char *path) {
	const char *directory = simulation_directory();
	const char *rest = directory ? startswith(path, directory) : NULL;

	return rest && startswith(rest, "/" SIM_TREE "/") ? rest + strlen("/" SIM_TREE) : path;
}

static bool is_simulated(const char *path) {
	if (!startswith(path, "/dev/") && !startswith(path, "/sys/") && !startswith(path, "/proc/"))
		return false;
	for (size_t i = 0; i < ELEMENTSOF(simulated_paths); i++)
		if (fnmatch(simulated_paths[i], path, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
			return true;
	return false;
}

static const char *make_absolute(int dir, const char *name, char buffer[PATH_MAX]) {
	char link[32];
	long length;

	if (name[0] == '/' || name[0] == '\0' || dir == AT_FDCWD)
		return name;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", dir);
	length = syscall(SYS_readlinkat, AT_FDCWD, link, buffer, PATH_MAX - 1);
	if (length <= 0 || length + strlen(name) + 2 > PATH_MAX)
		return name;
	sprintf(buffer + length, "%s%s", length > 1 ? "/" : "", name);
	return buffer;
}

/* Returns path->real. `name` is volatile since callers pass NULL where the headers forbid it. */
static const char *resolve(struct path *path, int dir, const char *volatile name) {
	const char *directory = simulation_directory(), *seen;
	char absolute[PATH_MAX];
	int saved = errno;

	path->real = name;
	path->seen = "";
	path->simulated = false;
	if (!directory || !name)
		return path->real;

	seen = make_absolute(dir, name, absolute);
	/* libdrm's table of marketing names, wherever it is installed. */
	if (streq(basename(seen), "amdgpu.ids"))
		seen = "/sys/module/amdgpu/amdgpu.ids";
	path->simulated = is_simulated(seen) || (seen == absolute && without_tree(seen) != seen);
	if (path->simulated) {
		snprintf(path->buffer, PATH_MAX, "%s/" SIM_TREE "%s", directory,
			 without_tree(seen));
		path->real = path->buffer;
	} else {
		snprintf(path->buffer, PATH_MAX, "%s", seen);
	}
	path->seen = without_tree(path->buffer);
	errno = saved;
	return path->real;
}

static long call_with_path(struct call *call, enum sim_op op, const char *path, int flags) {
	struct sim_region region = {(uintptr_t)path, strlen(path) + 1};
	long r;

	*call = (struct call){
		.request = {.op = op,
			    .n_inputs = 1,
			    .address = region.address,
			    .size = region.size,
			    .value = flags},
		.inputs = &region,
	};
	r = call_kernel(call);
	call->inputs = NULL;
	return r;
}

static bool is_node(const struct stat *st) {
	return S_ISREG(st->st_mode) && (st->st_mode & SIM_NODE_MODE);
}

static int open_node(const struct path *path, int flags) {
	char resolved[PATH_MAX];
	struct call call;

	if (!NEXT(__realpath_chk)(path->real, resolved, sizeof(resolved)) ||
	    set_errno(call_with_path(&call, SIM_OP_OPEN, without_tree(resolved), flags)) < 0)
		return -1;

	/* Under Yama, this lets the simulation's other processes borrow from a GPU client. */
	if (startswith(path->seen, "/dev/"))
		(void)prctl(PR_SET_PTRACER, (unsigned long)call.kernel);
	else
		watch_reads_and_writes();
	if (!(flags & O_CLOEXEC))
		(void)fcntl(call.received_fd, F_SETFD, 0);
	return call.received_fd;
}

static int open_path(int dir, const char *name, int flags, mode_t mode) {
	struct path path;
	struct stat st;

	resolve(&path, dir, name);
	if (!path.simulated)
		return proc_filter(path.seen, NEXT(openat)(dir, name, flags, mode), flags);
	if (!(flags & (O_PATH | O_DIRECTORY)) && NEXT(fstatat)(dir, path.real, &st, 0) == 0 &&
	    is_node(&st))
		return open_node(&path, flags);
	return NEXT(openat)(dir, path.real, flags & ~O_CREAT);
}

#define MODE_ARGUMENT(flags)                                                                       \
	({                                                                                         \
		va_list arguments;                                                                 \
		va_start(arguments, flags);                                                        \
		mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(arguments, mode_t) : 0;            \
		va_end(arguments);                                                                 \
		mode;                                                                              \
	})

EXPORT int open(const char *name, int flags, ...) {
	return open_path(AT_FDCWD, name, flags, MODE_ARGUMENT(flags));
}
ALIAS(open64, open);

EXPORT int openat(int dir, const char *name, int flags, ...) {
	return open_path(dir, name, flags, MODE_ARGUMENT(flags));
}
ALIAS(openat64, openat);

EXPORT int __open_2(const char *name, int flags) {
	return open_path(AT_FDCWD, name, flags, 0);
}
ALIAS(__open64_2, __open_2);

EXPORT int __openat_2(int dir, const char *name, int flags) {
	return open_path(dir, name, flags, 0);
}
ALIAS(__openat64_2, __openat_2);

EXPORT FILE *fopen(const char *name, const char *mode) {
	int access_mode = strchr(mode, '+') ? O_RDWR : mode[0] == 'r' ? O_RDONLY : O_WRONLY;
	struct path path;
	FILE *file;
	int fd;

	resolve(&path, AT_FDCWD, name);
	if (!path.simulated && !(startswith(path.seen, "/proc/") && access_mode == O_RDONLY))
		return NEXT(fopen)(name, mode);

	fd = open_path(AT_FDCWD, name, access_mode | (strchr(mode, 'e') ? O_CLOEXEC : 0), 0);
	if (fd < 0)
		return NULL;
	file = fdopen(fd, mode);
	if (!file)
		close_raw(fd);
	return file;
}
ALIAS(fopen64, fopen);

EXPORT DIR *opendir(const char *name) {
	struct path path;

	return NEXT(opendir)(resolve(&path, AT_FDCWD, name));
}

EXPORT int scandir(const char *name, struct dirent ***ret_list,
		   int (*filter)(const struct dirent *),
		   int (*compare)(const struct dirent **, const struct dirent **)) {
	struct path path;

	return NEXT(scandir)(resolve(&path, AT_FDCWD, name), ret_list, filter, compare);
}
ALIAS(scandir64, scandir);

EXPORT int faccessat(int dir, const char *name, int mode, int flags) {
	struct path path;

	return NEXT(faccessat)(dir, resolve(&path, dir, name), mode, flags);
}

EXPORT int access(const char *name, int mode) {
	struct path path;

	return NEXT(access)(resolve(&path, AT_FDCWD, name), mode);
}

EXPORT ssize_t getxattr(const char *name, const char *key, void *value, size_t size) {
	struct path path;

	return NEXT(getxattr)(resolve(&path, AT_FDCWD, name), key, value, size);
}

EXPORT ssize_t lgetxattr(const char *name, const char *key, void *value, size_t size) {
	struct path path;

	return NEXT(lgetxattr)(resolve(&path, AT_FDCWD, name), key, value, size);
}

static void stat_as(const char *path, struct stat *st) {
	unsigned minor;

	if (sscanf(path, "/dev/dri/card%u", &minor) == 1 ||
	    sscanf(path, "/dev/dri/renderD%u", &minor) == 1)
		st->st_rdev = makedev(SIM_DRM_MAJOR, minor);
	else if (streq(path, "/dev/kfd"))
		st->st_rdev = makedev(SIM_KFD_MAJOR, 0);
	st->st_mode = (st->st_rdev ? S_IFCHR : S_IFREG) | 0666;
}

/* Makes a node or an object look like the device or file that it stands for. */
static void disguise(const struct path *path, struct stat *st) {
	struct object object;

	if (object_from_stat(st, &object))
		stat_as(object.link, st);
	else if (path->simulated && is_node(st))
		stat_as(path->seen, st);
}

EXPORT int fstatat(int dir, const char *name, struct stat *st, int flags) {
	struct path path;

	if (NEXT(fstatat)(dir, resolve(&path, dir, name), st, flags) < 0)
		return -1;
	disguise(&path, st);
	return 0;
}
ALIAS(fstatat64, fstatat);

EXPORT int stat(const char *name, struct stat *st) {
	return fstatat(AT_FDCWD, name, st, 0);
}
ALIAS(stat64, stat);

EXPORT int lstat(const char *name, struct stat *st) {
	return fstatat(AT_FDCWD, name, st, AT_SYMLINK_NOFOLLOW);
}
ALIAS(lstat64, lstat);

EXPORT int fstat(int fd, struct stat *st) {
	return fd < 0 ? (int)set_errno(-EBADF) : fstatat(fd, "", st, AT_EMPTY_PATH);
}
ALIAS(fstat64, fstat);

EXPORT int statx(int dir, const char *name, int flags, unsigned mask, struct statx *stx) {
	struct path path;
	struct stat st;

	if (NEXT(statx)(dir, resolve(&path, dir, name), flags, mask, stx) < 0)
		return -1;
	st = (struct stat){
		.st_mode = stx->stx_mode,
		.st_ino = stx->stx_ino,
		.st_rdev = makedev(stx->stx_rdev_major, stx->stx_rdev_minor),
	};
	disguise(&path, &st);
	stx->stx_mode = st.st_mode;
	stx->stx_rdev_major = major(st.st_rdev);
	stx->stx_rdev_minor = minor(st.st_rdev);
	return 0;
}

EXPORT ssize_t readlinkat(int dir, const char *name, char *target, size_t size) {
	char found[PATH_MAX];
	const char *shown = found;
	struct object object;
	struct path path;
	ssize_t length = NEXT(readlinkat)(dir, resolve(&path, dir, name), found, sizeof(found) - 1);

	if (length < 0)
		return -1;
	found[length] = '\0';
	if (startswith(found, "socket:[") &&
	    object_from_inode(strtoull(found + strlen("socket:["), NULL, 10), &object))
		shown = object.link;
	size = MIN(size, strlen(shown));
	memcpy(target, shown, size);
	return (ssize_t)size;
}

EXPORT ssize_t readlink(const char *name, char *target, size_t size) {
	return readlinkat(AT_FDCWD, name, target, size);
}

EXPORT ssize_t __readlinkat_chk(int dir, const char *name, char *target, size_t size, size_t room) {
	if (size > room)
		abort();
	return readlinkat(dir, name, target, size);
}

EXPORT ssize_t __readlink_chk(const char *name, char *target, size_t size, size_t room) {
	return __readlinkat_chk(AT_FDCWD, name, target, size, room);
}

/* Unlike realpath(), this has only one version for dlsym() to find. */
EXPORT char *__realpath_chk(const char *name, char *resolved, size_t room) {
	struct path path;
	char *result = NEXT(__realpath_chk)(resolve(&path, AT_FDCWD, name), resolved, room);

	if (result && path.simulated)
		memmove(result, without_tree(result), strlen(without_tree(result)) + 1);
	return result;
}

EXPORT char *realpath(const char *name, char *resolved) {
	return __realpath_chk(name, resolved, PATH_MAX);
}

/* The kernel makes and removes tracefs instances, unless the tree leads to a real tracefs. */
static bool is_kernels_directory(const struct path *path) {
	char target[1];

	return path->simulated && readlink("/sys/kernel/tracing", target, sizeof(target)) < 0;
}

EXPORT int mkdirat(int dir, const char *name, mode_t mode) {
	struct path path;
	struct call call;

	resolve(&path, dir, name);
	if (is_kernels_directory(&path))
		return (int)set_errno(call_with_path(&call, SIM_OP_MKDIR, path.seen, 0));
	return NEXT(mkdirat)(dir, path.real, mode);
}

EXPORT int mkdir(const char *name, mode_t mode) {
	return mkdirat(AT_FDCWD, name, mode);
}

EXPORT int unlinkat(int dir, const char *name, int flags) {
	struct path path;
	struct call call;

	resolve(&path, dir, name);
	if (is_kernels_directory(&path))
		return (int)set_errno(call_with_path(&call, SIM_OP_RMDIR, path.seen, 0));
	return NEXT(unlinkat)(dir, path.real, flags);
}

EXPORT int rmdir(const char *name) {
	return unlinkat(AT_FDCWD, name, AT_REMOVEDIR);
}

/* libtracefs mounts these when it finds neither. */
EXPORT int mount(const char *source, const char *target, const char *type, unsigned long flags,
		 const void *data) {
	if (simulation_directory() && type && (streq(type, "tracefs") || streq(type, "debugfs")))
		return (int)set_errno(-ENODEV);
	return NEXT(mount)(source, target, type, flags, data);
}

EXPORT int uname(struct utsname *name) {
	ssize_t length;
	int fd;

	if (NEXT(uname)(name) < 0)
		return -1;
	if (!simulation_directory())
		return 0;
	fd = open("/proc/sys/kernel/osrelease", O_RDONLY | O_CLOEXEC);
	length = NEXT(read)(fd, name->release, sizeof(name->release));
	close_raw(fd);
	if (length > 0)
		name->release[length - 1] = '\0';
	return 0;
}
