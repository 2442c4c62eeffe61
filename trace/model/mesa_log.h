/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/loans.h"

/* What Mesa prints of the shaders that it compiles, with RADV_DEBUG=shaders,spirv or
 * AMD_DEBUG=vs,ps,cs. That is the one place where it has a name beside a shader's code: the label
 * of an OpenGL program, or the file or entry point that a SPIR-V module names. */

bool mesa_log_recognise(const char *text, size_t size);

/* Adds a loan for each shader whose name is beyond doubt. Fails only with -ENOMEM. */
int mesa_log_read(struct loans *loans, const char *text, size_t size);
