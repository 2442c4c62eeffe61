/* SPDX-License-Identifier: MIT */
#include <getopt.h>
#include <limits.h>

#include "sim/kernel/amdgpu.h"
#include "sim/launcher/launcher.h"

#define DEFAULT_CHIP "navi21"
#define DEFAULT_KERNEL "6.18"
#define DEFAULT_GRACE_PERIOD_MS 15
/* A version without one stands for a late release of its series, which has the known fixes. */
#define DEFAULT_PATCH_LEVEL 50
#define FIRST_LONG_OPTION 0x100
#define MAX_RATE 100000 /* bytes a microsecond */

static const char help[] =
	"Usage: sqttd-sim [OPTIONS] -- COMMAND...\n"
	"\n"
	"Runs a command beside a simulated Radeon, a private system bus, sqttd and a sample\n"
	"workload. For example: sqttd-sim -- sqttctl capture -o frame.rgp\n"
	"\n"
	"The machine:\n"
	"  --chip NAME|FILE     A GPU, by name or device.json; repeatable (default " DEFAULT_CHIP
	")\n"
	"  --kernel VERSION     Behave as this Linux, from 5.10 on (default " DEFAULT_KERNEL ")\n"
	"  --replay FILE.rgp    Make the GPU produce this capture's token streams\n"
	"  --rate N             A busy engine traces N bytes a microsecond; real ones reach 1900\n"
	"  --link-speed N       The GPU copies N MB a second\n"
	"  --power-level LEVEL  The power level to start at, such as manual (default auto)\n"
	"  --fault NAME         all-vmid, dead-counter, trace-dies, lost-packets, lost-bursts,\n"
	"                       no-force-en, window-closes, stalls, preemption, counters-die\n"
	"                       or counters-astray; repeatable\n"
	"  --grace-period MS    What a change of caller on a DRM file costs (default 15)\n"
	"  --isolation          Turn on amdgpu.enforce_isolation\n"
	"  --user-queue N       Set amdgpu.user_queue\n"
	"  --no-ptrace          Forbid attaching, as Yama's scope 3 does\n"
	"  --other-gpu          Add another vendor's card\n"
	"  --no-gpu, --no-vgem, --no-tracefs\n"
	"                       Leave that out\n"
	"\n"
	"The programs:\n"
	"  --workloads N        Run N sample workloads (default 1)\n"
	"  --workload 'ARGS'    Run one with these arguments; repeatable\n"
	"  --config FILE        Give sqttd this configuration\n"
	"  --no-daemon          Do not run sqttd\n"
	"  --polkit POLICY      allow (default), deny, deny-any, deny-own, challenge or absent\n"
	"  --polkit-delay MS    Let polkit take this long to answer\n"
	"  --kernel-only DIR    Serve from DIR for a system's own sqttd, bus, vgem and tracefs\n"
	"\n"
	"Output:\n"
	"  --log-ibs DIR        Save each command buffer that sqttd submits, as 0000.bin upward\n"
	"  --truth FILE         Write down what the GPU really did\n"
	"  -v, --verbose        Show what the services print\n"
	"  -h, --help           Show this\n"
	"  --version            Show the version\n"
	"\n"
	"The exit status is the command's, or 125 if anything was done that would have harmed a\n"
	"real machine.\n"
	"\n"
	"Chips:";

/* What can only be settled once all options are known. */
struct pending {
	const char *chips[KERNEL_MAX_GPUS], *replay;
	size_t n_chips;
	bool no_gpu, help, version;
	unsigned workloads; /* UINT_MAX if not given */
};

/* An option sets one of `set`, `clear`, `text` and `number`, or else has a function. */
struct known_option {
	const char *name;
	bool *set, *clear;
	const char **text;
	unsigned *number, max;
	const char *const *choices; /* `number` is then an index into these `max` */
	int (*parse)(struct options *options, struct pending *pending);
	char letter;
};

static void show_help(void) {
	fputs(help, stdout);
	for (size_t i = 0; sim_chip_builtin_name(i); i++)
		printf("%s%s", i % 7 == 0 ? "\n  " : " ", sim_chip_builtin_name(i));
	putchar('\n');
}

