/* SPDX-License-Identifier: MIT */
#include "daemon/worker/selftest/run.h"
#include "common/util/io.h"
#include "trace/tokens/launch.h"

#define BUFFER_SIZE (16 * MIB)
#define FENCE_NS (3 * NSEC_PER_SEC)

void run_done(struct run *run) {
	tracer_done(&run->tracer);
}

static int count_waves(struct run *run, const struct sqtt_engine *engine, uint64_t address) {
	_cleanup_(launch_tracker_freep) struct launch_tracker *tracker = NULL;
	struct token_stream stream;
	struct token_cursor cursor;
	struct token token;

	token_stream_init(&stream, engine->data, engine->size, run->tracer.plan.chip->level);
	run->bytes += engine->size;
	run->waves_known = stream.format != NULL;
	if (!stream.format)
		return 0;
	tracker = launch_tracker_new(stream.format);
	if (!tracker)
		return -ENOMEM;

	for (token_cursor_init(&cursor, &stream); token_next(&cursor, &token);) {
		(void)launch_tracker_feed(tracker, &token);
		if (token.kind != TOKEN_WAVE_START)
			continue;

		const struct launch_program *program =
			launch_tracker_origin(tracker, token.bits).program;

		run->waves += program && program->low == (uint32_t)(address >> 8);
	}
	return 0;
}

static int fill_window(struct selftest *selftest, const struct run *run, struct work *own,
		       struct error *error) {
	int r = worker_pause(selftest->worker, run->idle_ns, error);
	if (r < 0 || run->dispatcher == BY_NOBODY)
		return r;

	uint64_t until = now_ns(CLOCK_MONOTONIC) + run->repeat_ns;
	do {
		r = run->dispatcher == BY_TRACER
			    ? work_run(own, run->style, error)
			    : test_target_run(&selftest->test_target, run->style, error);
		if (r < 0)
			return r;
	} while (now_ns(CLOCK_MONOTONIC) < until);
	return 0;
}

int run_prepare(struct selftest *selftest, struct run *run, struct error *error) {
	struct sqtt_settings settings = {.buffer_size = BUFFER_SIZE,
					 .all_vmid = run->all_vmid,
					 .no_thread_trace = run->counters != NULL,
					 .counters = run->counters};
	int r;

	run->file = run->file ?: &selftest->session.own;
	r = tracer_prepare(&run->tracer, &selftest->session, run->file, &settings, error);
	if (r < 0 || run->file == &selftest->session.borrowed || selftest->no_vgem.message[0])
		return r;
	return tracer_hold_stop(&run->tracer, FENCE_NS, error);
}

static int trace_window(struct selftest *selftest, struct run *run, struct work *own,
			struct error *error) {
	uint64_t timeout = selftest->worker->order.config.service.gpu_timeout;
	int fd = (run->file ?: &selftest->session.own)->fd;

	int r = run->dispatcher == BY_TRACER
			? work_prepare(own, fd, &selftest->gpu.chip, timeout, error)
			: 0;
	if (r < 0)
		return r;
	r = run_prepare(selftest, run, error);
	if (r < 0)
		return r;
	r = tracer_start(&run->tracer, error);
	if (r < 0)
		return r;
	int filled = fill_window(selftest, run, own, error);
	r = tracer_stop(&run->tracer, error);
	return r < 0 ? r : filled;
}

int run_perform(struct selftest *selftest, struct run *run, struct error *error) {
	_cleanup_(work_done) struct work own = {0};
	int r = trace_window(selftest, run, &own, error);
	int reset = session_reset(&selftest->session, r < 0 ? NULL : error);

	if (r < 0 || reset < 0)
		return r < 0 ? r : reset;
	for (unsigned i = 0; i < run->tracer.trace.n_engines; i++)
		if (count_waves(run, &run->tracer.trace.engines[i],
				run->dispatcher == BY_TRACER ? own.buffer.address
							     : selftest->test_target.address) < 0)
			return error_oom(error);
	return 0;
}

int name_first_fault(const struct verdict *verdict, struct error *detail) {
	if (verdict->n_faults == 0)
		return TEST_PASS;
	return say(TEST_FAIL, detail, "%s (%s, %s)", verdict->faults[0].message,
		   verdict->faults[0].cause, verdict->faults[0].where);
}
