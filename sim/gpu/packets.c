/* SPDX-License-Identifier: MIT */
/* The command processor: runs PM4 packets. */
#include <inttypes.h>

#include "sim/gpu/device.h"

#define TYPE2_PADDING 0x80000000
#define ONE_DWORD_NOP 0xffff1000
#define RESET_FILTER_CAM 2 /* a bit of the header */
#define MAX_BODY 0x4000
#define MAX_PACKETS (1 << 24) /* in one buffer with those chained to it: more is a loop */
#define MAX_INDIRECT_DRAWS (1 << 20)

#define PACKET_CYCLES 8
#define DRAIN_CYCLES 1200
#define CACHE_FLUSH_CYCLES 2400
#define DMA_BYTES_PER_CYCLE 16

enum event {
	CS_PARTIAL_FLUSH = 7,
	VS_PARTIAL_FLUSH = 15,
	PS_PARTIAL_FLUSH = 16,
	PERFCOUNTER_START = 23,
	PERFCOUNTER_STOP = 24,
	THREAD_TRACE_START = 51,
	THREAD_TRACE_STOP = 52,
	THREAD_TRACE_FINISH = 55,
};

/* How COPY_DATA names its source and destination; WRITE_DATA has the same destinations. */
enum selector {
	SELECT_REGISTER = 0,
	SELECT_GDS = 3,
	SELECT_PERF = 4,
	SELECT_IMMEDIATE = 5,
	SELECT_TIMESTAMP = 9,
};

/* An indirect buffer being run, and its current packet. */
struct run {
	struct sim_gpu *gpu;
	struct queue *queue;
	bool nested;
	struct sim_ib rest, call;
	uint32_t header, count;
	uint32_t body[MAX_BODY];
};

static uint64_t pair(const uint32_t *dwords) {
	return (uint64_t)dwords[1] << 32 | dwords[0];
}

static int load(struct run *run, uint64_t address, void *data, size_t size, const char *what) {
	return gpu_read(run->gpu, run->queue->vmid, address, data, size, what);
}

static int store(struct run *run, uint64_t address, const void *data, size_t size,
		 const char *what) {
	return gpu_write(run->gpu, run->queue->vmid, address, data, size, what);
}

static void wait_for_waves(struct queue *queue) {
	if (queue->idle_at > queue->clock)
		queue->clock = queue->idle_at + DRAIN_CYCLES;
}

static int ignore(struct run *run) {
	return 0;
}

static uint32_t register_base(const struct run *run) {
	switch (bits(run->header, 15, 8)) {
	case 0x68:
		return CONFIG_BASE;
	case 0x69:
	case 0xb8:
	case 0xb9:
		return CONTEXT_BASE;
	case 0x79:
	case 0x7a:
	case 0xbe:
		return USER_CONFIG_BASE;
	default:
		return SHADER_BASE;
	}
}

static int set_register(struct run *run, uint32_t offset, uint32_t value) {
	return register_write(run->gpu, run->queue, register_base(run) + offset * 4, value,
			      bit(run->header, RESET_FILTER_CAM) ? ACCESS_UNFILTERED
								 : ACCESS_FILTERED);
}

static int set_registers(struct run *run) {
	if (bit(run->header, RESET_FILTER_CAM) && run->queue->ip == SIM_IP_COMPUTE &&
	    run->gpu->chip.gfx >= SIM_GFX10)
		return gpu_violate(run->gpu, SIM_VIOLATION_HANG,
				   "the filter-CAM bit was set on a compute ring");
	for (uint32_t i = 1; i < run->count; i++)
		if (set_register(run, bits(run->body[0], 15, 0) + i - 1, run->body[i]) < 0)
			return -EIO;
	return 0;
}

static int set_pairs(struct run *run) {
	for (uint32_t i = 0; i + 1 < run->count; i += 2)
		if (set_register(run, bits(run->body[i], 15, 0), run->body[i + 1]) < 0)
			return -EIO;
	return 0;
}

static int set_packed_pairs(struct run *run) {
	for (uint32_t i = 1; i + 2 < run->count; i += 3)
		if (set_register(run, bits(run->body[i], 15, 0), run->body[i + 1]) < 0 ||
		    set_register(run, bits(run->body[i], 31, 16), run->body[i + 2]) < 0)
			return -EIO;
	return 0;
}

