/* SPDX-License-Identifier: MIT */
/* One engine's tokens for the game's commands. Waves of neighbouring launches overlap, and those on
 * the traced SIMD walk their programs in turns that are left to chance. */

#include <stdio.h>
#include <string.h>

#include "tests/bench/game.h"
#include "tests/support/random.h"
#include "trace/tokens/marker.h"
#include "trace/tokens/token.h"

/* Two shader arrays of four WGPs, each with four SIMDs of 16 slots. */
#define SIMDS 32
#define SIMD_SLOTS 16
#define OTHER_SLOTS ((SIMDS - 1) * SIMD_SLOTS)
#define SAMPLE_CYCLES 4096
#define VMID 2

/* The first `n_running` places are in use. A place is SA, SIMD, WGP and slot, from the low bits up.
 */
struct slots {
	uint16_t places[OTHER_SLOTS];
	unsigned count, n_running;
};

struct engine {
	const struct game *game;
	struct writer *writer;
	/* The dice of `commands` fall alike on all engines. */
	uint64_t random, commands, time, next_sample;
	struct slots traced, others;
	const uint8_t *next_operation[SIMD_SLOTS];
	const struct pipeline *bound;
	uint32_t command_buffer, event;
};

/* A delta of at most `bits` bits, at its place in a token. */
static uint64_t delta(struct engine *engine, unsigned shift, unsigned bits) {
	uint64_t cycles = random_next(&engine->random) >> (64 - bits);

	engine->time += cycles;
	return cycles << shift;
}

static void pass_time(struct engine *engine, uint64_t cycles) {
	if (cycles >= 20)
		put_long(engine->writer, 0x1 | cycles << 12, 48);
	else if (cycles >= 4)
		put(engine->writer, 0x8 | (cycles - 4) << 4, 8);
	else
		return;
	engine->time += cycles;
}

static void sample_clock(struct engine *engine) {
	if (engine->time < engine->next_sample)
		return;
	put_long(engine->writer,
		 0x201 | (GAME_FIRST_TICK + engine->time / GAME_CYCLES_PER_TICK) << 12, 48);
	engine->next_sample = engine->time + SAMPLE_CYCLES;
}

static void put_register(struct engine *engine, uint64_t address, uint64_t value) {
	put_long(engine->writer, 0x9 | delta(engine, 4, 2) | address << 16 | value << 32, 64);
}

static void put_marker(struct engine *engine, const uint32_t *dwords, size_t count) {
	for (size_t i = 0; engine->game->markers && i < count; i++)
		put_register(engine, i % 2 ? REG_USERDATA_3 : REG_USERDATA_2, dwords[i]);
}

#define MARK(engine, ...)                                                                          \
	put_marker(engine, (const uint32_t[]){__VA_ARGS__},                                        \
		   ELEMENTSOF(((const uint32_t[]){__VA_ARGS__})))

static void push_label(struct engine *engine, const char *text) {
	uint32_t dwords[16] = {MARKER_LABEL | MARKER_LABEL_PUSH << 12, ALIGN_UP(strlen(text), 4)};

	strcpy((char *)(dwords + 2), text); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
	put_marker(engine, dwords, 2 + dwords[1] / 4);
}

static void pop_label(struct engine *engine) {
	MARK(engine, MARKER_LABEL | MARKER_LABEL_POP << 12);
}

static uint64_t move_place(struct slots *slots, unsigned from, unsigned to) {
	uint16_t place = TAKE(slots->places[from], slots->places[to]);

	return slots->places[to] = place;
}

static void end_wave(struct engine *engine, struct slots *slots, unsigned index) {
	uint64_t place = move_place(slots, index, --slots->n_running);

	put(engine->writer, 0x15 | delta(engine, 5, 3) | (place & 31) << 8 | place >> 5 << 15, 20);
}

static void end_any_wave(struct engine *engine) {
	end_wave(engine, &engine->others, random_below(&engine->random, engine->others.n_running));
}

static void put_issue(struct engine *engine, uint64_t slot, uint64_t class) {
	put(engine->writer, 0x2 | delta(engine, 4, 2) | slot << 8 | class << 13, 20);
}

