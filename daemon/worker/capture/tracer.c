/* SPDX-License-Identifier: MIT */
#include <string.h>
#include <sys/mman.h>

#include "common/util/io.h"
#include "common/util/units.h"
#include "daemon/log.h"
#include "daemon/worker/capture/tracer.h"

#define POLL_NS (100 * NSEC_PER_USEC)
#define SUBMIT_TRIES 3
/* A copy is one range for each engine and one for the ring. From GFX11 a packet of 28 bytes moves
 * less than 32 KiB. */
#define MAX_RANGES (CHIP_MAX_ENGINES + 1)
#define COPY_STREAM_ROOM (SQTT_MAX_COPY / KIB)
/* A copy holds the gfx ring. The first shows the link's speed, and later ones are sized to take
 * about this long. */
#define WANTED_COPY_NS (50 * NSEC_PER_MSEC)

static uint64_t gpu_timeout(const struct tracer *tracer) {
	return tracer->session->worker->order.config.service.gpu_timeout;
}

static uint64_t stream_room(const struct pm4 *stream) {
	return ALIGN_UP(stream->count * sizeof(uint32_t), 4 * KIB);
}

/* Puts the streams behind the plan's part of the host buffer. Before that exists, it only gives
 * the size, which does not depend on addresses. */
static int write_streams(struct tracer *tracer, uint64_t *ret_size, struct error *error) {
	const struct {
		int (*build)(const struct sqtt_plan *plan, struct pm4 *ret, struct error *error);
		struct drm_job *job;
		const char *name;
	} streams[] = {
		{sqtt_build_start, &tracer->start, "the start of the trace"},
		{sqtt_build_stop, &tracer->stop, "the stop of the trace"},
		{sqtt_build_renewal, &tracer->renewal, "the renewal of the trace"},
	};
	const struct drm_buffer *host = &tracer->buffers[TRACER_HOST];
	uint64_t offset = tracer->plan.host_size;

	FOREACH_ARRAY (entry, streams, ELEMENTSOF(streams) - !tracer->plan.settings.thin) {
		_cleanup_(pm4_done) struct pm4 stream = {0};
		int r = entry->build(&tracer->plan, &stream, error);

		if (r < 0)
			return r;
		if (host->data) {
			assert(offset + stream_room(&stream) <= host->size);
			memcpy((char *)host->data + offset, stream.dwords,
			       stream.count * sizeof(uint32_t));
		}
		*entry->job = (struct drm_job){entry->name, AMDGPU_HW_IP_GFX,
					       host->address + offset, stream.count};
		offset += stream_room(&stream);
	}
	tracer->copy_streams_offset = offset;
	*ret_size =
		offset + (tracer->plan.readback != SQTT_READ_IN_PLACE ? 2 * COPY_STREAM_ROOM : 0);
	return 0;
}

