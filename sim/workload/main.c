/* SPDX-License-Identifier: MIT */
/* A program that keeps the simulated GPU busy. */
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "sim/workload/hitch.h"

#define CPU_TIME_MS 1 /* between two frames */
#define MAX_MS (24L * 3600 * 1000)

static const char usage[] =
	"Usage: sqttd-sim-workload [OPTIONS]\n"
	"Keeps the GPU of sqttd-sim busy, and prints a line once it has begun.\n\n"
	"  --scene frame     Draws and dispatches, as in a game (the default)\n"
	"  --scene compute   Three kernels\n"
	"  --scene queues    Three command buffers on each of two queues\n"
	"  --slower          The costliest kernel has other code and workgroups, and is 20% "
	"slower\n"
	"  --shader FILE     Run the kernel of this code object in place of the costliest\n"
	"  --vary SEED       Cull meshes, skip passes and vary the CPU's time, by chance\n"
	"  --hitch AT:LENGTH[:CAUSE]\n"
	"                    One slow frame, as in 7s:130ms. The causes are gpu (the default),\n"
	"                    other, fence, evict, running, starved and asleep. Repeatable\n"
	"  --pause MS        The CPU's time between two frames (1)\n"
	"  --log FILE        Write a line of JSON for each frame\n"
	"  --uncounted       Switch off the counting of dispatches, as Mesa does on GFX12\n"
	"  --reopens         Switch counting on in each job, as RADV 26 does when it traces\n"
	"  --rocm            Hold /dev/kfd open, and run the kernels on a compute queue\n"
	"  --idle            Open the GPU, but submit nothing\n"
	"  --delay MS        Be idle at first\n"
	"  --run-for MS      Exit after that much work\n"
	"  --name NAME       The process name (sample-game)\n"
	"  --device PATH     The render node (/dev/dri/renderD128)\n";

struct options {
	struct workload_settings settings;
	const char *name, *device, *log, *shader;
	unsigned short random[3];
	bool idle;
	long delay_ms, run_ms, pause_ms;
	struct hitches hitches;
};

static long parse_number(const char *text, long most, const char *what) {
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < 0 || value > most)
		errx(EXIT_USAGE, "'%s' is no %s", text, what);
	return value;
}

static long parse_milliseconds(const char *text) {
	return parse_number(text, MAX_MS, "number of milliseconds up to a day");
}

static enum workload_kind parse_kind(const char *text) {
	static const char *const names[] = {"frame", "compute", "queues"};

	for (enum workload_kind kind = WORKLOAD_FRAME; kind <= WORKLOAD_QUEUES; kind++)
		if (strcmp(text, names[kind]) == 0)
			return kind;
	errx(EXIT_USAGE, "--scene takes frame, compute or queues, not '%s'", text);
}

static void parse_options(int argc, char **argv, struct options *options) {
	static const struct option known[] = {
		{"scene", required_argument, NULL, 's'},
		{"slower", no_argument, NULL, 'l'},
		{"rocm", no_argument, NULL, 'k'},
		{"idle", no_argument, NULL, 'i'},
		{"delay", required_argument, NULL, 'd'},
		{"run-for", required_argument, NULL, 'r'},
		{"name", required_argument, NULL, 'n'},
		{"device", required_argument, NULL, 'p'},
		{"uncounted", no_argument, NULL, 'u'},
		{"reopens", no_argument, NULL, 'o'},
		{"vary", required_argument, NULL, 'v'},
		{"log", required_argument, NULL, 'g'},
		{"hitch", required_argument, NULL, 't'},
		{"pause", required_argument, NULL, 'a'},
		{"shader", required_argument, NULL, 'S'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};

	for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) >= 0;) {
		switch (option) {
		case 's':
			options->settings.kind = parse_kind(optarg);
			break;
		case 'l':
			options->settings.slower = true;
			break;
		case 'v':
			options->random[2] =
				(unsigned short)parse_number(optarg, USHRT_MAX, "seed up to 65535");
			options->settings.random = options->random;
			break;
		case 't':
			hitches_add(&options->hitches, optarg);
			break;
		case 'a':
			options->pause_ms = parse_milliseconds(optarg);
			break;
		case 'S':
			options->shader = optarg;
			break;
		case 'g':
			options->log = optarg;
			break;
		case 'u':
			options->settings.uncounted = true;
			break;
		case 'o':
			options->settings.reopens = true;
			break;
		case 'k':
			options->settings.compute_queue_only = true;
			break;
		case 'i':
			options->idle = true;
			break;
		case 'd':
			options->delay_ms = parse_milliseconds(optarg);
			break;
		case 'r':
			options->run_ms = parse_milliseconds(optarg);
			break;
		case 'n':
			options->name = optarg;
			break;
		case 'p':
			options->device = optarg;
			break;
		case 'h':
			exit(fputs(usage, stdout) < 0);
		default:
			exit(EXIT_USAGE);
		}
	}
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'", argv[optind]);
	if (options->settings.compute_queue_only && options->settings.kind == WORKLOAD_FRAME)
		options->settings.kind = WORKLOAD_COMPUTE;
}

