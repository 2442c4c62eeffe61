/* SPDX-License-Identifier: MIT */
#include "common/sqtt_hardware.h"

#define GCN_PERF_MASK 0x30cd0
#define GCN_TOKEN_MASK2 0x30ce0
#define GCN_HIWATER 0x30cec

#define CP_PERFMON_CNTL 0x36020
#define COUNTERS_RESET 0x00
#define COUNTERS_RUN 0x10
#define COUNTERS_STOP 0x20
#define COMPUTE_PERFCOUNT_ENABLE 0xb82c
#define SQG_PERFCOUNTER_CTRL 0x36760
#define SQ_PERFCOUNTER_CTRL 0x36780
#define SQ_PERFCOUNTER_CTRL2 0x36788
#define COUNT_EVERY_QUEUE 0x1
#define COUNT_EVERY_VMID 0x1fffe

/* The most that COND_EXEC can skip. */
#define MAX_SKIPPED_DWORDS 0x3fff

#define RESULT(plan, member) ((plan)->host_va + offsetof(struct sqtt_results, member))
#define ENGINE_RESULT(plan, se, member)                                                            \
	(RESULT(plan, engines) + (se) * sizeof(struct sqtt_engine_results) +                       \
	 offsetof(struct sqtt_engine_results, member))

static void announce(struct pm4 *pm4, const struct sqtt_plan *plan, enum sqtt_step step) {
	pm4_store(pm4, RESULT(plan, steps) + step * sizeof(uint32_t), SQTT_STEP_DONE);
}

static void select_engine(struct pm4 *pm4, const struct sqtt_generation *gen, unsigned se) {
	gen->reg.select(pm4, GRBM_GFX_INDEX, GRBM_ENGINE(se) | GRBM_ALL_INSTANCES);
}

static void select_all(struct pm4 *pm4, const struct sqtt_generation *gen) {
	gen->reg.select(pm4, GRBM_GFX_INDEX, GRBM_BROADCAST);
}

static void set_events(struct pm4 *pm4, const struct sqtt_generation *gen, uint32_t value) {
	if (gen->events.privileged)
		pm4_set_privileged(pm4, gen->events.reg, value);
	else
		pm4_set_uconfig(pm4, gen->events.reg, value);
}

static void enter_profiling(struct pm4 *pm4, const struct sqtt_generation *gen) {
	if (gen->perfmon_clock)
		pm4_set_uconfig(pm4, gen->perfmon_clock, 1);
	set_events(pm4, gen, gen->events.on);
}

static void leave_profiling(struct pm4 *pm4, const struct sqtt_generation *gen) {
	set_events(pm4, gen, gen->events.off);
	if (gen->perfmon_clock)
		pm4_set_uconfig(pm4, gen->perfmon_clock, 0);
}

/* Compute waves are counted only if their queue asks for it, which that of a program not started
 * for profiling never does. This overrides the queues. */
static void count_every_queue(struct pm4 *pm4, bool on) {
	pm4_set_uconfig(pm4, SQ_PERFCOUNTER_CTRL2,
			(pm4->level >= GFX11 ? COUNT_EVERY_VMID : 0) |
				(on ? COUNT_EVERY_QUEUE : 0));
}

static void prepare_counters(struct pm4 *pm4, const struct sqtt_plan *plan) {
	const struct sqtt_counters *counters = plan->settings.counters;
	/* The same stages as in the trace's mask. GFX11 has no VS, ES or LS. */
	uint32_t stages = sqtt_generation(plan->chip)->mask >> SQTT_STAGES_SHIFT & 0x7f;

	pm4_set_uconfig(pm4, SQ_PERFCOUNTER_CTRL, stages);
	if (pm4->level >= GFX11)
		pm4_set_uconfig(pm4, SQG_PERFCOUNTER_CTRL, stages);
	count_every_queue(pm4, true);
	counters->emit_setup(counters, pm4, plan->device_va + plan->ring_offset);
}

static void start_counters(struct pm4 *pm4) {
	pm4_set_uconfig(pm4, CP_PERFMON_CNTL, COUNTERS_RUN);
	pm4_event(pm4, PM4_PERFCOUNTER_START);
	pm4_set_sh(pm4, COMPUTE_PERFCOUNT_ENABLE, 1);
}

static void stop_counters(struct pm4 *pm4, const struct chip *chip) {
	if (!chip_has(chip, CHIP_NEVER_SEND_PERFCOUNTER_STOP))
		pm4_event(pm4, PM4_PERFCOUNTER_STOP);
	pm4_set_sh(pm4, COMPUTE_PERFCOUNT_ENABLE, 0);
	pm4_set_uconfig(pm4, CP_PERFMON_CNTL,
			chip_has(chip, CHIP_NEVER_STOP_SQ_COUNTERS) ? COUNTERS_RUN : COUNTERS_STOP);
}

