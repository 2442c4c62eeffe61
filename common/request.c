/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>

#include "common/gfx.h"
#include "common/request.h"
#include "common/sqtt.h"
#include "common/util/text.h"
#include "common/util/units.h"

#define FIELD(name) #name, offsetof(struct request, name), sizeof(((struct request *)0)->name)
#define FOR_WINDOWS (FOR_CAPTURE | FOR_STAT)
#define FOR_SERIES (FOR_WATCH | FOR_ARM)
#define FOR_GPU_WORK (FOR_WINDOWS | FOR_SELF_TEST | FOR_SERIES)
#define FOR_TARGETS (FOR_CAPTURE | FOR_SERIES)

const struct request_option request_options[] = {
	{FIELD(pid), KIND_NUMBER, FOR_TARGETS | FOR_SAVE, GROUP_TARGET,
	 "A process; 'sqttctl ps' lists them", .least = 1, .most = INT32_MAX},
	{FIELD(pidfd), KIND_DESCRIPTOR, FOR_TARGETS | FOR_SAVE},
	{FIELD(name), KIND_TEXT, FOR_TARGETS | FOR_SAVE, GROUP_TARGET, "A process by its name",
	 .example = "vkcube", .value_name = "NAME"},
	{FIELD(all), KIND_SWITCH, FOR_CAPTURE | FOR_WATCH, GROUP_TARGET,
	 "Every process on the GPU, ROCm too (experimental)"},
	{FIELD(gpu), KIND_GPU, FOR_GPU_WORK | FOR_COUNTER_LIST | FOR_RUN, GROUP_TARGET,
	 "A PCI address from 'sqttctl gpus', where there are several", .example = "0000:04:00.0"},
	{FIELD(client), KIND_NUMBER, FOR_TARGETS, GROUP_TARGET,
	 "One DRM client of a process that has several", .least = 1, .most = INT64_MAX},

	{FIELD(duration), KIND_TIME, FOR_WINDOWS | FOR_ARM | FOR_CONFIG, GROUP_WINDOW,
	 "The length of the window", .example = "100ms", .built_in = "100ms",
	 .least = NSEC_PER_USEC, .most = 600 * NSEC_PER_SEC},
	{FIELD(frames), KIND_NUMBER, FOR_CAPTURE, GROUP_WINDOW,
	 "A window that holds at least N whole frames", .least = 1, .most = 10000},
	{FIELD(delay), KIND_TIME, FOR_CAPTURE, GROUP_WINDOW, "Wait this long before each capture",
	 .example = "5s"},

	{FIELD(keep), KIND_TIME, FOR_WATCH, GROUP_WINDOW,
	 "How much to save from before the trigger", .example = "10s", .built_in = "10s",
	 .least = 1, .most = UINT64_MAX},
	{FIELD(when), KIND_TRIGGERS, FOR_WATCH, GROUP_WINDOW,
	 "'frame>50ms', 'job>20ms', 'gap>30ms' or never; repeatable", .example = "frame>50ms"},
	{FIELD(count), KIND_NUMBER, FOR_WATCH, GROUP_WINDOW,
	 "End after N files, FILE-1.rgp and so on", .built_in = "1", .least = 1, .most = 1000000},
	{"duration", offsetof(struct request, watch_duration), sizeof(uint64_t), KIND_TIME,
	 FOR_WATCH, GROUP_WINDOW, "End after this long at the latest", .example = "10min",
	 .least = 1},

	{FIELD(reason), KIND_TEXT, FOR_SAVE, .example = "level loaded"},

	{FIELD(trace), KIND_SWITCH, FOR_WATCH, GROUP_TRACE,
	 "Also keep counters and a thin thread trace; pins the clocks"},
	{FIELD(instructions), KIND_SWITCH, FOR_CAPTURE | FOR_ARM | FOR_CONFIG, GROUP_TRACE,
	 "Record instruction timing, for 'sqttctl isa'",
	 "Do not (the default, unless sqttd.conf says otherwise)"},
	{FIELD(buffer_size), KIND_SIZE, FOR_TARGETS | FOR_CONFIG, GROUP_TRACE,
	 "For each engine, such as 64MiB; what fits is kept", .example = "64MiB",
	 .least = SQTT_BUFFER_ALIGNMENT, .most = 2 * GIB},
	{FIELD(engines), KIND_ENGINES, FOR_TARGETS, GROUP_TRACE,
	 "Shader engines, such as 0,2-3 (default: all; a watch, one)", .example = "0,2-3"},
	{FIELD(raw), KIND_SWITCH, FOR_TARGETS, GROUP_TRACE,
	 "Insert no events and read no shader code"},
	{FIELD(jobs), KIND_SWITCH, FOR_CAPTURE | FOR_CONFIG, GROUP_TRACE,
	 .help_for_no = "Do not record the kernel's jobs", .built_in = "yes"},

	{FIELD(counters), KIND_COUNTERS, FOR_WINDOWS | FOR_SERIES | FOR_CONFIG, GROUP_COUNTERS,
	 "Names from 'sqttctl counters', or events such as TCP:0x12", "Record none (default: all)",
	 .built_in = "yes"},
	{FIELD(counters_only), KIND_SWITCH, FOR_CAPTURE, GROUP_COUNTERS,
	 "Record no thread trace; covers the whole GPU"},
	{FIELD(interval), KIND_TEXT, FOR_WINDOWS | FOR_SERIES, GROUP_COUNTERS,
	 "Between samples, such as 10us or 4096cycles", .example = "10us", .value_name = "TIME"},

	{FIELD(clocks), KIND_CLOCKS, FOR_WINDOWS | FOR_SERIES | FOR_CONFIG, GROUP_MACHINE,
	 "peak, standard, min-shader or min-memory", .example = "peak", .built_in = "peak"},
	{FIELD(reset_clock_limits), KIND_SWITCH, FOR_GPU_WORK | FOR_RUN, GROUP_MACHINE,
	 "Go on although clock settings made by hand will be lost"},
	{FIELD(force), KIND_SWITCH, FOR_GPU_WORK, GROUP_MACHINE,
	 "Go on although this kernel or another profiler is a risk"},
	{FIELD(risky), KIND_SWITCH, FOR_SELF_TEST},

	{FIELD(verbose), KIND_SWITCH, FOR_GPU_WORK, GROUP_OUTPUT,
	 "Show each step, kernel call and register read back", .letter = 'v'},
	{FIELD(debug_output), KIND_DESCRIPTOR, FOR_CAPTURE | FOR_SELF_TEST},
};
const size_t n_request_options = ELEMENTSOF(request_options);
static_assert(ELEMENTSOF(request_options) <= REQUEST_MAX_OPTIONS, "`named` has a bit for each");

