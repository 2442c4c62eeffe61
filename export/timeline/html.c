/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/io.h"
#include "export/timeline/html.h"
#include "trace/jobs/jobs.h"
#include "trace/query/group.h"

#define MAX_GAPS 1000
#define MAX_SERIES 256
/* In all series together, and in one. */
#define MAX_POINTS 300000
#define MAX_SERIES_POINTS 16384

/* page/page.html around its data; see embed.py. */
extern const unsigned char page_head[], page_tail[];

void page_emit_number(struct page *page, double value) {
	double scale = 1;

	while (scale < 1e6 && fabs(value) * scale < 1e4)
		scale *= 10;
	emit_double(&page->json, NULL, rint(value * scale) / scale);
}

void page_emit_name(struct page *page, const char *key, const char *name) {
	char text[128];

	copy_text(text, sizeof(text), name ?: "");
	emit_string(&page->json, key, text);
}

static void emit_verdict(struct emitter *json, const struct model *model) {
	_cleanup_json_ json_object *verdict = json_object_new_object();

	verdict_to_json(&model->verdict, verdict);
	emit_tree(json, "verdict", verdict);
}

static void emit_facts(struct page *page, const char *title) {
	const struct scene *scene = page->scene;
	const struct model *model = scene->model;
	struct emitter *json = &page->json;

	emit_string(json, "title", title);
	emit_verdict(json, model);
	emit_string(json, "gpu", model->gpu.name);
	emit_string(json, "generation",
		    model->gpu.level == GFX_UNKNOWN ? NULL : gfx_level_name(model->gpu.level));
	emit_string(json, "target",
		    model->target < model->n_processes ? model->processes[model->target].name
						       : NULL);
	emit_bool(json, "cycles", model->clock.basis == MODEL_CLOCK_CYCLES);
	emit_string(json, "clock", model->clock.description);
	emit_u64(json, "waveSlots", model->gpu.wave_slots);
	EMIT_IF(model->verdict.waves_known, emit_u64, json, "waves", model->verdict.waves);
	emit_u64(json, "events", model->n_events + model->unlisted_events);
	emit_u64(json, "jobs", model->jobs ? model->jobs->n_jobs : 0);
	emit_u64(json, "duration", model->duration_ns);
	emit_i64(json, "start", scene->start_ns);
	emit_i64(json, "end", scene->end_ns);

	emit_list(json, "tracks");
	for (size_t i = 0; i < scene->n_tracks; i++)
		emit_string(json, NULL, scene->tracks[i].name);
	emit_end(json);
	emit_list(json, "eventSeries");
	for (size_t i = 0; i < scene->n_event_series; i++)
		emit_u64(json, NULL, scene->event_series[i] - scene->series);
	emit_end(json);
}

/* The page draws steps: each value holds between two edges. A counter's first sample has no edge
 * before it, and occupancy's last one none after. */
static void emit_edges(struct emitter *json, const struct series *series, size_t stride) {
	emit_list(json, "edges");
	for (size_t sample = series->first; sample + 1 < series->end; sample += stride)
		emit_i64(json, NULL, (int64_t)series->times_ns[sample]);
	if (series->end > series->first)
		emit_i64(json, NULL, (int64_t)series->times_ns[series->end - 1]);
	emit_end(json);
}

static double step_value(const struct series *series, size_t from, size_t to) {
	struct model_counter_sum sum = {0};

	if (!series->counter)
		return series->waves[from];
	if (to == from + 1)
		return model_counter_sample(series->counter, to);
	model_counter_add(series->counter, series->times_ns[from],
			  series->times_ns[to] - series->times_ns[from], &sum);
	return model_counter_value(series->counter, &sum);
}

static void emit_series(struct page *page, const struct series *series, size_t max_points,
			bool new_edges) {
	const struct model_counter *counter = series->counter;
	size_t stride = counter ? (series->end - series->first) / max_points + 1 : 1;
	struct emitter *json = &page->json;

	emit_row(json, NULL);
	emit_string(json, "name", series->name);
	page_emit_name(page, "group", series->group);
	emit_string(json, "unit", series->unit);
	emit_string(json, "description", series->description);
	emit_string(json, "kind", !counter ? "occupancy" : counter->ratio ? "ratio" : "total");
	emit_bool(json, "raw", counter && counter->raw);
	emit_bool(json, "unmoved", counter && counter->unmoved);
	if (new_edges)
		emit_edges(json, series, stride);
	emit_list(json, "values");
	for (size_t sample = series->first; sample + 1 < series->end; sample += stride)
		page_emit_number(page,
				 step_value(series, sample, MIN(sample + stride, series->end - 1)));
	emit_end(json);
	emit_end(json);
}

