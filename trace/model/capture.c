/* SPDX-License-Identifier: MIT */
/* Makes the model of streams, with or without a container around them. */
#include "trace/model/build.h"
#include "trace/model/evidence.h"
#include "trace/model/loans.h"
#include "trace/model/result_file.h"

int build_from_streams(struct model *model, const struct rgp_stream *sources, size_t count,
		       const struct model_options *options, struct error *error) {
	if (build_model(model, sources, count, options) < 0 || evidence_judge(model) < 0 ||
	    model_find_frames(model, MODEL_NONE) < 0)
		return error_oom(error);
	return 0;
}

static int note_code(struct model *model) {
	if (model->code->n_unreadable == 0)
		return 0;
	return verdict_add_note(&model->verdict, "%zu of the code objects cannot be read: %s.",
				model->code->n_unreadable, model->code->unreadable.message);
}

int build_from_capture(struct model *model, json_object *result, const char *const *paths,
		       const struct model_options *options, struct error *error) {
	int r = rgp_code_load(model->capture, &model->code, error);
	if (r < 0)
		return r;

	model->source = MODEL_CAPTURE;
	if (result_file_load(model, result, paths) < 0 ||
	    verdict_add_container(&model->verdict, model->capture) < 0 ||
	    verdict_add_jobs(&model->verdict, model->jobs) < 0 || note_code(model) < 0 ||
	    loans_from_result(model) < 0)
		return error_oom(error);
	return build_from_streams(model, model->capture->streams, model->capture->n_streams,
				  options, error);
}

int model_from_capture(struct rgp_capture **capture, json_object *result, struct model **ret,
		       struct error *error) {
	_cleanup_(model_freep) struct model *model = model_create();

	if (!model)
		return error_oom(error);
	model->capture = TAKE_PTR(*capture);

	int r = build_from_capture(model, result, (const char *[]){NULL}, NULL, error);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(model);
	return 0;
}