int tracer_prepare(struct tracer *tracer, struct session *session, struct drm_file *file,
		   const struct sqtt_settings *settings, struct error *error) {
	const struct chip *chip = &session->gpu->chip;
	struct drm_buffer *device = &tracer->buffers[TRACER_DEVICE];
	struct drm_buffer *host = &tracer->buffers[TRACER_HOST];
	struct sqtt_plan *plan = &tracer->plan;
	uint64_t size, before;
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
		AMDGPU_GEM_DOMAIN_VRAM |
			(chip->integrated || settings->may_use_gtt ? AMDGPU_GEM_DOMAIN_GTT : 0),
		AMDGPU_GEM_CREATE_VRAM_CLEARED | (plan->readback != SQTT_READ_IN_PLACE
							  ? AMDGPU_GEM_CREATE_NO_CPU_ACCESS
							  : AMDGPU_GEM_CREATE_CPU_ACCESS_REQUIRED)};
	*host = (struct drm_buffer){HELD_HOST_BUFFER, size, AMDGPU_GEM_DOMAIN_GTT};

	tracer->copy = aligned_alloc(SQTT_BUFFER_ALIGNMENT, plan->device_size);
	if (!tracer->copy)
		return error_oom(error);

	/* The buffers are mapped after the VMID is reserved, so that the start needs a flush. Only
	 * with a flush does the kernel point the counter ring at our VMID. */
	r = drm_create_context(file, HELD_CONTEXT, AMDGPU_CTX_PRIORITY_NORMAL, error);
	if (r < 0)
		return r;
	r = drm_reserve_vmid(file, error);
	if (r < 0)
		return r;
	before = now_ns(CLOCK_MONOTONIC);
	r = drm_create_buffers(file, chip, tracer->buffers, TRACER_BUFFERS, error);
	if (r < 0)
		return r;
	tracer->cost.allocation_ns = now_ns(CLOCK_MONOTONIC) - before;

	plan->device_va = device->address;
	plan->host_va = host->address;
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
	const struct drm_buffer *host = &tracer->buffers[TRACER_HOST];
	const char *kind = job == &tracer->start     ? "start"
			   : job == &tracer->stop    ? "stop"
			   : job == &tracer->renewal ? "renewal"
						     : "copy";
	static unsigned number;
	int r;

	log_file((char *)host->data + (job->address - host->address),
		 job->dwords * sizeof(uint32_t), "ib-%02u-%s.bin", number++, kind);
	ret_call->start_ns = now_ns(CLOCK_MONOTONIC);
	r = drm_submit(tracer->file, job, error);
	ret_call->end_ns = now_ns(CLOCK_MONOTONIC);
	return r;
}

/* The kernel runs short of memory for a submit now and then. */
static int submit_patiently(struct tracer *tracer, struct drm_job *job, struct span *ret_call,
			    struct error *error) {
	int r = -ENOMEM;

	for (unsigned tries = 0; tries < SUBMIT_TRIES && r == -ENOMEM; tries++)
		r = timed_submit(tracer, job, ret_call, error);
	return r;
}

/* Any context can tell of a reset, so we ask one of our own and spare the borrowed file a call. */
static int check_reset(struct tracer *tracer, struct error *error) {
	union drm_amdgpu_ctx_out answer = {0};

	if (drm_ask_context(&tracer->session->clocks, AMDGPU_CTX_OP_QUERY_STATE2, 0, &answer) >=
		    0 &&
	    answer.state.flags & AMDGPU_CTX_QUERY2_FLAGS_RESET)
		return error_set(error, -ECANCELED, "the GPU was reset during the capture");
	return 0;
}

static int run_start(struct tracer *tracer, struct error *error) {
	struct undo_log *undo_log = tracer->session->undo_log;
	int r;

	sqtt_clear_results(tracer->buffers[TRACER_HOST].data);
	undo_log->tracing = true;
	r = timed_submit(tracer, &tracer->start, &tracer->start_call, error);
	undo_log->tracing = r >= 0;
	if (r < 0)
		return r;
	r = tracer->stop.waits_for_fence
		    ? timed_submit(tracer, &tracer->stop, &tracer->stop_call, error)
		    : 0;
	if (r < 0)
		return r;
	if (!tracer_reaches(tracer, SQTT_STARTED, gpu_timeout(tracer)))
		return error_set(error, -ETIME, "the GPU did not start the trace within %s",
				 format_duration(gpu_timeout(tracer)).text);
	return 0;
}

int tracer_start(struct tracer *tracer, struct error *error) {
	struct session *session = tracer->session;
	int r;

	r = gpu_count_evictions(session->gpu, &tracer->evictions_before, error);
	if (r < 0)
		return r;
	r = gpu_calibrate(session->gpu, &tracer->calibrations[0], error);
	if (r < 0)
		return r;
	r = run_start(tracer, error);
	if (r < 0)
		(void)check_reset(tracer, error);
	return r;
}

