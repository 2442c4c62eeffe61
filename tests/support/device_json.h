/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/chip.h"

/* The chip that a device.json file describes. */
int device_json_load(const char *path, struct chip *ret, struct error *error);