static void log_frame(FILE *log, const struct commands *commands, long long submit_ns, bool hitch) {
	(void)fprintf(log, "{\"submit_ns\":%lld,\"done_ns\":%lld,%s\"events\":%u,\"passes\":[",
		      submit_ns, now_ns(), hitch ? "\"hitch\":true," : "", commands->n_events);
	for (unsigned i = 0; i < commands->n_passes; i++)
		(void)fprintf(log, "%s[%u,%u]", i > 0 ? "," : "", commands->passes[i].width,
			      commands->passes[i].height);
	if (fputs("]}\n", log) < 0 || fflush(log) != 0)
		err(EXIT_FAILURE, "cannot write the log");
}

static void run_frame(struct client *client, const struct workload_settings *settings, FILE *log,
		      bool hitch) {
	struct amdgpu_cs_fence last[2] = {0};
	long long submit_ns = now_ns();

	commands_record(settings, client->frame++, &client->commands);
	for (size_t i = 0; i < client->commands.n_jobs; i++)
		last[client->commands.jobs[i].compute_queue] = client_submit(client, i);
	for (size_t i = 0; i < 2; i++)
		if (last[i].context)
			client_wait(&last[i]);
	if (log)
		log_frame(log, &client->commands, submit_ns, hitch);
}

int main(int argc, char **argv) {
	static struct client client;
	struct options options = {.name = "sample-game",
				  .device = "/dev/dri/renderD128",
				  .run_ms = -1,
				  .pause_ms = CPU_TIME_MS};
	struct workload_settings *settings = &options.settings;
	FILE *log = NULL;

	parse_options(argc, argv, &options);
	hitches_fork(&options.hitches, options.device, settings);
	if (options.log && !(log = fopen(options.log, "we")))
		err(EXIT_FAILURE, "cannot write %s", options.log);
	(void)prctl(PR_SET_NAME, options.name);
	client.kernel = options.shader;
	client_open(&client, options.device, settings);
	if (settings->compute_queue_only && open("/dev/kfd", O_RDWR | O_CLOEXEC) < 0)
		err(EXIT_FAILURE, "cannot open /dev/kfd");
	hitches_prepare(&options.hitches, &client, settings);

	if (!options.idle && options.delay_ms == 0)
		run_frame(&client, settings, log, false);
	if (puts("ready") < 0 || fflush(stdout) != 0)
		err(EXIT_FAILURE, "cannot write");
	sleep_ms((double)options.delay_ms);

	for (long long start = now_ns();
	     options.run_ms < 0 || (now_ns() - start) / 1000000 < options.run_ms;) {
		double factor = settings->random ? 0.2 + 4 * erand48(options.random) : 1;
		bool hitch =
			hitches_begin_frame(&options.hitches, now_ns() - start, &client, settings);

		if (!options.idle)
			run_frame(&client, settings, log, hitch);
		sleep_ms(options.idle ? 100 : (double)options.pause_ms * factor);
	}
	return EXIT_SUCCESS;
}
