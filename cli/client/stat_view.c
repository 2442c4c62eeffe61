/* SPDX-License-Identifier: MIT */
#include "cli/client/stat_view.h"

#include <math.h>

#include "common/util/text.h"
#include "export/emit.h"
#include "export/table.h"
#include "export/verdict.h"
#include "spm/catalogue.h"
#include "trace/model/result.h"

#define MIN_COLUMN 6
#define RATE_COLUMN 10

#define FOREACH_COUNTER(counter, model)                                                            \
	FOREACH_ARRAY (counter, (model)->counters, (model)->n_counters)

#define UNKNOWN_OF(model) ((model)->capture_result->counters.unknown)

/* Describes a counter that could not see the work, and so has no samples in the model. */
static struct model_counter describe_unknown(const struct result_unknown_counter *entry) {
	struct model_counter counter = {.name = entry->name ?: "?", .unit = "items", .raw = true};

	for (unsigned id = 0; id < spm_counter_count(); id++)
		if (streq(counter.name, spm_counter_get(id)->name)) {
			counter.unit = spm_unit_name(spm_counter_get(id)->unit);
			counter.raw = !spm_counter_get(id)->derived;
		}
	return counter;
}

/* The time that the samples cover, the first one's included. */
static double sampled_seconds(const struct model_counter *counter) {
	size_t n = counter->n_samples;

	if (n < 2 || counter->times_ns[n - 1] <= counter->times_ns[0])
		return NAN;
	return (double)(counter->times_ns[n - 1] - counter->times_ns[0]) * (double)n /
	       (double)(n - 1) / (double)NSEC_PER_SEC;
}

static double per_second(const struct model_counter *counter) {
	return counter->ratio ? NAN : model_counter_total(counter) / sampled_seconds(counter);
}

/* The share of the sampled cycles in which the GPU had work; NAN without that counter. */
static double busy_share(const struct model *model) {
	double interval = model->capture->raw.samples.interval_cycles;

	FOREACH_COUNTER (counter, model)
		if (streq(counter->name, "busy_cycles"))
			return model_counter_total(counter) /
			       (interval * (double)counter->n_samples);
	return NAN;
}

static bool is_shown(const struct model_counter *counter, const struct stat_choice *choice) {
	return choice->raw || !counter->raw || strcasestr(choice->named, counter->name) ||
	       strchr(choice->named, ':');
}

static struct quantity format_value(const struct model_counter *counter, double value) {
	if (counter->ratio || !isfinite(value))
		return format_percent(value / 100);
	return streq(counter->unit, "bytes") ? format_size((uint64_t)value)
					     : format_count((uint64_t)value);
}

static struct quantity format_rate(const struct model_counter *counter) {
	double rate = per_second(counter);
	struct quantity text = {"-"};

	if (!isfinite(rate))
		return text;
	if (streq(counter->unit, "bytes"))
		(void)snprintf(text.text, sizeof(text.text), "%s/s",
			       format_size((uint64_t)rate).text);
	else
		(void)snprintf(text.text, sizeof(text.text), "%.3g/s", rate);
	return text;
}

int stat_print_table(const struct model *model, const struct stat_choice *choice) {
	_cleanup_table_ struct table table = {0};
	double busy = busy_share(model);

	text_field(stdout, VERDICT_MARGIN, "GPU", "%s, %s", model->gpu.name ?: "unknown",
		   gfx_level_name(model->gpu.level));
	text_field(stdout, VERDICT_MARGIN, "Window", "%s, %s samples",
		   format_duration(model->duration_ns).text,
		   format_count(model->capture->raw.samples.count).text);
	if (isfinite(busy))
		text_field(stdout, VERDICT_MARGIN, "Busy", "%s", format_percent(busy).text);
	text_verdict(stdout, &model->capture_result->verdict);
	(void)putchar('\n');

	table_columns(&table, "COUNTER", ">VALUE", ">RATE", "NOTE");
	FOREACH_COUNTER (counter, model) {
		if (!is_shown(counter, choice))
			continue;
		table_text(&table, counter->name);
		table_text(&table, format_value(counter, model_counter_total(counter)).text);
		table_text(&table, counter->ratio ? "" : format_rate(counter).text);
		table_text(&table, counter->unmoved ? "never moved" : "");
		table_tone(&table, TONE_WARNING);
	}
	FOREACH_ARRAY (entry, UNKNOWN_OF(model).items, UNKNOWN_OF(model).count) {
		struct model_counter counter = describe_unknown(entry);

		if (!is_shown(&counter, choice))
			continue;
		table_text(&table, counter.name);
		table_text(&table, "-");
		table_text(&table, "");
		table_text(&table, "could not be counted");
		table_tone(&table, TONE_WARNING);
	}
	table_hide_unknown(&table);
	return table_print(&table, stdout);
}

