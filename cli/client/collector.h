/* SPDX-License-Identifier: MIT */
#pragma once

/* Takes the captures that Mesa writes for the session's program out of the temporary directory.
 *
 * Their names have the time in seconds, so one capture can overwrite the one before. Each file is
 * therefore opened and unlinked as soon as it appears, while the driver is still writing it.
 * Use as: _cleanup_(collector_done) struct collector collector = COLLECTOR_NONE; */

#include <limits.h>

#include "common/util/macro.h"

struct collected {
	char name[NAME_MAX + 1];
	int fd;
	/* Which of the program's captures it holds, from 1. Overwritten ones count too. */
	uint64_t number;
	bool closed;   /* the driver is not writing it */
	bool replaced; /* its name now belongs to a later file */
};

struct collector {
	int events_fd; /* poll this */
	int directory_fd;
	char **command;
	char **programs; /* names known to be the session's */
	size_t n_programs, programs_capacity;
	struct collected *files;
	size_t n_files, files_capacity;
	uint64_t count;
};

#define COLLECTOR_NONE ((struct collector){.events_fd = -EBADF, .directory_fd = -EBADF})

/* Call before `command` is started. Gives an exit code. */
int collector_open(struct collector *collector, char **command);
void collector_done(struct collector *collector);

/* Hands over the next file that is whole, if there is one. Does not block. */
bool collector_take(struct collector *collector, struct collected *ret);
