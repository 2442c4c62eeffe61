/* SPDX-License-Identifier: MIT */
#include "cli/client/launch.h"

#include "cli/client/options.h"
#include "common/util/text.h"

/* One look at the processes takes about 0.1 s. Work is sustained once it was seen this many times
 * in a row, and its busy shares add up to this much: 0.3 s of a heavy load, or 3 s of a light one.
 * So the copies with which a program loads its data do not set off the capture at once. */
#define MIN_SIGHTINGS 3
#define MIN_TOTAL_SHARE 0.3
#define LIGHTEST_SHARE 0.01
/* The kernel does not say how busy a ROCm process is. */
#define ASSUMED_ROCM_SHARE 0.1

struct watch {
	bool whole_gpu, warned_of_rocm;
	const char *gpu;
	unsigned sightings;
	double total_share;
};

static double busy_share(struct watch *watch, json_object *process) {
	double share = json_object_get_double(json_object_object_get(process, "gfx")) +
		       json_object_get_double(json_object_object_get(process, "compute"));

	if (share > 0 || !json_get_bool(process, "rocm"))
		return share;
	if (watch->whole_gpu)
		return ASSUMED_ROCM_SHARE;
	if (!watch->warned_of_rocm)
		cli_warn("%s uses ROCm, whose work attaching cannot see; that needs --all",
			 json_get_string(process, "name", "the program"));
	watch->warned_of_rocm = true;
	return 0;
}

/* Gives the process once its work is sustained. The list has the busiest first. */
static json_object *observe(struct watch *watch, json_object *processes) {
	json_object *process;

	JSON_FOREACH (process, processes) {
		uint64_t pid = json_get_u64(process, "pid", 0);

		if (!session_owns((pid_t)pid) || json_get_bool(process, "compositor") ||
		    (watch->gpu && !strcasestr(json_get_string(process, "gpu", ""), watch->gpu)))
			continue;
		double share = busy_share(watch, process);
		if (share <= 0)
			continue;

		watch->total_share += MAX(share, LIGHTEST_SHARE);
		watch->sightings++;
		return watch->sightings >= MIN_SIGHTINGS && watch->total_share >= MIN_TOTAL_SHARE
			       ? process
			       : NULL;
	}
	watch->sightings = 0;
	watch->total_share = 0;
	return NULL;
}

static void aim(json_object *request, json_object *process, bool whole_gpu) {
	json_set_string(request, "gpu", json_get_string(process, "gpu", ""));
	if (whole_gpu)
		return;
	json_set_u64(request, "pid", json_get_u64(process, "pid", 0));
	json_set_u64(request, "client", json_get_u64(process, "client", 0));
}

int launch_await_work(sd_bus **bus, struct session *session, json_object *request) {
	struct watch watch = {
		.whole_gpu = request_has(request, "all") || request_has(request, "counters_only"),
		.gpu = json_get_string(request, "gpu", NULL),
	};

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

		int code = bus_call(bus, "ListProcesses", NULL, &processes);
		if (code != EXIT_DONE)
			return code;
		json_object *process = observe(&watch, processes);
		if (process) {
			aim(request, process, watch.whole_gpu);
			return EXIT_DONE;
		}
		/* With no GPU client at all, the daemon may answer at once. */
		if (json_length(processes) == 0)
			session_poll(session, NULL, 0, 50);
	}
}
