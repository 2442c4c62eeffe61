/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "trace/model/model.h"

/* Three views of a model, be it of a capture or of a job trace. See docs/timelines.md. */

struct timeline_options {
	/* The input's name, without directories. */
	const char *title;
	/* The window, in model times: what touches it is kept, and cut to it. 0 and MODEL_NO_TIME
	 * keep everything. */
	uint64_t from_ns, to_ns;
};

/* `out` need not be seekable. Its write errors are left in the stream. */
int timeline_write_perfetto(const struct model *model, const struct timeline_options *options,
			    FILE *out, struct error *error);
int timeline_write_sysprof(const struct model *model, const struct timeline_options *options,
			   FILE *out, struct error *error);
int timeline_write_html(const struct model *model, const struct timeline_options *options,
			FILE *out, struct error *error);
