/* SPDX-License-Identifier: MIT */
#include "spm/layout.h"

#include <strings.h>

#include "common/util/array.h"
#include "common/util/units.h"
#include "spm/block.h"

#define RLC_SPM_PERFMON_CNTL 0x37200
#define RLC_SPM_RING_BASE_LO 0x37204
#define RLC_SPM_RING_BASE_HI 0x37208
#define RLC_SPM_RING_SIZE 0x3720c
#define RLC_SPM_ACCUM_MODE 0x3726c
#define GFX10_SEGMENT_SIZE 0x37210
#define GFX10_SE3TO0_SEGMENT_SIZE 0x3727c
#define GFX10_GLB_SEGMENT_SIZE 0x37280
#define GFX11_RING_WRPTR 0x37210
#define GFX11_SEGMENT_SIZE 0x3721c

/* A segment's size has 8 bits. */
#define MAX_LINES 255
#define TIMESTAMP_SLOTS 4

/* A scaled interval aims at this many samples. Its ceiling keeps a count of cycles from reaching
 * that of a 16-bit counter. */
#define WANTED_SAMPLES 4096
#define MIN_SCALED_INTERVAL 4096
#define MAX_SCALED_INTERVAL 61440
/* The stop waits its turn behind the target's work. The ring has room for a usual wait, and for a
 * long one as far as that stays cheap. */
#define USUAL_STOP_WAIT (50 * NSEC_PER_MSEC)
#define LONG_STOP_WAIT (2 * NSEC_PER_SEC)
#define CHEAP_RING_SIZE (64 * MIB)
#define ASSUMED_PEAK_HZ UINT64_C(1600000000)

static const struct generation {
	uint32_t global_ram, engine_ram; /* an address register, followed by the data port */
	uint16_t timestamp, timestamp_step;
	bool pads_engines, has_fused_segments;
	unsigned max_engines, max_sample_lines;
} gfx10 = {0x37224, 0x3721c, 0xf0f0, 0, false, false, 4, MAX_LINES},
  gfx11 = {0x37220, 0x37228, 0xf840, 1, true, true, CHIP_MAX_ENGINES, UINT16_MAX},
  gfx12 = {0x37220, 0x37228, 0xf840, 1, true, false, CHIP_MAX_ENGINES, UINT16_MAX},
  *const generations[GFX_LEVEL_COUNT] = {
	  [GFX10] = &gfx10,   [GFX10_3] = &gfx10, [GFX11] = &gfx11,
	  [GFX11_5] = &gfx11, [GFX12] = &gfx12,
};

/* Even counters of a block can reach only the even lines of a segment, and odd ones the odd. */
struct segment {
	uint16_t selectors[MAX_LINES * SPM_LINE_SLOTS];
	unsigned used[2]; /* even and odd slots */
	unsigned lines, first_slot;
};

struct selection {
	const struct block *block;
	unsigned events[BLOCK_MAX_COUNTERS];
	unsigned count;
};

struct spm_layout {
	struct sqtt_counters counters; /* first, so that emit_setup() can find the rest */
	const struct chip *chip;
	const struct generation *generation;
	struct selection *selections;
	size_t n_selections, selections_capacity;
	struct segment global, engines[CHIP_MAX_ENGINES];
	unsigned longest_engine;
	struct spm_ring_format format;
	size_t taps_capacity;
	uint64_t needed_ring;
};