const struct request_option *request_option_find(const char *key, unsigned uses) {
	FOREACH_ARRAY (option, request_options, n_request_options)
		if (option->uses & uses && streq(key, option->key))
			return option;
	return NULL;
}

static const struct request_option *named_option(const struct request *request, size_t offset) {
	for (size_t i = 0; i < n_request_options; i++)
		if (request_options[i].offset == offset && request->named >> i & 1)
			return &request_options[i];
	return NULL;
}

bool request_names(const struct request *request, size_t offset) {
	return named_option(request, offset);
}

void request_add_name(struct request *request, size_t offset) {
	for (size_t i = 0; i < n_request_options; i++)
		if (request_options[i].offset == offset)
			request->named |= UINT64_C(1) << i;
}

enum route request_route(const struct request *request) {
	return request->counters_only ? ROUTE_COUNTERS : request->all ? ROUTE_ALL : ROUTE_ATTACH;
}

static const char *const clocks_names[CLOCKS_COUNT] = {"peak", "standard", "min-shader",
						       "min-memory"};

const char *clocks_name(enum clocks clocks) {
	return clocks_names[clocks];
}

static int parse_clocks(const char *text, enum clocks *ret, struct error *error) {
	for (enum clocks clocks = 0; clocks < CLOCKS_COUNT; clocks++)
		if (strcasecmp(text, clocks_names[clocks]) == 0) {
			*ret = clocks;
			return 0;
		}
	return error_set(error, -EINVAL, "'%s' is none of peak, standard, min-shader, min-memory",
			 text);
}

const char *route_name(enum route route) {
	return (const char *[ROUTE_COUNT]){"attach", "all", "counters", "driver"}[route];
}

