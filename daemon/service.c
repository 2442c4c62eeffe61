/* SPDX-License-Identifier: MIT */
#include <signal.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

#include "daemon/call.h"
#include "daemon/interface.h"
#include "daemon/recordings.h"

static void stop(struct service *service) {
	if (service->state == SERVICE_STOPPING)
		return;
	service->state = SERVICE_STOPPING;
	(void)sd_notify(false, "STOPPING=1");
	calls_cancel_all(service, "the service is stopping");
}

static void on_signal(evutil_socket_t number, short what, void *userdata) {
	stop(userdata);
}

static void on_watchdog(evutil_socket_t fd, short what, void *userdata) {
	(void)sd_notify(false, "WATCHDOG=1");
}

static int on_name_released(sd_bus_message *reply, void *userdata, sd_bus_error *ret_error) {
	struct service *service = userdata;

	if (service->state == SERVICE_RETIRING)
		service->state = SERVICE_RETIRED;
	return 0;
}

/* The bus answers after it has delivered every call that was addressed to the name, and holds later
 * ones for the next daemon. */
static void on_idle(evutil_socket_t fd, short what, void *userdata) {
	struct service *service = userdata;

	if (service->state != SERVICE_RUNNING || !LIST_EMPTY(&service->calls))
		return;
	service->state = SERVICE_RETIRING;
	(void)sd_notify(false, "STOPPING=1");
	if (sd_bus_release_name_async(service->loop.bus, NULL, BUS_NAME, on_name_released,
				      service) < 0)
		service->state = SERVICE_RETIRED;
}

static int add_events(struct service *service, bool idle_exit) {
	static const int numbers[ELEMENTSOF(service->signals)] = {SIGTERM, SIGINT, SIGHUP};
	struct event_base *base = service->loop.base;
	uint64_t watchdog_usec;

	for (size_t i = 0; i < ELEMENTSOF(numbers); i++) {
		service->signals[i] = evsignal_new(base, numbers[i], on_signal, service);
		if (!service->signals[i] || evsignal_add(service->signals[i], NULL) < 0)
			return -ENOMEM;
	}
	if (sd_watchdog_enabled(false, &watchdog_usec) > 0) {
		service->watchdog = event_new(base, -1, EV_PERSIST, on_watchdog, NULL);
		if (!service->watchdog)
			return -ENOMEM;
		timer_set(service->watchdog, watchdog_usec * NSEC_PER_USEC / 2);
	}
	if (idle_exit) {
		service->idle = evtimer_new(base, on_idle, service);
		if (!service->idle)
			return -ENOMEM;
	}
	return 0;
}

/* A call holds every descriptor that came with it, up to 253, and sd-bus gives up its connection
 * when one does not fit. */
static void allow_all_descriptors(void) {
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		(void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int start(struct service *service, bool idle_exit, struct error *error) {
	int r;

	allow_all_descriptors();
	r = loop_init(&service->loop, error);
	if (r < 0)
		return r;
	if (add_events(service, idle_exit) < 0)
		return error_oom(error);
	r = interface_register(service);
	if (r < 0)
		return error_errno(error, r, "cannot register the bus objects");

	r = sd_bus_request_name(service->loop.bus, BUS_NAME, 0);
	if (r == -EEXIST)
		return error_set(error, r, "another process owns " BUS_NAME " already");
	if (r < 0)
		return error_errno(error, r, "cannot take the bus name " BUS_NAME);

	r = gpu_locks_recover(service, error);
	if (r < 0)
		return r;
	recordings_recover(service);
	(void)sd_notify(false, "READY=1");
	return 0;
}

/* A GPU that could not be cleaned up still has its power level held, so the daemon must stay. */
static void time_idleness(struct service *service, bool called) {
	if (!service->idle)
		return;
	if (!LIST_EMPTY(&service->calls) || !LIST_EMPTY(&service->gpu_locks))
		(void)evtimer_del(service->idle);
	else if (called || !evtimer_pending(service->idle, NULL))
		timer_set(service->idle, service->config.service.idle_timeout);
}

static bool finished(const struct service *service) {
	return service->state >= SERVICE_RETIRED && LIST_EMPTY(&service->calls) &&
	       !gpu_locks_cleaning(service) && service->n_removers == 0;
}

static void service_done(struct service *service) {
	gpu_locks_abandon(service);
	for (size_t i = 0; i < ELEMENTSOF(service->signals); i++)
		event_freep(&service->signals[i]);
	event_freep(&service->watchdog);
	event_freep(&service->idle);
	loop_done(&service->loop);
}

int service_run(const struct config *config, bool idle_exit, struct error *error) {
	_cleanup_(service_done) struct service service = {.config = *config};
	uint64_t seen = 0;
	int r;

	log_set_level(config->service.log_level);
	r = start(&service, idle_exit, error);
	if (r < 0)
		return r;

	while (!finished(&service)) {
		time_idleness(&service, service.last_call_id != seen);
		seen = service.last_call_id;
		r = loop_turn(&service.loop);
		if (r < 0)
			return error_errno(error, r, "the event loop failed");
		if (service.loop.bus_lost)
			stop(&service);
	}
	return service.loop.bus_lost ? error_set(error, -ECONNRESET, "the system bus went away")
				     : 0;
}
