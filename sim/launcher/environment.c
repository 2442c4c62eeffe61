/* SPDX-License-Identifier: MIT */
/* What a simulation's processes find around them: its directory, and their variables. */
#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "sim/launcher/launcher.h"

#define PRELOAD "libsqttd-sim.so"

/* Looks in the build tree and then where it would be installed, both relative to ourselves. */
static char *find_file(const char *own_directory, const char *built, const char *installed,
		       const char *name) {
	const char *const directories[] = {built, installed};

	for (size_t i = 0; i < ELEMENTSOF(directories); i++) {
		_cleanup_free_ char *path = format("%s/%s/%s", own_directory, directories[i], name);
		char *found = realpath(path, NULL);

		if (found)
			return found;
	}
	return format("%s/%s/%s", own_directory, installed, name);
}

static int find_programs(struct launcher *launcher) {
	_cleanup_free_ char *self = realpath("/proc/self/exe", NULL);
	const char *own;

	if (!self)
		return say(-errno, "cannot find where this program is: %m");
	own = dirname(self);
	launcher->preload = find_file(own, ".", SIM_DIRECTORY, PRELOAD);
	launcher->polkit_program = find_file(own, ".", SIM_DIRECTORY, "sqttd-sim-polkit");
	launcher->workload_program =
		find_file(own, "workload", SIM_DIRECTORY, "sqttd-sim-workload");
	launcher->daemon_program = find_file(own, "../daemon", DAEMON_DIRECTORY, "sqttd");
	launcher->client_directory = find_file(own, "../cli", ".", "sqttctl");
	*strrchr(launcher->client_directory, '/') = '\0';
	return 0;
}

/* It is not under $TMPDIR, because every user must reach the sockets, and their paths must be
 * short. */
static int make_directory(struct launcher *launcher) {
	const char *given = launcher->options.directory;
	char temporary[] = P_tmpdir "/sqttd-sim.XXXXXX";
	const char *path = given ? given : temporary;

	if (given ? mkdir(given, 0755) < 0 : !mkdtemp(temporary) || chmod(temporary, 0755) < 0)
		return say(-errno, "cannot create the directory %s: %m", path);
	launcher->directory = must(realpath(path, NULL));
	launcher->options.kernel.directory = launcher->directory;
	return 0;
}

static int copy_file(const char *from, const char *to) {
	int in = open(from, O_RDONLY | O_CLOEXEC), out, r;
	ssize_t size = -1;

	if (in < 0)
		return -errno;
	out = open(to, O_WRONLY | O_CREAT | O_CLOEXEC, 0755);
	while (out >= 0 && (size = sendfile(out, in, NULL, INT32_MAX)) > 0)
		;
	r = size < 0 ? -errno : 0;
	close(in);
	if (out >= 0)
		close(out);
	return r;
}

static void add_to_list(const char *variable, const char *item, bool first) {
	const char *old = getenv(variable);
	_cleanup_free_ char *list = !old || !old[0] ? format("%s", item)
				    : first         ? format("%s:%s", item, old)
						    : format("%s:%s", old, item);

	setenv(variable, list, true);
}

/*
 * LD_PRELOAD cannot hold a space, and other users may not see into a build tree, so the library
 * is copied into our directory. If that is mounted noexec, a link has to do.
 */
static int set_preload(const struct launcher *launcher) {
	_cleanup_free_ char *path = format("%s/" PRELOAD, launcher->directory);
	struct statvfs filesystem = {};
	int r;

	(void)statvfs(launcher->directory, &filesystem);
	if (filesystem.f_flag & ST_NOEXEC)
		r = symlink(launcher->preload, path) < 0 ? -errno : 0;
	else
		r = copy_file(launcher->preload, path);
	if (r < 0)
		return say(r, "cannot copy %s: %s", launcher->preload, strerror(-r));
	add_to_list("LD_PRELOAD", path, true);
	/* AddressSanitizer would insist on coming first. */
	add_to_list("ASAN_OPTIONS", "verify_asan_link_order=0", false);
	return 0;
}

static void set_variable(const char *name, const char *prefix, const char *directory,
			 const char *file) {
	_cleanup_free_ char *value = format("%s%s/%s", prefix, directory, file);

	setenv(name, value, true);
}

static int make_ib_directory(const char *path) {
	struct stat st;

	if (mkdir(path, 0777) < 0 &&
	    (errno != EEXIST || stat(path, &st) < 0 || !S_ISDIR(st.st_mode)))
		return say(-errno, "cannot create the directory %s: %m", path);
	return 0;
}

int environment_prepare(struct launcher *launcher) {
	const struct options *options = &launcher->options;
	int r = options->kernel.ib_directory ? make_ib_directory(options->kernel.ib_directory) : 0;

	if (r < 0)
		return r;
	launcher->umask = umask(022);
	/* Each buffer of each client is a descriptor of ours. */
	(void)getrlimit(RLIMIT_NOFILE, &launcher->file_limit);
	(void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){launcher->file_limit.rlim_max,
							launcher->file_limit.rlim_max});

	r = find_programs(launcher);
	if (r < 0)
		return r;
	r = make_directory(launcher);
	if (r < 0)
		return r;
	r = set_preload(launcher);
	if (r < 0)
		return r;

	launcher->log = memfd_create("log", MFD_CLOEXEC);
	if (launcher->log < 0)
		return say(-errno, "cannot create a log: %m");
	set_variable(SIM_SOCKET_VARIABLE, "", launcher->directory, SIM_SOCKET);
	if (!options->directory)
		set_variable("DBUS_SYSTEM_BUS_ADDRESS", "unix:path=", launcher->directory, "bus");
	add_to_list("PATH", launcher->client_directory, true);
	unsetenv("JOURNAL_STREAM");
	unsetenv("NOTIFY_SOCKET");
	return 0;
}

void environment_remove(struct launcher *launcher) {
	if (launcher->directory)
		remove_tree(launcher->directory);
	free(launcher->directory);
	free(launcher->preload);
	free(launcher->polkit_program);
	free(launcher->workload_program);
	free(launcher->daemon_program);
	free(launcher->client_directory);
}
