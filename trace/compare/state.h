/* SPDX-License-Identifier: MIT */
#pragma once

/* What the steps of a comparison hand on to each other. */

#include "trace/compare/compare.h"

/* An event that has waves and was not disturbed. */
struct sample {
	const struct model_event *event;
	const struct model_shader *shader;
	struct bundle *bundle;
	double cost;
	uint32_t file;
	/* An index into the state's labels; 0 for none. */
	uint32_t label;
};

/* A group with its samples. */
struct bundle {
	struct compare_group group;
	enum compare_side side;
	uint32_t label;
	struct sample *samples;
	size_t n_samples;
	double cost;
	/* It passes the request's filter. */
	bool wanted;

	struct bundle *partner;
	enum compare_method method;
	/* The same for both partners, from 1. */
	size_t pair;

	/* For the step that is under way. */
	bool marked;
	size_t seen_in_gap;
};

struct side {
	/* By bundle. */
	struct sample *samples;
	struct bundle *bundles;
	size_t n_samples, n_bundles;
	/* The part of all wave time that belongs to no listed event. */
	double unmatched_share;
};

struct compare_state {
	const struct compare_request *request;
	struct side sides[COMPARE_SIDES];
	char **labels;
	size_t n_labels, n_pairs;
};

#define FOREACH_BUNDLE(item, side) FOREACH_ARRAY (item, (side)->bundles, (side)->n_bundles)

/* For each file of a side, the label of each event. */
struct event_labels {
	uint32_t **of_file;
	size_t n_files;
};

/* These fail only with -ENOMEM. */
int labels_assign(struct compare_state *state, struct event_labels labels[COMPARE_SIDES]);
void event_labels_done(struct event_labels *labels);
int bundles_build(struct compare_state *state);

/* Sets `marked` in the bundles of a side that have an event which passes the filter, clears it in
 * the others, and gives their number. */
int bundles_mark(struct compare_state *state, enum compare_side side, const struct filter *filter);

void bundles_join(struct compare_state *state, struct bundle *a, struct bundle *b,
		  enum compare_method method);
/* By every rule in turn, the last of which is the next function. */
int bundles_pair(struct compare_state *state, struct error *error);
int bundles_pair_by_position(struct compare_state *state);

/* Sets the times of a bundle and of its partner, if any. Gives the number of launch sizes that were
 * told apart. */
int bundle_measure(struct bundle *bundle);

/* Adds the obstacles and notes that the files themselves call for. Gives 1 if the files were taken
 * under conditions so different that their times say nothing about each other. */
int conditions_check(struct comparison *comparison);

int comparison_add_remark(struct comparison *comparison, bool obstacle, const char *cause,
			  const char *format, ...) _printf_(4, 5);
