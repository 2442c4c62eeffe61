/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "common/util/json.h"
#include "rgp/capture.h"
#include "trace/tokens/summary.h"

/* From best to worst; a verdict is the worst that its faults call for. */
enum verdict_state {
	VERDICT_COMPLETE,
	VERDICT_LOSSY,
	VERDICT_TRUNCATED,
	VERDICT_EMPTY,
};

const char *verdict_name(enum verdict_state state);

struct fault {
	/* As in org.sqttd.Tracer1(5), or "damaged" for what happened to the file afterwards. */
	char cause[32];
	char where[64], message[384], remedy[256];
	/* -1 if no one engine is at fault. */
	int engine;
	/* 0 where they do not apply. */
	uint64_t needed_bytes, available_bytes;
};

/* For the texts of a fault. */
#define SET_TEXT(field, ...) ((void)snprintf(field, sizeof(field), __VA_ARGS__))

#define VERDICT_USE_ANOTHER_COPY "Use another copy of the file, or capture again."
#define VERDICT_USE_LARGER_BUFFER "Capture again with a larger buffer, or for a shorter time."

/* Zeroed, it is complete. */
struct verdict {
	enum verdict_state state;
	struct fault *faults;
	size_t n_faults, faults_capacity;
	/* Sentences on what else the reader should know. */
	char **notes;
	size_t n_notes, notes_capacity;
	/* In all engines. Not known on GFX8. */
	bool waves_known;
	uint64_t waves;
};

void verdict_done(struct verdict *verdict);

/* Lowers the state to `state`, and adds a copy of the fault unless one of the same cause and place
 * is there. These fail only with -ENOMEM. */
int verdict_add_fault(struct verdict *verdict, enum verdict_state state, const struct fault *fault);
int verdict_add_note(struct verdict *verdict, const char *format, ...) _printf_(2, 3);
/* Adds another verdict's state, faults and notes. */
int verdict_merge(struct verdict *verdict, const struct verdict *other);

/* From GFX10 on, the write pointer stops one line short of the end of a full buffer. */
#define VERDICT_LINE_BYTES 32

/* Whether a stream is as long as its buffer lets it be, and the fault for one that is. */
bool verdict_fills_buffer(uint64_t size, uint64_t buffer_size);
int verdict_add_full_buffer(struct verdict *verdict, uint32_t engine, uint64_t buffer_size);

/* Adds the kernel events that were lost or not recorded. `trace` may be NULL. */
struct job_trace;
int verdict_add_jobs(struct verdict *verdict, const struct job_trace *trace);

/* Adds what scanned streams show: waves, lost packets, broken framing, emptiness. `engines` has the
 * same length as `summaries`. With no stream at all, nothing is added. */
int verdict_add_streams(struct verdict *verdict, const struct rgp_stream *engines,
			const struct stream_summary *summaries, size_t count);

/* Adds the container's problems and full buffers, and that it is empty if it has neither streams
 * nor samples. */
int verdict_add_container(struct verdict *verdict, const struct rgp_capture *capture);

/* Scans the capture's streams and does both. `summaries` is NULL, or has room for one a stream. */
int verdict_judge(struct verdict *verdict, const struct rgp_capture *capture,
		  struct stream_summary *summaries, struct error *error);

/* Sets "verdict", "faults" and "notes" in a result, and adds those that a result has. */
void verdict_to_json(const struct verdict *verdict, json_object *result);
int verdict_add_json(struct verdict *verdict, json_object *result);
