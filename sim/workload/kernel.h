/* SPDX-License-Identifier: MIT */
#pragma once

#include "sim/workload/shaders.h"

/* Copies the first kernel of a code object, as clang makes one, with padding behind it. Exits with
 * a message unless it is a wave64 kernel for this generation that fits. Gives its VGPRs. */
unsigned kernel_load(const char *path, enum generation generation, uint32_t *code, size_t room);
