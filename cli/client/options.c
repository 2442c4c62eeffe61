/* SPDX-License-Identifier: MIT */
#include "cli/client/options.h"

#include "common/util/text.h"

enum kind {
	SET,
	CLEAR,
	TEXT,
	COUNT,
	DURATION,
	SIZE
};

static const struct {
	const char *option, *key;
	enum kind kind;
} requests[] = {
#define AT(code) [(code)-REQUEST_PID]
	AT(REQUEST_PID) = {"--pid", "pid", COUNT},
	AT(REQUEST_NAME) = {"--name", "name", TEXT},
	AT(REQUEST_ALL) = {"--all", "all", SET},
	AT(REQUEST_CLIENT) = {"--client", "client", COUNT},
	AT(REQUEST_GPU) = {"--gpu", "gpu", TEXT},
	AT(REQUEST_DURATION) = {"--duration", "duration", DURATION},
	AT(REQUEST_DELAY) = {"--delay", "delay", DURATION},
	AT(REQUEST_BUFFER_SIZE) = {"--buffer-size", "buffer_size", SIZE},
	AT(REQUEST_ENGINES) = {"--engines", "engines", TEXT},
	AT(REQUEST_INSTRUCTIONS) = {"--instructions", "instructions", SET},
	AT(REQUEST_NO_INSTRUCTIONS) = {"--no-instructions", "instructions", CLEAR},
	AT(REQUEST_COUNTERS) = {"--counters", "counters", TEXT},
	AT(REQUEST_NO_COUNTERS) = {"--no-counters", "counters", CLEAR},
	AT(REQUEST_COUNTERS_ONLY) = {"--counters-only", "counters_only", SET},
	AT(REQUEST_INTERVAL) = {"--interval", "interval", TEXT},
	AT(REQUEST_CLOCKS) = {"--clocks", "clocks", TEXT},
	AT(REQUEST_RAW) = {"--raw", "raw", SET},
	AT(REQUEST_NO_JOBS) = {"--no-jobs", "jobs", CLEAR},
	AT(REQUEST_FORCE) = {"--force", "force", SET},
#undef AT
};

int option_refuse_arguments(int argc, char **argv) {
	return optind < argc ? cli_usage("unexpected argument '%s'", argv[optind]) : EXIT_DONE;
}

int request_option(json_object *request, int option, char **argv) {
	if (option < REQUEST_PID || option >= REQUEST_END)
		return cli_bad_option(option, argv);

	const char *name = requests[option - REQUEST_PID].option;
	const char *key = requests[option - REQUEST_PID].key;
	enum kind kind = requests[option - REQUEST_PID].kind;
	uint64_t number = 0;

	if (kind == SET || kind == CLEAR) {
		json_set_bool(request, key, kind == SET);
		return EXIT_DONE;
	}
	if (!*optarg)
		return cli_usage("option '%s' needs a value", name);

	int code = kind == COUNT      ? option_count(name, &number)
		   : kind == DURATION ? option_duration(name, &number)
		   : kind == SIZE     ? option_size(name, &number)
				      : EXIT_DONE;
	if (kind == COUNT)
		json_set_u64(request, key, number);
	else
		json_set_string(request, key, optarg);
	return code;
}
