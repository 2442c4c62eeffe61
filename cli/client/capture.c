/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "cli/client/job.h"
#include "cli/client/launch.h"
#include "cli/client/options.h"
#include "cli/client/save.h"
#include "common/util/text.h"

enum {
	OPTION_COUNT = REQUEST_END,
	OPTION_JSON,
};

struct capture {
	json_object *request;
	const char *path;
	char **program; /* NULL unless one is to be started */
	uint64_t count;
	bool json;

	sd_bus *bus;
	struct session session;
};

static void capture_done(struct capture *capture) {
	json_object_put(capture->request);
	sd_bus_flush_close_unref(capture->bus);
	session_done(&capture->session);
}

static int check_combination(const struct capture *capture) {
	json_object *request = capture->request;
	bool whole_gpu = request_has(request, "all") || request_has(request, "counters_only");
	int named = request_has(request, "pid") + request_has(request, "name");

	if (named + whole_gpu > 1)
		return cli_usage("--pid, --name and --all (or --counters-only) exclude each other");
	if (named && capture->program)
		return cli_usage("a program to start excludes --pid and --name");
	return EXIT_DONE;
}

static int parse_arguments(struct capture *capture, int argc, char **argv) {
	static const struct option options[] = {
		{"pid", required_argument, NULL, REQUEST_PID},
		{"name", required_argument, NULL, REQUEST_NAME},
		{"all", no_argument, NULL, REQUEST_ALL},
		{"client", required_argument, NULL, REQUEST_CLIENT},
		{"gpu", required_argument, NULL, REQUEST_GPU},
		{"duration", required_argument, NULL, REQUEST_DURATION},
		{"delay", required_argument, NULL, REQUEST_DELAY},
		{"buffer-size", required_argument, NULL, REQUEST_BUFFER_SIZE},
		{"engines", required_argument, NULL, REQUEST_ENGINES},
		{"instructions", no_argument, NULL, REQUEST_INSTRUCTIONS},
		{"no-instructions", no_argument, NULL, REQUEST_NO_INSTRUCTIONS},
		{"counters", required_argument, NULL, REQUEST_COUNTERS},
		{"no-counters", no_argument, NULL, REQUEST_NO_COUNTERS},
		{"counters-only", no_argument, NULL, REQUEST_COUNTERS_ONLY},
		{"interval", required_argument, NULL, REQUEST_INTERVAL},
		{"clocks", required_argument, NULL, REQUEST_CLOCKS},
		{"raw", no_argument, NULL, REQUEST_RAW},
		{"no-jobs", no_argument, NULL, REQUEST_NO_JOBS},
		{"force", no_argument, NULL, REQUEST_FORCE},
		{"count", required_argument, NULL, OPTION_COUNT},
		{"json", no_argument, NULL, OPTION_JSON},
		{"output", required_argument, NULL, 'o'},
		{0},
	};
	int code = EXIT_DONE, option;

	while (code == EXIT_DONE &&
	       (option = getopt_long(argc, argv, "+:o:", options, NULL)) >= 0) {
		if (option == 'o')
			capture->path = optarg;
		else if (option == OPTION_JSON)
			capture->json = true;
		else if (option == OPTION_COUNT)
			code = option_count("--count", &capture->count);
		else
			code = request_option(capture->request, option, argv);
	}
	if (code != EXIT_DONE)
		return code;

	bool dashes = streq(argv[optind - 1], "--");
	if (optind < argc && !dashes)
		return cli_usage(
			"unexpected argument '%s': name the file with -o, a running process "
			"with --name, and a program to start after --",
			argv[optind]);
	if (dashes && optind == argc)
		return cli_usage("a program must follow --");
	capture->program = dashes ? argv + optind : NULL;
	return check_combination(capture);
}

/* What would make the capture fail in any case should do so before the program starts. */
static int start_program(struct capture *capture) {
	_cleanup_json_ json_object *gpus = NULL;

	int code = bus_call(&capture->bus, "ListGpus", NULL, &gpus);
	if (code != EXIT_DONE)
		return code;
	if (json_length(gpus) == 0)
		return cli_fail("no AMD GPU was found");
	return session_launch(&capture->session, capture->program);
}

