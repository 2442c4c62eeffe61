/* SPDX-License-Identifier: MIT */
/* The program's threads note what they want, and a thread of ours has the service do it. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "lib/marks.h"
#include "lib/service.h"
#include "lib/sqttd.h"

/* How long a program that exits waits for a file that it has asked for. */
#define EXIT_PATIENCE_S 10

struct outcome {
	int result;
	struct error message;
};

/* Nothing that could block is done with the lock held. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static struct state {
	bool started;
	int wake_fd;

	struct request options;
	/* Unless it is `armed`, each capture arms for itself alone. */
	bool wants_arm, wants_disarm, armed;
	/* Of the capture that was asked for, until its file is settled. */
	char *path;
	bool tracing;
	uint64_t end_ns;
	struct outcome outcome;

	uint64_t fires_wanted, fires_done;
	char reason[128];
	struct outcome fired;
} state;

/* Our thread's alone. */
static struct service service;
static __thread struct error last_message;

#define UNLOCKED(call)                                                                             \
	({                                                                                         \
		(void)pthread_mutex_unlock(&lock);                                                 \
		call;                                                                              \
		(void)pthread_mutex_lock(&lock);                                                   \
	})

static void tell(int result, const struct error *message) {
	state.outcome = (struct outcome){result, *message};
	(void)pthread_cond_broadcast(&changed);
}

/* Does what can be done at any time, or else sleeps. */
static void attend(void) {
	uint64_t wanted = state.fires_wanted;
	char reason[sizeof(state.reason)];
	struct outcome fired;

	if (state.fires_done == wanted) {
		UNLOCKED(service_wait(&service, state.wake_fd));
		state.armed &= service.job != NULL;
		return;
	}
	memcpy(reason, state.reason, sizeof(reason));
	UNLOCKED(fired.result = service_fire(&service, reason, &fired.message));
	state.fired = fired;
	state.fires_done = wanted;
	(void)pthread_cond_broadcast(&changed);
}

static int arm(struct error *message) {
	struct request options = state.options;
	int r = 0;

	if (!service.job)
		UNLOCKED(r = service_arm(&service, &options, message));
	return r;
}

static int begin(const char *path, struct error *message) {
	_cleanup_close_ int output = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (output < 0)
		return error_errno(message, -errno, "cannot create %s", path);

	int r = service_begin(&service, output, message);
	if (r < 0)
		(void)unlink(path);
	return r;
}

static int capture(struct error *message) {
	int r = arm(message);

	if (r >= 0)
		UNLOCKED(r = begin(state.path, message));
	if (r < 0)
		return r;

	bool too_soon = state.end_ns > 0;
	state.tracing = true;
	tell(0, &(struct error){"tracing"});
	while (!service.answered && state.end_ns == 0)
		attend();

	uint64_t end_ns = state.end_ns;
	if (!service.answered)
		UNLOCKED(service_end(&service, end_ns));
	while (!service.answered)
		attend();

	*message = service.message;
	r = too_soon ? error_set(message, -ETIME,
				 "it was ended before the trace had begun; begin sooner, or with "
				 "SQTTD_WAIT")
		     : service.result;
	if (r < 0)
		UNLOCKED((void)unlink(state.path));
	return r;
}

static void take_next(void) {
	struct error message = {"done"};
	int r = 0;

	if (state.wants_arm) {
		r = arm(&message);
		state.wants_arm = false;
		state.armed = r >= 0;
		if (r < 0) {
			request_init(&state.options);
			free(TAKE_PTR(state.path));
		}
	} else if (state.path) {
		r = capture(&message);
		if (!state.armed)
			UNLOCKED(service_disarm(&service));
		free(TAKE_PTR(state.path));
		state.tracing = false;
	} else {
		/* What became of the last file matters more than this. */
		UNLOCKED(service_disarm(&service));
		state.wants_disarm = state.armed = false;
		r = state.outcome.result;
		message = state.outcome.message;
	}
	tell(r, &message);
}

static void *run(void *unused) {
	(void)pthread_setname_np(pthread_self(), "sqttd");
	(void)pthread_mutex_lock(&lock);
	for (;;) {
		if (state.wants_arm || state.path || state.wants_disarm)
			take_next();
		else
			attend();
	}
	return NULL;
}

/* The program's signals are not for our thread. */
static int start_thread(void) {
	_cleanup_close_ int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;

	if (wake_fd < 0)
		return error_errno(&last_message, -errno, "cannot make an eventfd");
	(void)sigfillset(&all);
	(void)pthread_attr_init(&attributes);
	(void)pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);

	int r = pthread_attr_setsigmask_np(&attributes, &all)
			?: pthread_create(&thread, &attributes, run, NULL);
	(void)pthread_attr_destroy(&attributes);
	if (r != 0)
		return error_errno(&last_message, -r, "cannot start a thread");
	request_init(&state.options);
	state.wake_fd = TAKE_FD(wake_fd);
	state.started = true;
	return 0;
}

/* Takes the lock, also when it fails. */
static int enter(unsigned flags) {
	marks_prepare();
	(void)pthread_mutex_lock(&lock);
	if (flags & ~(unsigned)SQTTD_WAIT)
		return error_set(&last_message, -EINVAL, "unknown flags");
	return state.started ? 0 : start_thread();
}

