/* SPDX-License-Identifier: MIT */
#include "sim/gpu/program.h"

#include <inttypes.h>

#include "sim/gpu/device.h"

#define LOOP_TRIPS 8
#define BRANCH_SLOTS 1024

/*
 * Memory answers some 40 times later than on hardware. A GPU is then kept busy by few waves and
 * instructions, which makes traces small and cheap.
 */
#define MEMORY_LATENCY_NS 20000
#define SCALAR_LATENCY 400
#define LDS_LATENCY 120
#define BARRIER_LATENCY 900
#define DRAIN_CYCLES 512

#define MAX_OUTSTANDING 64

/* When the outstanding operations of one queue return, in cycles of waiting since the wave began.
 */
struct returns {
	uint32_t times[MAX_OUTSTANDING];
	unsigned first, end;
};

struct walk {
	struct program program;
	enum sim_gfx gfx;
	uint32_t memory_latency;
	struct returns returns[RETURNS_COUNT];
	uint32_t waited;
	uint32_t pending_store; /* cycles that the end will take */
	uint8_t visits[BRANCH_SLOTS];
};

/* It returns after `latency`, and no sooner than `spacing` after the one before it. */
static void add_return(struct walk *walk, enum queue_of_returns queue, uint32_t latency,
		       uint32_t spacing) {
	struct returns *returns = &walk->returns[queue];
	uint32_t time = walk->waited + latency;

	if (returns->end > returns->first)
		time = MAX(time, returns->times[(returns->end - 1) % MAX_OUTSTANDING] + spacing);
	returns->first += returns->end - returns->first == MAX_OUTSTANDING;
	returns->times[returns->end++ % MAX_OUTSTANDING] = time;
}

static void note_latency(struct walk *walk, enum op op) {
	switch (op) {
	case OP_SMEM:
		add_return(walk, RETURNS_OTHER, SCALAR_LATENCY, 0);
		break;
	case OP_LDS_READ:
	case OP_LDS_WRITE:
		add_return(walk, RETURNS_OTHER, LDS_LATENCY, 0);
		break;
	case OP_BUFFER_READ:
	case OP_GLOBAL_READ:
	case OP_FLAT_READ:
	case OP_IMAGE_SAMPLE:
	case OP_IMAGE_READ:
		/* Loads overlap, but for a little. */
		add_return(walk,
			   op == OP_IMAGE_SAMPLE && walk->gfx == SIM_GFX12 ? RETURNS_SAMPLE
									   : RETURNS_VECTOR,
			   walk->memory_latency, walk->memory_latency / 4);
		break;
	default:
		if (op_is_vector_memory(op) || op == OP_EXPORT)
			walk->pending_store = walk->memory_latency / 4;
		if (op_is_vector_memory(op) && walk->gfx < SIM_GFX10)
			add_return(walk, RETURNS_VECTOR, 0, 0);
	}
}

/* Gives the cycles that a wait takes. */
static uint32_t take_returns(struct walk *walk, uint32_t word) {
	uint32_t before = walk->waited;

	for (enum queue_of_returns queue = 0; queue < RETURNS_COUNT; queue++) {
		struct returns *returns = &walk->returns[queue];
		unsigned left = isa_wait_leaves(walk->gfx, word, queue);

		for (; returns->end - returns->first > left; returns->first++)
			walk->waited =
				MAX(walk->waited, returns->times[returns->first % MAX_OUTSTANDING]);
	}
	return walk->waited - before;
}

static void add_wait(struct program *program, uint32_t cycles) {
	if (cycles > program->longest_wait.length)
		program->longest_wait = (typeof(program->longest_wait)){
			program->n_steps, program->working, program->waiting, cycles};
	program->waiting += cycles;
}

static void add_step(struct walk *walk, enum op op, uint32_t word) {
	/* GFX10 logs a wait when it begins, and the other generations when it ends. */
	bool wait_follows = walk->gfx == SIM_GFX10 || walk->gfx == SIM_GFX10_3;
	struct program *program = &walk->program;
	uint16_t stall = 0;

	if (op_is_vector_memory(op) || op == OP_EXPORT)
		stall = 24 + mix(word, 0) % 96;
	else if (op == OP_TRANSCENDENTAL || op == OP_LDS_READ || op == OP_LDS_WRITE)
		stall = 8 + mix(word, 0) % 16;

	if (op == OP_WAIT && !wait_follows)
		add_wait(program, take_returns(walk, word));
	program->working += stall + 4;
	/* Another wave may have the scalar unit for a cycle. */
	if (op == OP_SALU && walk->gfx >= SIM_GFX10)
		stall = mix(word, 0) % 2;
	program->steps[program->n_steps++] =
		(struct step){program->working, program->waiting, stall, op};

	if (op == OP_WAIT && wait_follows)
		add_wait(program, take_returns(walk, word));
	if (op == OP_BARRIER || op == OP_BARRIER_SIGNAL)
		add_wait(program, BARRIER_LATENCY);
	if (op == OP_BRANCH)
		program->working += 16;
	program->counts[op]++;
	note_latency(walk, op);
}

static bool condition_holds(struct walk *walk, uint64_t address, bool backward) {
	uint8_t *visits = &walk->visits[address / 4 % BRANCH_SLOTS];

	return (++*visits % LOOP_TRIPS != 0) == backward;
}

int program_walk(struct sim_gpu *gpu, unsigned vmid, uint64_t address, struct program *ret) {
	struct walk walk = {
		.program = {.working = 16, .steps = gpu->scratch_steps},
		.gfx = gpu->chip.gfx,
		.memory_latency = gpu_cycles(gpu, MEMORY_LATENCY_NS),
	};
	struct window window = {.vmid = vmid, .what = "shader code"};

	for (unsigned i = 0; i < PROGRAM_MAX_STEPS; i++) {
		uint32_t code[2] = {0};
		struct instruction instruction;
		int16_t offset;

		/* Only the longest encodings have a say in their second dword. */
		if (window_read(gpu, &window, address, &code[0]) < 0 ||
		    (code[0] >> 30 == 3 && window_read(gpu, &window, address + 4, &code[1]) < 0))
			return -EIO;
		instruction = isa_decode(gpu->chip.gfx, code);
		if (instruction.op == OP_ILLEGAL)
			return gpu_violate(
				gpu, SIM_VIOLATION_HANG,
				"a wave met the illegal instruction 0x%08x at 0x%" PRIx64, code[0],
				address);
		if (instruction.op == OP_END || instruction.op == OP_JUMP)
			break;

		offset = (int16_t)bits(code[0], 15, 0);
		if (instruction.op == OP_CONDITIONAL && condition_holds(&walk, address, offset < 0))
			instruction.op = OP_BRANCH;
		if (instruction.op != OP_SILENT)
			add_step(&walk, instruction.op, code[0]);
		walk.program.hash = mix(walk.program.hash, code[0]);
		address += UINT64_C(4) * instruction.dwords;
		if (instruction.op == OP_BRANCH)
			address += INT64_C(4) * offset;
	}
	walk.program.working += 4;
	add_wait(&walk.program, walk.pending_store + DRAIN_CYCLES);
	*ret = walk.program;
	return 0;
}
