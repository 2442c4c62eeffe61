/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "rgp/reader.h"

int reader_damage(struct reader *reader, const char *format, ...) {
	struct rgp_capture *capture = reader->capture;
	va_list arguments;

	if (capture->n_problems == RGP_MAX_PROBLEMS)
		return 0;

	struct rgp_problem *problem = &capture->problems[capture->n_problems++];
	memcpy(problem->chunk, reader->chunk.name, sizeof(problem->chunk));
	problem->offset = reader->chunk.offset;
	va_start(arguments, format);
	(void)vsnprintf(problem->reason, sizeof(problem->reason), format, arguments);
	va_end(arguments);
	if (capture->n_problems == RGP_MAX_PROBLEMS)
		(void)snprintf(problem->reason, sizeof(problem->reason),
			       "more damage from here on is not listed");
	return 0;
}

int reader_too_short(struct reader *reader) {
	return reader_damage(reader, "its %" PRIu64 " bytes are too few for what it says it holds",
			     reader->chunk.size);
}

int reader_limit(struct reader *reader, uint64_t count, uint64_t limit, const char *what) {
	if (count <= limit)
		return 0;
	return error_set(reader->error, -E2BIG,
			 "%s at offset %" PRIu64 ": past the limit of %" PRIu64 " %s",
			 reader->chunk.name, reader->chunk.offset, limit, what);
}

void reader_locate(struct reader *reader, const char *name, uint64_t offset) {
	reader->chunk = (struct rgp_chunk){.offset = offset};
	(void)snprintf(reader->chunk.name, sizeof(reader->chunk.name), "%s", name);
}

static int add(struct reader *reader, void *array, size_t *count, size_t *capacity,
	       const void *item, size_t size, size_t limit, const char *what) {
	int r = reader_limit(reader, *count + 1, limit, what);
	if (r < 0)
		return r;

	void *added = array_push(array, count, capacity, size);
	if (!added)
		return error_oom(reader->error);
	memcpy(added, item, size);
	return 0;
}

#define ADD(reader, array, item, limit, what)                                                      \
	add(reader, &(reader)->capture->array, &(reader)->capture->n_##array,                      \
	    &(reader)->capture->array##_capacity, item, sizeof(*(reader)->capture->array), limit,  \
	    what)

int reader_list_chunk(struct reader *reader) {
	return ADD(reader, chunks, &reader->chunk, RGP_MAX_CHUNKS, "chunks");
}

int reader_add_stream(struct reader *reader, const struct rgp_stream *stream) {
	if (stream->engine >= GFX_MAX_ENGINES)
		return reader_damage(reader, "it is of shader engine %" PRIu32 ", which no GPU has",
				     stream->engine);
	return ADD(reader, streams, stream, RGP_MAX_STREAMS, "streams");
}

int reader_add_code_object(struct reader *reader, struct span elf, struct rgp_hash hash) {
	struct rgp_code_object object = {elf.data, elf.size, hash};

	return ADD(reader, code_objects, &object, RGP_MAX_RECORDS, "code objects");
}

int reader_add_loader_event(struct reader *reader, const struct rgp_loader_event *event) {
	return ADD(reader, loader_events, event, RGP_MAX_RECORDS, "loader events");
}

int reader_add_correlation(struct reader *reader, const struct classic_correlation *record) {
	struct rgp_correlation correlation = {.api_hash = record->api_hash, .hash = record->hash};

	copy_text_field(correlation.name, record->name, sizeof(record->name));
	return ADD(reader, correlations, &correlation, RGP_MAX_RECORDS, "correlations");
}

int reader_add_queue(struct reader *reader, const struct rgp_queue *queue) {
	return ADD(reader, queues, queue, RGP_MAX_QUEUES, "queues");
}

int reader_add_queue_event(struct reader *reader, const struct rgp_queue_event *event) {
	return ADD(reader, queue_events, event, RGP_MAX_RECORDS, "queue events");
}

int reader_add_calibration(struct reader *reader, uint64_t cpu_time, uint64_t gpu_time) {
	struct rgp_calibration calibration = {cpu_time, gpu_time};

	return ADD(reader, calibrations, &calibration, RGP_MAX_RECORDS, "clock calibrations");
}

int reader_add_raw_counter(struct reader *reader, const struct rgp_raw_counter *counter) {
	struct rgp_raw_counters *raw = &reader->capture->raw;

	return add(reader, &raw->counters, &raw->n_counters, &raw->capacity, counter,
		   sizeof(*counter), RGP_MAX_COUNTERS, "counters");
}

int reader_add_result(struct reader *reader, struct span text) {
	struct rgp_result *result = &reader->capture->result;

	if (result->text)
		return reader_damage(reader, "a capture has only one such chunk");
	result->text = (const char *)text.data;
	result->size = text.size;
	result->chunk_offset = reader->chunk.offset;
	result->chunk_size = reader->chunk.size;
	return 0;
}

static const char *keep_text(struct reader *reader, struct span text) {
	return rgp_capture_keep(reader->capture,
				text_dup_sanitized(text.data, MIN(text.size, RGP_MAX_TEXT)));
}

int reader_fill_series(struct reader *reader, struct rgp_series *series, struct span name,
		       struct span description, struct span members) {
	size_t n_members = members.size / sizeof(uint32_t);
	int r = reader_limit(reader, n_members, RGP_MAX_MEMBERS, "members of a counter or group");
	if (r < 0)
		return r;

	uint32_t *copy = rgp_capture_keep(reader->capture, malloc(members.size + 1));
	series->name = keep_text(reader, name);
	series->description = keep_text(reader, description);
	if (!copy || !series->name || !series->description)
		return error_oom(reader->error);
	series->members = memcpy(copy, members.data, members.size);
	series->n_members = n_members;
	return 0;
}

static bool members_are_below(const struct rgp_series *series, size_t count, size_t limit) {
	for (size_t i = 0; i < count; i++)
		for (size_t m = 0; m < series[i].n_members; m++)
			if (series[i].members[m] >= limit)
				return false;
	return true;
}

void reader_commit_derived(struct reader *reader, struct rgp_derived_counters *derived) {
	if (!members_are_below(derived->groups, derived->n_groups, derived->n_counters) ||
	    !members_are_below(derived->counters, derived->n_counters, derived->n_components))
		(void)reader_damage(reader, "a group or counter names a member that is not there");
	else
		reader->capture->derived = TAKE(*derived, (struct rgp_derived_counters){0});
}

void derived_counters_done(struct rgp_derived_counters *derived) {
	free(derived->groups);
	free(derived->counters);
	free(derived->components);
}

void copy_text_field(char *to, const char *from, size_t width) {
	size_t length = strnlen(from, width);

	while (length > 0 && isspace((unsigned char)from[length - 1]))
		length--;
	memcpy(to, from, length);
	to[length] = '\0';
	text_sanitize(to);
}
