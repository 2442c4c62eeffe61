/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"

/* From GFX10 on, a raw stream does not name its engine. Where several were joined end to end, those
 * that ran at the same time, or traced different units, are given to different engines. Gives the
 * number of engines, or -ENOMEM. Their data lasts as long as the model. */
int joined_split(struct model *model, const struct rgp_stream *source,
		 struct rgp_stream ret[GFX_MAX_ENGINES]);
