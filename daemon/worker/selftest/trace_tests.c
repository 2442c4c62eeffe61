/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/util/io.h"
#include "daemon/worker/selftest/run.h"
#include "trace/tokens/token.h"

#define IDLE_NS (500 * NSEC_PER_MSEC)
#define STOP_AFTER_KILL_NS (200 * NSEC_PER_MSEC)

static int judge_hardware(const struct run *run, struct error *detail) {
	_cleanup_(verdict_done) struct verdict verdict = {0};

	return faults_of_trace(&verdict, &run->tracer) < 0 ? error_oom(detail)
							   : name_first_fault(&verdict, detail);
}

/* Passes if the trace is sound and has the dispatch's waves. */
static int expect_waves(struct selftest *selftest, struct run *run, struct error *detail) {
	int r = run_perform(selftest, run, detail);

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
	r = run_perform(selftest, &run, detail);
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
	int r = run_perform(selftest, &without, detail);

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

	r = run_prepare(selftest, &run, detail);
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
