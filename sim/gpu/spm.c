/* SPDX-License-Identifier: MIT */
#include "sim/gpu/spm.h"

#include <string.h>

#include "sim/gpu/device.h"
#include "sim/gpu/truth.h"

#define COMPUTE_PERFCOUNT_ENABLE 0xb82c
#define CP_PERFMON_CNTL 0x36020
#define SQ_PERFCOUNTER_CTRL 0x36780
#define SQ_PERFCOUNTER_CTRL2 0x36788
#define RLC_SPM_PERFMON_CNTL 0x37200
#define RING_BASE_LO 0x37204
#define RING_BASE_HI 0x37208
#define RING_SIZE 0x3720c
#define RING_WRPTR_GFX11 0x37210
#define SEGMENT_SIZE_GFX11 0x3721c
#define SE3TO0_SEGMENT_SIZE 0x3727c
#define GLB_SEGMENT_SIZE 0x37280

#define SPM_PERFMON_STATE 7, 4 /* in CP_PERFMON_CNTL */
#define SAMPLE_INTERVAL 31, 16 /* in RLC_SPM_PERFMON_CNTL */
#define SPM_MODE 23, 20        /* in a select */
#define SQC_BANK_MASK 15, 12

/* Bit numbers in SQ_PERFCOUNTER_CTRL2. From GFX11 it has a bit for each VMID. */
#define FORCE_EN 0
#define VMID_EN 1

#define LINE_BYTES UINT64_C(32)
#define MIN_INTERVAL 32
#define SHORT_INTERVAL 4096
#define LONG_IDLE_SAMPLES 4096
#define DYING_SAMPLES 100
#define NEAR_SIDE_WGPS_GFX10 3

enum perfmon_state {
	STATE_RESET,
	STATE_COUNT,
	STATE_STOP
};

struct block_info {
	uint8_t id, id_gfx11; /* in a selector */
	uint32_t first_select;
	unsigned n_selects;
};

static const struct block_info blocks[BLOCK_COUNT] = {
	[BLOCK_CPF] = {2, 2, 0x36018, 2},  [BLOCK_GL2C] = {8, 8, 0x36e00, 8},
	[BLOCK_EA] = {11, 11, 0x36800, 2}, [BLOCK_EA_SE] = {19, 19, 0x36880, 2},
	[BLOCK_TA] = {5, 5, 0x36b00, 2},   [BLOCK_TD] = {6, 6, 0x36c00, 2},
	[BLOCK_TCP] = {7, 7, 0x36d00, 4},  [BLOCK_GL1C] = {12, 12, 0x36e80, 2},
	[BLOCK_SQ] = {9, 17, 0x36700, 16},
};

/* The data register follows each. */
static uint32_t muxsel_address_register(enum sim_gfx gfx, bool global) {
	if (gfx >= SIM_GFX11)
		return global ? 0x37220 : 0x37228;
	return global ? 0x37224 : 0x3721c;
}

static unsigned select_count(enum sim_gfx gfx, enum block block) {
	return block == BLOCK_GL2C && gfx < SIM_GFX12 ? 4 : blocks[block].n_selects;
}

/* BLOCK_COUNT if the register is no select. */
static enum block block_of_select(enum sim_gfx gfx, uint32_t reg) {
	enum block block = 0;

	while (block < BLOCK_COUNT &&
	       (reg - blocks[block].first_select) / 4 >= select_count(gfx, block))
		block++;
	return block;
}

bool spm_register_is_banked(enum sim_gfx gfx, uint32_t reg) {
	return block_of_select(gfx, reg) != BLOCK_COUNT ||
	       reg == muxsel_address_register(gfx, false);
}

/* Blocks inside a workgroup processor are addressed by its position beside the SPI. */
static unsigned grbm_instance(enum sim_gfx gfx, struct instance instance) {
	bool per_unit = instance.block >= BLOCK_TA && instance.block <= BLOCK_TCP;
	unsigned wgp = per_unit ? instance.index / 2 : instance.index;
	unsigned unit = per_unit ? instance.index % 2 : 0;

	if (!per_unit && (instance.block != BLOCK_SQ || gfx < SIM_GFX11))
		return instance.index;
	if (gfx == SIM_GFX10 && wgp >= NEAR_SIDE_WGPS_GFX10)
		return unit | (wgp - NEAR_SIDE_WGPS_GFX10) << 2 | 1 << 5;
	return unit | wgp << 2;
}

