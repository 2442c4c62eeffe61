/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdarg.h>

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

/* A summary for a CI job has only the first rows of each table. */
#define MARKDOWN_ROWS 10

struct view {
	const struct comparison *comparison;
	FILE *out;
	bool markdown;
};

static _printf_(3, 4) void print_field(const struct view *view, const char *label,
				       const char *format, ...) {
	char text[2048];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (!view->markdown) {
		text_field(view->out, VERDICT_MARGIN, label, "%s", text);
		return;
	}
	(void)fprintf(view->out, "- **%s:** ", label);
	text_markdown(view->out, text);
	(void)fputc('\n', view->out);
}

static int print_table(const struct view *view, struct table *table, const char *heading) {
	return view->markdown ? table_print_markdown(table, view->out, heading)
			      : table_print_section(table, view->out, "%s", heading);
}

static size_t most_rows(const struct view *view) {
	return view->markdown ? MARKDOWN_ROWS : SIZE_MAX;
}

static struct quantity format_time(const struct view *view, enum compare_side side, double time) {
	return format_model_time(diff_model(view->comparison, side), diff_whole_time(time));
}

static struct quantity format_extra(const struct view *view, double extra) {
	struct quantity result = {""};

	if (fabs(extra) >= 0.5)
		(void)snprintf(result.text, sizeof(result.text), "%c%.30s", extra < 0 ? '-' : '+',
			       format_time(view, COMPARE_NEW, fabs(extra)).text);
	return result;
}

static void print_side(const struct view *view, enum compare_side side) {
	const struct comparison *comparison = view->comparison;
	const struct compare_file *first = comparison->request->files[side];
	const struct compare_total *total = &comparison->totals[side];
	const struct model *model = first->model;
	size_t others = comparison->request->n_files[side] - 1;
	struct phrase line = {.separator = ""};

	if (others > 0)
		phrase_add(&line, " and %zu more", others);
	phrase_add(&line, ": %s", model->gpu.name ?: gfx_level_name(model->gpu.level));
	if (model->clock_mode)
		phrase_add(&line, ", %s clocks", model->clock_mode);
	if (comparison->basis == COMPARE_FRAMES) {
		phrase_add(&line, "; %s frame%s", format_count(total->count).text,
			   plural(total->count));
		if (model->frame_process != model->target && model->n_frames > 0)
			phrase_add(&line, " of %s", model->processes[model->frame_process].name);
		if (model->n_frames > 0)
			phrase_add(&line, ", by %s",
				   model_frame_evidence_words(model->frame_evidence));
	} else {
		phrase_add(&line, "; %s", model->n_frames > 0 ? "taken whole" : "no frames");
	}
	print_field(view, side == COMPARE_OLD ? "Old" : "New", "%s%s", first->path, line.text);
}

static void print_totals(const struct view *view) {
	const struct comparison *comparison = view->comparison;
	const struct compare_total *new = &comparison->totals[COMPARE_NEW];
	struct phrase line = {.separator = ""};

	if (new->count == 0 || (comparison->basis == COMPARE_WHOLES && isnan(comparison->change)))
		return;
	if (comparison->totals[COMPARE_OLD].count > 0)
		phrase_add(
			&line, "%s -> ",
			format_time(view, COMPARE_OLD, comparison->totals[COMPARE_OLD].mean).text);
	phrase_add(&line, "%s a %s", format_time(view, COMPARE_NEW, new->mean).text,
		   comparison->basis == COMPARE_FRAMES ? "frame" : "file");
	if (!isnan(comparison->change))
		phrase_add(&line, ", %s", format_change(comparison->change).text);
	if (!isnan(comparison->margin))
		phrase_add(&line, ", give or take %.1f%%", comparison->margin * 100);
	if (new->count > 1)
		phrase_add(&line, "; worst %s", format_time(view, COMPARE_NEW, new->worst).text);
	print_field(view, "GPU time", "%s", line.text);
}

static bool has_fraction(double count) {
	return fabs(count - round(count)) >= 0.05 || count < 0.5;
}

/* As "3 x 1.2 ms". */
static void add_product(struct table *table, const struct view *view, enum compare_side side,
			double count, double cost) {
	if (count > 0)
		table_cell(table, "%.*f x %s", has_fraction(count), count,
			   format_time(view, side, cost / count).text);
	else
		table_text(table, "");
}

