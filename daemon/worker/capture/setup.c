/* SPDX-License-Identifier: MIT */
#include "daemon/worker/capture/setup.h"
#include "common/util/units.h"
#include "daemon/failure.h"
#include "daemon/log.h"
#include "daemon/worker/capture/attempt.h"
#include "daemon/worker/capture/remedy.h"

/* Left for the target to grow into, but never more than half of what is free. */
#define SPARE_MEMORY (32 * MIB)
/* Where VRAM has less for each engine, the buffers may lie in GTT. */
#define SMALL_BUFFER MIB
/* The kernel clears GTT with the CPU while it holds the target's address space, so we take little.
 */
#define GTT_SHARE (64 * MIB)

/* The default buffer lasts this long at 200 bytes a microsecond, the rate of a lightly loaded GPU.
 * For a longer window the first buffer grows in proportion, up to a point. */
#define DEFAULT_BUFFER_NS (335 * NSEC_PER_MSEC)
#define MAX_FIRST_GROWTH 4

/* For counters that cannot be left out. */
#define LARGEST_RING (512 * MIB)
/* A watch's buffer holds 3 s of a game's thin trace, at 320 bytes a microsecond. It is kept for
 * minutes, so it leaves most of the free memory alone. */
#define WATCH_BUFFER GIB
#define WATCH_RING (64 * MIB)
#define WATCH_SHARE_OF_ROOM 4

static int as_failure(int r) {
	switch (r) {
	case -EINVAL:
	case -ERANGE:
	case -ENOSPC:
		return FAILURE_INVALID;
	case -E2BIG:
		return FAILURE_LIMIT;
	case -EOPNOTSUPP:
		return FAILURE_UNSUPPORTED;
	default:
		return r;
	}
}

static unsigned engine_count(const struct setup *setup) {
	return (unsigned)__builtin_popcount(setup->settings.engines);
}

static uint64_t ring_size(const struct setup *setup) {
	return setup->layout ? ALIGN_UP(setup->settings.counters->ring_size, SQTT_BUFFER_ALIGNMENT)
			     : 0;
}

static int lay_out(struct setup *setup, const struct chip *chip, struct error *error) {
	struct spm_layout *layout;
	int r;

	r = spm_layout_new(chip, &setup->counters, &layout, error);
	if (r < 0)
		return r;
	spm_layout_free(TAKE(setup->layout, layout));
	setup->settings.counters = spm_layout_counters(layout);
	return 0;
}

/* Adds a counter and those it is made of, if the ring then needs at most `budget`. */
static void add_if_it_fits(struct spm_request *request, const struct chip *chip, const char *name,
			   uint64_t budget) {
	_cleanup_(spm_layout_freep) struct spm_layout *layout = NULL;
	struct spm_request trial = *request;

	if (spm_set_parse(chip->level, name, &trial.counters, &trial.events, NULL) < 0)
		return;
	trial.counters |= request->counters;
	if (spm_layout_new(chip, &trial, &layout, NULL) >= 0 &&
	    spm_layout_needed_ring(layout) <= budget)
		*request = trial;
}

static int choose_fewer_counters(struct setup *setup, const struct chip *chip,
				 struct error *error) {
	static const char *const preferred[] = {"busy_cycles", "vram_bytes", "fetch_bytes",
						"write_bytes", "l0_hit_rate"};
	struct spm_request *counters = &setup->counters;
	spm_set all = spm_set_all(chip->level);
	uint64_t budget = counters->max_ring_size;
	int r;

	r = spm_set_parse(chip->level, "l2_hit_rate", &counters->counters, &counters->events,
			  error);
	if (r < 0)
		return r;
	r = lay_out(setup, chip, error);
	if (r < 0)
		return r;
	budget = MAX(budget, spm_layout_needed_ring(setup->layout));

	FOREACH_ARRAY (name, preferred, ELEMENTSOF(preferred))
		add_if_it_fits(counters, chip, *name, budget);
	SPM_FOREACH (id, all)
		if (spm_counter_get(id)->derived)
			add_if_it_fits(counters, chip, spm_counter_get(id)->name, budget);
	setup->left_out = all & ~counters->counters;
	counters->max_ring_size = MIN(budget, LARGEST_RING);
	return lay_out(setup, chip, error);
}

/* Lays out a ring that holds the window. It is larger than `room` only if the counters that were
 * named, or the L2 hit rate alone, need that. */
