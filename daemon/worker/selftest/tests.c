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
	/* Only the test dispatch's waves count, for the desktop goes on. GFX8 cannot tell. */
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

static int fill_window(struct selftest *selftest, const struct run *run, struct work *own,
		       struct error *error) {
	int r = worker_pause(selftest->worker, run->idle_ns, error);
	if (r < 0 || run->dispatcher == BY_NOBODY)
		return r;

	uint64_t until = now_ns(CLOCK_MONOTONIC) + run->repeat_ns;
	do {
		r = run->dispatcher == BY_TRACER
			    ? work_run(own, run->queue, error)
			    : test_target_run(&selftest->test_target, run->queue, error);
		if (r < 0)
			return r;
	} while (now_ns(CLOCK_MONOTONIC) < until);
	return 0;
}

static int prepare(struct selftest *selftest, struct run *run, struct error *error) {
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
	r = prepare(selftest, run, error);
	if (r < 0)
		return r;
	r = tracer_start(&run->tracer, error);
	if (r < 0)
		return r;
	int filled = fill_window(selftest, run, own, error);
	r = tracer_stop(&run->tracer, error);
	return r < 0 ? r : filled;
}

static int perform(struct selftest *selftest, struct run *run, struct error *error) {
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
static int expect_waves(struct selftest *selftest, struct run *run, struct error *detail) {
	int r = perform(selftest, run, detail);

	if (r < 0)
		return r;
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

int test_own_work(struct selftest *selftest, struct error *detail) {
	_cleanup_(run_done) struct run run = {.dispatcher = BY_TRACER};

	return expect_waves(selftest, &run, detail);
}

int test_attach(struct selftest *selftest, struct error *detail) {
	_cleanup_(run_done) struct run run = {.file = &selftest->session.borrowed,
					      .dispatcher = BY_TEST_TARGET};
	int status, r;

	if (selftest->no_attach.message[0])
		return say(TEST_NOT_RUN, detail, "Refused: %s.", selftest->no_attach.message);
	status = expect_waves(selftest, &run, detail);
	r = status < 0 ? status : test_target_run(&selftest->test_target, WORK_GFX, detail);
	return r < 0 ? r : status;
}

int test_idle(struct selftest *selftest, struct error *detail) {
	_cleanup_(run_done) struct run run = {.idle_ns = IDLE_NS, .dispatcher = BY_TRACER};

	return expect_waves(selftest, &run, detail);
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
	/* The ring wraps on a slow machine, which is no fault of the counters. */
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

int test_counters(struct selftest *selftest, struct error *detail) {
	const struct chip *chip = &selftest->gpu.chip;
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
	r = perform(selftest, &run, detail);
	return r < 0 ? r : judge_counters(layout, &run, detail);
}

static bool lacks_all_vmid(const struct selftest *selftest, struct error *detail) {
	if (chip_has(&selftest->gpu.chip, CHIP_HAS_ALL_VMID))
		return false;
	return say(true, detail,
		   "On %s the bit is in a register that a command buffer must not write.",
		   gfx_level_name(selftest->gpu.chip.level));
}

int test_all_vmid_bit(struct selftest *selftest, struct error *detail) {
	_cleanup_(run_done) struct run run = {.all_vmid = true};
	int r;

	if (lacks_all_vmid(selftest, detail))
		return TEST_NOT_RUN;
	r = perform(selftest, &run, detail);
	if (r < 0)
		return r;
	if (run.tracer.trace.faults & SQTT_ALL_VMID_IGNORED)
		return say(TEST_FAIL, detail, "The all-VMID bit did not stick.");
	return say(TEST_PASS, detail, "The bit read back as set on all %u engines.",
		   run.tracer.trace.n_engines);
}

static int expect_foreign_waves(struct selftest *selftest, enum work_queue queue,
				struct error *detail) {
	_cleanup_(run_done) struct run run = {
		.all_vmid = true, .dispatcher = BY_TEST_TARGET, .queue = queue};

	if (lacks_all_vmid(selftest, detail))
		return TEST_NOT_RUN;
	if (!token_format_get(selftest->gpu.chip.level))
		return say(TEST_NOT_RUN, detail, "Waves cannot be counted on this GPU.");
	return expect_waves(selftest, &run, detail);
}

int test_foreign_work(struct selftest *selftest, struct error *detail) {
	_cleanup_(run_done) struct run without = {.dispatcher = BY_TEST_TARGET};
	int r = perform(selftest, &without, detail);

	if (r < 0)
		return r;
	if (without.waves > 0)
		return say(TEST_FAIL, detail,
			   "Without the all-VMID bit, the trace has %" PRIu64
			   " waves of another process.",
			   without.waves);
	return expect_foreign_waves(selftest, WORK_GFX, detail);
}

int test_compute_ring(struct selftest *selftest, struct error *detail) {
	return expect_foreign_waves(selftest, WORK_COMPUTE, detail);
}

int test_high_priority(struct selftest *selftest, struct error *detail) {
	int r = test_target_run(&selftest->test_target, WORK_HIGH_PRIORITY, detail);

	if (r == -EACCES)
		return say(TEST_NOT_RUN, detail,
			   "A high priority needs CAP_SYS_NICE, which the service lacks.");
	return r < 0 ? r : expect_foreign_waves(selftest, WORK_HIGH_PRIORITY, detail);
}

int test_kfd(struct selftest *selftest, struct error *detail) {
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

int test_killed_worker(struct selftest *selftest, struct error *detail) {
	_cleanup_(run_done) struct run run = {0}, after = {.file = &selftest->session.spare,
							   .dispatcher = BY_TRACER};
	bool fence_sufficed;
	int r;

	if (selftest->no_vgem.message[0])
		return say(TEST_NOT_RUN, detail, "It needs a vgem fence, and %s.",
			   selftest->no_vgem.message);
	/* The kill must not reach the test target's queues. */
	selftest->session.borrowed.fd = safe_close(selftest->session.borrowed.fd);

	r = prepare(selftest, &run, detail);
	if (r < 0)
		return r;
	r = start_and_be_killed(&run, detail);
	if (r < 0)
		return r;
	worker_tell(&MESSAGE(MESSAGE_SIGNAL_FENCE));
	fence_sufficed = tracer_reaches(&run.tracer, SQTT_STOPPED, STOP_AFTER_KILL_NS);
	r = session_reset(&selftest->session, detail);
	if (r < 0)
		return r;
	r = expect_waves(selftest, &after, detail);
	if (r != TEST_PASS)
		return r;
	return say(TEST_PASS, detail, "%s stopped the trace, and the next one worked.",
		   fence_sufficed ? "The queued stop" : "The recovery commands");
}
