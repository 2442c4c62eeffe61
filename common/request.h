/* SPDX-License-Identifier: MIT */
#pragma once

/* What a caller asks for, and the table of options from which the bus parser, sqttd.conf, the
 * command line and its help are made. A new option is a field here and a row in request.c. */

#include "common/util/error.h"

enum clocks {
	CLOCKS_PEAK,
	CLOCKS_STANDARD,
	CLOCKS_MIN_SHADER,
	CLOCKS_MIN_MEMORY,
	CLOCKS_COUNT,
};

const char *clocks_name(enum clocks clocks);

/* "0000:04:00.0", where some hosts have a longer domain. */
struct pci_address {
	char text[20];
};

/* Also reads the short form of lspci, "04:00.0", and upper case. */
int pci_address_parse(const char *text, struct pci_address *ret, struct error *error);

enum route {
	ROUTE_ATTACH,
	ROUTE_ALL,
	ROUTE_COUNTERS,
	/* Mesa's own tracing, in which the daemon takes no part but to diagnose it. */
	ROUTE_DRIVER,
	ROUTE_COUNT,
};

const char *route_name(enum route route);

enum trigger_kind {
	WHEN_FRAME,
	WHEN_JOB,
	WHEN_GAP,
	/* Someone asked for it. */
	WHEN_REQUEST,
};

const char *trigger_name(enum trigger_kind kind);

#define REQUEST_MAX_TEXT 1024

/* Holds no pointers. Empty text and 0 mean "not given". Times are in nanoseconds. Descriptors are
 * borrowed from whoever gave the option, and are -EBADF without it. */
struct request {
	/* A bit for each row of the table; see REQUEST_NAMES(). */
	uint64_t named;

	uint64_t pid, client;
	int pidfd;
	char name[256];
	struct pci_address gpu;
	bool all, counters_only;

	uint64_t duration, frames, delay, buffer_size;
	uint32_t engines;
	bool counters, counters_demanded;
	char counter_names[REQUEST_MAX_TEXT + 1], interval[32];
	enum clocks clocks;
	bool instructions, raw, jobs, force, reset_clock_limits, risky;

	/* Of a watch. `when` has the length past which each kind fires it, or 0. */
	uint64_t keep, count, watch_duration, when[WHEN_REQUEST];
	bool trace;
	char reason[128];

	bool verbose;
	int debug_output;
};

/* Whether the request itself gave the option for a field, which a default does not. */
#define REQUEST_NAMES(given, field) request_names(given, offsetof(struct request, field))
bool request_names(const struct request *request, size_t offset);

/* Sets a field as if its option had been given. */
#define REQUEST_SET(given, field, value)                                                           \
	((given)->field = (value), request_add_name(given, offsetof(struct request, field)))
void request_add_name(struct request *request, size_t offset);

enum route request_route(const struct request *request);

/* Who takes an option. */
enum option_use {
	FOR_CAPTURE = 1 << 0,
	FOR_SELF_TEST = 1 << 1,
	FOR_STAT = 1 << 2,
	FOR_COUNTER_LIST = 1 << 3,
	FOR_RUN = 1 << 4,
	/* The section [defaults] of sqttd.conf. */
	FOR_CONFIG = 1 << 5,
	FOR_WATCH = 1 << 6,
	FOR_ARM = 1 << 7,
	/* Choosing the watches to fire. */
	FOR_SAVE = 1 << 8,
};

/* The headings of the help. */
enum option_group {
	GROUP_TARGET,
	GROUP_WINDOW,
	GROUP_TRACE,
	GROUP_COUNTERS,
	GROUP_MACHINE,
	GROUP_OUTPUT,
	GROUP_COUNT,
};

enum option_kind {
	KIND_SWITCH,
	KIND_NUMBER,
	KIND_DESCRIPTOR,
	/* The bus has all the rest as strings. */
	KIND_TEXT,
	KIND_TIME,
	KIND_SIZE,
	KIND_GPU,
	KIND_ENGINES,
	KIND_CLOCKS,
	KIND_TRIGGERS,
	/* A switch, or a list of names. */
	KIND_COUNTERS,
};

struct request_option {
	/* On the bus and in sqttd.conf. The command line has '-' for '_'. */
	const char *key;
	size_t offset, size;
	enum option_kind kind;
	unsigned uses;
	enum option_group group;
	/* The help for --KEY and for --no-KEY. The command line has those that have a help. */
	const char *help, *help_for_no;
	/* A value such as the option takes, and its name in the help if its kind does not tell. */
	const char *example, *value_name;
	/* The value where neither the request nor sqttd.conf has one, in sqttd.conf's words. */
	const char *built_in;
	/* The range in sqttd.conf. A request may not say 0 if `least` is more, nor a number past
	 * `most`; its times and sizes are held to the configured limits. */
	uint64_t least, most;
	char letter;
};

#define REQUEST_MAX_OPTIONS 64
extern const struct request_option request_options[];
extern const size_t n_request_options;

/* NULL unless there is such an option for one of `uses`. */
const struct request_option *request_option_find(const char *key, unsigned uses);

struct option_value {
	enum {
		VALUE_OTHER,
		VALUE_NUMBER,
		VALUE_TEXT,
		VALUE_SWITCH,
		VALUE_DESCRIPTOR
	} type;
	/* Also the switch, and the descriptor. */
	int64_t number;
	const char *text;
};

/* Fills in the built-in values, and names nothing. */
void request_init(struct request *request);

/* Both give -E2BIG for text that is too long, and -EINVAL for a wrong value. For a wrong type the
 * first gives -EPROTOTYPE, and the right type as the message. The caller names the option. The
 * second reads a value of sqttd.conf. */
int request_store(struct request *request, const struct request_option *option,
		  const struct option_value *value, struct error *error);
int request_store_setting(struct request *request, const struct request_option *option,
			  const char *text, struct error *error);

/* The reverse of request_store(). A text may lie in `buffer`. */
struct option_value request_load(const struct request *request, const struct request_option *option,
				 char buffer[static REQUEST_MAX_TEXT + 1]);

/* Finds two named options that cannot go together. */
bool request_find_conflict(const struct request *request, const struct request_option *ret[2]);

/* Finds a named option that a watch takes only with `trace`, if that is off. */
const struct request_option *request_find_needless(const struct request *request);

/* Reads a switch, number, time or size of sqttd.conf into a bool or a uint64_t. */
int setting_parse(const char *key, enum option_kind kind, uint64_t least, uint64_t most,
		  const char *text, void *field, struct error *error);
