/* SPDX-License-Identifier: MIT */
#include "cli/client/versions.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "export/text.h"

#define MARGIN 10
#define INSTALLED_LIBRARIES                                                                        \
	"/usr{,/local}/lib{,32,64,/*-linux-gnu}/"                                                  \
	"{libvulkan_radeon.so,dri/radeonsi_dri.so,libgallium-*.so}"

/* Mesa has no call for its version but through a GPU context. Each driver holds it as text, such as
 * "Mesa 25.0.7-2". */
static bool find_mesa_version(const char *path, char ret[static 64]) {
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
	char *data =
		size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
	bool found = false;

	if (data == MAP_FAILED)
		return false;
	for (char *at = data, *end = data + size;
	     !found && (at = memmem(at, (size_t)(end - at), "Mesa ", strlen("Mesa ")));) {
		at += strlen("Mesa ");
		(void)snprintf(ret, 64, "%.*s", (int)MIN(end - at, 63), at);
		ret[strcspn(ret, " %\n")] = '\0';
		found = fnmatch("[0-9][0-9].[0-9].[0-9]*", ret, 0) == 0;
	}
	(void)munmap(data, (size_t)size);
	return found;
}

/* In a recent Mesa, radeonsi_dri.so is a stub without a version, beside libgallium. */
static bool print_mesa(FILE *out, const char *path, const char *source) {
	char version[64];

	if (!find_mesa_version(path, version))
		return false;
	text_field(out, MARGIN, "Mesa", "%s (%s)", version, source);
	return true;
}

static bool print_installed(FILE *out) {
	bool found = false;
	glob_t paths;

	if (glob(INSTALLED_LIBRARIES, GLOB_BRACE, NULL, &paths) != 0)
		return false;
	for (size_t i = 0; i < paths.gl_pathc; i++)
		found |= print_mesa(out, paths.gl_pathv[i], paths.gl_pathv[i]);
	globfree(&paths);
	return found;
}

/* The target may have drivers of its own, as in a container. Their paths may hold a user's name, so
 * they are left out. */
static bool print_loaded(FILE *out, pid_t target) {
	_cleanup_free_ char *maps = NULL;
	char path[PATH_MAX + 32], source[NAME_MAX + 32];
	const char *previous = "";
	bool found = false;

	(void)snprintf(path, sizeof(path), "/proc/%d/maps", target);
	if (read_file_at(AT_FDCWD, path, 64 * MIB, &maps, NULL) < 0)
		return false;
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		const char *file = strchr(line, '/'), *name = file ? strrchr(file, '/') + 1 : "";

		if (!file || streq(file, previous))
			continue;
		previous = file;
		if (!streq(name, "libvulkan_radeon.so") && !streq(name, "radeonsi_dri.so") &&
		    !startswith(name, "libgallium"))
			continue;
		(void)snprintf(path, sizeof(path), "/proc/%d/root%s", target, file);
		(void)snprintf(source, sizeof(source), "the target's %s", name);
		found |= print_mesa(out, path, source);
	}
	return found;
}

/* libdrm has no call for its version. A recent one has it in the name of its file. */
static void print_libdrm(FILE *out) {
	_cleanup_free_ char *maps = NULL;
	const char *name = NULL;

	if (read_file_at(AT_FDCWD, "/proc/self/maps", 64 * MIB, &maps, NULL) >= 0)
		name = strstr(maps, "/libdrm.so");
	name = name ? name + 1 : "unknown";
	text_field(out, MARGIN, "libdrm", SQTTD_LIBDRM_VERSION " at build time, %.*s now",
		   (int)strcspn(name, "\n"), name);
}

void versions_print(FILE *out, const char *daemon_version, pid_t target) {
	struct utsname system = {0};

	(void)uname(&system);
	text_field(out, MARGIN, "sqttctl", SQTTD_VERSION);
	text_field(out, MARGIN, "sqttd", "%s", daemon_version ?: "not reachable");
	text_field(out, MARGIN, "Linux", "%s %s %s", system.release, system.machine,
		   system.version);
	print_libdrm(out);

	bool loaded = target > 0 && print_loaded(out, target);
	if (!print_installed(out) && !loaded)
		text_field(out, MARGIN, "Mesa", "not found");
}
