/* SPDX-License-Identifier: MIT */
/*
 * An event does not name its buffer, and a submit also reports sparse ranges and buffers that have
 * moved. So each buffer gets a pattern: the half of the submits that list it. A mapping belongs to
 * the buffer in whose submits it was reported, and to none if one event is lost or added.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "common/pm4.h"
#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/log.h"
#include "daemon/worker/target/addresses.h"

#define INSTANCES "/sys/kernel/tracing/instances/"
#define EVENT "events/amdgpu/amdgpu_vm_bo_mapping/"
#define GPU_PAGE_SIZE (4 * KIB)
/* For each CPU. It holds the events of one submit. */
#define BUFFER_KIB 256
#define MAX_TEXT_SIZE (4 * MIB)

/* With fewer, one stray event would be a pattern. The most has patterns for 3,432 buffers. */
#define MIN_SUBMITS 4
#define MAX_SUBMITS 14
#define SUBMIT_TRIES 3
#define PM4_NOP 0x10

struct instance_name mapping_events_instance(const struct pci_address *gpu) {
	struct instance_name name;

	(void)snprintf(name.text, sizeof(name.text), "sqttd-%s-code", gpu->text);
	return name;
}

static int open_in(const char *directory, const char *name, int flags) {
	char path[160];
	int fd;

	(void)snprintf(path, sizeof(path), "%s/%s", directory, name);
	fd = LOG_CALL(open(path, flags | O_CLOEXEC), "open %s", path);
	return fd < 0 ? -errno : fd;
}

static int write_setting(const char *directory, const char *name, const char *prefix, int number) {
	_cleanup_close_ int fd = open_in(directory, name, O_WRONLY);

	return fd < 0 ? fd : attribute_write(fd, "%s%d", prefix, number);
}

int mapping_events_open(struct mapping_events *events, struct session *session) {
	char directory[96];
	int r;

	(void)snprintf(directory, sizeof(directory), INSTANCES "%s",
		       mapping_events_instance(&session->gpu->node.pci).text);
	session->undo_log->tracefs = true;
	if (LOG_CALL(mkdir(directory, 0700), "mkdir %s", directory) < 0 && errno != EEXIST)
		return -errno;
	r = write_setting(directory, "buffer_size_kb", "", BUFFER_KIB);
	if (r < 0)
		return r;
	r = write_setting(directory, EVENT "filter", "common_pid == ", getpid());
	if (r < 0)
		return r;
	events->enable = open_in(directory, EVENT "enable", O_WRONLY);
	if (events->enable < 0)
		return events->enable;
	events->pipe = open_in(directory, "trace_pipe", O_RDONLY | O_NONBLOCK);
	return MIN(events->pipe, 0);
}

void mapping_events_close(struct mapping_events *events) {
	safe_close(events->enable);
	safe_close(events->pipe);
	*events = MAPPING_EVENTS_NONE;
}

struct report {
	uint64_t address, size;
	/* The bit of the submit that made it. */
	uint32_t submit;
};

struct search {
	struct target_buffers *buffers;
	struct drm_file *file;
	int pipe;
	struct drm_job job;

	unsigned n_submits;
	/* The patterns of the first buffers, in ascending order, and room for their handles. */
	uint32_t *patterns, *handles;
	size_t n_patterns;

	char *text;
	struct report *reports;
	size_t n_reports, capacity;
};

static void search_done(struct search *search) {
	free(search->patterns);
	free(search->handles);
	free(search->text);
	free(search->reports);
}

static void choose_patterns(struct search *search) {
	size_t wanted = search->buffers->count;

	for (unsigned n = MIN_SUBMITS; n <= MAX_SUBMITS && search->n_patterns < wanted; n += 2) {
		search->n_submits = n;
		search->n_patterns = 0;
		for (uint32_t bits = 0; bits < 1U << n && search->n_patterns < wanted; bits++)
			if (__builtin_popcount(bits) == (int)n / 2)
				search->patterns[search->n_patterns++] = bits;
	}
}

/* An event's line ends as in "soffs=0800000200, eoffs=0800000202, flags=31", in GPU pages. */
static int read_reports(struct search *search, uint32_t submit) {
	size_t size = 0;
	ssize_t more;

	while ((more = read(search->pipe, search->text + size, MAX_TEXT_SIZE - size)) > 0)
		size += (size_t)more;
	search->text[size] = '\0';

	for (char *rest = search->text; (rest = strstr(rest, " soffs="));) {
		uint64_t first = strtoull(rest + strlen(" soffs="), &rest, 16);
		const char *end = startswith(rest, ", eoffs=");

		if (!end)
			continue;
		if (!ARRAY_GROW(search->reports, search->capacity, search->n_reports + 1))
			return -ENOMEM;
		search->reports[search->n_reports++] =
			(struct report){first * GPU_PAGE_SIZE,
					(strtoull(end, NULL, 16) - first) * GPU_PAGE_SIZE, submit};
	}
	return 0;
}

