/* SPDX-License-Identifier: MIT */
/* The control socket, with one JSON request a connection. See docs/internals/simulator.md. */
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sim/kernel/amdgpu.h"
#include "sim/launcher/launcher.h"

#define PEER_TIMEOUT_SECONDS 30

struct request {
	struct launcher *launcher;
	struct kernel *kernel;
	json_object *arguments, *answer;
};

static bool has(const struct request *request, const char *key) {
	return json_object_object_get(request->arguments, key) != NULL;
}

static uint64_t number(const struct request *request, const char *key) {
	return json_object_get_uint64(json_object_object_get(request->arguments, key));
}

static const char *text(const struct request *request, const char *key) {
	return has(request, key)
		       ? json_object_get_string(json_object_object_get(request->arguments, key))
		       : "";
}

static struct device *device_of(const struct request *request) {
	uint64_t index = number(request, "gpu");

	return index < request->kernel->n_devices ? request->kernel->devices[index] : NULL;
}

static struct file *file_of(const struct request *request) {
	struct file *file;

	for (size_t i = 0; i < request->kernel->n_devices; i++)
		TAILQ_FOREACH (file, &request->kernel->devices[i]->files, link)
			if (file->client_id == number(request, "client"))
				return file;
	return NULL;
}

/* Each of these returns NULL, or what is wrong. */

static const char *do_state(struct request *request) {
	const struct launcher *launcher = request->launcher;
	json_object *services = must(json_object_new_object());
	json_object *workloads = must(json_object_new_array());

	for (size_t i = 0; i < launcher->options.n_workloads; i++)
		json_object_array_add(workloads, json_object_new_int(launcher->workloads[i].pid));
	json_object_object_add(services, "bus", json_object_new_int(launcher->bus.pid));
	json_object_object_add(services, "polkit", json_object_new_int(launcher->polkit.pid));
	json_object_object_add(services, "daemon", json_object_new_int(launcher->daemon.pid));
	json_object_object_add(services, "workloads", workloads);
	json_object_object_add(request->answer, "services", services);
	kernel_describe(request->kernel, request->answer);
	return NULL;
}

static const char *do_take_violations(struct request *request) {
	json_object_object_add(request->answer, "violations", request->kernel->violations);
	request->kernel->violations = must(json_object_new_array());
	request->launcher->service_failed = false;
	return NULL;
}

static const char *do_check_leftovers(struct request *request) {
	kernel_check_leftovers(request->kernel);
	return NULL;
}

static const char *do_record(struct request *request) {
	json_object_put(request->kernel->call_log);
	request->kernel->call_log = must(json_object_new_array());
	request->kernel->recorded_family = (pid_t)number(request, "of");
	return NULL;
}

static const char *do_calls(struct request *request) {
	json_object_object_add(request->answer, "calls",
			       json_object_get(request->kernel->call_log));
	return NULL;
}

static const char *do_trap(struct request *request) {
	static const char *const actions[] = {[TRAP_FAIL] = "fail",
					      [TRAP_HOLD] = "hold",
					      [TRAP_STALL] = "stall",
					      [TRAP_HANG] = "hang"};
	int action = find_name(actions, ELEMENTSOF(actions), text(request, "action"));
	bool on_job = action == TRAP_STALL || action == TRAP_HANG;
	struct trap *trap;

	if (action < 0)
		return "the action is fail, hold, stall or hang";
	if (number(request, "nth") == 0 || (action == TRAP_FAIL && number(request, "errno") == 0))
		return "nth and errno count from 1";
	trap = new0(struct trap);
	trap->action = action;
	trap->family = (pid_t)number(request, "of");
	trap->countdown = number(request, "nth");
	trap->value = number(request, action == TRAP_FAIL ? "errno" : "timeout_ms");
	snprintf(trap->call, sizeof(trap->call), "%s", on_job ? "CS" : text(request, "call"));
	TAILQ_INSERT_TAIL(&request->kernel->traps, trap, link);
	return NULL;
}

static const char *do_release(struct request *request) {
	traps_release(request->kernel);
	return NULL;
}

static const char *do_kill(struct request *request) {
	pid_t pid = (pid_t)number(request, "pid");
	struct process *process = process_find(request->kernel, pid);
	int signal = (int)number(request, "signal");

	if (pid <= 1)
		return "a pid is needed";
	if (kill(pid, signal) < 0)
		return errno == ESRCH ? NULL : strerror(errno);
	if (process && signal == SIGKILL)
		process->killed = true;
	return NULL;
}

static const char *do_reset(struct request *request) {
	struct device *device = device_of(request);

	if (!device)
		return "no such GPU";
	device_reset(device, NULL, number(request, "vram_lost"));
	return NULL;
}

static const char *do_evict(struct request *request) {
	struct device *device = device_of(request);

	if (!device)
		return "no such GPU";
	device->evictions++;
	return NULL;
}

/* The range of a buffer that a request names, or NULL. Without a size, it runs to the end. */
static uint32_t *words_of(const struct request *request, uint64_t *ret_count) {
	const struct file *file = file_of(request);
	const struct buffer *buffer =
		file ? handle_buffer(&file->handles, number(request, "handle")) : NULL;
	uint64_t offset = number(request, "offset"), size;

	if (!buffer || offset > buffer->size || offset % sizeof(uint32_t) != 0)
		return NULL;
	size = has(request, "size") ? number(request, "size") : buffer->size - offset;
	*ret_count = size / sizeof(uint32_t);
	return size <= buffer->size - offset ? (void *)(buffer->data + offset) : NULL;
}

