/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cli/client/import.h"
#include "cli/client/pstate.h"
#include "cli/client/save.h"
#include "cli/client/session.h"
#include "cli/options.h"
#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "export/text.h"

#define DEFAULT_DELAY NSEC_PER_SEC
/* Each is held open until the last has come. */
#define MAX_KEPT 500
#define BUFFER_ALIGNMENT (4 * KIB)
#define PSTATE_CHECK_MS 100

enum trigger {
	TRIGGER_DELAY = OPTION_OWN,
	TRIGGER_ENTER,
	TRIGGER_FRAME,
	TRIGGER_SUBMIT,
};

enum {
	OPTION_DRIVER = TRIGGER_SUBMIT + 1,
	OPTION_FRAMES,
	OPTION_BUFFER_SIZE,
	OPTION_INSTRUCTIONS,
	OPTION_NO_INSTRUCTIONS,
	OPTION_NO_COUNTERS,
	OPTION_SHADER_LOG,
};

struct run {
	char **program;
	struct arguments arguments;
	enum trigger trigger;
	uint64_t delay_ns, first_submit, last_submit;
	/* How many frames one trigger takes, whether a range said so, and how many are yet to come.
	 */
	uint64_t n_frames, frames_left, last_taken;
	bool frame_range;
	struct mesa_tracing tracing;

	struct session session;
	struct collector collector;
	struct pstate pstate;
	char directory[sizeof(MESA_OUTPUT_DIRECTORY "/sqttctl-XXXXXX")], trigger_file[64];
	int keyboard_fd;
	bool withheld;          /* the last trigger was, since it would have done harm */
	uint64_t deadline_ns;   /* of the delay; 0 once it has passed */
	struct collected *kept; /* and not yet saved */
	size_t n_kept, kept_capacity;
	uint64_t n_saved;
	int code; /* of the worst capture */
};

static void run_done(struct run *run) {
	if (*run->trigger_file) {
		(void)unlink(run->trigger_file);
		(void)rmdir(run->directory);
	}
	free(run->kept);
	(void)safe_close(run->keyboard_fd);
	collector_done(&run->collector);
	pstate_done(&run->pstate);
	session_done(&run->session);
}

static int parse_frame(struct run *run) {
	uint64_t last;

	int code = option_range("--frame", 1, &run->tracing.frame, &last);
	if (code != EXIT_DONE || last == run->tracing.frame)
		return code;
	run->frame_range = true;
	return TAKE(run->n_frames, last - run->tracing.frame + 1) > 0
		       ? cli_usage("a range for --frame excludes --frames")
		       : EXIT_DONE;
}

static int parse_submits(struct run *run) {
	int code = option_range("--submit", 1, &run->first_submit, &run->last_submit);

	if (code != EXIT_DONE)
		return code;
	if (run->last_submit - run->first_submit >= MAX_KEPT)
		return cli_usage("--submit: at most %d submits can be kept", MAX_KEPT);
	run->tracing.per_submit = true;
	return EXIT_DONE;
}

static int parse_trigger(struct run *run, enum trigger trigger) {
	if (run->trigger && run->trigger != trigger)
		return cli_usage("--delay, --enter, --frame and --submit exclude each other");
	run->trigger = trigger;
	return trigger == TRIGGER_DELAY    ? option_duration("--delay", &run->delay_ns)
	       : trigger == TRIGGER_FRAME  ? parse_frame(run)
	       : trigger == TRIGGER_SUBMIT ? parse_submits(run)
					   : EXIT_DONE;
}

static int parse_buffer_size(struct mesa_tracing *tracing) {
	int code = option_size("--buffer-size", &tracing->buffer_size);

	if (code != EXIT_DONE)
		return code;
	/* Mesa keeps it in 32 bits, and doubles it after an overflow. */
	if (tracing->buffer_size < BUFFER_ALIGNMENT || tracing->buffer_size >= 2 * GIB)
		return cli_usage("--buffer-size: the drivers take from 4KiB to less than 2GiB");
	tracing->buffer_size = ALIGN_UP(tracing->buffer_size, BUFFER_ALIGNMENT);
	return EXIT_DONE;
}