/* Reads 1 to `most` digits and then `end`. */
static bool take_hex(const char **text, size_t most, char end, unsigned *ret) {
	size_t digits = strspn(*text, "0123456789abcdefABCDEF");

	if (digits == 0 || digits > most || (*text)[digits] != end)
		return false;
	*ret = (unsigned)strtoul(*text, NULL, 16);
	*text += digits + 1;
	return true;
}

int pci_address_parse(const char *text, struct pci_address *ret, struct error *error) {
	unsigned domain = 0, bus, device, function;
	const char *rest = text;

	if ((strchr(text, ':') != strrchr(text, ':') && !take_hex(&rest, 8, ':', &domain)) ||
	    !take_hex(&rest, 2, ':', &bus) || !take_hex(&rest, 2, '.', &device) ||
	    !take_hex(&rest, 1, '\0', &function))
		return error_set(error, -EINVAL, "'%.64s' is no PCI address such as 0000:04:00.0",
				 text);
	(void)snprintf(ret->text, sizeof(ret->text), "%04x:%02x:%02x.%x", domain, bus, device,
		       function);
	return 0;
}

static bool take_engine(const char **text, unsigned *ret) {
	const char *start = *text + strspn(*text, " ");
	size_t digits = strspn(start, "0123456789");

	if (digits == 0 || digits > 2)
		return false;
	*ret = (unsigned)strtoul(start, NULL, 10);
	*text = start + digits + strspn(start + digits, " ");
	return *ret < GFX_MAX_ENGINES;
}

static int parse_engines(const char *text, uint32_t *ret, struct error *error) {
	const char *rest = text;
	uint32_t mask = 0;
	unsigned first, last;

	while (take_engine(&rest, &first)) {
		last = first;
		if (*rest == '-' && (rest++, !take_engine(&rest, &last) || last < first))
			break;
		for (unsigned engine = first; engine <= last; engine++)
			mask |= UINT32_C(1) << engine;
		if (*rest == '\0') {
			*ret = mask;
			return 0;
		}
		if (*rest++ != ',')
			break;
	}
	return error_set(error, -EINVAL, "'%s' is no list of engines such as 0,2-3", text);
}

const char *trigger_name(enum trigger_kind kind) {
	return (const char *[]){"frame", "job", "gap", "request"}[kind];
}

static int parse_trigger(char *text, uint64_t when[static WHEN_REQUEST], struct error *error) {
	char *word = text + strspn(text, " "), *rest = word + strcspn(word, " >");
	size_t length = rest - word;

	rest += strspn(rest, " ");
	if (!*rest && length == strlen("never") && strncasecmp(word, "never", length) == 0)
		return 0;
	for (enum trigger_kind kind = 0; kind < WHEN_REQUEST && *rest == '>'; kind++) {
		if (length != strlen(trigger_name(kind)) ||
		    strncasecmp(word, trigger_name(kind), length) != 0)
			continue;
		if (parse_duration(rest + 1, &when[kind], error) < 0)
			return -EINVAL;
		return when[kind] > 0 ? 0
				      : error_set(error, -EINVAL, "the time must be more than 0");
	}
	return error_set(error, -EINVAL,
			 "'%s' is no trigger such as 'frame>50ms', 'job>20ms' or 'gap>30ms'%s",
			 text, *rest ? "" : "; a shell needs the quotes");
}

/* It adds to those that are there. */
static int parse_triggers(const char *text, uint64_t when[static WHEN_REQUEST],
			  struct error *error) {
	char copy[REQUEST_MAX_TEXT + 1], *rest = copy;

	(void)snprintf(copy, sizeof(copy), "%s", text);
	while (rest)
		if (parse_trigger(strsep(&rest, ","), when, error) < 0)
			return -EINVAL;
	return 0;
}

static const char *format_triggers(const uint64_t when[static WHEN_REQUEST], char *text) {
	char *end = text;

	for (enum trigger_kind kind = 0; kind < WHEN_REQUEST; kind++)
		if (when[kind] > 0)
			end += sprintf(end, "%s%s>%" PRIu64 "ns", end > text ? "," : "",
				       trigger_name(kind), when[kind]);
	return end > text ? text : "never";
}

