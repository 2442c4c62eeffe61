/* SPDX-License-Identifier: MIT */
/* Works out where the GPU sees buffers, from the addresses at which it launched shaders.
 *
 * A placement puts one buffer at one page, such that every launched address that it covers is the
 * start of a program for that stage. A placement that is the only one to explain some address is
 * taken as certain, and rules out others of its buffer and others in its range. In the end, a
 * shader's code is known if all placements that are left for it agree on it. */

#include "common/util/array.h"
#include "trace/annotate/annotation.h"
#include "trace/annotate/arena.h"

#define PAGE (4 * KIB)
/* Past these limits, so many placements fit that the search is given up. */
#define MAX_PLACEMENTS (UINT32_C(1) << 18)
#define MAX_STEPS (UINT64_C(1) << 28)
/* An address whose buffer was not offered can fit another by chance, and then contradicts the
 * truth. Of two certain placements that cannot both be, one stands if it explains this many times
 * more. */
#define CLEAR_MAJORITY 4

static const char ambiguous[] = "the traced addresses fit the process's memory in several ways";

/* The shaders that share the low 40 bits of their address. */
struct entry_point {
	uint64_t address;
	enum rgp_stage stage;
	/* The placements that cover it, one of them, and whether they differ about its code. */
	size_t covers;
	struct placement *placement;
	bool disputed;
};

enum standing {
	POSSIBLE,
	CERTAIN,
	/* It would be certain, but so would one that it rules out. */
	CONTRADICTED,
	RULED_OUT,
};

struct placement {
	const struct arena *arena;
	uint64_t base;
	/* The entry points that it covers. */
	size_t first, count;
	enum standing standing;
	bool sole;
};

struct fit {
	struct annotation *annotation;
	struct arena *arenas;
	struct entry_point *entries;
	struct placement *placements;
	size_t n_arenas, n_entries, entries_capacity, n_placements, placements_capacity;
	uint64_t steps;
};

static void fit_done(struct fit *fit) {
	for (size_t i = 0; i < fit->n_arenas; i++)
		free(fit->arenas[i].programs);
	free(fit->arenas);
	free(fit->entries);
	free(fit->placements);
}

static bool exhausted(const struct fit *fit) {
	return fit->steps > MAX_STEPS || fit->n_placements > MAX_PLACEMENTS;
}

static int list_entries(struct fit *fit) {
	for (size_t i = 0; i < fit->annotation->n_shaders; i++) {
		const struct shader *shader = &fit->annotation->shaders[i];
		uint64_t address = shader->address & LOW_ADDRESS_MASK;

		if ((i == 0 || fit->entries[fit->n_entries - 1].address != address) &&
		    !ARRAY_PUSH(fit->entries, fit->n_entries, fit->entries_capacity))
			return -ENOMEM;
		fit->entries[fit->n_entries - 1].address = address;
		fit->entries[fit->n_entries - 1].stage = shader->stage;
	}
	return 0;
}

static const struct arena_program *program_at(const struct placement *placement,
					      const struct entry_point *entry) {
	const struct arena_program *program =
		arena_find(placement->arena, entry->address - placement->base);

	return program && (program->stages >> entry->stage & 1) ? program : NULL;
}

static int try_placement(struct fit *fit, struct placement placement) {
	for (const struct entry_point *entry = fit->entries + placement.first;
	     entry < fit->entries + fit->n_entries &&
	     entry->address - placement.base < placement.arena->source->size;
	     entry++, placement.count++) {
		fit->steps += 16;
		if (!program_at(&placement, entry))
			return 0;
	}
	if (!ARRAY_GROW(fit->placements, fit->placements_capacity, fit->n_placements + 1))
		return -ENOMEM;
	fit->placements[fit->n_placements++] = placement;
	return 0;
}

