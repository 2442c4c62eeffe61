/* SPDX-License-Identifier: MIT */
#include <sys/mman.h>

#include "cli/client/job.h"
#include "cli/client/options.h"
#include "cli/client/stat_view.h"
#include "common/util/io.h"

#define ROWS_PER_HEADING 20

enum {
	OPTION_COUNT = REQUEST_END,
	OPTION_EVERY,
	OPTION_JSON,
	OPTION_RAW,
};

struct stat_command {
	json_object *request;
	uint64_t count, period_ns;
	bool repeats, json;
	struct stat_choice choice;

	sd_bus *bus;
	struct session session;
	uint64_t first_start_ns;
};

static void stat_done(struct stat_command *stat) {
	json_object_put(stat->request);
	sd_bus_flush_close_unref(stat->bus);
	session_done(&stat->session);
}

static int parse_arguments(struct stat_command *stat, int argc, char **argv) {
	static const struct option options[] = {
		{"gpu", required_argument, NULL, REQUEST_GPU},
		{"duration", required_argument, NULL, REQUEST_DURATION},
		{"counters", required_argument, NULL, REQUEST_COUNTERS},
		{"interval", required_argument, NULL, REQUEST_INTERVAL},
		{"clocks", required_argument, NULL, REQUEST_CLOCKS},
		{"count", required_argument, NULL, OPTION_COUNT},
		{"every", required_argument, NULL, OPTION_EVERY},
		{"json", no_argument, NULL, OPTION_JSON},
		{"raw", no_argument, NULL, OPTION_RAW},
		{0},
	};
	int code = EXIT_DONE, option;

	while (code == EXIT_DONE && (option = getopt_long(argc, argv, ":", options, NULL)) >= 0) {
		stat->repeats |= option == OPTION_COUNT || option == OPTION_EVERY;
		if (option == OPTION_COUNT)
			code = option_count("--count", &stat->count);
		else if (option == OPTION_EVERY)
			code = option_duration("--every", &stat->period_ns);
		else if (option == OPTION_JSON)
			stat->json = true;
		else if (option == OPTION_RAW)
			stat->choice.raw = true;
		else
			code = request_option(stat->request, option, argv);
	}
	if (!stat->repeats)
		stat->count = 1;
	stat->choice.named = json_get_string(stat->request, "counters", "");
	json_set_bool(stat->request, "counters_only", true);
	json_set_bool(stat->request, "jobs", false);
	return code == EXIT_DONE ? option_refuse_arguments(argc, argv) : code;
}

static int show(struct stat_command *stat, const struct model *model, uint64_t number) {
	json_object *window = json_get(model->result, "window", json_type_object);
	uint64_t start_ns = json_get_u64(window, "start_ns", 0);

	if (number == 0)
		stat->first_start_ns = start_ns;
	uint64_t time_ns = start_ns - MIN(stat->first_start_ns, start_ns);

	if (stat->json) {
		stat_print_json(model, time_ns);
	} else if (stat->repeats) {
		if (number == 0 || (number % ROWS_PER_HEADING == 0 && isatty(STDOUT_FILENO)))
			stat_print_heading(model, &stat->choice);
		stat_print_row(model, &stat->choice, time_ns);
	} else if (stat_print_table(model, &stat->choice) < 0) {
		return cli_fail("out of memory");
	}
	/* main() reports the error. */
	return fflush(stdout) == 0 ? job_exit_code(model->result) : EXIT_FAILED;
}

static int sample(struct stat_command *stat, uint64_t number) {
	_cleanup_close_ int fd = memfd_create("counters.rgp", MFD_CLOEXEC);
	_cleanup_json_ json_object *result = NULL;
	struct model *model;
	struct error error;

	if (fd < 0)
		return cli_fail("cannot make a file in memory: %s", strerror(errno));
	int code = job_run(&stat->bus, &stat->session, fd, stat->request, !stat->repeats, &result);
	if (code != EXIT_DONE)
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
	_cleanup_(stat_done) struct stat_command stat = {
		.request = json_object_new_object(),
		.count = UINT64_MAX,
		.period_ns = NSEC_PER_SEC,
		.session = SESSION_NONE,
	};
	uint64_t next_ns = 0;

	int code = stat.request ? parse_arguments(&stat, argc, argv) : cli_fail("out of memory");
	if (code == EXIT_DONE)
		code = session_open(&stat.session);

	for (uint64_t number = 0; number < stat.count; number++) {
		if ((code != EXIT_DONE && code != EXIT_INCOMPLETE) ||
		    !session_sleep_until(&stat.session, next_ns))
			break;
		next_ns = now_ns(CLOCK_MONOTONIC) + stat.period_ns;
		int last = sample(&stat, number);
		/* Ctrl-C is the usual end of a series, also while a window is being prepared. */
		if (last != EXIT_FAILED || number == 0 || !stat.session.interrupts)
			code = last ?: code;
	}
	return code;
}

const struct verb verb_stat = {
	.name = "stat",
	.summary = "Print the GPU's hit rates, bandwidth and busy shares",
	.help = "Usage: sqttctl stat [OPTIONS]\n\n"
		"Count the whole GPU's work over a short window and print the totals: once, or as "
		"a\n"
		"line for each window. Needs GFX10 or later. A ratio over zero is shown as \"-\",\n"
		"as is, in a line, a counter that never moved.\n\n"
		"Options:\n"
		"      --every TIME       Repeat at this period, until Ctrl-C (with --count: 1s)\n"
		"      --count N          Repeat N times\n"
		"      --duration TIME    The length of each window (default: 100ms)\n"
		"      --counters LIST    Names from 'sqttctl counters', or events such as "
		"TCP:0x12\n"
		"      --raw              Show the hardware's own counts too\n"
		"      --interval TIME    Between samples, such as 10us or 4096cycles\n"
		"      --clocks MODE      peak (default), standard, min-shader or min-memory\n"
		"      --gpu ADDRESS      A PCI address, where there are several GPUs\n"
		"      --json             Print each window as a line of JSON\n",
	.run = run_stat,
};