static int submit_listing(struct search *search, uint32_t submit, struct error *error) {
	int r = 0;

	for (unsigned tries = 0; tries < SUBMIT_TRIES; tries++) {
		search->job.n_handles = 0;
		for (size_t i = 0; i < search->n_patterns; i++)
			if (search->patterns[i] & submit && search->buffers->list[i].handle != 0)
				search->handles[search->job.n_handles++] =
					search->buffers->list[i].handle;
		r = drm_submit(search->file, &search->job, error);
		/* ENOENT: the target has closed one of them. */
		if (r != -ENOENT || buffers_recheck(search->buffers, search->file->fd) < 0)
			break;
	}
	return r;
}

static int submit_all(struct search *search, struct error *error) {
	int r;

	for (unsigned i = 0; i < search->n_submits; i++) {
		r = submit_listing(search, 1U << i, error);
		if (r < 0)
			return r;
		if (read_reports(search, 1U << i) < 0)
			return error_oom(error);
	}
	return 0;
}

static int compare_reports(const void *left, const void *right) {
	const struct report *a = left, *b = right;

	return CMP(a->address, b->address) ?: CMP(a->size, b->size);
}

static int compare_patterns(const void *a, const void *b) {
	return CMP(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void assign_addresses(struct search *search) {
	ARRAY_SORT(search->reports, search->n_reports, compare_reports);
	for (size_t i = 0; i < search->n_reports;) {
		const struct report *first = &search->reports[i];
		const uint32_t *match;
		uint32_t pattern = 0;

		for (; i < search->n_reports && compare_reports(first, &search->reports[i]) == 0;
		     i++)
			pattern |= search->reports[i].submit;
		match = bsearch(&pattern, search->patterns, search->n_patterns, sizeof(pattern),
				compare_patterns);
		if (match && search->buffers->list[match - search->patterns].size == first->size)
			search->buffers->list[match - search->patterns].address = first->address;
	}
}

static int prepare_empty_job(struct drm_job *job, struct session *session, struct error *error) {
	_cleanup_(drm_buffer_unmap) struct drm_buffer buffer = {.object = HELD_HOST_BUFFER,
								.size = GPU_PAGE_SIZE,
								.domains = AMDGPU_GEM_DOMAIN_GTT};
	_cleanup_(pm4_done) struct pm4 stream = {0};
	struct pm4 builder;
	int r;

	pm4_begin(&builder, session->gpu->chip.level, false);
	PM4_PACKET(&builder, PM4_NOP, 0);
	r = pm4_finish_into(&builder, &stream, error);
	if (r < 0)
		return r;
	r = drm_create_context(&session->borrowed, HELD_CONTEXT, AMDGPU_CTX_PRIORITY_NORMAL, error);
	if (r < 0)
		return r;
	r = drm_create_buffers(&session->borrowed, &session->gpu->chip, &buffer, 1, error);
	session_shed_queue_marks(session);
	if (r < 0)
		return r;

	memcpy(buffer.data, stream.dwords, stream.count * sizeof(uint32_t));
	job->address = buffer.address;
	job->dwords = stream.count;
	return 0;
}

static int run_search(struct search *search, const struct mapping_events *events,
		      struct session *session, struct error *error) {
	int r;

	r = prepare_empty_job(&search->job, session, error);
	if (r < 0)
		return r;
	r = attribute_write(events->enable, "1");
	if (r < 0)
		return error_errno(error, r, "cannot turn on the tracepoint amdgpu_vm_bo_mapping");
	r = submit_all(search, error);
	(void)attribute_write(events->enable, "0");
	return r;
}

int addresses_find(struct target_buffers *buffers, const struct mapping_events *events,
		   struct session *session, struct error *error) {
	_cleanup_(search_done) struct search search = {
		.buffers = buffers,
		.file = &session->borrowed,
		.pipe = events->pipe,
		.job = {"an empty job", AMDGPU_HW_IP_GFX, .context = HELD_CONTEXT},
		.patterns = calloc(buffers->count + 1, sizeof(uint32_t)),
		.handles = calloc(buffers->count + 1, sizeof(uint32_t)),
		.text = malloc(MAX_TEXT_SIZE + 1),
	};
	int r;

	if (!search.patterns || !search.handles || !search.text)
		return error_oom(error);
	search.job.handles = search.handles;
	choose_patterns(&search);

	r = run_search(&search, events, session, error);
	/* What cannot be released now stays in the undo log. */
	if (drm_drain(search.file, HELD_CONTEXT, session->worker->order.config.service.gpu_timeout,
		      NULL) >= 0) {
		(void)drm_release_all(search.file, NULL);
		session_shed_queue_marks(session);
	}
	if (r < 0)
		return r;
	assign_addresses(&search);
	return 0;
}
