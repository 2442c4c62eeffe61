/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/util/units.h"

struct unit {
	const char *name;
	uint64_t factor;
};

/* Each table opens with the units used for printing, in rising order. */
enum {
	PRINTED_UNITS = 4
};

static const struct unit size_units[] = {
	{"B", 1},   {"KiB", KIB}, {"MiB", MIB}, {"GiB", GIB}, {"K", KIB}, {"M", MIB},
	{"G", GIB}, {"KB", KIB},  {"MB", MIB},  {"GB", GIB},  {0},
};
static const struct unit time_units[] = {
	{"ns", 1},
	{"us", NSEC_PER_USEC},
	{"ms", NSEC_PER_MSEC},
	{"s", NSEC_PER_SEC},
	{"µs", NSEC_PER_USEC},
	{"sec", NSEC_PER_SEC},
	{"min", 60 * NSEC_PER_SEC},
	{"h", 3600 * NSEC_PER_SEC},
	{0},
};
static const struct unit percent_units[] = {{"%", 1}, {0}};

static int parse_quantity(const char *text, const struct unit *units, const char *expected,
			  long double *ret, struct error *error) {
	const char *p = text + strspn(text, " \t");
	long double digits = 0, divisor = 1;
	bool any = false, fraction = false;

	/* By hand because strtod() would take signs, exponents and the locale's comma. */
	for (; (*p >= '0' && *p <= '9') || (*p == '.' && !fraction); p++) {
		if (*p == '.') {
			fraction = true;
			continue;
		}
		any = true;
		digits = digits * 10 + (*p - '0');
		divisor *= fraction ? 10 : 1;
	}
	p += strspn(p, " \t");

	size_t length = strcspn(p, " \t");
	bool last_word = p[length + strspn(p + length, " \t")] == '\0';

	for (; any && last_word && units->name; units++) {
		if (strlen(units->name) != length || strncasecmp(p, units->name, length) != 0)
			continue;
		long double value = digits * units->factor / divisor;
		if (!(value < 0x1p63L))
			return error_set(error, -ERANGE, "'%.64s' is too large", text);
		*ret = value;
		return 0;
	}
	return error_set(error, -EINVAL, "'%.64s' %s; expected %s", text,
			 any && !*p ? "has no unit" : "is not understood", expected);
}

static int parse_whole(const char *text, const struct unit *units, const char *expected,
		       uint64_t *ret, struct error *error) {
	long double value;

	int r = parse_quantity(text, units, expected, &value, error);
	if (r < 0)
		return r;
	*ret = (uint64_t)roundl(value);
	return 0;
}

int parse_size(const char *text, uint64_t *ret_bytes, struct error *error) {
	return parse_whole(text, size_units, "a size in B, KiB, MiB or GiB, such as 64MiB",
			   ret_bytes, error);
}

int parse_duration(const char *text, uint64_t *ret_ns, struct error *error) {
	return parse_whole(text, time_units, "a time in ns, us, ms, s or min, such as 100ms",
			   ret_ns, error);
}

int parse_percent(const char *text, double *ret_ratio, struct error *error) {
	long double value;

	int r = parse_quantity(text, percent_units, "a percentage such as 10%", &value, error);
	if (r < 0)
		return r;
	*ret_ratio = (double)(value / 100);
	return 0;
}

int parse_count(const char *text, uint64_t max, uint64_t *ret, struct error *error) {
	if (!*text || text[strspn(text, "0123456789")] != '\0')
		return error_set(error, -EINVAL, "'%.64s' is not a whole number", text);

	errno = 0;
	unsigned long long value = strtoull(text, NULL, 10);
	if (errno != 0 || value > max)
		return error_set(error, -ERANGE, "'%.64s' is above the limit of %ju", text,
				 (uintmax_t)max);
	*ret = value;
	return 0;
}

static struct quantity format_quantity(uint64_t value, const struct unit *units) {
	struct quantity result;
	size_t i = PRINTED_UNITS - 1;

	while (i > 0 && value < units[i].factor)
		i--;

	double scaled = (double)value / (double)units[i].factor;
	if (scaled >= 100)
		(void)snprintf(result.text, sizeof(result.text), "%.0f %s", scaled, units[i].name);
	else
		(void)snprintf(result.text, sizeof(result.text), "%.3g %s", scaled, units[i].name);
	return result;
}

struct quantity format_size(uint64_t bytes) {
	return format_quantity(bytes, size_units);
}

struct quantity format_duration(uint64_t ns) {
	return format_quantity(ns, time_units);
}
