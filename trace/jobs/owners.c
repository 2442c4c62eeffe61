/* SPDX-License-Identifier: MIT */
/* From the thread id in an event to a process with a name and a user. */
#include <fcntl.h>

#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "trace/jobs/events.h"

#define MAX_PROC_BYTES (4 * MIB)

/* The rest of the line that begins with this id, or NULL. */
static const char *look_up(const char *table, uint32_t id) {
	char key[16];

	if (!table)
		return NULL;
	snprintf(key, sizeof(key), "\n%u ", id);

	const char *line = strstr(table, key);
	return startswith(table, key + 1) ?: line ? line + strlen(key) : NULL;
}

/* NULL if the thread is gone. */
static char *read_proc(uint32_t id, const char *file) {
	char path[64], *text;

	snprintf(path, sizeof(path), "/proc/%u/%s", id, file);
	return read_file_at(AT_FDCWD, path, MAX_PROC_BYTES, &text, NULL) < 0 ? NULL : text;
}

static const char *status_field(const char *status, const char *key) {
	const char *line = status ? strstr(status, key) : NULL;

	return line ? line + strlen(key) : NULL;
}

static uint32_t find_pid(const char *tgids, uint32_t tid) {
	const char *saved = look_up(tgids, tid);
	_cleanup_free_ char *status = saved ? NULL : read_proc(tid, "status");

	return strtoul(saved ?: status_field(status, "\nTgid:") ?: "0", NULL, 10);
}

/* Unknown for a process whose real, effective and saved users differ: it is no one user's. */
static uint32_t find_uid(uint32_t pid) {
	_cleanup_free_ char *status = read_proc(pid, "status");
	const char *field = status_field(status, "\nUid:");
	char *end;

	if (!field)
		return JOB_NONE;

	unsigned long real = strtoul(field, &end, 10), effective = strtoul(end, &end, 10);
	return real == effective && real == strtoul(end, NULL, 10) ? real : JOB_NONE;
}

/* The kernel's short name. Reading the first argument instead would wait for
 * the process's memory, which a hung process may hold for ever. */
static void find_name(struct job_thread *thread, const char *comms) {
	uint32_t pid = thread->pid ?: thread->tid;
	const char *saved = look_up(comms, pid);
	_cleanup_free_ char *comm = saved ? NULL : read_proc(pid, "comm");
	const char *name = saved ?: comm ?: look_up(comms, thread->tid) ?: "unknown";

	snprintf(thread->name, sizeof(thread->name), "%.*s", (int)strcspn(name, "\n"), name);
}

void job_events_find_owners(struct job_events *events, const char *tgids, const char *comms) {
	FOREACH_ARRAY (thread, events->threads.items, events->threads.count) {
		/* A process that has executed a set-uid program is no longer its user's. */
		if (thread->looked_up && tgids && thread->uid != JOB_NONE) {
			_cleanup_free_ char *alive = read_proc(thread->pid, "comm");

			if (alive && find_uid(thread->pid) != thread->uid)
				thread->uid = JOB_NONE;
		}
		if (thread->looked_up)
			continue;
		thread->pid = find_pid(tgids, thread->tid);
		if (thread->pid == 0 && !tgids)
			continue;
		find_name(thread, comms);
		thread->uid = find_uid(thread->pid ?: thread->tid);
		thread->looked_up = true;
	}
}
