/* SPDX-License-Identifier: MIT */
#pragma once

/* What the files of this folder share. */

#include "trace/annotate/annotate.h"
#include "trace/tokens/launch.h"

/* A launched program. */
struct shader {
	/* As traced: without `whole`, only its low 40 bits. */
	uint64_t address;
	bool whole;
	enum rgp_stage stage;
	struct rgp_resources resources;
	/* The pipelines that it is part of. */
	size_t users;

	/* NULL until it has been read. */
	uint8_t *code;
	size_t size;
	uint64_t id;
	/* Why the latest attempt failed, if it says more than that nothing was offered. */
	const char *missing;
	/* The hash of its code object, once that is in the capture. */
	struct rgp_hash object;
};

/* The programs of one launch. */
struct pipeline {
	/* By stage: 0, or the address with the flags below in its low bits. */
	uint64_t keys[RGP_STAGE_COUNT];
	struct rgp_resources resources[RGP_STAGE_COUNT];
	/* The first stream that launches it. That one gives the resources, in every run. */
	size_t stream;
};

#define KEY_USED 1
#define KEY_WHOLE 2
#define KEY_FLAGS 0xff

/* The launches of one stream. Each is a byte with its queue and the flags below, and then, as
 * numbers of seven bits a byte: the nibbles since the last launch, with LOG_BINDS the index of the
 * pipeline, and with LOG_SIZES the three numbers of groups. */
struct launch_log {
	uint8_t *bytes;
	size_t size, capacity;
};

#define LOG_QUEUE 0x0f
#define LOG_DISPATCH 0x10
#define LOG_BINDS 0x20
#define LOG_SIZES 0x40
/* The last of its command buffer. */
#define LOG_LAST 0x80

struct annotation {
	struct rgp_capture *capture;
	struct annotation_result result;
	enum gfx_level level;

	/* One for each of the capture's streams. */
	size_t n_streams;
	struct token_stream *streams;
	struct stream_summary *summaries;
	struct launch_log *logs;

	struct pipeline *pipelines;
	/* The hashes for bind markers. They have an array of their own, which stays in the cache.
	 */
	uint64_t *api_hashes;
	size_t n_pipelines, pipelines_capacity;
	/* By the low 40 bits of their addresses. */
	struct shader *shaders;
	size_t n_shaders, code_size;
};

/* Fills the logs, the pipelines and the summaries. */
int annotation_find_launches(struct annotation *annotation);

/* Makes the list of shaders from the pipelines. */
int annotation_list_shaders(struct annotation *annotation);
/* The shader of a pipeline's stage; NULL if that is not used. */
struct shader *annotation_shader(const struct annotation *annotation,
				 const struct pipeline *pipeline, enum rgp_stage stage);
/* Reads a shader at an offset in a source, or notes why it cannot. Fails only with -ENOMEM. */
int annotation_read_shader(struct annotation *annotation, struct shader *shader,
			   const struct code_source *source, uint64_t offset);
/* Brings the result up to date. `otherwise` is the reason for shaders that have none. */
void annotation_count_code(struct annotation *annotation, const char *otherwise);

/* Gives each pipeline its hash, going by the capture's code objects or the code that was read. */
int annotation_name_pipelines(struct annotation *annotation, struct error *error);
/* Adds the code that was read to the capture. */
int annotation_pack_code(struct annotation *annotation);
