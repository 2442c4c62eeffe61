/* SPDX-License-Identifier: MIT */
#include "export/isa/parts.h"
#include "trace/model/span.h"

/* Shares from which a row stands out. */
#define WARM_SHARE 0.02
#define HOT_SHARE 0.1

/* Shader names can be long, and must leave room for the instruction. */
#define LONGEST_NAME 24

void isa_add_share(struct table *table, const struct isa_view *view, uint64_t exposed) {
	double share = ratio((double)exposed, (double)isa_exposed(&view->profile->cost));

	table_text(table, format_percent(share).text);
	if (share >= WARM_SHARE)
		table_tone(table, share >= HOT_SHARE ? TONE_BAD : TONE_WARNING);
}

void isa_add_shader(struct table *table, const struct isa_view *view,
		    const struct isa_shader *shader) {
	if (shader)
		table_cell(table, "%.*s", LONGEST_NAME, isa_shader_title(view->model, shader).text);
	else
		table_text(table, NULL);
}
