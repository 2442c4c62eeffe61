/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/options.h"
#include "trace/isa/choice.h"

/* Parses `optarg`, and gives an exit code. */
int option_wave(struct wave_choice *ret);
