/* SPDX-License-Identifier: MIT */
/*
 * The simulated GPU: a command processor, shader engines that launch waves, the thread trace
 * (SQTT) and streaming counters (SPM). It knows rings and VMIDs; files, buffers and scheduling are
 * the kernel's. It is single-threaded and reads no clock: all times are CLOCK_MONOTONIC
 * nanoseconds, given by the caller, and must not go backwards from call to call.
 */
#pragma once

#include <stdio.h>

#include "sim/gpu/chip.h"
#include "sim/gpu/replay.h"

#define SIM_VMID_COUNT 16
#define SIM_GFX_RINGS 2     /* ring 1 is the second pipe, for high priority */
#define SIM_COMPUTE_RINGS 8 /* the kernel may lend the upper ones to KFD */

struct sim_gpu;

enum sim_ip {
	SIM_IP_GFX,
	SIM_IP_COMPUTE,
};

/* What real hardware would have done. */
enum sim_violation {
	SIM_VIOLATION_FAULT,   /* touched an unmapped address */
	SIM_VIOLATION_HANG,    /* stopped for good, until a reset */
	SIM_VIOLATION_NOTHING, /* went on, but recorded nothing or the wrong thing */
};

struct sim_gpu_host {
	void *userdata;
	/*
	 * Translates a 48-bit address through whatever page tables the VMID has now. Returns NULL
	 * if it is not mapped (or not writable, for a write); otherwise sets how many bytes are
	 * contiguous from there. The pointer is not kept beyond the current call into the GPU.
	 */
	void *(*translate)(void *userdata, unsigned vmid, uint64_t address, bool write,
			   uint64_t *ret_size);
	/* Whether the VMID is reserved now. Asked when a trace or the counters start. */
	bool (*vmid_is_reserved)(void *userdata, unsigned vmid);
	/* `message` is a sentence without a final stop. */
	void (*violation)(void *userdata, enum sim_violation kind, const char *message);
	/*
	 * Optional. How many bytes from a mapped address on have never been touched, and so are 0.
	 * A copy skips them, which keeps a large and nearly empty trace buffer cheap.
	 */
	uint64_t (*untouched)(void *userdata, unsigned vmid, uint64_t address);
};

/* Ways for the hardware to fail. None of them is a violation. */
enum sim_fault {
	SIM_FAULT_ALL_VMID = 1 << 0,      /* "all-vmid": the bit does not stick */
	SIM_FAULT_DEAD_COUNTER = 1 << 1,  /* "dead-counter": the second TCP of engine 0 reads 0 */
	SIM_FAULT_TRACE_DIES = 1 << 2,    /* "trace-dies": a trace ends by itself after 5 ms */
	SIM_FAULT_LOST_PACKETS = 1 << 3,  /* "lost-packets": the first engine drops some tokens */
	SIM_FAULT_LOST_BURSTS = 1 << 4,   /* "lost-bursts": every engine does, once in 16 ms */
	SIM_FAULT_NO_FORCE = 1 << 5,      /* "no-force-en": the SQ's FORCE_EN does nothing */
	SIM_FAULT_WINDOW_CLOSES = 1 << 6, /* "window-closes": each job begins uncounted */
	SIM_FAULT_STALLS = 1 << 7,        /* "stalls": every engine marks stalls now and then */
	SIM_FAULT_PREEMPTION = 1 << 8,    /* "preemption": some waves are saved and restored */
	SIM_FAULT_COUNTERS_DIE = 1 << 9, /* "counters-die": only the first samples reach the ring */
	SIM_FAULT_COUNTERS_ASTRAY = 1 << 10, /* "counters-astray": some leave a hole in the ring */
};

/* The fault of that name, or 0. */
unsigned sim_fault_from_name(const char *name);

struct sim_gpu_config {
	const struct sim_chip *chip; /* copied */
	struct sim_gpu_host host;
	unsigned faults;                 /* enum sim_fault */
	const struct sim_replay *replay; /* optional; must fit the chip and outlive the GPU */
	FILE *truth;                     /* optional: what really happened, see truth.h */
};

struct sim_ib {
	uint64_t address;
	uint32_t dwords;
};

struct sim_job {
	enum sim_ip ip;
	unsigned ring;
	unsigned vmid;
	int client;               /* a process id, only copied to the truth file */
	const struct sim_ib *ibs; /* without those for the constant engine */
	size_t n_ibs;
};

struct sim_job_times {
	uint64_t start_ns, end_ns;
};

struct sim_gpu_state {
	bool tracing;        /* some engine's thread trace is switched on */
	unsigned trace_vmid; /* the VMID that it writes through */
	bool counting;       /* SPM is writing its ring */
	unsigned spm_vmid;
};

/* Returns NULL if memory is short. */
struct sim_gpu *sim_gpu_new(const struct sim_gpu_config *config);
void sim_gpu_free(struct sim_gpu *gpu);

/*
 * Runs a job, which starts at `now_ns` or when the ring's last job ends, whichever is later. All
 * its effects on memory happen within the call; the kernel signals its fence at end_ns. Returns 0,
 * or -EIO if it hung or faulted: the violation has been reported and the times are still set.
 */
int sim_gpu_execute(struct sim_gpu *gpu, const struct sim_job *job, uint64_t now_ns,
		    struct sim_job_times *ret_times);

/*
 * Writes out the tokens and samples that are due. While tracing or counting, call it every 5 ms or
 * so, and before any change to page tables or VMIDs.
 */
void sim_gpu_tick(struct sim_gpu *gpu, uint64_t now_ns);

/* Whether a profile_* power level is in force; at first none is. Leaving it mid-trace violates. */
void sim_gpu_set_profile_level(struct sim_gpu *gpu, bool profile);

/*
 * Makes each engine write `rate` bytes a microsecond while it has waves and traces instructions,
 * a third of that without instructions, and a sixth under the thinnest mask. What its waves do not
 * give is made up by tokens that say nothing. Such a trace reaches memory once it is finished or
 * switched off, or a DMA_DATA copies from it. Counter samples reach memory half a second late, or
 * when they stop. At first the rate is 0, which adds and delays nothing.
 */
void sim_gpu_set_trace_rate(struct sim_gpu *gpu, unsigned rate);

/* Makes DMA_DATA copy `speed` bytes a microsecond; with 0, as at first, 16 bytes a cycle. */
void sim_gpu_set_link_speed(struct sim_gpu *gpu, unsigned speed);

/* RLC_SPM_MC_CNTL: the VMID that the counter ring is written through; 15 at first. */
void sim_gpu_set_spm_vmid(struct sim_gpu *gpu, unsigned vmid);

struct sim_gpu_state sim_gpu_get_state(const struct sim_gpu *gpu);

/* Whether a running trace or counter ring writes into this range of the VMID. */
bool sim_gpu_writes_to(const struct sim_gpu *gpu, unsigned vmid, uint64_t address, uint64_t size);

/* The reference counter (AMDGPU_INFO_TIMESTAMP), which ticks at gpu_counter_freq. */
uint64_t sim_gpu_timestamp(const struct sim_gpu *gpu, uint64_t now_ns);

/* A GPU reset: registers are cleared, and any trace and counters are lost. */
void sim_gpu_reset(struct sim_gpu *gpu);
