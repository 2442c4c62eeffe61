/* SPDX-License-Identifier: MIT */
#include "export/report/jobs.h"
#include "export/figures.h"
#include "export/verdict.h"

/* As all the rest of a report calls it. */
static const char *process_name(const struct job_summary *summary, uint32_t process) {
	return process != JOB_NONE ? summary->selection->model->processes[process].name : NULL;
}

/* As the kernel does, which keeps only the beginning of a long one. */
static const char *kernel_name(const struct job_summary *summary, uint32_t process) {
	return process != JOB_NONE ? summary->trace->processes[process].name : NULL;
}

static void start_cell(struct table *table, const struct job_summary *summary, uint64_t time_ns) {
	int64_t time = job_model_time(summary->selection->model, time_ns);

	table_cell(table, "%s%s", time < 0 ? "-" : "",
		   format_window_moment(summary->selection, (uint64_t)llabs(time)).text);
}

static void tally_columns(struct table *table) {
	table_columns(table, ">BUSY", ">TIME", ">JOBS", ">UNMATCHED", ">MEAN", ">LONGEST",
		      ">MEAN WAIT");
}

static void duration_cell(struct table *table, uint64_t duration_ns) {
	table_text(table, duration_ns != JOB_NO_TIME ? format_duration(duration_ns).text : NULL);
}

static void tally_cells(struct table *table, const struct job_tally *tally) {
	uint64_t paired = tally->paired;

	table_text(table, format_percent(tally->share).text);
	table_text(table, isfinite(tally->share) ? format_duration(tally->busy_ns).text : NULL);
	table_text(table, format_count(tally->jobs).text);
	table_text(table, tally->jobs > paired ? format_count(tally->jobs - paired).text : "");
	duration_cell(table, tally->mean_ns);
	duration_cell(table, tally->longest_ns);
	duration_cell(table, tally->mean_wait_ns);
}

static int print_rings(FILE *out, const struct job_summary *summary, size_t top) {
	_cleanup_table_ struct table table = {0};

	table_columns(&table, "RING", "DEVICE");
	tally_columns(&table);
	for (size_t i = 0; i < MIN(summary->trace->n_rings, top) && summary->rings[i].jobs; i++) {
		const struct job_ring *ring = &summary->trace->rings[summary->rings[i].index];

		table_text(&table, ring->name);
		table_text(&table, ring->device);
		tally_cells(&table, &summary->rings[i]);
	}
	table_fit(&table, out, "MEAN", "LONGEST");
	return table_print_section(&table, out, "Rings");
}

int job_summary_print_processes(FILE *out, const struct job_summary *summary, size_t top) {
	_cleanup_table_ struct table table = {0};
	const struct job_trace *trace = summary->trace;

	table_columns(&table, "~PROCESS", ">PID");
	tally_columns(&table);
	for (size_t i = 0; i < MIN(trace->n_processes, top) && summary->processes[i].jobs; i++) {
		const struct job_process *process = &trace->processes[summary->processes[i].index];

		table_text(&table, process_name(summary, summary->processes[i].index));
		if (process->pid != 0)
			table_cell(&table, "%u", process->pid);
		else
			table_text(&table, NULL);
		tally_cells(&table, &summary->processes[i]);
	}
	table_fit(&table, out, "MEAN", "LONGEST");
	return table_print_section(&table, out, "Kernel jobs by process");
}

static int print_jobs(FILE *out, const struct job_summary *summary, bool longest, size_t top) {
	const struct job_trace *trace = summary->trace;
	_cleanup_free_ const struct job **jobs = job_summary_sorted(summary, longest, top);
	_cleanup_table_ struct table table = {0};

	if (!jobs)
		return -ENOMEM;
	table_columns(&table, ">START", ">EXECUTED", ">WAITED", ">FRAME", "RING", "FENCE", "NOTE",
		      "~PROCESS");
	for (size_t i = 0; jobs[i]; i++) {
		uint32_t frame = job_frame(summary->selection->model, jobs[i]);

		start_cell(&table, summary, jobs[i]->start_ns);
		table_text(&table, format_duration(job_executed(jobs[i])).text);
		table_text(&table, format_duration(job_waited(jobs[i])).text);
		table_text(&table, frame != MODEL_NONE ? format_count(frame).text : "");
		table_text(&table, trace->rings[jobs[i]->ring].name);
		table_cell(&table, "%u:%u", jobs[i]->context, jobs[i]->seqno);
		table_text(&table, selection_cuts_job(summary->selection, jobs[i]) ? "cut" : "");
		table_text(&table, process_name(summary, jobs[i]->process));
	}
	return table_print_section(&table, out, longest ? "Longest jobs" : "Kernel jobs");
}