static int run_stop(struct tracer *tracer, struct error *error) {
	int r;

	if (tracer->stop.waits_for_fence) {
		tracer->stop_call.start_ns = tracer->stop_call.end_ns = now_ns(CLOCK_MONOTONIC);
		worker_tell(&MESSAGE(MESSAGE_SIGNAL_FENCE));
	} else {
		/* After a reset, the stop would act on blocks that are no longer set up. */
		r = check_reset(tracer, error);
		if (r < 0)
			return r;
		sqtt_clear_copy(tracer->buffers[TRACER_HOST].data);
		r = submit_patiently(tracer, &tracer->stop, &tracer->stop_call, error);
		if (r < 0)
			return r;
	}
	r = drm_wait(tracer->file, &tracer->stop, gpu_timeout(tracer), error);
	if (r < 0)
		return r;
	if (!sqtt_reached(tracer->buffers[TRACER_HOST].data, SQTT_STOPPED))
		return error_set(error, -EBADMSG, "the stop of the trace ran, but left no results");
	return 0;
}

static void count_copy(struct tracer *tracer, uint64_t bytes) {
	uint64_t ns = gpu_time_to_ns(tracer->session->gpu, &(struct rgp_calibration){0},
				     sqtt_copy_ticks(tracer->buffers[TRACER_HOST].data));

	tracer->cost.copy_bytes += bytes;
	tracer->cost.copy_ns += ns;
	tracer->cost.longest_copy_ns = MAX(tracer->cost.longest_copy_ns, ns);
}

/* Takes ranges that a stream has put into the host buffer one after the other. */
static void take_copied(struct tracer *tracer, const struct sqtt_range *ranges, size_t count) {
	const uint8_t *copied = sqtt_copied(tracer->buffers[TRACER_HOST].data);
	uint64_t bytes = 0;

	FOREACH_ARRAY (range, ranges, count) {
		memcpy(tracer->copy + range->offset, copied + bytes, range->size);
		bytes += range->size;
	}
	count_copy(tracer, bytes);
}

/* Watches memory for the end, which spares the borrowed file a call. The GPU may then still be
 * reading the stream's padding, so streams alternate between two offsets. */
static int run_copy(struct tracer *tracer, const struct sqtt_range *ranges, size_t count,
		    struct drm_job *job, struct error *error) {
	const struct drm_buffer *host = &tracer->buffers[TRACER_HOST];
	uint64_t offset = tracer->copy_streams_offset + tracer->n_copies++ % 2 * COPY_STREAM_ROOM;
	_cleanup_(pm4_done) struct pm4 stream = {0};
	int r;

	r = sqtt_build_copy(&tracer->plan, ranges, count, &stream, error);
	if (r < 0)
		return r;
	assert(stream_room(&stream) <= COPY_STREAM_ROOM);
	memcpy((char *)host->data + offset, stream.dwords, stream.count * sizeof(uint32_t));
	sqtt_clear_copy(host->data);

	*job = (struct drm_job){"the copy of the trace", AMDGPU_HW_IP_GFX, host->address + offset,
				stream.count};
	r = submit_patiently(tracer, job, &(struct span){0}, error);
	if (r < 0)
		return r;
	if (!tracer_reaches(tracer, SQTT_COPIED, gpu_timeout(tracer)))
		return error_set(error, -ETIME, "the GPU did not copy the trace within %s",
				 format_duration(gpu_timeout(tracer)).text);
	take_copied(tracer, ranges, count);
	return 0;
}

static uint64_t next_copy_size(const struct tracer *tracer) {
	const struct tracer_cost *cost = &tracer->cost;
	double size = (double)cost->copy_bytes * WANTED_COPY_NS / (double)MAX(cost->copy_ns, 1);

	if (tracer->n_copies == 0)
		return SQTT_MAX_COPY_IN_STOP;
	return (uint64_t)CLAMP(size, MIB, SQTT_MAX_COPY) / MIB * MIB;
}

