/* SPDX-License-Identifier: MIT */
#include "export/page/sources.h"
#include "trace/isa/disasm/disasm.h"

/* In all listings together. A shader that does not fit keeps only the lines that were reached. */
#define MAX_LINES 50000
/* Few instructions are longer, so this much code about fills the listings. */
#define MAX_CODE_BYTES (MAX_LINES * UINT64_C(6))
#define PROFILED_BYTES (32 * MIB)

static void want_shader(const struct model *model, uint32_t index, bool *codes, uint64_t *bytes) {
	const struct rgp_shader *code = index != MODEL_NONE ? model->shaders[index].code : NULL;

	if (code && !TAKE(codes[code - model->code->shaders], true))
		*bytes += code->size;
}

/* A game has far more code than a page holds. So only the costliest shaders are followed, with the
 * other stages of their draws. Gives a malloc'ed flag for each of the model's shaders. */
static bool *choose_shaders(const struct summary *summary) {
	const struct model *model = summary->model;
	uint64_t bytes = 0;

	if (!model->code)
		return calloc(model->n_shaders + 1, sizeof(bool));

	_cleanup_free_ bool *codes = calloc(model->code->n_shaders + 1, sizeof(*codes));
	if (!codes)
		return NULL;
	for (size_t i = 0; i < summary->shaders.n_groups && bytes < MAX_CODE_BYTES; i++) {
		const struct group *group = &summary->shaders.groups[i];

		FOREACH_ARRAY (event, group->events, group->n_events)
			FOREACH_ARRAY (shader, model->events[*event].shaders, RGP_STAGE_COUNT)
				want_shader(model, *shader, codes, &bytes);
	}

	bool *shaders = calloc(model->n_shaders + 1, sizeof(*shaders));
	for (size_t i = 0; shaders && i < model->n_shaders; i++)
		shaders[i] = model->shaders[i].code &&
			     codes[model->shaders[i].code - model->code->shaders];
	return shaders;
}

static size_t choose_lines(const bool *shaders, const struct isa_profile *profile,
			   struct disasm_line *lines) {
	size_t count = 0;

	for (size_t i = 0; i < profile->n_shaders; i++) {
		const struct isa_shader *shader = &profile->shaders[i];
		bool whole = shader->n_instructions <= MAX_LINES - count;

		if (shader->shader == MODEL_NONE || !shaders[shader->shader])
			continue;
		for (size_t j = 0; j < shader->n_instructions && count < MAX_LINES; j++)
			if (whole || isa_reached(&shader->instructions[j].cost, 0))
				lines[count++] =
					(struct disasm_line){shader, &shader->instructions[j]};
	}
	return count;
}

/* What a wait waited for in its own shader: each address, with its part of the stall. */
static void emit_causes(struct emitter *json, const struct disasm_line *line) {
	emit_list(json, NULL);
	FOREACH_ARRAY (cause, line->instruction->causes, line->instruction->n_causes)
		if (cause->shader == line->shader) {
			emit_u64(json, NULL,
				 line->shader->code->elf_address + cause->instruction->offset);
			emit_u64(json, NULL, cause->stall);
		}
	emit_end(json);
}

static int emit_line(struct emitter *json, const struct disasm_line *line,
		     struct page_sources *sources) {
	const struct isa_instruction *instruction = line->instruction;

	emit_list(json, NULL);
	emit_u64(json, NULL, line->shader->code->elf_address + instruction->offset);
	emit_string(json, NULL, line->text);
	emit_u64(json, NULL, instruction->cost.hits);
	emit_u64(json, NULL, instruction->cost.latency);
	emit_u64(json, NULL, instruction->cost.stall);
	emit_u64(json, NULL, isa_exposed(&instruction->cost));
	emit_causes(json, line);
	if (page_emit_places(json, sources, line->shader->code, instruction->offset) < 0)
		return -ENOMEM;
	emit_end(json);
	return 0;
}

