/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/text.h"
#include "export/emit.h"
#include "export/number.h"

/* There is always room for a member with a number, at any depth. */
#define MAX_KEY 128
#define ROOM 256

void emit_flush(struct emitter *json) {
	(void)fwrite_unlocked(json->text, 1, TAKE(json->used, 0), json->out);
}

/* The text now reaches up to `end`. */
static _always_inline_ void commit(struct emitter *json, const char *end) {
	json->used = end - json->text;
	if (!json->holds || json->used > sizeof(json->text) - ROOM)
		emit_flush(json);
}

static char *put_new_line(const struct emitter *json, char *p) {
	*p++ = '\n';
	return (char *)memset(p, ' ', 2 * (size_t)json->depth) + 2 * (size_t)json->depth;
}

static char *put_key(char *p, const char *key) {
	size_t length = strlen(key);

	assert(length <= MAX_KEY);
	*p++ = '"';
	return stpcpy(mempcpy(p, key, length), "\": ");
}

/* Gives the place for the value. */
static _always_inline_ char *begin_member(struct emitter *json, const char *key) {
	char *p = json->text + json->used;
	bool follows = TAKE(json->has_member, true);

	if (follows)
		*p++ = ',';
	if (json->row_depth == 0 && json->depth > 0)
		p = put_new_line(json, p);
	else if (follows)
		*p++ = ' ';
	return key ? put_key(p, key) : p;
}

void emit_key_init(struct emit_key *key, const char *name, const char *suffix) {
	*key = (struct emit_key){0};
	key->length = snprintf(key->text, sizeof(key->text), "\"%s%s\": ", name, suffix);
	assert(key->length < sizeof(key->text));
}

void emit_key(struct emitter *json, const struct emit_key *key) {
	char *p = memcpy(begin_member(json, NULL), key->text, sizeof(key->text));

	json->has_member = false;
	commit(json, p + key->length);
}

static void open_container(struct emitter *json, const char *key, const char *brackets, bool row) {
	char *p = begin_member(json, key);

	assert(json->depth < ELEMENTSOF(json->closers));
	*p++ = brackets[0];
	commit(json, p);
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
	char *p = json->text + json->used;

	assert(json->depth > 0);
	json->depth--;
	if (json->has_member && json->row_depth == 0)
		p = put_new_line(json, p);
	if (json->row_depth > json->depth)
		json->row_depth = 0;
	*p++ = json->closers[json->depth];
	json->has_member = true;
	if (json->depth == 0)
		*p++ = '\n';
	commit(json, p);
}

/* For texts no longer than a number. */
static _always_inline_ void emit_literal(struct emitter *json, const char *key, const char *text) {
	commit(json, stpcpy(begin_member(json, key), text));
}

void emit_null(struct emitter *json, const char *key) {
	emit_literal(json, key, "null");
}

void emit_bool(struct emitter *json, const char *key, bool value) {
	if (value)
		emit_literal(json, key, "true");
	else
		emit_literal(json, key, "false");
}

void emit_u64(struct emitter *json, const char *key, uint64_t value) {
	commit(json, number_put_u64(begin_member(json, key), value));
}

void emit_i64(struct emitter *json, const char *key, int64_t value) {
	commit(json, number_put_i64(begin_member(json, key), value));
}

void emit_double(struct emitter *json, const char *key, double value) {
	if (isfinite(value))
		commit(json, number_put_double(begin_member(json, key), value));
	else
		emit_null(json, key);
}

void emit_hex(struct emitter *json, const char *key, uint64_t value) {
	char *p = begin_member(json, key);

	*p++ = '"';
	p = number_put_hex(p, value);
	*p++ = '"';
	commit(json, p);
}

/* The length of the beginning that needs neither sanitizing nor escaping. */
static size_t plain_length(const char *text) {
	const char *end = text;

	while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
		end++;
	return end - text;
}

static void emit_any_string(struct emitter *json, const char *key, const char *value) {
	_cleanup_free_ char *clean = text_dup_sanitized(value, strlen(value));

	if (!clean) {
		emit_null(json, key);
		return;
	}
	commit(json, stpcpy(begin_member(json, key), "\""));
	emit_flush(json);
	for (const char *c = clean; *c; c++) {
		if (*c == '"' || *c == '\\')
			(void)putc_unlocked('\\', json->out);
		(void)putc_unlocked(*c, json->out);
	}
	(void)putc_unlocked('"', json->out);
}

void emit_string(struct emitter *json, const char *key, const char *value) {
	size_t length = value ? plain_length(value) : 0;

	if (!value) {
		emit_null(json, key);
	} else if (value[length] != '\0' || json->used + ROOM + length > sizeof(json->text)) {
		emit_any_string(json, key, value);
	} else {
		char *p = begin_member(json, key);

		*p++ = '"';
		p = mempcpy(p, value, length);
		*p++ = '"';
		commit(json, p);
	}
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
	commit(json, stpcpy(json->text + json->used, ": "));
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