static int take_option(void *userdata, int option) {
	struct run *run = userdata;

	switch (option) {
	case TRIGGER_DELAY ... TRIGGER_SUBMIT:
		return parse_trigger(run, option);
	case OPTION_FRAMES:
		return run->frame_range ? cli_usage("a range for --frame excludes --frames")
					: option_count("--frames", &run->n_frames);
	case OPTION_BUFFER_SIZE:
		return parse_buffer_size(&run->tracing);
	case OPTION_INSTRUCTIONS:
	case OPTION_NO_INSTRUCTIONS:
		run->tracing.no_instructions = option == OPTION_NO_INSTRUCTIONS;
		return EXIT_DONE;
	case OPTION_SHADER_LOG:
		run->tracing.shader_log = optarg;
		return EXIT_DONE;
	case OPTION_NO_COUNTERS:
		run->tracing.no_counters = true;
		return EXIT_DONE;
	default:
		run->tracing.no_radv = strcasecmp(optarg, "radv") != 0;
		run->tracing.no_radeonsi = strcasecmp(optarg, "radeonsi") != 0;
		return run->tracing.no_radv && run->tracing.no_radeonsi
			       ? cli_usage("--driver: '%s' is neither radv nor radeonsi", optarg)
			       : EXIT_DONE;
	}
}

static const struct command_option options[] = {
	{"driver", "NAME", OPTION_DRIVER, "Arm only radv or radeonsi", GROUP_TARGET},
	{"enter", NULL, TRIGGER_ENTER, "Capture a frame each time Enter is pressed", GROUP_WINDOW},
	{"delay", "TIME", TRIGGER_DELAY, "Capture the first frame after this long, such as 30s",
	 GROUP_WINDOW},
	{"frame", "N[-M]", TRIGGER_FRAME, "Capture frame N, or with RADV those from N to M",
	 GROUP_WINDOW},
	{"frames", "N", OPTION_FRAMES, "Capture N frames at each trigger, a file for each",
	 GROUP_WINDOW},
	{"submit", "N[-M]", TRIGGER_SUBMIT, "Keep these queue submits, counted from 1 (RADV)",
	 GROUP_WINDOW},
	{"buffer-size", "SIZE", OPTION_BUFFER_SIZE, "For each engine, such as 256MiB", GROUP_TRACE},
	{"instructions", NULL, OPTION_INSTRUCTIONS, "Record instruction timing (the default)",
	 GROUP_TRACE},
	{"no-instructions", NULL, OPTION_NO_INSTRUCTIONS, "Do not", GROUP_TRACE},
	{"no-counters", NULL, OPTION_NO_COUNTERS, "Leave out the counters", GROUP_COUNTERS},
	{"output", "FILE", 'o', "Default: PROGRAM-TIME.rgp. Several become FILE-N.rgp",
	 GROUP_OUTPUT},
	{"shader-log", "FILE", OPTION_SHADER_LOG,
	 "Name shaders by Mesa's log, kept here with the program's stderr", GROUP_OUTPUT},
	{"json", NULL, OPTION_JSON, "Print each result as a line of JSON", GROUP_OUTPUT},
	{0},
};

static const struct syntax syntax = {
	.use = FOR_RUN,
	.options = options,
	.take = take_option,
	.takes_program = true,
	.has_headings = true,
	.exit_codes = "the program's, unless that is 0. Then 0 complete, 3 written but not\n"
		      "complete, 1 no capture.",
};

static int parse_arguments(struct run *run, int argc, char **argv) {
	int code = options_parse(&syntax, argc, argv, run, &run->arguments);
	if (code != EXIT_DONE)
		return code;
	if (optind == argc)
		return cli_usage("a program to run is needed");
	if (run->tracing.per_submit && run->tracing.no_radv)
		return cli_usage("--submit works with RADV only");
	if (run->tracing.per_submit && run->n_frames > 0)
		return cli_usage("--frames and --submit exclude each other");
	if (run->n_frames > MAX_KEPT)
		return cli_usage("at most %d frames can be kept", MAX_KEPT);
	run->n_frames = MAX(run->n_frames, 1);
	/* radeonsi takes a frame's number or a trigger file, and not both. */
	if (run->trigger == TRIGGER_FRAME && run->n_frames > 1) {
		if (run->tracing.no_radv)
			return cli_usage("several frames from a given one work with RADV only; use "
					 "--frames with --delay or --enter");
		run->tracing.no_radeonsi = true;
		run->frames_left = run->n_frames - 1;
	}
	run->program = argv + optind;
	if (!run->trigger)
		run->trigger = isatty(STDIN_FILENO) ? TRIGGER_ENTER : TRIGGER_DELAY;
	return EXIT_DONE;
}

