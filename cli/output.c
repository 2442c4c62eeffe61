/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/output.h"
#include "common/util/text.h"

static int open_temporary(struct output *output, const struct stat *existing) {
	const char *slash = strrchr(output->path, '/');
	int directory_length = slash ? (int)(slash + 1 - output->path) : 0;
	_cleanup_free_ char *temporary = NULL;

	if (asprintf(&temporary, "%.*s.sqttctl-XXXXXX", directory_length, output->path) < 0) {
		temporary = NULL;
		return -ENOMEM;
	}
	output->fd = mkostemp(temporary, O_CLOEXEC);
	if (output->fd < 0)
		return -errno;
	output->temporary = TAKE_PTR(temporary);

	mode_t mask = umask(0);
	(void)umask(mask);
	/* Some file systems have no modes. */
	(void)fchmod(output->fd, existing ? existing->st_mode & 0777 : 0666 & ~mask);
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

int output_commit(struct output *output, struct error *error) {
	if (close(TAKE_FD(output->fd)) < 0 ||
	    (output->temporary && rename(output->temporary, output->path) < 0))
		return error_errno(error, -errno, "cannot write %s", output->path);
	free(TAKE_PTR(output->temporary));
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
	if (output->temporary)
		(void)unlink(output->temporary);
	(void)safe_close(output->fd);
	free(output->temporary);
	free(output->path);
	*output = OUTPUT_NONE;
}
