/* SPDX-License-Identifier: MIT */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <kbuffer.h>
#include <limits.h>
#include <sys/stat.h>
#include <tracefs.h>

#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/worker/capture/recorder.h"
#include "trace/jobs/record.h"

/* Per CPU. A job takes about 400 bytes, so each second of it holds 2,500 jobs on one CPU alone. */
#define BUFFER_KIB_PER_SECOND 1024
#define MAX_BUFFER_KIB 16384
#define MAX_TABLE_BYTES (64 * MIB)

DEFINE_CLEANUP(struct tracefs_instance *, tracefs_instance_free)
DEFINE_CLEANUP(struct kbuffer *, kbuffer_free)

struct recorder {
	struct tep_handle *tep;
	struct job_formats formats;
	int switch_fd, tgids_fd, comms_fd;
	struct recorder_cpu {
		int fd;
		struct job_cpu state;
	} * cpus;
	size_t n_cpus, cpus_capacity;
	struct job_events events;
};

void recorder_free(struct recorder *recorder) {
	if (!recorder)
		return;
	if (recorder->switch_fd >= 0)
		(void)tracefs_trace_off_fd(recorder->switch_fd);
	for (size_t i = 0; i < recorder->n_cpus; i++)
		safe_close(recorder->cpus[i].fd);
	safe_close(recorder->switch_fd);
	safe_close(recorder->tgids_fd);
	safe_close(recorder->comms_fd);
	tep_free(recorder->tep);
	job_events_done(&recorder->events);
	free(recorder->cpus);
	free(recorder);
}

/* The old scheduler's events add nothing to amdgpu's, and hold kernel addresses. */
static void load_format(struct recorder *recorder, struct tracefs_instance *top,
			const struct job_tracepoint *tracepoint) {
	struct tep_event *event;
	int size;

	if (tracepoint->source == JOB_SOURCE_OLD_SCHEDULER)
		return;

	_cleanup_free_ char *text =
		tracefs_event_file_read(top, tracepoint->system, tracepoint->name, "format", &size);
	if (text && tep_parse_format(recorder->tep, &event, text, size, tracepoint->system) == 0)
		job_formats_add(&recorder->formats, tracepoint, event);
}

static bool has_step(const struct recorder *recorder, enum job_step step) {
	for (size_t i = 0; i < recorder->formats.count; i++)
		if (recorder->formats.items[i].tracepoint->step == step)
			return true;
	return false;
}

/* A recorder that knows this kernel's events, and has no instance yet. */
static int recorder_new(const char *root, struct recorder **ret, struct error *error) {
	_cleanup_(recorder_freep) struct recorder *recorder = malloc(sizeof(*recorder));
	char path[PATH_MAX];
	struct stat status;

	if (!recorder)
		return error_oom(error);
	*recorder = (struct recorder){tep_alloc(), .switch_fd = -EBADF, .tgids_fd = -EBADF,
				      .comms_fd = -EBADF};

	snprintf(path, sizeof(path), "%s/instances", root);
	if (stat(path, &status) < 0)
		return errno == ENOENT
			       ? error_set(error, -ENOENT, "tracefs is not mounted at %s", root)
			       : error_errno(error, -errno, "cannot use tracefs at %s", root);

	_cleanup_(tracefs_instance_freep) struct tracefs_instance *top =
		tracefs_instance_alloc(root, NULL);
	if (!top || !recorder->tep)
		return error_oom(error);
	tep_set_file_bigendian(recorder->tep, tep_is_bigendian());
	tep_set_local_bigendian(recorder->tep, tep_is_bigendian());

	int size;
	_cleanup_free_ char *header = tracefs_instance_file_read(top, "events/header_page", &size);
	if (!header || tep_parse_header_page(recorder->tep, header, size, sizeof(long)) != 0)
		return error_set(error, -EACCES,
				 "cannot read the events in %s; kernel lockdown can forbid it",
				 root);
	tep_set_long_size(recorder->tep, tep_get_header_page_size(recorder->tep));
	for (size_t i = 0; i < JOB_TRACEPOINTS; i++)
		load_format(recorder, top, &job_tracepoints[i]);
	if (!has_step(recorder, JOB_RUN) || !has_step(recorder, JOB_DONE))
		return error_set(error, -EOPNOTSUPP, "this kernel has no tracepoints for GPU jobs");
	*ret = TAKE_PTR(recorder);
	return 0;
}

