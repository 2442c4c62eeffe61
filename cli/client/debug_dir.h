/* SPDX-License-Identifier: MIT */
#pragma once

/* The directory of --debug-dir, which holds what a bug report needs. We make its files ourselves:
 * the daemon only fills a descriptor. Without that option, all of these do nothing. */

#include "cli/client/bus.h"

struct debug_dir {
	const char *path;
	int fd;
	/* What the daemon fills; see debug_output in org.sqttd.Tracer1(5). */
	int archive;
	FILE *log;
	/* The target, whose driver's version is of interest; 0 if there is none. */
	pid_t target;
};

#define DEBUG_DIR_NONE ((struct debug_dir){.fd = -EBADF, .archive = -EBADF})

/* Makes the directory unless `path` is NULL, and sends the log where it and -v ask for it. */
int debug_dir_open(struct debug_dir *dir, const char *path, struct connection *connection,
		   struct request *request);

/* Keeps the files of the call that has just ended, and its `answer`, which may be NULL. A `number`
 * other than 0 goes before their names. */
void debug_dir_keep(struct debug_dir *dir, uint64_t number, json_object *answer);

/* Adds the versions and doctor's output, and tells the user. May be called again. */
void debug_dir_finish(struct debug_dir *dir, struct connection *connection);
