/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "trace/jobs/events.h"

#include <cmocka.h>

#define _cleanup_trace_ _cleanup_(job_trace_freep)

enum {
	GAME = 100,
	COMPOSITOR = 200,
	KERNEL = 0
};

struct sketch {
	uint32_t pid;
	const char *ring;
	uint64_t submit_ns, run_ns, done_ns;
	const char *device;
};

static const struct sketch desktop[] = {
	{GAME, "gfx_0.0.0", 10, 20, 100},
	/* Nothing is submitted for 400 ns. */
	{GAME, "gfx_0.0.0", 500, 510, 600},
	/* The compositor is in the way for 300 ns. */
	{COMPOSITOR, "gfx_0.0.0", 520, 530, 900},
	{GAME, "gfx_0.0.0", 550, 560, 1000},
	/* A dependency holds it up for 200 ns. */
	{GAME, "comp_1.2.0", 990, 1200, 1300},
	{COMPOSITOR, "comp_1.3.0", 1100, 1110, 1400},
	{KERNEL, "sdma0", 0, 2000, 2100},
};

static struct job_trace *build(const struct sketch *jobs, size_t count) {
	_cleanup_(job_events_done) struct job_events events = {0};
	struct job_trace *trace;

	for (size_t i = 0; i < count; i++) {
		const uint64_t times[] = {jobs[i].submit_ns, jobs[i].run_ns, jobs[i].done_ns};

		for (size_t step = jobs[i].pid == KERNEL; step < ELEMENTSOF(times); step++) {
			struct job_event event = {&job_tracepoints[step], times[step],
						  .context = 7,           .seqno = i,
						  .tid = jobs[i].pid + 1, .pid = jobs[i].pid};

			snprintf(event.ring, sizeof(event.ring), "%s", jobs[i].ring);
			snprintf(event.device, sizeof(event.device), "%s", jobs[i].device ?: "");
			snprintf(event.comm, sizeof(event.comm), "secret%u", jobs[i].pid);
			assert_int_equal(job_events_add(&events, &event, NULL), 0);
		}
	}
	assert_int_equal(job_events_pair(&events, 0, &trace, NULL), 0);
	return trace;
}

static void each_gap_has_its_cause(void **state) {
	_cleanup_trace_ struct job_trace *trace = build(desktop, ELEMENTSOF(desktop));
	_cleanup_free_ struct job_gap *gaps = NULL;
	size_t count;

	assert_int_equal(job_trace_gaps(trace, job_trace_find_process(trace, GAME), &gaps, &count),
			 0);
	assert_int_equal(count, 3);
	assert_int_equal(gaps[0].cause, JOB_GAP_NOTHING_SUBMITTED);
	assert_int_equal(gaps[0].start_ns, 100);
	assert_memory_equal(gaps[0].share_ns, ((uint64_t[]){400, 10, 0}), sizeof(gaps->share_ns));
	assert_int_equal(gaps[1].cause, JOB_GAP_OTHER_PROCESS);
	assert_int_equal(gaps[1].duration_ns, 300);
	assert_int_equal(trace->processes[gaps[1].other].pid, COMPOSITOR);
	assert_int_equal(gaps[2].cause, JOB_GAP_WAITING);
	assert_int_equal(gaps[2].duration_ns, 200);
	assert_string_equal(trace->rings[gaps[2].ring].name, "comp_1.2.0");
}

static int owner(const struct job_trace *trace, enum rgp_queue_type type, int pipe,
		 uint64_t start_ns, uint64_t end_ns) {
	const struct job *job = job_trace_attribute(trace, type, -1, pipe, start_ns, end_ns);

	return job ? (int)trace->processes[job->process].pid : -1;
}

static void waves_go_to_the_job_that_ran_them(void **state) {
	_cleanup_trace_ struct job_trace *trace = build(desktop, ELEMENTSOF(desktop));

	assert_int_equal(owner(trace, RGP_QUEUE_UNIVERSAL, 0, 520, 590), GAME);
	/* The interrupt of the job before it came late. */
	assert_int_equal(owner(trace, RGP_QUEUE_UNIVERSAL, 0, 590, 700), COMPOSITOR);
	assert_int_equal(owner(trace, RGP_QUEUE_UNIVERSAL, 0, 200, 300), -1);
	assert_int_equal(owner(trace, RGP_QUEUE_COMPUTE, 2, 1210, 1220), GAME);
	assert_int_equal(owner(trace, RGP_QUEUE_COMPUTE, 3, 1210, 1220), COMPOSITOR);
	assert_int_equal(owner(trace, RGP_QUEUE_COMPUTE, -1, 1210, 1220), -1);
	assert_int_equal(owner(trace, RGP_QUEUE_UNKNOWN, -1, 2010, 2020), -1);
}

static void other_users_leave_no_trace(void **state) {
	_cleanup_trace_ struct job_trace *trace = build(desktop, ELEMENTSOF(desktop));
	_cleanup_json_ json_object *result = json_object_new_object();

	trace->processes[job_trace_find_process(trace, GAME)].uid = 1000;
	trace->processes[job_trace_find_process(trace, COMPOSITOR)].uid = 1001;
	assert_int_equal(job_trace_hide(trace, 1000, 1), 0);
	job_trace_to_json(trace, JOB_RESULT_MAX_JOBS, result);

	assert_int_equal(trace->n_paired, ELEMENTSOF(desktop));
	assert_int_equal(trace->n_processes, 2);
	assert_string_equal(trace->processes[0].name, "other");
	assert_int_equal(trace->processes[0].jobs, 2);
	assert_non_null(strstr(json_text(result), "secret100"));
	assert_null(strstr(json_text(result), "secret200"));
	assert_null(strstr(json_text(result), " 200,"));
	assert_null(strstr(json_text(result), " 201,"));
}

