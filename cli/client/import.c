/* SPDX-License-Identifier: MIT */
#include "cli/client/import.h"

#include <sys/mman.h>

#include "common/util/io.h"
#include "rgp/read.h"
#include "trace/model/verdict.h"

static void describe(json_object *result, const struct collected *file,
		     const struct mesa_tracing *tracing, const struct rgp_capture *capture) {
	json_object *gpu = json_set_object(result, "gpu");

	json_set_string(gpu, "name", capture->asic.name);
	json_set_string(gpu, "generation", gfx_level_name(capture->asic.level));
	json_set_u64(gpu, "device_id", capture->asic.device_id);
	json_set_stringf(json_set_object(result, "target"), "name", "%.*s",
			 (int)mesa_program_length(file->name), file->name);
	json_set_bool(json_set_object(result, "settings"), "instructions",
		      !tracing->no_instructions);
	if (tracing->per_submit)
		json_set_u64(result, "submit", file->number);

	size_t samples = MAX(capture->raw.samples.count, capture->derived.samples.count);
	if (samples > 0)
		json_set_u64(json_set_object(result, "counters"), "samples", samples);
}

static int judge(const struct collected *file, const struct mesa_tracing *tracing, const void *data,
		 size_t size, json_object **ret_result, struct error *error) {
	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = NULL;
	_cleanup_(verdict_done) struct verdict verdict = {0};

	int r = rgp_read(data, size, &capture, error);
	if (r >= 0)
		r = verdict_judge(&verdict, capture, NULL, error);
	if (r < 0)
		return r;

	json_object *result = json_object_new_object();
	if (!result)
		return error_oom(error);
	json_set_u64(result, "schema", 1);
	verdict_to_json(&verdict, result);
	json_set_string(result, "route", "driver");
	describe(result, file, tracing, capture);
	if (verdict.waves_known)
		json_set_u64(result, "waves", verdict.waves);
	json_set_u64(result, "bytes", size);
	*ret_result = result;
	return 0;
}

int import_capture(const struct collected *file, const struct mesa_tracing *tracing, int fd,
		   json_object **ret_result, struct error *error) {
	off_t size = lseek(file->fd, 0, SEEK_END);

	if (size <= 0)
		return error_set(error, -ENODATA,
				 "the driver wrote an empty file; is " MESA_OUTPUT_DIRECTORY
				 " full?");
	void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file->fd, 0);
	if (data == MAP_FAILED)
		return error_errno(error, -errno, "cannot read the driver's file");

	int r = write_all(fd, data, size);
	r = r < 0 ? error_errno(error, r, "cannot write")
		  : judge(file, tracing, data, size, ret_result, error);
	(void)munmap(data, size);
	return r;
}
