/* SPDX-License-Identifier: MIT */
#include "export/isa/object.h"

#include "trace/query/names.h"

int isa_write_object(const struct selection *selection, FILE *out, struct error *error) {
	const struct model *model = selection->model;
	const struct model_shader *found = NULL;

	for (uint32_t i = 0; i < model->n_events; i++)
		for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++) {
			uint32_t index = model->events[i].shaders[stage];
			const struct model_shader *shader = shader_or_none(model, index);

			if (!shader->code || !selection->shaders[index] ||
			    !selection_has_event(selection, i))
				continue;
			found = found ?: shader;
			if (found->id != shader->id && found->code->file != shader->code->file)
				return error_set(
					error, -EINVAL,
					"'%.60s' and '%.60s' are in different code objects; "
					"choose one with --shader",
					shader_title(found).text, shader_title(shader).text);
		}
	if (!found)
		return error_set(error, -ENOENT, "it lacks the code of the shaders");
	(void)fwrite(found->code->file, 1, found->code->file_size, out);
	return 0;
}
