/* SPDX-License-Identifier: MIT */
/* Either container. What was read must come back whole from the writer. */
#include <sys/mman.h>

#include "common/util/io.h"
#include "rgp/code.h"
#include "rgp/read.h"
#include "rgp/write.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_round_trip(const struct rgp_capture *capture) {
	_cleanup_close_ int fd = memfd_create("capture", MFD_CLOEXEC);
	_cleanup_free_ char *file = NULL;
	_cleanup_(rgp_capture_freep) struct rgp_capture *copy = NULL;
	size_t size;

	if (rgp_write(fd, capture, NULL, NULL, NULL) < 0 || read_all(fd, GIB, &file, &size) < 0 ||
	    rgp_read(file, size, &copy, NULL) < 0)
		abort();
	assert(copy->n_problems == 0 && copy->n_streams == capture->n_streams);
	assert(copy->n_code_objects == capture->n_code_objects);
	assert(copy->n_queue_events == capture->n_queue_events);
	assert(copy->raw.n_counters == capture->raw.n_counters);
	assert(copy->derived.n_counters == capture->derived.n_counters);
	for (size_t i = 0; i < copy->n_streams; i++)
		assert(copy->streams[i].size == capture->streams[i].size &&
		       memcmp(copy->streams[i].data, capture->streams[i].data,
			      copy->streams[i].size) == 0);
}

/* A sound file stays sound when it is given a result, and that comes back. */
static void check_copy(const struct rgp_capture *capture) {
	_cleanup_close_ int fd = memfd_create("capture", MFD_CLOEXEC);
	_cleanup_json_ json_object *result = json_object_new_object();
	_cleanup_free_ char *file = NULL;
	_cleanup_(rgp_capture_freep) struct rgp_capture *copy = NULL;
	size_t size;

	if (rgp_copy(fd, capture, result, NULL) < 0 || read_all(fd, GIB, &file, &size) < 0)
		abort();
	assert(json_get_u64(result, "bytes", 0) == size);
	if (capture->container == RGP_CLASSIC && capture->n_problems == 0 &&
	    rgp_read(file, size, &copy, NULL) == 0)
		assert(copy->result.text && copy->n_streams == capture->n_streams);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = NULL;
	_cleanup_(rgp_code_freep) struct rgp_code *code = NULL;
	struct error error;

	if (rgp_read(data, size, &capture, &error) < 0)
		return 0;
	(void)rgp_code_load(capture, &code, &error);
	check_round_trip(capture);
	check_copy(capture);
	return 0;
}
