/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/jobs/jobs.h"

/* The kernel's tracepoints as the readers of text and of binary pages hand them in for pairing. */

enum job_source {
	/* amdgpu's own, which name the job's fence. */
	JOB_SOURCE_AMDGPU,
	/* The scheduler's from Linux 6.17 on, which name the fence too. */
	JOB_SOURCE_SCHEDULER,
	/* The scheduler's before that, which give only the fence's address. */
	JOB_SOURCE_OLD_SCHEDULER,
	/* Any fence of any driver. Most end no job. */
	JOB_SOURCE_FENCE,
	/* What tells where frames end. */
	JOB_SOURCE_MARK,
};

struct job_tracepoint {
	const char *system, *name;
	enum job_step step;
	enum job_source source;
};

/* Mesa's Vulkan drivers present by giving the image's dma-buf a fence with this ioctl,
 * DMA_BUF_IOCTL_IMPORT_SYNC_FILE. */
#define JOB_PRESENT_IOCTL 0x40086203

/* In rows of three, one for each step, of which any one is enough for a recording. The marks
 * follow. */
#define JOB_TRACEPOINTS 13
extern const struct job_tracepoint job_tracepoints[JOB_TRACEPOINTS];

/* Numbers that the event lacks are 0, and strings empty. */
struct job_event {
	const struct job_tracepoint *tracepoint;
	uint64_t time_ns;
	/* dma_fence_signaled has only these 32 bits of each. A vblank's context is its CRTC. */
	uint32_t context, seqno;
	/* Before 6.17: the job's number on its ring, and the address of its fence. Of a
	 * dependency: the seqno and the context of the fence that is waited for. */
	uint64_t id, fence;
	/* The thread that the event fired in, and its process. */
	uint32_t tid, pid;
	bool from_kernel;
	char ring[32], device[16], comm[32];
};

/* The scheduler's client ids of the kernel's own jobs are 0, or count down from 2^64 - 1. */
static inline bool job_client_is_kernel(uint64_t client_id) {
	return (int64_t)client_id <= 0;
}

#define JOB_MAX_EVENTS 20000000
#define JOB_MAX_RINGS 256
/* So that sums and differences of times cannot overflow. It is 146 years. */
#define JOB_MAX_TIME (UINT64_C(1) << 62)

/* Zeroed, it is empty. */
struct job_events {
	struct job_event *items;
	size_t count, capacity;
	/* The latest of the CPUs' first events, of any kind. */
	uint64_t last_cpu_began_ns;
	/* If not 0, a process that submits only to the device that is of interest. */
	uint32_t own_pid;
	/* How many events the kernel lost, and the times in which they lay. */
	uint64_t lost;
	struct job_span *losses;
	size_t n_losses, losses_capacity;
};

void job_events_done(struct job_events *events);
int job_events_add(struct job_events *events, const struct job_event *event, struct error *error);
/* Notes events that a CPU lost between two of its own. Without an earlier one `from_ns` is 0, and
 * without a later one `to_ns` is JOB_MAX_TIME. */
int job_events_add_loss(struct job_events *events, uint64_t count, uint64_t from_ns, uint64_t to_ns,
			struct error *error);

/* Tells apart rings of one name in events that name no device, and reorders the events. A second
 * ring gets "#2" behind its name, or, if `own_pid` submitted to the first, a made-up device. False
 * if their jobs are mixed beyond telling. */
bool job_events_split_devices(struct job_events *events);

/* Moves the marks behind the other events, where `count` leaves them out. Gives their number. */
size_t job_events_set_marks_aside(struct job_events *events);
/* Notes in a trace's jobs and vblanks what the marks say. Fails only with -ENOMEM. */
int job_trace_add_marks(struct job_trace *trace, const struct job_event *marks, size_t count);

/* Pairs the events, which it reorders and changes. A process is named after the thread of its first
 * submit. */
int job_events_pair(struct job_events *events, struct job_trace **ret, struct error *error);
/* The same for a recording that someone else made, which may lack events. -ENODATA, with the events
 * to record in the message, if it has no job. */
int job_events_pair_recording(struct job_events *events, struct job_trace **ret,
			      struct error *error);

/* For those who build a trace: sorts the jobs, strays and vblanks, and works out every total. */
void job_trace_settle(struct job_trace *trace);
/* Adds an unknown span. job_trace_limit_unknown() must follow before the spans are used. */
int job_trace_add_unknown(struct job_trace *trace, uint64_t start_ns, uint64_t end_ns);
/* Sorts and joins the unknown spans, and keeps their parts between the two times. */
void job_trace_limit_unknown(struct job_trace *trace, uint64_t from_ns, uint64_t to_ns);
/* Adds the times beside an unknown span in which a job may have run whose other end was lost. */
int job_trace_widen_unknown(struct job_trace *trace);
/* Counts as lost the events that are missing from more jobs than can be in flight, although no mark
 * tells of a loss, as when one CPU's part of a file is damaged. */
int job_trace_infer_losses(struct job_trace *trace);
/* Sets a ring's type from its name. */
void job_ring_classify(struct job_ring *ring);

/* Pairs events that were just recorded on this machine. Finds each submit's process, and its name
 * and user, from /proc and from the text of tracefs's saved_tgids and saved_cmdlines. */
int job_events_pair_live(struct job_events *events, const char *tgids, const char *comms,
			 struct job_trace **ret, struct error *error);
