/* SPDX-License-Identifier: MIT */
#include "export/page/page.h"
#include "common/util/io.h"
#include "export/page/data.h"

#define MAX_GAPS 1000
#define MAX_SERIES 256
/* In all series together, and in one. */
#define MAX_POINTS 300000
#define MAX_SERIES_POINTS 16384

/* page.html around its data; see embed.py. */
extern const unsigned char page_head[], page_tail[];

static void emit_verdict(struct emitter *json, const struct model *model) {
	_cleanup_json_ json_object *verdict = json_object_new_object();

	verdict_to_json(&model->verdict, verdict);
	emit_tree(json, "verdict", verdict);
}

static void emit_header(struct page *page) {
	const struct timeline *timeline = page->timeline;
	const struct model *model = timeline->model;
	struct emitter *json = &page->json;

	emit_string(json, "title", timeline->title);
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
	EMIT_IF(model->verdict.waves_known, emit_u64, json, "waves", timeline->summary.waves);
	emit_u64(json, "events", timeline->selection.n_events + timeline->selection.n_disturbed);
	emit_u64(json, "jobs", timeline->summary.jobs.total.jobs);
	emit_u64(json, "duration", model->duration_ns);
	emit_i64(json, "start", timeline->start_ns);
	emit_i64(json, "end", timeline->end_ns);

	emit_list(json, "absentCounters");
	FOREACH_ARRAY (absent, timeline->summary.absent_counters,
		       timeline->summary.n_absent_counters) {
		if (absent->noted || absent->raw)
			continue;
		emit_row(json, NULL);
		emit_string(json, "name", absent->name);
		emit_string(json, "reason", absent->reason);
		emit_end(json);
	}
	emit_end(json);
	emit_list(json, "tracks");
	for (size_t i = 0; i < timeline->n_tracks; i++)
		emit_string(json, NULL, timeline->tracks[i].name);
	emit_end(json);
	emit_list(json, "eventSeries");
	for (size_t i = 0; i < timeline->n_event_series; i++)
		emit_u64(json, NULL, timeline->event_series[i] - timeline->series);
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
		page_emit_number(
			page, series_step(series, sample, MIN(sample + stride, series->end - 1)));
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
	const struct timeline *timeline = page->timeline;
	size_t count = MIN(timeline->n_series, MAX_SERIES);

	emit_u64(&page->json, "omittedSeries", timeline->n_series - count);
	emit_list(&page->json, "series");
	for (size_t i = 0, together = 0; i < count; i++, together--) {
		bool new_edges = together == 0;

		if (new_edges)
			together = series_sampled_together(timeline, i);
		struct series series = widen(&timeline->series[i]);
		emit_series(page, &series, MIN(MAX_POINTS / count, MAX_SERIES_POINTS), new_edges);
	}
	emit_end(&page->json);
}

static void emit_gaps(struct page *page) {
	const struct model *model = page->timeline->model;
	const struct job_summary *jobs = &page->timeline->summary.jobs;
	struct emitter *json = &page->json;

	emit_list(json, "gaps");
	FOREACH_ARRAY (gap, jobs->gaps,
		       model->clock.has_monotonic ? MIN(jobs->n_gaps, MAX_GAPS) : 0) {
		emit_row(json, NULL);
		emit_i64(json, "start", job_model_time(model, gap->start_ns));
		emit_u64(json, "duration", gap->duration_ns);
		emit_string(json, "name", job_gap_cause_name(gap->cause));
		emit_u64(json, "pid", jobs->trace->processes[jobs->process].pid);
		if (gap->other != JOB_NONE)
			emit_u64(json, "other", jobs->trace->processes[gap->other].pid);
		emit_row(json, "args");
		emit_u64(json, "nothing_submitted_ns", gap->share_ns[JOB_GAP_NOTHING_SUBMITTED]);
		emit_u64(json, "waiting_ns", gap->share_ns[JOB_GAP_WAITING]);
		emit_u64(json, "another_process_ns", gap->share_ns[JOB_GAP_OTHER_PROCESS]);
		emit_end(json);
		emit_end(json);
	}
	emit_end(json);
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

static int write_data(struct page *page, FILE *out, struct error *error) {
	_cleanup_(fclosep) FILE *escaped =
		fopencookie(out, "w", (cookie_io_functions_t){.write = write_escaped});

	if (!escaped)
		return error_oom(error);
	page->json.out = escaped;
	emit_object(&page->json, NULL);
	emit_header(page);
	emit_all_series(page);
	emit_gaps(page);
	if (page_emit_slices(page) < 0)
		return error_oom(error);

	int r = page_emit_shaders(page, error);
	if (r < 0)
		return r;
	emit_end(&page->json);
	return 0;
}

int page_write(const struct timeline *timeline, FILE *out, struct error *error) {
	_cleanup_free_ bool *shaders = calloc(timeline->model->n_shaders + 1, sizeof(*shaders));

	if (!shaders)
		return error_oom(error);
	(void)fputs((const char *)page_head, out);

	int r = write_data(&(struct page){timeline, .shaders = shaders}, out, error);
	if (r < 0)
		return r;
	(void)fputs((const char *)page_tail, out);
	return 0;
}
