/* SPDX-License-Identifier: MIT */
/* The bus, polkit, the daemon and the workloads. */
#include <fcntl.h>
#include <sys/stat.h>
#include <systemd/sd-bus.h>
#include <unistd.h>
#include <wordexp.h>

#include "sim/launcher/launcher.h"

#define START_TIMEOUT (60 * NSEC_PER_SEC)
#define POLL_INTERVAL (2 * NSEC_PER_MSEC)
#define DAEMON_NAME "org.sqttd.Tracer1"

static const char bus_config[] = "<busconfig>\n"
				 "  <listen>%s</listen>\n"
				 "  <auth>EXTERNAL</auth>\n"
				 "  <policy context='default'>\n"
				 "    <allow user='*'/>\n"
				 "    <allow own='*'/>\n"
				 "    <allow send_destination='*'/>\n"
				 "    <allow receive_sender='*'/>\n"
				 "  </policy>\n"
				 "  <limit name='max_replies_per_connection'>4096</limit>\n"
				 "</busconfig>\n";

static bool has_owner(const void *name) {
	_cleanup_(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;

	return sd_bus_open_system(&bus) >= 0 &&
	       sd_bus_call_method(bus, "org.freedesktop.DBus", "/org/freedesktop/DBus",
				  "org.freedesktop.DBus", "GetNameOwner", NULL, NULL, "s",
				  name) >= 0;
}

static bool has_printed_line(const void *fd) {
	char text[256];
	ssize_t size = read(*(const int *)fd, text, sizeof(text));

	return size > 0 && memchr(text, '\n', size);
}

static int wait_until_ready(struct launcher *launcher, const struct child *child,
			    bool (*is_ready)(const void *argument), const void *argument) {
	uint64_t deadline = now_ns() + START_TIMEOUT;

	while (!is_ready(argument)) {
		uint64_t next_look = now_ns() + POLL_INTERVAL;

		if (launcher->interrupted)
			return -EINTR;
		if (child->pid == 0 || next_look > deadline) {
			launcher->service_failed = true;
			return say(-ESRCH, "%s did not start", child->title);
		}
		while (now_ns() < next_look)
			kernel_run_once(launcher->kernel, next_look);
	}
	return 0;
}

/* For a program that prints a line once it is ready. */
static int start_and_await_line(struct launcher *launcher, struct child *child, char *const *argv) {
	int ends[2], r;

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return say(-errno, "cannot create a pipe: %m");
	r = child_start(launcher, child, argv, ends[1]);
	r = r < 0 ? r : wait_until_ready(launcher, child, has_printed_line, &ends[0]);
	close(ends[0]);
	close(ends[1]);
	return r;
}

static int bus_start(struct launcher *launcher) {
	_cleanup_free_ char *path = format("%s/bus.conf", launcher->directory);
	_cleanup_free_ char *option = format("--config-file=%s", path);
	char *const argv[] = {(char *)"dbus-daemon",
			      (char *)"--nofork",
			      (char *)"--nosyslog",
			      (char *)"--print-address",
			      option,
			      NULL};
	FILE *file;

	if (launcher->bus.pid != 0)
		return 0;
	file = fopen(path, "we");
	if (file)
		fprintf(file, bus_config, getenv("DBUS_SYSTEM_BUS_ADDRESS"));
	if (!file || fclose(file) != 0)
		return say(-errno, "cannot write %s: %m", path);
	launcher->bus.title = "dbus-daemon";
	launcher->bus_stopped = false;
	return start_and_await_line(launcher, &launcher->bus, argv);
}

void bus_stop(struct launcher *launcher) {
	uint64_t deadline = now_ns() + START_TIMEOUT;

	launcher->bus_stopped = true;
	child_stop(launcher, &launcher->bus);
	child_stop(launcher, &launcher->polkit);
	/* The daemon is left to notice by itself, as it would have to. */
	while (launcher->daemon.pid != 0 && now_ns() < deadline)
		kernel_run_once(launcher->kernel, deadline);
	child_stop(launcher, &launcher->daemon);
}

int polkit_start(struct launcher *launcher) {
	const struct options *options = &launcher->options;
	_cleanup_free_ char *delay = format("%u", options->polkit_delay_ms);
	char *const argv[] = {launcher->polkit_program,
			      (char *)polkit_policy_names[options->polkit], delay, NULL};
	int r;

	if (launcher->polkit.pid != 0 || options->polkit == POLKIT_ABSENT)
		return 0;
	launcher->polkit.title = "the stand-in polkit";
	r = child_start(launcher, &launcher->polkit, argv, -1);
	return r < 0 ? r : wait_until_ready(launcher, &launcher->polkit, has_owner, POLKIT_NAME);
}

int daemon_start(struct launcher *launcher) {
	const char *config = launcher->options.daemon_config;
	_cleanup_free_ char *state = format("%s/sqttd", launcher->directory);
	/* The machine's own configuration is never read. */
	char *const argv[] = {launcher->daemon_program, (char *)"--config",
			      (char *)(config ? config : "/dev/null"), NULL};
	int r;

	if (launcher->daemon.pid != 0)
		return 0;
	if (mkdir(state, 0700) < 0 && errno != EEXIST)
		return say(-errno, "cannot create %s: %m", state);
	launcher->daemon.title = "sqttd";
	setenv("RUNTIME_DIRECTORY", state, true);
	r = child_start(launcher, &launcher->daemon, argv, -1);
	unsetenv("RUNTIME_DIRECTORY");
	launcher->kernel->ib_family = launcher->daemon.pid;
	return r < 0 ? r : wait_until_ready(launcher, &launcher->daemon, has_owner, DAEMON_NAME);
}

int bus_services_start(struct launcher *launcher) {
	int r = bus_start(launcher);

	if (r < 0)
		return r;
	r = polkit_start(launcher);
	return r < 0 || !launcher->options.daemon ? r : daemon_start(launcher);
}

static int workload_start(struct launcher *launcher, struct child *child, const char *arguments) {
	_cleanup_free_ char **argv = NULL;
	wordexp_t words;
	int r;

	if (child->pid != 0)
		return 0;
	if (wordexp(arguments, &words, WRDE_NOCMD) != 0)
		return say(-EINVAL, "cannot split the workload's arguments: %s", arguments);
	argv = must(calloc(words.we_wordc + 2, sizeof(*argv)));
	argv[0] = launcher->workload_program;
	memcpy(argv + 1, words.we_wordv, words.we_wordc * sizeof(*argv));
	child->title = "the sample workload";
	r = start_and_await_line(launcher, child, argv);
	wordfree(&words);
	return r;
}

int workloads_start(struct launcher *launcher) {
	const struct options *options = &launcher->options;

	for (size_t i = 0; i < options->n_workloads; i++) {
		int r = workload_start(launcher, &launcher->workloads[i],
				       options->workloads[i] ?: "");

		if (r < 0)
			return r;
	}
	return 0;
}

void workloads_stop(struct launcher *launcher) {
	for (size_t i = 0; i < launcher->options.n_workloads; i++)
		child_stop(launcher, &launcher->workloads[i]);
}
