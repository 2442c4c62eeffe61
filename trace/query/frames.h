/* SPDX-License-Identifier: MIT */
#pragma once

/* What the frames in a window are like, what holds them back, and which of them stand out. */

#include "trace/jobs/jobs.h"
#include "trace/query/filter.h"

enum frame_bound {
	BOUND_UNKNOWN,
	BOUND_GPU,
	/* The program submitted nothing, which a frame limiter makes it do too. */
	BOUND_CPU,
	BOUND_DISPLAY,
	BOUND_WAITING,
	BOUND_OTHER_PROCESS,
};

/* "gpu", "cpu", "display", "waiting" or "another process"; NULL if unknown. */
const char *frame_bound_name(enum frame_bound bound);

struct frame_tally {
	/* The gaps in its process's kernel jobs, by cause, and who was longest in the way. */
	uint64_t gap_ns[JOB_GAP_CAUSES], other_ns;
	uint32_t other;
	uint32_t n_passes, context_rolls;
	double cost_ns;
	/* It is whole, sound and inside the window, so that it counts in the medians. */
	bool measured;
};

/* How a frame differs from the typical one. */
struct difference {
	enum difference_kind {
		/* `pass` costs more than `typical_pass`; it has more events, too; it has no like.
		 */
		DIFFERENCE_PASS,
		DIFFERENCE_COUNT,
		DIFFERENCE_EXTRA_PASS,
		/* No earlier frame ran `shader`. A driver may have had to compile it. */
		DIFFERENCE_NEW_SHADER,
		/* Its work took longer, in no one pass. */
		DIFFERENCE_WORK,
		/* The GPU ran nothing of it for longer: for an unknown cause, or for `cause`. */
		DIFFERENCE_IDLE,
		DIFFERENCE_GAP,
	} kind;
	double extra_ns;
	uint32_t pass, typical_pass, shader;
	enum job_gap_cause cause;
};

/* "pass", "count", "extra pass", "new shader", "work", "wait" or "another process". */
const char *difference_name(const struct difference *difference);

#define MAX_DIFFERENCES 4
#define MAX_OUTLIERS 32

struct outlier {
	uint32_t frame;
	/* The largest first. */
	struct difference differences[MAX_DIFFERENCES];
	size_t n_differences;
};

enum hitch_cause {
	HITCH_UNKNOWN,
	HITCH_GPU,
	HITCH_OTHER_PROCESS,
	HITCH_FENCE,
	HITCH_EVICTION,
	HITCH_UNSUBMITTED,
};

/* "gpu", "another process", "fence", "eviction" or "nothing submitted"; NULL if unknown. */
const char *hitch_cause_name(enum hitch_cause cause);

enum thread_state {
	THREAD_UNKNOWN,
	THREAD_RUNNING,
	THREAD_WAITING,
	THREAD_ASLEEP,
};

/* "running", "waiting for a CPU" or "asleep"; NULL if unknown. */
const char *thread_state_name(enum thread_state state);

/* The frame that a watch saved its file for, and why it was slow. */
struct hitch {
	/* NULL unless the file is a watch's, and the trigger lies in the window. */
	const struct result_trigger *trigger;
	/* Without frames it is MODEL_NONE, and the span is the job's or the gap's. After a request
	 * where no frame stands out, the span has no duration. */
	uint32_t frame;
	struct model_span span;
	/* Of a typical frame, or MODEL_NO_TIME. */
	uint64_t typical_ns;

	enum hitch_cause cause;
	enum hitch_doubt {
		DOUBT_NONE,
		DOUBT_NOT_SLOWER,
		DOUBT_LOST_EVENTS,
		DOUBT_DISTURBED,
		DOUBT_MIXED,
	} doubt;
	/* How much longer than in a typical frame: by the cause, its jobs ran, and each kind of
	 * gap. */
	uint64_t extra_ns, extra_gpu_ns, extra_gap_ns[JOB_GAP_CAUSES];

	/* With HITCH_GPU: its longest job, and the pass that gained most, or MODEL_NONE. */
	const struct job *job;
	uint32_t pass;
	uint64_t extra_pass_ns;
	/* The process in the way, or JOB_NONE for the kernel; and whether it ran on another ring
	 * beside the frame's jobs, which it may have slowed. */
	uint32_t other;
	bool other_ran_beside;
	uint64_t evicted_bytes, restored_bytes;

	/* With HITCH_UNSUBMITTED: the thread that submitted next, the one that ran most meanwhile
	 * and for how long at least, and the program's innermost span around that time. Each may be
	 * NULL. */
	const struct result_thread *thread, *busy_thread;
	enum thread_state state;
	uint64_t busy_ns;
	const struct result_mark *mark;
};

struct frame_summary {
	const struct selection *selection;
	/* For each of the model's frames, and each of its passes. Costs are those in the window. */
	struct frame_tally *tallies;
	double *pass_costs;
	/* Of the frames that touch the window. */
	size_t n_listed, n_whole, n_measured;
	bool has_gaps;

	/* Of the measured frames; MODEL_NO_TIME or NAN where there are none. */
	uint64_t median_ns, worst_ns, median_gpu_ns, worst_gpu_ns;
	double gpu_share;
	enum frame_bound bound;
	/* With BOUND_DISPLAY, that display's period. */
	uint64_t refresh_ns;
	/* The frame nearest to the medians, or else the fullest one; MODEL_NONE if none is listed.
	 */
	uint32_t typical;

	/* The worst of the `n_all_outliers`, the worst first. */
	struct outlier outliers[MAX_OUTLIERS];
	size_t n_outliers, n_all_outliers;
	struct hitch hitch;
};

/* `costs` are from event_costs(). Fails only with -ENOMEM. */
int frame_summary_init(struct frame_summary *summary, const struct selection *selection,
		       const double *costs);
void frame_summary_done(struct frame_summary *summary);

/* For frame_summary_init(), once the medians are known. */
int find_outliers(struct frame_summary *summary);
int find_hitch(struct frame_summary *summary);

/* The indices of a frame's `top` costliest selected passes, in their order and malloc'ed. */
uint32_t *frame_costliest_passes(const struct frame_summary *summary, uint32_t frame, size_t top,
				 size_t *ret_count);

/* The median time between the vblanks of one CRTC. */
struct display {
	uint32_t crtc;
	uint64_t period_ns;
};

#define MAX_DISPLAYS 8

/* Gives the number of displays, or -ENOMEM. `trace` may be NULL. */
int find_displays(const struct job_trace *trace, struct display displays[static MAX_DISPLAYS]);
