/* SPDX-License-Identifier: MIT */
/* Reading the code of launched shaders, at known addresses and by fitting. */

#include <fcntl.h>
#include <gelf.h>
#include <setjmp.h>
#include <stdarg.h>

#include "common/util/io.h"
#include "rgp/code.h"
#include "rgp/read.h"
#include "tests/support/marked.h"
#include "tests/support/sketch.h"

#include <cmocka.h>

#define _cleanup_run_ _cleanup_(run_done)

#define BASE UINT64_C(0x800000100000)
#define SIGN_EXTENSION UINT64_C(0xffff000000000000)
#define ARENA_SIZE (256 * KIB)

#define S_MOVK UINT32_C(0xb0000000)
#define S_WAITCNT UINT32_C(0xbf890000)
#define S_BRANCH UINT32_C(0xbfa00000)
#define S_CBRANCH_EXECZ UINT32_C(0xbfa50000)
#define S_ENDPGM UINT32_C(0xbfb00000)
#define S_CODE_END UINT32_C(0xbf9f0000)
#define EXPORT_COLOUR UINT32_C(0xf8000800)
#define EXPORT_POSITION UINT32_C(0xf80008c0)

static uint32_t arenas[3][ARENA_SIZE / 4];

static int clear_arenas(void **state) {
	memset(arenas, 0, sizeof(arenas));
	return 0;
}

/* A program of `words` instructions that `tag` tells from others. */
static uint32_t *put_program(size_t arena, size_t offset, uint16_t tag, size_t words) {
	uint32_t *code = arenas[arena] + offset / 4;

	for (size_t i = 0; i < words - 1; i++)
		code[i] = S_MOVK | tag;
	code[0] = S_WAITCNT;
	code[words - 1] = S_ENDPGM;
	for (size_t i = 0; i < 5; i++)
		code[words + i] = S_CODE_END;
	return code;
}

static struct code_source source(size_t arena, uint64_t address) {
	return memory_source(address, arenas[arena], ARENA_SIZE);
}

struct run {
	struct rgp_capture *capture, *written;
	struct annotation *annotation;
	const struct annotation_result *result;
	struct rgp_code *code;
};

static void run_done(struct run *run) {
	rgp_code_free(run->code);
	annotation_free(run->annotation);
	rgp_capture_free(run->written);
	rgp_capture_free(run->capture);
}

static struct run scan(struct sketch *sketch) {
	struct run run = {.capture = sketch_finish(sketch)};

	assert_int_equal(annotation_scan(run.capture, &run.annotation, NULL), 0);
	run.result = annotation_result(run.annotation);
	return run;
}

static struct run scan_dispatches(const uint64_t *addresses, size_t count) {
	struct sketch sketch = {0};

	sketch_header(&sketch);
	for (size_t i = 0; i < count; i++)
		sketch_dispatch(&sketch, SKETCH_COMPUTE, addresses[i], 0);
	return scan(&sketch);
}

#define DISPATCHES(...)                                                                            \
	scan_dispatches((uint64_t[]){__VA_ARGS__}, ELEMENTSOF(((uint64_t[]){__VA_ARGS__})))

static void write_and_load(struct run *run) {
	size_t size;
	uint8_t *file = write_annotated(run->annotation, true, &size);

	assert_int_equal(rgp_read(file, size, &run->written, NULL), 0);
	assert_non_null(rgp_capture_keep(run->written, file));
	assert_int_equal(rgp_code_load(run->written, &run->code, NULL), 0);
	assert_int_equal(run->code->n_unreadable, 0);
	assert_int_equal(run->code->n_loaded, run->result->shaders_read);
}

static void read_exact(struct run *run, const struct code_source *sources, size_t count) {
	assert_int_equal(annotation_read_code(run->annotation, sources, count, NULL), 0);
	write_and_load(run);
}

static void fit(struct run *run, size_t n_arenas) {
	struct code_source sources[] = {source(0, 0), source(1, 0), source(2, 0)};

	assert_int_equal(annotation_fit_code(run->annotation, sources, n_arenas, NULL), 0);
	write_and_load(run);
}

static const struct rgp_shader *assert_code(const struct run *run, uint64_t address,
					    const void *code, size_t words) {
	const struct rgp_shader *shader = rgp_code_find(run->code, address);

	assert_non_null(shader);
	assert_int_equal(shader->address, address);
	assert_int_equal(shader->size, words * 4);
	assert_memory_equal(shader->code, code, words * 4);
	return shader;
}

static void assert_missing(const struct run *run, size_t read, const char *reason) {
	assert_int_equal(run->result->shaders_read, read);
	assert_non_null(run->result->missing_code);
	assert_non_null(strstr(run->result->missing_code, reason));
}

