/* SPDX-License-Identifier: MIT */
#include "common/util/text.h"
#include "export/figures.h"
#include "export/header.h"
#include "export/report/frames.h"
#include "export/report/jobs.h"
#include "export/report/report.h"
#include "export/report/tables.h"
#include "export/verdict.h"

/* The rows of the overview, which together fill one screen. */
enum {
	TOP_OUTLIERS = 3,
	TOP_PASSES = 8,
	TOP_SHADERS = 6,
	TOP_LABELS = 5,
	TOP_EVENTS = 4,
	TOP_GAPS = 3,
	TOP_JOBS = 6,
};

#define CHART_WIDTH 42

static void print_line(FILE *out, const char *label, const struct phrase *line) {
	if (line->length > 0)
		text_field(out, VERDICT_MARGIN, label, "%s", line->text);
}

static void print_filter(FILE *out, const struct summary *summary) {
	const struct filter *filter = &summary->selection->asked;
	struct phrase line = {0};

	if (filter->shader)
		phrase_add(&line, "shader '%s'", filter->shader);
	if (filter->label)
		phrase_add(&line, "label '%s'", filter->label);
	if (filter->n_frames == 1)
		phrase_add(&line, "frame %u", filter->first_frame);
	else if (filter->n_frames > 1)
		phrase_add(&line, "frames %u to %u", filter->first_frame,
			   filter->first_frame + filter->n_frames - 1);
	if (filter->from > 0)
		phrase_add(&line, "from %s", format_exact_time(summary->model, filter->from).text);
	if (filter->to > 0)
		phrase_add(&line, "until %s", format_exact_time(summary->model, filter->to).text);
	print_line(out, "Only", &line);
}

static void print_work(FILE *out, const struct summary *summary) {
	const struct model *model = summary->model;
	struct phrase line = {0};

	if (!model->verdict.waves_known)
		return;
	if (summary->draws > 0 && summary->inferred == summary->draws)
		phrase_count(&line, summary->draws, "draw (inferred)", "draws (inferred)");
	else if (summary->draws > 0)
		phrase_count(&line, summary->draws, "draw", "draws");
	if (summary->dispatches > 0)
		phrase_count(&line, summary->dispatches, "dispatch", "dispatches");
	if (summary->others > 0)
		phrase_count(&line, summary->others, "other command", "other commands");
	if (summary->selection->n_events == 0)
		phrase_add(&line, "no draws or dispatches");
	if (summary->n_cut > 0)
		phrase_add(&line, "%s of them cut by the window",
			   format_count(summary->n_cut).text);
	if (summary->n_barriers > 0 && !summary->selection->filter.shader)
		phrase_count(&line, summary->n_barriers, "barrier", "barriers");
	if (summary->n_cut > 0)
		phrase_count(&line, summary->waves, "wave that begins in it",
			     "waves that begin in it");
	else
		phrase_count(&line, summary->waves, "wave", "waves");
	if (summary->unmatched_waves > 0)
		phrase_add(&line, "of which %s match%s no event",
			   format_count(summary->unmatched_waves).text,
			   summary->unmatched_waves == 1 ? "es" : "");
	print_line(out, "Work", &line);
}

static void print_time(FILE *out, const struct summary *summary) {
	const struct model *model = summary->model;
	const struct activity *activity = &summary->activity;
	struct phrase line = {0};

	if (activity->span.duration_ns == 0)
		return;
	if (activity->idle_ns > 0)
		phrase_add(&line, "busy %s (%s), idle %s",
			   format_model_time(model, activity->busy_ns).text,
			   format_percent(activity->busy_share).text,
			   format_model_time(model, activity->idle_ns).text);
	else if (activity->busy_ns > 0)
		phrase_add(&line, "busy %s%s", format_model_time(model, activity->busy_ns).text,
			   activity->unknown_ns > 0 ? "" : " without a gap");
	if (activity->barrier_idle_ns > 0)
		phrase_add(&line, "%s of that in barriers",
			   format_model_time(model, activity->barrier_idle_ns).text);
	if (activity->unknown_ns > 0)
		phrase_add(&line, "unknown %s",
			   format_model_time(model, activity->unknown_ns).text);
	print_line(out, "Time", &line);

	if (model->clock.basis != MODEL_CLOCK_MEASURED)
		text_field(out, VERDICT_MARGIN, "Clock", "%s", model->clock.description);
}

