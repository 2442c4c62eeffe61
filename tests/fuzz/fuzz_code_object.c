/* SPDX-License-Identifier: MIT */
/* A code object, taken from the first ELF magic on, so that captures serve as seeds. */
#include "rgp/code.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct rgp_code *load(const uint8_t *data, size_t size) {
	struct rgp_code_object object = {data, size, {1, 1}};
	struct rgp_loader_event event = {.address = 0x800000000000, .hash = object.hash};
	struct rgp_capture capture = {
		.asic.level = GFX11,
		.code_objects = &object,
		.n_code_objects = 1,
		.loader_events = &event,
		.n_loader_events = 1,
	};
	struct rgp_code *code = NULL;

	if (rgp_code_load(&capture, &code, NULL) < 0)
		abort();
	return code;
}

static void check_rebuilt(struct rgp_shader shader) {
	_cleanup_free_ uint8_t *elf = NULL;
	size_t size;

	shader.elf_address %= 4096;
	if (rgp_elf_build(shader.level, shader.hash, &shader, 1, &elf, &size) < 0)
		abort();

	_cleanup_(rgp_code_freep) struct rgp_code *code = load(elf, size);
	assert(code->n_shaders == 1 && code->shaders->id == shader.id);
	assert(code->shaders->stage == shader.stage);
	assert(memcmp(&code->shaders->resources, &shader.resources, sizeof(shader.resources)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	const uint8_t *elf = (const uint8_t *)memmem(data, size, "\177ELF", 4) ?: data;
	_cleanup_(rgp_code_freep) struct rgp_code *code = load(elf, size - (size_t)(elf - data));

	for (size_t i = 0; i < code->n_shaders; i++)
		assert(rgp_code_find(code, code->shaders[i].address));
	if (code->n_shaders > 0 && code->shaders->level != GFX_UNKNOWN)
		check_rebuilt(*code->shaders);
	return 0;
}