int job_summary_print_list(FILE *out, const struct job_summary *summary, size_t top) {
	if (summary->trace)
		return print_jobs(out, summary, false, top);
	text_field(
		out, VERDICT_MARGIN, "Jobs",
		"None. Kernel jobs are in a capture by 'sqttctl capture', and in a kernel trace.");
	return 0;
}

int job_summary_print(FILE *out, const struct job_summary *summary, size_t top) {
	const struct job_tally *total = &summary->total;

	text_field(out, VERDICT_MARGIN, "Jobs", "%s: %s paired, %s unmatched",
		   format_count(total->jobs).text, format_count(total->paired).text,
		   format_count(total->jobs - total->paired).text);
	if (summary->began_late && summary->span.duration_ns == 0)
		text_field(out, VERDICT_MARGIN, "Note",
			   "Not every CPU was recording yet, so BUSY is unknown.");
	else if (summary->began_late)
		text_field(
			out, VERDICT_MARGIN, "Note",
			"Not every CPU was recording at first, so BUSY is a share of the last %s.",
			format_duration(summary->span.duration_ns).text);

	int r = print_rings(out, summary, top);
	if (r < 0)
		return r;
	r = job_summary_print_processes(out, summary, top);
	return r < 0 ? r : print_jobs(out, summary, true, top);
}

static void cause_cell(struct table *table, const struct job_summary *summary,
		       const struct job_gap *gap) {
	struct phrase cause = {.separator = " "};

	phrase_add(&cause, "%s", job_gap_cause_name(gap->cause));
	if (gap->cause == JOB_GAP_OTHER_PROCESS)
		phrase_add(&cause, "(%s)", process_name(summary, gap->other) ?: "not named");
	if (gap->share_ns[gap->cause] < gap->duration_ns / 10 * 9)
		phrase_add(&cause, "for %s", format_duration(gap->share_ns[gap->cause]).text);
	table_text(table, cause.text);
}

int job_summary_print_gaps(FILE *out, const struct job_summary *summary, size_t top) {
	_cleanup_table_ struct table table = {0};
	struct phrase causes = {0};

	if (summary->n_gaps == 0)
		return 0;

	_cleanup_free_ const struct job_gap **gaps = job_summary_longest_gaps(summary, top);

	if (!gaps)
		return -ENOMEM;
	table_columns(&table, ">START", ">DURATION", "NEXT JOB ON", "~CAUSE");
	for (size_t i = 0; gaps[i]; i++) {
		const struct job_gap *gap = gaps[i];

		start_cell(&table, summary, gap->start_ns);
		table_text(&table, format_duration(gap->duration_ns).text);
		table_text(&table, summary->trace->rings[gap->ring].name);
		cause_cell(&table, summary, gap);
	}

	const struct job_process *process = &summary->trace->processes[summary->process];
	int r = table_print_section(&table, out, "Longest gaps in the jobs of %s (pid %u)",
				    process_name(summary, summary->process), process->pid);

	for (unsigned cause = 0; cause < JOB_GAP_CAUSES; cause++)
		if (summary->gap_ns[cause] > 0)
			phrase_add(&causes, "%s %s", job_gap_cause_name(cause),
				   format_duration(summary->gap_ns[cause]).text);
	text_field(out, 0, "", "All gaps: %s", causes.text);
	return r;
}

static void emit_moment(struct emitter *json, const struct job_summary *summary, const char *key,
			uint64_t time_ns) {
	EMIT_IF(time_ns != JOB_NO_TIME, emit_i64, json, key,
		job_model_time(summary->selection->model, time_ns));
}

static void emit_pid(struct emitter *json, const struct job_summary *summary, const char *key,
		     uint32_t process) {
	uint32_t pid = process != JOB_NONE ? summary->trace->processes[process].pid : 0;

	EMIT_IF(pid != 0, emit_u64, json, key, pid);
}

static void emit_tally(struct emitter *json, const struct job_tally *tally) {
	emit_u64(json, "jobs", tally->jobs);
	emit_u64(json, "paired", tally->paired);
	emit_u64(json, "unmatched", tally->jobs - tally->paired);
	EMIT_IF(!tally->unknown, emit_u64, json, "busy_ns", tally->busy_ns);
	emit_double(json, "share", tally->share);
	emit_u64(json, "waited_ns", tally->waited_ns);
}

