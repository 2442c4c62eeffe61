/* SPDX-License-Identifier: MIT */
#include "export/report/tables.h"
#include "export/text.h"
#include "trace/query/reasons.h"

#define BULLET_MARGIN 2

static void add_reason(struct phrase *why, const struct model *model, const struct reason *reason) {
	static const char *const causes[JOB_GAP_CAUSES] = {
		[JOB_GAP_NOTHING_SUBMITTED] = "the program had submitted nothing",
		[JOB_GAP_WAITING] = "its jobs were waiting for a dependency or the scheduler",
		[JOB_GAP_OTHER_PROCESS] = "another process had the GPU",
	};
	double value = reason->value;

	switch (reason->kind) {
	case REASON_SMALL_LAUNCH:
		phrase_add(why, "it launches %s wave%s where %s would fit, too few to fill the GPU",
			   format_count((uint64_t)value).text, plural((uint64_t)value),
			   format_count((uint64_t)reason->of).text);
		break;
	case REASON_LIMITED:
		phrase_add(why, "it is held to %.3g of %.0f waves a SIMD by its %s", value,
			   reason->of,
			   limiter_words(model->shaders[reason->group->shader].limiter));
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
	case REASON_IN_BARRIERS:
		phrase_add(why, "mostly in barriers");
		break;
	case REASON_JOB_GAPS:
		phrase_add(why, "mostly because %s", causes[(unsigned)value]);
		break;
	case REASON_MANY_GAPS:
		phrase_add(why, "in gaps of up to %s",
			   format_model_time(model, (uint64_t)value).text);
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

		for (; i < reasons.count && reasons.items[i].group == group; i++)
			add_reason(&why, summary->model, &reasons.items[i]);
		text_field(out, BULLET_MARGIN, "-", "%s%s%s.", group ? group->name : "",
			   group ? ": " : "", why.text);
	}
}
