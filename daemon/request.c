/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>

#include "common/gfx.h"
#include "common/util/text.h"
#include "common/util/units.h"
#include "daemon/failure.h"
#include "daemon/request.h"

enum option {
	OPTION_PID,
	OPTION_PIDFD,
	OPTION_NAME,
	OPTION_ALL,
	OPTION_CLIENT,
	OPTION_GPU,
	OPTION_DURATION,
	OPTION_DELAY,
	OPTION_BUFFER_SIZE,
	OPTION_ENGINES,
	OPTION_INSTRUCTIONS,
	OPTION_COUNTERS,
	OPTION_COUNTERS_ONLY,
	OPTION_INTERVAL,
	OPTION_CLOCKS,
	OPTION_RAW,
	OPTION_JOBS,
	OPTION_FORCE,
	OPTION_RISKY,
	OPTION_COUNT,
};

#define NUMBER 1U << VALUE_NUMBER, "a number"
#define SWITCH 1U << VALUE_SWITCH, "a boolean"
#define TEXT(example) 1U << VALUE_TEXT, "a string such as '" example "'"

static const struct {
	const char *key;
	unsigned types;
	const char *expected;
} options[OPTION_COUNT] = {
	[OPTION_PID] = {"pid", NUMBER},
	[OPTION_PIDFD] = {"pidfd", 1U << VALUE_DESCRIPTOR, "a file descriptor"},
	[OPTION_NAME] = {"name", TEXT("vkcube")},
	[OPTION_ALL] = {"all", SWITCH},
	[OPTION_CLIENT] = {"client", NUMBER},
	[OPTION_GPU] = {"gpu", TEXT("0000:04:00.0")},
	[OPTION_DURATION] = {"duration", TEXT("100ms")},
	[OPTION_DELAY] = {"delay", TEXT("5s")},
	[OPTION_BUFFER_SIZE] = {"buffer_size", TEXT("64MiB")},
	[OPTION_ENGINES] = {"engines", TEXT("0,2-3")},
	[OPTION_INSTRUCTIONS] = {"instructions", SWITCH},
	[OPTION_COUNTERS] = {"counters", 1U << VALUE_SWITCH | 1U << VALUE_TEXT,
			     "a boolean, or a string of names"},
	[OPTION_COUNTERS_ONLY] = {"counters_only", SWITCH},
	[OPTION_INTERVAL] = {"interval", TEXT("10us")},
	[OPTION_CLOCKS] = {"clocks", TEXT("peak")},
	[OPTION_RAW] = {"raw", SWITCH},
	[OPTION_JOBS] = {"jobs", SWITCH},
	[OPTION_FORCE] = {"force", SWITCH},
	[OPTION_RISKY] = {"risky", SWITCH},
};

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
		return error_set(error, FAILURE_INVALID,
				 "'%.64s' is no PCI address such as 0000:04:00.0", text);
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

static int copy_text(char *to, size_t room, const char *text, struct error *error) {
	size_t length = strlen(text);

	if (length == 0)
		return error_set(error, -EINVAL, "it is empty");
	if (length >= room)
		return error_set(error, FAILURE_LIMIT, "over the limit of %zu bytes", room - 1);
	memcpy(to, text, length + 1);
	return 0;
}

static int set_id(uint64_t *field, int64_t number, int64_t most, struct error *error) {
	if (number < 1 || number > most)
		return error_set(error, -EINVAL, "%" PRId64 " is out of range", number);
	*field = (uint64_t)number;
	return 0;
}

static int nonzero(int r, const uint64_t *field, struct error *error) {
	return r >= 0 && *field == 0 ? error_set(error, -EINVAL, "it must be more than 0") : r;
}

static int set_switch(bool *field, const struct option_value *value) {
	*field = value->number;
	return 0;
}

static int set_option(struct request *request, enum option option, const struct option_value *value,
		      struct error *error) {
	const char *text = value->text;

	switch (option) {
	case OPTION_PID:
		return set_id(&request->pid, value->number, INT32_MAX, error);
	case OPTION_PIDFD:
		request->pidfd = (int)value->number;
		return 0;
	case OPTION_NAME:
		return copy_text(request->name, sizeof(request->name), text, error);
	case OPTION_ALL:
		return set_switch(&request->all, value);
	case OPTION_CLIENT:
		return set_id(&request->client, value->number, INT64_MAX, error);
	case OPTION_GPU:
		return pci_address_parse(text, &request->gpu, error);
	case OPTION_DURATION:
		return nonzero(parse_duration(text, &request->duration, error), &request->duration,
			       error);
	case OPTION_DELAY:
		return parse_duration(text, &request->delay, error);
	case OPTION_BUFFER_SIZE:
		return nonzero(parse_size(text, &request->buffer_size, error),
			       &request->buffer_size, error);
	case OPTION_ENGINES:
		return parse_engines(text, &request->engines, error);
	case OPTION_INSTRUCTIONS:
		return set_switch(&request->instructions, value);
	case OPTION_COUNTERS:
		request->counters = value->type == VALUE_TEXT || value->number;
		request->counters_demanded = request->counters;
		if (value->type != VALUE_TEXT)
			return 0;
		return copy_text(request->counter_names, sizeof(request->counter_names), text,
				 error);
	case OPTION_COUNTERS_ONLY:
		return set_switch(&request->counters_only, value);
	case OPTION_INTERVAL:
		return copy_text(request->interval, sizeof(request->interval), text, error);
	case OPTION_CLOCKS:
		return clocks_parse(text, &request->clocks, error);
	case OPTION_RAW:
		return set_switch(&request->raw, value);
	case OPTION_JOBS:
		return set_switch(&request->jobs, value);
	case OPTION_FORCE:
		return set_switch(&request->force, value);
	default:
		return set_switch(&request->risky, value);
	}
}

