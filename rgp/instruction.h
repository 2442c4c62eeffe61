/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/gfx.h"
#include "common/util/macro.h"

/* The length and kind of a machine instruction, from its encoding alone. That is all it takes to
 * find the end of a program or to follow a wave through it, so neither depends on LLVM. */

enum instruction_kind {
	/* No encoding of this generation. Taken to be one word long. */
	INSTRUCTION_INVALID,
	INSTRUCTION_SCALAR,
	INSTRUCTION_SCALAR_MEMORY,
	INSTRUCTION_VECTOR,
	INSTRUCTION_VECTOR_MEMORY,
	INSTRUCTION_LDS,
	INSTRUCTION_EXPORT,
	/* Needs no execution unit, or only sends a message: waits, s_nop, s_clause, s_sendmsg. */
	INSTRUCTION_CONTROL,
	/* s_barrier, and on GFX12 s_barrier_wait. */
	INSTRUCTION_BARRIER,
	/* Scheduling hints, which leave no token in a trace: s_delay_alu and s_wait_alu. */
	INSTRUCTION_HINT,
	/* s_waitcnt_depctr, the forerunner of s_wait_alu, which recordings show with a token. */
	INSTRUCTION_ALU_WAIT,
	INSTRUCTION_BRANCH,
	/* Goes to an address in registers: s_setpc, s_swappc, s_rfe. */
	INSTRUCTION_JUMP,
	INSTRUCTION_TRAP,
	INSTRUCTION_END,
	/* s_code_end, the padding behind a program. */
	INSTRUCTION_PADDING,
};

#define INSTRUCTION_MAX_SIZE 20

struct instruction {
	/* In bytes, with any literal. 0 if the instruction does not end within the given bytes. */
	uint8_t size;
	uint8_t kind; /* enum instruction_kind */
	/* The instruction behind this one can run next, or after a call has returned. */
	bool falls_through;
	/* For a branch, the distance in bytes from the end of this instruction to the target. */
	int32_t branch_offset;
};

/* With GFX_UNKNOWN every word is invalid. */
struct instruction rgp_instruction_decode(enum gfx_level level, const uint8_t *code, size_t size);