static int emit_listings(struct emitter *json, const struct disasm_line *lines, size_t count,
			 struct page_sources *sources) {
	emit_list(json, "listings");
	for (size_t i = 0; i < count;) {
		const struct isa_shader *shader = lines[i].shader;

		emit_row(json, NULL);
		emit_u64(json, "shader", shader->shader);
		emit_u64(json, "waves", shader->waves);
		emit_u64(json, "length", shader->n_instructions);
		emit_list(json, "lines");
		for (; i < count && lines[i].shader == shader; i++)
			if (emit_line(json, &lines[i], sources) < 0)
				return -ENOMEM;
		emit_end(json);
		emit_end(json);
	}
	emit_end(json);
	return 0;
}

static void emit_notes(struct emitter *json, const struct model *model,
		       const struct isa_profile *profile, const struct disasm *disasm,
		       const struct sources *sources) {
	bool calls = false;

	FOREACH_ARRAY (shader, profile->shaders, profile->n_shaders)
		calls |= shader->shader == MODEL_NONE && shader->cost.hits > 0;
	emit_list(json, "listingNotes");
	if (!model->has_instructions)
		emit_string(json, NULL,
			    "This capture has no instruction timing; sqttctl isa says why.");
	else if (model->n_engines > 0 && profile->status != ISA_TRACED)
		emit_string(json, NULL, profile->reason);
	if (calls)
		emit_string(json, NULL, "Functions that shaders call are only in sqttctl isa.");
	for (size_t i = 0; disasm && i < disasm->n_reasons; i++)
		emit_string(json, NULL, disasm->reasons[i]);
	FOREACH_ARRAY (note, sources->notes, sources->n_notes)
		emit_string(json, NULL, *note);
	emit_end(json);
}

/* Following waves through their code is many times slower than all the rest. So of a large capture
 * only the beginning is profiled, unless a window was asked for. Gives the share that is. */
static double limit_profile(const struct model *model, struct isa_options *options) {
	const struct filter *filter = &options->selection->asked;
	uint64_t bytes = 0;

	FOREACH_ARRAY (engine, model->engines, model->n_engines)
		bytes += engine->stream.size;
	if (bytes <= PROFILED_BYTES || filter->from > 0 || filter_end(filter) < model->duration_ns)
		return 1;
	options->max_bytes = MAX(PROFILED_BYTES, bytes / 10);
	return (double)options->max_bytes / (double)bytes;
}

int page_emit_listings(struct page *page, struct error *error) {
	struct selection selection = page->timeline->selection;
	struct isa_options options = {&selection, .untraced_shaders = true};
	struct model model = *selection.model;
	_cleanup_free_ bool *shaders = choose_shaders(&page->timeline->summary);
	_cleanup_free_ struct disasm_line *lines = calloc(MAX_LINES, sizeof(*lines));
	_cleanup_(isa_profile_freep) struct isa_profile *profile = NULL;
	_cleanup_(disasm_freep) struct disasm *disasm = NULL;
	_cleanup_(page_sources_done) struct page_sources sources = {sources_new(selection.model)};

	if (!shaders || !lines || !sources.sources)
		return error_oom(error);
	/* With nothing to follow, no stream is read. */
	if (!model.has_instructions || !model.code || model.code->n_shaders == 0)
		model.n_engines = 0;
	emit_double(page->json, "profiledShare", limit_profile(&model, &options));
	selection.filter.shader = "";
	selection.shaders = shaders;

	int r = isa_profile_build(&model, &options, &profile, error);
	if (r < 0)
		return r;

	size_t count = choose_lines(shaders, profile, lines);
	if ((count > 0 && disasm_lines(lines, count, &disasm) < 0) ||
	    emit_listings(page->json, lines, count, &sources) < 0 ||
	    page_emit_sources(page, &sources) < 0)
		return error_oom(error);
	emit_notes(page->json, &model, profile, disasm, sources.sources);
	return 0;
}
