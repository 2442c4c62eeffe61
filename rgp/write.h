/* SPDX-License-Identifier: MIT */
#pragma once

#include "rgp/capture.h"
#include "rgp/sink.h"

/* Sizes and offsets in the classic container are signed 32-bit numbers. */
#define RGP_MAX_FILE_SIZE ((uint64_t)INT32_MAX)

/* Supplies streams in place of their `data` and `size`. */
struct rgp_stream_source {
	/* Puts all bytes of capture->streams[index]. */
	void (*produce)(void *userdata, size_t index, struct rgp_sink *sink);
	void *userdata;
};

/* Writes a classic file, format 1.6, from offset 0 of a seekable descriptor that is empty. The
 * magic goes last, so what a failure leaves is no capture. -EFBIG past RGP_MAX_FILE_SIZE. Foreign
 * chunks are carried over. `source` and `ret_size` may be NULL. */
int rgp_write(int fd, const struct rgp_capture *capture, const struct rgp_stream_source *source,
	      uint64_t *ret_size, struct error *error);
