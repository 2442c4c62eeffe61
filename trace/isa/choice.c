/* SPDX-License-Identifier: MIT */
#include "trace/isa/choice.h"

#include <inttypes.h>

#include "common/util/array.h"

static int by_lifetime(const void *left, const void *right) {
	const struct isa_wave *a = left, *b = right;

	return CMP(a->end - a->start, b->end - b->start) ?: CMP(b->number, a->number);
}

/* Waves of the first shader go before others, and whole ones before those that are cut. */
static unsigned fitness(const struct isa_wave *wave, const struct rgp_shader *code) {
	return 2 * (wave->code == code) + wave->whole;
}

/* Reorders and overwrites the profile's lives, which have no steps. */
static const struct isa_wave *choose(struct isa_profile *profile, struct wave_choice choice) {
	const struct rgp_shader *code = NULL;
	unsigned best = 0;
	size_t count = 0;

	if (choice.kind == WAVE_BY_NUMBER)
		return choice.number < profile->n_lives ? &profile->lives[choice.number] : NULL;
	FOREACH_ARRAY (shader, profile->shaders, profile->n_shaders)
		code = code ?: shader->waves > 0 ? shader->code : NULL;
	FOREACH_ARRAY (wave, profile->lives, profile->n_lives)
		best = MAX(best, fitness(wave, code));
	FOREACH_ARRAY (wave, profile->lives, profile->n_lives)
		if (fitness(wave, code) == best)
			profile->lives[count++] = *wave;
	ARRAY_SORT(profile->lives, count, by_lifetime);
	return &profile->lives[choice.kind == WAVE_SLOWEST ? count - 1 : count / 2];
}

int isa_profile_waves(const struct selection *selection, struct wave_choice choice,
		      struct isa_profile **ret, struct error *error) {
	_cleanup_(isa_profile_freep) struct isa_profile *all = NULL;
	struct isa_options options = {
		selection,
		.lives = choice.kind == WAVE_ALL ? ISA_LIVES_WITH_STEPS : ISA_LIVES_WITHOUT_STEPS,
	};

	int r = isa_profile_build(selection->model, &options, &all, error);
	if (r < 0)
		return r;
	if (all->status == ISA_TRACED && all->n_lives == 0)
		return error_set(error, -ENOENT, "every traced wave began before the trace");
	if (choice.kind == WAVE_ALL || all->status != ISA_TRACED) {
		*ret = TAKE_PTR(all);
		return 0;
	}

	options.lives = ISA_LIVES_WITH_STEPS;
	options.only_life = choose(all, choice);
	if (!options.only_life)
		return error_set(error, -ENOENT,
				 "there is no wave %" PRIu64 ": the traced ones go from 0 to %zu",
				 choice.number, all->n_lives - 1);
	return isa_profile_build(selection->model, &options, ret, error);
}
