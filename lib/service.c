/* SPDX-License-Identifier: MIT */
#include "lib/service.h"

#include <drm.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "lib/sqttd.h"

/* There may be a password prompt. */
#define CALL_TIMEOUT_US (UINT64_C(600) * 1000 * 1000)
#define DEPARTURES                                                                                 \
	"type='signal',sender='org.freedesktop.DBus',member='NameOwnerChanged',arg0='" BUS_NAME "'"

#define _cleanup_message_ _cleanup_(sd_bus_message_unrefp)
#define _cleanup_bus_error_ _cleanup_(sd_bus_error_free)

static int errno_of(const char *name) {
	static const struct {
		const char *name;
		int code;
	} codes[] = {
		{BUS_NAME ".Error.Busy", -EBUSY},
		{BUS_NAME ".Error.NoGpu", -ENODEV},
		{BUS_NAME ".Error.NoSuchProcess", -ESRCH},
		{BUS_NAME ".Error.Unsupported", -EOPNOTSUPP},
		{BUS_ERROR_CANCELLED, -ECANCELED},
	};

	FOREACH_ARRAY (known, codes, ELEMENTSOF(codes))
		if (streq(name, known->name))
			return known->code;
	return -sd_bus_error_get_errno(&SD_BUS_ERROR_MAKE_CONST(name, NULL));
}

static int call_failed(const sd_bus_error *cause, int code, struct error *error) {
	if (sd_bus_error_has_name(cause, SD_BUS_ERROR_SERVICE_UNKNOWN))
		return error_set(error, -EHOSTUNREACH,
				 "the sqttd service is not installed: the system bus does not "
				 "know " BUS_NAME);
	if (cause->name)
		return error_set(error, errno_of(cause->name), "%s", cause->message ?: cause->name);
	return error_errno(error, code, "cannot call the sqttd service");
}

/* NULL unless the result, which is the signal's second argument, has such a string. */
static const char *find_text(sd_bus_message *signal, const char *wanted) {
	const char *key, *text;

	if (sd_bus_message_rewind(signal, true) < 0 || sd_bus_message_skip(signal, "o") < 0 ||
	    sd_bus_message_enter_container(signal, 'a', "{sv}") < 0)
		return NULL;
	while (sd_bus_message_enter_container(signal, 'e', "sv") > 0 &&
	       sd_bus_message_read(signal, "s", &key) > 0) {
		if (streq(key, wanted))
			return sd_bus_message_read(signal, "v", "s", &text) > 0 ? text : NULL;
		if (sd_bus_message_skip(signal, "v") < 0 ||
		    sd_bus_message_exit_container(signal) < 0)
			break;
	}
	return NULL;
}

static void answer(struct service *service, int result, const char *message) {
	if (TAKE(service->answered, true))
		return;
	service->result = result;
	error_format(&service->message, "%s", message);
}

static void lose_job(struct service *service, int code, const char *message) {
	answer(service, code, message);
	free(TAKE_PTR(service->job));
	free(TAKE_PTR(service->owner));
}

/* Anyone on the bus can send us a signal, so its sender counts. */
static int on_signal(sd_bus_message *signal, void *userdata, sd_bus_error *ret_error) {
	struct service *service = userdata;
	const char *job;

	if (!service->job || !sd_bus_message_is_signal(signal, BUS_MANAGER, NULL) ||
	    !streq(sd_bus_message_get_sender(signal) ?: "", service->owner) ||
	    sd_bus_message_read(signal, "o", &job) < 0 || !streq(job, service->job))
		return 0;
	if (sd_bus_message_is_signal(signal, NULL, "Saved")) {
		const char *verdict = find_text(signal, "verdict") ?: "unknown";

		answer(service, streq(verdict, "complete") ? 0 : SQTTD_INCOMPLETE, verdict);
	} else if (sd_bus_message_is_signal(signal, NULL, "JobFinished")) {
		lose_job(service, errno_of(find_text(signal, "error") ?: BUS_ERROR_CANCELLED),
			 find_text(signal, "message") ?: "it is no longer armed");
	}
	return 0;
}

static int on_departure(sd_bus_message *signal, void *userdata, sd_bus_error *ret_error) {
	struct service *service = userdata;
	const char *name, *former;

	if (service->job && sd_bus_message_read(signal, "ss", &name, &former) > 0 &&
	    streq(former, service->owner))
		lose_job(service, -ECONNRESET, "the sqttd service has ended");
	return 0;
}

static void disconnect(struct service *service) {
	service->bus = sd_bus_close_unref(service->bus);
}

static int connect_bus(struct service *service, struct error *error) {
	if (service->bus)
		return 0;

	int r = sd_bus_open_system(&service->bus);
	if (r >= 0)
		r = sd_bus_add_filter(service->bus, NULL, on_signal, service);
	if (r >= 0)
		r = sd_bus_add_match(service->bus, NULL, DEPARTURES, on_departure, service);
	if (r < 0) {
		disconnect(service);
		return error_errno(error, r,
				   "cannot reach the system bus, where the sqttd service is");
	}
	return sd_bus_set_allow_interactive_authorization(service->bus, true);
}