static void test_extent(void **state) {
	const uint32_t early_exit[] = {S_CBRANCH_EXECZ | 1, S_ENDPGM, S_MOVK, S_ENDPGM, S_MOVK};
	const uint32_t loop_last[] = {S_CBRANCH_EXECZ | 1, S_ENDPGM, S_BRANCH | 0xfffe, S_MOVK};
	const uint32_t endless[] = {S_MOVK, S_CODE_END, S_ENDPGM};

	assert_int_equal(rgp_shader_extent(GFX11, (const uint8_t *)early_exit, 20), 16);
	assert_int_equal(rgp_shader_extent(GFX11, (const uint8_t *)early_exit, 15), 0);
	assert_int_equal(rgp_shader_extent(GFX11, (const uint8_t *)loop_last, 16), 12);
	assert_int_equal(rgp_shader_extent(GFX11, (const uint8_t *)endless, 12), 0);
	/* FNV-1a's published value, since ids are promised to stay. */
	assert_int_equal(rgp_shader_id(GFX_UNKNOWN, (const uint8_t *)"foobar", 6),
			 0x85944171f73967e8);
}

static void test_exact_ranges(void **state) {
	uint32_t *small = put_program(0, 0x300, 1, 5), *large = put_program(1, 0x1000, 2, 20000);
	_cleanup_run_ struct run run = DISPATCHES(BASE + 0x300, BASE + 0x101000, BASE + 0x300);
	struct code_source sources[] = {source(1, BASE + MIB), source(0, BASE | SIGN_EXTENSION)};

	read_exact(&run, sources, 2);
	assert_null(run.result->missing_code);

	const struct rgp_shader *shader = assert_code(&run, BASE + 0x300, small, 5);
	assert_code(&run, BASE + 0x101000, large, 20000);
	assert_int_equal(shader->resources.vgprs, 32);
	assert_int_equal(shader->resources.lds_bytes, 2048);
	assert_int_equal(shader->resources.wave_size, 64);
	assert_string_equal(shader->target, "gfx1100");

	/* Elsewhere, in another run and by the other route, it is the same shader and pipeline. */
	_cleanup_run_ struct run other = DISPATCHES(0x7300);
	fit(&other, 1);
	assert_int_equal(assert_code(&other, 0x7300, small, 5)->id, shader->id);
	assert_int_equal(other.code->shaders->api_hash, shader->api_hash);
}

static void test_exact_failures(void **state) {
	struct code_source unreadable = memory_source(BASE, NULL, ARENA_SIZE);
	struct code_source twins[] = {source(0, BASE), source(0, BASE & 0xffffff)};

	put_program(0, 0, 1, 5);
	_cleanup_run_ struct run unmapped = DISPATCHES(BASE, BASE + MIB);
	read_exact(&unmapped, twins, 2);
	assert_missing(&unmapped, 1, "no buffer");

	_cleanup_run_ struct run refused = DISPATCHES(BASE);
	read_exact(&refused, &unreadable, 1);
	assert_missing(&refused, 0, "cannot be read");

	_cleanup_run_ struct run freed = DISPATCHES(BASE + 0x100);
	read_exact(&freed, twins, 1);
	assert_missing(&freed, 0, "no whole program");

	_cleanup_run_ struct run partial = DISPATCHES(BASE & 0xffffff);
	read_exact(&partial, twins, 2);
	assert_missing(&partial, 0, "several buffers");
}

static size_t stages_of(const struct run *run, uint64_t address) {
	const struct rgp_shader *const *members;

	return rgp_code_find_pipeline(run->code, rgp_code_find(run->code, address)->api_hash,
				      &members);
}

static void assert_libelf_reads(const struct rgp_code_object *object, size_t n_symbols) {
	_cleanup_free_ char *copy = memcpy(malloc(object->size), object->data, object->size);
	size_t name, description;
	GElf_Ehdr header;
	GElf_Nhdr note;
	GElf_Sym symbol;

	assert_int_not_equal(elf_version(EV_CURRENT), EV_NONE);
	Elf *elf = elf_memory(copy, object->size);
	assert_non_null(gelf_getehdr(elf, &header));
	assert_int_equal(header.e_machine, EM_AMDGPU);
	assert_non_null(gelf_getsym(elf_getdata(elf_getscn(elf, 3), NULL), n_symbols, &symbol));
	assert_string_equal(elf_strptr(elf, header.e_shstrndx, symbol.st_name), "_amdgpu_ps_main");
	assert_true(
		gelf_getnote(elf_getdata(elf_getscn(elf, 4), NULL), 0, &note, &name, &description));
	assert_int_equal(note.n_type, 32);
	elf_end(elf);
}

