/* SPDX-License-Identifier: MIT */
#include "export/isa/rows.h"

#include "common/util/text.h"
#include "trace/isa/disasm/demangle.h"

const char *const isa_order_names[ISA_ORDER_COUNT] = {
	[ISA_BY_EXPOSED] = "exposed", [ISA_BY_LATENCY] = "latency", [ISA_BY_STALL] = "stall",
	[ISA_BY_IDLE] = "idle",       [ISA_BY_HITS] = "hits",       [ISA_BY_ADDRESS] = "address",
};

static int collect(struct isa_rows *rows, const struct isa_view *view) {
	const struct isa_profile *profile = view->profile;
	size_t most = ISA_CLASS_COUNT;

	FOREACH_ARRAY (shader, profile->shaders, profile->n_shaders)
		most += shader->n_instructions;
	rows->rows = calloc(most, sizeof(*rows->rows));
	if (!rows->rows)
		return -ENOMEM;

	FOREACH_ARRAY (shader, profile->shaders, profile->n_shaders)
		FOREACH_ARRAY (instruction, shader->instructions, shader->n_instructions)
			if (view->order == ISA_BY_ADDRESS ||
			    isa_reached(&instruction->cost, instruction->mismatches))
				rows->rows[rows->count++] = (struct isa_row){
					shader, instruction, .cost = &instruction->cost};
	FOREACH_ARRAY (shader, profile->shaders, profile->n_shaders)
		rows->left_out += shader->instructions ? 0 : shader->n_reached;
	for (enum isa_class i = 0; i < ISA_CLASS_COUNT; i++)
		if (profile->unplaced[i].hits > 0)
			rows->rows[rows->count++] = (struct isa_row){.class = i,
								     .cost = &profile->unplaced[i],
								     .text = isa_class_name(i)};
	return 0;
}

static int compare_rows(const void *left, const void *right, void *order) {
	const struct isa_row *a = left, *b = right;
	enum isa_order by = *(enum isa_order *)order;

	return CMP(isa_rank(b->cost, by), isa_rank(a->cost, by)) ?: CMP(!a->shader, !b->shader) ?:
		CMP(a->shader, b->shader) ?: CMP(a->instruction, b->instruction) ?: CMP(a->class, b->class);
}

static void sort_rows(struct isa_rows *rows, enum isa_order order) {
	if (rows->count > 1)
		qsort_r(rows->rows, rows->count, sizeof(*rows->rows), compare_rows, &order);
}

static int compare_texts(const void *left, const void *right) {
	const struct disasm_line *a = left, *b = right;

	return CMP(a->shader, b->shader) ?: CMP(a->instruction, b->instruction);
}

static const struct disasm_line *find_text(const struct isa_rows *rows,
					   const struct isa_shader *shader,
					   const struct isa_instruction *instruction) {
	return bsearch(&(struct disasm_line){shader, instruction}, rows->texts, rows->n_texts,
		       sizeof(*rows->texts), compare_texts);
}

/* Marks, for each shader, the instructions whose text is shown. */
struct wanted {
	const struct isa_profile *profile;
	bool **marks;
	size_t count;
	bool failed;
};

static void want(struct wanted *wanted, const struct isa_shader *shader,
		 const struct isa_instruction *instruction) {
	if (!instruction)
		return;
	bool **marks = &wanted->marks[shader - wanted->profile->shaders];

	*marks = *marks ?: calloc(shader->n_instructions, sizeof(**marks));
	wanted->failed |= !*marks;
	if (*marks)
		wanted->count += !TAKE((*marks)[instruction - shader->instructions], true);
}

static void wanted_done(struct wanted *wanted) {
	for (size_t i = 0; wanted->marks && i < wanted->profile->n_shaders; i++)
		free(wanted->marks[i]);
	free((void *)wanted->marks);
}

