/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/answer.h"
#include "daemon/failure.h"
#include "daemon/log.h"
#include "daemon/values.h"
#include "daemon/worker/target/process.h"

/* The system bus drops a connection that sends more than 32 MiB at once, and the bus's form of an
 * answer is up to three times its JSON. */
#define MAX_ANSWER_SIZE (10 * MIB)

#define MESSAGE_ID_CAPTURE "5c1f0e6b8d3a4f0c9a7e2b64d1c8f3a7"

struct job_path {
	char text[sizeof(JOBS_PATH) + 24];
};

static struct job_path job_path(const struct call *call) {
	struct job_path path;

	(void)snprintf(path.text, sizeof(path.text), JOBS_PATH "/%" PRIu64, call->id);
	return path;
}

void answer_announce(struct call *call) {
	if (call->as_job && !TAKE(call->announced, true))
		(void)sd_bus_reply_method_return(call->message, "o", job_path(call).text);
}

int answer_failure(sd_bus_message *message, int code, const struct error *error) {
	struct error clean = *error;

	return sd_bus_reply_method_errorf(message, failure_name(code), "%s",
					  text_sanitize(clean.message));
}

static int begin_answer(const struct call *call, const char *signal, sd_bus_message **ret) {
	int r;

	if (!call->announced)
		return sd_bus_message_new_method_return(call->message, ret);
	r = bus_new_private_signal(call->message, signal, ret);
	return r < 0 ? r : sd_bus_message_append(*ret, "o", job_path(call).text);
}

static int send_values(const struct call *call, const char *signal, json_object *answer) {
	_cleanup_(sd_bus_message_unrefp) sd_bus_message *message = NULL;
	int r;

	r = begin_answer(call, signal, &message);
	if (r < 0)
		return r;
	r = values_append(message, answer);
	return r < 0 ? r : sd_bus_message_send(message);
}

static void send_failure(const struct call *call, int code, const struct error *error) {
	_cleanup_json_ json_object *result = json_object_new_object();

	if (!call->announced) {
		(void)answer_failure(call->message, code, error);
		return;
	}
	json_set_string(result, "error", failure_name(code));
	json_set_string(result, "message", error->message);
	(void)send_values(call, "JobFinished", result);
}

static int read_json(int fd, json_object **ret, struct error *error) {
	_cleanup_free_ char *text = NULL;
	size_t size = 0;
	int r = lseek(fd, 0, SEEK_SET) < 0 ? -errno : read_all(fd, MAX_ANSWER_SIZE, &text, &size);

	if (r < 0)
		return error_errno(error, r, "cannot read the worker's answer");
	return json_parse(text, size, ret, error);
}

void answer_saved(const struct call *call, int result_fd) {
	_cleanup_json_ json_object *result = NULL;
	struct error error = {"the bus refused it"};

	if (!call->announced || read_json(result_fd, &result, &error) < 0 ||
	    send_values(call, "Saved", result) < 0)
		log_warning("Cannot tell of a saved file: %s", error.message);
}

static int read_answer(const struct call *call, json_object **ret, struct error *error) {
	const struct message *outcome = &call->outcome;

	if (outcome->code == FAILURE_CANCELLED && call->cancelled)
		return error_set(error, outcome->code, "cancelled: %s", call->cancelled);
	if (outcome->code < 0)
		return error_set(error, outcome->code, "%s", outcome->error.message);
	return read_json(outcome->fds[0], ret, error);
}

/* 0 if the request names no process by number or by pidfd. */
static uint64_t requested_pid(const struct request *request) {
	int pid = request->pidfd >= 0 ? process_from_pidfd(request->pidfd) : 0;

	return pid > 0 ? (uint64_t)pid : request->pid;
}

/* A refusal is the caller's concern, and any other failure the administrator's too. */
static int priority_of(int code) {
	if (code >= 0)
		return LOG_INFO;
	return code >= FAILURE_INVALID && code <= FAILURE_CANCELLED ? LOG_NOTICE : LOG_WARNING;
}

static void record(const struct call *call, json_object *answer, int code,
		   const struct error *error) {
	_cleanup_json_ json_object *fields = json_object_new_object();
	const struct order *order = &call->order.order;
	json_object *target = json_get(answer, "target", json_type_object);
	json_object *gpu = json_get(answer, "gpu", json_type_object);
	const char *name = json_get_string(target, "name",
					   call->series.status.pid > 0 ? call->series.status.name
								       : order->request.name);
	const char *verdict = json_get_string(answer, "verdict", "done");
	const char *route = order->task == TASK_SELF_TEST ? "self-test"
			    : order->task == TASK_WATCH
				    ? "watch"
				    : route_name(request_route(&order->request));
	uint64_t pid = json_get_u64(
		target, "pid", (uint64_t)call->series.status.pid ?: requested_pid(&order->request));
	char what[320];

	json_set_string(fields, "MESSAGE_ID", MESSAGE_ID_CAPTURE);
	json_set_u64(fields, "SQTTD_CALLER_UID", order->caller.uid);
	json_set_i64(fields, "SQTTD_CALLER_PID", order->caller.pid);
	json_set_string(fields, "SQTTD_ROUTE", route);
	json_set_string(fields, "SQTTD_GPU", json_get_string(gpu, "pci", NULL));
	json_set_string(fields, "SQTTD_RESULT", code < 0 ? failure_name(code) : verdict);
	if (name[0])
		json_set_string(fields, "SQTTD_TARGET_NAME", name);
	if (pid > 0)
		json_set_u64(fields, "SQTTD_TARGET_PID", pid);

	if (pid > 0)
		(void)snprintf(what, sizeof(what), "%s%spid %" PRIu64, name, name[0] ? ", " : "",
			       pid);
	else
		(void)snprintf(what, sizeof(what), "%s", name[0] ? name : route);
	log_entry(priority_of(code), fields, "User %u (pid %d) %s (%s): %s", order->caller.uid,
		  order->caller.pid, code < 0 ? "failed to trace" : "traced", what,
		  code < 0 ? error->message : verdict);
}

static int send_answer(const struct call *call, json_object **ret, struct error *error) {
	int r = read_answer(call, ret, error);

	if (r < 0)
		return r;
	if (call->leftover.message[0])
		json_set_stringf(json_get(*ret, "notes", json_type_array), NULL,
				 "The GPU is not yet as it was before: %s.",
				 call->leftover.message);
	r = send_values(call, "JobFinished", *ret);
	return r < 0 ? error_errno(error, r, "cannot send the answer") : 0;
}

void answer_send(struct call *call) {
	_cleanup_json_ json_object *answer = NULL;
	enum task task = call->order.order.task;
	int output = call->order.fds[ORDER_OUTPUT], r;
	struct error error;

	r = send_answer(call, &answer, &error);
	if (r < 0) {
		/* A worker that lived to report a failure has emptied the file itself. */
		if (task == TASK_CAPTURE &&
		    (call->outcome.code == 0 || call->outcome.code == -ECHILD) &&
		    ftruncate(output, 0) < 0)
			log_warning("Cannot empty the output of a failed capture");
		send_failure(call, r, &error);
	}

	if (call->identified &&
	    (task == TASK_CAPTURE || task_is_series(task) || task == TASK_SELF_TEST))
		record(call, answer, r, &error);
}
