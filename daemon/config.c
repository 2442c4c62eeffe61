/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <ini.h>
#include <inttypes.h>

#include "common/sqtt.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "common/util/units.h"
#include "daemon/config.h"

#define MAX_CONFIG_SIZE (64 * KIB)
#define MS NSEC_PER_MSEC
#define SECOND NSEC_PER_SEC

static const struct config built_in = {
	.defaults = {.duration = 100 * MS,
		     .buffer_size = SQTT_DEFAULT_BUFFER_SIZE,
		     .counters = true,
		     .jobs = true},
	.limits = {.duration = 30 * SECOND,
		   .whole_gpu_duration = 5 * SECOND,
		   .delay = 600 * SECOND,
		   .buffer_size = GIB,
		   .tries = 4,
		   .requests_per_user = 16},
	/* The kernel gives a hung job 10 s before it resets the GPU. */
	.service = {.idle_timeout = 30 * SECOND, .gpu_timeout = 12 * SECOND},
};

enum kind {
	TIME,
	SIZE,
	COUNT,
	SWITCH,
	CLOCKS
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): offsetof() takes none.
#define KEY(section, key) #section, #key, offsetof(struct config, section.key)

static const struct setting {
	const char *section, *key;
	size_t offset;
	enum kind kind;
	uint64_t least, most;
} settings[] = {
	{KEY(defaults, duration), TIME, NSEC_PER_USEC, 600 * SECOND},
	{KEY(defaults, buffer_size), SIZE, SQTT_BUFFER_ALIGNMENT, 2 * GIB},
	{KEY(defaults, clocks), CLOCKS},
	{KEY(defaults, instructions), SWITCH},
	{KEY(defaults, counters), SWITCH},
	{KEY(defaults, jobs), SWITCH},
	{KEY(limits, duration), TIME, MS, 600 * SECOND},
	/* vgem signals a fence by itself after 10 s. */
	{KEY(limits, whole_gpu_duration), TIME, MS, 9 * SECOND},
	{KEY(limits, delay), TIME, 0, 86400 * SECOND},
	{KEY(limits, buffer_size), SIZE, SQTT_BUFFER_ALIGNMENT, 2 * GIB},
	{KEY(limits, tries), COUNT, 1, 16},
	{KEY(limits, requests_per_user), COUNT, 1, 96},
	{KEY(service, idle_timeout), TIME, SECOND, 86400 * SECOND},
	{KEY(service, gpu_timeout), TIME, 100 * MS, 120 * SECOND},
	{KEY(service, trust_kernel), SWITCH},
};

struct parser {
	const char *rest;
	unsigned line;
	struct config config;
	unsigned set_on_line[ELEMENTSOF(settings)];
	struct error failure;
	unsigned failed_line;
};

static const char *const clocks_names[CLOCKS_COUNT] = {"peak", "standard", "min-shader",
						       "min-memory"};

const char *clocks_name(enum clocks clocks) {
	return clocks_names[clocks];
}

int clocks_parse(const char *text, enum clocks *ret, struct error *error) {
	for (enum clocks clocks = 0; clocks < CLOCKS_COUNT; clocks++)
		if (strcasecmp(text, clocks_names[clocks]) == 0) {
			*ret = clocks;
			return 0;
		}
	return error_set(error, -EINVAL, "'%s' is none of peak, standard, min-shader, min-memory",
			 text);
}

static int parse_switch(const char *text, bool *ret, struct error *error) {
	static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};

	for (size_t i = 0; i < ELEMENTSOF(words); i++)
		if (strcasecmp(text, words[i]) == 0) {
			*ret = i % 2;
			return 0;
		}
	return error_set(error, -EINVAL, "'%s' is neither yes nor no", text);
}

static struct quantity format_value(enum kind kind, uint64_t value) {
	struct quantity plain;

	(void)snprintf(plain.text, sizeof(plain.text), "%" PRIu64, value);
	return kind == TIME ? format_duration(value) : kind == SIZE ? format_size(value) : plain;
}

