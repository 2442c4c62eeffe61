/* SPDX-License-Identifier: MIT */
/* The DWARF of a code object. */

#include <assert.h>

#include "trace/isa/disasm/demangle.h"
#include "trace/isa/disasm/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_shader(struct sources *sources, const struct rgp_shader *shader) {
	char name[256];

	(void)demangle_name(shader->name, name, sizeof(name));
	for (uint32_t offset = 0; offset < shader->size; offset += 4)
		for (const struct source_line *line = sources_find(sources, shader, offset); line;
		     line = line->caller)
			assert(line->file && line->file->name && line->caller != line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	struct rgp_capture capture = {.code_objects = &(struct rgp_code_object){data, size},
				      .n_code_objects = 1};
	_cleanup_(rgp_code_freep) struct rgp_code *code = NULL;

	if (rgp_code_load(&capture, &code, NULL) < 0)
		return 0;
	struct model model = {.code = code};
	_cleanup_(sources_freep) struct sources *sources = sources_new(&model);
	FOREACH_ARRAY (shader, code->shaders, code->n_shaders)
		check_shader(sources, shader);
	return 0;
}