static bool in_progress(void) {
	return state.wants_arm || state.wants_disarm ||
	       (state.path && (!state.tracing || state.end_ns > 0));
}

static int give(const struct outcome *outcome) {
	last_message = outcome->message;
	return outcome->result;
}

static int await_result(unsigned flags) {
	while ((flags & SQTTD_WAIT) && in_progress())
		(void)pthread_cond_wait(&changed, &lock);
	return in_progress() ? error_set(&last_message, -EINPROGRESS, "the service is still at it")
			     : give(&state.outcome);
}

static int leave(int r) {
	(void)pthread_mutex_unlock(&lock);
	return r;
}

static int hand_over(unsigned flags) {
	(void)eventfd_write(state.wake_fd, 1);
	error_format(&last_message, "asked");
	return flags & SQTTD_WAIT ? await_result(flags) : 0;
}

static int parse_option(char *word, struct request *request) {
	const char *key = strsep(&word, "="), *text = word ?: "yes";
	const struct request_option *option = request_option_find(key, FOR_ARM);
	struct error cause;

	if (!option || (option->uses & FOR_SAVE) || option->kind == KIND_DESCRIPTOR)
		return error_set(&last_message, -EINVAL, "unknown option '%s'", key);
	if (request_store_setting(request, option, text, &cause) < 0 &&
	    (option->kind != KIND_COUNTERS ||
	     request_store(request, option, &(struct option_value){VALUE_TEXT, .text = text},
			   &cause) < 0))
		return error_set(&last_message, -EINVAL, "option '%s': %s", key, cause.message);
	return 0;
}

static int parse_options(const char *text, struct request *ret) {
	_cleanup_free_ char *copy = strdup(text ?: "");
	char *rest = copy;
	int r = copy ? 0 : error_oom(&last_message);

	request_init(ret);
	for (char *word; r >= 0 && (word = strsep(&rest, " \t\r\n"));)
		r = word[0] ? parse_option(word, ret) : 0;
	return r;
}

static int check_free(void) {
	if (state.path)
		return error_set(&last_message, -EBUSY, "the capture into %s is not finished",
				 state.path);
	return state.wants_disarm ? error_set(&last_message, -EBUSY, "it is being disarmed") : 0;
}

int sqttd_arm(const char *options, unsigned flags) {
	struct request request;
	int r = enter(flags) ?: parse_options(options, &request) ?: check_free();

	if (r < 0)
		return leave(r);
	if (state.armed || state.wants_arm)
		return leave(error_set(&last_message, -EALREADY, "it is armed already"));
	state.options = request;
	state.wants_arm = true;
	return leave(hand_over(flags));
}

static void end_now(void) {
	state.end_ns = state.end_ns ?: now_ns(CLOCK_MONOTONIC);
}

int sqttd_disarm(unsigned flags) {
	int r = enter(flags);

	if (r < 0)
		return leave(r);
	if (!state.path && !in_progress())
		state.outcome = (struct outcome){0, {"done"}};
	end_now();
	state.wants_disarm = true;
	return leave(hand_over(flags));
}

int sqttd_begin(const char *path, unsigned flags) {
	int r = enter(flags) ?: check_free();

	if (r < 0)
		return leave(r);
	if (!path)
		return leave(error_set(&last_message, -EINVAL, "there is no path"));
	state.path = strdup(path);
	state.end_ns = 0;
	return leave(state.path ? hand_over(flags) : error_oom(&last_message));
}

/* A capture that failed or ran out has ended by itself, and its result stands. */
int sqttd_end(unsigned flags) {
	int r = enter(flags);

	if (r < 0)
		return leave(r);
	if (!state.path)
		return leave(give(&state.outcome)
				     ?: error_set(&last_message, -EALREADY, "no capture is open"));
	end_now();
	return leave(hand_over(flags));
}

int sqttd_result(unsigned flags) {
	return leave(enter(flags) ?: await_result(flags));
}

int sqttd_fire(const char *reason, unsigned flags) {
	int r = enter(flags);

	if (r < 0)
		return leave(r);

	uint64_t own = ++state.fires_wanted;
	(void)snprintf(state.reason, sizeof(state.reason), "%s", reason ?: "");
	(void)hand_over(0);
	while ((flags & SQTTD_WAIT) && state.fires_done < own)
		(void)pthread_cond_wait(&changed, &lock);
	return leave(flags & SQTTD_WAIT ? give(&state.fired) : 0);
}

const char *sqttd_message(void) {
	return last_message.message;
}

/* The service drops the file of a caller that is gone. */
__attribute__((destructor)) static void finish_requests(void) {
	struct timespec deadline = {(time_t)(now_ns(CLOCK_MONOTONIC) / NSEC_PER_SEC) +
				    EXIT_PATIENCE_S};

	if (pthread_mutex_clocklock(&lock, CLOCK_MONOTONIC, &deadline) != 0)
		return;
	if (state.path) {
		end_now();
		(void)hand_over(0);
	}
	while ((state.path || state.fires_done < state.fires_wanted) &&
	       pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline) == 0)
		continue;
	(void)leave(0);
}

/* A child has no thread of ours, and begins anew. */
static void forget_parent(void) {
	if (state.started)
		(void)safe_close(state.wake_fd);
	state = (struct state){0};
	service = (struct service){0};
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
}

__attribute__((constructor)) static void watch_forks(void) {
	(void)pthread_atfork(NULL, NULL, forget_parent);
}
