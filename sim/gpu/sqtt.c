/* SPDX-License-Identifier: MIT */
#include "sim/gpu/sqtt.h"

#include <stdlib.h>
#include <string.h>

#include "sim/gpu/device.h"
#include "sim/gpu/truth.h"

#define LIFETIME_NS 5000000 /* of a trace that is to die */
#define CYCLES_PER_REGISTER 2
#define WPTR_MASK 0x1fffffff

#define SPI_CONFIG_CNTL(gfx) ((gfx) == SIM_GFX8 ? 0x9100 : 0x31100)
#define SPI_SQG_EVENT_CTL 0x31120 /* GFX12 */

/* The fields of the trace's registers before GFX10. A token's bit in TOKEN_MASK is its number. */
#define GCN_CU_SEL 4, 0
#define GCN_SH_SEL 5
#define GCN_SIMD_EN 11, 8
#define GCN_VM_ID_MASK 13, 12
#define GCN_TOKEN_REG 2
#define GCN_TOKEN_WAVE_ALLOC 4
#define GCN_TOKEN_INST 10
#define GCN_TOKEN_ISSUE 13
#define GCN_MODE 22, 21
#define GCN_FINISH_DONE (0x3ffU << 16)
#define GCN_UTC_ERROR (1U << 28)
#define GCN_BUSY (1U << 30)
#define GCN_FULL (1U << 31)

/* The same from GFX10. */
#define SIMD_SEL 1, 0
#define WGP_SEL 7, 4
#define SA_SEL 9
#define WTYPE_INCLUDE 16, 10
#define REG_INCLUDE 23, 16
#define MODE 1, 0
#define ALL_VMID 2
#define FINISH_DONE (0xfffU << 12)
#define WRITE_ERROR (1U << 24)
#define BUSY (1U << 25)
#define OWNER_VMID(vmid) ((vmid) << 28)

#define FAMILY_NAVI 143
#define FAMILY_VAN_GOGH 144
#define FAMILY_REMBRANDT 146

enum register_class {
	CLASS_SHADER = 1,
	CLASS_USER_CONFIG,
	CLASS_COMPUTE,
	CLASS_CONTEXT
};

struct register_map {
	uint32_t first, last;
	uint32_t at[SQTT_OTHER];
};

/* clang-format off */
static const struct register_map maps[SIM_GFX_COUNT] = {
	/* base, its high bits, size, mask, token mask, ctrl, mode; wptr, status, status2, counter */
	[SIM_GFX8] = {0x30cc0, 0x30cf0, {
		0x30cc0, 0x30cdc, 0x30cc4, 0x30cc8, 0x30ccc, 0x30cd4, 0x30cd8,
		0x30ce4, 0x30ce8, 0, 0x8e40}},
	[SIM_GFX9] = {0x30cc0, 0x30cf0, {
		0x30cc0, 0x30cdc, 0x30cc4, 0x30cc8, 0x30ccc, 0x30cd4, 0x30cd8,
		0x30ce4, 0x30ce8, 0, 0x30cf0}},
	[SIM_GFX10 ... SIM_GFX10_3] = {0x8d00, 0x8d3c, {
		0x8d00, 0, 0x8d04, 0x8d14, 0x8d18, 0x8d1c, 0,
		0x8d10, 0x8d20, 0x8d3c, 0x8d24}},
	[SIM_GFX11 ... SIM_GFX11_5] = {0x367a0, 0x367e8, {
		0x367a0, 0, 0x367a4, 0x367b4, 0x367b8, 0x367b0, 0,
		0x367bc, 0x367d0, 0x367d4, 0x367e8}},
	[SIM_GFX12] = {0x36798, 0x367e8, {
		0x3679c, 0x367a0, 0x36798, 0x367b4, 0x367b8, 0x367b0, 0,
		0x367bc, 0x367d0, 0x367d4, 0x367e8}},
};
/* clang-format on */

enum sqtt_register sqtt_register_at(enum sim_gfx gfx, uint32_t reg) {
	const struct register_map *map = &maps[gfx];

	for (enum sqtt_register i = 0; i < SQTT_OTHER; i++)
		if (reg && map->at[i] == reg)
			return i;
	return reg >= map->first && reg <= map->last ? SQTT_OTHER : SQTT_NONE;
}

bool sqtt_is_on(const struct sim_gpu *gpu) {
	for (unsigned i = 0; i < SIM_MAX_ENGINES; i++)
		if (gpu->sqtt.engines[i].on)
			return true;
	return false;
}

