/* SPDX-License-Identifier: MIT */
#pragma once

/* One capture as the GPU sees it: where things lie in memory, the command buffers that start and
 * stop it, and what came of it. All of it is a pure function of chip, settings and addresses.
 *
 * A capture needs two buffers. The GPU writes traces and the counter ring to the *device* buffer,
 * in VRAM. The *host* buffer, in GTT, begins with the results page; on a discrete GPU, what
 * is copied out of the device buffer passes through the rest of it. */

#include "common/chip.h"
#include "common/pm4.h"

#define SQTT_BUFFER_ALIGNMENT (4 * KIB)
/* It holds two frames at 60 Hz of the densest RDNA traces known, 1,900 bytes a microsecond. */
#define SQTT_DEFAULT_BUFFER_SIZE (64 * MIB)
/* Up to this size, copying the whole device buffer costs the target less than another submit. Linux
 * 7.0 resets a job after 2 s, and the slowest link, PCIe 1.1 x1, moves this much in 0.1 s.
 */
#define SQTT_MAX_COPY_IN_STOP (16 * MIB)
/* The most that one job copies over a link that has proved fast. */
#define SQTT_MAX_COPY (64 * MIB)
/* A chunk of a .rgp file gives its size in 31 bits. */
#define SQTT_MAX_BUFFER_SIZE (2 * GIB - SQTT_BUFFER_ALIGNMENT)
/* More than the longest sample, and than the padding behind the ring. */
#define SQTT_RING_END_SIZE (128 * KIB)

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
	bool thin; /* nothing of waves but their starts and ends */
	bool all_vmid;
	bool no_thread_trace;
	bool may_use_gtt; /* for the device buffer of a discrete GPU whose VRAM is full */
	const struct sqtt_counters *counters; /* NULL for none; must outlive the plan */
};

/* How the CPU gets at the device buffer. */
enum sqtt_readback {
	SQTT_READ_IN_PLACE,
	SQTT_COPY_IN_STOP,
	/* The stop copies only the ends of the ring, and further jobs what turns out to be used. */
	SQTT_COPY_AFTER_STOP,
};

struct sqtt_plan {
	const struct chip *chip;
	struct sqtt_settings settings;   /* `engines` are now those traced, none without a trace */
	uint64_t device_size, host_size; /* multiples of 4 KiB */
	uint64_t ring_offset;            /* in the device buffer */
	enum sqtt_readback readback;

	/* The caller sets these, aligned to 4 KiB, before it builds a stream. */
	uint64_t device_va, host_va;
};

/* -EINVAL for an engine that is absent or fused off, -E2BIG past SQTT_MAX_BUFFER_SIZE,
 * -EOPNOTSUPP for what the chip lacks. */
int sqtt_plan_init(struct sqtt_plan *plan, const struct chip *chip,
		   const struct sqtt_settings *settings, struct error *error);

/* The CU, or from GFX10 the WGP, of an engine's first array whose instructions are traced. */
unsigned sqtt_traced_unit(const struct chip *chip, unsigned se);

/* Whole command buffers for the gfx ring. Free them with pm4_done(). The recovery stream ends any
 * capture, running or not, and neither waits nor touches memory. */
int sqtt_build_start(const struct sqtt_plan *plan, struct pm4 *ret, struct error *error);
int sqtt_build_stop(const struct sqtt_plan *plan, struct pm4 *ret, struct error *error);
/* Stops, and starts anew in the same buffers, unless sqtt_hold_renewal() came before the stop was
 * over. It copies nothing, and ends with SQTT_COPIED. */
int sqtt_build_renewal(const struct sqtt_plan *plan, struct pm4 *ret, struct error *error);
int sqtt_build_recovery(const struct chip *chip, struct pm4 *ret, struct error *error);

/* A part of the device buffer. */
struct sqtt_range {
	uint64_t offset, size;
};

/* The first and the last bytes of the counter ring. Without counters they are empty. */
void sqtt_ring_ends(const struct sqtt_plan *plan, struct sqtt_range ret[static 2]);

/* Copies ranges, one after the other, to sqtt_copied(). Together they must fit the host buffer. */
int sqtt_build_copy(const struct sqtt_plan *plan, const struct sqtt_range *ranges, size_t count,
		    struct pm4 *ret, struct error *error);

/* Each stream announces its progress in the results page. The last step is reached on every GPU. */
enum sqtt_step {
	SQTT_STARTED,
	SQTT_STOPPED, /* the hardware writes no more */
	SQTT_COPIED,  /* the last step of the stop, and of a copy */
	SQTT_STEP_COUNT,
};

/* Call before each start. `host` is the mapped host buffer. */
void sqtt_clear_results(void *host);
/* Call before a renewal, in place of that. */
void sqtt_clear_steps(void *host);
void sqtt_hold_renewal(void *host);
bool sqtt_reached(const void *host, enum sqtt_step step);
/* Call before each copy, once sqtt_get_trace() has read the results. */
void sqtt_clear_copy(void *host);
/* Where the last stream put what it copied, and how many ticks of the GPU's clock that took. */
const void *sqtt_copied(const void *host);
uint64_t sqtt_copy_ticks(const void *host);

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
	void *data;
	uint64_t size, room;
	unsigned faults;
	/* After an overflow, a buffer size that would have held it all; where the hardware cannot
	 * tell, `needed_exact` is false and this is the size to try next. */
	uint64_t needed_size;
	bool needed_exact;
	/* As read back at the stop. The counter is of data written, or from GFX10 dropped. */
	uint32_t write_pointer, status, counter;
	int owner_vmid; /* at the start; -1 where the hardware does not say */
};

struct sqtt_trace {
	struct sqtt_engine engines[CHIP_MAX_ENGINES];
	unsigned n_engines;
	unsigned faults;                          /* of all engines */
	uint64_t needed_size;                     /* the largest of all engines */
	uint64_t start_timestamp, stop_timestamp; /* in the GPU's reference clock */
	void *ring;                               /* NULL without counters */
};

/* The only way from the results to per-engine traces. They point into `device`, which is the device
 * buffer or the place for a copy of it, and is not read. Another process may be able to write to
 * the host buffer, so the results page is read once and nothing in it is trusted: -EBADMSG for a
 * write pointer beyond its buffer, and -EINPROGRESS before SQTT_COPIED. Faults of the trace itself
 * are not errors. */
int sqtt_get_trace(const struct sqtt_plan *plan, const void *host, void *device,
		   struct sqtt_trace *ret, struct error *error);
