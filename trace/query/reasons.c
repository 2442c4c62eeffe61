/* SPDX-License-Identifier: MIT */
#include "trace/query/reasons.h"

#define MAX_SHADERS 3
#define NOTABLE_SHARE 0.1
#define NEAR_THE_LIMIT 0.7
#define BUSY_MEMORY_PERCENT 80
#define MANY_CONFLICTS_PERCENT 10

static void add(struct reasons *reasons, struct reason reason) {
	assert(reasons->count < ELEMENTSOF(reasons->items));
	reasons->items[reasons->count++] = reason;
}

static void explain_occupancy(struct reasons *reasons, const struct model *model,
			      const struct group *group) {
	const struct model_shader *shader = shader_or_none(model, group->shader);
	double limit = occupancy_limit(shader);
	double room = model->gpu.wave_slots * (isfinite(limit) ? limit : 1);
	double waves = (double)group->waves / (double)group->n_events;

	if (waves > 0 && waves < room * NEAR_THE_LIMIT)
		add(reasons, (struct reason){REASON_SMALL_LAUNCH, group, ceil(waves), room});
	else if (limit < 1 && !(group_occupancy(group) < room * NEAR_THE_LIMIT))
		add(reasons, (struct reason){REASON_LIMITED, group, shader->waves_per_simd,
					     shader->max_waves_per_simd});
}

static void explain_memory(struct reasons *reasons, const struct summary *summary,
			   const struct group *group) {
	uint32_t scratch = shader_or_none(summary->model, group->shader)->resources.scratch_bytes;
	double busy = events_counter(summary->selection, group->events, group->n_events,
				     summary->counters[KEY_MEMORY_BUSY]);
	double conflicts = events_counter(summary->selection, group->events, group->n_events,
					  summary->counters[KEY_LDS_CONFLICTS]);

	if (busy >= BUSY_MEMORY_PERCENT)
		add(reasons, (struct reason){REASON_MEMORY_BUSY, group, busy});
	if (conflicts >= MANY_CONFLICTS_PERCENT)
		add(reasons, (struct reason){REASON_LDS_CONFLICTS, group, conflicts});
	if (scratch != RGP_UNKNOWN && scratch > 0)
		add(reasons, (struct reason){REASON_SCRATCH, group});
}

static void explain_idle(struct reasons *reasons, const struct summary *summary) {
	const struct activity *activity = &summary->activity;
	const uint64_t *gap_ns = summary->jobs.gap_ns;
	double idle =
		ratio((double)activity->idle_ns, (double)(activity->idle_ns + activity->busy_ns));
	unsigned main_cause = 0;

	if (!(idle >= NOTABLE_SHARE) || filter_picks_events(&summary->selection->filter))
		return;
	for (unsigned cause = 0; cause < JOB_GAP_CAUSES; cause++)
		if (gap_ns[cause] > gap_ns[main_cause])
			main_cause = cause;

	add(reasons, (struct reason){REASON_IDLE, .value = idle});
	if (activity->barrier_idle_ns > activity->idle_ns / 2)
		add(reasons, (struct reason){REASON_IN_BARRIERS});
	else if (gap_ns[main_cause] > activity->idle_ns / 2)
		add(reasons, (struct reason){REASON_JOB_GAPS, .value = main_cause});
	else if (activity->n_gaps > 1)
		add(reasons, (struct reason){REASON_MANY_GAPS,
					     .value = (double)activity->gaps[0].duration_ns});
}

void reasons_find(const struct summary *summary, struct reasons *ret) {
	ret->count = 0;
	FOREACH_ARRAY (group, summary->shaders.groups,
		       MIN(summary->shaders.n_groups, MAX_SHADERS)) {
		if (!(group->cost_ns > summary->shaders.cost_ns * NOTABLE_SHARE))
			break;
		explain_occupancy(ret, summary->model, group);
		explain_memory(ret, summary, group);
	}
	explain_idle(ret, summary);
}
