/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <inttypes.h>

#include "export/report/tables.h"
#include "export/text.h"
#include "trace/isa/disasm/lines.h"
#include "trace/query/reasons.h"

#define BULLET_MARGIN 2

/* Following waves is several times slower than all the rest of a report. So of a large input, only
 * the beginning is followed. */
#define MOST_FOLLOWED_WHOLE (32 * MIB)
#define FOLLOWED_OF_LARGE (8 * MIB)
#define NOTABLE_WAIT 0.2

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

/* Made when the first reason needs it. */
struct waits {
	bool tried;
	struct isa_profile *profile;
	struct sources *sources;
};

static void waits_done(struct waits *waits) {
	isa_profile_free(waits->profile);
	sources_free(waits->sources);
}

/* The beginning of a long kernel says little of the rest, so most of its waves must have ended. */
static bool is_fair_sample(const struct isa_profile *profile, const struct isa_shader *shader) {
	uint64_t ended = 0;

	FOREACH_ARRAY (instruction, shader->instructions, shader->n_instructions)
		ended += instruction->decoded.kind == INSTRUCTION_END ? instruction->cost.hits : 0;
	return shader->mismatches * 2 < shader->waves &&
	       (!profile->partial || ended * 2 > shader->waves);
}

static const struct isa_shader *find_profiled(struct waits *waits, const struct summary *summary,
					      const struct group *group) {
	const struct model *model = summary->model;
	struct isa_options options = {
		summary->selection,
		.max_bytes = model->file_size > MOST_FOLLOWED_WHOLE ? FOLLOWED_OF_LARGE : 0};

	if (!TAKE(waits->tried, true) &&
	    isa_profile_build(model, &options, &waits->profile, NULL) == 0)
		waits->sources = sources_new(model);
	if (!waits->sources)
		return NULL;
	FOREACH_ARRAY (shader, waits->profile->shaders, waits->profile->n_shaders)
		if (shader->code->id == model->shaders[group->shader].id)
			return is_fair_sample(waits->profile, shader) ? shader : NULL;
	return NULL;
}

static void add_waiting(struct phrase *why, struct waits *waits, const struct summary *summary,
			const struct group *group) {
	const struct isa_shader *shader = group ? find_profiled(waits, summary, group) : NULL;
	struct phrase place = {0}, what = {0};
	struct culprit culprit;

	if (!shader || culprit_find(shader, waits->sources, NOTABLE_WAIT, &culprit) < 0 ||
	    !culprit.operation)
		return;
	const struct isa_instruction *operation = culprit.operation;
	const struct source_line *outer = culprit.line;
	const char *name = access_name(operation->access);

	while (outer && outer->caller)
		outer = outer->caller;
	if (culprit.line)
		phrase_add(&place, "%s", source_name(culprit.line).text);
	else
		phrase_add(&place, "0x%" PRIx64,
			   culprit.shader->code->elf_address + operation->offset);
	if (outer != culprit.line)
		phrase_add(&place, "inlined at %s", source_name(outer).text);

	if (culprit.count == 1)
		phrase_add(&what, "the %s at %s", name, place.text);
	else if (culprit.of_one_line)
		phrase_add(&what, "the %zu %s%s at %s", culprit.count, name,
			   operation->access == ACCESS_LDS ? "es" : "s", place.text);
	else
		phrase_add(&what, "the %s at %s, and %zu more with it", name, place.text,
			   culprit.count - 1);
	phrase_add(why, "%.0f%% of it is spent waiting %s %s", culprit.share * 100,
		   culprit.stalls ? "to issue" : "for", what.text);
}

static void add_reason(struct phrase *why, struct waits *waits, const struct summary *summary,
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
	case REASON_WAITS:
		add_waiting(why, waits, summary, reason->group);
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

static bool is_in_word(char letter) {
	return isalnum((unsigned char)letter) || letter == '_' || letter & 0x80;
}

/* A template's name can fill a screen. It is cut between two words, unless little would be left. */
static struct shader_title short_name(const struct group *group) {
	const size_t longest = 64;
	struct shader_title name = {""};
	size_t length = longest;

	if (!group || strlen(group->name) <= longest) {
		copy_text(name.text, sizeof(name.text), group ? group->name : "");
		return name;
	}
	while (length > longest / 2 && is_in_word(group->name[length - 1]) &&
	       is_in_word(group->name[length]))
		length--;
	copy_text(name.text, (length > longest / 2 ? length : longest) + 1, group->name);
	memcpy(strchr(name.text, '\0'), "...", sizeof("..."));
	return name;
}

void report_print_why(FILE *out, const struct summary *summary) {
	_cleanup_(waits_done) struct waits waits = {0};
	struct reasons reasons;
	bool begun = false;

	reasons_find(summary, &reasons);
	for (size_t i = 0; i < reasons.count;) {
		const struct group *group = reasons.items[i].group;
		struct phrase why = {.separator = group ? "; " : NULL};
		struct shader_title purposes = {""}, name = short_name(group);

		do
			add_reason(&why, &waits, summary, &reasons.items[i++]);
		while (i < reasons.count && reasons.items[i].continues);

		if (why.length == 0)
			continue;
		if (!TAKE(begun, true))
			text_heading(out, "Why");
		if (group)
			purposes = group_purposes(summary->model, group);
		if (*purposes.text)
			text_field(out, BULLET_MARGIN, "-", "%s (%s): %s.", name.text,
				   purposes.text, why.text);
		else
			text_field(out, BULLET_MARGIN, "-", "%s%s%s.", name.text, group ? ": " : "",
				   why.text);
	}
}
