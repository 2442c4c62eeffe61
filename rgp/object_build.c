/* SPDX-License-Identifier: MIT */
#include <elf.h>
#include <msgpack.h>

#include "rgp/object.h"

#define TEXT_ALIGNMENT 256

enum section {
	SECTION_NULL,
	SECTION_STRINGS,
	SECTION_TEXT,
	SECTION_SYMBOLS,
	SECTION_NOTE,
	SECTION_COUNT,
};

/* A failed append is remembered, and checked once at the end. */
struct builder {
	msgpack_sbuffer bytes;
	msgpack_packer packer;
	bool failed;
	Elf64_Shdr sections[SECTION_COUNT];
	uint32_t entry_names[RGP_STAGE_COUNT];

	struct rgp_hash hash;
	const struct rgp_shader *stages[RGP_STAGE_COUNT];
	size_t n_stages;
};

#define FOREACH_STAGE(stage, builder)                                                              \
	for (enum rgp_stage stage = 0; (stage) < RGP_STAGE_COUNT; (stage)++)                       \
		if ((builder)->stages[stage])

static int append(void *userdata, const char *data, size_t size) {
	struct builder *builder = userdata;

	builder->failed |= msgpack_sbuffer_write(&builder->bytes, data, size) != 0;
	return 0;
}

static void put(struct builder *builder, const void *data, size_t size) {
	(void)append(builder, data, size);
}

static void pad_to(struct builder *builder, size_t offset) {
	static const char zeros[256];

	while (!builder->failed && builder->bytes.size < offset)
		put(builder, zeros, MIN(sizeof(zeros), offset - builder->bytes.size));
}

static void begin_section(struct builder *builder, enum section section, uint32_t type,
			  size_t alignment) {
	pad_to(builder, ALIGN_UP(builder->bytes.size, MIN(alignment, sizeof(uint64_t))));
	builder->sections[section].sh_type = type;
	builder->sections[section].sh_offset = builder->bytes.size;
	builder->sections[section].sh_addralign = alignment;
}

static void end_section(struct builder *builder, enum section section) {
	builder->sections[section].sh_size =
		builder->bytes.size - builder->sections[section].sh_offset;
}

static uint32_t put_name(struct builder *builder, const char *name) {
	uint32_t offset = builder->bytes.size - builder->sections[SECTION_STRINGS].sh_offset;

	put(builder, name, strlen(name) + 1);
	return offset;
}

struct name {
	char text[32];
};

static struct name entry_name(enum rgp_stage stage) {
	struct name name;

	(void)snprintf(name.text, sizeof(name.text), ELF_ENTRY_FORMAT, rgp_stage_name(stage));
	return name;
}

static struct name stage_key(enum rgp_stage stage) {
	struct name name;

	(void)snprintf(name.text, sizeof(name.text), ".%s", rgp_stage_name(stage));
	return name;
}

static void put_strings(struct builder *builder) {
	static const char *const names[SECTION_COUNT] = {"", ".strtab", ".text", ".symtab",
							 ".note"};

	begin_section(builder, SECTION_STRINGS, SHT_STRTAB, 1);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		builder->sections[i].sh_name = put_name(builder, names[i]);
	FOREACH_STAGE(stage, builder)
	builder->entry_names[stage] = put_name(builder, entry_name(stage).text);
	end_section(builder, SECTION_STRINGS);
}

static void put_text(struct builder *builder) {
	size_t size = 0;

	FOREACH_STAGE(stage, builder)
	size = MAX(size, builder->stages[stage]->elf_address + builder->stages[stage]->size);
	begin_section(builder, SECTION_TEXT, SHT_PROGBITS, TEXT_ALIGNMENT);
	builder->sections[SECTION_TEXT].sh_flags = SHF_ALLOC | SHF_EXECINSTR;

	size_t start = builder->bytes.size;
	pad_to(builder, start + ALIGN_UP(size, TEXT_ALIGNMENT));
	end_section(builder, SECTION_TEXT);
	if (builder->failed)
		return;
	FOREACH_STAGE(stage, builder) {
		const struct rgp_shader *shader = builder->stages[stage];

		memcpy(builder->bytes.data + start + shader->elf_address, shader->code,
		       shader->size);
	}
}

