/* SPDX-License-Identifier: MIT */
/* Inserting markers. */

#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>

#include "common/util/io.h"
#include "rgp/read.h"
#include "tests/support/marked.h"
#include "tests/support/sketch.h"
#include "trace/tokens/launch.h"
#include "trace/tokens/marker.h"

#include <cmocka.h>

#define _cleanup_capture_ _cleanup_(rgp_capture_freep)
#define _cleanup_annotation_ _cleanup_(annotation_freep)

#define BASE UINT64_C(0x800000000000)

static void find_recordings(const char *pattern, glob_t *ret) {
	const char *shared = getenv("SQTTD_TEST_SHARED");
	char path[4096];

	if (!shared)
		skip();
	(void)snprintf(path, sizeof(path), "%s/data/captures/%s", shared, pattern);
	assert_int_equal(glob(path, 0, NULL, ret), 0);
}

static uint8_t *load(const char *path, size_t *ret_size) {
	char *data = NULL;

	assert_int_equal(read_file_at(AT_FDCWD, path, GIB, &data, ret_size), 0);
	return (uint8_t *)data;
}

static void tell_marker(FILE *out, const struct marker *marker, uint64_t *bound) {
	const uint32_t *dwords = marker->dwords;

	if (marker->kind == MARKER_COMMAND_BUFFER_START ||
	    marker->kind == MARKER_COMMAND_BUFFER_END)
		(void)fputs(marker->kind == MARKER_COMMAND_BUFFER_START ? "[" : "]", out);
	else if (marker->kind == MARKER_PIPELINE_BIND)
		*bound = (uint64_t)dwords[2] << 32 | dwords[1];
	else if (marker->kind == MARKER_EVENT && marker->n_dwords == 6)
		(void)fprintf(out, "e%u(%u,%u,%u)", dwords[0] >> 7 & 0xff, dwords[3], dwords[4],
			      dwords[5]);
	else if (marker->kind == MARKER_EVENT)
		(void)fprintf(out, "e%u", dwords[0] >> 7 & 0xff);
}

/* One queue's story: "[" and "]" for command buffers, "e" with the type and sizes for an event, "!"
 * for a launch and "w" for a wave. `ret_bound` gets the hash that the last bind named. */
static char *tell(const void *data, size_t size, enum gfx_level level, unsigned queue,
		  uint64_t *ret_bound) {
	_cleanup_free_ struct marker_reader *reader = calloc(1, sizeof(*reader));
	struct token_stream stream;
	struct token_cursor cursor;
	struct token token;
	char *text = NULL;
	size_t length;

	token_stream_init(&stream, data, size, level);
	token_cursor_init(&cursor, &stream);
	_cleanup_(launch_tracker_freep) struct launch_tracker *tracker =
		launch_tracker_new(stream.format);
	FILE *out = open_memstream(&text, &length);

	while (token_next(&cursor, &token)) {
		const struct launch *launch = launch_tracker_feed(tracker, &token);
		struct token_register write;

		if (launch && launch->queue == queue)
			(void)fputc('!', out);
		if (token.kind == TOKEN_WAVE_START &&
		    token_start_queue(stream.format, token.bits) == queue)
			(void)fputc('w', out);
		if (token.kind == TOKEN_REG && token_register(stream.format, &token, &write) &&
		    token_register_is_marker(&write) && write.queue == queue &&
		    marker_feed(reader, write.address == REG_USERDATA_3, write.value, token.time) ==
			    MARKER_READY)
			tell_marker(out, &reader->marker, ret_bound);
	}
	assert_int_equal(fclose(out), 0);
	return text;
}

static void assert_story(const struct rgp_stream *stream, unsigned queue, const char *expected) {
	uint64_t bound;
	_cleanup_free_ char *story = tell(stream->data, stream->size, stream->level, queue, &bound);

	assert_string_equal(story, expected);
}

static void assert_only_markers_added(const struct rgp_stream *original, const void *data,
				      size_t size) {
	struct token_stream before, after;

	token_stream_init(&before, original->data, original->size, original->level);
	token_stream_init(&after, data, size, original->level);
	assert_true(only_markers_added(&before, &after));
	assert_int_equal((size - original->size) % 32, 0);
}

/* Writes the capture with markers and reads it again. */
static struct rgp_capture *annotate(struct rgp_capture *capture) {
	_cleanup_annotation_ struct annotation *annotation = NULL;
	struct rgp_capture *copy = NULL;
	size_t size;

	assert_int_equal(annotation_scan(capture, &annotation, NULL), 0);
	assert_null(annotation_result(annotation)->unmarked);