static const char *do_peek(struct request *request) {
	uint64_t count;
	const uint32_t *words = words_of(request, &count);
	json_object *array;

	if (!words)
		return "no such range of a buffer";
	array = must(json_object_new_array());
	for (size_t i = 0; i < count; i++)
		json_object_array_add(array, json_object_new_uint64(words[i]));
	json_object_object_add(request->answer, "words", array);
	return NULL;
}

static const char *do_poke(struct request *request) {
	uint32_t value = number(request, "value");
	uint64_t count;
	uint32_t *words = words_of(request, &count);

	if (!words)
		return "no such range of a buffer";
	for (size_t i = 0; i < count; i++)
		words[i] = value;
	return NULL;
}

static const char *do_close_handle(struct request *request) {
	struct file *file = file_of(request);

	return file && gem_close(file, number(request, "handle"), file->opener) >= 0
		       ? NULL
		       : "no such handle";
}

static const char *do_free_context(struct request *request) {
	struct file *file = file_of(request);

	return file && context_free(file, number(request, "context"), file->opener) >= 0
		       ? NULL
		       : "no such context";
}

enum service {
	SERVICE_BUS,
	SERVICE_POLKIT,
	SERVICE_DAEMON,
	SERVICE_WORKLOADS,
	SERVICE_COUNT
};

static int service_of(const struct request *request) {
	static const char *const names[SERVICE_COUNT] = {"bus", "polkit", "daemon", "workloads"};
	int service = find_name(names, SERVICE_COUNT, text(request, "service"));

	/* With --kernel-only, the others are the system's. */
	return request->launcher->options.directory && service != SERVICE_WORKLOADS ? -EINVAL
										    : service;
}

static const char *do_stop(struct request *request) {
	struct launcher *launcher = request->launcher;
	int service = service_of(request);

	if (service == SERVICE_BUS)
		bus_stop(launcher);
	else if (service == SERVICE_POLKIT)
		child_stop(launcher, &launcher->polkit);
	else if (service == SERVICE_DAEMON)
		child_stop(launcher, &launcher->daemon);
	else if (service == SERVICE_WORKLOADS)
		workloads_stop(launcher);
	return service < 0 ? "no such service" : NULL;
}

static const char *do_start(struct request *request) {
	static int (*const start[SERVICE_COUNT])(struct launcher * launcher) = {
		bus_services_start, polkit_start, daemon_start, workloads_start};
	struct options *options = &request->launcher->options;
	int service = service_of(request);
	int policy = has(request, "policy") ? find_name(polkit_policy_names, POLKIT_POLICY_COUNT,
							text(request, "policy"))
					    : (int)options->polkit;

	if (service < 0 || policy < 0)
		return "no such service or policy";
	options->polkit = policy;
	if (has(request, "delay_ms"))
		options->polkit_delay_ms = number(request, "delay_ms");
	return start[service](request->launcher) < 0 ? "the service did not start" : NULL;
}

static const char *dispatch(struct request *request) {
	static const struct {
		const char *name;
		const char *(*run)(struct request *request);
	} commands[] = {
		{"state", do_state},
		{"take-violations", do_take_violations},
		{"check-leftovers", do_check_leftovers},
		{"record", do_record},
		{"calls", do_calls},
		{"trap", do_trap},
		{"release", do_release},
		{"kill", do_kill},
		{"reset", do_reset},
		{"evict", do_evict},
		{"peek", do_peek},
		{"poke", do_poke},
		{"close-handle", do_close_handle},
		{"free-context", do_free_context},
		{"stop", do_stop},
		{"start", do_start},
	};

	if (!json_object_is_type(request->arguments, json_type_object))
		return "a request is a JSON object";
	for (size_t i = 0; i < ELEMENTSOF(commands); i++)
		if (streq(commands[i].name, text(request, "command")))
			return commands[i].run(request);
	return "no such command";
}

void control_serve(struct launcher *launcher) {
	const struct timeval timeout = {PEER_TIMEOUT_SECONDS};
	struct request request = {launcher, launcher->kernel};
	int fd = accept4(event_get_fd(launcher->control), NULL, NULL, SOCK_CLOEXEC);
	const char *error;

	launcher->control_pending = false;
	if (fd >= 0) {
		(void)setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
		(void)setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
		request.arguments = json_object_from_fd(fd);
		request.answer = must(json_object_new_object());
		kernel_run_once(launcher->kernel, 0);
		error = dispatch(&request);
		if (error)
			json_object_object_add(request.answer, "error",
					       json_object_new_string(error));
		(void)json_object_to_fd(fd, request.answer, JSON_C_TO_STRING_NOSLASHESCAPE);
		json_object_put(request.arguments);
		json_object_put(request.answer);
		close(fd);
	}
	kernel_wake_at(launcher->kernel, 0);
	event_add(launcher->control, NULL);
}

static void on_control(evutil_socket_t fd, short what, void *data) {
	struct launcher *launcher = data;

	launcher->control_pending = true;
	event_del(launcher->control);
}

int control_listen(struct launcher *launcher) {
	int fd = listen_at(launcher->directory, "control", SOCK_STREAM, 0600);

	if (fd < 0)
		return fd;
	launcher->control = kernel_watch(launcher->kernel, fd, PRIORITY_CALL, on_control, launcher);
	return 0;
}
