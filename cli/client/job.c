/* SPDX-License-Identifier: MIT */
#include "cli/client/job.h"

#include "common/util/io.h"
#include "common/util/text.h"

#define TICK_MS 100
#define WATCH_TICK_MS 1000
#define BAR_WIDTH 30
/* After a cancel, the daemon cleans up whether we wait for it or not. */
#define INTERRUPTS_TO_CANCEL 2

struct job {
	sd_bus *bus;
	/* Both NULL until the daemon has accepted the job. */
	char *path, *daemon;
	sd_bus_slot *start, *messages, *owner, *query;
	bool stop_sent, show_progress, progress_shown;
	uint64_t last_query_ns;
	/* NULL for a capture. */
	const struct watcher *watcher;
	int keyboard;

	json_object *result;
	sd_bus_error error;
};

static void job_done(struct job *job) {
	if (job->progress_shown)
		(void)fputs("\r\033[K", stderr);
	sd_bus_slot_unref(job->start);
	sd_bus_slot_unref(job->messages);
	sd_bus_slot_unref(job->owner);
	sd_bus_slot_unref(job->query);
	free(job->path);
	free(job->daemon);
	json_object_put(job->result);
	sd_bus_error_free(&job->error);
}

static bool has_ended(const struct job *job) {
	return job->result || sd_bus_error_is_set(&job->error);
}

static int fail(struct job *job, int code, const char *step) {
	if (!has_ended(job))
		(void)sd_bus_error_setf(&job->error, SD_BUS_ERROR_FAILED, "%s: %s", step,
					strerror(-code));
	return 0;
}

static int on_started(sd_bus_message *reply, void *userdata, sd_bus_error *unused) {
	struct job *job = userdata;
	const char *path;

	if (sd_bus_message_is_method_error(reply, NULL)) {
		(void)sd_bus_error_copy(&job->error, sd_bus_message_get_error(reply));
		return 0;
	}
	int r = sd_bus_message_read(reply, "o", &path);
	if (r < 0)
		return fail(job, r, "cannot read the answer of sqttd");
	job->daemon = strdup(sd_bus_message_get_sender(reply));
	job->path = job->daemon ? strdup(path) : NULL;
	return job->path ? 0 : fail(job, -ENOMEM, "cannot follow the capture");
}

static void tell(struct job *job, const char *method) {
	(void)sd_bus_call_method_async(job->bus, NULL, job->daemon, job->path, BUS_JOB, method,
				       NULL, NULL, "");
}

static void take_file(struct job *job, json_object *result) {
	int next = -EBADF;

	if (!job->watcher->saved(job->watcher->userdata, result, &next))
		tell(job, "Stop");
	else if (next >= 0)
		(void)sd_bus_call_method_async(job->bus, NULL, job->daemon, job->path, BUS_JOB,
					       "Continue", NULL, NULL, "h", next);
}

static int on_finished(sd_bus_message *signal, void *userdata, sd_bus_error *unused) {
	_cleanup_json_ json_object *result = NULL;
	struct job *job = userdata;
	bool saved = job->watcher && sd_bus_message_is_signal(signal, BUS_MANAGER, "Saved");
	const char *path;

	/* Any client can send us a signal of this name. */
	if (!job->path || has_ended(job) ||
	    !(saved || sd_bus_message_is_signal(signal, BUS_MANAGER, "JobFinished")) ||
	    !streq(sd_bus_message_get_sender(signal) ?: "", job->daemon) ||
	    sd_bus_message_read(signal, "o", &path) < 0 || !streq(path, job->path))
		return 0;

	int r = bus_read_json(signal, &result);
	if (r < 0 || !result)
		return fail(job, r < 0 ? r : -EBADMSG, "cannot read the result");
	const char *name = json_get_string(result, "error", NULL);
	if (saved)
		take_file(job, result);
	else if (name)
		(void)sd_bus_error_set(&job->error, name, json_get_string(result, "message", name));
	else
		job->result = TAKE_PTR(result);
	return 0;
}

static int on_owner_changed(sd_bus_message *signal, void *userdata, sd_bus_error *unused) {
	const char *name, *old_owner, *new_owner;
	struct job *job = userdata;

	/* sd-bus does not compare well-known senders, and any client can send us this signal. */
	if (job->path && !has_ended(job) &&
	    streq(sd_bus_message_get_sender(signal) ?: "", "org.freedesktop.DBus") &&
	    sd_bus_message_read(signal, "sss", &name, &old_owner, &new_owner) >= 0 &&
	    streq(name, job->daemon) && !*new_owner)
		(void)sd_bus_error_set(&job->error, SD_BUS_ERROR_FAILED,
				       "sqttd ended during the capture; see 'journalctl -u sqttd'");
	return 0;
}

static int on_progress(sd_bus_message *reply, void *userdata, sd_bus_error *unused) {
	_cleanup_json_ json_object *properties = NULL;
	struct job *job = userdata;
	char state[16], bar[BAR_WIDTH + 1] = "";

	job->query = sd_bus_slot_unref(job->query);
	if (sd_bus_message_is_method_error(reply, NULL) || bus_read_json(reply, &properties) < 0)
		return 0;

	if (job->watcher) {
		job->watcher->status(job->watcher->userdata,
				     json_get(properties, "Status", json_type_object));
		return 0;
	}

	double share = json_object_get_double(json_get(properties, "Progress", json_type_double));
	share = CLAMP(share, 0, 1);
	memset(bar, '#', (size_t)(share * BAR_WIDTH));
	(void)snprintf(state, sizeof(state), "%s", json_get_string(properties, "State", ""));
	(void)fprintf(stderr, "\r%-10s [%-*s] %3.0f%%\033[K", text_sanitize(state), BAR_WIDTH, bar,
		      100 * share);
	job->progress_shown = true;
	return 0;
}

