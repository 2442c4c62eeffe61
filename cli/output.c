/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "cli/output.h"
#include "common/util/text.h"

/* The hidden names that exist now, for signal handlers. A capture and its result make two. */
static const char *volatile hidden_names[4];

static void replace_hidden_name(const char *old, const char *new) {
	for (size_t i = 0; i < ELEMENTSOF(hidden_names); i++)
		if (hidden_names[i] == old) {
			hidden_names[i] = new;
			return;
		}
}

void output_abandon(void) {
	for (size_t i = 0; i < ELEMENTSOF(hidden_names); i++)
		if (hidden_names[i])
			(void)unlink(hidden_names[i]);
}

static void on_fatal_signal(int number) {
	output_abandon();
	(void)signal(number, SIG_DFL);
	(void)raise(number);
}

/* To be called before the name comes to exist. */
static void guard_hidden_name(struct output *output) {
	static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ, SIGXCPU};

	output->has_hidden_name = true;
	replace_hidden_name(NULL, output->temporary);
	for (size_t i = 0; i < ELEMENTSOF(fatal); i++) {
		struct sigaction action;

		if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
			(void)signal(fatal[i], on_fatal_signal);
	}
}

static void forget_hidden_name(struct output *output) {
	if (TAKE(output->has_hidden_name, false))
		replace_hidden_name(output->temporary, NULL);
	free(TAKE_PTR(output->temporary));
}

static int open_temporary(struct output *output, const struct stat *existing) {
	const char *slash = strrchr(output->path, '/');
	_cleanup_free_ char *directory =
		slash ? strndup(output->path, (size_t)(slash + 1 - output->path)) : strdup("./");
	mode_t mode = existing ? existing->st_mode & 0777 : 0666;
	uint64_t random;
	char *temporary;

	if (getrandom(&random, sizeof(random), 0) < 0)
		return -errno;
	if (!directory || asprintf(&temporary, "%s.sqttctl-%016" PRIx64, directory, random) < 0)
		return -ENOMEM;
	output->temporary = temporary;

	/* A file without a name is linked through /proc. NFS and FAT have no such files. */
	if (access("/proc/self/fd", X_OK) == 0)
		output->fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (output->fd < 0) {
		guard_hidden_name(output);
		output->fd = open(temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	}
	if (output->fd < 0)
		return -errno;
	/* This undoes the umask. Some file systems have no modes. */
	if (existing)
		(void)fchmod(output->fd, mode);
	return 0;
}

int output_open(struct output *output, const char *path, struct error *error) {
	struct stat status;
	bool exists = stat(path, &status) == 0;
	bool standard = streq(path, "-") || streq(path, "/dev/stdout");
	bool in_place = standard || (exists && !S_ISREG(status.st_mode));
	int r = 0;

	*output = OUTPUT_NONE;
	/* Through a symbolic link, the file that it names is the one replaced. */
	output->path = exists && !in_place ? realpath(path, NULL) : strdup(path);
	if (!output->path)
		return error_errno(error, -errno, "cannot create %s", path);

	if (in_place) {
		output->fd = standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)
				      : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		r = output->fd < 0 ? -errno : 0;
	} else {
		r = open_temporary(output, exists ? &status : NULL);
	}
	return r < 0 ? error_errno(error, r, "cannot create %s", path) : 0;
}

/* Only rename() can replace a file, so one without a name takes the hidden one first. */
static int link_temporary(struct output *output) {
	char path[32];

	if (!output->temporary || output->has_hidden_name)
		return 0;
	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", output->fd);
	guard_hidden_name(output);
	return linkat(AT_FDCWD, path, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW);
}

int output_commit(struct output *output, struct error *error) {
	if (link_temporary(output) < 0 || close(TAKE_FD(output->fd)) < 0 ||
	    (output->temporary && rename(output->temporary, output->path) < 0))
		return error_errno(error, -errno, "cannot write %s", output->path);
	forget_hidden_name(output);
	return 0;
}

int output_commit_with_result(struct output *output, const char *name, json_object *result,
			      struct error *error) {
	_cleanup_(output_done) struct output beside = OUTPUT_NONE;
	_cleanup_free_ char *path = NULL;

	if (asprintf(&path, "%s.json", name) < 0) {
		path = NULL;
		return error_oom(error);
	}
	int r = output_open(&beside, path, error);
	if (r < 0)
		return r;
	if (dprintf(beside.fd, "%s\n", json_text(result)) < 0)
		return error_errno(error, -errno, "cannot write %s", path);
	r = output_commit(&beside, error);
	if (r < 0)
		return r;
	r = output_commit(output, error);
	if (r < 0)
		(void)unlink(path);
	return r;
}

void output_done(struct output *output) {
	if (output->has_hidden_name)
		(void)unlink(output->temporary);
	forget_hidden_name(output);
	(void)safe_close(output->fd);
	free(output->path);
	*output = OUTPUT_NONE;
}
