/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "common/util/units.h"
#include "trace/model/result.h"
#include "trace/model/result_file.h"
#include "trace/model/storage.h"

#define MAX_RESULT_BYTES (64 * MIB)

static int keep_clock_mode(struct model *model, const char *mode) {
	char lowered[32] = "";

	for (size_t i = 0; mode[i] && i < sizeof(lowered); i++)
		lowered[i] = (char)tolower((unsigned char)mode[i]);
	model->clock_mode = model_intern(model, lowered, sizeof(lowered));
	return model->clock_mode ? 0 : -ENOMEM;
}

/* Takes the result over. */
static int adopt(struct model *model, struct result *taken) {
	struct result *result = model->capture_result = malloc(sizeof(*result));

	if (!result)
		return -ENOMEM;
	*result = TAKE(*taken, (struct result){0});
	model->jobs = TAKE_PTR(result->jobs.trace);
	if (result->settings.instructions.known)
		model->instructions_requested = (int)result->settings.instructions.value;

	const char *mode = result->clocks.mode ?: result->settings.clocks;
	if (mode && keep_clock_mode(model, mode) < 0)
		return -ENOMEM;
	return verdict_merge(&model->verdict, &result->verdict);
}

static int parse(const char *text, size_t size, struct result *ret, struct error *why) {
	_cleanup_json_ json_object *json = NULL;

	int r = json_parse(text, size, &json, why);
	return r < 0 ? r : result_from_json(json, ret, why);
}

static int refuse_size(struct error *why) {
	return error_set(why, -EFBIG, "it is over the limit of %s",
			 format_size(MAX_RESULT_BYTES).text);
}

static int load_inner(struct model *model) {
	const struct rgp_result *inner = &model->capture->result;
	_cleanup_(result_done) struct result result = {0};
	struct fault fault = {.cause = "damaged", .remedy = VERDICT_USE_ANOTHER_COPY, .engine = -1};
	struct error why;

	int r = inner->size > MAX_RESULT_BYTES ? refuse_size(&why)
					       : parse(inner->text, inner->size, &result, &why);
	if (r == -ENOMEM)
		return r;
	if (r == 0)
		return adopt(model, &result);
	SET_TEXT(fault.where, "the result at offset %" PRIu64, inner->chunk_offset);
	SET_TEXT(fault.message, "It cannot be used, so what the capture lost is not known: %s.",
		 why.message);
	return verdict_add_fault(&model->verdict, VERDICT_LOSSY, &fault);
}

/* The service calibrates the clocks just before and just after the window. */
static bool is_of_window(const struct rgp_capture *capture, const struct result_window *window) {
	uint64_t start_ns = window->start_ns.value, end_ns = window->end_ns.value;

	return capture->n_calibrations == 0 ||
	       (capture->calibrations[0].cpu_time <= start_ns &&
		start_ns - capture->calibrations[0].cpu_time < NSEC_PER_SEC &&
		(capture->n_calibrations == 1 || capture->calibrations[1].cpu_time >= end_ns));
}

/* Whether a capture is the beginning of the longer one that a result describes, and not another
 * that was saved under its name. */
static bool is_beginning(const struct rgp_capture *capture, const struct result *result) {
	if (capture->result.file_size > 0)
		return capture->result.file_size == result->bytes.value;
	if (result->gpu.device_id.known && capture->asic.present &&
	    result->gpu.device_id.value != capture->asic.device_id)
		return false;
	if (result->window.start_ns.known)
		return is_of_window(capture, &result->window) &&
		       (capture->n_calibrations > 0 || capture->n_streams == 0);
	/* A driver's file has no mark of its own, but its counters come last. */
	return result->counters.samples.value > 0 && capture->raw.samples.count == 0 &&
	       capture->derived.samples.count == 0;
}

static int add_cut(struct model *model, uint64_t whole_size) {
	struct fault fault = {.cause = "damaged", .remedy = VERDICT_USE_ANOTHER_COPY, .engine = -1};

	if (model->capture->n_problems > 0)
		return 0;
	SET_TEXT(fault.where, "file at offset %" PRIu64, model->file_size);
	SET_TEXT(fault.message, "it has only %" PRIu64 " of its %" PRIu64 " bytes",
		 model->file_size, whole_size);
	return verdict_add_fault(&model->verdict, VERDICT_TRUNCATED, &fault);
}

/* A result from outside the capture has to show that it belongs to it. */
static int adopt_outer(struct model *model, struct result *result, struct error *why) {
	uint64_t bytes = result->bytes.known ? result->bytes.value : model->file_size;

	if (bytes == model->file_size)
		return adopt(model, result);
	if (bytes < model->file_size || !is_beginning(model->capture, result))
		return error_set(why, -ESTALE,
				 "it describes a file of %" PRIu64
				 " bytes, and this one has %" PRIu64,
				 bytes, model->file_size);

	int r = add_cut(model, bytes);
	return r < 0 ? r : adopt(model, result);
}

static int load_given(struct model *model, json_object *json, struct error *why) {
	_cleanup_(result_done) struct result result = {0};

	int r = result_from_json(json, &result, why);
	return r < 0 ? r : adopt_outer(model, &result, why);
}

static int load_beside(struct model *model, const char *capture_path, struct error *why) {
	_cleanup_(result_done) struct result result = {0};
	_cleanup_free_ char *text = NULL;
	char path[PATH_MAX + sizeof(".json")];
	struct stat status;
	size_t size;

	(void)snprintf(path, sizeof(path), "%s.json", capture_path);
	if (stat(path, &status) < 0)
		return 0;
	if (!S_ISREG(status.st_mode))
		return error_set(why, -EINVAL, "it is no regular file");

	int r = read_file_at(AT_FDCWD, path, MAX_RESULT_BYTES, &text, &size);
	if (r == -EFBIG)
		return refuse_size(why);
	if (r < 0)
		return error_errno(why, r, "it cannot be read");
	r = parse(text, size, &result, why);
	return r < 0 ? r : adopt_outer(model, &result, why);
}

int result_file_load(struct model *model, json_object *given, const char *const *paths) {
	struct error why = {""};

	if (model->capture->result.text)
		return load_inner(model);
	if (given && load_given(model, given, &why) == -ENOMEM)
		return -ENOMEM;
	for (; *paths && !model->capture_result; paths++)
		if (load_beside(model, *paths, &why) == -ENOMEM)
			return -ENOMEM;
	if (model->capture_result || !why.message[0])
		return 0;
	return verdict_add_note(&model->verdict,
				"The result file beside the capture was not used: %s.",
				why.message);
}
