/* SPDX-License-Identifier: MIT */
#pragma once

/* Calls to the daemon, with answers as JSON. As everywhere in cli/client, a function
 * that gives an exit code has printed why, unless that is EXIT_DONE. */

#include "cli/cli.h"
#include "cli/client/bus_values.h"
#include "lib/bus.h"

/* Made here, and never sent. */
#define BUS_ERROR_NO_BUS BUS_NAME ".Error.NoBus"

/* Long enough for a person to type a password. */
#define BUS_TIMEOUT_USEC (UINT64_C(600) * 1000 * 1000)

#define _cleanup_message_ _cleanup_(sd_bus_message_unrefp)
#define _cleanup_bus_error_ _cleanup_(sd_bus_error_free)

/* Start with it zeroed. It must not move once it is connected. */
struct connection {
	sd_bus *bus;
	/* Where the daemon's log goes: to stderr, and to a file that may be NULL. */
	bool show_log;
	FILE *log_copy;
	/* The daemon's unique name, once its log has begun. */
	char daemon[64];
};

/* Connects unless that is done. Gives a negative errno. */
int bus_connect(struct connection *connection, sd_bus_error *error);
void connection_done(struct connection *connection);

/* A call to the manager that may ask for a password. Gives a negative errno. */
int bus_new_call(sd_bus *bus, const char *method, sd_bus_message **ret);

/* `request` is NULL for a method without arguments. The first only fills in `error`, and gives a
 * negative errno. Both connect first. */
int bus_try_call(struct connection *connection, const char *method, const struct request *request,
		 json_object **ret, sd_bus_error *error);
int bus_call(struct connection *connection, const char *method, const struct request *request,
	     json_object **ret);

/* If the error asks for a password and there is a terminal to type it on, starts an agent for that
 * terminal. True if it did so now, and the call is worth repeating. */
bool bus_offer_password(const sd_bus_error *error);

/* Prints the error, and gives its exit code. */
int bus_report(const sd_bus_error *error);
