/* SPDX-License-Identifier: MIT */
#include "trace/query/jobs.h"
#include "common/util/array.h"
#include "common/util/parallel.h"

struct model_span result_model_span(const struct model *model, struct optional start_ns,
				    struct optional end_ns) {
	uint64_t last_ns = model->duration_ns + (uint64_t)model->clock.monotonic_offset_ns;

	return span_cut(
		job_model_span(model, start_ns.value, end_ns.known ? end_ns.value : last_ns), 0,
		model->duration_ns);
}

bool watch_span(const struct model *model, struct model_span *ret) {
	const struct result *result = model->capture_result;

	if (!result || !result->watch.known || !model->clock.has_monotonic)
		return false;
	*ret = result_model_span(model, result->watch.start_ns, result->watch.end_ns);
	return true;
}

static struct model_span execution(const struct selection *selection, const struct job *job) {
	return job_model_span(selection->model, job->start_ns, job->done_ns);
}

bool selection_has_job(const struct selection *selection, const struct job *job) {
	uint64_t first_ns = job_first_seen(job);

	return filter_touches(&selection->filter,
			      job_model_span(selection->model, first_ns,
					     job_is_paired(job) ? job->done_ns : first_ns));
}

bool selection_cuts_job(const struct selection *selection, const struct job *job) {
	return job_is_paired(job) && filter_cuts(&selection->filter, execution(selection, job));
}

bool selection_has_vblank(const struct selection *selection, const struct job_vblank *vblank) {
	int64_t time = job_model_time(selection->model, vblank->time_ns);

	return time >= 0 && (uint64_t)time <= selection->model->duration_ns &&
	       filter_has_time(&selection->filter, time);
}

/* A job begins a little before its first wave, so it goes by its middle. */
uint32_t job_frame(const struct model *model, const struct job *job) {
	if (job->process != model->frame_process || !job_is_paired(job) ||
	    (!model->clock.aligned && model->n_frames > 0 && model->frames->traced))
		return MODEL_NONE;

	struct model_span span = job_model_span(model, job->start_ns, job->done_ns);
	return model_frame_at(model, span.start_ns + span.duration_ns / 2, MODEL_NONE);
}

/* Adds it to the total, to its ring and to its process. */
static void count_job(struct job_summary *summary, const struct job *job) {
	const struct selection *selection = summary->selection;
	struct job_tally *tallies[] = {
		&summary->total, &summary->rings[job->ring],
		&summary->processes[job->process != JOB_NONE ? job->process : 0]};
	size_t count = job->process != JOB_NONE ? 3 : 2;

	for (size_t i = 0; i < count; i++)
		tallies[i]->jobs++;
	if (!job_is_paired(job))
		return;

	struct model_span executed = execution(selection, job);
	struct model_span counted =
		span_cut(executed, summary->span.start_ns, span_end(summary->span));
	uint64_t waited_ns =
		filter_cut(&selection->filter,
			   job_model_span(selection->model, job_first_seen(job), job->start_ns))
			.duration_ns;
	bool inside = filter_touches(&selection->filter, executed);

	for (size_t i = 0; i < count; i++) {
		struct job_tally *tally = tallies[i];
		/* A process can have jobs on several rings at once. */
		struct model_span busy = span_new_part(counted, &tally->busy_until);

		tally->paired++;
		tally->busy_ns += busy.duration_ns;
		if (summary->unknown.count > 0)
			tally->busy_ns -=
				spans_overlap(summary->unknown.items, summary->unknown.count, busy);
		tally->waited_ns += waited_ns;
		if (!inside)
			continue;
		tally->n_executed++;
		tally->mean_ns += job_executed(job);
		tally->mean_wait_ns += job_waited(job);
		tally->longest_ns = MAX(tally->longest_ns, job_executed(job));
	}
}

static struct job_tally *tallies_new(size_t count) {
	struct job_tally *tallies = array_new(count, sizeof(*tallies));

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
		tally->share = ratio((double)tally->busy_ns,
				     (double)(summary->span.duration_ns - summary->unknown_ns));
		tally->unknown = summary->unknown_ns > 0 && isnan(tally->share);
		/* Unmatched jobs may well have executed. */
		if (tally->paired == 0 && tally->jobs > 0)
			tally->share = NAN;
		if (tally->n_executed == 0) {
			tally->longest_ns = tally->mean_ns = tally->mean_wait_ns = JOB_NO_TIME;
			continue;
		}
		tally->mean_ns /= tally->n_executed;
		tally->mean_wait_ns /= tally->n_executed;
	}
	ARRAY_SORT(tallies, count, compare_tallies);
}

