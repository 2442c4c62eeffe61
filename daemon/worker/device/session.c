/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "common/sqtt.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/log.h"
#include "daemon/vgem_fence.h"
#include "daemon/worker/device/session.h"

#define GPU_LOCK_POLL_NS (10 * NSEC_PER_MSEC)
#define PROBE_POLL_NS (2 * NSEC_PER_MSEC)
#define RECOVERY_TRIES 2

struct instance_name instance_name(const struct pci_address *gpu) {
	struct instance_name name;

	(void)snprintf(name.text, sizeof(name.text), "sqttd-%s", gpu->text);
	return name;
}

void session_init(struct session *session, struct worker *worker, struct gpu *gpu) {
	*session = (struct session){
		.worker = worker,
		.gpu = gpu,
		/* Any other worker has waited once already, and has a caller to answer. */
		.patience = worker->order.task == TASK_CLEAN_UP
				    ? worker->order.config.service.gpu_timeout
				    : 0,
		.power = POWER_NONE,
		.borrowed.fd = -EBADF,
		.own.fd = -EBADF,
		.spare = {-EBADF, &session->spare_holdings},
	};
}

int session_adopt(struct session *session, int gpu_lock[static MESSAGE_FDS], struct error *error) {
	int r;

	memcpy(session->gpu_lock, gpu_lock, sizeof(session->gpu_lock));
	r = undo_log_map(gpu_lock[GPU_LOCK_UNDO_LOG], &session->undo_log, error);
	if (r < 0)
		return r;
	session->borrowed.held = &session->undo_log->borrowed;
	session->own.held = &session->undo_log->own;
	session->clocks.held = &session->undo_log->clocks;
	return 0;
}

int session_exclude_probes(struct worker *worker, struct error *error) {
	uint64_t deadline = now_ns(CLOCK_MONOTONIC) + worker->order.config.service.gpu_timeout;
	int fd, r;

	while ((fd = undo_log_lock_directory()) == -EWOULDBLOCK &&
	       now_ns(CLOCK_MONOTONIC) < deadline) {
		r = worker_pause(worker, PROBE_POLL_NS, error);
		if (r < 0)
			return r;
	}
	return fd < 0 ? error_errno(error, fd, "cannot lock %s", undo_log_directory()) : fd;
}

static int lock_gpu(struct session *session, struct message *ret, struct error *error) {
	struct worker *worker = session->worker;
	struct message question = MESSAGE(MESSAGE_GPU_LOCK, .gpu = session->gpu->node.pci);
	uint64_t deadline = now_ns(CLOCK_MONOTONIC) + worker->order.config.service.gpu_timeout +
			    10 * NSEC_PER_SEC;
	int r;

	while ((r = worker_ask(worker, &question, ret, error)) == -EAGAIN) {
		if (now_ns(CLOCK_MONOTONIC) > deadline)
			return FAILURE_BUSY;
		r = worker_pause(worker, GPU_LOCK_POLL_NS, error);
		if (r < 0)
			return r;
	}
	return r;
}

void session_shed_queue_marks(const struct session *session) {
	if (session->borrowed.fd >= 0 && session->gpu->driver.oldest >= KERNEL(6, 18, 0))
		safe_close(fcntl(session->borrowed.fd, F_DUPFD_CLOEXEC, 0));
}

int session_take(struct session *session, struct error *error) {
	struct message reply;
	int r;

	if (session->worker->order.task == TASK_CAPTURE && session->borrowed.fd < 0 &&
	    vgem_load(error) < 0)
		return FAILURE_UNSUPPORTED;
	r = lock_gpu(session, &reply, error);
	if (r < 0)
		return r;
	log_step("Locked GPU %s", session->gpu->node.pci.text);
	worker_enter(PHASE_PREPARING, 0);

	session->own.fd = session->clocks.fd = session->gpu->fd;
	r = session_adopt(session, reply.fds, error);
	if (r < 0)
		return r;
	/* A probe that begins from now on sees the lock, so only one that is under way matters. */
	safe_close(session_exclude_probes(session->worker, NULL));
	return power_open(&session->power, session->gpu, error);
}

