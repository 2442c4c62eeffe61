/* SPDX-License-Identifier: MIT */
#include "trace/isa/disasm/lines.h"

#include "common/util/array.h"
#include "common/util/index_map.h"

/* NULL when out of memory. */
static struct line_cost *find_cost(struct line_costs *costs, struct index_map *map, uint64_t key,
				   const struct isa_shader *shader,
				   const struct source_line *line) {
	int index = index_map_number(map, key);

	if (index < 0 || !ARRAY_GROW(costs->items, costs->capacity, costs->count + 1))
		return NULL;
	if ((size_t)index == costs->count)
		costs->items[costs->count++] = (struct line_cost){line, shader};
	return &costs->items[index];
}

static int add_chains(const struct isa_profile *profile, struct sources *sources,
		      struct line_costs *costs) {
	_cleanup_(index_map_done) struct index_map map = {0};

	FOREACH_ARRAY (shader, profile->shaders, profile->n_shaders)
		FOREACH_ARRAY (instruction, shader->instructions, shader->n_instructions) {
			if (!isa_reached(&instruction->cost, instruction->caused))
				continue;
			const struct source_line *line =
				sources_find(sources, shader->code, instruction->offset);
			struct line_cost *cost =
				find_cost(costs, &map,
					  hash_add(hash_add(0, (uintptr_t)shader), (uintptr_t)line),
					  shader, line);

			if (!cost)
				return -ENOMEM;
			isa_cost_add(&cost->cost, &instruction->cost);
			cost->caused += instruction->caused;
		}
	return sources->failed ? -ENOMEM : 0;
}

static int compare_lines(const struct source_line *a, const struct source_line *b) {
	for (; a && b; a = a->caller, b = b->caller)
		if (a->file != b->file || a->number != b->number)
			return strcmp(a->file->path, b->file->path) ?: CMP(a->number, b->number);
	return CMP(!a, !b);
}

static int by_rank(const void *left, const void *right, void *order) {
	const struct line_cost *a = left, *b = right;
	enum isa_order by = *(enum isa_order *)order;

	return CMP(isa_rank(&b->cost, by), isa_rank(&a->cost, by))
		       ?: compare_lines(a->line, b->line) ?: CMP(a->shader, b->shader);
}

int line_costs_rank(const struct isa_profile *profile, struct sources *sources,
		    enum isa_order order, struct line_costs *ret) {
	int r = add_chains(profile, sources, ret);

	if (ret->count > 1)
		qsort_r(ret->items, ret->count, sizeof(*ret->items), by_rank, &order);
	return r;
}

/* A line counts once for an instruction, even if it is in its chain twice. */
static bool comes_again(const struct source_line *line) {
	for (const struct source_line *outer = line->caller; outer; outer = outer->caller)
		if (outer->file == line->file && outer->number == line->number)
			return true;
	return false;
}

static int by_file(const void *left, const void *right, void *highest) {
	const struct source_line *a = ((const struct line_cost *)left)->line,
				 *b = ((const struct line_cost *)right)->line;
	const uint64_t *ranks = highest;

	return CMP(ranks[b->file->index], ranks[a->file->index])
		       ?: CMP(b->file->index, a->file->index) ?: CMP(a->number, b->number);
}

