/* SPDX-License-Identifier: MIT */
/* libelf is of no use here: tinygrad's code objects leave the byte order, the version and the size
 * of a section header at zero. */

#include <elf.h>
#include <stdio.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "rgp/object.h"

#define MACHINE_MASK 0xff

/* The first of each level is the one that Mesa names for the whole generation. */
static const struct machine {
	uint8_t number;
	enum gfx_level level;
	const char *target;
} machines[] = {
	{0x28, GFX8, "gfx801"},     {0x29, GFX8, "gfx802"},     {0x2a, GFX8, "gfx803"},
	{0x3c, GFX8, "gfx805"},     {0x2b, GFX8, "gfx810"},     {0x2c, GFX9, "gfx900"},
	{0x2d, GFX9, "gfx902"},     {0x2e, GFX9, "gfx904"},     {0x2f, GFX9, "gfx906"},
	{0x30, GFX9, "gfx908"},     {0x31, GFX9, "gfx909"},     {0x3f, GFX9, "gfx90a"},
	{0x32, GFX9, "gfx90c"},     {0x40, GFX9, "gfx940"},     {0x4b, GFX9, "gfx941"},
	{0x4c, GFX9, "gfx942"},     {0x4f, GFX9, "gfx950"},     {0x33, GFX10, "gfx1010"},
	{0x34, GFX10, "gfx1011"},   {0x35, GFX10, "gfx1012"},   {0x42, GFX10, "gfx1013"},
	{0x36, GFX10_3, "gfx1030"}, {0x37, GFX10_3, "gfx1031"}, {0x38, GFX10_3, "gfx1032"},
	{0x39, GFX10_3, "gfx1033"}, {0x3e, GFX10_3, "gfx1034"}, {0x3d, GFX10_3, "gfx1035"},
	{0x45, GFX10_3, "gfx1036"}, {0x41, GFX11, "gfx1100"},   {0x46, GFX11, "gfx1101"},
	{0x47, GFX11, "gfx1102"},   {0x44, GFX11, "gfx1103"},   {0x43, GFX11_5, "gfx1150"},
	{0x4a, GFX11_5, "gfx1151"}, {0x55, GFX11_5, "gfx1152"}, {0x58, GFX11_5, "gfx1153"},
	{0x4e, GFX12, "gfx1201"},   {0x48, GFX12, "gfx1200"},
};

uint32_t elf_machine_of_level(enum gfx_level level) {
	for (size_t i = 0; i < ELEMENTSOF(machines); i++)
		if (machines[i].level == level)
			return machines[i].number;
	return 0;
}

static struct machine find_machine(const Elf64_Ehdr *header, enum gfx_level fallback) {
	uint32_t number = (header->e_flags & MACHINE_MASK) ?: elf_machine_of_level(fallback);

	for (size_t i = 0; i < ELEMENTSOF(machines); i++)
		if (machines[i].number == number)
			return machines[i];
	return (struct machine){.level = fallback};
}

struct section {
	Elf64_Shdr header;
	struct span data;
	size_t index;
};

struct elf_file {
	struct span file, sections;
};

static bool get_section(const struct elf_file *elf, size_t index, struct section *ret) {
	struct span entry;

	ret->index = index;
	return span_slice(elf->sections, index * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr), &entry) &&
	       SPAN_READ(&entry, ret->header) &&
	       span_slice(elf->file, ret->header.sh_offset, ret->header.sh_size, &ret->data);
}

static bool find_section(const struct elf_file *elf, uint32_t type, uint64_t flags,
			 struct section *ret) {
	for (size_t i = 0; i < elf->sections.size / sizeof(Elf64_Shdr); i++)
		if (get_section(elf, i, ret) && ret->header.sh_type == type &&
		    (ret->header.sh_flags & flags) == flags)
			return true;
	return false;
}

static bool has_lines(const struct elf_file *elf, const Elf64_Ehdr *header) {
	static const char wanted[] = ".debug_line";
	struct section names, section = {0};
	struct span name;

	if (!get_section(elf, header->e_shstrndx, &names))
		return false;
	for (size_t i = 0; i < header->e_shnum; i++) {
		/* One whose content lies outside the file is reported when it is read. */
		(void)get_section(elf, i, &section);
		if (span_slice(names.data, section.header.sh_name, sizeof(wanted), &name) &&
		    memcmp(name.data, wanted, sizeof(wanted)) == 0)
			return true;
	}
	return false;
}

static bool find_metadata(const struct elf_file *elf, struct span *ret) {
	struct span owner, padding;
	struct section notes;
	Elf64_Nhdr note;

	if (!find_section(elf, SHT_NOTE, 0, &notes))
		return false;
	while (SPAN_READ(&notes.data, note) &&
	       span_take(&notes.data, 1, ALIGN_UP((uint64_t)note.n_namesz, 4), &owner) &&
	       span_take(&notes.data, 1, note.n_descsz, ret)) {
		if (note.n_type == ELF_NOTE_METADATA && note.n_namesz == sizeof(ELF_NOTE_OWNER) &&
		    memcmp(owner.data, ELF_NOTE_OWNER, sizeof(ELF_NOTE_OWNER)) == 0)
			return true;
		(void)span_take(&notes.data, 1, -note.n_descsz % 4, &padding);
	}
	return false;
}

