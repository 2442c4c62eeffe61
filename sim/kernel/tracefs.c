/* SPDX-License-Identifier: MIT */
#include "sim/kernel/tracefs.h"

#include <inttypes.h>
#include <mntent.h>

#include "sim/kernel/amdgpu.h"
#include "sim/kernel/tracepoints.h"

#define ROOT "/sys/kernel/tracing"
#define DEFAULT_BUFFER_KIB 1408
#define MAX_BUFFER_KIB (1024 * 1024)
#define MAX_SAVED_THREADS 128
/* The default clock, "local", is not CLOCK_MONOTONIC. */
#define LOCAL_CLOCK_OFFSET (3 * NSEC_PER_SEC)

#define DELTA_BITS 27
#define TYPE_BITS 5
#define TYPE_TIME_EXTEND 30
#define COMMIT_MISSED_EVENTS (UINT64_C(1) << 31)

/* Each of a job's steps comes on a CPU of its own, so a reader has to merge them. */
#define CPU_COUNT (JOB_DONE + 1)

struct page {
	TAILQ_ENTRY(page) link;
	uint64_t last_time;
	struct {
		uint64_t timestamp, commit;
		uint8_t data[4080];
	} contents;
};

struct cpu {
	TAILQ_HEAD(pages, page) pages;
	size_t n_pages;
	bool missed;
};

struct instance {
	TAILQ_ENTRY(instance) link;
	char *path;
	bool on, monotonic, record_tgid;
	unsigned buffer_kib;
	bool enabled[TRACEPOINT_COUNT];
	struct cpu cpus[CPU_COUNT];

	/* amdgpu_vm_bo_mapping is the one event that comes as text, and that can be filtered. */
	bool mappings;
	unsigned mappings_of; /* a thread, or 0 for all */
	char *text;
	size_t text_size;
};

struct saved_thread {
	pid_t thread, process;
	char name[16];
};

struct tracefs {
	TAILQ_HEAD(, instance) instances;
	struct saved_thread threads[MAX_SAVED_THREADS];
	size_t n_threads; /* ever saved; the oldest give way */
};

static void show_flag(void *data, FILE *out) {
	fprintf(out, "%d\n", *(bool *)data);
}

static int store_flag(void *data, const char *text) {
	unsigned value;

	if (parse_number(text, 1, &value) < 0)
		return -EINVAL;
	*(bool *)data = value;
	return 0;
}

static void show_clock(void *data, FILE *out) {
	fputs(*(bool *)data ? "local [mono]\n" : "[local] mono\n", out);
}

static int store_clock(void *data, const char *text) {
	if (!streq(text, "mono") && !streq(text, "local"))
		return -EINVAL;
	*(bool *)data = streq(text, "mono");
	return 0;
}

static void show_size(void *data, FILE *out) {
	fprintf(out, "%u\n", *(unsigned *)data);
}

static int store_size(void *data, const char *text) {
	return parse_number(text, MAX_BUFFER_KIB, data);
}

static void drop_first_page(struct cpu *cpu) {
	struct page *page = TAILQ_FIRST(&cpu->pages);

	TAILQ_REMOVE(&cpu->pages, page, link);
	cpu->n_pages--;
	free(page);
}

static long read_page(void *data, struct call *call) {
	struct cpu *cpu = data;
	struct page *page = TAILQ_FIRST(&cpu->pages);

	if (!page)
		return -EAGAIN;
	if (call->request.size < sizeof(page->contents))
		return -EINVAL;
	if (cpu->missed)
		page->contents.commit |= COMMIT_MISSED_EVENTS;
	cpu->missed = false;
	call_copy_out(call, call->request.address, &page->contents, sizeof(page->contents));
	drop_first_page(cpu);
	return sizeof(page->contents);
}

static long read_text(void *data, struct call *call) {
	struct instance *instance = data;
	size_t size = MIN(instance->text_size, MIN(call->request.size, PAGE_BYTES));

	if (size == 0)
		return -EAGAIN;
	call_copy_out(call, call->request.address, instance->text, size);
	instance->text_size -= size;
	memmove(instance->text, instance->text + size, instance->text_size);
	return (long)size;
}

static void show_filter(void *data, FILE *out) {
	if (*(unsigned *)data == 0)
		fputs("none\n", out);
	else
		fprintf(out, "common_pid == %u\n", *(unsigned *)data);
}

