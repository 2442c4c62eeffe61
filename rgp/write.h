/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/json.h"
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

/* Finishes a file that rgp_write() wrote with `awaits_result`, and whose length is the result's
 * "bytes". Adds the result, with "bytes" set to the new length, and then writes the magic. */
int rgp_append_result(int fd, json_object *result, struct error *error);

/* Copies the file that `capture` was read from, in either container, with `result` in place of the
 * one that it may have, or with none if that is NULL. Sets the result's "bytes". A file that was
 * cut is copied as it is, so that the cut still shows. */
int rgp_copy(int fd, const struct rgp_capture *capture, json_object *result, struct error *error);
