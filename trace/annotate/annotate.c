/* SPDX-License-Identifier: MIT */
#include "rgp/write.h"
#include "trace/annotate/annotation.h"

static int prepare_streams(struct annotation *annotation) {
	const struct rgp_capture *capture = annotation->capture;
	size_t count = capture->n_streams;

	annotation->streams = calloc(count + 1, sizeof(*annotation->streams));
	annotation->summaries = calloc(count + 1, sizeof(*annotation->summaries));
	annotation->logs = calloc(count + 1, sizeof(*annotation->logs));
	if (!annotation->streams || !annotation->summaries || !annotation->logs)
		return -ENOMEM;
	annotation->n_streams = count;
	annotation->result.summaries = annotation->summaries;

	for (size_t i = 0; i < count; i++) {
		const struct rgp_stream *stream = &capture->streams[i];

		token_stream_init(&annotation->streams[i], stream->data, stream->size,
				  stream->level);
	}
	/* Streams name only the family. */
	annotation->level = capture->asic.level;
	if (count > 0 && annotation->streams->format != token_format_get(annotation->level))
		annotation->level = annotation->streams->level;
	return 0;
}

int annotation_scan(struct rgp_capture *capture, struct annotation **ret, struct error *error) {
	_cleanup_(annotation_freep) struct annotation *annotation = calloc(1, sizeof(*annotation));
	if (!annotation)
		return error_oom(error);

	annotation->capture = capture;
	int r = prepare_streams(annotation);
	if (r < 0)
		return error_oom(error);
	r = annotation_find_launches(annotation);
	if (r < 0)
		return error_errno(error, r, "cannot scan the trace");
	if (annotation_list_shaders(annotation) < 0)
		return error_oom(error);

	r = annotation_name_pipelines(annotation, error);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(annotation);
	return 0;
}

void annotation_free(struct annotation *annotation) {
	if (!annotation)
		return;

	for (size_t i = 0; i < annotation->n_streams; i++)
		free(annotation->logs[i].bytes);
	for (size_t i = 0; i < annotation->n_shaders; i++)
		free(annotation->shaders[i].code);
	free(annotation->streams);
	free(annotation->summaries);
	free(annotation->logs);
	free(annotation->pipelines);
	free(annotation->api_hashes);
	free(annotation->shaders);
	free(annotation);
}

const struct annotation_result *annotation_result(const struct annotation *annotation) {
	return &annotation->result;
}

static void produce_stream(void *userdata, size_t index, struct rgp_sink *sink) {
	annotation_put_stream(userdata, index, sink);
}

int annotation_write(struct annotation *annotation, int fd, bool markers, uint64_t *ret_size,
		     struct error *error) {
	const struct rgp_stream_source source = {produce_stream, annotation};

	if (annotation_pack_code(annotation) < 0)
		return error_oom(error);
	if (!markers || annotation->result.unmarked)
		return rgp_write(fd, annotation->capture, NULL, ret_size, error);

	int r = rgp_write(fd, annotation->capture, &source, ret_size, error);
	if (r != -EFBIG || ftruncate(fd, 0) < 0)
		return r;
	annotation->result.unmarked = "with markers the file would be too large";
	return rgp_write(fd, annotation->capture, NULL, ret_size, error);
}
