/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <ini.h>
#include <syslog.h>

#include "common/sqtt.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "common/util/units.h"
#include "daemon/config.h"

#define MAX_CONFIG_SIZE (64 * KIB)
#define MS NSEC_PER_MSEC
#define SECOND NSEC_PER_SEC

static const struct config built_in = {
	.limits = {.duration = 30 * SECOND,
		   .whole_gpu_duration = 5 * SECOND,
		   .delay = 600 * SECOND,
		   .buffer_size = GIB,
		   .tries = 4,
		   .requests_per_user = 16,
		   .watches_per_user = 4,
		   .watch_duration = 86400 * SECOND,
		   .watch_keep = 60 * SECOND,
		   .watch_files = 100,
		   .armed_duration = 300 * SECOND},
	/* The kernel gives a hung job 10 s before it resets the GPU. */
	.service = {.idle_timeout = 30 * SECOND, .gpu_timeout = 12 * SECOND, .log_level = LOG_INFO},
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): offsetof() takes none.
#define KEY(section, key) #section, #key, offsetof(struct config, section.key)

/* The section [defaults] comes from the table of options. */
static const struct setting {
	const char *section, *key;
	size_t offset;
	enum option_kind kind;
	uint64_t least, most;
} settings[] = {
	{KEY(limits, duration), KIND_TIME, MS, 600 * SECOND},
	/* vgem signals a fence by itself after 10 s. */
	{KEY(limits, whole_gpu_duration), KIND_TIME, MS, 9 * SECOND},
	{KEY(limits, delay), KIND_TIME, 0, 86400 * SECOND},
	{KEY(limits, buffer_size), KIND_SIZE, SQTT_BUFFER_ALIGNMENT, 2 * GIB},
	{KEY(limits, tries), KIND_NUMBER, 1, 16},
	{KEY(limits, requests_per_user), KIND_NUMBER, 1, 96},
	{KEY(limits, watches_per_user), KIND_NUMBER, 0, 16},
	{KEY(limits, watch_duration), KIND_TIME, SECOND, 30 * (86400 * SECOND)},
	{KEY(limits, watch_keep), KIND_TIME, SECOND, 600 * SECOND},
	{KEY(limits, watch_files), KIND_NUMBER, 1, 1000000},
	{KEY(limits, armed_duration), KIND_TIME, SECOND, 86400 * SECOND},
	{KEY(service, idle_timeout), KIND_TIME, SECOND, 86400 * SECOND},
	{KEY(service, gpu_timeout), KIND_TIME, 100 * MS, 120 * SECOND},
	{KEY(service, trust_kernel), KIND_SWITCH},
	{KEY(service, log_level), KIND_TEXT},
};

struct parser {
	const char *rest;
	unsigned line;
	struct config config;
	unsigned set_on_line[ELEMENTSOF(settings) + REQUEST_MAX_OPTIONS];
	struct error failure;
	unsigned failed_line;
};

static int parse_log_level(const char *text, int *ret, struct error *error) {
	static const char *const names[] = {[LOG_ERR] = "error",
					    [LOG_WARNING] = "warning",
					    [LOG_NOTICE] = "notice",
					    [LOG_INFO] = "info",
					    [LOG_DEBUG] = "debug"};

	for (int level = LOG_ERR; level <= LOG_DEBUG; level++)
		if (strcasecmp(text, names[level]) == 0) {
			*ret = level;
			return 0;
		}
	return error_set(error, -EINVAL, "'%s' is none of error, warning, notice, info, debug",
			 text);
}

/* `index` counts through the settings, and on through the options. */
static int store(struct parser *parser, size_t index, const char *key, const char *value,
		 struct error *error) {
	if (parser->set_on_line[index] > 0)
		return error_set(error, -EINVAL, "%s was set on line %u already", key,
				 parser->set_on_line[index]);
	parser->set_on_line[index] = parser->line;
	if (index >= ELEMENTSOF(settings))
		return request_store_setting(&parser->config.defaults,
					     &request_options[index - ELEMENTSOF(settings)], value,
					     error);

	const struct setting *setting = &settings[index];
	void *field = (char *)&parser->config + setting->offset;

	if (field == &parser->config.service.log_level)
		return parse_log_level(value, field, error);
	return setting_parse(key, setting->kind, setting->least, setting->most, value, field,
			     error);
}

static int apply(struct parser *parser, const char *section, const char *key, const char *value,
		 struct error *error) {
	const char *home = NULL;

	for (size_t i = 0; i < n_request_options; i++) {
		if (!(request_options[i].uses & FOR_CONFIG) ||
		    strcasecmp(key, request_options[i].key) != 0)
			continue;
		home = "defaults";
		if (strcasecmp(section, home) == 0)
			return store(parser, ELEMENTSOF(settings) + i, request_options[i].key,
				     value, error);
	}
	for (size_t i = 0; i < ELEMENTSOF(settings); i++) {
		if (strcasecmp(key, settings[i].key) != 0)
			continue;
		home = settings[i].section;
		if (strcasecmp(section, home) == 0)
			return store(parser, i, settings[i].key, value, error);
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

	request_init(&parser.config.defaults);
	parser.config.defaults.buffer_size = SQTT_DEFAULT_BUFFER_SIZE;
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

uint64_t config_longest_window(const struct config *config, const struct request *request) {
	return request_route(request) == ROUTE_ATTACH
		       ? config->limits.duration
		       : MIN(config->limits.duration, config->limits.whole_gpu_duration);
}