static void print_disturbed(FILE *out, const struct summary *summary) {
	const struct activity *activity = &summary->activity;
	size_t events = summary->selection->n_disturbed;

	if (activity->disturbed_ns > 0 || events > 0)
		text_field(out, VERDICT_MARGIN, "Left out",
			   "%s and %s event%s that the capture itself may have slowed",
			   format_model_time(summary->model, activity->disturbed_ns).text,
			   format_count(events).text, plural(events));
	if (summary->eventless_ns > 0 && summary->selection->n_events > 0)
		text_field(out, VERDICT_MARGIN, "No event",
			   "%s in which only waves without an event ran is in no share",
			   format_model_time(summary->model, summary->eventless_ns).text);
}

static void add_stall(struct phrase *line, const struct model *model, struct stall_time stall,
		      const char *cause) {
	if (stall.duration_ns > 0)
		phrase_add(line, "%s (%s) by %s", format_model_time(model, stall.duration_ns).text,
			   format_percent(stall.share).text, cause);
}

static void print_stalls(FILE *out, const struct summary *summary) {
	struct phrase line = {0};

	add_stall(&line, summary->model, summary->activity.trace_stall, "the trace itself");
	add_stall(&line, summary->model, summary->activity.power_stall, "the power limiter");
	print_line(out, "Stalled", &line);
}

static void print_unknown(FILE *out, const struct summary *summary, const struct span_list *list,
			  size_t n_events) {
	const struct selection *selection = summary->selection;
	struct phrase line = {0};

	if (list->count == 0)
		return;
	FOREACH_ARRAY (span, list->items, MIN(list->count, TOP_GAPS))
		phrase_add(&line, "%s to %s", format_window_moment(selection, span->start_ns).text,
			   format_window_moment(selection, span_end(*span)).text);
	if (list->count > TOP_GAPS)
		phrase_add(&line, "and %s more", format_count(list->count - TOP_GAPS).text);
	text_field(out, VERDICT_MARGIN, "Unknown", "%s of %s, which is neither idle nor busy: %s",
		   format_model_time(summary->model, span_list_total(list)).text,
		   list->items->cause, line.text);
	if (n_events > 0)
		text_field(out, VERDICT_MARGIN, "",
			   "%s lossy event%s there, which medians and occupancy leave out",
			   format_count(n_events).text, plural(n_events));
}

/* Resident waves from the first wave to the last, scaled to their peak. */
static void print_occupancy(FILE *out, const struct summary *summary) {
	static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	const struct model *model = summary->model;
	double mean = summary->activity.resident_waves, columns[CHART_WIDTH];
	double peak =
		occupancy_chart(&summary->occupancy, summary->activity.span, columns, CHART_WIDTH);
	struct phrase chart = {.separator = ""};

	if (peak <= 0 || !(mean > 0))
		return;
	for (unsigned i = 0; i < CHART_WIDTH; i++)
		phrase_add(&chart, "%s", bars[(int)ceil(columns[i] / peak * 8)]);

	text_print(out, TONE_PLAIN, "%-*s", VERDICT_MARGIN, "Occupancy");
	text_print(out, TONE_GOOD, "%s", chart.text);
	if (isfinite(occupancy_share(model, peak)))
		(void)fprintf(out, "  mean %s, peak %s\n",
			      format_percent(occupancy_share(model, mean)).text,
			      format_percent(occupancy_share(model, peak)).text);
	else
		(void)fprintf(out, "  mean %.1f waves, peak %.0f\n", mean, peak);
}

static void add_rate(struct phrase *line, const struct summary *summary, enum key_counter key,
		     const char *name) {
	double percent = selection_counter(summary->selection, summary->counters[key]);

	if (isfinite(percent))
		phrase_add(line, "%s %s", name, format_percent(percent / 100).text);
}

