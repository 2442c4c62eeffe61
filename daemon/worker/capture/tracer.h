/* SPDX-License-Identifier: MIT */
#pragma once

/* One run of the hardware on one of a session's files: buffers, start, stop. session_reset()
 * releases what it made, and the trace stays readable until tracer_done(). */

#include "common/sqtt.h"
#include "daemon/worker/device/session.h"

struct span {
	uint64_t start_ns, end_ns;
};

enum {
	TRACER_DEVICE,
	TRACER_HOST,
	TRACER_BUFFERS
};

/* What taking a trace cost the target. */
struct tracer_cost {
	/* Making and mapping the buffers, during which the kernel locks the address space. */
	uint64_t allocation_ns;
	/* Copying out of VRAM, which holds the gfx ring: in all, and in the longest job. */
	uint64_t copy_bytes, copy_ns, longest_copy_ns;
};

struct tracer {
	struct session *session;
	struct drm_file *file;
	struct sqtt_plan plan;
	struct drm_buffer buffers[TRACER_BUFFERS];
	struct drm_job start, stop, renewal;
	/* The last stop was a renewal's, which has copied nothing. */
	bool stopped_by_renewal;
	/* Laid out as the device buffer, of which it has the used parts. */
	uint8_t *copy;
	/* Where in the host buffer the streams of copies go, and how many were submitted. */
	uint64_t copy_streams_offset;
	unsigned n_copies;
	struct tracer_cost cost;

	/* Before the start and after the stop. */
	struct rgp_calibration calibrations[2];
	struct span start_call, stop_call;
	uint64_t evictions_before;
	/* Something on the GPU was evicted while nothing held our buffers in place. */
	bool evicted;
	struct sqtt_trace trace;
};

int tracer_prepare(struct tracer *tracer, struct session *session, struct drm_file *file,
		   const struct sqtt_settings *settings, struct error *error);

/* Has the stop queued with the start, waiting for a fence that signals after `longest_ns` at the
 * latest. Never use it on a borrowed file, whose every unmap would wait for that fence. */
int tracer_hold_stop(struct tracer *tracer, uint64_t longest_ns, struct error *error);

/* Returns once the hardware runs. From here to the stop, the file gets no ioctl. It may be called
 * again after a stop, until tracer_unmap(). */
int tracer_start(struct tracer *tracer, struct error *error);

/* Stops the hardware and fills in `trace`, which points into memory of the tracer's own. */
int tracer_stop(struct tracer *tracer, struct error *error);
/* The same in three steps. The first fills in `trace` but not what it points to, and the second may
 * be left out. A mapping would keep the memory from another tracer. */
int tracer_halt(struct tracer *tracer, struct error *error);
int tracer_read(struct tracer *tracer, struct error *error);
void tracer_unmap(struct tracer *tracer);
/* Gives the memory of what was read back to the system, and counts the cost of copies anew. */
void tracer_drop_copy(struct tracer *tracer);

/* For a thin trace: halts and starts again, with one ioctl, and gives 1. `trace` is then of the
 * window that has ended, but has the new start. If the GPU takes more than `patience_ns` to get to
 * it, the work ahead may be what is looked for. It then only halts, and gives 0. */
int tracer_renew(struct tracer *tracer, uint64_t patience_ns, struct error *error);

/* The time in which a call of ours may have stalled the target. */
struct span tracer_disturbance(struct span call);

/* Whether the GPU reaches a step within `timeout_ns`, going by memory alone. */
bool tracer_reaches(const struct tracer *tracer, enum sqtt_step step, uint64_t timeout_ns);

void tracer_done(struct tracer *tracer);
