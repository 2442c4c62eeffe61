/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <sys/stat.h>

#include "common/util/text.h"
#include "common/util/units.h"
#include "daemon/answer.h"
#include "daemon/failure.h"
#include "daemon/interface.h"
#include "daemon/series.h"
#include "daemon/values.h"

static int check_output(int fd, const char *what, struct error *error) {
	int flags = fcntl(fd, F_GETFL);
	struct statx status;

	/* Asks no file server, which might never answer. */
	if (flags < 0 || statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status) < 0)
		return error_errno(error, -errno, "cannot examine the %s", what);
	if (!S_ISREG(status.stx_mode))
		return error_set(error, FAILURE_INVALID,
				 "the %s must be a regular file or a memfd%s", what,
				 S_ISFIFO(status.stx_mode) ? ", not a pipe" : "");
	if ((flags & O_ACCMODE) == O_RDONLY)
		return error_set(error, FAILURE_INVALID, "the %s is not open for writing", what);
	if (flags & (O_APPEND | O_DIRECT))
		return error_set(error, FAILURE_INVALID, "the %s must not be open for %s", what,
				 flags & O_APPEND ? "appending" : "direct I/O");
	return 0;
}

static int read_output(sd_bus_message *message, int *ret, struct error *error) {
	if (sd_bus_message_read(message, "h", ret) < 0)
		return error_set(error, FAILURE_INVALID, "no descriptor came for the output");
	return check_output(*ret, "output", error);
}

static int read_options(sd_bus_message *message, enum option_use use, struct request *request,
			struct error *error) {
	int r = values_read_options(message, use, request, error);

	if (r < 0 || request->debug_output < 0)
		return r;
	return check_output(request->debug_output, "debug output", error);
}

static int read_arguments(sd_bus_message *message, enum task task, const struct config *config,
			  struct request *request, int *ret_output, struct error *error) {
	const char *gpu;
	int r;

	switch (task) {
	case TASK_CAPTURE:
	case TASK_WATCH:
		r = read_output(message, ret_output, error);
		if (r < 0)
			return r;
		r = read_options(message, task == TASK_WATCH ? FOR_WATCH : FOR_CAPTURE, request,
				 error);
		if (r < 0)
			return r;
		return (task == TASK_WATCH ? request_finish_watch : request_finish)(request, config,
										    error);
	case TASK_ARM:
		r = read_options(message, FOR_ARM, request, error);
		return r < 0 ? r : request_finish_armed(request, config, error);
	case TASK_SAVE_WATCHES:
		return read_options(message, FOR_SAVE, request, error);
	case TASK_SELF_TEST:
		return read_options(message, FOR_SELF_TEST, request, error);
	case TASK_LIST_COUNTERS:
		r = sd_bus_message_read(message, "s", &gpu);
		if (r < 0)
			return error_set(error, FAILURE_INVALID, "the argument is no PCI address");
		return gpu[0] && pci_address_parse(gpu, &request->gpu, error) < 0 ? FAILURE_INVALID
										  : 0;
	default:
		return 0;
	}
}

static int start_call(sd_bus_message *message, struct service *service, enum task task, bool as_job,
		      struct error *error) {
	struct request request;
	int output = -EBADF, r;

	request_begin(&request, &service->config);
	r = read_arguments(message, task, &service->config, &request, &output, error);
	return r < 0 ? r : call_start(service, message, task, &request, output, as_job, error);
}

static int take_call(sd_bus_message *message, struct service *service, enum task task,
		     bool as_job) {
	struct error error;
	int r = start_call(message, service, task, as_job, &error);

	if (r < 0)
		(void)answer_failure(message, r, &error);
	return 1;
}

#define DEFINE_METHOD(name, task, as_job)                                                          \
	static int name(sd_bus_message *message, void *service, sd_bus_error *ret_error) {         \
		return take_call(message, service, task, as_job);                                  \
	}

DEFINE_METHOD(method_list_gpus, TASK_LIST_GPUS, false)
DEFINE_METHOD(method_list_processes, TASK_LIST_PROCESSES, false)
DEFINE_METHOD(method_list_counters, TASK_LIST_COUNTERS, false)
DEFINE_METHOD(method_capture, TASK_CAPTURE, false)
DEFINE_METHOD(method_start_capture, TASK_CAPTURE, true)
DEFINE_METHOD(method_start_watch, TASK_WATCH, true)
DEFINE_METHOD(method_save_watches, TASK_SAVE_WATCHES, false)
DEFINE_METHOD(method_arm, TASK_ARM, true)
DEFINE_METHOD(method_diagnose, TASK_DIAGNOSE, false)
DEFINE_METHOD(method_self_test, TASK_SELF_TEST, false)

static int property_version(sd_bus *bus, const char *path, const char *interface,
			    const char *property, sd_bus_message *reply, void *service,
			    sd_bus_error *ret_error) {
	return sd_bus_message_append(reply, "s", SQTTD_VERSION);
}

