/* SPDX-License-Identifier: MIT */
#include "daemon/series.h"

#include <stdio.h>
#include <strings.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/answer.h"
#include "daemon/failure.h"
#include "daemon/recordings.h"
#include "daemon/values.h"
#include "daemon/worker/target/process.h"

/* Each holds kernel memory for every CPU. */
#define MAX_WATCHES 32

static bool is_watch(const struct call *call) {
	return call->order.order.task == TASK_WATCH;
}

int series_admit(struct call *call, struct error *error) {
	uint64_t limit = call->service->config.limits.watches_per_user, own = 0, all = 0;
	uid_t uid = call->order.order.caller.uid;
	const struct call *other;

	if (!is_watch(call))
		return 0;
	LIST_FOREACH (other, &call->service->calls, link) {
		all += other->identified && is_watch(other);
		own += other->identified && is_watch(other) && other->order.order.caller.uid == uid;
	}
	if (all > MAX_WATCHES)
		return error_set(error, FAILURE_LIMIT, "the service is at its limit of %d watches",
				 MAX_WATCHES);
	if (own > limit)
		return error_set(error, FAILURE_LIMIT,
				 "over the limit of %ju watches at a time (watches_per_user under "
				 "[limits] in " CONFIG_PATH ")",
				 (uintmax_t)limit);

	call->series.output_message = sd_bus_message_ref(call->message);
	call->series.output = call->order.fds[ORDER_OUTPUT];
	return recording_add(&call->order.order, call->id, error);
}

static void on_checked(void *userdata, struct message *outcome) {
	struct call *call = userdata;

	call->series.checker = NULL;
	child_send(call->worker,
		   &MESSAGE(MESSAGE_REPLY, .code = outcome->code, .error = outcome->error));
}

static void recheck(struct call *call, const struct message *question) {
	static const struct child_handlers handlers = {.ended = on_checked};
	struct message order = MESSAGE(MESSAGE_ORDER, .order = call->order.order);
	struct message outcome = MESSAGE(MESSAGE_DONE);

	if (call->series.checker || !call->gpu_lock)
		return;
	order.order.task = TASK_RECHECK;
	order.order.request.gpu = call->gpu_lock->gpu;
	order.order.request.pid = question->target.pid;
	order.order.request.client = question->target.client;
	order.fds[ORDER_CALLER] = call->order.fds[ORDER_CALLER];
	outcome.code = child_start(&call->service->loop, &order, NULL, &handlers, call,
				   &call->series.checker, &outcome.error);
	if (outcome.code < 0)
		on_checked(call, &outcome);
}

void series_take_message(struct call *call, struct message *message) {
	struct series *series = &call->series;

	if (message->type == MESSAGE_RECHECK) {
		recheck(call, message);
	} else if (message->type == MESSAGE_GPU_UNLOCK && call->gpu_lock) {
		gpu_lock_release(TAKE_PTR(call->gpu_lock), NULL, NULL);
	} else if (message->type == MESSAGE_STATUS) {
		series->status = message->status;
		series->status.name[sizeof(series->status.name) - 1] = '\0';
		series->status.comm[sizeof(series->status.comm) - 1] = '\0';
		series->status.untraced[sizeof(series->status.untraced) - 1] = '\0';
		child_expect(call->worker, 0);
	} else if (message->type == MESSAGE_BEGUN && TAKE(series->beginning, false)) {
		(void)sd_bus_reply_method_return(series->output_message, "it", message->code,
						 message->value);
	} else if (message->type == MESSAGE_SAVED) {
		series->output_message = sd_bus_message_unref(series->output_message);
		series->asked = false;
		answer_saved(call, message->fds[0]);
	}
}

void series_done(struct call *call) {
	struct series *series = &call->series;

	if (series->checker)
		child_disown(TAKE_PTR(series->checker));
	if (TAKE(series->beginning, false))
		(void)answer_failure(
			series->output_message, call->outcome.code ?: FAILURE_CANCELLED,
			call->outcome.code < 0 ? &call->outcome.error
					       : &(struct error){"it is no longer armed"});
	/* A worker that lived to report a failure has emptied the file itself. */
	if (series->output_message && call->outcome.code == -ECHILD &&
	    ftruncate(series->output, 0) < 0)
		log_warning("Cannot empty the output of a failed capture");
	series->output_message = sd_bus_message_unref(series->output_message);
	if (call->order.order.recording[0])
		recording_remove(call->service, call->order.order.recording);
	call->order.order.recording[0] = '\0';
}

