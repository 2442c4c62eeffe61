/* SPDX-License-Identifier: MIT */
/* The tracepoints about GPU jobs: their layouts by kernel version, and their records. */
#pragma once

#include "sim/kernel/tracefs.h"

#define TRACEPOINT_COUNT 14
#define TRACEPOINT_MAX_FIELDS 8
/* The most that an event's header can give the length of. */
#define TRACEPOINT_MAX_RECORD 112

enum tracepoint_value {
	VALUE_JOB_ID,
	VALUE_RING,
	VALUE_DEVICE,
	VALUE_DRIVER,
	VALUE_TIMELINE,
	VALUE_CONTEXT,
	VALUE_SEQUENCE,
	VALUE_FENCE_POINTER,
	VALUE_ENTITY_POINTER,
	VALUE_IB_COUNT,
	VALUE_CLIENT,
	VALUE_PASID,
	VALUE_VMID,
	VALUE_BUFFER_POINTER,
	VALUE_BUFFER_SIZE,
	VALUE_IN_VRAM,
	VALUE_IN_GTT,
	VALUE_ZERO,
};

struct tracepoint_field {
	const char *type, *name;
	unsigned size; /* 0 for a string */
	enum tracepoint_value value;
};

struct tracepoint {
	const char *system, *name;
	enum job_event event;
	enum {
		ERA_ALWAYS,
		ERA_BEFORE_6_17,
		ERA_FROM_6_17
	} era;
	const struct tracepoint_field *fields; /* ends with an empty one */
	/* It repeats the entry before it for the job's "scheduled" fence, whose context is one
	 * less. */
	bool scheduled_fence;
};

extern const struct tracepoint tracepoints[TRACEPOINT_COUNT];

bool tracepoint_exists(const struct tracepoint *tracepoint, const struct kernel *kernel);

/* The text of its `format` file. */
char *tracepoint_format(const struct tracepoint *tracepoint);

/* Of a job or else a buffer. Returns the record's size, a multiple of 4. */
size_t tracepoint_record(const struct tracepoint *tracepoint, const struct job *job,
			 const struct buffer *buffer, pid_t thread,
			 uint8_t record[TRACEPOINT_MAX_RECORD]);