bool sqtt_is_thin(const struct sim_gpu *gpu) {
	for (unsigned i = 0; i < SIM_MAX_ENGINES; i++)
		if (gpu->sqtt.engines[i].on)
			return gpu->sqtt.engines[i].stream.settings.thin;
	return false;
}

static struct stream_settings settings_gcn(const uint32_t *registers) {
	uint32_t mask = registers[SQTT_MASK], tokens = registers[SQTT_TOKEN_MASK];

	return (struct stream_settings){
		.all_vmids = bits(mask, GCN_VM_ID_MASK) != 0,
		.foreign_detail = bits(mask, GCN_VM_ID_MASK) == 1,
		.initiators = bit(tokens, GCN_TOKEN_REG),
		.instructions = bit(tokens, GCN_TOKEN_INST) && bit(tokens, GCN_TOKEN_ISSUE),
		.stalls = true,
		.thin = !bit(tokens, GCN_TOKEN_WAVE_ALLOC),
		.register_classes = bit(tokens, GCN_TOKEN_REG) ? UINT8_MAX : 0,
		.detailed = {.array = bit(mask, GCN_SH_SEL), .index = bits(mask, GCN_CU_SEL)},
		.detailed_simds = bits(mask, GCN_SIMD_EN),
		.detailed_stages = UINT8_MAX,
	};
}

static struct stream_settings settings_rdna(enum sim_gfx gfx, const uint32_t *registers) {
	uint32_t mask = registers[SQTT_MASK], excluded = registers[SQTT_TOKEN_MASK];

	return (struct stream_settings){
		.all_vmids = gfx != SIM_GFX12 && bit(registers[SQTT_CTRL], ALL_VMID),
		.foreign_detail = true,
		.excluded = excluded,
		.initiators = !bit(excluded, EXCLUDE_REG),
		.instructions = !bit(excluded, EXCLUDE_VALUINST) &&
				!bit(excluded, EXCLUDE_IMMEDIATE) && !bit(excluded, EXCLUDE_INST),
		.stalls = !bit(excluded, EXCLUDE_WAVERDY),
		.thin = bit(excluded, EXCLUDE_WAVERDY) && bit(excluded, EXCLUDE_UTILCTR) &&
			bit(excluded, EXCLUDE_WAVEALLOC),
		.register_classes = bit(excluded, EXCLUDE_REG) ? 0 : bits(excluded, REG_INCLUDE),
		.detailed = {.array = bit(mask, SA_SEL), .index = bits(mask, WGP_SEL)},
		.detailed_simds = 1 << bits(mask, SIMD_SEL),
		.detailed_stages = bits(mask, WTYPE_INCLUDE),
	};
}

/* GFX10 and GFX11 keep the high bits of the address in the size register. Both count pages. */
static struct trace_buffer buffer_of(enum sim_gfx gfx, const uint32_t *registers) {
	bool combined = gfx >= SIM_GFX10 && gfx < SIM_GFX12;
	uint32_t size = registers[SQTT_SIZE];
	uint64_t high = bits(combined ? size : registers[SQTT_BASE_HIGH], 3, 0);

	return (struct trace_buffer){
		.base = (high << 32 | registers[SQTT_BASE]) << 12,
		.size = (uint64_t)(combined ? bits(size, 29, 8) : bits(size, 21, 0)) << 12,
	};
}

static int switch_on(struct sim_gpu *gpu, const struct queue *queue, unsigned index) {
	struct sqtt_engine *engine = &gpu->sqtt.engines[index];
	struct stream *stream = &engine->stream;
	enum sim_gfx gfx = gpu->chip.gfx;
	struct stream_settings settings = gfx >= SIM_GFX10 ? settings_rdna(gfx, engine->registers)
							   : settings_gcn(engine->registers);
	struct trace_buffer buffer = buffer_of(gfx, engine->registers);

	/* GFX11.5 takes its buffer only while it is off. */
	if (engine->on && gfx == SIM_GFX11_5)
		return 0;
	if (buffer.size == 0)
		return gpu_violate(gpu, SIM_VIOLATION_HANG,
				   "engine %u is to trace into a buffer of size 0", index);

	/* Nobody can have read a trace that is begun anew in the job that stopped it. */
	if (buffer.base == stream->buffer.base && !engine->on)
		trace_buffer_done(&stream->buffer);
	trace_buffer_flush(gpu, &stream->buffer);
	buffer.vmid = gpu->sqtt.owner = queue->vmid;
	/* GFX12 goes on from wherever WPTR points. */
	buffer.written = gfx == SIM_GFX12 ? stream->buffer.written : 0;
	*stream = (struct stream){
		.engine = index,
		.settings = settings,
		.buffer = buffer,
		.heap = stream->heap,
		.capacity = stream->capacity,
	};
	engine->on = true;
	engine->started = engine->finished = engine->dead = false;
	return 0;
}

