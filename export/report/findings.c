/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "export/report/text.h"
#include "export/text.h"

/* When a figure is worth a sentence. docs/reports.md lists these. */
#define MAX_SHADERS 3
#define NOTABLE_SHARE 0.1
#define NEAR_THE_LIMIT 0.7
#define BUSY_MEMORY_PERCENT 80
#define MANY_CONFLICTS_PERCENT 10

#define BULLET_MARGIN 2

const char *limiter_words(enum model_limiter limiter) {
	static const char *const words[] = {
		[MODEL_LIMITER_SLOTS] = "wave slots",     [MODEL_LIMITER_VGPRS] = "VGPRs",
		[MODEL_LIMITER_SGPRS] = "SGPRs",          [MODEL_LIMITER_LDS] = "LDS",
		[MODEL_LIMITER_WORKGROUP] = "group size",
	};

	return words[limiter];
}

static void explain_occupancy(struct phrase *why, const struct model *model,
			      const struct group *group) {
	const struct model_shader *shader = shader_or_none(model, group->shader);
	double limit = occupancy_limit(shader);
	double room = model->gpu.wave_slots * (isfinite(limit) ? limit : 1);
	double waves = (double)group->waves / (double)group->n_events;

	if (waves > 0 && waves < room * NEAR_THE_LIMIT)
		phrase_add(why, "it launches %s wave%s where %s would fit, too few to fill the GPU",
			   format_count((uint64_t)ceil(waves)).text, waves > 1 ? "s" : "",
			   format_count((uint64_t)room).text);
	else if (limit < 1 && !(group_occupancy(group) < room * NEAR_THE_LIMIT))
		phrase_add(why, "it is held to %u of %u waves a SIMD by its %s",
			   shader->waves_per_simd, shader->max_waves_per_simd,
			   limiter_words(shader->limiter));
}

static void explain_memory(struct phrase *why, const struct summary *summary,
			   const struct group *group) {
	static const enum key_counter keys[] = {KEY_MEMORY_BUSY, KEY_LDS_CONFLICTS};
	uint32_t scratch = shader_or_none(summary->model, group->shader)->resources.scratch_bytes;
	double percent[KEY_COUNTERS];

	for (size_t i = 0; i < ELEMENTSOF(keys); i++)
		percent[keys[i]] = events_counter(summary->model, group->events, group->n_events,
						  summary->counters[keys[i]]);

	if (percent[KEY_MEMORY_BUSY] >= BUSY_MEMORY_PERCENT)
		phrase_add(why, "the memory unit is busy for %.0f%% of its time",
			   percent[KEY_MEMORY_BUSY]);
	if (percent[KEY_LDS_CONFLICTS] >= MANY_CONFLICTS_PERCENT)
		phrase_add(why, "LDS bank conflicts stall it for %.0f%% of its time",
			   percent[KEY_LDS_CONFLICTS]);
	if (scratch != RGP_UNKNOWN && scratch > 0)
		phrase_add(why, "it uses scratch memory, as spilled registers do");
}

static void explain_idle(struct phrase *why, const struct summary *summary) {
	static const char *const causes[JOB_GAP_CAUSES] = {
		[JOB_GAP_NOTHING_SUBMITTED] = "the program had submitted nothing",
		[JOB_GAP_WAITING] = "its jobs were waiting for a dependency or the scheduler",
		[JOB_GAP_OTHER_PROCESS] = "another process had the GPU",
	};
	const uint64_t *gap_ns = summary->jobs.gap_ns;
	unsigned main_cause = 0;

	for (unsigned cause = 0; cause < JOB_GAP_CAUSES; cause++)
		if (gap_ns[cause] > gap_ns[main_cause])
			main_cause = cause;

	if (summary->barrier_idle_ns > summary->idle_ns / 2)
		phrase_add(why, "mostly in barriers");
	else if (gap_ns[main_cause] > summary->idle_ns / 2)
		phrase_add(why, "mostly because %s", causes[main_cause]);
	else if (summary->n_gaps > 1)
		phrase_add(why, "in gaps of up to %s",
			   format_model_time(summary->model, summary->gaps[0].duration_ns).text);
}

static void print_finding(FILE *out, bool *first, const char *subject, const char *restart,
			  const struct phrase *why) {
	if (why->length == 0)
		return;
	if (TAKE(*first, false))
		text_heading(out, "Why");
	text_field(out, BULLET_MARGIN, "-", "%s%s%s.", subject, restart, why->text);
}

void report_print_findings(FILE *out, const struct summary *summary) {
	const struct filter *filter = &summary->selection->filter;
	double idle = (double)summary->idle_ns / (double)(summary->idle_ns + summary->busy_ns);
	bool first = true;

	for (size_t i = 0; i < MIN(summary->shaders.n_groups, MAX_SHADERS); i++) {
		const struct group *group = &summary->shaders.groups[i];
		struct phrase why = {.restart = "; "};

		if (!(group->cost_ns > summary->shaders.cost_ns * NOTABLE_SHARE))
			break;
		explain_occupancy(&why, summary->model, group);
		explain_memory(&why, summary, group);
		print_finding(out, &first, group->name, ": ", &why);
	}

	if (idle >= NOTABLE_SHARE && !filter->shader && !filter->label) {
		struct phrase why = {0};

		phrase_add(&why, "%.0f%% of the time", idle * 100);
		explain_idle(&why, summary);
		print_finding(out, &first, "No wave runs", " for ", &why);
	}
}
