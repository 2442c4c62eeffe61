/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/worker/capture/counted.h"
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
	enum dispatch_style style;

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
			    ? work_run(own, run->style, error)
			    : test_target_run(&selftest->test_target, run->style, error);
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
	r = status < 0 ? status : test_target_run(&selftest->test_target, DISPATCH_PLAIN, detail);
	return r < 0 ? r : status;
}

int test_idle(struct selftest *selftest, struct error *detail) {
	_cleanup_(run_done) struct run run = {.idle_ns = IDLE_NS, .dispatcher = BY_TRACER};

	return expect_waves(selftest, &run, detail);
}

/* What the counters made of another process's dispatches. */
struct counting {
	struct spm_data samples;
	struct spm_health health;
	spm_set sampled;
	/* What a capture of counters alone would leave out. */
	struct uncounted uncounted;
};

static void counting_done(struct counting *counting) {
	spm_data_done(&counting->samples);
}

static int count(struct selftest *selftest, enum dispatch_style style, struct counting *ret,
		 struct error *detail) {
	const struct chip *chip = &selftest->gpu.chip;
	struct spm_request request = {.counters = spm_set_all(chip->level),
				      .window_ns = COUNTING_NS};
	_cleanup_(spm_layout_freep) struct spm_layout *layout = NULL;
	_cleanup_(run_done) struct run run = {
		.repeat_ns = COUNTING_NS, .dispatcher = BY_TEST_TARGET, .style = style};

	if (!chip_has_counters(chip))
		return say(TEST_NOT_RUN, detail, "%s has no streaming counters.",
			   gfx_level_name(chip->level));
	int r = spm_layout_new(chip, &request, &layout, detail);
	if (r < 0)
		return r;
	run.counters = spm_layout_counters(layout);
	r = perform(selftest, &run, detail);
	if (r < 0)
		return r;
	if (spm_decode(layout, run.tracer.trace.ring, &ret->samples, detail) < 0)
		return TEST_FAIL;

	/* The ring wraps on a slow machine, which is no fault of the counters. */
	ret->samples.wrapped = false;
	ret->sampled = spm_data_counters(&ret->samples);
	spm_data_health(&ret->samples, &ret->health);
	return drop_uncounted(&ret->samples, NULL, NULL, &ret->uncounted) < 0 ? error_oom(detail)
									      : TEST_PASS;
}

static bool has_moved(const struct counting *counting, const char *name) {
	SPM_FOREACH (id, counting->sampled & ~counting->health.unmoved)
		if (streq(spm_counter_get(id)->name, name))
			return true;
	return false;
}

/* The dispatch loads and stores, so it cannot pass these caches by. */
static int expect_counted(const struct counting *counting, struct error *detail) {
	static const char *const needed[] = {"l2_requests", "l0_requests"};

	FOREACH_ARRAY (name, needed, ELEMENTSOF(needed))
		if (!has_moved(counting, *name))
			return say(TEST_FAIL, detail, "%s stayed 0 under another process's work.",
				   *name);
	return say(TEST_PASS, detail, "%d of %d counters moved in %zu samples.",
		   __builtin_popcountll(counting->sampled & ~counting->health.unmoved),
		   __builtin_popcountll(counting->sampled), counting->samples.n_samples);
}

int test_counters(struct selftest *selftest, struct error *detail) {
	_cleanup_(counting_done) struct counting counting = {0};
	_cleanup_(verdict_done) struct verdict verdict = {0};

	int r = count(selftest, DISPATCH_COUNTED, &counting, detail);
	if (r != TEST_PASS)
		return r;
	if (faults_of_counters(&verdict, &counting.samples, &counting.health, true) < 0)
		return error_oom(detail);
	return verdict.n_faults > 0 ? name_first_fault(&verdict, detail)
				    : expect_counted(&counting, detail);
}

int test_counting_window(struct selftest *selftest, struct error *detail) {
	_cleanup_(counting_done) struct counting counting = {0};

	if (selftest->gpu.chip.level >= GFX12)
		return say(TEST_NOT_RUN, detail, "Every driver of this GPU switches counting off.");
	int r = count(selftest, DISPATCH_PLAIN, &counting, detail);
	if (r != TEST_PASS)
		return r;
	r = expect_counted(&counting, detail);
	if (r != TEST_PASS || !counting.uncounted.reason)
		return r;
	return say(TEST_NOT_RUN, detail,
		   "Some work was not counted, but it may be another program's. Close those that "
		   "use the GPU, and try again.");
}

int test_counting_off(struct selftest *selftest, struct error *detail) {
	_cleanup_(counting_done) struct counting counting = {0};

	int r = count(selftest, DISPATCH_UNCOUNTED, &counting, detail);
	if (r != TEST_PASS)
		return r;
	if (!counting.uncounted.reason)
		return expect_counted(&counting, detail);
	return say(TEST_PASS, detail,
		   "The vector memory blocks missed the work, which was noticed. FORCE_EN %s the "
		   "SQ count it.",
		   counting.uncounted.blocks >> SPM_SQ & 1 ? "did not make" : "made");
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

static int expect_foreign_waves(struct selftest *selftest, enum dispatch_style style,
				struct error *detail) {
	_cleanup_(run_done) struct run run = {
		.all_vmid = true, .dispatcher = BY_TEST_TARGET, .style = style};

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
	return expect_foreign_waves(selftest, DISPATCH_PLAIN, detail);
}

int test_compute_ring(struct selftest *selftest, struct error *detail) {
	return expect_foreign_waves(selftest, DISPATCH_COMPUTE_RING, detail);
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