/* Beside Mesa's output, which a container such as Steam's shares with us too. */
static int make_trigger_directory(struct run *run) {
	if (!mkdtemp(run->directory))
		return cli_fail("cannot make a directory in " MESA_OUTPUT_DIRECTORY ": %s",
				strerror(errno));
	(void)snprintf(run->trigger_file, sizeof(run->trigger_file), "%s/trigger", run->directory);
	run->tracing.trigger_file = run->trigger_file;
	return EXIT_DONE;
}

/* The program would otherwise compete for the same keys. */
static int take_keyboard(struct run *run) {
	_cleanup_close_ int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	run->keyboard_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
	if (run->keyboard_fd < 0 || dup2(nothing, STDIN_FILENO) < 0)
		return cli_fail("cannot read standard input: %s", strerror(errno));
	cli_warn("press Enter to capture a frame");
	return EXIT_DONE;
}

static int prepare_trigger(struct run *run) {
	if (run->trigger != TRIGGER_DELAY && run->trigger != TRIGGER_ENTER && run->n_frames == 1)
		return EXIT_DONE;

	int code = make_trigger_directory(run);
	return code == EXIT_DONE && run->trigger == TRIGGER_ENTER ? take_keyboard(run) : code;
}

static int secure_clocks(struct run *run) {
	struct error error;

	if ((!run->arguments.request.reset_clock_limits &&
	     pstate_check_levels(&run->pstate, &error) < 0) ||
	    (mesa_arms_radeonsi(&run->tracing) && pstate_hold(&run->pstate, &error) < 0))
		return cli_fail("%s", error.message);
	return EXIT_DONE;
}

static int prepare_gpus(struct run *run) {
	const struct pci_address *gpu = &run->arguments.request.gpu;
	struct error error;

	if (pstate_open(&run->pstate, gpu, getenv("RADV_PROFILE_PSTATE"), &error) < 0)
		return cli_fail_as("NoGpu", "%s", error.message);
	run->tracing.gpu = gpu->text[0] ? gpu->text : NULL;
	if (mesa_arms_radeonsi(&run->tracing))
		run->tracing.radv_pstate = pstate_radv_name(&run->pstate);
	return secure_clocks(run);
}

static int check_output(const char *path) {
	_cleanup_(destination_done) struct destination probe = DESTINATION_NONE;

	return destination_open(&probe, path, 0);
}

/* The drivers print nowhere but to the program's stderr. */
static int launch_with_log(struct run *run) {
	const char *path = run->tracing.shader_log;
	struct stat status;
	_cleanup_close_ int log = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	if (log < 0)
		return cli_fail("cannot write %s: %s", path, strerror(errno));
	if (fstat(log, &status) < 0 || !S_ISREG(status.st_mode))
		return cli_fail("--shader-log: %s is no regular file", path);
	run->session.program_stderr = log;
	return session_launch(&run->session, run->program);
}

static int start(struct run *run) {
	int code = session_open(&run->session);
	if (code != EXIT_DONE)
		return code;
	code = check_output(run->arguments.output);
	if (code != EXIT_DONE)
		return code;
	code = collector_open(&run->collector, run->program);
	if (code != EXIT_DONE)
		return code;
	code = prepare_gpus(run);
	if (code != EXIT_DONE)
		return code;
	code = prepare_trigger(run);
	if (code != EXIT_DONE)
		return code;
	if (!mesa_arm(&run->tracing))
		return cli_fail("out of memory");
	if (run->trigger == TRIGGER_DELAY)
		run->deadline_ns = now_ns(CLOCK_MONOTONIC) + run->delay_ns;
	return run->tracing.shader_log ? launch_with_log(run)
				       : session_launch(&run->session, run->program);
}

