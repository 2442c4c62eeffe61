/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "common/util/io.h"
#include "rgp/sink.h"

/* Small enough to stay in the processor's cache until the kernel copies it. */
#define BUFFER_SIZE (256 * KIB)

int rgp_sink_init(struct rgp_sink *sink, int fd, uint64_t limit) {
	*sink = (struct rgp_sink){.fd = fd, .buffer = malloc(BUFFER_SIZE), .limit = limit};
	return sink->buffer ? 0 : -ENOMEM;
}

void rgp_sink_done(struct rgp_sink *sink) {
	free(sink->buffer);
}

static void write_at(struct rgp_sink *sink, uint64_t offset, const void *data, size_t size) {
	if (sink->failure == 0)
		sink->failure = pwrite_all(sink->fd, data, size, offset);
}

int rgp_sink_flush(struct rgp_sink *sink) {
	write_at(sink, sink->size - sink->buffered, sink->buffer, sink->buffered);
	sink->buffered = 0;
	return sink->failure;
}

void rgp_sink_put(struct rgp_sink *sink, const void *data, size_t size) {
	if (sink->failure == 0 && size > sink->limit - sink->size)
		sink->failure = -EFBIG;
	if (sink->failure < 0 || size == 0)
		return;

	if (size > BUFFER_SIZE - sink->buffered)
		(void)rgp_sink_flush(sink);
	if (size >= BUFFER_SIZE)
		write_at(sink, sink->size, data, size);
	else {
		memcpy(sink->buffer + sink->buffered, data, size);
		sink->buffered += size;
	}
	sink->size += size;
}

void rgp_sink_patch(struct rgp_sink *sink, uint64_t offset, const void *data, size_t size) {
	uint64_t written = sink->size - sink->buffered;

	if (sink->failure < 0)
		return;
	if (offset >= written) {
		memcpy(sink->buffer + (offset - written), data, size);
		return;
	}
	(void)rgp_sink_flush(sink);
	write_at(sink, offset, data, size);
}
