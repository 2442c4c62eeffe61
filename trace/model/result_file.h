/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"

/* Gives a model, which has its capture, the result that belongs to it, if there is one: that in the
 * capture, or else `given`, or else NAME.json for one of `paths`, a list that ends with NULL. Why
 * a result was not used goes into the verdict. Fails only with -ENOMEM. */
int result_file_load(struct model *model, json_object *given, const char *const *paths);
