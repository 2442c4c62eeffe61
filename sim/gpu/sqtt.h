/* SPDX-License-Identifier: MIT */
/* The thread trace block of each shader engine: its registers, and what it logs. */
#pragma once

#include "sim/gpu/gpu.h"
#include "sim/gpu/stream.h"

enum sqtt_register {
	SQTT_BASE,
	SQTT_BASE_HIGH,
	SQTT_SIZE,
	SQTT_MASK,
	SQTT_TOKEN_MASK,
	SQTT_CTRL,
	SQTT_MODE,
	SQTT_WPTR,
	SQTT_STATUS,
	SQTT_STATUS2,
	SQTT_COUNTER,
	SQTT_OTHER, /* accepted, but without effect */
	SQTT_NONE,
};

struct sqtt_engine {
	uint32_t registers[SQTT_NONE];
	bool on, started, finished, dead;
	struct stream stream;
};

/* A job runs ahead of time. This is what it would log, for a trace that starts while it runs. */
struct job_log {
	struct logged {
		struct cursor cursor;
		uint64_t end; /* after this cycle it is past, and its launch may be freed */
	} * entries;
	size_t count, capacity;
};

struct sqtt {
	bool running; /* between the start and the stop event */
	unsigned owner;
	const struct queue *starter;
	uint64_t dies_at;
	struct sqtt_engine engines[SIM_MAX_ENGINES];
};

/* Which of its registers is at a byte address; SQTT_NONE for none. */
enum sqtt_register sqtt_register_at(enum sim_gfx gfx, uint32_t reg);

/* Whether any engine's trace is switched on. */
bool sqtt_is_on(const struct sim_gpu *gpu);
/* Whether it is on with a watch's few tokens, which a CPU can keep up with. */
bool sqtt_is_thin(const struct sim_gpu *gpu);

/* This and sqtt_start() return -EIO if the GPU hangs. */
int sqtt_write(struct sim_gpu *gpu, struct queue *queue, unsigned engine, enum sqtt_register reg,
	       uint32_t value);
uint32_t sqtt_read(struct sim_gpu *gpu, uint64_t cycle, unsigned engine, enum sqtt_register reg);

int sqtt_start(struct sim_gpu *gpu, struct queue *queue);
void sqtt_stop(struct sim_gpu *gpu, uint64_t cycle);
void sqtt_finish(struct sim_gpu *gpu, uint64_t cycle);
void sqtt_advance(struct sim_gpu *gpu, uint64_t cycle);

/* Brings the memory of any trace buffer in that range up to date. */
void sqtt_flush(struct sim_gpu *gpu, unsigned vmid, uint64_t address, uint64_t size);
/* The same for the traces that have stopped. */
void sqtt_end_job(struct sim_gpu *gpu);

void sqtt_reset(struct sim_gpu *gpu);

/* Each logs on the engines that see the queue's VMID. The last two take the queue's time. */
void sqtt_log_launch(struct sim_gpu *gpu, struct queue *queue, const struct launch *launch);
void sqtt_log_register(struct sim_gpu *gpu, struct queue *queue, uint32_t reg, uint32_t value);
void sqtt_log_initiator(struct sim_gpu *gpu, struct queue *queue, enum initiator type,
			uint32_t value);