static int save_power(struct session *session, struct error *error) {
	struct saved_power now;
	int r;

	r = power_save(session->gpu, &now, &session->lost_settings, error);
	if (r < 0)
		return r;
	log_step("The power level is '%s'", now.level);
	if (session->power.level < 0 && !streq(now.level, "auto"))
		return error_set(
			error, -EACCES,
			"the power level is '%s', and the service has no right to put that back",
			now.level);
	if (session->lost_settings && !session->worker->order.request.reset_clock_limits)
		return error_set(error, FAILURE_UNSUPPORTED,
				 "pinning the clocks would lose settings: %s. " POWER_LOSS_REMEDY,
				 session->lost_settings);
	session->undo_log->power = now;
	memcpy(session->level_before, now.level, sizeof(session->level_before));
	return 0;
}

int session_enter(struct session *session, enum clocks clocks, struct error *error) {
	struct message parked = MESSAGE(MESSAGE_PARKED);
	int r;

	/* A file that lies unread in a socket stays alive, and is not flushed by anyone's exit. */
	parked.fds[PARKED_OWN] = session->own.fd;
	parked.fds[PARKED_BORROWED] = session->borrowed.fd;
	r = channel_send(session->gpu_lock[GPU_LOCK_PARK_IN], &parked);
	if (r < 0)
		return error_errno(error, r, "cannot park the GPU files");
	r = drop_privileges(error);
	if (r < 0)
		return r;

	log_step("Dropped all privileges");

	/* On the target's file this would succeed even if the target held the VMID, and our release
	 * would then take it away. */
	r = drm_reserve_vmid(&session->own, error);
	if (r < 0)
		return r;
	r = drm_unreserve_vmid(&session->own, error);
	if (r < 0)
		return r;
	r = save_power(session, error);
	if (r < 0)
		return r;
	session->clocks_before = gpu_read_clocks(session->gpu);

	r = power_pin(&session->clocks, clocks, false, error);
	if (r != FAILURE_BUSY)
		return r;
	/* The level is another's, and writing it back would take it from them. */
	session->undo_log->power = (struct saved_power){0};
	/* Theirs is a profile level too, so a trace is safe for as long as they keep it. */
	session->clocks_free = session->worker->order.request.force;
	return session->clocks_free ? 0 : r;
}

/* It takes a new context, since one whose job has failed accepts no more. */
static int renew_recovery_context(struct session *session, struct drm_file *file,
				  struct error *error) {
	int r;

	r = drm_drain(file, HELD_RECOVERY_CONTEXT, session->patience, error);
	if (r < 0)
		return r;
	r = drm_release(file, HELD_RECOVERY_CONTEXT, error);
	if (r < 0)
		return r;
	r = drm_release(file, HELD_SCRATCH_BUFFER, error);
	if (r < 0)
		return r;
	r = drm_create_context(file, HELD_RECOVERY_CONTEXT, AMDGPU_CTX_PRIORITY_NORMAL, error);
	if (r < 0)
		return r;
	return file->held->reserved ? 0 : drm_reserve_vmid(file, error);
}

static int run_recovery(struct session *session, struct drm_file *file, struct error *error) {
	_cleanup_(pm4_done) struct pm4 stream = {0};
	_cleanup_(drm_buffer_unmap) struct drm_buffer buffer = {.object = HELD_SCRATCH_BUFFER,
								.domains = AMDGPU_GEM_DOMAIN_GTT};
	struct drm_job job = {"the recovery commands", AMDGPU_HW_IP_GFX,
			      .context = HELD_RECOVERY_CONTEXT};
	int r;

	r = sqtt_build_recovery(&session->gpu->chip, &stream, error);
	if (r < 0)
		return r;
	buffer.size = ALIGN_UP(stream.count * sizeof(uint32_t), 4 * KIB);

	r = renew_recovery_context(session, file, error);
	if (r < 0)
		return r;
	r = drm_create_buffers(file, &session->gpu->chip, &buffer, 1, error);
	if (r < 0)
		return r;

	memcpy(buffer.data, stream.dwords, stream.count * sizeof(uint32_t));
	job.address = buffer.address;
	job.dwords = stream.count;
	r = drm_submit(file, &job, error);
	if (r < 0)
		return r;
	return drm_wait(file, &job, session->worker->order.config.service.gpu_timeout, error);
}

