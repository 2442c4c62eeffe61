/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/text.h"
#include "export/diff/diff.h"
#include "export/table.h"
#include "export/verdict.h"

static struct quantity format_change(double change) {
	struct quantity result = {"-"};

	if (!isnan(change))
		(void)snprintf(result.text, sizeof(result.text), "%+.1f%%",
			       fabs(change) < 0.0005 ? 0 : change * 100);
	return result;
}

static void print_side(FILE *out, const struct comparison *comparison, enum compare_side side) {
	const struct compare_file *first = comparison->request->files[side];
	const struct model *model = first->model;
	size_t others = comparison->request->n_files[side] - 1;
	struct quantity more = {""};

	if (others > 0)
		(void)snprintf(more.text, sizeof(more.text), " and %zu more", others);
	text_field(out, VERDICT_MARGIN, side == COMPARE_OLD ? "Old" : "New", "%s%s: %s%s%s%s",
		   first->path, more.text, model->gpu.name ?: gfx_level_name(model->gpu.level),
		   model->clock_mode ? ", " : "", model->clock_mode ?: "",
		   model->clock_mode ? " clocks" : "");
}

static void add_times(struct table *table, const struct model *model,
		      const struct compare_group *group) {
	bool timed = group && group->n_events > 0;

	table_text(
		table,
		timed ? format_model_time(model, (uint64_t)fmin(group->median + 0.5, 0x1p63)).text
		      : NULL);
	table_text(table, timed ? format_percent(compare_group_spread(group)).text : NULL);
	table_text(table, group ? format_count(group->n_events).text : NULL);
}

static void add_name(struct table *table, const struct compare_row *row) {
	const struct compare_group *old = row->groups[COMPARE_OLD] ?: row->groups[COMPARE_NEW];
	const struct compare_group *new = row->groups[COMPARE_NEW] ?: old;
	struct shader_title before = compare_group_title(old), after = compare_group_title(new);
	bool renamed = !streq(before.text, after.text);

	table_cell(table, "%s%s%s%s%s", new->label ?: "", new->label ? ": " : "", before.text,
		   renamed ? " -> " : "", renamed ? after.text : "");
}

static void add_row(struct table *table, const struct comparison *comparison,
		    const struct compare_row *row) {
	const struct compare_group *group = row->groups[COMPARE_NEW] ?: row->groups[COMPARE_OLD];

	table_text(table, compare_outcome_name(row->outcome));
	if (row->outcome == COMPARE_SLOWER || row->outcome == COMPARE_FASTER)
		table_tone(table, row->outcome == COMPARE_SLOWER ? TONE_BAD : TONE_GOOD);
	else if (row->outcome != COMPARE_SAME)
		table_tone(table, TONE_WARNING);
	table_text(table, format_change(row->change).text);
	for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
		add_times(table, diff_model(comparison, side), row->groups[side]);
	table_text(table, format_percent(group->share).text);
	table_text(table, compare_method_name(row->method));
	add_name(table, row);
}

static int print_rows(FILE *out, const struct comparison *comparison) {
	_cleanup_table_ struct table table = {0};
	size_t ignored = 0;

	table_columns(&table, "OUTCOME", ">CHANGE", ">OLD", ">SPREAD", ">N", ">NEW", ">SPREAD",
		      ">N", ">SHARE", "PAIRED BY", "~GROUP");
	for (size_t i = 0; i < comparison->n_rows; i++)
		if (comparison->rows[i].outcome == COMPARE_IGNORED)
			ignored++;
		else
			add_row(&table, comparison, &comparison->rows[i]);

	if (comparison->n_rows > 0)
		text_heading(out, "Median time per event");
	int r = table_print(&table, out);
	if (ignored > 0)
		(void)fprintf(out, "%s group%s below --min-share %g%% ignored.\n",
			      format_count(ignored).text, plural(ignored),
			      comparison->request->min_share * 100);
	return r;
}

/* What may explain a change. An empty text is not known. */
enum property {
	PROPERTY_VGPRS,
	PROPERTY_SGPRS,
	PROPERTY_LDS,
	PROPERTY_SCRATCH,
	PROPERTY_WAVE_SIZE,
	PROPERTY_WORKGROUP,
	PROPERTY_WAVES,
	PROPERTY_LIMIT,
	PROPERTY_RESIDENT,
	PROPERTY_COUNT,
};

static const char *const property_names[PROPERTY_COUNT] = {
	[PROPERTY_VGPRS] = "VGPRs",
	[PROPERTY_SGPRS] = "SGPRs",
	[PROPERTY_LDS] = "LDS bytes",
	[PROPERTY_SCRATCH] = "scratch bytes",
	[PROPERTY_WAVE_SIZE] = "wave size",
	[PROPERTY_WORKGROUP] = "workgroup",
	[PROPERTY_WAVES] = "waves per event",
	[PROPERTY_LIMIT] = "occupancy limit per SIMD",
	[PROPERTY_RESIDENT] = "mean resident waves",
};

