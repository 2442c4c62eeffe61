/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <sys/ioctl.h>

#include "common/util/text.h"
#include "export/text.h"

enum {
	PARAGRAPH_SIZE = 4096,
	NARROWEST_TERMINAL = 40,
};

bool text_has_colour(FILE *out) {
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(fileno(out)) && !(no_colour && *no_colour) &&
	       !(terminal && streq(terminal, "dumb"));
}

const char *tone_sequence(enum tone tone) {
	static const char *const sequences[] = {
		[TONE_BOLD] = "\033[1m",     [TONE_DIM] = "\033[2m",    [TONE_GOOD] = "\033[32m",
		[TONE_WARNING] = "\033[33m", [TONE_BAD] = "\033[1;31m",
	};

	return sequences[tone];
}

static _printf_(2, 0) char *format_paragraph(char text[PARAGRAPH_SIZE], const char *format,
					     va_list args) {
	(void)vsnprintf(text, PARAGRAPH_SIZE, format, args);
	return text_sanitize(text);
}

void text_print(FILE *out, enum tone tone, const char *format, ...) {
	char text[PARAGRAPH_SIZE];
	va_list args;

	va_start(args, format);
	format_paragraph(text, format, args);
	va_end(args);
	if (tone != TONE_PLAIN && text_has_colour(out))
		(void)fprintf(out, "%s%s\033[0m", tone_sequence(tone), text);
	else
		(void)fputs(text, out);
}

size_t text_line_width(FILE *out) {
	struct winsize size;

	if (ioctl(fileno(out), TIOCGWINSZ, &size) < 0 || size.ws_col < NARROWEST_TERMINAL)
		return PARAGRAPH_SIZE * 2;
	return size.ws_col;
}

/* How much of `text` goes on a line: whole words, and at least one. */
static size_t fitting_length(const char *text, size_t width) {
	size_t length = strcspn(text, " ");

	while (text[length]) {
		size_t longer = length + 1 + strcspn(text + length + 1, " ");

		if (longer > width)
			break;
		length = longer;
	}
	return length;
}

void text_field(FILE *out, int indent, const char *label, const char *format, ...) {
	size_t width = text_line_width(out) - (size_t)indent;
	char text[PARAGRAPH_SIZE];
	va_list args;

	va_start(args, format);
	const char *rest = format_paragraph(text, format, args);
	va_end(args);

	do {
		size_t length = fitting_length(rest, width);

		text_print(out, TONE_PLAIN, "%-*s", indent, rest == text ? label : "");
		(void)fprintf(out, "%.*s\n", (int)length, rest);
		rest += length + strspn(rest + length, " ");
	} while (*rest);
}

void text_markdown(FILE *out, const char *text) {
	char copy[PARAGRAPH_SIZE];

	(void)snprintf(copy, sizeof(copy), "%s", text);
	for (const char *c = text_sanitize(copy); *c; c++) {
		/* A forge makes links of "@name", "#12" and "https:" even behind a backslash, but
		 * not across a word joiner. */
		bool links =
			strchr("@#", *c) ? isalnum((unsigned char)c[1]) : *c == ':' && c[1] == '/';

		(void)fprintf(out, "%s%c%s", strchr("\\`*_[]<>|&~$", *c) ? "\\" : "", *c,
			      links ? "&#8288;" : "");
	}
}

void text_heading(FILE *out, const char *format, ...) {
	char text[PARAGRAPH_SIZE];
	va_list args;

	va_start(args, format);
	format_paragraph(text, format, args);
	va_end(args);
	(void)fputc('\n', out);
	text_print(out, TONE_BOLD, "%s", text);
	(void)fputc('\n', out);
}

struct quantity format_count(uint64_t count) {
	struct quantity result = {0};
	char digits[24], *p = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i > 0 && (length - i) % 3 == 0)
			*p++ = ',';
		*p++ = digits[i];
	}
	return result;
}

struct quantity format_percent(double ratio) {
	struct quantity result = {"-"};

	if (ratio > 0 && ratio < 0.0005)
		return (struct quantity){"<0.1%"};
	if (isfinite(ratio))
		(void)snprintf(result.text, sizeof(result.text), "%.1f%%", ratio * 100);
	return result;
}

struct quantity format_frequency(uint64_t period_ns) {
	double rate = NSEC_PER_SEC / (double)MAX(period_ns, 1);
	struct quantity result = format_count((uint64_t)llround(rate));

	if (rate < 100)
		(void)snprintf(result.text, sizeof(result.text), "%.3g", rate);
	return result;
}

struct quantity format_bytes(double bytes) {
	return bytes >= 0 && bytes < 0x1p63 ? format_size((uint64_t)llround(bytes))
					    : (struct quantity){"-"};
}

struct quantity format_moment(uint64_t ns, uint64_t end_ns, uint64_t length_ns) {
	bool in_us = end_ns < NSEC_PER_MSEC;
	uint64_t step_ns = in_us ? 10 : NSEC_PER_USEC;
	int decimals = in_us ? 2 : 3;
	struct quantity result;

	for (; step_ns > 1 && step_ns > length_ns / 1000; step_ns /= 10)
		decimals++;
	(void)snprintf(result.text, sizeof(result.text), "%.*f %s", decimals,
		       (double)ns / (double)(in_us ? NSEC_PER_USEC : NSEC_PER_MSEC),
		       in_us ? "us" : "ms");
	return result;
}

void phrase_add(struct phrase *phrase, const char *format, ...) {
	char clause[PARAGRAPH_SIZE];
	va_list args;

	va_start(args, format);
	format_paragraph(clause, format, args);
	va_end(args);
	(void)snprintf(phrase->text + phrase->length, sizeof(phrase->text) - phrase->length, "%s%s",
		       phrase->length > 0 ? phrase->separator ?: ", " : "", clause);
	phrase->length = strlen(phrase->text);
}

void phrase_count(struct phrase *phrase, uint64_t count, const char *one, const char *many) {
	phrase_add(phrase, "%s %s", format_count(count).text, count == 1 ? one : many);
}
