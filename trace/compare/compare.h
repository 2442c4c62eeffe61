/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/query/group.h"

/* Compares two sets of captures. An edit changes a shader's hash and often its launch size, and two
 * windows never hold the same events. So the events that run one shader under one label form a
 * group, groups are paired, and each pair is judged by its median time per event. */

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
	/* At least one a side. */
	const struct compare_file *files[COMPARE_SIDES];
	size_t n_files[COMPARE_SIDES];
	const struct compare_override *overrides;
	size_t n_overrides;
	/* Only `shader` and `label` count. A pair is kept if either of its groups passes. */
	struct filter filter;
	/* Ratios: 0.1 is 10%. */
	double threshold, min_share, min_paired;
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

struct comparison {
	const struct compare_request *request;
	enum compare_result result;
	/* The largest share first. */
	struct compare_row *rows;
	size_t n_rows, n_slower;
	/* The part of each side's GPU time that is in timed pairs. */
	double paired_share[COMPARE_SIDES];
	/* Of all timed pairs together, each weighted by its number of events; or NAN. */
	double change;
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
void comparison_free(struct comparison *comparison);
DEFINE_CLEANUP(struct comparison *, comparison_free)
