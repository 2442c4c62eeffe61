/* SPDX-License-Identifier: MIT */
#pragma once

/* Answers out of bus messages. */

#include <systemd/sd-bus.h>

#include "common/util/json.h"

/* The next value of a message. Null for a type that has no JSON form. */
int bus_read_json(sd_bus_message *message, json_object **ret);
