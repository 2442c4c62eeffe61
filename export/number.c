/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "export/number.h"

#define DECADE(tens)                                                                               \
	tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

static const char digit_pairs[] = DECADE("0") DECADE("1") DECADE("2") DECADE("3") DECADE("4")
	DECADE("5") DECADE("6") DECADE("7") DECADE("8") DECADE("9");

static unsigned count_digits(uint64_t value) {
	unsigned count = 1;

	for (; value >= 10000; value /= 10000)
		count += 4;
	return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

char *number_put_u64(char *p, uint64_t value) {
	char *end = p + count_digits(value);

	for (p = end; value >= 10; value /= 100) {
		p -= 2;
		memcpy(p, &digit_pairs[value % 100 * 2], 2);
		if (value < 100)
			return end;
	}
	p[-1] = (char)('0' + value);
	return end;
}

char *number_put_i64(char *p, int64_t value) {
	if (value < 0)
		*p++ = '-';
	return number_put_u64(p, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

char *number_put_hex(char *p, uint64_t value) {
	*p++ = '0';
	*p++ = 'x';
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		*p++ = "0123456789abcdef"[value >> shift & 15];
	return p;
}

char *number_put_double(char *p, double value) {
	const uint64_t million = 1000000;
	double size = fabs(value);

	if (size < 0x1p63 && value == trunc(value))
		return number_put_i64(p, (int64_t)value);
	if (size < 1e-3 || size > 1e12)
		return p + snprintf(p, NUMBER_SIZE, size < 1 ? "%.6g" : "%.17g", value);

	uint64_t millionths = (uint64_t)llround(size * (double)million);
	if (value < 0)
		*p++ = '-';
	p = number_put_u64(p, millionths / million);
	if (millionths % million != 0)
		*p++ = '.';
	for (uint64_t rest = millionths % million; rest > 0; rest = rest * 10 % million)
		*p++ = (char)('0' + rest * 10 / million);
	return p;
}
