/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/query/group.h"

/* Compares two sets of captures by the GPU time of their rounds: their frames, or where a side has
 * none, their files. It explains the change by pass and by shader. An edit changes a shader's hash
 * and often its launch size, so the events that run one shader under one label form a group, and
 * groups are paired. docs/comparing.md gives the rules. */

enum compare_side {
	COMPARE_OLD,
	COMPARE_NEW,
	COMPARE_SIDES,
};

struct compare_file {
	/* For messages. */
	const char *path;
	const struct model *model;
};

/* Each is what struct filter takes for a shader or, failing that, for a label. */
struct compare_override {
	const char *names[COMPARE_SIDES];
};

struct compare_request {
	/* At least one a side. With a budget, there need be no old one. */
	const struct compare_file *files[COMPARE_SIDES];
	size_t n_files[COMPARE_SIDES];
	const struct compare_override *overrides;
	size_t n_overrides;
	/* Only `shader` and `label` count. A pair is kept if either of its groups passes. */
	struct filter filter;
	/* Ratios: 0.1 is 10%. */
	double threshold, min_share, min_paired;
	/* Otherwise `min_paired` holds only for whole files. */
	bool min_paired_given;
	/* For the GPU time of a new frame; 0 for none. */
	uint64_t budget_ns;
};

/* Times are the models': nanoseconds, or cycles where there is no clock. */
struct compare_group {
	/* NULL without one. Digits that differ from window to window are '#'. */
	const char *label;
	/* Its first event, and the shader that stands for that, or NULL. */
	const struct model_event *event;
	const struct model_shader *shader;
	/* What all its events' shaders have in common, and whether all have the first's sizes. */
	struct model_shader common;
	bool same_local_size, same_num_groups;

	/* The events that ran from start to end within a trace, and lost no packets. */
	size_t n_events;
	/* Of its side's GPU time. */
	double share;
	/* Per event, less the stalls in it; NAN without events. */
	double median, lower_quartile, upper_quartile;
	double resident_waves;
	/* Per event, and 0 if that varies. */
	uint64_t waves;
	/* In the mean round. The cost is less the stalls. */
	double round_events, round_waves, round_cost;
};

enum compare_method {
	COMPARE_UNPAIRED,
	COMPARE_BY_OVERRIDE,
	COMPARE_BY_LABEL,
	COMPARE_BY_NAME,
	COMPARE_BY_HASH,
	/* For shaders without code, and so without a hash. */
	COMPARE_BY_ADDRESS,
	COMPARE_BY_POSITION,
};

/* "manual", "label", "name", "hash", "address", "position"; NULL if unpaired. */
const char *compare_method_name(enum compare_method method);

enum compare_outcome {
	COMPARE_SAME,
	COMPARE_FASTER,
	COMPARE_SLOWER,
	COMPARE_REMOVED,
	COMPARE_ADDED,
	/* On one side, no event ran whole. */
	COMPARE_UNTIMED,
	/* Below the least share on both sides. */
	COMPARE_IGNORED,
};

const char *compare_outcome_name(enum compare_outcome outcome);

struct compare_row {
	/* One is NULL in a row that is unpaired. */
	const struct compare_group *groups[COMPARE_SIDES];
	enum compare_method method;
	enum compare_outcome outcome;
	/* 0.2 is 20% slower; NAN unless paired and timed. */
	double change;
	/* If above 1, the group is launched in that many sizes, and its median is the mean of
	 * theirs, weighted alike on both sides. */
	size_t n_sizes;
	/* How much more it costs in a new round than in an old one. */
	double extra;
	/* It is clearly slower for the same work, which is a regression by itself. */
	bool regression;
};

struct compare_pass {
	struct compare_pass_side {
		/* The first such pass, or NULL. */
		const struct model *model;
		const struct model_pass *pass;
		double round_events, round_cost;
	} sides[COMPARE_SIDES];
	double extra;
	size_t number;
};

/* shader_title(), or else the event's name. */
struct shader_title compare_group_title(const struct compare_group *group);
/* The distance between the quartiles as a share of the median; NAN for a single event. */
double compare_group_spread(const struct compare_group *group);
bool compare_same_occupancy(const struct compare_group *old, const struct compare_group *new);

enum compare_result {
	COMPARE_PASS,
	COMPARE_REGRESSION,
	/* No regression can be shown, and `obstacles` say why that is no pass. */
	COMPARE_INCONCLUSIVE,
};

const char *compare_result_name(enum compare_result result);

struct compare_remark {
	/* A word for programs: "incomplete", "gpu", "clock", "unpaired" and so on. */
	const char *cause;
	char message[640];
};

enum compare_basis {
	COMPARE_FRAMES,
	COMPARE_WHOLES,
};

/* The GPU times of a side's rounds, less the stalls; NAN without any. */
struct compare_total {
	size_t count;
	double mean, median, worst;
};

struct comparison {
	const struct compare_request *request;
	enum compare_result result;
	enum compare_basis basis;
	struct compare_total totals[COMPARE_SIDES];
	/* Of the mean, and how far noise may have moved that figure. NAN if they are not known. */
	double change, margin;
	/* The grounds for a regression, together with the rows that are one. */
	bool slower, over_budget;
	size_t n_regressions;
	/* By the same measure as `slower`. */
	bool faster;

	/* The largest share first. */
	struct compare_row *rows;
	size_t n_rows;
	/* Only of frames; the largest change first. */
	struct compare_pass *passes;
	size_t n_passes;
	/* The part of each side's GPU time that is in timed pairs. */
	double paired_share[COMPARE_SIDES];
	/* What forbids a pass, and what the reader should know besides. */
	struct compare_remark *obstacles, *notes;
	size_t n_obstacles, n_notes;

	/* Private. */
	struct compare_state *state;
};

/* The request and all that it points to must outlive the result. -ENOENT if the filter or an
 * override matches nothing, and -EINVAL if an override is ambiguous. */
int comparison_build(const struct compare_request *request, struct comparison **ret,
		     struct error *error);
/* The rows that are not ignored, regressions and then the largest change first, in a malloc'ed
 * array that ends with NULL. `ret_ignored` gets the others' `extra` together. */
const struct compare_row **comparison_rows_by_change(const struct comparison *comparison,
						     double *ret_ignored);
void comparison_free(struct comparison *comparison);
DEFINE_CLEANUP(struct comparison *, comparison_free)
