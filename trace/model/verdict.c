/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "common/util/units.h"
#include "trace/jobs/jobs.h"
#include "trace/model/verdict.h"
#include "trace/scan/scan.h"

/* More say nothing new, and each one is compared with all before it. */
#define MAX_ENTRIES 256

const char *verdict_name(enum verdict_state state) {
	static const char *const names[] = {"complete", "lossy", "truncated", "empty"};

	return names[state];
}

void verdict_done(struct verdict *verdict) {
	for (size_t i = 0; i < verdict->n_notes; i++)
		free(verdict->notes[i]);
	free(verdict->notes);
	free(verdict->faults);
	*verdict = (struct verdict){};
}

int verdict_add_fault(struct verdict *verdict, enum verdict_state state,
		      const struct fault *fault) {
	verdict->state = MAX(verdict->state, state);
	for (size_t i = 0; i < verdict->n_faults; i++)
		if (streq(verdict->faults[i].cause, fault->cause) &&
		    streq(verdict->faults[i].where, fault->where))
			return 0;
	if (verdict->n_faults == MAX_ENTRIES)
		return 0;

	struct fault *copy =
		ARRAY_PUSH(verdict->faults, verdict->n_faults, verdict->faults_capacity);
	if (!copy)
		return -ENOMEM;
	*copy = *fault;
	text_sanitize(copy->cause);
	text_sanitize(copy->where);
	text_sanitize(copy->message);
	text_sanitize(copy->remedy);
	return 0;
}

int verdict_add_note(struct verdict *verdict, const char *format, ...) {
	_cleanup_free_ char *note = NULL;
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return -ENOMEM;
	note = text_sanitize(text);

	for (size_t i = 0; i < verdict->n_notes; i++)
		if (streq(verdict->notes[i], note))
			return 0;
	if (verdict->n_notes == MAX_ENTRIES)
		return 0;
	if (!ARRAY_GROW(verdict->notes, verdict->notes_capacity, verdict->n_notes + 1))
		return -ENOMEM;
	verdict->notes[verdict->n_notes++] = TAKE_PTR(note);
	return 0;
}

int verdict_merge(struct verdict *verdict, const struct verdict *other) {
	verdict->state = MAX(verdict->state, other->state);
	FOREACH_ARRAY (fault, other->faults, other->n_faults)
		if (verdict_add_fault(verdict, other->state, fault) < 0)
			return -ENOMEM;
	FOREACH_ARRAY (note, other->notes, other->n_notes)
		if (verdict_add_note(verdict, "%s", *note) < 0)
			return -ENOMEM;
	return 0;
}

bool verdict_fills_buffer(uint64_t size, uint64_t buffer_size) {
	return size > 0 && size <= buffer_size && buffer_size - size <= VERDICT_LINE_BYTES;
}

int verdict_add_full_buffer(struct verdict *verdict, uint32_t engine, uint64_t buffer_size) {
	struct fault fault = {
		.cause = "buffer-full",
		.remedy = VERDICT_USE_LARGER_BUFFER,
		.engine = (int)engine,
		.available_bytes = buffer_size,
	};

	SET_TEXT(fault.where, "engine %" PRIu32, engine);
	SET_TEXT(fault.message, "The stream fills a buffer of %s, so what came later is missing.",
		 format_size(buffer_size).text);
	return verdict_add_fault(verdict, VERDICT_TRUNCATED, &fault);
}

static int add_lost_events(struct verdict *verdict, const struct job_trace *trace) {
	struct fault fault = {
		.cause = "lost-events",
		.where = "kernel jobs",
		.remedy = "Record for a shorter time, or with trace-cmd a larger buffer (-b).",
		.engine = -1,
	};

	if (trace->lost_events == 0)
		return 0;
	SET_TEXT(fault.message,
		 "At least %" PRIu64 " kernel event%s lost. For %s it is unknown what the GPU did, "
		 "and that time counts as neither idle nor busy.",
		 trace->lost_events, trace->lost_events == 1 ? " was" : "s were",
		 format_duration(job_trace_unknown_ns(trace, 0, JOB_NO_TIME)).text);
	return verdict_add_fault(verdict, VERDICT_LOSSY, &fault);
}

