/* SPDX-License-Identifier: MIT */
#include "lib/bus.h"

#include <sys/pidfd.h>

#include "common/util/text.h"

static int append_option(sd_bus_message *message, const char *key, struct option_value value) {
	/* In a container our process numbers are not the daemon's. What is no process goes by its
	 * number, for the daemon to say so. */
	_cleanup_close_ int pidfd = streq(key, "pid") ? pidfd_open((pid_t)value.number, 0) : -EBADF;

	if (pidfd >= 0)
		return sd_bus_message_append(message, "{sv}", "pidfd", "h", pidfd);
	switch (value.type) {
	case VALUE_SWITCH:
		return sd_bus_message_append(message, "{sv}", key, "b", (int)value.number);
	case VALUE_DESCRIPTOR:
		return sd_bus_message_append(message, "{sv}", key, "h", (int)value.number);
	case VALUE_NUMBER:
		return sd_bus_message_append(message, "{sv}", key, "x", value.number);
	default:
		return sd_bus_message_append(message, "{sv}", key, "s", value.text);
	}
}

int bus_append_request(sd_bus_message *message, const struct request *request) {
	char buffer[REQUEST_MAX_TEXT + 1];

	int r = sd_bus_message_open_container(message, 'a', "{sv}");
	if (r < 0)
		return r;
	FOREACH_ARRAY (option, request_options, n_request_options) {
		if (!request_names(request, option->offset))
			continue;
		r = append_option(message, option->key, request_load(request, option, buffer));
		if (r < 0)
			return r;
	}
	return sd_bus_message_close_container(message);
}
