/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <stdio.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/answer.h"
#include "daemon/failure.h"
#include "daemon/series.h"
#include "daemon/vgem_fence.h"

/* Each call has one question open, and the system bus allows a connection 128. */
#define MAX_CALLS 96
/* Until the bus has named its sender, a call counts apart, or one user's burst would take up all of
 * those. Each has a match, of which the system bus allows 512. */
#define MAX_UNIDENTIFIED_CALLS 200
#define PROMPT_NS (300 * NSEC_PER_SEC)

#define BUS_DRIVER "org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus"

static struct caller *caller_of(struct call *call) {
	return &call->order.order.caller;
}

static void call_free(struct call *call) {
	LIST_REMOVE(call, link);
	series_done(call);
	polkit_cancel(&call->polkit);
	sd_bus_slot_unref(call->departure);
	sd_bus_slot_unref(call->credentials);
	event_freep(&call->fence_timer);
	call_log_done(&call->log);
	safe_close(call->order.fds[ORDER_CALLER]);
	message_done(&call->outcome);
	sd_bus_message_unref(call->message);
	free(call);
}
DEFINE_CLEANUP(struct call *, call_free)

static void finish(struct call *call) {
	call_log_flush(&call->log);
	answer_send(call);
	call_free(call);
}

static void on_files_handed_over(void *userdata, struct message *outcome) {
	struct call *call = userdata;

	call->worker = NULL;
	if (outcome->code < 0)
		call_log_step(&call->log, "The debug files are lost: %s", outcome->error.message);
	finish(call);
}

/* Gives 1 if a worker has begun to copy the debug files to the caller's file. */
static int hand_over_files(struct call *call, struct error *error) {
	static const struct child_handlers handlers = {.ended = on_files_handed_over};
	struct message order = MESSAGE(MESSAGE_ORDER, .order = call->order.order);
	int r;

	if (!call->log.order.files || lseek(call->log.files, 0, SEEK_END) <= 0)
		return 0;
	order.order.task = TASK_HAND_OVER_FILES;
	order.fds[ORDER_OUTPUT] = order.order.request.debug_output;
	r = child_start(&call->service->loop, &order, &call->log, &handlers, call, &call->worker,
			error);
	return r < 0 ? r : 1;
}

static void on_gpu_released(void *userdata, const struct error *leftover) {
	struct call *call = userdata;
	struct error error;
	int r;

	if (leftover) {
		call->leftover = *leftover;
		call_log_step(&call->log, "The clean-up failed: %s", leftover->message);
	}
	r = hand_over_files(call, &error);
	if (r < 0)
		call_log_step(&call->log, "The debug files are lost: %s", error.message);
	if (r <= 0)
		finish(call);
}

/* Only while there is no worker. */
static void fail(struct call *call, int code, const struct error *error) {
	call->outcome.code = code;
	call->outcome.error = *error;
	finish(call);
}

static void signal_fence(struct call *call) {
	(void)evtimer_del(call->fence_timer);
	call->fence = safe_close(call->fence);
}

static void on_fence_timer(evutil_socket_t fd, short what, void *userdata) {
	signal_fence(userdata);
}

static void create_fence(struct call *call, uint64_t longest) {
	_cleanup_(message_done) struct message reply = MESSAGE(MESSAGE_REPLY);

	signal_fence(call);
	reply.code = vgem_fence_create(&call->fence, &reply.fds[0], &reply.error);
	call_log_step(&call->log, "A vgem fence for the stop: %s",
		      reply.code < 0 ? reply.error.message : "made");
	timer_set(call->fence_timer, longest);
	child_send(call->worker, &reply);
}

static void take_gpu_lock(struct call *call, struct pci_address *text) {
	struct message reply = MESSAGE(MESSAGE_REPLY);
	struct pci_address gpu;

	text->text[sizeof(text->text) - 1] = '\0';
	reply.code = call->gpu_lock ? error_set(&reply.error, -EALREADY, "one GPU lock is enough")
				    : pci_address_parse(text->text, &gpu, &reply.error);
	if (reply.code >= 0)
		reply.code = gpu_lock_take(call->service, &gpu, &call->gpu_lock, &reply.error);
	if (reply.code >= 0) {
		call->gpu_lock->ending = call->cancelled;
		memcpy(reply.fds, call->gpu_lock->fds, sizeof(reply.fds));
	}
	child_send(call->worker, &reply);
}

