/* SPDX-License-Identifier: MIT */
#include "trace/model/loans.h"

#include <inttypes.h>

#include "common/util/array.h"
#include "common/util/index_map.h"
#include "common/util/text.h"
#include "trace/model/storage.h"

int loans_add(struct loans *loans, struct loan loan, size_t size) {
	if (loan.name && !(loan.name = model_intern(loans->model, loan.name, size)))
		return -ENOMEM;
	if (!ARRAY_GROW(loans->items, loans->capacity, loans->count + 1))
		return -ENOMEM;
	loan.order = loans->count;
	loans->items[loans->count++] = loan;
	return 0;
}

static int compare_ids(const void *left, const void *right) {
	const struct loan *a = left, *b = right;

	return CMP(a->id, b->id) ?: CMP(a->bits, b->bits);
}

static int compare_loans(const void *left, const void *right) {
	const struct loan *a = left, *b = right;

	return compare_ids(a, b) ?: CMP(a->order, b->order);
}

/* `lengths` has a bit for each number of digits that some loan has. The longest match counts. */
static const struct loan *find_loan(const struct loans *loans, uint32_t lengths, uint64_t id) {
	const struct loan *loan = NULL;

	for (unsigned bits = 64; bits > 0 && !loan && id != 0; bits -= 4)
		if (lengths >> bits / 4 & 1)
			loan = bsearch(&(struct loan){id >> (64 - bits) << (64 - bits), bits},
				       loans->items, loans->count, sizeof(*loans->items),
				       compare_ids);
	return loan;
}

static bool lend_name(const struct loan *loan, const char **name) {
	if (!loan || !loan->name || (*name && !loan->overrides))
		return false;
	*name = loan->name;
	return true;
}

/* A code object has to outlive its lender. The copies are found by the address of the original. */
static int lend_lines(struct model *model, const struct loan *loan, struct rgp_shader *code,
		      struct rgp_debug *copies, struct index_map *known) {
	size_t count = known->count;

	if (!loan || !loan->debug.data || code->debug.data)
		return 0;
	int index = index_map_number(known, hash_add(0, (uintptr_t)loan->debug.data));
	if (index < 0)
		return -ENOMEM;
	if (known->count > count) {
		void *copy = model_allocate(model, loan->debug.size, 1);

		if (!copy)
			return -ENOMEM;
		copies[index].data = memcpy(copy, loan->debug.data, loan->debug.size);
	}
	code->debug = (struct rgp_debug){copies[index].data, loan->debug.size, loan->debug.address};
	return 1;
}

int loans_apply(struct loans *loans) {
	_cleanup_free_ struct rgp_debug *copies = calloc(loans->count + 1, sizeof(*copies));
	_cleanup_(index_map_done) struct index_map known = {0};
	struct model *model = loans->model;
	uint32_t lengths = 0;
	size_t kept = 0;
	int gained = 0;

	if (!copies)
		return -ENOMEM;
	ARRAY_SORT(loans->items, loans->count, compare_loans);
	FOREACH_ARRAY (loan, loans->items, loans->count) {
		struct loan *last = kept > 0 ? &loans->items[kept - 1] : NULL;

		lengths |= 1U << loan->bits / 4;
		if (!last || compare_ids(last, loan) != 0)
			loans->items[kept++] = *loan;
		else
			last->name = last->name ?: loan->name;
	}
	loans->count = kept;

	for (size_t i = 0; model->code && i < model->code->n_shaders; i++) {
		struct rgp_shader *code = &model->code->shaders[i];
		const struct loan *loan = find_loan(loans, lengths, code->id);
		int r = lend_lines(model, loan, code, copies, &known);

		if (r < 0)
			return r;
		gained += lend_name(loan, &code->name) || r > 0;
	}
	FOREACH_ARRAY (event, model->events, gained > 0 ? model->n_events : 0) {
		const struct model_shader *shader =
			event->shader != MODEL_NONE ? &model->shaders[event->shader] : NULL;

		if (shader && shader->code && shader->code->name &&
		    streq(event->name, shader->name ?: "dispatch"))
			event->name = shader->code->name;
	}
	FOREACH_ARRAY (shader, model->shaders, model->n_shaders)
		lend_name(find_loan(loans, lengths, shader->id), &shader->name);
	return gained;
}

/* A shader's own name goes before the label of its first event. */
int model_borrow_names(struct model *model, const struct model *donor) {
	_cleanup_free_ bool *labelled = calloc(donor->n_shaders + 1, sizeof(*labelled));
	_cleanup_(loans_done) struct loans loans = {model};

	if (!labelled)
		return -ENOMEM;
	for (size_t i = 0; donor->code && i < donor->code->n_shaders; i++) {
		const struct rgp_shader *code = &donor->code->shaders[i];

		if (loans_add(&loans, (struct loan){code->id, 64, code->name, code->debug},
			      SIZE_MAX) < 0)
			return -ENOMEM;
	}
	FOREACH_ARRAY (event, donor->events, donor->n_events)
		for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++) {
			uint32_t shader = event->shaders[stage];

			if (shader != MODEL_NONE && event->label != MODEL_NONE &&
			    !TAKE(labelled[shader], true) &&
			    loans_add(&loans,
				      (struct loan){donor->shaders[shader].id, 64,
						    donor->labels[event->label].name},
				      SIZE_MAX) < 0)
				return -ENOMEM;
		}
	return loans_apply(&loans);
}

void loans_to_result(const struct model *model, json_object *result) {
	json_object *names = json_set_object(result, RESULT_SHADER_NAMES);
	char id[24];

	for (size_t i = 0; model->code && i < model->code->n_shaders; i++) {
		const struct rgp_shader *code = &model->code->shaders[i];

		(void)snprintf(id, sizeof(id), "0x%" PRIx64, code->id);
		if (code->name)
			json_set_string(names, id, code->name);
	}
}

int loans_from_result(struct model *model) {
	const struct rgp_result *inner = &model->capture->result;
	_cleanup_(loans_done) struct loans loans = {model};
	_cleanup_json_ json_object *result = NULL;
	json_object *names;

	/* Only a driver's result has names. Others can hold a million jobs. */
	if (!inner->text || model->jobs ||
	    !memmem(inner->text, inner->size, RESULT_SHADER_NAMES, strlen(RESULT_SHADER_NAMES)) ||
	    !model->capture_result || json_parse(inner->text, inner->size, &result, NULL) < 0 ||
	    !json_object_object_get_ex(result, RESULT_SHADER_NAMES, &names) ||
	    !json_object_is_type(names, json_type_object))
		return 0;
	json_object_object_foreach (names, id, name) {
		if (json_object_is_type(name, json_type_string) &&
		    loans_add(
			    &loans,
			    (struct loan){strtoull(id, NULL, 16), 64, json_object_get_string(name)},
			    SIZE_MAX) < 0)
			return -ENOMEM;
	}
	return loans_apply(&loans);
}