static void reset_counters(struct pm4 *pm4, const struct sqtt_plan *plan) {
	if (plan->settings.counters || sqtt_generation(plan->chip)->always_resets_counters)
		pm4_set_uconfig(pm4, CP_PERFMON_CNTL, COUNTERS_RESET);
}

static void start_engine(struct pm4 *pm4, const struct sqtt_plan *plan, unsigned se) {
	const struct sqtt_generation *gen = sqtt_generation(plan->chip);
	const struct sqtt_registers *reg = &gen->reg;
	const struct sqtt_settings *settings = &plan->settings;
	uint64_t va = plan->device_va + sqtt_engine_offset(plan, se);

	select_engine(pm4, gen, se);
	gen->set_buffer(pm4, reg, va / SQTT_BUFFER_ALIGNMENT,
			settings->buffer_size / SQTT_BUFFER_ALIGNMENT);
	reg->write(pm4, reg->mask,
		   gen->mask | sqtt_traced_unit(plan->chip, se) << gen->unit_shift |
			   (settings->all_vmid ? gen->all_vmid_in_mask : 0));
	reg->write(pm4, reg->token_mask,
		   (gen->token_mask | (settings->instructions ? 0 : gen->instruction_tokens)) ^
			   (settings->thin ? gen->thinning : 0));
	if (pm4->level < GFX10) {
		reg->write(pm4, GCN_PERF_MASK, UINT32_MAX);
		reg->write(pm4, GCN_TOKEN_MASK2, UINT32_MAX);
		reg->write(pm4, GCN_HIWATER, 4);
	}
	if (gen->clears_status)
		reg->write(pm4, reg->status, 0);
	reg->write(pm4, reg->mode, gen->mode_on | (settings->all_vmid ? gen->all_vmid_in_mode : 0));

	if (gen->all_vmid_in_mask)
		pm4_store_register(pm4, ENGINE_RESULT(plan, se, start_mask), reg->mask);
	pm4_store_register(pm4, ENGINE_RESULT(plan, se, start_mode), reg->mode);
	pm4_store_register(pm4, ENGINE_RESULT(plan, se, start_status), reg->status);
}

static void start_trace(struct pm4 *pm4, const struct sqtt_plan *plan) {
	FOREACH_ENGINE (se, plan->settings.engines)
		start_engine(pm4, plan, se);
	select_all(pm4, sqtt_generation(plan->chip));
	pm4_event(pm4, PM4_THREAD_TRACE_START);
}

static void stop_engine(struct pm4 *pm4, const struct sqtt_plan *plan, unsigned se) {
	const struct sqtt_generation *gen = sqtt_generation(plan->chip);
	const struct sqtt_registers *reg = &gen->reg;

	select_engine(pm4, gen, se);
	if (gen->awaits_finish && !chip_has(plan->chip, CHIP_FINISH_STATUS_UNRELIABLE))
		pm4_wait_clear(pm4, reg->status, gen->finish_pending);
	pm4_store_register(pm4, ENGINE_RESULT(plan, se, finish_mode), reg->mode);
	pm4_store_register(pm4, ENGINE_RESULT(plan, se, finish_status), reg->status);

	reg->write(pm4, reg->mode, gen->mode_off);
	pm4_wait_clear(pm4, reg->status, gen->busy);
	pm4_store_register(pm4, ENGINE_RESULT(plan, se, write_pointer), reg->write_pointer);
	pm4_store_register(pm4, ENGINE_RESULT(plan, se, status), reg->status);
	pm4_store_register(pm4, ENGINE_RESULT(plan, se, counter), reg->counter);
}

static void stop_trace(struct pm4 *pm4, const struct sqtt_plan *plan) {
	const struct sqtt_generation *gen = sqtt_generation(plan->chip);

	pm4_event(pm4, PM4_THREAD_TRACE_STOP);
	pm4_event(pm4, PM4_THREAD_TRACE_FINISH);
	/* A poll for FINISH_DONE would hang the ring if the trace has died. So let the event drain
	 * through the pipeline, and then wait only for what is still pending. */
	if (gen->awaits_finish)
		pm4_idle(pm4);
	FOREACH_ENGINE (se, plan->settings.engines)
		stop_engine(pm4, plan, se);
	select_all(pm4, gen);
}

static void start(struct pm4 *pm4, const struct sqtt_plan *plan) {
	pm4_idle(pm4);
	enter_profiling(pm4, sqtt_generation(plan->chip));
	reset_counters(pm4, plan);
	if (plan->settings.counters)
		prepare_counters(pm4, plan);
	if (plan->settings.engines)
		start_trace(pm4, plan);
	if (plan->settings.counters)
		start_counters(pm4);
	pm4_store_timestamp(pm4, RESULT(plan, start_timestamp));
	announce(pm4, plan, SQTT_STARTED);
}

