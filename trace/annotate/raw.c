/* SPDX-License-Identifier: MIT */
#include "trace/annotate/raw.h"
#include "common/util/parallel.h"
#include "rgp/write.h"

struct raw_work {
	int fd;
	const struct rgp_capture *capture;
	struct verdict *verdict;
	struct stream_summary *summaries;
	uint64_t size;
	int results[2];
	struct error errors[2];
};

static int run_task(void *userdata, size_t task) {
	struct raw_work *work = userdata;
	struct error *error = &work->errors[task];

	work->results[task] =
		task == 0 ? rgp_write(work->fd, work->capture, NULL, &work->size, error)
			  : verdict_judge(work->verdict, work->capture, work->summaries, error);
	return work->results[task];
}

int raw_write_and_judge(int fd, const struct rgp_capture *capture, struct verdict *verdict,
			struct stream_summary *summaries, uint64_t *ret_size, struct error *error) {
	struct raw_work work = {fd, capture, verdict, summaries};

	(void)parallel_for(ELEMENTSOF(work.results), 0, run_task, &work);
	for (size_t task = 0; task < ELEMENTSOF(work.results); task++)
		if (work.results[task] < 0)
			return error_set(error, work.results[task], "%s",
					 work.errors[task].message);
	*ret_size = work.size;
	return 0;
}
