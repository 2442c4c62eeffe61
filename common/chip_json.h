/* SPDX-License-Identifier: MIT */
#pragma once

/* The kernel's answers as the device.json that `sqttd-sim --chip` takes. */

#include "common/chip.h"
#include "common/util/json.h"

/* An object with "chip" and "from_real_chip"; NULL when out of memory. */
json_object *chip_answers_to_json(const struct chip_answers *answers, const char *name);

/* Members that are absent read as 0. */
int chip_answers_from_json(json_object *device, struct chip_answers *ret, struct error *error);
