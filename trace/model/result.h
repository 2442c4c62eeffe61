/* SPDX-License-Identifier: MIT */
#pragma once

/* A capture's result, as org.sqttd.Tracer1(5) describes it. Members have the names of their keys.
 *
 * Zeroed, a result has no keys but its verdict: a text is absent if NULL, a number or a switch
 * unless `known`, and an object or a list if it is empty and not `known`. Times are nanoseconds on
 * CLOCK_MONOTONIC. */

#include "common/util/array.h"
#include "trace/jobs/jobs.h"
#include "trace/model/verdict.h"

#define RESULT_SCHEMA 1
/* Of what is parsed, the rest of a longer list or text is dropped. */
#define RESULT_MAX_ITEMS 4096
/* The same for marks and for samples of threads, of which a watch has many. */
#define RESULT_MAX_SAMPLES 65536
#define RESULT_MAX_TEXT 1024

/* A number, or a switch as 0 or 1. `value` is 0 where it is not known. */
struct optional {
	bool known;
	uint64_t value;
};

#define KNOWN(number) ((struct optional){true, (number)})
#define KNOWN_IF(condition, number) ((condition) ? KNOWN(number) : (struct optional){0})

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define RESULT_LIST(type)                                                                          \
	{                                                                                          \
		bool known;                                                                        \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

/* Appends a zeroed item to a list and gives its address, or NULL when out of memory. */
#define RESULT_PUSH(list) ARRAY_PUSH((list).items, (list).count, (list).capacity)

struct result_names RESULT_LIST(const char *);

struct result_gpu {
	bool known;
	const char *pci, *name, *generation;
	struct optional device_id;
};

struct result_target {
	bool known;
	struct optional pid, client;
	const char *name;
};

struct result_settings {
	bool known;
	struct optional duration_ns, frames, delay_ns, buffer_size, instructions, interval_cycles,
		raw;
	struct result_names counters;
	/* Default counters that were not sampled, because the ring cannot hold so long a window. */
	struct result_names counters_left_out;
	const char *clocks;
};

struct result_engine {
	bool known;
	struct optional se, unit, bytes, waves;
	/* How often the engine dropped packets, and for how long in all. Absent if it never did. */
	struct optional losses, lost_ns;
};

/* The span that all engines cover. */
struct result_window {
	bool known;
	struct optional start_ns, end_ns, stopped_early, tries, retry_delay_ns, boottime_offset_ns;
	/* Present where a full buffer ended the window. The hardware then ran on until `stop_ns`.
	 */
	struct optional buffer_full, stop_ns;
};

struct result_reading {
	bool known;
	struct optional shader_mhz, memory_mhz;
};

struct result_clocks {
	bool known;
	const char *mode, *level_before;
	struct result_reading before, during;
};

/* What taking the trace cost the target. The last three are absent where nothing was copied. */
struct result_cost {
	bool known;
	struct optional allocation_ns, copy_bytes, copy_ns, longest_copy_ns;
};

struct result_span {
	bool known;
	struct optional start_ns, end_ns;
	/* A disturbed span has a cause, and one that lost packets an engine. */
	const char *cause;
	struct optional engine;
};

struct result_spans RESULT_LIST(struct result_span);

/* A counter that could not see the work, so that its value is null. */
struct result_unknown_counter {
	bool known;
	const char *name, *reason;
};

struct result_counters {
	bool known;
	struct optional samples, wrapped;
	struct result_names unmoved;
	struct RESULT_LIST(struct result_unknown_counter) unknown;
};

struct result_events {
	bool known;
	struct optional count;
};

struct result_code {
	bool known;
	struct optional shaders, found;
	/* Why the code of some shaders is missing, and the way to get it, if there is one. */
	const char *reason, *remedy;
};

struct result_jobs {
	bool known;
	/* Owned by the result. NULL if none were recorded, for which there may be a reason. */
	struct job_trace *trace;
	const char *reason;
};

/* What made a watch save: "frame", "job" or "gap", with that one's span and the limit that it
 * passed, which the default trigger has none of; or "request", with a moment and perhaps a reason.
 */
struct result_trigger {
	bool known;
	const char *kind, *reason;
	struct optional start_ns, end_ns, limit_ns;
};

/* The span that kernel jobs cover. The result's `window` is that of the thread trace, if there is
 * one, and `blind` has the rest. `traced_ns` of the `watched_ns` so far were traced, at least. */
struct result_watch {
	bool known;
	struct optional start_ns, end_ns, watched_ns, traced_ns;
	struct result_trigger trigger;
	struct result_spans blind;
};

/* What the program said through libsqttd, by start. A frame has a number and no end. A span has a
 * name, and no end if it outlasted the recording. */
struct result_mark {
	bool known;
	struct optional start_ns, end_ns, number, tid, depth;
	const char *name;
};

struct result_marks {
	bool known;
	struct result_mark_list RESULT_LIST(struct result_mark) frames, spans;
};

struct result_thread {
	bool known;
	struct optional tid;
	const char *name;
};

/* How long a thread had run by a moment, and had waited for a CPU. */
struct result_thread_sample {
	bool known;
	struct optional tid, time_ns, running_ns, waiting_ns;
};

struct result_threads {
	bool known;
	struct RESULT_LIST(struct result_thread) list;
	/* By thread and then by time. */
	struct RESULT_LIST(struct result_thread_sample) samples;
};

struct result {
	/* The keys "verdict", "faults" and "notes". Its count of waves is not written. */
	struct verdict verdict;
	const char *route, *kernel;
	struct optional experimental, submit, waves, frames, bytes;
	struct result_gpu gpu;
	struct result_target target;
	struct result_settings settings;
	struct RESULT_LIST(struct result_engine) engines;
	struct result_window window;
	struct result_clocks clocks;
	struct result_spans disturbed, lost;
	struct result_cost cost;
	struct result_counters counters;
	struct result_events events;
	struct result_code code;
	struct result_jobs jobs;
	struct result_watch watch;
	struct result_marks marks;
	struct result_threads threads;

	/* Those texts that the result owns. */
	struct RESULT_LIST(char *) texts;
};

void result_done(struct result *result);

/* A text that lives as long as the result, or NULL when out of memory. A member may as well point
 * to any text that outlives the result. */
const char *result_text(struct result *result, const char *format, ...) _printf_(2, 3);

/* Sets the result's keys in `object`. */
void result_to_json(const struct result *result, json_object *object);

/* The value of one top-level key, such as "target", or NULL if it is absent. The caller puts it. */
json_object *result_member_to_json(const struct result *result, const char *key);

/* Texts are copied and sanitized. An unknown key, or a value of the wrong type, is passed over, and
 * malformed kernel jobs become a note. Fails with -EBADMSG if `object` is no result of this schema,
 * with a reason that begins "it ...". */
int result_from_json(json_object *object, struct result *ret, struct error *error);
