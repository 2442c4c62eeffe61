/* SPDX-License-Identifier: MIT */
#pragma once

/* What the readers of the two containers share. Their functions return 0 for damage, which they
 * note, and a negative errno only when reading cannot go on. */

#include "rgp/classic.h"
#include "rgp/read.h"
#include "rgp/span.h"

struct reader {
	struct span file;
	struct rgp_capture *capture;
	struct error *error;
	/* What problems are charged to. */
	struct rgp_chunk chunk;
};

/* Notes a problem of the current chunk, and returns 0. */
int reader_damage(struct reader *reader, const char *format, ...) _printf_(2, 3);
int reader_too_short(struct reader *reader);
/* -E2BIG, with a message, if `count` is past `limit`. */
int reader_limit(struct reader *reader, uint64_t count, uint64_t limit, const char *what);

/* Makes a place that is no chunk the current one. */
void reader_locate(struct reader *reader, const char *name, uint64_t offset);
/* Adds the current chunk to the capture's list. */
int reader_list_chunk(struct reader *reader);

int reader_add_stream(struct reader *reader, const struct rgp_stream *stream);
int reader_add_code_object(struct reader *reader, struct span elf, struct rgp_hash hash);
int reader_add_loader_event(struct reader *reader, const struct rgp_loader_event *event);
int reader_add_correlation(struct reader *reader, const struct classic_correlation *record);
int reader_add_queue(struct reader *reader, const struct rgp_queue *queue);
int reader_add_queue_event(struct reader *reader, const struct rgp_queue_event *event);
int reader_add_calibration(struct reader *reader, uint64_t cpu_time, uint64_t gpu_time);
int reader_add_raw_counter(struct reader *reader, const struct rgp_raw_counter *counter);
/* The current chunk holds this JSON. */
int reader_add_result(struct reader *reader, struct span text);

/* Gives a series copies of its text and of its members, which are 32-bit numbers. */
int reader_fill_series(struct reader *reader, struct rgp_series *series, struct span name,
		       struct span description, struct span members);
/* Hands the counters to the capture if every member is an index, and otherwise notes damage. */
void reader_commit_derived(struct reader *reader, struct rgp_derived_counters *derived);
void derived_counters_done(struct rgp_derived_counters *derived);

/* Sanitizes a field of fixed width into `to`, which is one longer, without trailing space. */
void copy_text_field(char *to, const char *from, size_t width);

int read_classic(struct reader *reader);
int read_classic_raw_counters(struct reader *reader, struct span body);
int read_classic_derived_counters(struct reader *reader, struct span body);

int read_rdf(struct reader *reader);