static void switch_off(struct sim_gpu *gpu, uint64_t cycle, struct sqtt_engine *engine) {
	if (!engine->on)
		return;
	sqtt_advance(gpu, cycle);
	stream_stop(&engine->stream);
	engine->on = false;
	if (engine->started)
		truth_stream(gpu, &engine->stream);
	if (!sqtt_is_on(gpu))
		gpu->sqtt.running = false;
}

int sqtt_write(struct sim_gpu *gpu, struct queue *queue, unsigned index, enum sqtt_register reg,
	       uint32_t value) {
	struct sqtt_engine *engine = &gpu->sqtt.engines[index];
	bool rdna = gpu->chip.gfx >= SIM_GFX10;

	if (gpu->faults & SIM_FAULT_ALL_VMID && reg == (rdna ? SQTT_CTRL : SQTT_MASK))
		value &= ~(rdna ? field_mask(ALL_VMID, ALL_VMID) : field_mask(GCN_VM_ID_MASK));
	engine->registers[reg] = value;

	if (reg == SQTT_WPTR && gpu->chip.gfx == SIM_GFX12)
		engine->stream.buffer.written = (uint64_t)(value & WPTR_MASK) * TRACE_LINE;
	if (reg != (rdna ? SQTT_CTRL : SQTT_MODE))
		return 0;
	if (rdna ? bits(value, MODE) : bits(value, GCN_MODE))
		return switch_on(gpu, queue, index);
	switch_off(gpu, queue->clock, engine);
	return 0;
}

/* Navi23, Navi24, Van Gogh and Rembrandt, where some render backends are disabled. */
static bool never_reports_finish(const struct sim_dev_info *info) {
	bool affected = info->family == FAMILY_VAN_GOGH || info->family == FAMILY_REMBRANDT ||
			(info->family == FAMILY_NAVI && info->external_rev >= 0x3c);

	return affected &&
	       (unsigned)__builtin_popcount(info->enabled_rb_pipes_mask) < info->num_rb_pipes;
}

static uint32_t read_status(const struct sim_gpu *gpu, const struct sqtt_engine *engine) {
	const struct trace_buffer *buffer = &engine->stream.buffer;
	uint32_t busy = engine->on && !engine->dead;
	uint32_t done = engine->finished && !never_reports_finish(&gpu->chip.dev_info);
	uint32_t owner = busy && gpu->chip.gfx >= SIM_GFX10_3 ? buffer->vmid : 0;

	if (gpu->chip.gfx >= SIM_GFX10)
		return done * FINISH_DONE | buffer->write_failed * WRITE_ERROR | busy * BUSY |
		       OWNER_VMID(owner);
	return done * GCN_FINISH_DONE |
	       (buffer->write_failed && gpu->chip.gfx == SIM_GFX9) * GCN_UTC_ERROR |
	       busy * GCN_BUSY | buffer->full * GCN_FULL;
}

uint32_t sqtt_read(struct sim_gpu *gpu, uint64_t cycle, unsigned index, enum sqtt_register reg) {
	const struct sqtt_engine *engine = &gpu->sqtt.engines[index];
	const struct trace_buffer *buffer = &engine->stream.buffer;

	sqtt_advance(gpu, cycle >= gpu->sqtt.dies_at ? cycle : gpu->now);
	switch (reg) {
	case SQTT_WPTR:
		/* GFX11.0 counts from the buffer's address. */
		return (buffer->written + (gpu->chip.gfx == SIM_GFX11 ? buffer->base : 0)) /
			       TRACE_LINE &
		       WPTR_MASK;
	case SQTT_STATUS:
		return read_status(gpu, engine);
	case SQTT_STATUS2:
		return buffer->full && gpu->chip.gfx >= SIM_GFX10_3;
	case SQTT_COUNTER:
		/* From GFX10 it should count dropped bytes, but cannot be relied on. */
		return gpu->chip.gfx >= SIM_GFX10 ? 0 : buffer->produced / TRACE_LINE;
	default:
		return engine->registers[reg];
	}
}