static void add_traffic(struct phrase *line, const struct summary *summary, enum key_counter key,
			const char *name) {
	double bytes = selection_counter(summary->selection, summary->counters[key]);

	if (!isfinite(bytes))
		return;

	double rate = selection_counter_rate(summary->selection, summary->counters[key]);
	if (rate > 0)
		phrase_add(line, "%s %s (%s/s)", name, format_bytes(bytes).text,
			   format_bytes(rate).text);
	else
		phrase_add(line, "%s %s", name, format_bytes(bytes).text);
}

/* Counters that are absent for one reason follow each other. */
static void print_absent_counters(FILE *out, const struct summary *summary) {
	const struct absent_counter *absent = summary->absent_counters;

	for (size_t i = 0; i < summary->n_absent_counters;) {
		const char *reason = absent[i].reason;
		struct phrase derived = {0}, raw = {0};
		bool noted = false;

		for (; i < summary->n_absent_counters && streq(absent[i].reason, reason); i++) {
			phrase_add(absent[i].raw ? &raw : &derived, "%s", absent[i].name);
			noted |= absent[i].noted;
		}
		if (!noted)
			text_field(out, VERDICT_MARGIN, "No counts", "%s: %s",
				   derived.length > 0 ? derived.text : raw.text, reason);
	}
}

static void print_sampled(FILE *out, const struct summary *summary) {
	struct model_span span;

	if (!summary_counters_are_partial(summary, &span))
		return;
	if (span.duration_ns == 0)
		text_field(out, VERDICT_MARGIN, "Counters", "no samples in this window");
	else
		text_field(out, VERDICT_MARGIN, "Counters", "sampled only from %s to %s",
			   format_window_moment(summary->selection, span.start_ns).text,
			   format_window_moment(summary->selection, span_end(span)).text);
}

static void print_counters(FILE *out, const struct summary *summary) {
	struct phrase caches = {0}, memory = {0}, uncounted = {0};

	print_sampled(out, summary);
	add_rate(&caches, summary, KEY_INSTRUCTION_HITS, "instruction");
	add_rate(&caches, summary, KEY_SCALAR_HITS, "scalar");
	add_rate(&caches, summary, KEY_L0_HITS, "L0");
	add_rate(&caches, summary, KEY_L1_HITS, "L1");
	add_rate(&caches, summary, KEY_L2_HITS, "L2");
	print_line(out, "Cache hits", &caches);

	add_traffic(&memory, summary, KEY_READ, "read");
	add_traffic(&memory, summary, KEY_WRITTEN, "wrote");
	add_rate(&memory, summary, KEY_MEMORY_BUSY, "unit busy");
	add_rate(&memory, summary, KEY_MEMORY_STALLED, "stalled");
	print_line(out, "Memory", &memory);

	for (unsigned key = KEY_INSTRUCTION_HITS; key <= KEY_L2_HITS; key++)
		if (summary->counters[key] && isnan(model_counter_total(summary->counters[key])))
			phrase_add(&uncounted, "%s", summary->counters[key]->name);
	print_line(out, "No counts", &uncounted);
	print_absent_counters(out, summary);
}

static size_t rows(const struct report_options *options, size_t in_overview) {
	if (options->top > 0)
		return options->top;
	return options->table == REPORT_OVERVIEW ? in_overview : SIZE_MAX;
}

/* Kernel jobs tell why the GPU was idle, which waves cannot. */
static int print_gaps(FILE *out, const struct summary *summary,
		      const struct report_options *options) {
	const struct job_summary *jobs = &summary->jobs;

	if (filter_picks_events(&summary->selection->filter))
		return 0;
	if (jobs->trace && jobs->trace->n_processes > 1) {
		int r = job_summary_print_processes(out, jobs, rows(options, TOP_GAPS));
		if (r < 0)
			return r;
	}
	return jobs->n_gaps > 0 ? job_summary_print_gaps(out, jobs, rows(options, TOP_GAPS))
				: report_print_idle(out, summary, rows(options, TOP_GAPS));
}