struct properties {
	struct quantity of[PROPERTY_COUNT];
};

#define SET_PROPERTY(properties, which, ...)                                                       \
	((void)snprintf((properties).of[which].text, sizeof((properties).of[which].text),          \
			__VA_ARGS__))

static struct quantity format_resource(uint32_t value) {
	return value != RGP_UNKNOWN ? format_count(value) : (struct quantity){""};
}

static struct properties describe(const struct compare_group *group) {
	const struct model_shader *shader = &group->common;
	const uint16_t *size = group->event->local_size;
	struct properties properties = {0};

	properties.of[PROPERTY_VGPRS] = format_resource(shader->resources.vgprs);
	properties.of[PROPERTY_SGPRS] = format_resource(shader->resources.sgprs);
	properties.of[PROPERTY_LDS] = format_resource(shader->resources.lds_bytes);
	properties.of[PROPERTY_SCRATCH] = format_resource(shader->resources.scratch_bytes);
	properties.of[PROPERTY_WAVE_SIZE] = format_resource(shader->resources.wave_size);
	if (shader->limiter != MODEL_LIMITER_UNKNOWN)
		SET_PROPERTY(properties, PROPERTY_LIMIT, "%.3g (%s)", shader->mean_waves_per_simd,
			     model_limiter_name(shader->limiter));
	if (group->same_local_size)
		SET_PROPERTY(properties, PROPERTY_WORKGROUP, "%ux%ux%u", size[0], size[1], size[2]);
	if (group->waves > 0)
		properties.of[PROPERTY_WAVES] = format_count(group->waves);
	if (!isnan(group->resident_waves))
		SET_PROPERTY(properties, PROPERTY_RESIDENT, "%.1f", group->resident_waves);
	return properties;
}

/* Gives the number of properties that differ. */
static size_t add_changes(struct table *table, const struct compare_row *row) {
	const struct compare_group *old = row->groups[COMPARE_OLD], *new = row->groups[COMPARE_NEW];
	struct properties before = describe(old), after = describe(new);
	size_t count = 0;

	if (compare_same_occupancy(old, new))
		after.of[PROPERTY_RESIDENT] = before.of[PROPERTY_RESIDENT];

	for (enum property property = 0; property < PROPERTY_COUNT; property++) {
		const char *a = before.of[property].text, *b = after.of[property].text;

		if (a[0] == '\0' || b[0] == '\0' || streq(a, b))
			continue;
		table_text(table, property_names[property]);
		table_text(table, a);
		table_text(table, b);
		add_name(table, row);
		count++;
	}
	return count;
}

static int print_changes(FILE *out, const struct comparison *comparison) {
	_cleanup_table_ struct table table = {0};
	size_t count = 0;

	table_columns(&table, "FIGURE", ">OLD", ">NEW", "~GROUP");
	for (size_t i = 0; i < comparison->n_rows; i++) {
		const struct compare_row *row = &comparison->rows[i];

		if (row->method != COMPARE_UNPAIRED && row->outcome != COMPARE_IGNORED)
			count += add_changes(&table, row);
	}
	if (count > 0)
		text_heading(out, "What else changed");
	return table_print(&table, out);
}

static void print_result(FILE *out, const struct comparison *comparison) {
	double threshold = comparison->request->threshold * 100;

	(void)fputc('\n', out);
	if (!isnan(comparison->change))
		text_field(out, VERDICT_MARGIN, "Paired",
			   "%s of the old time and %s of the new, together %s",
			   format_percent(comparison->paired_share[COMPARE_OLD]).text,
			   format_percent(comparison->paired_share[COMPARE_NEW]).text,
			   format_change(comparison->change).text);
	for (size_t i = 0; i < comparison->n_notes; i++)
		text_field(out, VERDICT_MARGIN, "Note", "%s", comparison->notes[i].message);
	for (size_t i = 0; i < comparison->n_obstacles; i++)
		text_field(out, VERDICT_MARGIN, "Warning", "%s", comparison->obstacles[i].message);

	if (comparison->result == COMPARE_REGRESSION)
		text_field(out, VERDICT_MARGIN, "Result",
			   "regression: %zu group%s slower by more than %g%%", comparison->n_slower,
			   comparison->n_slower == 1 ? " is" : "s are", threshold);
	else if (comparison->result == COMPARE_PASS)
		text_field(out, VERDICT_MARGIN, "Result",
			   "pass: no group is slower by more than %g%%", threshold);
	else
		text_field(out, VERDICT_MARGIN, "Result", "inconclusive");
}

int diff_write_text(const struct comparison *comparison, FILE *out) {
	for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
		print_side(out, comparison, side);

	if (print_rows(out, comparison) < 0 || print_changes(out, comparison) < 0)
		return -ENOMEM;
	print_result(out, comparison);
	return 0;
}