static int copy_text(char *to, size_t room, const char *text, struct error *error) {
	size_t length = strlen(text);

	if (length == 0)
		return error_set(error, -EINVAL, "it is empty");
	if (length >= room)
		return error_set(error, -E2BIG, "over the limit of %zu bytes", room - 1);
	memcpy(to, text, length + 1);
	return 0;
}

static int parse_amount(enum option_kind kind, const char *text, uint64_t *ret,
			struct error *error) {
	return kind == KIND_TIME   ? parse_duration(text, ret, error)
	       : kind == KIND_SIZE ? parse_size(text, ret, error)
				   : parse_count(text, UINT64_MAX, ret, error);
}

static int store_text(struct request *request, const struct request_option *option,
		      const char *text, struct error *error) {
	void *field = (char *)request + option->offset;

	if (strlen(text) > REQUEST_MAX_TEXT)
		return error_set(error, -E2BIG, "over the limit of %d bytes", REQUEST_MAX_TEXT);
	switch (option->kind) {
	case KIND_TIME:
	case KIND_SIZE:
		if (parse_amount(option->kind, text, field, error) < 0)
			return -EINVAL;
		return option->least > 0 && *(uint64_t *)field == 0
			       ? error_set(error, -EINVAL, "it must be more than 0")
			       : 0;
	case KIND_GPU:
		return pci_address_parse(text, field, error);
	case KIND_ENGINES:
		return parse_engines(text, field, error);
	case KIND_CLOCKS:
		return parse_clocks(text, field, error);
	case KIND_TRIGGERS:
		return parse_triggers(text, field, error);
	case KIND_COUNTERS:
		request->counters = true;
		return copy_text(request->counter_names, sizeof(request->counter_names), text,
				 error);
	default:
		return copy_text(field, option->size, text, error);
	}
}

static int store_value(struct request *request, const struct request_option *option,
		       const struct option_value *value, struct error *error) {
	void *field = (char *)request + option->offset;
	enum option_kind kind = option->kind;

	if (value->type == VALUE_TEXT && kind >= KIND_TEXT)
		return store_text(request, option, value->text, error);
	if (value->type == VALUE_SWITCH && (kind == KIND_SWITCH || kind == KIND_COUNTERS)) {
		*(bool *)field = value->number;
		return 0;
	}
	if (value->type == VALUE_DESCRIPTOR && kind == KIND_DESCRIPTOR) {
		*(int *)field = (int)value->number;
		return 0;
	}
	if (value->type == VALUE_NUMBER && kind == KIND_NUMBER) {
		if (value->number < (int64_t)option->least || value->number > (int64_t)option->most)
			return error_set(error, -EINVAL, "%" PRId64 " is out of range",
					 value->number);
		*(uint64_t *)field = (uint64_t)value->number;
		return 0;
	}

	if (option->example)
		return error_set(error, -EPROTOTYPE, "a string such as '%s'", option->example);
	return error_set(error, -EPROTOTYPE, "%s",
			 kind == KIND_SWITCH       ? "a boolean"
			 : kind == KIND_NUMBER     ? "a number"
			 : kind == KIND_DESCRIPTOR ? "a file descriptor"
						   : "a boolean, or a string of names");
}

int request_store(struct request *request, const struct request_option *option,
		  const struct option_value *value, struct error *error) {
	int r = store_value(request, option, value, error);

	if (r < 0)
		return r;
	request->named |= UINT64_C(1) << (option - request_options);
	return 0;
}

static const char *format_engines(uint32_t mask, char *text) {
	char *end = text;

	for (unsigned engine = 0; engine < GFX_MAX_ENGINES; engine++)
		if (mask >> engine & 1)
			end += sprintf(end, "%s%u", end > text ? "," : "", engine);
	*end = '\0';
	return text;
}

