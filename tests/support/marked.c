/* SPDX-License-Identifier: MIT */
#include <sys/mman.h>

#include "common/util/io.h"
#include "tests/support/marked.h"

static bool is_marker_write(const struct token_format *format, const struct token *token) {
	struct token_register write;

	return token->kind == TOKEN_REG && token_register(format, token, &write) &&
	       token_register_is_marker(&write);
}

void blank_markers(uint8_t *data, size_t size, enum gfx_level level) {
	struct token_stream stream;
	struct token_cursor cursor;
	struct token token;

	token_stream_init(&stream, data, size, level);
	token_cursor_init(&cursor, &stream);
	while (token_next(&cursor, &token)) {
		/* The lowest nibble of the address, which makes it USERDATA_0. */
		uint64_t nibble = token.position + 4;

		if (is_marker_write(stream.format, &token))
			data[stream.prefix + nibble / 2] &= nibble % 2 ? 0x0f : 0xf0;
	}
}

static bool same_token(const struct token *a, const struct token *b) {
	uint64_t mask = a->nibbles >= 16 ? UINT64_MAX : (UINT64_C(1) << 4 * a->nibbles) - 1;

	return a->kind == b->kind && a->nibbles == b->nibbles && a->time == b->time &&
	       ((a->bits ^ b->bits) & mask) == 0;
}

static bool next_but_markers(struct token_cursor *cursor, struct token *ret) {
	while (token_next(cursor, ret))
		if (!is_marker_write(cursor->format, ret))
			return true;
	return false;
}

bool only_markers_added(const struct token_stream *original, const struct token_stream *annotated) {
	struct token_cursor before, after;
	struct token old, new;

	token_cursor_init(&before, original);
	token_cursor_init(&after, annotated);
	while (next_but_markers(&before, &old))
		if (!next_but_markers(&after, &new) || !same_token(&old, &new))
			return false;
	return !next_but_markers(&after, &new);
}

static uint8_t *read_back(int fd, size_t *ret_size) {
	char *data;

	return read_all(fd, GIB, &data, ret_size) < 0 ? NULL : (uint8_t *)data;
}

uint8_t *write_annotated(struct annotation *annotation, bool markers, size_t *ret_size) {
	_cleanup_close_ int fd = memfd_create("capture", MFD_CLOEXEC);

	return annotation_write(annotation, fd, markers, NULL, NULL) < 0 ? NULL
									 : read_back(fd, ret_size);
}

uint8_t *put_annotated(struct annotation *annotation, size_t stream, size_t *ret_size) {
	_cleanup_close_ int fd = memfd_create("stream", MFD_CLOEXEC);
	_cleanup_(rgp_sink_done) struct rgp_sink sink = {0};

	if (rgp_sink_init(&sink, fd, UINT64_MAX) < 0)
		return NULL;
	annotation_put_stream(annotation, stream, &sink);
	return rgp_sink_flush(&sink) < 0 ? NULL : read_back(fd, ret_size);
}

static int read_memory(const struct code_source *source, uint64_t offset, void *buffer,
		       size_t size) {
	assert(offset <= source->size && size <= source->size - offset);
	if (!source->userdata)
		return -EIO;
	memcpy(buffer, (const uint8_t *)source->userdata + offset, size);
	return 0;
}

struct code_source memory_source(uint64_t address, const void *data, size_t size) {
	return (struct code_source){address, size, read_memory, (void *)data};
}
