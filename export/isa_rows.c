/* SPDX-License-Identifier: MIT */
#include "export/isa_rows.h"
#include "common/util/array.h"

const char *isa_order_name(enum isa_order order) {
	static const char *const names[ISA_ORDER_COUNT] = {
		[ISA_BY_LATENCY] = "latency", [ISA_BY_STALL] = "stall",     [ISA_BY_IDLE] = "idle",
		[ISA_BY_HITS] = "hits",       [ISA_BY_ADDRESS] = "address",
	};

	return names[order];
}

static int add_row(struct isa_rows *rows, struct isa_row row) {
	if (!ARRAY_RESERVE(rows->rows, rows->count + 1))
		return -ENOMEM;
	rows->rows[rows->count++] = row;
	return 0;
}

static int collect(struct isa_rows *rows, const struct isa_view *view) {
	const struct isa_profile *profile = view->profile;
	int r = 0;

	for (size_t i = 0; i < profile->n_shaders; i++)
		for (size_t j = 0; j < profile->shaders[i].n_instructions && r >= 0; j++) {
			const struct isa_instruction *instruction =
				&profile->shaders[i].instructions[j];

			if (view->order == ISA_BY_ADDRESS ||
			    isa_reached(&instruction->cost, instruction->mismatches))
				r = add_row(rows,
					    (struct isa_row){&profile->shaders[i], instruction,
							     .cost = &instruction->cost});
		}

	for (enum isa_class class = 0; class < ISA_CLASS_COUNT && r >= 0; class ++)
		if (profile->unplaced[class].hits > 0)
			r = add_row(rows, (struct isa_row){.class = class,
							   .cost = &profile->unplaced[class],
							   .text = isa_class_name(class)});
	return r;
}

static uint64_t sort_value(const struct isa_row *row, enum isa_order order) {
	const uint64_t values[ISA_ORDER_COUNT] = {
		[ISA_BY_LATENCY] = row->cost->latency,
		[ISA_BY_STALL] = row->cost->stall,
		[ISA_BY_IDLE] = row->cost->idle,
		[ISA_BY_HITS] = row->cost->hits,
	};

	return values[order];
}

static int compare_rows(const void *left, const void *right, void *order) {
	const struct isa_row *a = left, *b = right;
	enum isa_order by = *(enum isa_order *)order;

	return CMP(sort_value(b, by), sort_value(a, by)) ?: CMP(!a->shader, !b->shader) ?:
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
	for (size_t i = 0; i < n && r >= 0; i++) {
		rows->rows[i].text = lines[i].text;
		rows->rows[i].raw = lines[i].raw;
	}
	return r;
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
