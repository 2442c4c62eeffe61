/* SPDX-License-Identifier: MIT */
#pragma once

#include "rgp/capture.h"
#include "rgp/sink.h"
#include "trace/scan/scan.h"

/* Gives the trace of an unprepared program what a driver would have added: markers for its draws
 * and dispatches, and its shaders' code. In this order:
 *
 *   annotation_scan()                             the only pass that decodes the streams
 *   annotation_read_code() or _fit_code()         optional; the only step that needs the target
 *   annotation_write()                            copies the streams, with markers put in
 */
struct annotation;

/* Past this many distinct pipelines, no markers are inserted. */
#define ANNOTATION_MAX_PIPELINES (UINT32_C(1) << 16)
/* The code of one shader, and of all. */
#define ANNOTATION_MAX_SHADER_SIZE (4 * MIB)
#define ANNOTATION_MAX_CODE_SIZE (24 * MIB)

/* Finds the launches in the capture's streams. The capture must outlive the result, and its streams
 * must not change; the rest of it may, until it is written. Fails only for lack of resources. */
int annotation_scan(struct rgp_capture *capture, struct annotation **ret, struct error *error);
void annotation_free(struct annotation *annotation);
DEFINE_CLEANUP(struct annotation *, annotation_free)

struct annotation_result {
	/* One for each stream, for verdict_add_streams(). */
	const struct stream_summary *summaries;
	/* The launches in the engine that saw most. No real trace has shown how a draw is logged,
	 * so draws are inferred. */
	uint64_t draws, dispatches;
	/* Why no markers are inserted, as in "it has markers already"; otherwise NULL. */
	const char *unmarked;
	/* The distinct shader addresses that were launched, and those whose code has been read. */
	size_t shaders, shaders_read;
	/* After an attempt to read code: why some is missing, as in "no mapping fits"; else NULL.
	 */
	const char *missing_code;
};

/* Stays up to date until the annotation is freed. */
const struct annotation_result *annotation_result(const struct annotation *annotation);

/* Memory that may hold code. */
struct code_source {
	/* Where the GPU sees it, sign-extended or not. annotation_fit_code() ignores this. */
	uint64_t address;
	uint64_t size;
	/* Reads all `size` bytes at an offset within the source, or returns a negative errno. */
	int (*read)(const struct code_source *source, uint64_t offset, void *buffer, size_t size);
	/* For the callback: say, a descriptor with a CPU address or a buffer's handle. */
	void *userdata;
	uint64_t cookie;
};

/* Reads the missing code from sources whose GPU addresses are known. Only sources that hold a
 * launched shader are read. Code that cannot be had is no failure: see `missing_code`. Both this
 * and the next may be called several times, and fail only with -ENOMEM. */
int annotation_read_code(struct annotation *annotation, const struct code_source *sources,
			 size_t n_sources, struct error *error);

/* The same from whole, page-aligned buffers whose GPU addresses are unknown. It takes a shader's
 * code only where every way of placing the buffers that fits the launched addresses gives the same
 * code, so offer all candidates in one call. Of a buffer that does not begin with code, it reads
 * ANNOTATION_PROBE_SIZE; one above ANNOTATION_MAX_SOURCE_SIZE it passes over. */
#define ANNOTATION_PROBE_SIZE (16 * KIB)
#define ANNOTATION_MAX_SOURCE_SIZE (32 * MIB)
int annotation_fit_code(struct annotation *annotation, const struct code_source *sources,
			size_t n_sources, struct error *error);

/* Adds the code that was read to the capture, as code objects with loader events and correlations,
 * and writes it as rgp_write() does. Without `markers`, or if the file would grow too large with
 * them, the streams stay as they are. Call it once.
 */
int annotation_write(struct annotation *annotation, int fd, bool markers, uint64_t *ret_size,
		     struct error *error);

/* Instead of that: puts one stream alone, with its markers. */
void annotation_put_stream(struct annotation *annotation, size_t index, struct rgp_sink *sink);
