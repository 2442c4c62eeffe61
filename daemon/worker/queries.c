/* SPDX-License-Identifier: MIT */
/* The tasks that only answer questions. */

#include "common/chip_json.h"
#include "common/util/text.h"
#include "daemon/worker/capture/recorder.h"
#include "daemon/worker/capture/report.h"
#include "daemon/worker/device/obstacles.h"
#include "daemon/worker/device/power.h"
#include "spm/layout.h"

#define MEASURE_NS (100 * NSEC_PER_MSEC)

static bool is_locked(const struct gpu *gpu) {
	return access(undo_log_path(&gpu->node.pci).text, F_OK) == 0;
}

static void describe_gpu(const struct gpu *gpu, const struct error *unsupported,
			 json_object *entry) {
	_cleanup_(power_close) struct power power = POWER_NONE;
	struct saved_power now;

	report_gpu(gpu, entry);
	if (!unsupported) {
		json_set_bool(entry, "integrated", gpu->chip.integrated);
		json_set_u64(entry, "engines",
			     (uint64_t)__builtin_popcount(gpu->chip.active_engines));
		json_set_u64(entry, "compute_units", gpu->chip.compute_units);
		json_set_u64(entry, "vram_bytes", gpu->chip.vram_size);
	}
	if (power_open(&power, gpu, NULL) >= 0 && power_read_level(&power, &now, NULL) >= 0)
		json_set_string(entry, "power_level", now.level);
	json_set_bool(entry, "busy", is_locked(gpu));
	json_set_bool(entry, "supported", !unsupported);
	if (unsupported)
		json_set_string(entry, "reason", unsupported->message);
}

/* What only trying tells. Trying would get in the way of a capture of ours. */
static void probe_holders(const struct gpu *gpu, struct obstacles *obstacles) {
	struct holdings holdings = {0};
	struct drm_file file = {gpu->fd, &holdings};
	static const char remedy[] = "End the other profiler, or the program that it traces";

	if (is_locked(gpu)) {
		obstacles_add(obstacles, "busy", FAILURE_BUSY, "Wait for it to end",
			      "a capture is running on this GPU");
		return;
	}
	if (drm_reserve_vmid(&file, NULL) == FAILURE_BUSY)
		obstacles_add(obstacles, "vmid-held", FAILURE_BUSY, remedy,
			      "another profiler holds the reserved VMID");
	(void)drm_unreserve_vmid(&file, NULL);
	if (power_pin(&file, CLOCKS_PEAK, true, NULL) == FAILURE_BUSY)
		obstacles_add(obstacles, "power-held", FAILURE_BUSY, remedy,
			      "another profiler holds the power level");
	(void)drm_release_all(&file, NULL);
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

static void diagnose_gpu(const struct gpu *gpu, const struct error *unsupported,
			 const struct config *config, json_object *entry) {
	_cleanup_json_ json_object *device = NULL;
	struct obstacles common = {0};
	struct error no_jobs;
	json_object *routes;
	bool jobs = recorder_probe(TRACEFS_ROOT, &no_jobs) >= 0;

	if (gpu->answered) {
		device = chip_answers_to_json(&gpu->chip.answers,
					      unsupported ? "unknown" : gpu->chip.name);
		json_set_string(entry, "device", json_object_to_json_string(device));
	}
	if (unsupported)
		obstacles_add(&common, "unsupported", FAILURE_UNSUPPORTED,
			      "sqttd needs a GPU from GFX8 to GFX12 with a gfx ring, under amdgpu",
			      "%.300s", unsupported->message);
	else
		probe_holders(gpu, &common);

	routes = json_set_array(entry, "routes");
	for (enum route route = 0; route < ROUTE_COUNT; route++) {
		struct obstacles obstacles = common;

		if (!unsupported)
			obstacles_collect(&obstacles, gpu, route, config, NULL);
		if (!unsupported && !jobs && route != ROUTE_DRIVER)
			obstacles_add(&obstacles, "tracefs", 0,
				      "Mount tracefs at " TRACEFS_ROOT
				      ", and turn off kernel lockdown's "
				      "confidentiality mode",
				      "captures will lack kernel jobs: %.250s", no_jobs.message);
		describe_route(route, &obstacles, json_set_object(routes, NULL));
	}
}

/* With a `config`, diagnoses them too. */
static int describe_gpus(const struct config *config, json_object *list, struct error *error) {
	struct gpu_node nodes[MAX_GPUS];
	int count = gpu_list(nodes, error);

	for (int i = 0; i < count; i++) {
		_cleanup_(gpu_close) struct gpu gpu = GPU_NONE;
		json_object *entry = json_set_object(list, NULL);
		struct error cause;
		const struct error *unsupported =
			gpu_open(&gpu, &nodes[i], &cause) < 0 ? &cause : NULL;

		describe_gpu(&gpu, unsupported, entry);
		if (config)
			diagnose_gpu(&gpu, unsupported, config, entry);
	}
	return MIN(count, 0);
}

int task_list_gpus(struct worker *worker, json_object *answer, struct error *error) {
	return describe_gpus(NULL, answer, error);
}

int task_diagnose(struct worker *worker, json_object *answer, struct error *error) {
	json_set_string(answer, "version", SQTTD_VERSION);
	json_set_string(answer, "kernel", kernel_running().release);
	return describe_gpus(&worker->order.config, json_set_array(answer, "gpus"), error);
}

int task_list_processes(struct worker *worker, json_object *answer, struct error *error) {
	_cleanup_(clients_done) struct clients clients = {0};
	int r;

	r = clients_scan(&clients, 0, error);
	if (r >= 0)
		r = worker_pause(worker, MEASURE_NS, error);
	if (r < 0)
		return r;
	clients_measure(&clients);

	for (size_t i = 0; i < clients.count; i++) {
		const struct client *client = &clients.list[i];

		if (!client_is_visible(client, &worker->order.caller))
			continue;

		json_object *entry = json_set_object(answer, NULL);

		json_set_i64(entry, "pid", client->process.pid);
		json_set_u64(entry, "uid", client->process.uid);
		json_set_string(entry, "name", client->process.name);
		json_set_string(entry, "comm", client->process.comm);
		json_set_string(entry, "gpu", client->fdinfo.gpu.text);
		json_set_u64(entry, "client", client->fdinfo.id);
		json_set_double(entry, "gfx", client->gfx);
		json_set_double(entry, "compute", client->compute);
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
	if (r >= 0)
		r = gpu_open(&gpu, &node, error);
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
