/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "common/util/io.h"
#include "common/util/units.h"
#include "daemon/worker/capture/tracer.h"

#define POLL_NS (100 * NSEC_PER_USEC)
#define STOP_TRIES 3

static uint64_t gpu_timeout(const struct tracer *tracer) {
	return tracer->session->worker->order.config.service.gpu_timeout;
}

static uint64_t stream_room(const struct pm4 *stream) {
	return ALIGN_UP(stream->count * sizeof(uint32_t), 4 * KIB);
}

/* Puts the two streams behind the plan's part of the host buffer. Before that exists, it only gives
 * the size, which does not depend on addresses. */
static int write_streams(struct tracer *tracer, uint64_t *ret_size, struct error *error) {
	_cleanup_(pm4_done) struct pm4 start = {0}, stop = {0};
	const struct drm_buffer *host = &tracer->buffers[TRACER_HOST];
	int r;

	r = sqtt_build_start(&tracer->plan, &start, error);
	if (r >= 0)
		r = sqtt_build_stop(&tracer->plan, &stop, error);
	if (r < 0)
		return r;

	uint64_t start_offset = tracer->plan.host_size;
	uint64_t stop_offset = start_offset + stream_room(&start);

	*ret_size = stop_offset + stream_room(&stop);
	if (!host->data)
		return 0;
	assert(*ret_size <= host->size);
	memcpy((char *)host->data + start_offset, start.dwords, start.count * sizeof(uint32_t));
	memcpy((char *)host->data + stop_offset, stop.dwords, stop.count * sizeof(uint32_t));
	tracer->start = (struct drm_job){"the start of the trace", AMDGPU_HW_IP_GFX,
					 host->address + start_offset, start.count};
	tracer->stop = (struct drm_job){"the stop of the trace", AMDGPU_HW_IP_GFX,
					host->address + stop_offset, stop.count};
	return 0;
}

int tracer_prepare(struct tracer *tracer, struct session *session, struct drm_file *file,
		   const struct sqtt_settings *settings, struct error *error) {
	const struct chip *chip = &session->gpu->chip;
	struct drm_buffer *device = &tracer->buffers[TRACER_DEVICE];
	struct drm_buffer *host = &tracer->buffers[TRACER_HOST];
	struct sqtt_plan *plan = &tracer->plan;
	uint64_t size;
	int r;

	*tracer = (struct tracer){.session = session, .file = file};
	r = sqtt_plan_init(plan, chip, settings, error);
	if (r < 0)
		return r;
	plan->device_va = plan->host_va = 4 * GIB;
	r = write_streams(tracer, &size, error);
	if (r < 0)
		return r;

	/* An APU's VRAM is a small share of the same memory, and often full. */
	*device = (struct drm_buffer){
		HELD_DEVICE_BUFFER, plan->device_size,
		AMDGPU_GEM_DOMAIN_VRAM | (chip->integrated ? AMDGPU_GEM_DOMAIN_GTT : 0),
		AMDGPU_GEM_CREATE_VRAM_CLEARED |
			(plan->copies ? AMDGPU_GEM_CREATE_NO_CPU_ACCESS
				      : AMDGPU_GEM_CREATE_CPU_ACCESS_REQUIRED)};
	*host = (struct drm_buffer){HELD_HOST_BUFFER, size, AMDGPU_GEM_DOMAIN_GTT};

	/* Mapping after reserving makes the start need a flush, and only with one does the kernel
	 * point the counter ring at our VMID. */
	r = drm_create_context(file, HELD_CONTEXT, AMDGPU_CTX_PRIORITY_NORMAL, error);
	if (r >= 0)
		r = drm_reserve_vmid(file, error);
	if (r >= 0)
		r = drm_create_buffers(file, chip, tracer->buffers, TRACER_BUFFERS, error);
	if (r < 0)
		return r;

	plan->device_va = device->address;
	plan->host_va = host->address;
	sqtt_clear_results(host->data);
	return write_streams(tracer, &size, error);
}

int tracer_hold_stop(struct tracer *tracer, uint64_t longest_ns, struct error *error) {
	struct message reply;
	int r;

	assert(tracer->file != &tracer->session->borrowed);
	r = worker_ask(tracer->session->worker, &MESSAGE(MESSAGE_CREATE_FENCE, .value = longest_ns),
		       &reply, error);
	if (r < 0)
		return r;
	tracer->stop.waits_for_fence = true;
	tracer->stop.fence = reply.fds[0];
	return 0;
}

bool tracer_reaches(const struct tracer *tracer, enum sqtt_step step, uint64_t timeout_ns) {
	uint64_t start = now_ns(CLOCK_MONOTONIC);

	while (!sqtt_reached(tracer->buffers[TRACER_HOST].data, step)) {
		uint64_t waited = now_ns(CLOCK_MONOTONIC) - start;

		if (waited > timeout_ns)
			return false;
		(void)nanosleep(
			&(struct timespec){0, (long)CLAMP(waited / 8, POLL_NS, 100 * POLL_NS)},
			NULL);
	}
	return true;
}

