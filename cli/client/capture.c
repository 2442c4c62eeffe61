/* SPDX-License-Identifier: MIT */
#include "cli/client/debug_dir.h"
#include "cli/client/job.h"
#include "cli/client/launch.h"
#include "cli/client/save.h"
#include "cli/options.h"
#include "common/util/text.h"

static const struct command_option options[] = {
	{"count", "N", OPTION_COUNT, "Capture N times, into FILE-1.rgp, FILE-2.rgp and so on",
	 GROUP_WINDOW},
	{"output", "FILE", 'o', "Default: PROGRAM-TIME.rgp. The result goes to FILE.json too",
	 GROUP_OUTPUT},
	{"json", NULL, OPTION_JSON, "Print each result as a line of JSON", GROUP_OUTPUT},
	DEBUG_DIR_OPTION,
	{0},
};

static const struct syntax syntax = {
	.use = FOR_CAPTURE,
	.options = options,
	.takes_program = true,
	.has_headings = true,
	.exit_codes = "0 complete, 3 written but not complete, 1 failed, 2 wrong usage,\n"
		      "5 not authorised.",
};

struct capture {
	struct arguments arguments;
	char **program; /* NULL unless one is to be started */

	struct connection connection;
	struct session session;
	struct debug_dir debug;
};

static void capture_done(struct capture *capture) {
	connection_done(&capture->connection);
	session_done(&capture->session);
}

static int parse_arguments(struct capture *capture, int argc, char **argv) {
	const struct request *request = &capture->arguments.request;

	int code = options_parse(&syntax, argc, argv, NULL, &capture->arguments);
	if (code != EXIT_DONE)
		return code;

	return launch_parse(argc, argv, request, &capture->program);
}

static int await_target(struct capture *capture, bool first) {
	if (!capture->program)
		return EXIT_DONE;

	int code = first ? launch_start(&capture->connection, &capture->session, capture->program)
			 : EXIT_DONE;
	if (code != EXIT_DONE)
		return code;
	code = launch_await_work(&capture->connection, &capture->session,
				 &capture->arguments.request);
	capture->debug.target = (pid_t)capture->arguments.request.pid;
	return code;
}

/* `number` is 0 for the only capture. */
static int capture_one(struct capture *capture, uint64_t number) {
	_cleanup_(destination_done) struct destination destination = DESTINATION_NONE;
	_cleanup_(result_done) struct result result = {0};
	_cleanup_json_ json_object *answer = NULL;
	const struct arguments *arguments = &capture->arguments;
	struct error error;

	int code = destination_open(&destination, arguments->output, number);
	if (code != EXIT_DONE)
		return code;
	code = await_target(capture, number <= 1);
	if (code != EXIT_DONE)
		return code;
	code = job_run(&capture->connection, &capture->session, destination.output.fd,
		       &arguments->request, JOB_SHOW_PROGRESS, &answer);
	debug_dir_keep(&capture->debug, number, answer);
	if (code != EXIT_DONE)
		return code;

	if (result_from_json(answer, &result, &error) < 0)
		return cli_fail("cannot read the result: %s", error.message);
	capture->debug.target = (pid_t)result.target.pid.value;
	if (number > 1 && !arguments->json)
		(void)putchar('\n');
	return destination_commit(&destination, &result, answer, arguments->json, stdout);
}

static int capture_all(struct capture *capture) {
	uint64_t count = capture->arguments.count ?: 1;
	int code = EXIT_DONE;

	for (uint64_t number = 1; number <= count && !capture->session.interrupts; number++) {
		code = capture_one(capture, count > 1 ? number : 0) ?: code;
		if (code != EXIT_DONE && code != EXIT_INCOMPLETE)
			break;
	}
	return code;
}

static int run_capture(int argc, char **argv) {
	_cleanup_(capture_done) struct capture capture = {.session = SESSION_NONE,
							  .debug = DEBUG_DIR_NONE};

	int code = parse_arguments(&capture, argc, argv);
	if (code != EXIT_DONE)
		return code;
	code = session_open(&capture.session);
	if (code != EXIT_DONE)
		return code;
	code = debug_dir_open(&capture.debug, capture.arguments.debug_dir, &capture.connection,
			      &capture.arguments.request);
	if (code != EXIT_DONE)
		return code;

	code = capture_all(&capture);
	debug_dir_finish(&capture.debug, &capture.connection);
	if (capture.session.program)
		launch_await_end(&capture.connection, &capture.session, capture.program);
	return code;
}

const struct verb verb_capture = {
	.name = "capture",
	.summary = "Trace a running process, or the whole GPU, into a .rgp file",
	.help = "Usage: sqttctl capture [OPTIONS] [-- PROGRAM [ARGUMENT...]]\n\n"
		"Record a window of thread trace and counters. With no target, take your busiest\n"
		"GPU process that is no compositor. With a PROGRAM, start it untouched and attach\n"
		"once it keeps the GPU busy. Ctrl-C ends the window and keeps what is there.\n",
	.syntax = &syntax,
	.run = run_capture,
};
