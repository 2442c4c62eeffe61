/* SPDX-License-Identifier: MIT */
#include "daemon/worker/target/threads.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "common/util/io.h"
#include "daemon/worker/target/process.h"

/* Each round reads the latest submitters. Every few rounds it reads some others in turn, and more
 * rarely it looks for new threads. */
#define ROUND_NS (16 * NSEC_PER_MSEC)
#define SUBMITTERS 4
#define ROUNDS_PER_TURN 3
#define OTHERS_PER_TURN 16
#define ROUNDS_PER_LISTING 6
#define MAX_THREADS 512

struct thread {
	uint32_t tid;
	/* -EBADF once it has ended. */
	int fd;
	char name[17];
	struct sample {
		uint64_t time_ns, running_ns, waiting_ns;
	} * samples;
	size_t count, capacity;
};

struct threads {
	pid_t pid;
	DIR *tasks;
	pthread_t sampler;
	atomic_bool stopping;
	/* It guards all the rest. */
	pthread_mutex_t lock;
	struct thread list[MAX_THREADS];
	size_t count, turn;
	uint64_t listed_ns;
	uint32_t submitters[SUBMITTERS];
	size_t n_submitters;
};

/* Of a time without a change, it keeps the two ends. */
static void add_sample(struct thread *thread, struct sample sample) {
	struct sample *last = thread->count > 1 ? &thread->samples[thread->count - 1] : NULL;

	if (last && last[-1].running_ns == sample.running_ns &&
	    last[-1].waiting_ns == sample.waiting_ns)
		*last = sample;
	else if (ARRAY_GROW(thread->samples, thread->capacity, thread->count + 1))
		thread->samples[thread->count++] = sample;
}

static void sample_thread(struct thread *thread) {
	char text[80], *rest;
	ssize_t size = thread->fd >= 0 ? pread(thread->fd, text, sizeof(text) - 1, 0) : -1;

	if (size <= 0) {
		thread->fd = safe_close(thread->fd);
		return;
	}
	text[size] = '\0';

	struct sample sample = {now_ns(CLOCK_MONOTONIC), strtoull(text, &rest, 10)};
	sample.waiting_ns = strtoull(rest, NULL, 10);
	/* A kernel that keeps no such figures shows zeros. */
	if (sample.running_ns > 0)
		add_sample(thread, sample);
}

static struct thread *find_thread(struct threads *threads, uint32_t tid) {
	FOREACH_ARRAY (thread, threads->list, threads->count)
		if (thread->tid == tid && thread->fd >= 0)
			return thread;
	return NULL;
}

static void read_name(const struct threads *threads, struct thread *thread) {
	_cleanup_free_ char *name = NULL;

	if (read_file_at(AT_FDCWD, process_path(threads->pid, "task/%u/comm", thread->tid).text,
			 KIB, &name, NULL) >= 0)
		(void)snprintf(thread->name, sizeof(thread->name), "%.*s", (int)strcspn(name, "\n"),
			       name);
}

/* A thread that the last listing lacked had not run by then. */
static void list_threads(struct threads *threads) {
	uint64_t before_ns = TAKE(threads->listed_ns, now_ns(CLOCK_MONOTONIC));

	rewinddir(threads->tasks);
	for (const struct dirent *entry;
	     threads->count < MAX_THREADS && (entry = readdir(threads->tasks));) {
		uint32_t tid = strtoul(entry->d_name, NULL, 10);
		char path[32];

		if (tid == 0 || find_thread(threads, tid))
			continue;
		(void)snprintf(path, sizeof(path), "%u/schedstat", tid);
		struct thread *thread = &threads->list[threads->count];
		*thread = (struct thread){
			tid, openat(dirfd(threads->tasks), path, O_RDONLY | O_CLOEXEC)};
		if (thread->fd < 0)
			continue;
		threads->count++;
		read_name(threads, thread);
		if (before_ns > 0)
			add_sample(thread, (struct sample){before_ns});
		sample_thread(thread);
	}
	if (threads->count == MAX_THREADS)
		threads->listed_ns = 0;
}

static bool is_submitter(const struct threads *threads, uint32_t tid) {
	for (size_t i = 0; i < SUBMITTERS; i++)
		if (threads->submitters[i] == tid)
			return true;
	return false;
}

static void take_round(struct threads *threads, unsigned round) {
	if (round % ROUNDS_PER_LISTING == 0)
		list_threads(threads);
	FOREACH_ARRAY (thread, threads->list, threads->count)
		if (is_submitter(threads, thread->tid) ||
		    (threads->n_submitters == 0 && thread == threads->list))
			sample_thread(thread);

	for (size_t seen = 0, read = 0;
	     round % ROUNDS_PER_TURN == 0 && seen < threads->count && read < OTHERS_PER_TURN;
	     seen++) {
		struct thread *thread = &threads->list[threads->turn++ % threads->count];

		if (thread->fd >= 0 && !is_submitter(threads, thread->tid)) {
			sample_thread(thread);
			read++;
		}
	}
}

