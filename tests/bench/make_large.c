/* SPDX-License-Identifier: MIT */
/* Writes the large captures of bench_read.py: make_large OUT BYTES ENGINES RECIPE, with one of
 *
 *   real FILE.rgp...   real streams without their padding, over and over
 *   repeat FILE.sqtt   one real GFX9 stream, its clock running on
 *   instructions       seeded GFX11 waves that walk a loop
 *   waves              the same without instruction tokens */

#include <err.h>
#include <fcntl.h>

#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "rgp/code.h"
#include "rgp/read.h"
#include "rgp/write.h"
#include "tests/bench/writer.h"
#include "tests/support/random.h"
#include "trace/tokens/token.h"

#define LOAD_ADDRESS UINT64_C(0x800000100000)
#define LOOP_LENGTH 400
#define TRACED_SLOTS 16
/* Two shader arrays of four WGPs, each with four SIMDs of 16 slots. */
#define SLOTS 512
#define WAVES_PER_DISPATCH 2048

struct recipe {
	uint64_t bytes_per_engine;
	void (*write)(const struct recipe *recipe, size_t engine, struct writer *writer);
	struct rgp_capture **sources;
	size_t n_sources, sources_capacity;
	struct token_stream stream;
	bool instructions;
	uint8_t program[LOOP_LENGTH];
};

static void copy_tokens(struct writer *writer, const struct token_stream *stream, uint64_t later) {
	struct token_cursor cursor;
	struct token token;

	token_cursor_init(&cursor, stream);
	while (token_next(&cursor, &token)) {
		if (token.kind == TOKEN_NOP)
			continue;
		if (token.kind == TOKEN_TIMESTAMP)
			token.bits += later << stream->format->stamp.shift;
		put_long(writer, token.bits, MIN(token.nibbles, 16) * 4);
		if (token.nibbles > 16)
			put(writer, token_stream_bits(stream, token.position + 16),
			    (token.nibbles - 16) * 4);
	}
}

/* Every engine takes the same sources in turn, and stops after the same one. */
static void write_real(const struct recipe *recipe, size_t engine, struct writer *writer) {
	static size_t rounds;

	for (size_t i = 0; engine == 0 ? writer->written < recipe->bytes_per_engine : i < rounds;
	     i++) {
		const struct rgp_capture *source = recipe->sources[i % recipe->n_sources];
		const struct rgp_stream *bytes = &source->streams[(engine + 1) % source->n_streams];
		struct token_stream stream;

		token_stream_init(&stream, bytes->data, bytes->size, bytes->level);
		copy_tokens(writer, &stream, 0);
		rounds = MAX(rounds, i + 1);
	}
}

static void write_repeated(const struct recipe *recipe, size_t engine, struct writer *writer) {
	struct token_cursor cursor;
	struct token token;

	token_cursor_init(&cursor, &recipe->stream);
	while (token_next(&cursor, &token))
		;
	for (uint64_t later = 0; writer->written < recipe->bytes_per_engine; later += cursor.time)
		copy_tokens(writer, &recipe->stream, later);
}

enum operation {
	VECTOR,
	SCALAR,
	WAIT,
	LOAD,
	BRANCH,
};

struct seeded_engine {
	struct writer *writer;
	uint64_t random, time, next_sample, started;
	/* The first `n_running` are in use. */
	uint16_t slots[SLOTS];
	unsigned n_running;
	/* By slot of the traced SIMD: 1 more than the next instruction's index, or 0. */
	uint16_t next[TRACED_SLOTS];
};

static uint64_t delta(struct seeded_engine *engine, unsigned bound) {
	uint64_t cycles = random_below(&engine->random, bound);

	engine->time += cycles;
	return cycles;
}

static void put_dispatch(struct seeded_engine *engine) {
	static const uint32_t writes[][2] = {
		{0x0c, (uint32_t)(LOAD_ADDRESS >> 8)},
		{0x0d, LOAD_ADDRESS >> 40},
		{0x12, 0x602c0002},
		{0x13, 6},
		{0x07, 64},
		{0x08, 1},
		{0x09, 1},
		{0x01, WAVES_PER_DISPATCH},
		{0x02, 1},
		{0x03, 1},
	};

	for (size_t i = 0; i < ELEMENTSOF(writes); i++)
		put_long(engine->writer,
			 0x9 | (REG_COMPUTE_BASE + (uint64_t)writes[i][0]) << 16 |
				 (uint64_t)writes[i][1] << 32,
			 64);
	put_long(engine->writer, 0x71 | 2 << 18 | UINT64_C(0x8045) << 20, 64);
}

