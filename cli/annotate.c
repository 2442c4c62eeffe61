/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "cli/input.h"
#include "cli/output.h"
#include "common/util/io.h"
#include "rgp/write.h"
#include "trace/annotate/annotate.h"
#include "trace/model/result.h"

struct destination {
	const char *path;
	bool plain;
};

static int write_streams(struct annotation *annotation, size_t count, struct output *output,
			 struct error *error) {
	_cleanup_(rgp_sink_done) struct rgp_sink sink = {0};

	if (rgp_sink_init(&sink, output->fd, UINT64_MAX) < 0)
		return error_oom(error);
	for (size_t i = 0; i < count; i++)
		annotation_put_stream(annotation, i, &sink);

	int r = rgp_sink_flush(&sink);
	if (r < 0)
		return error_errno(error, r, "cannot write the stream");
	return output_commit(output, error);
}

/* The input's result, with all that reading it has shown. It borrows from the model. */
static struct result describe(const struct model *model, const struct annotation_result *found) {
	struct result result = model->capture_result ? *model->capture_result : (struct result){0};

	result.verdict = model->verdict;
	result.jobs.trace = model->jobs;
	if (!found->unmarked)
		result.events.count = KNOWN(found->draws + found->dispatches);
	return result;
}

static int write_marked(struct annotation *annotation, const struct model *model, int fd,
			bool plain, json_object *json, struct error *error) {
	uint64_t size;

	model->capture->awaits_result = !plain;
	int r = annotation_write(annotation, fd, true, &size, error);
	if (r < 0)
		return r;

	struct result result = describe(model, annotation_result(annotation));
	result.bytes = KNOWN(size);
	result_to_json(&result, json);
	return plain ? 0 : rgp_append_result(fd, json, error);
}

/* A file that gets no markers stays the same, but for a result that is put in or taken out. */
static int write_unmarked(struct annotation *annotation, const struct model *model, int fd,
			  bool plain, json_object *json, struct error *error) {
	const struct rgp_capture *capture = model->capture;
	struct result result = describe(model, annotation_result(annotation));
	bool has_inner = capture->result.text, has_outer = model->capture_result && !has_inner;

	result.bytes = KNOWN(capture->file_size);
	result_to_json(&result, json);
	if (plain ? has_inner : has_outer) {
		int r = rgp_copy(fd, capture, plain ? NULL : json, error);
		if (r < 0)
			return r;
		json_set_i64(json, "bytes", lseek(fd, 0, SEEK_END));
		return 0;
	}

	int r = write_all(fd, capture->file, capture->file_size);
	return r < 0 ? error_errno(error, r, "cannot write the capture") : 0;
}

static int write_capture(struct annotation *annotation, const struct model *model,
			 struct output *output, const struct destination *to, struct error *error) {
	_cleanup_json_ json_object *json = json_object_new_object();

	if (!json)
		return error_oom(error);

	int r = (annotation_result(annotation)->unmarked ? write_unmarked : write_marked)(
		annotation, model, output->fd, to->plain, json, error);
	if (r < 0)
		return r;
	if (output->temporary &&
	    (model->capture_result || model->verdict.state != VERDICT_COMPLETE))
		return output_commit_with_result(output, to->path, json, error);
	return output_commit(output, error);
}

static void print_summary(const char *path, const struct annotation_result *result) {
	if (result->unmarked)
		cli_warn("%s: no markers were inserted: %s", path, result->unmarked);
	else
		cli_warn("%s: marked %" PRIu64 " dispatch%s and %" PRIu64 " inferred draw%s", path,
			 result->dispatches, result->dispatches == 1 ? "" : "es", result->draws,
			 result->draws == 1 ? "" : "s");
}

/* `capture` is the model's, or stands in for raw streams. */
static int annotate(const struct model *model, struct rgp_capture *capture,
		    const struct destination *to, struct error *error) {
	_cleanup_(annotation_freep) struct annotation *annotation = NULL;
	_cleanup_(output_done) struct output output = OUTPUT_NONE;

	int r = annotation_scan(capture, &annotation, error);
	if (r < 0)
		return r;
	r = output_open(&output, to->path, error);
	if (r < 0)
		return r;
	if (lseek(output.fd, 0, SEEK_CUR) != 0)
		return error_set(error, -ESPIPE, "%s: the output must be an empty, regular file",
				 to->path);

	r = model->capture ? write_capture(annotation, model, &output, to, error)
			   : write_streams(annotation, capture->n_streams, &output, error);
	if (r < 0)
		return r;
	/* A plain copy is mostly wanted of a capture that has its markers. */
	if (!to->plain || !annotation_result(annotation)->unmarked)
		print_summary(to->path, annotation_result(annotation));
	return 0;
}

static int annotate_streams(const struct model *model, const struct destination *to,
			    struct error *error) {
	_cleanup_free_ struct rgp_stream *streams = calloc(model->n_engines, sizeof(*streams));

	if (!streams)
		return error_oom(error);
	for (size_t i = 0; i < model->n_engines; i++) {
		const struct token_stream *tokens = &model->engines[i].stream;

		streams[i] = (struct rgp_stream){
			.level = tokens->level,
			.data = tokens->data - tokens->prefix,
			.size = tokens->size + tokens->prefix,
		};
	}
	return annotate(model,
			&(struct rgp_capture){.streams = streams, .n_streams = model->n_engines},
			to, error);
}

static int take_option(void *to, int option) {
	((struct destination *)to)->plain = true;
	return EXIT_DONE;
}

static const struct command_option options[] = {
	{"output", "OUT", 'o', "The file to write"},
	{"plain", NULL, OPTION_OWN, "Leave sqttd's result out of OUT, and save it as OUT.json"},
	{0},
};

static const struct syntax syntax = {
	.reads = READS_FILES,
	.options = options,
	.take = take_option,
	.exit_codes = "0 done, 3 written but FILE is not complete, 1 failed.",
};

static int run_annotate(int argc, char **argv) {
	_cleanup_(input_done) struct input input = {0};
	struct destination to = {0};
	struct arguments arguments;
	struct error error;

	int code = options_parse(&syntax, argc, argv, &to, &arguments);
	if (code != EXIT_DONE)
		return code;
	to.path = arguments.output;
	if (!to.path || !*to.path)
		return cli_usage("an output is needed: -o OUT");
	code = input_open_argument(&input, &arguments);
	if (code != EXIT_DONE)
		return code;

	const struct model *model = input.model;
	if ((model->capture ? annotate(model, model->capture, &to, &error)
			    : annotate_streams(model, &to, &error)) < 0)
		return cli_fail("%s", error.message);
	return input_warn_incomplete(&input);
}

const struct verb verb_annotate = {
	.name = "annotate",
	.summary = "Insert markers for a trace's draws and dispatches",
	.help = "Usage: sqttctl annotate [OPTIONS] FILE -o OUT\n\n"
		"Find the draws and dispatches in a trace that has no markers, such as one from\n"
		"'sqttctl capture --raw', and insert those that a driver would have written. No\n"
		"wave's time moves. A trace that has markers is copied unchanged. A .rgp gives a\n"
		".rgp, and a raw stream gives a raw stream. OUT may be FILE itself.\n",
	.syntax = &syntax,
	.run = run_annotate,
};
