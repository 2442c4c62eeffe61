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
	/* Of the rows, of what they wait for, and of the steps of lives; by address. */
	struct disasm_line *texts;
	size_t n_texts;
	struct disasm *disasm;
};

/* Only ISA_INSTRUCTIONS has rows. Disassembles no more than the view shows. */
int isa_rows_init(struct isa_rows *rows, const struct isa_view *view);
void isa_rows_done(struct isa_rows *rows);

/* For an operation that a row waits for. */
const char *isa_cause_text(const struct isa_rows *rows, const struct isa_cause *cause);

/* The instruction, or else the name of its class. */
const char *isa_step_text(const struct isa_rows *rows, const struct isa_step *step);

/* In the code object, as llvm-objdump shows it. */
static inline uint64_t isa_address(const struct isa_shader *shader,
				   const struct isa_instruction *instruction) {
	return shader->code->elf_address + instruction->offset;
}

/* NULL if it is not known. `instruction` may be NULL. */
static inline const struct source_line *isa_line(const struct isa_view *view,
						 const struct isa_shader *shader,
						 const struct isa_instruction *instruction) {
	return instruction ? sources_find(view->sources, shader->code, instruction->offset) : NULL;
}

/* False if the row is no branch. */
bool isa_row_target(const struct isa_row *row, uint64_t *ret);

struct shader_title isa_shader_title(const struct model *model, const struct isa_shader *shader);

/* "fetch.h:3 < attention.hip:88", from the innermost line to the outermost. */
struct shader_title isa_chain_title(const struct source_line *line);