static void test_stages_of_draws(void **state) {
	struct code_source arena = source(0, BASE);
	struct sketch sketch = {0};

	for (size_t i = 0; i < 64; i++)
		put_program(0, 0x100 * i, i, 3 + i % 7);
	sketch_header(&sketch);
	/* Neighbours; far apart; and two that share a pixel shader. */
	sketch_draw(&sketch, BASE + 0x100, BASE);
	sketch_draw(&sketch, BASE + 0x200, BASE + 0x3000);
	sketch_draw(&sketch, BASE + 0x300, BASE + 0x400);
	sketch_draw(&sketch, BASE + 0x500, BASE + 0x400);

	_cleanup_run_ struct run run = scan(&sketch);
	read_exact(&run, &arena, 1);
	assert_int_equal(run.result->shaders_read, 7);
	assert_int_equal(run.written->n_code_objects, 6);
	assert_int_equal(assert_code(&run, BASE + 0x100, arenas[0] + 0x40, 4)->stage, RGP_STAGE_GS);
	assert_int_equal(assert_code(&run, BASE, arenas[0], 3)->stage, RGP_STAGE_PS);
	for (uint64_t offset = 0; offset <= 0x500; offset += 0x100)
		assert_int_equal(stages_of(&run, BASE + offset), 2);
	assert_libelf_reads(&run.written->code_objects[rgp_code_find(run.code, BASE)->object], 2);
}

static void test_fit_needs_to_be_unique(void **state) {
	uint32_t *first = put_program(0, 0x200, 1, 5), *second = put_program(0, 0x1200, 2, 5);
	uint32_t *third = put_program(0, 0x1300, 3, 5);

	_cleanup_run_ struct run alone = DISPATCHES(BASE + 0x200);
	fit(&alone, 1);
	assert_missing(&alone, 0, "several ways");

	_cleanup_run_ struct run both = DISPATCHES(BASE + 0x200, BASE + 0x1300);
	fit(&both, 1);
	assert_code(&both, BASE + 0x200, first, 5);
	assert_code(&both, BASE + 0x1300, third, 5);

	_cleanup_run_ struct run nowhere = DISPATCHES(BASE + 0x700);
	fit(&nowhere, 1);
	assert_missing(&nowhere, 0, "no memory");

	/* It is no doubt if the other is a pixel shader, or the same code. */
	second[0] = EXPORT_COLOUR;
	_cleanup_run_ struct run compute = DISPATCHES(BASE + 0x200);
	fit(&compute, 1);
	assert_code(&compute, BASE + 0x200, first, 5);

	memcpy(second, first, 20);
	_cleanup_run_ struct run twins = DISPATCHES(BASE + 0x200);
	fit(&twins, 1);
	assert_code(&twins, BASE + 0x200, first, 5);
}

static void test_fit_goes_by_what_a_stage_exports(void **state) {
	uint32_t *vertex = put_program(0, 0, 1, 5), *pixel = put_program(0, 0x100, 2, 5);
	struct sketch sketch = {0};

	/* A page further on, they come the other way round. */
	vertex[1] = put_program(0, 0x1100, 3, 5)[1] = EXPORT_POSITION;
	pixel[1] = put_program(0, 0x1000, 4, 5)[1] = EXPORT_COLOUR;
	sketch_header(&sketch);
	sketch_draw(&sketch, BASE, BASE + 0x100);

	_cleanup_run_ struct run run = scan(&sketch);
	fit(&run, 1);
	assert_code(&run, BASE, vertex, 5);
	assert_code(&run, BASE + 0x100, pixel, 5);
}

/* Each address alone would fit, but the buffer can lie in only one place. */
static void test_fit_refuses_a_contradiction(void **state) {
	put_program(0, 0x200, 1, 5);
	put_program(0, 0x500, 2, 5);

	_cleanup_run_ struct run run = DISPATCHES(BASE + 0x200, BASE + GIB + 0x500);
	fit(&run, 1);
	assert_missing(&run, 0, "several ways");
}

static void test_fit_passes_over_data(void **state) {
	uint32_t *code = put_program(0, 0, 1, ANNOTATION_PROBE_SIZE);
	const float vertices[] = {1.0F, 0.5F, -1.375F, 2.0F};
	unsigned seed = 1;

	for (size_t i = 0; i < ARENA_SIZE / 4; i++) {
		/* The third is also s_endpgm. */
		memcpy(&arenas[1][i], &vertices[i % 4], sizeof(float));
		arenas[2][i] = (uint32_t)rand_r(&seed) << 16 ^ rand_r(&seed);
	}
	_cleanup_run_ struct run run = DISPATCHES(BASE);
	fit(&run, 3);
	assert_code(&run, BASE, code, ANNOTATION_PROBE_SIZE);

	/* As when the driver keeps no mapping of its shaders. */
	memset(arenas[0], 0, sizeof(arenas[0]));
	_cleanup_run_ struct run unmapped = DISPATCHES(BASE);
	fit(&unmapped, 3);
	assert_missing(&unmapped, 0, "no memory");
}

