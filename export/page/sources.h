/* SPDX-License-Identifier: MIT */
#pragma once

#include "export/page/data.h"
#include "trace/isa/disasm/source.h"

/* The source that the page's listings refer to. Start with it zeroed but for `sources`. */
struct page_sources {
	struct sources *sources;
	struct used_line {
		struct source_file *file;
		uint32_t number;
	} * used;
	size_t n_used, capacity;
};

void page_sources_done(struct page_sources *sources);

/* Both fail only with -ENOMEM. The first writes a list of the file and the number of an
 * instruction's line, and then of each line that it was inlined at. */
int page_emit_places(struct emitter *json, struct page_sources *sources,
		     const struct rgp_shader *code, uint32_t offset);
/* "sourceFiles": each file's path, and its text around those lines. */
int page_emit_sources(struct page *page, struct page_sources *sources);
