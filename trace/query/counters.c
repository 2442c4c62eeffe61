/* SPDX-License-Identifier: MIT */
#include "trace/query/counters.h"
#include "common/util/text.h"
#include "spm/catalogue.h"
#include "trace/model/result.h"

static const char *const key_counter_names[KEY_COUNTERS] = {
	[KEY_INSTRUCTION_HITS] = "instruction_hit_rate",
	[KEY_SCALAR_HITS] = "scalar_hit_rate",
	[KEY_L0_HITS] = "l0_hit_rate",
	[KEY_L1_HITS] = "l1_hit_rate",
	[KEY_L2_HITS] = "l2_hit_rate",
	[KEY_READ] = "fetch_bytes",
	[KEY_WRITTEN] = "write_bytes",
	[KEY_MEMORY_BUSY] = "memory_busy",
	[KEY_MEMORY_STALLED] = "memory_stalled",
	[KEY_LDS_CONFLICTS] = "lds_conflict_rate",
};

const struct model_counter *key_counter_find(const struct model *model, enum key_counter key) {
	FOREACH_ARRAY (counter, model->counters, model->n_counters)
		if (streq(counter->name, key_counter_names[key]))
			return counter;
	return NULL;
}

static struct model_span sampled_span(const struct model_counter *counter) {
	return (struct model_span){counter->start_ns,
				   counter->times_ns[counter->n_samples - 1] - counter->start_ns};
}

static uint64_t sampled_part(const struct model_counter *counter, struct model_span span) {
	return span_cut(sampled_span(counter), span.start_ns, span_end(span)).duration_ns;
}

/* Sampling ends up to an interval before the trace does. That may be a tenth of a short time, and
 * a hundredth of any time may be missing. */
static bool is_enough(const struct model_counter *counter, uint64_t sampled_ns, uint64_t whole_ns) {
	if (sampled_ns == 0 || sampled_ns == whole_ns)
		return sampled_ns > 0;

	uint64_t interval_ns = sampled_span(counter).duration_ns / counter->n_samples;
	return whole_ns - sampled_ns <= MAX(whole_ns / 100, MIN(interval_ns, whole_ns / 10));
}

bool counter_covers(const struct model_counter *counter, struct model_span span) {
	return is_enough(counter, sampled_part(counter, span), span.duration_ns);
}

/* Spans that overlap count once. Those that touch are added as one, which is faster. */
struct span_sum {
	const struct model_counter *counter;
	struct model_counter_sum sum;
	struct model_span pending;
	uint64_t whole_ns, sampled_ns;
};

static void span_sum_flush(struct span_sum *sum) {
	if (sum->pending.duration_ns == 0)
		return;
	model_counter_add(sum->counter, sum->pending.start_ns, sum->pending.duration_ns, &sum->sum);
	sum->whole_ns += sum->pending.duration_ns;
	sum->sampled_ns += sampled_part(sum->counter, sum->pending);
}

static void span_sum_add(struct span_sum *sum, struct model_span span) {
	if (span.start_ns > span_end(sum->pending)) {
		span_sum_flush(sum);
		sum->pending = span;
	} else {
		sum->pending.duration_ns =
			MAX(span_end(sum->pending), span_end(span)) - sum->pending.start_ns;
	}
}

static struct model_span event_part(const struct selection *selection, uint32_t index) {
	return filter_cut(&selection->filter, SPAN_OF(&selection->model->events[index]));
}

double events_counter(const struct selection *selection, const uint32_t *events, size_t n_events,
		      const struct model_counter *counter) {
	struct span_sum sum = {counter};

	if (!counter || !selection->model->clock.aligned)
		return NAN;
	for (size_t i = 0; i < n_events; i++)
		span_sum_add(&sum, event_part(selection, events[i]));
	span_sum_flush(&sum);
	if (!counter->ratio && !is_enough(counter, sum.sampled_ns, sum.whole_ns))
		return NAN;
	return model_counter_value(counter, &sum.sum);
}

double events_counter_mean(const struct selection *selection, const uint32_t *events,
			   size_t n_events, const struct model_counter *counter) {
	struct span_sum sum = {counter};
	size_t count = 0;

	if (!counter || !selection->model->clock.aligned)
		return NAN;
	/* An event that the trace's end cut short would lower the mean. */
	for (int take_unfinished = 0; take_unfinished < 2 && count == 0; take_unfinished++)
		for (size_t i = 0; i < n_events; i++) {
			struct model_span part = event_part(selection, events[i]);

			if (!counter_covers(counter, part) ||
			    (selection->model->events[events[i]].unfinished && !take_unfinished))
				continue;
			span_sum_add(&sum, part);
			count++;
		}
	span_sum_flush(&sum);
	return ratio(model_counter_value(counter, &sum.sum), (double)count);
}

double selection_counter(const struct selection *selection, const struct model_counter *counter) {
	const struct filter *filter = &selection->filter;
	struct model_span window = selection_window(selection);
	struct model_counter_sum sum = {0};

	if (!counter)
		return NAN;
	if (!filter_narrows(filter))
		return model_counter_total(counter);
	if (filter_picks_events(filter))
		return events_counter(selection, selection->events_by_start, selection->n_events,
				      counter);
	model_counter_add(counter, window.start_ns, window.duration_ns, &sum);
	return model_counter_value(counter, &sum);
}

struct model_span selection_sampled(const struct selection *selection,
				    const struct model_counter *counter) {
	return filter_cut(&selection->filter, sampled_span(counter));
}

double selection_counter_rate(const struct selection *selection,
			      const struct model_counter *counter) {
	if (!counter || filter_picks_events(&selection->filter) || counter->n_samples < 2 ||
	    selection->model->clock.basis == MODEL_CLOCK_CYCLES)
		return NAN;
	return ratio(selection_counter(selection, counter),
		     (double)selection_sampled(selection, counter).duration_ns / NSEC_PER_SEC);
}

static struct absent_counter describe_absent(const struct verdict *verdict, const char *name,
					     const char *reason) {
	struct absent_counter absent = {name, .reason = reason ?: "no reason is given",
					.raw = true};

	for (unsigned id = 0; id < spm_counter_count(); id++) {
		const struct spm_counter *known = spm_counter_get(id);

		if (streq(known->name, name)) {
			absent.unit = spm_unit_name(known->unit);
			absent.raw = !known->derived;
		}
	}
	FOREACH_ARRAY (note, verdict->notes, verdict->n_notes)
		absent.noted |= strstr(*note, name) != NULL;
	return absent;
}

struct absent_counter *absent_counters(const struct model *model, size_t *ret_count) {
	static const struct result no_result;
	const struct result *result = model->capture_result ?: &no_result;
	const struct result_names *left_out = &result->settings.counters_left_out;
	struct absent_counter *list =
		calloc(result->counters.unknown.count + left_out->count + 1, sizeof(*list));
	size_t count = 0;

	if (!list)
		return NULL;
	FOREACH_ARRAY (item, result->counters.unknown.items, result->counters.unknown.count)
		if (item->name)
			list[count++] = describe_absent(&model->verdict, item->name, item->reason);
	FOREACH_ARRAY (name, left_out->items, left_out->count)
		if (*name)
			list[count++] = describe_absent(
				&model->verdict, *name,
				"left out, so that the samples of so long a window fit");
	*ret_count = count;
	return list;
}
