/* SPDX-License-Identifier: MIT */
#pragma once

#include "export/isa/isa.h"
#include "trace/isa/disasm/disasm.h"
#include "trace/query/group.h"

/* The instructions that a view shows, in its order. */

struct isa_row {
	/* NULL in a row that sums the instructions of one class whose address is unknown. */
	const struct isa_shader *shader;
	const struct isa_instruction *instruction;
	enum isa_class class;
	const struct isa_cost *cost;
	const char *text;
	bool raw;
};

struct isa_rows {
	struct isa_row *rows;
	size_t count;
	/* Those past the view's `top`. */
	size_t left_out;
	struct disasm *disasm;
};

int isa_rows_init(struct isa_rows *rows, const struct isa_view *view);
void isa_rows_done(struct isa_rows *rows);

/* In the code object, as llvm-objdump shows it. */
static inline uint64_t isa_row_address(const struct isa_row *row) {
	return row->shader->code->elf_address + row->instruction->offset;
}

/* False if the row is no branch. */
bool isa_row_target(const struct isa_row *row, uint64_t *ret);

struct shader_title isa_shader_title(const struct model *model, const struct isa_shader *shader);