/* Each placement is found once, from the first entry point that it covers. */
static int list_placements(struct fit *fit, const struct arena *arena) {
	for (size_t i = 0; i < fit->n_entries && !exhausted(fit); i++) {
		uint64_t address = fit->entries[i].address;
		uint64_t reach = i > 0 ? address - fit->entries[i - 1].address : address + 1;

		for (size_t p = 0; p < arena->n_programs && arena->programs[p].offset < reach;
		     p++) {
			uint64_t base = address - arena->programs[p].offset;

			fit->steps++;
			if (base % PAGE == 0 &&
			    try_placement(fit, (struct placement){arena, base, i}) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

static void tally(struct fit *fit) {
	for (size_t i = 0; i < fit->n_entries; i++)
		fit->entries[i] =
			(struct entry_point){fit->entries[i].address, fit->entries[i].stage};

	for (size_t p = 0; p < fit->n_placements; p++) {
		struct placement *placement = &fit->placements[p];

		for (size_t i = 0; i < placement->count && placement->standing != RULED_OUT; i++) {
			struct entry_point *entry = &fit->entries[placement->first + i];

			if (entry->covers++ > 0 && program_at(entry->placement, entry)->id !=
							   program_at(placement, entry)->id)
				entry->disputed = true;
			entry->placement = placement;
			fit->steps += 32;
		}
	}
}

static bool exclude_each_other(const struct placement *a, const struct placement *b) {
	return a != b && (a->arena == b->arena || (a->base < b->base + b->arena->source->size &&
						   b->base < a->base + a->arena->source->size));
}

/* Of the placements that are alone in explaining some entry point, the one that explains most. */
static struct placement *strongest_sole(struct fit *fit) {
	struct placement *best = NULL;

	for (size_t i = 0; i < fit->n_entries; i++) {
		struct placement *placement = fit->entries[i].placement;

		if (fit->entries[i].covers != 1 || placement->standing != POSSIBLE)
			continue;
		placement->sole = true;
		if (!best || placement->count > best->count)
			best = placement;
	}
	return best;
}

static void settle(struct fit *fit, struct placement *chosen) {
	chosen->standing = CERTAIN;
	for (size_t i = 0; i < fit->n_placements; i++) {
		struct placement *other = &fit->placements[i];

		if (other->standing != POSSIBLE || !exclude_each_other(chosen, other))
			continue;
		other->standing = RULED_OUT;
		if (other->sole && other->count * CLEAR_MAJORITY > chosen->count)
			chosen->standing = CONTRADICTED;
	}
	fit->steps += fit->n_placements + fit->n_entries;
}

static int take_code(struct fit *fit, struct shader *shader, const struct entry_point *entry) {
	struct annotation *annotation = fit->annotation;
	const struct placement *placement = entry->placement;

	if (exhausted(fit) || entry->disputed ||
	    (placement && placement->standing == CONTRADICTED)) {
		shader->missing = ambiguous;
		return 0;
	}
	if (!placement)
		return 0;

	const struct arena_program *program = program_at(placement, entry);
	int r = annotation_read_shader(annotation, shader, placement->arena->source,
				       program->offset);
	if (shader->code && shader->id != program->id) {
		free(TAKE_PTR(shader->code));
		shader->id = 0;
		shader->missing = "the code changed while it was read";
	}
	return r;
}

static int fit_code(struct fit *fit, const struct code_source *sources, size_t n_sources) {
	struct annotation *annotation = fit->annotation;
	struct placement *chosen;

	fit->arenas = calloc(n_sources + 1, sizeof(*fit->arenas));
	if (!fit->arenas || list_entries(fit) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < n_sources; i++) {
		struct arena *arena = &fit->arenas[fit->n_arenas++];

		if (arena_survey(arena, &sources[i], annotation->level) < 0 ||
		    list_placements(fit, arena) < 0)
			return -ENOMEM;
	}

	for (tally(fit); !exhausted(fit) && (chosen = strongest_sole(fit)); tally(fit))
		settle(fit, chosen);

	const struct entry_point *entry = fit->entries;
	for (size_t i = 0; i < annotation->n_shaders; i++) {
		struct shader *shader = &annotation->shaders[i];

		entry += entry->address != (shader->address & LOW_ADDRESS_MASK);
		if (!shader->code && take_code(fit, shader, entry) < 0)
			return -ENOMEM;
	}
	return 0;
}

int annotation_fit_code(struct annotation *annotation, const struct code_source *sources,
			size_t n_sources, struct error *error) {
	_cleanup_(fit_done) struct fit fit = {.annotation = annotation};

	if (annotation->result.shaders_read < annotation->n_shaders &&
	    fit_code(&fit, sources, n_sources) < 0)
		return error_oom(error);
	annotation_count_code(annotation,
			      "no memory that the process has mapped fits the traced addresses");
	return 0;
}
