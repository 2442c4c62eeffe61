/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "common/util/array.h"
#include "trace/compare/state.h"
#include "trace/query/cost.h"

/* Gives each of the model's frames its round, or MODEL_NONE. A whole file is one round. */
static int add_rounds(struct side *side, enum compare_basis basis, const struct selection *all,
		      uint32_t *rounds) {
	const struct model *model = all->model;

	if (!ARRAY_GROW(side->round_times, side->rounds_capacity,
			side->n_rounds + model->n_frames + 1))
		return -ENOMEM;
	if (basis == COMPARE_WHOLES)
		side->round_times[side->n_rounds++] = 0;
	for (uint32_t i = 0; basis == COMPARE_FRAMES && i < model->n_frames; i++) {
		const struct model_frame *frame = &model->frames[i];

		rounds[i] = MODEL_NONE;
		if (model->n_events == 0 || !selection_measures_frame(all, i))
			continue;
		rounds[i] = side->n_rounds;
		side->round_times[side->n_rounds++] =
			(double)(frame->gpu_ns - MIN(frame->stalled_ns, frame->gpu_ns));
	}
	return 0;
}

/* Where a trace of the whole GPU has no frames, nothing singles out one process. */
static bool is_compared(const struct model *model, const struct model_event *event) {
	return event->waves > 0 && (model->n_frames == 0 || model->frame_process == MODEL_NONE ||
				    event->process == model->frame_process);
}

static int add_samples(struct side *side, enum compare_basis basis, const struct model *model,
		       uint32_t file, const uint32_t *labels) {
	_cleanup_(selection_done) struct selection all = {0};
	_cleanup_free_ uint32_t *rounds = calloc(model->n_frames + 1, sizeof(*rounds));

	if (!rounds || selection_init(&all, model, &(struct filter){0}, NULL) < 0 ||
	    add_rounds(side, basis, &all, rounds) < 0)
		return -ENOMEM;

	_cleanup_free_ double *costs = event_costs(&all);
	if (!costs || !ARRAY_GROW(side->samples, side->samples_capacity,
				  side->n_samples + model->n_events + 1))
		return -ENOMEM;

	for (size_t i = 0; i < model->n_events; i++) {
		const struct model_event *event = &model->events[i];
		bool whole = event_is_whole(event) && !filter_cuts(&all.filter, SPAN_OF(event));

		if (!is_compared(model, event) || !selection_has_event(&all, i))
			continue;
		side->samples[side->n_samples++] = (struct sample){
			.event = event,
			.shader =
				event->shader != MODEL_NONE ? &model->shaders[event->shader] : NULL,
			.cost = costs[i],
			.time = whole ? event->duration_ns -
						MIN(event->stalled_ns, event->duration_ns)
				      : 0,
			.file = file,
			.label = labels[i],
			.round = basis == COMPARE_WHOLES      ? side->n_rounds - 1
				 : event->frame != MODEL_NONE ? rounds[event->frame]
							      : MODEL_NONE,
		};
	}
	return 0;
}

static uint64_t hash_of(const struct sample *sample) {
	return sample->shader ? sample->shader->id : 0;
}

static uint64_t address_of(const struct sample *sample) {
	return sample->shader && sample->shader->has_address ? sample->shader->address : 0;
}

/* Shaders are the same by their hash, without that by their address, and else by the event's name.
 */
static int compare_work(const struct sample *a, const struct sample *b) {
	int order = CMP(a->label, b->label) ?: CMP(a->event->kind, b->event->kind) ?:
		CMP(hash_of(a), hash_of(b));

	if (order != 0 || hash_of(a) != 0)
		return order;
	if (address_of(a) != 0 || address_of(b) != 0)
		return CMP(address_of(a), address_of(b));
	return strcmp(a->event->name, b->event->name);
}

static int compare_samples(const void *left, const void *right) {
	const struct sample *a = left, *b = right;

	return compare_work(a, b) ?: CMP(a->file, b->file) ?: CMP(a->event, b->event);
}

/* One shader can be launched in several sizes, and with more or less LDS. */
static void keep_common(struct event_set *set, const struct sample *sample) {
	const struct model_event *first = set->group.event, *event = sample->event;
	struct compare_group *group = &set->group;

	if (set->n_samples == 0)
		group->common = *(sample->shader ?: shader_or_none(NULL, MODEL_NONE));
	else if (sample->shader && sample->shader != group->shader)
		(void)shader_keep_common(&group->common, sample->shader);
	group->same_local_size &=
		event->has_local_size &&
		memcmp(event->local_size, first->local_size, sizeof(first->local_size)) == 0;
	group->same_num_groups &=
		event->has_num_groups &&
		memcmp(event->num_groups, first->num_groups, sizeof(first->num_groups)) == 0;
}