static void an_unknown_user_is_hidden_too(void **state) {
	_cleanup_trace_ struct job_trace *trace = build(desktop, ELEMENTSOF(desktop));

	assert_int_equal(job_trace_hide(trace, 1000, COMPOSITOR), 0);
	assert_int_equal(job_trace_find_process(trace, GAME), JOB_NONE);
	assert_int_equal(job_trace_find_process(trace, COMPOSITOR), 1);
}

static void narrowing_keeps_one_gpu_and_the_window(void **state) {
	static const struct sketch jobs[] = {
		{COMPOSITOR, "gfx_0.0.0", 10, 20, 900, "0000:01:00.0"},
		{GAME, "gfx_0.0.0", 10, 20, 100, "0000:04:00.0"},
		{GAME, "gfx_0.0.0", 30, 40, 300, "0000:04:00.0"},
		{GAME, "gfx_0.0.0", 700, 710, 800, "0000:04:00.0"},
	};
	_cleanup_trace_ struct job_trace *trace = build(jobs, ELEMENTSOF(jobs));

	assert_int_equal(job_trace_narrow(trace, "0000:04:00.0", 200, 600), 0);
	assert_int_equal(trace->n_jobs, 1);
	assert_int_equal(trace->n_rings, 1);
	assert_int_equal(trace->n_processes, 1);
	assert_int_equal(trace->jobs[0].start_ns, 100);
	assert_int_equal(trace->jobs[0].ring, 0);
}

static void jobs_become_queue_timings(void **state) {
	_cleanup_trace_ struct job_trace *trace = build(desktop, ELEMENTSOF(desktop));
	struct rgp_calibration calibration = {.cpu_time = 1000, .gpu_time = 5000};
	struct rgp_capture capture = {.asic.timestamp_hz = 100000000, .calibrations = &calibration};

	assert_int_equal(job_trace_to_queue_timings(trace, &capture), -ENODATA);
	capture.n_calibrations = 1;
	assert_int_equal(job_trace_to_queue_timings(trace, &capture), 0);
	assert_int_equal(capture.n_queue_events, ELEMENTSOF(desktop));
	assert_int_equal(capture.queue_events[2].cpu_time, 520);
	assert_int_equal(capture.queue_events[2].gpu_start, 4960);
	assert_int_equal(capture.queue_events[2].gpu_end, 4990);
	assert_int_equal(capture.queues[capture.queue_events[2].queue].type, RGP_QUEUE_UNIVERSAL);
	assert_int_equal(capture.queues[capture.queue_events[6].queue].engine, RGP_ENGINE_DMA);
	free(capture.queues);
	free(capture.queue_events);
}

static void a_result_gives_the_jobs_back(void **state) {
	_cleanup_trace_ struct job_trace *trace = build(desktop, ELEMENTSOF(desktop));
	_cleanup_trace_ struct job_trace *copy = NULL;
	_cleanup_json_ json_object *first = json_object_new_object();
	_cleanup_json_ json_object *second = json_object_new_object();

	assert_int_equal(job_trace_from_json(first, &copy, NULL), 0);
	assert_null(copy);
	job_trace_to_json(trace, JOB_RESULT_MAX_JOBS, first);
	assert_int_equal(job_trace_from_json(first, &copy, NULL), 0);
	job_trace_to_json(copy, JOB_RESULT_MAX_JOBS, second);
	assert_true(json_object_equal(first, second));

	json_set_array(json_get(first, "jobs", json_type_object), "rings");
	assert_int_equal(job_trace_from_json(first, &copy, NULL), -EBADMSG);
}

static void a_result_keeps_the_earliest_jobs(void **state) {
	size_t count = JOB_RESULT_MAX_JOBS + 10;
	_cleanup_free_ struct sketch *jobs = calloc(count, sizeof(*jobs));
	_cleanup_json_ json_object *result = json_object_new_object();
	_cleanup_trace_ struct job_trace *copy = NULL;

	for (size_t i = 0; i < count; i++)
		jobs[i] = (struct sketch){GAME, i % 2 ? "gfx" : "sdma0", 10 * i, 10 * i + 1,
					  10 * i + 5};

	_cleanup_trace_ struct job_trace *trace = build(jobs, count);
	job_trace_to_json(trace, JOB_RESULT_MAX_JOBS, result);
	assert_int_equal(job_trace_from_json(result, &copy, NULL), 0);
	assert_int_equal(copy->omitted_jobs, 10);
	assert_int_equal(copy->rings[0].jobs, copy->rings[1].jobs);
}

int main(void) {
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_gap_has_its_cause),
		cmocka_unit_test(waves_go_to_the_job_that_ran_them),
		cmocka_unit_test(other_users_leave_no_trace),
		cmocka_unit_test(an_unknown_user_is_hidden_too),
		cmocka_unit_test(narrowing_keeps_one_gpu_and_the_window),
		cmocka_unit_test(jobs_become_queue_timings),
		cmocka_unit_test(a_result_gives_the_jobs_back),
		cmocka_unit_test(a_result_keeps_the_earliest_jobs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
