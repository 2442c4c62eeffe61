/* SPDX-License-Identifier: MIT */
#include "trace/jobs/jobs.h"
#include "trace/model/clock.h"
#include "trace/model/result.h"
#include "trace/model/storage.h"

void model_free(struct model *model) {
	if (!model)
		return;
	for (size_t i = 0; i < model->n_engines; i++)
		free(model->engines[i].clock);
	free(model->engines);
	free(model->events);
	free(model->command_buffers);
	free(model->labels);
	free(model->barriers);
	free(model->targets);
	free(model->frames);
	free(model->passes);
	free(model->shaders);
	free(model->pipelines);
	free(model->queues);
	free(model->counters);
	verdict_done(&model->verdict);
	job_trace_free(model->jobs);
	if (model->capture_result)
		result_done(model->capture_result);
	free(model->capture_result);
	rgp_code_free(model->code);
	rgp_capture_free(model->capture);
	model_storage_free(model_storage(model));
}

const char *model_clock_name(enum model_clock_basis basis) {
	static const char *const names[] = {"cycles", "nominal", "measured"};

	return names[basis];
}

unsigned model_engine_cus(const struct rgp_asic *asic, unsigned engine) {
	static const uint16_t none[GFX_MAX_ENGINES][2];

	if (engine >= GFX_MAX_ENGINES)
		return 0;
	if (memcmp(asic->cu_mask, none, sizeof(none)) == 0)
		return engine < asic->engines ? asic->cus_per_engine : 0;
	return __builtin_popcount(asic->cu_mask[engine][0]) +
	       __builtin_popcount(asic->cu_mask[engine][1]);
}

uint64_t model_engine_time(const struct model_engine *engine, uint64_t cycles) {
	size_t hint = 0;

	return clock_round(clock_points_read(engine->clock, engine->n_clock_points, cycles, &hint));
}

uint32_t model_engine_event(const struct model_engine *engine, uint64_t launch_number) {
	return launch_number < engine->n_launches ? engine->event_of_launch[launch_number]
						  : MODEL_NONE;
}

char *model_label_path(const struct model *model, uint32_t label) {
	const char *names[MODEL_MAX_LABEL_DEPTH];
	size_t depth = 0, size = 1;

	for (; label != MODEL_NONE; label = model->labels[label].parent) {
		names[depth++] = model->labels[label].name;
		size += strlen(model->labels[label].name) + 1;
	}

	char *path = calloc(size, 1), *end = path;
	while (path && depth-- > 0)
		end = stpcpy(stpcpy(end, names[depth]), depth > 0 ? "/" : "");
	return path;
}
