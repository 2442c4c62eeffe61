/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/error.h"

/* The few functions of LLVM's stable C interface that disassembly takes. */
struct llvm {
	unsigned version;
	void *(*create)(const char *triple, const char *cpu, const char *features, void *info,
			int tag_type, void *get_operand, void *look_up_symbol);
	size_t (*disassemble)(void *context, const uint8_t *bytes, uint64_t size, uint64_t address,
			      char *text, size_t text_size);
	void (*dispose)(void *context);
};

/* Loads the library that SQTTCTL_LLVM names, or else the one found at build time, for good. */
int llvm_load(struct llvm *ret, struct error *error);
