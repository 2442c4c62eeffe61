/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "cli/input.h"
#include "cli/output.h"
#include "common/util/io.h"
#include "trace/annotate/annotate.h"

static int write_stream(struct annotation *annotation, int fd, struct error *error) {
	_cleanup_(rgp_sink_done) struct rgp_sink sink = {0};

	if (rgp_sink_init(&sink, fd, UINT64_MAX) < 0)
		return error_oom(error);
	annotation_put_stream(annotation, 0, &sink);

	int r = rgp_sink_flush(&sink);
	return r < 0 ? error_errno(error, r, "cannot write the stream") : 0;
}

/* What gets no markers is copied byte for byte. */
static int write_capture(struct annotation *annotation, const struct rgp_capture *capture, int fd,
			 uint64_t *ret_size, struct error *error) {
	if (!annotation_result(annotation)->unmarked)
		return annotation_write(annotation, fd, true, ret_size, error);

	int r = write_all(fd, capture->file, capture->file_size);
	if (r < 0)
		return error_errno(error, r, "cannot write the capture");
	*ret_size = capture->file_size;
	return 0;
}

/* The container cannot say that a capture is not complete, so the result file goes along. */
static int commit_with_result(struct output *output, const char *path, const struct model *model,
			      const struct annotation_result *result, uint64_t size,
			      struct error *error) {
	_cleanup_json_ json_object *json =
		json_object_get(model->result) ?: json_object_new_object();

	if (!json)
		return error_oom(error);
	json_set_u64(json, "schema", 1);
	json_set_u64(json, "bytes", size);
	verdict_to_json(&model->verdict, json);
	if (!result->unmarked)
		json_set_u64(json_set_object(json, "events"), "count",
			     result->draws + result->dispatches);
	return output_commit_with_result(output, path, json, error);
}

static void print_summary(const char *path, const struct annotation_result *result) {
	if (result->unmarked)
		cli_warn("%s: no markers were inserted: %s", path, result->unmarked);
	else
		cli_warn("%s: marked %" PRIu64 " dispatch%s and %" PRIu64 " inferred draw%s", path,
			 result->dispatches, result->dispatches == 1 ? "" : "es", result->draws,
			 result->draws == 1 ? "" : "s");
}

/* `capture` is the model's, or stands in for a raw stream. */
static int annotate(const struct model *model, struct rgp_capture *capture, const char *path,
		    struct error *error) {
	_cleanup_(annotation_freep) struct annotation *annotation = NULL;
	_cleanup_(output_done) struct output output = OUTPUT_NONE;
	uint64_t size = 0;

	int r = annotation_scan(capture, &annotation, error);
	if (r >= 0)
		r = output_open(&output, path, error);
	if (r < 0)
		return r;
	if (lseek(output.fd, 0, SEEK_CUR) != 0)
		return error_set(error, -ESPIPE, "%s: the output must be an empty, regular file",
				 path);

	const struct annotation_result *result = annotation_result(annotation);
	r = model->capture ? write_capture(annotation, capture, output.fd, &size, error)
			   : write_stream(annotation, output.fd, error);
	if (r >= 0 && model->capture && output.temporary &&
	    (model->result || model->verdict.state != VERDICT_COMPLETE))
		r = commit_with_result(&output, path, model, result, size, error);
	else if (r >= 0)
		r = output_commit(&output, error);
	if (r >= 0)
		print_summary(path, result);
	return r;
}

static int annotate_stream(const struct model *model, const char *path, struct error *error) {
	const struct token_stream *tokens = &model->engines->stream;
	struct rgp_stream stream = {
		.level = tokens->level,
		.data = tokens->data - tokens->prefix,
		.size = tokens->size + tokens->prefix,
	};

	return annotate(model, &(struct rgp_capture){.streams = &stream, .n_streams = 1}, path,
			error);
}

static int run_annotate(int argc, char **argv) {
	static const struct option options[] = {
		{"output", required_argument, NULL, 'o'},
		{0},
	};
	_cleanup_(input_done) struct input input = {0};
	const char *path = NULL;
	struct error error;

	for (int option; (option = getopt_long(argc, argv, ":o:", options, NULL)) >= 0;) {
		if (option != 'o')
			return cli_bad_option(option, argv);
		path = optarg;
	}
	if (!path || !*path)
		return cli_usage("an output is needed: -o OUT");

	int code = input_open_argument(&input, argc, argv, &(struct input_options){0});
	if (code != EXIT_DONE)
		return code;

	const struct model *model = input.model;
	if ((model->capture ? annotate(model, model->capture, path, &error)
			    : annotate_stream(model, path, &error)) < 0)
		return cli_fail("%s", error.message);
	return input_warn_incomplete(&input);
}

const struct verb verb_annotate = {
	.name = "annotate",
	.summary = "Insert markers for a trace's draws and dispatches",
	.help = "Usage: sqttctl annotate FILE -o OUT\n\n"
		"Find the draws and dispatches in a trace that has no markers, such as one from\n"
		"'sqttctl capture --raw', and insert those that a driver would have written. No\n"
		"wave's time moves. A trace that has markers is copied unchanged. A .rgp gives a\n"
		".rgp, and a raw stream gives a raw stream. OUT may be FILE itself.\n\n"
		"Options:\n"
		"  -o, --output OUT       The file to write\n\n"
		"Exit codes: 0 done, 3 written but FILE is not complete, 1 failed.\n",
	.run = run_annotate,
};
