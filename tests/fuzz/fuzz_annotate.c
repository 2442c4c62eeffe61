/* SPDX-License-Identifier: MIT */
/* The input is both a stream and the memory in which its shaders are looked for. */
#include "rgp/code.h"
#include "tests/support/marked.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t count_restarts(const struct token_stream *stream) {
	uint64_t end = stream->size * 2;
	size_t count = 0;

	for (uint64_t at = 0; (at = token_stream_find_restart(stream, at, end)) < end;)
		count++;
	return count;
}

static void check_tokens(struct annotation *annotation, const struct token_stream *original) {
	size_t size;
	_cleanup_free_ uint8_t *data = put_annotated(annotation, 0, &size);
	struct token_stream annotated = *original;

	assert(data && (size - original->prefix - original->size) % 32 == 0);
	annotated.data = data + original->prefix;
	annotated.size = size - original->prefix;
	/* Tokens that spell out the stream's 64-bit header can be moved to where that is a restart.
	 * A fuzzer manages this, and a GPU does not. */
	assert(count_restarts(&annotated) > count_restarts(original) ||
	       only_markers_added(original, &annotated));
}

static void check_code(struct annotation *annotation, const struct rgp_capture *capture) {
	const struct rgp_stream *stream = capture->streams;
	struct code_source source = memory_source(0, stream->data, stream->size);
	_cleanup_(rgp_code_freep) struct rgp_code *code = NULL;
	size_t size;

	if (annotation_fit_code(annotation, &source, 1, NULL) < 0 ||
	    annotation_read_code(annotation, &source, 1, NULL) < 0)
		abort();

	_cleanup_free_ uint8_t *file = write_annotated(annotation, false, &size);
	if (!file || rgp_code_load(capture, &code, NULL) < 0)
		abort();
	assert(code->n_loaded == annotation_result(annotation)->shaders_read);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = rgp_capture_new();
	_cleanup_(annotation_freep) struct annotation *annotation = NULL;
	enum gfx_level level = size % 2 ? GFX9 : GFX10;
	uint8_t *bytes = rgp_capture_keep(capture, malloc(size + 1));
	struct token_stream original;

	token_stream_init(&original, memcpy(bytes, data, size), size, level);
	if (!original.format)
		return 0;
	/* Most seeds have markers, and would be left alone. */
	if (size % 4 < 2)
		blank_markers(bytes, size, level);

	capture->streams = calloc(1, sizeof(*capture->streams));
	capture->streams[capture->n_streams++] =
		(struct rgp_stream){.level = level, .data = bytes, .size = size};
	if (annotation_scan(capture, &annotation, NULL) < 0)
		abort();
	check_tokens(annotation, &original);
	check_code(annotation, capture);
	return 0;
}