/* The driver removes the file at its next present, and traces the frame that follows. */
static void pull_trigger(struct run *run) {
	run->withheld = secure_clocks(run) != EXIT_DONE;
	if (run->withheld)
		return;

	_cleanup_close_ int fd = open(run->trigger_file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		cli_warn("cannot create %s: %s", run->trigger_file, strerror(errno));
}

static void begin_frames(struct run *run) {
	run->frames_left = run->n_frames - 1;
	pull_trigger(run);
}

/* A driver traces one frame for a trigger. The next is pulled as soon as it has taken the last, or
 * where a frame's number set it off, as soon as it begins to write. */
static void continue_frames(struct run *run) {
	if (run->frames_left == 0 || access(run->trigger_file, F_OK) == 0 ||
	    (run->trigger == TRIGGER_FRAME && run->collector.count + run->collector.n_files == 0))
		return;
	run->frames_left--;
	pull_trigger(run);
}

/* radeonsi counts the frames of each context by itself, so it may begin a trace at any time. */
static bool may_trace_unasked(const struct run *run) {
	return run->trigger == TRIGGER_FRAME && mesa_arms_radeonsi(&run->tracing) &&
	       run->pstate.n_gpus > 0;
}

static int next_timeout_ms(const struct run *run) {
	uint64_t left = run->deadline_ns - MIN(now_ns(CLOCK_MONOTONIC), run->deadline_ns);

	if (run->deadline_ns)
		return (int)MIN(DIV_ROUND_UP(left, NSEC_PER_MSEC), INT_MAX);
	if (run->frames_left > 0 && (run->trigger != TRIGGER_FRAME || run->collector.count > 0))
		return 1;
	return may_trace_unasked(run) ? PSTATE_CHECK_MS : -1;
}

static void await_event(struct run *run) {
	struct pollfd fds[] = {{run->collector.events_fd, POLLIN}, {run->keyboard_fd, POLLIN}};
	char typed[256];

	session_poll(&run->session, fds, ELEMENTSOF(fds), next_timeout_ms(run));
	if (may_trace_unasked(run))
		(void)pstate_hold(&run->pstate, NULL);
	if (run->deadline_ns && now_ns(CLOCK_MONOTONIC) >= run->deadline_ns) {
		run->deadline_ns = 0;
		begin_frames(run);
	}
	if (fds[1].revents) {
		ssize_t size = read(run->keyboard_fd, typed, sizeof(typed));

		if (size <= 0)
			run->keyboard_fd = safe_close(run->keyboard_fd);
		else if (memchr(typed, '\n', size))
			begin_frames(run);
	}
}

static int save(struct run *run, const struct collected *file) {
	_cleanup_(destination_done) struct destination destination = DESTINATION_NONE;
	_cleanup_(result_done) struct result result = {0};
	_cleanup_json_ json_object *saved = NULL;
	bool json = run->arguments.json;
	bool numbered = run->tracing.per_submit ? run->first_submit < run->last_submit
						: run->n_saved > 0 || run->n_frames > 1;
	struct error error;

	int code =
		destination_open(&destination, run->arguments.output, numbered ? file->number : 0);
	if (code != EXIT_DONE)
		return code;
	if (import_capture(file, &run->tracing, destination.output.fd, &result, &saved, &error) < 0)
		return cli_fail("%s: %s", destination.name, error.message);
	/* The program's own output stays as it would be without us. */
	return destination_commit(&destination, &result, saved, json, json ? stdout : stderr);
}

static void save_kept(struct run *run) {
	for (size_t i = 0; i < run->n_kept; i++, run->n_saved++) {
		int code = save(run, &run->kept[i]);

		if (run->code != EXIT_FAILED)
			run->code = code ?: run->code;
		(void)safe_close(run->kept[i].fd);
	}
	run->n_kept = 0;
}

static bool is_wanted(const struct run *run, uint64_t number) {
	if (!run->tracing.per_submit || (number >= run->first_submit && number <= run->last_submit))
		return true;
	if (number < run->first_submit || run->n_kept + run->n_saved > 0)
		return false;
	cli_warn("the driver overwrote submit %" PRIu64
		 " before it could be taken; keeping %" PRIu64,
		 run->last_submit, number);
	return true;
}

/* Mesa 22 names a file by the second, so a quick frame can overwrite the one before it. */
static void replace_lost_frames(struct run *run, uint64_t number) {
	uint64_t last = TAKE(run->last_taken, MAX(run->last_taken, number));

	if (run->n_frames == 1 || number <= last + 1)
		return;
	cli_warn("the driver overwrote a frame before it could be taken; tracing another");
	run->frames_left += number - last - 1;
}

static void collect(struct run *run) {
	struct collected file;

	while (collector_take(&run->collector, &file)) {
		replace_lost_frames(run, file.number);

		struct collected *kept =
			is_wanted(run, file.number)
				? ARRAY_PUSH(run->kept, run->n_kept, run->kept_capacity)
				: NULL;

		if (kept)
			*kept = file;
		else
			(void)safe_close(file.fd);
	}
	continue_frames(run);
	/* Saving takes time, in which the driver could overwrite a submit that is still wanted, or
	 * pass a frame. */
	if (run->collector.count >= run->last_submit && run->frames_left == 0)
		save_kept(run);
}

/* A launcher may have left the real program behind. */
static bool goes_on(const struct run *run) {
	const struct session *session = &run->session;

	return session->program || (session->has_descendants && !session->interrupts &&
				    (run->n_saved < run->n_frames || run->tracing.per_submit ||
				     may_trace_unasked(run)));
}

static int explain_missing(const struct run *run) {
	uint64_t count = run->collector.count;

	if (run->withheld)
		return EXIT_FAILED;
	if (WIFSIGNALED(run->session.program_status) && !run->session.interrupts)
		return cli_fail("no capture: the program died first (%s)",
				strsignal(WTERMSIG(run->session.program_status)));
	if (run->tracing.per_submit && count > 0)
		return cli_fail("no capture: the driver traced only %" PRIu64 " submit%s", count,
				plural(count));
	if (run->tracing.per_submit)
		return cli_fail(
			"no capture: the driver wrote none. --submit needs a Vulkan program on "
			"a recent RADV, such as 25.0; otherwise try 'sqttctl capture -- PROGRAM'");
	if (run->deadline_ns)
		return cli_fail("no capture: the program ended before the delay of %s",
				format_duration(run->delay_ns).text);
	if (run->trigger == TRIGGER_FRAME && run->n_frames > 1)
		return cli_fail("no capture: the program did not present the frame through RADV, "
				"which alone can take several from a given one");
	if (run->trigger == TRIGGER_FRAME || access(run->trigger_file, F_OK) == 0)
		return cli_fail("no capture: the program did not present the frame through RADV or "
				"radeonsi; for one that never presents, use --submit");
	return cli_fail("no capture: %s",
			run->trigger == TRIGGER_ENTER
				? "Enter was not pressed, or the driver wrote no file"
				: "the driver took the trigger but wrote no file");
}

static int run_program(int argc, char **argv) {
	_cleanup_(run_done) struct run run = {
		.delay_ns = DEFAULT_DELAY,
		.session = SESSION_NONE,
		.collector = COLLECTOR_NONE,
		.directory = MESA_OUTPUT_DIRECTORY "/sqttctl-XXXXXX",
		.keyboard_fd = -EBADF,
	};

	int code = parse_arguments(&run, argc, argv);
	if (code != EXIT_DONE)
		return code;
	code = start(&run);
	if (code != EXIT_DONE)
		return code;

	while (goes_on(&run)) {
		await_event(&run);
		collect(&run);
	}
	save_kept(&run);

	uint64_t asked = run.last_submit - run.first_submit + 1;
	if (run.n_saved == 0) {
		run.code = explain_missing(&run);
	} else if (run.n_saved < asked) {
		cli_warn("kept %" PRIu64 " of %" PRIu64 " submits: %s", run.n_saved, asked,
			 run.collector.count < run.last_submit ? "the driver traced no more"
							       : "the driver overwrote the others");
		run.code = run.code ?: EXIT_INCOMPLETE;
	} else if (run.n_saved < run.n_frames) {
		cli_warn("kept %" PRIu64 " of %" PRIu64 " frames: the driver traced no more",
			 run.n_saved, run.n_frames);
		run.code = run.code ?: EXIT_INCOMPLETE;
	}
	return session_program_code(&run.session) ?: run.code;
}

const struct verb verb_run = {
	.name = "run",
	.summary = "Start a program and take its driver's own capture",
	.help = "Usage: sqttctl run [OPTIONS] -- PROGRAM [ARGUMENT...]\n\n"
		"Start a Vulkan or OpenGL program with Mesa's tracing armed, trigger it, and\n"
		"collect the file, which has the API's names and labels. Needs no daemon. The\n"
		"trigger is --enter on a terminal, and otherwise --delay 1s; a program that never\n"
		"presents needs --submit. The clocks stay pinned until the program ends. As a\n"
		"Steam launch option: sqttctl run --delay 60s -o /home/deck/frame.rgp -- "
		"%command%\n",
	.syntax = &syntax,
	.run = run_program,
};
