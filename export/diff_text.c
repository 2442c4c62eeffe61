/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/text.h"
#include "export/diff.h"
#include "export/table.h"
#include "export/verdict.h"

/* The resident waves are a mean, which always moves a little. */
#define OCCUPANCY_TOLERANCE 0.05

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
	table_text(table, timed && group->n_events > 1
				  ? format_percent((group->upper_quartile - group->lower_quartile) /
						   group->median)
					    .text
				  : NULL);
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
enum figure {
	FIGURE_VGPRS,
	FIGURE_SGPRS,
	FIGURE_LDS,
	FIGURE_SCRATCH,
	FIGURE_WAVE_SIZE,
	FIGURE_WORKGROUP,
	FIGURE_WAVES,
	FIGURE_LIMIT,
	FIGURE_RESIDENT,
	FIGURE_COUNT,
};

static const char *const figure_names[FIGURE_COUNT] = {
	[FIGURE_VGPRS] = "VGPRs",
	[FIGURE_SGPRS] = "SGPRs",
	[FIGURE_LDS] = "LDS bytes",
	[FIGURE_SCRATCH] = "scratch bytes",
	[FIGURE_WAVE_SIZE] = "wave size",
	[FIGURE_WORKGROUP] = "workgroup",
	[FIGURE_WAVES] = "waves per event",
	[FIGURE_LIMIT] = "occupancy limit per SIMD",
	[FIGURE_RESIDENT] = "mean resident waves",
};

struct figures {
	struct quantity of[FIGURE_COUNT];
};

#define SET_FIGURE(figures, which, ...)                                                            \
	((void)snprintf((figures).of[which].text, sizeof((figures).of[which].text), __VA_ARGS__))

static struct quantity format_resource(uint32_t value) {
	return value != RGP_UNKNOWN ? format_count(value) : (struct quantity){""};
}

static struct figures describe(const struct compare_group *group) {
	const struct model_shader *shader = group->shader;
	const uint16_t *size = group->event->local_size;
	struct figures figures = {0};

	if (shader) {
		figures.of[FIGURE_VGPRS] = format_resource(shader->resources.vgprs);
		figures.of[FIGURE_SGPRS] = format_resource(shader->resources.sgprs);
		figures.of[FIGURE_LDS] = format_resource(shader->resources.lds_bytes);
		figures.of[FIGURE_SCRATCH] = format_resource(shader->resources.scratch_bytes);
		figures.of[FIGURE_WAVE_SIZE] = format_resource(shader->resources.wave_size);
	}
	if (shader && shader->limiter != MODEL_LIMITER_UNKNOWN)
		SET_FIGURE(figures, FIGURE_LIMIT, "%u (%s)", shader->waves_per_simd,
			   model_limiter_name(shader->limiter));
	if (group->event->has_local_size)
		SET_FIGURE(figures, FIGURE_WORKGROUP, "%ux%ux%u", size[0], size[1], size[2]);
	if (group->waves > 0)
		figures.of[FIGURE_WAVES] = format_count(group->waves);
	if (!isnan(group->resident_waves))
		SET_FIGURE(figures, FIGURE_RESIDENT, "%.1f", group->resident_waves);
	return figures;
}

/* Gives the number of figures that differ. */
static size_t add_changes(struct table *table, const struct compare_row *row) {
	const struct compare_group *old = row->groups[COMPARE_OLD], *new = row->groups[COMPARE_NEW];
	struct figures before = describe(old), after = describe(new);
	size_t count = 0;

	if (fabs(new->resident_waves / old->resident_waves - 1) < OCCUPANCY_TOLERANCE)
		after.of[FIGURE_RESIDENT] = before.of[FIGURE_RESIDENT];

	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
		const char *a = before.of[figure].text, *b = after.of[figure].text;

		if (a[0] == '\0' || b[0] == '\0' || streq(a, b))
			continue;
		table_text(table, figure_names[figure]);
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

	int r = print_rows(out, comparison);
	if (r >= 0)
		r = print_changes(out, comparison);
	if (r >= 0)
		print_result(out, comparison);
	return r;
}