static const sd_bus_vtable manager_vtable[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_PROPERTY("Version", "s", property_version, 0, SD_BUS_VTABLE_PROPERTY_CONST),
	SD_BUS_METHOD_WITH_ARGS("ListGpus", SD_BUS_NO_ARGS, SD_BUS_RESULT("aa{sv}", gpus),
				method_list_gpus, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("ListProcesses", SD_BUS_NO_ARGS, SD_BUS_RESULT("aa{sv}", processes),
				method_list_processes, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("ListCounters", SD_BUS_ARGS("s", gpu),
				SD_BUS_RESULT("aa{sv}", counters), method_list_counters,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("Capture", SD_BUS_ARGS("h", output, "a{sv}", options),
				SD_BUS_RESULT("a{sv}", result), method_capture,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("StartCapture", SD_BUS_ARGS("h", output, "a{sv}", options),
				SD_BUS_RESULT("o", job), method_start_capture,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("StartWatch", SD_BUS_ARGS("h", output, "a{sv}", options),
				SD_BUS_RESULT("o", job), method_start_watch,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("SaveWatches", SD_BUS_ARGS("a{sv}", options),
				SD_BUS_RESULT("t", count), method_save_watches,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("Arm", SD_BUS_ARGS("a{sv}", options), SD_BUS_RESULT("o", job),
				method_arm, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("Diagnose", SD_BUS_NO_ARGS, SD_BUS_RESULT("a{sv}", report),
				method_diagnose, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("SelfTest", SD_BUS_ARGS("a{sv}", options),
				SD_BUS_RESULT("a{sv}", report), method_self_test,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_SIGNAL_WITH_ARGS("JobFinished", SD_BUS_ARGS("o", job, "a{sv}", result), 0),
	SD_BUS_SIGNAL_WITH_ARGS("Saved", SD_BUS_ARGS("o", job, "a{sv}", result), 0),
	SD_BUS_SIGNAL_WITH_ARGS("Log", SD_BUS_ARGS("u", serial, "s", text), 0),
	SD_BUS_VTABLE_END,
};

static int method_stop(sd_bus_message *message, void *call, sd_bus_error *ret_error) {
	call_stop(call);
	return sd_bus_reply_method_return(message, NULL);
}

static int method_cancel(sd_bus_message *message, void *call, sd_bus_error *ret_error) {
	call_cancel(call, "the caller asked for it");
	return sd_bus_reply_method_return(message, NULL);
}

static int reply_to(sd_bus_message *message, int code, const struct error *error) {
	return code < 0 ? answer_failure(message, code, error)
			: sd_bus_reply_method_return(message, NULL);
}

static int method_give_output(sd_bus_message *message, void *call, sd_bus_error *ret_error) {
	struct error error;
	int output, r = read_output(message, &output, &error);

	if (r >= 0)
		r = series_give_output(call, message, output, &error);
	return r < 0 ? reply_to(message, r, &error) : 1;
}

static int method_end(sd_bus_message *message, void *call, sd_bus_error *ret_error) {
	struct error error;
	uint64_t moment_ns;
	int r = sd_bus_message_read(message, "t", &moment_ns);

	return r < 0 ? r : reply_to(message, series_end_window(call, moment_ns, &error), &error);
}

static int method_save(sd_bus_message *message, void *call, sd_bus_error *ret_error) {
	struct error error;

	return reply_to(message, series_save(call, "", &error), &error);
}

static int property_status(sd_bus *bus, const char *path, const char *interface,
			   const char *property, sd_bus_message *reply, void *call,
			   sd_bus_error *ret_error) {
	return series_append_status(call, reply);
}

static int property_state(sd_bus *bus, const char *path, const char *interface,
			  const char *property, sd_bus_message *reply, void *userdata,
			  sd_bus_error *ret_error) {
	const struct call *call = userdata;

	return sd_bus_message_append(reply, "s", phase_name(call->phase));
}

static int property_progress(sd_bus *bus, const char *path, const char *interface,
			     const char *property, sd_bus_message *reply, void *call,
			     sd_bus_error *ret_error) {
	return sd_bus_message_append(reply, "d", call_progress(call));
}

static const sd_bus_vtable job_vtable[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_PROPERTY("State", "s", property_state, 0, 0),
	SD_BUS_PROPERTY("Progress", "d", property_progress, 0, 0),
	SD_BUS_PROPERTY("Status", "a{sv}", property_status, 0, 0),
	SD_BUS_METHOD_WITH_ARGS("Begin", SD_BUS_ARGS("h", output),
				SD_BUS_RESULT("i", drm_fd, "t", settled_ns), method_give_output,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("End", SD_BUS_ARGS("t", moment_ns), SD_BUS_NO_RESULT, method_end,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD("Save", NULL, NULL, method_save, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("Continue", SD_BUS_ARGS("h", output), SD_BUS_NO_RESULT,
				method_give_output, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD("Stop", NULL, NULL, method_stop, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD("Cancel", NULL, NULL, method_cancel, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_VTABLE_END,
};

/* To anyone but its owner, a job does not exist. */
static int find_job(sd_bus *bus, const char *path, const char *interface, void *userdata,
		    void **ret_found, sd_bus_error *ret_error) {
	const char *sender = sd_bus_message_get_sender(sd_bus_get_current_message(bus));
	const char *number = startswith(path, JOBS_PATH "/");
	struct service *service = userdata;
	struct call *call;
	uint64_t id;

	if (!sender || !number || parse_count(number, UINT64_MAX, &id, NULL) < 0)
		return 0;
	LIST_FOREACH (call, &service->calls, link)
		if (call->id == id && call->announced &&
		    streq(sender, sd_bus_message_get_sender(call->message))) {
			*ret_found = call;
			return 1;
		}
	return 0;
}

int interface_register(struct service *service) {
	sd_bus *bus = service->loop.bus;
	int r;

	r = sd_bus_add_object_vtable(bus, NULL, MANAGER_PATH, MANAGER_INTERFACE, manager_vtable,
				     service);
	if (r < 0)
		return r;
	return sd_bus_add_fallback_vtable(bus, NULL, JOBS_PATH, JOB_INTERFACE, job_vtable, find_job,
					  service);
}
