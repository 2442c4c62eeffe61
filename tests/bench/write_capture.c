/* SPDX-License-Identifier: MIT */
/* write_capture DIRECTORY MIB WORKLOAD [FILE...]
 *
 * Times what the service does between the stop and its answer, and prints the best of several runs
 * as JSON. Leaves the raw capture in DIRECTORY/bench.rgp. WORKLOAD is "waves", "instructions",
 * "real" with GFX11 streams to repeat, or "game" with a file of make_game. */

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/util/io.h"
#include "common/util/json.h"
#include "common/util/text.h"
#include "rgp/code.h"
#include "rgp/describe.h"
#include "rgp/read.h"
#include "tests/support/marked.h"
#include "tests/support/sketch.h"
#include "trace/annotate/raw.h"

#define ENGINES 4
#define RUNS 5
#define BASE UINT64_C(0x800000000000)
#define SHADERS 2000
#define SHADER_SIZE (2 * KIB)

struct bench {
	uint8_t *trace;
	size_t engine_size;
	uint32_t *arena;
	size_t arena_size;
	char path[4096];
	uint64_t launches, shaders, file_size;
};

static void check(bool good, const char *what) {
	if (good)
		return;
	(void)fprintf(stderr, "write_capture: cannot %s\n", what);
	exit(EXIT_FAILURE);
}

/* A launch with the state and the waves of a small draw. */
static void add_launch(struct sketch *sketch, unsigned *seed) {
	uint64_t shader = BASE + rand_r(seed) % (SHADERS / 2) * 2 * SHADER_SIZE;

	for (int i = rand_r(seed) % 12; i > 0; i--)
		sketch_write(sketch, SKETCH_GRAPHICS, 0xa000 + rand_r(seed) % 0x100, rand_r(seed));
	if (rand_r(seed) % 8 == 0)
		sketch_dispatch(sketch, SKETCH_GRAPHICS, shader, 1 + rand_r(seed) % 500);
	else
		sketch_draw(sketch, shader, shader + SHADER_SIZE);
	for (int i = rand_r(seed) % 40; i > 0; i--) {
		sketch_token(sketch,
			     0x0c | 1 << 24 | UINT32_C(64) << 25 | rand_r(seed) % 0x800 << 7, 8);
		sketch_token(sketch, 0x8 | rand_r(seed) % 16 << 4, 2 * (rand_r(seed) % 2));
		sketch_token(sketch, 0x15 | rand_r(seed) % 0x8000 << 5, 5);
	}
	if (rand_r(seed) % 500 == 0)
		sketch_fence(sketch);
}

static void add_instructions(struct sketch *sketch, unsigned *seed) {
	static const struct {
		uint8_t lead, lead_bits, nibbles;
	} shapes[] = {{3, 3, 3}, {3, 3, 3}, {2, 3, 5}, {0xd, 4, 3}, {0xe, 4, 2}, {0x14, 5, 6}};

	for (int i = 0; i < 3000; i++) {
		size_t pick = rand_r(seed) % ELEMENTSOF(shapes);

		sketch_token(sketch,
			     shapes[pick].lead | (uint64_t)rand_r(seed) << shapes[pick].lead_bits,
			     shapes[pick].nibbles);
	}
}

/* Without padding, header and markers, as a busy GPU and an unprepared program would give it. */
static void add_real_stream(struct sketch *sketch, const char *path) {
	_cleanup_free_ char *data = NULL;
	struct token_stream stream;
	struct token_cursor cursor;
	struct token token;
	size_t size;

	check(read_file_at(AT_FDCWD, path, GIB, &data, &size) >= 0, "read a stream");
	blank_markers((uint8_t *)data, size, GFX11);
	token_stream_init(&stream, data, size, GFX11);
	token_cursor_init(&cursor, &stream);
	while (token_next(&cursor, &token))
		if (token.kind != TOKEN_NOP && token.kind != TOKEN_HEADER)
			sketch_token(sketch, token.bits, token.nibbles);
}

static void build_trace(struct bench *bench, const char *workload, char **paths, int n_paths) {
	struct sketch sketch = {0};
	unsigned seed = 1;

	sketch_header(&sketch);
	for (int round = 0; sketch.nibbles / 2 < bench->engine_size; round++) {
		if (n_paths > 0)
			add_real_stream(&sketch, paths[round % n_paths]);
		else
			add_launch(&sketch, &seed);
		if (streq(workload, "instructions"))
			add_instructions(&sketch, &seed);
	}
	bench->trace = realloc(sketch.bytes, ENGINES * bench->engine_size);
	check(bench->trace, "allocate");
	for (size_t i = 1; i < ENGINES; i++)
		memcpy(bench->trace + i * bench->engine_size, bench->trace, bench->engine_size);
}

static void build_arena(struct bench *bench) {
	const size_t words = SHADER_SIZE / 4;

	bench->arena = malloc(bench->arena_size = SHADERS * SHADER_SIZE);
	check(bench->arena, "allocate");
	/* s_movk_i32, and s_endpgm. */
	for (size_t i = 0; i < SHADERS * words; i++)
		bench->arena[i] = i % words < words - 8    ? 0xb0000000 | i / words
				  : i % words == words - 8 ? 0xbfb00000
							   : RGP_END_MARKER;
}