/* Three full arenas side by side, of which a game uses some shaders. Whatever is taken is right. */
static size_t fit_a_game(unsigned seed, unsigned one_in, size_t *ret_launched) {
	uint64_t addresses[3 * ARENA_SIZE / 256];
	uint16_t tag = 0;
	size_t count = 0;

	(void)clear_arenas(NULL);
	for (size_t arena = 0; arena < 3; arena++)
		for (size_t offset = 0, words; offset < ARENA_SIZE - 4 * KIB;
		     offset += ALIGN_UP(4 * words + 20, 256)) {
			words = 3 + rand_r(&seed) % 900;
			put_program(arena, offset, ++tag, words);
			if (rand_r(&seed) % one_in == 0)
				addresses[count++] = BASE + arena * ARENA_SIZE + offset;
		}

	_cleanup_run_ struct run run = scan_dispatches(addresses, count);
	fit(&run, 3);
	for (size_t i = 0; i < run.code->n_shaders; i++) {
		const struct rgp_shader *shader = &run.code->shaders[i];

		assert_memory_equal(shader->code, (uint8_t *)arenas + (shader->address - BASE),
				    shader->size);
	}
	*ret_launched += count;
	return run.result->shaders_read;
}

static void test_fit_is_never_wrong(void **state) {
	size_t launched = 0, found = 0;

	for (unsigned seed = 0; seed < 20; seed++)
		found += fit_a_game(seed, 4, &launched);
	assert_int_equal(found, launched);
	for (unsigned seed = 0; seed < 100; seed++)
		(void)fit_a_game(seed, 20 + seed, &launched);
}

/* RADV's own shaders where it had them, with its program's three launches. */
static void test_fit_in_radvs_arena(void **state) {
	const char *shared = getenv("SQTTD_TEST_SHARED");
	_cleanup_free_ char *file = NULL;
	_cleanup_run_ struct run radv = {0};
	struct sketch sketch = {0};
	char path[4096];
	size_t size;

	if (!shared)
		skip();
	(void)snprintf(path, sizeof(path), "%s/data/radv/25.0.7/navi31/capture.rgp", shared);
	assert_int_equal(read_file_at(AT_FDCWD, path, GIB, &file, &size), 0);
	assert_int_equal(rgp_read(file, size, &radv.capture, NULL), 0);
	assert_int_equal(rgp_code_load(radv.capture, &radv.code, NULL), 0);
	assert_int_equal(radv.code->n_loaded, 3);

	const struct rgp_shader *shaders = radv.code->shaders;
	for (size_t i = 0; i < 3; i++)
		memcpy(arenas[0] + shaders[i].address % ARENA_SIZE / 4, shaders[i].code,
		       shaders[i].size);
	sketch_header(&sketch);
	sketch_dispatch(&sketch, SKETCH_GRAPHICS, shaders[0].address, 1);
	sketch_draw(&sketch, shaders[1].address, shaders[2].address);

	_cleanup_run_ struct run run = scan(&sketch);
	fit(&run, 2);
	assert_int_equal(run.code->n_loaded, 3);
	for (size_t i = 0; i < 3; i++) {
		assert_int_equal(run.code->shaders[i].id, shaders[i].id);
		assert_int_equal(run.code->shaders[i].stage, shaders[i].stage);
		assert_memory_equal(run.code->shaders[i].code, shaders[i].code,
				    run.code->shaders[i].size);
	}
}

int main(void) {
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_extent),
		cmocka_unit_test_setup(test_exact_ranges, clear_arenas),
		cmocka_unit_test_setup(test_exact_failures, clear_arenas),
		cmocka_unit_test_setup(test_stages_of_draws, clear_arenas),
		cmocka_unit_test_setup(test_fit_needs_to_be_unique, clear_arenas),
		cmocka_unit_test_setup(test_fit_goes_by_what_a_stage_exports, clear_arenas),
		cmocka_unit_test_setup(test_fit_refuses_a_contradiction, clear_arenas),
		cmocka_unit_test_setup(test_fit_passes_over_data, clear_arenas),
		cmocka_unit_test(test_fit_is_never_wrong),
		cmocka_unit_test_setup(test_fit_in_radvs_arena, clear_arenas),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
