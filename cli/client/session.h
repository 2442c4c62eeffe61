/* SPDX-License-Identifier: MIT */
#pragma once

/* What a command that takes a while must keep an eye on: signals, and a program that it started.
 * Use as: _cleanup_(session_done) struct session session = SESSION_NONE; */

#include <poll.h>
#include <signal.h>

#include "cli/cli.h"

struct session {
	int signal_fd;
	sigset_t original_mask;
	/* Of SIGINT, SIGTERM, SIGHUP and SIGQUIT. */
	unsigned interrupts;

	pid_t program;        /* 0 if there is none, or no longer */
	int program_status;   /* once it has ended: as from wait() */
	bool has_descendants; /* the program, or something that it started, still runs */
	int program_stderr;   /* if not 0, what session_launch() gives it in place of ours */
};

#define SESSION_NONE ((struct session){.signal_fd = -EBADF})

/* From here on those signals are counted and passed on to the program, and do not end us. */
int session_open(struct session *session);
void session_done(struct session *session);

/* Starts the program with our environment and terminal. */
int session_launch(struct session *session, char **argv);

/* Sleeps until a signal, an event on one of `fds`, or the timeout; -1 is none. */
void session_poll(struct session *session, struct pollfd *fds, size_t n_fds, int timeout_ms);

/* Sleeps until a moment on CLOCK_MONOTONIC. False if interrupted. */
bool session_sleep_until(struct session *session, uint64_t moment_ns);

/* The program's exit status as a shell would give it. */
int session_program_code(const struct session *session);

/* Whether we started the process, directly or not. */
bool session_owns(pid_t pid);
