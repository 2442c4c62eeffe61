/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/mman.h>

#include "common/util/io.h"
#include "rgp/write.h"

/* A GFX11 capture of one stream, whose realtime clock reads 1 when the CPU's reads 1 ms. The result
 * is malloc'ed. */
static inline char *made_capture(enum rgp_api_type api, const void *tokens, size_t size,
				 size_t *ret_size) {
	struct rgp_capture capture = {
		.asic = {.present = true,
			 .level = GFX11,
			 .timestamp_hz = 100000000,
			 .trace_shader_hz = NSEC_PER_SEC},
		.api = {.present = true, .type = api},
		.streams = &(struct rgp_stream){.level = GFX11, .data = tokens, .size = size},
		.calibrations = &(struct rgp_calibration){NSEC_PER_MSEC, 1},
		.n_streams = 1,
		.n_calibrations = 1,
	};
	_cleanup_close_ int fd = memfd_create("capture", MFD_CLOEXEC);
	char *file;

	if (rgp_write(fd, &capture, NULL, NULL, NULL) < 0 || read_all(fd, GIB, &file, ret_size) < 0)
		abort();
	return file;
}