int line_costs_by_file(const struct isa_profile *profile, struct sources *sources,
		       struct line_costs *ret) {
	_cleanup_(line_costs_done) struct line_costs chains = {0};
	_cleanup_(index_map_done) struct index_map map = {0};
	size_t n_files = 0;

	if (add_chains(profile, sources, &chains) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (chain, chains.items, chains.count)
		for (const struct source_line *line = chain->line; line; line = line->caller) {
			struct line_cost *cost = find_cost(
				ret, &map, hash_add(hash_add(0, line->file->index), line->number),
				chain->shader, line);

			if (!cost)
				return -ENOMEM;
			n_files = MAX(n_files, line->file->index + 1);
			if (comes_again(line))
				continue;
			isa_cost_add(&cost->cost, &chain->cost);
			cost->caused += chain->caused;
		}

	_cleanup_free_ uint64_t *highest = calloc(n_files + 1, sizeof(*highest));
	if (!highest)
		return -ENOMEM;
	FOREACH_ARRAY (cost, ret->items, ret->count)
		highest[cost->line->file->index] =
			MAX(highest[cost->line->file->index], isa_exposed(&cost->cost));
	if (ret->count > 1)
		qsort_r(ret->items, ret->count, sizeof(*ret->items), by_file, highest);
	return 0;
}

struct suspect {
	const struct isa_cause *cause;
	const struct source_line *line;
};

/* An operation without a line stands alone. */
static int compare_places(const struct suspect *a, const struct suspect *b) {
	const struct isa_instruction *one = a->cause->instruction, *other = b->cause->instruction;

	return compare_lines(a->line, b->line) ?: CMP(one->access, other->access) ?: a->line ? 0 : CMP(a->cause->shader, b->cause->shader) ?: CMP(one->offset, other->offset);
}

static int compare_suspects(const void *left, const void *right) {
	const struct suspect *a = left, *b = right;

	return compare_places(a, b) ?: CMP(a->cause->instruction, b->cause->instruction);
}

static const struct source_line *line_of(struct sources *sources, const struct isa_shader *shader,
					 const struct isa_instruction *instruction) {
	const struct source_line *line = sources_find(sources, shader->code, instruction->offset);

	return line && line->number > 0 ? line : NULL;
}

static struct culprit worst_stall(const struct isa_shader *shader, struct sources *sources,
				  double exposed) {
	struct culprit worst = {shader, .count = 1, .stalls = true};

	FOREACH_ARRAY (instruction, shader->instructions, shader->n_instructions) {
		double share =
			((double)instruction->cost.stall - (double)instruction->cost.hidden) /
			exposed;

		if (instruction->access > ACCESS_WAIT && share > worst.share) {
			worst.operation = instruction;
			worst.share = share;
		}
	}
	worst.line = worst.operation ? line_of(sources, shader, worst.operation) : NULL;
	return worst;
}

static struct culprit worst_line(struct suspect *suspects, size_t count, double exposed) {
	struct culprit worst = {0}, next = {0};

	ARRAY_SORT(suspects, count, compare_suspects);
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || compare_places(&suspects[i - 1], &suspects[i]) != 0)
			next = (struct culprit){suspects[i].cause->shader,
						suspects[i].cause->instruction, suspects[i].line, 1,
						true};
		else
			next.count += suspects[i - 1].cause->instruction !=
				      suspects[i].cause->instruction;
		next.share += (double)suspects[i].cause->exposed / exposed;
		worst = next.share > worst.share ? next : worst;
	}
	return worst;
}

int culprit_find(const struct isa_shader *shader, struct sources *sources, double notable,
		 struct culprit *ret) {
	_cleanup_free_ struct suspect *suspects = NULL;
	double exposed = (double)MAX(isa_exposed(&shader->cost), 1);
	struct culprit worst_wait = {0};
	size_t count = 0, capacity = 0;

	FOREACH_ARRAY (wait, shader->instructions, shader->n_instructions) {
		struct culprit next = {0};

		if (!ARRAY_GROW(suspects, capacity, count + wait->n_causes))
			return -ENOMEM;
		FOREACH_ARRAY (cause, wait->causes, wait->n_causes) {
			const struct source_line *line =
				line_of(sources, cause->shader, cause->instruction);

			suspects[count++] = (struct suspect){cause, line};
			if (cause == wait->causes)
				next = (struct culprit){cause->shader, cause->instruction, line,
							wait->n_causes};
			next.share += (double)cause->exposed / exposed;
		}
		worst_wait = next.share > worst_wait.share ? next : worst_wait;
	}

	/* A line is not singled out from another that shares its wait equally. */
	struct culprit line = worst_line(suspects, count, exposed);
	struct culprit stall = worst_stall(shader, sources, exposed);
	*ret = line.share > worst_wait.share * 0.6 && line.share >= notable ? line : worst_wait;
	*ret = stall.share > ret->share ? stall : *ret;
	*ret = ret->share >= notable ? *ret : (struct culprit){0};
	return 0;
}
