/* SPDX-License-Identifier: MIT */
#pragma once

/* The table of figures: what can be said about an event, a group, a shader, a frame or a pass.
 * Text, JSON, CSV, Perfetto, Sysprof and the page all lay out lists of these, and know only their
 * units. */

#include "trace/query/summary.h"

enum figure_unit {
	/* These are a value's `number`. */
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_HEX,
	/* Model times. In JSON and CSV, the key gets "_ns" or "_cycles" after it. */
	UNIT_DURATION,
	UNIT_MOMENT,
	UNIT_BOOL,
	/* A truth that is worth a word only when it holds. */
	UNIT_FLAG,
	/* An index into the model's labels. */
	UNIT_LABEL,

	/* These are `real`. A share and a ratio run from 0 to 1. */
	UNIT_WAVES,
	UNIT_SHARE,
	UNIT_RATIO,
	UNIT_PERCENT,
	UNIT_MEAN_BYTES,

	/* These are `text`. A name comes from the capture, and may be long. */
	UNIT_WORD,
	UNIT_NAME,

	UNIT_SIZE,
	UNIT_STAGES,
	/* It has no value, but stands for all derived counters. See figure_counter(). */
	UNIT_COUNTERS,
};

static inline bool unit_is_number(enum figure_unit unit) {
	return unit <= UNIT_LABEL;
}

static inline bool unit_is_time(enum figure_unit unit) {
	return unit == UNIT_DURATION || unit == UNIT_MOMENT;
}

static inline bool unit_is_real(enum figure_unit unit) {
	return unit >= UNIT_WAVES && unit <= UNIT_MEAN_BYTES;
}

struct figure_value {
	bool known;
	/* The true value is higher. */
	bool at_least;
	/* It deserves the reader's attention. */
	bool notable;
	/* It says nothing new, so views for people leave it out. */
	bool usual;
	/* It is unknown because a group's events differ in it. */
	bool varies;
	union {
		uint64_t number;
		double real;
		const char *text;
		uint32_t size[3];
		/* Indices of shaders by enum rgp_stage, each possibly MODEL_NONE. */
		const uint32_t *stages;
	};
};

/* What figures are taken of. All have a shader, though perhaps one of which nothing is known. */
struct figure_row {
	const struct summary *summary;
	const struct model_event *event;
	const struct group *group;
	const struct model_shader *shader;
	const struct model_frame *frame;
	/* A group of passes has one of them. */
	const struct model_pass *pass;
	/* The event's, the frame's or the pass's. */
	uint32_t index;
	/* Holds the last text that had to be put together. */
	struct shader_title buffer;
};

void figure_row_of_event(struct figure_row *row, const struct summary *summary, uint32_t index);
void figure_row_of_group(struct figure_row *row, const struct summary *summary,
			 const struct group *group);
void figure_row_of_frame(struct figure_row *row, const struct summary *summary, uint32_t index);
void figure_row_of_pass(struct figure_row *row, const struct summary *summary, uint32_t index);
void figure_row_of_shader(struct figure_row *row, const struct model_shader *shader);

/* A counter over the time in the window in which the row's events ran; NAN if that is unknown. */
double figure_counter(const struct figure_row *row, const struct model_counter *counter);

enum figure_list_id {
	EVENT_TEXT,
	EVENT_JSON,
	EVENT_CSV,
	/* The arguments of Perfetto and Sysprof. */
	EVENT_TIMELINE,
	EVENT_PAGE,
	SHADER_GROUP_TEXT,
	SHADER_GROUP_JSON,
	SHADER_GROUP_PAGE,
	LABEL_GROUP_TEXT,
	LABEL_GROUP_JSON,
	SHADER_TEXT,
	SHADER_JSON,
	SHADER_DIFF,
	SHADER_PAGE,
	/* The second of each is for JSON, CSV and timelines alike. */
	FRAME_TEXT,
	FRAME_DATA,
	PASS_TEXT,
	PASS_DATA,
	PASS_GROUP_TEXT,
};

struct figure {
	const char *key;
	enum figure_unit unit;
	const char *heading;
	struct figure_value (*get)(struct figure_row *row);
	/* A bit for each list that shows it without naming it. */
	unsigned lists;
	/* For a terminal, if the heading is too long there. */
	const char *short_heading;
};

#define MAX_FIGURES 64

struct figure_list {
	struct figure items[MAX_FIGURES];
	size_t count;
};

void figure_list_init(struct figure_list *list, enum figure_list_id id);