static void add_up_rounds(struct event_set *set, size_t n_rounds) {
	struct compare_group *group = &set->group;
	struct moments round = {0};

	FOREACH_ARRAY (sample, set->samples, set->n_samples) {
		if (sample->round == MODEL_NONE)
			continue;
		group->round_events += 1 / (double)n_rounds;
		group->round_waves += (double)sample->event->waves / (double)n_rounds;
		group->round_cost += sample_net_cost(sample) / (double)n_rounds;
		moments_add(&round, (double)sample->time);
		if (sample + 1 == set->samples + set->n_samples || sample[1].round != sample->round)
			moments_add(&set->times, TAKE(round, (struct moments){0}).mean);
	}
}

static int cut_sets(struct compare_state *state, enum compare_side which) {
	struct side *side = &state->sides[which];
	struct event_set *set = NULL;

	ARRAY_SORT(side->samples, side->n_samples, compare_samples);
	for (size_t i = 0; i < side->n_samples; i++) {
		struct sample *sample = &side->samples[i];

		if (!set || compare_work(set->samples, sample) != 0) {
			set = ARRAY_PUSH(side->sets, side->n_sets, side->sets_capacity);
			if (!set)
				return -ENOMEM;
			*set = (struct event_set){
				.group = {state->labels[sample->label], sample->event,
					  sample->shader, .same_local_size = true,
					  .same_num_groups = true},
				.side = which,
				.label = sample->label,
				.samples = sample,
			};
		}
		keep_common(set, sample);
		set->n_samples++;
		set->cost += sample->cost;
	}

	FOREACH_ARRAY (each, side->sets, side->n_sets) {
		for (size_t i = 0; i < each->n_samples; i++)
			each->samples[i].set = each;
		add_up_rounds(each, side->n_rounds);
	}
	return 0;
}

static double unmatched_share(const struct compare_file *files, size_t count) {
	double matched = 0, unmatched = 0;

	for (size_t i = 0; i < count; i++) {
		const struct model *model = files[i].model;
		double wave_ns = 0, waves = 0;

		for (size_t j = 0; j < model->n_events; j++) {
			wave_ns += (double)model->events[j].wave_ns;
			waves += (double)model->events[j].waves;
		}
		matched += wave_ns;
		unmatched += (double)model->unmatched_wave_ns;
		/* Only their number is known, so they are taken to last as the others do. */
		if (waves > 0)
			unmatched += (double)model->unlisted_waves * wave_ns / waves;
	}
	return unmatched > 0 ? unmatched / (matched + unmatched) : 0;
}

static int build_side(struct compare_state *state, enum compare_side which,
		      const struct event_labels *labels) {
	const struct compare_file *files = state->request->files[which];
	struct side *side = &state->sides[which];

	side->file_ends = calloc(labels->n_files + 1, sizeof(*side->file_ends));
	if (!side->file_ends)
		return -ENOMEM;
	for (size_t i = 0; i < labels->n_files; i++) {
		int r = add_samples(side, state->basis, files[i].model, i, labels->of_file[i]);

		side->file_ends[i] = side->n_rounds;
		state->delimited &= files[i].model->frames_are_delimited;
		if (r < 0)
			return r;
	}
	side->unmatched_share = unmatched_share(files, labels->n_files);
	return cut_sets(state, which);
}

int sets_build(struct compare_state *state) {
	_cleanup_(event_labels_done) struct event_labels old = {0}, new = {0};

	if (labels_assign(state, &old, &new) < 0 || build_side(state, COMPARE_OLD, &old) < 0)
		return -ENOMEM;
	return build_side(state, COMPARE_NEW, &new);
}

static int mark_file(struct side *side, uint32_t file, const struct model *model,
		     const struct filter *filter) {
	_cleanup_(selection_done) struct selection selection = {0};

	int r = selection_init(&selection, model, filter, NULL);
	if (r < 0)
		return r == -ENOENT ? 0 : r;

	for (size_t i = 0; i < side->n_samples; i++) {
		const struct sample *sample = &side->samples[i];

		if (sample->file == file &&
		    selection_has_event(&selection, sample->event - model->events))
			sample->set->marked = true;
	}
	return 0;
}

int sets_mark(struct compare_state *state, enum compare_side which, const struct filter *filter) {
	struct side *side = &state->sides[which];
	int count = 0;

	FOREACH_ARRAY (set, side->sets, side->n_sets)
		set->marked = false;
	for (size_t i = 0; i < state->request->n_files[which]; i++) {
		int r = mark_file(side, i, state->request->files[which][i].model, filter);
		if (r < 0)
			return r;
	}
	FOREACH_ARRAY (set, side->sets, side->n_sets)
		count += set->marked;
	return count;
}

void sets_join(struct compare_state *state, struct event_set *a, struct event_set *b,
	       enum compare_method method) {
	a->partner = b;
	b->partner = a;
	a->method = b->method = method;
	a->pair = b->pair = ++state->n_pairs;
}
