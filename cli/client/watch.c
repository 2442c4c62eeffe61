/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "cli/client/bus_values.h"
#include "cli/client/job.h"
#include "cli/client/launch.h"
#include "cli/client/save.h"
#include "cli/options.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "export/text.h"

/* Where the line of frame times cannot be rewritten, a new one comes so often. */
#define LINE_PERIOD_NS (10 * NSEC_PER_SEC)
#define FRAMELESS_AFTER_NS (3 * NSEC_PER_SEC)

enum {
	OPTION_SAVE = OPTION_OWN
};

static const struct command_option options[] = {
	{"save", NULL, OPTION_SAVE, "Fire your running watches, or those of a target, and exit",
	 GROUP_WINDOW},
	{"output", "FILE", 'o', "Default: PROGRAM-TIME.rgp. The result goes to FILE.json too",
	 GROUP_OUTPUT},
	{"json", NULL, OPTION_JSON, "Print each file's result as a line of JSON", GROUP_OUTPUT},
	{0},
};

struct watch {
	struct arguments arguments;
	bool fires_others;
	char **program;
	struct connection connection;
	struct session session;
	struct destination destination;
	uint64_t files;
	int code;

	/* What has been shown. */
	bool on_terminal, introduced, line_shown, told_untraced;
	uint64_t next_line_ns;
};

static int take_option(void *userdata, int code) {
	((struct watch *)userdata)->fires_others = true;
	return EXIT_DONE;
}

static const struct syntax syntax = {
	.use = FOR_WATCH,
	.options = options,
	.take = take_option,
	.takes_program = true,
	.has_headings = true,
	.exit_codes = "0 done, also if nothing fired, 3 written but not complete, 1 failed,\n"
		      "2 wrong usage, 5 not authorised.",
};

static void watch_done(struct watch *watch) {
	destination_done(&watch->destination);
	connection_done(&watch->connection);
	session_done(&watch->session);
}

static void clear_line(struct watch *watch) {
	if (TAKE(watch->line_shown, false))
		(void)fputs("\r\033[K", stderr);
}

static void introduce(const struct watch *watch, json_object *status) {
	uint64_t bytes = json_get_u64(status, "buffer_bytes", 0),
		 stall_ns = json_get_u64(status, "stall_ns", 0);
	const char *ways = watch->on_terminal && !watch->program ? "Enter or 'sqttctl watch --save'"
								 : "'sqttctl watch --save'";

	if (json_get_u64(status, "pid", 0) > 0)
		cli_warn("watching %s (pid %" PRIu64 "); %s saves, and Ctrl-C ends",
			 json_get_string(status, "name", "?"), json_get_u64(status, "pid", 0),
			 ways);
	else
		cli_warn("watching the GPU's busiest program; %s saves, and Ctrl-C ends", ways);
	if (bytes == 0)
		return;

	/* On older kernels a call takes microseconds, and stalls nobody. */
	struct phrase stall = {.separator = ""};
	if (stall_ns >= NSEC_PER_MSEC)
		phrase_add(&stall, ", and stalls the program for about %s every 2 to 4 s",
			   format_duration(stall_ns).text);
	cli_warn("the trace pins the clocks at '%s' for every program, keeps other captures off "
		 "the GPU, takes %s of its memory%s. The watch ends after %s",
		 json_get_string(status, "clocks", "peak"), format_size(bytes).text, stall.text,
		 format_duration(json_get_u64(status, "limit_ns", 0)).text);
}

/* Each bar is the longest frame of half a second, and a full one is four times the median. */
static void add_chart(struct phrase *line, json_object *recent, uint64_t median_ns) {
	static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	enum {
		WIDTH = 16
	};
	json_object *length;

	phrase_add(line, "  ");
	JSON_FOREACH (length, recent)
		if (length_index + WIDTH >= json_length(recent))
			phrase_add(line, "%s",
				   bars[CLAMP(2 * json_object_get_uint64(length) / median_ns, 1,
					      ELEMENTSOF(bars)) -
					1]);
}

static struct phrase describe_frames(json_object *status, bool with_chart) {
	uint64_t median_ns = json_get_u64(status, "median_ns", 0),
		 watched_ns = json_get_u64(status, "watched_ns", 0);
	struct phrase line = {.separator = ""};

	if (median_ns == 0) {
		if (watched_ns >= FRAMELESS_AFTER_NS)
			phrase_add(&line, "no frames are found, so it goes by jobs and the gaps "
					  "between them");
		return line;
	}
	phrase_add(&line, "frames take %s (%s a second), worst %s", format_duration(median_ns).text,
		   format_frequency(median_ns).text,
		   format_duration(json_get_u64(status, "worst_ns", median_ns)).text);
	if (json_get_u64(status, "buffer_bytes", 0) > 0 && watched_ns > 0)
		phrase_add(&line, ", %" PRIu64 "%% traced",
			   100 * json_get_u64(status, "traced_ns", 0) / watched_ns);
	if (with_chart)
		add_chart(&line, json_get(status, "recent_ns", json_type_array), median_ns);
	return line;
}

static void on_status(void *userdata, json_object *status) {
	struct watch *watch = userdata;
	const char *untraced = json_get_string(status, "untraced", NULL);
	struct phrase line = describe_frames(status, watch->on_terminal);
	uint64_t now = now_ns(CLOCK_MONOTONIC);

	clear_line(watch);
	if (!TAKE(watch->introduced, true))
		introduce(watch, status);
	if (untraced && !TAKE(watch->told_untraced, true))
		cli_warn("the trace has ended, and the watch goes on with kernel jobs: %s",
			 untraced);

	if (watch->on_terminal) {
		(void)fputs(line.text, stderr);
		watch->line_shown = true;
	} else if (line.length > 0 && now >= watch->next_line_ns) {
		cli_warn("%s", line.text);
		watch->next_line_ns = now + LINE_PERIOD_NS;
	}
}

