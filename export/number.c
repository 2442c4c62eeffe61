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

/* Six digits after a point, without the zeros at their end. Without any, the point goes too. */
static char *put_millionths(char *p, uint32_t millionths) {
	if (millionths == 0)
		return p;
	*p = '.';
	memcpy(p + 1, &digit_pairs[(size_t)millionths / 10000 * 2], 2);
	memcpy(p + 3, &digit_pairs[(size_t)millionths / 100 % 100 * 2], 2);
	memcpy(p + 5, &digit_pairs[(size_t)millionths % 100 * 2], 2);
	for (p += 7; p[-1] == '0';)
		p--;
	return p;
}

static uint64_t round_to_whole(double value) {
	int64_t whole = (int64_t)value;

	return whole + (value - (double)whole >= 0.5);
}

/* As "%.6g" gives a number below 0.001. NULL where only exact arithmetic could tell. */
static char *put_small(char *p, double size) {
	/* Each of these powers is exact. */
	double scale = 1e9;
	int exponent = 4;

	for (; size * scale < 1e5 && exponent < 16; exponent++)
		scale *= 10;

	double scaled = size * scale;
	uint64_t digits = round_to_whole(scaled);

	if (digits <= 100000 || digits >= 1000000 || fabs(scaled - (double)digits) > 0.499)
		return NULL;
	if (exponent == 4) {
		p = number_put_u64(stpcpy(p, "0.000"), digits);
		while (p[-1] == '0')
			p--;
		return p;
	}
	*p++ = (char)('0' + digits / 100000);
	p = stpcpy(put_millionths(p, digits % 100000 * 10), "e-");
	return mempcpy(p, &digit_pairs[(size_t)exponent * 2], 2);
}

char *number_put_double(char *p, double value) {
	const uint64_t million = 1000000;
	double size = fabs(value);

	if (size < 0x1p63 && value == (double)(int64_t)value)
		return number_put_i64(p, (int64_t)value);
	if (size < 1e-3 || size > 1e12)
		return (value > 0 && value < 1 ? put_small(p, value) : NULL)
			       ?: p + snprintf(p, NUMBER_SIZE, size < 1 ? "%.6g" : "%.17g", value);

	uint64_t millionths = round_to_whole(size * (double)million);

	if (value < 0)
		*p++ = '-';
	return put_millionths(number_put_u64(p, millionths / million), millionths % million);
}
