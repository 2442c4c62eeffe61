/* SPDX-License-Identifier: MIT */
#include <getopt.h>

#include "sim/kernel/amdgpu.h"
#include "sim/launcher/launcher.h"

#define DEFAULT_CHIP "navi21"
#define DEFAULT_KERNEL "6.18"
/* A version without one stands for a late release of its series, which has the known fixes. */
#define DEFAULT_PATCH_LEVEL 50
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
	"  --kernel VERSION     Behave as this Linux, from 6.1 on (default " DEFAULT_KERNEL ")\n"
	"  --replay FILE.rgp    Make the GPU produce this capture's token streams\n"
	"  --rate N             A busy engine traces N bytes a microsecond; real ones reach 1900\n"
	"  --link-speed N       The GPU copies N MB a second\n"
	"  --power-level LEVEL  The power level to start at, such as manual (default auto)\n"
	"  --fault NAME         all-vmid, dead-counter, trace-dies, lost-packets, lost-bursts,\n"
	"                       no-force-en, window-closes, stalls or preemption; repeatable\n"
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

enum {
	OPTION_CHIP = 0x100,
	OPTION_KERNEL,
	OPTION_REPLAY,
	OPTION_RATE,
	OPTION_LINK_SPEED,
	OPTION_POWER_LEVEL,
	OPTION_FAULT,
	OPTION_ISOLATION,
	OPTION_USER_QUEUE,
	OPTION_NO_PTRACE,
	OPTION_OTHER_GPU,
	OPTION_NO_GPU,
	OPTION_NO_VGEM,
	OPTION_NO_TRACEFS,
	OPTION_WORKLOADS,
	OPTION_WORKLOAD,
	OPTION_CONFIG,
	OPTION_NO_DAEMON,
	OPTION_POLKIT,
	OPTION_POLKIT_DELAY,
	OPTION_KERNEL_ONLY,
	OPTION_LOG_IBS,
	OPTION_TRUTH,
	OPTION_VERSION,
};

static const struct option long_options[] = {
	{"chip", required_argument, NULL, OPTION_CHIP},
	{"kernel", required_argument, NULL, OPTION_KERNEL},
	{"replay", required_argument, NULL, OPTION_REPLAY},
	{"rate", required_argument, NULL, OPTION_RATE},
	{"link-speed", required_argument, NULL, OPTION_LINK_SPEED},
	{"power-level", required_argument, NULL, OPTION_POWER_LEVEL},
	{"fault", required_argument, NULL, OPTION_FAULT},
	{"isolation", no_argument, NULL, OPTION_ISOLATION},
	{"user-queue", required_argument, NULL, OPTION_USER_QUEUE},
	{"no-ptrace", no_argument, NULL, OPTION_NO_PTRACE},
	{"other-gpu", no_argument, NULL, OPTION_OTHER_GPU},
	{"no-gpu", no_argument, NULL, OPTION_NO_GPU},
	{"no-vgem", no_argument, NULL, OPTION_NO_VGEM},
	{"no-tracefs", no_argument, NULL, OPTION_NO_TRACEFS},
	{"workloads", required_argument, NULL, OPTION_WORKLOADS},
	{"workload", required_argument, NULL, OPTION_WORKLOAD},
	{"config", required_argument, NULL, OPTION_CONFIG},
	{"no-daemon", no_argument, NULL, OPTION_NO_DAEMON},
	{"polkit", required_argument, NULL, OPTION_POLKIT},
	{"polkit-delay", required_argument, NULL, OPTION_POLKIT_DELAY},
	{"kernel-only", required_argument, NULL, OPTION_KERNEL_ONLY},
	{"log-ibs", required_argument, NULL, OPTION_LOG_IBS},
	{"truth", required_argument, NULL, OPTION_TRUTH},
	{"verbose", no_argument, NULL, 'v'},
	{"help", no_argument, NULL, 'h'},
	{"version", no_argument, NULL, OPTION_VERSION},
	{},
};

/* What can only be settled once all options are known. */
struct pending {
	const char *chips[KERNEL_MAX_GPUS], *replay;
	size_t n_chips;
	bool no_gpu, workloads_counted;
	unsigned workloads;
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
		if (++n >= 2 && !rest && VERSION(parts[0], parts[1], 0) >= VERSION(6U, 1U, 0)) {
			*ret_version = VERSION(parts[0], parts[1], parts[2]);
			return 0;
		}
	return say(-EINVAL,
		   "--kernel takes a version from 6.1 on, such as 6.12 or 6.18.0, not '%s'", text);
}

static int parse_count(const char *option, unsigned max, unsigned *ret_number) {
	if (parse_number(optarg, max, ret_number) < 0)
		return say(-EINVAL, "%s takes a number from 0 to %u, not '%s'", option, max,
			   optarg);
	return 0;
}

static int parse_choice(const char *option, const char *const *names, size_t n_names,
			unsigned *ret_index) {
	int index = find_name(names, n_names, optarg);
	char list[256] = "";

	if (index >= 0) {
		*ret_index = index;
		return 0;
	}
	for (size_t i = 0; i < n_names; i++)
		snprintf(list + strlen(list), sizeof(list) - strlen(list), " %s", names[i]);
	return say(index, "%s does not know '%s'; it takes one of:%s", option, optarg, list);
}

