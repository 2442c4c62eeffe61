/* SPDX-License-Identifier: MIT */
#include "sim/workload/commands.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define DISPATCH_DIRECT 0x15
#define DRAW_INDEX_AUTO 0x2d
#define NUM_INSTANCES 0x2f
#define COPY_DATA 0x40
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
/* COPY_DATA: 64 bits from the GPU's clock to memory, with a confirmation. */
#define COPY_TIMESTAMP (9 | 5 << 8 | 1 << 16 | 1 << 20)
/* These write back and invalidate every cache: CP_COHER_CNTL, and from GFX10 GCR_CNTL. */
#define COHER_ALL_CACHES 0x28c00000
#define GCR_ALL_CACHES 0xc3b1

#define WIDTH 640
#define ROWS_PER_UNIT 6
#define SHADOW_MAP_SIZE 512
#define SWAPCHAIN_IMAGES 3

/* Nothing is rasterised, so the targets lie in the data buffer, one page each. */
enum image {
	IMAGE_NONE,
	IMAGE_SHADOW,
	IMAGE_DEPTH,
	IMAGE_SCENE,
	IMAGE_SWAPCHAIN,
};

/* CB_COLOR0_INFO's FORMAT and NUMBER_TYPE, and DB_Z_INFO's FORMAT. */
#define COLOR_8_8_8_8 10
#define COLOR_16_16_16_16 12
#define NUMBER_SRGB 6
#define NUMBER_FLOAT 7
#define Z_32_FLOAT 3

/* The first colour target and the depth target. GFX8 keeps their sizes in another form. */
static const struct target_registers {
	uint32_t color_base, color_info, color_attrib, color_size, z_info, z_base, z_size;
	unsigned format_shift, width_shift;
} target_registers[GENERATION_COUNT] = {
	[GFX8] = {0x28c60, 0x28c70, 0x28c74, 0, 0x28040, 0x28050, 0, 2, 0},
	[GFX9] = {0x28c60, 0x28c70, 0x28c74, 0x28c68, 0x28038, 0x28050, 0x2801c, 2, 14},
	[GFX10] = {0x28c60, 0x28c70, 0x28c74, 0x28ec0, 0x28040, 0x28050, 0x2801c, 2, 14},
	[GFX11] = {0x28c60, 0x28c70, 0x28c74, 0x28ec0, 0x28040, 0x28050, 0x2801c, 0, 14},
	[GFX12] = {0x28c60, 0x28ec0, 0x28c6c, 0x28c78, 0x28018, 0x28028, 0x28014, 0, 16},
};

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
	unsigned height, frame;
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
	bool lights = shader == SHADER_LIGHT || shader == SHADER_LIGHT_SLOWER;
	unsigned vgprs =
		(lights ? recorder->settings->light_vgprs : 0) ?: shader_info(shader)->vgprs;

	return (vgprs / 4 - 1) | (recorder->settings->generation < GFX10 ? SGPRS_32 : 0) |
	       FLOAT_MODE_DENORMALS;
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
	recorder->commands->n_events++;
}

static void begin_render_pass(struct recorder *recorder, struct size size, unsigned color,
			      enum image depth) {
	enum generation generation = recorder->settings->generation;
	const struct target_registers *registers = &target_registers[generation];
	uint32_t pages = (uint32_t)(recorder->settings->data >> 8), inside = generation >= GFX12;
	uint32_t info = color == IMAGE_SCENE
				? COLOR_16_16_16_16 << registers->format_shift | NUMBER_FLOAT << 8
				: COLOR_8_8_8_8 << registers->format_shift | NUMBER_SRGB << 8;

	SET_CONTEXT(recorder, registers->color_info, color ? info : 0);
	if (color) {
		SET_CONTEXT(recorder, registers->color_base, pages + 16 * color);
		SET_CONTEXT(recorder, registers->color_attrib, 0);
	}
	if (color && registers->color_size)
		SET_CONTEXT(recorder, registers->color_size,
			    (size.width - 1) << registers->width_shift | (size.height - 1));
	SET_CONTEXT(recorder, registers->z_info, depth ? Z_32_FLOAT : 0);
	if (depth)
		SET_CONTEXT(recorder, registers->z_base, pages + 16 * depth);
	if (depth && registers->z_size)
		SET_CONTEXT(recorder, registers->z_size,
			    (size.width - 1) | (size.height - 1) << 16);
	SET_CONTEXT(recorder, PA_SC_WINDOW_SCISSOR_BR,
		    (size.width - inside) | (size.height - inside) << 16);
	recorder->commands->passes[recorder->commands->n_passes++] = size;
}

