/* SPDX-License-Identifier: MIT */
#pragma once

/* Requests into bus messages, and answers out of them. Both give a negative errno. */

#include <systemd/sd-bus.h>

#include "common/request.h"
#include "common/util/json.h"

/* The options that the request names, as an a{sv}. */
int bus_append_request(sd_bus_message *message, const struct request *request);

/* The next value of a message. Null for a type that has no JSON form. */
int bus_read_json(sd_bus_message *message, json_object **ret);
