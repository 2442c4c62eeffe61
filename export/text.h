/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "common/util/units.h"

/* Text for people. Colour is used only on a terminal, and not with NO_COLOR or TERM=dumb. */
enum tone {
	TONE_PLAIN,
	TONE_BOLD,
	TONE_DIM,
	TONE_GOOD,
	TONE_WARNING,
	TONE_BAD,
};

bool text_has_colour(FILE *out);
/* The terminal's columns; for anything else, more than a line ever takes. */
size_t text_line_width(FILE *out);

/* The escape sequence that starts a tone, or NULL for TONE_PLAIN. */
const char *tone_sequence(enum tone tone);

/* Both sanitize what they print, so a newline in the format does not come through. */
void text_print(FILE *out, enum tone tone, const char *format, ...) _printf_(3, 4);
/* A whole paragraph, with `label` in a margin `indent` columns wide. Wraps on a terminal only. */
void text_field(FILE *out, int indent, const char *label, const char *format, ...) _printf_(4, 5);

/* Sanitized, and with a backslash before all that Markdown or HTML could take for markup. */
void text_markdown(FILE *out, const char *text);

/* An empty line and a title. */
void text_heading(FILE *out, const char *format, ...) _printf_(2, 3);

/* "1,234,567" */
struct quantity format_count(uint64_t count);
/* 0.123 gives "12.3%", a trace of something "<0.1%", and NAN gives "-". */
struct quantity format_percent(double ratio);

/* How often a second something with this period happens: "59.9", "1,250". */
struct quantity format_frequency(uint64_t period_ns);

/* format_size() for a figure that was computed, where NAN gives "-". */
struct quantity format_bytes(double bytes);
/* A moment in a window that ends at `end_ns` and is `length_ns` long. All have one unit, and digits
 * enough for --from. */
struct quantity format_moment(uint64_t ns, uint64_t end_ns, uint64_t length_ns);

static inline const char *plural(uint64_t count) {
	return count == 1 ? "" : "s";
}

/* Clauses joined by commas, or by `separator` if that is set. Start with it zeroed. */
struct phrase {
	char text[1024];
	size_t length;
	const char *separator;
};

void phrase_add(struct phrase *phrase, const char *format, ...) _printf_(2, 3);
/* Adds "1 dispatch" or "1,200 dispatches". */
void phrase_count(struct phrase *phrase, uint64_t count, const char *one, const char *many);