/* Its streams, as far as they fit, and its code where the GPU would have it. */
static void load_game(struct bench *bench, const char *path) {
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = NULL;
	_cleanup_(rgp_code_freep) struct rgp_code *code = NULL;
	size_t size = lseek(fd, 0, SEEK_END);
	void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	check(data != MAP_FAILED && rgp_read(data, size, &capture, NULL) >= 0 &&
		      capture->n_streams == ENGINES && rgp_code_load(capture, &code, NULL) >= 0,
	      "read the game");
	bench->arena_size = code->shaders[code->n_shaders - 1].address - BASE + MIB;
	bench->arena = malloc(bench->arena_size);
	bench->trace = calloc(ENGINES, bench->engine_size);
	check(bench->arena && bench->trace, "allocate");

	for (size_t i = 0; i < bench->arena_size / sizeof(*bench->arena); i++)
		bench->arena[i] = RGP_END_MARKER;
	FOREACH_ARRAY (shader, code->shaders, code->n_shaders)
		memcpy((char *)bench->arena + (shader->address - BASE), shader->code, shader->size);
	for (size_t i = 0; i < ENGINES; i++)
		check(pread(fd, bench->trace + i * bench->engine_size,
			    MIN(bench->engine_size, capture->streams[i].size),
			    (off_t)capture->streams[i].offset) > 0,
		      "read the game");
	(void)munmap(data, size);
}

static struct rgp_capture *new_capture(const struct bench *bench) {
	struct rgp_capture *capture = rgp_capture_new();

	check(capture, "allocate");
	capture->asic.level = GFX11;
	for (unsigned i = 0; i < ENGINES; i++)
		check(rgp_describe_stream(capture, i, 0, false,
					  bench->trace + i * bench->engine_size,
					  bench->engine_size) >= 0,
		      "allocate");
	return capture;
}

static void write_plainly(struct bench *bench, int fd) {
	check(write_all(fd, bench->trace, ENGINES * bench->engine_size) >= 0, "write");
}

static void write_raw(struct bench *bench, int fd) {
	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = new_capture(bench);
	_cleanup_(verdict_done) struct verdict verdict = {0};
	uint64_t size;

	check(raw_write_and_judge(fd, capture, &verdict, NULL, &size, NULL) >= 0, "write");
}

static void write_with_events(struct bench *bench, int fd) {
	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = new_capture(bench);
	_cleanup_(annotation_freep) struct annotation *annotation = NULL;
	struct code_source source = memory_source(BASE, bench->arena, bench->arena_size);

	check(annotation_scan(capture, &annotation, NULL) >= 0 &&
		      annotation_read_code(annotation, &source, 1, NULL) >= 0 &&
		      annotation_write(annotation, fd, true, &bench->file_size, NULL) >= 0,
	      "annotate");

	const struct annotation_result *result = annotation_result(annotation);
	_cleanup_(verdict_done) struct verdict verdict = {0};

	check(verdict_add_streams(&verdict, capture->streams, result->summaries, ENGINES) >= 0,
	      "judge");
	check(!result->unmarked, "insert markers");
	bench->launches = result->draws + result->dispatches;
	bench->shaders = result->shaders_read;
}

static uint64_t measure(struct bench *bench, void (*work)(struct bench *, int)) {
	(void)unlink(bench->path);

	int fd = open(bench->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	uint64_t start = now_ns(CLOCK_MONOTONIC);

	check(fd >= 0, "create the file");
	work(bench, fd);
	check(close(fd) == 0, "close the file");
	return now_ns(CLOCK_MONOTONIC) - start;
}

int main(int argc, char **argv) {
	struct {
		const char *name;
		void (*work)(struct bench *, int);
		uint64_t best;
	} steps[] = {
		{"plain_ns", write_plainly},
		{"events_ns", write_with_events},
		{"raw_ns", write_raw},
	};
	_cleanup_json_ json_object *json = json_object_new_object();
	struct bench bench = {0};
	struct rusage usage;

	check(argc >= 4, "run without DIRECTORY MIB WORKLOAD");
	(void)snprintf(bench.path, sizeof(bench.path), "%s/bench.rgp", argv[1]);
	bench.engine_size = strtoul(argv[2], NULL, 10) * MIB / ENGINES;
	if (streq(argv[3], "game") && argc == 5) {
		load_game(&bench, argv[4]);
	} else {
		build_trace(&bench, argv[3], argv + 4, argc - 4);
		build_arena(&bench);
	}

	/* In turns, so that a slow spell of the machine hits all alike. */
	for (int run = 0; run < RUNS; run++)
		for (size_t i = 0; i < ELEMENTSOF(steps); i++) {
			uint64_t time = measure(&bench, steps[i].work);

			steps[i].best = run == 0 ? time : MIN(time, steps[i].best);
		}

	for (size_t i = 0; i < ELEMENTSOF(steps); i++)
		json_set_u64(json, steps[i].name, steps[i].best);
	(void)getrusage(RUSAGE_SELF, &usage);
	json_set_u64(json, "extra_bytes", usage.ru_maxrss * KIB - ENGINES * bench.engine_size);
	json_set_u64(json, "launches", bench.launches);
	json_set_u64(json, "shaders", bench.shaders);
	json_set_u64(json, "file_bytes", bench.file_size);
	(void)puts(json_text(json));
	free(bench.trace);
	free(bench.arena);
	return EXIT_SUCCESS;
}