static int print_passes(const struct view *view) {
	const struct comparison *comparison = view->comparison;
	bool compared = comparison->totals[COMPARE_OLD].count > 0;
	_cleanup_table_ struct table table = {0};

	table_columns(&table, ">CHANGE", ">OLD", ">EVENTS", ">NEW", ">EVENTS", "~PASS");
	FOREACH_ARRAY (pass, comparison->passes, MIN(comparison->n_passes, most_rows(view))) {
		struct shader_title titles[COMPARE_SIDES] = {0};

		table_text(&table, compared ? format_extra(view, pass->extra).text : "");
		for (enum compare_side which = 0; which < COMPARE_SIDES; which++) {
			const struct compare_pass_side *side = &pass->sides[which];

			if (!side->pass) {
				table_text(&table, "");
				table_text(&table, "");
				continue;
			}
			titles[which] = pass_title(side->model, side->pass);
			table_text(&table, format_time(view, which, side->round_cost).text);
			table_cell(&table, "%.*f", has_fraction(side->round_events),
				   side->round_events);
		}

		const char *old = titles[COMPARE_OLD].text, *new = titles[COMPARE_NEW].text;
		table_cell(&table, "%s%s%s", streq(old, new) ? "" : old,
			   *old && *new && !streq(old, new) ? " -> " : "", new);
	}
	return print_table(view, &table, "By pass, in the mean frame");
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

static void add_frame_row(struct table *table, const struct view *view,
			  const struct compare_row *row) {
	table_text(table, format_extra(view, row->extra).text);
	for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
		add_product(table, view, side,
			    row->groups[side] ? row->groups[side]->round_events : 0,
			    row->groups[side] ? row->groups[side]->round_cost : 0);
	table_text(table, compare_method_name(row->method) ?: compare_outcome_name(row->outcome));
	table_text(table, row->regression ? "slower" : "");
	table_tone(table, TONE_BAD);
	add_name(table, row);
}

static int print_rows(const struct view *view) {
	const struct comparison *comparison = view->comparison;
	bool frames = comparison->basis == COMPARE_FRAMES && !isnan(comparison->change);
	_cleanup_table_ struct table table = {0};
	size_t count = 0;
	double extra;

	_cleanup_free_ const struct compare_row **rows =
		comparison_rows_by_change(comparison, &extra);
	if (!rows)
		return -ENOMEM;
	if (frames)
		table_columns(&table, ">CHANGE", ">OLD", ">NEW", "PAIRED BY", "NOTE", "~SHADER");
	else
		table_columns(&table, "OUTCOME", ">CHANGE", ">OLD", ">SPREAD", ">N", ">NEW",
			      ">SPREAD", ">N", ">SHARE", "PAIRED BY", "~SHADER");
	for (; rows[count]; count++)
		if (count < most_rows(view) && frames)
			add_frame_row(&table, view, rows[count]);
		else if (count < most_rows(view))
			add_row(&table, comparison, rows[count]);

	size_t ignored = comparison->n_rows - count;
	if (ignored > 0) {
		table_text(&table, frames ? format_extra(view, extra).text : "ignored");
		for (unsigned column = 0; column < (frames ? 4 : 9); column++)
			table_text(&table, "");
		table_cell(&table, "%s more, each below --min-share %g%%",
			   format_count(ignored).text, comparison->request->min_share * 100);
	}
	return print_table(view, &table,
			   frames ? "By shader, in the mean frame: count x cost"
				  : "Median time per event");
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

static int print_changes(const struct view *view) {
	const struct comparison *comparison = view->comparison;
	_cleanup_table_ struct table table = {0};
	size_t count = 0;

	table_columns(&table, "FIGURE", ">OLD", ">NEW", "~SHADER");
	FOREACH_ARRAY (row, comparison->rows, comparison->n_rows)
		if (row->method != COMPARE_UNPAIRED && row->outcome != COMPARE_IGNORED &&
		    count < most_rows(view))
			count += add_changes(&table, row);
	return print_table(view, &table, "What else changed");
}

static struct phrase explain_result(const struct view *view) {
	const struct comparison *comparison = view->comparison;
	const struct compare_request *request = comparison->request;
	const char *round = comparison->basis == COMPARE_FRAMES ? "a frame" : "the work";
	struct phrase why = {.separator = "; "};

	if (comparison->slower)
		phrase_add(&why, "%s takes %.1f%% longer on the GPU", round,
			   comparison->change * 100);
	if (comparison->faster)
		phrase_add(&why, "%s is faster, taking %.1f%% less time on the GPU", round,
			   -comparison->change * 100);
	if (comparison->n_regressions > 0)
		phrase_add(&why, "%zu shader%s slower by more than %g%% for the same work",
			   comparison->n_regressions,
			   comparison->n_regressions == 1 ? " is" : "s are",
			   request->threshold * 100);
	if (comparison->result == COMPARE_PASS && comparison->faster)
		phrase_add(&why, "no shader is clearly slower by more than %g%%",
			   request->threshold * 100);
	else if (comparison->result == COMPARE_PASS && request->n_files[COMPARE_OLD] > 0)
		phrase_add(&why, "neither %s nor a shader is clearly slower by more than %g%%",
			   round, request->threshold * 100);
	if (comparison->over_budget ||
	    (comparison->result == COMPARE_PASS && request->budget_ns > 0))
		phrase_add(&why, "a frame is %s the budget of %s",
			   comparison->over_budget ? "over" : "within",
			   format_duration(request->budget_ns).text);
	return why;
}

static void print_remarks(const struct view *view) {
	const struct comparison *comparison = view->comparison;
	struct phrase why = explain_result(view);

	print_totals(view);
	FOREACH_ARRAY (note, comparison->notes, comparison->n_notes)
		print_field(view, "Note", "%s", note->message);
	FOREACH_ARRAY (obstacle, comparison->obstacles, comparison->n_obstacles)
		print_field(view, "Warning", "%s", obstacle->message);
	print_field(view, "Result", "%s%s%s", compare_result_name(comparison->result),
		    why.length > 0 ? ": " : "", why.text);
}

int diff_write_text(const struct comparison *comparison, bool markdown, FILE *out) {
	struct view view = {comparison, out, markdown};

	/* A terminal shows the end of the output, and a page its beginning. */
	if (markdown)
		(void)fprintf(out, "### GPU time: %s\n\n", compare_result_name(comparison->result));
	for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
		if (comparison->request->n_files[side] > 0)
			print_side(&view, side);
	if (markdown)
		print_remarks(&view);
	if (print_passes(&view) < 0 || print_rows(&view) < 0 || print_changes(&view) < 0)
		return -ENOMEM;
	if (!markdown) {
		(void)fputc('\n', out);
		print_remarks(&view);
	}
	return 0;
}
