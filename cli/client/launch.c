/* SPDX-License-Identifier: MIT */
#include <getopt.h>

#include "cli/client/launch.h"

#include "cli/cli.h"
#include "common/util/io.h"
#include "common/util/text.h"

/* One look at the processes takes about 0.1 s. Work is sustained once several looks have seen it,
 * and it has added up to 0.3 s at a load of 10%, or has gone on for 2 s. So the copies with which a
 * program loads its data do not set off the capture at once. Light work comes in bursts that many
 * looks miss, so only a second without any starts the count anew. */
#define MIN_SIGHTINGS 3
#define MIN_TOTAL_SHARE 0.3
#define LIGHT_WORK_NS (2 * NSEC_PER_SEC)
#define IDLE_LOOKS 10
/* The kernel does not say how busy a ROCm process is. */
#define ASSUMED_ROCM_SHARE 0.1

struct activity {
	unsigned sightings, idle_looks;
	double total_share;
	uint64_t since_ns;
};

struct watch {
	const struct request *request;
	bool warned_of_rocm;
	struct activity activity;
};

static double busy_share(struct watch *watch, json_object *process) {
	double share = json_object_get_double(json_object_object_get(process, "gfx")) +
		       json_object_get_double(json_object_object_get(process, "compute"));

	if (share > 0 || !json_get_bool(process, "rocm"))
		return share;
	if (request_route(watch->request) != ROUTE_ATTACH)
		return ASSUMED_ROCM_SHARE;
	if (!watch->warned_of_rocm)
		cli_warn("%s uses ROCm, whose work attaching cannot see; that needs --all",
			 json_get_string(process, "name", "the program"));
	watch->warned_of_rocm = true;
	return 0;
}

static bool is_sustained(struct activity *activity, double share) {
	uint64_t now = now_ns(CLOCK_MONOTONIC);

	if (activity->sightings++ == 0)
		activity->since_ns = now;
	activity->total_share += share;
	activity->idle_looks = 0;
	return activity->sightings >= MIN_SIGHTINGS && (activity->total_share >= MIN_TOTAL_SHARE ||
							now - activity->since_ns >= LIGHT_WORK_NS);
}

/* Gives the process once its work is sustained. The list has the busiest first. */
static json_object *observe(struct watch *watch, json_object *processes) {
	const char *gpu = watch->request->gpu.text;
	json_object *process;

	JSON_FOREACH (process, processes) {
		uint64_t pid = json_get_u64(process, "pid", 0);

		if (!session_owns((pid_t)pid) || json_get_bool(process, "compositor") ||
		    (*gpu && !streq(json_get_string(process, "gpu", ""), gpu)))
			continue;
		double share = busy_share(watch, process);
		if (share > 0)
			return is_sustained(&watch->activity, share) ? process : NULL;
	}
	if (++watch->activity.idle_looks >= IDLE_LOOKS)
		watch->activity = (struct activity){0};
	return NULL;
}

static void aim(struct request *request, json_object *process) {
	struct pci_address gpu;

	if (pci_address_parse(json_get_string(process, "gpu", ""), &gpu, NULL) >= 0)
		REQUEST_SET(request, gpu, gpu);
	if (request_route(request) != ROUTE_ATTACH)
		return;
	REQUEST_SET(request, pid, json_get_u64(process, "pid", 0));
	REQUEST_SET(request, client, json_get_u64(process, "client", 0));
}

int launch_await_work(struct connection *connection, struct session *session,
		      struct request *request) {
	struct watch watch = {.request = request};

	for (;;) {
		_cleanup_json_ json_object *processes = NULL;

		session_poll(session, NULL, 0, 0);
		if (session->interrupts)
			return cli_fail("interrupted before the program kept the GPU busy");
		if (!session->has_descendants)
			return cli_fail(
				"the program ended with status %d before it kept the GPU busy; "
				"for a short one, try 'sqttctl run --submit'",
				session_program_code(session));

		int code = bus_call(connection, "ListProcesses", NULL, &processes);
		if (code != EXIT_DONE)
			return code;
		json_object *process = observe(&watch, processes);
		if (process) {
			aim(request, process);
			return EXIT_DONE;
		}
		/* With no GPU client at all, the daemon may answer at once. */
		if (json_length(processes) == 0)
			session_poll(session, NULL, 0, 50);
	}
}

int launch_parse(int argc, char **argv, const struct request *request, char ***ret_program) {
	bool dashes = streq(argv[optind - 1], "--");
	if (optind < argc && !dashes)
		return cli_usage(
			"unexpected argument '%s': name the file with -o, a running process "
			"with --name, and a program to start after --",
			argv[optind]);
	if (dashes && optind == argc)
		return cli_usage("a program must follow --");
	if (dashes && (request->pid || request->name[0]))
		return cli_usage("a program to start excludes --pid and --name");
	*ret_program = dashes ? argv + optind : NULL;
	return EXIT_DONE;
}

/* What would make the capture fail in any case should do so before the program starts. */
int launch_start(struct connection *connection, struct session *session, char **program) {
	_cleanup_json_ json_object *gpus = NULL;

	int code = bus_call(connection, "ListGpus", NULL, &gpus);
	if (code != EXIT_DONE)
		return code;
	if (json_length(gpus) == 0)
		return cli_fail_as("NoGpu", "no AMD GPU was found");
	return session_launch(session, program);
}

void launch_await_end(struct connection *connection, struct session *session, char **program) {
	connection_done(connection);
	session_poll(session, NULL, 0, 0);
	if (!session->program)
		return;
	if (!session->interrupts && isatty(STDERR_FILENO))
		cli_warn("%s runs on; Ctrl-C ends it", program[0]);
	while (session->program)
		session_poll(session, NULL, 0, -1);
	if (!session->interrupts && session_program_code(session) != 0)
		cli_warn("%s ended with status %d", program[0], session_program_code(session));
}
