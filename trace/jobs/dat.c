/* SPDX-License-Identifier: MIT */
/* Reads trace-cmd's file through libtracecmd. That library trusts the sizes and offsets in a file,
 * and crashes on a damaged one, so it runs in a child process that hands the jobs back. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <trace-cmd.h>

#include "common/util/io.h"
#include "trace/jobs/record.h"

#define DAT_MAGIC "\x17\x08\x44tracing"
/* The child's processor time. A sound file takes a small part of it. */
#define BASE_SECONDS 5
#define BYTES_PER_SECOND (256 * KIB)

#define DAMAGED "a trace-cmd recording that is cut short or damaged, or too new for libtracecmd"

/* What the child writes first. The trace's arrays follow, each in the order of `struct job_trace`.
 */
struct answer {
	int code;
	struct error error;
	struct job_trace trace;
};

#define TRACE_ARRAYS(X) X(rings) X(processes) X(jobs) X(strays) X(vblanks) X(evictions) X(unknown)

bool job_dat_recognise(const void *data, size_t size) {
	return size >= strlen(DAT_MAGIC) && memcmp(data, DAT_MAGIC, strlen(DAT_MAGIC)) == 0;
}

/* The library holds a record's whole page in memory. */
static const char *page_of(const struct tep_record *record, size_t page_size) {
	return (const char *)record->data - (record->record_size - record->size) -
	       record->offset % page_size;
}

static int read_cpu(struct tracecmd_input *input, int number, const struct job_formats *formats,
		    struct job_events *events, struct error *error) {
	struct tep_handle *tep = tracecmd_get_tep(input);
	size_t page_size = tep_get_sub_buffer_size(tep);
	uint64_t page = UINT64_MAX;
	struct job_cpu cpu = {0};

	for (struct tep_record *record = tracecmd_read_cpu_first(input, number); record;
	     record = tracecmd_read_data(input, number)) {
		if (page != record->offset / page_size) {
			int64_t lost = job_page_lost(tep, page_of(record, page_size), page_size);

			if (lost < 0)
				return error_set(error, -EBADMSG, DAMAGED);
			cpu.lost += lost;
			page = record->offset / page_size;
		}

		int r = job_events_add_record(events, formats, &cpu, record, error);
		tracecmd_free_record(record);
		if (r < 0)
			return r;
	}
	return 0;
}

static int read_buffer(struct tracecmd_input *input, const struct job_formats *formats,
		       struct job_events *events, struct error *error) {
	for (int cpu = 0; cpu < tep_get_cpus(tracecmd_get_tep(input)); cpu++) {
		int r = read_cpu(input, cpu, formats, events, error);
		if (r < 0)
			return r;
	}
	return 0;
}

/* It frees nothing, since its process ends. */
static int read_file(int fd, struct job_events *events, struct error *error) {
	struct tracecmd_input *input = tracecmd_open_fd(fd, TRACECMD_FL_LOAD_NO_PLUGINS);
	struct job_formats formats = {0};

	if (!input)
		return error_set(error, -EBADMSG, DAMAGED);

	struct tep_handle *tep = tracecmd_get_tep(input);
	FOREACH_ARRAY (tracepoint, job_tracepoints, JOB_TRACEPOINTS) {
		struct tep_event *event =
			tep_find_event_by_name(tep, tracepoint->system, tracepoint->name);

		if (event)
			job_formats_add(&formats, tracepoint, event);
	}

	int r = read_buffer(input, &formats, events, error);
	if (r < 0)
		return r;
	/* 'trace-cmd record -B' records in instances. Two of them would give each job twice. */
	for (int i = 0; events->count == 0 && i < tracecmd_buffer_instances(input); i++) {
		struct tracecmd_input *instance = tracecmd_buffer_instance_handle(input, i);

		if (!instance)
			return error_set(error, -EBADMSG, DAMAGED);
		job_events_done(events);
		r = read_buffer(instance, &formats, events, error);
		if (r < 0)
			return r;
	}
	FOREACH_ARRAY (thread, events->threads.items, events->threads.count)
		snprintf(thread->name, sizeof(thread->name), "%s",
			 tep_data_comm_from_pid(tep, (int)thread->tid));
	return 0;
}

static _Noreturn void run_child(int input_fd, size_t size, int answer_fd) {
	rlim_t seconds = BASE_SECONDS + size / BYTES_PER_SECOND;
	int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct answer answer = {0};

	/* The library prints its complaints. */
	(void)dup2(null_fd, STDOUT_FILENO);
	(void)dup2(null_fd, STDERR_FILENO);
	(void)signal(SIGBUS, SIG_DFL);
	(void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	(void)setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds});

	struct job_events events = {0};
	struct job_trace *trace = NULL;
	answer.code = read_file(input_fd, &events, &answer.error)
			      ?: job_events_pair_recording(&events, &trace, &answer.error);
	if (trace)
		answer.trace = *trace;

	bool failed = write_all(answer_fd, &answer, sizeof(answer)) < 0;
#define WRITE(array)                                                                               \
	failed |= write_all(answer_fd, answer.trace.array,                                         \
			    answer.trace.n_##array * sizeof(*trace->array)) < 0;
	TRACE_ARRAYS(WRITE)
#undef WRITE
	_exit(failed);
}

static void *read_array(FILE *file, size_t count, size_t size) {
	_cleanup_free_ void *array = calloc(count + 1, size);

	return array && fread(array, size, count, file) == count ? TAKE_PTR(array) : NULL;
}

/* The names of missing events have the same addresses in both processes. */
static int read_answer(FILE *file, struct job_trace *trace, struct error *error) {
	struct answer answer;

	if (fread(&answer, sizeof(answer), 1, file) != 1)
		return error_set(error, -EBADMSG, DAMAGED);
	if (answer.code < 0)
		return error_set(error, answer.code, "%s", answer.error.message);
	bool whole = true;
	*trace = answer.trace;
#define READ(array)                                                                                \
	trace->array = read_array(file, trace->n_##array, sizeof(*trace->array));                  \
	whole &= trace->array != NULL;
	TRACE_ARRAYS(READ)
#undef READ
	/* Of the arrays, only this one may still grow. */
	trace->unknown_capacity = trace->n_unknown;
	return whole ? 0 : error_oom(error);
}

static int read_in_child(int fd, size_t size, struct job_trace *trace, struct error *error) {
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(error, -errno, "cannot make a pipe");

	pid_t child = fork();
	if (child == 0) {
		safe_close(ends[0]);
		run_child(fd, size, ends[1]);
	}
	safe_close(ends[1]);

	FILE *file = child > 0 ? fdopen(ends[0], "r") : NULL;
	int r = file ? read_answer(file, trace, error)
		     : error_errno(error, -errno, "cannot start a process to read it");
	(void)(file ? fclose(file) : close(ends[0]));
	if (child > 0)
		(void)waitpid(child, NULL, 0);
	return r;
}

int job_trace_from_dat(const void *data, size_t size, struct job_trace **ret, struct error *error) {
	_cleanup_(job_trace_freep) struct job_trace *trace = calloc(1, sizeof(*trace));
	/* The library needs a file in which it can seek, and the bytes may be a pipe's. */
	_cleanup_close_ int fd = memfd_create("trace.dat", MFD_CLOEXEC);

	int r = !trace ? -ENOMEM : fd < 0 ? -errno : pwrite_all(fd, data, size, 0);
	if (r < 0)
		return error_errno(error, r, "cannot hold it in memory");
	r = read_in_child(fd, size, trace, error);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(trace);
	return 0;
}
