/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/error.h"

/* Quantities as users type them: a decimal number, optional spaces, and a unit in any letter case.
 * A missing or unknown unit is -EINVAL, with a message that lists the units. */

/* B, K, M, G, also as KB or KiB and so on. All are powers of 1024. */
int parse_size(const char *text, uint64_t *ret_bytes, struct error *error);
/* ns, us, ms, s, min, h. */
int parse_duration(const char *text, uint64_t *ret_ns, struct error *error);
/* "10%" gives 0.1. */
int parse_percent(const char *text, double *ret_ratio, struct error *error);
/* A plain decimal number without a unit, at most `max`. */
int parse_count(const char *text, uint64_t max, uint64_t *ret, struct error *error);

/* Returned by value, so that a call can be an argument: format_size(n).text */
struct quantity {
	char text[32];
};

/* Three significant digits, such as "32 MiB" and "1.25 ms". The parsers above read both. */
struct quantity format_size(uint64_t bytes);
struct quantity format_duration(uint64_t ns);
