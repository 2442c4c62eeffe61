/* SPDX-License-Identifier: MIT */
#include "daemon/values.h"
#include "daemon/failure.h"

static int append_variant(sd_bus_message *message, json_object *value);

static int append_member(sd_bus_message *message, const char *key, json_object *value) {
	int r;

	r = sd_bus_message_open_container(message, 'e', "sv");
	if (r < 0)
		return r;
	r = sd_bus_message_append(message, "s", key);
	if (r < 0)
		return r;
	r = append_variant(message, value);
	return r < 0 ? r : sd_bus_message_close_container(message);
}

static int append_object(sd_bus_message *message, json_object *object) {
	int r;

	if (!json_object_is_type(object, json_type_object))
		return -EINVAL;
	r = sd_bus_message_open_container(message, 'a', "{sv}");
	if (r < 0)
		return r;
	json_object_object_foreach (object, key, value) {
		r = value ? append_member(message, key, value) : 0;
		if (r < 0)
			return r;
	}
	return sd_bus_message_close_container(message);
}

static int append_array(sd_bus_message *message, json_object *array, const char *signature,
			int (*append)(sd_bus_message *, json_object *)) {
	int r = sd_bus_message_open_container(message, 'a', signature);
	json_object *item;

	if (r < 0)
		return r;
	JSON_FOREACH (item, array) {
		r = item ? append(message, item) : 0;
		if (r < 0)
			return r;
	}
	return sd_bus_message_close_container(message);
}

static int append_variant(sd_bus_message *message, json_object *value) {
	bool object = json_object_is_type(value, json_type_object);
	int r;

	switch (json_object_get_type(value)) {
	case json_type_boolean:
		return sd_bus_message_append(message, "v", "b", json_object_get_boolean(value));
	case json_type_double:
		return sd_bus_message_append(message, "v", "d", json_object_get_double(value));
	case json_type_string:
		return sd_bus_message_append(message, "v", "s", json_object_get_string(value));
	case json_type_int:
		if (json_object_get_int64(value) < 0)
			return sd_bus_message_append(message, "v", "x",
						     json_object_get_int64(value));
		return sd_bus_message_append(message, "v", "t", json_object_get_uint64(value));
	default:
		r = sd_bus_message_open_container(message, 'v', object ? "a{sv}" : "av");
		if (r < 0)
			return r;
		r = object ? append_object(message, value)
			   : append_array(message, value, "v", append_variant);
		return r < 0 ? r : sd_bus_message_close_container(message);
	}
}

int values_append(sd_bus_message *message, json_object *answer) {
	if (json_object_is_type(answer, json_type_array))
		return append_array(message, answer, "a{sv}", append_object);
	return append_object(message, answer);
}

static int read_value(sd_bus_message *message, struct option_value *ret) {
	union {
		uint8_t y;
		int16_t n;
		uint16_t q;
		int32_t i;
		uint32_t u;
		int64_t x;
		const char *s;
	} raw;
	const char *signature;
	int r;

	r = sd_bus_message_peek_type(message, NULL, &signature);
	if (r < 0)
		return r;
	*ret = (struct option_value){VALUE_OTHER};
	if (!strchr("ynqiuxtsbh", signature[0]))
		return 0;
	r = sd_bus_message_read(message, "v", signature, &raw);
	if (r < 0)
		return r;

	switch (signature[0]) {
	case 's':
		*ret = (struct option_value){VALUE_TEXT, .text = raw.s};
		return 0;
	case 'b':
		*ret = (struct option_value){VALUE_SWITCH, raw.i};
		return 0;
	case 'h':
		*ret = (struct option_value){VALUE_DESCRIPTOR, raw.i};
		return 0;
	default:
		ret->type = VALUE_NUMBER;
		ret->number = signature[0] == 'y'   ? raw.y
			      : signature[0] == 'n' ? raw.n
			      : signature[0] == 'q' ? raw.q
			      : signature[0] == 'i' ? (int64_t)raw.i
			      : signature[0] == 'u' ? (int64_t)raw.u
						    : raw.x;
		return 0;
	}
}

static int cannot_read(int code, struct error *error) {
	/* The bus lets these through, and sd-bus refuses them. */
	if (code == -EBADMSG)
		return error_set(error, FAILURE_INVALID, "an option holds a Unicode noncharacter");
	return error_errno(error, code, "cannot read the options");
}

static int read_option(sd_bus_message *message, const char **ret_key, struct option_value *ret) {
	int r = sd_bus_message_read(message, "s", ret_key);

	return r < 0 ? r : read_value(message, ret);
}

int values_read_options(sd_bus_message *message, enum option_use use, struct request *request,
			struct error *error) {
	int r = sd_bus_message_enter_container(message, 'a', "{sv}");

	if (r < 0)
		return cannot_read(r, error);
	while ((r = sd_bus_message_enter_container(message, 'e', "sv")) > 0) {
		struct option_value value;
		const char *key;

		r = read_option(message, &key, &value);
		if (r < 0)
			break;
		r = request_set(request, use, key, &value, error);
		if (r < 0)
			return r;
		r = sd_bus_message_exit_container(message);
		if (r < 0)
			break;
	}
	return r < 0 ? cannot_read(r, error) : 0;
}
