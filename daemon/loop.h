/* SPDX-License-Identifier: MIT */
#pragma once

/* sd-bus under libevent. */

#include <event2/event.h>
#include <systemd/sd-bus.h>

#include "common/util/error.h"

DEFINE_CLEANUP(struct event *, event_free)

struct loop {
	struct event_base *base;
	sd_bus *bus;
	struct event *bus_event;
	bool bus_lost;
};

/* Connects to the system bus. */
int loop_init(struct loop *loop, struct error *error);
void loop_done(struct loop *loop);

/* Waits until something happens, and handles it. */
int loop_turn(struct loop *loop);

/* Sets a timer to fire once, `ns` from now. */
void timer_set(struct event *timer, uint64_t ns);
