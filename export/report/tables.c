/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/text.h"
#include "export/report/text.h"
#include "export/table.h"

/* A shorter gap is the usual pause between two events, and not worth a row. */
#define NOTABLE_GAP 0.005

static void time_cell(struct table *table, const struct model *model, double time) {
	table_text(table, format_model_time(model, (uint64_t)llround(time)).text);
}

static void moment_cell(struct table *table, const struct model *model, uint64_t time) {
	if (model->clock.basis == MODEL_CLOCK_CYCLES)
		table_text(table, format_count(time).text);
	else
		table_text(table, format_moment(time, model->duration_ns).text);
}

static void percent_cell(struct table *table, double ratio) {
	if (isfinite(ratio) && (ratio == 0 || ratio >= 0.01))
		table_cell(table, "%.0f%%", ratio * 100);
	else
		table_text(table, format_percent(ratio).text);
}

static void occupancy_cell(struct table *table, const struct model *model, double waves) {
	if (model->gpu.wave_slots == 0 && isfinite(waves))
		table_cell(table, "%.1f waves", waves);
	else
		percent_cell(table, occupancy_share(model, waves));
}

static void counter_columns(struct table *table) {
	table_columns(table, ">L0", ">L2", ">BYTES");
}

/* Hit rates, and the mean traffic to memory of one event. */
static void counter_cells(struct table *table, const struct summary *summary,
			  const uint32_t *events, size_t count) {
	static const enum key_counter keys[] = {KEY_L0_HITS, KEY_L2_HITS, KEY_READ, KEY_WRITTEN};
	double values[KEY_COUNTERS];

	for (size_t i = 0; i < ELEMENTSOF(keys); i++)
		values[keys[i]] =
			events_counter(summary->model, events, count, summary->counters[keys[i]]);
	percent_cell(table, values[KEY_L0_HITS] / 100);
	percent_cell(table, values[KEY_L2_HITS] / 100);
	table_text(table,
		   format_bytes((values[KEY_READ] + values[KEY_WRITTEN]) / (double)count).text);
}

static void group_columns(struct table *table) {
	table_columns(table, ">SHARE", ">COST", ">EVENTS", ">MEDIAN", ">OCCUPANCY");
}

static void group_cells(struct table *table, const struct summary *summary,
			const struct group *group) {
	table_text(table, format_percent(summary_share(summary, group->cost_ns)).text);
	table_tone(table, TONE_BOLD);
	time_cell(table, summary->model, group->cost_ns);
	table_text(table, format_count(group->n_events).text);
	time_cell(table, summary->model, (double)group->median_ns);
	occupancy_cell(table, summary->model, group_occupancy(group));
}

static void limit_cell(struct table *table, const struct model_shader *shader) {
	double percent = occupancy_limit(shader) * 100;

	if (!isfinite(percent)) {
		table_text(table, NULL);
		return;
	}
	if (shader->limiter == MODEL_LIMITER_SLOTS) {
		table_text(table, "100%");
		return;
	}
	table_cell(table, "%.0f%% %s", percent, limiter_words(shader->limiter));
	table_tone(table, TONE_WARNING);
}

static void resource_cells(struct table *table, const struct model *model, uint32_t index) {
	const struct model_shader *shader = shader_or_none(model, index);
	uint32_t vgprs = shader->resources.vgprs, lds = shader->resources.lds_bytes;

	limit_cell(table, shader);
	table_text(table, vgprs != RGP_UNKNOWN ? format_count(vgprs).text : NULL);
	table_text(table, lds == RGP_UNKNOWN ? NULL : lds > 0 ? format_size(lds).text : "");
}

static int print_section(struct table *table, FILE *out, const char *title, size_t shown,
			 size_t all, const char *option) {
	if (shown >= all)
		return table_print_section(table, out, "%s", title);
	return table_print_section(table, out, "%s (%zu of %s; all with --by %s)", title, shown,
				   format_count(all).text, option);
}

int report_print_shaders(FILE *out, const struct summary *summary, size_t top) {
	_cleanup_table_ struct table table = {0};
	const struct grouping *shaders = &summary->shaders;

	table_columns(&table, "~SHADER");
	group_columns(&table);
	table_columns(&table, "LIMIT", ">VGPRS", ">LDS");
	counter_columns(&table);
	for (size_t i = 0; i < MIN(shaders->n_groups, top); i++) {
		const struct group *group = &shaders->groups[i];

		table_name(&table, 0, group->name);
		group_cells(&table, summary, group);
		resource_cells(&table, summary->model, group->shader);
		counter_cells(&table, summary, group->events, group->n_events);
	}
	table_fit(&table, out, "L0", "MEDIAN", "LDS", "VGPRS", "COST", "BYTES", "L2");
	return print_section(&table, out, "Costliest shaders", top, shaders->n_groups, "shader");
}

