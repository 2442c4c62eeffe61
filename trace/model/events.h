/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"

/* Fills a model's events, command buffers, labels and barriers from the launches and markers of one
 * engine; every engine has the same. Their times and queues are left for later steps. */
struct event_builder;

enum event_list {
	LIST_EVENTS,
	LIST_COMMAND_BUFFERS,
	LIST_LABELS,
	LIST_BARRIERS,
	LIST_COUNT,
};

/* When and where an entry of such a list was logged. build_spans() turns the cycles into times. */
struct logged {
	uint64_t start, end;
	/* See TOKEN_QUEUES. */
	uint8_t pipe;
};

/* There is one for each entry of the model's list. */
struct logged_list {
	struct logged *items;
	size_t count, capacity;
};

/* Empties those lists. Each gets at most `limit` entries. NULL when out of memory. */
struct event_builder *event_builder_new(struct model *model, const struct token_stream *stream,
					size_t limit);
void event_builder_free(struct event_builder *builder);

/* These fail only with -ENOMEM. */
int event_builder_launch(struct event_builder *builder, const struct launch *launch);
int event_builder_marker(struct event_builder *builder, unsigned queue,
			 const struct marker *marker);

/* For the writes to context registers. */
struct target_tracker *event_builder_targets(struct event_builder *builder);

/* Another trace begins. */
void event_builder_restart(struct event_builder *builder);
/* No more launches will come, so later markers are of no use. */
void event_builder_close(struct event_builder *builder);

struct logged_list *event_builder_list(struct event_builder *builder, enum event_list list);
/* A bit for each pipe that the lists name. */
uint32_t event_builder_pipes(const struct event_builder *builder);
/* The event of a launch that it was given, or MODEL_NONE past the limit. */
uint32_t event_builder_event(const struct event_builder *builder, uint64_t launch_number);
/* Whether any list reached the limit. */
bool event_builder_overflowed(const struct event_builder *builder);