static int check_running(const struct call *call, enum task task, struct error *error) {
	if (call->order.order.task != task)
		return error_set(error, FAILURE_INVALID, "the job is no %s",
				 task == TASK_WATCH ? "watch" : "armed capture");
	return call->worker ? 0 : error_set(error, FAILURE_CANCELLED, "the job is ending");
}

int series_give_output(struct call *call, sd_bus_message *message, int output,
		       struct error *error) {
	bool begins = streq(sd_bus_message_get_member(message), "Begin");
	int r = check_running(call, begins ? TASK_ARM : TASK_WATCH, error);
	struct message next = MESSAGE(MESSAGE_OUTPUT);

	if (r < 0)
		return r;
	if (call->series.output_message)
		return error_set(error, FAILURE_BUSY, "the last file has not been saved yet");

	call->series.output_message = sd_bus_message_ref(message);
	call->series.output = next.fds[0] = output;
	call->series.beginning = begins;
	child_send(call->worker, &next);
	if (!begins)
		(void)sd_bus_reply_method_return(message, NULL);
	return 0;
}

int series_end_window(struct call *call, uint64_t moment_ns, struct error *error) {
	uint64_t now = now_ns(CLOCK_MONOTONIC);
	int r = check_running(call, TASK_ARM, error);

	if (r < 0)
		return r;
	/* The window may have ended by itself just now. */
	if (call->series.output_message && !TAKE(call->series.asked, true))
		child_send(call->worker,
			   &MESSAGE(MESSAGE_END, .value = MIN(moment_ns ?: now, now)));
	return 0;
}

int series_save(struct call *call, const char *reason, struct error *error) {
	struct message save = MESSAGE(MESSAGE_SAVE, .value = now_ns(CLOCK_MONOTONIC));
	int r = check_running(call, TASK_WATCH, error);

	if (r < 0 || TAKE(call->series.asked, true))
		return r;
	(void)snprintf(save.reason, sizeof(save.reason), "%s", reason);
	child_send(call->worker, &save);
	return 0;
}

/* A program may fire the watches on itself, whoever began them. */
unsigned series_save_watches(const struct call *asker) {
	const struct request *request = &asker->order.order.request;
	const struct caller *caller = &asker->order.order.caller;
	pid_t pid = request->pidfd >= 0 ? process_from_pidfd(request->pidfd) : (pid_t)request->pid;
	struct call *call;
	unsigned count = 0;

	LIST_FOREACH (call, &asker->service->calls, link) {
		const struct series_status *target = &call->series.status;
		bool allowed = caller->uid == 0 || caller->uid == call->order.order.caller.uid ||
			       (target->pid > 0 && target->pid == caller->pid);
		bool chosen = (pid == 0 || pid == target->pid) &&
			      (!request->name[0] || strcasecmp(request->name, target->name) == 0 ||
			       strcasecmp(request->name, target->comm) == 0);

		count += call->announced && allowed && chosen &&
			 series_save(call, request->reason, NULL) == 0;
	}
	return count;
}

static void set_if_known(json_object *object, const char *key, uint64_t value) {
	if (value > 0)
		json_set_u64(object, key, value);
}

int series_append_status(const struct call *call, sd_bus_message *reply) {
	const struct series_status *status = &call->series.status;
	_cleanup_json_ json_object *object = json_object_new_object();
	json_object *recent = is_watch(call) ? json_set_array(object, "recent_ns") : NULL;

	set_if_known(object, "pid", (uint64_t)status->pid);
	json_set_string(object, "name", status->name[0] ? status->name : NULL);
	set_if_known(object, "watched_ns", status->watched_ns);
	set_if_known(object, "median_ns", status->median_ns);
	set_if_known(object, "worst_ns", status->worst_ns);
	FOREACH_ARRAY (length, status->recent_ns, STATUS_FRAMES)
		set_if_known(recent, NULL, *length);
	set_if_known(object, "buffer_bytes", status->buffer_bytes);
	set_if_known(object, "stall_ns", status->stall_ns);
	set_if_known(object, "limit_ns", status->limit_ns);
	set_if_known(object, "traced_ns", status->traced_ns);
	json_set_string(object, "clocks",
			status->buffer_bytes > 0 ? clocks_name(call->order.order.request.clocks)
						 : NULL);
	json_set_string(object, "untraced", status->untraced[0] ? status->untraced : NULL);
	return values_append(reply, object);
}