static int capture_one(struct capture *capture, uint64_t number) {
	_cleanup_(destination_done) struct destination destination = DESTINATION_NONE;
	_cleanup_json_ json_object *result = NULL;

	int code = destination_open(&destination, capture->path, capture->count > 1 ? number : 0);
	if (code == EXIT_DONE && capture->program && number == 1)
		code = start_program(capture);
	if (code == EXIT_DONE && capture->program)
		code = launch_await_work(&capture->bus, &capture->session, capture->request);
	if (code == EXIT_DONE)
		code = job_run(&capture->bus, &capture->session, destination.output.fd,
			       capture->request, true, &result);
	if (code != EXIT_DONE)
		return code;

	if (number > 1 && !capture->json)
		(void)putchar('\n');
	return destination_commit(&destination, result, capture->json, stdout);
}

static void await_program(struct capture *capture) {
	struct session *session = &capture->session;

	capture->bus = sd_bus_flush_close_unref(capture->bus);
	session_poll(session, NULL, 0, 0);
	if (!session->program)
		return;
	if (!session->interrupts && isatty(STDERR_FILENO))
		cli_warn("%s runs on; Ctrl-C ends it", capture->program[0]);
	while (session->program)
		session_poll(session, NULL, 0, -1);
	if (!session->interrupts && session_program_code(session) != 0)
		cli_warn("%s ended with status %d", capture->program[0],
			 session_program_code(session));
}

static int run_capture(int argc, char **argv) {
	_cleanup_(capture_done) struct capture capture = {
		.request = json_object_new_object(),
		.count = 1,
		.session = SESSION_NONE,
	};

	int code =
		capture.request ? parse_arguments(&capture, argc, argv) : cli_fail("out of memory");
	if (code == EXIT_DONE)
		code = session_open(&capture.session);

	for (uint64_t number = 1; number <= capture.count; number++) {
		if ((code != EXIT_DONE && code != EXIT_INCOMPLETE) || capture.session.interrupts)
			break;
		code = capture_one(&capture, number) ?: code;
	}
	if (capture.session.program)
		await_program(&capture);
	return code;
}

const struct verb verb_capture = {
	.name = "capture",
	.summary = "Trace a running process, or the whole GPU, into a .rgp file",
	.help = "Usage: sqttctl capture [OPTIONS] [-- PROGRAM [ARGUMENT...]]\n\n"
		"Record a window of thread trace and counters. With no target, take your busiest\n"
		"GPU process that is no compositor. With a PROGRAM, start it untouched and attach\n"
		"once it keeps the GPU busy. Ctrl-C ends the window and keeps what is there.\n\n"
		"Target:\n"
		"      --pid N            A process; 'sqttctl ps' lists them\n"
		"      --name NAME        A process by its name\n"
		"      --all              Every process on the GPU, ROCm too (experimental)\n"
		"      --gpu ADDRESS      A PCI address from 'sqttctl gpus' (default: the "
		"target's)\n"
		"      --client N         One DRM client of a process that has several\n\n"
		"Window:\n"
		"      --duration TIME    Such as 20ms (default: 100ms)\n"
		"      --delay TIME       Wait this long before each capture\n"
		"      --count N          Capture N times, into FILE-1.rgp, FILE-2.rgp and so "
		"on\n\n"
		"Trace:\n"
		"      --instructions     Record instruction timing, for 'sqttctl isa'\n"
		"      --no-instructions  Do not (the default, unless sqttd.conf says otherwise)\n"
		"      --buffer-size SIZE Per engine, such as 64MiB; keep what fits in it\n"
		"                         (default: grow the buffer and capture again)\n"
		"      --engines LIST     Shader engines, such as 0,2-3 (default: all)\n"
		"      --raw              Insert no events and read no shader code\n"
		"      --no-jobs          Do not record the kernel's jobs\n"
		"      --clocks MODE      peak (default), standard, min-shader or min-memory\n"
		"      --force            Go on although this kernel or another profiler makes it "
		"a risk\n\n"
		"Counters (GFX10 and later):\n"
		"      --counters LIST    Names from 'sqttctl counters', or events such as "
		"TCP:0x12\n"
		"      --no-counters      Record none (default: all)\n"
		"      --counters-only    Record no thread trace; covers the whole GPU\n"
		"      --interval TIME    Between samples, such as 10us or 4096cycles\n\n"
		"Output:\n"
		"  -o, --output FILE      Default: PROGRAM-TIME.rgp. The result goes to FILE.json\n"
		"      --json             Print each result as a line of JSON\n\n"
		"Exit codes: 0 complete, 3 written but not complete, 1 failed, 2 wrong usage,\n"
		"5 not authorised.\n",
	.run = run_capture,
};
