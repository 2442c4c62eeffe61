/* SPDX-License-Identifier: MIT */
/* The tasks that only answer questions. Each reads or opens what needs privilege, and drops that
 * before its first ioctl. */

#include "common/chip_json.h"
#include "common/util/text.h"
#include "daemon/worker/capture/recorder.h"
#include "daemon/worker/capture/report.h"
#include "daemon/worker/device/obstacles.h"
#include "daemon/worker/device/session.h"
#include "spm/layout.h"

#define MEASURE_NS (100 * NSEC_PER_MSEC)

struct listed_gpu {
	struct gpu gpu;
	/* Whether a capture has it. */
	bool locked;
	/* Why it cannot be traced; empty if it can. */
	struct error unsupported;
	struct inspection inspection;
};

struct listing {
	struct listed_gpu *gpus;
	size_t count;
	/* For a diagnosis: the lock that allows probes, and why there would be no kernel jobs. */
	int probe_lock;
	struct error no_jobs;
};

static void listing_done(struct listing *listing) {
	FOREACH_ARRAY (listed, listing->gpus, listing->count)
		gpu_close(&listed->gpu);
	free(listing->gpus);
	safe_close(listing->probe_lock);
}

static void describe_gpu(const struct listed_gpu *listed, json_object *entry) {
	const struct gpu *gpu = &listed->gpu;
	bool unsupported = listed->unsupported.message[0];
	struct saved_power now;

	report_gpu(gpu, entry);
	if (!unsupported) {
		json_set_bool(entry, "integrated", gpu->chip.integrated);
		json_set_u64(entry, "engines",
			     (uint64_t)__builtin_popcount(gpu->chip.active_engines));
		json_set_u64(entry, "compute_units", gpu->chip.compute_units);
		json_set_u64(entry, "vram_bytes", gpu->chip.vram_size);
	}
	if (power_read_level(gpu, &now, NULL) >= 0)
		json_set_string(entry, "power_level", now.level);
	json_set_bool(entry, "busy", listed->locked);
	json_set_bool(entry, "supported", !unsupported);
	if (unsupported)
		json_set_string(entry, "reason", listed->unsupported.message);
}

/* Only trying tells whether another profiler holds these. */
static void probe_holders(const struct gpu *gpu, struct obstacles *obstacles) {
	static const char remedy[] = "End the other profiler, or the program that it traces";
	struct holdings holdings = {0};
	struct drm_file file = {gpu->fd, &holdings};

	if (drm_reserve_vmid(&file, NULL) == FAILURE_BUSY)
		obstacles_add(obstacles, "vmid-held", FAILURE_BUSY, remedy,
			      "another profiler holds the reserved VMID");
	(void)drm_unreserve_vmid(&file, NULL);
	if (power_pin(&file, CLOCKS_PEAK, true, NULL) == FAILURE_BUSY)
		obstacles_add(obstacles, "power-held", FAILURE_BUSY, remedy,
			      "another profiler holds the power level");
	(void)drm_release_all(&file, NULL);
}

/* Mesa pins the clocks through a context, which remembers only "auto" and the profile levels. */
static void check_clock_settings(struct obstacles *obstacles, enum route route, const char *level,
				 const char *lost) {
	if (route == ROUTE_DRIVER && !streq(level, "auto") && !startswith(level, "profile_"))
		obstacles_add(obstacles, "clock-settings", FAILURE_UNSUPPORTED,
			      "Use sqttctl capture, or sqttctl run --reset-clock-limits",
			      "the power level is '%s', which Mesa's tracing would not put back",
			      level);
	else if (lost)
		obstacles_add(obstacles, "clock-settings", FAILURE_UNSUPPORTED, POWER_LOSS_REMEDY,
			      "pinning the clocks would lose settings: %s", lost);
}

