/* SPDX-License-Identifier: MIT */
#include "trace/query/reasons.h"

#define MAX_SHADERS 3
#define NOTABLE_SHARE 0.1
#define MOST 0.5
#define NEAR_THE_LIMIT 0.7
#define MANY_EMPTY_THREADS 0.3
#define BUSY_MEMORY_PERCENT 80
#define MANY_CONFLICTS_PERCENT 10

static void add(struct reasons *reasons, struct reason reason) {
	assert(reasons->count < ELEMENTSOF(reasons->items));
	if (reason.group && reasons->count > 0)
		reason.continues = reasons->items[reasons->count - 1].group == reason.group;
	reasons->items[reasons->count++] = reason;
}

/* How many of a shader's waves the traced engines hold at once. */
static double room_for(const struct model *model, const struct model_shader *shader) {
	double limit = occupancy_limit(shader);

	return round(model->gpu.wave_slots * (isfinite(limit) ? limit : 1));
}

/* A launch is too small only if other work does not fill the GPU meanwhile. */
static bool is_small_launch(const struct summary *summary, const struct model_event *event) {
	const struct model *model = summary->model;
	double enough = room_for(model, shader_or_none(model, event->shader)) * NEAR_THE_LIMIT;
	struct model_span part = filter_cut(&summary->selection->filter, SPAN_OF(event));

	return event_is_whole(event) && event->waves > 0 && (double)event->waves < enough &&
	       occupancy_wave_time(&summary->occupancy, part) < enough * (double)part.duration_ns;
}

static void explain_launches(struct reasons *reasons, const struct summary *summary,
			     const struct group *group) {
	const struct model *model = summary->model;
	struct reason reason = {REASON_SMALL_LAUNCH, group, INFINITY, INFINITY};
	double cost_ns = 0;

	FOREACH_ARRAY (index, group->events, group->n_events) {
		const struct model_event *event = &model->events[*index];

		if (!is_small_launch(summary, event))
			continue;
		cost_ns += summary->costs[*index];
		reason.value = fmin(reason.value, (double)event->waves);
		reason.up_to = fmax(reason.up_to, (double)event->waves);
		reason.of = fmin(reason.of, room_for(model, shader_or_none(model, event->shader)));
	}
	if (cost_ns > group->cost_ns * MOST)
		add(reasons, reason);
}

/* Where the limit is no whole number, some SIMDs hold only the next lower one. */
static bool is_limited(const struct summary *summary, const struct group *group, uint32_t index) {
	const struct model *model = summary->model;
	const struct model_shader *shader = shader_or_none(model, model->events[index].shader);
	double limit = occupancy_limit(shader), waves = shader->mean_waves_per_simd;
	double resident = fmax(summary_event_occupancy(summary, index), group_occupancy(group));

	if (!(limit < 1))
		return false;
	return !(resident <
		 room_for(model, shader) * NEAR_THE_LIMIT * (waves > 1 ? floor(waves) / waves : 1));
}

/* The part of a workgroup's waves that has no thread; NAN if unknown. */
static double empty_share(const struct model_shader *shader) {
	uint64_t size = shader->resources.wave_size;

	if (shader->workgroup_threads == 0 || (size != 32 && size != 64))
		return NAN;

	uint64_t room = ALIGN_UP(shader->workgroup_threads, size);
	return 1 - (double)shader->workgroup_threads / (double)room;
}

/* One shader can be launched in several ways, so this goes by the way that has most of its cost.
 * That is the only one that a weighted vote can leave ahead. */
static uint32_t find_main_shader(const struct summary *summary, const struct group *group) {
	uint32_t leader = group->shader;
	double lead = 0;

	FOREACH_ARRAY (index, group->events, group->n_events) {
		uint32_t shader = summary->model->events[*index].shader;

		lead += shader == leader ? summary->costs[*index] : -summary->costs[*index];
		if (lead < 0) {
			leader = shader;
			lead = -lead;
		}
	}
	return leader;
}

static void explain_resources(struct reasons *reasons, const struct summary *summary,
			      const struct group *group) {
	const struct model *model = summary->model;
	const struct model_shader *shader = shader_or_none(model, find_main_shader(summary, group));
	double limited_ns = 0, alike_ns = 0;

	FOREACH_ARRAY (index, group->events, group->n_events) {
		const struct model_shader *own =
			shader_or_none(model, model->events[*index].shader);

		if (own->workgroup_threads == shader->workgroup_threads)
			alike_ns += summary->costs[*index];
		if (own->limiter == shader->limiter &&
		    own->waves_per_simd == shader->waves_per_simd &&
		    is_limited(summary, group, *index))
			limited_ns += summary->costs[*index];
	}
	if (limited_ns > group->cost_ns * MOST)
		add(reasons,
		    (struct reason){REASON_LIMITED, group, shader->mean_waves_per_simd,
				    shader->max_waves_per_simd, .limiter = shader->limiter});
	if (alike_ns > group->cost_ns * MOST && empty_share(shader) >= MANY_EMPTY_THREADS)
		add(reasons,
		    (struct reason){REASON_EMPTY_THREADS, group, (double)shader->workgroup_threads,
				    shader->resources.wave_size, empty_share(shader)});
}

