/* SPDX-License-Identifier: MIT */
/* Kernel trace text, and all that is done with its jobs. */
#include "trace/jobs/jobs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_gaps(const struct job_trace *trace) {
	_cleanup_free_ struct job_gap *gaps = NULL;
	size_t count = 0;

	(void)job_trace_gaps(trace, job_trace_busiest_process(trace), &gaps, &count);
	for (size_t i = 0; i < count; i++)
		for (size_t cause = 0; cause < JOB_GAP_CAUSES; cause++)
			assert(gaps[i].share_ns[cause] <= gaps[i].duration_ns);
}

static void check_unknown(const struct job_trace *trace) {
	uint64_t middle_ns = (trace->start_ns + trace->end_ns) / 2;
	uint64_t all_ns = job_trace_unknown_ns(trace, 0, JOB_NO_TIME);

	assert(all_ns <= trace->end_ns - trace->start_ns);
	assert(all_ns == job_trace_unknown_ns(trace, 0, middle_ns) +
				 job_trace_unknown_ns(trace, middle_ns, JOB_NO_TIME));
}

static void check_round_trip(const struct job_trace *trace) {
	_cleanup_json_ json_object *result = json_object_new_object();
	_cleanup_(job_trace_freep) struct job_trace *copy = NULL;

	job_trace_to_json(trace, JOB_RESULT_MAX_JOBS, result);

	int r = job_trace_from_json(result, &copy, NULL);
	assert(r == 0 && copy->n_jobs + copy->omitted_jobs == trace->n_jobs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	_cleanup_(job_trace_freep) struct job_trace *trace = NULL;

	if (!job_text_recognise(data, size) || job_trace_from_text(data, size, &trace, NULL) < 0)
		return 0;
	check_gaps(trace);
	check_unknown(trace);
	check_round_trip(trace);

	uint64_t middle_ns = (trace->start_ns + trace->end_ns) / 2;
	(void)job_trace_attribute(trace, RGP_QUEUE_COMPUTE, 1, 0, middle_ns, trace->end_ns);
	(void)job_trace_narrow(trace, "0000:04:00.0", middle_ns, trace->end_ns);
	(void)job_trace_hide(trace, 1000, 1150);
	check_round_trip(trace);
	return 0;
}
