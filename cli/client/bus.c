/* SPDX-License-Identifier: MIT */
#include "cli/client/bus.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>

#include "common/util/text.h"

int bus_connect(sd_bus **bus, sd_bus_error *error) {
	int r = *bus ? 0 : sd_bus_open_system(bus);

	if (r < 0)
		return sd_bus_error_setf(error, BUS_ERROR_NO_BUS,
					 "cannot connect to the system bus: %s", strerror(-r));
	return 0;
}

int bus_new_call(sd_bus *bus, const char *method, sd_bus_message **ret) {
	int r = sd_bus_message_new_method_call(bus, ret, BUS_NAME, BUS_PATH, BUS_MANAGER, method);

	return r < 0 ? r : sd_bus_message_set_allow_interactive_authorization(*ret, true);
}

static int append_option(sd_bus_message *message, const char *key, json_object *value) {
	/* In a container our process numbers are not the daemon's. What is no process goes by its
	 * number, for the daemon to say so. */
	_cleanup_close_ int pidfd =
		streq(key, "pid") ? pidfd_open(json_object_get_int(value), 0) : -EBADF;

	if (pidfd >= 0)
		return sd_bus_message_append(message, "{sv}", "pidfd", "h", pidfd);
	switch (json_object_get_type(value)) {
	case json_type_boolean:
		return sd_bus_message_append(message, "{sv}", key, "b",
					     json_object_get_boolean(value));
	case json_type_int:
		return sd_bus_message_append(message, "{sv}", key, "t",
					     json_object_get_uint64(value));
	default:
		return sd_bus_message_append(message, "{sv}", key, "s",
					     json_object_get_string(value));
	}
}

int bus_append_options(sd_bus_message *message, json_object *options) {
	int r = sd_bus_message_open_container(message, 'a', "{sv}");

	json_object_object_foreach (options, key, value)
		if (r >= 0)
			r = append_option(message, key, value);
	return r < 0 ? r : sd_bus_message_close_container(message);
}

static int read_member(sd_bus_message *message, json_object *object) {
	json_object *value = NULL;
	const char *key;

	int r = sd_bus_message_enter_container(message, 'e', "sv");
	if (r >= 0)
		r = sd_bus_message_read(message, "s", &key);
	if (r >= 0)
		r = bus_read_json(message, &value);
	if (r < 0)
		return r;
	json_set(object, key, value);
	return sd_bus_message_exit_container(message);
}

static int read_array(sd_bus_message *message, const char *contents, json_object **ret) {
	bool is_object = streq(contents, "{sv}");
	_cleanup_json_ json_object *whole =
		is_object ? json_object_new_object() : json_object_new_array();

	int r = whole ? sd_bus_message_enter_container(message, 'a', contents) : -ENOMEM;
	while (r >= 0 && (r = sd_bus_message_at_end(message, false)) == 0) {
		json_object *item = NULL;

		r = is_object ? read_member(message, whole) : bus_read_json(message, &item);
		if (r >= 0 && !is_object)
			json_set(whole, NULL, item);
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
	if (r >= 0)
		r = bus_read_json(message, ret);
	return r < 0 ? r : sd_bus_message_exit_container(message);
}

int bus_try_call(sd_bus **bus, const char *method, json_object *argument, json_object **ret,
		 sd_bus_error *error) {
	_cleanup_message_ sd_bus_message *call = NULL, *reply = NULL;

	int r = bus_connect(bus, error);
	if (r >= 0)
		r = bus_new_call(*bus, method, &call);
	if (r >= 0 && argument)
		r = json_object_is_type(argument, json_type_object)
			    ? bus_append_options(call, argument)
			    : sd_bus_message_append(call, "s", json_object_get_string(argument));
	if (r >= 0)
		r = sd_bus_call(*bus, call, BUS_TIMEOUT_USEC, error, &reply);
	if (r >= 0)
		r = bus_read_json(reply, ret);
	if (r < 0 && !sd_bus_error_is_set(error))
		(void)sd_bus_error_set_errnof(error, r, "cannot call %s: %m", method);
	return r;
}

int bus_call(sd_bus **bus, const char *method, json_object *argument, json_object **ret) {
	for (;;) {
		_cleanup_bus_error_ sd_bus_error error = SD_BUS_ERROR_NULL;

		if (bus_try_call(bus, method, argument, ret, &error) >= 0)
			return EXIT_DONE;
		if (!bus_offer_password(&error))
			return bus_report(&error);
	}
}

static bool is_unreachable(const sd_bus_error *error) {
	return sd_bus_error_has_names(error, BUS_ERROR_NO_BUS, SD_BUS_ERROR_SERVICE_UNKNOWN,
				      SD_BUS_ERROR_NAME_HAS_NO_OWNER) ||
	       startswith(error->name, "org.freedesktop.DBus.Error.Spawn.") ||
	       startswith(error->name, "org.freedesktop.systemd1.");
}

static void exec_agent(int ready_fd) {
	char number[16];
	sigset_t none;

	(void)sigemptyset(&none);
	(void)sigprocmask(SIG_SETMASK, &none, NULL);
	(void)prctl(PR_SET_PDEATHSIG, SIGTERM);
	(void)snprintf(number, sizeof(number), "%d", dup(ready_fd));
	(void)execlp("pkttyagent", "pkttyagent", "--notify-fd", number, "--fallback", NULL);
	_exit(EXIT_FAILED);
}

bool bus_offer_password(const sd_bus_error *error) {
	static bool offered;
	int ready[2];
	char byte;

	if (offered || !isatty(STDIN_FILENO) ||
	    !sd_bus_error_has_name(error, SD_BUS_ERROR_INTERACTIVE_AUTHORIZATION_REQUIRED) ||
	    pipe2(ready, O_CLOEXEC) < 0)
		return false;
	offered = true;

	if (fork() == 0)
		exec_agent(ready[1]);
	(void)safe_close(ready[1]);
	/* The agent closes its end once it has registered. */
	bool registered = read(ready[0], &byte, 1) == 0;
	(void)safe_close(ready[0]);
	return registered;
}

int bus_report(const sd_bus_error *error) {
	const char *message = error->message ?: error->name, *dot = strrchr(error->name, '.');
	const char *name = dot ? dot + 1 : error->name;

	if (sd_bus_error_has_name(error, SD_BUS_ERROR_SERVICE_UNKNOWN))
		return cli_fail_as("Unreachable",
				   "the sqttd service is not installed or not running; "
				   "'sqttctl doctor' says more");
	if (is_unreachable(error))
		return cli_fail_as("Unreachable", "cannot reach sqttd: %s", message);
	if (sd_bus_error_has_names(error, SD_BUS_ERROR_NO_REPLY, SD_BUS_ERROR_DISCONNECTED))
		return cli_fail("sqttd did not answer: %s", message);

	(void)cli_fail_as(name, "%s", message);
	if (sd_bus_error_has_names(error, SD_BUS_ERROR_ACCESS_DENIED,
				   SD_BUS_ERROR_INTERACTIVE_AUTHORIZATION_REQUIRED))
		return EXIT_NOT_AUTHORISED;
	return sd_bus_error_has_name(error, SD_BUS_ERROR_INVALID_ARGS) ? EXIT_USAGE : EXIT_FAILED;
}