static int store_filter(void *data, const char *text) {
	return parse_number(startswith(text, "common_pid == ") ?: "", INT_MAX, data);
}

static void show_cmdlines(void *data, FILE *out) {
	const struct tracefs *tracefs = data;

	for (size_t i = 0; i < MIN(tracefs->n_threads, MAX_SAVED_THREADS); i++)
		fprintf(out, "%d %s\n", tracefs->threads[i].thread, tracefs->threads[i].name);
}

static void show_tgids(void *data, FILE *out) {
	const struct tracefs *tracefs = data;

	for (size_t i = 0; i < MIN(tracefs->n_threads, MAX_SAVED_THREADS); i++)
		fprintf(out, "%d %d\n", tracefs->threads[i].thread, tracefs->threads[i].process);
}

static const struct attribute_ops flag_ops = {show_flag, store_flag};
static const struct attribute_ops clock_ops = {show_clock, store_clock};
static const struct attribute_ops size_ops = {show_size, store_size};
static const struct attribute_ops pipe_ops = {.read = read_page};
static const struct attribute_ops text_ops = {.read = read_text};
static const struct attribute_ops filter_ops = {show_filter, store_filter};
static const struct attribute_ops cmdlines_ops = {show_cmdlines};
static const struct attribute_ops tgids_ops = {show_tgids};

static void add_events(struct kernel *kernel, struct instance *instance) {
	_cleanup_free_ char *events = format("%s/events", instance->path);
	_cleanup_free_ char *mappings = format("%s/amdgpu/amdgpu_vm_bo_mapping", events);

	tree_add_attribute(kernel, mappings, "enable", &flag_ops, &instance->mappings);
	tree_add_attribute(kernel, mappings, "filter", &filter_ops, &instance->mappings_of);
	tree_add_file(kernel, events, "header_page",
		      "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		      "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
		      "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		      "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n");
	for (size_t i = 0; i < TRACEPOINT_COUNT; i++) {
		const struct tracepoint *tracepoint = &tracepoints[i];

		if (!tracepoint_exists(tracepoint, kernel) || tracepoint->scheduled_fence)
			continue;
		_cleanup_free_ char *text = tracepoint_format(tracepoint);
		_cleanup_free_ char *directory =
			format("%s/%s/%s", events, tracepoint->system, tracepoint->name);

		tree_add_file(kernel, directory, "format", "%s", text);
		tree_add_attribute(kernel, directory, "enable", &flag_ops, &instance->enabled[i]);
	}
}

static void add_instance(struct kernel *kernel, const char *path) {
	_cleanup_free_ char *options = format("%s/options", path);
	struct instance *instance = new0(struct instance);

	instance->path = must(strdup(path));
	instance->on = true;
	instance->buffer_kib = DEFAULT_BUFFER_KIB;
	TAILQ_INSERT_TAIL(&kernel->tracefs->instances, instance, link);

	tree_add_attribute(kernel, path, "tracing_on", &flag_ops, &instance->on);
	tree_add_attribute(kernel, path, "trace_clock", &clock_ops, &instance->monotonic);
	tree_add_attribute(kernel, path, "buffer_size_kb", &size_ops, &instance->buffer_kib);
	tree_add_attribute(kernel, options, "record-tgid", &flag_ops, &instance->record_tgid);
	tree_add_attribute(kernel, path, "trace_pipe", &text_ops, instance);
	add_events(kernel, instance);
	for (size_t i = 0; i < CPU_COUNT; i++) {
		_cleanup_free_ char *directory = format("%s/per_cpu/cpu%zu", path, i);

		TAILQ_INIT(&instance->cpus[i].pages);
		tree_add_attribute(kernel, directory, "trace_pipe_raw", &pipe_ops,
				   &instance->cpus[i]);
	}
}

static void instance_free(struct tracefs *tracefs, struct instance *instance) {
	for (size_t i = 0; i < CPU_COUNT; i++)
		while (instance->cpus[i].n_pages > 0)
			drop_first_page(&instance->cpus[i]);
	TAILQ_REMOVE(&tracefs->instances, instance, link);
	free(instance->text);
	free(instance->path);
	free(instance);
}

static struct instance *find_instance(struct kernel *kernel, const char *path) {
	struct instance *instance;

	TAILQ_FOREACH (instance, &kernel->tracefs->instances, link)
		if (streq(instance->path, path))
			return instance;
	return NULL;
}

static bool names_instance(const struct kernel *kernel, const char *path) {
	const char *name = startswith(path, ROOT "/instances/");

	return kernel->tracefs && name && name[0] && name[0] != '.' && !strchr(name, '/') &&
	       strlen(name) <= NAME_MAX;
}

int tracefs_mkdir(struct kernel *kernel, const char *path) {
	if (!names_instance(kernel, path))
		return -EPERM;
	if (find_instance(kernel, path))
		return -EEXIST;
	add_instance(kernel, path);
	return 0;
}

int tracefs_rmdir(struct kernel *kernel, const char *path) {
	struct instance *instance =
		names_instance(kernel, path) ? find_instance(kernel, path) : NULL;
	int r = instance ? tree_remove(kernel, path) : -ENOENT;

	if (r < 0)
		return r;
	instance_free(kernel->tracefs, instance);
	return 0;
}

/* The machine's mounts, with our tracefs in place of its tracefs and debugfs. */
static void add_mounts(struct kernel *kernel) {
	_cleanup_free_ char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size)), *in = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;

	while (in && (entry = getmntent(in)))
		if (!streq(entry->mnt_type, "tracefs") && !streq(entry->mnt_type, "debugfs"))
			(void)addmntent(out, entry);
	if (in)
		endmntent(in);
	fclose(out);
	tree_add_file(kernel, "/proc", "mounts", "%s%s", text,
		      kernel->config->tracefs ? "tracefs " ROOT " tracefs rw 0 0\n" : "");
}