static void on_authorised(void *userdata, int code, const struct error *error) {
	struct call *call = userdata;

	call_log_step(&call->log, "polkit: %s", code == 0 ? "authorised" : error->message);
	if (code == 0)
		caller_of(call)->permission = call->polkit.permission;
	child_send(call->worker, &MESSAGE(MESSAGE_REPLY, .code = code, .error = *error));
	child_expect(call->worker, 0);
}

static void authorise(struct call *call, enum permission permission) {
	struct error error;
	int r;

	polkit_cancel(&call->polkit);
	call->polkit = (struct polkit_query){
		.permission = permission, .answered = on_authorised, .userdata = call};
	child_expect(call->worker, PROMPT_NS);
	r = polkit_ask(&call->polkit, call->message, true, &error);
	if (r < 0)
		on_authorised(call, r, &error);
}

static void enter_phase(struct call *call, enum phase phase, uint64_t length) {
	call->phase = phase;
	if (phase == PHASE_TRACING) {
		call->window_start = now_ns(CLOCK_MONOTONIC);
		call->window_length = length;
	}
	if (phase == PHASE_WRITING && call->gpu_lock && !task_is_series(call->order.order.task))
		call->gpu_lock->ending = true;
	child_expect(call->worker, length);
}

static void on_worker_message(void *userdata, struct message *message) {
	struct call *call = userdata;

	switch (message->type) {
	case MESSAGE_AUTHORISE:
		authorise(call, message->value == PERMISSION_OWN ? PERMISSION_OWN : PERMISSION_ANY);
		break;
	case MESSAGE_GPU_LOCK:
		take_gpu_lock(call, &message->gpu);
		break;
	case MESSAGE_CREATE_FENCE:
		create_fence(call, message->value);
		break;
	case MESSAGE_SIGNAL_FENCE:
		signal_fence(call);
		break;
	case MESSAGE_ACCEPTED:
		answer_announce(call);
		break;
	case MESSAGE_PHASE:
		if (message->code >= 0 && message->code < PHASE_COUNT)
			enter_phase(call, message->code, message->value);
		break;
	default:
		series_take_message(call, message);
	}
}

static void on_worker_ended(void *userdata, struct message *outcome) {
	struct call *call = userdata;

	call->worker = NULL;
	call->phase = PHASE_CLEANING;
	call->outcome = TAKE(*outcome, MESSAGE(MESSAGE_DONE));
	call_log_step(&call->log, "The worker has ended: %s",
		      call->outcome.code < 0 ? call->outcome.error.message : "done");
	polkit_cancel(&call->polkit);
	signal_fence(call);
	series_done(call);
	/* The caller need not wait for a GPU that is stuck. */
	if (call->gpu_lock && call->outcome.code == -ETIME)
		gpu_lock_release(TAKE_PTR(call->gpu_lock), NULL, NULL);
	if (!call->gpu_lock) {
		on_gpu_released(call, NULL);
		return;
	}
	call->gpu_lock->log = &call->log;
	gpu_lock_release(TAKE_PTR(call->gpu_lock), on_gpu_released, call);
}

static void start_worker(struct call *call) {
	static const struct child_handlers handlers = {on_worker_message, on_worker_ended};
	struct error error;
	int r;

	r = child_start(&call->service->loop, &call->order, &call->log, &handlers, call,
			&call->worker, &error);
	if (r < 0)
		fail(call, r, &error);
}

static void on_trace_any_known(void *userdata, int code, const struct error *error) {
	struct call *call = userdata;

	if (code == 0)
		caller_of(call)->permission = PERMISSION_ANY;
	start_worker(call);
}

