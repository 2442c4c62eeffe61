/* SPDX-License-Identifier: MIT */
#include "trace/isa/tally.h"
#include "common/util/array.h"

static struct tally_table **find_slot(struct tally *tally, const struct rgp_shader *shader) {
	if (!tally->by_shader)
		tally->by_shader = calloc(tally->code->n_shaders, sizeof(*tally->by_shader));
	if (!tally->by_shader ||
	    !ARRAY_GROW(tally->tables, tally->tables_capacity, tally->n_tables + 1))
		return NULL;
	return &tally->by_shader[shader - tally->code->shaders];
}

static struct tally_table *fail(struct tally *tally, int error) {
	tally->error = tally->error ?: error;
	return NULL;
}

struct tally_table *tally_table(struct tally *tally, const struct rgp_shader *shader) {
	struct tally_table **slot = find_slot(tally, shader);
	if (!slot)
		return fail(tally, -ENOMEM);
	if (*slot)
		return *slot;

	if (atomic_fetch_add(tally->code_bytes, shader->size) + shader->size > ISA_MAX_CODE)
		return fail(tally, -E2BIG);

	size_t n_cells = shader->size / 4;
	struct tally_table *table = calloc(1, sizeof(*table) + n_cells * sizeof(table->cells[0]));
	if (!table)
		return fail(tally, -ENOMEM);

	table->code = shader;
	table->n_cells = n_cells;
	return *slot = tally->tables[tally->n_tables++] = table;
}

struct instruction tally_decode(const struct rgp_shader *shader, size_t word) {
	struct instruction decoded = rgp_instruction_decode(shader->level, shader->code + word * 4,
							    shader->size - word * 4);

	return decoded.size > 0 ? decoded
				: (struct instruction){.size = 4, .kind = INSTRUCTION_INVALID};
}

static void merge_table(struct tally_table *table, const struct tally_table *other) {
	table->waves += other->waves;
	for (size_t i = 0; i < other->n_cells; i++) {
		/* Pages that no wave reached stay untouched. */
		if (other->cells[i].decoded.size == 0)
			continue;
		isa_cost_add(&table->cells[i].cost, &other->cells[i].cost);
		table->cells[i].mismatches += other->cells[i].mismatches;
	}
}

int tally_merge(struct tally *tally, struct tally *other) {
	tally->waves += other->waves;
	tally->stepped_over += other->stepped_over;
	for (size_t i = 0; i < ISA_CLASS_COUNT; i++)
		isa_cost_add(&tally->unplaced[i], &other->unplaced[i]);

	for (size_t i = 0; i < other->n_tables; i++) {
		struct tally_table **slot = find_slot(tally, other->tables[i]->code);

		if (!slot)
			return -ENOMEM;
		if (*slot)
			merge_table(*slot, other->tables[i]);
		else
			*slot = tally->tables[tally->n_tables++] = TAKE_PTR(other->tables[i]);
	}
	return other->error;
}

void tally_done(struct tally *tally) {
	for (size_t i = 0; i < tally->n_tables; i++)
		free(tally->tables[i]);
	free(tally->tables);
	free(tally->by_shader);
}
