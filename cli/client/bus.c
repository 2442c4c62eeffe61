/* SPDX-License-Identifier: MIT */
#include "cli/client/bus.h"

#include "cli/client/agent.h"
#include "common/util/text.h"

/* Any client can send us a signal of any name. */
static bool is_from_daemon(struct connection *connection, sd_bus_message *message) {
	_cleanup_message_ sd_bus_message *reply = NULL;
	const char *sender = sd_bus_message_get_sender(message) ?: "-", *owner;

	if (!streq(sender, connection->daemon) &&
	    sd_bus_call_method(connection->bus, "org.freedesktop.DBus", "/org/freedesktop/DBus",
			       "org.freedesktop.DBus", "GetNameOwner", NULL, &reply, "s",
			       BUS_NAME) >= 0 &&
	    sd_bus_message_read(reply, "s", &owner) >= 0)
		(void)snprintf(connection->daemon, sizeof(connection->daemon), "%s", owner);
	return streq(sender, connection->daemon);
}

/* We make one call at a time, so the serial number is of no interest. */
static int on_log(sd_bus_message *message, void *userdata, sd_bus_error *unused) {
	struct connection *connection = userdata;
	const char *text;
	uint32_t serial;

	if (!sd_bus_message_is_signal(message, BUS_MANAGER, "Log") ||
	    !(connection->show_log || connection->log_copy) ||
	    !is_from_daemon(connection, message) ||
	    sd_bus_message_read(message, "us", &serial, &text) < 0)
		return 0;
	if (connection->show_log)
		(void)fputs(text, stderr);
	if (connection->log_copy)
		(void)fputs(text, connection->log_copy);
	return 0;
}

int bus_connect(struct connection *connection, sd_bus_error *error) {
	if (connection->bus)
		return 0;

	int r = sd_bus_open_system(&connection->bus);
	if (r < 0)
		return sd_bus_error_setf(error, BUS_ERROR_NO_BUS,
					 "cannot connect to the system bus: %s", strerror(-r));
	r = sd_bus_add_filter(connection->bus, NULL, on_log, connection);
	return r < 0 ? sd_bus_error_set_errno(error, r) : 0;
}

void connection_done(struct connection *connection) {
	connection->bus = sd_bus_flush_close_unref(connection->bus);
}

int bus_new_call(sd_bus *bus, const char *method, sd_bus_message **ret) {
	int r = sd_bus_message_new_method_call(bus, ret, BUS_NAME, BUS_PATH, BUS_MANAGER, method);

	return r < 0 ? r : sd_bus_message_set_allow_interactive_authorization(*ret, true);
}

static int on_reply(sd_bus_message *reply, void *ret, sd_bus_error *unused) {
	*(sd_bus_message **)ret = sd_bus_message_ref(reply);
	return 0;
}

/* sd_bus_call() would hold back the log until the reply has come. */
static int await_reply(sd_bus *bus, sd_bus_message *call, sd_bus_message **ret) {
	_cleanup_(sd_bus_slot_unrefp) sd_bus_slot *slot = NULL;

	int r = sd_bus_call_async(bus, &slot, call, on_reply, ret, BUS_TIMEOUT_USEC);
	if (r < 0)
		return r;
	while (!*ret) {
		r = sd_bus_process(bus, NULL);
		if (r == 0)
			r = sd_bus_wait(bus, UINT64_MAX);
		if (r < 0 && r != -EINTR)
			return r;
	}
	return 0;
}

static int exchange(sd_bus *bus, const char *method, const struct request *request,
		    json_object **ret, sd_bus_error *error) {
	_cleanup_message_ sd_bus_message *call = NULL, *reply = NULL;

	int r = bus_new_call(bus, method, &call);
	if (r < 0)
		return r;
	if (request)
		r = streq(method, "ListCounters")
			    ? sd_bus_message_append(call, "s", request->gpu.text)
			    : bus_append_request(call, request);
	if (r < 0)
		return r;
	r = await_reply(bus, call, &reply);
	if (r < 0)
		return r;
	if (sd_bus_message_is_method_error(reply, NULL))
		return sd_bus_error_copy(error, sd_bus_message_get_error(reply));
	return bus_read_json(reply, ret);
}

int bus_try_call(struct connection *connection, const char *method, const struct request *request,
		 json_object **ret, sd_bus_error *error) {
	int r = bus_connect(connection, error);
	if (r < 0)
		return r;
	r = exchange(connection->bus, method, request, ret, error);
	if (r < 0 && !sd_bus_error_is_set(error))
		(void)sd_bus_error_set_errnof(error, r, "cannot call %s: %m", method);
	return r;
}

int bus_call(struct connection *connection, const char *method, const struct request *request,
	     json_object **ret) {
	for (;;) {
		_cleanup_bus_error_ sd_bus_error error = SD_BUS_ERROR_NULL;

		if (bus_try_call(connection, method, request, ret, &error) >= 0)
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

bool bus_offer_password(const sd_bus_error *error) {
	return sd_bus_error_has_name(error, SD_BUS_ERROR_INTERACTIVE_AUTHORIZATION_REQUIRED) &&
	       agent_start();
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
