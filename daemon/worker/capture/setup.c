/* SPDX-License-Identifier: MIT */
#include "daemon/worker/capture/setup.h"
#include "common/util/units.h"
#include "daemon/failure.h"

/* Left for the target to grow into. */
#define SPARE_MEMORY (32 * MIB)
#define SMALLEST_DEFAULT_BUFFER MIB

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

static int set_up_counters(struct setup *setup, const struct chip *chip,
			   const struct request *request, struct error *error) {
	struct spm_request *counters = &setup->counters;
	int r = 0;

	if (!chip_has_counters(chip))
		return request->counters_demanded
			       ? error_set(error, -EOPNOTSUPP,
					   "streaming counters need GFX10 or later, and %s is %s",
					   chip->name, gfx_level_name(chip->level))
			       : 0;

	*counters = (struct spm_request){.counters = spm_set_all(chip->level),
					 .window_ns = request->duration};
	if (request->counter_names[0])
		r = spm_set_parse(chip->level, request->counter_names, &counters->counters,
				  &counters->events, error);
	if (r >= 0 && request->interval[0])
		r = spm_parse_interval(chip, request->interval, &counters->interval, error);
	if (r >= 0)
		r = spm_layout_new(chip, counters, &setup->layout, error);
	if (r >= 0)
		setup->settings.counters = spm_layout_counters(setup->layout);
	return r;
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
	settings->engines = request->engines;
	settings->instructions = request->instructions && !settings->no_thread_trace;
	settings->buffer_size = request->buffer_size
					?: MIN(order->config.defaults.buffer_size,
					       sqtt_max_buffer_size(chip, settings));
	r = sqtt_plan_init(&plan, chip, settings, error);
	if (r < 0)
		return as_failure(r);
	*settings = plan.settings;
	return 0;
}

void setup_done(struct setup *setup) {
	spm_layout_free(TAKE_PTR(setup->layout));
}

/* A discrete GPU needs the size twice: in VRAM, and in GTT for the copy. */
static int read_room(const struct gpu *gpu, uint64_t *ret, struct error *error) {
	uint64_t vram, gtt, room;
	int r;

	r = gpu_read_free_memory(gpu, &vram, &gtt, error);
	if (r < 0)
		return r;
	room = gpu->chip.integrated ? MAX(vram, gtt) : MIN(vram, gtt);
	*ret = room - MIN(room, SPARE_MEMORY);
	return 0;
}

static uint64_t ring_size(const struct setup *setup) {
	return setup->settings.counters ? setup->settings.counters->ring_size : 0;
}

int setup_largest_buffer(const struct setup *setup, const struct gpu *gpu,
			 const struct config *config, uint64_t in_use, uint64_t *ret,
			 struct error *error) {
	uint64_t room, size;
	int r;

	r = read_room(gpu, &room, error);
	if (r < 0)
		return r;
	room += in_use;
	room -= MIN(room, ring_size(setup));
	size = room / (unsigned)__builtin_popcount(setup->settings.engines);
	size = MIN(size, config->limits.buffer_size);
	size = MIN(size, sqtt_max_buffer_size(&gpu->chip, &setup->settings));
	*ret = size - size % SQTT_BUFFER_ALIGNMENT;
	return 0;
}

int setup_fit_memory(struct setup *setup, const struct gpu *gpu, const struct order *order,
		     struct error *error) {
	uint64_t *size = &setup->settings.buffer_size, room, largest;
	unsigned engines = (unsigned)__builtin_popcount(setup->settings.engines);
	int r;

	r = read_room(gpu, &room, error);
	if (r < 0)
		return r;
	if (*size * engines + ring_size(setup) <= room)
		return 0;

	largest = engines > 0 ? (room - MIN(room, ring_size(setup))) / engines : 0;
	if (order->request.buffer_size == 0 && largest >= SMALLEST_DEFAULT_BUFFER) {
		*size = largest - largest % SMALLEST_DEFAULT_BUFFER;
		return 0;
	}
	return error_set(
		error, -ENOMEM,
		"the buffers need %s of GPU memory, and only %s is free; ask for a smaller "
		"buffer size, fewer engines or fewer counters",
		format_size(*size * engines + ring_size(setup)).text, format_size(room).text);
}