/* Among several frames, the costliest events would be the same one over and over. */
static int print_overview(FILE *out, const struct summary *summary,
			  const struct report_options *options) {
	const struct model *model = summary->model;
	bool framed =
		summary->frames.n_listed > 0 && !filter_picks_events(&summary->selection->filter);
	int r = 0;

	if (framed)
		r = frames_print_typical(out, summary, rows(options, TOP_PASSES));
	else if (model->n_frames == 0 && model->n_targets > 0 && model->n_labels == 0)
		r = frames_print_passes(out, summary, rows(options, TOP_LABELS));
	if (r < 0)
		return r;
	r = report_print_shaders(out, summary, rows(options, TOP_SHADERS));
	if (r < 0)
		return r;
	r = report_print_labels(out, summary, rows(options, TOP_LABELS))
		    ?: spans_print(out, summary, rows(options, TOP_LABELS));
	if (r < 0)
		return r;
	r = framed && summary->frames.n_listed > 1
		    ? 0
		    : report_print_events(out, summary, rows(options, TOP_EVENTS));
	if (r < 0)
		return r;
	r = print_gaps(out, summary, options);
	if (r < 0)
		return r;
	report_print_why(out, summary);
	return 0;
}

static int print_capture(FILE *out, const struct summary *summary,
			 const struct report_options *options) {
	print_work(out, summary);
	print_time(out, summary);
	print_disturbed(out, summary);
	print_stalls(out, summary);
	print_unknown(out, summary, &summary->activity.lost, summary->n_lossy);
	print_unknown(out, summary, &summary->jobs.unknown, 0);
	print_occupancy(out, summary);
	print_counters(out, summary);

	switch (options->table) {
	case REPORT_BY_PASS:
		return (summary->frames.n_listed == 1 ? frames_print_typical : frames_print_passes)(
			out, summary, rows(options, 0));
	case REPORT_BY_SHADER:
		if (report_print_shaders(out, summary, rows(options, 0)) < 0)
			return -ENOMEM;
		return report_print_stages(out, summary, rows(options, 0));
	case REPORT_BY_LABEL:
		if (summary->model->n_labels == 0)
			text_field(out, VERDICT_MARGIN, "Labels",
				   "None. A program's labels are only in its driver's own capture, "
				   "which 'sqttctl run' makes.");
		return report_print_labels(out, summary, rows(options, 0));
	case REPORT_BY_EVENT:
		return report_print_events(out, summary, rows(options, 0));
	case REPORT_BY_COUNTER:
		return report_print_counters(out, summary, rows(options, 0));
	default:
		if (summary->model->n_engines == 0 &&
		    report_print_counters(out, summary, SIZE_MAX) < 0)
			return -ENOMEM;
		return print_overview(out, summary, options);
	}
}

static bool has_only_jobs(const struct model *model) {
	return model->source == MODEL_JOBS ||
	       (model->jobs && model->n_engines == 0 && watch_span(model, &(struct model_span){0}));
}

static int print_report(FILE *out, const struct summary *summary,
			const struct report_options *options) {
	header_print(out, summary->model);
	print_filter(out, summary);
	watch_print(out, summary);
	if (frames_print_summary(out, summary, rows(options, TOP_OUTLIERS)) < 0)
		return -ENOMEM;
	if (options->table == REPORT_BY_FRAME)
		return frames_print_list(out, summary, rows(options, 0));
	if (options->table == REPORT_BY_JOB)
		return job_summary_print_list(out, &summary->jobs, rows(options, 0));
	if (!has_only_jobs(summary->model))
		return print_capture(out, summary, options);

	print_unknown(out, summary, &summary->jobs.unknown, 0);

	int r = job_summary_print(out, &summary->jobs, rows(options, TOP_JOBS))
			?: spans_print(out, summary, rows(options, TOP_LABELS));
	return r < 0 ? r : job_summary_print_gaps(out, &summary->jobs, rows(options, TOP_JOBS));
}

int report_write_text(const struct selection *selection, const struct report_options *options,
		      FILE *out, struct error *error) {
	_cleanup_(summary_done) struct summary summary = {0};

	int r = summary_init(&summary, selection, options->pid, error);
	if (r < 0)
		return r;
	return print_report(out, &summary, options) < 0 ? error_oom(error) : 0;
}
