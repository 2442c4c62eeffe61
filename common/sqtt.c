/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <string.h>

#include "common/sqtt_hardware.h"
#include "common/util/units.h"

/* Where the hardware cannot tell by how much a buffer was too small. */
#define GROWTH_FACTOR 4

static uint64_t ring_size(const struct sqtt_settings *settings) {
	return settings->counters ? ALIGN_UP(settings->counters->ring_size, SQTT_BUFFER_ALIGNMENT)
				  : 0;
}

static int check_trace(const struct chip *chip, const struct sqtt_settings *settings,
		       struct error *error) {
	uint32_t missing = settings->engines & ~chip->active_engines;

	if (missing) {
		unsigned se = __builtin_ctz(missing);

		if (se < chip->engines)
			return error_set(error, -EINVAL, "shader engine %u of this %s is fused off",
					 se, chip->name);
		return error_set(error, -EINVAL, "%s has no shader engine %u; its last is %u",
				 chip->name, se, chip->engines - 1);
	}
	if (settings->all_vmid && !chip_has(chip, CHIP_HAS_ALL_VMID))
		return error_set(error, -EOPNOTSUPP, "%s can trace only one process at a time",
				 gfx_level_name(chip->level));
	if (settings->buffer_size == 0)
		return error_set(error, -EINVAL, "the buffer size must not be 0");
	if (settings->buffer_size > SQTT_MAX_BUFFER_SIZE)
		return error_set(error, -E2BIG, "a buffer of %s per engine is past the limit of %s",
				 format_size(settings->buffer_size).text,
				 format_size(SQTT_MAX_BUFFER_SIZE).text);
	return 0;
}

int sqtt_plan_init(struct sqtt_plan *plan, const struct chip *chip,
		   const struct sqtt_settings *settings, struct error *error) {
	struct sqtt_plan made = {.chip = chip, .settings = *settings};

	if (settings->counters && !chip_has_counters(chip))
		return error_set(error, -EOPNOTSUPP, "counters need GFX10 or later, and %s is %s",
				 chip->name, gfx_level_name(chip->level));

	if (settings->no_thread_trace) {
		if (!settings->counters)
			return error_set(error, -EINVAL,
					 "neither a trace nor counters were asked for");
		made.settings.engines = 0;
		made.settings.buffer_size = 0;
	} else {
		int r = check_trace(chip, settings, error);
		if (r < 0)
			return r;
		made.settings.engines = settings->engines ?: chip->active_engines;
		made.settings.buffer_size = ALIGN_UP(settings->buffer_size, SQTT_BUFFER_ALIGNMENT);
	}

	made.ring_offset = sqtt_engine_offset(&made, CHIP_MAX_ENGINES);
	made.device_size = made.ring_offset + ring_size(settings);
	made.host_size = SQTT_RESULTS_SIZE;
	if (!chip->integrated) {
		made.readback = made.device_size <= SQTT_MAX_COPY_IN_STOP ? SQTT_COPY_IN_STOP
									  : SQTT_COPY_AFTER_STOP;
		made.host_size += MIN(made.device_size, SQTT_MAX_COPY);
	}
	*plan = made;
	return 0;
}

void sqtt_ring_ends(const struct sqtt_plan *plan, struct sqtt_range ret[static 2]) {
	uint64_t ring = plan->device_size - plan->ring_offset, size = MIN(ring, SQTT_RING_END_SIZE);

	ret[0] = (struct sqtt_range){plan->ring_offset, size};
	ret[1] = (struct sqtt_range){plan->device_size - size, size};
}

unsigned sqtt_traced_unit(const struct chip *chip, unsigned se) {
	uint32_t live = chip->cu_mask[se][0];

	assert(live != 0);
	unsigned first = __builtin_ctz(live), last = 31 - __builtin_clz(live);
	if (chip->level >= GFX10)
		return (sqtt_generation(chip)->traces_last_unit ? last : first) / 2;
	/* RADV takes the CU after the first, even if that one is fused off. */
	return live >> first & 2 ? first + 1 : first;
}

void sqtt_clear_results(void *host) {
	memset(host, 0, sizeof(struct sqtt_results));
}

void sqtt_clear_steps(void *host) {
	struct sqtt_results *results = host;

	memset(results->steps, 0, sizeof(results->steps));
	__atomic_store_n(&results->may_restart, 1, __ATOMIC_SEQ_CST);
}

void sqtt_hold_renewal(void *host) {
	__atomic_store_n(&((struct sqtt_results *)host)->may_restart, 0, __ATOMIC_SEQ_CST);
}

bool sqtt_reached(const void *host, enum sqtt_step step) {
	const struct sqtt_results *results = host;

	return __atomic_load_n(&results->steps[step], __ATOMIC_ACQUIRE) == SQTT_STEP_DONE;
}

void sqtt_clear_copy(void *host) {
	struct sqtt_results *results = host;

	__atomic_store_n(&results->steps[SQTT_COPIED], 0, __ATOMIC_RELEASE);
}

const void *sqtt_copied(const void *host) {
	return (const uint8_t *)host + SQTT_RESULTS_SIZE;
}

