/* SPDX-License-Identifier: MIT */
/* Makes the sample workload an engine that uses libsqttd. The linker puts this before each frame,
 * where it takes a line "CALL FLAGS ARGUMENT" if there is one, and answers "FRAME RESULT MESSAGE".
 */
#include <poll.h>
#include <pthread.h>
#include <sqttd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/workload/commands.h"

#define THREADS 4
#define SPANS 500

static void *mark_and_ask(void *unused) {
	for (int i = 0; i < SPANS; i++) {
		sqttd_push("outer");
		sqttd_push("inner");
		(void)sqttd_result(0);
		(void)sqttd_begin("never.rgp", 0);
		sqttd_pop();
		sqttd_pop();
	}
	return NULL;
}

static int run_threads(void) {
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, mark_and_ask, NULL) != 0)
			abort();
	for (int i = 0; i < THREADS; i++)
		(void)pthread_join(threads[i], NULL);
	return 0;
}

/* Gives the errno with which the child's sqttd_end() failed. */
static int run_child(void) {
	pid_t child = fork();
	int status = 0;

	if (child == 0) {
		sqttd_push("child");
		sqttd_pop();
		_exit(-sqttd_end(SQTTD_WAIT));
	}
	(void)waitpid(child, &status, 0);
	return WEXITSTATUS(status);
}

static int stand_still(unsigned milliseconds, const char *name) {
	sqttd_push(name);
	(void)usleep(milliseconds * 1000);
	sqttd_pop();
	return 0;
}

static int obey(const char *call, unsigned flags, const char *argument) {
	if (strcmp(call, "exit") == 0)
		exit(EXIT_SUCCESS);
	return strcmp(call, "arm") == 0       ? sqttd_arm(argument, flags)
	       : strcmp(call, "disarm") == 0  ? sqttd_disarm(flags)
	       : strcmp(call, "begin") == 0   ? sqttd_begin(argument, flags)
	       : strcmp(call, "end") == 0     ? sqttd_end(flags)
	       : strcmp(call, "both") == 0    ? sqttd_begin(argument, flags) ?: sqttd_end(flags)
		  : strcmp(call, "fire") == 0 ? sqttd_fire(argument, flags)
	       : strcmp(call, "sleep") == 0   ? stand_still(flags, argument)
	       : strcmp(call, "threads") == 0 ? run_threads()
	       : strcmp(call, "fork") == 0    ? run_child()
					      : sqttd_result(flags);
}

typeof(commands_record) __real_commands_record, __wrap_commands_record;

void __wrap_commands_record(const struct workload_settings *settings, unsigned frame,
			    struct commands *commands) {
	char line[512], *rest = line;

	if (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0 &&
	    fgets(line, sizeof(line), stdin)) {
		const char *call = strsep(&rest, " ");
		unsigned flags = strtoul(strsep(&rest, " "), NULL, 10);
		int result = obey(call, flags, strsep(&rest, "\n"));

		printf("%u %d %s\n", frame, result, sqttd_message());
		(void)fflush(stdout);
	}
	sqttd_frame(frame);
	sqttd_push("record");
	__real_commands_record(settings, frame, commands);
	sqttd_pop();
}