static int choose_event(struct spm_layout *layout, struct spm_event event, struct error *error) {
	const char *name = spm_block_name(event.block);
	struct selection *selection = NULL;

	for (size_t i = 0; i < layout->n_selections; i++)
		if (layout->selections[i].block->id == event.block)
			selection = &layout->selections[i];
	if (!selection)
		return error_set(error, -EINVAL, "block %s cannot be sampled on %s", name,
				 gfx_level_name(layout->chip->level));
	if (event.event > block_max_event(selection->block))
		return error_set(error, -EINVAL, "block %s has no event 0x%x; its last is 0x%x",
				 name, event.event, block_max_event(selection->block));

	for (unsigned i = 0; i < selection->count; i++)
		if (selection->events[i] == event.event)
			return 0;
	if (selection->count == selection->block->counters)
		return error_set(error, -ENOSPC,
				 "block %s is full: it counts %u events at a time, and 0x%x would "
				 "be one more",
				 name, selection->count, event.event);
	selection->events[selection->count++] = event.event;
	return 0;
}

static int choose_events(struct spm_layout *layout, const struct spm_request *request,
			 struct error *error) {
	enum gfx_level level = layout->chip->level;
	struct spm_event event;
	int r;

	for (const struct block *b = block_next(level, NULL); b; b = block_next(level, b)) {
		struct selection *selection = ARRAY_PUSH(layout->selections, layout->n_selections,
							 layout->selections_capacity);

		if (!selection)
			return error_oom(error);
		selection->block = b;
	}
	SPM_FOREACH (id, request->counters) {
		r = spm_counter_event(id, level, &event) ? choose_event(layout, event, error) : 0;
		if (r < 0)
			return r;
	}
	FOREACH_ARRAY (numbered, request->events.list, request->events.count) {
		r = choose_event(layout, *numbered, error);
		if (r < 0)
			return r;
	}
	return 0;
}

/* Gives the slot within the segment. One past its end is counted but not stored. */
static unsigned segment_add(struct segment *segment, unsigned odd, uint16_t selector) {
	unsigned index = segment->used[odd]++;
	unsigned line = index / SPM_LINE_SLOTS * 2 + odd;
	unsigned slot = line * SPM_LINE_SLOTS + index % SPM_LINE_SLOTS;

	segment->lines = MAX(segment->lines, line + 1);
	if (line < MAX_LINES)
		segment->selectors[slot] = selector;
	return slot;
}

static struct segment *segment_of(struct spm_layout *layout,
				  const struct block_instance *instance) {
	return instance->global ? &layout->global : &layout->engines[instance->se];
}

static void place_counter(struct spm_layout *layout, const struct block *block,
			  const struct block_instance *instance, unsigned index,
			  struct spm_tap *tap) {
	struct segment *segment = segment_of(layout, instance);
	enum gfx_level level = layout->chip->level;
	bool wide = block->selects == SELECTS_SQ_32;
	unsigned counter = wide ? 2 * index : index;

	tap->slot =
		segment->first_slot +
		segment_add(segment, counter % 2, block_selector(level, block, instance, counter));
	if (wide)
		tap->high_slot = segment->first_slot +
				 segment_add(segment, 1,
					     block_selector(level, block, instance, counter + 1));
}

/* Fills the segments and the taps from scratch. */
static int place_counters(struct spm_layout *layout, struct error *error) {
	struct block_instance instances[BLOCK_MAX_INSTANCES];
	struct spm_ring_format *format = &layout->format;

	format->n_taps = 0;
	memset(layout->global.used, 0, sizeof(layout->global.used));
	for (unsigned se = 0; se < CHIP_MAX_ENGINES; se++)
		memset(layout->engines[se].used, 0, sizeof(layout->engines[se].used));
	for (unsigned i = 0; i < TIMESTAMP_SLOTS; i++)
		segment_add(&layout->global, 0,
			    layout->generation->timestamp + i * layout->generation->timestamp_step);

	for (size_t s = 0; s < layout->n_selections; s++) {
		const struct selection *selection = &layout->selections[s];
		unsigned count = block_instances(layout->chip, selection->block, instances);

		for (unsigned e = 0; e < selection->count; e++)
			for (unsigned i = 0; i < count; i++) {
				struct spm_tap *tap = ARRAY_PUSH(format->taps, format->n_taps,
								 layout->taps_capacity);

				if (!tap)
					return error_oom(error);
				*tap = (struct spm_tap){selection->block->id, i,
							selection->events[e]};
				place_counter(layout, selection->block, &instances[i], e, tap);
			}
	}
	return 0;
}