static int parse_machine_option(int option, struct kernel_config *config, struct pending *pending) {
	switch (option) {
	case OPTION_CHIP:
		if (pending->n_chips == KERNEL_MAX_GPUS)
			return say(-E2BIG, "there is room for %d GPUs", KERNEL_MAX_GPUS);
		pending->chips[pending->n_chips++] = optarg;
		return 0;
	case OPTION_KERNEL:
		return parse_version(optarg, &config->version);
	case OPTION_REPLAY:
		pending->replay = optarg;
		return 0;
	case OPTION_POWER_LEVEL:
		return parse_choice("--power-level", power_level_names, POWER_LEVEL_COUNT,
				    &config->power_level);
	case OPTION_FAULT:
		config->faults |= sim_fault_from_name(optarg);
		return sim_fault_from_name(optarg)
			       ? 0
			       : say(-EINVAL, "no fault is called '%s'", optarg);
	case OPTION_ISOLATION:
		config->isolation = true;
		return 0;
	case OPTION_USER_QUEUE:
		return parse_count("--user-queue", 2, &config->user_queue);
	case OPTION_NO_PTRACE:
		config->no_attach = true;
		return 0;
	case OPTION_OTHER_GPU:
		config->other_gpu = true;
		return 0;
	case OPTION_NO_GPU:
		pending->no_gpu = true;
		return 0;
	case OPTION_NO_VGEM:
		config->vgem = false;
		return 0;
	case OPTION_NO_TRACEFS:
		config->tracefs = false;
		return 0;
	case OPTION_LOG_IBS:
		config->ib_directory = optarg;
		return 0;
	case OPTION_TRUTH:
		config->truth_path = optarg;
		return 0;
	default:
		return -EINVAL; /* getopt has said why */
	}
}

static int parse_option(int option, struct options *options, struct pending *pending) {
	switch (option) {
	case OPTION_RATE:
		return parse_count("--rate", MAX_RATE, &options->trace_rate);
	case OPTION_LINK_SPEED:
		return parse_count("--link-speed", MAX_RATE, &options->link_speed);
	case OPTION_WORKLOADS:
		pending->workloads_counted = true;
		return parse_count("--workloads", MAX_WORKLOADS, &pending->workloads);
	case OPTION_WORKLOAD:
		if (options->n_workloads == MAX_WORKLOADS)
			return say(-E2BIG, "there is room for %d workloads", MAX_WORKLOADS);
		options->workloads[options->n_workloads++] = optarg;
		return 0;
	case OPTION_CONFIG:
		options->daemon_config = optarg;
		return 0;
	case OPTION_NO_DAEMON:
		options->daemon = false;
		return 0;
	case OPTION_POLKIT:
		return parse_choice("--polkit", polkit_policy_names, POLKIT_POLICY_COUNT,
				    &options->polkit);
	case OPTION_POLKIT_DELAY:
		return parse_count("--polkit-delay", POLKIT_MAX_DELAY_MS,
				   &options->polkit_delay_ms);
	case OPTION_KERNEL_ONLY:
		options->directory = optarg;
		options->kernel.real_system = true;
		return 0;
	case 'v':
		options->verbose = true;
		return 0;
	default:
		return parse_machine_option(option, &options->kernel, pending);
	}
}

static int load_gpus(struct options *options, const struct pending *pending) {
	struct kernel_config *config = &options->kernel;
	char error[SIM_ERROR_SIZE];
	int r = 0;

	config->n_chips = MAX(pending->n_chips, 1);
	if (pending->replay)
		r = sim_replay_load(pending->replay, &options->replay, error);
	config->replay = options->replay;

	if (r >= 0 && pending->n_chips == 0)
		r = options->replay ? sim_replay_pick_chip(options->replay, config->chips, error)
				    : sim_chip_load(DEFAULT_CHIP, config->chips, error);
	for (size_t i = 0; r >= 0 && i < pending->n_chips; i++)
		r = sim_chip_load(pending->chips[i], &config->chips[i], error);
	if (r >= 0 && options->replay)
		r = sim_replay_check_chip(options->replay, config->chips, error);
	return r < 0 ? say(r, "%s", error) : 0;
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
	struct pending pending = {};
	int option, r;

	options->daemon = options->kernel.vgem = options->kernel.tracefs = true;
	r = parse_version(DEFAULT_KERNEL, &options->kernel.version);
	argv[0] = program_invocation_short_name;
	while (r >= 0 && (option = getopt_long(argc, argv, "+hv", long_options, NULL)) >= 0) {
		if (option == 'h')
			show_help();
		else if (option == OPTION_VERSION)
			puts("sqttd-sim " SQTTD_VERSION);
		if (option == 'h' || option == OPTION_VERSION)
			return EXIT_SUCCESS;
		r = parse_option(option, options, &pending);
	}
	options->command = argv + optind;
	if (!pending.workloads_counted)
		pending.workloads = !pending.no_gpu;
	options->n_workloads = MAX(options->n_workloads, pending.workloads);

	if (r < 0 || check_combination(options, &pending) < 0)
		return say(EXIT_USAGE, "try sqttd-sim --help");
	return pending.no_gpu || load_gpus(options, &pending) >= 0 ? -1 : EXIT_FAILURE;
}