/* Both ENABLE_SQG_TOP_EVENTS and ENABLE_SQG_BOP_EVENTS must be set. */
static bool events_reach_trace(const struct sim_gpu *gpu) {
	if (gpu->chip.gfx == SIM_GFX12)
		return bits(gpu_get(gpu, SPI_SQG_EVENT_CTL), 1, 0) == 3;
	return bits(gpu_get(gpu, SPI_CONFIG_CNTL(gpu->chip.gfx)), 25, 24) == 3;
}

static int check_start(struct sim_gpu *gpu) {
	if (!gpu->profile_level)
		return gpu_violate(gpu, SIM_VIOLATION_HANG,
				   "a thread trace started outside a profile power level");
	if (!gpu->host.vmid_is_reserved(gpu->host.userdata, gpu->sqtt.owner))
		(void)gpu_violate(gpu, SIM_VIOLATION_NOTHING,
				  "a thread trace started on VMID %u, which is not reserved",
				  gpu->sqtt.owner);
	if (!events_reach_trace(gpu))
		(void)gpu_violate(gpu, SIM_VIOLATION_NOTHING,
				  "a thread trace started with the SQG events off");
	if (!gpu_perfmon_clock_runs(gpu))
		(void)gpu_violate(gpu, SIM_VIOLATION_NOTHING,
				  "a thread trace started with the perfmon clock off");
	return 0;
}

static bool stream_sees(const struct stream *stream, unsigned vmid) {
	return stream->running &&
	       (stream->settings.all_vmids || vmid == 0 || stream->buffer.vmid == vmid);
}

static enum register_class class_of(uint32_t reg) {
	if (is_compute_register(reg))
		return CLASS_COMPUTE;
	return reg >= USER_CONFIG_BASE ? CLASS_USER_CONFIG
	       : reg >= CONTEXT_BASE   ? CLASS_CONTEXT
				       : CLASS_SHADER;
}

static bool stream_wants(const struct stream *stream, const struct cursor *cursor) {
	if (cursor->kind == CURSOR_REGISTER)
		return bit(stream->settings.register_classes, class_of(cursor->reg));
	return cursor->kind != CURSOR_INITIATOR || stream->settings.initiators;
}

static void push_to_engines(struct sim_gpu *gpu, const struct cursor *cursor) {
	bool seen = false;

	for (unsigned i = 0; i < SIM_MAX_ENGINES; i++) {
		struct stream *stream = &gpu->sqtt.engines[i].stream;

		if (stream_sees(stream, cursor->source.vmid) && stream_wants(stream, cursor)) {
			stream_push(gpu, stream, cursor);
			seen = true;
		}
	}
	if (cursor->kind == CURSOR_LAUNCH)
		truth_launch(gpu, cursor->launch, seen);
}

/* Logs what is left of the jobs that run, so waves in flight end without having started. */
static void join_running_jobs(struct sim_gpu *gpu, uint64_t cycle) {
	for (size_t i = 0; i < ELEMENTSOF(gpu->queues); i++) {
		struct job_log *log = &gpu->queues[i].log;

		for (size_t n = 0; n < log->count; n++)
			if (log->entries[n].end > cycle)
				push_to_engines(gpu, &log->entries[n].cursor);
		log->count = 0;
	}
}

int sqtt_start(struct sim_gpu *gpu, struct queue *queue) {
	struct sqtt *sqtt = &gpu->sqtt;
	unsigned ordinal = 0;

	if (!sqtt_is_on(gpu))
		return 0;
	if (check_start(gpu) < 0)
		return -EIO;

	sqtt->running = true;
	sqtt->starter = queue;
	sqtt->dies_at = gpu->faults & SIM_FAULT_TRACE_DIES
				? queue->clock + gpu_cycles(gpu, LIFETIME_NS)
				: UINT64_MAX;
	truth_start(gpu, queue);
	for (unsigned i = 0; i < SIM_MAX_ENGINES; i++) {
		struct sqtt_engine *engine = &sqtt->engines[i];

		if (engine->on && !engine->started) {
			engine->started = true;
			engine->stream.loses_packets =
				gpu->faults & SIM_FAULT_LOST_PACKETS && ordinal == 0;
			stream_start(gpu, &engine->stream, queue->clock,
				     gpu->replay ? &gpu->replay->streams[ordinal] : NULL);
		}
		ordinal += sim_chip_engine_is_live(&gpu->chip, i);
	}
	join_running_jobs(gpu, queue->clock);
	return 0;
}