/* Puts the segments, whose lengths are now known, one after the other. */
static int join_segments(struct spm_layout *layout, struct error *error) {
	const struct generation *generation = layout->generation;
	const struct chip *chip = layout->chip;
	unsigned lines = layout->global.lines;

	for (unsigned se = 0; se < chip->engines; se++)
		layout->longest_engine = MAX(layout->longest_engine, layout->engines[se].lines);
	for (unsigned se = 0; se < chip->engines; se++) {
		struct segment *segment = &layout->engines[se];

		if (generation->pads_engines &&
		    (generation->has_fused_segments || chip->active_engines >> se & 1))
			segment->lines = layout->longest_engine;
		segment->first_slot = lines * SPM_LINE_SLOTS;
		lines += segment->lines;
	}

	if (lines > generation->max_sample_lines ||
	    MAX(layout->global.lines, layout->longest_engine) > MAX_LINES)
		return error_set(error, -ENOSPC,
				 "block RLC is full: a sample of %u lines is too long; choose "
				 "fewer counters",
				 lines);
	layout->format.sample_size = (size_t)lines * SPM_LINE_SIZE;
	return 0;
}

/* Some kernels give no peak clock for Van Gogh. */
static uint64_t peak_hz(const struct chip *chip) {
	return chip->max_shader_hz ?: ASSUMED_PEAK_HZ;
}

static double cycles_in(const struct chip *chip, uint64_t ns) {
	return (double)ns * (double)peak_hz(chip) / (double)NSEC_PER_SEC;
}

static void size_ring(struct spm_layout *layout, const struct spm_request *request) {
	struct spm_ring_format *format = &layout->format;
	/* A clock can boost past what the kernel calls its peak. */
	uint64_t window = request->window_ns + request->window_ns / 8;
	double usual = cycles_in(layout->chip, window + USUAL_STOP_WAIT);
	double longest = cycles_in(layout->chip, window + LONG_STOP_WAIT);

	format->interval = request->interval;
	if (format->interval == 0) {
		uint32_t scaled =
			CLAMP(usual / WANTED_SAMPLES, MIN_SCALED_INTERVAL, MAX_SCALED_INTERVAL);

		format->interval = ALIGN_UP(scaled, MIN_SCALED_INTERVAL);
	}

	double per_cycle = (double)format->sample_size / format->interval;
	double wanted = MAX(usual * per_cycle, MIN(longest * per_cycle, (double)CHEAP_RING_SIZE));
	uint64_t limit = MIN(request->max_ring_size ?: SPM_DEFAULT_MAX_RING_SIZE, UINT32_MAX);
	uint64_t size = MIN(wanted, (double)(limit - MIN(limit, SPM_LINE_SIZE)));

	layout->needed_ring =
		SPM_LINE_SIZE + MAX((uint64_t)(usual / format->interval), 2) * format->sample_size;
	format->capacity = MAX(size / format->sample_size, 2);
	layout->counters.ring_size = SPM_LINE_SIZE + format->capacity * format->sample_size;
}

static void emit_ring(const struct spm_layout *layout, struct pm4 *pm4, uint64_t va) {
	uint64_t last_sample = va + layout->counters.ring_size - layout->format.sample_size;

	/* The write pointer, and the timestamp that shows a wrap. */
	pm4_store(pm4, va, 0);
	pm4_store(pm4, last_sample, 0);
	pm4_store(pm4, last_sample + sizeof(uint32_t), 0);

	pm4_set_uconfig(pm4, RLC_SPM_PERFMON_CNTL, layout->format.interval << 16);
	pm4_set_uconfig(pm4, RLC_SPM_RING_BASE_LO, va);
	pm4_set_uconfig(pm4, RLC_SPM_RING_BASE_HI, va >> 32 & 0xffff);
	pm4_set_uconfig(pm4, RLC_SPM_RING_SIZE, layout->counters.ring_size);
	pm4_set_uconfig(pm4, RLC_SPM_ACCUM_MODE, 0);
}

