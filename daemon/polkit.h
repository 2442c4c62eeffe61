/* SPDX-License-Identifier: MIT */
#pragma once

#include <systemd/sd-bus.h>

#include "daemon/channel.h"

/* One question to polkit about the sender of a call. Zeroed, there is none. */
struct polkit_query {
	sd_bus_slot *slot;
	enum permission permission;
	char id[24];
	/* `code` is 0, FAILURE_DENIED or FAILURE_NEEDS_PROMPT. Without polkit, all is denied. */
	void (*answered)(void *userdata, int code, const struct error *error);
	void *userdata;
};

/* Set `permission`, `answered` and `userdata` first. */
int polkit_ask(struct polkit_query *query, sd_bus_message *call, bool may_prompt,
	       struct error *error);

/* Withdraws the question, if it is open, and with it the password prompt. */
void polkit_cancel(struct polkit_query *query);
