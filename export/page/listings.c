/* SPDX-License-Identifier: MIT */
#include "export/page/data.h"
#include "trace/isa/disasm/disasm.h"

/* In all listings together. A shader that does not fit keeps only the lines that were reached. */
#define MAX_LINES 50000
#define PROFILED_BYTES (32 * MIB)
#define LEAST_PROFILED_SHARE 0.1

static size_t choose_lines(struct page *page, const struct isa_profile *profile,
			   struct disasm_line *lines) {
	size_t count = 0;

	for (size_t i = 0; i < profile->n_shaders; i++) {
		const struct isa_shader *shader = &profile->shaders[i];
		bool whole = shader->n_instructions <= MAX_LINES - count;

		if (shader->shader == MODEL_NONE || !page->shaders[shader->shader])
			continue;
		for (size_t j = 0; j < shader->n_instructions && count < MAX_LINES; j++)
			if (whole || shader->instructions[j].cost.hits > 0)
				lines[count++] =
					(struct disasm_line){shader, &shader->instructions[j]};
	}
	return count;
}

/* Of the first line's shader. Gives the number of lines. */
static size_t emit_listing(struct emitter *json, const struct disasm_line *lines, size_t count) {
	const struct isa_shader *shader = lines->shader;
	size_t i = 0;

	emit_row(json, NULL);
	emit_u64(json, "shader", shader->shader);
	emit_u64(json, "waves", shader->waves);
	emit_u64(json, "length", shader->n_instructions);
	emit_list(json, "lines");
	for (; i < count && lines[i].shader == shader; i++) {
		const struct isa_instruction *instruction = lines[i].instruction;

		emit_list(json, NULL);
		emit_u64(json, NULL, shader->code->elf_address + instruction->offset);
		emit_string(json, NULL, lines[i].text);
		emit_u64(json, NULL, instruction->cost.hits);
		emit_u64(json, NULL, instruction->cost.latency);
		emit_u64(json, NULL, instruction->cost.stall);
		emit_end(json);
	}
	emit_end(json);
	emit_end(json);
	return i;
}

/* Following waves through their code is many times slower than all the rest. So of a large capture
 * only the beginning is profiled, and of one with nothing to follow, none. Gives the share kept. */
static double limit_streams(struct model *model, const struct filter *filter) {
	uint64_t bytes = 0;

	if (!model->has_instructions || !model->code || model->code->n_shaders == 0)
		model->n_engines = 0;
	for (size_t i = 0; i < model->n_engines; i++)
		bytes += model->engines[i].stream.size;
	if (bytes <= PROFILED_BYTES || filter->from > 0 || filter_end(filter) < model->duration_ns)
		return 1;

	double share = MAX((double)PROFILED_BYTES / (double)bytes, LEAST_PROFILED_SHARE);
	for (size_t i = 0; i < model->n_engines; i++)
		model->engines[i].stream.size =
			(size_t)((double)model->engines[i].stream.size * share);
	return share;
}

int page_emit_listings(struct page *page, struct error *error) {
	const struct selection *selection = &page->timeline->selection;
	struct model model = *selection->model;
	_cleanup_free_ struct model_engine *engines = calloc(model.n_engines + 1, sizeof(*engines));
	_cleanup_free_ struct disasm_line *lines = calloc(MAX_LINES, sizeof(*lines));
	_cleanup_(isa_profile_freep) struct isa_profile *profile = NULL;
	_cleanup_(disasm_freep) struct disasm *disasm = NULL;

	if (!engines || !lines)
		return error_oom(error);
	for (size_t i = 0; i < model.n_engines; i++)
		engines[i] = model.engines[i];
	model.engines = engines;
	emit_double(page->json, "profiledShare", limit_streams(&model, &selection->asked));

	int r = isa_profile_build(&model,
				  &(struct isa_options){selection, .untraced_shaders = true},
				  &profile, error);
	if (r < 0)
		return r;

	size_t count = choose_lines(page, profile, lines);
	if (count > 0 && disasm_lines(lines, count, &disasm) < 0)
		return error_oom(error);

	emit_list(page->json, "listingNotes");
	if (!model.has_instructions)
		emit_string(page->json, NULL,
			    "This capture has no instruction timing; sqttctl isa says why.");
	else if (model.n_engines > 0 && profile->status != ISA_TRACED)
		emit_string(page->json, NULL, profile->reason);
	for (size_t i = 0; disasm && i < disasm->n_reasons; i++)
		emit_string(page->json, NULL, disasm->reasons[i]);
	emit_end(page->json);

	emit_list(page->json, "listings");
	for (size_t i = 0; i < count;)
		i += emit_listing(page->json, &lines[i], count - i);
	emit_end(page->json);
	return 0;
}
