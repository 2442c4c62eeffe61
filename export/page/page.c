/* SPDX-License-Identifier: MIT */
#include "export/page/page.h"
#include "common/util/io.h"
#include "export/page/data.h"
#include "export/report/frames.h"
#include "export/report/tables.h"
#include "export/verdict.h"

#define MAX_GAPS 10000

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
	struct emitter *json = page->json;
	struct model_span window;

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
	emit_bool(json, "aligned", model->clock.aligned);
	emit_u64(json, "waveSlots", model->gpu.wave_slots);
	EMIT_IF(model->verdict.waves_known, emit_u64, json, "waves", timeline->summary.waves);
	emit_u64(json, "events", timeline->selection.n_events + timeline->selection.n_disturbed);
	emit_u64(json, "jobs", timeline->summary.jobs.total.jobs);
	emit_u64(json, "duration", model->duration_ns);
	emit_u64(json, "captured",
		 watch_span(model, &window) || capture_window(model, &window) ? window.duration_ns
									      : model->duration_ns);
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
}

static void emit_processes(struct page *page) {
	const struct model *model = page->timeline->model;

	emit_list(page->json, "processes");
	for (size_t i = 0; i < model->n_processes; i++) {
		emit_row(page->json, NULL);
		emit_u64(page->json, "pid", model->processes[i].pid);
		page_emit_name(page, "name", model->processes[i].name);
		emit_end(page->json);
	}
	emit_end(page->json);
}

static void emit_frames(struct emitter *json, const struct frame_summary *frames) {
	const struct model *model = frames->selection->model;

	emit_row(json, "frames");
	/* No next frame begins, so its duration is unknown. */
	EMIT_IF(model->n_frames > 0 &&
			model->frames[model->n_frames - 1].duration_ns == MODEL_NO_TIME,
		emit_u64, json, "endless", model->n_frames - 1);
	EMIT_IF(frames->typical != MODEL_NONE, emit_u64, json, "typical", frames->typical);
	EMIT_IF(frames->median_ns != MODEL_NO_TIME, emit_u64, json, "median", frames->median_ns);
	if (frames->hitch.trigger && frames->hitch.span.duration_ns > 0) {
		EMIT_IF(frames->hitch.frame != MODEL_NONE, emit_u64, json, "hitch",
			frames->hitch.frame);
		emit_row(json, "hitchSpan");
		emit_u64(json, "start", frames->hitch.span.start_ns);
		emit_u64(json, "end", span_end(frames->hitch.span));
		emit_end(json);
	}
	emit_list(json, "outliers");
	FOREACH_ARRAY (outlier, frames->outliers, frames->n_outliers)
		emit_u64(json, NULL, outlier->frame);
	emit_end(json);
	emit_end(json);
}

/* The report's own lines on a hitch, on the frames and on why. Headings stand in the margin. */
static int emit_findings(struct page *page) {
	const struct summary *summary = &page->timeline->summary;
	_cleanup_free_ char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return -ENOMEM;
	watch_print(out, summary);

	int r = frames_print_summary(out, summary, MAX_OUTLIERS);
	if (summary->model->source != MODEL_JOBS)
		report_print_why(out, summary);
	if (fclose(out) != 0 || r < 0)
		return -ENOMEM;

	emit_u64(page->json, "margin", VERDICT_MARGIN);
	emit_list(page->json, "findings");
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (*line)
			emit_string(page->json, NULL, line);
	emit_end(page->json);
	return 0;
}

static int emit_gaps(struct page *page) {
	const struct model *model = page->timeline->model;
	const struct job_summary *jobs = &page->timeline->summary.jobs;
	struct emitter *json = page->json;
	_cleanup_free_ const struct job_gap **gaps =
		job_summary_longest_gaps(jobs, model->clock.has_monotonic ? MAX_GAPS : 0);

	if (!gaps)
		return -ENOMEM;
	emit_list(json, "gaps");
	for (size_t i = 0; gaps[i]; i++) {
		const struct job_gap *gap = gaps[i];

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

static int emit_capture(struct emitter *json, const struct timeline *timeline,
			struct error *error) {
	_cleanup_free_ bool *shaders = calloc(timeline->model->n_shaders + 1, sizeof(*shaders));
	struct page page = {timeline, json, .shaders = shaders};

	if (!shaders)
		return error_oom(error);
	emit_header(&page);
	emit_processes(&page);
	emit_frames(json, &timeline->summary.frames);
	if (emit_gaps(&page) < 0 || emit_findings(&page) < 0 || page_emit_series(&page) < 0 ||
	    page_emit_work(&page) < 0 || page_emit_slices(&page) < 0)
		return error_oom(error);
	page_emit_shaders(&page);
	return page_emit_listings(&page, error);
}

static int write_data(const struct timeline *timeline, const struct timeline *old,
		      const struct comparison *comparison, FILE *out, struct error *error) {
	_cleanup_(fclosep) FILE *escaped =
		fopencookie(out, "w", (cookie_io_functions_t){.write = write_escaped});
	struct emitter json = {.out = escaped};

	if (!escaped)
		return error_oom(error);
	emit_object(&json, NULL);

	int r = emit_capture(&json, timeline, error);
	if (r < 0)
		return r;
	if (comparison) {
		page_emit_comparison(&json, comparison);
		emit_object(&json, "old");
		r = emit_capture(&json, old, error);
		if (r < 0)
			return r;
		emit_end(&json);
	}
	emit_end(&json);
	return 0;
}

int page_write_comparison(const struct timeline *old, const struct timeline *new,
			  const struct comparison *comparison, FILE *out, struct error *error) {
	(void)fputs((const char *)page_head, out);

	int r = write_data(new, old, comparison, out, error);
	if (r < 0)
		return r;
	(void)fputs((const char *)page_tail, out);
	return 0;
}

int page_write(const struct timeline *timeline, FILE *out, struct error *error) {
	return page_write_comparison(NULL, timeline, NULL, out, error);
}
