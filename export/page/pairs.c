/* SPDX-License-Identifier: MIT */
#include "export/diff/diff.h"
#include "export/page/data.h"

/* The figures are diff's own JSON. "pairs" tells, in the same order, where in each capture its rows
 * are found: a pass by its role, and a group by its first event. */
void page_emit_comparison(struct emitter *json, const struct comparison *comparison) {
	emit_list(json, "diff");
	diff_write_json(comparison, json->out);
	emit_end(json);

	emit_row(json, "pairs");
	emit_list(json, "passes");
	FOREACH_ARRAY (pass, comparison->passes, comparison->n_passes) {
		emit_list(json, NULL);
		FOREACH_ARRAY (side, pass->sides, COMPARE_SIDES)
			EMIT_IF(side->pass, emit_u64, json, NULL, side->pass->role);
		emit_end(json);
	}
	emit_end(json);
	emit_list(json, "groups");
	FOREACH_ARRAY (row, comparison->rows, comparison->n_rows) {
		emit_list(json, NULL);
		for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
			EMIT_IF(row->groups[side], emit_u64, json, NULL,
				row->groups[side]->event - diff_model(comparison, side)->events);
		emit_end(json);
	}
	emit_end(json);
	emit_end(json);
}