static uint32_t *selects_of(struct spm *spm, struct instance instance) {
	return spm->selects[instance.block][instance.engine][instance.array][instance.index];
}

static void write_select(struct sim_gpu *gpu, enum block block, uint32_t reg, uint32_t value) {
	enum scope scope = block_scope(block, gpu->chip.gfx);
	uint32_t grbm = gpu_get(gpu, GRBM_GFX_INDEX);
	unsigned number = (reg - blocks[block].first_select) / 4;
	struct instance instance = {.block = block, .index = -1};

	/* CPF alone has SELECT1 before SELECT. */
	number ^= block == BLOCK_CPF;
	while (instance_next(&gpu->chip, &instance))
		if ((scope == SCOPE_GLOBAL || gpu_selects_engine(gpu, instance.engine)) &&
		    (scope != SCOPE_ARRAY || bit(grbm, SA_BROADCAST) ||
		     bits(grbm, SA_INDEX) == instance.array) &&
		    (bit(grbm, INSTANCE_BROADCAST) ||
		     bits(grbm, INSTANCE_INDEX) == grbm_instance(gpu->chip.gfx, instance)))
			selects_of(&gpu->spm, instance)[number] = value;
}

static void write_muxsel(struct muxsel_ram *ram, bool is_data, uint32_t value) {
	if (!is_data)
		ram->address = value;
	else if (ram->address < SPM_SEGMENT_VALUES / 2)
		memcpy(&ram->selectors[(size_t)2 * ram->address++], &value, sizeof(value));
}

/* The SQ of GFX10 streams 32 bits: the low half as an even counter, the high half as the next. */
static bool has_halves(const struct sim_gpu *gpu, struct instance instance) {
	return instance.block == BLOCK_SQ && gpu->chip.gfx < SIM_GFX11;
}

/* The event that a counter of an instance is set to stream, or 0. */
static unsigned selected_event(struct sim_gpu *gpu, struct instance instance, unsigned counter) {
	const uint32_t *selects = selects_of(&gpu->spm, instance);
	size_t module = counter / 4;

	if (instance.block == BLOCK_SQ) {
		unsigned slot = has_halves(gpu, instance) ? counter / 2 : counter;

		if (slot >= BLOCK_MAX_SELECTS || !bits(selects[slot], SPM_MODE) ||
		    !gpu_get(gpu, SQ_PERFCOUNTER_CTRL) ||
		    (gpu->chip.gfx == SIM_GFX10 && !bits(selects[slot], SQC_BANK_MASK)))
			return 0;
		return bits(selects[slot], 8, 0);
	}
	if (module * 2 >= select_count(gpu->chip.gfx, instance.block) ||
	    !bits(selects[module * 2], SPM_MODE))
		return 0;
	return bits(selects[module * 2 + counter % 4 / 2] >> (counter % 2 * 10), 9, 0);
}

static struct spm_source find_counter(struct sim_gpu *gpu, struct instance instance,
				      unsigned counter) {
	unsigned event = selected_event(gpu, instance, counter);

	for (enum metric metric = 0; event && metric < METRIC_COUNT; metric++)
		if (metrics[metric].block == instance.block &&
		    metric_event(metric, gpu->chip.gfx) == event)
			return (struct spm_source){
				.weight = instance_weight(gpu, instance),
				.metric = metric,
				.word = has_halves(gpu, instance) ? counter % 2 : 0,
			};
	return (struct spm_source){0};
}

static struct spm_source find_source(struct sim_gpu *gpu, unsigned segment, unsigned position) {
	uint32_t selector = gpu->spm.rams[segment].selectors[position];
	bool gfx11 = gpu->chip.gfx >= SIM_GFX11, global = segment == SPM_GLOBAL;
	unsigned id = gfx11 ? bits(selector, 15, 11) : bits(selector, global ? 10 : 9, 6);
	struct instance instance = {
		.engine = global ? 0 : segment,
		.array = !global && bit(selector, 10),
		.index = gfx11 ? bits(selector, 9, 5) : bits(selector, 15, 11),
	};

