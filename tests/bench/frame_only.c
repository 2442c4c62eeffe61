/* SPDX-License-Identifier: MIT */
/* The yardstick for reading: one thread that does nothing but step from token to token through a
 * table of 256 lengths. Prints the bytes, the tokens, and the seconds. */

#include <err.h>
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

struct totals {
	uint64_t tokens, bytes, ns;
};

static void add_stream(struct totals *totals, const void *data, size_t size, enum gfx_level level) {
	struct token_stream stream;

	token_stream_init(&stream, data, size, level);
	if (!stream.format)
		errx(1, "a stream cannot be decoded");

	uint64_t start = now_ns(CLOCK_THREAD_CPUTIME_ID);

	totals->tokens += frame(&stream);
	totals->ns += now_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	totals->bytes += stream.size;
}

static void add_file(struct totals *totals, const char *path) {
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = NULL;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		err(1, "%s", path);

	/* The loop is not charged for page faults. */
	void *data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (data == MAP_FAILED)
		err(1, "%s", path);
	if (token_stream_detect(data, status.st_size)) {
		add_stream(totals, data, status.st_size, GFX_UNKNOWN);
		return;
	}
	if (rgp_read(data, status.st_size, &capture, NULL) < 0 || capture->n_streams == 0)
		errx(1, "%s has no streams", path);
	FOREACH_ARRAY (stream, capture->streams, capture->n_streams)
		add_stream(totals, stream->data, stream->size, stream->level);
}

int main(int argc, char **argv) {
	struct totals totals = {0};

	if (argc < 2)
		errx(2, "usage: frame_only FILE...");
	for (int i = 1; i < argc; i++)
		add_file(&totals, argv[i]);
	printf("%" PRIu64 " %" PRIu64 " %f\n", totals.bytes, totals.tokens,
	       (double)totals.ns / 1e9);
	return 0;
}
