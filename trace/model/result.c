/* SPDX-License-Identifier: MIT */
#include <stdarg.h>
#include <stdio.h>

#include "common/util/text.h"
#include "trace/model/result.h"

enum kind {
	NUMBER,
	SWITCH,
	TEXT,
	OBJECT,
	LIST,
};

/* A table of fields is in the order of the JSON, and ends with one that has no key. */
struct field {
	const char *key;
	enum kind kind;
	size_t offset;
	/* An object's table, or that of a list's items. A list without one holds texts. */
	const struct field *fields;
	size_t item_size, max_items;
};

struct any_list RESULT_LIST(char);

#define FIELD(type, member, ...)                                                                   \
#member, .offset = offsetof(struct type, member), .kind = __VA_ARGS__
#define NAMES LIST, .item_size = sizeof(const char *)
#define OBJECT_OF(table) OBJECT, .fields = (table)
#define LIST_OF(type, table) LIST, .fields = (table), .item_size = sizeof(struct type)

static const struct field gpu_fields[] = {
	{FIELD(result_gpu, pci, TEXT)},
	{FIELD(result_gpu, name, TEXT)},
	{FIELD(result_gpu, generation, TEXT)},
	{FIELD(result_gpu, device_id, NUMBER)},
	{0},
};

static const struct field target_fields[] = {
	{FIELD(result_target, pid, NUMBER)},
	{FIELD(result_target, name, TEXT)},
	{FIELD(result_target, client, NUMBER)},
	{0},
};

static const struct field settings_fields[] = {
	{FIELD(result_settings, duration_ns, NUMBER)},
	{FIELD(result_settings, frames, NUMBER)},
	{FIELD(result_settings, delay_ns, NUMBER)},
	{FIELD(result_settings, buffer_size, NUMBER)},
	{FIELD(result_settings, instructions, SWITCH)},
	{FIELD(result_settings, counters, NAMES)},
	{FIELD(result_settings, counters_left_out, NAMES)},
	{FIELD(result_settings, interval_cycles, NUMBER)},
	{FIELD(result_settings, clocks, TEXT)},
	{FIELD(result_settings, raw, SWITCH)},
	{0},
};

static const struct field engine_fields[] = {
	{FIELD(result_engine, se, NUMBER)},
	{FIELD(result_engine, unit, NUMBER)},
	{FIELD(result_engine, bytes, NUMBER)},
	{FIELD(result_engine, waves, NUMBER)},
	{FIELD(result_engine, losses, NUMBER)},
	{FIELD(result_engine, lost_ns, NUMBER)},
	{0},
};

static const struct field window_fields[] = {
	{FIELD(result_window, start_ns, NUMBER)},
	{FIELD(result_window, end_ns, NUMBER)},
	{FIELD(result_window, stopped_early, SWITCH)},
	{FIELD(result_window, buffer_full, SWITCH)},
	{FIELD(result_window, stop_ns, NUMBER)},
	{FIELD(result_window, tries, NUMBER)},
	{FIELD(result_window, retry_delay_ns, NUMBER)},
	{FIELD(result_window, boottime_offset_ns, NUMBER)},
	{0},
};

static const struct field reading_fields[] = {
	{FIELD(result_reading, shader_mhz, NUMBER)},
	{FIELD(result_reading, memory_mhz, NUMBER)},
	{0},
};

static const struct field clocks_fields[] = {
	{FIELD(result_clocks, mode, TEXT)},
	{FIELD(result_clocks, level_before, TEXT)},
	{FIELD(result_clocks, before, OBJECT_OF(reading_fields))},
	{FIELD(result_clocks, during, OBJECT_OF(reading_fields))},
	{0},
};

static const struct field span_fields[] = {
	{FIELD(result_span, start_ns, NUMBER)},
	{FIELD(result_span, end_ns, NUMBER)},
	{FIELD(result_span, cause, TEXT)},
	{FIELD(result_span, engine, NUMBER)},
	{0},
};

