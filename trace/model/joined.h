/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"

/* One byte of GFX9's header tells engines apart. */
#define JOINED_MAX_ENGINES 256

/* Parts raw streams that were joined end to end. GFX9's name their engines. Of later ones, those
 * that ran at the same time, or traced different units, are given to different engines. Gives the
 * number of engines, or -ENOMEM. Their data lasts as long as the model. */
int joined_split(struct model *model, const void *data, size_t size,
		 struct rgp_stream ret[JOINED_MAX_ENGINES]);
