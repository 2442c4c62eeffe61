/* SPDX-License-Identifier: MIT */
#pragma once

/* What the things in a model are called, in every view and in messages. */

#include "common/util/units.h"
#include "trace/model/model.h"

/* A model time as a window's bound is typed: "1.25 ms" or, without a clock, "5120 cycles". */
struct quantity format_model_time(const struct model *model, uint64_t time);
/* The same with every digit that it has: "2.968 s". */
struct quantity format_exact_time(const struct model *model, uint64_t time);

/* The API's name for its stage where that is known, and else the hardware's. */
const char *shader_stage_name(const struct model_shader *shader);

/* What to call a shader. `text` is its name or else, as `--shader` takes them, its stage with the
 * first digits of its id ("cs 9f3a61c2") or with its address ("ps @0x8000010200"). */
struct shader_title {
	char text[256];
};
struct shader_title shader_title(const struct model_shader *shader);

/* For MODEL_NONE, a shader of which nothing is known. */
const struct model_shader *shader_or_none(const struct model *model, uint32_t index);

/* Makes unknown in `common` the resources, and the limit, in which `shader` differs from it. Gives
 * whether there were any. */
bool shader_keep_common(struct model_shader *common, const struct model_shader *shader);

/* The event's name, or else that of its only shader, if that says more than "dispatch" does. */
struct shader_title event_title(const struct model *model, const struct model_event *event);
/* The titles of all its shaders in the order of their stages. */
struct shader_title event_stages(const struct model *model, const struct model_event *event);
/* Its name, if that tells of another purpose than a draw or a dispatch of the program's own, as a
 * driver's clear does; otherwise NULL. */
const char *event_purpose(const struct model *model, const struct model_event *event);

/* As in "1920x1080 RGBA16 float + D32, 4 samples"; empty if nothing is known of its targets. */
struct shader_title pass_targets(const struct model *model, const struct model_pass *pass);
/* Its label's name, or else its targets or its main shader; and a driver's purpose. */
struct shader_title pass_title(const struct model *model, const struct model_pass *pass);
/* "draws", "dispatches", or the name of its purpose. */
const char *pass_kind_name(const struct model *model, const struct model_pass *pass);
/* The formats of the colour targets, joined by commas. */
struct shader_title color_formats_title(const struct target_formats *formats);

/* Adds to a list that is joined by commas, as far as there is room. */
void title_append(struct shader_title *list, const char *text);

/* "draw", "dispatch" or "other". */
const char *event_kind_name(const struct model_event *event);
/* "VGPRs", "group size" and so on. */
const char *limiter_words(enum model_limiter limiter);

/* Copies as many whole characters as fit. */
void copy_text(char *target, size_t size, const char *text);
