/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>

#include "daemon/failure.h"
#include "daemon/polkit.h"

#define AUTHORITY                                                                                  \
	"org.freedesktop.PolicyKit1", "/org/freedesktop/PolicyKit1/Authority",                     \
		"org.freedesktop.PolicyKit1.Authority"
#define ALLOW_USER_INTERACTION 1U
#define PROMPT_TIMEOUT_USEC (UINT64_C(300) * 1000000)

static const char *action_name(enum permission permission) {
	return permission == PERMISSION_ANY ? "org.sqttd.trace-any" : "org.sqttd.trace-own";
}

static int read_answer(sd_bus_message *reply, const char *action, struct error *error) {
	const sd_bus_error *failure = sd_bus_message_get_error(reply);
	int authorised, challenge;

	if (sd_bus_error_has_names(failure, SD_BUS_ERROR_SERVICE_UNKNOWN,
				   SD_BUS_ERROR_NAME_HAS_NO_OWNER))
		return error_set(error, FAILURE_DENIED,
				 "not authorised: polkit is not running, so only root may trace");
	if (failure)
		return error_set(error, FAILURE_DENIED,
				 "not authorised: polkit gave no answer on %s: %s", action,
				 failure->message ?: failure->name);

	if (sd_bus_message_enter_container(reply, 'r', "bba{ss}") <= 0 ||
	    sd_bus_message_read(reply, "bb", &authorised, &challenge) <= 0)
		return error_set(error, FAILURE_DENIED,
				 "not authorised: polkit's answer is garbled");
	if (authorised)
		return 0;
	if (challenge)
		return error_set(error, FAILURE_NEEDS_PROMPT,
				 "not authorised: polkit wants a password for %s", action);
	return error_set(error, FAILURE_DENIED, "not authorised: polkit refuses %s", action);
}

static int on_reply(sd_bus_message *reply, void *userdata, sd_bus_error *ret_error) {
	struct polkit_query *query = userdata;
	struct error error = {0};
	int code = read_answer(reply, action_name(query->permission), &error);

	query->slot = sd_bus_slot_unref(query->slot);
	query->answered(query->userdata, code, &error);
	return 0;
}

int polkit_ask(struct polkit_query *query, sd_bus_message *call, bool may_prompt,
	       struct error *error) {
	_cleanup_(sd_bus_message_unrefp) sd_bus_message *question = NULL;
	sd_bus *bus = sd_bus_message_get_bus(call);
	bool prompt = may_prompt && sd_bus_message_get_allow_interactive_authorization(call) > 0;
	static uint64_t serial;
	int r;

	(void)snprintf(query->id, sizeof(query->id), "%" PRIu64, ++serial);
	r = sd_bus_message_new_method_call(bus, &question, AUTHORITY, "CheckAuthorization");
	if (r < 0)
		return error_errno(error, r, "cannot ask polkit");
	r = sd_bus_message_append(question, "(sa{sv})sa{ss}us", "system-bus-name", 1, "name", "s",
				  sd_bus_message_get_sender(call), action_name(query->permission),
				  0, prompt ? ALLOW_USER_INTERACTION : 0, query->id);
	if (r < 0)
		return error_errno(error, r, "cannot ask polkit");
	r = sd_bus_call_async(bus, &query->slot, question, on_reply, query,
			      prompt ? PROMPT_TIMEOUT_USEC : 0);
	return r < 0 ? error_errno(error, r, "cannot ask polkit") : 0;
}

void polkit_cancel(struct polkit_query *query) {
	if (!query->slot)
		return;
	(void)sd_bus_call_method_async(sd_bus_slot_get_bus(query->slot), NULL, AUTHORITY,
				       "CancelCheckAuthorization", NULL, NULL, "s", query->id);
	query->slot = sd_bus_slot_unref(query->slot);
}
