/* SPDX-License-Identifier: MIT */
#include <amdgpu_drm.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <xf86drm.h>
#ifdef __x86_64__
#include <smmintrin.h>
#endif

#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/log.h"
#include "daemon/worker/target/buffers.h"
#include "daemon/worker/target/process.h"

#define MAX_MAPS_SIZE (64 * MIB)

#define MAX_HANDLE (UINT32_C(1) << 17)
/* Handles are given out lowest first, so the search ends after so many that are unused. */
#define MAX_HANDLE_GAP 1024
/* An ioctl that takes the file over from the target sleeps for an RCU grace period, and so does
 * the target's next. The other threads finish meanwhile, so the target pays once, not each time. */
#define PROBE_THREADS 8

void buffers_done(struct target_buffers *buffers) {
	free(buffers->list);
	*buffers = (struct target_buffers){0};
}

static int add_buffer(struct target_buffers *buffers, const struct target_buffer *buffer) {
	if (!ARRAY_GROW(buffers->list, buffers->capacity, buffers->count + 1))
		return -ENOMEM;
	buffers->list[buffers->count++] = *buffer;
	return 0;
}

/* A line is "START-END rw-s OFFSET DEVICE INODE PATH". ROCm maps VRAM that is beyond the CPU's
 * reach without access rights, and reading it would move it. */
static bool parse_mapping(const char *line, const char *node, struct target_buffer *ret) {
	char *rest;
	uint64_t start = strtoull(line, &rest, 16), end;

	if (*rest != '-' || !streq(strchr(line, '/') ?: "", node))
		return false;
	end = strtoull(rest + 1, &rest, 16);
	if (!startswith(rest, " r"))
		return false;
	*ret = (struct target_buffer){.size = end - start,
				      .offset = strtoull(strchrnul(rest + 1, ' '), NULL, 16)};
	return true;
}

int buffers_list_mapped(struct target_buffers *buffers, int fd, int maps) {
	_cleanup_free_ char *text = NULL;
	char node[256] = "", *rest, *line;
	int r;

	if (readlink(process_path(getpid(), "fd/%d", fd).text, node, sizeof(node) - 1) < 0)
		return -errno;
	(void)lseek(maps, 0, SEEK_SET);
	r = read_all(maps, MAX_MAPS_SIZE, &text, NULL);
	if (r < 0)
		return r;
	for (rest = text; (line = strsep(&rest, "\n"));) {
		struct target_buffer buffer;

		if (parse_mapping(line, node, &buffer) && add_buffer(buffers, &buffer) < 0)
			return -ENOMEM;
	}
	log_step("The target has %zu GPU buffers mapped", buffers->count);
	return 0;
}

struct probe {
	int fd;
	uint64_t max_size;
	_Atomic uint32_t next, last_used;
	/* By handle. */
	struct target_buffer *found;
};

/* Says whether the handle is in use. Both ioctls hold the buffer, so the target may close it at any
 * time. */
static bool probe_handle(struct probe *probe, uint32_t handle) {
	struct drm_amdgpu_gem_create_in info = {0};
	struct drm_amdgpu_gem_op question = {handle, AMDGPU_GEM_OP_GET_GEM_CREATE_INFO,
					     (uintptr_t)&info};
	union drm_amdgpu_gem_mmap mapping = {.in.handle = handle};

	if (drmIoctl(probe->fd, DRM_IOCTL_AMDGPU_GEM_OP, &question) < 0)
		return false;
	if (info.domains & AMDGPU_GEM_DOMAIN_VRAM && info.bo_size <= probe->max_size &&
	    !(info.domain_flags & AMDGPU_GEM_CREATE_NO_CPU_ACCESS) &&
	    drmIoctl(probe->fd, DRM_IOCTL_AMDGPU_GEM_MMAP, &mapping) == 0)
		probe->found[handle] =
			(struct target_buffer){handle, info.bo_size, mapping.out.addr_ptr};
	return true;
}

