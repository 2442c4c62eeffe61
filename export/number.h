/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/macro.h"

/* Numbers for programs, several times faster than printf(). Each writes at most NUMBER_SIZE bytes
 * at `p`, with no NUL, and returns the end. */
#define NUMBER_SIZE 32

char *number_put_u64(char *p, uint64_t value);
char *number_put_i64(char *p, int64_t value);
/* "0x" and as many digits as it takes. */
char *number_put_hex(char *p, uint64_t value);
/* A finite value, to six decimals or, below 0.001, to six significant digits. */
char *number_put_double(char *p, double value);
