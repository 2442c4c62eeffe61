/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each reads `optarg` and gives an exit code, naming `option` if the value is wrong. A count is at
 * least 1. */
int option_duration(const char *option, uint64_t *ret_ns);
int option_size(const char *option, uint64_t *ret_bytes);
int option_count(const char *option, uint64_t *ret);
int option_count32(const char *option, uint32_t *ret);
/* Reads "N" or "N-M", counting from `least`. */
int option_range(const char *option, uint64_t least, uint64_t *ret_first, uint64_t *ret_last);
/* Gives the index of one of `names`, in any letter case. A NULL among them is passed over. */
int option_choice(const char *option, const char *const *names, size_t count, int *ret);
