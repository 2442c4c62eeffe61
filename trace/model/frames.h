/* SPDX-License-Identifier: MIT */
#pragma once

/* The steps of model_find_frames(). All fail only with -ENOMEM. */

#include "trace/model/period.h"
#include "trace/model/span.h"

/* A division of events or of jobs into frames. */
struct framing {
	enum model_frame_evidence evidence;
	/* For each of the model's events or jobs: its frame, or MODEL_NONE. Numbers may be missing.
	 */
	uint32_t *frames;
	size_t n_frames;
	/* The frames between the first and the last are whole in any case. */
	bool first_is_whole, last_is_whole;
	/* As in struct period. */
	bool delimited;
	/* It divides jobs, although the model may have events. */
	bool of_jobs;
	/* Only by marks: whether each frame is whole. Frame N + 1 begins with mark N. */
	bool *whole;
};

/* Whether an event is of the process whose frames are sought. */
static inline bool event_is_framed(const struct model *model, const struct model_event *event) {
	return model->frame_process == MODEL_NONE || event->process == model->frame_process;
}

/* The queue that frames are drawn on, and the indices of its events in their order. */
struct main_events {
	uint32_t *items;
	size_t count;
	uint32_t queue;
	/* Some of them are draws; the process has events on other queues too. */
	bool has_draws, has_others;
	/* Any event of the model follows a present. */
	bool has_presents;
	/* What shows where its submits begin. */
	bool by_commands, by_jobs;
};

/* frame_events.c */
int main_events_init(struct main_events *events, const struct model *model);
void main_events_done(struct main_events *events);
/* These leave the framing empty where they find nothing. */
int frame_events_by_marks(const struct model *model, const struct main_events *main,
			  struct framing *ret);
int frame_events_by_period(const struct model *model, const struct main_events *main,
			   struct framing *ret);
/* Turns a framing of jobs into one of events. */
int frame_events_by_jobs(const struct model *model, const struct main_events *main,
			 struct framing *framing);

/* frame_jobs.c. `n_expected` is the number of frames that the events' period gave, or 0. With it,
 * only better evidence than that gives a framing. */
int frame_jobs(const struct model *model, size_t n_expected, struct framing *ret);

int frame_jobs_by_marks(const struct model *model, struct framing *ret);

/* passes.c: Gives each event its pass, and its frame from `frames`, or none if that is NULL. */
int find_passes(struct model *model, const uint32_t *frames);