	uint8_t *file = write_annotated(annotation, true, &size);
	assert_non_null(file);
	assert_int_equal(rgp_read(file, size, &copy, NULL), 0);
	assert_non_null(rgp_capture_keep(copy, file));
	assert_int_equal(copy->n_problems, 0);
	assert_int_equal(copy->n_streams, capture->n_streams);
	for (size_t i = 0; i < copy->n_streams; i++)
		assert_only_markers_added(&capture->streams[i], copy->streams[i].data,
					  copy->streams[i].size);
	return copy;
}

static void assert_left_alone(struct rgp_capture *capture, const char *reason) {
	_cleanup_annotation_ struct annotation *annotation = NULL;
	size_t size;

	assert_int_equal(annotation_scan(capture, &annotation, NULL), 0);
	assert_non_null(annotation_result(annotation)->unmarked);
	assert_non_null(strstr(annotation_result(annotation)->unmarked, reason));

	_cleanup_free_ uint8_t *stream = put_annotated(annotation, 0, &size);
	assert_int_equal(size, capture->streams->size);
	assert_memory_equal(stream, capture->streams->data, size);
}

static void drop_command_buffers(char *story) {
	char *to = story;

	for (const char *from = story; *from; from++)
		if (*from != '[' && *from != ']')
			*to++ = *from;
	*to = '\0';
}

static void test_blanked_captures_get_their_events_back(void **state) {
	_cleanup_(globfree) glob_t paths = {0};

	find_recordings("gfx1100/radv_*/capture.rgp", &paths);
	for (size_t p = 0; p < paths.gl_pathc; p++) {
		size_t size;
		_cleanup_free_ uint8_t *file = load(paths.gl_pathv[p], &size);
		_cleanup_free_ uint8_t *blank = load(paths.gl_pathv[p], &size);
		_cleanup_capture_ struct rgp_capture *original = NULL, *blanked = NULL;

		assert_int_equal(rgp_read(file, size, &original, NULL), 0);
		assert_left_alone(original, "has markers");
		for (size_t i = 0; i < original->n_streams; i++)
			blank_markers(blank + original->streams[i].offset,
				      original->streams[i].size, GFX11);
		assert_int_equal(rgp_read(blank, size, &blanked, NULL), 0);

		_cleanup_capture_ struct rgp_capture *ours = annotate(blanked);
		for (size_t i = 0; i < original->n_streams; i++) {
			const struct rgp_stream *a = &original->streams[i], *b = &ours->streams[i];
			uint64_t radvs_pipeline = 0, our_pipeline = 1;
			_cleanup_free_ char *radvs =
				tell(a->data, a->size, GFX11, 0, &radvs_pipeline);
			_cleanup_free_ char *story =
				tell(b->data, b->size, GFX11, 0, &our_pipeline);

			assert_non_null(strstr(story, "[e6(256,1,1)!]w"));
			drop_command_buffers(radvs);
			drop_command_buffers(story);
			assert_string_equal(story, radvs);
			assert_int_equal(our_pipeline, radvs_pipeline);
		}
	}
}

static size_t count_of(const char *story, char letter) {
	size_t count = 0;

	for (; *story; story++)
		count += *story == letter;
	return count;
}

static size_t assert_each_launch_has_an_event(const void *data, size_t size, enum gfx_level level) {
	size_t events = 0;
	uint64_t bound;

	for (unsigned queue = 0; queue < TOKEN_QUEUES; queue += 4) {
		_cleanup_free_ char *story = tell(data, size, level, queue, &bound);

		assert_int_equal(count_of(story, 'e'), count_of(story, '!'));
		assert_int_equal(count_of(story, '['), count_of(story, ']'));
		events += count_of(story, 'e');
	}
	return events;
}

static void test_real_streams_keep_their_tokens(void **state) {
	_cleanup_(globfree) glob_t paths = {0};
	size_t marked = 0;

	find_recordings("*/*/se*.sqtt", &paths);
	for (size_t p = 0; p < paths.gl_pathc; p++) {
		struct rgp_stream stream = {0};
		struct rgp_capture capture = {.streams = &stream, .n_streams = 1};
		_cleanup_free_ uint8_t *data = load(paths.gl_pathv[p], &stream.size);
		_cleanup_annotation_ struct annotation *annotation = NULL;
		size_t size;

		stream.data = data;
		if (strstr(paths.gl_pathv[p], "rocprofv3"))
			assert_left_alone(&capture, "ROCm");
		blank_markers(data, stream.size, GFX_UNKNOWN);
		assert_int_equal(annotation_scan(&capture, &annotation, NULL), 0);

		_cleanup_free_ uint8_t *annotated = put_annotated(annotation, 0, &size);
		assert_only_markers_added(&stream, annotated, size);
		size_t events = assert_each_launch_has_an_event(annotated, size, GFX_UNKNOWN);
		assert_true(events > 0 || annotation_result(annotation)->summaries->waves == 0);
		marked += events > 0;
	}
	assert_true(marked > paths.gl_pathc / 2);
}