static void describe_route(enum route route, const struct obstacles *obstacles,
			   json_object *entry) {
	const char *state =
		route == ROUTE_ALL || route == ROUTE_COUNTERS ? "experimental" : "ready";
	json_object *list;

	for (size_t i = 0; i < obstacles->count; i++)
		if (obstacles->list[i].blocks)
			state = "blocked";
	json_set_string(entry, "route", route_name(route));
	json_set_string(entry, "state", state);
	list = json_set_array(entry, "findings");
	for (size_t i = 0; i < obstacles->count; i++) {
		json_object *item = json_set_object(list, NULL);

		json_set_string(item, "id", obstacles->list[i].id);
		json_set_bool(item, "blocks", obstacles->list[i].blocks != 0);
		json_set_string(item, "message", obstacles->list[i].message);
		json_set_string(item, "remedy", obstacles->list[i].remedy);
	}
}

static void diagnose_gpu(const struct listing *listing, const struct listed_gpu *listed,
			 const struct config *config, json_object *entry) {
	const struct gpu *gpu = &listed->gpu;
	bool unsupported = listed->unsupported.message[0];
	_cleanup_json_ json_object *device = NULL;
	struct obstacles common = {0};
	struct saved_power power = {0};
	const char *lost = NULL;
	json_object *routes;

	if (gpu->answered) {
		device = chip_answers_to_json(&gpu->chip.answers,
					      unsupported ? "unknown" : gpu->chip.name);
		json_set_string(entry, "device", json_object_to_json_string(device));
	}
	if (unsupported)
		obstacles_add(&common, "unsupported", FAILURE_UNSUPPORTED,
			      "sqttd needs a GPU from GFX8 to GFX12 with a gfx ring, under amdgpu",
			      "%.300s", listed->unsupported.message);
	else if (listed->locked)
		obstacles_add(&common, "busy", FAILURE_BUSY, "Wait for it to end",
			      "a capture is running on this GPU");
	else if (listing->probe_lock >= 0)
		probe_holders(gpu, &common);

	if (!unsupported)
		(void)power_save(gpu, &power, &lost, NULL);

	routes = json_set_array(entry, "routes");
	for (enum route route = 0; route < ROUTE_COUNT; route++) {
		struct obstacles obstacles = common;

		if (!unsupported)
			obstacles_judge(&obstacles, gpu, route, config, &listed->inspection);
		if (power.level[0])
			check_clock_settings(&obstacles, route, power.level, lost);
		if (!unsupported && listing->no_jobs.message[0] && route != ROUTE_DRIVER)
			obstacles_add(
				&obstacles, "tracefs", 0,
				"Mount tracefs at " TRACEFS_ROOT ", and turn off kernel lockdown's "
				"confidentiality mode",
				"captures will lack kernel jobs: %.250s", listing->no_jobs.message);
		describe_route(route, &obstacles, json_set_object(routes, NULL));
	}
}

static int open_gpus(struct listing *listing, struct worker *worker, bool diagnose,
		     struct error *error) {
	struct gpu_node nodes[MAX_GPUS];
	int count = gpu_list(nodes, error);

	if (count <= 0)
		return count;
	listing->gpus = calloc((size_t)count, sizeof(*listing->gpus));
	if (!listing->gpus)
		return error_oom(error);
	listing->count = (size_t)count;

	for (int i = 0; i < count; i++) {
		struct listed_gpu *listed = &listing->gpus[i];

		(void)gpu_open_node(&listed->gpu, &nodes[i], &listed->unsupported);
		if (diagnose)
			obstacles_inspect(&listed->inspection, &nodes[i]);
	}
	if (diagnose) {
		(void)recorder_probe(TRACEFS_ROOT, &listing->no_jobs);
		listing->probe_lock = session_exclude_probes(worker, NULL);
	}
	for (int i = 0; i < count; i++)
		listing->gpus[i].locked = access(undo_log_path(&nodes[i].pci).text, F_OK) == 0;
	return 0;
}

static int describe_gpus(struct worker *worker, bool diagnose, json_object *list,
			 struct error *error) {
	_cleanup_(listing_done) struct listing listing = {.probe_lock = -EBADF};
	int r;

	r = open_gpus(&listing, worker, diagnose, error);
	if (r < 0)
		return r;
	r = drop_privileges(error);
	if (r < 0)
		return r;

	FOREACH_ARRAY (listed, listing.gpus, listing.count) {
		json_object *entry = json_set_object(list, NULL);

		if (listed->gpu.fd >= 0)
			(void)gpu_identify(&listed->gpu, &listed->unsupported);
		describe_gpu(listed, entry);
		if (diagnose)
			diagnose_gpu(&listing, listed, &worker->order.config, entry);
	}
	return 0;
}

