/* SPDX-License-Identifier: MIT */
#include "export/isa/rows.h"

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

/* Needs the rows by address, so that LLVM is set up once for a shader. */
static int disassemble(struct isa_rows *rows) {
	_cleanup_free_ struct disasm_line *lines = calloc(rows->count + 1, sizeof(*lines));
	size_t n = 0;

	if (!lines)
		return -ENOMEM;
	for (; n < rows->count && rows->rows[n].shader; n++)
		lines[n] = (struct disasm_line){rows->rows[n].shader, rows->rows[n].instruction};

	int r = disasm_lines(lines, n, &rows->disasm);
	if (r < 0)
		return r;
	for (size_t i = 0; i < n; i++) {
		rows->rows[i].text = lines[i].text;
		rows->rows[i].raw = lines[i].raw;
	}
	return 0;
}

int isa_rows_init(struct isa_rows *rows, const struct isa_view *view) {
	int r = collect(rows, view);
	if (r < 0)
		return r;

	if (view->top > 0 && rows->count > view->top) {
		sort_rows(rows, view->order);
		rows->left_out = rows->count - view->top;
		rows->count = view->top;
		sort_rows(rows, ISA_BY_ADDRESS);
	}
	r = disassemble(rows);
	sort_rows(rows, view->order);
	return r;
}

void isa_rows_done(struct isa_rows *rows) {
	free(rows->rows);
	disasm_free(rows->disasm);
}

bool isa_row_target(const struct isa_row *row, uint64_t *ret) {
	if (!row->shader || row->instruction->decoded.kind != INSTRUCTION_BRANCH)
		return false;

	*ret = isa_row_address(row) + row->instruction->decoded.size +
	       (uint64_t)(int64_t)row->instruction->decoded.branch_offset;
	return true;
}

struct shader_title isa_shader_title(const struct model *model, const struct isa_shader *shader) {
	const struct rgp_shader *code = shader->code;

	if (shader->shader != MODEL_NONE)
		return shader_title(&model->shaders[shader->shader]);
	return shader_title(
		&(struct model_shader){.id = code->id, .name = code->name, .stage = code->stage});
}
