/* SPDX-License-Identifier: MIT */
#pragma once

/* Command-line options that become options of the bus call. The daemon has the last word on them;
 * what is plainly mistyped is refused here, so that it needs no daemon and no password. */

#include <getopt.h>

#include "cli/cli.h"
#include "cli/values.h"
#include "common/util/json.h"

enum {
	/* Those that request_option() takes. */
	REQUEST_PID = 0x100,
	REQUEST_NAME,
	REQUEST_ALL,
	REQUEST_CLIENT,
	REQUEST_GPU,
	REQUEST_DURATION,
	REQUEST_DELAY,
	REQUEST_BUFFER_SIZE,
	REQUEST_ENGINES,
	REQUEST_INSTRUCTIONS,
	REQUEST_NO_INSTRUCTIONS,
	REQUEST_COUNTERS,
	REQUEST_NO_COUNTERS,
	REQUEST_COUNTERS_ONLY,
	REQUEST_INTERVAL,
	REQUEST_CLOCKS,
	REQUEST_RAW,
	REQUEST_NO_JOBS,
	REQUEST_FORCE,
	/* A command numbers its own long options from here. */
	REQUEST_END,
};

/* The default case of a command's option loop: stores the options above, and refuses others. */
int request_option(json_object *request, int option, char **argv);

static inline bool request_has(json_object *request, const char *key) {
	return json_object_object_get_ex(request, key, NULL);
}

/* For after the options of a command that takes nothing else. */
int option_refuse_arguments(int argc, char **argv);