int task_list_gpus(struct worker *worker, json_object *answer, struct error *error) {
	return describe_gpus(worker, false, answer, error);
}

int task_diagnose(struct worker *worker, json_object *answer, struct error *error) {
	json_set_string(answer, "version", SQTTD_VERSION);
	json_set_string(answer, "kernel", kernel_running().release);
	return describe_gpus(worker, true, json_set_array(answer, "gpus"), error);
}

static int measure_visible(struct clients *clients, struct worker *worker, struct error *error) {
	size_t kept = 0;
	bool kept_open;
	int r;

	r = clients_scan(clients, 0, error);
	if (r < 0)
		return r;
	FOREACH_ARRAY (client, clients->list, clients->count)
		if (client_is_visible(client, &worker->order.caller))
			clients->list[kept++] = *client;
	clients->count = kept;

	/* With more clients than descriptors, the second reading needs the privileges too. */
	kept_open = clients_keep_open(clients) >= 0;
	r = kept_open ? drop_privileges(error) : 0;
	if (r < 0)
		return r;
	r = worker_pause(worker, MEASURE_NS, error);
	if (r < 0)
		return r;
	clients_measure(clients);
	return kept_open ? 0 : drop_privileges(error);
}

int task_list_processes(struct worker *worker, json_object *answer, struct error *error) {
	_cleanup_(clients_done) struct clients clients = {0};
	int r;

	r = measure_visible(&clients, worker, error);
	if (r < 0)
		return r;

	FOREACH_ARRAY (client, clients.list, clients.count) {
		json_object *entry = json_set_object(answer, NULL);

		json_set_i64(entry, "pid", client->process.pid);
		json_set_u64(entry, "uid", client->process.uid);
		json_set_string(entry, "name", client->process.name);
		json_set_string(entry, "comm", client->process.comm);
		json_set_string(entry, "gpu", client->fdinfo.gpu.text);
		json_set_u64(entry, "client", client->fdinfo.id);
		json_set_double(entry, "gfx", client->gfx);
		json_set_double(entry, "compute", client->compute);
		json_set_u64(entry, "gfx_ns", client->fdinfo.gfx_ns);
		json_set_u64(entry, "compute_ns", client->fdinfo.compute_ns);
		json_set_u64(entry, "vram_bytes", client->fdinfo.vram_bytes);
		json_set_bool(entry, "compositor", client->compositor);
		json_set_bool(entry, "rocm", client->rocm);
	}
	return 0;
}

int task_list_counters(struct worker *worker, json_object *answer, struct error *error) {
	_cleanup_(gpu_close) struct gpu gpu = GPU_NONE;
	struct gpu_node node;
	int r;

	r = gpu_find(&worker->order.request.gpu, &node, error);
	if (r < 0)
		return r;
	r = gpu_open_node(&gpu, &node, error);
	if (r < 0)
		return r;
	r = drop_privileges(error);
	if (r < 0)
		return r;
	r = gpu_identify(&gpu, error);
	if (r < 0)
		return r;

	spm_set all = spm_set_all(gpu.chip.level);

	SPM_FOREACH (id, all) {
		const struct spm_counter *counter = spm_counter_get(id);
		json_object *entry = json_set_object(answer, NULL);
		struct spm_event event;

		json_set_string(entry, "name", counter->name);
		json_set_string(entry, "unit", spm_unit_name(counter->unit));
		json_set_string(entry, "description", counter->description);
		json_set_bool(entry, "derived", counter->derived);
		if (spm_counter_event(id, gpu.chip.level, &event)) {
			json_set_string(entry, "block", spm_block_name(event.block));
			json_set_u64(entry, "instances",
				     spm_block_instances(&gpu.chip, event.block));
		}
	}
	return 0;
}