static void *probe_handles(void *userdata) {
	struct probe *probe = userdata;
	uint32_t handle;

	while ((handle = probe->next++) < MAX_HANDLE &&
	       handle <= probe->last_used + MAX_HANDLE_GAP) {
		uint32_t last = probe->last_used;

		if (!probe_handle(probe, handle))
			continue;
		while (last < handle &&
		       !atomic_compare_exchange_weak(&probe->last_used, &last, handle))
			;
	}
	return NULL;
}

int buffers_probe(struct target_buffers *buffers, int fd, uint64_t max_size) {
	_cleanup_free_ struct target_buffer *found = calloc(MAX_HANDLE, sizeof(*found));
	struct probe probe = {.fd = fd, .max_size = max_size, .next = 1, .found = found};
	pthread_t threads[PROBE_THREADS - 1];
	size_t started = 0;
	uint64_t began;

	if (!found)
		return -ENOMEM;
	began = log_call_begin("fd %d: AMDGPU_GEM_OP and AMDGPU_GEM_MMAP for each handle", fd);
	while (started < ELEMENTSOF(threads) &&
	       pthread_create(&threads[started], NULL, probe_handles, &probe) == 0)
		started++;
	probe_handles(&probe);
	while (started > 0)
		(void)pthread_join(threads[--started], NULL);
	log_call_end(began, probe.last_used, "the last in use");

	FOREACH_ARRAY (buffer, found, probe.last_used + 1)
		if (buffer->handle != 0 && add_buffer(buffers, buffer) < 0)
			return -ENOMEM;
	return 0;
}

int buffers_recheck(struct target_buffers *buffers, int fd) {
	_cleanup_(buffers_done) struct target_buffers now = {0};
	size_t i = 0;
	int r;

	r = buffers_probe(&now, fd, UINT64_MAX);
	if (r < 0)
		return r;
	FOREACH_ARRAY (buffer, buffers->list, buffers->count) {
		while (i < now.count && now.list[i].handle < buffer->handle)
			i++;
		if (i == now.count || now.list[i].handle != buffer->handle ||
		    now.list[i].offset != buffer->offset || now.list[i].size != buffer->size)
			buffer->handle = 0;
	}
	return 0;
}

#ifdef __x86_64__
/* VRAM is not cached, and only this instruction fetches whole lines of it. */
__attribute__((target("sse4.1"))) static size_t stream_load(char *to, char *from, size_t size) {
	size_t done = 0;

	for (; size - done >= sizeof(__m128i); done += sizeof(__m128i))
		_mm_storeu_si128((__m128i_u *)(to + done),
				 _mm_stream_load_si128((__m128i *)(from + done)));
	return done;
}
#endif

/* It is not inlined, so that a jump out of it clobbers nothing of its caller's. */
__attribute__((noinline)) static void copy_uncached(char *to, char *from, size_t size) {
	size_t done = 0;

#ifdef __x86_64__
	if (__builtin_cpu_supports("sse4.1") && (uintptr_t)from % sizeof(__m128i) == 0)
		done = stream_load(to, from, size);
#endif
	memcpy(to + done, from + done, size - done);
}

static sigjmp_buf after_fault;

static void on_fault(int number) {
	siglongjmp(after_fault, 1);
}

/* The kernel raises SIGBUS for a buffer that it cannot bring within the CPU's reach. */
static int copy_guarded(char *to, char *from, size_t size) {
	struct sigaction before;
	volatile int r = -EIO;

	(void)sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_fault}, &before);
	if (sigsetjmp(after_fault, true) == 0) {
		copy_uncached(to, from, size);
		r = 0;
	}
	(void)sigaction(SIGBUS, &before, NULL);
	return r;
}

int buffer_read(int fd, uint64_t buffer_offset, uint64_t start, void *data, size_t size) {
	/* A mapping has to begin where the buffer does. */
	char *mapping =
		LOG_CALL(mmap(NULL, start + size, PROT_READ, MAP_SHARED, fd, (off_t)buffer_offset),
			 "fd %d: mmap to read %zu bytes of a buffer of the target's", fd, size);
	int r;

	if (mapping == MAP_FAILED)
		return -errno;
	r = copy_guarded(data, mapping + start, size);
	(void)munmap(mapping, start + size);
	return r;
}
