/* SPDX-License-Identifier: MIT */
#include <sys/mman.h>

#include "cli/client/job.h"
#include "cli/client/save.h"
#include "cli/client/stat_view.h"
#include "cli/options.h"
#include "common/util/io.h"

#define ROWS_PER_HEADING 20

enum {
	OPTION_EVERY = OPTION_OWN,
	OPTION_RAW,
};

struct stat_command {
	struct arguments arguments;
	uint64_t count, period_ns;
	bool repeats;
	struct stat_choice choice;

	struct connection connection;
	struct session session;
	uint64_t first_start_ns;
	/* Under the last heading. A counter that cannot see a window's work is left out of it. */
	size_t n_counters;
};

static void stat_done(struct stat_command *stat) {
	connection_done(&stat->connection);
	session_done(&stat->session);
}

static int take_option(void *userdata, int code) {
	struct stat_command *stat = userdata;

	stat->choice.raw |= code == OPTION_RAW;
	stat->repeats |= code == OPTION_EVERY;
	return code == OPTION_EVERY ? option_duration("--every", &stat->period_ns) : EXIT_DONE;
}

static const struct command_option options[] = {
	{"every", "TIME", OPTION_EVERY, "Repeat at this period, until Ctrl-C (with --count: 1s)",
	 GROUP_WINDOW},
	{"count", "N", OPTION_COUNT, "Repeat N times", GROUP_WINDOW},
	{"raw", NULL, OPTION_RAW, "Show the hardware's own counts too", GROUP_OUTPUT},
	{"json", NULL, OPTION_JSON, "Print each window as a line of JSON", GROUP_OUTPUT},
	{0},
};

static const struct syntax syntax = {
	.use = FOR_STAT,
	.options = options,
	.take = take_option,
};

static int parse_arguments(struct stat_command *stat, int argc, char **argv) {
	struct request *request = &stat->arguments.request;

	int code = options_parse(&syntax, argc, argv, stat, &stat->arguments);
	if (code != EXIT_DONE)
		return code;
	stat->count = stat->arguments.count ?: stat->repeats ? UINT64_MAX : 1;
	stat->repeats |= stat->arguments.count > 0;
	stat->choice.named = request->counter_names;
	stat->connection.show_log = request->verbose;
	REQUEST_SET(request, counters_only, true);
	REQUEST_SET(request, jobs, false);
	return EXIT_DONE;
}

static int show(struct stat_command *stat, const struct model *model, uint64_t number) {
	const struct result *result = model->capture_result;

	if (!result)
		return cli_fail("cannot read the result that came with the counters");

	uint64_t start_ns = result->window.start_ns.value;
	if (number == 0)
		stat->first_start_ns = start_ns;
	uint64_t time_ns = start_ns - MIN(stat->first_start_ns, start_ns);

	if (stat->arguments.json) {
		stat_print_json(model, time_ns);
	} else if (stat->repeats) {
		if (TAKE(stat->n_counters, model->n_counters) != model->n_counters || number == 0 ||
		    (number % ROWS_PER_HEADING == 0 && isatty(STDOUT_FILENO)))
			stat_print_heading(model, &stat->choice);
		stat_print_row(model, &stat->choice, time_ns);
	} else if (stat_print_table(model, &stat->choice) < 0) {
		return cli_fail("out of memory");
	}
	/* main() reports the error. */
	return fflush(stdout) == 0 ? verdict_exit_code(&result->verdict) : EXIT_FAILED;
}

static int sample(struct stat_command *stat, uint64_t number) {
	_cleanup_close_ int fd = memfd_create("counters.rgp", MFD_CLOEXEC);
	_cleanup_json_ json_object *result = NULL;
	struct model *model;
	struct error error;

	if (fd < 0)
		return cli_fail("cannot make a file in memory: %s", strerror(errno));
	/* Ctrl-C is the usual end of a series, also while a window is being prepared. */
	enum job_flags flags =
		(stat->repeats ? 0 : JOB_SHOW_PROGRESS) | (number > 0 ? JOB_MAY_BE_INTERRUPTED : 0);
	int code = job_run(&stat->connection, &stat->session, fd, &stat->arguments.request, flags,
			   &result);
	if (code != EXIT_DONE || !result)
		return code;

	size_t size = lseek(fd, 0, SEEK_END);
	void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return cli_fail("cannot read the counters: %s", strerror(errno));
	if (model_from_memory(data, size, result, NULL, &model, &error) < 0) {
		code = cli_fail("cannot read the counters: %s", error.message);
	} else {
		code = show(stat, model, number);
		model_free(model);
	}
	(void)munmap(data, size);
	return code;
}

static int run_stat(int argc, char **argv) {
	_cleanup_(stat_done) struct stat_command stat = {.period_ns = NSEC_PER_SEC,
							 .session = SESSION_NONE};
	uint64_t next_ns = 0;

	int code = parse_arguments(&stat, argc, argv);
	if (code != EXIT_DONE)
		return code;
	code = session_open(&stat.session);

	for (uint64_t number = 0; number < stat.count; number++) {
		if ((code != EXIT_DONE && code != EXIT_INCOMPLETE) ||
		    !session_sleep_until(&stat.session, next_ns))
			break;
		next_ns = now_ns(CLOCK_MONOTONIC) + stat.period_ns;
		code = sample(&stat, number) ?: code;
	}
	return code;
}

const struct verb verb_stat = {
	.name = "stat",
	.summary = "Print the GPU's hit rates, bandwidth and busy shares",
	.help = "Usage: sqttctl stat [OPTIONS]\n\n"
		"Count the whole GPU's work over a short window and print the totals: once, or as\n"
		"a line for each window. Needs GFX10 or later. A ratio over zero is shown as "
		"\"-\",\n"
		"as is, in a line, a counter that never moved.\n",
	.syntax = &syntax,
	.run = run_stat,
};
