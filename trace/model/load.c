/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/util/io.h"
#include "common/util/units.h"
#include "rgp/read.h"
#include "trace/jobs/jobs.h"
#include "trace/model/build.h"

/* Files are mapped, whatever their size. This is for what has to be held in memory. */
#define MAX_PIPED_BYTES (4 * GIB)
#define MAX_RESULT_BYTES (32 * MIB)

static struct model *model_new(void) {
	_cleanup_free_ struct model *model = malloc(sizeof(*model));

	if (!model)
		return NULL;
	*model = (struct model){
		.instructions_requested = -1,
		.target = MODEL_NONE,
		.storage = calloc(1, sizeof(*model->storage)),
	};
	return model->storage ? TAKE_PTR(model) : NULL;
}

static int ignore_result(struct model *model, const char *reason) {
	return verdict_add_note(&model->verdict,
				"The result file beside the capture was not used: %s.", reason);
}

static int read_settings(struct model *model) {
	json_object *settings = json_get(model->result, "settings", json_type_object);
	json_object *clocks = json_get(model->result, "clocks", json_type_object);
	const char *mode =
		json_get_string(clocks, "mode", json_get_string(settings, "clocks", NULL));
	char lowered[32] = "";

	if (json_get(settings, "instructions", json_type_boolean))
		model->instructions_requested = json_get_bool(settings, "instructions");
	if (!mode)
		return 0;
	for (size_t i = 0; mode[i] && i < sizeof(lowered); i++)
		lowered[i] = (char)tolower((unsigned char)mode[i]);
	model->clock_mode = model_intern(model, lowered, sizeof(lowered));
	return model->clock_mode ? 0 : -ENOMEM;
}

static int adopt_result(struct model *model, json_object *result) {
	uint64_t bytes = json_get_u64(result, "bytes", model->file_size);
	struct error why;

	if (!json_get_string(result, "verdict", NULL))
		return ignore_result(model,
				     "it has no key \"verdict\", in lower case, with a string");
	if (json_get_u64(result, "schema", 1) != 1)
		return ignore_result(model, "it is from a later release");
	if (bytes != model->file_size) {
		error_format(&why,
			     "it describes a file of %" PRIu64 " bytes, and this one has %" PRIu64,
			     bytes, model->file_size);
		return ignore_result(model, why.message);
	}

	model->result = json_object_get(result);
	int r = verdict_add_json(&model->verdict, result) ?: read_settings(model)
		?: job_trace_from_json(result, &model->jobs, &why);
	if (r == -EBADMSG)
		return verdict_add_note(&model->verdict,
					"The kernel jobs in the result file were not used: %s.",
					why.message);
	return r;
}

static int load_result(struct model *model, const char *capture_path) {
	_cleanup_json_ json_object *result = NULL;
	_cleanup_free_ char *text = NULL;
	char path[PATH_MAX + sizeof(".json")];
	struct stat status;
	struct error why;
	size_t size;

	(void)snprintf(path, sizeof(path), "%s.json", capture_path);
	if (stat(path, &status) < 0)
		return 0;
	if (!S_ISREG(status.st_mode))
		return ignore_result(model, "it is no regular file");

	int r = read_file_at(AT_FDCWD, path, MAX_RESULT_BYTES, &text, &size);
	if (r == -EFBIG)
		error_format(&why, "it is over the limit of %s",
			     format_size(MAX_RESULT_BYTES).text);
	else if (r < 0)
		error_format_errno(&why, r, "it cannot be read");
	else
		r = json_parse(text, size, &result, &why);
	return r < 0 ? ignore_result(model, why.message) : adopt_result(model, result);
}

static int read_jobs(struct model *model, const void *data, size_t size, struct error *error) {
	int r = job_trace_from_text(data, size, &model->jobs, error);

	if (r < 0)
		return r;
	model->source = MODEL_JOBS;
	model->duration_ns = model->jobs->end_ns - model->jobs->start_ns;
	model->clock = (struct model_clock){
		.basis = MODEL_CLOCK_MEASURED,
		.description = "Times are the kernel's timestamps.",
		.aligned = true,
		.has_monotonic = true,
		.monotonic_offset_ns = (int64_t)model->jobs->start_ns,
	};
	return build_processes(model) < 0 ? error_oom(error) : 0;
}

