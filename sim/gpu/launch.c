/* SPDX-License-Identifier: MIT */
#include "sim/gpu/launch.h"

#include <stdlib.h>
#include <string.h>

#include "sim/gpu/device.h"

#define COMPUTE_DIM_X 0xb804
#define COMPUTE_START_X 0xb810
#define COMPUTE_NUM_THREAD_X 0xb81c
#define PA_SC_WINDOW_SCISSOR_BR 0x28208
#define SPI_PS_IN_CONTROL(gfx) ((gfx) == SIM_GFX12 ? 0x28640 : 0x286d8)
#define VGT_SHADER_STAGES_EN(gfx) ((gfx) == SIM_GFX12 ? 0x28a98 : 0x28b54)
#define VGT_NUM_INDICES 0x30930
#define VGT_NUM_INSTANCES 0x30934

/* PGM_RSRC1 and PGM_RSRC2 */
#define VGPRS 5, 0
#define WGP_MODE 29
#define LDS_SIZE 23, 15
/* COMPUTE_DISPATCH_INITIATOR */
#define COMPUTE_SHADER_EN 0
#define FORCE_START_AT_000 2
#define USE_THREAD_DIMENSIONS 5
#define CS_W32_EN 15
/* VGT_SHADER_STAGES_EN and SPI_PS_IN_CONTROL */
#define PRIMGEN_EN 13
#define GS_W32_EN 22
#define VS_W32_EN 23
#define PS_W32_EN 15

#define LAUNCH_LATENCY 256
#define MAX_WAVES (UINT64_C(1) << 32)
#define UNIT_LDS_BYTES 65536
#define PIXELS_PER_TRIANGLE 16

struct shader_registers {
	uint32_t low, high, resources;
};

static const struct shader_registers compute_shader = {0xb830, 0xb834, 0xb848};
static const struct shader_registers pixel_shader = {0xb020, 0xb024, 0xb028};
static const struct shader_registers vertex_shader = {0xb120, 0xb124, 0xb128};
static const struct shader_registers primitive_shader = {0xb320, 0xb324, 0xb228};
static const struct shader_registers primitive_shader_gfx12 = {0xb224, 0xb218, 0xb228};

static unsigned slots_per_simd(const struct sim_chip *chip) {
	return chip->gfx == SIM_GFX8    ? 8
	       : chip->gfx == SIM_GFX9  ? 10
	       : chip->gfx == SIM_GFX10 ? 20
					: 16;
}

static unsigned vgprs_per_simd(const struct sim_chip *chip) {
	return chip->gfx < SIM_GFX10 ? 256 : MAX(chip->dev_info.num_shader_visible_vgprs, 1024);
}

/* RDNA counts in registers of 32 threads, of which a wave64 needs two for one. */
static unsigned vgprs_per_wave(const struct sim_chip *chip, uint32_t resources) {
	unsigned blocks = bits(resources, VGPRS) + 1;
	unsigned step = chip->gfx == SIM_GFX10 ? 8 : vgprs_per_simd(chip) / 64;

	return chip->gfx < SIM_GFX10 ? blocks * 4 : DIV_ROUND_UP(blocks * 8, step) * step;
}

/* A workgroup stays whole within a compute unit, or in WGP mode within two, and shares its LDS. */
static unsigned slots_for_groups(const struct sim_chip *chip, const struct launch *launch,
				 unsigned slots, uint32_t resources, uint32_t resources2) {
	bool rdna = chip->gfx >= SIM_GFX10, wgp_mode = rdna && bit(resources, WGP_MODE);
	unsigned simds = rdna && !wgp_mode ? 2 : 4, lds_bytes = bits(resources2, LDS_SIZE) * 512;
	unsigned groups = slots * simds / launch->group_waves;

	if (lds_bytes > 0)
		groups = MIN(groups, (wgp_mode ? 2 : 1) * UNIT_LDS_BYTES / lds_bytes);
	return MAX(groups * launch->group_waves / simds, 1);
}

static void set_slots(const struct sim_gpu *gpu, struct launch *launch, uint32_t slots) {
	uint64_t room = (uint64_t)__builtin_popcount(slots) * gpu->n_units * SIMDS_PER_UNIT;

	launch->slots = slots;
	launch->n_resident = MIN(room, launch->n_waves);
	launch->end = launch->start + (uint64_t)launch->n_resident * WAVE_SPACING +
		      DIV_ROUND_UP(launch->n_waves, launch->n_resident) * launch->period +
		      jitter_limit(launch);
	launch->launched = launch->end - launch->period;
	if (launch->n_waves == launch->n_resident)
		launch->launched -= jitter_limit(launch);
}