	if (global && (gfx11 ? selector >> 2 == 0xf840 >> 2 : selector == 0xf0f0))
		return (struct spm_source){.word = (gfx11 ? selector : position) % 4,
					   .is_timestamp = true};

	for (; instance.block < BLOCK_COUNT; instance.block++) {
		const struct block_info *info = &blocks[instance.block];

		if (id != (gfx11 ? info->id_gfx11 : info->id) ||
		    global != (block_scope(instance.block, gpu->chip.gfx) == SCOPE_GLOBAL))
			continue;
		if (instance.block == BLOCK_SQ && gfx11) {
			if (instance.index % 2)
				break;
			instance.index /= 2;
		}
		return find_counter(gpu, instance, bits(selector, gfx11 ? 4 : 5, 0));
	}
	return (struct spm_source){0};
}

static void add_segment(struct sim_gpu *gpu, unsigned segment, unsigned lines) {
	struct spm *spm = &gpu->spm;

	for (unsigned i = 0; i < lines * SPM_LINE_VALUES; i++) {
		struct spm_source source = find_source(gpu, segment, i);

		spm->values[spm->n_values] = 0;
		spm->sources[spm->n_values++] = source;
		if (source.is_timestamp)
			spm->timestamp_end = spm->n_values;
	}
}

/* Returns the number of lines that the registers say a sample has. */
static unsigned lay_out_sample(struct sim_gpu *gpu) {
	const struct sim_chip *chip = &gpu->chip;
	uint32_t sizes =
		gpu_get(gpu, chip->gfx >= SIM_GFX11 ? SEGMENT_SIZE_GFX11 : GLB_SEGMENT_SIZE);

	gpu->spm.n_values = gpu->spm.timestamp_end = 0;
	memset(gpu->spm.levels, 0, sizeof(gpu->spm.levels));
	if (chip->gfx < SIM_GFX11) {
		add_segment(gpu, SPM_GLOBAL, bits(sizes, 15, 8));
		for (unsigned engine = 0; engine < 4; engine++)
			add_segment(gpu, engine,
				    gpu_get(gpu, SE3TO0_SEGMENT_SIZE) >> (8 * engine) & 0xff);
		return bits(sizes, 7, 0);
	}
	add_segment(gpu, SPM_GLOBAL, bits(sizes, 23, 16));
	for (unsigned engine = 0; engine < chip->dev_info.num_shader_engines; engine++)
		if (chip->gfx < SIM_GFX12 || sim_chip_engine_is_live(chip, engine))
			add_segment(gpu, engine, bits(sizes, 31, 24));
	return bits(sizes, 15, 0);
}

/* Says why the counters would give nothing of use, or returns NULL. */
static const char *find_obstacle(const struct sim_gpu *gpu, unsigned vmid, unsigned lines) {
	const struct spm *spm = &gpu->spm;

	if (!gpu->host.vmid_is_reserved(gpu->host.userdata, vmid))
		return "on a VMID that is not reserved";
	if (spm->vmid != vmid)
		return "while their ring is written through another VMID";
	if (!gpu->profile_level)
		return "outside a profile power level";
	if (!gpu_perfmon_clock_runs(gpu))
		return "with the perfmon clock off";
	if (spm->interval < MIN_INTERVAL)
		return "with an interval below 32 cycles";
	if (lines == 0 || (size_t)lines * SPM_LINE_VALUES != spm->n_values)
		return "with segment sizes that do not add up";
	if ((spm->base | spm->size) % LINE_BYTES || spm->size < (1 + lines) * LINE_BYTES)
		return "with a ring that is misaligned or holds no sample";
	return NULL;
}

