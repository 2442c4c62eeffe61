/* SPDX-License-Identifier: MIT */
/* A stand-in for polkitd: sqttd-sim-polkit POLICY DELAY_MS. Each answer is logged on stderr. */
#include "sim/polkit.h"

#include <fnmatch.h>
#include <systemd/sd-bus.h>
#include <time.h>

#include "sim/util.h"

#define ALLOW_USER_INTERACTION 1u

struct authority {
	sd_event *loop;
	enum polkit_policy policy;
	unsigned delay_ms;
};

static bool is_allowed(enum polkit_policy policy, const char *action, bool interactive) {
	switch (policy) {
	case POLKIT_ALLOW:
		return true;
	case POLKIT_DENY_ANY:
		return fnmatch("*-any", action, 0) != 0;
	case POLKIT_DENY_OWN:
		return fnmatch("*-own", action, 0) != 0;
	case POLKIT_CHALLENGE:
		return interactive;
	default:
		return false;
	}
}

static int send_reply(sd_event_source *timer, uint64_t now, void *reply) {
	(void)sd_bus_message_send(reply);
	sd_bus_message_unref(reply);
	sd_event_source_unref(timer);
	return 0;
}

static int check_authorization(sd_bus_message *call, void *userdata, sd_bus_error *error) {
	_cleanup_(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	const struct authority *authority = userdata;
	sd_event_source *timer;
	const char *action;
	uint32_t flags;
	bool allowed;
	int r;

	r = sd_bus_message_skip(call, "(sa{sv})");
	if (r < 0)
		return r;
	r = sd_bus_message_read(call, "s", &action);
	if (r < 0)
		return r;
	r = sd_bus_message_skip(call, "a{ss}");
	if (r < 0)
		return r;
	r = sd_bus_message_read(call, "u", &flags);
	if (r < 0)
		return r;
	allowed = is_allowed(authority->policy, action, flags & ALLOW_USER_INTERACTION);
	say(0, "%s: %s", action, allowed ? "allowed" : "refused");

	r = sd_bus_message_new_method_return(call, &reply);
	if (r < 0)
		return r;
	r = sd_bus_message_append(reply, "(bba{ss})", allowed,
				  !allowed && authority->policy == POLKIT_CHALLENGE, 0);
	if (r < 0)
		return r;
	r = sd_event_add_time_relative(authority->loop, &timer, CLOCK_MONOTONIC,
				       authority->delay_ms * UINT64_C(1000), 1, send_reply, reply);
	if (r < 0)
		return r;
	sd_bus_message_ref(reply);
	return 1;
}

static int cancel_check(sd_bus_message *call, void *userdata, sd_bus_error *error) {
	return sd_bus_reply_method_return(call, "");
}

static const sd_bus_vtable vtable[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_METHOD("CheckAuthorization", "(sa{sv})sa{ss}us", "(bba{ss})", check_authorization,
		      SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD("CancelCheckAuthorization", "s", "", cancel_check,
		      SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_VTABLE_END,
};

static int serve(struct authority *authority) {
	_cleanup_(sd_event_unrefp) sd_event *loop = NULL;
	_cleanup_(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
	int r = sd_event_new(&loop);

	if (r < 0)
		return r;
	authority->loop = loop;
	r = sd_bus_open_system(&bus);
	if (r < 0)
		return r;
	r = sd_bus_add_object_vtable(bus, NULL, "/org/freedesktop/PolicyKit1/Authority",
				     POLKIT_NAME ".Authority", vtable, authority);
	if (r < 0)
		return r;
	r = sd_bus_request_name(bus, POLKIT_NAME, 0);
	if (r < 0)
		return r;
	r = sd_bus_attach_event(bus, loop, 0);
	return r < 0 ? r : sd_event_loop(loop);
}

int main(int argc, char **argv) {
	struct authority authority = {};
	int r = argc == 3 ? find_name(polkit_policy_names, POLKIT_POLICY_COUNT, argv[1]) : -EINVAL;

	if (r < 0 || parse_number(argv[2], POLKIT_MAX_DELAY_MS, &authority.delay_ms) < 0)
		return say(2, "this program is started by sqttd-sim");
	authority.policy = r;
	r = serve(&authority);
	return r < 0 ? say(1, "cannot serve on the bus: %s", strerror(-r)) : 0;
}
