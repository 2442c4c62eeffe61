/* SPDX-License-Identifier: MIT */
#include "trace/annotate/raw.h"
#include "rgp/write.h"
#include "trace/scan/parallel.h"

struct raw_job {
	int fd;
	const struct rgp_capture *capture;
	struct verdict *verdict;
	struct stream_summary *summaries;
	uint64_t size;
	int results[2];
	struct error errors[2];
};

static int work(void *userdata, size_t task) {
	struct raw_job *job = userdata;
	struct error *error = &job->errors[task];

	job->results[task] =
		task == 0 ? rgp_write(job->fd, job->capture, NULL, &job->size, error)
			  : verdict_judge(job->verdict, job->capture, job->summaries, error);
	return job->results[task];
}

int raw_write_and_judge(int fd, const struct rgp_capture *capture, struct verdict *verdict,
			struct stream_summary *summaries, uint64_t *ret_size, struct error *error) {
	struct raw_job job = {fd, capture, verdict, summaries};
	/* With two processors the scan would only hold up the file, so it comes afterwards. */
	unsigned threads = parallel_cpus() > 2 ? 2 : 1;

	(void)parallel_for(ELEMENTSOF(job.results), threads, work, &job);
	for (size_t task = 0; task < ELEMENTSOF(job.results); task++)
		if (job.results[task] < 0)
			return error_set(error, job.results[task], "%s", job.errors[task].message);
	*ret_size = job.size;
	return 0;
}
