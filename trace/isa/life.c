/* SPDX-License-Identifier: MIT */
#include "trace/isa/life.h"

#include "common/util/array.h"

void life_begin(struct life *life, struct life_log *log, struct isa_wave wave) {
	const struct isa_wave *only = log->options->only_life;

	if (log->options->lives == ISA_LIVES_NONE ||
	    (only && (only->engine != log->engine || only->serial != wave.serial)))
		return;
	wave.engine = log->engine;
	wave.end = wave.start;
	*life = (struct life){log, wave};
}

void life_add(struct life *life, const struct isa_step *step) {
	struct isa_wave *wave = &life->wave;

	if (!TAKE(life->has_hits, true))
		wave->code = step->code;
	wave->end = MAX(wave->end, step->begin + step->cost.latency);
	wave->whole = step->class == ISA_END;
	if (life->log->options->lives != ISA_LIVES_WITH_STEPS)
		return;
	if (atomic_fetch_add(life->log->n_steps, 1) >= ISA_MAX_STEPS)
		life->log->error = -EFBIG;
	else if (!ARRAY_GROW(wave->steps, life->capacity, wave->n_steps + 1))
		life->log->error = -ENOMEM;
	else
		wave->steps[wave->n_steps++] = *step;
}

void life_end(struct life *life) {
	struct life_log *log = life->log;

	if (life->has_hits && ARRAY_GROW(log->waves, log->capacity, log->n_waves + 1)) {
		log->waves[log->n_waves++] = life->wave;
	} else if (life->has_hits) {
		log->error = -ENOMEM;
		free(life->wave.steps);
	}
	*life = (struct life){0};
}

static int by_serial(const void *a, const void *b) {
	return CMP(((const struct isa_wave *)a)->serial, ((const struct isa_wave *)b)->serial);
}

int life_log_hand_over(struct life_log *log, struct isa_profile *profile) {
	size_t capacity = profile->n_lives;

	if (log->error < 0)
		return log->error;
	if (!ARRAY_GROW(profile->lives, capacity, profile->n_lives + log->n_waves))
		return -ENOMEM;
	ARRAY_SORT(log->waves, log->n_waves, by_serial);
	FOREACH_ARRAY (wave, log->waves, log->n_waves) {
		wave->number = log->options->only_life ? log->options->only_life->number
						       : profile->n_lives;
		profile->lives[profile->n_lives++] = *wave;
	}
	log->n_waves = 0;
	return 0;
}

void life_log_done(struct life_log *log) {
	FOREACH_ARRAY (wave, log->waves, log->n_waves)
		free(wave->steps);
	free(log->waves);
}
