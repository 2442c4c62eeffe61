/* SPDX-License-Identifier: MIT */
#pragma once

#include "rgp/capture.h"

/* Hardware stages. */
enum rgp_stage {
	RGP_STAGE_LS,
	RGP_STAGE_HS,
	RGP_STAGE_ES,
	RGP_STAGE_GS,
	RGP_STAGE_VS,
	RGP_STAGE_PS,
	RGP_STAGE_CS,
	RGP_STAGE_COUNT,
};

/* "ls" to "cs". */
const char *rgp_stage_name(enum rgp_stage stage);

/* A figure that the metadata does not give. */
#define RGP_UNKNOWN UINT32_MAX

struct rgp_resources {
	uint32_t vgprs, sgprs, lds_bytes, scratch_bytes, wave_size;
};

/* A code object with DWARF, and where a shader begins in it. `data` is NULL if there is none. */
struct rgp_debug {
	const uint8_t *data;
	size_t size;
	uint64_t address;
};

struct rgp_shader {
	enum rgp_stage stage;
	/* What the API calls it: "vs", "hs", "ds", "gs", "ts", "ms", "ps" or "cs". Of two stages
	 * that are merged, it is the later. NULL if the metadata does not say. */
	const char *api_stage;
	/* The function's symbol; empty if the code object has none. */
	const char *symbol;
	/* What a person would call it: the pipeline's debug name, or the name of a kernel or a ray
	 * tracing function. NULL if there is none. */
	const char *name;
	/* A hash of the code: see rgp_shader_id(). */
	uint64_t id;

	/* The symbol's value, and with `loaded` the GPU address, cut to 48 bits. */
	uint64_t elf_address, address;
	bool loaded;
	const uint8_t *code;
	size_t size;

	/* As LLVM names it, such as "gfx1100"; NULL if unknown. Mesa names one chip a generation.
	 */
	const char *target;
	enum gfx_level level;
	struct rgp_resources resources;
	/* The code object that it is in. */
	const uint8_t *file;
	size_t file_size;
	/* Its own code object, or one that was lent to it. */
	struct rgp_debug debug;

	/* An index into the capture's code objects. */
	size_t object;
	struct rgp_hash hash;
	/* What pipeline-bind markers call its pipeline, or one of them; 0 if no correlation says.
	 */
	uint64_t api_hash;
};

/* The shaders of a capture, which must outlive this. */
struct rgp_code {
	/* Loaded ones first, by address. A code object that was loaded at several addresses gives a
	 * shader for each. */
	struct rgp_shader *shaders;
	size_t n_shaders, n_loaded;
	/* The code objects that could not be parsed, and why the first could not. */
	size_t n_unreadable;
	struct error unreadable;

	/* Private. */
	const struct rgp_shader **by_pipeline;
	uint64_t *pipeline_hashes;
	size_t n_by_pipeline;
	char **strings;
	size_t n_strings;
};

#define RGP_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#define RGP_MAX_SHADERS (UINT32_C(1) << 20)

/* Fails only when out of memory, or with -E2BIG past RGP_MAX_SHADERS. */
int rgp_code_load(const struct rgp_capture *capture, struct rgp_code **ret, struct error *error);
void rgp_code_free(struct rgp_code *code);
DEFINE_CLEANUP(struct rgp_code *, rgp_code_free)

/* The shader whose code covers a GPU address, or NULL. Logarithmic time, as is the next. */
const struct rgp_shader *rgp_code_find(const struct rgp_code *code, uint64_t address);

/* The shaders of the pipeline that a bind marker names, in the order of the stages. */
size_t rgp_code_find_pipeline(const struct rgp_code *code, uint64_t api_hash,
			      const struct rgp_shader *const **ret);

/* s_code_end. Mesa puts five or more behind each shader, even on chips that lack the instruction.
 */
#define RGP_END_MARKER UINT32_C(0xbf9f0000)

/* The length of the program that begins at `code`, going by the bytes alone, so that the answer is
 * the same for a symbol in an ELF file and for memory with other things behind it. 0 if it does not
 * end within `size`. */
size_t rgp_shader_extent(enum gfx_level level, const uint8_t *code, size_t size);

/* What a walk through the instructions found on the way to that answer. */
struct rgp_walk {
	size_t extent;
	/* The bytes of valid instructions before it stopped. */
	size_t walked;
	/* It passed an instruction that could have been the last. */
	bool passed_end;
	bool waits, jumps, sends_messages, exports_pixels, exports_vertices;
};

struct rgp_walk rgp_shader_walk(enum gfx_level level, const uint8_t *code, size_t size);

/* 64-bit FNV-1a, which goes on from an earlier result. */
#define RGP_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t rgp_hash_bytes(uint64_t hash, const void *data, size_t size);

/* A hash of the extent, or of all `size` bytes if there is none. Never 0. */
uint64_t rgp_shader_id(enum gfx_level level, const uint8_t *code, size_t size);
/* The same where the extent is known. */
uint64_t rgp_extent_id(const uint8_t *code, size_t extent);

/* Packs shaders of different stages as Mesa does. Of each it takes stage, elf_address, code, size,
 * id and resources. The result is malloc'ed. */
int rgp_elf_build(enum gfx_level level, struct rgp_hash hash, const struct rgp_shader *shaders,
		  size_t n_shaders, uint8_t **ret, size_t *ret_size);
