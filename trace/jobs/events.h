/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "common/util/array.h"
#include "common/util/index_map.h"
#include "common/util/sequence_map.h"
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
	/* What tells where frames end, or why they were late. */
	JOB_SOURCE_MARK,
};

struct job_tracepoint {
	const char *system;
	char name[32];
	enum job_step step;
	enum job_source source;
};

/* Mesa's Vulkan drivers present by giving the image's dma-buf a fence with this ioctl,
 * DMA_BUF_IOCTL_IMPORT_SYNC_FILE. */
#define JOB_PRESENT_IOCTL 0x40086203

/* In rows of three, one for each step, of which any one is enough for a recording. The marks
 * follow. */
#define JOB_TRACEPOINTS 14
extern const struct job_tracepoint job_tracepoints[JOB_TRACEPOINTS];

/* Numbers that the event lacks are 0, and strings empty. */
struct job_event {
	const struct job_tracepoint *tracepoint;
	uint64_t time_ns;
	/* dma_fence_signaled has only these 32 bits of each. A vblank's context is its CRTC. */
	uint32_t context, seqno;
	/* Before 6.17: the job's number on its ring, and the address of its fence. Of a
	 * dependency: the seqno and the context of the fence that is waited for. Of a move: the
	 * buffer's size and address, with its old and its new place as the context and seqno. */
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
/* Stands for the fence of a job that is known only by its address. The kernel hands out context 0
 * to no scheduler. */
#define JOB_UNNAMED_CONTEXT 0
#define JOB_MAX_RINGS 256
/* So that sums and differences of times cannot overflow. It is 146 years. */
#define JOB_MAX_TIME (UINT64_C(1) << 62)

/* Names of rings and of devices, numbered from 1. 0 is none. */
struct job_names {
	char (*items)[32];
	size_t count, capacity;
};

/* Gives the name's number, or -E2BIG or -ENOMEM. */
int job_names_add(struct job_names *names, const char *name);

static inline const char *job_name(const struct job_names *names, unsigned number) {
	return number > 0 ? names->items[number - 1] : "";
}

/* A thread that submitted or presented. */
struct job_thread {
	/* Its first submit, or JOB_NO_TIME. */
	uint64_t first_ns;
	/* `pid` is 0 and `uid` is JOB_NONE where they are not known. */
	uint32_t tid, pid, uid;
	/* The thread's name at its first submit; or, once `looked_up`, that of its process. */
	char name[32];
	bool looked_up;
};

/* The events of one fence. Several tracepoints can tell of one step, and the earliest counts. */
struct job_chain {
	uint64_t times[JOB_DONE + 1], id;
	uint32_t context, seqno;
	/* That of the submit, or JOB_NONE. */
	uint32_t thread;
	uint16_t ring, device;
	/* A bit for each tracepoint that has fired. */
	uint16_t seen;
	bool from_kernel, repeated;
};

/* A signal of a fence that has no chain, so far. Most never get one. */
struct job_signal {
	uint64_t time_ns;
	uint32_t context, seqno;
};

/* An event of the scheduler before Linux 6.17. */
struct job_old_event {
	uint64_t time_ns, fence;
	uint32_t id, thread;
	uint16_t ring;
	uint8_t tracepoint;
};

/* An event of JOB_SOURCE_MARK, with the numbers of struct job_event. */
struct job_mark {
	uint64_t time_ns, id;
	uint32_t context, seqno, fence, thread;
	enum job_step step;
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define JOB_LIST(type)                                                                             \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}
/* NOLINTEND(bugprone-macro-parentheses) */
#define JOB_PUSH(list) ARRAY_PUSH((list).items, (list).count, (list).capacity)

/* Events are joined by their fence as they come, in any order. Zeroed, it is empty. */
struct job_events {
	/* How many were added, and a bit for each of their tracepoints. */
	uint64_t count;
	uint32_t seen;
	struct job_names rings, devices;
	JOB_LIST(struct job_thread) threads;
	JOB_LIST(struct job_chain) chains;
	struct index_map thread_index;
	/* By context and seqno. */
	struct sequence_map chain_index;
	JOB_LIST(struct job_signal) signals;
	JOB_LIST(struct job_old_event) old;
	JOB_LIST(struct job_mark) marks;
	/* Each second event of a tracepoint for one fence. `ring` is the index of the chain. */
	JOB_LIST(struct job_stray) repeats;

