/* SPDX-License-Identifier: MIT */
#include "cli/client/bus_values.h"

#include "common/util/text.h"

static int read_member(sd_bus_message *message, json_object *object) {
	json_object *value = NULL;
	const char *key;

	int r = sd_bus_message_enter_container(message, 'e', "sv");
	if (r < 0)
		return r;
	r = sd_bus_message_read(message, "s", &key);
	if (r < 0)
		return r;
	r = bus_read_json(message, &value);
	if (r < 0)
		return r;
	json_set(object, key, value);
	return sd_bus_message_exit_container(message);
}

static int read_item(sd_bus_message *message, json_object *array) {
	json_object *item = NULL;

	int r = bus_read_json(message, &item);
	if (r < 0)
		return r;
	json_set(array, NULL, item);
	return 0;
}

static int read_array(sd_bus_message *message, const char *contents, json_object **ret) {
	bool is_object = streq(contents, "{sv}");
	_cleanup_json_ json_object *whole =
		is_object ? json_object_new_object() : json_object_new_array();

	int r = whole ? sd_bus_message_enter_container(message, 'a', contents) : -ENOMEM;
	if (r < 0)
		return r;
	while ((r = sd_bus_message_at_end(message, false)) == 0) {
		r = is_object ? read_member(message, whole) : read_item(message, whole);
		if (r < 0)
			return r;
	}
	if (r < 0)
		return r;
	*ret = TAKE_PTR(whole);
	return sd_bus_message_exit_container(message);
}

static int read_basic(sd_bus_message *message, char type, json_object **ret) {
	union {
		const char *s;
		int b;
		uint64_t t;
		int64_t x;
		double d;
	} value;

	if (!strchr("sbtxd", type))
		return sd_bus_message_skip(message, NULL);
	int r = sd_bus_message_read_basic(message, type, &value);
	if (r < 0)
		return r;

	if (type == 'd') {
		/* json_set_double() knows how few digits to print. */
		_cleanup_json_ json_object *list = json_object_new_array();

		json_set_double(list, NULL, value.d);
		*ret = json_length(list) ? json_object_get(json_object_array_get_idx(list, 0))
					 : NULL;
		return 0;
	}
	*ret = type == 's'   ? json_object_new_string(value.s)
	       : type == 'b' ? json_object_new_boolean(value.b)
	       : type == 't' ? json_object_new_uint64(value.t)
			     : json_object_new_int64(value.x);
	return *ret ? 0 : -ENOMEM;
}

int bus_read_json(sd_bus_message *message, json_object **ret) {
	const char *contents;
	char type;

	int r = sd_bus_message_peek_type(message, &type, &contents);
	if (r <= 0)
		return r < 0 ? r : -EBADMSG;
	if (type == 'a')
		return read_array(message, contents, ret);
	if (type != 'v')
		return read_basic(message, type, ret);

	r = sd_bus_message_enter_container(message, 'v', contents);
	if (r < 0)
		return r;
	r = bus_read_json(message, ret);
	return r < 0 ? r : sd_bus_message_exit_container(message);
}
