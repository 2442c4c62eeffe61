/* SPDX-License-Identifier: MIT */
#pragma once

/* Whether a file is whole, and what it holds. Both fail only with -ENOMEM. */

#include <stdio.h>

#include "trace/model/model.h"

int check_write_text(const struct model *model, bool chunks, FILE *out);
int check_write_json(const struct model *model, FILE *out);
