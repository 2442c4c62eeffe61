/* SPDX-License-Identifier: MIT */
#include "daemon/worker/capture/frames.h"
#include "common/util/units.h"
#include "daemon/log.h"
#include "daemon/worker/capture/output.h"
#include "daemon/worker/capture/report.h"
#include "trace/model/model.h"

/* Both ends of a window cut a frame. */
#define CUT_FRAMES 2
/* A window without frames may be shorter than the two or three that show a period. */
#define BLIND_GROWTH 5

static int build_model_of(struct capture *capture, struct attempt *attempt, struct model **ret,
			  struct error *error) {
	_cleanup_(rgp_capture_freep) struct rgp_capture *file = NULL;
	_cleanup_json_ json_object *result = json_object_new_object();

	if (!result || output_describe(capture, attempt, &file) < 0 ||
	    output_collect_jobs(capture, attempt) < 0 ||
	    report_attempt(capture, attempt, result) < 0)
		return error_oom(error);
	return model_from_capture(&file, result, ret, error);
}

int frames_count(struct capture *capture, struct attempt *attempt, struct error *error) {
	_cleanup_(model_freep) struct model *model = NULL;
	uint64_t total_ns = 0, n_timed = 0;

	int r = build_model_of(capture, attempt, &model, error);
	if (r < 0)
		return r;
	FOREACH_ARRAY (frame, model->frames, model->n_frames) {
		attempt->frames += frame->whole && !frame->disturbed;
		if (frame->whole && frame->duration_ns != MODEL_NO_TIME) {
			total_ns += frame->duration_ns;
			n_timed++;
		}
	}
	attempt->frame_ns = n_timed > 0 ? total_ns / n_timed : 0;
	log_step("It holds %ju whole frames of %s", (uintmax_t)attempt->frames,
		 format_duration(attempt->frame_ns).text);
	return 0;
}

struct try_plan frames_plan_next(const struct capture *capture, uint64_t largest) {
	const struct attempt *attempt = &capture->attempt;
	const struct request *request = capture->request;
	uint64_t covered = attempt_length(attempt),
		 size = attempt->tracer.plan.settings.buffer_size;
	double needed = (double)covered * BLIND_GROWTH;

	if (attempt->frames >= request->frames || attempt->stopped_early)
		return (struct try_plan){0};
	if (attempt->frame_ns > 0)
		needed = SIZE_MARGIN *
			 ((double)covered +
			  (double)attempt->frame_ns *
				  (double)(request->frames - attempt->frames + CUT_FRAMES));
	needed =
		MIN(needed, (double)config_longest_window(&capture->worker->order.config, request));

	struct try_plan plan = {size, MAX((uint64_t)needed, 1)};
	uint64_t used = 0;
	FOREACH_ARRAY (engine, attempt->tracer.trace.engines, attempt->tracer.trace.n_engines)
		used = MAX(used, engine->size);
	if (!REQUEST_NAMES(request, buffer_size)) {
		double wanted = SIZE_MARGIN * (double)used * needed / (double)MAX(covered, 1);

		plan.buffer_size = MAX(size, ALIGN_UP((uint64_t)MIN(wanted, (double)largest),
						      SQTT_BUFFER_ALIGNMENT));
	}
	if (attempt->buffer_full ? plan.buffer_size == size : plan.duration <= attempt->duration)
		return (struct try_plan){0};
	return plan;
}