static const struct field cost_fields[] = {
	{FIELD(result_cost, allocation_ns, NUMBER)},
	{FIELD(result_cost, copy_bytes, NUMBER)},
	{FIELD(result_cost, copy_ns, NUMBER)},
	{FIELD(result_cost, longest_copy_ns, NUMBER)},
	{0},
};

static const struct field unknown_fields[] = {
	{FIELD(result_unknown_counter, name, TEXT)},
	{FIELD(result_unknown_counter, reason, TEXT)},
	{0},
};

static const struct field counters_fields[] = {
	{FIELD(result_counters, samples, NUMBER)},
	{FIELD(result_counters, wrapped, SWITCH)},
	{FIELD(result_counters, unmoved, NAMES)},
	{FIELD(result_counters, unknown, LIST_OF(result_unknown_counter, unknown_fields))},
	{0},
};

static const struct field events_fields[] = {
	{FIELD(result_events, count, NUMBER)},
	{0},
};

static const struct field code_fields[] = {
	{FIELD(result_code, shaders, NUMBER)},
	{FIELD(result_code, found, NUMBER)},
	{FIELD(result_code, reason, TEXT)},
	{FIELD(result_code, remedy, TEXT)},
	{0},
};

static const struct field jobs_fields[] = {
	{FIELD(result_jobs, reason, TEXT)},
	{0},
};

static const struct field trigger_fields[] = {
	{FIELD(result_trigger, kind, TEXT)},     {FIELD(result_trigger, start_ns, NUMBER)},
	{FIELD(result_trigger, end_ns, NUMBER)}, {FIELD(result_trigger, limit_ns, NUMBER)},
	{FIELD(result_trigger, reason, TEXT)},   {0},
};

static const struct field watch_fields[] = {
	{FIELD(result_watch, start_ns, NUMBER)},
	{FIELD(result_watch, end_ns, NUMBER)},
	{FIELD(result_watch, trigger, OBJECT_OF(trigger_fields))},
	{FIELD(result_watch, blind, LIST_OF(result_span, span_fields))},
	{FIELD(result_watch, watched_ns, NUMBER)},
	{FIELD(result_watch, traced_ns, NUMBER)},
	{0},
};

static const struct field mark_fields[] = {
	{FIELD(result_mark, name, TEXT)},
	{FIELD(result_mark, number, NUMBER)},
	{FIELD(result_mark, start_ns, NUMBER)},
	{FIELD(result_mark, end_ns, NUMBER)},
	{FIELD(result_mark, tid, NUMBER)},
	{FIELD(result_mark, depth, NUMBER)},
	{0},
};

static const struct field marks_fields[] = {
	{FIELD(result_marks, frames, LIST_OF(result_mark, mark_fields)),
	 .max_items = RESULT_MAX_SAMPLES},
	{FIELD(result_marks, spans, LIST_OF(result_mark, mark_fields)),
	 .max_items = RESULT_MAX_SAMPLES},
	{0},
};

static const struct field thread_fields[] = {
	{FIELD(result_thread, tid, NUMBER)},
	{FIELD(result_thread, name, TEXT)},
	{0},
};

static const struct field sample_fields[] = {
	{FIELD(result_thread_sample, tid, NUMBER)},
	{FIELD(result_thread_sample, time_ns, NUMBER)},
	{FIELD(result_thread_sample, running_ns, NUMBER)},
	{FIELD(result_thread_sample, waiting_ns, NUMBER)},
	{0},
};

static const struct field threads_fields[] = {
	{FIELD(result_threads, list, LIST_OF(result_thread, thread_fields))},
	{FIELD(result_threads, samples, LIST_OF(result_thread_sample, sample_fields)),
	 .max_items = RESULT_MAX_SAMPLES},
	{0},
};