/* From 0 to 1. Frames that do not vary get the middle. */
static double chance(const struct recorder *recorder) {
	return recorder->settings->random ? erand48(recorder->settings->random) : 0.5;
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
	recorder->commands->n_events++;
}

static void draw_meshes(struct recorder *recorder, double detail) {
	static const unsigned meshes[] = {96, 24, 60, 12, 42, 18}; /* triangles for each unit */

	bind_vertex(recorder, SHADER_SKIN);
	bind_pixel(recorder, SHADER_MATERIAL);
	for (size_t i = 0; i < sizeof(meshes) / sizeof(*meshes); i++)
		if (i == 0 || chance(recorder) < 0.85)
			draw(recorder, (unsigned)(meshes[i] * recorder->settings->compute_units *
						  detail * (0.75 + chance(recorder) / 2)));
	barrier(recorder);
}

static void full_screen_pass(struct recorder *recorder, enum shader shader) {
	dispatch(recorder, shader, WIDTH, recorder->height);
	barrier(recorder);
}

static void light(struct recorder *recorder) {
	const struct workload_settings *settings = recorder->settings;

	dispatch(recorder, settings->slower ? SHADER_LIGHT_SLOWER : SHADER_LIGHT, WIDTH,
		 (unsigned)(recorder->height * (1 + settings->more_light)));
	barrier(recorder);
}

static void shade(struct recorder *recorder) {
	full_screen_pass(recorder, SHADER_OCCLUSION);
	light(recorder);
}

static void record_frame(struct recorder *recorder) {
	struct size screen = {WIDTH, recorder->height};
	unsigned units = recorder->settings->compute_units;

	begin_job(recorder, false);
	dispatch(recorder, SHADER_CULL, 64 * 8 * units, 1);
	barrier(recorder);
	if (recorder->settings->random && chance(recorder) < 0.7) {
		begin_render_pass(recorder, (struct size){SHADOW_MAP_SIZE, SHADOW_MAP_SIZE},
				  IMAGE_NONE, IMAGE_SHADOW);
		draw_meshes(recorder, 0.5);
	}
	begin_render_pass(recorder, screen, IMAGE_SCENE, IMAGE_DEPTH);
	draw_meshes(recorder, 1);

	begin_job(recorder, false);
	if (chance(recorder) < 0.7)
		dispatch(recorder, SHADER_PARTICLES, 128 * 2 * units, 1);
	shade(recorder);

	begin_job(recorder, false);
	if (chance(recorder) < 0.8) {
		full_screen_pass(recorder, SHADER_BLUR);
		full_screen_pass(recorder, SHADER_BLUR);
	}
	begin_render_pass(recorder, screen, IMAGE_SWAPCHAIN + recorder->frame % SWAPCHAIN_IMAGES,
			  IMAGE_NONE);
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
	if (recorder->settings->more_light > 0)
		light(recorder);
}

static struct recorder begin_commands(const struct workload_settings *settings, unsigned frame,
				      struct commands *commands) {
	commands->n_jobs = commands->n_events = commands->n_passes = 0;
	return (struct recorder){
		.settings = settings,
		.commands = commands,
		.frame = frame,
		.height = (settings->compute_units * ROWS_PER_UNIT + 15) / 16 * 16,
	};
}

static void pad_jobs(struct commands *commands) {
	for (struct job *job = commands->jobs; job < commands->jobs + commands->n_jobs; job++)
		while (job->dwords % 8)
			job->packets[job->dwords++] = ONE_DWORD_NOP;
}

void commands_record(const struct workload_settings *settings, unsigned frame,
		     struct commands *ret) {
	struct recorder recorder = begin_commands(settings, frame, ret);

	if (settings->kind == WORKLOAD_FRAME)
		record_frame(&recorder);
	else if (settings->kind == WORKLOAD_COMPUTE)
		record_compute(&recorder);
	else
		record_queues(&recorder);
	pad_jobs(ret);
}

static void stamp(struct recorder *recorder, uint64_t address) {
	PACKET(recorder, COPY_DATA, COPY_TIMESTAMP, 0, 0, (uint32_t)address, address >> 32);
}

void commands_record_lighting(const struct workload_settings *settings, bool compute_queue,
			      uint64_t stamps, struct commands *ret) {
	struct recorder recorder = begin_commands(settings, 0, ret);

	begin_job(&recorder, compute_queue);
	if (stamps)
		stamp(&recorder, stamps);
	light(&recorder);
	if (stamps)
		stamp(&recorder, stamps + sizeof(uint64_t));
	pad_jobs(ret);
}