int recorder_probe(const char *root, struct error *error) {
	_cleanup_(recorder_freep) struct recorder *recorder = NULL;

	return recorder_new(root, &recorder, error);
}

int recorder_remove(const char *root, const char *name, struct error *error) {
	char path[PATH_MAX];
	struct stat status;

	/* On a read-only mount rmdir() fails before it looks for the name. */
	snprintf(path, sizeof(path), "%s/instances/%s", root, name);
	if (stat(path, &status) == 0 && rmdir(path) < 0)
		return error_errno(error, -errno, "cannot remove %s", path);
	return 0;
}

static int open_cpus(struct recorder *recorder, struct tracefs_instance *instance,
		     const char *path) {
	char name[PATH_MAX];

	snprintf(name, sizeof(name), "%s/per_cpu", path);
	_cleanup_(closedirp) DIR *directory = opendir(name);
	if (!directory)
		return -errno;

	for (const struct dirent *entry; (entry = readdir(directory));) {
		if (!startswith(entry->d_name, "cpu"))
			continue;
		if (!ARRAY_GROW(recorder->cpus, recorder->cpus_capacity, recorder->n_cpus + 1))
			return -ENOMEM;
		snprintf(name, sizeof(name), "per_cpu/%s/trace_pipe_raw", entry->d_name);

		/* A CPU that was never online has no buffer. */
		int fd = tracefs_instance_file_open(instance, name,
						    O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fd < 0 && errno != ENODEV)
			return -errno;
		if (fd >= 0)
			recorder->cpus[recorder->n_cpus++] = (struct recorder_cpu){fd};
	}
	return 0;
}