/*
 * Finds slots and registers that no other launch holds meanwhile. It starts with as few as half of
 * the slots that it wants; otherwise it waits.
 */
static void find_room(struct sim_gpu *gpu, struct launch *launch, unsigned wanted, unsigned vgprs) {
	const uint32_t all = (UINT32_C(1) << slots_per_simd(&gpu->chip)) - 1;
	const unsigned total = vgprs_per_simd(&gpu->chip);

	set_slots(gpu, launch, lowest_bits(all, wanted));
	for (;;) {
		uint64_t first_end = UINT64_MAX, end = launch->end;
		uint32_t available = all;
		unsigned used = 0;

		for (const struct launch *other = gpu->launches; other; other = other->next)
			if (other->start < end && other->end > launch->start) {
				available &= ~other->slots;
				used = MIN(used + other->vgprs, total);
				first_end = MIN(first_end, other->end);
			}
		available = lowest_bits(available, MIN(wanted, (total - used) / vgprs));

		if ((unsigned)__builtin_popcount(available) * 2 < wanted) {
			launch->start = first_end;
			set_slots(gpu, launch, lowest_bits(all, wanted));
			continue;
		}
		set_slots(gpu, launch, available);
		if (launch->end <= end)
			break;
	}
	launch->vgprs = __builtin_popcount(launch->slots) * vgprs;
}

static void schedule(struct sim_gpu *gpu, struct launch *launch, uint32_t resources,
		     uint32_t resources2) {
	const struct sim_chip *chip = &gpu->chip;
	unsigned vgprs = vgprs_per_wave(chip, resources);
	uint64_t wanted = DIV_ROUND_UP(launch->n_waves, (uint64_t)gpu->n_units * SIMDS_PER_UNIT);
	unsigned fit = MIN(slots_per_simd(chip), vgprs_per_simd(chip) / vgprs);
	uint32_t waiting = launch->program.waiting;

	if (launch->stage == STAGE_CS)
		fit = slots_for_groups(chip, launch, fit, resources, resources2);

	/* No two runs of a shader take quite the same time. */
	launch->seed = mix(launch->program.hash, gpu->n_launches++);
	launch->period =
		launch->program.working + waiting + launch->seed % (waiting / 48) + WAVE_GAP;
	find_room(gpu, launch, MIN(wanted, fit), vgprs);
}

static int add_launch(struct sim_gpu *gpu, struct queue *queue, const struct launch *draft,
		      const struct shader_registers *shader) {
	uint64_t address = (uint64_t)bits(queue_get(queue, shader->high), 7, 0) << 40 |
			   (uint64_t)queue_get(queue, shader->low) << 8;
	struct program program;
	struct launch *launch;
	size_t steps_size;

	if (program_walk(gpu, queue->vmid, address, &program) < 0)
		return -EIO;
	if (draft->n_waves > MAX_WAVES)
		return gpu_violate(gpu, SIM_VIOLATION_HANG,
				   "a launch of over 2^32 waves would not end in time");

	steps_size = program.n_steps * sizeof(struct step);
	launch = malloc(sizeof(*launch) + steps_size);
	if (!launch)
		return gpu_out_of_memory(gpu);
	*launch = *draft;
	launch->queue = queue;
	launch->vmid = queue->vmid;
	launch->program = program;
	launch->program.steps = memcpy(launch + 1, program.steps, steps_size);
	launch->address = address;
	spm_mark_launch(gpu, launch);
	schedule(gpu, launch, queue_get(queue, shader->resources),
		 queue_get(queue, shader->resources + 4));

	launch->next = gpu->launches;
	gpu->launches = launch;
	queue->clock = launch->launched + 1;
	queue->idle_at = MAX(queue->idle_at, launch->end);
	sqtt_log_launch(gpu, queue, launch);
	return 0;
}

