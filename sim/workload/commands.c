/* SPDX-License-Identifier: MIT */
#include "sim/workload/commands.h"

#include <assert.h>
#include <string.h>

#define DISPATCH_DIRECT 0x15
#define DRAW_INDEX_AUTO 0x2d
#define NUM_INSTANCES 0x2f
#define EVENT_WRITE 0x46
#define ACQUIRE_MEM 0x58
#define SET_CONTEXT_REG 0x69
#define SET_SH_REG 0x76
#define ONE_DWORD_NOP 0xffff1000

#define EVENT_INDEX(index) ((index) << 8)
#define CS_PARTIAL_FLUSH (7 | EVENT_INDEX(4))
#define PS_PARTIAL_FLUSH (16 | EVENT_INDEX(4))
#define PERFCOUNTER_START 23

#define SPI_SHADER_PGM_LO_PS 0xb020
#define COMPUTE_NUM_THREAD_X 0xb81c
#define COMPUTE_PERFCOUNT_ENABLE 0xb82c
#define COMPUTE_PGM_LO 0xb830
#define COMPUTE_PGM_RSRC1 0xb848
#define COMPUTE_USER_DATA_0 0xb900
#define PA_SC_WINDOW_SCISSOR_BR 0x28208

#define WGP_MODE (1 << 29)
#define FLOAT_MODE_DENORMALS (0xc0 << 12)
#define SGPRS_32 (3 << 6)
#define TWO_USER_SGPRS (2 << 1)
#define TGID_XY_EN (3 << 7)
#define LDS_SIZE(bytes) ((bytes) / 512 << 15)
#define COMPUTE_SHADER_EN (1 << 0)
#define FORCE_START_AT_000 (1 << 2)
#define ORDER_MODE (1 << 6)
#define AUTO_INDEX 2
/* These write back and invalidate every cache: CP_COHER_CNTL, and from GFX10 GCR_CNTL. */
#define COHER_ALL_CACHES 0x28c00000
#define GCR_ALL_CACHES 0xc3b1

#define WIDTH 640
#define ROWS_PER_UNIT 6

/* The stage that runs vertex shaders: VS before GFX10, and from then on the primitive shader. */
static const struct vertex_stage {
	uint32_t low, high, resources, stages_register, stages;
} vertex_stages[GENERATION_COUNT] = {
	[GFX8... GFX9] = {0xb120, 0xb124, 0xb128, 0x28b54, 0},
	[GFX10... GFX11] = {0xb320, 0xb324, 0xb228, 0x28b54, 0x12010},
	[GFX12] = {0xb224, 0xb218, 0xb228, 0x28a98, 0x4000000},
};

struct recorder {
	const struct workload_settings *settings;
	struct commands *commands;
	struct job *job;
	unsigned height;
};

static void emit(struct recorder *recorder, unsigned opcode, const uint32_t *body, uint32_t count) {
	struct job *job = recorder->job;

	assert(job->dwords + 1 + count + 8 <= JOB_MAX_DWORDS);
	job->packets[job->dwords] = 3U << 30 | (count - 1) << 16 | opcode << 8;
	memcpy(&job->packets[job->dwords + 1], body, count * sizeof(*body));
	job->dwords += 1 + count;
}

#define PACKET(recorder, opcode, ...)                                                              \
	emit(recorder, opcode, (const uint32_t[]){__VA_ARGS__},                                    \
	     sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))
#define SET_SHADER(recorder, reg, ...) PACKET(recorder, SET_SH_REG, ((reg)-0xb000) / 4, __VA_ARGS__)
#define SET_CONTEXT(recorder, reg, ...)                                                            \
	PACKET(recorder, SET_CONTEXT_REG, ((reg)-0x28000) / 4, __VA_ARGS__)

/* Like RADV, it sets the high bits of shader addresses once for a command buffer. */
static void begin_job(struct recorder *recorder, bool compute_queue) {
	const struct workload_settings *settings = recorder->settings;
	const struct vertex_stage *vertex = &vertex_stages[settings->generation];
	uint32_t high = settings->shaders[0] >> 40 & 0xff;

	recorder->job = &recorder->commands->jobs[recorder->commands->n_jobs++];
	*recorder->job =
		(struct job){.compute_queue = compute_queue || settings->compute_queue_only};
	SET_SHADER(recorder, COMPUTE_PGM_LO + 4, high);
	if (settings->uncounted)
		SET_SHADER(recorder, COMPUTE_PERFCOUNT_ENABLE, 0);
	if (settings->reopens)
		SET_SHADER(recorder, COMPUTE_PERFCOUNT_ENABLE, 1);
	if (recorder->job->compute_queue)
		return;
	if (settings->reopens)
		PACKET(recorder, EVENT_WRITE, PERFCOUNTER_START);
	SET_SHADER(recorder, vertex->high, high);
	SET_SHADER(recorder, SPI_SHADER_PGM_LO_PS + 4, high);
	SET_CONTEXT(recorder, vertex->stages_register, vertex->stages);
	SET_CONTEXT(recorder, PA_SC_WINDOW_SCISSOR_BR, WIDTH | recorder->height << 16);
	/* SPI_PS_IN_CONTROL: wave64 */
	SET_CONTEXT(recorder, settings->generation == GFX12 ? 0x28640 : 0x286d8, 0);
}

static void barrier(struct recorder *recorder) {
	if (!recorder->job->compute_queue)
		PACKET(recorder, EVENT_WRITE, PS_PARTIAL_FLUSH);
	PACKET(recorder, EVENT_WRITE, CS_PARTIAL_FLUSH);
	if (recorder->settings->generation >= GFX10)
		PACKET(recorder, ACQUIRE_MEM, 0, UINT32_MAX, 0xffffff, 0, 0, 10, GCR_ALL_CACHES);
	else
		PACKET(recorder, ACQUIRE_MEM, COHER_ALL_CACHES, UINT32_MAX, 0xff, 0, 0, 10);
}

