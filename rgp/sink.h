/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/macro.h"

/* A file that is written from offset 0 on. Small pieces are buffered. The first failure sticks, and
 * rgp_sink_flush() reports it. */
struct rgp_sink {
	int fd, failure;
	/* The bytes put so far, of which the last `buffered` are not yet in the file. */
	uint64_t size;
	size_t buffered;
	uint8_t *buffer;
	/* Past it, writing fails with -EFBIG. */
	uint64_t limit;
};

int rgp_sink_init(struct rgp_sink *sink, int fd, uint64_t limit);
void rgp_sink_done(struct rgp_sink *sink);

void rgp_sink_put(struct rgp_sink *sink, const void *data, size_t size);
/* Replaces bytes that were put earlier. */
void rgp_sink_patch(struct rgp_sink *sink, uint64_t offset, const void *data, size_t size);
int rgp_sink_flush(struct rgp_sink *sink);