static int change_context_register(struct run *run) {
	uint32_t reg = CONTEXT_BASE + bits(run->body[0], 9, 0) * 4, mask = run->body[1];

	return register_write(run->gpu, run->queue, reg,
			      (queue_get(run->queue, reg) & ~mask) | (run->body[2] & mask),
			      ACCESS_FILTERED);
}

static int write_data(struct run *run) {
	const uint32_t *body = run->body;
	bool fixed_address = bit(body[0], 16);

	if (bits(body[0], 11, 8) == SELECT_GDS)
		return 0;
	if (bits(body[0], 11, 8) != SELECT_REGISTER)
		return store(run, pair(&body[1]), &body[3], (run->count - 3) * sizeof(*body),
			     "WRITE_DATA");
	for (uint32_t i = 3; i < run->count; i++)
		if (register_write(run->gpu, run->queue,
				   (body[1] + (fixed_address ? 0 : i - 3)) * 4, body[i],
				   ACCESS_UNFILTERED) < 0)
			return -EIO;
	return 0;
}

static int copy_data(struct run *run) {
	const uint32_t *body = run->body;
	unsigned from = bits(body[0], 3, 0), to = bits(body[0], 11, 8);
	size_t size = bit(body[0], 16) ? 8 : 4;
	uint64_t value = 0;
	uint32_t low = 0;
	int r = 0;

	if (from == SELECT_REGISTER || from == SELECT_PERF) {
		r = register_read(run->gpu, run->queue, body[1] * 4, &low);
		value = low;
	} else if (from == SELECT_IMMEDIATE) {
		value = pair(&body[1]);
	} else if (from == SELECT_TIMESTAMP) {
		value = gpu_timestamp(run->gpu, run->queue->clock);
	} else if (from != SELECT_GDS) {
		r = load(run, pair(&body[1]), &value, size, "COPY_DATA");
	}
	if (r < 0 || to == SELECT_GDS)
		return r;
	if (to == SELECT_REGISTER || to == SELECT_PERF)
		return register_write(run->gpu, run->queue, body[3] * 4, value,
				      to == SELECT_PERF ? ACCESS_PRIVILEGED : ACCESS_UNFILTERED);
	return store(run, pair(&body[3]), &value, size, "COPY_DATA");
}

static int dma_data(struct run *run) {
	enum {
		GDS = 1,
		DATA_OR_NOWHERE = 2
	};
	struct sim_gpu *gpu = run->gpu;
	struct queue *queue = run->queue;
	const uint32_t *body = run->body;
	unsigned from = bits(body[0], 30, 29), to = bits(body[0], 21, 20);
	uint32_t size = bits(body[5], gpu->chip.gfx >= SIM_GFX9 ? 25 : 20, 0);

	if (from == GDS || to == GDS || to == DATA_OR_NOWHERE)
		return 0;
	if (from == DATA_OR_NOWHERE) {
		queue->clock += size / DMA_BYTES_PER_CYCLE;
		return gpu_fill(gpu, queue->vmid, pair(&body[3]), body[1], size);
	}
	queue->clock += gpu->link_speed ? (uint64_t)size * gpu->chip.sclk_mhz / gpu->link_speed
					: size / DMA_BYTES_PER_CYCLE;
	/* A copy onto itself is how GFX8 prefetches. */
	if (pair(&body[1]) == pair(&body[3]))
		return 0;
	queue->copied += size;
	sqtt_flush(gpu, queue->vmid, pair(&body[1]), size);
	return gpu_copy(gpu, queue->vmid, pair(&body[3]), pair(&body[1]), size);
}

static int atomic_mem(struct run *run) {
	enum {
		SWAP = 7,
		COMPARE_AND_SWAP = 8,
		ADD = 15,
		SUBTRACT = 16
	};
	const uint32_t *body = run->body;
	unsigned operation = bits(body[0], 4, 0);
	size_t size = bit(body[0], 5) ? 8 : 4;
	uint64_t value = 0;

	if (load(run, pair(&body[1]), &value, size, "ATOMIC_MEM") < 0)
		return -EIO;
	if (operation == ADD)
		value += pair(&body[3]);
	else if (operation == SUBTRACT)
		value -= pair(&body[3]);
	else if (operation != SWAP && operation != COMPARE_AND_SWAP)
		return gpu_violate(run->gpu, SIM_VIOLATION_HANG, "atomic operation 0x%x is unknown",
				   bits(body[0], 6, 0));
	else if (operation == SWAP || value == (size == 8 ? pair(&body[5]) : body[5]))
		value = pair(&body[3]);
	return store(run, pair(&body[1]), &value, size, "ATOMIC_MEM");
}