void tracefs_populate(struct kernel *kernel) {
	if (kernel->config->tracefs && kernel->config->real_system) {
		tree_add_link(kernel, "/proc", "mounts", "/proc/self/mounts", true);
		tree_add_link(kernel, "/sys/kernel", "tracing", ROOT, true);
		return;
	}
	add_mounts(kernel);
	tree_add_directory(kernel, ROOT);
	if (!kernel->config->tracefs)
		return;

	kernel->tracefs = new0(struct tracefs);
	TAILQ_INIT(&kernel->tracefs->instances);
	add_instance(kernel, ROOT);
	tree_add_directory(kernel, ROOT "/instances");
	tree_add_attribute(kernel, ROOT, "saved_cmdlines", &cmdlines_ops, kernel->tracefs);
	tree_add_attribute(kernel, ROOT, "saved_tgids", &tgids_ops, kernel->tracefs);
}

void tracefs_free(struct tracefs *tracefs) {
	if (!tracefs)
		return;
	TAILQ_FOREACH_SAFE (instance, &tracefs->instances, link)
		instance_free(tracefs, instance);
	free(tracefs);
}

static void page_append(struct page *page, const void *data, size_t size) {
	memcpy(page->contents.data + page->contents.commit, data, size);
	page->contents.commit += size;
}

/* A full buffer loses its oldest page. */
static struct page *page_with_room(struct instance *instance, struct cpu *cpu, size_t size,
				   uint64_t time) {
	struct page *page = TAILQ_LAST(&cpu->pages, pages);

	if (page && page->contents.commit + size <= sizeof(page->contents.data))
		return page;
	if (page && cpu->n_pages >= instance->buffer_kib / (sizeof(page->contents) / 1024)) {
		drop_first_page(cpu);
		cpu->missed = true;
	}
	page = new0(struct page);
	page->contents.timestamp = page->last_time = time;
	TAILQ_INSERT_TAIL(&cpu->pages, page, link);
	cpu->n_pages++;
	return page;
}

static void write_record(struct instance *instance, struct cpu *cpu, uint64_t time,
			 const uint8_t *record, size_t size) {
	const struct page *last = TAILQ_LAST(&cpu->pages, pages);
	/* The kernel decides on this first, so a new page can begin with an extend by 0. */
	bool paused = last && time > last->last_time && (time - last->last_time) >> DELTA_BITS;
	struct page *page =
		page_with_room(instance, cpu, (paused ? 3 : 1) * sizeof(uint32_t) + size, time);
	uint64_t delta = time > page->last_time ? time - page->last_time : 0;
	uint32_t header;

	page->last_time += delta;
	if (paused) {
		const uint32_t extend[] = {TYPE_TIME_EXTEND | delta << TYPE_BITS,
					   delta >> DELTA_BITS};

		page_append(page, extend, sizeof(extend));
		delta = 0;
	}
	header = size / 4 | delta << TYPE_BITS;
	page_append(page, &header, sizeof(header));
	page_append(page, record, size);
}