static int read_stream(struct model *model, const void *data, size_t size,
		       const struct model_options *options, struct error *error) {
	struct token_stream stream;

	token_stream_init(&stream, data, size, GFX_UNKNOWN);
	model->source = MODEL_STREAM;

	struct rgp_stream source = {.engine = MAX(stream.engine, 0), .data = data, .size = size};
	return build_model(model, &source, 1, options) < 0 ? error_oom(error) : 0;
}

/* The result is at hand, or beside `path`, or there is none. */
struct input {
	const void *data;
	size_t size;
	const char *path;
	json_object *result;
};

static int read_capture(struct model *model, const struct input *input,
			const struct model_options *options, struct error *error) {
	int r = rgp_read(input->data, input->size, &model->capture, error);

	if (r >= 0)
		r = rgp_code_load(model->capture, &model->code, error);
	if (r < 0)
		return r;

	model->source = MODEL_CAPTURE;
	r = input->result ? adopt_result(model, input->result)
	    : input->path ? load_result(model, input->path)
			  : 0;
	if (r >= 0)
		r = verdict_add_container(&model->verdict, model->capture);
	if (r >= 0 && model->code->n_unreadable > 0)
		r = verdict_add_note(&model->verdict, "%zu of the code objects cannot be read: %s.",
				     model->code->n_unreadable, model->code->unreadable.message);
	if (r >= 0)
		r = build_model(model, model->capture->streams, model->capture->n_streams, options);
	return r < 0 ? error_oom(error) : 0;
}

static int read_input(struct model *model, const struct input *input,
		      const struct model_options *options, struct error *error) {
	model->file_size = input->size;
	if (!rgp_has_magic(input->data, input->size)) {
		if (token_stream_detect(input->data, input->size))
			return read_stream(model, input->data, input->size, options, error);
		if (job_text_recognise(input->data, input->size))
			return read_jobs(model, input->data, input->size, error);
	}
	return read_capture(model, input, options, error);
}

int model_from_memory(const void *data, size_t size, json_object *result,
		      const struct model_options *options, struct model **ret,
		      struct error *error) {
	_cleanup_(model_freep) struct model *model = model_new();

	if (!model)
		return error_oom(error);

	int r = read_input(model, &(struct input){data, size, .result = result}, options, error);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(model);
	return 0;
}

static int map_or_read(struct model_storage *storage, int fd, struct input *input,
		       struct error *error) {
	struct stat status;
	char *buffer;

	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
		void *mapping = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

		if (mapping != MAP_FAILED) {
			input->data = storage->mapping = mapping;
			input->size = storage->mapping_size = status.st_size;
			return 0;
		}
	}

	int r = read_all(fd, MAX_PIPED_BYTES, &buffer, &input->size);
	if (r == -EFBIG)
		return error_set(error, r,
				 "input from a pipe is limited to %s; save it to a file first",
				 format_size(MAX_PIPED_BYTES).text);
	if (r < 0)
		return error_errno(error, r, "cannot read it");
	input->data = storage->buffer = buffer;
	return 0;
}

int model_load(const char *path, const struct model_options *options, struct model **ret,
	       struct error *error) {
	_cleanup_(model_freep) struct model *model = model_new();
	struct input input = {.path = strcmp(path, "-") == 0 ? NULL : path};

	if (!model)
		return error_oom(error);

	_cleanup_close_ int fd = input.path ? open(path, O_RDONLY | O_CLOEXEC) : -EBADF;
	if (input.path && fd < 0)
		return error_errno(error, -errno, "cannot open it");

	int r = map_or_read(model->storage, input.path ? fd : STDIN_FILENO, &input, error);
	if (r >= 0)
		r = read_input(model, &input, options, error);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(model);
	return 0;
}