static int add_missing_event(struct verdict *verdict, const char *name, const char *when) {
	struct fault fault = {.cause = "missing-event", .engine = -1};

	if (!name)
		return 0;
	SET_TEXT(fault.where, "%s", name);
	SET_TEXT(fault.message,
		 "The recording lacks %s, so it is unknown when jobs %s, and how busy the GPU was.",
		 name, when);
	SET_TEXT(fault.remedy, "Record again, with -e %s.", name);
	return verdict_add_fault(verdict, VERDICT_LOSSY, &fault);
}

int verdict_add_jobs(struct verdict *verdict, const struct job_trace *trace) {
	static const struct fault mixed = {
		.cause = "mixed-devices",
		.where = "kernel jobs",
		.message = "Two GPUs have rings of one name, and their jobs cannot be told apart.",
		.remedy = "Record while only one is busy, or on Linux 6.17 or later.",
		.engine = -1,
	};

	if (!trace)
		return 0;
	if (trace->devices_mixed && verdict_add_fault(verdict, VERDICT_LOSSY, &mixed) < 0)
		return -ENOMEM;
	if (add_lost_events(verdict, trace) < 0 ||
	    add_missing_event(verdict, trace->missing_events[JOB_RUN], "began") < 0 ||
	    add_missing_event(verdict, trace->missing_events[JOB_DONE], "ended") < 0)
		return -ENOMEM;
	if (trace->n_paired == 0 && trace->n_unknown > 0 && verdict->state == VERDICT_COMPLETE &&
	    verdict_add_note(verdict, "No job has both its run and its end in the recording, so it "
				      "is unknown how busy the GPU was.") < 0)
		return -ENOMEM;
	/* The kernel's own jobs have no submit, so a whole recording can be without one. */
	if (!trace->missing_events[JOB_SUBMIT])
		return 0;
	return verdict_add_note(verdict,
				"The recording lacks %s, so it is unknown whose the jobs are.",
				trace->missing_events[JOB_SUBMIT]);
}

static int add_losses(struct verdict *verdict, uint32_t engine,
		      const struct stream_summary *summary) {
	struct fault fault = {
		.cause = "lost-packets",
		.remedy = "Capture again without instruction timing, or with fewer engines.",
		.engine = (int)engine,
	};

	if (summary->losses == 0)
		return 0;
	SET_TEXT(fault.where, "engine %" PRIu32, engine);
	SET_TEXT(fault.message,
		 "The GPU dropped trace packets %" PRIu64 " time%s, first at byte %" PRIu64
		 " of the stream. Waves and events may be missing.",
		 summary->losses, summary->losses == 1 ? "" : "s", summary->first_loss);
	return verdict_add_fault(verdict, VERDICT_LOSSY, &fault);
}

static int add_invalid(struct verdict *verdict, const struct rgp_stream *engine,
		       const struct stream_summary *summary) {
	struct fault fault = {
		.cause = "damaged",
		.remedy = VERDICT_USE_ANOTHER_COPY,
		.engine = (int)engine->engine,
	};

	if (summary->invalid == 0)
		return 0;
	SET_TEXT(fault.where, "engine %" PRIu32, engine->engine);
	SET_TEXT(fault.message,
		 "The stream has %" PRIu64
		 " token%s without a known meaning, the first at its byte %" PRIu64
		 ". What follows them may be misread.",
		 summary->invalid, summary->invalid == 1 ? "" : "s", summary->first_invalid);
	if (engine->offset > 0)
		SET_TEXT(fault.where, "engine %" PRIu32 ", SqttData at offset %" PRIu64,
			 engine->engine, engine->offset + summary->first_invalid);
	return verdict_add_fault(verdict, VERDICT_LOSSY, &fault);
}