	/* The latest of the CPUs' first events, of any kind. */
	uint64_t last_cpu_began_ns;
	/* If not 0, a process that submits only to the device that is of interest. */
	uint32_t own_pid;
	/* The times in which the kernel lost events. `earlier_ns` holds their number. */
	JOB_LIST(struct job_span) losses;
};

void job_events_done(struct job_events *events);
int job_events_add(struct job_events *events, const struct job_event *event, struct error *error);
/* A hint that the event will soon be added. */
void job_events_expect(const struct job_events *events, const struct job_event *event);
/* Notes events that a CPU lost between two of its own. Without an earlier one `from_ns` is 0, and
 * without a later one `to_ns` is JOB_MAX_TIME. */
int job_events_add_loss(struct job_events *events, uint64_t count, uint64_t from_ns, uint64_t to_ns,
			struct error *error);
/* Drops what ended before a moment, so that a recording can go on for ever. */
int job_events_forget(struct job_events *events, uint64_t before_ns, struct error *error);

/* The steps of pairing. Those that give an int fail only with -ENOMEM. */

/* Gives the index of a new chain. */
int job_events_add_chain(struct job_events *events, uint32_t context, uint32_t seqno);
int job_events_add_step(struct job_events *events, uint32_t chain, unsigned tracepoint,
			uint64_t time_ns, uint32_t thread, unsigned ring);
/* Moves the signals that have a chain by now into it. */
int job_events_join_signals(struct job_events *events);
/* Moves the old scheduler's events into chains. No event can be added afterwards. */
int job_events_join_old(struct job_events *events);

/* Where a job ran, as numbers of `rings` and `devices`. */
struct job_place {
	const struct job_chain *chain;
	uint16_t ring, device;
	bool paired;
};

/* Tells apart rings of one name among jobs that name no device. A second ring gets "#2" behind its
 * name, or, if `own_pid` submitted to the first, a made-up device. Gives 0 if their jobs are mixed
 * beyond telling, 1 otherwise, or an error of job_names_add(). */
int job_events_split_devices(struct job_events *events, struct job_place *places, size_t count);
/* Notes in a trace what the marks from `from_ns` on say. `job_of_chain` has JOB_NONE for a chain
 * that is no job of the trace. */
int job_trace_add_marks(struct job_trace *trace, const struct job_events *events,
			const uint32_t *job_of_chain, uint64_t from_ns);

/* Gives the jobs that had not ended by `from_ns`. More events may be added afterwards. A process is
 * named after the thread of its first submit. */
int job_events_pair(struct job_events *events, uint64_t from_ns, struct job_trace **ret,
		    struct error *error);
/* The same for all of a recording that someone else made, which may lack events. -ENODATA, with the
 * events to record in the message, if it has no job. */
int job_events_pair_recording(struct job_events *events, struct job_trace **ret,
			      struct error *error);

/* For those who build a trace: sorts the jobs, strays and vblanks; and works out every total. */
void job_trace_sort(struct job_trace *trace);
void job_trace_add_up(struct job_trace *trace);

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

/* For events that were just recorded on this machine: finds each new thread's process, and its name
 * and user, in /proc. For threads that are gone it uses the text of tracefs's saved_tgids and
 * saved_cmdlines. Those may be NULL, and such threads are then left for a later call. */
void job_events_find_owners(struct job_events *events, const char *tgids, const char *comms);
