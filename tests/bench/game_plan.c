/* SPDX-License-Identifier: MIT */
/* The game's shaders, and its frames as a list of commands. */

#include "common/util/array.h"
#include "tests/bench/game.h"
#include "tests/support/random.h"

#define FIRST_ADDRESS UINT64_C(0x800000100000)
#define CYCLES_PER_WAVE 70
#define BARRIER_CYCLES 12000
#define FRAME_GAP_CYCLES 600000

static const struct pass passes[] = {
	{"skinning", 120},
	{"culling", 12, .submits = true},
	{"shadow cascade 0", 260, 2048, 2048, .depth = true},
	{"shadow cascade 1", 340, 2048, 2048, .depth = true},
	{"shadow cascade 2", 420, 2048, 2048, .depth = true, .submits = true},
	{"depth", 700, 2560, 1440, .depth = true},
	{"geometry", 1500, 2560, 1440, 4, true, true},
	{"ambient occlusion", 4},
	{"lighting", 24},
	{"transparency", 380, 2560, 1440, 1, true},
	{"bloom", 10, 1280, 720, 1},
	{"tone mapping", 2},
	{"interface", 230, 2560, 1440, 1, .submits = true},
};

static size_t encode(enum operation operation, uint64_t dice, uint32_t *words) {
	uint32_t a = dice & 31, b = dice >> 8 & 31, c = dice >> 16 & 31;

	switch (operation) {
	case VECTOR:
		if (dice >> 24 & 3) {
			/* v_add_f32 or v_mul_f32 */
			words[0] = (dice >> 26 & 1 ? 3 : 8) << 25 | a << 17 | b << 9 | 0x100 | c;
			return 1;
		}
		/* v_fma_f32 */
		words[0] = 0xd6130000 | a;
		words[1] = (0x100 | a) << 18 | (0x100 | b) << 9 | 0x100 | c;
		return 2;
	case LOAD:
		words[0] = 0xdc520000 | c << 2;
		words[1] = a << 24 | 0x7c0000 | b;
		return 2;
	default:
		words[0] = operation == SCALAR ? 0x80000000 | a << 16 | b << 8 | c
			   : operation == WAIT ? 0xbf890000
			   : operation == END  ? 0xbfb00000
					       : 0xbfa20000;
		return 1;
	}
}

static void make_program(struct program *program, enum rgp_stage stage, size_t length,
			 uint64_t *random, uint64_t *address) {
	static const uint8_t mix[] = {VECTOR, VECTOR, VECTOR, VECTOR, VECTOR, SCALAR, WAIT, LOAD};
	uint8_t *operations = must(malloc(length));
	uint32_t *code = must(calloc(2 * length, sizeof(*code)));
	_cleanup_free_ size_t *offsets = must(calloc(length + 1, sizeof(*offsets)));

	for (size_t i = 0; i < length; i++) {
		operations[i] = mix[random_below(random, ELEMENTSOF(mix))];
		if (i % 64 == 20 && i + SKIPPED + 1 < length)
			operations[i] = SKIP;
		if (i % 128 == 62)
			operations[i] = LOOP;
		if (i == length - 1)
			operations[i] = END;
		offsets[i + 1] =
			offsets[i] + encode(operations[i], random_next(random), code + offsets[i]);
	}
	for (size_t i = 0; i < length; i++)
		if (operations[i] == SKIP || operations[i] == LOOP)
			code[offsets[i]] |=
				(uint16_t)(offsets[operations[i] == SKIP ? i + 1 + SKIPPED
									 : i - LOOPED] -
					   offsets[i + 1]);

	*program = (struct program){
		.operations = operations,
		.address = *address,
		.shader = {.stage = stage,
			   .code = (const uint8_t *)code,
			   .size = offsets[length] * sizeof(*code),
			   .resources = {.vgprs = 32 + 8 * random_below(random, 12),
					 .sgprs = 48,
					 .wave_size = 32}},
	};
	*address += ALIGN_UP(program->shader.size, 256);
}

void game_make_pipelines(struct game *game) {
	uint64_t random = 1, address = FIRST_ADDRESS;

	for (size_t i = 0; i < GAME_PIPELINES; i++) {
		struct pipeline *pipeline = &game->pipelines[i];
		bool compute = i < GAME_COMPUTE_PIPELINES;

		pipeline->hash = random_next(&random);
		if (!compute)
			make_program(&pipeline->programs[0], RGP_STAGE_GS,
				     60 + random_below(&random, 160), &random, &address);
		make_program(&pipeline->programs[1], compute ? RGP_STAGE_CS : RGP_STAGE_PS,
			     40 + random_below(&random, 480), &random, &address);
	}
}

struct planner {
	struct game *game;
	struct command next;
	/* The dice of the scene begin anew in every frame. */
	uint64_t scene, random;
	size_t launches;
	/* Every pipeline gets its turn. */
	unsigned turns[2];
};

static void add(struct planner *planner, enum command_type type, uint64_t cycles) {
	struct game *game = planner->game;

	planner->next.type = type;
	*(struct command *)must(ARRAY_PUSH(game->commands, game->n_commands, game->capacity)) =
		planner->next;
	planner->next.cycle += cycles;
}

static const struct pipeline *next_pipeline(struct planner *planner, bool draws) {
	unsigned turn = planner->turns[draws]++;

	return planner->game->pipelines +
	       (draws ? GAME_COMPUTE_PIPELINES + turn % (GAME_PIPELINES - GAME_COMPUTE_PIPELINES)
		      : turn % GAME_COMPUTE_PIPELINES);
}

static void plan_pass(struct planner *planner, const struct pass *pass) {
	struct command *next = &planner->next;

	next->pass = pass;
	add(planner, COMMAND_BEGIN_PASS, 400);
	for (unsigned i = 0; i < pass->events && planner->launches > 0; i++) {
		/* Most launches are small, and one in 16 is large. */
		uint64_t dice = random_next(&planner->scene), mean = planner->game->waves;
		uint64_t waves = dice % 16 ? (dice >> 8) % mean : (dice >> 8) % (mean * 16);

		if (i == 0 || !pass->width || (dice >> 4 & 3))
			next->pipeline = next_pipeline(planner, pass->width);
		if (pass->events > 200 && random_below(&planner->random, 20) == 0)
			continue;
		next->waves = 2 + waves * (90 + random_below(&planner->random, 21)) / 100;
		add(planner, COMMAND_LAUNCH, 200 + next->waves * CYCLES_PER_WAVE);
		planner->launches--;
	}
	add(planner, COMMAND_END_PASS, BARRIER_CYCLES);
}

void game_plan(struct game *game, size_t launches) {
	struct planner planner = {
		game, {.cycle = 10000}, .random = game->seed, .launches = launches};

	for (game->n_commands = 0; planner.launches > 0; planner.next.frame++) {
		planner.scene = planner.turns[0] = planner.turns[1] = 0;
		for (const struct pass *pass = passes; pass < passes + ELEMENTSOF(passes); pass++) {
			planner.next.pass = pass;
			if (pass == passes || pass[-1].submits)
				add(&planner, COMMAND_BEGIN_BUFFER, 2000);
			plan_pass(&planner, pass);
			if (pass->submits)
				add(&planner, COMMAND_END_BUFFER, 20000);
		}
		planner.next.cycle += FRAME_GAP_CYCLES + random_below(&planner.random, 100000);
	}
}