int launch_dispatch(struct sim_gpu *gpu, struct queue *queue, const uint32_t size[3],
		    uint32_t initiator) {
	bool from_origin = bit(initiator, FORCE_START_AT_000),
	     in_threads = bit(initiator, USE_THREAD_DIMENSIONS);
	struct launch launch = {
		.stage = STAGE_CS,
		.wave32 = gpu->chip.gfx >= SIM_GFX10 && bit(initiator, CS_W32_EN),
	};
	uint64_t threads = 1, n_groups = 1;
	uint32_t *groups = launch.groups;

	for (unsigned i = 0; i < 3; i++) {
		uint32_t local = bits(queue_get(queue, COMPUTE_NUM_THREAD_X + 4 * i), 12, 0);
		uint32_t first = from_origin ? 0 : queue_get(queue, COMPUTE_START_X + 4 * i);

		groups[i] = in_threads && local ? DIV_ROUND_UP((uint64_t)size[i], local) : size[i];
		groups[i] -= MIN(first, groups[i]);
		threads *= local;
		n_groups = MIN(n_groups * groups[i], MAX_WAVES + 1);
		/* Only the graphics ring shows the size in the trace. */
		if (queue->ip == SIM_IP_GFX)
			sqtt_log_register(gpu, queue, COMPUTE_DIM_X + 4 * i, size[i]);
	}
	sqtt_log_initiator(gpu, queue, TOKEN_DISPATCH, initiator);
	if (!bit(initiator, COMPUTE_SHADER_EN) || n_groups == 0)
		return 0;
	if (threads == 0 || threads > 1024)
		return gpu_violate(gpu, SIM_VIOLATION_HANG,
				   "a dispatch has workgroups of %llu threads, not 1 to 1024",
				   (unsigned long long)threads);

	launch.group_threads = threads;
	launch.group_waves = DIV_ROUND_UP(launch.group_threads, wave_size(&launch));
	launch.n_waves = n_groups * launch.group_waves;
	launch.start = queue->clock + LAUNCH_LATENCY;
	return add_launch(gpu, queue, &launch, &compute_shader);
}

static int launch_stage(struct sim_gpu *gpu, struct queue *queue, enum stage stage, bool wave32,
			const struct shader_registers *shader, uint64_t threads) {
	struct launch launch = {
		.stage = stage,
		.wave32 = wave32 && gpu->chip.gfx >= SIM_GFX10,
		.group_waves = 1,
		.start = queue->clock + LAUNCH_LATENCY,
	};

	/* A stage without a shader has the address 0. */
	if (threads == 0 || queue_get(queue, shader->low) == 0)
		return 0;
	launch.group_threads = MIN(threads, wave_size(&launch));
	launch.n_waves = DIV_ROUND_UP(threads, wave_size(&launch));
	return add_launch(gpu, queue, &launch, shader);
}

/* Nothing is rasterised: one or two triangles fill the scissor, and more are taken to be small. */
static uint64_t covered_pixels(enum sim_gfx gfx, const struct queue *queue, uint64_t vertices) {
	/* From GFX12, the corner lies inside the scissor. */
	uint32_t corner = queue_get(queue, PA_SC_WINDOW_SCISSOR_BR), inside = gfx >= SIM_GFX12;
	uint64_t area = (uint64_t)(bits(corner, 14, 0) + inside) * (bits(corner, 30, 16) + inside);

	return vertices >= 3 && vertices <= 6 ? area
					      : MIN(area, vertices / 3 * PIXELS_PER_TRIANGLE);
}

int launch_draw(struct sim_gpu *gpu, struct queue *queue, uint32_t vertices, uint32_t initiator) {
	enum sim_gfx gfx = gpu->chip.gfx;
	uint32_t stages = queue_get(queue, VGT_SHADER_STAGES_EN(gfx));
	uint32_t pixel_control = queue_get(queue, SPI_PS_IN_CONTROL(gfx));
	uint64_t total = (uint64_t)vertices * MAX(queue->instances, 1);
	int r;

	sqtt_log_register(gpu, queue, VGT_NUM_INSTANCES, MAX(queue->instances, 1));
	sqtt_log_register(gpu, queue, VGT_NUM_INDICES, vertices);
	sqtt_log_initiator(gpu, queue, TOKEN_DRAW, initiator);

	if (gfx >= SIM_GFX11 || (gfx >= SIM_GFX10 && bit(stages, PRIMGEN_EN)))
		r = launch_stage(gpu, queue, STAGE_GS, bit(stages, GS_W32_EN),
				 gfx == SIM_GFX12 ? &primitive_shader_gfx12 : &primitive_shader,
				 total);
	else
		r = launch_stage(gpu, queue, STAGE_VS, bit(stages, VS_W32_EN), &vertex_shader,
				 total);
	if (r < 0)
		return r;
	return launch_stage(gpu, queue, STAGE_PS, bit(pixel_control, PS_W32_EN), &pixel_shader,
			    covered_pixels(gfx, queue, total));
}

void launches_retire(struct sim_gpu *gpu, uint64_t cycle) {
	struct launch **link = &gpu->launches;

	while (*link) {
		struct launch *launch = *link;

		if (launch->end < cycle) {
			*link = launch->next;
			free(launch);
		} else {
			link = &launch->next;
		}
	}
}
