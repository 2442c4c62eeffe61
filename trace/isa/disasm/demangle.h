/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"

/* Turns the C++ symbols among the names of shaders and events into what the source calls them,
 * without parameters. Fails only with -ENOMEM. */
int demangle_model(struct model *model);

/* The same for one name, which may be NULL. Gives it, or else `text`. */
const char *demangle_name(const char *symbol, char *text, size_t size);