static int parse_version(const char *text, unsigned *ret_version) {
	_cleanup_free_ char *copy = must(strdup(text));
	unsigned parts[3] = {0, 0, DEFAULT_PATCH_LEVEL};
	char *rest = copy;
	size_t n = 0;

	while (rest && n < ELEMENTSOF(parts) &&
	       parse_number(strsep(&rest, "."), n < 2 ? UINT8_MAX : UINT16_MAX, &parts[n]) == 0)
		if (++n >= 2 && !rest && VERSION(parts[0], parts[1], 0) >= VERSION(5U, 10U, 0)) {
			*ret_version = VERSION(parts[0], parts[1], parts[2]);
			return 0;
		}
	return say(-EINVAL,
		   "--kernel takes a version from 5.10 on, such as 6.12 or 6.18.0, not '%s'", text);
}

static int parse_kernel(struct options *options, struct pending *pending) {
	return parse_version(optarg, &options->kernel.version);
}

static int add_chip(struct options *options, struct pending *pending) {
	if (pending->n_chips == KERNEL_MAX_GPUS)
		return say(-E2BIG, "there is room for %d GPUs", KERNEL_MAX_GPUS);
	pending->chips[pending->n_chips++] = optarg;
	return 0;
}

static int add_fault(struct options *options, struct pending *pending) {
	options->kernel.faults |= sim_fault_from_name(optarg);
	return sim_fault_from_name(optarg) ? 0 : say(-EINVAL, "no fault is called '%s'", optarg);
}

static int add_workload(struct options *options, struct pending *pending) {
	if (options->n_workloads == MAX_WORKLOADS)
		return say(-E2BIG, "there is room for %d workloads", MAX_WORKLOADS);
	options->workloads[options->n_workloads++] = optarg;
	return 0;
}

static int parse_choice(const struct known_option *option) {
	int index = find_name(option->choices, option->max, optarg);
	char list[256] = "";

	if (index >= 0) {
		*option->number = index;
		return 0;
	}
	for (size_t i = 0; i < option->max; i++)
		snprintf(list + strlen(list), sizeof(list) - strlen(list), " %s",
			 option->choices[i]);
	return say(index, "--%s does not know '%s'; it takes one of:%s", option->name, optarg,
		   list);
}

static int apply(const struct known_option *option, struct options *options,
		 struct pending *pending) {
	if (option->parse)
		return option->parse(options, pending);
	if (option->choices)
		return parse_choice(option);
	if (option->number && parse_number(optarg, option->max, option->number) < 0)
		return say(-EINVAL, "--%s takes a number from 0 to %u, not '%s'", option->name,
			   option->max, optarg);
	if (option->text)
		*option->text = optarg;
	if (option->set)
		*option->set = true;
	if (option->clear)
		*option->clear = false;
	return 0;
}

static int read_options(int argc, char **argv, struct options *options, struct pending *pending) {
	struct kernel_config *kernel = &options->kernel;
	const struct known_option known[] = {
		{"chip", .parse = add_chip},
		{"kernel", .parse = parse_kernel},
		{"replay", .text = &pending->replay},
		{"rate", .number = &options->trace_rate, MAX_RATE},
		{"link-speed", .number = &options->link_speed, MAX_RATE},
		{"power-level", .number = &kernel->power_level, POWER_LEVEL_COUNT,
		 power_level_names},
		{"fault", .parse = add_fault},
		{"isolation", .set = &kernel->isolation},
		{"grace-period", .number = &kernel->grace_period_ms, 1000},
		{"user-queue", .number = &kernel->user_queue, 2},
		{"no-ptrace", .set = &kernel->no_attach},
		{"other-gpu", .set = &kernel->other_gpu},
		{"no-gpu", .set = &pending->no_gpu},
		{"no-vgem", .clear = &kernel->vgem},
		{"no-tracefs", .clear = &kernel->tracefs},
		{"workloads", .number = &pending->workloads, MAX_WORKLOADS},
		{"workload", .parse = add_workload},
		{"config", .text = &options->daemon_config},
		{"no-daemon", .clear = &options->daemon},
		{"polkit", .number = &options->polkit, POLKIT_POLICY_COUNT, polkit_policy_names},
		{"polkit-delay", .number = &options->polkit_delay_ms, POLKIT_MAX_DELAY_MS},
		{"kernel-only", .text = &options->directory},
		{"log-ibs", .text = &kernel->ib_directory},
		{"truth", .text = &kernel->truth_path},
		{"verbose", .set = &options->verbose, .letter = 'v'},
		{"help", .set = &pending->help, .letter = 'h'},
		{"version", .set = &pending->version},
	};
	struct option list[ELEMENTSOF(known) + 1] = {};

	for (size_t i = 0; i < ELEMENTSOF(known); i++)
		list[i] = (struct option){known[i].name, !known[i].set && !known[i].clear, NULL,
					  known[i].letter ?: FIRST_LONG_OPTION + (int)i};
	for (int value; (value = getopt_long(argc, argv, "+hv", list, NULL)) >= 0;) {
		size_t i = 0;

		while (i < ELEMENTSOF(known) && list[i].val != value)
			i++;
		/* For an option that is not known, getopt has printed the message. */
		if (i == ELEMENTSOF(known) || apply(&known[i], options, pending) < 0)
			return -EINVAL;
		if (pending->help || pending->version)
			break;
	}
	return 0;
}

