/* SPDX-License-Identifier: MIT */
/* Makes the model of kernel jobs alone. */
#include "trace/jobs/jobs.h"
#include "trace/model/build.h"
#include "trace/model/result.h"
#include "trace/model/storage.h"

int build_from_jobs(struct model *model) {
	model->source = MODEL_JOBS;
	model->duration_ns = model->jobs->end_ns - model->jobs->start_ns;
	model->clock = (struct model_clock){
		.basis = MODEL_CLOCK_MEASURED,
		.description = "Times are the kernel's timestamps.",
		.aligned = true,
		.has_monotonic = true,
		.monotonic_offset_ns = (int64_t)model->jobs->start_ns,
	};
	return verdict_add_jobs(&model->verdict, model->jobs) ?: build_processes(model) ?: model_find_frames(model, MODEL_NONE);
}

int model_from_jobs(struct result *result, struct model **ret) {
	_cleanup_(model_freep) struct model *model = model_create();

	if (!model || !(model->capture_result = malloc(sizeof(*result))))
		return -ENOMEM;
	model->jobs = TAKE_PTR(result->jobs.trace);
	*model->capture_result = TAKE(*result, (struct result){0});
	if (build_from_jobs(model) < 0)
		return -ENOMEM;
	*ret = TAKE_PTR(model);
	return 0;
}
