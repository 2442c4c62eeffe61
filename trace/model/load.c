/* SPDX-License-Identifier: MIT */
/* Tells what an input is by its content, and has the model built from it. */
#include <fcntl.h>
#include <sys/stat.h>

#include "common/util/text.h"
#include "rgp/read.h"
#include "trace/jobs/jobs.h"
#include "trace/model/build.h"
#include "trace/model/mapping.h"
#include "trace/model/streams.h"

/* rocprofv3 writes to a folder named for the host, within the one that it is given. */
#define FOLDER_DEPTH 2

struct input {
	const void *data;
	size_t size;
	/* For result_file_load(). */
	json_object *result;
	const char *paths[3];
};

static int read_jobs(struct model *model, const struct input *input, struct error *error) {
	int r = job_dat_recognise(input->data, input->size)
			? job_trace_from_dat(input->data, input->size, &model->jobs, error)
			: job_trace_from_text(input->data, input->size, &model->jobs, error);
	if (r < 0)
		return r;
	return build_from_jobs(model) < 0 ? error_oom(error) : 0;
}

static int read_capture(struct model *model, const struct input *input,
			const struct model_options *options, struct error *error) {
	int r = rgp_read(input->data, input->size, &model->capture, error);

	return r < 0 ? r : build_from_capture(model, input->result, input->paths, options, error);
}

static int read_input(struct model *model, const struct input *input,
		      const struct model_options *options, struct error *error) {
	model->file_size = input->size;
	if (rgp_has_magic(input->data, input->size))
		return read_capture(model, input, options, error);
	if (token_stream_detect(input->data, input->size))
		return streams_from_memory(model, input->data, input->size, input->paths[0],
					   options, error);
	if (job_dat_recognise(input->data, input->size) ||
	    job_text_recognise(input->data, input->size))
		return read_jobs(model, input, error);
	return error_set(error, -EMEDIUMTYPE, "not a capture: it seems to be %s",
			 rgp_guess_content(input->data, input->size));
}

int model_from_memory(const void *data, size_t size, json_object *result,
		      const struct model_options *options, struct model **ret,
		      struct error *error) {
	_cleanup_(model_freep) struct model *model = model_create();

	if (!model)
		return error_oom(error);

	int r = read_input(model, &(struct input){data, size, .result = result}, options, error);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(model);
	return 0;
}

int model_load_streams(const char *const *paths, size_t count, const struct model_options *options,
		       struct model **ret, struct error *error) {
	_cleanup_(model_freep) struct model *model = model_create();
	_cleanup_(folder_done) struct folder folder = {0};

	if (!model)
		return error_oom(error);
	FOREACH_ARRAY (path, paths, count) {
		int r = folder_add(&folder, *path);

		if (r == -EISDIR && count == 1)
			r = folder_search(&folder, *path, FOLDER_STREAM, FOLDER_DEPTH);
		if (r == -EISDIR || r == -ESPIPE || (r == -ENOENT && count > 1))
			return error_set(error, -EXDEV, "%s is no raw stream%s", *path,
					 r == -ENOENT ? ", and does not exist" : "");
		if (r < 0)
			return error_errno(error, r, "cannot open %s", count > 1 ? *path : "it");
	}
	if (folder.count == 0)
		return error_set(error, -EMEDIUMTYPE,
				 "not a capture: it is a directory without rocprofv3's .att files");

	int r = streams_from_files(model, &folder, options, error);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(model);
	return 0;
}

int model_load(const char *path, const struct model_options *options, struct model **ret,
	       struct error *error) {
	_cleanup_(model_freep) struct model *model = model_create();
	bool standard = streq(path, "-");

	if (!model)
		return error_oom(error);

	_cleanup_close_ int fd = standard ? -EBADF : open(path, O_RDONLY | O_CLOEXEC);
	if (!standard && fd < 0)
		return error_errno(error, -errno, "cannot open it");

	struct stat status;
	if (!standard && fstat(fd, &status) == 0) {
		if (S_ISDIR(status.st_mode))
			return model_load_streams(&path, 1, options, ret, error);
		model->modified_ns = file_modified_ns(&status);
	}

	/* A result lies beside the name that was given, or beside the file that it leads to. */
	const char *given = standard ? "/proc/self/fd/0" : path;
	_cleanup_free_ char *resolved = realpath(given, NULL);
	struct input input = {.paths = {given, resolved}};

	int r = mapping_load(model_storage(model), standard ? STDIN_FILENO : fd, &input.data,
			     &input.size, error);
	if (r < 0)
		return r;
	r = read_input(model, &input, options, error);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(model);
	return 0;
}
