/* SPDX-License-Identifier: MIT */
#include "export/header.h"
#include "export/report/jobs.h"
#include "export/report/report.h"
#include "export/report/tables.h"
#include "export/verdict.h"

/* The rows of the overview, which together fill one screen. */
enum {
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
	const struct filter *filter = &summary->selection->filter;
	struct phrase line = {0};

	if (filter->shader)
		phrase_add(&line, "shader '%s'", filter->shader);
	if (filter->label)
		phrase_add(&line, "label '%s'", filter->label);
	if (filter->from > 0)
		phrase_add(&line, "from %s", format_model_time(summary->model, filter->from).text);
	if (filter->to > 0)
		phrase_add(&line, "until %s", format_model_time(summary->model, filter->to).text);
	print_line(out, "Only", &line);
}

static void print_work(FILE *out, const struct summary *summary) {
	const struct model *model = summary->model;
	bool narrowed = filter_narrows(&summary->selection->filter);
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
	if (summary->n_barriers > 0 && !summary->selection->filter.shader)
		phrase_count(&line, summary->n_barriers, "barrier", "barriers");
	phrase_count(&line, summary->waves, "wave", "waves");
	if (model->unmatched_waves > 0 && !narrowed)
		phrase_add(&line, "of which %s match no event",
			   format_count(model->unmatched_waves).text);
	print_line(out, "Work", &line);
}

static void print_time(FILE *out, const struct summary *summary) {
	const struct model *model = summary->model;
	const struct activity *activity = &summary->activity;
	double counted = (double)(activity->busy_ns + activity->idle_ns);
	struct phrase line = {0};

	if (counted == 0)
		return;
	if (activity->idle_ns > 0)
		phrase_add(&line, "busy %s (%s), idle %s",
			   format_model_time(model, activity->busy_ns).text,
			   format_percent((double)activity->busy_ns / counted).text,
			   format_model_time(model, activity->idle_ns).text);
	else
		phrase_add(&line, "busy %s without a gap",
			   format_model_time(model, activity->busy_ns).text);
	if (activity->barrier_idle_ns > 0)
		phrase_add(&line, "%s%s of that in barriers",
			   activity->all_gaps_listed ? "" : "at least ",
			   format_model_time(model, activity->barrier_idle_ns).text);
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
}

/* Resident waves from the first wave to the last, scaled to their peak. */
static void print_occupancy(FILE *out, const struct summary *summary) {
	static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	const struct model *model = summary->model;
	double mean = summary->activity.resident_waves, columns[CHART_WIDTH];
	double peak = occupancy_chart(model, summary->activity.span, columns, CHART_WIDTH);
	struct phrase chart = {.separator = ""};

	if (peak == 0)
		return;
	for (unsigned i = 0; i < CHART_WIDTH; i++)
		phrase_add(&chart, "%s", bars[(int)ceil(columns[i] / peak * 8)]);

	text_print(out, TONE_PLAIN, "%-*s", VERDICT_MARGIN, "Occupancy");
	text_print(out, TONE_GOOD, "%s", chart.text);
	if (model->gpu.wave_slots > 0)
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

static void print_counters(FILE *out, const struct summary *summary) {
	struct phrase caches = {0}, memory = {0}, uncounted = {0};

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

static int print_overview(FILE *out, const struct summary *summary,
			  const struct report_options *options) {
	int r = report_print_shaders(out, summary, rows(options, TOP_SHADERS));
	if (r < 0)
		return r;
	r = report_print_labels(out, summary, rows(options, TOP_LABELS));
	if (r < 0)
		return r;
	r = report_print_events(out, summary, rows(options, TOP_EVENTS));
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
	print_occupancy(out, summary);
	print_counters(out, summary);

	switch (options->table) {
	case REPORT_BY_SHADER:
		return report_print_shaders(out, summary, rows(options, 0));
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

static int print_report(FILE *out, const struct summary *summary,
			const struct report_options *options) {
	header_print(out, summary->model);
	print_filter(out, summary);
	if (summary->model->source != MODEL_JOBS)
		return print_capture(out, summary, options);

	int r = job_summary_print(out, &summary->jobs, rows(options, TOP_JOBS));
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