/* A place is its SA, SIMD, WGP and slot, from the low bits up. */
static void put_start(struct seeded_engine *engine, uint64_t place) {
	if (engine->started++ % WAVES_PER_DISPATCH == 0)
		put_dispatch(engine);
	put(engine->writer,
	    0x0c | delta(engine, 4) << 5 | (place & 31) << 7 | place >> 5 << 13 |
		    UINT64_C(0x3fc6) << 18,
	    32);
}

static void put_end(struct seeded_engine *engine, uint64_t place) {
	put(engine->writer, 0x15 | delta(engine, 8) << 5 | (place & 31) << 8 | place >> 5 << 15,
	    20);
}

/* Starts or ends a wave on any SIMD but the traced one, by the toss of a coin. */
static void put_wave(struct seeded_engine *engine) {
	const unsigned count = SLOTS - TRACED_SLOTS;
	bool start = engine->n_running == 0 ||
		     (engine->n_running < count && random_below(&engine->random, 2));
	unsigned edge = start ? engine->n_running++ : --engine->n_running;
	unsigned chosen = start ? edge + random_below(&engine->random, count - edge)
				: random_below(&engine->random, edge + 1);
	uint16_t place = TAKE(engine->slots[chosen], engine->slots[edge]);

	engine->slots[edge] = place;
	(start ? put_start : put_end)(engine, place);
}

static void put_issue(struct seeded_engine *engine, uint64_t slot, uint64_t class) {
	put(engine->writer, 0x2 | delta(engine, 8) << 4 | slot << 8 | class << 13, 20);
}

static void put_instruction(struct seeded_engine *engine, const struct recipe *recipe) {
	uint64_t dice = random_next(&engine->random), slot = dice % TRACED_SLOTS;
	struct writer *writer = engine->writer;

	if (engine->next[slot] == 0) {
		put_start(engine, slot << 5);
		engine->next[slot] = 1;
	}
	if ((dice >> 8 & 15) == 0)
		put(writer, 0x14 | delta(engine, 8) << 5 | 0x100 << slot, 24);

	enum operation operation = recipe->program[engine->next[slot]++ - 1];
	if (operation == VECTOR)
		put(writer, 0x3 | delta(engine, 8) << 3 | slot << 7, 12);
	else if (operation == WAIT)
		put(writer, 0xd | delta(engine, 8) << 4 | slot << 7, 12);
	else if (operation != BRANCH)
		put_issue(engine, slot, operation == LOAD ? 33 : 0);
	else if ((engine->next[slot] = (dice >> 12 & 3) != 0))
		put_issue(engine, slot, 3);
	else {
		put_issue(engine, slot, 4);
		put_end(engine, slot << 5);
	}

	if ((dice >> 16 & 1) && operation != WAIT)
		put(writer, (operation == LOAD ? 0x8f : 0x8e) | delta(engine, 4) << 4, 8);
	if ((dice >> 20 & 7) == 0) {
		put(writer, 0x8 | delta(engine, 16) << 4, 8);
		engine->time += 4;
	}
}

static void write_seeded(const struct recipe *recipe, size_t number, struct writer *writer) {
	struct seeded_engine engine = {.writer = writer, .random = number + 1};

	for (unsigned place = 0, count = 0; place < SLOTS; place++)
		if ((place & 31) != 0)
			engine.slots[count++] = place;
	put_long(writer, 0x68900191, 64);

	/* Whole dispatches, and as many on each engine. */
	static uint64_t waves;
	while (number == 0 ? writer->written < recipe->bytes_per_engine : engine.started < waves) {
		if (engine.time >= engine.next_sample) {
			put_long(writer, 0x201 | engine.time / 25 << 12, 48);
			engine.next_sample += 4096;
		}
		if (recipe->instructions && random_below(&engine.random, 32) != 0)
			put_instruction(&engine, recipe);
		else
			put_wave(&engine);
	}
	waves = engine.started;
}

