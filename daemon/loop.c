/* SPDX-License-Identifier: MIT */
#include <poll.h>

#include "common/util/io.h"
#include "daemon/loop.h"

/* A flood of calls must not starve workers and timers. What is left makes the timeout 0. */
#define MESSAGES_PER_TURN 32

static struct timeval to_timeval(uint64_t ns) {
	uint64_t usec = DIV_ROUND_UP(ns, NSEC_PER_USEC);

	return (struct timeval){(time_t)(usec / 1000000), (suseconds_t)(usec % 1000000)};
}

void timer_set(struct event *timer, uint64_t ns) {
	struct timeval delay = to_timeval(ns);

	(void)evtimer_add(timer, &delay);
}

static void on_bus(evutil_socket_t fd, short what, void *userdata) {
	struct loop *loop = userdata;
	int r = 1;

	for (unsigned i = 0; i < MESSAGES_PER_TURN && r > 0; i++)
		r = sd_bus_process(loop->bus, NULL);
	if (r < 0)
		loop->bus_lost = true;
}

/* What the bus waits for changes with every message, sent or received. */
static void watch_bus(struct loop *loop) {
	int fd = sd_bus_get_fd(loop->bus), events = sd_bus_get_events(loop->bus);
	uint64_t now = now_ns(CLOCK_MONOTONIC), until_usec;
	struct timeval timeout = {0};

	if (fd < 0 || events < 0 || sd_bus_get_timeout(loop->bus, &until_usec) < 0) {
		loop->bus_lost = true;
		return;
	}
	if (until_usec != UINT64_MAX && until_usec * NSEC_PER_USEC > now)
		timeout = to_timeval(until_usec * NSEC_PER_USEC - now);

	(void)event_assign(
		loop->bus_event, loop->base, fd,
		(short)((events & POLLIN ? EV_READ : 0) | (events & POLLOUT ? EV_WRITE : 0)),
		on_bus, loop);
	if (event_add(loop->bus_event, until_usec == UINT64_MAX ? NULL : &timeout) < 0)
		loop->bus_lost = true;
}

int loop_turn(struct loop *loop) {
	int r;

	if (!loop->bus_lost) {
		watch_bus(loop);
		if (loop->bus_lost)
			return 0;
	}
	r = event_base_loop(loop->base, EVLOOP_ONCE);
	(void)event_del(loop->bus_event);
	return r < 0 ? -EIO : 0;
}

int loop_init(struct loop *loop, struct error *error) {
	int r;

	loop->base = event_base_new();
	loop->bus_event = loop->base ? event_new(loop->base, -1, 0, on_bus, loop) : NULL;
	if (!loop->bus_event)
		return error_oom(error);
	r = sd_bus_open_system(&loop->bus);
	return r < 0 ? error_errno(error, r, "cannot connect to the system bus") : 0;
}

void loop_done(struct loop *loop) {
	event_freep(&loop->bus_event);
	sd_bus_flush_close_unref(loop->bus);
	if (loop->base)
		event_base_free(loop->base);
}

int bus_new_private_signal(sd_bus_message *call, const char *member, sd_bus_message **ret) {
	int r = sd_bus_message_new_signal(sd_bus_message_get_bus(call), ret, MANAGER_PATH,
					  MANAGER_INTERFACE, member);

	return r < 0 ? r : sd_bus_message_set_destination(*ret, sd_bus_message_get_sender(call));
}
