/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/worker/target/process.h"

/* The kernel allows arguments and environment 6 MiB together. A game's maps can be larger. */
#define MAX_FILE_SIZE (64 * MIB)

/* Fields of /proc/PID/stat, counted from 1. */
#define STAT_STATE 3
#define STAT_PARENT 4
#define STAT_START_TIME 22

struct process_path process_path(pid_t pid, const char *format, ...) {
	struct process_path path;
	int length = snprintf(path.text, sizeof(path.text), "/proc/%d/", pid);
	va_list args;

	va_start(args, format);
	(void)vsnprintf(path.text + length, sizeof(path.text) - (size_t)length, format, args);
	va_end(args);
	return path;
}

int process_read(pid_t pid, const char *name, char **ret, size_t *ret_size) {
	return read_file_at(AT_FDCWD, process_path(pid, "%s", name).text, MAX_FILE_SIZE, ret,
			    ret_size);
}

const char *process_field(const char *text, const char *key) {
	for (const char *line = text; *line; line += *line == '\n') {
		const char *rest = startswith(line, key);

		if (rest && *rest == ':')
			return rest + 1 + strspn(rest + 1, " \t");
		line = strchrnul(line, '\n');
	}
	return NULL;
}

uint64_t process_number(const char *text, const char *key, int base) {
	return strtoull(process_field(text, key) ?: "0", NULL, base);
}

static uint64_t stat_field(const char *after_comm, unsigned field) {
	for (unsigned i = STAT_STATE; i < field && *after_comm; i++)
		after_comm = strchrnul(after_comm + 1, ' ');
	return strtoull(after_comm, NULL, 10);
}

static const char *last_part(const char *path) {
	const char *part = path;

	for (; *path; path++)
		if (*path == '/' || *path == '\\')
			part = path + 1;
	return part;
}

int process_describe(pid_t pid, struct process *ret) {
	_cleanup_free_ char *line = NULL, *arguments = NULL;
	struct process process = {.pid = pid};
	const char *comm, *comm_end;
	struct stat status;
	int r;

	if (stat(process_path(pid, ".").text, &status) < 0)
		return -errno;
	r = process_read(pid, "stat", &line, NULL);
	if (r < 0)
		return r;
	r = process_read(pid, "cmdline", &arguments, NULL);
	if (r < 0)
		return r;
	comm = strchr(line, '(');
	comm_end = strrchr(line, ')');
	if (!comm || !comm_end || comm_end < comm)
		return -EBADMSG;

	process.uid = status.st_uid;
	process.parent = (pid_t)stat_field(comm_end + 1, STAT_PARENT);
	process.start_time = stat_field(comm_end + 1, STAT_START_TIME);
	(void)snprintf(process.comm, sizeof(process.comm), "%.*s", (int)(comm_end - comm - 1),
		       comm + 1);
	(void)snprintf(process.name, sizeof(process.name), "%s",
		       *last_part(arguments) ? last_part(arguments) : process.comm);
	text_sanitize(process.comm);
	text_sanitize(process.name);
	*ret = process;
	return 0;
}

bool process_alive(int pidfd) {
	return poll(&(struct pollfd){pidfd, POLLIN}, 1, 0) == 0;
}

int process_from_pidfd(int pidfd) {
	_cleanup_free_ char *text = NULL;
	const char *field;
	long pid;
	int r;

	r = read_file_at(AT_FDCWD, process_path(getpid(), "fdinfo/%d", pidfd).text, MAX_FILE_SIZE,
			 &text, NULL);
	if (r < 0)
		return r;
	field = process_field(text, "Pid");
	if (!field)
		return -EBADF;
	pid = strtol(field, NULL, 10);
	return pid > 0 ? (int)pid : -ESRCH;
}

const char *process_tracing_variable(pid_t pid) {
	/* An empty word matches any value. */
	static const struct {
		const char *name, *word;
	} signs[] = {
		{"MESA_VK_TRACE", "rgp"},
		{"RADV_THREAD_TRACE", ""},
		{"RADV_THREAD_TRACE_TRIGGER", ""},
		{"AMD_THREAD_TRACE", ""},
		{"AMD_DEBUG", "sqtt"},
		{"AMD_DEBUG", "reserve_vmid"},
		{"R600_DEBUG", "sqtt"},
		{"R600_DEBUG", "reserve_vmid"},
	};
	_cleanup_free_ char *environment = NULL;
	size_t size;

	if (process_read(pid, "environ", &environment, &size) < 0)
		return NULL;
	for (const char *entry = environment; entry < environment + size;
	     entry += strlen(entry) + 1)
		for (size_t i = 0; i < ELEMENTSOF(signs); i++) {
			const char *value = startswith(entry, signs[i].name);

			if (value && value[0] == '=' && value[1] && strstr(value, signs[i].word))
				return signs[i].name;
		}
	return NULL;
}
