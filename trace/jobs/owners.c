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
static void find_name(struct job_process *process, const char *comms, uint32_t tid) {
	const char *saved = look_up(comms, process->pid);
	_cleanup_free_ char *comm = saved ? NULL : read_proc(process->pid, "comm");
	const char *name = saved ?: comm ?: look_up(comms, tid) ?: "unknown";

	snprintf(process->name, sizeof(process->name), "%.*s", (int)strcspn(name, "\n"), name);
	text_sanitize(process->name);
}

static int compare_tid(const void *left, const void *right) {
	return CMP(((const struct job_event *)left)->tid, ((const struct job_event *)right)->tid);
}

int job_events_pair_live(struct job_events *events, const char *tgids, const char *comms,
			 struct job_trace **ret, struct error *error) {
	const struct job_event *previous = NULL;
	struct job_trace *trace;

	ARRAY_SORT(events->items, events->count, compare_tid);
	for (size_t i = 0; i < events->count; i++) {
		struct job_event *event = &events->items[i];

		if (event->tracepoint->step != JOB_SUBMIT && event->tracepoint->step != JOB_PRESENT)
			continue;
		event->pid = previous && previous->tid == event->tid ? previous->pid
								     : find_pid(tgids, event->tid);
		previous = event;
	}

	events->own_pid = (uint32_t)getpid();
	int r = job_events_pair(events, &trace, error);
	if (r < 0)
		return r;
	for (size_t i = 0; i < trace->n_jobs; i++) {
		const struct job *job = &trace->jobs[i];
		struct job_process *process =
			job->process == JOB_NONE ? NULL : &trace->processes[job->process];

		if (process && !process->name[0]) {
			find_name(process, comms, job->tid);
			process->uid = find_uid(process->pid);
		}
	}
	*ret = trace;
	return 0;
}
