/* SPDX-License-Identifier: MIT */
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/worker/selftest/test_target.h"
#include "daemon/worker/worker.h"

#define STREAM_ROOM (4 * KIB)

struct reply {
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
	if (r < 0)
		return r;
	r = drm_create_buffers(&work->file, chip, &work->buffer, 1, error);
	if (r < 0)
		return r;
	dispatch_fill_buffer(chip, work->buffer.data, WORK_GROUPS);

	for (enum dispatch_style style = 0; style < DISPATCH_STYLE_COUNT;
	     style++, offset += STREAM_ROOM) {
		_cleanup_(pm4_done) struct pm4 stream = {0};

		r = dispatch_build(chip, work->buffer.address, WORK_GROUPS, style, &stream, error);
		if (r < 0)
			return r;
		assert(stream.count * sizeof(uint32_t) <= STREAM_ROOM);
		memcpy((char *)work->buffer.data + offset, stream.dwords,
		       stream.count * sizeof(uint32_t));
		work->jobs[style] = (struct drm_job){
			"the test dispatch",
			style == DISPATCH_COMPUTE_RING ? AMDGPU_HW_IP_COMPUTE : AMDGPU_HW_IP_GFX,
			work->buffer.address + offset, stream.count};
	}
	return 0;
}

int work_run(struct work *work, enum dispatch_style style, struct error *error) {
	int r = drm_submit(&work->file, &work->jobs[style], error);

	return r < 0 ? r : drm_wait(&work->file, &work->jobs[style], work->timeout_ns, error);
}

void work_done(struct work *work) {
	drm_buffer_unmap(&work->buffer);
	if (work->file.held)
		(void)drm_release_all(&work->file, NULL);
}

__attribute__((noreturn)) static void serve(int channel, struct gpu *gpu, uint64_t timeout_ns) {
	struct reply reply = {0};
	enum dispatch_style style;
	struct work work = {0};

	safe_close(CHANNEL_FD);
	gpu_close(gpu);
	reply.code = reply.fd = gpu_open_file(&gpu->node, &reply.error);
	if (reply.code >= 0)
		reply.code = work_prepare(&work, reply.fd, &gpu->chip, timeout_ns, &reply.error);
	reply.address = work.buffer.address;

	while (send(channel, &reply, sizeof(reply), MSG_NOSIGNAL) > 0 &&
	       recv(channel, &style, sizeof(style), 0) == sizeof(style)) {
		reply.code = drop_privileges(&reply.error);
		reply.code = reply.code < 0 ? reply.code : work_run(&work, style, &reply.error);
	}
	_exit(EXIT_SUCCESS);
}

static int receive_reply(struct test_target *test_target, struct error *error) {
	struct reply reply;

	if (recv(test_target->channel, &reply, sizeof(reply), 0) != sizeof(reply))
		return error_set(error, -ECHILD, "the test process died");
	if (reply.code < 0)
		return error_set(error, reply.code, "%s", reply.error.message);
	test_target->fd = reply.fd;
	test_target->address = reply.address;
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
	return receive_reply(test_target, error);
}

int test_target_run(struct test_target *test_target, enum dispatch_style style,
		    struct error *error) {
	(void)send(test_target->channel, &style, sizeof(style), MSG_NOSIGNAL);
	return receive_reply(test_target, error);
}

void test_target_end(struct test_target *test_target) {
	if (test_target->channel >= 0)
		(void)shutdown(test_target->channel, SHUT_RDWR);
	safe_close(test_target->channel);
	if (test_target->pid > 0)
		(void)waitpid(test_target->pid, NULL, 0);
	*test_target = TEST_TARGET_NONE;
}