static void run_instruction(struct engine *engine) {
	uint64_t dice = random_next(&engine->random);
	unsigned index = (dice >> 32) * engine->traced.n_running >> 32;
	uint64_t slot = engine->traced.places[index] >> 5;
	enum operation operation = *engine->next_operation[slot]++;
	bool taken = (dice & 3) < 2;

	if (operation == END) {
		end_wave(engine, &engine->traced, index);
		return;
	}
	if ((dice >> 4 & 15) == 0 && operation != WAIT)
		put(engine->writer, 0x14 | delta(engine, 5, 2) | 0x100 << slot, 24);
	if (operation == VECTOR)
		put(engine->writer, 0x3 | delta(engine, 3, 2) | slot << 7, 12);
	else if (operation == WAIT)
		put(engine->writer, 0xd | delta(engine, 4, 3) | slot << 7, 12);
	else if (operation == SCALAR || operation == LOAD)
		put_issue(engine, slot, operation == LOAD ? 33 : 0);
	else {
		put_issue(engine, slot, taken ? 3 : 4);
		engine->next_operation[slot] += !taken              ? 0
						: operation == SKIP ? SKIPPED
								    : -LOOPED - 1;
	}
	if ((dice >> 8 & 1) && operation != WAIT)
		put(engine->writer, (operation == LOAD ? 0x8f : 0x8e) | delta(engine, 4, 1), 8);
	if ((dice >> 12 & 15) == 0)
		pass_time(engine, 4 + (dice >> 16 & 15));
}

static void start_wave(struct engine *engine, const struct program *program) {
	static const uint8_t stages[] = {
		[RGP_STAGE_GS] = 2, [RGP_STAGE_PS] = 0, [RGP_STAGE_CS] = 6};
	bool traced =
		random_below(&engine->random, SIMDS) == 0 && engine->traced.n_running < SIMD_SLOTS;
	struct slots *slots = traced ? &engine->traced : &engine->others;
	unsigned edge = slots->n_running++;
	uint64_t place =
		move_place(slots, edge + random_below(&engine->random, slots->count - edge), edge);

	/* A wave32 counts from 96, and one in four is not full. */
	uint64_t threads = 96 + random_below(&engine->random, 128);

	if (traced)
		engine->next_operation[place >> 5] = program->operations;
	put(engine->writer,
	    0x0c | delta(engine, 5, 2) | (place & 31) << 7 | place >> 5 << 13 |
		    stages[program->shader.stage] << 18 | 1 << 24 | MIN(threads, 127) << 25,
	    32);
}

/* The more waves are resident, the sooner one ends. */
static void run_a_little(struct engine *engine) {
	uint64_t dice = random_next(&engine->random);

	for (unsigned i = (dice & 7) * engine->traced.n_running / 2;
	     i > 0 && engine->traced.n_running > 0; i--)
		run_instruction(engine);
	for (unsigned i = 0; i < 2; i++)
		if ((dice >> (8 + 8 * i) & 0xff) < engine->others.n_running)
			end_any_wave(engine);
	pass_time(engine, (dice >> 24 & 31) % 20);
	sample_clock(engine);
}

static void bind_program(struct engine *engine, const struct program *program, unsigned low,
			 unsigned resources) {
	put_register(engine, low, (uint32_t)(program->address >> 8));
	put_register(engine, low + 1, program->address >> 40);
	put_register(engine, resources, 0x602c0000 | (program->shader.resources.vgprs / 8 - 1));
	put_register(engine, resources + 1, 0x18);
}

static void put_context(struct engine *engine, unsigned most) {
	/* Interpolation, blending and the like. */
	for (uint64_t i = random_below(&engine->commands, most + 1); i > 0; i--)
		put_register(engine, 0xa191 + random_below(&engine->commands, 32),
			     (uint32_t)random_next(&engine->commands));
}

static void bind(struct engine *engine, const struct pipeline *pipeline, bool draws) {
	if (TAKE(engine->bound, pipeline) == pipeline)
		return;
	MARK(engine, MARKER_PIPELINE_BIND | !draws << 7 | engine->command_buffer << 8,
	     pipeline->hash, pipeline->hash >> 32);
	if (!draws) {
		bind_program(engine, &pipeline->programs[1], 0x2e0c, 0x2e12);
		for (unsigned i = 0; i < 3; i++)
			put_register(engine, 0x2e07 + i, i == 0 ? 32 : 1);
		return;
	}
	bind_program(engine, &pipeline->programs[0], 0x2cc8, 0x2c8a);
	bind_program(engine, &pipeline->programs[1], 0x2c08, 0x2c0a);
	put_register(engine, 0xa2d5, 1 << 22 | 1 << 13);
	put_register(engine, 0xa1b6, 1 << 15);
	put_context(engine, 16);
}