static int open_in(const char *root, const char *name) {
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", root, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* Of all ioctls, only presents may reach the buffer. */
static int enable(struct tracefs_instance *instance, const struct job_tracepoint *tracepoint) {
	char filter[32];

	snprintf(filter, sizeof(filter), "cmd == %#x", JOB_PRESENT_IOCTL);
	if (tracepoint->step == JOB_PRESENT &&
	    tracefs_event_file_write(instance, tracepoint->system, tracepoint->name, "filter",
				     filter) < 0)
		return -1;
	return tracefs_event_file_write(instance, tracepoint->system, tracepoint->name, "enable",
					"1");
}

static int set_up(struct recorder *recorder, struct tracefs_instance *instance, const char *path,
		  uint64_t duration_ns, struct error *error) {
	uint64_t seconds = DIV_ROUND_UP(duration_ns, NSEC_PER_SEC);
	char kib[32];

	recorder->switch_fd =
		tracefs_instance_file_open(instance, "tracing_on", O_WRONLY | O_CLOEXEC);
	if (recorder->switch_fd < 0)
		return error_errno(error, -errno, "cannot open %s/tracing_on", path);

	int r = recorder_stop(recorder, error);
	if (r < 0)
		return r;
	if (tracefs_instance_file_write(instance, "trace_clock", "mono") < 0)
		return error_errno(error, -errno, "cannot choose tracefs's monotonic clock");
	snprintf(kib, sizeof(kib), "%" PRIu64,
		 MIN((seconds + 1) * BUFFER_KIB_PER_SECOND, MAX_BUFFER_KIB));
	if (tracefs_instance_file_write(instance, "buffer_size_kb", kib) < 0)
		return error_errno(error, -errno, "cannot get %s KiB per CPU from tracefs", kib);
	/* Without it, only threads that are still alive at the end get their process. */
	(void)tracefs_instance_file_write(instance, "options/record-tgid", "1");

	FOREACH_ARRAY (format, recorder->formats.items, recorder->formats.count)
		if (enable(instance, format->tracepoint) < 0 &&
		    format->tracepoint->source != JOB_SOURCE_MARK)
			return error_errno(error, -errno, "cannot enable the event %s",
					   format->tracepoint->name);
	r = open_cpus(recorder, instance, path);
	return r < 0 ? error_errno(error, r, "cannot open the buffers of %s", path) : 0;
}

int recorder_open(const char *root, const char *name, uint64_t duration_ns, struct recorder **ret,
		  struct error *error) {
	_cleanup_(recorder_freep) struct recorder *recorder = NULL;
	char path[PATH_MAX];

	int r = recorder_new(root, &recorder, error);
	if (r < 0)
		return r;
	r = recorder_remove(root, name, error);
	if (r < 0)
		return r;

	/* tracefs_instance_create() would look for tracefs by itself, and mount it. */
	snprintf(path, sizeof(path), "%s/instances/%s", root, name);
	if (mkdir(path, 0700) < 0)
		return error_errno(error, -errno, "cannot create %s", path);

	_cleanup_(tracefs_instance_freep) struct tracefs_instance *instance =
		tracefs_instance_alloc(root, name);
	r = instance ? set_up(recorder, instance, path, duration_ns, error) : error_oom(error);
	if (r < 0) {
		recorder_free(TAKE_PTR(recorder));
		(void)recorder_remove(root, name, NULL);
		return r;
	}
	recorder->events.own_pid = (uint32_t)getpid();
	recorder->tgids_fd = open_in(root, "saved_tgids");
	recorder->comms_fd = open_in(root, "saved_cmdlines");
	*ret = TAKE_PTR(recorder);
	return 0;
}

int recorder_start(struct recorder *recorder, struct error *error) {
	if (tracefs_trace_on_fd(recorder->switch_fd) < 0)
		return error_errno(error, -errno, "cannot turn tracefs on");
	return 0;
}

int recorder_stop(struct recorder *recorder, struct error *error) {
	if (tracefs_trace_off_fd(recorder->switch_fd) < 0)
		return error_errno(error, -errno, "cannot turn tracefs off");
	return 0;
}

static int read_cpu(struct recorder *recorder, struct recorder_cpu *cpu, struct kbuffer *kbuffer,
		    void *page, struct error *error) {
	for (;;) {
		ssize_t size = read(cpu->fd, page, tep_get_sub_buffer_size(recorder->tep));

		if (size < 0 && errno == EINTR)
			continue;
		if (size == 0 || (size < 0 && (errno == EAGAIN || errno == ENODEV)))
			return 0;
		if (size < 0)
			return error_errno(error, -errno, "cannot read tracefs's buffer");

		int64_t lost = job_page_lost(recorder->tep, page, size);
		if (lost < 0 || kbuffer_load_subbuffer(kbuffer, page) < 0)
			return error_set(error, -EBADMSG, "tracefs gave a page that is cut short");
		cpu->state.lost += lost;

		struct tep_record record = {0};
		for (record.data = kbuffer_read_event(kbuffer, &record.ts); record.data;
		     record.data = kbuffer_next_event(kbuffer, &record.ts)) {
			record.size = kbuffer_event_size(kbuffer);

			int r = job_events_add_record(&recorder->events, &recorder->formats,
						      &cpu->state, &record, error);
			if (r < 0)
				return r;
		}
	}
}

int recorder_read(struct recorder *recorder, struct error *error) {
	_cleanup_(kbuffer_freep) struct kbuffer *kbuffer = tep_kbuffer(recorder->tep);
	_cleanup_free_ void *page = calloc(1, tep_get_sub_buffer_size(recorder->tep));

	if (!kbuffer || !page)
		return error_oom(error);
	FOREACH_ARRAY (cpu, recorder->cpus, recorder->n_cpus) {
		int r = read_cpu(recorder, cpu, kbuffer, page, error);

		if (r < 0)
			return r;
	}
	job_events_find_owners(&recorder->events, NULL, NULL);
	return 0;
}

struct job_events *recorder_events(struct recorder *recorder) {
	return &recorder->events;
}

static char *read_table(int fd) {
	char *text = NULL;

	(void)lseek(fd, 0, SEEK_SET);
	(void)read_all(fd, MAX_TABLE_BYTES, &text, NULL);
	return text;
}

int recorder_collect(struct recorder *recorder, uint64_t from_ns, struct job_trace **ret,
		     struct error *error) {
	int r = recorder_read(recorder, error);

	if (r < 0)
		return r;

	_cleanup_free_ char *tgids = read_table(recorder->tgids_fd),
			    *comms = read_table(recorder->comms_fd);
	job_events_find_owners(&recorder->events, tgids ?: "", comms ?: "");
	return job_events_pair(&recorder->events, from_ns, ret, error);
}
