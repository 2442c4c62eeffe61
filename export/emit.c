/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/text.h"
#include "export/emit.h"
#include "export/number.h"

static void put(struct emitter *json, const char *text, size_t length) {
	(void)fwrite_unlocked(text, 1, length, json->out);
}

static void put_char(struct emitter *json, char c) {
	(void)putc_unlocked(c, json->out);
}

static void new_line(struct emitter *json) {
	put_char(json, '\n');
	for (unsigned i = 0; i < 2 * json->depth; i++)
		put_char(json, ' ');
}

static void begin_member(struct emitter *json, const char *key) {
	if (json->has_member)
		put_char(json, ',');
	if (json->depth > 0 && json->row_depth == 0)
		new_line(json);
	else if (json->has_member)
		put_char(json, ' ');
	json->has_member = true;

	if (key) {
		put_char(json, '"');
		put(json, key, strlen(key));
		put_char(json, '"');
		put_char(json, ':');
		put_char(json, ' ');
	}
}

static void open_container(struct emitter *json, const char *key, const char *brackets, bool row) {
	assert(json->depth < ELEMENTSOF(json->closers));

	begin_member(json, key);
	put_char(json, brackets[0]);
	json->closers[json->depth++] = brackets[1];
	json->has_member = false;
	if (row && json->row_depth == 0)
		json->row_depth = json->depth;
}

void emit_object(struct emitter *json, const char *key) {
	open_container(json, key, "{}", false);
}

void emit_array(struct emitter *json, const char *key) {
	open_container(json, key, "[]", false);
}

void emit_row(struct emitter *json, const char *key) {
	open_container(json, key, "{}", true);
}

void emit_list(struct emitter *json, const char *key) {
	open_container(json, key, "[]", true);
}

void emit_end(struct emitter *json) {
	assert(json->depth > 0);

	json->depth--;
	if (json->has_member && json->row_depth == 0)
		new_line(json);
	if (json->row_depth > json->depth)
		json->row_depth = 0;
	put_char(json, json->closers[json->depth]);
	json->has_member = true;
	if (json->depth == 0)
		put_char(json, '\n');
}

static void emit_span(struct emitter *json, const char *key, const char *start, const char *end) {
	begin_member(json, key);
	put(json, start, (size_t)(end - start));
}

static void emit_literal(struct emitter *json, const char *key, const char *text) {
	emit_span(json, key, text, text + strlen(text));
}

void emit_null(struct emitter *json, const char *key) {
	emit_literal(json, key, "null");
}

void emit_bool(struct emitter *json, const char *key, bool value) {
	emit_literal(json, key, value ? "true" : "false");
}

void emit_u64(struct emitter *json, const char *key, uint64_t value) {
	char text[NUMBER_SIZE];

	emit_span(json, key, text, number_put_u64(text, value));
}

void emit_i64(struct emitter *json, const char *key, int64_t value) {
	char text[NUMBER_SIZE];

	emit_span(json, key, text, number_put_i64(text, value));
}

void emit_double(struct emitter *json, const char *key, double value) {
	char text[NUMBER_SIZE];

	if (isfinite(value))
		emit_span(json, key, text, number_put_double(text, value));
	else
		emit_null(json, key);
}

void emit_hex(struct emitter *json, const char *key, uint64_t value) {
	char text[1 + NUMBER_SIZE] = "\"", *end = number_put_hex(text + 1, value);

	*end++ = '"';
	emit_span(json, key, text, end);
}

static bool is_printable_ascii(const char *text) {
	while (*text >= ' ' && *text <= '~')
		text++;
	return *text == '\0';
}

void emit_string(struct emitter *json, const char *key, const char *value) {
	_cleanup_free_ char *clean = NULL;

	if (value && !is_printable_ascii(value))
		value = clean = text_dup_sanitized(value, strlen(value));
	if (!value) {
		emit_null(json, key);
		return;
	}

	begin_member(json, key);
	put_char(json, '"');
	for (; *value; value++) {
		if (*value == '"' || *value == '\\')
			put_char(json, '\\');
		put_char(json, *value);
	}
	put_char(json, '"');
}

void emit_triple(struct emitter *json, const char *key, bool known, uint32_t x, uint32_t y,
		 uint32_t z) {
	if (!known) {
		emit_null(json, key);
		return;
	}
	emit_list(json, key);
	emit_u64(json, NULL, x);
	emit_u64(json, NULL, y);
	emit_u64(json, NULL, z);
	emit_end(json);
}

void emit_name(struct emitter *json, const char *name) {
	emit_string(json, NULL, name);
	put(json, ": ", 2);
	json->has_member = false;
}

static void emit_members(struct emitter *json, json_object *object) {
	json_object_object_foreach (object, name, member) {
		emit_name(json, name);
		emit_tree(json, NULL, member);
	}
}

void emit_tree(struct emitter *json, const char *key, json_object *value) {
	json_object *item;
	json_type type = json_object_get_type(value);

	if (json->depth == ELEMENTSOF(json->closers))
		type = json_type_null;

	switch (type) {
	case json_type_object:
		emit_row(json, key);
		emit_members(json, value);
		emit_end(json);
		break;
	case json_type_array:
		emit_list(json, key);
		JSON_FOREACH (item, value)
			emit_tree(json, NULL, item);
		emit_end(json);
		break;
	case json_type_string:
		emit_string(json, key, json_object_get_string(value));
		break;
	case json_type_double:
		emit_double(json, key, json_object_get_double(value));
		break;
	case json_type_null:
		emit_null(json, key);
		break;
	default:
		emit_literal(json, key, json_object_to_json_string(value));
	}
}
