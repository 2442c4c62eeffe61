/* SPDX-License-Identifier: MIT */
#pragma once

/* What the steps of a comparison hand on to each other. */

#include "trace/compare/compare.h"

/* An event that has waves and was not disturbed. */
struct sample {
	const struct model_event *event;
	const struct model_shader *shader;
	struct event_set *set;
	double cost;
	/* Its duration less the stalls in it; 0 if the trace does not hold all of it. */
	uint64_t time;
	uint32_t file;
	/* An index into the state's labels; 0 for none. */
	uint32_t label;
};

/* The events that run one shader under one label, and the group that sums them up. */
struct event_set {
	struct compare_group group;
	enum compare_side side;
	uint32_t label;
	struct sample *samples;
	size_t n_samples;
	double cost;
	/* It passes the request's filter. */
	bool wanted;

	struct event_set *partner;
	enum compare_method method;
	/* The same for both partners, from 1. */
	size_t pair;

	/* For the step that is under way. */
	bool marked;
	size_t seen_in_gap;
};

struct side {
	/* By set. */
	struct sample *samples;
	struct event_set *sets;
	size_t n_samples, n_sets, samples_capacity, sets_capacity;
	/* The part of all wave time that belongs to no listed event. */
	double unmatched_share;
};

struct compare_state {
	const struct compare_request *request;
	struct side sides[COMPARE_SIDES];
	char **labels;
	size_t n_labels, n_pairs;
	size_t labels_capacity, rows_capacity, obstacles_capacity, notes_capacity;
};

/* For each file of a side, the label of each event. */
struct event_labels {
	uint32_t **of_file;
	size_t n_files, capacity;
};

/* These fail only with -ENOMEM. */
int labels_assign(struct compare_state *state, struct event_labels *old, struct event_labels *new);
void event_labels_done(struct event_labels *labels);
int sets_build(struct compare_state *state);

/* Sets `marked` in the sets of a side that have an event which passes the filter, clears it in
 * the others, and gives their number. */
int sets_mark(struct compare_state *state, enum compare_side side, const struct filter *filter);

void sets_join(struct compare_state *state, struct event_set *a, struct event_set *b,
	       enum compare_method method);
/* By every rule in turn, the last of which is the next function. */
int sets_pair(struct compare_state *state, struct error *error);
int sets_pair_by_position(struct compare_state *state);

/* Sets the times of a set and of its partner, if any. Gives the number of launch sizes that were
 * told apart. */
int set_measure(struct event_set *set);

/* Adds the obstacles and notes that the files themselves call for. Gives 1 if the files were taken
 * under conditions so different that their times say nothing about each other. */
int conditions_check(struct comparison *comparison);

int comparison_add_remark(struct comparison *comparison, bool obstacle, const char *cause,
			  const char *format, ...) _printf_(4, 5);
