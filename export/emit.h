/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "common/util/json.h"

/* Writes JSON as it goes, for documents too long to hold as a tree. Start with {.out = stream};
 * write errors are left in the stream. A key is plain ASCII, or NULL in an array and at the top. */
struct emitter {
	FILE *out;
	char closers[16];
	unsigned depth;
	unsigned row_depth; /* of the open row, or 0 */
	bool has_member;
	/* Text gathers here. Unless it `holds`, all is in the stream after each call. */
	bool holds;
	size_t used;
	char text[4096];
};

/* A key as it is written within a row, for those that are written very often. */
struct emit_key {
	char text[48];
	size_t length;
};

void emit_key_init(struct emit_key *key, const char *name, const char *suffix);
/* The value follows, with a NULL key. */
void emit_key(struct emitter *json, const struct emit_key *key);

/* Has `write` add the items of an array for the indices below `count`, none or one for each. If
 * they are many, it is called on several threads. */
void emit_items(struct emitter *json, size_t count,
		void (*write)(const void *userdata, struct emitter *json, size_t index),
		const void *userdata);
void emit_flush(struct emitter *json);

void emit_object(struct emitter *json, const char *key);
void emit_array(struct emitter *json, const char *key);
/* An object and an array that stay on one line, with all that they hold. */
void emit_row(struct emitter *json, const char *key);
void emit_list(struct emitter *json, const char *key);
/* Closes the innermost of the four above. */
void emit_end(struct emitter *json);

void emit_null(struct emitter *json, const char *key);
void emit_bool(struct emitter *json, const char *key, bool value);
void emit_u64(struct emitter *json, const char *key, uint64_t value);
void emit_i64(struct emitter *json, const char *key, int64_t value);
/* Null if not finite. */
void emit_double(struct emitter *json, const char *key, double value);
/* A "0x" string. */
void emit_hex(struct emitter *json, const char *key, uint64_t value);
/* Sanitized on the way out; null if `value` is NULL. */
void emit_string(struct emitter *json, const char *key, const char *value);
/* [x, y, z], or null if it is not known. */
void emit_triple(struct emitter *json, const char *key, bool known, uint32_t x, uint32_t y,
		 uint32_t z);
/* Within a row, a key that may be any text. The value follows, with a NULL key. */
void emit_name(struct emitter *json, const char *name);
/* A json-c value, on one line; null if `value` is NULL. */
void emit_tree(struct emitter *json, const char *key, json_object *value);

/* emit_u64(), emit_hex() and so on for a value that is known, otherwise null. */
#define EMIT_IF(known, emit, json, key, value)                                                     \
	((known) ? emit(json, key, value) : emit_null(json, key))
