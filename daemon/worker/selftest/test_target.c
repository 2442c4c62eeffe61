/* SPDX-License-Identifier: MIT */
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/dispatch.h"
#include "daemon/worker/selftest/test_target.h"
#include "daemon/worker/worker.h"

#define STREAM_ROOM (4 * KIB)

struct word {
	int code, fd;
	uint64_t address;
	struct error error;
};

int work_prepare(struct work *work, int fd, const struct chip *chip, uint64_t timeout_ns,
		 struct error *error) {
	uint64_t offset = dispatch_buffer_size(WORK_GROUPS);
	int r;

	*work = (struct work){
		.file = {fd, &work->holdings},
		.buffer = {HELD_SCRATCH_BUFFER, offset + ELEMENTSOF(work->jobs) * STREAM_ROOM,
			   AMDGPU_GEM_DOMAIN_GTT},
		.timeout_ns = timeout_ns,
	};
	r = drm_create_context(&work->file, HELD_CONTEXT, AMDGPU_CTX_PRIORITY_NORMAL, error);
	if (r >= 0)
		r = drm_create_buffers(&work->file, chip, &work->buffer, 1, error);
	if (r < 0)
		return r;
	dispatch_fill_buffer(chip, work->buffer.data, WORK_GROUPS);

	for (enum work_queue queue = WORK_GFX; queue <= WORK_COMPUTE;
	     queue++, offset += STREAM_ROOM) {
		_cleanup_(pm4_done) struct pm4 stream = {0};

		r = dispatch_build(chip, work->buffer.address, WORK_GROUPS, queue == WORK_COMPUTE,
				   &stream, error);
		if (r < 0)
			return r;
		assert(stream.count * sizeof(uint32_t) <= STREAM_ROOM);
		memcpy((char *)work->buffer.data + offset, stream.dwords,
		       stream.count * sizeof(uint32_t));
		work->jobs[queue] = (struct drm_job){"the test dispatch",
						     queue == WORK_COMPUTE ? AMDGPU_HW_IP_COMPUTE
									   : AMDGPU_HW_IP_GFX,
						     work->buffer.address + offset, stream.count};
	}
	return 0;
}

int work_run(struct work *work, enum work_queue queue, struct error *error) {
	struct drm_job *job = &work->jobs[queue == WORK_COMPUTE ? WORK_COMPUTE : WORK_GFX];
	struct holdings urgent = work->holdings;
	struct drm_file file = work->file;
	int r = 0;

	if (queue == WORK_HIGH_PRIORITY) {
		urgent.ids[HELD_CONTEXT] = 0;
		file.held = &urgent;
		r = drm_create_context(&file, HELD_CONTEXT, AMDGPU_CTX_PRIORITY_HIGH, error);
	}
	if (r >= 0)
		r = drm_submit(&file, job, error);
	if (r >= 0)
		r = drm_wait(&file, job, work->timeout_ns, error);
	if (queue == WORK_HIGH_PRIORITY)
		(void)drm_release(&file, HELD_CONTEXT, NULL);
	return r;
}

void work_done(struct work *work) {
	drm_buffer_unmap(&work->buffer);
	if (work->file.held)
		(void)drm_release_all(&work->file, NULL);
}

__attribute__((noreturn)) static void serve(int channel, struct gpu *gpu, uint64_t timeout_ns) {
	struct word word = {0};
	enum work_queue queue;
	struct work work = {0};

	safe_close(CHANNEL_FD);
	gpu_close(gpu);
	word.code = word.fd = gpu_open_file(&gpu->node, &word.error);
	if (word.code >= 0)
		word.code = work_prepare(&work, word.fd, &gpu->chip, timeout_ns, &word.error);
	word.address = work.buffer.address;

	while (send(channel, &word, sizeof(word), MSG_NOSIGNAL) > 0 &&
	       recv(channel, &queue, sizeof(queue), 0) == sizeof(queue)) {
		word.code = drop_privileges(&word.error);
		if (word.code >= 0)
			word.code = work_run(&work, queue, &word.error);
	}
	_exit(EXIT_SUCCESS);
}

static int hear(struct test_target *test_target, struct error *error) {
	struct word word;

	if (recv(test_target->channel, &word, sizeof(word), 0) != sizeof(word))
		return error_set(error, -ECHILD, "the test process died");
	if (word.code < 0)
		return error_set(error, word.code, "%s", word.error.message);
	test_target->fd = word.fd;
	test_target->address = word.address;
	return 0;
}

int test_target_start(struct test_target *test_target, struct gpu *gpu, uint64_t timeout_ns,
		      struct error *error) {
	int ends[2], r;

	r = channel_new(ends);
	if (r < 0)
		return error_errno(error, r, "cannot start the test process");
	*test_target = (struct test_target){.pid = fork(), .channel = ends[0]};
	if (test_target->pid == 0) {
		safe_close(ends[0]);
		serve(ends[1], gpu, timeout_ns);
	}
	safe_close(ends[1]);
	if (test_target->pid < 0)
		return error_errno(error, -errno, "cannot start the test process");
	return hear(test_target, error);
}

int test_target_run(struct test_target *test_target, enum work_queue queue, struct error *error) {
	(void)send(test_target->channel, &queue, sizeof(queue), MSG_NOSIGNAL);
	return hear(test_target, error);
}

void test_target_end(struct test_target *test_target) {
	if (test_target->channel >= 0)
		(void)shutdown(test_target->channel, SHUT_RDWR);
	safe_close(test_target->channel);
	if (test_target->pid > 0)
		(void)waitpid(test_target->pid, NULL, 0);
	*test_target = TEST_TARGET_NONE;
}