void sqtt_advance(struct sim_gpu *gpu, uint64_t cycle) {
	struct sqtt *sqtt = &gpu->sqtt;

	if (!sqtt->running)
		return;
	for (unsigned i = 0; i < SIM_MAX_ENGINES; i++) {
		struct sqtt_engine *engine = &sqtt->engines[i];

		stream_advance(gpu, &engine->stream, MIN(cycle, sqtt->dies_at));
		if (cycle >= sqtt->dies_at && engine->on) {
			engine->dead = true;
			stream_stop(&engine->stream);
		}
	}
}

void sqtt_stop(struct sim_gpu *gpu, uint64_t cycle) {
	sqtt_advance(gpu, cycle);
	for (unsigned i = 0; i < SIM_MAX_ENGINES; i++)
		stream_stop(&gpu->sqtt.engines[i].stream);
	gpu->sqtt.running = false;
}

void sqtt_finish(struct sim_gpu *gpu, uint64_t cycle) {
	sqtt_advance(gpu, cycle);
	for (unsigned i = 0; i < SIM_MAX_ENGINES; i++) {
		struct sqtt_engine *engine = &gpu->sqtt.engines[i];

		if (engine->on && !engine->dead) {
			stream_finish(gpu, &engine->stream);
			engine->finished = true;
		}
	}
}

void sqtt_flush(struct sim_gpu *gpu, unsigned vmid, uint64_t address, uint64_t size) {
	for (unsigned i = 0; i < SIM_MAX_ENGINES; i++) {
		struct trace_buffer *buffer = &gpu->sqtt.engines[i].stream.buffer;

		if (buffer->vmid != vmid ||
		    !overlaps(address & ADDRESS_MASK, size, buffer->base, buffer->size))
			continue;
		sqtt_advance(gpu, gpu->now);
		trace_buffer_flush(gpu, buffer);
	}
}

void sqtt_end_job(struct sim_gpu *gpu) {
	for (unsigned i = 0; i < SIM_MAX_ENGINES; i++) {
		struct sqtt_engine *engine = &gpu->sqtt.engines[i];

		if (!engine->on || engine->finished)
			trace_buffer_flush(gpu, &engine->stream.buffer);
	}
}

void sqtt_reset(struct sim_gpu *gpu) {
	struct sqtt *sqtt = &gpu->sqtt;

	for (size_t i = 0; i < ELEMENTSOF(gpu->queues); i++) {
		free(gpu->queues[i].log.entries);
		gpu->queues[i].log = (struct job_log){0};
	}
	for (unsigned i = 0; i < SIM_MAX_ENGINES; i++) {
		free(sqtt->engines[i].stream.heap);
		trace_buffer_done(&sqtt->engines[i].stream.buffer);
	}
	memset(sqtt, 0, sizeof(*sqtt));
}

static void log_cursor(struct sim_gpu *gpu, struct queue *queue, struct cursor cursor,
		       uint64_t end) {
	struct job_log *log = &queue->log;

	cursor.source = (struct source){
		.me = queue->ip == SIM_IP_COMPUTE,
		.pipe = queue->ring % 4,
		.queue = queue->ring / 4,
		.vmid = queue->vmid,
	};
	if (gpu->sqtt.running) {
		push_to_engines(gpu, &cursor);
		return;
	}
	if (log->count == log->capacity) {
		struct logged *entries =
			reallocarray(log->entries, log->count * 2 + 256, sizeof(*entries));

		if (!entries) {
			(void)gpu_out_of_memory(gpu);
			return;
		}
		log->entries = entries;
		log->capacity = log->count * 2 + 256;
	}
	log->entries[log->count++] = (struct logged){cursor, end};
}

void sqtt_log_launch(struct sim_gpu *gpu, struct queue *queue, const struct launch *launch) {
	log_cursor(gpu, queue,
		   (struct cursor){.time = launch->start, .kind = CURSOR_LAUNCH, .launch = launch},
		   launch->end);
}

static void log_now(struct sim_gpu *gpu, struct queue *queue, enum cursor_kind kind, uint32_t reg,
		    uint32_t value) {
	queue->clock += CYCLES_PER_REGISTER;
	log_cursor(gpu, queue,
		   (struct cursor){.time = queue->clock, .kind = kind, .reg = reg, .value = value},
		   queue->clock);
}

void sqtt_log_register(struct sim_gpu *gpu, struct queue *queue, uint32_t reg, uint32_t value) {
	log_now(gpu, queue, CURSOR_REGISTER, reg, value);
}

void sqtt_log_initiator(struct sim_gpu *gpu, struct queue *queue, enum initiator type,
			uint32_t value) {
	log_now(gpu, queue, CURSOR_INITIATOR, type, value);
}
