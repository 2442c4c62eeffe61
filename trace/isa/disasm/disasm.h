/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/isa/profile.h"

/* Instructions as text. LLVM is loaded at the first call, and runs in a child process, since it
 * aborts or crashes on some input. */

struct disasm_line {
	const struct isa_shader *shader;
	const struct isa_instruction *instruction;
	/* Set by disasm_lines(), and never NULL: assembly, or else words, as in ".long 0xbf810000".
	 */
	const char *text;
	bool raw;
};

#define DISASM_MAX_REASONS 8

struct disasm {
	/* Sentences on why lines are raw words; none if no line is. */
	char reasons[DISASM_MAX_REASONS][256];
	size_t n_reasons;

	/* Where the texts are. */
	struct disasm_store *store;
	size_t store_size;
};

/* Gives each line its text, which lives as long as the result. Each call starts a process, so pass
 * all lines at once. No other thread may be running. Fails only with -ENOMEM. */
int disasm_lines(struct disasm_line *lines, size_t n_lines, struct disasm **ret);
void disasm_free(struct disasm *disasm);
DEFINE_CLEANUP(struct disasm *, disasm_free)