static uint32_t low_address(const struct recorder *recorder, enum shader shader) {
	return (uint32_t)(recorder->settings->shaders[shader] >> 8);
}

/* PGM_RSRC1 of a wave64 shader: its VGPRs, before GFX10 its SGPRs, and the float mode. */
static uint32_t resources(const struct recorder *recorder, enum shader shader) {
	return (shader_info(shader)->vgprs / 4 - 1) |
	       (recorder->settings->generation < GFX10 ? SGPRS_32 : 0) | FLOAT_MODE_DENORMALS;
}

/* One thread for each of `width` by `height` items. */
static void dispatch(struct recorder *recorder, enum shader shader, unsigned width,
		     unsigned height) {
	const struct shader_info *info = shader_info(shader);
	uint32_t mode = recorder->settings->generation >= GFX10 ? WGP_MODE : 0;
	uint64_t data = recorder->settings->data;

	SET_SHADER(recorder, COMPUTE_PGM_LO, low_address(recorder, shader));
	SET_SHADER(recorder, COMPUTE_PGM_RSRC1, resources(recorder, shader) | mode,
		   TWO_USER_SGPRS | TGID_XY_EN | LDS_SIZE(info->lds_bytes));
	SET_SHADER(recorder, COMPUTE_NUM_THREAD_X, info->width, info->height, 1);
	SET_SHADER(recorder, COMPUTE_USER_DATA_0, (uint32_t)data, data >> 32);
	PACKET(recorder, DISPATCH_DIRECT, width / info->width, height / info->height, 1,
	       COMPUTE_SHADER_EN | FORCE_START_AT_000 | ORDER_MODE);
}

static void bind_vertex(struct recorder *recorder, enum shader shader) {
	const struct vertex_stage *vertex = &vertex_stages[recorder->settings->generation];

	SET_SHADER(recorder, vertex->low, low_address(recorder, shader));
	SET_SHADER(recorder, vertex->resources, resources(recorder, shader), TWO_USER_SGPRS);
}

static void bind_pixel(struct recorder *recorder, enum shader shader) {
	SET_SHADER(recorder, SPI_SHADER_PGM_LO_PS, low_address(recorder, shader));
	SET_SHADER(recorder, SPI_SHADER_PGM_LO_PS + 8, resources(recorder, shader), TWO_USER_SGPRS);
}

static void draw(struct recorder *recorder, unsigned triangles) {
	PACKET(recorder, NUM_INSTANCES, 1);
	PACKET(recorder, DRAW_INDEX_AUTO, 3 * triangles, AUTO_INDEX);
}

static void full_screen_pass(struct recorder *recorder, enum shader shader) {
	dispatch(recorder, shader, WIDTH, recorder->height);
	barrier(recorder);
}

static void shade(struct recorder *recorder) {
	full_screen_pass(recorder, SHADER_OCCLUSION);
	full_screen_pass(recorder, recorder->settings->slower ? SHADER_LIGHT_SLOWER : SHADER_LIGHT);
}

static void record_frame(struct recorder *recorder) {
	static const unsigned meshes[] = {96, 24, 60, 12, 42, 18}; /* triangles for each unit */
	unsigned units = recorder->settings->compute_units;

	begin_job(recorder, false);
	dispatch(recorder, SHADER_CULL, 64 * 8 * units, 1);
	barrier(recorder);
	bind_vertex(recorder, SHADER_SKIN);
	bind_pixel(recorder, SHADER_MATERIAL);
	for (size_t i = 0; i < sizeof(meshes) / sizeof(*meshes); i++)
		draw(recorder, meshes[i] * units);
	barrier(recorder);

	begin_job(recorder, false);
	dispatch(recorder, SHADER_PARTICLES, 128 * 2 * units, 1);
	shade(recorder);

	begin_job(recorder, false);
	full_screen_pass(recorder, SHADER_BLUR);
	full_screen_pass(recorder, SHADER_BLUR);
	bind_vertex(recorder, SHADER_FULL_SCREEN);
	bind_pixel(recorder, SHADER_TONE_MAP);
	draw(recorder, 1);
}

static void record_compute(struct recorder *recorder) {
	begin_job(recorder, false);
	shade(recorder);
	full_screen_pass(recorder, SHADER_BLUR);
}

/* Every dispatch has a size of its own, by which its place in the order can be told. */
static void record_queues(struct recorder *recorder) {
	unsigned groups = 2 * recorder->settings->compute_units;

	for (unsigned i = 0; i < MAX_JOBS; i++) {
		begin_job(recorder, i % 2);
		dispatch(recorder, SHADER_CULL, 64 * groups++, 1);
		barrier(recorder);
		dispatch(recorder, SHADER_PARTICLES, 128 * groups++, 1);
	}
}

void commands_record(const struct workload_settings *settings, struct commands *ret) {
	struct recorder recorder = {
		.settings = settings,
		.commands = ret,
		.height = (settings->compute_units * ROWS_PER_UNIT + 15) / 16 * 16,
	};

	ret->n_jobs = 0;
	if (settings->kind == WORKLOAD_FRAME)
		record_frame(&recorder);
	else if (settings->kind == WORKLOAD_COMPUTE)
		record_compute(&recorder);
	else
		record_queues(&recorder);

	for (struct job *job = ret->jobs; job < ret->jobs + ret->n_jobs; job++)
		while (job->dwords % 8)
			job->packets[job->dwords++] = ONE_DWORD_NOP;
}