static int fit_counters(struct setup *setup, const struct chip *chip, const struct request *request,
			uint64_t room, struct error *error) {
	struct spm_request *counters = &setup->counters;
	uint64_t needed;
	int r;

	counters->counters |= TAKE(setup->left_out, 0);
	counters->max_ring_size = CLAMP(room, SQTT_BUFFER_ALIGNMENT,
					request->trace ? WATCH_RING : SPM_DEFAULT_MAX_RING_SIZE);
	r = lay_out(setup, chip, error);
	if (r < 0)
		return r;
	needed = spm_layout_needed_ring(setup->layout);
	if (needed <= counters->max_ring_size)
		return 0;
	if (!request->counter_names[0])
		return choose_fewer_counters(setup, chip, error);
	counters->max_ring_size = MIN(needed, LARGEST_RING);
	return lay_out(setup, chip, error);
}

static int refuse_wrap(const struct setup *setup, const struct request *request,
		       struct error *error) {
	bool can_slow = spm_layout_interval(setup->layout) < SPM_MAX_INTERVAL;
	uint64_t held = spm_layout_held_ns(setup->layout);

	if (held >= request->duration)
		return 0;
	return error_set(
		error, FAILURE_LIMIT,
		"the largest counter ring, of %s, holds only %s of these samples. %s",
		format_size(LARGEST_RING).text, format_duration(held).text,
		REMEDY("Ask for a shorter window.",
		       IF_NAMED(request, duration, "a shorter --duration"),
		       request->counter_names[0] ? "fewer --counters" : NULL,
		       can_slow ? IF_NAMED(request, interval, "a longer --interval") : NULL)
			.text);
}

static int set_up_counters(struct setup *setup, const struct chip *chip,
			   const struct request *request, struct error *error) {
	struct spm_request *counters = &setup->counters;
	int r;

	if (!chip_has_counters(chip))
		return request->counters_demanded
			       ? error_set(error, -EOPNOTSUPP,
					   "streaming counters need GFX10 or later, and %s is %s",
					   chip->name, gfx_level_name(chip->level))
			       : 0;

	*counters = (struct spm_request){.counters = spm_set_all(chip->level),
					 .window_ns = request->duration};
	if (request->counter_names[0]) {
		r = spm_set_parse(chip->level, request->counter_names, &counters->counters,
				  &counters->events, error);
		if (r < 0)
			return r;
	}
	if (request->interval[0]) {
		r = spm_parse_interval(chip, request->interval, &counters->interval, error);
		if (r < 0)
			return r;
	}
	r = fit_counters(setup, chip, request, UINT64_MAX, error);
	if (r < 0)
		return r;
	return refuse_wrap(setup, request, error);
}

int setup_init(struct setup *setup, const struct gpu *gpu, const struct order *order,
	       struct error *error) {
	const struct request *request = &order->request;
	const struct chip *chip = &gpu->chip;
	struct sqtt_settings *settings = &setup->settings;
	struct sqtt_plan plan;
	int r;

	*setup = (struct setup){.route = request_route(request)};
	if (setup->route == ROUTE_ALL && !chip_has(chip, CHIP_HAS_ALL_VMID)) {
		if (!request->counters)
			return error_set(
				error, FAILURE_UNSUPPORTED,
				"%s cannot be told to trace every process, so a capture of the "
				"whole GPU can hold only counters",
				gfx_level_name(chip->level));
		setup->route = ROUTE_COUNTERS;
	}
	r = request->counters ? set_up_counters(setup, chip, request, error) : 0;
	if (r < 0)
		return as_failure(r);

	settings->no_thread_trace = setup->route == ROUTE_COUNTERS;
	settings->all_vmid = setup->route == ROUTE_ALL;
	settings->thin = request->trace;
	/* Every engine logs every draw and dispatch, so one is enough to name them. */
	settings->engines = request->engines
				    ?: settings->thin ? chip->active_engines & -chip->active_engines
						      : 0;
	settings->instructions = request->instructions && !settings->no_thread_trace;
	settings->buffer_size =
		request->buffer_size
			?: MIN(order->config.defaults.buffer_size, SQTT_MAX_BUFFER_SIZE);
	r = sqtt_plan_init(&plan, chip, settings, error);
	if (r < 0)
		return as_failure(r);
	*settings = plan.settings;
	return 0;
}

void setup_done(struct setup *setup) {
	spm_layout_free(TAKE_PTR(setup->layout));
}

/* For the device buffer. */
static int read_room(const struct gpu *gpu, bool may_use_gtt, uint64_t *ret, struct error *error) {
	uint64_t vram, gtt, room;
	int r;

	r = gpu_read_free_memory(gpu, &vram, &gtt, error);
	if (r < 0)
		return r;
	if (gpu->chip.integrated)
		room = MAX(vram, gtt);
	else if (may_use_gtt)
		room = gtt / 2;
	else
		/* The copy needs as much GTT, up to its limit. */
		room = gtt >= SQTT_MAX_COPY + SPARE_MEMORY ? vram : MIN(vram, gtt);
	*ret = room - MIN(room / 2, SPARE_MEMORY);
	return 0;
}