static int timed_submit(struct tracer *tracer, struct drm_job *job, struct span *ret_call,
			struct error *error) {
	int r;

	ret_call->start_ns = now_ns(CLOCK_MONOTONIC);
	r = drm_submit(tracer->file, job, error);
	ret_call->end_ns = now_ns(CLOCK_MONOTONIC);
	return r;
}

/* Any context tells of a reset, so the borrowed file is spared the question. */
static int check_reset(struct tracer *tracer, struct error *error) {
	union drm_amdgpu_ctx_out answer = {0};

	if (drm_ask_context(&tracer->session->clocks, AMDGPU_CTX_OP_QUERY_STATE2, 0, &answer) >=
		    0 &&
	    answer.state.flags & AMDGPU_CTX_QUERY2_FLAGS_RESET)
		return error_set(error, -ECANCELED, "the GPU was reset during the capture");
	return 0;
}

int tracer_start(struct tracer *tracer, struct error *error) {
	struct session *session = tracer->session;
	int r;

	r = gpu_count_evictions(session->gpu, &tracer->evictions_before, error);
	if (r >= 0)
		r = gpu_calibrate(session->gpu, &tracer->calibrations[0], error);
	if (r < 0)
		return r;

	session->undo_log->tracing = true;
	r = timed_submit(tracer, &tracer->start, &tracer->start_call, error);
	session->undo_log->tracing = r >= 0;
	if (r >= 0 && tracer->stop.waits_for_fence)
		r = drm_submit(tracer->file, &tracer->stop, error);
	if (r >= 0 && !tracer_reaches(tracer, SQTT_STARTED, gpu_timeout(tracer)))
		r = error_set(error, -ETIME, "the GPU did not start the trace within %s",
			      format_duration(gpu_timeout(tracer)).text);
	if (r < 0)
		(void)check_reset(tracer, error);
	return r;
}

static int run_stop(struct tracer *tracer, struct error *error) {
	int r = 0;

	if (tracer->stop.waits_for_fence) {
		tracer->stop_call.start_ns = tracer->stop_call.end_ns = now_ns(CLOCK_MONOTONIC);
		worker_tell(&MESSAGE(MESSAGE_SIGNAL_FENCE));
	} else {
		/* After a reset, the stop would act on blocks that are no longer set up. */
		r = check_reset(tracer, error);
		if (r < 0)
			return r;
		/* The kernel runs short of memory for a submit now and then. */
		for (unsigned tries = 0; tries < STOP_TRIES && (tries == 0 || r == -ENOMEM);
		     tries++)
			r = timed_submit(tracer, &tracer->stop, &tracer->stop_call, error);
	}
	if (r >= 0)
		r = drm_wait(tracer->file, &tracer->stop, gpu_timeout(tracer), error);
	if (r < 0)
		return r;
	if (!sqtt_reached(tracer->buffers[TRACER_HOST].data, SQTT_STOPPED))
		return error_set(error, -EBADMSG, "the stop of the trace ran, but left no results");
	return 0;
}

static const void *copy_part(struct tracer *tracer, const void *part, size_t size) {
	size_t offset = (size_t)((const char *)part - (char *)tracer->buffers[TRACER_DEVICE].data);

	return memcpy((char *)tracer->copy + offset, part, size);
}

static int copy_out(struct tracer *tracer, struct error *error) {
	struct sqtt_trace *trace = &tracer->trace;

	tracer->copy = malloc(tracer->plan.device_size);
	if (!tracer->copy)
		return error_oom(error);
	for (unsigned i = 0; i < trace->n_engines; i++)
		trace->engines[i].data =
			copy_part(tracer, trace->engines[i].data, trace->engines[i].size);
	if (trace->ring)
		trace->ring =
			copy_part(tracer, trace->ring, tracer->plan.settings.counters->ring_size);
	drm_buffer_unmap(&tracer->buffers[TRACER_DEVICE]);
	return 0;
}

int tracer_stop(struct tracer *tracer, struct error *error) {
	struct session *session = tracer->session;
	uint64_t evictions;
	int r, reset;

	r = run_stop(tracer, error);
	reset = check_reset(tracer, error);
	if (r < 0 || reset < 0)
		return reset < 0 ? reset : r;
	session->undo_log->tracing = false;

	r = gpu_calibrate(session->gpu, &tracer->calibrations[1], error);
	if (r >= 0)
		r = gpu_count_evictions(session->gpu, &evictions, error);
	if (r >= 0)
		r = sqtt_get_trace(&tracer->plan, tracer->buffers[TRACER_HOST].data,
				   tracer->buffers[TRACER_DEVICE].data, &tracer->trace, error);
	if (r < 0)
		return r;
	tracer->evicted = !tracer->stop.waits_for_fence && evictions != tracer->evictions_before;
	return tracer->plan.copies ? 0 : copy_out(tracer, error);
}

void tracer_done(struct tracer *tracer) {
	for (size_t i = 0; i < TRACER_BUFFERS; i++)
		drm_buffer_unmap(&tracer->buffers[i]);
	if (tracer->stop.waits_for_fence)
		safe_close(tracer->stop.fence);
	free(tracer->copy);
	*tracer = (struct tracer){0};
}