static int load_gpus(struct options *options, const struct pending *pending,
		     char error[SIM_ERROR_SIZE]) {
	struct kernel_config *config = &options->kernel;

	if (pending->replay && sim_replay_load(pending->replay, &options->replay, error) < 0)
		return -EINVAL;
	config->replay = options->replay;
	config->n_chips = MAX(pending->n_chips, 1);
	if (options->replay && pending->n_chips == 0) {
		if (sim_replay_pick_chip(options->replay, config->chips, error) < 0)
			return -EINVAL;
	} else {
		for (size_t i = 0; i < config->n_chips; i++)
			if (sim_chip_load(pending->chips[i] ?: DEFAULT_CHIP, &config->chips[i],
					  error) < 0)
				return -EINVAL;
	}
	return options->replay ? sim_replay_check_chip(options->replay, config->chips, error) : 0;
}

static int check_combination(const struct options *options, const struct pending *pending) {
	if (!options->command[0] && !options->directory)
		return say(-EINVAL, "a command is needed, after --");
	if (pending->no_gpu &&
	    (pending->n_chips > 0 || pending->replay || options->n_workloads > 0))
		return say(-EINVAL, "--no-gpu goes with no chip, replay or workload");
	if (pending->replay && options->trace_rate > 0)
		return say(-EINVAL, "--replay writes its streams as they are, so at no --rate");
	if (options->directory && (options->daemon_config || options->kernel.ib_directory))
		return say(-EINVAL,
			   "--kernel-only runs no sqttd for --config or --log-ibs to apply to");
	return 0;
}

int options_parse(int argc, char **argv, struct options *options) {
	struct pending pending = {.workloads = UINT_MAX};
	char error[SIM_ERROR_SIZE];

	options->daemon = options->kernel.vgem = options->kernel.tracefs = true;
	options->kernel.grace_period_ms = DEFAULT_GRACE_PERIOD_MS;
	(void)parse_version(DEFAULT_KERNEL, &options->kernel.version);
	argv[0] = program_invocation_short_name;
	if (read_options(argc, argv, options, &pending) < 0)
		return say(EXIT_USAGE, "try sqttd-sim --help");
	if (pending.help)
		show_help();
	if (pending.version)
		puts("sqttd-sim " SQTTD_VERSION);
	if (pending.help || pending.version)
		return EXIT_SUCCESS;

	options->command = argv + optind;
	options->kernel.real_system = options->directory;
	if (pending.workloads == UINT_MAX)
		pending.workloads = !pending.no_gpu;
	options->n_workloads = MAX(options->n_workloads, pending.workloads);
	if (check_combination(options, &pending) < 0)
		return say(EXIT_USAGE, "try sqttd-sim --help");
	if (!pending.no_gpu && load_gpus(options, &pending, error) < 0)
		return say(EXIT_FAILURE, "%s", error);
	return -1;
}
