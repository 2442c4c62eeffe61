/* SPDX-License-Identifier: MIT */
#pragma once

/* What the things in a model are called, in every view and in messages. */

#include "common/util/units.h"
#include "trace/model/model.h"

/* A model time as a window's bound is typed: "1.25 ms" or, without a clock, "5120 cycles". */
struct quantity format_model_time(const struct model *model, uint64_t time);

/* What to call a shader. `text` is its name or else, as `--shader` takes them, its stage with the
 * first digits of its id ("cs 9f3a61c2") or with its address ("ps @0x8000010200"). */
struct shader_title {
	char text[256];
};
struct shader_title shader_title(const struct model_shader *shader);

/* For MODEL_NONE, a shader of which nothing is known. */
const struct model_shader *shader_or_none(const struct model *model, uint32_t index);

/* "draw", "dispatch" or "other". */
const char *event_kind_name(const struct model_event *event);
/* "VGPRs", "group size" and so on. */
const char *limiter_words(enum model_limiter limiter);

/* Copies as many whole characters as fit. */
void copy_text(char *target, size_t size, const char *text);