static int start(struct job *job, int fd, const struct request *request) {
	_cleanup_message_ sd_bus_message *call = NULL;

	int r = sd_bus_add_filter(job->bus, &job->messages, on_finished, job);
	if (r < 0)
		return r;
	r = sd_bus_match_signal(job->bus, &job->owner, "org.freedesktop.DBus", NULL,
				"org.freedesktop.DBus", "NameOwnerChanged", on_owner_changed, job);
	if (r < 0)
		return r;
	r = bus_new_call(job->bus, job->watcher ? "StartWatch" : "StartCapture", &call);
	if (r < 0)
		return r;
	r = sd_bus_message_append(call, "h", fd);
	if (r < 0)
		return r;
	r = bus_append_request(call, request);
	if (r < 0)
		return r;
	return sd_bus_call_async(job->bus, &job->start, call, on_started, job, BUS_TIMEOUT_USEC);
}

static void heed_interrupts(struct job *job, unsigned interrupts) {
	if (interrupts == 0)
		return;
	if (!job->path || interrupts >= INTERRUPTS_TO_CANCEL) {
		if (job->path)
			tell(job, "Cancel");
		(void)sd_bus_error_set(&job->error, BUS_ERROR_CANCELLED,
				       "the capture was cancelled");
	} else if (!job->stop_sent) {
		tell(job, "Stop");
		job->stop_sent = true;
	}
}

static int tick_ms(const struct job *job) {
	return job->watcher ? WATCH_TICK_MS : TICK_MS;
}

static void read_keyboard(struct job *job) {
	char text[256];
	ssize_t size = read(job->keyboard, text, sizeof(text));

	if (size <= 0)
		job->keyboard = -EBADF;
	else if (memchr(text, '\n', size))
		tell(job, "Save");
}

static void ask_progress(struct job *job) {
	uint64_t now = now_ns(CLOCK_MONOTONIC);

	if (!(job->show_progress || job->watcher) || !job->path || job->query ||
	    now - job->last_query_ns < tick_ms(job) / 2 * NSEC_PER_MSEC)
		return;
	job->last_query_ns = now;
	(void)sd_bus_call_method_async(job->bus, &job->query, job->daemon, job->path,
				       "org.freedesktop.DBus.Properties", "GetAll", on_progress,
				       job, "s", BUS_JOB);
}

static void follow(struct job *job, struct session *session) {
	while (!has_ended(job)) {
		int r = sd_bus_process(job->bus, NULL);

		if (r < 0)
			(void)fail(job, r, "lost the connection to the system bus");
		if (r != 0)
			continue;
		heed_interrupts(job, session->interrupts);
		ask_progress(job);
		/* A password prompt may need the terminal until the job is accepted. A job in the
		 * background would be stopped for reading it. */
		bool listens = job->path && job->keyboard >= 0 &&
			       (!isatty(job->keyboard) || tcgetpgrp(job->keyboard) == getpgrp());
		struct pollfd fds[] = {
			{sd_bus_get_fd(job->bus), (short)sd_bus_get_events(job->bus)},
			{listens ? job->keyboard : -1, POLLIN}};
		if (!has_ended(job))
			session_poll(session, fds, ELEMENTSOF(fds), tick_ms(job));
		if (fds[1].revents)
			read_keyboard(job);
	}
}

static bool try_job(struct connection *connection, struct session *session, int fd,
		    const struct request *request, bool show_progress,
		    const struct watcher *watcher, json_object **ret_result, sd_bus_error *error) {
	if (bus_connect(connection, error) < 0)
		return false;

	_cleanup_(job_done) struct job job = {
		.bus = connection->bus,
		.watcher = watcher,
		.keyboard = watcher ? watcher->keyboard : -EBADF,
		.show_progress = show_progress && !connection->show_log && isatty(STDERR_FILENO) &&
				 !streq(getenv("TERM") ?: "", "dumb"),
	};
	int r = start(&job, fd, request);
	if (r < 0)
		(void)fail(&job, r, "cannot ask sqttd for a capture");
	follow(&job, session);
	if (!job.result) {
		(void)sd_bus_error_move(error, &job.error);
		return false;
	}
	*ret_result = TAKE_PTR(job.result);
	return true;
}

static int run(struct connection *connection, struct session *session, int fd,
	       const struct request *request, enum job_flags flags, const struct watcher *watcher,
	       json_object **ret_result) {
	for (;;) {
		_cleanup_bus_error_ sd_bus_error error = SD_BUS_ERROR_NULL;

		if (try_job(connection, session, fd, request, flags & JOB_SHOW_PROGRESS, watcher,
			    ret_result, &error))
			return EXIT_DONE;
		if (flags & JOB_MAY_BE_INTERRUPTED && session->interrupts &&
		    sd_bus_error_has_name(&error, BUS_ERROR_CANCELLED))
			return EXIT_DONE;
		if (!bus_offer_password(&error))
			return bus_report(&error);
	}
}

int job_run(struct connection *connection, struct session *session, int fd,
	    const struct request *request, enum job_flags flags, json_object **ret_result) {
	return run(connection, session, fd, request, flags, NULL, ret_result);
}

int job_watch(struct connection *connection, struct session *session, int fd,
	      const struct request *request, const struct watcher *watcher,
	      json_object **ret_result) {
	return run(connection, session, fd, request, 0, watcher, ret_result);
}
