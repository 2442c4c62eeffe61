/* SPDX-License-Identifier: MIT */
#include "sim/workload/kernel.h"

#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TARGET_PREFIX "amdgcn-amd-amdhsa--gfx"
#define S_CODE_END 0xbf9f0000
#define PADDING_DWORDS 8

/* The descriptor, at the symbol NAME.kd, has these. */
#define DESCRIPTOR_SIZE 64
#define RESOURCES_BYTE 48
#define VGPR_BLOCKS 0x3f
#define PROPERTIES_HIGH_BYTE 57
#define WAVE32 (1 << 2)

/* As in "gfx90a" and "gfx1100", all but the last two characters give the generation. */
static void check_target(const char *path, Elf *elf, enum generation generation) {
	static const char *const examples[] = {"gfx803", "gfx900", "gfx1030", "gfx1100", "gfx1201"};
	size_t size;
	const char *file = elf_rawfile(elf, &size);
	const char *target = file ? memmem(file, size, TARGET_PREFIX, strlen(TARGET_PREFIX)) : NULL;
	const char *wanted = examples[generation] + strlen("gfx");
	size_t digits = strlen(wanted) - 2;

	if (!target || (size_t)(file + size - target) < strlen(TARGET_PREFIX) + digits ||
	    memcmp(target + strlen(TARGET_PREFIX), wanted, digits) != 0)
		errx(EXIT_FAILURE,
		     "%s is not for this GPU; compile it with --target=amdgcn-amd-amdhsa -mcpu=%s",
		     path, examples[generation]);
}

/* The bytes of a symbol, or NULL. */
static const uint8_t *bytes_of(Elf *elf, const GElf_Sym *symbol) {
	Elf_Scn *section = elf_getscn(elf, symbol->st_shndx);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Shdr header;

	if (!data || !data->d_buf || !gelf_getshdr(section, &header))
		return NULL;
	uint64_t offset = symbol->st_value - header.sh_addr;
	return offset <= data->d_size && symbol->st_size <= data->d_size - offset
		       ? (const uint8_t *)data->d_buf + offset
		       : NULL;
}

/* Gives the name of the first symbol that is called `name` or, with NULL, that is a descriptor. */
static const char *find_symbol(Elf *elf, const char *name, size_t length, GElf_Sym *ret) {
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, ret); i++) {
			const char *own = elf_strptr(elf, header.sh_link, ret->st_name) ?: "";

			if (name ? strlen(own) == length && memcmp(own, name, length) == 0
				 : strcmp(strrchr(own, '.') ?: "", ".kd") == 0)
				return own;
		}
	}
	return NULL;
}

unsigned kernel_load(const char *path, enum generation generation, uint32_t *code, size_t room) {
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	GElf_Sym descriptor, kernel;

	if (fd < 0)
		err(EXIT_FAILURE, "cannot open %s", path);
	(void)elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!elf || elf_kind(elf) != ELF_K_ELF)
		errx(EXIT_FAILURE, "%s is no ELF file", path);
	check_target(path, elf, generation);

	const char *name = find_symbol(elf, NULL, 0, &descriptor);
	if (!name || !find_symbol(elf, name, strlen(name) - strlen(".kd"), &kernel))
		errx(EXIT_FAILURE, "%s has no kernel", path);
	const uint8_t *properties = bytes_of(elf, &descriptor), *bytes = bytes_of(elf, &kernel);
	if (!properties || descriptor.st_size < DESCRIPTOR_SIZE || !bytes || kernel.st_size == 0)
		errx(EXIT_FAILURE, "%s is damaged", path);
	if (properties[PROPERTIES_HIGH_BYTE] & WAVE32)
		errx(EXIT_FAILURE, "%s is for waves of 32; compile it with -mwavefrontsize64",
		     path);
	if (kernel.st_size / 4 + PADDING_DWORDS > room / 4)
		errx(EXIT_FAILURE, "the kernel of %s is longer than %zu KiB", path, room >> 10);

	memcpy(code, bytes, kernel.st_size);
	for (size_t i = 0; i < PADDING_DWORDS; i++)
		code[kernel.st_size / 4 + i] = S_CODE_END;

	unsigned vgprs = 4 * ((properties[RESOURCES_BYTE] & VGPR_BLOCKS) + 1);
	(void)elf_end(elf);
	(void)close(fd);
	return vgprs;
}
