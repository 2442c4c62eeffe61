/* SPDX-License-Identifier: MIT */
/* The state that the parts of the simulated GPU share. Within, time is in shader clock cycles. */
#pragma once

#include "sim/gpu/gpu.h"
#include "sim/gpu/spm.h"
#include "sim/gpu/sqtt.h"
#include "sim/gpu/truth.h"
#include "sim/gpu/util.h"

/* Registers go by byte address. A field is named by its arguments to bit() or bits(). */
#define CONFIG_BASE 0x8000
#define SHADER_BASE 0xb000
#define SHADER_END 0xc000
#define CONTEXT_BASE 0x28000
#define USER_CONFIG_BASE 0x30000
#define REGISTERS_END 0x40000

#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

#define GRBM_GFX_INDEX 0x30800
#define SE_BROADCAST 31
#define INSTANCE_BROADCAST 30
#define SA_BROADCAST 29
#define SE_INDEX 23, 16
#define SA_INDEX 15, 8
#define INSTANCE_INDEX 7, 0
#define GRBM_BROADCAST (1U << SE_BROADCAST | 1U << INSTANCE_BROADCAST | 1U << SA_BROADCAST)

/* A ring and the part of the command processor that serves it. */
struct queue {
	enum sim_ip ip;
	unsigned ring;
	unsigned vmid; /* of the current job, like the client */
	int client;
	uint64_t clock;
	uint64_t idle_at; /* when its last wave ends */
	uint64_t copied;  /* bytes, by the current job's DMA_DATA */
	uint64_t indirect_base;
	uint32_t instances;
	struct job_log log;
	uint32_t shader[(SHADER_END - SHADER_BASE) / 4];
	uint32_t context[(USER_CONFIG_BASE - CONTEXT_BASE) / 4];
};

/* What the graphics ring's filter remembers of the last write to a register. */
struct filter_entry {
	uint32_t job, value, grbm;
};

struct sim_gpu {
	struct sim_chip chip;
	struct sim_gpu_host host;
	unsigned faults;
	const struct sim_replay *replay;
	FILE *truth;
	bool profile_level;
	uint64_t now;                    /* of the last tick; the queues run ahead of it */
	unsigned trace_rate, link_speed; /* bytes a microsecond, or 0 */

	struct unit units[MAX_UNITS]; /* the live ones, taking turns between engines */
	unsigned n_units;
	struct launch *launches;
	uint32_t n_launches, n_jobs;

	struct queue queues[SIM_GFX_RINGS + SIM_COMPUTE_RINGS];
	uint32_t registers[REGISTERS_END / 4]; /* those that exist once */
	struct filter_entry filter[(REGISTERS_END - USER_CONFIG_BASE) / 4];
	struct sqtt sqtt;
	struct spm spm;

	struct step scratch_steps[PROGRAM_MAX_STEPS];
	struct truth_weights truth_weights[BLOCK_COUNT];
};

/* device.c */

/* Reports a violation, and returns -EIO. */
__attribute__((format(printf, 3, 4))) int gpu_violate(struct sim_gpu *gpu, enum sim_violation kind,
						      const char *format, ...);
int gpu_out_of_memory(struct sim_gpu *gpu);

uint64_t gpu_cycles(const struct sim_gpu *gpu, uint64_t nanoseconds);
uint64_t gpu_nanoseconds(const struct sim_gpu *gpu, uint64_t cycles);
uint64_t gpu_timestamp(const struct sim_gpu *gpu, uint64_t cycle);

uint32_t queue_get(const struct queue *queue, uint32_t reg);
bool gpu_selects_engine(const struct sim_gpu *gpu, unsigned engine);
bool gpu_perfmon_clock_runs(const struct sim_gpu *gpu);

static inline uint32_t gpu_get(const struct sim_gpu *gpu, uint32_t reg) {
	return gpu->registers[reg / 4];
}

/* memory.c. All return -EIO after a fault, in whose message `what` names the access. */

/* Remembers the last translation, so that reading dword after dword needs only one. */
struct window {
	unsigned vmid;
	const char *what;
	uint64_t address, size;
	const uint8_t *data;
};

int window_read(struct sim_gpu *gpu, struct window *window, uint64_t address, uint32_t *ret);
int gpu_read(struct sim_gpu *gpu, unsigned vmid, uint64_t address, void *data, size_t size,
	     const char *what);
int gpu_write(struct sim_gpu *gpu, unsigned vmid, uint64_t address, const void *data, size_t size,
	      const char *what);
/* Faults as a write would, but touches nothing. */
int gpu_probe_write(struct sim_gpu *gpu, unsigned vmid, uint64_t address, size_t size,
		    const char *what);
int gpu_copy(struct sim_gpu *gpu, unsigned vmid, uint64_t to, uint64_t from, size_t size);
int gpu_fill(struct sim_gpu *gpu, unsigned vmid, uint64_t address, uint32_t value, size_t size);

/* registers.c. Those that return int give -EIO if the GPU hangs. */

enum access {
	ACCESS_FILTERED,   /* a SET packet */
	ACCESS_UNFILTERED, /* one with RESET_FILTER_CAM, or WRITE_DATA */
	ACCESS_PRIVILEGED, /* COPY_DATA to the PERF aperture */
};

int register_write(struct sim_gpu *gpu, struct queue *queue, uint32_t reg, uint32_t value,
		   enum access access);
int register_read(struct sim_gpu *gpu, struct queue *queue, uint32_t reg, uint32_t *ret);

/* packets.c: runs an indirect buffer. Returns -EIO if it hung or faulted. */
int queue_run(struct sim_gpu *gpu, struct queue *queue, struct sim_ib ib);
