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

struct quantity format_exact_time(const struct model *model, uint64_t time) {
	static const char *const units[] = {"ns", "us", "ms", "s"};
	struct quantity result;
	uint64_t unit = 1;
	int power = 0;

	if (model->clock.basis == MODEL_CLOCK_CYCLES)
		return format_model_time(model, time);
	for (; power < 3 && time / unit >= 1000; power++)
		unit *= 1000;

	int length = snprintf(result.text, sizeof(result.text), "%" PRIu64 ".%0*" PRIu64,
			      time / unit, 3 * power, time % unit);
	while (result.text[length - 1] == '0')
		length--;
	length -= result.text[length - 1] == '.';
	(void)snprintf(result.text + length, sizeof(result.text) - length, " %s", units[power]);
	return result;
}

const char *shader_stage_name(const struct model_shader *shader) {
	return shader->api_stage ?: rgp_stage_name(shader->stage);
}

/* A CSV has a title or two in each of a million rows, for which printf() is too slow. */
static char *put_hex(char *target, uint64_t value, unsigned least_digits) {
	unsigned digits = MAX(least_digits, (67U - __builtin_clzll(value | 1)) / 4);

	while (digits-- > 0)
		*target++ = "0123456789abcdef"[value >> 4 * digits & 0xf];
	return target;
}

struct shader_title shader_title(const struct model_shader *shader) {
	struct shader_title title;

	copy_text(title.text, sizeof(title.text), shader->name ?: shader_stage_name(shader));
	if (shader->name)
		return title;

	char *end = strchr(title.text, '\0');
	if (shader->id != 0)
		end = put_hex(stpcpy(end, " "), shader->id >> 32, 8);
	else if (shader->has_address)
		end = put_hex(stpcpy(end, " @0x"), shader->address, 1);
	*end = '\0';
	return title;
}

const struct model_shader *shader_or_none(const struct model *model, uint32_t index) {
	static const struct model_shader none = {
		.resources = {RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN},
	};

	return index != MODEL_NONE ? &model->shaders[index] : &none;
}

static bool keep_common(uint32_t *common, uint32_t value) {
	bool differs = *common != value;

	if (differs)
		*common = RGP_UNKNOWN;
	return differs;
}

bool shader_keep_common(struct model_shader *common, const struct model_shader *shader) {
	struct rgp_resources *resources = &common->resources;
	bool differs = false;

	if (common->limiter != shader->limiter ||
	    common->mean_waves_per_simd < shader->mean_waves_per_simd ||
	    common->mean_waves_per_simd > shader->mean_waves_per_simd) {
		common->limiter = MODEL_LIMITER_UNKNOWN;
		differs = true;
	}
	differs |= keep_common(&resources->vgprs, shader->resources.vgprs);
	differs |= keep_common(&resources->sgprs, shader->resources.sgprs);
	differs |= keep_common(&resources->lds_bytes, shader->resources.lds_bytes);
	differs |= keep_common(&resources->scratch_bytes, shader->resources.scratch_bytes);
	differs |= keep_common(&resources->wave_size, shader->resources.wave_size);
	return differs;
}

void title_append(struct shader_title *list, const char *text) {
	size_t length = strlen(list->text);

	if (length + sizeof(", ") >= sizeof(list->text))
		return;

	char *end = stpcpy(list->text + length, length > 0 ? ", " : "");
	copy_text(end, list->text + sizeof(list->text) - end, text);
}

struct shader_title event_title(const struct model *model, const struct model_event *event) {
	struct shader_title title;

	if (event->shader != MODEL_NONE && streq(event->name, "dispatch"))
		return shader_title(&model->shaders[event->shader]);
	copy_text(title.text, sizeof(title.text), event->name);
	return title;
}

struct shader_title event_stages(const struct model *model, const struct model_event *event) {
	struct shader_title list = {""};

	for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++) {
		if (event->shaders[stage] == MODEL_NONE)
			continue;

		/* The stages of a pipeline that has a name all have that name. */
		struct model_shader shader = model->shaders[event->shaders[stage]];
		if (event->shaders[stage] != event->shader)
			shader.name = NULL;
		title_append(&list, shader_title(&shader).text);
	}
	return list;
}

const char *event_purpose(const struct model *model, const struct model_event *event) {
	const char *shader_name = shader_or_none(model, event->shader)->name;

	if (event->shader == MODEL_NONE || (shader_name && streq(event->name, shader_name)) ||
	    streq(event->name, event_kind_name(event)) || startswith(event->name, "vkCmdDraw") ||
	    startswith(event->name, "vkCmdDispatch"))
		return NULL;
	return event->name;
}

struct shader_title color_formats_title(const struct target_formats *formats) {
	struct shader_title list = {""};

	FOREACH_ARRAY (color, formats->colors, formats->n_colors)
		title_append(&list, color_format_name(*color).text);
	return list;
}

struct shader_title pass_targets(const struct model *model, const struct model_pass *pass) {
	struct shader_title title = {""};
	struct format_name colors = {""};
	char samples[16] = "";

	if (pass->targets == MODEL_NONE)
		return title;

	const struct render_targets *targets = &model->targets[pass->targets];
	const struct target_formats *formats = &targets->formats;
	struct format_name depth = depth_format_name(formats);
	if (formats->n_colors == 1)
		colors = color_format_name(formats->colors[0]);
	else if (formats->n_colors > 1)
		(void)snprintf(colors.text, sizeof(colors.text), "%u colours", formats->n_colors);
	if (formats->samples > 1)
		(void)snprintf(samples, sizeof(samples), ", %u samples", formats->samples);

	int length = targets->width == 0
			     ? 0
			     : snprintf(title.text, sizeof(title.text), "%ux%u%s", targets->width,
					targets->height, targets->identity != 0 ? " " : "");
	(void)snprintf(title.text + length, sizeof(title.text) - length, "%s%s%s%s", colors.text,
		       *colors.text && *depth.text ? " + " : "", depth.text, samples);
	return title;
}

struct shader_title pass_title(const struct model *model, const struct model_pass *pass) {
	const struct model_event *event = &model->events[pass->main_event];
	struct shader_title title = pass_targets(model, pass);

	if (pass->label != MODEL_NONE)
		copy_text(title.text, sizeof(title.text), model->labels[pass->label].name);
	else if (!*title.text && event->shader != MODEL_NONE && !event_purpose(model, event))
		(void)snprintf(title.text, sizeof(title.text), "%.200s%s",
			       shader_title(&model->shaders[event->shader]).text,
			       pass->has_several_shaders ? " and others" : "");
	else if (!*title.text)
		return event_title(model, event);
	if (pass->purpose != PURPOSE_NONE)
		title_append(&title, purpose_name(pass->purpose));
	return title;
}

const char *pass_kind_name(const struct model *model, const struct model_pass *pass) {
	return purpose_name(pass->purpose)
		       ?: model->events[pass->first_event].kind == MODEL_EVENT_DRAW ? "draws"
										    : "dispatches";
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