static void test_joined_traces_stay_apart(void **state) {
	_cleanup_(globfree) glob_t paths = {0};

	find_recordings("*/*/capture_merged.rgp", &paths);
	for (size_t p = 0; p < paths.gl_pathc; p++) {
		size_t size;
		_cleanup_free_ uint8_t *file = load(paths.gl_pathv[p], &size);
		_cleanup_capture_ struct rgp_capture *capture = NULL;

		assert_int_equal(rgp_read(file, size, &capture, NULL), 0);
		for (size_t i = 0; i < capture->n_streams; i++)
			blank_markers(file + capture->streams[i].offset, capture->streams[i].size,
				      GFX_UNKNOWN);

		_cleanup_capture_ struct rgp_capture *ours = annotate(capture);
		assert_int_equal(assert_each_launch_has_an_event(ours->streams->data,
								 ours->streams->size, GFX_UNKNOWN),
				 capture->n_code_objects);
	}
}

static void test_command_buffers_on_two_queues(void **state) {
	struct sketch sketch = {0};

	sketch_header(&sketch);
	sketch_dispatch(&sketch, SKETCH_GRAPHICS, BASE, 1);
	sketch_dispatch(&sketch, SKETCH_COMPUTE, BASE + 0x100, 0);
	sketch_draw(&sketch, BASE + 0x200, BASE + 0x300);
	sketch_fence(&sketch);
	sketch_fence(&sketch);
	sketch_dispatch(&sketch, SKETCH_COMPUTE, BASE + 0x400, 0);
	sketch_dispatch(&sketch, SKETCH_GRAPHICS, BASE, 70000);
	sketch_header(&sketch);
	sketch_dispatch(&sketch, SKETCH_COMPUTE, BASE + 0x100, 0);

	_cleanup_capture_ struct rgp_capture *capture = sketch_finish(&sketch);
	_cleanup_capture_ struct rgp_capture *ours = annotate(capture);
	assert_story(ours->streams, SKETCH_GRAPHICS, "[e6(1,2,3)!we0!]w[e6(70000,70001,70002)!]w");
	assert_story(ours->streams, SKETCH_COMPUTE, "[e6!we6!]w[e6!]w");
	assert_left_alone(ours, "has markers");

	capture->api = (struct rgp_api){.present = true, .type = RGP_API_HIP};
	_cleanup_capture_ struct rgp_capture *hip = annotate(capture);
	assert_story(hip->streams, SKETCH_COMPUTE, "[e0!we0!]w[e0!]w");
}

/* One command buffer then ends where the next begins, in either half of a byte. */
static void test_launches_side_by_side(void **state) {
	for (unsigned shift = 0; shift < 2; shift++) {
		struct sketch sketch = {0};

		sketch_header(&sketch);
		sketch_token(&sketch, 0, shift);
		for (unsigned vmid = 1; vmid <= 3; vmid++)
			sketch_token(&sketch, 0x71 | vmid << 10 | 1 << 18, 16);

		_cleanup_capture_ struct rgp_capture *capture = sketch_finish(&sketch);
		_cleanup_capture_ struct rgp_capture *ours = annotate(capture);
		assert_story(ours->streams, SKETCH_GRAPHICS, "[e0!][e0!][e0!]");
	}
}

static void test_reasons_for_no_markers(void **state) {
	struct sketch sketch = {0};

	sketch_header(&sketch);
	_cleanup_capture_ struct rgp_capture *idle = sketch_finish(&sketch);
	assert_left_alone(idle, "no draw or dispatch");
	idle->streams->level = GFX8;
	assert_left_alone(idle, "no public source");

	sketch_header(&sketch);
	for (uint64_t i = 0; i <= ANNOTATION_MAX_PIPELINES; i++)
		sketch_dispatch(&sketch, SKETCH_COMPUTE, BASE + 0x100 * i, 0);
	_cleanup_capture_ struct rgp_capture *varied = sketch_finish(&sketch);
	assert_left_alone(varied, "65536 pipelines");
}

int main(void) {
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_blanked_captures_get_their_events_back),
		cmocka_unit_test(test_real_streams_keep_their_tokens),
		cmocka_unit_test(test_joined_traces_stay_apart),
		cmocka_unit_test(test_command_buffers_on_two_queues),
		cmocka_unit_test(test_launches_side_by_side),
		cmocka_unit_test(test_reasons_for_no_markers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