static void start_counting(struct sim_gpu *gpu, const struct queue *queue) {
	struct spm *spm = &gpu->spm;
	const char *obstacle;

	spm->base = (uint64_t)bits(gpu_get(gpu, RING_BASE_HI), 15, 0) << 32 |
		    gpu_get(gpu, RING_BASE_LO);
	spm->size = gpu_get(gpu, RING_SIZE);
	spm->interval = bits(gpu_get(gpu, RLC_SPM_PERFMON_CNTL), SAMPLE_INTERVAL);
	obstacle = find_obstacle(gpu, queue->vmid, lay_out_sample(gpu));
	if (obstacle) {
		(void)gpu_violate(gpu, SIM_VIOLATION_NOTHING, "the counters started %s", obstacle);
		return;
	}
	/* From GFX11 the pointer drifts on from the last run unless it is written. */
	spm->position = gpu->chip.gfx >= SIM_GFX11 ? spm->position % (spm->size - LINE_BYTES) : 0;
	spm->next_sample = queue->clock + spm->interval;
	spm->idle_samples = 0;
	spm->counting = true;
	spm->write_failed = false;
	truth_counting(gpu);
}

static void set_state(struct sim_gpu *gpu, const struct queue *queue, enum perfmon_state state) {
	struct spm *spm = &gpu->spm;

	if (state == STATE_COUNT) {
		if (!spm->counting)
			start_counting(gpu, queue);
		return;
	}
	spm_advance(gpu, queue->clock);
	if (state == STATE_STOP && spm->counting && gpu->chip.gfx < SIM_GFX11)
		(void)gpu_violate(
			gpu, SIM_VIOLATION_NOTHING,
			"the counters were stopped, which can leave the SQ counters of %s "
			"dead until a reboot",
			sim_gfx_name(gpu->chip.gfx));
	spm->counting = false;
	if (state == STATE_RESET)
		spm->window_open = false;
}

void spm_write(struct sim_gpu *gpu, const struct queue *queue, uint32_t reg, uint32_t value) {
	enum sim_gfx gfx = gpu->chip.gfx;
	uint32_t global = muxsel_address_register(gfx, true);
	uint32_t local = muxsel_address_register(gfx, false);
	enum block block = block_of_select(gfx, reg);

	if (gfx < SIM_GFX10)
		return;
	if (block != BLOCK_COUNT)
		write_select(gpu, block, reg, value);
	else if (reg == CP_PERFMON_CNTL)
		set_state(gpu, queue, bits(value, SPM_PERFMON_STATE));
	else if (reg == RING_WRPTR_GFX11 && gfx >= SIM_GFX11 && !gpu->spm.counting)
		gpu->spm.position = value / LINE_BYTES * LINE_BYTES;
	else if (reg == global || reg == global + 4)
		write_muxsel(&gpu->spm.rams[SPM_GLOBAL], reg != global, value);
	else if (reg == local || reg == local + 4)
		for (unsigned engine = 0; engine < SIM_MAX_ENGINES; engine++)
			if (gpu_selects_engine(gpu, engine))
				write_muxsel(&gpu->spm.rams[engine], reg != local, value);
}

void spm_begin_job(struct sim_gpu *gpu, struct queue *queue) {
	if (!(gpu->faults & SIM_FAULT_WINDOW_CLOSES))
		return;
	queue->shader[(COMPUTE_PERFCOUNT_ENABLE - SHADER_BASE) / 4] = 0;
	if (queue->ip == SIM_IP_GFX)
		gpu->spm.window_open = false;
}

void spm_mark_launch(const struct sim_gpu *gpu, struct launch *launch) {
	uint32_t control = gpu_get(gpu, SQ_PERFCOUNTER_CTRL2);
	bool in_mask = gpu->chip.gfx < SIM_GFX11 || bit(control, VMID_EN + launch->vmid);

	launch->counted = launch->stage == STAGE_CS
				  ? bit(queue_get(launch->queue, COMPUTE_PERFCOUNT_ENABLE), 0)
				  : gpu->spm.window_open;
	launch->forced = bit(control, FORCE_EN) && in_mask && !(gpu->faults & SIM_FAULT_NO_FORCE);
}

static void write_ring(struct sim_gpu *gpu, uint64_t offset, const void *data, size_t size) {
	struct spm *spm = &gpu->spm;

	if (!spm->write_failed &&
	    gpu_write(gpu, spm->vmid, spm->base + offset, data, size, "the counter ring") < 0)
		spm->write_failed = true;
}