/* GFX8's tokens are opaque to us too, but its traces are taken and judged like any other. */
static int add_undecoded(struct verdict *verdict, const struct rgp_stream *engine,
			 const struct stream_summary *summary) {
	static const struct fault fault = {
		.cause = "unreadable",
		.where = "thread trace",
		.message = "Its tokens are in a format that this release cannot read, such as "
			   "gfx1250's, so waves and events are not known.",
		.remedy = "Open it with the tool that recorded it.",
		.engine = -1,
	};

	if (summary->decoded)
		return 0;
	if (engine->level != GFX8)
		return summary->blank ? 0 : verdict_add_fault(verdict, VERDICT_LOSSY, &fault);
	return verdict_add_note(verdict, "No public source describes the trace tokens of GFX8, so "
					 "waves and events are not known.");
}

static int add_no_waves(struct verdict *verdict, bool blank) {
	struct fault fault = {
		.cause = "no-waves",
		.where = "all engines",
		.remedy = "Capture while the program keeps the GPU busy, or for a longer time.",
		.engine = -1,
	};

	SET_TEXT(fault.message, "%s",
		 blank ? "The GPU wrote no trace data." : "No wave started while the trace ran.");
	return verdict_add_fault(verdict, VERDICT_EMPTY, &fault);
}

int verdict_add_streams(struct verdict *verdict, const struct rgp_stream *engines,
			const struct stream_summary *summaries, size_t count) {
	bool blank = true, cut = false, executed = false;

	if (count == 0)
		return 0;
	verdict->waves_known = true;
	verdict->waves = 0;
	for (size_t i = 0; i < count; i++) {
		verdict->waves_known &= summaries[i].decoded;
		verdict->waves += summaries[i].waves;
		blank &= summaries[i].blank;
		executed |= summaries[i].has_instructions && summaries[i].losses == 0;
		cut |= engines[i].cut;
		if (add_losses(verdict, engines[i].engine, &summaries[i]) < 0 ||
		    add_invalid(verdict, &engines[i], &summaries[i]) < 0 ||
		    add_undecoded(verdict, &engines[i], &summaries[i]) < 0)
			return -ENOMEM;
	}
	/* The waves may be in the part of a cut file that is missing. One that outlasts the trace
	 * shows only by its instructions. */
	if (cut || executed || !(blank || (verdict->waves_known && verdict->waves == 0)))
		return 0;
	return add_no_waves(verdict, blank);
}

static int add_problem(struct verdict *verdict, const struct rgp_problem *problem) {
	struct fault fault = {.engine = -1};

	SET_TEXT(fault.cause, problem->reported ? "trace-error" : "damaged");
	SET_TEXT(fault.where, "%s at offset %" PRIu64, problem->chunk[0] ? problem->chunk : "file",
		 problem->offset);
	SET_TEXT(fault.message, "%s", problem->reason);
	SET_TEXT(fault.remedy, problem->reported ? "Capture again." : VERDICT_USE_ANOTHER_COPY);
	return verdict_add_fault(verdict, VERDICT_TRUNCATED, &fault);
}

int verdict_add_container(struct verdict *verdict, const struct rgp_capture *capture) {
	static const struct fault nothing = {
		.cause = "no-samples",
		.where = "file",
		.message = "The file has neither a thread trace nor counter samples.",
		.remedy = "Capture again.",
		.engine = -1,
	};

	FOREACH_ARRAY (problem, capture->problems, capture->n_problems)
		if (add_problem(verdict, problem) < 0)
			return -ENOMEM;
	FOREACH_ARRAY (stream, capture->streams, capture->n_streams)
		if (verdict_fills_buffer(stream->size, stream->buffer_size) &&
		    verdict_add_full_buffer(verdict, stream->engine, stream->buffer_size) < 0)
			return -ENOMEM;
	/* A watch may hold nothing but jobs. Our own files say in their result if they are empty.
	 */
	if (capture->n_problems == 0 && capture->n_streams == 0 && !capture->result.text &&
	    !capture->awaits_result && capture->raw.samples.count == 0 &&
	    capture->derived.samples.count == 0)
		return verdict_add_fault(verdict, VERDICT_EMPTY, &nothing);
	return 0;
}

