/* SPDX-License-Identifier: MIT */
/* A capture or a raw stream, followed through its code and compared with itself. */
#include <math.h>

#include "trace/compare/compare.h"
#include "trace/isa/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_listing(const struct isa_shader *shader) {
	for (size_t i = 0; i < shader->n_instructions; i++) {
		const struct isa_instruction *instruction = &shader->instructions[i];

		assert(instruction->offset + instruction->decoded.size <= shader->code->size);
		assert(instruction->decoded.size > 0);
		assert(instruction->cost.hidden <= instruction->cost.latency);
		assert(i == 0 || instruction->offset > instruction[-1].offset);
	}
}

/* How the work is split must not matter. */
static void check_profile(const struct model *model) {
	_cleanup_(isa_profile_freep) struct isa_profile *whole = NULL, *split = NULL;
	struct isa_options options = {.untraced_shaders = true, .tuning = {.threads = 1}};

	if (isa_profile_build(model, &options, &whole, NULL) < 0)
		return;
	options.tuning.block_bytes = 256;
	options.lives = ISA_LIVES_WITH_STEPS;
	if (isa_profile_build(model, &options, &split, NULL) < 0)
		return;

	assert(memcmp(&whole->cost, &split->cost, sizeof(whole->cost)) == 0);
	assert(whole->mismatches == split->mismatches && whole->n_shaders == split->n_shaders);
	assert(whole->waves <= whole->cost.hits);
	assert((whole->status == ISA_TRACED) == !whole->reason);
	for (size_t i = 0; i < whole->n_shaders; i++)
		check_listing(&whole->shaders[i]);
}

static void check_comparison(const struct model *model) {
	_cleanup_(comparison_freep) struct comparison *comparison = NULL;
	struct compare_file file = {"input", model};
	struct compare_request request = {.files = {&file, &file}, .n_files = {1, 1}};

	if (comparison_build(&request, &comparison, NULL) < 0)
		return;

	assert(comparison->result != COMPARE_PASS || model->verdict.state == VERDICT_COMPLETE);
	for (size_t i = 0; i < comparison->n_rows; i++)
		assert(isnan(comparison->rows[i].change) || comparison->rows[i].change == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	_cleanup_(model_freep) struct model *model = NULL;
	struct model_options options = {.tuning = {.threads = 1}};

	if (model_from_memory(data, size, NULL, &options, &model, NULL) < 0)
		return 0;
	check_profile(model);
	check_comparison(model);
	return 0;
}