static const struct field result_fields[] = {
	{FIELD(result, route, TEXT)},
	{FIELD(result, experimental, SWITCH)},
	{FIELD(result, gpu, OBJECT_OF(gpu_fields))},
	{FIELD(result, kernel, TEXT)},
	{FIELD(result, target, OBJECT_OF(target_fields))},
	{FIELD(result, settings, OBJECT_OF(settings_fields))},
	{FIELD(result, submit, NUMBER)},
	{FIELD(result, waves, NUMBER)},
	{FIELD(result, frames, NUMBER)},
	{FIELD(result, bytes, NUMBER)},
	{FIELD(result, engines, LIST_OF(result_engine, engine_fields))},
	{FIELD(result, window, OBJECT_OF(window_fields))},
	{FIELD(result, clocks, OBJECT_OF(clocks_fields))},
	{FIELD(result, disturbed, LIST_OF(result_span, span_fields))},
	{FIELD(result, lost, LIST_OF(result_span, span_fields))},
	{FIELD(result, cost, OBJECT_OF(cost_fields))},
	{FIELD(result, counters, OBJECT_OF(counters_fields))},
	{FIELD(result, events, OBJECT_OF(events_fields))},
	{FIELD(result, code, OBJECT_OF(code_fields))},
	{FIELD(result, watch, OBJECT_OF(watch_fields))},
	{FIELD(result, jobs, OBJECT_OF(jobs_fields))},
	{FIELD(result, marks, OBJECT_OF(marks_fields))},
	{FIELD(result, threads, OBJECT_OF(threads_fields))},
	{0},
};

static struct field item_field(const struct field *list) {
	return (struct field){.kind = list->fields ? OBJECT : TEXT, .fields = list->fields};
}

/* No item of a list holds a list itself. */
static void free_lists(const struct field *fields, void *object) {
	for (const struct field *field = fields; field->key; field++) {
		void *member = (char *)object + field->offset;

		if (field->kind == OBJECT)
			free_lists(field->fields, member);
		else if (field->kind == LIST)
			free(((struct any_list *)member)->items);
	}
}

void result_done(struct result *result) {
	verdict_done(&result->verdict);
	job_trace_free(result->jobs.trace);
	free_lists(result_fields, result);
	FOREACH_ARRAY (text, result->texts.items, result->texts.count)
		free(*text);
	free(result->texts.items);
	*result = (struct result){0};
}

const char *result_text(struct result *result, const char *format, ...) {
	char **text = RESULT_PUSH(result->texts);
	va_list arguments;

	if (!text)
		return NULL;
	va_start(arguments, format);
	*text = vasprintf(text, format, arguments) < 0 ? NULL : text_sanitize(*text);
	va_end(arguments);
	return *text;
}

static void write_value(const struct field *field, const void *value, json_object *parent);

static void write_members(const struct field *fields, const void *object, json_object *json) {
	for (const struct field *field = fields; field->key; field++)
		write_value(field, (const char *)object + field->offset, json);
}

static void write_object(const struct field *field, const void *object, json_object *parent) {
	_cleanup_json_ json_object *json = json_object_new_object();
	const bool *known = object;

	write_members(field->fields, object, json);
	if (json && (*known || json_object_object_length(json) > 0))
		json_set(parent, field->key, TAKE_PTR(json));
}

static void write_list(const struct field *field, const struct any_list *list,
		       json_object *parent) {
	struct field item = item_field(field);

	if (!list->known && list->count == 0)
		return;

	json_object *json = json_set_array(parent, field->key);
	for (size_t i = 0; i < list->count; i++)
		write_value(&item, list->items + i * field->item_size, json);
}

static void write_value(const struct field *field, const void *value, json_object *parent) {
	const struct optional *number = value;
	const char *const *text = value;

	if (field->kind == NUMBER && number->known)
		json_set_u64(parent, field->key, number->value);
	else if (field->kind == SWITCH && number->known)
		json_set_bool(parent, field->key, number->value);
	else if (field->kind == TEXT && *text)
		json_set_string(parent, field->key, *text);
	else if (field->kind == OBJECT)
		write_object(field, value, parent);
	else if (field->kind == LIST)
		write_list(field, value, parent);
}