static int read_credential(sd_bus_message *reply, struct call *call) {
	const char *key;
	int pidfd, r;

	r = sd_bus_message_read(reply, "s", &key);
	if (r < 0)
		return r;
	if (streq(key, "UnixUserID")) {
		r = sd_bus_message_read(reply, "v", "u", &caller_of(call)->uid);
		call->identified = r > 0;
	} else if (streq(key, "ProcessID")) {
		r = sd_bus_message_read(reply, "v", "u", &caller_of(call)->pid);
	} else if (streq(key, "ProcessFD")) {
		r = sd_bus_message_read(reply, "v", "h", &pidfd);
		if (r > 0)
			call->order.fds[ORDER_CALLER] = fcntl(pidfd, F_DUPFD_CLOEXEC, 3);
	} else {
		r = sd_bus_message_skip(reply, "v");
	}
	return r < 0 ? r : sd_bus_message_exit_container(reply);
}

static int read_credentials(sd_bus_message *reply, struct call *call) {
	int r = sd_bus_message_enter_container(reply, 'a', "{sv}");

	if (r < 0)
		return r;
	while ((r = sd_bus_message_enter_container(reply, 'e', "sv")) > 0) {
		r = read_credential(reply, call);
		if (r < 0)
			return r;
	}
	return r < 0 ? r : call->identified ? 0 : -ENODATA;
}

static int check_limits(struct call *call, struct error *error) {
	uint64_t limit = call->service->config.limits.requests_per_user, count = 0, total = 0;
	uid_t uid = caller_of(call)->uid;
	struct call *other;

	LIST_FOREACH (other, &call->service->calls, link) {
		total += other->identified;
		count += other->identified && caller_of(other)->uid == uid;
	}
	if (total > MAX_CALLS)
		return error_set(error, FAILURE_LIMIT,
				 "the service is at its limit of %d requests at a time", MAX_CALLS);
	if (uid == 0 || count <= limit)
		return 0;
	return error_set(error, FAILURE_LIMIT,
			 "over the limit of %ju requests at a time (requests_per_user under "
			 "[limits] in " CONFIG_PATH ")",
			 (uintmax_t)limit);
}

/* Which action a capture needs depends on its target, so the worker asks for that. But which
 * processes it may look at depends on trace-any, so that is settled first, without a prompt. */
static int admit(struct call *call, sd_bus_message *credentials, struct error *error) {
	enum task task = call->order.order.task;
	int r;

	if (sd_bus_message_is_method_error(credentials, NULL) ||
	    read_credentials(credentials, call) < 0)
		return error_set(error, FAILURE_DENIED, "the bus cannot say who is calling");
	r = check_limits(call, error);
	if (r < 0)
		return r;
	if (task == TASK_SAVE_WATCHES) {
		(void)sd_bus_reply_method_return(call->message, "t",
						 (uint64_t)series_save_watches(call));
		call_free(call);
		return 0;
	}
	r = series_admit(call, error);
	if (r < 0)
		return r;

	if (caller_of(call)->uid == 0) {
		caller_of(call)->permission = PERMISSION_ANY;
	} else if (task == TASK_CAPTURE || task_is_series(task) || task == TASK_LIST_PROCESSES) {
		call->polkit = (struct polkit_query){.permission = PERMISSION_ANY,
						     .answered = on_trace_any_known,
						     .userdata = call};
		return polkit_ask(&call->polkit, call->message, false, error);
	}
	start_worker(call);
	return 0;
}

static int on_credentials(sd_bus_message *reply, void *userdata, sd_bus_error *ret_error) {
	struct error error;
	int r = admit(userdata, reply, &error);

	if (r < 0)
		fail(userdata, r, &error);
	return 0;
}

static int on_departure(sd_bus_message *signal, void *userdata, sd_bus_error *ret_error) {
	const char *sender = sd_bus_message_get_sender(signal);

	/* Anyone can send a signal of this name, and sd-bus compares no well-known senders. */
	if (sender && streq(sender, "org.freedesktop.DBus"))
		call_cancel(userdata, "the caller left the bus");
	return 0;
}

/* Without a handler here, sd-bus would close the connection when the bus refuses a match. */
static int on_departure_watched(sd_bus_message *reply, void *userdata, sd_bus_error *ret_error) {
	if (sd_bus_message_is_method_error(reply, NULL))
		call_cancel(userdata, "the bus refuses to watch the caller");
	return 0;
}

