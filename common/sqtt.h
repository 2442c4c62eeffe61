/* SPDX-License-Identifier: MIT */
#pragma once

/* One capture as the GPU sees it: where things lie in memory, the command buffers that start and
 * stop it, and what came of it. All of it is a pure function of chip, settings and addresses.
 *
 * A capture needs two buffers. The GPU writes traces and the counter ring to the *device* buffer,
 * in VRAM. The *host* buffer, in GTT, begins with the results page; on a discrete GPU the stop
 * stream copies the device buffer in after it. */

#include "common/chip.h"
#include "common/pm4.h"

#define SQTT_BUFFER_ALIGNMENT (4 * KIB)
#define SQTT_DEFAULT_BUFFER_SIZE (32 * MIB)
#define SQTT_RING_END_SIZE (64 * KIB)

/* Streaming counters that run alongside. spm/ provides this. */
struct sqtt_counters {
	uint64_t ring_size;
	/* Programs ring, multiplexers and selects, and ends in broadcast. */
	void (*emit_setup)(const struct sqtt_counters *counters, struct pm4 *pm4, uint64_t ring_va);
	/* How many bytes from the ring's beginning hold data; `ring_size` if it wrapped or is not
	 * sound. Reads no more than SQTT_RING_END_SIZE at either end of it. */
	uint64_t (*used_size)(const struct sqtt_counters *counters, const void *ring);
};

struct sqtt_settings {
	uint32_t engines;     /* a mask; 0 for every active engine */
	uint64_t buffer_size; /* per engine; rounded up to the alignment */
	bool instructions;
	bool all_vmid;
	bool no_thread_trace;
	const struct sqtt_counters *counters; /* NULL for none; must outlive the plan */
};

struct sqtt_plan {
	const struct chip *chip;
	struct sqtt_settings settings;   /* `engines` are now those traced, none without a trace */
	uint64_t device_size, host_size; /* multiples of 4 KiB */
	uint64_t ring_offset;            /* in the device buffer */
	bool copies; /* the data is read from the host buffer, and never from the device buffer */

	/* The caller sets these, aligned to 4 KiB, before it builds a stream. */
	uint64_t device_va, host_va;
};

/* -EINVAL for an engine that is absent or fused off, -E2BIG past sqtt_max_buffer_size(),
 * -EOPNOTSUPP for what the chip lacks. */
int sqtt_plan_init(struct sqtt_plan *plan, const struct chip *chip,
		   const struct sqtt_settings *settings, struct error *error);

/* The largest buffer per engine that the hardware can fill and one stop stream can copy. */
uint64_t sqtt_max_buffer_size(const struct chip *chip, const struct sqtt_settings *settings);

/* The CU, or from GFX10 the WGP, of an engine's first array whose instructions are traced. */
unsigned sqtt_traced_unit(const struct chip *chip, unsigned se);

/* Whole command buffers for the gfx ring. Free them with pm4_done(). The recovery stream ends any
 * capture, running or not, and neither waits nor touches memory. */
int sqtt_build_start(const struct sqtt_plan *plan, struct pm4 *ret, struct error *error);
int sqtt_build_stop(const struct sqtt_plan *plan, struct pm4 *ret, struct error *error);
int sqtt_build_recovery(const struct chip *chip, struct pm4 *ret, struct error *error);

/* Each stream announces its progress in the results page. The last step is reached on every GPU. */
enum sqtt_step {
	SQTT_STARTED,
	SQTT_STOPPED, /* the hardware writes no more */
	SQTT_COPIED,  /* sqtt_get_trace() may be called */
	SQTT_STEP_COUNT,
};

/* Call before each start. `host` is the mapped host buffer. */
void sqtt_clear_results(void *host);
bool sqtt_reached(const void *host, enum sqtt_step step);

enum sqtt_fault {
	SQTT_OVERFLOW = 1 << 0,
	SQTT_WRITE_ERROR = 1 << 1,
	SQTT_DIED = 1 << 2,       /* it was no longer running when the stop came */
	SQTT_TAKEN_OVER = 1 << 3, /* by then it belonged to another address space */
	SQTT_ALL_VMID_IGNORED = 1 << 4,
};

struct sqtt_engine {
	unsigned se;
	unsigned unit; /* sqtt_traced_unit() */
	const void *data;
	uint64_t size;
	unsigned faults;
	/* After an overflow, a buffer size that would have held it all; where the hardware cannot
	 * tell, `needed_exact` is false and this is the size to try next. */
	uint64_t needed_size;
	bool needed_exact;
	int owner_vmid; /* at the start; -1 where the hardware does not say */
};

struct sqtt_trace {
	struct sqtt_engine engines[CHIP_MAX_ENGINES];
	unsigned n_engines;
	unsigned faults;                          /* of all engines */
	uint64_t needed_size;                     /* the largest of all engines */
	uint64_t start_timestamp, stop_timestamp; /* in the GPU's reference clock */
	const void *ring;                         /* NULL without counters */
};

/* The only way from the buffers to per-engine traces, which point into them. `device` may be NULL
 * if the plan copies. Another process may be able to write to both buffers, so the results page is
 * read once and nothing in it is trusted: -EBADMSG for a write pointer beyond its buffer, and
 * -EINPROGRESS before SQTT_COPIED. Faults of the trace itself are not errors. */
int sqtt_get_trace(const struct sqtt_plan *plan, const void *host, const void *device,
		   struct sqtt_trace *ret, struct error *error);