static int wait_reg_mem(struct run *run) {
	static const char *const names[] = {"", "<", "<=", "==", "!=", ">=", ">", "?"};
	const uint32_t *body = run->body;
	bool memory = bit(body[0], 4);
	uint64_t address = memory ? pair(&body[1]) : (uint64_t)body[1] * 4;
	uint32_t value = 0, wanted = body[3];
	unsigned function = bits(body[0], 2, 0);

	/* What a driver waits for in memory is the end of its earlier work. */
	if (memory)
		wait_for_waves(run->queue);
	if ((memory ? load(run, address, &value, sizeof(value), "WAIT_REG_MEM")
		    : register_read(run->gpu, run->queue, address, &value)) < 0)
		return -EIO;

	const uint32_t seen = value & body[4];
	const bool holds[] = {true,           (seen < wanted), seen <= wanted,  seen == wanted,
			      seen != wanted, seen >= wanted,  (seen > wanted), false};

	if (holds[function])
		return 0;
	return gpu_violate(run->gpu, SIM_VIOLATION_HANG,
			   "a poll cannot end: %s 0x%" PRIx64 " stays 0x%x, and masked with 0x%x "
			   "should be %s 0x%x",
			   memory ? "address" : "register", address, value, body[4],
			   names[function], wanted);
}

static int event_write(struct run *run) {
	struct queue *queue = run->queue;
	enum event event = bits(run->body[0], 5, 0);

	if (event == THREAD_TRACE_START && sqtt_start(run->gpu, queue) < 0)
		return -EIO;
	sqtt_log_initiator(run->gpu, queue, TOKEN_EVENT, event);
	if (event == CS_PARTIAL_FLUSH || event == VS_PARTIAL_FLUSH || event == PS_PARTIAL_FLUSH)
		wait_for_waves(queue);
	else if (event == PERFCOUNTER_START || event == PERFCOUNTER_STOP)
		run->gpu->spm.window_open = event == PERFCOUNTER_START;
	else if (event == THREAD_TRACE_STOP)
		sqtt_stop(run->gpu, queue->clock);
	else if (event == THREAD_TRACE_FINISH)
		sqtt_finish(run->gpu, queue->clock);
	return 0;
}

/* An event that writes to memory once all earlier work has left the pipeline. */
static int signal_at_end(struct run *run, uint32_t selector, uint64_t address, uint64_t value) {
	enum {
		VALUE_32 = 1,
		VALUE_64,
		TIMESTAMP
	};
	struct queue *queue = run->queue;

	sqtt_log_initiator(run->gpu, queue, TOKEN_EVENT, bits(run->body[0], 5, 0));
	if (selector < VALUE_32 || selector > TIMESTAMP)
		return 0;
	if (selector == TIMESTAMP)
		value = gpu_timestamp(run->gpu, MAX(queue->clock, queue->idle_at));
	return store(run, address, &value, selector == VALUE_32 ? 4 : 8, "an end-of-pipe event");
}

static int event_write_eop(struct run *run) {
	return signal_at_end(run, bits(run->body[2], 31, 29), pair(&run->body[1]),
			     pair(&run->body[3]));
}

static int release_mem(struct run *run) {
	return signal_at_end(run, bits(run->body[1], 31, 29), pair(&run->body[2]),
			     pair(&run->body[4]));
}

static int flush_caches(struct run *run) {
	wait_for_waves(run->queue);
	run->queue->clock += CACHE_FLUSH_CYCLES;
	return 0;
}

static int indirect_buffer(struct run *run) {
	struct sim_ib ib = {pair(run->body) & ~UINT64_C(3), bits(run->body[2], 19, 0)};

	if (bit(run->body[2], 20))
		run->rest = ib;
	else if (run->nested)
		return gpu_violate(run->gpu, SIM_VIOLATION_HANG,
				   "indirect buffers are nested more than two deep");
	else
		run->call = ib;
	return 0;
}

