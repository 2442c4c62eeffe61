/* SPDX-License-Identifier: MIT */
#pragma once

/* Naming a new capture, saving it with its result, and telling the user about it. */

#include <stdio.h>

#include "cli/cli.h"
#include "cli/output.h"
#include "trace/model/result.h"

struct destination {
	struct output output;
	char *name;
	bool named_later; /* after the program that was traced */
};

#define DESTINATION_NONE ((struct destination){.output = OUTPUT_NONE})

/* Without `path` the name becomes PROGRAM-TIME.rgp. A `number` other than 0 goes before the suffix
 * of `path`, as in frame-2.rgp. */
int destination_open(struct destination *destination, const char *path, uint64_t number);
void destination_done(struct destination *destination);

/* Gives the file its name, with `saved` beside it as NAME.json, and prints a summary to `out`; with
 * `json`, `saved` on one line. That is the JSON of `result`, with any keys that a newer daemon has
 * added. Gives the exit code of the verdict, or that of a failure. */
int destination_commit(struct destination *destination, const struct result *result,
		       json_object *saved, bool json, FILE *out);

static inline int verdict_exit_code(const struct verdict *verdict) {
	return verdict->state == VERDICT_COMPLETE ? EXIT_DONE : EXIT_INCOMPLETE;
}
