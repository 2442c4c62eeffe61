/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>

#include "common/util/text.h"
#include "trace/query/names.h"

struct quantity format_model_time(const struct model *model, uint64_t time) {
	struct quantity result = {"-"};

	if (time == MODEL_NO_TIME)
		return result;
	if (model->clock.basis != MODEL_CLOCK_CYCLES)
		return format_duration(time);
	(void)snprintf(result.text, sizeof(result.text), "%" PRIu64 " cycles", time);
	return result;
}

struct shader_title shader_title(const struct model_shader *shader) {
	const char *stage = rgp_stage_name(shader->stage);
	struct shader_title title;

	if (shader->name)
		(void)snprintf(title.text, sizeof(title.text), "%s", shader->name);
	else if (shader->id != 0)
		(void)snprintf(title.text, sizeof(title.text), "%s %08" PRIx64, stage,
			       shader->id >> 32);
	else if (shader->has_address)
		(void)snprintf(title.text, sizeof(title.text), "%s @0x%" PRIx64, stage,
			       shader->address);
	else
		(void)snprintf(title.text, sizeof(title.text), "%s", stage);
	/* A long name may have been cut inside a character. */
	text_sanitize(title.text);
	return title;
}

const struct model_shader *shader_or_none(const struct model *model, uint32_t index) {
	static const struct model_shader none = {
		.resources = {RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN},
	};

	return index != MODEL_NONE ? &model->shaders[index] : &none;
}

const char *event_kind_name(const struct model_event *event) {
	static const char *const names[] = {
		[MODEL_EVENT_DRAW] = "draw",
		[MODEL_EVENT_DISPATCH] = "dispatch",
		[MODEL_EVENT_OTHER] = "other",
	};

	return names[event->kind];
}

const char *limiter_words(enum model_limiter limiter) {
	static const char *const words[] = {
		[MODEL_LIMITER_SLOTS] = "wave slots",     [MODEL_LIMITER_VGPRS] = "VGPRs",
		[MODEL_LIMITER_SGPRS] = "SGPRs",          [MODEL_LIMITER_LDS] = "LDS",
		[MODEL_LIMITER_WORKGROUP] = "group size",
	};

	return words[limiter];
}

void copy_text(char *target, size_t size, const char *text) {
	size_t length = strnlen(text, size - 1);

	while (length > 0 && (text[length] & 0xc0) == 0x80)
		length--;
	*(char *)mempcpy(target, text, length) = '\0';
}