/* A row must fit a terminal, so the headings of the usual counters are short. */
static const char *heading_of(const struct model_counter *counter) {
	static const char *const short_names[][2] = {
		{"instruction_hit_rate", "icache"},
		{"scalar_hit_rate", "scalar"},
		{"l0_hit_rate", "L0"},
		{"l1_hit_rate", "L1"},
		{"l2_hit_rate", "L2"},
		{"lds_conflict_rate", "LDS"},
		{"fetch_bytes", "fetch"},
		{"write_bytes", "write"},
		{"vram_bytes", "VRAM"},
		{"pcie_bytes", "PCIe"},
		{"memory_busy", "mem"},
		{"memory_stalled", "stall"},
		{"write_stalled", "wstall"},
		{"ray_box_tests", "boxes"},
		{"ray_triangle_tests", "triangles"},
	};

	for (size_t i = 0; i < ELEMENTSOF(short_names); i++)
		if (streq(counter->name, short_names[i][0]))
			return short_names[i][1];
	return counter->name;
}

static void print_cell(const struct model_counter *counter, enum tone tone, const char *text) {
	int width =
		MAX((int)strlen(heading_of(counter)), counter->ratio ? MIN_COLUMN : RATE_COLUMN);

	text_print(stdout, tone, " %*s", width, text);
}

void stat_print_heading(const struct model *model, const struct stat_choice *choice) {
	text_print(stdout, TONE_DIM, "%7s %*s", "time", MIN_COLUMN, "busy");
	FOREACH_COUNTER (counter, model)
		if (is_shown(counter, choice))
			print_cell(counter, TONE_DIM, heading_of(counter));
	(void)putchar('\n');
}

void stat_print_row(const struct model *model, const struct stat_choice *choice, uint64_t time_ns) {
	printf("%6.1fs %*s", (double)time_ns / (double)NSEC_PER_SEC, MIN_COLUMN,
	       format_percent(busy_share(model)).text);
	FOREACH_COUNTER (counter, model) {
		struct quantity value =
			counter->ratio ? format_value(counter, model_counter_total(counter))
				       : format_rate(counter);

		if (is_shown(counter, choice))
			print_cell(counter, TONE_PLAIN, counter->unmoved ? "-" : value.text);
	}
	if (UNKNOWN_OF(model).count > 0)
		text_print(stdout, TONE_WARNING, "  some are left out, because %s",
			   UNKNOWN_OF(model).items[0].reason ?: "?");
	if (model->verdict.state != VERDICT_COMPLETE)
		text_print(stdout, TONE_BAD, "  %s: %s", verdict_name(model->verdict.state),
			   model->verdict.n_faults ? model->verdict.faults[0].message : "");
	(void)putchar('\n');
}

/* `reason` says why it has no value, or is NULL. */
static void emit_counter(struct emitter *json, const struct model_counter *counter,
			 const char *reason) {
	emit_object(json, NULL);
	emit_string(json, "name", counter->name);
	emit_string(json, "unit", counter->unit);
	emit_bool(json, "derived", !counter->raw);
	emit_double(json, "value", reason ? NAN : model_counter_total(counter));
	emit_double(json, "per_second", reason ? NAN : per_second(counter));
	emit_bool(json, "unmoved", counter->unmoved);
	emit_string(json, "reason", reason);
	emit_end(json);
}

void stat_print_json(const struct model *model, uint64_t time_ns) {
	static const char *const from_result[] = {"verdict", "faults", "notes", "gpu", "window"};
	struct emitter json = {.out = stdout};

	emit_row(&json, NULL);
	emit_u64(&json, "schema", 1);
	emit_u64(&json, "time_ns", time_ns);
	for (size_t i = 0; i < ELEMENTSOF(from_result); i++) {
		_cleanup_json_ json_object *value =
			result_member_to_json(model->capture_result, from_result[i]);

		emit_tree(&json, from_result[i], value);
	}
	emit_u64(&json, "samples", model->capture->raw.samples.count);
	emit_double(&json, "busy_percent", 100 * busy_share(model));
	emit_array(&json, "counters");
	FOREACH_COUNTER (counter, model)
		emit_counter(&json, counter, NULL);
	FOREACH_ARRAY (entry, UNKNOWN_OF(model).items, UNKNOWN_OF(model).count) {
		struct model_counter counter = describe_unknown(entry);

		emit_counter(&json, &counter, entry->reason ?: "?");
	}
	emit_end(&json);
	emit_end(&json);
}