static void emit_segment_sizes(const struct spm_layout *layout, struct pm4 *pm4) {
	uint32_t total = layout->format.sample_size / SPM_LINE_SIZE, per_engine = 0;

	if (layout->generation->pads_engines) {
		pm4_set_uconfig(pm4, GFX11_SEGMENT_SIZE,
				total | layout->global.lines << 16 | layout->longest_engine << 24);
		pm4_set_uconfig(pm4, GFX11_RING_WRPTR, 0);
		return;
	}
	for (unsigned se = 0; se < layout->generation->max_engines; se++)
		per_engine |= layout->engines[se].lines << 8 * se;
	pm4_set_uconfig(pm4, GFX10_SEGMENT_SIZE, 0);
	pm4_set_uconfig(pm4, GFX10_SE3TO0_SEGMENT_SIZE, per_engine);
	pm4_set_uconfig(pm4, GFX10_GLB_SEGMENT_SIZE, total | layout->global.lines << 8);
}

static void emit_selectors(struct pm4 *pm4, const struct segment *segment, uint32_t grbm,
			   uint32_t ram) {
	uint32_t dwords[SPM_LINE_SIZE / sizeof(uint32_t)];

	pm4_set_uconfig(pm4, GRBM_GFX_INDEX, grbm);
	for (unsigned line = 0; line < segment->lines; line++) {
		memcpy(dwords, &segment->selectors[line * SPM_LINE_SLOTS], sizeof(dwords));
		pm4_set_indexed(pm4, ram, line * ELEMENTSOF(dwords));
		pm4_write_port(pm4, ram + 4, dwords);
	}
}

static void emit_selects(struct pm4 *pm4, const struct chip *chip,
			 const struct selection *selection) {
	struct block_instance instances[BLOCK_MAX_INSTANCES];
	struct block_write writes[BLOCK_MAX_COUNTERS];
	unsigned n_instances = block_instances(chip, selection->block, instances);
	unsigned n_writes = block_select(chip->level, selection->block, selection->events,
					 selection->count, writes);

	for (unsigned i = 0; n_writes > 0 && i < n_instances; i++) {
		pm4_set_uconfig(pm4, GRBM_GFX_INDEX, instances[i].grbm);
		for (unsigned w = 0; w < n_writes; w++)
			pm4_set_indexed(pm4, writes[w].reg, writes[w].value);
	}
}

static void emit_setup(const struct sqtt_counters *counters, struct pm4 *pm4, uint64_t ring_va) {
	const struct spm_layout *layout = (const struct spm_layout *)counters;

	emit_ring(layout, pm4, ring_va);
	emit_segment_sizes(layout, pm4);
	FOREACH_ENGINE (se, layout->chip->active_engines)
		emit_selectors(pm4, &layout->engines[se],
			       GRBM_ENGINE(se) | GRBM_ALL_ARRAYS | GRBM_ALL_INSTANCES,
			       layout->generation->engine_ram);
	emit_selectors(pm4, &layout->global, GRBM_BROADCAST, layout->generation->global_ram);
	for (size_t i = 0; i < layout->n_selections; i++)
		emit_selects(pm4, layout->chip, &layout->selections[i]);
	pm4_set_uconfig(pm4, GRBM_GFX_INDEX, GRBM_BROADCAST);
}

static uint64_t used_size(const struct sqtt_counters *counters, const void *ring) {
	const struct spm_layout *layout = (const struct spm_layout *)counters;

	if (layout->format.sample_size > SQTT_RING_END_SIZE)
		return counters->ring_size;
	return spm_ring_used_size(&layout->format, ring);
}