int sqtt_build_start(const struct sqtt_plan *plan, struct pm4 *ret, struct error *error) {
	struct pm4 pm4;

	pm4_begin(&pm4, plan->chip->level, false);
	start(&pm4, plan);
	return pm4_finish_into(&pm4, ret, error);
}

static void copy_and_announce(struct pm4 *pm4, const struct sqtt_plan *plan,
			      const struct sqtt_range *ranges, size_t count) {
	uint64_t to = plan->host_va + SQTT_RESULTS_SIZE;

	if (count > 0) {
		pm4_store_timestamp(pm4, RESULT(plan, copy_start_timestamp));
		pm4_flush_caches(pm4);
		FOREACH_ARRAY (range, ranges, count) {
			pm4_copy(pm4, to, plan->device_va + range->offset, range->size);
			to += range->size;
		}
		assert(to <= plan->host_va + plan->host_size);
		pm4_store_timestamp(pm4, RESULT(plan, copy_end_timestamp));
	}
	/* The CPU must not see the last word before the data. */
	pm4_flush_caches(pm4);
	announce(pm4, plan, SQTT_COPIED);
}

int sqtt_build_copy(const struct sqtt_plan *plan, const struct sqtt_range *ranges, size_t count,
		    struct pm4 *ret, struct error *error) {
	struct pm4 pm4;

	pm4_begin(&pm4, plan->chip->level, false);
	copy_and_announce(&pm4, plan, ranges, count);
	return pm4_finish_into(&pm4, ret, error);
}

static void stop(struct pm4 *pm4, const struct sqtt_plan *plan) {
	pm4_idle(pm4);
	pm4_store_timestamp(pm4, RESULT(plan, stop_timestamp));
	if (plan->settings.counters)
		stop_counters(pm4, plan->chip);
	/* Either wait also gives the last counter sample time to land. */
	if (plan->settings.engines)
		stop_trace(pm4, plan);
	else
		pm4_idle(pm4);
	reset_counters(pm4, plan);
	if (plan->settings.counters)
		count_every_queue(pm4, false);
	leave_profiling(pm4, sqtt_generation(plan->chip));
	announce(pm4, plan, SQTT_STOPPED);
}

int sqtt_build_renewal(const struct sqtt_plan *plan, struct pm4 *ret, struct error *error) {
	uint64_t condition = RESULT(plan, may_restart);
	struct pm4 pm4;

	pm4_begin(&pm4, plan->chip->level, false);
	stop(&pm4, plan);
	/* The prefetch parser reads the condition, and must not run ahead of the stop. */
	PM4_PACKET(&pm4, PM4_PFP_SYNC_ME, 0);
	PM4_PACKET(&pm4, PM4_COND_EXEC, (uint32_t)condition, condition >> 32, 0, 0);

	size_t first = pm4.count;
	start(&pm4, plan);
	if (pm4.count - first > MAX_SKIPPED_DWORDS) {
		pm4_done(&pm4);
		return error_set(error, -E2BIG,
				 "these counters are too many for a trace that is renewed");
	}
	if (!pm4.out_of_memory)
		pm4.dwords[first - 1] = pm4.count - first;
	copy_and_announce(&pm4, plan, NULL, 0);
	return pm4_finish_into(&pm4, ret, error);
}

int sqtt_build_stop(const struct sqtt_plan *plan, struct pm4 *ret, struct error *error) {
	struct sqtt_range ranges[2] = {{0, plan->device_size}};
	size_t n_ranges = plan->readback == SQTT_COPY_IN_STOP;
	struct pm4 pm4;

	pm4_begin(&pm4, plan->chip->level, false);
	stop(&pm4, plan);
	if (plan->readback == SQTT_COPY_AFTER_STOP && plan->settings.counters) {
		sqtt_ring_ends(plan, ranges);
		n_ranges = ELEMENTSOF(ranges);
	}
	copy_and_announce(&pm4, plan, ranges, n_ranges);
	return pm4_finish_into(&pm4, ret, error);
}

int sqtt_build_recovery(const struct chip *chip, struct pm4 *ret, struct error *error) {
	const struct sqtt_generation *gen = sqtt_generation(chip);
	struct pm4 pm4;

	pm4_begin(&pm4, chip->level, false);
	FOREACH_ENGINE (se, chip->active_engines) {
		select_engine(&pm4, gen, se);
		gen->reg.write(&pm4, gen->reg.mode, gen->mode_off);
	}
	select_all(&pm4, gen);
	pm4_set_uconfig(&pm4, CP_PERFMON_CNTL, COUNTERS_RESET);
	if (chip_has_counters(chip))
		count_every_queue(&pm4, false);
	leave_profiling(&pm4, gen);
	return pm4_finish_into(&pm4, ret, error);
}