/* The least cost that leaves no more than `top` labels, ties aside. A label costs at least as much
 * as those nested in it, so they form a tree. */
static double cost_of_last_row(const struct grouping *labels, size_t top) {
	double floor = INFINITY;

	for (size_t taken = 0; taken < top;) {
		double next = -1;
		size_t ties = 0;

		for (size_t i = 0; i < labels->n_groups; i++) {
			double cost = labels->groups[i].cost_ns;

			if (cost < floor && cost >= next) {
				ties = cost > next ? 1 : ties + 1;
				next = cost;
			}
		}
		if (ties == 0 || (taken > 0 && taken + ties > top))
			break;
		floor = next;
		taken += ties;
	}
	return floor;
}

int report_print_labels(FILE *out, const struct summary *summary, size_t top) {
	_cleanup_table_ struct table table = {0};
	const struct grouping *labels = &summary->labels;
	double floor = top < labels->n_groups ? cost_of_last_row(labels, top) : 0;
	size_t shown = 0;

	table_columns(&table, "~LABEL");
	group_columns(&table);
	counter_columns(&table);
	for (size_t i = 0; i < labels->n_groups && shown < top; i++) {
		const struct group *group = &labels->groups[i];

		if (group->cost_ns < floor)
			continue;
		table_name(&table, 2 * group->depth,
			   group->name ? summary->model->labels[group->label].name : "(no label)");
		group_cells(&table, summary, group);
		counter_cells(&table, summary, group->events, group->n_events);
		shown++;
	}
	table_fit(&table, out, "L0", "MEDIAN", "BYTES", "L2");
	return print_section(&table, out, "Costliest labels", shown, labels->n_groups, "label");
}

static int compare_costs(const void *left, const void *right, void *costs) {
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return CMP(((const double *)costs)[b], ((const double *)costs)[a]) ?: CMP(a, b);
}

/* The `top` costliest selected events in order, malloc'ed. Whenever twice as many have gathered,
 * the cheaper half goes, so a few rows out of a million cost one pass. */
static uint32_t *costliest_events(const struct summary *summary, size_t top) {
	const struct selection *selection = summary->selection;
	uint32_t *best = calloc(2 * top + 1, sizeof(*best));
	double floor = -1;
	size_t count = 0;

	for (size_t i = 0; best && i < selection->n_events; i++) {
		if (summary->costs[selection->events[i]] > floor)
			best[count++] = selection->events[i];
		if (count == 2 * top || i + 1 == selection->n_events) {
			qsort_r(best, count, sizeof(*best), compare_costs, summary->costs);
			count = top;
			floor = summary->costs[best[top - 1]];
		}
	}
	return best;
}

static void size_cell(struct table *table, bool known, uint32_t x, uint32_t y, uint32_t z) {
	if (!known)
		table_text(table, NULL);
	else if (z != 1)
		table_cell(table, "%ux%ux%u", x, y, z);
	else if (y != 1)
		table_cell(table, "%ux%u", x, y);
	else
		table_cell(table, "%u", x);
}

/* Its shader says more about an event than "vkCmdDraw" does. */
static void event_cell(struct table *table, const struct model *model, uint32_t index) {
	const struct model_event *event = &model->events[index];
	struct phrase name = {.restart = " "};

	phrase_add(&name, "#%u", index);
	phrase_add(&name, "%s",
		   event->shader != MODEL_NONE ? shader_title(&model->shaders[event->shader]).text
					       : event->name);
	table_name(table, 0, name.text);
}

/* With a target, every event is its own. */
static void process_cell(struct table *table, const struct model *model, uint32_t index) {
	if (model->target != MODEL_NONE || index == MODEL_NONE)
		table_text(table, NULL);
	else if (model->processes[index].pid == 0)
		table_text(table, model->processes[index].name);
	else
		table_cell(table, "%s %u", model->processes[index].name ?: "pid",
			   model->processes[index].pid);
}

