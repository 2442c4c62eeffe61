/* SPDX-License-Identifier: MIT */
#pragma once

/* What sqttctl and the library share as clients of the service. */

#include <systemd/sd-bus.h>

#include "common/request.h"

#define BUS_NAME "org.sqttd.Tracer1"
#define BUS_PATH "/org/sqttd/Tracer1"
#define BUS_MANAGER BUS_NAME ".Manager"
#define BUS_JOB BUS_NAME ".Job"
#define BUS_ERROR_CANCELLED BUS_NAME ".Error.Cancelled"

/* The options that the request names, as an a{sv}. */
int bus_append_request(sd_bus_message *message, const struct request *request);
