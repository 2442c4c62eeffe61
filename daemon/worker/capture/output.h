/* SPDX-License-Identifier: MIT */
#pragma once

/* From a stopped trace to the .rgp file. */

#include "daemon/worker/capture/capture.h"

/* The part that needs the target: finding the shaders that ran, and reading their code. */
int output_gather(struct capture *capture, struct error *error);

/* The rest, but for the result, without which the file is no capture yet. Also counts the waves. */
int output_write(struct capture *capture, struct error *error);