static void launch(struct engine *engine, const struct command *command) {
	const struct program *programs = command->pipeline->programs;
	bool draws = command->pass->width, labelled = random_below(&engine->commands, 16) == 0;
	uint32_t groups = command->waves * GAME_ENGINES;
	char text[32];

	if (labelled) {
		(void)snprintf(text, sizeof(text), "material %u",
			       (unsigned)(command->pipeline->hash % 1000));
		push_label(engine, text);
	}
	MARK(engine, MARKER_API_CALL | (draws ? 5 : 11) << 7);
	bind(engine, command->pipeline, draws);
	/* Descriptors, push constants and the vertex offset. */
	for (uint64_t i = 2 + random_below(&engine->commands, 6); i > 0; i--)
		put_register(engine, (draws ? 0x2c8c : 0x2e40) + i,
			     (uint32_t)random_next(&engine->commands));
	if (draws) {
		put_context(engine, 1);
		MARK(engine, MARKER_EVENT | 1 << 7, engine->command_buffer, engine->event++);
		put_register(engine, 0xa1fa, (uint32_t)random_next(&engine->commands));
	} else {
		MARK(engine, MARKER_EVENT | MARKER_VULKAN_DISPATCH << 7 | MARKER_EVENT_HAS_SIZES,
		     engine->command_buffer, engine->event++, groups, 1, 1);
		for (unsigned i = 0; i < 3; i++)
			put_register(engine, 0x2e01 + i, i == 0 ? groups : 1);
	}
	put_long(engine->writer,
		 0x71 | VMID << 10 | (draws ? 1 << 18 : 2 << 18 | UINT64_C(0x8045) << 20), 64);
	MARK(engine, MARKER_API_CALL | (draws ? 5 : 11) << 7 | 1 << 27);
	if (labelled)
		pop_label(engine);

	for (uint32_t i = 0; i < command->waves; i++) {
		/* Geometry comes first, and goes on among the pixels. */
		bool geometry = draws && (i == 0 || random_below(&engine->random, 6) == 0);

		start_wave(engine, &programs[!geometry]);
		run_a_little(engine);
	}
}

static void begin_pass(struct engine *engine, const struct command *command) {
	const struct pass *pass = command->pass;
	uint32_t base = 0x100000 + (rgp_hash_bytes(0, pass->name, strlen(pass->name)) & 0xfff000);

	push_label(engine, pass->name);
	if (!pass->width)
		return;
	/* The last pass draws to a swapchain of three images. */
	if (pass->submits && !pass->depth)
		base += command->frame % 3 * 0x100;
	for (unsigned i = 0; i < 4; i++) {
		put_register(engine, 0xa31c + 15 * i, i < pass->colors ? 10 : 0);
		if (i >= pass->colors)
			continue;
		put_register(engine, 0xa318 + 15 * i, base + i);
		put_register(engine, 0xa31d + 15 * i, 0);
		put_register(engine, 0xa3b0 + i, (pass->width - 1) << 14 | (pass->height - 1));
	}
	put_register(engine, 0xa010, pass->depth ? 3 : 0);
	if (pass->depth) {
		put_register(engine, 0xa014, base + 8);
		put_register(engine, 0xa007, (pass->height - 1) << 16 | (pass->width - 1));
	}
	put_register(engine, 0xa082, pass->height << 16 | pass->width);
}

/* A barrier waits for every wave. */
static void end_pass(struct engine *engine) {
	pop_label(engine);
	MARK(engine, MARKER_BARRIER_START | engine->command_buffer << 7, 1);
	put(engine->writer, 0x61 | 0x10 << 18, 24);
	while (engine->traced.n_running + engine->others.n_running > 0) {
		run_a_little(engine);
		if (engine->others.n_running > 0)
			end_any_wave(engine);
	}
	MARK(engine, MARKER_BARRIER_END | engine->command_buffer << 7 | 3U << 29, 0x2c2);
}

static void run_command(struct engine *engine, const struct command *command) {
	pass_time(engine, command->cycle - MIN(command->cycle, engine->time));
	sample_clock(engine);
	switch (command->type) {
	case COMMAND_BEGIN_BUFFER:
		engine->bound = NULL;
		put_register(engine, 0xa0da, VMID);
		MARK(engine, MARKER_COMMAND_BUFFER_START | ++engine->command_buffer << 7, 0x1000, 0,
		     7);
		break;
	case COMMAND_END_BUFFER:
		MARK(engine, MARKER_COMMAND_BUFFER_END | engine->command_buffer << 7, 0x1000, 0);
		/* The kernel's fence. */
		put(engine->writer, 0x61 | 1 << 11 | 0x14 << 18, 24);
		break;
	case COMMAND_BEGIN_PASS:
		begin_pass(engine, command);
		break;
	case COMMAND_END_PASS:
		end_pass(engine);
		break;
	case COMMAND_LAUNCH:
		launch(engine, command);
	}
}

void game_write_stream(const struct game *game, unsigned number, struct writer *writer) {
	struct engine engine = {game, writer, game->seed * GAME_ENGINES + number, game->seed};

	for (unsigned place = 0; place < SIMDS * SIMD_SLOTS; place++) {
		struct slots *slots = place % SIMDS == 0 ? &engine.traced : &engine.others;

		slots->places[slots->count++] = place;
	}
	put_long(writer, 0x68900191, 64);
	FOREACH_ARRAY (command, game->commands, game->n_commands)
		run_command(&engine, command);
	finish(writer);
}