static void put_symbols(struct builder *builder) {
	Elf64_Shdr *section = &builder->sections[SECTION_SYMBOLS];

	begin_section(builder, SECTION_SYMBOLS, SHT_SYMTAB, sizeof(uint64_t));
	section->sh_link = SECTION_STRINGS;
	section->sh_info = 1 + builder->n_stages;
	section->sh_entsize = sizeof(Elf64_Sym);
	put(builder, &(Elf64_Sym){0}, sizeof(Elf64_Sym));
	FOREACH_STAGE(stage, builder) {
		Elf64_Sym symbol = {
			.st_name = builder->entry_names[stage],
			.st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC),
			.st_shndx = SECTION_TEXT,
			.st_value = builder->stages[stage]->elf_address,
			.st_size = builder->stages[stage]->size,
		};

		put(builder, &symbol, sizeof(symbol));
	}
	end_section(builder, SECTION_SYMBOLS);
}

static void pack_text(struct builder *builder, const char *text) {
	msgpack_pack_str_with_body(&builder->packer, text, strlen(text));
}

static void pack_number(struct builder *builder, const char *key, uint64_t value) {
	pack_text(builder, key);
	msgpack_pack_uint64(&builder->packer, value);
}

static void pack_pair(struct builder *builder, const char *key, uint64_t first, uint64_t second) {
	pack_text(builder, key);
	msgpack_pack_array(&builder->packer, 2);
	msgpack_pack_uint64(&builder->packer, first);
	msgpack_pack_uint64(&builder->packer, second);
}

static void pack_map(struct builder *builder, const char *key, size_t size) {
	pack_text(builder, key);
	msgpack_pack_map(&builder->packer, size);
}

/* The API stage that a hardware stage stands for, going by which others run. From GFX9 on, one
 * hardware stage can be two API stages; it is then named for the earlier, or for the hull. */
static const char *api_stage(const struct builder *builder, enum rgp_stage stage) {
	const struct rgp_shader *const *stages = builder->stages;
	const char *first = stages[RGP_STAGE_HS] ? ".domain" : ".vertex";

	switch (stage) {
	case RGP_STAGE_LS:
		return ".vertex";
	case RGP_STAGE_HS:
		return ".hull";
	case RGP_STAGE_ES:
		return first;
	case RGP_STAGE_GS:
		return stages[RGP_STAGE_ES] || stages[RGP_STAGE_VS] ? ".geometry" : first;
	case RGP_STAGE_VS:
		/* Behind a geometry shader it only copies. */
		return stages[RGP_STAGE_GS] ? NULL : first;
	case RGP_STAGE_PS:
		return ".pixel";
	default:
		return ".compute";
	}
}

static void pack_api_stages(struct builder *builder) {
	size_t count = 0;

	FOREACH_STAGE(stage, builder)
	count += api_stage(builder, stage) != NULL;
	pack_map(builder, ".shaders", count);
	FOREACH_STAGE(stage, builder) {
		if (!api_stage(builder, stage))
			continue;
		pack_map(builder, api_stage(builder, stage), 2);
		pack_pair(builder, ".api_shader_hash", builder->stages[stage]->id, 0);
		pack_text(builder, ".hardware_mapping");
		msgpack_pack_array(&builder->packer, 1);
		pack_text(builder, stage_key(stage).text);
	}
}

