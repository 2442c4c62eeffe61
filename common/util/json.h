/* SPDX-License-Identifier: MIT */
#pragma once

#include <json-c/json.h>

#include "common/util/error.h"

DEFINE_CLEANUP(json_object *, json_object_put)
#define _cleanup_json_ _cleanup_(json_object_putp)

/* Each of these stores a value under `key` in an object, or appends it to an array when `key` is
 * NULL. A NULL parent, left by a failed allocation, is accepted. json_set() takes over `value`,
 * where NULL means null, and returns it. */
json_object *json_set(json_object *parent, const char *key, json_object *value);
json_object *json_set_object(json_object *parent, const char *key);
json_object *json_set_array(json_object *parent, const char *key);
void json_set_bool(json_object *parent, const char *key, bool value);
void json_set_u64(json_object *parent, const char *key, uint64_t value);
void json_set_i64(json_object *parent, const char *key, int64_t value);
/* Up to 12 significant digits; null if not finite. */
void json_set_double(json_object *parent, const char *key, double value);
/* Sanitized on the way in; null if `value` is NULL. */
void json_set_string(json_object *parent, const char *key, const char *value);
void json_set_stringf(json_object *parent, const char *key, const char *format, ...) _printf_(3, 4);

/* The member `key` if `parent` has it with that type; otherwise NULL, false or `fallback`. */
json_object *json_get(json_object *parent, const char *key, json_type type);
const char *json_get_string(json_object *parent, const char *key, const char *fallback);
uint64_t json_get_u64(json_object *parent, const char *key, uint64_t fallback);
bool json_get_bool(json_object *parent, const char *key);

/* 0 for anything but an array. */
size_t json_length(json_object *array);

#define JSON_FOREACH(item, array)                                                                  \
	for (size_t item##_index = 0;                                                              \
	     item##_index < json_length(array) &&                                                  \
	     ((item) = json_object_array_get_idx(array, item##_index), true);                      \
	     item##_index++)

/* Indented text, valid until the object changes. */
const char *json_text(json_object *object);

/* Parses one whole document; a leading byte-order mark is skipped. Errors name the line. */
int json_parse(const char *text, size_t size, json_object **ret, struct error *error);
