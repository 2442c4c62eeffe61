/* SPDX-License-Identifier: MIT */
#include "daemon/worker/capture/faults.h"
#include "common/util/text.h"
#include "common/util/units.h"
#include "daemon/worker/capture/remedy.h"
#include "spm/layout.h"

#define SAMPLING_SLACK_NS (20 * NSEC_PER_MSEC)

static const struct {
	enum sqtt_fault fault;
	enum verdict_state state;
	struct fault words;
} engine_faults[] = {
	{SQTT_WRITE_ERROR,
	 VERDICT_LOSSY,
	 {"write-error", .message = "The GPU could not write part of the trace to memory.",
	  .remedy = "Free some GPU memory and capture again."}},
	{SQTT_DIED,
	 VERDICT_TRUNCATED,
	 {"trace-died", .message = "The trace died before the end of the window.",
	  .remedy = "Close other profilers and capture again. If it recurs, report it with the "
		    "output of sqttctl selftest; sqttctl doctor says where."}},
	{SQTT_TAKEN_OVER,
	 VERDICT_TRUNCATED,
	 {"trace-died", .message = "Another process took over the trace during the window.",
	  .remedy = "Close other profilers and capture again."}},
	{SQTT_ALL_VMID_IGNORED,
	 VERDICT_LOSSY,
	 {"all-vmid-ignored",
	  .message = "The all-VMID bit did not stick, so no other process was traced.",
	  .remedy = "Attach to one process, or capture counters alone."}},
};

static struct fault at_engine(struct fault fault, const struct sqtt_engine *engine) {
	fault.engine = (int)engine->se;
	SET_TEXT(fault.where, "engine %u", engine->se);
	return fault;
}

/* One size for all engines. */
static uint64_t size_to_try(const struct sqtt_trace *trace) {
	bool exact = false;

	FOREACH_ARRAY (engine, trace->engines, trace->n_engines)
		exact |= engine->needed_exact && engine->needed_size == trace->needed_size;
	return ALIGN_UP((uint64_t)((double)trace->needed_size * (exact ? 1 : SIZE_MARGIN)), MIB);
}

static int add_overflow(struct verdict *verdict, const struct sqtt_trace *trace,
			const struct sqtt_engine *engine) {
	struct fault fault = at_engine((struct fault){"overflow"}, engine);

	fault.needed_bytes = engine->needed_exact ? engine->needed_size : size_to_try(trace);
	fault.available_bytes = engine->room;
	if (engine->needed_exact)
		SET_TEXT(fault.message, "The trace needed %s, and %s was available.",
			 format_size(fault.needed_bytes).text,
			 format_size(fault.available_bytes).text);
	else
		SET_TEXT(fault.message,
			 "The trace filled the %s that was available. Going by how soon, %s is the "
			 "size to try.",
			 format_size(fault.available_bytes).text,
			 format_size(fault.needed_bytes).text);
	return verdict_add_fault(verdict, VERDICT_TRUNCATED, &fault);
}

