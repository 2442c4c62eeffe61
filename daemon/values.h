/* SPDX-License-Identifier: MIT */
#pragma once

/* Between the bus's a{sv} and our own forms. */

#include <systemd/sd-bus.h>

#include "common/util/json.h"
#include "daemon/request.h"

/* Appends an object as a{sv}, or an array of objects as aa{sv}. Nulls are left out. */
int values_append(sd_bus_message *message, json_object *answer);

/* Reads an a{sv} of options. A descriptor among them stays the message's. */
int values_read_options(sd_bus_message *message, enum option_use use, struct request *request,
			struct error *error);