static int list_texts(struct isa_rows *rows, const struct isa_profile *profile) {
	_cleanup_(wanted_done) struct wanted wanted = {
		profile, calloc(profile->n_shaders + 1, sizeof(*wanted.marks))};

	if (!wanted.marks)
		return -ENOMEM;
	FOREACH_ARRAY (row, rows->rows, rows->count) {
		want(&wanted, row->shader, row->instruction);
		for (size_t i = 0; row->instruction && i < row->instruction->n_causes; i++)
			want(&wanted, row->instruction->causes[i].shader,
			     row->instruction->causes[i].instruction);
	}
	FOREACH_ARRAY (wave, profile->lives, profile->n_lives)
		FOREACH_ARRAY (step, wave->steps, wave->n_steps)
			want(&wanted, step->shader, step->instruction);

	rows->texts = calloc(wanted.count + 1, sizeof(*rows->texts));
	if (!rows->texts || wanted.failed)
		return -ENOMEM;
	for (size_t i = 0; i < profile->n_shaders; i++)
		for (size_t j = 0; wanted.marks[i] && j < profile->shaders[i].n_instructions; j++)
			if (wanted.marks[i][j])
				rows->texts[rows->n_texts++] = (struct disasm_line){
					&profile->shaders[i], &profile->shaders[i].instructions[j]};
	return 0;
}

int isa_rows_init(struct isa_rows *rows, const struct isa_view *view) {
	if (view->layout == ISA_INSTRUCTIONS && collect(rows, view) < 0)
		return -ENOMEM;
	sort_rows(rows, view->order);
	if (view->top > 0 && rows->count > view->top) {
		rows->left_out += rows->count - view->top;
		rows->count = view->top;
	}

	if (list_texts(rows, view->profile) < 0 ||
	    disasm_lines(rows->texts, rows->n_texts, &rows->disasm) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (row, rows->rows, rows->count)
		if (row->shader) {
			const struct disasm_line *line =
				find_text(rows, row->shader, row->instruction);

			row->text = line->text;
			row->raw = line->raw;
		}
	/* What is wrong with the lines is then known before anything is printed. */
	FOREACH_ARRAY (line, rows->texts, rows->n_texts)
		(void)isa_line(view, line->shader, line->instruction);
	return view->sources->failed ? -ENOMEM : 0;
}

void isa_rows_done(struct isa_rows *rows) {
	free(rows->rows);
	free(rows->texts);
	disasm_free(rows->disasm);
}

const char *isa_cause_text(const struct isa_rows *rows, const struct isa_cause *cause) {
	return find_text(rows, cause->shader, cause->instruction)->text;
}

const char *isa_step_text(const struct isa_rows *rows, const struct isa_step *step) {
	return step->instruction ? find_text(rows, step->shader, step->instruction)->text
				 : isa_class_name(step->class);
}

bool isa_row_target(const struct isa_row *row, uint64_t *ret) {
	if (!row->shader || row->instruction->decoded.kind != INSTRUCTION_BRANCH)
		return false;

	*ret = isa_address(row->shader, row->instruction) + row->instruction->decoded.size +
	       (uint64_t)(int64_t)row->instruction->decoded.branch_offset;
	return true;
}

struct shader_title isa_shader_title(const struct model *model, const struct isa_shader *shader) {
	const struct rgp_shader *code = shader->code;

	if (shader->shader != MODEL_NONE)
		return shader_title(&model->shaders[shader->shader]);
	char name[sizeof(struct shader_title)];
	return shader_title(
		&(struct model_shader){.id = code->id,
				       .name = demangle_name(code->name, name, sizeof(name)),
				       .stage = code->stage});
}

struct shader_title isa_chain_title(const struct source_line *line) {
	struct shader_title title = {""};
	size_t length = 0;

	for (; line && length < sizeof(title.text); line = line->caller)
		length += snprintf(title.text + length, sizeof(title.text) - length, "%s%s",
				   length > 0 ? " < " : "", source_name(line).text);
	text_sanitize(title.text);
	return title;
}
