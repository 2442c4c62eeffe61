/* SPDX-License-Identifier: MIT */
#pragma once

/* sd-bus under libevent. */

#include <event2/event.h>
#include <systemd/sd-bus.h>

#include "common/util/error.h"

#define BUS_NAME "org.sqttd.Tracer1"
#define MANAGER_PATH "/org/sqttd/Tracer1"
#define MANAGER_INTERFACE BUS_NAME ".Manager"
#define JOBS_PATH MANAGER_PATH "/job"
#define JOB_INTERFACE BUS_NAME ".Job"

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

/* A signal of the manager's that only the sender of `call` receives. */
int bus_new_private_signal(sd_bus_message *call, const char *member, sd_bus_message **ret);