static void pack_hardware_stage(struct builder *builder, enum rgp_stage stage) {
	const struct rgp_resources *resources = &builder->stages[stage]->resources;
	const struct {
		const char *key;
		uint32_t value;
	} figures[] = {
		{".sgpr_count", resources->sgprs},
		{".vgpr_count", resources->vgprs},
		{".scratch_memory_size", resources->scratch_bytes},
		{".wavefront_size", resources->wave_size},
		{".lds_size", resources->lds_bytes},
	};
	size_t count = 1;

	for (size_t i = 0; i < ELEMENTSOF(figures); i++)
		count += figures[i].value != RGP_UNKNOWN;
	pack_map(builder, stage_key(stage).text, count);
	pack_text(builder, ".entry_point");
	pack_text(builder, entry_name(stage).text);
	for (size_t i = 0; i < ELEMENTSOF(figures); i++)
		if (figures[i].value != RGP_UNKNOWN)
			pack_number(builder, figures[i].key, figures[i].value);
}

static void pack_metadata(struct builder *builder) {
	msgpack_pack_map(&builder->packer, 2);
	pack_pair(builder, "amdpal.version", 2, 1);
	pack_text(builder, "amdpal.pipelines");
	msgpack_pack_array(&builder->packer, 1);
	msgpack_pack_map(&builder->packer, 6);
	/* RGP is said to want these two, and to make no use of them. */
	pack_number(builder, ".spill_threshold", UINT16_MAX);
	pack_number(builder, ".user_data_limit", 32);
	pack_api_stages(builder);
	pack_map(builder, ".hardware_stages", builder->n_stages);
	FOREACH_STAGE(stage, builder)
	pack_hardware_stage(builder, stage);
	pack_pair(builder, ".internal_pipeline_hash", builder->hash.low, builder->hash.high);
	pack_text(builder, ".api");
	pack_text(builder, "Vulkan");
}

static void put_note(struct builder *builder) {
	struct {
		Elf64_Nhdr header;
		char owner[ALIGN_UP(sizeof(ELF_NOTE_OWNER), 4)];
	} note = {{.n_namesz = sizeof(ELF_NOTE_OWNER), .n_type = ELF_NOTE_METADATA},
		  ELF_NOTE_OWNER};

	begin_section(builder, SECTION_NOTE, SHT_NOTE, 4);
	size_t start = builder->bytes.size;
	put(builder, &note, sizeof(note));
	pack_metadata(builder);
	if (builder->failed)
		return;
	note.header.n_descsz = builder->bytes.size - start - sizeof(note);
	memcpy(builder->bytes.data + start, &note, sizeof(note));
	pad_to(builder, ALIGN_UP(builder->bytes.size, 4));
	end_section(builder, SECTION_NOTE);
}

int rgp_elf_build(enum gfx_level level, struct rgp_hash hash, const struct rgp_shader *shaders,
		  size_t n_shaders, uint8_t **ret, size_t *ret_size) {
	struct builder builder = {.hash = hash, .n_stages = n_shaders};

	msgpack_packer_init(&builder.packer, &builder, append);
	for (size_t i = 0; i < n_shaders; i++) {
		assert(!builder.stages[shaders[i].stage]);
		builder.stages[shaders[i].stage] = &shaders[i];
	}

	pad_to(&builder, sizeof(Elf64_Ehdr));
	put_strings(&builder);
	put_text(&builder);
	put_symbols(&builder);
	put_note(&builder);
	pad_to(&builder, ALIGN_UP(builder.bytes.size, sizeof(uint64_t)));

	Elf64_Ehdr header = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT,
			    ELF_OS_ABI_PAL},
		.e_type = ET_REL,
		.e_machine = EM_AMDGPU,
		.e_version = EV_CURRENT,
		.e_shoff = builder.bytes.size,
		.e_flags = elf_machine_of_level(level),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SECTION_COUNT,
		.e_shstrndx = SECTION_STRINGS,
	};
	put(&builder, builder.sections, sizeof(builder.sections));

	/* The buffer grows in large steps, and thousands of these may be kept. */
	uint8_t *bytes = builder.failed ? NULL : realloc(builder.bytes.data, builder.bytes.size);
	if (!bytes) {
		msgpack_sbuffer_destroy(&builder.bytes);
		return -ENOMEM;
	}
	*ret = memcpy(bytes, &header, sizeof(header));
	*ret_size = builder.bytes.size;
	return 0;
}