static void explain_memory(struct reasons *reasons, const struct summary *summary,
			   const struct group *group) {
	const struct rgp_resources *resources = &group->common.resources;
	double busy = events_counter(summary->selection, group->events, group->n_events,
				     summary->counters[KEY_MEMORY_BUSY]);
	double conflicts = events_counter(summary->selection, group->events, group->n_events,
					  summary->counters[KEY_LDS_CONFLICTS]);

	if (busy >= BUSY_MEMORY_PERCENT)
		add(reasons, (struct reason){REASON_MEMORY_BUSY, group, busy});
	/* Counters are the whole GPU's, and the conflicts may be those of a neighbour. */
	if (conflicts >= MANY_CONFLICTS_PERCENT &&
	    (resources->lds_bytes != 0 || group->common.stage != RGP_STAGE_CS))
		add(reasons, (struct reason){REASON_LDS_CONFLICTS, group, conflicts});
	if (resources->scratch_bytes != RGP_UNKNOWN && resources->scratch_bytes > 0)
		add(reasons, (struct reason){REASON_SCRATCH, group});
}

/* A gap in a process's jobs is a cause of idle time only as far as no wave ran in it. */
static void explain_by_jobs(const struct summary *summary, uint64_t idle_ns[JOB_GAP_CAUSES]) {
	const struct span_list *idle = &summary->activity.idle;

	FOREACH_ARRAY (gap, summary->jobs.gaps, summary->jobs.n_gaps) {
		uint64_t in_gap_ns =
			spans_overlap(idle->items, idle->count,
				      job_model_span(summary->model, gap->start_ns,
						     gap->start_ns + gap->duration_ns));
		uint64_t busy_ns = gap->duration_ns - in_gap_ns;

		for (unsigned cause = 0; cause < JOB_GAP_CAUSES; cause++)
			idle_ns[cause] += gap->share_ns[cause] - MIN(gap->share_ns[cause], busy_ns);
	}
}

static void explain_idle(struct reasons *reasons, const struct summary *summary) {
	const struct activity *activity = &summary->activity;
	uint64_t most_ns = activity->idle_ns / 2, by_cause_ns[JOB_GAP_CAUSES] = {0};
	struct reason cause = {REASON_JOB_GAPS, .continues = true};

	if (!(1 - activity->busy_share >= NOTABLE_SHARE))
		return;
	add(reasons, (struct reason){REASON_IDLE, .value = 1 - activity->busy_share});

	explain_by_jobs(summary, by_cause_ns);
	while (cause.value < JOB_GAP_CAUSES && by_cause_ns[(unsigned)cause.value] <= most_ns)
		cause.value++;
	if (activity->barrier_idle_ns > most_ns) {
		cause.kind = REASON_IN_BARRIERS;
	} else if (cause.value < JOB_GAP_CAUSES) {
		cause.kind = REASON_JOB_GAPS;
	} else if (activity->waveless_idle_ns > most_ns) {
		cause.kind = REASON_IN_WAVELESS_LABELS;
	} else if (activity->n_gaps > 1) {
		cause.kind = REASON_MANY_GAPS;
		cause.value = (double)activity->gaps[0].duration_ns;
	} else {
		return;
	}
	add(reasons, cause);
}

/* The idle share of our own capture's window, which includes the time before the first wave and
 * after the last. A driver's capture spends that time in setting up, and has none. */
static double window_idle_share(const struct summary *summary) {
	const struct activity *activity = &summary->activity;
	struct model_span window;

	if (!capture_window(summary->model, &window) || activity->span.duration_ns == 0)
		return NAN;
	return 1 - ratio((double)(activity->span.duration_ns - activity->idle_ns),
			 (double)filter_cut(&summary->selection->filter, window).duration_ns);
}

static void explain_stalls(struct reasons *reasons, const struct activity *activity) {
	const struct stall_time *stalls[] = {&activity->trace_stall, &activity->power_stall};

	for (unsigned i = 0; i < ELEMENTSOF(stalls); i++)
		if (stalls[i]->share >= NOTABLE_SHARE)
			add(reasons,
			    (struct reason){REASON_TRACE_STALL + i, .value = stalls[i]->share});
}

void reasons_find(const struct summary *summary, struct reasons *ret) {
	const struct activity *activity = &summary->activity;
	bool whole_gpu =
		!filter_picks_events(&summary->selection->filter) && !summary->model->traced_apart;
	bool idle_between = whole_gpu && activity->busy_share < MOST;
	bool idle_around = whole_gpu && window_idle_share(summary) > MOST;
	double whole_ns = fmax(summary->shaders.cost_ns, whole_gpu ? (double)activity->busy_ns : 0);

	ret->count = 0;
	explain_stalls(ret, activity);
	/* Larger launches do nothing for a GPU that mostly has no work. */
	if (idle_between)
		explain_idle(ret, summary);
	else if (idle_around)
		add(ret, (struct reason){REASON_IDLE_WINDOW, .value = window_idle_share(summary)});

	FOREACH_ARRAY (group, summary->shaders.groups,
		       MIN(summary->shaders.n_groups, MAX_SHADERS)) {
		if (!(group->cost_ns > whole_ns * NOTABLE_SHARE))
			break;
		if (summary->model->has_instructions &&
		    shader_or_none(summary->model, group->shader)->code)
			add(ret, (struct reason){REASON_WAITS, group});
		if (!idle_between && !idle_around)
			explain_launches(ret, summary, group);
		explain_resources(ret, summary, group);
		explain_memory(ret, summary, group);
	}
	if (whole_gpu && !idle_between && !idle_around)
		explain_idle(ret, summary);
}