static void skip(struct sim_ib *ib, uint32_t dwords) {
	dwords = MIN(dwords, ib->dwords);
	ib->address += dwords * sizeof(uint32_t);
	ib->dwords -= dwords;
}

static int cond_exec(struct run *run) {
	uint32_t condition;

	if (load(run, pair(run->body), &condition, sizeof(condition), "COND_EXEC") < 0)
		return -EIO;
	if (condition == 0)
		skip(&run->rest, bits(run->body[3], 13, 0));
	return 0;
}

static int set_base(struct run *run) {
	run->queue->indirect_base = pair(&run->body[1]);
	return 0;
}

static int dispatch_direct(struct run *run) {
	return launch_dispatch(run->gpu, run->queue, run->body, run->body[3]);
}

/* The graphics ring gives an offset, and a compute ring the whole address. */
static int dispatch_indirect(struct run *run) {
	uint64_t address =
		run->count == 2 ? run->queue->indirect_base + run->body[0] : pair(run->body);
	uint32_t size[3];

	if (load(run, address, size, sizeof(size), "DISPATCH_INDIRECT") < 0)
		return -EIO;
	return launch_dispatch(run->gpu, run->queue, size, run->body[run->count - 1]);
}

static int num_instances(struct run *run) {
	run->queue->instances = run->body[0];
	return 0;
}

static int draw(struct run *run, uint32_t vertices) {
	return launch_draw(run->gpu, run->queue, vertices, run->body[run->count - 1]);
}

static int draw_index_auto(struct run *run) {
	return draw(run, run->body[0]);
}

static int draw_index(struct run *run) {
	return draw(run, run->body[run->count - 2]);
}

static int draw_from_memory(struct run *run, uint64_t offset) {
	uint32_t counts[2];

	if (load(run, run->queue->indirect_base + offset, counts, sizeof(counts), "a draw") < 0)
		return -EIO;
	run->queue->instances = counts[1];
	return counts[1] ? draw(run, counts[0]) : 0;
}

static int draw_indirect(struct run *run) {
	return draw_from_memory(run, run->body[0]);
}

static int draw_indirect_multi(struct run *run) {
	const uint32_t *body = run->body;
	uint32_t count = MAX_INDIRECT_DRAWS;

	if (bit(body[3], 30) && load(run, pair(&body[5]), &count, sizeof(count), "a draw") < 0)
		return -EIO;
	for (uint64_t i = 0; i < MIN(count, body[4]); i++)
		if (draw_from_memory(run, body[0] + i * body[7]) < 0)
			return -EIO;
	return 0;
}