/* With the samples on both sides of the window, whose steps reach into it. */
static struct series widen(const struct series *series) {
	struct series wide = *series;

	if (wide.counter) {
		wide.first -= wide.first > 0;
		wide.end += wide.end < wide.counter->n_samples;
	}
	return wide;
}

static void emit_all_series(struct page *page) {
	const struct scene *scene = page->scene;
	size_t count = MIN(scene->n_series, MAX_SERIES);

	emit_u64(&page->json, "omittedSeries", scene->n_series - count);
	emit_list(&page->json, "series");
	for (size_t i = 0, together = 0; i < count; i++, together--) {
		bool new_edges = together == 0;

		if (new_edges)
			together = series_sampled_together(scene, i);
		struct series series = widen(&scene->series[i]);
		emit_series(page, &series, MIN(MAX_POINTS / count, MAX_SERIES_POINTS), new_edges);
	}
	emit_end(&page->json);
}

/* Of the target, or else of the busiest process. */
static int emit_gaps(struct page *page) {
	const struct scene *scene = page->scene;
	const struct model *model = scene->model;
	struct emitter *json = &page->json;
	_cleanup_free_ struct job_gap *gaps = NULL;
	uint32_t process = model->target;
	size_t count = 0;

	if (model->jobs && model->clock.has_monotonic) {
		if (process == MODEL_NONE)
			process = job_trace_busiest_process(model->jobs);
		if (job_trace_gaps(model->jobs, process, &gaps, &count) < 0)
			return -ENOMEM;
	}
	emit_list(json, "gaps");
	for (size_t i = 0, listed = 0; i < count && listed < MAX_GAPS; i++) {
		const struct job_gap *gap = &gaps[i];
		int64_t start_ns = gap->start_ns - model->clock.monotonic_offset_ns;

		if (start_ns < scene->start_ns || start_ns >= scene->end_ns)
			continue;
		listed++;
		emit_row(json, NULL);
		emit_i64(json, "start", start_ns);
		emit_u64(json, "duration", gap->duration_ns);
		emit_string(json, "name", job_gap_cause_name(gap->cause));
		emit_u64(json, "pid", model->processes[process].pid);
		if (gap->other != JOB_NONE)
			emit_u64(json, "other", model->processes[gap->other].pid);
		emit_row(json, "args");
		emit_u64(json, "nothing_submitted_ns", gap->share_ns[JOB_GAP_NOTHING_SUBMITTED]);
		emit_u64(json, "waiting_ns", gap->share_ns[JOB_GAP_WAITING]);
		emit_u64(json, "another_process_ns", gap->share_ns[JOB_GAP_OTHER_PROCESS]);
		emit_end(json);
		emit_end(json);
	}
	emit_end(json);
	return 0;
}

/* In a script element only "<" can end the text, and in JSON it is always inside a string. */
static ssize_t write_escaped(void *out, const char *text, size_t size) {
	for (const char *end = text + size; text < end;) {
		const char *bracket = memchr(text, '<', end - text) ?: end;

		(void)fwrite(text, 1, bracket - text, out);
		if (bracket == end)
			break;
		(void)fputs("\\u003c", out);
		text = bracket + 1;
	}
	return size;
}

static int write_data(struct page *page, const struct timeline_options *options, FILE *out,
		      struct error *error) {
	_cleanup_(fclosep) FILE *escaped =
		fopencookie(out, "w", (cookie_io_functions_t){.write = write_escaped});

	if (!escaped)
		return error_oom(error);
	page->json.out = escaped;
	emit_object(&page->json, NULL);
	emit_facts(page, options->title);
	emit_all_series(page);
	if (emit_gaps(page) < 0 || page_emit_slices(page) < 0)
		return error_oom(error);

	int r = page_emit_shaders(page, options, error);
	if (r < 0)
		return r;
	emit_end(&page->json);
	return 0;
}

int timeline_write_html(const struct model *model, const struct timeline_options *options,
			FILE *out, struct error *error) {
	_cleanup_(scene_freep) struct scene *scene = NULL;
	_cleanup_free_ double *costs = event_costs(model);
	_cleanup_free_ bool *shaders = calloc(model->n_shaders + 1, sizeof(*shaders));

	if (!costs || !shaders || scene_build(model, options, &scene) < 0)
		return error_oom(error);
	(void)fputs((const char *)page_head, out);

	int r = write_data(&(struct page){scene, .costs = costs, .shaders = shaders}, options, out,
			   error);
	if (r < 0)
		return r;
	(void)fputs((const char *)page_tail, out);
	return 0;
}