/* In this order, a caller that leaves is noticed either way. */
static int identify(struct call *call) {
	const char *sender = sd_bus_message_get_sender(call->message);
	sd_bus *bus = call->service->loop.bus;
	_cleanup_free_ char *match = NULL;
	int r;

	if (!sender)
		return -ENXIO;
	if (asprintf(&match,
		     "type='signal',sender='org.freedesktop.DBus',path='/org/freedesktop/DBus',"
		     "interface='org.freedesktop.DBus',member='NameOwnerChanged',arg0='%s',arg2=''",
		     sender) < 0)
		return -ENOMEM;
	r = sd_bus_add_match_async(bus, &call->departure, match, on_departure, on_departure_watched,
				   call);
	if (r < 0)
		return r;
	return sd_bus_call_method_async(bus, &call->credentials, BUS_DRIVER,
					"GetConnectionCredentials", on_credentials, call, "s",
					sender);
}

int call_start(struct service *service, sd_bus_message *message, enum task task,
	       const struct request *request, int output, bool as_job, struct error *error) {
	_cleanup_(call_freep) struct call *call = NULL;
	const struct call *other;
	unsigned count = 0;
	int r;

	if (service->state == SERVICE_STOPPING)
		return error_set(error, FAILURE_CANCELLED, "the service is stopping");
	LIST_FOREACH (other, &service->calls, link)
		count += !other->identified;
	if (count >= MAX_UNIDENTIFIED_CALLS)
		return error_set(error, FAILURE_LIMIT,
				 "over the limit of %d requests that arrive at once",
				 MAX_UNIDENTIFIED_CALLS);

	call = malloc(sizeof(*call));
	if (!call)
		return error_oom(error);
	*call = (struct call){
		.service = service,
		.id = ++service->last_call_id,
		.message = sd_bus_message_ref(message),
		.order = MESSAGE(
			MESSAGE_ORDER,
			.order = {.task = task, .request = *request, .config = service->config}),
		.as_job = as_job,
		.log = CALL_LOG_NONE,
		.fence = -EBADF,
		.fence_timer = evtimer_new(service->loop.base, on_fence_timer, call),
		.outcome = MESSAGE(MESSAGE_DONE),
	};
	call->order.fds[ORDER_OUTPUT] = output;
	call->order.fds[ORDER_TARGET] = request->pidfd;
	LIST_INSERT_HEAD(&service->calls, call, link);
	if (!call->fence_timer)
		return error_oom(error);

	r = call_log_open(&call->log, &service->loop, call->id, request->verbose ? message : NULL,
			  request->debug_output >= 0);
	if (r < 0)
		return error_errno(error, r, "cannot open the log");
	call_log_step(&call->log, "sqttd " SQTTD_VERSION " has taken the call");
	r = identify(call);
	if (r < 0)
		return error_errno(error, r, "cannot ask the bus who is calling");
	TAKE_PTR(call);
	return 0;
}

void call_stop(struct call *call) {
	if (call->gpu_lock && task_is_series(call->order.order.task))
		call->gpu_lock->ending = true;
	if (call->worker && !TAKE(call->stopped, true))
		child_send(call->worker, &MESSAGE(MESSAGE_STOP));
}

void call_cancel(struct call *call, const char *reason) {
	if (call->cancelled)
		return;
	call->cancelled = reason;
	if (call->gpu_lock)
		call->gpu_lock->ending = true;

	if (call->worker)
		child_send(call->worker, &MESSAGE(MESSAGE_CANCEL));
	else if (call->phase != PHASE_CLEANING)
		fail(call, FAILURE_CANCELLED, &(struct error){0});
}

void calls_cancel_all(struct service *service, const char *reason) {
	for (struct call *call = LIST_FIRST(&service->calls), *next; call; call = next) {
		next = LIST_NEXT(call, link);
		call_cancel(call, reason);
	}
}

double call_progress(const struct call *call) {
	if (call->phase > PHASE_TRACING)
		return 1;
	if (call->phase < PHASE_TRACING || call->window_length == 0)
		return 0;

	double passed = (double)(now_ns(CLOCK_MONOTONIC) - call->window_start);

	return MIN(passed / (double)call->window_length, 1.0);
}
