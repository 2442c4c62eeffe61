/* SPDX-License-Identifier: MIT */
#include "trace/query/jobs.h"
#include "common/util/array.h"

bool job_summary_has(const struct job_summary *summary, const struct job *job) {
	return job_time_selected(summary->selection, job_first_seen(job));
}

static void tally_add(struct job_tally *tally, const struct job *job) {
	tally->jobs++;
	if (!job_is_paired(job))
		return;
	tally->paired++;
	tally->busy_ns += job_executed(job);
	tally->waited_ns += job_waited(job);
	tally->longest_ns = MAX(tally->longest_ns, job_executed(job));
}

static struct job_tally *tallies_new(size_t count) {
	struct job_tally *tallies = calloc(count + 1, sizeof(*tallies));

	for (uint32_t i = 0; tallies && i < count; i++)
		tallies[i].index = i;
	return tallies;
}

static int compare_tallies(const void *left, const void *right) {
	const struct job_tally *a = left, *b = right;

	return CMP(b->busy_ns, a->busy_ns) ?: CMP(b->jobs, a->jobs) ?: CMP(a->index, b->index);
}

static void finish_tallies(const struct job_summary *summary, struct job_tally *tallies,
			   size_t count) {
	FOREACH_ARRAY (tally, tallies, count) {
		tally->share = ratio((double)tally->busy_ns, (double)summary->span.duration_ns);
		tally->mean_ns = tally->busy_ns / MAX(tally->paired, 1);
		tally->mean_wait_ns = tally->waited_ns / MAX(tally->paired, 1);
	}
	ARRAY_SORT(tallies, count, compare_tallies);
}

static int count_jobs(struct job_summary *summary) {
	const struct job_trace *trace = summary->trace;

	summary->rings = tallies_new(trace->n_rings);
	summary->processes = tallies_new(trace->n_processes);
	if (!summary->rings || !summary->processes)
		return -ENOMEM;

	for (size_t i = 0; i < trace->n_jobs; i++) {
		const struct job *job = &trace->jobs[i];

		if (!job_summary_has(summary, job))
			continue;
		tally_add(&summary->total, job);
		tally_add(&summary->rings[job->ring], job);
		if (job->process != JOB_NONE)
			tally_add(&summary->processes[job->process], job);
	}
	finish_tallies(summary, summary->rings, trace->n_rings);
	finish_tallies(summary, summary->processes, trace->n_processes);
	return 0;
}

static bool is_disturbed(const struct selection *selection, const struct job_gap *gap) {
	const struct model *model = selection->model;
	int64_t start = job_model_time(model, gap->start_ns);

	for (size_t i = 0; !selection->filter.keep_disturbed && i < model->n_disturbed; i++) {
		const struct model_span *span = &model->disturbed[i];

		if (start < (int64_t)(span->start_ns + span->duration_ns) &&
		    (int64_t)span->start_ns < start + (int64_t)gap->duration_ns)
			return true;
	}
	return false;
}

static int find_gaps(struct job_summary *summary) {
	size_t count;

	int r = job_trace_gaps(summary->trace, summary->process, &summary->gaps, &count);
	if (r < 0)
		return r;
	for (size_t i = 0; i < count; i++) {
		struct job_gap gap = summary->gaps[i];

		if (!job_time_selected(summary->selection, gap.start_ns) ||
		    is_disturbed(summary->selection, &gap))
			continue;
		summary->gaps[summary->n_gaps++] = gap;
		for (unsigned cause = 0; cause < JOB_GAP_CAUSES; cause++)
			summary->gap_ns[cause] += gap.share_ns[cause];
	}
	return 0;
}

static uint32_t choose_process(const struct model *model, uint32_t pid) {
	if (pid == 0 && model->target < model->n_processes)
		pid = model->processes[model->target].pid;
	return pid != 0 ? job_trace_find_process(model->jobs, pid)
			: job_trace_busiest_process(model->jobs);
}

/* Until every CPU was recording, jobs stay unmatched, and that time would pass for idle. */
static void measure_span(struct job_summary *summary) {
	const struct selection *selection = summary->selection;
	const struct job_trace *trace = summary->trace;
	uint64_t known_from = trace->covered_from_ns;
	uint64_t end = MIN(filter_end(&selection->filter), selection->model->duration_ns);

	for (size_t i = 0; i < trace->n_paired; i++)
		known_from = MIN(known_from, trace->jobs[i].start_ns);

	int64_t known = job_model_time(selection->model, known_from);
	summary->span.start_ns = MAX(selection->filter.from, (uint64_t)MAX(known, 0));
	summary->span.duration_ns = end - MIN(end, summary->span.start_ns);
}

int job_summary_init(struct job_summary *summary, const struct selection *selection, uint32_t pid,
		     struct error *error) {
	const struct model *model = selection->model;

	*summary = (struct job_summary){
		.selection = selection,
		.trace = model->jobs,
		.process = model->jobs ? choose_process(model, pid) : JOB_NONE,
	};
	if (pid != 0 && summary->process == JOB_NONE)
		return error_set(error, -ESRCH, "no kernel job of pid %u was recorded", pid);
	if (!model->jobs)
		return 0;
	measure_span(summary);
	if (count_jobs(summary) < 0 || (summary->process != JOB_NONE && find_gaps(summary) < 0))
		return error_oom(error);
	return 0;
}

void job_summary_done(struct job_summary *summary) {
	free(summary->rings);
	free(summary->processes);
	free(summary->gaps);
}

static int compare_longest(const void *left, const void *right) {
	const struct job *a = *(const struct job *const *)left;
	const struct job *b = *(const struct job *const *)right;

	return CMP(job_executed(b), job_executed(a)) ?: CMP(a, b);
}

const struct job **job_summary_longest(const struct job_summary *summary) {
	const struct job_trace *trace = summary->trace;
	const struct job **jobs = calloc(trace->n_paired + 1, sizeof(*jobs));
	size_t count = 0;

	for (size_t i = 0; jobs && i < trace->n_paired; i++)
		if (job_summary_has(summary, &trace->jobs[i]))
			jobs[count++] = &trace->jobs[i];
	ARRAY_SORT(jobs, count, compare_longest);
	return jobs;
}
