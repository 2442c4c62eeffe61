/* SPDX-License-Identifier: MIT */
#pragma once

#include <string.h>

#include "common/util/macro.h"

static inline bool streq(const char *a, const char *b) {
	return strcmp(a, b) == 0;
}

/* What follows `prefix` in `text`, or NULL if it does not begin with it. */
static inline const char *startswith(const char *text, const char *prefix) {
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static inline const char *skip_byte_order_mark(const char *text) {
	return startswith(text, "\xef\xbb\xbf") ?: text;
}

/* Makes text from a file or another process safe for JSON, D-Bus and a terminal, in place: each
 * byte of invalid UTF-8, of a control character or of a direction override becomes '?'. */
char *text_sanitize(char *text);

/* A sanitized copy of at most `size` bytes, ending at the first NUL. NULL when out of memory. */
char *text_dup_sanitized(const void *bytes, size_t size);