/* Between two jobs the ring is free for the target and the desktop. Uses up `left`. */
static int copy_in_jobs(struct tracer *tracer, struct sqtt_range *left, size_t n_left,
			struct error *error) {
	struct drm_job job = {0};

	for (;;) {
		struct sqtt_range ranges[MAX_RANGES];
		uint64_t room = MIN(tracer->plan.device_size, next_copy_size(tracer));
		size_t count = 0;

		FOREACH_ARRAY (range, left, n_left) {
			uint64_t size = MIN(range->size, room);

			if (size > 0)
				ranges[count++] = (struct sqtt_range){range->offset, size};
			*range = (struct sqtt_range){range->offset + size, range->size - size};
			room -= size;
		}
		if (count == 0)
			return job.name ? drm_wait(tracer->file, &job, gpu_timeout(tracer), error)
					: 0;

		int r = run_copy(tracer, ranges, count, &job, error);
		if (r < 0)
			return r;
	}
}

static void copy_ranges(struct tracer *tracer, const uint8_t *device,
			const struct sqtt_range *ranges, size_t count) {
	FOREACH_ARRAY (range, ranges, count)
		memcpy(tracer->copy + range->offset, device + range->offset, range->size);
}

/* Brings what the GPU wrote into memory that is cached, and that the target cannot change. */
static int read_back(struct tracer *tracer, struct error *error) {
	const struct sqtt_plan *plan = &tracer->plan;
	const struct sqtt_counters *counters = plan->settings.counters;
	const struct sqtt_trace *trace = &tracer->trace;
	const uint8_t *device = plan->readback == SQTT_READ_IN_PLACE
					? tracer->buffers[TRACER_DEVICE].data
					: sqtt_copied(tracer->buffers[TRACER_HOST].data);
	bool in_jobs = plan->readback == SQTT_COPY_AFTER_STOP ||
		       (plan->readback == SQTT_COPY_IN_STOP && tracer->stopped_by_renewal);
	struct sqtt_range ends[2], used[MAX_RANGES];
	size_t count = 0;

	if (plan->readback == SQTT_COPY_IN_STOP && !in_jobs)
		count_copy(tracer, plan->device_size);
	FOREACH_ARRAY (engine, trace->engines, trace->n_engines)
		used[count++] =
			(struct sqtt_range){(uint8_t *)engine->data - tracer->copy, engine->size};

	if (counters) {
		sqtt_ring_ends(plan, ends);
		if (!in_jobs) {
			copy_ranges(tracer, device, ends, ELEMENTSOF(ends));
		} else if (!tracer->stopped_by_renewal) {
			take_copied(tracer, ends, ELEMENTSOF(ends));
		} else {
			int r = copy_in_jobs(tracer, (struct sqtt_range[]){ends[0], ends[1]}, 2,
					     error);

			if (r < 0)
				return r;
		}

		/* What lies between the ends is copied only as far as it is used. */
		uint64_t from = ends[0].offset + ends[0].size;
		uint64_t to = MIN(plan->ring_offset + counters->used_size(counters, trace->ring),
				  ends[1].offset);
		used[count++] = (struct sqtt_range){
			from, ALIGN_UP(to - MIN(from, to), SQTT_BUFFER_ALIGNMENT)};
	}

	if (in_jobs)
		return copy_in_jobs(tracer, used, count, error);
	copy_ranges(tracer, device, used, count);
	return 0;
}

void tracer_unmap(struct tracer *tracer) {
	for (size_t i = 0; i < TRACER_BUFFERS; i++)
		drm_buffer_unmap(&tracer->buffers[i]);
}

void tracer_drop_copy(struct tracer *tracer) {
	if (tracer->copy)
		(void)madvise(tracer->copy, tracer->plan.device_size, MADV_DONTNEED);
	tracer->cost = (struct tracer_cost){tracer->cost.allocation_ns};
	tracer->n_copies = 0;
}