struct option_value request_load(const struct request *request, const struct request_option *option,
				 char buffer[static REQUEST_MAX_TEXT + 1]) {
	const void *field = (const char *)request + option->offset;

	switch (option->kind) {
	case KIND_COUNTERS:
		if (request->counters && request->counter_names[0])
			return (struct option_value){VALUE_TEXT, .text = request->counter_names};
		return (struct option_value){VALUE_SWITCH, request->counters};
	case KIND_SWITCH:
		return (struct option_value){VALUE_SWITCH, *(const bool *)field};
	case KIND_NUMBER:
		return (struct option_value){VALUE_NUMBER, *(const int64_t *)field};
	case KIND_DESCRIPTOR:
		return (struct option_value){VALUE_DESCRIPTOR, *(const int *)field};
	case KIND_TIME:
	case KIND_SIZE:
		(void)sprintf(buffer, "%" PRIu64 "%s", *(const uint64_t *)field,
			      option->kind == KIND_TIME ? "ns" : "B");
		return (struct option_value){VALUE_TEXT, .text = buffer};
	case KIND_ENGINES:
		return (struct option_value){
			VALUE_TEXT, .text = format_engines(*(const uint32_t *)field, buffer)};
	case KIND_TRIGGERS:
		return (struct option_value){VALUE_TEXT, .text = format_triggers(field, buffer)};
	case KIND_CLOCKS:
		return (struct option_value){VALUE_TEXT,
					     .text = clocks_name(*(const enum clocks *)field)};
	default:
		return (struct option_value){VALUE_TEXT, .text = field};
	}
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

static struct quantity format_amount(enum option_kind kind, uint64_t value) {
	struct quantity plain;

	(void)snprintf(plain.text, sizeof(plain.text), "%" PRIu64, value);
	return kind == KIND_TIME   ? format_duration(value)
	       : kind == KIND_SIZE ? format_size(value)
				   : plain;
}

int setting_parse(const char *key, enum option_kind kind, uint64_t least, uint64_t most,
		  const char *text, void *field, struct error *error) {
	uint64_t value;

	if (kind == KIND_SWITCH || kind == KIND_COUNTERS)
		return parse_switch(text, field, error);
	if (parse_amount(kind, text, &value, error) < 0)
		return -EINVAL;
	if (value < least || value > most)
		return error_set(error, -EINVAL, "%s must be from %s to %s", key,
				 format_amount(kind, least).text, format_amount(kind, most).text);
	*(uint64_t *)field = value;
	return 0;
}

int request_store_setting(struct request *request, const struct request_option *option,
			  const char *text, struct error *error) {
	request->named |= UINT64_C(1) << (option - request_options);
	switch (option->kind) {
	case KIND_TEXT:
	case KIND_GPU:
	case KIND_ENGINES:
	case KIND_CLOCKS:
	case KIND_TRIGGERS:
		return store_text(request, option, text, error);
	default:
		return setting_parse(option->key, option->kind, option->least, option->most, text,
				     (char *)request + option->offset, error);
	}
}

void request_init(struct request *request) {
	*request = (struct request){0};
	FOREACH_ARRAY (option, request_options, n_request_options)
		if (option->kind == KIND_DESCRIPTOR)
			*(int *)((char *)request + option->offset) = -EBADF;
		else if (option->built_in)
			(void)request_store_setting(request, option, option->built_in, NULL);
	request->named = 0;
}

#define NAMED(field) named_option(request, offsetof(struct request, field))
#define ON(field) (request->field ? NAMED(field) : NULL)

bool request_find_conflict(const struct request *request, const struct request_option *ret[2]) {
	const struct request_option *whole_gpu = ON(all) ?: ON(counters_only);
	const struct request_option *no_counters = request->counters ? NULL : NAMED(counters);
	const struct request_option *pairs[][2] = {
		{NAMED(client) ?: NAMED(pid) ?: NAMED(pidfd) ?: NAMED(name), whole_gpu},
		{NAMED(pidfd), NAMED(pid)},
		{ON(trace), whole_gpu},
		{NAMED(frames), NAMED(duration) ?: ON(counters_only)},
		{NAMED(name), NAMED(pid) ?: NAMED(pidfd)},
		{ON(counters_only) ?: NAMED(interval), no_counters},
		{ON(instructions) ?: NAMED(engines) ?: NAMED(buffer_size), ON(counters_only)},
	};

	for (size_t i = 0; i < ELEMENTSOF(pairs); i++)
		if (pairs[i][0] && pairs[i][1]) {
			ret[0] = pairs[i][0];
			ret[1] = pairs[i][1];
			return true;
		}
	return false;
}

const struct request_option *request_find_needless(const struct request *request) {
	if (request->trace)
		return NULL;
	return NAMED(buffer_size) ?: NAMED(engines) ?: ON(counters) ?: NAMED(interval) ?: NAMED(clocks);
}
