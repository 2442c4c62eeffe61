/* SPDX-License-Identifier: MIT */
/* record_jobs ROOT: records from a directory laid out like tracefs, and prints the result's keys.
 *
 * The kernel fills a new instance with files. Here ROOT/template takes that part. */
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "daemon/worker/capture/recorder.h"

static char template[PATH_MAX];

int mkdir(const char *path, mode_t mode) {
	return rename(template, path);
}

int rmdir(const char *path) {
	return rename(path, template);
}

static int record(const char *root, struct job_trace **ret, struct error *error) {
	_cleanup_(recorder_freep) struct recorder *recorder = NULL;

	return recorder_open(root, "test", 2500 * NSEC_PER_MSEC, &recorder, error) ?: recorder_start(recorder, error) ?: recorder_stop(recorder, error) ?: recorder_collect(recorder, 0, ret, error);
}

int main(int argc, char **argv) {
	_cleanup_(job_trace_freep) struct job_trace *trace = NULL;
	_cleanup_json_ json_object *result = json_object_new_object();
	struct error error;

	assert(argc == 2);
	snprintf(template, sizeof(template), "%s/template", argv[1]);
	if (record(argv[1], &trace, &error) < 0 || recorder_remove(argv[1], "test", &error) < 0) {
		fprintf(stderr, "%s\n", error.message);
		return 1;
	}
	job_trace_to_json(trace, JOB_RESULT_MAX_JOBS, result);
	puts(json_text(result));
	return 0;
}
