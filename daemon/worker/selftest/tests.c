/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/util/io.h"
#include "daemon/worker/capture/faults.h"
#include "daemon/worker/selftest/tests.h"
#include "spm/layout.h"
#include "trace/tokens/launch.h"

#define BUFFER_SIZE (16 * MIB)
#define IDLE_NS (500 * NSEC_PER_MSEC)
#define COUNTING_NS (50 * NSEC_PER_MSEC)
#define FENCE_NS (3 * NSEC_PER_SEC)
#define STOP_AFTER_KILL_NS (200 * NSEC_PER_MSEC)

#define say(status, detail, ...) (error_format(detail, __VA_ARGS__), status)

/* One trace, and what happens inside it. */
struct run {
	struct drm_file *file;
	bool all_vmid;
	const struct sqtt_counters *counters;
	uint64_t idle_ns, repeat_ns;
	enum {
		BY_NOBODY,
		BY_TRACER,
		BY_TEST_TARGET
	} dispatcher;
	enum work_queue queue;

	struct tracer tracer;
	/* Of the test dispatch alone: the desktop goes on meanwhile. Unknown on GFX8. */
	bool waves_known;
	uint64_t waves, bytes;
};

static void run_done(struct run *run) {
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

static int fill_window(struct bench *bench, const struct run *run, struct work *own,
		       struct error *error) {
	uint64_t until;
	int r = worker_pause(bench->worker, run->idle_ns, error);

	until = now_ns(CLOCK_MONOTONIC) + run->repeat_ns;
	while (r >= 0 && run->dispatcher != BY_NOBODY) {
		r = run->dispatcher == BY_TRACER
			    ? work_run(own, run->queue, error)
			    : test_target_run(&bench->test_target, run->queue, error);
		if (now_ns(CLOCK_MONOTONIC) >= until)
			break;
	}
	return r;
}

static int prepare(struct bench *bench, struct run *run, struct error *error) {
	struct sqtt_settings settings = {.buffer_size = BUFFER_SIZE,
					 .all_vmid = run->all_vmid,
					 .no_thread_trace = run->counters != NULL,
					 .counters = run->counters};
	int r;

	run->file = run->file ?: &bench->session.own;
	r = tracer_prepare(&run->tracer, &bench->session, run->file, &settings, error);
	if (r < 0 || run->file == &bench->session.borrowed || bench->no_vgem.message[0])
		return r;
	return tracer_hold_stop(&run->tracer, FENCE_NS, error);
}

static int perform(struct bench *bench, struct run *run, struct error *error) {
	_cleanup_(work_done) struct work own = {0};
	uint64_t timeout = bench->worker->order.config.service.gpu_timeout;
	int r = 0, filled;

	if (run->dispatcher == BY_TRACER)
		r = work_prepare(&own, (run->file ?: &bench->session.own)->fd, &bench->gpu.chip,
				 timeout, error);
	if (r >= 0)
		r = prepare(bench, run, error);
	if (r >= 0)
		r = tracer_start(&run->tracer, error);
	if (r >= 0) {
		filled = fill_window(bench, run, &own, error);
		r = tracer_stop(&run->tracer, error);
		r = r < 0 ? r : filled;
	}
	filled = session_reset(&bench->session, r < 0 ? NULL : error);
	r = r < 0 ? r : filled;

	for (unsigned i = 0; r >= 0 && i < run->tracer.trace.n_engines; i++)
		if (count_waves(run, &run->tracer.trace.engines[i],
				run->dispatcher == BY_TRACER ? own.buffer.address
							     : bench->test_target.address) < 0)
			return error_oom(error);
	return r;
}

static int name_first_fault(const struct verdict *verdict, struct error *detail) {
	if (verdict->n_faults == 0)
		return TEST_PASS;
	return say(TEST_FAIL, detail, "%s (%s, %s)", verdict->faults[0].message,
		   verdict->faults[0].cause, verdict->faults[0].where);
}

static int judge_hardware(const struct run *run, struct error *detail) {
	_cleanup_(verdict_done) struct verdict verdict = {0};

	return faults_of_trace(&verdict, &run->tracer) < 0 ? error_oom(detail)
							   : name_first_fault(&verdict, detail);
}

/* Passes if the trace is sound and has the dispatch's waves. */
static int expect_waves(struct bench *bench, struct run *run, struct error *detail) {
	int r = perform(bench, run, detail);

	if (r >= 0)
		r = judge_hardware(run, detail);
	if (r != TEST_PASS)
		return r;
	if (!run->waves_known)
		return say(run->bytes > 0 ? TEST_PASS : TEST_FAIL, detail,
			   "The trace has %" PRIu64 " bytes. Waves cannot be counted on this GPU.",
			   run->bytes);
	return say(run->waves > 0 ? TEST_PASS : TEST_FAIL, detail,
		   "The trace has %" PRIu64 " waves of that shader; the dispatch had %d.",
		   run->waves, WORK_GROUPS);
}

int test_own_work(struct bench *bench, struct error *detail) {
	_cleanup_(run_done) struct run run = {.dispatcher = BY_TRACER};

	return expect_waves(bench, &run, detail);
}

int test_attach(struct bench *bench, struct error *detail) {
	_cleanup_(run_done) struct run run = {.file = &bench->session.borrowed,
					      .dispatcher = BY_TEST_TARGET};
	int status, r;

	if (bench->no_attach.message[0])
		return say(TEST_NOT_RUN, detail, "Refused: %s.", bench->no_attach.message);
	status = expect_waves(bench, &run, detail);
	r = status < 0 ? status : test_target_run(&bench->test_target, WORK_GFX, detail);
	return r < 0 ? r : status;
}

int test_idle(struct bench *bench, struct error *detail) {
	_cleanup_(run_done) struct run run = {.idle_ns = IDLE_NS, .dispatcher = BY_TRACER};

	return expect_waves(bench, &run, detail);
}

static int judge_counters(const struct spm_layout *layout, const struct run *run,
			  struct error *detail) {
	_cleanup_(spm_data_done) struct spm_data samples = {0};
	_cleanup_(verdict_done) struct verdict verdict = {0};
	struct spm_health health;
	struct spm_events events;
	spm_set counted, needed;

	if (spm_decode(layout, run->tracer.trace.ring, &samples, detail) < 0)
		return TEST_FAIL;
	spm_data_health(&samples, &health);
	/* A wrap tells of a slow machine, not of the counters. */
	samples.wrapped = false;
	if (faults_of_counters(&verdict, &samples, &health, true) < 0)
		return error_oom(detail);
	if (verdict.n_faults > 0)
		return name_first_fault(&verdict, detail);

	counted = spm_data_counters(&samples);
	/* The dispatch loads and stores, so it cannot pass these caches by. */
	if (spm_set_parse(samples.level, "l0_requests,l2_requests", &needed, &events, detail) < 0)
		return -EINVAL;
	SPM_FOREACH (id, health.unmoved & needed)
		return say(TEST_FAIL, detail, "%s stayed 0 under another process's work.",
			   spm_counter_get(id)->name);
	return say(TEST_PASS, detail,
		   "%d of %d counters moved in %zu samples, with no dead instance.",
		   __builtin_popcountll(counted & ~health.unmoved), __builtin_popcountll(counted),
		   samples.n_samples);
}

int test_counters(struct bench *bench, struct error *detail) {
	const struct chip *chip = &bench->gpu.chip;
	struct spm_request request = {.counters = spm_set_all(chip->level),
				      .window_ns = COUNTING_NS};
	_cleanup_(spm_layout_freep) struct spm_layout *layout = NULL;
	_cleanup_(run_done) struct run run = {.repeat_ns = COUNTING_NS,
					      .dispatcher = BY_TEST_TARGET};
	int r;

	if (!chip_has_counters(chip))
		return say(TEST_NOT_RUN, detail, "%s has no streaming counters.",
			   gfx_level_name(chip->level));
	r = spm_layout_new(chip, &request, &layout, detail);
	if (r < 0)
		return r;
	run.counters = spm_layout_counters(layout);
	r = perform(bench, &run, detail);
	return r < 0 ? r : judge_counters(layout, &run, detail);
}

static bool lacks_all_vmid(const struct bench *bench, struct error *detail) {
	if (chip_has(&bench->gpu.chip, CHIP_HAS_ALL_VMID))
		return false;
	return say(true, detail,
		   "On %s the bit is in a register that a command buffer must not write.",
		   gfx_level_name(bench->gpu.chip.level));
}

int test_all_vmid_bit(struct bench *bench, struct error *detail) {
	_cleanup_(run_done) struct run run = {.all_vmid = true};
	int r;

	if (lacks_all_vmid(bench, detail))
		return TEST_NOT_RUN;
	r = perform(bench, &run, detail);
	if (r < 0)
		return r;
	if (run.tracer.trace.faults & SQTT_ALL_VMID_IGNORED)
		return say(TEST_FAIL, detail, "The all-VMID bit did not stick.");
	return say(TEST_PASS, detail, "The bit read back as set on all %u engines.",
		   run.tracer.trace.n_engines);
}

static int expect_foreign_waves(struct bench *bench, enum work_queue queue, struct error *detail) {
	_cleanup_(run_done) struct run run = {
		.all_vmid = true, .dispatcher = BY_TEST_TARGET, .queue = queue};

	if (lacks_all_vmid(bench, detail))
		return TEST_NOT_RUN;
	if (!token_format_get(bench->gpu.chip.level))
		return say(TEST_NOT_RUN, detail, "Waves cannot be counted on this GPU.");
	return expect_waves(bench, &run, detail);
}

int test_foreign_work(struct bench *bench, struct error *detail) {
	_cleanup_(run_done) struct run without = {.dispatcher = BY_TEST_TARGET};
	int r = perform(bench, &without, detail);

	if (r < 0)
		return r;
	if (without.waves > 0)
		return say(TEST_FAIL, detail,
			   "Without the all-VMID bit, the trace has %" PRIu64
			   " waves of another process.",
			   without.waves);
	return expect_foreign_waves(bench, WORK_GFX, detail);
}

int test_compute_ring(struct bench *bench, struct error *detail) {
	return expect_foreign_waves(bench, WORK_COMPUTE, detail);
}

int test_high_priority(struct bench *bench, struct error *detail) {
	int r = test_target_run(&bench->test_target, WORK_HIGH_PRIORITY, detail);

	if (r == -EACCES)
		return say(TEST_NOT_RUN, detail,
			   "A high priority needs CAP_SYS_NICE, which the service lacks.");
	return r < 0 ? r : expect_foreign_waves(bench, WORK_HIGH_PRIORITY, detail);
}

int test_kfd(struct bench *bench, struct error *detail) {
	return say(TEST_NOT_RUN, detail,
		   "It needs a ROCm program. Run one, and look for its waves in sqttctl capture "
		   "--all.");
}

/* A copy of this process starts the trace and is killed in the window. */
static int start_and_be_killed(struct run *run, struct error *error) {
	pid_t pid = fork();
	int status;

	if (pid < 0)
		return error_errno(error, -errno, "cannot start the test process");
	if (pid == 0) {
		if (tracer_start(&run->tracer, NULL) >= 0)
			(void)raise(SIGKILL);
		_exit(EXIT_FAILURE);
	}
	if (waitpid(pid, &status, 0) < 0 || !WIFSIGNALED(status))
		return error_set(error, -EIO,
				 "the process that was to be killed could not start a trace");
	return 0;
}

int test_killed_worker(struct bench *bench, struct error *detail) {
	_cleanup_(run_done) struct run run = {0}, after = {.file = &bench->session.spare,
							   .dispatcher = BY_TRACER};
	bool fence_sufficed;
	int r;

	if (bench->no_vgem.message[0])
		return say(TEST_NOT_RUN, detail, "It needs a gate, and %s.",
			   bench->no_vgem.message);
	/* The kill must not reach the subject's queues. */
	bench->session.borrowed.fd = safe_close(bench->session.borrowed.fd);

	r = prepare(bench, &run, detail);
	if (r >= 0)
		r = start_and_be_killed(&run, detail);
	if (r < 0)
		return r;
	worker_tell(&MESSAGE(MESSAGE_SIGNAL_FENCE));
	fence_sufficed = tracer_reaches(&run.tracer, SQTT_STOPPED, STOP_AFTER_KILL_NS);
	r = session_reset(&bench->session, detail);
	if (r >= 0)
		r = expect_waves(bench, &after, detail);
	if (r != TEST_PASS)
		return r;
	return say(TEST_PASS, detail, "%s stopped the trace, and the next one worked.",
		   fence_sufficed ? "The gated job" : "The recovery commands");
}
