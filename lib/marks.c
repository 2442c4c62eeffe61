/* SPDX-License-Identifier: MIT */
#include "lib/marks.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "common/marks.h"
#include "common/util/io.h"
#include "lib/sqttd.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct mark_ring *ring;
static int ring_fd = -EBADF;
static __thread uint32_t own_tid;

/* A child's marks must not pass for its parent's. */
static void forget_ring(void) {
	if (ring)
		(void)munmap(TAKE_PTR(ring), sizeof(*ring));
	ring_fd = safe_close(ring_fd);
	own_tid = 0;
	once = (pthread_once_t)PTHREAD_ONCE_INIT;
}

__attribute__((constructor)) static void watch_forks(void) {
	(void)pthread_atfork(NULL, NULL, forget_ring);
}

static void create_ring(void) {
	_cleanup_close_ int fd = memfd_create(MARKS_NAME, MFD_CLOEXEC);
	void *memory =
		fd < 0 || ftruncate(fd, sizeof(*ring)) < 0
			? MAP_FAILED
			: mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return;
	ring = memory;
	ring->magic = MARKS_MAGIC;
	ring_fd = TAKE_FD(fd);
}

void marks_prepare(void) {
	(void)pthread_once(&once, create_ring);
}

static void mark(enum mark_kind kind, const void *payload, size_t size) {
	marks_prepare();
	if (!ring)
		return;

	uint64_t number = __atomic_fetch_add(&ring->count, 1, __ATOMIC_ACQ_REL);
	struct mark_record *record = &ring->records[number % MARKS_CAPACITY];

	own_tid = own_tid ?: (uint32_t)gettid();
	record->time_ns = now_ns(CLOCK_MONOTONIC);
	record->tid = own_tid;
	record->kind = kind;
	memset(record->name, 0, sizeof(record->name));
	memcpy(record->name, payload, size);
	__atomic_store_n(&record->sequence, number + 1, __ATOMIC_RELEASE);
}

void sqttd_frame(uint64_t number) {
	mark(MARK_FRAME, &number, sizeof(number));
}

void sqttd_push(const char *name) {
	const char *text = name ?: "";

	mark(MARK_PUSH, text, strnlen(text, sizeof(ring->records->name)));
}

void sqttd_pop(void) {
	mark(MARK_POP, "", 0);
}