static uint64_t share_of(const struct setup *setup, uint64_t room) {
	uint64_t size = (room - MIN(room, ring_size(setup))) / MAX(engine_count(setup), 1);

	return size - size % (size > MIB ? MIB : SQTT_BUFFER_ALIGNMENT);
}

int setup_largest_buffer(const struct setup *setup, const struct gpu *gpu,
			 const struct config *config, uint64_t in_use, uint64_t *ret,
			 struct error *error) {
	uint64_t room;
	int r;

	r = read_room(gpu, setup->settings.may_use_gtt, &room, error);
	if (r < 0)
		return r;
	*ret = MIN(MIN(share_of(setup, room + in_use), config->limits.buffer_size),
		   attempt_largest_trace(&setup->settings));
	*ret -= *ret % SQTT_BUFFER_ALIGNMENT;
	return 0;
}

static uint64_t total_size(const struct setup *setup, uint64_t buffer_size) {
	return buffer_size * engine_count(setup) + ring_size(setup);
}

/* Gives the ring what the buffers leave of `room`, or a quarter if they can shrink. Then says
 * whether buffers of `smallest` fit beside it. */
static int fit_ring(struct setup *setup, const struct chip *chip, const struct request *request,
		    uint64_t room, uint64_t smallest, struct error *error) {
	uint64_t buffers = setup->settings.buffer_size * engine_count(setup);
	uint64_t share = MAX(room - MIN(room, buffers + SQTT_BUFFER_ALIGNMENT), room / 4);

	if (setup->layout) {
		int r = fit_counters(setup, chip, request, share, error);

		if (r < 0)
			return as_failure(r);
	}
	return total_size(setup, smallest) <= room;
}

static int refuse_memory(const struct setup *setup, const struct request *request,
			 uint64_t smallest, uint64_t room, struct error *error) {
	return error_set(error, -ENOMEM,
			 "the buffers need %s of GPU memory, and only %s is free. %s",
			 format_size(total_size(setup, smallest)).text, format_size(room).text,
			 REMEDY("Close other programs that use the GPU.",
				IF_NAMED(request, buffer_size, "a smaller --buffer-size"),
				IF_NAMED(request, engines, "fewer --engines"),
				request->counter_names[0] ? "fewer --counters" : NULL)
				 .text);
}

/* A second try would miss the moment that was asked for. The first takes at most half of the room.
 */
static uint64_t grow_for_window(const struct setup *setup, const struct order *order,
				uint64_t room) {
	double factor = MIN((double)order->request.duration / DEFAULT_BUFFER_NS, MAX_FIRST_GROWTH);
	uint64_t size = setup->settings.buffer_size, grown = (uint64_t)((double)size * factor);

	if (setup->settings.thin)
		grown = MIN(WATCH_BUFFER / engine_count(setup),
			    share_of(setup, room / WATCH_SHARE_OF_ROOM));
	grown = MIN(MIN(grown, share_of(setup, room / 2)), order->config.limits.buffer_size);
	grown = MIN(grown, attempt_largest_trace(&setup->settings));
	return MAX(size, grown - grown % MIB);
}

int setup_fit_memory(struct setup *setup, const struct gpu *gpu, const struct order *order,
		     struct error *error) {
	const struct request *request = &order->request;
	struct sqtt_settings *settings = &setup->settings;
	uint64_t room, smallest = request->buffer_size ? settings->buffer_size
						       : MIN(settings->buffer_size, SMALL_BUFFER);
	int r;

	r = read_room(gpu, false, &room, error);
	if (r < 0)
		return r;
	r = fit_ring(setup, &gpu->chip, request, room, smallest, error);
	if (r == 0 && !request->buffer_size && !gpu->chip.integrated) {
		settings->may_use_gtt = true;
		r = read_room(gpu, true, &room, error);
		if (r < 0)
			return r;
		room = MIN(room, GTT_SHARE + ring_size(setup));
		r = fit_ring(setup, &gpu->chip, request, room, smallest, error);
	}
	if (r < 0)
		return r;
	if (r == 0)
		return refuse_memory(setup, request, smallest, room, error);

	if (!request->buffer_size && !settings->no_thread_trace)
		settings->buffer_size =
			MIN(grow_for_window(setup, order, room), share_of(setup, room));
	log_step("There is room for %s%s; the counter ring takes %s", format_size(room).text,
		 settings->may_use_gtt ? " in GTT" : "", format_size(ring_size(setup)).text);
	return 0;
}