int faults_of_trace(struct verdict *verdict, const struct tracer *tracer) {
	static const struct fault evicted = {
		"evicted",
		"GPU memory",
		"Buffers were evicted from GPU memory during the window, perhaps those of the "
		"trace.",
		"Free some GPU memory.",
		-1,
	};
	const struct sqtt_trace *trace = &tracer->trace;

	if (tracer->evicted && verdict_add_fault(verdict, VERDICT_LOSSY, &evicted) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (engine, trace->engines, trace->n_engines) {
		if ((engine->faults & SQTT_OVERFLOW) && add_overflow(verdict, trace, engine) < 0)
			return -ENOMEM;
		for (size_t k = 0; k < ELEMENTSOF(engine_faults); k++) {
			struct fault fault = at_engine(engine_faults[k].words, engine);

			if ((engine->faults & engine_faults[k].fault) &&
			    verdict_add_fault(verdict, engine_faults[k].state, &fault) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

static int add_dead(struct verdict *verdict, unsigned block, unsigned instance) {
	struct fault fault = {
		.cause = "dead-counter",
		.remedy =
			"Report it with the output of sqttctl selftest and sqttctl doctor --json; "
			"sqttctl doctor says where.",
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
		"The stop came so late that the counter ring wrapped, so the samples from the "
		"start "
		"of the window are lost.",
		.engine = -1,
	};
	static const struct fault none = {"no-samples", "counter ring",
					  "The GPU wrote no counter samples.", .engine = -1};

	if (samples->wrapped && verdict_add_fault(verdict, VERDICT_TRUNCATED, &wrapped) < 0)
		return -ENOMEM;
	if (samples->n_samples == 0 && !samples->wrapped)
		return verdict_add_fault(verdict, alone ? VERDICT_EMPTY : VERDICT_LOSSY, &none);
	FOREACH_ARRAY (dead, health->dead, MIN(health->n_dead, SPM_MAX_DEAD))
		if (add_dead(verdict, dead->block, dead->instance) < 0)
			return -ENOMEM;
	SPM_FOREACH (id, health->saturated)
		if (verdict_add_note(
			    verdict,
			    "The counter %s reached its ceiling in some samples, so its true "
			    "value is higher. A shorter interval between samples avoids that.",
			    spm_counter_get(id)->name) < 0)
			return -ENOMEM;
	return 0;
}

/* Once a GPU has been reset, amdgpu gives the counters the VMID of the first job on each VMID, and
 * of its own jobs. Their samples then go astray. An idle GPU need not sample, so only work counts.
 */
int faults_of_sampling(struct verdict *verdict, const struct spm_data *samples,
		       const struct attempt *attempt, const struct job_trace *jobs) {
	struct fault fault = {
		"lost-samples", "counter ring", .engine = -1,
		.remedy = "Capture again. If the GPU has been reset, restart the machine first."};

	if (samples->n_missing > 0) {
		SET_TEXT(fault.message, "%zu of the counter samples never reached their ring.",
			 samples->n_missing);
		return verdict_add_fault(verdict, VERDICT_LOSSY, &fault);
	}
	if (!jobs || samples->n_samples == 0 || samples->wrapped)
		return 0;

	double ticks =
		(double)(samples->timestamps[samples->n_samples - 1] - samples->timestamps[0]);
	uint64_t sampled_ns = (uint64_t)MIN(ticks * NSEC_PER_SEC /
						    (double)attempt->tracer.plan.chip->timestamp_hz,
					    (double)attempt_length(attempt));
	uint64_t from_ns = attempt->window.start_ns + sampled_ns + attempt_length(attempt) / 10 +
			   SAMPLING_SLACK_NS;

	FOREACH_ARRAY (job, jobs->jobs, jobs->n_paired) {
		enum rgp_queue_type type = jobs->rings[job->ring].type;

		if ((type != RGP_QUEUE_UNIVERSAL && type != RGP_QUEUE_COMPUTE) ||
		    job->start_ns < from_ns || job->done_ns > attempt->window.end_ns ||
		    job->done_ns - job->start_ns < NSEC_PER_MSEC)
			continue;
		SET_TEXT(fault.message,
			 "The counter samples end after %s of the window's %s, although the GPU "
			 "worked on.",
			 format_duration(sampled_ns).text,
			 format_duration(attempt_length(attempt)).text);
		return verdict_add_fault(verdict, VERDICT_LOSSY, &fault);
	}
	return 0;
}

static void describe_losses(struct fault *fault, const struct result *result) {
	uint64_t start = result->window.start_ns.value,
		 length = result->window.end_ns.value - start;
	const struct result_engine *engine = NULL;
	uint64_t first = UINT64_MAX, last = 0;

	FOREACH_ARRAY (entry, result->engines.items, result->engines.count)
		if ((int)entry->se.value == fault->engine)
			engine = entry;
	FOREACH_ARRAY (span, result->lost.items, result->lost.count)
		if ((int)span->engine.value == fault->engine) {
			first = MIN(first, span->start_ns.value);
			last = MAX(last, span->end_ns.value);
		}
	if (!engine || first > last)
		return;
	SET_TEXT(fault->message,
		 "The GPU dropped trace packets %ju time%s, for %s in all (%.2g%% of the window), "
		 "between "
		 "%s and %s after its start. Waves and events of those spans may be missing; the "
		 "rest holds.",
		 (uintmax_t)engine->losses.value, engine->losses.value == 1 ? "" : "s",
		 format_duration(engine->lost_ns.value).text,
		 MIN(100.0 * (double)engine->lost_ns.value / (double)MAX(length, 1), 99),
		 format_duration(first - start).text, format_duration(last - start).text);
}

static struct remedy overflow_remedy(const struct attempt *attempt, const struct request *request) {
	uint64_t size = size_to_try(&attempt->tracer.trace);
	bool can_grow = size <= attempt_largest_trace(&attempt->tracer.plan.settings);
	bool can_narrow = !can_grow && attempt->tracer.trace.n_engines > 1;
	char larger[64], shorter[96] = "a shorter --duration";

	SET_TEXT(larger, "--buffer-size %juMiB", (uintmax_t)(size / MIB));
	if (attempt->buffer_full)
		SET_TEXT(shorter, "a --duration of less than %s",
			 format_duration(attempt_length(attempt)).text);
	return REMEDY("Ask for a shorter window.",
		      can_grow ? IF_NAMED(request, buffer_size, larger) : NULL,
		      IF_NAMED(request, duration, shorter),
		      can_narrow ? IF_NAMED(request, engines, "fewer --engines") : NULL);
}

static struct remedy wrap_remedy(uint64_t interval, const struct request *request) {
	char longer[64];

	SET_TEXT(longer, "an --interval of up to %ucycles", SPM_MAX_INTERVAL);
	return REMEDY("Capture again.", request->counter_names[0] ? "fewer --counters" : NULL,
		      interval < SPM_MAX_INTERVAL ? IF_NAMED(request, interval, longer) : NULL);
}

static struct remedy choose_remedy(const struct fault *fault, const struct result *result,
				   const struct attempt *attempt, const struct request *request) {
	const char *longer = IF_NAMED(request, duration, "a longer --duration");

	if (streq(fault->cause, "overflow"))
		return overflow_remedy(attempt, request);
	if (streq(fault->cause, "ring-wrapped"))
		return wrap_remedy(result->settings.interval_cycles.value, request);
	if (streq(fault->cause, "no-samples"))
		return REMEDY("Close other profilers, and capture again.", longer,
			      IF_NAMED(request, interval, "a shorter --interval"));
	if (streq(fault->cause, "no-waves"))
		return REMEDY(
			longer ? "Capture while the program keeps the GPU busy, or with a longer "
				 "--duration."
			       : "Capture while the program keeps the GPU busy, or for longer.",
			NULL);
	if (streq(fault->cause, "evicted"))
		return REMEDY(fault->remedy,
			      IF_NAMED(request, buffer_size, "a smaller --buffer-size"));
	if (streq(fault->cause, "lost-packets"))
		return REMEDY(request->instructions && REQUEST_NAMES(request, instructions)
				      ? "Capture without --instructions."
				      : "Capture again. With fewer engines or lower clocks, less "
					"is lost.",
			      NULL);
	return REMEDY(fault->remedy, NULL);
}

void faults_refine(struct result *result, const struct attempt *attempt,
		   const struct request *request) {
	FOREACH_ARRAY (fault, result->verdict.faults, result->verdict.n_faults) {
		if (streq(fault->cause, "lost-packets"))
			describe_losses(fault, result);
		SET_TEXT(fault->remedy, "%s", choose_remedy(fault, result, attempt, request).text);
	}
}