static int count_jobs(struct job_summary *summary) {
	const struct job_trace *trace = summary->trace;
	_cleanup_free_ struct timed_index *starts = array_new(trace->n_jobs, sizeof(*starts));
	size_t count = 0;

	summary->rings = tallies_new(trace->n_rings);
	summary->processes = tallies_new(trace->n_processes);
	if (!starts || !summary->rings || !summary->processes)
		return -ENOMEM;
	for (uint32_t i = 0; i < trace->n_jobs; i++)
		if (selection_has_job(summary->selection, &trace->jobs[i]))
			starts[count++] = (struct timed_index){trace->jobs[i].start_ns, i};
	if (timed_index_sort(&starts, count) < 0)
		return -ENOMEM;

	/* The gaps are added to the summary meanwhile, by another thread. */
	struct job_summary own = {summary->selection, .span = summary->span,
				  .unknown = summary->unknown, .rings = summary->rings,
				  .processes = summary->processes};

	for (size_t i = 0; i < count; i++)
		count_job(&own, &trace->jobs[starts[i].index]);
	summary->total = own.total;
	finish_tallies(summary, &summary->total, 1);
	finish_tallies(summary, summary->rings, trace->n_rings);
	finish_tallies(summary, summary->processes, trace->n_processes);
	return 0;
}

/* First nothing was submitted. Then the job waited, at times behind others on its ring. */
static struct job_gap cut_gap(const struct job_summary *summary, const struct job_gap *gap,
			      struct model_span part) {
	const struct model *model = summary->selection->model;
	uint64_t unsubmitted_ns = gap->share_ns[JOB_GAP_NOTHING_SUBMITTED], longest_ns = 0;
	struct model_span waiting = span_cut(job_model_span(model, gap->start_ns + unsubmitted_ns,
							    gap->start_ns + gap->duration_ns),
					     part.start_ns, span_end(part));
	struct job_gap cut = {
		.start_ns = part.start_ns + (uint64_t)model->clock.monotonic_offset_ns,
		.duration_ns = part.duration_ns,
		.ring = gap->ring,
		.other = JOB_NONE,
	};

	FOREACH_ARRAY (job, summary->trace->jobs, summary->trace->n_paired) {
		struct model_span shared = span_cut(execution(summary->selection, job),
						    waiting.start_ns, span_end(waiting));

		if (job->ring != gap->ring)
			continue;
		cut.share_ns[JOB_GAP_OTHER_PROCESS] += shared.duration_ns;
		if (shared.duration_ns > longest_ns) {
			longest_ns = shared.duration_ns;
			cut.other = job->process;
		}
	}
	cut.share_ns[JOB_GAP_NOTHING_SUBMITTED] = part.duration_ns - waiting.duration_ns;
	cut.share_ns[JOB_GAP_WAITING] = waiting.duration_ns - cut.share_ns[JOB_GAP_OTHER_PROCESS];
	for (enum job_gap_cause cause = 0; cause < JOB_GAP_CAUSES; cause++)
		if (cut.share_ns[cause] > cut.share_ns[cut.cause])
			cut.cause = cause;
	return cut;
}

static int add_gap(void *userdata, const struct job_gap *gap) {
	struct job_summary *summary = userdata;
	const struct filter *filter = &summary->selection->filter;
	const struct model *model = summary->selection->model;
	struct model_span span =
		job_model_span(model, gap->start_ns, gap->start_ns + gap->duration_ns);

	if (!filter_touches(filter, span) ||
	    (!filter->keep_disturbed &&
	     spans_overlap(model->disturbed, model->n_disturbed, span) > 0))
		return 0;

	struct job_gap *kept = &summary->gaps[summary->n_gaps++];

	if (filter_cuts(filter, span))
		*kept = cut_gap(summary, gap, filter_cut(filter, span));
	else
		*kept = *gap;
	for (unsigned cause = 0; cause < JOB_GAP_CAUSES; cause++)
		summary->gap_ns[cause] += kept->share_ns[cause];
	return 0;
}

static int find_gaps(struct job_summary *summary) {
	const struct job_trace *trace = summary->trace;

	summary->gaps =
		array_new(trace->processes[summary->process].paired, sizeof(*summary->gaps));
	return summary->gaps ? job_trace_each_gap(trace, summary->process, add_gap, summary)
			     : -ENOMEM;
}

