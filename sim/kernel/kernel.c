/* SPDX-License-Identifier: MIT */
#include "sim/kernel/kernel.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/kernel/amdgpu.h"
#include "sim/kernel/tracefs.h"

/* The first violation tells the cause, and must not be buried under those that follow. */
#define MAX_VIOLATIONS 20

void kernel_violation(struct kernel *kernel, const char *text, ...) {
	size_t n = json_object_array_length(kernel->violations);
	char message[512];
	va_list arguments;

	va_start(arguments, text);
	vsnprintf(message, sizeof(message), text, arguments);
	va_end(arguments);

	if (n >= MAX_VIOLATIONS)
		return;
	for (size_t i = 0; i < n; i++)
		if (streq(message,
			  json_object_get_string(json_object_array_get_idx(kernel->violations, i))))
			return;
	json_object_array_add(kernel->violations, json_object_new_string(message));
	say(0, "violation: %s", message);
}

struct event *kernel_watch(struct kernel *kernel, int fd, int priority, event_callback_fn callback,
			   void *data) {
	struct event *event =
		must(event_new(kernel->events, fd, EV_READ | EV_PERSIST, callback, data));

	event_priority_set(event, priority);
	event_add(event, NULL);
	return event;
}

void kernel_unwatch(struct event *event) {
	int fd;

	if (!event)
		return;
	fd = event_get_fd(event);
	event_free(event);
	close(fd);
}

void kernel_wake_at(struct kernel *kernel, uint64_t when) {
	kernel->wake_at = MIN(kernel->wake_at, when);
}

void kernel_advance(struct kernel *kernel) {
	kernel->now = now_ns();
	for (size_t i = 0; i < kernel->n_devices; i++) {
		scheduler_advance(kernel->devices[i]);
		files_settle(kernel->devices[i]);
	}
}

static void on_timer(evutil_socket_t fd, short what, void *data) {
}

void kernel_run_once(struct kernel *kernel, uint64_t deadline) {
	uint64_t now = now_ns(), wake_at = MIN(deadline, kernel->wake_at);
	uint64_t wait_us = wake_at > now ? MIN(wake_at - now, 3600 * NSEC_PER_SEC) / 1000 + 1 : 0;

	evtimer_add(kernel->timer,
		    (&(struct timeval){(time_t)(wait_us / 1000000), (long)(wait_us % 1000000)}));
	event_base_loop(kernel->events, EVLOOP_ONCE);

	kernel->wake_at = NEVER;
	kernel_advance(kernel);
	calls_retry(kernel);
	sync_files_update(kernel);
}

void kernel_check_leftovers(struct kernel *kernel) {
	for (size_t i = 0; i < kernel->n_devices; i++) {
		struct device *device = kernel->devices[i];
		struct file *file;

		if (device->session.active)
			kernel_violation(kernel, "%s is still tracing, as process %d left it",
					 device->pci, device->session.starter);
		TAILQ_FOREACH (file, &device->files, link)
			file_check_leftovers(file);
	}
}

static int make_directory(const struct kernel *kernel, const char *name) {
	_cleanup_free_ char *path = format("%s/%s", kernel->config->directory, name);
	int fd = mkdir(path, 0755) < 0 ? -1 : open(path, O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? say(-errno, "cannot create %s: %m", path) : fd;
}

static struct event_base *new_event_base(void) {
	struct event_config *config = must(event_config_new());
	struct event_base *base;

	event_config_set_flag(config,
			      EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
	base = must(event_base_new_with_config(config));
	event_config_free(config);
	event_base_priority_init(base, PRIORITY_COUNT);
	return base;
}

static int kernel_start(struct kernel *kernel) {
	int r;

	kernel->tree = make_directory(kernel, SIM_TREE);
	if (kernel->tree < 0)
		return kernel->tree;
	kernel->object_links = make_directory(kernel, SIM_OBJECTS);
	if (kernel->object_links < 0)
		return kernel->object_links;

	for (size_t i = 0; i < kernel->config->n_chips; i++) {
		r = device_new(kernel, i, &kernel->devices[i]);
		if (r < 0)
			return r;
		kernel->n_devices++;
	}
	sysfs_populate(kernel);
	tracefs_populate(kernel);
	if (kernel->tree_error < 0)
		return say(kernel->tree_error, "cannot fill %s: %s", kernel->config->directory,
			   strerror(-kernel->tree_error));
	return calls_listen(kernel);
}

int kernel_new(const struct kernel_config *config, struct kernel **ret_kernel) {
	struct kernel *kernel = new0(struct kernel);
	int r;

	kernel->config = config;
	kernel->events = new_event_base();
	kernel->timer = must(evtimer_new(kernel->events, on_timer, NULL));
	kernel->now = now_ns();
	kernel->tree = kernel->object_links = -EBADF;
	kernel->violations = must(json_object_new_array());
	kernel->call_log = must(json_object_new_array());
	TAILQ_INIT(&kernel->processes);
	TAILQ_INIT(&kernel->objects);
	TAILQ_INIT(&kernel->nodes);
	TAILQ_INIT(&kernel->calls);
	TAILQ_INIT(&kernel->traps);

	r = kernel_start(kernel);
	if (r < 0) {
		kernel_free(kernel);
		return r;
	}
	*ret_kernel = kernel;
	return 0;
}

void kernel_free(struct kernel *kernel) {
	if (!kernel)
		return;
	traps_release(kernel);
	TAILQ_FOREACH_SAFE (call, &kernel->calls, link)
		call_free(call);
	TAILQ_FOREACH_SAFE (object, &kernel->objects, link)
		object_free(object);
	for (size_t i = 0; i < kernel->n_devices; i++)
		device_free(kernel->devices[i]);
	tracefs_free(kernel->tracefs);
	TAILQ_FOREACH_SAFE (node, &kernel->nodes, link)
		node_free(kernel, node);
	TAILQ_FOREACH_SAFE (process, &kernel->processes, link)
		process_free(process);

	kernel_unwatch(kernel->listener);
	event_free(kernel->timer);
	event_base_free(kernel->events);
	json_object_put(kernel->violations);
	json_object_put(kernel->call_log);
	if (kernel->tree >= 0)
		close(kernel->tree);
	if (kernel->object_links >= 0)
		close(kernel->object_links);
	free(kernel);
}
