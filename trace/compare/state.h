/* SPDX-License-Identifier: MIT */
#pragma once

/* What the steps of a comparison hand on to each other. */

#include "common/util/statistics.h"
#include "trace/compare/compare.h"

/* A change of exactly the threshold is not past it, whatever the rounding. */
#define ROUNDING 1e-9

/* An event of the process that is compared, which has waves and was not disturbed. */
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
	/* Among its side's; MODEL_NONE in a frame that is not measured. */
	uint32_t round;
};

static inline double sample_net_cost(const struct sample *sample) {
	const struct model_event *event = sample->event;

	return event->stalled_ns == 0 ? sample->cost
				      : sample->cost * (1 - (double)event->stalled_ns /
								    (double)event->duration_ns);
}

/* Of counts, which vary a little between windows. */
static inline bool is_about_equal(double a, double b) {
	return fabs(a - b) <= 0.05 * fmax(a, b);
}

/* The events that run one shader under one label, and the group that sums them up. */
struct event_set {
	struct compare_group group;
	enum compare_side side;
	uint32_t label;
	struct sample *samples;
	size_t n_samples;
	double cost;
	/* For each round that it runs in, its events' mean time. */
	struct moments times;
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
	double *round_times;
	size_t n_rounds, rounds_capacity;
	/* For each file, the number of rounds up to its end. */
	size_t *file_ends;
	/* Of the rounds, and of each file's mean round. */
	struct moments times, file_times;
};

struct compare_state {
	const struct compare_request *request;
	enum compare_basis basis;
	/* The frames of every file are. */
	bool delimited;
	struct side sides[COMPARE_SIDES];
	/* In a round, of the old sets that have no partner. */
	double removed_cost;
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

/* Whether a pair's two shaders are known to be different code. */
bool row_is_edited(const struct compare_row *row);

enum compare_basis rounds_choose_basis(const struct compare_request *request);
/* Needs the sets that are wanted. */
void totals_measure(struct comparison *comparison);
/* These need the rows, and fail only with -ENOMEM. */
int totals_judge_change(struct comparison *comparison);
int totals_judge_budget(struct comparison *comparison);
int passes_compare(struct comparison *comparison);
bool times_clearly_grew(struct moments old, struct moments new, double threshold);

/* Adds the obstacles and notes that the files themselves call for. Gives 1 if the files were taken
 * under conditions so different that their times say nothing about each other. */
int conditions_check(struct comparison *comparison);

int comparison_add_remark(struct comparison *comparison, bool obstacle, const char *cause,
			  const char *format, ...) _printf_(4, 5);