static int open_next(struct watch *watch) {
	destination_done(&watch->destination);
	watch->destination = DESTINATION_NONE;
	return destination_open(&watch->destination, watch->arguments.output,
				watch->arguments.request.count > 1 ? watch->files + 1 : 0);
}

static bool on_saved(void *userdata, json_object *answer, int *ret_next) {
	_cleanup_(result_done) struct result result = {0};
	struct watch *watch = userdata;
	struct error error;
	int code;

	clear_line(watch);
	if (watch->files++ > 0 && !watch->arguments.json)
		(void)putchar('\n');
	if (result_from_json(answer, &result, &error) < 0)
		code = cli_fail("cannot read the result: %s", error.message);
	else
		code = destination_commit(&watch->destination, &result, answer,
					  watch->arguments.json, stdout);
	watch->code = code ?: watch->code;
	if (code != EXIT_DONE && code != EXIT_INCOMPLETE)
		return false;
	if (watch->files == watch->arguments.request.count)
		return true;

	code = open_next(watch);
	watch->code = code ?: watch->code;
	*ret_next = watch->destination.output.fd;
	return code == EXIT_DONE;
}

static void print_ending(const struct watch *watch, json_object *answer) {
	const char *ended = json_get_string(answer, "ended", "stopped");
	uint64_t watched_ns = json_get_u64(answer, "watched_ns", 0);
	struct phrase line = {.separator = "; "};

	if (!streq(ended, "count"))
		phrase_add(&line, "%s after %s",
			   streq(ended, "exited")     ? "the program has exited"
			   : streq(ended, "duration") ? "the watch's time is up"
						      : "stopped",
			   format_duration(watched_ns).text);
	if (watch->files == 0)
		phrase_add(&line, "nothing was saved");
	if (watch->arguments.request.trace && watched_ns > 0)
		phrase_add(&line, "the thread trace covered at least %s of the watch",
			   format_percent((double)json_get_u64(answer, "traced_ns", 0) /
					  (double)watched_ns)
				   .text);
	if (line.length > 0)
		cli_warn("%s", line.text);
}

static int fire_others(struct watch *watch) {
	const struct request *request = &watch->arguments.request;
	_cleanup_json_ json_object *count = NULL;
	bool has_more = watch->program || watch->arguments.output;

	FOREACH_ARRAY (option, request_options, n_request_options)
		has_more |= request_names(request, option->offset) && !(option->uses & FOR_SAVE);
	if (has_more)
		return cli_usage("--save takes only --pid or --name; the running watch has the "
				 "other options");

	int code = bus_call(&watch->connection, "SaveWatches", request, &count);
	if (code != EXIT_DONE)
		return code;
	if (json_object_get_uint64(count) == 0)
		return cli_fail_as("NoWatch",
				   "no %swatch of yours is running; start one with 'sqttctl watch'",
				   request->named ? "such " : "");
	if (watch->arguments.json)
		printf("{\"watches\":%" PRIu64 "}\n", json_object_get_uint64(count));
	else
		printf("Fired %" PRIu64 " watch%s\n", json_object_get_uint64(count),
		       json_object_get_uint64(count) == 1 ? "" : "es");
	return EXIT_DONE;
}

static int follow(struct watch *watch) {
	struct watcher watcher = {on_saved, on_status, watch,
				  watch->program ? -EBADF : STDIN_FILENO};
	struct request *request = &watch->arguments.request;
	_cleanup_json_ json_object *answer = NULL;
	int code = open_next(watch);

	if (code == EXIT_DONE && watch->program)
		code = launch_start(&watch->connection, &watch->session, watch->program)
			       ?: launch_await_work(&watch->connection, &watch->session, request);
	if (code != EXIT_DONE)
		return code;

	watch->connection.show_log = request->verbose;
	watch->on_terminal =
		!request->verbose && isatty(STDERR_FILENO) && !streq(getenv("TERM") ?: "", "dumb");
	code = job_watch(&watch->connection, &watch->session, watch->destination.output.fd, request,
			 &watcher, &answer);
	clear_line(watch);
	if (code != EXIT_DONE)
		return code;
	print_ending(watch, answer);
	return watch->code;
}

static int run_watch(int argc, char **argv) {
	_cleanup_(watch_done) struct watch watch = {.session = SESSION_NONE,
						    .destination = DESTINATION_NONE};
	int code = options_parse(&syntax, argc, argv, &watch, &watch.arguments)
			   ?: launch_parse(argc, argv, &watch.arguments.request, &watch.program);

	if (code != EXIT_DONE)
		return code;
	if (watch.fires_others)
		return fire_others(&watch);
	if (request_find_needless(&watch.arguments.request))
		return cli_usage(
			"the options of the trace, the counters and the clocks need --trace");

	code = session_open(&watch.session) ?: follow(&watch);
	if (watch.session.program)
		launch_await_end(&watch.connection, &watch.session, watch.program);
	return code;
}

const struct verb verb_watch = {
	.name = "watch",
	.summary = "Keep the last seconds of a process, and save them after a hitch",
	.help = "Usage: sqttctl watch [OPTIONS] [-- PROGRAM [ARGUMENT...]]\n\n"
		"Record kernel jobs, frames, evictions and the scheduling of a process's threads, "
		"and\n"
		"save the last seconds when a frame is far slower than its neighbours, when "
		"--when\n"
		"says so, or on Enter. Without --trace it leaves the process and the GPU alone, "
		"and\n"
		"can run for hours. 'sqttctl report' then says why the frame was slow.\n",
	.syntax = &syntax,
	.run = run_watch,
};
