/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "rgp/reader.h"

static bool is_classic(const void *data, size_t size) {
	return size >= sizeof(uint32_t) && rgp_load_u32(data) == CLASSIC_MAGIC;
}

bool rgp_has_magic(const void *data, size_t size) {
	return is_classic(data, size) || (size >= 8 && (memcmp(data, "AMD_RDF ", 8) == 0 ||
							memcmp(data, "RTA_DATA", 8) == 0));
}

static bool has_content(const struct rgp_capture *capture) {
	return capture->asic.present || capture->cpu.present || capture->n_streams > 0 ||
	       capture->n_code_objects > 0 || capture->raw.n_counters > 0 ||
	       capture->derived.n_counters > 0;
}

int rgp_read(const void *data, size_t size, struct rgp_capture **ret, struct error *error) {
	if (!rgp_has_magic(data, size))
		return error_set(error, -EMEDIUMTYPE, "not a capture: it seems to be %s",
				 rgp_guess_content(data, size));

	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = rgp_capture_new();
	if (!capture)
		return error_oom(error);
	capture->problems = calloc(RGP_MAX_PROBLEMS, sizeof(*capture->problems));
	if (!capture->problems)
		return error_oom(error);

	capture->file = data;
	capture->file_size = size;

	struct reader reader = {.file = {data, size}, .capture = capture, .error = error};
	int r = is_classic(data, size) ? read_classic(&reader) : read_rdf(&reader);
	if (r < 0)
		return r;

	if (!capture->asic.present && capture->n_problems == 0) {
		reader_locate(&reader, "AsicInfo", size);
		(void)reader_damage(&reader, "the file ends without this chunk");
	}
	if (!has_content(capture))
		return error_set(error, -EBADMSG,
				 "nothing can be read: %s at offset %" PRIu64 ": %s",
				 capture->problems->chunk, capture->problems->offset,
				 capture->problems->reason);

	*ret = TAKE_PTR(capture);
	return 0;
}
