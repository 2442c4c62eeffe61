/* SPDX-License-Identifier: MIT */
/* sqttd-sim: the process that is the kernel, and the parent of everything else in a simulation. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "sim/kernel/kernel.h"
#include "sim/polkit.h"

#define MAX_WORKLOADS 64

#define EXIT_USAGE 2
#define EXIT_VIOLATION 125

struct options {
	struct kernel_config kernel;
	struct sim_replay *replay;
	unsigned trace_rate, link_speed; /* bytes a microsecond, or 0 */
	const char *directory;           /* of --kernel-only */
	const char *daemon_config;
	const char *workloads[MAX_WORKLOADS]; /* their arguments, or NULL */
	unsigned n_workloads;
	enum polkit_policy polkit;
	unsigned polkit_delay_ms;
	bool daemon, verbose;
	char **command; /* empty only with --kernel-only */
};

struct child {
	const char *title; /* for messages */
	pid_t pid;         /* 0 when it does not run */
	int status;        /* of its last exit */
};

struct launcher {
	struct options options;
	struct kernel *kernel;
	char *directory;
	int log; /* what the services print, shown if one of them fails */

	char *preload, *daemon_program, *polkit_program, *workload_program, *client_directory;
	struct child bus, polkit, daemon, workloads[MAX_WORKLOADS], command;
	int interrupted; /* the signal, if one came while there was no command to pass it to */
	bool service_failed, bus_stopped;

	/* What we change for ourselves, and our children get back. */
	struct rlimit file_limit;
	mode_t umask;
	sigset_t signal_mask;

	struct event *signals, *control;
	bool control_pending;
};

/* options.c */

/* Returns an exit status, or -1 to go on. */
int options_parse(int argc, char **argv, struct options *options);

/* environment.c */

/* Finds our other programs, makes the directory, and sets the variables that children inherit. */
int environment_prepare(struct launcher *launcher);
void environment_remove(struct launcher *launcher);

/* children.c */

/* Comes before anything is made that would have to be removed. */
void children_block_signals(struct launcher *launcher);
int children_watch(struct launcher *launcher);

/* The command keeps our terminal. A service gets its own session, and prints to `output` or, if
 * that is negative, to our log. */
int child_start(struct launcher *launcher, struct child *child, char *const *argv, int output);

/* Sends SIGTERM, and keeps the kernel running until it has exited. */
void child_stop(struct launcher *launcher, struct child *child);

/* Ends whatever else has been started beneath us. */
void children_stop_orphans(struct launcher *launcher);

/* services.c; each returns once its service is ready. */

/* The bus, with polkit and the daemon if the options ask for them. */
int bus_services_start(struct launcher *launcher);
int polkit_start(struct launcher *launcher);
int daemon_start(struct launcher *launcher);
int workloads_start(struct launcher *launcher);

void workloads_stop(struct launcher *launcher);

/* Stops the daemon and polkit too. */
void bus_stop(struct launcher *launcher);

/* control.c */

int control_listen(struct launcher *launcher);

/* Answers one request. It may run the kernel meanwhile, so it is not called from an event. */
void control_serve(struct launcher *launcher);
