/* SPDX-License-Identifier: MIT */
/* Finds the frame that a watch saved its file for, and why it was slow. docs/watching.md has the
 * rules. */
#include "trace/model/result.h"
#include "trace/query/frames.h"
#include "trace/query/jobs.h"

#define MIN_EXCESS 0.1
/* Even a slow link moves so many bytes in a nanosecond, so fewer do not explain a wait. */
#define SLOWEST_MOVE 1.0

const char *hitch_cause_name(enum hitch_cause cause) {
	return (const char *[]){NULL,    "gpu",      "another process",
				"fence", "eviction", "nothing submitted"}[cause];
}

const char *thread_state_name(enum thread_state state) {
	return (const char *[]){NULL, "running", "waiting for a CPU", "asleep"}[state];
}

/* What the jobs in a span show. Its times are the kernel's. */
struct evidence {
	const struct model *model;
	uint64_t start_ns, end_ns;
	uint64_t gpu_ns, gap_ns[JOB_GAP_CAUSES];
	/* How long the kernel copied, and the longest job of another process ran beside our
	 * longest. */
	uint64_t copy_ns, beside_ns;
	uint32_t other, beside;
	const struct job *longest;
	/* The longest time in which nothing was submitted, and the thread that ended it. */
	struct job_span unsubmitted;
	uint32_t tid;
};

static uint64_t more_than(uint64_t value, uint64_t usual) {
	return value - MIN(value, usual);
}

static void weigh_jobs(struct evidence *evidence) {
	const struct job_trace *trace = evidence->model->jobs;
	uint32_t process = evidence->model->frame_process;
	uint64_t longest_ns = 0;

	FOREACH_ARRAY (job, trace->jobs, trace->n_paired) {
		uint64_t inside = time_shared(job->start_ns, job->done_ns, evidence->start_ns,
					      evidence->end_ns);

		if (job->process == JOB_NONE && trace->rings[job->ring].type == RGP_QUEUE_DMA)
			evidence->copy_ns += inside;
		if (job->process == process && inside > longest_ns) {
			longest_ns = inside;
			evidence->longest = job;
		}
		if (job->process == process && job->submit_ns == evidence->unsubmitted.end_ns)
			evidence->tid = job->tid;
	}
	FOREACH_ARRAY (job, trace->jobs, evidence->longest ? trace->n_paired : 0) {
		uint64_t shared =
			time_shared(job->start_ns, job->done_ns, evidence->longest->start_ns,
				    evidence->longest->done_ns);
		enum rgp_queue_type type = trace->rings[job->ring].type;

		if (job->process != process &&
		    (type == RGP_QUEUE_UNIVERSAL || type == RGP_QUEUE_COMPUTE) &&
		    shared > evidence->beside_ns) {
			evidence->beside_ns = shared;
			evidence->beside = job->process;
		}
	}
}

