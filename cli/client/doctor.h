/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/client/bus.h"

/* What `sqttctl doctor --json` prints. A service that cannot be reached is a part of the report. */
json_object *doctor_diagnose(struct connection *connection);
void doctor_print(FILE *out, json_object *report);