/* Kernels and ray tracing functions have names of their own, and run as compute shaders. */
static void name_shader(struct rgp_shader *shader, const char *symbol) {
	shader->symbol = symbol;
	shader->name = symbol[0] ? symbol : NULL;
	shader->stage = RGP_STAGE_CS;
	if (!startswith(symbol, "_amdgpu_"))
		return;
	for (enum rgp_stage stage = 0; stage < RGP_STAGE_COUNT; stage++) {
		char entry[32];

		(void)snprintf(entry, sizeof(entry), ELF_ENTRY_FORMAT, rgp_stage_name(stage));
		if (streq(symbol, entry)) {
			shader->stage = stage;
			shader->name = NULL;
		}
	}
}

static int add_shader(struct elf_object *object, const struct section *text, uint64_t offset,
		      uint64_t size, const char *symbol, struct error *error) {
	if (object->n_shaders == RGP_MAX_SHADERS)
		return error_set(error, -E2BIG, "past the limit of %u shaders", RGP_MAX_SHADERS);

	struct rgp_shader *shader =
		ARRAY_PUSH(object->shaders, object->n_shaders, object->capacity);
	if (!shader)
		return error_oom(error);
	shader->elf_address = text->header.sh_addr + offset;
	shader->code = text->data.data + offset;
	/* Assembly written by hand often gives no size. */
	shader->size = MIN(size ?: UINT64_MAX, text->data.size - offset);
	shader->resources = UNKNOWN_RESOURCES;
	name_shader(shader, symbol);
	return 0;
}

static int add_functions(struct elf_object *object, const struct elf_file *elf,
			 const struct section *text, struct error *error) {
	struct section symbols, strings;
	/* Names may share bytes, but not so as to multiply the work. */
	size_t room = 4 * elf->file.size;
	Elf64_Sym symbol;

	if (!find_section(elf, SHT_SYMTAB, 0, &symbols) &&
	    !find_section(elf, SHT_DYNSYM, 0, &symbols))
		return 0;
	if (!get_section(elf, symbols.header.sh_link, &strings))
		return error_set(error, -EBADMSG, "its symbols have no string table");

	while (SPAN_READ(&symbols.data, symbol)) {
		uint64_t offset = symbol.st_value - text->header.sh_addr;

		if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx != text->index ||
		    offset >= text->data.size)
			continue;
		if (symbol.st_name >= strings.data.size)
			return error_set(error, -EBADMSG, "a name lies outside its string table");

		const char *name = (const char *)strings.data.data + symbol.st_name;
		size_t most = MIN(room, strings.data.size - symbol.st_name);
		size_t length = strnlen(name, most);
		if (length == most)
			return error_set(error, -EBADMSG, "a symbol's name does not end");
		room -= length;

		int r = add_shader(object, text, offset, symbol.st_size, name, error);
		if (r < 0)
			return r;
	}
	return 0;
}

static int compare_addresses(const void *left, const void *right) {
	const struct rgp_shader *a = left, *b = right;

	return CMP(a->code, b->code) ?: CMP(a->symbol, b->symbol);
}

/* Drops aliases, and ends each function where the next begins. */
static void separate_shaders(struct elf_object *object) {
	size_t kept = 1;

	ARRAY_SORT(object->shaders, object->n_shaders, compare_addresses);
	for (size_t i = 1; i < object->n_shaders; i++) {
		struct rgp_shader *last = &object->shaders[kept - 1];
		size_t distance = object->shaders[i].code - last->code;

		if (distance == 0)
			continue;
		last->size = MIN(last->size, distance);
		object->shaders[kept++] = object->shaders[i];
	}
	object->n_shaders = MIN(kept, object->n_shaders);
}

int elf_object_parse(struct span file, enum gfx_level level, struct elf_object *ret,
		     struct error *error) {
	_cleanup_(elf_object_done) struct elf_object object = {0};
	struct elf_file elf = {.file = file};
	struct section text;
	struct span note;
	Elf64_Ehdr header;

	if (!SPAN_READ(&file, header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64)
		return error_set(error, -EBADMSG, "it is no 64-bit ELF file");
	if (!span_slice(elf.file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr),
			&elf.sections))
		return error_set(error, -EBADMSG, "its section table lies outside it");
	if (!find_section(&elf, SHT_PROGBITS, SHF_EXECINSTR, &text))
		return error_set(error, -EBADMSG, "it has no section of code");

	int r = add_functions(&object, &elf, &text, error);
	if (r < 0)
		return r;
	if (object.n_shaders == 0 && text.data.size > 0) {
		r = add_shader(&object, &text, 0, 0, "", error);
		if (r < 0)
			return r;
	}
	separate_shaders(&object);

	struct machine machine = find_machine(&header, level);
	bool debug = has_lines(&elf, &header);
	for (size_t i = 0; i < object.n_shaders; i++) {
		struct rgp_shader *shader = &object.shaders[i];

		shader->target = machine.target;
		shader->level = machine.level;
		shader->file = elf.file.data;
		shader->file_size = elf.file.size;
		if (debug)
			shader->debug = (struct rgp_debug){elf.file.data, elf.file.size,
							   shader->elf_address};
		shader->id = rgp_shader_id(shader->level, shader->code, shader->size);
	}
	if (find_metadata(&elf, &note))
		elf_object_apply_metadata(&object, note);

	*ret = TAKE(object, (struct elf_object){0});
	return 0;
}

void elf_object_done(struct elf_object *object) {
	free(object->shaders);
}