/* A gap goes by its middle, as in a frame's tally. */
static int gather_evidence(const struct model *model, struct model_span span,
			   struct evidence *ret) {
	uint64_t start_ns = span.start_ns + (uint64_t)model->clock.monotonic_offset_ns,
		 other_ns = 0;
	struct evidence evidence = {model, start_ns, start_ns + span.duration_ns, span.duration_ns,
				    .other = JOB_NONE};
	_cleanup_free_ struct job_gap *gaps = NULL;
	size_t count;

	if (job_trace_gaps(model->jobs, model->frame_process, &gaps, &count) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (gap, gaps, count) {
		uint64_t middle_ns = gap->start_ns + gap->duration_ns / 2,
			 unsubmitted_ns = gap->share_ns[JOB_GAP_NOTHING_SUBMITTED];

		if (middle_ns < evidence.start_ns || middle_ns >= evidence.end_ns)
			continue;
		evidence.gpu_ns = more_than(evidence.gpu_ns, gap->duration_ns);
		for (unsigned cause = 0; cause < JOB_GAP_CAUSES; cause++)
			evidence.gap_ns[cause] += gap->share_ns[cause];
		if (gap->share_ns[JOB_GAP_OTHER_PROCESS] > other_ns) {
			other_ns = gap->share_ns[JOB_GAP_OTHER_PROCESS];
			evidence.other = gap->other;
		}
		if (unsubmitted_ns > evidence.unsubmitted.end_ns - evidence.unsubmitted.start_ns)
			evidence.unsubmitted =
				(struct job_span){gap->start_ns, gap->start_ns + unsubmitted_ns};
	}
	weigh_jobs(&evidence);
	*ret = evidence;
	return 0;
}

/* The least time that a thread spent in each state during a span. Its samples lie on both sides of
 * that, and any of the time outside may have been in any state. */
static bool bound_states(const struct result_threads *threads, uint64_t tid, struct job_span span,
			 uint64_t ret[static THREAD_ASLEEP + 1]) {
	const struct result_thread_sample *first = NULL, *last = NULL;

	FOREACH_ARRAY (sample, threads->samples.items, threads->samples.count) {
		if (sample->tid.value != tid)
			continue;
		if (sample->time_ns.value <= span.start_ns)
			first = sample;
		last = sample;
		if (sample->time_ns.value >= span.end_ns)
			break;
	}
	if (!first || first == last)
		return false;

	uint64_t from_ns = first->time_ns.value, to_ns = last->time_ns.value;
	/* Of a time without a change, only the two ends were kept. */
	if (first[1].running_ns.value == first->running_ns.value &&
	    first[1].waiting_ns.value == first->waiting_ns.value)
		from_ns = MIN(span.start_ns, first[1].time_ns.value);

	uint64_t outside = more_than(span.start_ns, from_ns) + more_than(to_ns, span.end_ns);
	uint64_t running = more_than(last->running_ns.value, first->running_ns.value);
	uint64_t waiting = more_than(last->waiting_ns.value, first->waiting_ns.value);
	ret[THREAD_RUNNING] = more_than(running, outside);
	ret[THREAD_WAITING] = more_than(waiting, outside);
	/* A wait is counted only once it is over. */
	ret[THREAD_ASLEEP] =
		to_ns < span.end_ns ? 0 : more_than(span.end_ns - span.start_ns, running + waiting);
	return true;
}

static void explain_threads(struct hitch *hitch, const struct evidence *evidence) {
	const struct result *result = evidence->model->capture_result;
	struct job_span span = evidence->unsubmitted;
	uint64_t length = span.end_ns - span.start_ns, least[THREAD_ASLEEP + 1];

	FOREACH_ARRAY (thread, result->threads.list.items, result->threads.list.count) {
		if (thread->tid.value == evidence->tid)
			hitch->thread = thread;
		if (!bound_states(&result->threads, thread->tid.value, span, least))
			continue;
		for (enum thread_state state = THREAD_RUNNING;
		     thread == hitch->thread && state <= THREAD_ASLEEP; state++)
			if (least[state] > length / 2)
				hitch->state = state;
		if (thread != hitch->thread &&
		    least[THREAD_RUNNING] > MAX(hitch->busy_ns, length / 5)) {
			hitch->busy_thread = thread;
			hitch->busy_ns = least[THREAD_RUNNING];
		}
	}

	uint64_t shortest = UINT64_MAX;
	FOREACH_ARRAY (mark, result->marks.spans.items, result->marks.spans.count) {
		uint64_t own = mark->end_ns.value - mark->start_ns.value;

		if (mark->name && mark->end_ns.known && own < shortest &&
		    time_shared(mark->start_ns.value, mark->end_ns.value, span.start_ns,
				span.end_ns) > length / 2) {
			shortest = own;
			hitch->mark = mark;
		}
	}
}

/* It goes by durations, since costs leave out events that a renewal overlaps. */
static void explain_passes(struct hitch *hitch, const struct frame_summary *summary) {
	const struct model *model = summary->selection->model;

	FOREACH_ARRAY (pass, model->passes, model->n_passes) {
		uint64_t extra_ns = pass->duration_ns;

		if (extra_ns <= MAX(hitch->extra_pass_ns, hitch->extra_ns / 3) ||
		    !span_touches(SPAN_OF(pass), hitch->span.start_ns, span_end(hitch->span)) ||
		    (pass->frame != hitch->frame && pass->frame != MODEL_NONE))
			continue;
		FOREACH_ARRAY (like, model->passes, model->n_passes)
			if (like->frame == summary->typical && like->frame != hitch->frame &&
			    like->role == pass->role)
				extra_ns = more_than(pass->duration_ns, like->duration_ns);
		if (extra_ns > MAX(hitch->extra_pass_ns, hitch->extra_ns / 3)) {
			hitch->extra_pass_ns = extra_ns;
			hitch->pass = pass - model->passes;
		}
	}
}

static void count_evictions(struct hitch *hitch, const struct evidence *evidence) {
	const struct job_trace *trace = evidence->model->jobs;

	FOREACH_ARRAY (eviction, trace->evictions, trace->n_evictions)
		if (eviction->time_ns >= evidence->start_ns &&
		    eviction->time_ns < evidence->end_ns) {
			hitch->evicted_bytes += eviction->evicted_bytes;
			hitch->restored_bytes += eviction->restored_bytes;
		}
}

static bool moves_explain(const struct hitch *hitch, const struct evidence *evidence,
			  uint64_t waited_ns) {
	double bytes = (double)hitch->evicted_bytes + (double)hitch->restored_bytes;

	return bytes > 0 &&
	       (bytes / SLOWEST_MOVE > (double)waited_ns / 2 || evidence->copy_ns > waited_ns / 2);
}

/* A cause is named if it accounts for more than half of the extra time. */
static void choose_cause(struct hitch *hitch, const struct evidence *evidence) {
	static const enum hitch_cause causes[JOB_GAP_CAUSES] = {
		[JOB_GAP_NOTHING_SUBMITTED] = HITCH_UNSUBMITTED,
		[JOB_GAP_WAITING] = HITCH_FENCE,
		[JOB_GAP_OTHER_PROCESS] = HITCH_OTHER_PROCESS,
	};
	const struct model *model = evidence->model;
	uint64_t waited_ns = hitch->extra_gap_ns[JOB_GAP_NOTHING_SUBMITTED] +
			     hitch->extra_gap_ns[JOB_GAP_WAITING];
	uint64_t all_ns =
		hitch->extra_gpu_ns + waited_ns + hitch->extra_gap_ns[JOB_GAP_OTHER_PROCESS];
	enum hitch_cause cause = HITCH_GPU;

	hitch->extra_ns = hitch->extra_gpu_ns;
	for (unsigned gap = 0; gap < JOB_GAP_CAUSES; gap++)
		if (hitch->extra_gap_ns[gap] > hitch->extra_ns) {
			hitch->extra_ns = hitch->extra_gap_ns[gap];
			cause = causes[gap];
		}
	if (waited_ns > all_ns / 2 && moves_explain(hitch, evidence, waited_ns)) {
		hitch->extra_ns = waited_ns;
		cause = HITCH_EVICTION;
	}

	if (job_trace_unknown_ns(model->jobs, evidence->start_ns, evidence->end_ns) > 0)
		hitch->doubt = DOUBT_LOST_EVENTS;
	else if (hitch->typical_ns != MODEL_NO_TIME &&
		 (double)all_ns <= MIN_EXCESS * (double)hitch->typical_ns)
		hitch->doubt = DOUBT_NOT_SLOWER;
	else if (hitch->extra_ns <= all_ns / 2)
		hitch->doubt = DOUBT_MIXED;
	else if (cause != HITCH_GPU && spans_overlap(model->disturbed, model->n_disturbed,
						     hitch->span) > hitch->extra_ns / 2)
		hitch->doubt = DOUBT_DISTURBED;
	else
		hitch->cause = cause;
}

static int explain(struct hitch *hitch, const struct frame_summary *summary) {
	const struct model *model = summary->selection->model;
	struct evidence own, usual = {0};

	if (gather_evidence(model, hitch->span, &own) < 0)
		return -ENOMEM;
	if (hitch->typical_ns != MODEL_NO_TIME &&
	    gather_evidence(model, SPAN_OF(&model->frames[summary->typical]), &usual) < 0)
		return -ENOMEM;

	hitch->extra_gpu_ns = more_than(own.gpu_ns, usual.gpu_ns);
	for (unsigned cause = 0; cause < JOB_GAP_CAUSES; cause++)
		hitch->extra_gap_ns[cause] = more_than(own.gap_ns[cause], usual.gap_ns[cause]);
	count_evictions(hitch, &own);
	choose_cause(hitch, &own);

	if (hitch->cause == HITCH_OTHER_PROCESS)
		hitch->other = own.other;
	if (hitch->cause == HITCH_UNSUBMITTED)
		explain_threads(hitch, &own);
	if (hitch->cause != HITCH_GPU)
		return 0;
	hitch->job = own.longest;
	hitch->other_ran_beside = more_than(own.beside_ns, usual.beside_ns) > hitch->extra_ns / 2;
	hitch->other = hitch->other_ran_beside ? own.beside : JOB_NONE;
	explain_passes(hitch, summary);
	return 0;
}

/* Someone who asks for a file has just seen a stutter. A slower frame may have come long before. */
static uint32_t find_asked_frame(const struct frame_summary *summary, uint64_t asked_ns) {
	const struct model_frame *frames = summary->selection->model->frames;
	const uint64_t reaction_ns = 3 * NSEC_PER_SEC;
	uint32_t worst = MODEL_NONE;
	double most = 0;

	FOREACH_ARRAY (outlier, summary->outliers, summary->n_outliers) {
		const struct model_frame *frame = &frames[outlier->frame];
		double weight = (double)frame->duration_ns /
				(span_end(SPAN_OF(frame)) + reaction_ns < asked_ns ? 2 : 1);

		if (frame->duration_ns != MODEL_NO_TIME && frame->start_ns < asked_ns &&
		    weight > most) {
			most = weight;
			worst = outlier->frame;
		}
	}
	return worst;
}

int find_hitch(struct frame_summary *summary) {
	const struct model *model = summary->selection->model;
	struct hitch *hitch = &summary->hitch;
	struct model_span span;

	*hitch = (struct hitch){.frame = MODEL_NONE,
				.typical_ns = MODEL_NO_TIME,
				.pass = MODEL_NONE,
				.other = JOB_NONE};
	if (!watch_span(model, &span) || !model->jobs || !model->capture_result->watch.trigger.kind)
		return 0;

	const struct result_trigger *trigger = &model->capture_result->watch.trigger;
	span = result_model_span(model, trigger->start_ns, trigger->end_ns);
	uint32_t frame =
		span.duration_ns > 0
			? model_frame_at(model, span.start_ns + span.duration_ns / 2, MODEL_NONE)
			: find_asked_frame(summary, span.start_ns);
	if (frame != MODEL_NONE && model->frames[frame].duration_ns == MODEL_NO_TIME)
		frame = MODEL_NONE;
	if (frame != MODEL_NONE)
		span = SPAN_OF(&model->frames[frame]);
	if (!filter_touches(&summary->selection->filter, span))
		return 0;

	hitch->trigger = trigger;
	hitch->frame = frame;
	hitch->span = span;
	/* Among one or two frames, the slow one would be typical. */
	if (frame != MODEL_NONE && summary->n_measured > 2 &&
	    model->frames[summary->typical].duration_ns != MODEL_NO_TIME)
		hitch->typical_ns = summary->median_ns;
	return span.duration_ns > 0 && model->frame_process < model->jobs->n_processes
		       ? explain(hitch, summary)
		       : 0;
}
