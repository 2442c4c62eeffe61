/* SPDX-License-Identifier: MIT */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/util/error.h"

/* Formats through a copy, so that the old message may be one of the arguments. */
static _printf_(3, 0) void fill(struct error *error, int code, const char *format, va_list args) {
	struct error fresh;

	if (!error)
		return;
	(void)vsnprintf(fresh.message, sizeof(fresh.message), format, args);
	if (code < 0) {
		size_t used = strlen(fresh.message);

		(void)snprintf(fresh.message + used, sizeof(fresh.message) - used, ": %s",
			       strerror(-code));
	}
	*error = fresh;
}

void error_format(struct error *error, const char *format, ...) {
	va_list args;

	va_start(args, format);
	fill(error, 0, format, args);
	va_end(args);
}

void error_format_errno(struct error *error, int code, const char *format, ...) {
	va_list args;

	va_start(args, format);
	fill(error, code, format, args);
	va_end(args);
}
