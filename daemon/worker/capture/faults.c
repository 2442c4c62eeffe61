/* SPDX-License-Identifier: MIT */
#include <stdio.h>

#include "common/util/units.h"
#include "daemon/worker/capture/faults.h"

static const struct {
	enum sqtt_fault fault;
	enum verdict_state state;
	struct fault words;
} engine_faults[] = {
	{SQTT_WRITE_ERROR,
	 VERDICT_LOSSY,
	 {"write-error", .message = "The GPU could not write part of the trace to memory.",
	  .remedy = "Free some GPU memory and capture again, with a shorter --duration."}},
	{SQTT_DIED,
	 VERDICT_TRUNCATED,
	 {"trace-died", .message = "The trace died before the end of the window.",
	  .remedy = "Close other profilers and capture again. If it recurs, send us the output "
		    "of sqttctl selftest."}},
	{SQTT_TAKEN_OVER,
	 VERDICT_TRUNCATED,
	 {"trace-died", .message = "Another process took over the trace during the window.",
	  .remedy = "Close other profilers and capture again."}},
	{SQTT_ALL_VMID_IGNORED,
	 VERDICT_LOSSY,
	 {"all-vmid-ignored",
	  .message = "The all-VMID bit did not stick, so no other process was traced.",
	  .remedy = "Attach with --pid, or use --counters-only."}},
};

static struct fault at_engine(struct fault fault, const struct sqtt_engine *engine) {
	fault.engine = (int)engine->se;
	SET_TEXT(fault.where, "engine %u", engine->se);
	return fault;
}

static int add_overflow(struct verdict *verdict, const struct tracer *tracer,
			const struct sqtt_engine *engine) {
	const struct sqtt_settings *settings = &tracer->plan.settings;
	/* Less than the buffer where the file could not hold more. */
	bool file_full = engine->size + MIB < settings->buffer_size;
	struct fault fault = at_engine((struct fault){"overflow"}, engine);
	uint64_t suggested = ALIGN_UP(tracer->trace.needed_size, MIB);

	fault.needed_bytes = engine->needed_exact ? engine->needed_size : suggested;
	fault.available_bytes = file_full ? engine->size : settings->buffer_size;
	if (engine->needed_exact)
		SET_TEXT(fault.message, "The trace needed %s, and %s was available.",
			 format_size(fault.needed_bytes).text,
			 format_size(fault.available_bytes).text);
	else
		SET_TEXT(
			fault.message,
			"The trace filled the %s that was available. This GPU cannot tell how much "
			"was needed; %s is the size to try.",
			format_size(fault.available_bytes).text,
			format_size(fault.needed_bytes).text);

	if (file_full || suggested > sqtt_max_buffer_size(tracer->plan.chip, settings))
		SET_TEXT(fault.remedy, "Use a shorter --duration or fewer --engines.");
	else
		SET_TEXT(fault.remedy, "Use --buffer-size %juMiB, or a shorter --duration.",
			 (uintmax_t)(suggested / MIB));
	return verdict_add_fault(verdict, VERDICT_TRUNCATED, &fault);
}

int faults_of_trace(struct verdict *verdict, const struct tracer *tracer) {
	static const struct fault evicted = {
		"evicted",
		"GPU memory",
		"Buffers were evicted from GPU memory during the window, perhaps those of the "
		"trace.",
		"Free some GPU memory, or use a smaller --buffer-size.",
		-1,
	};
	int r = tracer->evicted ? verdict_add_fault(verdict, VERDICT_LOSSY, &evicted) : 0;

	for (unsigned i = 0; r >= 0 && i < tracer->trace.n_engines; i++) {
		const struct sqtt_engine *engine = &tracer->trace.engines[i];

		if (engine->faults & SQTT_OVERFLOW)
			r = add_overflow(verdict, tracer, engine);
		for (size_t k = 0; r >= 0 && k < ELEMENTSOF(engine_faults); k++)
			if (engine->faults & engine_faults[k].fault) {
				struct fault fault = at_engine(engine_faults[k].words, engine);

				r = verdict_add_fault(verdict, engine_faults[k].state, &fault);
			}
	}
	return r;
}

static int add_dead(struct verdict *verdict, unsigned block, unsigned instance) {
	struct fault fault = {
		.cause = "dead-counter",
		.remedy = "Send us the output of sqttctl selftest and sqttctl doctor --json.",
		.engine = -1,
	};

	SET_TEXT(fault.where, "%s instance %u", spm_block_name(block) ?: "block", instance);
	SET_TEXT(fault.message,
		 "%s counted nothing while the others of its block were busy, so totals are too "
		 "low.",
		 fault.where);
	return verdict_add_fault(verdict, VERDICT_LOSSY, &fault);
}

int faults_of_counters(struct verdict *verdict, const struct spm_data *samples,
		       const struct spm_health *health, bool alone) {
	static const struct fault wrapped = {
		"ring-wrapped",
		"counter ring",
		"The counter ring wrapped, so the samples from the start of the window are lost.",
		"Use a longer --interval, fewer --counters or a shorter --duration.",
		-1,
	};
	static const struct fault none = {
		"no-samples",
		"counter ring",
		"The GPU wrote no counter samples.",
		"Use a longer --duration or a shorter --interval, and close other profilers.",
		-1,
	};
	int r = 0;

	if (samples->n_samples == 0)
		return verdict_add_fault(verdict, alone ? VERDICT_EMPTY : VERDICT_LOSSY, &none);
	if (samples->wrapped)
		r = verdict_add_fault(verdict, VERDICT_TRUNCATED, &wrapped);
	for (size_t i = 0; r >= 0 && i < MIN(health->n_dead, SPM_MAX_DEAD); i++)
		r = add_dead(verdict, health->dead[i].block, health->dead[i].instance);
	SPM_FOREACH (id, health->saturated)
		if (r >= 0)
			r = verdict_add_note(
				verdict,
				"The counter %s reached its ceiling in some samples, so its true "
				"value is higher. Use a shorter --interval.",
				spm_counter_get(id)->name);
	return r;
}
