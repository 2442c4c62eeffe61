/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "trace/query/filter.h"

/* Writes the ELF file that holds the selected shaders, as the input has it. Fails unless that is
 * exactly one. */
int isa_write_object(const struct selection *selection, FILE *out, struct error *error);