int spm_layout_new(const struct chip *chip, const struct spm_request *request,
		   struct spm_layout **ret, struct error *error) {
	if (!chip_has_counters(chip))
		return error_set(error, -EOPNOTSUPP, "counters need GFX10 or later, and %s is %s",
				 chip->name, gfx_level_name(chip->level));
	if (chip->engines > generations[chip->level]->max_engines)
		return error_set(error, -EOPNOTSUPP,
				 "%s cannot stream counters from %u shader engines",
				 gfx_level_name(chip->level), chip->engines);

	_cleanup_(spm_layout_freep) struct spm_layout *layout = calloc(1, sizeof(*layout));
	if (!layout)
		return error_oom(error);
	layout->counters.emit_setup = emit_setup;
	layout->counters.used_size = used_size;
	layout->chip = chip;
	layout->generation = generations[chip->level];
	layout->format.level = chip->level;

	/* The first placing measures the segments; the second knows where each begins. */
	int r = choose_events(layout, request, error);
	if (r < 0)
		return r;
	r = place_counters(layout, error);
	if (r < 0)
		return r;
	r = join_segments(layout, error);
	if (r < 0)
		return r;
	r = place_counters(layout, error);
	if (r < 0)
		return r;

	size_ring(layout, request);
	*ret = TAKE_PTR(layout);
	return 0;
}

void spm_layout_free(struct spm_layout *layout) {
	if (!layout)
		return;
	free(layout->selections);
	free(layout->format.taps);
	free(layout);
}

const struct sqtt_counters *spm_layout_counters(const struct spm_layout *layout) {
	return &layout->counters;
}

uint32_t spm_layout_interval(const struct spm_layout *layout) {
	return layout->format.interval;
}

uint64_t spm_layout_needed_ring(const struct spm_layout *layout) {
	return layout->needed_ring;
}

uint64_t spm_layout_held_ns(const struct spm_layout *layout) {
	return (uint64_t)((double)layout->format.capacity * layout->format.interval /
			  cycles_in(layout->chip, 1));
}

const struct spm_ring_format *spm_layout_format(const struct spm_layout *layout) {
	return &layout->format;
}

int spm_decode(const struct spm_layout *layout, const void *ring, struct spm_data *ret,
	       struct error *error) {
	return spm_ring_decode(&layout->format, ring, ret, error);
}

unsigned spm_block_instances(const struct chip *chip, enum spm_block block) {
	struct block_instance instances[BLOCK_MAX_INSTANCES];
	const struct block *found = block_find(chip->level, block);

	return found ? block_instances(chip, found, instances) : 0;
}

static uint64_t ns_of(const struct chip *chip, uint32_t cycles) {
	return cycles * NSEC_PER_SEC / peak_hz(chip);
}

int spm_parse_interval(const struct chip *chip, const char *text, uint32_t *ret,
		       struct error *error) {
	char *unit;
	double cycles = (double)strtoull(text, &unit, 10);
	uint64_t ns;

	if (unit == text || strcasecmp(unit + strspn(unit, " "), "cycles") != 0) {
		if (parse_duration(text, &ns, NULL) < 0)
			return error_set(error, -EINVAL,
					 "'%s' is not an interval such as 10us or 4096cycles",
					 text);
		cycles = cycles_in(chip, ns);
	}
	if (cycles < SPM_MIN_INTERVAL || cycles > SPM_MAX_INTERVAL)
		return error_set(error, -EINVAL,
				 "an interval of %s is out of range: %s takes %u to %u cycles, "
				 "about %s to %s",
				 text, chip->name, SPM_MIN_INTERVAL, SPM_MAX_INTERVAL,
				 format_duration(ns_of(chip, SPM_MIN_INTERVAL)).text,
				 format_duration(ns_of(chip, SPM_MAX_INTERVAL)).text);
	*ret = cycles;
	return 0;
}