/* The request is for this process. */
static int call_manager(struct service *service, const char *method, struct request options,
			sd_bus_message **ret_reply, struct error *error) {
	_cleanup_bus_error_ sd_bus_error cause = SD_BUS_ERROR_NULL;
	_cleanup_message_ sd_bus_message *call = NULL;
	int r = connect_bus(service, error);

	if (r < 0)
		return r;
	REQUEST_SET(&options, pid, (uint64_t)getpid());
	r = sd_bus_message_new_method_call(service->bus, &call, BUS_NAME, BUS_PATH, BUS_MANAGER,
					   method);
	if (r >= 0)
		r = bus_append_request(call, &options);
	if (r >= 0)
		r = sd_bus_call(service->bus, call, CALL_TIMEOUT_US, &cause, ret_reply);
	return r < 0 ? call_failed(&cause, r, error) : 0;
}

int service_arm(struct service *service, const struct request *options, struct error *error) {
	_cleanup_message_ sd_bus_message *reply = NULL;
	const char *job;
	int r = call_manager(service, "Arm", *options, &reply, error);

	if (r < 0)
		return r;
	r = sd_bus_message_read(reply, "o", &job);
	if (r < 0)
		return error_errno(error, r, "cannot read the service's answer");
	service->owner = strdup(sd_bus_message_get_sender(reply));
	service->job = service->owner ? strdup(job) : NULL;
	if (service->job)
		return 0;
	/* A job ends with its caller. */
	free(TAKE_PTR(service->owner));
	disconnect(service);
	return error_oom(error);
}

/* A job that is gone has said so before, or will. */
static void tell_job(struct service *service, const char *method, const char *types,
		     uint64_t argument) {
	if (service->job)
		(void)sd_bus_call_method(service->bus, service->owner, service->job, BUS_JOB,
					 method, NULL, NULL, types, argument);
}

void service_disarm(struct service *service) {
	tell_job(service, "Stop", "", 0);
	while (service->job)
		service_wait(service, -EBADF);
}

int service_begin(struct service *service, int output, struct error *error) {
	_cleanup_bus_error_ sd_bus_error cause = SD_BUS_ERROR_NULL;
	_cleanup_message_ sd_bus_message *reply = NULL;
	uint64_t settled_ns;
	int drm_fd;

	service->answered = false;
	int r = sd_bus_call_method(service->bus, service->owner, service->job, BUS_JOB, "Begin",
				   &cause, &reply, "h", output);
	if (r >= 0)
		r = sd_bus_message_read(reply, "it", &drm_fd, &settled_ns);
	if (r < 0)
		return call_failed(&cause, r, error);

	/* From Linux 6.7 a process's first call on its GPU file after the service's waits for an
	 * RCU grace period. This thread makes that call, so that the render thread does not. */
	(void)ioctl(drm_fd, DRM_IOCTL_VERSION, &(struct drm_version){0});
	(void)clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			      &(struct timespec){(time_t)(settled_ns / NSEC_PER_SEC),
						 (long)(settled_ns % NSEC_PER_SEC)},
			      NULL);
	return 0;
}

void service_end(struct service *service, uint64_t moment_ns) {
	tell_job(service, "End", "t", moment_ns);
}

int service_fire(struct service *service, const char *reason, struct error *error) {
	_cleanup_message_ sd_bus_message *reply = NULL;
	struct request request;
	uint64_t count;

	request_init(&request);
	(void)snprintf(request.reason, sizeof(request.reason), "%s", reason);
	(void)text_sanitize(request.reason);
	if (reason[0])
		request_add_name(&request, offsetof(struct request, reason));

	int r = call_manager(service, "SaveWatches", request, &reply, error);
	if (r < 0)
		return r;
	r = sd_bus_message_read(reply, "t", &count);
	if (r < 0)
		return error_errno(error, r, "cannot read the service's answer");
	error_format(error, count > 0 ? "fired" : "no watch is running on this process");
	return (int)count;
}

void service_wait(struct service *service, int wake_fd) {
	struct pollfd fds[] = {{wake_fd, POLLIN}, {-EBADF}};
	eventfd_t count;

	if (!service->job) {
		disconnect(service);
	} else {
		int r = sd_bus_process(service->bus, NULL);

		if (r < 0)
			lose_job(service, r, "the connection to the system bus was lost");
		if (r != 0)
			return;
		fds[1] = (struct pollfd){sd_bus_get_fd(service->bus),
					 (short)sd_bus_get_events(service->bus)};
	}
	if (poll(fds, ELEMENTSOF(fds), -1) > 0 && fds[0].revents)
		(void)eventfd_read(wake_fd, &count);
}
