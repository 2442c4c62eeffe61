/* SPDX-License-Identifier: MIT */
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/util/json.h"
#include "common/util/text.h"

DEFINE_CLEANUP(json_tokener *, json_tokener_free)

json_object *json_set(json_object *parent, const char *key, json_object *value) {
	if (parent && (key ? json_object_object_add(parent, key, value)
			   : json_object_array_add(parent, value)) == 0)
		return value;
	json_object_put(value);
	return NULL;
}

json_object *json_set_object(json_object *parent, const char *key) {
	return json_set(parent, key, json_object_new_object());
}

json_object *json_set_array(json_object *parent, const char *key) {
	return json_set(parent, key, json_object_new_array());
}

void json_set_bool(json_object *parent, const char *key, bool value) {
	json_set(parent, key, json_object_new_boolean(value));
}

void json_set_u64(json_object *parent, const char *key, uint64_t value) {
	json_set(parent, key, json_object_new_uint64(value));
}

void json_set_i64(json_object *parent, const char *key, int64_t value) {
	json_set(parent, key, json_object_new_int64(value));
}

void json_set_double(json_object *parent, const char *key, double value) {
	char text[32];

	(void)snprintf(text, sizeof(text), "%.12g", value);
	json_set(parent, key, isfinite(value) ? json_object_new_double_s(value, text) : NULL);
}

void json_set_string(json_object *parent, const char *key, const char *value) {
	_cleanup_free_ char *clean = value ? text_dup_sanitized(value, SIZE_MAX / 2) : NULL;

	json_set(parent, key, clean ? json_object_new_string(clean) : NULL);
}

void json_set_stringf(json_object *parent, const char *key, const char *format, ...) {
	_cleanup_free_ char *text = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	json_set_string(parent, key, text);
}

json_object *json_get(json_object *parent, const char *key, json_type type) {
	json_object *value = NULL;

	(void)json_object_object_get_ex(parent, key, &value);
	return json_object_is_type(value, type) ? value : NULL;
}

const char *json_get_string(json_object *parent, const char *key, const char *fallback) {
	json_object *value = json_get(parent, key, json_type_string);

	return value ? json_object_get_string(value) : fallback;
}

uint64_t json_get_u64(json_object *parent, const char *key, uint64_t fallback) {
	json_object *value = json_get(parent, key, json_type_int);

	return value ? json_object_get_uint64(value) : fallback;
}

bool json_get_bool(json_object *parent, const char *key) {
	return json_object_get_boolean(json_get(parent, key, json_type_boolean));
}

size_t json_length(json_object *array) {
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

const char *json_text(json_object *object) {
	return json_object_to_json_string_ext(object, JSON_C_TO_STRING_PRETTY |
							      JSON_C_TO_STRING_SPACED |
							      JSON_C_TO_STRING_NOSLASHESCAPE);
}

int json_parse(const char *text, size_t size, json_object **ret, struct error *error) {
	_cleanup_(json_tokener_freep) json_tokener *tokener = json_tokener_new();
	size_t start = size >= 3 ? (size_t)(skip_byte_order_mark(text) - text) : 0;

	if (!tokener)
		return error_oom(error);
	if (size > INT_MAX)
		return error_set(error, -EFBIG, "JSON text of 2 GiB or more");
	if (memchr(text, '\0', size))
		return error_set(error, -EBADMSG, "not UTF-8 text (saved as UTF-16?)");

	_cleanup_json_ json_object *object =
		json_tokener_parse_ex(tokener, text + start, (int)(size - start));
	enum json_tokener_error status = json_tokener_get_error(tokener);
	size_t end = start + json_tokener_get_parse_end(tokener), line = 1;

	if (status == json_tokener_success && end == size) {
		*ret = TAKE_PTR(object);
		return 0;
	}
	for (size_t i = 0; i < end; i++)
		line += text[i] == '\n';
	return error_set(error, -EBADMSG, "line %zu: %s", line,
			 status == json_tokener_success    ? "text after the end of the JSON"
			 : status == json_tokener_continue ? "the JSON ends early"
							   : json_tokener_error_desc(status));
}