static void save_thread(struct tracefs *tracefs, const struct job *job) {
	struct saved_thread *saved = &tracefs->threads[tracefs->n_threads % MAX_SAVED_THREADS];
	struct process_status status;

	for (size_t i = 0; i < MAX_SAVED_THREADS; i++)
		if (tracefs->threads[i].thread == job->thread)
			return;
	if (process_status_read(job->thread, &status) < 0)
		return;
	*saved = (struct saved_thread){job->thread, job->pid};
	memcpy(saved->name, status.name, sizeof(saved->name));
	tracefs->n_threads++;
}

static void record_event(struct instance *instance, const struct job *job, enum job_event event,
			 uint64_t time) {
	struct kernel *kernel = job->file->device->kernel;
	/* Only the submit happens in the client's own thread. */
	pid_t thread = event == JOB_SUBMITTED ? job->thread : 0;
	uint8_t record[TRACEPOINT_MAX_RECORD];

	for (size_t i = 0; i < TRACEPOINT_COUNT; i++) {
		const struct tracepoint *tracepoint = &tracepoints[i];

		if (tracepoint->event != event ||
		    !instance->enabled[i - tracepoint->scheduled_fence])
			continue;
		write_record(instance, &instance->cpus[event], time, record,
			     tracepoint_record(tracepoint, job, NULL, thread, record));
		if (thread)
			save_thread(kernel->tracefs, job);
	}
}

static void add_mapping_line(struct instance *instance, pid_t thread, uint64_t time,
			     uint64_t address, uint64_t size) {
	_cleanup_free_ char *line =
		format("%16s-%-7d [000] ..... %5.6f: amdgpu_vm_bo_mapping: soffs=%010" PRIx64
		       ", eoffs=%010" PRIx64 ", flags=70\n",
		       "<...>", thread, (double)time / NSEC_PER_SEC, address / PAGE_BYTES,
		       (address + size) / PAGE_BYTES);
	size_t length = strlen(line);

	if (instance->text_size + length > (size_t)instance->buffer_kib * 1024)
		return;
	instance->text = must(realloc(instance->text, instance->text_size + length + 1));
	memcpy(instance->text + instance->text_size, line, length + 1);
	instance->text_size += length;
}

void tracefs_mapping_event(struct kernel *kernel, pid_t thread, uint64_t address, uint64_t size) {
	struct instance *instance;

	if (!kernel->tracefs)
		return;
	TAILQ_FOREACH (instance, &kernel->tracefs->instances, link)
		if (instance->on && instance->mappings &&
		    (instance->mappings_of == 0 || instance->mappings_of == (unsigned)thread))
			add_mapping_line(instance, thread, kernel->now, address, size);
}

void tracefs_job_event(const struct job *job, enum job_event event, uint64_t time) {
	struct tracefs *tracefs = job->file->device->kernel->tracefs;
	struct instance *instance;

	if (!tracefs || job->kfd)
		return;
	TAILQ_FOREACH (instance, &tracefs->instances, link)
		if (instance->on)
			record_event(instance, job, event,
				     instance->monotonic ? time : time + LOCAL_CLOCK_OFFSET);
}

void tracefs_eviction_event(struct kernel *kernel, pid_t thread, const struct buffer *buffer) {
	uint8_t record[TRACEPOINT_MAX_RECORD];
	struct instance *instance;

	if (!kernel->tracefs)
		return;
	TAILQ_FOREACH (instance, &kernel->tracefs->instances, link)
		for (size_t i = 0; i < TRACEPOINT_COUNT; i++)
			if (instance->on && instance->enabled[i] &&
			    tracepoints[i].event == BUFFER_EVICTED)
				write_record(instance, &instance->cpus[JOB_SUBMITTED],
					     kernel->now +
						     (instance->monotonic ? 0 : LOCAL_CLOCK_OFFSET),
					     record,
					     tracepoint_record(&tracepoints[i], NULL, buffer,
							       thread, record));
}