static void write_head(const struct result *result, json_object *object) {
	json_set_u64(object, "schema", RESULT_SCHEMA);
	verdict_to_json(&result->verdict, object);
}

void result_to_json(const struct result *result, json_object *object) {
	write_head(result, object);
	write_members(result_fields, result, object);
	if (result->jobs.trace)
		job_trace_to_json(result->jobs.trace,
				  result->watch.known ? JOB_WATCH_MAX_JOBS : JOB_RESULT_MAX_JOBS,
				  object);
}

json_object *result_member_to_json(const struct result *result, const char *key) {
	_cleanup_json_ json_object *object = json_object_new_object();

	if (streq(key, "jobs"))
		result_to_json(result, object);
	else
		write_head(result, object);
	for (const struct field *field = result_fields; field->key && !streq(key, "jobs"); field++)
		if (streq(key, field->key))
			write_value(field, (const char *)result + field->offset, object);
	return json_object_get(json_object_object_get(object, key));
}

static bool has_kind(json_object *json, enum kind kind) {
	static const json_type types[] = {
		[NUMBER] = json_type_int,  [SWITCH] = json_type_boolean,
		[TEXT] = json_type_string, [OBJECT] = json_type_object,
		[LIST] = json_type_array,
	};

	return json_object_is_type(json, types[kind]) &&
	       (kind != NUMBER || json_object_get_int64(json) >= 0);
}

static int parse_value(struct result *result, const struct field *field, json_object *json,
		       void *value);

static int parse_members(struct result *result, const struct field *fields, json_object *json,
			 void *object) {
	for (const struct field *field = fields; field->key; field++) {
		json_object *member = json_object_object_get(json, field->key);

		if (has_kind(member, field->kind) &&
		    parse_value(result, field, member, (char *)object + field->offset) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int parse_list(struct result *result, const struct field *field, json_object *json,
		      struct any_list *list) {
	struct field item = item_field(field);
	json_object *entry;

	list->known = true;
	JSON_FOREACH (entry, json) {
		if (list->count == (field->max_items ?: RESULT_MAX_ITEMS) ||
		    !has_kind(entry, item.kind))
			continue;

		void *value = array_push((void **)&list->items, &list->count, &list->capacity,
					 field->item_size);
		if (!value || parse_value(result, &item, entry, value) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* `json` is of the field's kind. */
static int parse_value(struct result *result, const struct field *field, json_object *json,
		       void *value) {
	const char **text = value;

	switch (field->kind) {
	case NUMBER:
	case SWITCH:
		*(struct optional *)value = KNOWN(json_object_get_uint64(json));
		return 0;
	case TEXT:
		*text = result_text(result, "%.*s", RESULT_MAX_TEXT, json_object_get_string(json));
		return *text ? 0 : -ENOMEM;
	case OBJECT:
		*(bool *)value = true;
		return parse_members(result, field->fields, json, value);
	default:
		return parse_list(result, field, json, value);
	}
}

int result_from_json(json_object *object, struct result *ret, struct error *error) {
	_cleanup_(result_done) struct result result = {0};
	struct error why;
	int r;

	if (!json_get_string(object, "verdict", NULL))
		return error_set(error, -EBADMSG,
				 "it has no key \"verdict\", in lower case, with a string");
	if (json_get_u64(object, "schema", RESULT_SCHEMA) != RESULT_SCHEMA)
		return error_set(error, -EBADMSG, "it is from a later release");
	if (verdict_add_json(&result.verdict, object) < 0 ||
	    parse_members(&result, result_fields, object, &result) < 0)
		return error_oom(error);

	r = job_trace_from_json(object, &result.jobs.trace, &why);
	if (r == -EBADMSG)
		r = verdict_add_note(&result.verdict,
				     "The kernel jobs in the result file were not used: %s.",
				     why.message);
	if (r < 0)
		return error_oom(error);
	*ret = TAKE(result, (struct result){0});
	return 0;
}