static void event_cells(struct table *table, const struct summary *summary, uint32_t index) {
	const struct model *model = summary->model;
	const struct model_event *event = &model->events[index];

	event_cell(table, model, index);
	moment_cell(table, model, event->start_ns);
	table_cell(table, "%s%s", event->unfinished ? "> " : "",
		   format_model_time(model, event->duration_ns).text);
	size_cell(table, event->has_num_groups, event->num_groups[0], event->num_groups[1],
		  event->num_groups[2]);
	size_cell(table, event->has_local_size, event->local_size[0], event->local_size[1],
		  event->local_size[2]);
	table_text(table, format_count(event->waves).text);
	occupancy_cell(table, model, model_event_occupancy(event));
	counter_cells(table, summary, &index, 1);
	process_cell(table, model, event->process);
	table_name(table, 0, event->label != MODEL_NONE ? model->labels[event->label].name : NULL);
}

int report_print_events(FILE *out, const struct summary *summary, size_t top) {
	size_t all = summary->selection->n_events, shown = MIN(all, top);
	_cleanup_free_ uint32_t *events = costliest_events(summary, shown);
	_cleanup_table_ struct table table = {0};

	if (!events)
		return -ENOMEM;
	table_columns(&table, "~EVENT", ">START", ">DURATION", ">GROUPS", ">THREADS", ">WAVES",
		      ">OCCUPANCY");
	counter_columns(&table);
	table_columns(&table, "~PROCESS", "~LABEL");
	for (size_t i = 0; i < shown; i++)
		event_cells(&table, summary, events[i]);
	table_fit(&table, out, "L0", "THREADS", "GROUPS", "BYTES", "L2", "WAVES");
	return print_section(&table, out, "Costliest events", shown, all, "event");
}

/* The last event with waves to end before a gap's middle, and the first to begin after it. */
static void neighbour_cells(struct table *table, const struct model *model,
			    const struct idle_gap *gap) {
	uint64_t middle = gap->start_ns + gap->duration_ns / 2, latest = 0, earliest = UINT64_MAX;
	uint32_t neighbours[2] = {MODEL_NONE, MODEL_NONE};

	for (uint32_t i = 0; i < model->n_events; i++) {
		const struct model_event *event = &model->events[i];
		uint64_t end = event->start_ns + event->duration_ns;

		if (event->waves > 0 && end <= middle && end >= latest) {
			neighbours[0] = i;
			latest = end;
		}
		if (event->waves > 0 && event->start_ns > middle && event->start_ns < earliest) {
			neighbours[1] = i;
			earliest = event->start_ns;
		}
	}
	for (size_t i = 0; i < ELEMENTSOF(neighbours); i++)
		if (neighbours[i] != MODEL_NONE)
			event_cell(table, model, neighbours[i]);
		else
			table_text(table, NULL);
}

int report_print_idle(FILE *out, const struct summary *summary, size_t top) {
	_cleanup_table_ struct table table = {0};
	const struct model *model = summary->model;

	table_columns(&table, ">START", ">DURATION", "~AFTER", "~BEFORE", "~BARRIER");
	for (size_t i = 0; i < MIN(summary->n_gaps, top); i++) {
		const struct idle_gap *gap = &summary->gaps[i];
		uint64_t duration = gap->duration_ns - gap->disturbed_ns;

		if ((double)duration < NOTABLE_GAP * (double)summary->idle_ns)
			break;
		moment_cell(&table, model, gap->start_ns);
		time_cell(&table, model, (double)duration);
		neighbour_cells(&table, model, gap);
		if (gap->barrier != MODEL_NONE)
			table_cell(&table, "%s in %s",
				   format_model_time(model, gap->barrier_ns).text,
				   model->barriers[gap->barrier].reason ?: "a barrier");
		else
			table_text(&table, NULL);
	}
	return table_print_section(&table, out, "Longest idle times");
}

static void value_cell(struct table *table, const struct model_counter *counter, double value) {
	if (!isfinite(value))
		table_text(table, NULL);
	else if (streq(counter->unit, "percent"))
		table_text(table, format_percent(value / 100).text);
	else if (streq(counter->unit, "bytes"))
		table_text(table, format_bytes(value).text);
	else if (counter->ratio || value < 0 || value >= 0x1p63)
		table_cell(table, "%.4g", value);
	else
		table_text(table, format_count((uint64_t)llround(value)).text);
}

int report_print_counters(FILE *out, const struct summary *summary, size_t top) {
	_cleanup_table_ struct table table = {0};

	table_columns(&table, "COUNTER", ">VALUE", "UNIT", "NOTE");
	for (size_t i = 0; i < MIN(summary->model->n_counters, top); i++) {
		const struct model_counter *counter = &summary->model->counters[i];

		table_name(&table, 0, counter->name);
		value_cell(&table, counter, summary_counter(summary, counter));
		table_text(&table, counter->unit);
		table_text(&table, counter->unmoved ? "never moved" : "");
	}
	return table_print_section(&table, out, "Counters");
}
