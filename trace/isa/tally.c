/* SPDX-License-Identifier: MIT */
#include "trace/isa/tally.h"

int tally_store_init(struct tally_store *store, const struct rgp_code *code) {
	store->code = code;
	store->codes = calloc(code ? code->n_shaders + 1 : 1, sizeof(*store->codes));
	return store->codes ? 0 : -ENOMEM;
}

static void table_free(struct tally_table *table) {
	free(table->wide);
	free(table->causes);
	free(table->cause_slots);
	free(table);
}

static void free_tables(struct tally_code *code) {
	for (struct tally_table *table = atomic_exchange(&code->tables, NULL); table;)
		table_free(TAKE(table, table->next));
}

void tally_store_done(struct tally_store *store) {
	for (size_t i = 0; store->codes && store->code && i < store->code->n_shaders; i++) {
		if (store->codes[i])
			free_tables(store->codes[i]);
		free(store->codes[i]);
	}
	free((void *)store->codes);
}

static void *fail(struct tally *tally, int error) {
	tally->error = tally->error ?: error;
	return NULL;
}

struct tally_code *tally_code(struct tally *tally, const struct rgp_shader *shader) {
	struct tally_store *store = tally->store;
	size_t index = shader - store->code->shaders, n_words = shader->size / 4;
	struct tally_code *known = store->codes[index];

	if (known)
		return known;
	if (store->code_bytes + shader->size > ISA_MAX_CODE)
		return store->codes[index] ?: fail(tally, -E2BIG);
	struct tally_code *code = calloc(1, sizeof(*code) + n_words * sizeof(code->ops[0]));
	if (!code)
		return fail(tally, -ENOMEM);
	code->shader = shader;
	code->index = index;
	code->n_words = n_words;
	if (!atomic_compare_exchange_strong(&store->codes[index], &known, code)) {
		free(code);
		return known;
	}
	store->code_bytes += shader->size;
	return code;
}

static struct tally_table *take_table(struct tally_code *code) {
	struct tally_table *table = code->tables;

	for (; table; table = table->next)
		if (!atomic_exchange_explicit(&table->taken, true, memory_order_acquire))
			return table;
	table = calloc(1, sizeof(*table) + code->n_words * sizeof(table->cells[0]));
	if (!table)
		return NULL;
	atomic_init(&table->taken, true);
	while (!atomic_compare_exchange_weak(&code->tables, &table->next, table))
		;
	return table;
}

struct tally_table *tally_table(struct tally *tally, struct tally_code *code) {
	if (tally->held_code == code)
		return tally->held;
	if (tally->held)
		atomic_store_explicit(&tally->held->taken, false, memory_order_release);
	tally->held = take_table(code);
	tally->held_code = tally->held ? code : NULL;
	return tally->held ?: fail(tally, -ENOMEM);
}

struct instruction tally_decode(const struct rgp_shader *shader, size_t word) {
	struct instruction decoded = rgp_instruction_decode(shader->level, shader->code + word * 4,
							    shader->size - word * 4);

	return decoded.size > 0 ? decoded
				: (struct instruction){.size = 4, .kind = INSTRUCTION_INVALID};
}

struct op tally_load_op(struct tally_code *code, size_t word) {
	const struct rgp_shader *shader = code->shader;
	struct instruction decoded = tally_decode(shader, word);
	struct op op = {decoded.size / 4, decoded.kind,
			access_decode(shader->level, decoded.kind, shader->code + word * 4)};

	atomic_store_explicit(&code->ops[word], op, memory_order_relaxed);
	return op;
}

void tally_add_wide(struct tally *tally, size_t word, struct tally_wide_cell more) {
	struct tally_table *table = tally->held;

	if (!table->wide)
		table->wide = calloc(tally->held_code->n_words, sizeof(*table->wide));
	if (!table->wide) {
		fail(tally, -ENOMEM);
		return;
	}
	isa_cost_add(&table->wide[word].cost, &more.cost);
	table->wide[word].mismatches += more.mismatches;
}

static uint32_t *find_slot(const struct tally_table *table, const struct tally_cause *key) {
	uint64_t hash = ((uint64_t)key->wait << 20 ^ key->operation.word ^
			 (uint64_t)key->operation.shader << 40) *
			UINT64_C(0x9e3779b97f4a7c15);

	for (size_t at = hash >> 36;; at++) {
		uint32_t *slot = &table->cause_slots[at & (table->n_cause_slots - 1)];

		if (*slot == 0 || tally_cause_is(&table->causes[*slot - 1], key))
			return slot;
	}
}

static bool grow_causes(struct tally_table *table) {
	uint32_t n_slots = MAX(2 * table->n_cause_slots, 32);
	struct tally_cause *causes = reallocarray(table->causes, n_slots / 2, sizeof(*causes));

	table->causes = causes ?: table->causes;
	uint32_t *slots = causes ? calloc(n_slots, sizeof(*slots)) : NULL;
	if (!slots)
		return false;
	free(TAKE(table->cause_slots, slots));
	table->n_cause_slots = n_slots;
	for (uint32_t i = 0; i < table->n_causes; i++)
		*find_slot(table, &causes[i]) = i + 1;
	return true;
}

int64_t tally_find_cause(struct tally *tally, struct tally_cause key) {
	struct tally_table *table = tally->held;

	if (table->n_causes == table->n_cause_slots / 2 && !grow_causes(table)) {
		fail(tally, -ENOMEM);
		return -ENOMEM;
	}
	uint32_t *slot = find_slot(table, &key);
	if (*slot == 0) {
		table->causes[table->n_causes++] = (struct tally_cause){key.operation, key.wait};
		*slot = table->n_causes;
	}
	return *slot - 1;
}

const struct tally_table *tally_finish(struct tally *tally, struct tally_code *code) {
	struct tally_table *table = code->tables;

	tally->held_code = code;
	tally->held = table;
	while (table && table->next) {
		struct tally_table *other = TAKE(table->next, table->next->next);

		table->waves += other->waves;
		for (size_t word = 0; word < code->n_words; word++) {
			struct tally_wide_cell cell = tally_read(other, word);

			tally_add(tally, table->cells, word, cell.cost);
			if (cell.mismatches > 0)
				tally_add_wide(
					tally, word,
					(struct tally_wide_cell){.mismatches = cell.mismatches});
		}
		FOREACH_ARRAY (cause, other->causes, other->n_causes)
			tally_add_cause(tally, 0, cause);
		table_free(other);
	}
	tally->held_code = NULL;
	tally->held = NULL;
	return tally->error == 0 ? table : NULL;
}