static uint32_t choose_process(const struct model *model, uint32_t pid) {
	if (pid == 0 && model->frame_process < model->n_processes)
		pid = model->processes[model->frame_process].pid;
	return pid != 0 ? job_trace_find_process(model->jobs, pid)
			: job_trace_busiest_process(model->jobs);
}

/* Until every CPU was recording, jobs stay unmatched, and that time would pass for idle. So would
 * the time around a capture's window, of which only the jobs that reach into the window are kept.
 */
static void measure_span(struct job_summary *summary) {
	const struct selection *selection = summary->selection;
	const struct model *model = selection->model;
	const struct job_trace *trace = summary->trace;
	uint64_t known_from = trace->covered_from_ns;
	struct model_span recorded;

	if (!watch_span(model, &recorded) && !capture_window(model, &recorded))
		recorded = model->clock.has_monotonic || model->source == MODEL_JOBS
				   ? (struct model_span){0, model->duration_ns}
				   : job_model_span(model, trace->start_ns, trace->end_ns);
	recorded = filter_cut(&selection->filter, recorded);

	for (size_t i = 0; i < trace->n_paired; i++)
		known_from = MIN(known_from, trace->jobs[i].start_ns);
	summary->span = span_cut(recorded, MAX(job_model_time(model, known_from), 0), UINT64_MAX);
	summary->began_late =
		summary->span.duration_ns < recorded.duration_ns - recorded.duration_ns / 100;
}

static int find_unknown(struct job_summary *summary) {
	const struct job_trace *trace = summary->trace;
	_cleanup_free_ struct model_span *spans = calloc(trace->n_unknown + 1, sizeof(*spans));

	if (!spans)
		return -ENOMEM;
	for (size_t i = 0; i < trace->n_unknown; i++) {
		spans[i] = job_model_span(summary->selection->model, trace->unknown[i].start_ns,
					  trace->unknown[i].end_ns);
		spans[i].cause = "lost kernel events";
	}
	if (span_list_init(&summary->unknown, spans, trace->n_unknown, summary->span) < 0)
		return -ENOMEM;
	summary->unknown_ns = span_list_total(&summary->unknown);
	return 0;
}

static int count_jobs_or_gaps(void *userdata, size_t which) {
	struct job_summary *summary = userdata;

	if (which == 0)
		return count_jobs(summary);
	return summary->process != JOB_NONE ? find_gaps(summary) : 0;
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
	if (find_unknown(summary) < 0 || parallel_for(2, parallel_threads_for(model->jobs->n_jobs),
						      count_jobs_or_gaps, summary) < 0)
		return error_oom(error);
	return 0;
}

void job_summary_done(struct job_summary *summary) {
	free(summary->rings);
	free(summary->processes);
	free(summary->gaps);
	span_list_done(&summary->unknown);
}

const struct job **job_summary_sorted(const struct job_summary *summary, bool longest, size_t top) {
	const struct job_trace *trace = summary->trace;
	_cleanup_(shortlist_done) struct shortlist best = {0};

	if (shortlist_init(&best, top, trace->n_paired) < 0)
		return NULL;
	FOREACH_ARRAY (job, trace->jobs, trace->n_paired) {
		uint64_t rank =
			longest ? summary->total.longest_ns - job_executed(job) : job->start_ns;

		if (rank < best.worst &&
		    filter_touches(&summary->selection->filter,
				   execution(summary->selection, job)) &&
		    shortlist_offer(&best, (struct timed_index){rank, job - trace->jobs}) < 0)
			return NULL;
	}

	const struct job **jobs =
		shortlist_finish(&best) < 0 ? NULL : array_new(best.count + 1, sizeof(*jobs));

	for (size_t i = 0; jobs && i < best.count; i++)
		jobs[i] = &trace->jobs[best.items[i].index];
	return jobs;
}

const struct job_gap **job_summary_longest_gaps(const struct job_summary *summary, size_t top) {
	_cleanup_(shortlist_done) struct shortlist best = {0};

	if (shortlist_init(&best, top, summary->n_gaps) < 0)
		return NULL;
	for (uint32_t i = 0; i < summary->n_gaps; i++) {
		uint64_t rank = INT64_MAX - summary->gaps[i].duration_ns;

		if (rank < best.worst && shortlist_offer(&best, (struct timed_index){rank, i}) < 0)
			return NULL;
	}

	const struct job_gap **gaps =
		shortlist_finish(&best) < 0 ? NULL : array_new(best.count + 1, sizeof(*gaps));

	for (size_t i = 0; gaps && i < best.count; i++)
		gaps[i] = &summary->gaps[best.items[i].index];
	return gaps;
}
