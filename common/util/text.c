/* SPDX-License-Identifier: MIT */
#include <locale.h>
#include <wchar.h>

#include "common/util/text.h"

static bool is_safe(wchar_t c) {
	bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
	bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
	/* sd-bus refuses a string that holds one of these. */
	bool noncharacter = (c >= 0xfdd0 && c <= 0xfdef) || (c & 0xfffe) == 0xfffe || c > 0x10ffff;

	return !control && !reorders && !noncharacter;
}

static void sanitize_multibyte(char *text) {
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	locale_t previous = uselocale(utf8);

	for (size_t left = strlen(text), length; left > 0; text += length, left -= length) {
		mbstate_t state = {0};
		wchar_t c;

		length = mbrtowc(&c, text, left, &state);
		bool valid = length <= left;
		if (!valid)
			length = 1;
		if (!valid || !is_safe(c))
			memset(text, '?', length);
	}
	if (utf8) {
		uselocale(previous);
		freelocale(utf8);
	}
}

char *text_sanitize(char *text) {
	char *p = text;

	while (*p >= ' ' && *p <= '~')
		p++;
	if (*p)
		sanitize_multibyte(p);
	return text;
}

char *text_dup_sanitized(const void *bytes, size_t size) {
	char *copy = strndup(bytes, size);

	return copy ? text_sanitize(copy) : NULL;
}
