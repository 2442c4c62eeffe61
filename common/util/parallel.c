/* SPDX-License-Identifier: MIT */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "common/util/parallel.h"

#define MAX_THREADS 64

struct loop {
	size_t count;
	int (*work)(void *userdata, size_t index);
	void *userdata;
	atomic_size_t next;
	atomic_int result;
};

unsigned parallel_cpus(void) {
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? (unsigned)CPU_COUNT(&cpus) : 1;
}

static void *run_loop(void *userdata) {
	struct loop *loop = userdata;

	for (size_t i = loop->next++; i < loop->count && loop->result == 0; i = loop->next++) {
		int r = loop->work(loop->userdata, i);
		if (r < 0)
			loop->result = r;
	}
	return NULL;
}

int parallel_for(size_t count, unsigned threads, int (*work)(void *userdata, size_t index),
		 void *userdata) {
	struct loop loop = {.count = count, .work = work, .userdata = userdata};
	pthread_t others[MAX_THREADS];
	size_t started = 0;

	if (threads == 0)
		threads = parallel_cpus();
	/* The share of a thread that cannot be started falls to the others. */
	while (started + 1 < MIN(count, MIN(threads, MAX_THREADS)) &&
	       pthread_create(&others[started], NULL, run_loop, &loop) == 0)
		started++;
	run_loop(&loop);
	while (started > 0)
		(void)pthread_join(others[--started], NULL);
	return loop.result;
}
