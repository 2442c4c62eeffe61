/* SPDX-License-Identifier: MIT */
#include "export/page/data.h"

static void emit_groups(struct page *page) {
	const struct summary *summary = &page->timeline->summary;
	struct emitter *json = page->json;
	struct figure_list figures;
	struct figure_row row;

	figure_list_init(&figures, SHADER_GROUP_PAGE);
	emit_list(json, "groups");
	FOREACH_ARRAY (group, summary->shaders.groups,
		       MIN(summary->shaders.n_groups, PAGE_MAX_GROUPS)) {
		if (group->shader != MODEL_NONE)
			page->shaders[group->shader] = true;
		emit_row(json, NULL);
		page_emit_name(page, "name", group->name);
		figure_row_of_group(&row, summary, group);
		page_emit_figures(page, &figures, &row);
		emit_end(json);
	}
	emit_end(json);
}

static void emit_shaders(struct page *page) {
	const struct model *model = page->timeline->model;
	struct emitter *json = page->json;
	struct figure_list figures;
	struct figure_row row;

	figure_list_init(&figures, SHADER_PAGE);
	emit_list(json, "shaders");
	for (size_t i = 0; i < model->n_shaders; i++) {
		if (!page->shaders[i])
			continue;
		emit_row(json, NULL);
		emit_u64(json, "index", i);
		page_emit_name(page, "name", shader_title(&model->shaders[i]).text);
		figure_row_of_shader(&row, &model->shaders[i]);
		page_emit_figures(page, &figures, &row);
		emit_end(json);
	}
	emit_end(json);
}

void page_emit_shaders(struct page *page) {
	emit_groups(page);
	emit_shaders(page);
}