static void emit_tallies(struct emitter *json, const struct job_summary *summary) {
	const struct job_trace *trace = summary->trace;

	emit_array(json, "rings");
	for (size_t i = 0; i < trace->n_rings; i++) {
		const struct job_ring *ring = &trace->rings[summary->rings[i].index];

		emit_row(json, NULL);
		emit_string(json, "name", ring->name);
		emit_string(json, "device", *ring->device ? ring->device : NULL);
		emit_tally(json, &summary->rings[i]);
		emit_end(json);
	}
	emit_end(json);

	emit_array(json, "processes");
	for (size_t i = 0; i < trace->n_processes; i++) {
		emit_row(json, NULL);
		emit_string(json, "name", kernel_name(summary, summary->processes[i].index));
		emit_pid(json, summary, "pid", summary->processes[i].index);
		emit_tally(json, &summary->processes[i]);
		emit_end(json);
	}
	emit_end(json);
}

static void emit_job(const void *userdata, struct emitter *json, size_t index) {
	const struct job_summary *summary = userdata;
	const struct job *job = &summary->trace->jobs[index];

	if (!selection_has_job(summary->selection, job))
		return;
	emit_row(json, NULL);
	emit_string(json, "ring", summary->trace->rings[job->ring].name);
	emit_u64(json, "context", job->context);
	emit_u64(json, "seqno", job->seqno);
	emit_pid(json, summary, "pid", job->process);
	emit_moment(json, summary, "submit_ns", job->submit_ns);
	emit_moment(json, summary, "run_ns", job->run_ns);
	emit_moment(json, summary, "start_ns", job->start_ns);
	emit_moment(json, summary, "done_ns", job->done_ns);
	emit_bool(json, "cut", selection_cuts_job(summary->selection, job));

	uint32_t frame = job_frame(summary->selection->model, job);
	EMIT_IF(frame != MODEL_NONE, emit_u64, json, "frame", frame);
	emit_end(json);
}

struct gap_rows {
	const struct job_summary *summary;
	const struct job_gap **gaps;
};

static void emit_gap(const void *userdata, struct emitter *json, size_t index) {
	const struct gap_rows *rows = userdata;
	const struct job_summary *summary = rows->summary;
	const struct job_gap *gap = rows->gaps[index];

	emit_row(json, NULL);
	emit_moment(json, summary, "start_ns", gap->start_ns);
	emit_u64(json, "duration_ns", gap->duration_ns);
	emit_string(json, "cause", job_gap_cause_name(gap->cause));
	emit_u64(json, "nothing_submitted_ns", gap->share_ns[JOB_GAP_NOTHING_SUBMITTED]);
	emit_u64(json, "waiting_ns", gap->share_ns[JOB_GAP_WAITING]);
	emit_u64(json, "another_process_ns", gap->share_ns[JOB_GAP_OTHER_PROCESS]);
	emit_pid(json, summary, "pid", summary->process);
	emit_string(json, "ring", summary->trace->rings[gap->ring].name);
	emit_string(json, "other", kernel_name(summary, gap->other));
	emit_end(json);
}

static void emit_vblanks(struct emitter *json, const struct job_summary *summary) {
	emit_array(json, "vblanks");
	FOREACH_ARRAY (vblank, summary->trace->vblanks, summary->trace->n_vblanks) {
		if (!selection_has_vblank(summary->selection, vblank))
			continue;
		emit_row(json, NULL);
		emit_moment(json, summary, "time_ns", vblank->time_ns);
		emit_u64(json, "crtc", vblank->crtc);
		emit_bool(json, "flip", vblank->flip);
		emit_end(json);
	}
	emit_end(json);
}

int job_summary_emit(struct emitter *json, const struct job_summary *summary) {
	const struct job_trace *trace = summary->trace;

	if (!trace) {
		emit_null(json, "jobs");
		emit_null(json, "gaps");
		return 0;
	}

	_cleanup_free_ const struct job_gap **gaps = job_summary_longest_gaps(summary, SIZE_MAX);

	if (!gaps)
		return -ENOMEM;

	emit_object(json, "jobs");
	emit_tally(json, &summary->total);
	emit_u64(json, "start_ns", summary->span.start_ns);
	emit_u64(json, "duration_ns", summary->span.duration_ns);
	emit_u64(json, "unknown_ns", summary->unknown_ns);
	emit_u64(json, "stray_events", trace->n_strays);
	emit_tallies(json, summary);
	emit_array(json, "list");
	emit_items(json, trace->n_jobs, emit_job, summary);
	emit_end(json);
	emit_vblanks(json, summary);
	emit_end(json);

	emit_array(json, "gaps");
	emit_items(json, summary->n_gaps, emit_gap, &(struct gap_rows){summary, gaps});
	emit_end(json);
	return 0;
}