static int parse_value(const struct setting *setting, const char *text, void *field,
		       struct error *error) {
	uint64_t value;
	int r;

	if (setting->kind == SWITCH)
		return parse_switch(text, field, error);
	if (setting->kind == CLOCKS)
		return clocks_parse(text, field, error);

	r = setting->kind == TIME   ? parse_duration(text, &value, error)
	    : setting->kind == SIZE ? parse_size(text, &value, error)
				    : parse_count(text, UINT64_MAX, &value, error);
	if (r < 0)
		return r;
	if (value < setting->least || value > setting->most)
		return error_set(error, -ERANGE, "%s must be from %s to %s", setting->key,
				 format_value(setting->kind, setting->least).text,
				 format_value(setting->kind, setting->most).text);
	*(uint64_t *)field = value;
	return 0;
}

static int apply(struct parser *parser, const char *section, const char *key, const char *value,
		 struct error *error) {
	const char *home = NULL;

	for (size_t i = 0; i < ELEMENTSOF(settings); i++) {
		if (strcasecmp(key, settings[i].key) != 0)
			continue;
		home = settings[i].section;
		if (strcasecmp(section, home) != 0)
			continue;
		if (parser->set_on_line[i] > 0)
			return error_set(error, -EINVAL, "%s was set on line %u already",
					 settings[i].key, parser->set_on_line[i]);
		parser->set_on_line[i] = parser->line;
		return parse_value(&settings[i], value,
				   (char *)&parser->config + settings[i].offset, error);
	}
	if (home)
		return error_set(error, -EINVAL,
				 "%s belongs in a section such as [%s], not in [%s]", key, home,
				 section);
	return error_set(error, -EINVAL, "there is no setting '%s'", key);
}

static int on_setting(void *userdata, const char *section, const char *key, const char *value) {
	struct parser *parser = userdata;

	if (parser->failed_line == 0 && apply(parser, section, key, value, &parser->failure) < 0)
		parser->failed_line = parser->line;
	return 1;
}

/* Hands inih one line without its indent, which it would take for a continuation, and without its
 * comment, which may be of any length. */
static char *next_line(char *buffer, int size, void *userdata) {
	struct parser *parser = userdata;
	const char *start = parser->rest + strspn(parser->rest, " \t");
	const char *end = start + strcspn(start, "\r\n");
	size_t length = strcspn(start, "#;\r\n");

	if (*parser->rest == '\0' || parser->failed_line > 0)
		return NULL;
	parser->line++;
	parser->rest = startswith(end, "\r\n") ?: end + (*end != '\0');
	if (length + 2 >= (size_t)size) {
		error_format(&parser->failure, "longer than %d bytes", size - 3);
		parser->failed_line = parser->line;
		return NULL;
	}
	(void)snprintf(buffer, (size_t)size, "%.*s\n", (int)length, start);
	return buffer;
}

int config_parse(const char *text, size_t size, struct config *ret, struct error *error) {
	_cleanup_free_ char *copy = strndup(text, size);
	struct parser parser = {.config = built_in};
	int line;

	if (!copy)
		return error_oom(error);
	if (strlen(copy) != size)
		return error_set(error, -EBADMSG, "not UTF-8 text (saved as UTF-16?)");

	parser.rest = skip_byte_order_mark(copy);
	line = ini_parse_stream(next_line, &parser, on_setting, &parser);
	if (line != 0)
		return error_set(error, -EINVAL, "line %d: neither [section] nor key = value",
				 line);
	if (parser.failed_line > 0)
		return error_set(error, -EINVAL, "line %u: %s", parser.failed_line,
				 parser.failure.message);

	*ret = parser.config;
	ret->defaults.duration = MIN(ret->defaults.duration, ret->limits.duration);
	ret->defaults.buffer_size = MIN(ret->defaults.buffer_size, ret->limits.buffer_size);
	return 0;
}

int config_load(const char *path, struct config *ret, struct error *error) {
	const char *name = path ?: CONFIG_PATH;
	_cleanup_free_ char *text = NULL;
	struct error cause;
	size_t size;
	int r;

	r = read_file_at(AT_FDCWD, name, MAX_CONFIG_SIZE, &text, &size);
	if (r == -ENOENT && !path)
		return config_parse("", 0, ret, error);
	if (r == -EFBIG)
		return error_set(error, r, "%s is over the limit of %s", name,
				 format_size(MAX_CONFIG_SIZE).text);
	if (r < 0)
		return error_errno(error, r, "cannot read %s", name);

	r = config_parse(text, size, ret, &cause);
	return r < 0 ? error_set(error, r, "%s: %s", name, cause.message) : 0;
}
