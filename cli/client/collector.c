/* SPDX-License-Identifier: MIT */
#include "cli/client/collector.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "cli/client/mesa.h"
#include "cli/client/session.h"
#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"

int collector_open(struct collector *collector, char **command) {
	collector->command = command;
	collector->directory_fd = open(MESA_OUTPUT_DIRECTORY, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (collector->directory_fd >= 0)
		collector->events_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	/* Without the writes between them, the kernel would merge two closes into one. */
	if (collector->events_fd < 0 ||
	    inotify_add_watch(collector->events_fd, MESA_OUTPUT_DIRECTORY,
			      IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE) < 0)
		return cli_fail("cannot watch " MESA_OUTPUT_DIRECTORY ": %s", strerror(errno));
	return EXIT_DONE;
}

void collector_done(struct collector *collector) {
	for (size_t i = 0; i < collector->n_programs; i++)
		free(collector->programs[i]);
	for (size_t i = 0; i < collector->n_files; i++)
		(void)safe_close(collector->files[i].fd);
	free(collector->programs);
	free(collector->files);
	(void)safe_close(collector->events_fd);
	(void)safe_close(collector->directory_fd);
}

/* Under Wine a path is a Windows one. */
static bool is_path_of(const char *path, const char *program) {
	for (const char *c = path; *c; c++)
		if (*c == '/' || *c == '\\')
			path = c + 1;
	return streq(path, program);
}

/* Mesa names a process after argv[0], or after its executable. */
static bool is_named(pid_t pid, const char *program) {
	_cleanup_free_ char *arguments = NULL;
	char path[32], executable[PATH_MAX] = "";

	(void)snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
	if (read_file_at(AT_FDCWD, path, 4 * MIB, &arguments, NULL) >= 0 &&
	    is_path_of(arguments, program))
		return true;
	(void)snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return readlink(path, executable, sizeof(executable) - 1) > 0 &&
	       is_path_of(executable, program);
}

static bool runs_in_session(const char *program) {
	_cleanup_(closedirp) DIR *processes = opendir("/proc");

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && is_named(pid, program) && session_owns(pid))
			return true;
	}
	return false;
}

/* A short program can be gone before we look, so the words of the command count as well. */
static bool is_ours(struct collector *collector, const char *file_name) {
	_cleanup_free_ char *program = strndup(file_name, mesa_program_length(file_name));

	if (!program || !*program)
		return false;
	for (char **word = collector->command; *word; word++)
		if (is_path_of(*word, program))
			return true;
	for (size_t i = 0; i < collector->n_programs; i++)
		if (streq(collector->programs[i], program))
			return true;
	if (!runs_in_session(program))
		return false;

	char **known = ARRAY_PUSH(collector->programs, collector->n_programs,
				  collector->programs_capacity);
	if (known)
		*known = TAKE_PTR(program);
	return true;
}

static struct collected *adopt(struct collector *collector, const char *name) {
	struct stat status;

	if (!is_ours(collector, name))
		return NULL;
	_cleanup_close_ int fd = openat(collector->directory_fd, name,
					O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_uid != geteuid())
		return NULL;

	struct collected *file =
		ARRAY_PUSH(collector->files, collector->n_files, collector->files_capacity);
	if (!file)
		return NULL;
	(void)unlinkat(collector->directory_fd, name, 0);
	(void)snprintf(file->name, sizeof(file->name), "%s", name);
	file->fd = TAKE_FD(fd);
	return file;
}

static void handle(struct collector *collector, const struct inotify_event *event) {
	struct collected *file = NULL;

	if (event->mask & IN_Q_OVERFLOW)
		cli_warn("too much happened in " MESA_OUTPUT_DIRECTORY
			 "; captures may be miscounted");
	if (event->len == 0)
		return;
	for (size_t i = 0; i < collector->n_files; i++)
		if (!collector->files[i].replaced && streq(collector->files[i].name, event->name))
			file = &collector->files[i];
	if (file && (event->mask & IN_CREATE))
		TAKE_PTR(file)->replaced = true;

	file = file ?: adopt(collector, event->name);
	if (!file)
		return;
	file->closed = event->mask & IN_CLOSE_WRITE;
	if (file->closed)
		file->number = ++collector->count;
}

bool collector_take(struct collector *collector, struct collected *ret) {
	char events[16 * KIB] __attribute__((aligned(__alignof__(struct inotify_event))));

	/* Only with no event left is it certain that a closed file was not written again. */
	for (ssize_t size; (size = read(collector->events_fd, events, sizeof(events))) > 0;)
		for (const char *next = events; next < events + size;) {
			const struct inotify_event *event = (const void *)next;

			handle(collector, event);
			next += sizeof(*event) + event->len;
		}

	for (size_t i = 0; i < collector->n_files; i++) {
		if (!collector->files[i].closed)
			continue;
		*ret = collector->files[i];
		collector->n_files--;
		memmove(collector->files + i, collector->files + i + 1,
			(collector->n_files - i) * sizeof(*ret));
		return true;
	}
	return false;
}