/* A start that is still queued may run after the recovery, which must then run again. */
static int stop_through(struct session *session, struct drm_file *file, struct error *error) {
	bool queued = drm_drain(file, HELD_CONTEXT, 0, NULL) < 0;
	int r = 0;

	/* A second recovery would release the first one's buffer, which would wait for the queued
	 * job. */
	if (!queued || file->held->ids[HELD_SCRATCH_BUFFER] == 0)
		r = run_recovery(session, file, error);
	if (r < 0 || !queued)
		return r;
	r = drm_drain(file, HELD_CONTEXT, session->patience, error);
	return r < 0 ? r : run_recovery(session, file, error);
}

/* A file can refuse all submits, as after its owner was killed on Linux 6.17. A released VMID is
 * the next to be reserved, so the following file takes over the trace, and stops it. */
static int stop_hardware(struct session *session, struct error *error) {
	struct drm_file *files[] = {&session->borrowed, &session->own, &session->spare},
			*previous = NULL;
	int r = 0;

	for (size_t i = session->borrowed.held->reserved ? 0 : 1; i < ELEMENTSOF(files); i++) {
		if (files[i]->fd < 0)
			continue;
		r = previous ? drm_unreserve_vmid(previous, error) : 0;
		if (r < 0)
			return r;
		for (unsigned tries = 0; tries < RECOVERY_TRIES; tries++) {
			r = stop_through(session, files[i], error);
			if (r >= 0 || r == -ETIME)
				return r;
		}
		previous = files[i];
	}
	return r;
}

static int release_holdings(struct session *session, struct drm_file *file, struct error *error) {
	int r = drm_drain(file, HELD_CONTEXT, session->patience, error);

	return r < 0 ? r : drm_release_all(file, error);
}

int session_reset(struct session *session, struct error *error) {
	struct drm_file *files[] = {&session->borrowed, &session->own, &session->spare};
	int r = 0;

	worker_tell(&MESSAGE(MESSAGE_SIGNAL_FENCE));
	if (session->undo_log->tracing) {
		log_step("The hardware may still be tracing; stopping it");
		r = stop_hardware(session, error);
		if (r < 0)
			return r;
		session->undo_log->tracing = false;
	}
	for (size_t i = 0; i < ELEMENTSOF(files); i++) {
		int k = release_holdings(session, files[i], error);

		r = k < 0 ? k : r;
	}
	return r;
}

int session_return(struct session *session, struct error *error) {
	int r = session->undo_log ? session_reset(session, error) : 0;

	/* Closing would wait for the stuck job without end. At exit, the kernel gives up. */
	if (r == -ETIME) {
		gpu_abandon(session->gpu);
		return r;
	}
	session->borrowed.fd = safe_close(session->borrowed.fd);
	session->spare.fd = safe_close(session->spare.fd);
	if (r < 0 || !session->undo_log)
		return r;
	r = power_restore(&session->power, &session->clocks, &session->undo_log->power, error);
	if (r < 0)
		return r;
	/* Reading the message without room for descriptors drops the parked files without a flush.
	 */
	(void)recv(session->gpu_lock[GPU_LOCK_PARK_OUT], (char[1]){0}, 1, MSG_DONTWAIT);
	return 0;
}

void session_unlock(struct session *session) {
	(void)munmap(session->undo_log, sizeof(*session->undo_log));
	for (size_t i = 0; i < MESSAGE_FDS; i++)
		safe_close(session->gpu_lock[i]);
	power_close(&session->power);
	session_init(session, session->worker, session->gpu);
	worker_tell(&MESSAGE(MESSAGE_GPU_UNLOCK));
}
