/* SPDX-License-Identifier: MIT */
#include "export/report/tables.h"
#include "export/text.h"
#include "trace/query/reasons.h"

#define BULLET_MARGIN 2

static void add_small_launch(struct phrase *why, const struct reason *reason) {
	struct phrase waves = {.separator = " to "};

	if (reason->value < reason->up_to)
		phrase_add(&waves, "%s", format_count((uint64_t)reason->value).text);
	phrase_count(&waves, (uint64_t)reason->up_to, "wave", "waves");
	phrase_add(why, "it launches %s where %s would fit, too few to fill the GPU", waves.text,
		   format_count((uint64_t)reason->of).text);
}

static void add_empty_threads(struct phrase *why, const struct reason *reason) {
	struct quantity part = {"half"};

	if (lround(reason->up_to * 100) != 50)
		(void)snprintf(part.text, sizeof(part.text), "%.0f%%", reason->up_to * 100);
	phrase_add(why, "its workgroups of %.0f thread%s leave %s of %s of %.0f empty",
		   reason->value, plural((uint64_t)reason->value), part.text,
		   reason->value < reason->of ? "each wave" : "their waves", reason->of);
}

static void add_labels(struct phrase *why, const struct activity *activity) {
	struct shader_title names = gap_labels(activity, &activity->gaps[0]);

	phrase_add(why, "mostly under labels that launch none%s%s", *names.text ? ", such as " : "",
		   names.text);
}

static void add_reason(struct phrase *why, const struct summary *summary,
		       const struct reason *reason) {
	static const char *const causes[JOB_GAP_CAUSES] = {
		[JOB_GAP_NOTHING_SUBMITTED] = "the program had submitted nothing",
		[JOB_GAP_WAITING] = "its jobs were waiting for a dependency or the scheduler",
		[JOB_GAP_OTHER_PROCESS] = "another process had the GPU",
	};
	double value = reason->value;

	switch (reason->kind) {
	case REASON_SMALL_LAUNCH:
		add_small_launch(why, reason);
		break;
	case REASON_LIMITED:
		phrase_add(why, "it is held to %.3g of %.0f waves a SIMD by its %s", value,
			   reason->of, limiter_words(reason->limiter));
		break;
	case REASON_EMPTY_THREADS:
		add_empty_threads(why, reason);
		break;
	case REASON_MEMORY_BUSY:
		phrase_add(why, "the memory unit is busy for %.0f%% of its time", value);
		break;
	case REASON_LDS_CONFLICTS:
		phrase_add(why, "LDS bank conflicts stall it for %.0f%% of its time", value);
		break;
	case REASON_SCRATCH:
		phrase_add(why, "it uses scratch memory, as spilled registers do");
		break;
	case REASON_IDLE:
		phrase_add(why, "No wave runs for %.0f%% of the time", value * 100);
		break;
	case REASON_IDLE_WINDOW:
		phrase_add(why, "No wave runs for %.0f%% of the capture's window", value * 100);
		break;
	case REASON_IN_WAVELESS_LABELS:
		add_labels(why, &summary->activity);
		break;
	case REASON_TRACE_STALL:
		phrase_add(why,
			   "The trace itself stalls waves for %.0f%% of the time, so events take "
			   "longer than without it",
			   value * 100);
		break;
	case REASON_POWER_STALL:
		phrase_add(why, "The GPU's power limiter stalls waves for %.0f%% of the time",
			   value * 100);
		break;
	case REASON_IN_BARRIERS:
		phrase_add(why, "mostly in barriers");
		break;
	case REASON_JOB_GAPS:
		phrase_add(why, "mostly because %s", causes[(unsigned)value]);
		break;
	case REASON_MANY_GAPS:
		phrase_add(why, "in gaps of up to %s",
			   format_model_time(summary->model, (uint64_t)value).text);
		break;
	}
}

void report_print_why(FILE *out, const struct summary *summary) {
	struct reasons reasons;

	reasons_find(summary, &reasons);
	if (reasons.count > 0)
		text_heading(out, "Why");
	for (size_t i = 0; i < reasons.count;) {
		const struct group *group = reasons.items[i].group;
		struct phrase why = {.separator = group ? "; " : NULL};
		struct shader_title purposes = {""};

		do
			add_reason(&why, summary, &reasons.items[i++]);
		while (i < reasons.count && reasons.items[i].continues);

		if (group)
			purposes = group_purposes(summary->model, group);
		if (*purposes.text)
			text_field(out, BULLET_MARGIN, "-", "%s (%s): %s.", group->name,
				   purposes.text, why.text);
		else
			text_field(out, BULLET_MARGIN, "-", "%s%s%s.", group ? group->name : "",
				   group ? ": " : "", why.text);
	}
}