static int take_results(struct tracer *tracer, struct error *error) {
	struct session *session = tracer->session;
	uint64_t evictions;
	int r;

	r = gpu_calibrate(session->gpu, &tracer->calibrations[1], error);
	if (r < 0)
		return r;
	r = gpu_count_evictions(session->gpu, &evictions, error);
	if (r < 0)
		return r;
	tracer->evicted = !tracer->stop.waits_for_fence && evictions != tracer->evictions_before;

	log_file(tracer->buffers[TRACER_HOST].data, SQTT_BUFFER_ALIGNMENT, "results-%ju.bin",
		 (uintmax_t)tracer->start_call.start_ns);
	r = sqtt_get_trace(&tracer->plan, tracer->buffers[TRACER_HOST].data, tracer->copy,
			   &tracer->trace, error);
	if (r < 0)
		return r;
	FOREACH_ARRAY (engine, tracer->trace.engines, tracer->trace.n_engines)
		log_step("Engine %u read back: WPTR %#x (%ju bytes), STATUS %#x, counter %#x, "
			 "owner VMID %d",
			 engine->se, engine->write_pointer, (uintmax_t)engine->size, engine->status,
			 engine->counter, engine->owner_vmid);
	return 0;
}

int tracer_halt(struct tracer *tracer, struct error *error) {
	int r = run_stop(tracer, error), reset = check_reset(tracer, error);

	if (r < 0 || reset < 0)
		return reset < 0 ? reset : r;
	tracer->session->undo_log->tracing = tracer->stopped_by_renewal = false;
	return take_results(tracer, error);
}

int tracer_read(struct tracer *tracer, struct error *error) {
	int r = read_back(tracer, error);

	return r < 0 ? check_reset(tracer, error) ?: r : 0;
}

int tracer_stop(struct tracer *tracer, struct error *error) {
	int r = tracer_halt(tracer, error);

	if (r < 0)
		return r;
	r = tracer_read(tracer, error);
	if (r < 0)
		return r;
	tracer_unmap(tracer);
	return 0;
}

/* It watches memory for the end, since a wait would be a second ioctl. */
static int run_renewal(struct tracer *tracer, uint64_t patience_ns, struct error *error) {
	void *host = tracer->buffers[TRACER_HOST].data;
	int r;

	r = check_reset(tracer, error);
	if (r < 0)
		return r;
	sqtt_clear_steps(host);
	r = submit_patiently(tracer, &tracer->renewal, &tracer->stop_call, error);
	if (r < 0)
		return r;
	if (!tracer_reaches(tracer, SQTT_STOPPED, patience_ns))
		sqtt_hold_renewal(host);
	if (!tracer_reaches(tracer, SQTT_COPIED, gpu_timeout(tracer)))
		return check_reset(tracer, error)
			       ?: error_set(error, -ETIME,
					    "the GPU did not renew the trace within %s",
					    format_duration(gpu_timeout(tracer)).text);
	return sqtt_reached(host, SQTT_STARTED);
}

int tracer_renew(struct tracer *tracer, uint64_t patience_ns, struct error *error) {
	int restarted = run_renewal(tracer, patience_ns, error), r;

	if (restarted < 0)
		return restarted;
	tracer->session->undo_log->tracing = restarted;
	tracer->stopped_by_renewal = true;
	r = take_results(tracer, error);
	if (r < 0)
		return r;
	if (restarted) {
		tracer->calibrations[0] = tracer->calibrations[1];
		tracer->start_call = tracer->stop_call;
	}
	return restarted;
}

/* A call on a borrowed file waits for an RCU grace period, and so does the target's next call,
 * which may be a frame away. The length of our own call shows how long such a period is on this
 * machine. */
struct span tracer_disturbance(struct span call) {
	return (struct span){call.start_ns, call.end_ns + 2 * (call.end_ns - call.start_ns)};
}

void tracer_done(struct tracer *tracer) {
	tracer_unmap(tracer);
	if (tracer->stop.waits_for_fence)
		safe_close(tracer->stop.fence);
	free(tracer->copy);
	*tracer = (struct tracer){0};
}
