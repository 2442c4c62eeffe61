/* SPDX-License-Identifier: MIT */
#pragma once

/* Code objects, for the files of this folder. */

#include "rgp/code.h"
#include "rgp/span.h"

#define ELF_OS_ABI_PAL 65
#define ELF_NOTE_OWNER "AMDGPU"
#define ELF_NOTE_METADATA 32
/* With a stage's name, the symbol of its entry point. */
#define ELF_ENTRY_FORMAT "_amdgpu_%s_main"

#define UNKNOWN_RESOURCES                                                                          \
	((struct rgp_resources){RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN})

struct elf_object {
	/* They do not overlap, and their symbols point into the file. No address is set. */
	struct rgp_shader *shaders;
	size_t n_shaders, capacity;
	/* From the metadata; zero if that has none. */
	struct rgp_hash hash;
};

/* `level` stands in where the file names no target. Fails with -EBADMSG, -E2BIG or -ENOMEM. */
int elf_object_parse(struct span file, enum gfx_level level, struct elf_object *ret,
		     struct error *error);
void elf_object_done(struct elf_object *object);

/* Takes stages, resources and the hash from a note in MessagePack, as far as it makes sense. */
void elf_object_apply_metadata(struct elf_object *object, struct span note);

/* The number in e_flags of one chip of a generation. */
uint32_t elf_machine_of_level(enum gfx_level level);