/* While the levels stay the same, as on an idle GPU, only the timestamp needs to be renewed. */
static void update_values(struct spm *spm, uint64_t timestamp,
			  const uint16_t levels[METRIC_COUNT]) {
	bool same = memcmp(levels, spm->levels, sizeof(spm->levels)) == 0;
	size_t count = same ? spm->timestamp_end : spm->n_values;

	memcpy(spm->levels, levels, sizeof(spm->levels));
	for (size_t i = 0; i < count; i++) {
		const struct spm_source *source = &spm->sources[i];
		uint64_t number = source->is_timestamp
					  ? timestamp
					  : counter_value(levels[source->metric], source->weight);

		spm->values[i] = number >> (16 * source->word);
	}
}

static void write_sample(struct sim_gpu *gpu, uint64_t cycle) {
	struct spm *spm = &gpu->spm;
	uint64_t timestamp = gpu_timestamp(gpu, cycle), room = spm->size - LINE_BYTES;
	size_t size = spm->n_values * sizeof(uint16_t), first = MIN(size, room - spm->position);
	struct levels levels;

	if (gpu->faults & SIM_FAULT_COUNTERS_DIE && spm->position > DYING_SAMPLES * size)
		return;
	counters_measure(gpu, cycle, spm->interval, &levels);
	update_values(spm, timestamp, levels.counted);
	if (!(gpu->faults & SIM_FAULT_COUNTERS_ASTRAY) || spm->position < DYING_SAMPLES * size ||
	    spm->position >= DYING_SAMPLES * size * 2) {
		write_ring(gpu, LINE_BYTES + spm->position, spm->values, first);
		write_ring(gpu, LINE_BYTES, (const char *)spm->values + first, size - first);
	}
	spm->position = (spm->position + size) % room;
	truth_sample(gpu, timestamp, &levels);
	spm->idle_samples = levels.real[BUSY_CYCLES] ? 0 : spm->idle_samples + 1;
}

/* Skips samples that later ones would overwrite. Without that, a short interval outruns the CPU. */
static void skip_overwritten(struct spm *spm, uint64_t cycle) {
	uint64_t size = spm->n_values * sizeof(uint16_t), room = spm->size - LINE_BYTES;
	uint64_t due = (cycle - spm->next_sample) / spm->interval + 1;
	uint64_t skipped = due - MIN(due, DIV_ROUND_UP(room, size));

	spm->next_sample += skipped * spm->interval;
	spm->position = (spm->position + skipped * size) % room;
}

/*
 * Unlike hardware, it leaves a gap where a short interval meets a long idle time. Those zeros would
 * take a whole CPU, delay a driver's next call, and so wrap a ring that hardware would not.
 */
static void skip_idle(struct sim_gpu *gpu, uint64_t cycle) {
	struct spm *spm = &gpu->spm;

	if (spm->interval > SHORT_INTERVAL || spm->idle_samples < LONG_IDLE_SAMPLES)
		return;
	for (const struct launch *launch = gpu->launches; launch; launch = launch->next)
		if (launch->end + spm->interval > spm->next_sample)
			cycle = MIN(cycle, launch->start);
	if (cycle < spm->next_sample)
		return;
	spm->next_sample += ((cycle - spm->next_sample) / spm->interval + 1) * spm->interval;
}

void spm_advance(struct sim_gpu *gpu, uint64_t cycle) {
	struct spm *spm = &gpu->spm;
	bool in_lines = gpu->chip.gfx == SIM_GFX11 || gpu->chip.gfx == SIM_GFX11_5;
	uint32_t pointer;

	if (!spm->counting)
		return;
	skip_idle(gpu, cycle);
	if (spm->next_sample > cycle)
		return;
	skip_overwritten(spm, cycle);
	for (; spm->next_sample <= cycle; skip_idle(gpu, cycle)) {
		write_sample(gpu, spm->next_sample);
		spm->next_sample += spm->interval;
	}
	pointer = spm->position / (in_lines ? LINE_BYTES : 1);
	write_ring(gpu, 0, &pointer, sizeof(pointer));
}