static bool given(const struct request *request, enum option option) {
	return request->given >> option & 1;
}

void request_init(struct request *request, const struct config *config) {
	*request = (struct request){
		.pidfd = -EBADF,
		.duration = config->defaults.duration,
		.clocks = config->defaults.clocks,
		.instructions = config->defaults.instructions,
		.counters = config->defaults.counters,
		.jobs = config->defaults.jobs,
	};
}

int request_set(struct request *request, bool self_test, const char *key,
		const struct option_value *value, struct error *error) {
	enum option option = 0;
	struct error cause;
	int r;

	while (option < OPTION_COUNT && !streq(key, options[option].key))
		option++;
	if (option == OPTION_COUNT ||
	    (option != OPTION_GPU && (option == OPTION_RISKY) != self_test))
		return error_set(error, FAILURE_INVALID, "unknown option '%.64s'", key);
	if (given(request, option))
		return error_set(error, FAILURE_INVALID, "option '%s' is given twice", key);
	if (!(options[option].types >> value->type & 1))
		return error_set(error, FAILURE_INVALID, "option '%s' must be %s", key,
				 options[option].expected);
	if (value->type == VALUE_TEXT && strlen(value->text) > REQUEST_MAX_TEXT)
		return error_set(error, FAILURE_LIMIT, "option '%s': over the limit of %d bytes",
				 key, REQUEST_MAX_TEXT);

	r = set_option(request, option, value, &cause);
	if (r < 0)
		return error_set(error, r == FAILURE_LIMIT ? r : FAILURE_INVALID, "option '%s': %s",
				 key, cause.message);
	request->given |= UINT32_C(1) << option;
	return 0;
}

static int conflict(enum option one, const char *other, struct error *error) {
	return error_set(error, FAILURE_INVALID, "option '%s' cannot go with %s", options[one].key,
			 other);
}

static int check_conflicts(const struct request *request, struct error *error) {
	static const enum option targets[] = {OPTION_PID, OPTION_PIDFD, OPTION_NAME};
	bool whole_gpu = request_route(request) != ROUTE_ATTACH;
	const char *other = request->all ? "'all'" : whole_gpu ? "'counters_only'" : NULL;

	if (whole_gpu && given(request, OPTION_CLIENT))
		return conflict(OPTION_CLIENT, other, error);
	for (size_t i = 0; i < ELEMENTSOF(targets); i++)
		if (given(request, targets[i])) {
			if (other)
				return conflict(targets[i], other, error);
			other = "another target";
		}

	if (given(request, OPTION_COUNTERS) && !request->counters) {
		if (request->counters_only)
			return conflict(OPTION_COUNTERS_ONLY, "counters turned off", error);
		if (given(request, OPTION_INTERVAL))
			return conflict(OPTION_INTERVAL, "counters turned off", error);
	}
	if (request->counters_only) {
		if (given(request, OPTION_INSTRUCTIONS) && request->instructions)
			return conflict(OPTION_INSTRUCTIONS, "'counters_only'", error);
		if (given(request, OPTION_ENGINES))
			return conflict(OPTION_ENGINES, "'counters_only'", error);
		if (given(request, OPTION_BUFFER_SIZE))
			return conflict(OPTION_BUFFER_SIZE, "'counters_only'", error);
	}
	return 0;
}

static int check_limit(const char *key, uint64_t value, uint64_t limit,
		       struct quantity (*format)(uint64_t), struct error *error) {
	if (value <= limit)
		return 0;
	return error_set(error, FAILURE_LIMIT,
			 "%s is over the limit of %s (%s under [limits] in %s)", format(value).text,
			 format(limit).text, key, CONFIG_PATH);
}

int request_finish(struct request *request, const struct config *config, struct error *error) {
	int r;

	r = check_conflicts(request, error);
	if (r < 0)
		return r;
	if (request->counters_only || given(request, OPTION_INTERVAL))
		request->counters = request->counters_demanded = true;
	if (request->counters_only)
		request->instructions = false;

	if (request_route(request) != ROUTE_ATTACH) {
		if (!given(request, OPTION_DURATION))
			request->duration =
				MIN(request->duration, config->limits.whole_gpu_duration);
		r = check_limit("whole_gpu_duration", request->duration,
				config->limits.whole_gpu_duration, format_duration, error);
		if (r < 0)
			return r;
	}
	r = check_limit("duration", request->duration, config->limits.duration, format_duration,
			error);
	if (r < 0)
		return r;
	r = check_limit("delay", request->delay, config->limits.delay, format_duration, error);
	if (r < 0)
		return r;
	return check_limit("buffer_size", request->buffer_size, config->limits.buffer_size,
			   format_size, error);
}

enum route request_route(const struct request *request) {
	return request->counters_only ? ROUTE_COUNTERS : request->all ? ROUTE_ALL : ROUTE_ATTACH;
}
