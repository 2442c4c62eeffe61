/* SPDX-License-Identifier: MIT */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/kernel/amdgpu.h"
#include "sim/launcher/launcher.h"

#define EXIT_SIGNAL_BASE 128

static int start(struct launcher *launcher) {
	const struct options *options = &launcher->options;
	int r;

	for (size_t i = 0; i < launcher->kernel->n_devices; i++) {
		sim_gpu_set_trace_rate(launcher->kernel->devices[i]->gpu, options->trace_rate);
		sim_gpu_set_link_speed(launcher->kernel->devices[i]->gpu, options->link_speed);
	}
	r = children_watch(launcher);
	if (r < 0)
		return r;
	r = options->directory ? 0 : bus_services_start(launcher);
	if (r < 0)
		return r;
	r = workloads_start(launcher);
	if (r < 0)
		return r;
	r = control_listen(launcher);
	if (r < 0 || !options->command[0])
		return r;
	return child_start(launcher, &launcher->command, options->command, -1);
}

/* Returns the exit status that follows from the command's. */
static int run(struct launcher *launcher) {
	bool has_command = launcher->options.command[0];
	int status;

	while (has_command ? launcher->command.pid != 0 : !launcher->interrupted) {
		kernel_run_once(launcher->kernel, NEVER);
		if (launcher->control_pending)
			control_serve(launcher);
	}
	status = launcher->command.status;
	return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

/* The daemon goes first, so that it has the same chance to clean up as on a real machine. */
static void stop(struct launcher *launcher) {
	traps_release(launcher->kernel);
	child_stop(launcher, &launcher->daemon);
	kernel_run_once(launcher->kernel, 0);
	kernel_check_leftovers(launcher->kernel);
	workloads_stop(launcher);
	bus_stop(launcher);
	children_stop_orphans(launcher);
}

static void show_log(int log) {
	char text[4096];
	ssize_t size;

	for (off_t offset = 0; (size = pread(log, text, sizeof(text), offset)) > 0; offset += size)
		fwrite(text, 1, size, stderr);
}

static int simulate(struct launcher *launcher) {
	bool started = start(launcher) >= 0;
	int status = started                 ? run(launcher)
		     : launcher->interrupted ? EXIT_SIGNAL_BASE + launcher->interrupted
					     : EXIT_FAILURE;

	stop(launcher);
	if (launcher->service_failed)
		show_log(launcher->log);
	kernel_unwatch(launcher->control);
	kernel_unwatch(launcher->signals);
	return started && json_object_array_length(launcher->kernel->violations) > 0
		       ? EXIT_VIOLATION
		       : status;
}

int main(int argc, char **argv) {
	static struct launcher launcher;
	int status = options_parse(argc, argv, &launcher.options);

	if (status < 0) {
		children_block_signals(&launcher);
		status = EXIT_FAILURE;
		if (environment_prepare(&launcher) >= 0 &&
		    kernel_new(&launcher.options.kernel, &launcher.kernel) >= 0)
			status = simulate(&launcher);
		kernel_free(launcher.kernel);
		environment_remove(&launcher);
	}
	sim_replay_free(launcher.options.replay);
	return status;
}