int verdict_judge(struct verdict *verdict, const struct rgp_capture *capture,
		  struct stream_summary *summaries, struct error *error) {
	size_t count = capture->n_streams;
	_cleanup_free_ struct token_stream *streams = calloc(count + 1, sizeof(*streams));
	_cleanup_free_ struct stream_summary *own = calloc(count + 1, sizeof(*own));

	if (!streams || !own)
		return error_oom(error);
	if (!summaries)
		summaries = own;
	for (size_t i = 0; i < count; i++)
		token_stream_init(&streams[i], capture->streams[i].data, capture->streams[i].size,
				  capture->streams[i].level);

	if (scan_streams(
		    &(struct scan_request){.streams = streams, .n_streams = count, .untimed = true},
		    summaries) < 0 ||
	    verdict_add_container(verdict, capture) < 0 ||
	    verdict_add_streams(verdict, capture->streams, summaries, count) < 0)
		return error_oom(error);
	return 0;
}

void verdict_to_json(const struct verdict *verdict, json_object *result) {
	json_set_string(result, "verdict", verdict_name(verdict->state));

	json_object *faults = json_set_array(result, "faults");
	for (size_t i = 0; i < verdict->n_faults; i++) {
		const struct fault *fault = &verdict->faults[i];
		json_object *item = json_set_object(faults, NULL);

		json_set_string(item, "cause", fault->cause);
		json_set_string(item, "where", fault->where);
		json_set_string(item, "message", fault->message);
		json_set_string(item, "remedy", fault->remedy);
		if (fault->engine >= 0)
			json_set_u64(item, "engine", fault->engine);
		if (fault->needed_bytes > 0)
			json_set_u64(item, "needed_bytes", fault->needed_bytes);
		if (fault->available_bytes > 0)
			json_set_u64(item, "available_bytes", fault->available_bytes);
	}

	json_object *notes = json_set_array(result, "notes");
	for (size_t i = 0; i < verdict->n_notes; i++)
		json_set_string(notes, NULL, verdict->notes[i]);
}

static struct fault fault_from_json(json_object *item) {
	uint64_t engine = json_get_u64(item, "engine", UINT64_MAX);
	struct fault fault = {
		.engine = engine <= INT32_MAX ? (int)engine : -1,
		.needed_bytes = json_get_u64(item, "needed_bytes", 0),
		.available_bytes = json_get_u64(item, "available_bytes", 0),
	};

	SET_TEXT(fault.cause, "%s", json_get_string(item, "cause", "unknown"));
	SET_TEXT(fault.where, "%s", json_get_string(item, "where", ""));
	SET_TEXT(fault.message, "%s", json_get_string(item, "message", ""));
	SET_TEXT(fault.remedy, "%s", json_get_string(item, "remedy", ""));
	return fault;
}

int verdict_add_json(struct verdict *verdict, json_object *result) {
	const char *name = json_get_string(result, "verdict", "complete");
	json_object *faults = json_get(result, "faults", json_type_array);
	json_object *notes = json_get(result, "notes", json_type_array);
	enum verdict_state state = VERDICT_COMPLETE;
	json_object *item;

	while (state <= VERDICT_EMPTY && strcasecmp(name, verdict_name(state)) != 0)
		state++;
	/* One that a later release has added is at least not complete. */
	if (state > VERDICT_EMPTY) {
		state = VERDICT_LOSSY;
		if (verdict_add_note(verdict, "The result file has the unknown verdict \"%.40s\".",
				     name) < 0)
			return -ENOMEM;
	}
	verdict->state = MAX(verdict->state, state);

	JSON_FOREACH (item, faults) {
		struct fault fault = fault_from_json(item);

		if (json_object_is_type(item, json_type_object) &&
		    verdict_add_fault(verdict, state, &fault) < 0)
			return -ENOMEM;
	}
	JSON_FOREACH (item, notes)
		if (json_object_is_type(item, json_type_string) &&
		    verdict_add_note(verdict, "%s", json_object_get_string(item)) < 0)
			return -ENOMEM;
	return 0;
}
