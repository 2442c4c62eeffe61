/* SPDX-License-Identifier: MIT */
#pragma once

/* Calls to the daemon, with arguments and answers as JSON. As everywhere in cli/client, a function
 * that gives an exit code has printed why, unless that is EXIT_DONE. */

#include <systemd/sd-bus.h>

#include "cli/cli.h"
#include "common/util/json.h"

#define BUS_NAME "org.sqttd.Tracer1"
#define BUS_PATH "/org/sqttd/Tracer1"
#define BUS_MANAGER BUS_NAME ".Manager"
#define BUS_JOB BUS_NAME ".Job"
/* Made here, and never sent. */
#define BUS_ERROR_NO_BUS BUS_NAME ".Error.NoBus"

/* Long enough for a person to type a password. */
#define BUS_TIMEOUT_USEC (UINT64_C(600) * 1000 * 1000)

#define _cleanup_bus_ _cleanup_(sd_bus_flush_close_unrefp)
#define _cleanup_message_ _cleanup_(sd_bus_message_unrefp)
#define _cleanup_bus_error_ _cleanup_(sd_bus_error_free)

/* Connects if `*bus` is NULL. Gives a negative errno. */
int bus_connect(sd_bus **bus, sd_bus_error *error);

/* A call to the manager that may ask for a password. Gives a negative errno. */
int bus_new_call(sd_bus *bus, const char *method, sd_bus_message **ret);
/* An object of strings, booleans and counts as an a{sv}. */
int bus_append_options(sd_bus_message *message, json_object *options);
/* The next value of a message. Null for a type that has no JSON form. */
int bus_read_json(sd_bus_message *message, json_object **ret);

/* `argument` is NULL, a string, or an object of options. The first only fills in `error`, and gives
 * a negative errno. Both connect first. */
int bus_try_call(sd_bus **bus, const char *method, json_object *argument, json_object **ret,
		 sd_bus_error *error);
int bus_call(sd_bus **bus, const char *method, json_object *argument, json_object **ret);

/* If the error asks for a password and there is a terminal to type it on, starts an agent for that
 * terminal. True if it did so now, and the call is worth repeating. */
bool bus_offer_password(const sd_bus_error *error);

/* Prints the error, and gives its exit code. */
int bus_report(const sd_bus_error *error);