uint64_t sqtt_copy_ticks(const void *host) {
	const struct sqtt_results *results = host;

	return results->copy_end_timestamp - results->copy_start_timestamp;
}

static unsigned owner_of(const struct sqtt_generation *gen, uint32_t status) {
	return (status & gen->owner_vmid) >> 28;
}

/* A trace that still ran is on, and shows it: it answered the finish event, or is busy or owned. */
static bool has_died(const struct sqtt_generation *gen, const struct sqtt_engine_results *found) {
	uint32_t on = gen->mode_on & ~gen->mode_off;
	uint32_t signs_of_life =
		gen->finish_pending | gen->finish_done | gen->busy | gen->owner_vmid;

	if ((found->start_mode & on) && !(found->finish_mode & on))
		return true;
	if (found->finish_status & signs_of_life)
		return false;
	/* Without the wait, silence means something only if there was a sign at the start. */
	return gen->awaits_finish || (found->start_status & gen->busy);
}

static unsigned find_faults(const struct sqtt_plan *plan, const struct sqtt_engine_results *found,
			    bool overflowed) {
	const struct sqtt_generation *gen = sqtt_generation(plan->chip);
	unsigned first_owner = owner_of(gen, found->start_status);
	unsigned last_owner = owner_of(gen, found->finish_status);
	unsigned faults = 0;

	/* A full buffer ends a trace too. */
	if (overflowed)
		faults |= SQTT_OVERFLOW;
	else if (has_died(gen, found))
		faults |= SQTT_DIED;
	if (first_owner && last_owner && first_owner != last_owner)
		faults |= SQTT_TAKEN_OVER;
	if ((found->finish_status | found->status) & gen->write_error)
		faults |= SQTT_WRITE_ERROR;
	if (plan->settings.all_vmid && !(found->start_mask & gen->all_vmid_in_mask) &&
	    !(found->start_mode & gen->all_vmid_in_mode))
		faults |= SQTT_ALL_VMID_IGNORED;
	return faults;
}

static int read_engine(const struct sqtt_plan *plan, const struct sqtt_engine_results *found,
		       uint8_t *data, unsigned se, struct sqtt_engine *ret, struct error *error) {
	const struct sqtt_generation *gen = sqtt_generation(plan->chip);
	uint64_t offset = sqtt_engine_offset(plan, se), room = plan->settings.buffer_size;
	uint32_t pointer = found->write_pointer;

	if (chip_has(plan->chip, CHIP_WPTR_COUNTS_FROM_BASE))
		pointer -= (uint32_t)((plan->device_va + offset) / SQTT_UNIT);
	uint64_t size = (uint64_t)(pointer & gen->write_pointer_bits) * SQTT_UNIT;
	if (size > room)
		return error_set(error, -EBADMSG,
				 "shader engine %u reports %" PRIu64
				 " bytes in a buffer of %" PRIu64,
				 se, size, room);

	/* GCN counts all that it wanted to write. RDNA's count of dropped data is unreliable, and
	 * its pointer stops one unit short of the end. */
	uint64_t wanted = gen->full ? (uint64_t)found->counter * SQTT_UNIT : 0;
	bool overflowed =
		gen->full ? wanted > size || (found->status & gen->full) : size >= room - SQTT_UNIT;

	*ret = (struct sqtt_engine){
		.se = se,
		.unit = sqtt_traced_unit(plan->chip, se),
		.data = data + offset,
		.size = size,
		.room = room,
		.write_pointer = found->write_pointer,
		.status = found->status,
		.counter = found->counter,
		.faults = find_faults(plan, found, overflowed),
		.needed_exact = overflowed && wanted > room,
		.owner_vmid = (int)owner_of(gen, found->start_status) ?: -1,
	};
	if (overflowed)
		ret->needed_size = ret->needed_exact
					   ? ALIGN_UP(wanted + SQTT_UNIT, SQTT_BUFFER_ALIGNMENT)
					   : room * GROWTH_FACTOR;
	return 0;
}

int sqtt_get_trace(const struct sqtt_plan *plan, const void *host, void *device,
		   struct sqtt_trace *ret, struct error *error) {
	uint8_t *data = device;
	struct sqtt_results results;

	if (!sqtt_reached(host, SQTT_COPIED))
		return error_set(error, -EINPROGRESS,
				 "the GPU has not finished stopping the trace");
	memcpy(&results, host, sizeof(results));
	/* Keeps the compiler from reading the shared page again in place of the copy. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);

	struct sqtt_trace trace = {
		.start_timestamp = results.start_timestamp,
		.stop_timestamp = results.stop_timestamp,
		.ring = plan->settings.counters ? data + plan->ring_offset : NULL,
	};
	FOREACH_ENGINE (se, plan->settings.engines) {
		struct sqtt_engine *engine = &trace.engines[trace.n_engines++];

		int r = read_engine(plan, &results.engines[se], data, se, engine, error);
		if (r < 0)
			return r;
		trace.faults |= engine->faults;
		trace.needed_size = MAX(trace.needed_size, engine->needed_size);
	}
	*ret = trace;
	return 0;
}