static void add_program(struct rgp_capture *capture, struct recipe *recipe) {
	static const uint8_t mix[] = {VECTOR, VECTOR, VECTOR, VECTOR, VECTOR, SCALAR, WAIT, LOAD};
	static const uint32_t words[] = {0x06000501, 0x80000201, 0xbf890000, 0xdc520000};
	struct rgp_hash hash = {1, 1};
	uint32_t code[2 * LOOP_LENGTH + 1], count = 0;
	uint64_t random = 0;
	uint8_t *elf;
	size_t size;

	for (unsigned i = 0; i < LOOP_LENGTH - 1; i++) {
		recipe->program[i] = mix[random_below(&random, ELEMENTSOF(mix))];
		code[count++] = words[recipe->program[i]];
		if (recipe->program[i] == LOAD)
			code[count++] = 1;
	}
	recipe->program[LOOP_LENGTH - 1] = BRANCH;
	code[count] = 0xbfa20000 | (uint16_t)~count;
	code[count + 1] = 0xbfb00000;

	struct rgp_shader shader = {
		.stage = RGP_STAGE_CS,
		.code = (const uint8_t *)code,
		.size = (count + 2) * sizeof(*code),
		.resources = {.vgprs = 24, .sgprs = 16, .wave_size = 32},
	};
	if (rgp_elf_build(GFX11, hash, &shader, 1, &elf, &size) < 0)
		errx(1, "cannot pack the code");
	capture->code_objects = must(calloc(1, sizeof(*capture->code_objects)));
	capture->loader_events = must(calloc(1, sizeof(*capture->loader_events)));
	capture->correlations = must(calloc(1, sizeof(*capture->correlations)));
	capture->n_code_objects = capture->n_loader_events = capture->n_correlations = 1;
	*capture->code_objects =
		(struct rgp_code_object){must(rgp_capture_keep(capture, elf)), size, hash};
	*capture->loader_events = (struct rgp_loader_event){.address = LOAD_ADDRESS, .hash = hash};
	*capture->correlations = (struct rgp_correlation){1, hash, "loop"};
}

static const void *read_whole(struct rgp_capture *capture, const char *path, size_t *ret_size) {
	char *data;

	if (read_file_at(AT_FDCWD, path, GIB, &data, ret_size) < 0)
		errx(1, "cannot read %s", path);
	return must(rgp_capture_keep(capture, data));
}

#define APPEND_ALL(to, from, array, count)                                                         \
	(to)->array = must(                                                                        \
		reallocarray((to)->array, (to)->count + (from)->count + 1, sizeof(*(to)->array))); \
	for (size_t i_ = 0; i_ < (from)->count; i_++)                                              \
		(to)->array[(to)->count++] = (from)->array[i_];

static void add_source(struct rgp_capture *capture, struct recipe *recipe, const char *path) {
	struct rgp_capture **source =
		must(ARRAY_PUSH(recipe->sources, recipe->n_sources, recipe->sources_capacity));
	size_t size;
	const void *data = read_whole(capture, path, &size);

	if (rgp_read(data, size, source, NULL) < 0 || (*source)->n_streams == 0)
		errx(1, "%s is no capture", path);
	capture->asic = (*source)->asic;
	APPEND_ALL(capture, *source, code_objects, n_code_objects)
	APPEND_ALL(capture, *source, loader_events, n_loader_events)
	APPEND_ALL(capture, *source, correlations, n_correlations)
}

static void choose_recipe(struct rgp_capture *capture, struct recipe *recipe, const char *name,
			  char **files) {
	if (streq(name, "real") && *files) {
		recipe->write = write_real;
		while (*files)
			add_source(capture, recipe, *files++);
	} else if (streq(name, "repeat") && *files) {
		size_t size;
		const void *data = read_whole(capture, *files, &size);

		recipe->write = write_repeated;
		capture->asic.level = GFX9;
		token_stream_init(&recipe->stream, data, size, GFX9);
	} else if (streq(name, "instructions") || streq(name, "waves")) {
		recipe->write = write_seeded;
		recipe->instructions = streq(name, "instructions");
		add_program(capture, recipe);
	} else
		errx(2, "no such recipe");
}

static void produce(void *userdata, size_t index, struct rgp_sink *sink) {
	const struct recipe *recipe = userdata;
	struct writer writer = {.sink = sink};

	recipe->write(recipe, index, &writer);
	finish(&writer);
}

int main(int argc, char **argv) {
	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = must(rgp_capture_new());
	uint32_t engines = argc > 4 ? strtoul(argv[3], NULL, 10) : 0;
	struct error error;

	if (engines == 0)
		errx(2, "usage: make_large OUT BYTES ENGINES RECIPE [FILE...]");
	capture->api = (struct rgp_api){.present = true, .type = RGP_API_VULKAN};
	capture->asic = benchmark_asic(engines);

	/* A stream of a round size would pass for a full buffer. */
	struct recipe recipe = {.bytes_per_engine =
					strtoull(argv[2], NULL, 10) / engines / 100 * 101};
	choose_recipe(capture, &recipe, argv[4], argv + 5);
	capture->streams = must(calloc(engines, sizeof(*capture->streams)));
	for (uint32_t i = 0; i < engines; i++)
		capture->streams[capture->n_streams++] =
			(struct rgp_stream){i, capture->asic.level, MAX(recipe.stream.unit, 0)};

	_cleanup_close_ int fd = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (fd < 0)
		err(1, "%s", argv[1]);
	if (rgp_write(fd, capture, &(struct rgp_stream_source){produce, &recipe}, NULL, &error) < 0)
		errx(1, "%s", error.message);
	for (size_t i = 0; i < recipe.n_sources; i++)
		rgp_capture_free(recipe.sources[i]);
	free(recipe.sources);
	return 0;
}