static const struct packet {
	int (*execute)(struct run *run);
	uint8_t min_body;
	bool graphics_only;
	enum sim_gfx since;
} packets[256] = {
	[0x10] = {ignore}, /* NOP */
	[0x11] = {set_base, 3},
	[0x12] = {ignore, 1, true}, /* CLEAR_STATE */
	[0x13] = {ignore, 1, true}, /* INDEX_BUFFER_SIZE */
	[0x15] = {dispatch_direct, 4},
	[0x16] = {dispatch_indirect, 2},
	[0x1e] = {atomic_mem, 8},
	[0x20] = {ignore, 2, true}, /* SET_PREDICATION */
	[0x22] = {cond_exec, 4},
	[0x24] = {draw_indirect, 4, true},
	[0x25] = {draw_indirect, 4, true},
	[0x26] = {ignore, 2, true}, /* INDEX_BASE */
	[0x27] = {draw_index, 5, true},
	[0x28] = {ignore, 2},       /* CONTEXT_CONTROL */
	[0x2a] = {ignore, 1, true}, /* INDEX_TYPE */
	[0x2c] = {draw_indirect_multi, 9, true},
	[0x2d] = {draw_index_auto, 2, true},
	[0x2f] = {num_instances, 1, true},
	[0x34] = {ignore, 5, true}, /* STRMOUT_BUFFER_UPDATE */
	[0x35] = {draw_index, 4, true},
	[0x37] = {write_data, 4},
	[0x38] = {draw_indirect_multi, 9, true},
	[0x3c] = {wait_reg_mem, 6},
	[0x3d] = {ignore, 1, false, SIM_GFX11}, /* PERF_COUNTER_WINDOW */
	[0x3f] = {indirect_buffer, 3},
	[0x40] = {copy_data, 5},
	[0x42] = {ignore, 1, true},       /* PFP_SYNC_ME */
	[0x43] = {flush_caches, 4, true}, /* SURFACE_SYNC */
	[0x46] = {event_write, 1},
	[0x47] = {event_write_eop, 5, true},
	[0x48] = {ignore, 4, true}, /* EVENT_WRITE_EOS */
	[0x49] = {release_mem, 6},
	[0x50] = {dma_data, 6},
	[0x51] = {change_context_register, 3, true},
	[0x58] = {flush_caches, 6}, /* ACQUIRE_MEM */
	[0x5e] = {ignore, 4},       /* LOAD_UCONFIG_REG */
	[0x5f] = {ignore, 4},       /* LOAD_SH_REG */
	[0x61] = {ignore, 4, true}, /* LOAD_CONTEXT_REG */
	[0x63] = {ignore, 4},       /* LOAD_SH_REG_INDEX */
	[0x68] = {set_registers, 2},
	[0x69] = {set_registers, 2, true},
	[0x76] = {set_registers, 2},
	[0x79] = {set_registers, 2},
	[0x7a] = {set_registers, 2},
	[0x9b] = {set_registers, 2},
	[0x9f] = {ignore, 4, true}, /* LOAD_CONTEXT_REG_INDEX */
	[0xb8] = {set_pairs, 2, true, SIM_GFX11},
	[0xb9] = {set_packed_pairs, 4, true, SIM_GFX11},
	[0xba] = {set_pairs, 2, false, SIM_GFX11},
	[0xbb] = {set_packed_pairs, 4, false, SIM_GFX11},
	[0xbd] = {set_packed_pairs, 4, false, SIM_GFX11},
	[0xbe] = {set_pairs, 2, false, SIM_GFX12},
};

/* What is wrong with the current packet's header, if anything. */
static const char *find_defect(const struct run *run, const struct packet *packet) {
	if (bits(run->header, 31, 30) != 3 || !packet->execute ||
	    run->gpu->chip.gfx < packet->since)
		return "is unknown";
	if (packet->graphics_only && run->queue->ip != SIM_IP_GFX)
		return "is unknown to a compute ring";
	if (run->count < packet->min_body)
		return "is too short";
	return run->count > run->rest.dwords ? "runs past the end of its buffer" : NULL;
}

static int run_packet(struct run *run) {
	uint64_t address = run->rest.address;
	const struct packet *packet;
	const char *defect;

	if (load(run, address, &run->header, sizeof(run->header), "a command buffer") < 0)
		return -EIO;
	skip(&run->rest, 1);
	if (run->header == TYPE2_PADDING || run->header == ONE_DWORD_NOP)
		return 0;

	packet = &packets[bits(run->header, 15, 8)];
	run->count = bits(run->header, 29, 16) + 1;
	defect = find_defect(run, packet);
	if (defect)
		return gpu_violate(run->gpu, SIM_VIOLATION_HANG,
				   "the packet with header 0x%08x at 0x%" PRIx64 " %s", run->header,
				   address, defect);
	if (load(run, address + 4, run->body, run->count * sizeof(uint32_t), "a command buffer") <
	    0)
		return -EIO;
	skip(&run->rest, run->count);
	run->queue->clock += PACKET_CYCLES;
	return packet->execute(run);
}

int queue_run(struct sim_gpu *gpu, struct queue *queue, struct sim_ib ib) {
	struct run run = {.gpu = gpu, .queue = queue, .rest = ib};
	struct sim_ib caller = {0};

	for (unsigned i = 0; i < MAX_PACKETS; i++) {
		if (run.rest.dwords == 0 && run.nested) {
			run.rest = caller;
			run.nested = false;
		}
		if (run.rest.dwords == 0)
			return 0;
		if (run_packet(&run) < 0)
			return -EIO;
		if (run.call.dwords) {
			caller = run.rest;
			run.rest = run.call;
			run.call.dwords = 0;
			run.nested = true;
		}
	}
	return gpu_violate(gpu, SIM_VIOLATION_HANG, "a chain of indirect buffers does not end");
}
