/* SPDX-License-Identifier: MIT */
/* dump_jobs < TRACE: prints the jobs of a kernel trace as a capture's result would hold them. */
#include "common/util/io.h"
#include "trace/jobs/jobs.h"

int main(void) {
	_cleanup_(job_trace_freep) struct job_trace *trace = NULL;
	_cleanup_json_ json_object *result = json_object_new_object();
	_cleanup_free_ char *text = NULL;
	struct error error = {"not recognised"};
	size_t size;

	if (read_all(STDIN_FILENO, GIB, &text, &size) < 0)
		return 1;
	if (job_dat_recognise(text, size))
		(void)job_trace_from_dat(text, size, &trace, &error);
	else if (job_text_recognise(text, size))
		(void)job_trace_from_text(text, size, &trace, &error);
	if (!trace) {
		fprintf(stderr, "%s\n", error.message);
		return 1;
	}
	job_trace_to_json(trace, JOB_RESULT_MAX_JOBS, result);
	puts(json_text(result));
	return 0;
}
