/* SPDX-License-Identifier: MIT */
/* The yardstick for reading: one thread that does nothing but step from token to token through a
 * table of 256 lengths. Prints the bytes, the tokens, the share of instruction tokens, and the
 * seconds. */

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/util/io.h"
#include "rgp/read.h"
#include "trace/tokens/token.h"

static uint64_t frame_nibbles(const uint8_t *data, size_t size, const uint8_t lengths[256]) {
	uint64_t count = 0;

	for (size_t at = 0; at + 4 <= size * 2; count++)
		at += lengths[rgp_load_u16(data + at / 2) >> at % 2 * 4 & 0xff];
	return count;
}

static uint64_t frame_bytes(const uint8_t *data, size_t size, const uint8_t lengths[256]) {
	uint64_t count = 0;

	for (size_t at = 0; at < size; count++)
		at += lengths[data[at]];
	return count;
}

static uint64_t frame(const struct token_stream *stream) {
	bool in_bytes = stream->format->level == GFX9;
	uint8_t lengths[256];

	for (unsigned first = 0; first < 256; first++)
		lengths[first] = stream->format->shapes[first].nibbles >> in_bytes;
	return (in_bytes ? frame_bytes : frame_nibbles)(stream->data, stream->size, lengths);
}

/* Of the first million tokens. */
static double instruction_share(const struct token_stream *stream) {
	unsigned count = 0, instructions = 0;
	struct token_cursor cursor;
	struct token token;

	token_cursor_init(&cursor, stream);
	for (; count < 1000000 && token_next(&cursor, &token); count++)
		instructions += token_is_instruction(token.kind);
	return (double)instructions / MAX(count, 1);
}

int main(int argc, char **argv) {
	_cleanup_close_ int fd = argc == 2 ? open(argv[1], O_RDONLY | O_CLOEXEC) : -EBADF;
	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = NULL;
	uint64_t tokens = 0, bytes = 0;
	struct token_stream stream;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return 2;
	/* The loop is not charged for page faults. */
	void *data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (data == MAP_FAILED || rgp_read(data, status.st_size, &capture, NULL) < 0 ||
	    capture->n_streams == 0)
		return 1;

	uint64_t start = now_ns(CLOCK_THREAD_CPUTIME_ID);
	for (size_t i = 0; i < capture->n_streams; i++) {
		token_stream_init(&stream, capture->streams[i].data, capture->streams[i].size,
				  capture->streams[i].level);
		if (!stream.format)
			return 1;
		tokens += frame(&stream);
		bytes += stream.size;
	}
	double seconds = (double)(now_ns(CLOCK_THREAD_CPUTIME_ID) - start) / 1e9;

	printf("%" PRIu64 " %" PRIu64 " %f %f\n", bytes, tokens, instruction_share(&stream),
	       seconds);
	return 0;
}
