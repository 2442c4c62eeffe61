/* SPDX-License-Identifier: MIT */
/* Explains a change by pass. Passes are alike by their label, targets and place, and those that
 * have neither by the pair that their main shader is in. An edit can make another shader the main
 * one, so failing that, the first shader counts. */
#include <math.h>

#include "common/util/array.h"
#include "common/util/index_map.h"
#include "trace/compare/state.h"

struct pass_table {
	struct comparison *comparison;
	/* The rows by their keys; and those of the old side by the key of their first event. */
	struct index_map rows, beginnings;
	size_t capacity;
	/* For each pass of the file in hand. */
	struct pass_sum {
		double cost;
		uint32_t events;
		/* Of its costliest and of its first event. */
		const struct sample *main, *first;
	} * sums;
};

static void pass_table_done(struct pass_table *table) {
	index_map_done(&table->rows);
	index_map_done(&table->beginnings);
	free(table->sums);
}

static uint64_t key_of(const struct model *model, const struct model_pass *pass,
		       const struct event_set *set) {
	uint64_t key = hash_add(model_pass_shape(model, pass), pass->ordinal);

	return model_pass_goes_by_shader(model, pass) ? hash_add(key, set->pair ?: (uintptr_t)set)
						      : key;
}

static int add_pass(struct pass_table *table, enum compare_side which, const struct model *model,
		    size_t index) {
	struct comparison *comparison = table->comparison;
	const struct pass_sum *sum = &table->sums[index];
	double rounds = (double)comparison->totals[which].count;

	uint64_t key = key_of(model, &model->passes[index], sum->main->set);
	uint64_t beginning = key_of(model, &model->passes[index], sum->first->set);
	int number = index_map_get(&table->rows, key);

	if (number < 0 && which == COMPARE_NEW)
		number = index_map_get(&table->beginnings, beginning);
	if (number < 0)
		number = index_map_add(&table->rows, key, (int)comparison->n_passes);
	if (number < 0 || ((size_t)number == comparison->n_passes &&
			   !ARRAY_PUSH(comparison->passes, comparison->n_passes, table->capacity)))
		return -ENOMEM;

	struct compare_pass_side *side = &comparison->passes[number].sides[which];
	if (!side->pass)
		*side = (struct compare_pass_side){model, &model->passes[index]};
	if (which == COMPARE_OLD && index_map_get(&table->beginnings, beginning) < 0 &&
	    index_map_add(&table->beginnings, beginning, number) < 0)
		return -ENOMEM;
	side->round_events += sum->events / rounds;
	side->round_cost += sum->cost / rounds;
	return 0;
}

static int add_file(struct pass_table *table, enum compare_side which, uint32_t file) {
	const struct model *model = table->comparison->request->files[which][file].model;
	const struct side *side = &table->comparison->state->sides[which];

	free(table->sums);
	table->sums = array_new(model->n_passes, sizeof(*table->sums));
	if (!table->sums)
		return -ENOMEM;
	FOREACH_ARRAY (sample, side->samples, side->n_samples) {
		if (sample->file != file || sample->round == MODEL_NONE || !sample->set->wanted ||
		    sample->event->pass == MODEL_NONE)
			continue;

		struct pass_sum *sum = &table->sums[sample->event->pass];
		sum->cost += sample_net_cost(sample);
		sum->events++;
		if (!sum->first || sample->event < sum->first->event)
			sum->first = sample;
		if (!sum->main ||
		    sample->event - model->events == model->passes[sample->event->pass].main_event)
			sum->main = sample;
	}
	for (size_t i = 0; i < model->n_passes; i++)
		if (table->sums[i].main && add_pass(table, which, model, i) < 0)
			return -ENOMEM;
	return 0;
}

static int compare_passes(const void *left, const void *right) {
	const struct compare_pass *a = left, *b = right;

	return CMP(fabs(b->extra), fabs(a->extra)) ?: CMP(a->number, b->number);
}

int passes_compare(struct comparison *comparison) {
	_cleanup_(pass_table_done) struct pass_table table = {comparison};

	for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
		for (uint32_t file = 0; file < comparison->request->n_files[side]; file++)
			if (add_file(&table, side, file) < 0)
				return -ENOMEM;
	FOREACH_ARRAY (pass, comparison->passes, comparison->n_passes) {
		pass->extra =
			pass->sides[COMPARE_NEW].round_cost - pass->sides[COMPARE_OLD].round_cost;
		pass->number = pass - comparison->passes;
	}
	ARRAY_SORT(comparison->passes, comparison->n_passes, compare_passes);
	return 0;
}
