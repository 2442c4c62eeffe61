/* SPDX-License-Identifier: MIT */
#include "cli/client/agent.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

#include "cli/cli.h"

static pid_t agent;

static void exec_agent(int ready_fd) {
	char number[16];
	sigset_t none;

	(void)sigemptyset(&none);
	(void)sigprocmask(SIG_SETMASK, &none, NULL);
	(void)prctl(PR_SET_PDEATHSIG, SIGTERM);
	(void)snprintf(number, sizeof(number), "%d", dup(ready_fd));
	(void)execlp("pkttyagent", "pkttyagent", "--notify-fd", number, "--fallback", NULL);
	_exit(EXIT_FAILED);
}

bool agent_start(void) {
	int ready[2];
	char byte;

	if (agent != 0 || !isatty(STDIN_FILENO) || pipe2(ready, O_CLOEXEC) < 0)
		return false;
	agent = fork();
	if (agent == 0)
		exec_agent(ready[1]);
	(void)safe_close(ready[1]);
	/* The agent closes its end once it has registered. */
	bool registered = read(ready[0], &byte, 1) == 0;
	(void)safe_close(ready[0]);
	return registered && agent > 0;
}

pid_t agent_pid(void) {
	return MAX(agent, 0);
}