static void *run_sampler(void *userdata) {
	struct threads *threads = userdata;

	for (unsigned round = 0; !threads->stopping; round++) {
		(void)pthread_mutex_lock(&threads->lock);
		take_round(threads, round);
		(void)pthread_mutex_unlock(&threads->lock);
		(void)nanosleep(&(struct timespec){.tv_nsec = ROUND_NS}, NULL);
	}
	return NULL;
}

struct threads *threads_start(pid_t pid) {
	_cleanup_(closedirp) DIR *tasks = opendir(process_path(pid, "task").text);
	_cleanup_free_ struct threads *threads = calloc(1, sizeof(*threads));

	if (!tasks || !threads)
		return NULL;
	threads->pid = pid;
	threads->tasks = tasks;
	if (pthread_mutex_init(&threads->lock, NULL) != 0 ||
	    pthread_create(&threads->sampler, NULL, run_sampler, threads) != 0)
		return NULL;
	TAKE_PTR(tasks);
	return TAKE_PTR(threads);
}

void threads_free(struct threads *threads) {
	if (!threads)
		return;
	threads->stopping = true;
	(void)pthread_join(threads->sampler, NULL);
	FOREACH_ARRAY (thread, threads->list, threads->count) {
		safe_close(thread->fd);
		free(thread->samples);
	}
	(void)closedir(threads->tasks);
	free(threads);
}

void threads_note_submitter(struct threads *threads, uint32_t tid) {
	/* Only the caller's thread writes the submitters. */
	if (!threads || is_submitter(threads, tid))
		return;
	(void)pthread_mutex_lock(&threads->lock);
	threads->submitters[threads->n_submitters++ % SUBMITTERS] = tid;
	(void)pthread_mutex_unlock(&threads->lock);
}

/* The index of the last sample by then, or 0. */
static size_t sample_at(const struct thread *thread, uint64_t time_ns) {
	size_t index = 0;

	while (index + 1 < thread->count && thread->samples[index + 1].time_ns <= time_ns)
		index++;
	return index;
}

void threads_forget(struct threads *threads, uint64_t before_ns) {
	size_t kept = 0;

	if (!threads)
		return;
	(void)pthread_mutex_lock(&threads->lock);
	FOREACH_ARRAY (thread, threads->list, threads->count) {
		size_t first = sample_at(thread, before_ns);

		thread->count -= first;
		if (first > 0)
			memmove(thread->samples, thread->samples + first,
				thread->count * sizeof(*thread->samples));
		if (thread->fd < 0 && thread->count < 2)
			free(thread->samples);
		else
			threads->list[kept++] = *thread;
	}
	threads->count = kept;
	(void)pthread_mutex_unlock(&threads->lock);
}

static size_t count_samples(const struct threads *threads, uint64_t from_ns) {
	size_t count = 0;

	FOREACH_ARRAY (thread, threads->list, threads->count)
		count += thread->count - sample_at(thread, from_ns);
	return count;
}

static int report_thread(const struct thread *thread, uint64_t from_ns, struct result *result) {
	struct result_thread *entry = RESULT_PUSH(result->threads.list);

	if (!entry)
		return -ENOMEM;
	*entry = (struct result_thread){.tid = KNOWN(thread->tid),
					.name = result_text(result, "%s", thread->name)};
	for (size_t i = sample_at(thread, from_ns); i < thread->count; i++) {
		struct result_thread_sample *sample = RESULT_PUSH(result->threads.samples);

		if (!sample)
			return -ENOMEM;
		*sample = (struct result_thread_sample){
			.tid = entry->tid,
			.time_ns = KNOWN(thread->samples[i].time_ns),
			.running_ns = KNOWN(thread->samples[i].running_ns),
			.waiting_ns = KNOWN(thread->samples[i].waiting_ns),
		};
	}
	return 0;
}

int threads_report(struct threads *threads, uint64_t from_ns, struct result *result) {
	int r = 0;

	if (!threads)
		return 0;
	(void)pthread_mutex_lock(&threads->lock);
	while (count_samples(threads, from_ns) > RESULT_MAX_SAMPLES)
		from_ns += NSEC_PER_SEC;
	FOREACH_ARRAY (thread, threads->list, threads->count) {
		/* Threads are named some time after they begin. */
		if (thread->fd >= 0)
			read_name(threads, thread);
		if (r == 0 && thread->count > 1)
			r = report_thread(thread, from_ns, result);
	}
	(void)pthread_mutex_unlock(&threads->lock);
	return r;
}
