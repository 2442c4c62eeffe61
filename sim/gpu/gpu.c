/* SPDX-License-Identifier: MIT */
#include "sim/gpu/gpu.h"

#include <stdlib.h>
#include <string.h>

#include "sim/gpu/device.h"

#define CP_VMID 0x28368
#define COMPUTE_VMID 0xb850
#define CACHE_FLUSH_AND_INV_TS_EVENT 0x14
#define INITIAL_SPM_VMID 15
/*
 * Making a large GPU's tokens and samples takes longer than the time that they cover, and a client
 * that waits for us leaves the GPU idle. At a trace rate that work is put off for this long.
 */
#define PUT_OFF_NS 500000000
#define JOB_CYCLES 6000 /* for what the kernel puts before and after a job */

unsigned sim_fault_from_name(const char *name) {
	static const char *const names[] = {"all-vmid",      "dead-counter",   "trace-dies",
					    "lost-packets",  "lost-bursts",    "no-force-en",
					    "window-closes", "stalls",         "preemption",
					    "counters-die",  "counters-astray"};

	for (unsigned i = 0; i < ELEMENTSOF(names); i++)
		if (strcmp(name, names[i]) == 0)
			return 1U << i;
	return 0;
}

static void list_units(struct sim_gpu *gpu) {
	const struct sim_chip *chip = &gpu->chip;
	unsigned width = chip->gfx >= SIM_GFX10 ? 2 : 1;

	for (unsigned index = 0; index < 16 / width; index++)
		for (unsigned array = 0; array < SIM_MAX_ARRAYS; array++)
			for (unsigned engine = 0; engine < SIM_MAX_ENGINES; engine++)
				if (bits(sim_chip_cu_mask(chip, engine, array) >> (index * width),
					 width - 1, 0))
					gpu->units[gpu->n_units++] =
						(struct unit){engine, array, index};
}

static void power_on(struct sim_gpu *gpu) {
	for (unsigned i = 0; i < ELEMENTSOF(gpu->queues); i++) {
		gpu->queues[i].ip = i < SIM_GFX_RINGS ? SIM_IP_GFX : SIM_IP_COMPUTE;
		gpu->queues[i].ring = i < SIM_GFX_RINGS ? i : i - SIM_GFX_RINGS;
	}
	gpu->registers[GRBM_GFX_INDEX / 4] = GRBM_BROADCAST;
	gpu->spm.vmid = INITIAL_SPM_VMID;
}

struct sim_gpu *sim_gpu_new(const struct sim_gpu_config *config) {
	struct sim_gpu *gpu = calloc(1, sizeof(*gpu));

	if (!gpu)
		return NULL;
	gpu->chip = *config->chip;
	gpu->host = config->host;
	gpu->faults = config->faults;
	gpu->replay = config->replay;
	gpu->truth = config->truth;
	list_units(gpu);
	power_on(gpu);
	return gpu;
}

void sim_gpu_free(struct sim_gpu *gpu) {
	if (!gpu)
		return;
	sqtt_reset(gpu);
	launches_retire(gpu, UINT64_MAX);
	free(gpu);
}

void sim_gpu_reset(struct sim_gpu *gpu) {
	sqtt_reset(gpu);
	launches_retire(gpu, UINT64_MAX);
	memset(gpu->queues, 0, sizeof(gpu->queues));
	memset(gpu->registers, 0, sizeof(gpu->registers));
	memset(&gpu->spm, 0, sizeof(gpu->spm));
	power_on(gpu);
}

void sim_gpu_tick(struct sim_gpu *gpu, uint64_t now_ns) {
	bool puts_off = gpu->trace_rate > 0 && !sqtt_is_thin(gpu);
	uint64_t done = gpu_cycles(gpu, now_ns - (puts_off ? MIN(now_ns, PUT_OFF_NS) : 0));

	gpu->now = gpu_cycles(gpu, now_ns);
	sqtt_advance(gpu, done);
	spm_advance(gpu, done);
	/* The next sample looks back by up to an interval. */
	launches_retire(gpu, done - MIN(done, UINT16_MAX));
}

static int run_job(struct sim_gpu *gpu, struct queue *queue, const struct sim_job *job) {
	spm_begin_job(gpu, queue);
	if (job->ip == SIM_IP_GFX)
		sqtt_log_register(gpu, queue, COMPUTE_VMID, job->vmid);
	for (size_t i = 0; i < job->n_ibs; i++) {
		if (job->ip == SIM_IP_GFX)
			sqtt_log_register(gpu, queue, CP_VMID, job->vmid);
		if (queue_run(gpu, queue, job->ibs[i]) < 0)
			return -EIO;
	}
	/* The kernel's fence. On the graphics ring it has VMID 0, which every trace shows. */
	if (job->ip == SIM_IP_GFX)
		queue->vmid = 0;
	sqtt_log_initiator(gpu, queue, TOKEN_EVENT, CACHE_FLUSH_AND_INV_TS_EVENT);

	if ((gpu_get(gpu, GRBM_GFX_INDEX) & GRBM_BROADCAST) != GRBM_BROADCAST)
		(void)gpu_violate(gpu, SIM_VIOLATION_NOTHING,
				  "a job left GRBM_GFX_INDEX at 0x%08x, so that the next one's "
				  "writes miss most of the GPU",
				  gpu_get(gpu, GRBM_GFX_INDEX));
	return 0;
}

int sim_gpu_execute(struct sim_gpu *gpu, const struct sim_job *job, uint64_t now_ns,
		    struct sim_job_times *ret_times) {
	struct queue *queue = &gpu->queues[job->ring + (job->ip == SIM_IP_GFX ? 0 : SIM_GFX_RINGS)];
	int r;

	sim_gpu_tick(gpu, now_ns);
	gpu->n_jobs++;
	queue->vmid = job->vmid;
	queue->client = job->client;
	queue->copied = queue->log.count = 0;
	ret_times->start_ns = MAX(now_ns, gpu_nanoseconds(gpu, queue->clock));
	queue->clock = gpu_cycles(gpu, ret_times->start_ns) + JOB_CYCLES / 2;

	r = run_job(gpu, queue, job);
	sqtt_end_job(gpu);

	gpu->registers[GRBM_GFX_INDEX / 4] = GRBM_BROADCAST;
	queue->clock = MAX(queue->clock, queue->idle_at) + JOB_CYCLES / 2;
	ret_times->end_ns = gpu_nanoseconds(gpu, queue->clock);
	if (queue->copied > 0)
		truth_copy(gpu, queue, ret_times);
	if (gpu->truth)
		(void)fflush(gpu->truth);
	return r;
}

void sim_gpu_set_profile_level(struct sim_gpu *gpu, bool profile) {
	struct sim_gpu_state state = sim_gpu_get_state(gpu);

	if (gpu->profile_level && !profile && (state.tracing || state.counting))
		(void)gpu_violate(gpu, state.tracing ? SIM_VIOLATION_HANG : SIM_VIOLATION_NOTHING,
				  "the profile power level was left while %s",
				  state.tracing ? "tracing" : "counting");
	gpu->profile_level = profile;
}

void sim_gpu_set_trace_rate(struct sim_gpu *gpu, unsigned rate) {
	gpu->trace_rate = rate;
}

void sim_gpu_set_link_speed(struct sim_gpu *gpu, unsigned speed) {
	gpu->link_speed = speed;
}

void sim_gpu_set_spm_vmid(struct sim_gpu *gpu, unsigned vmid) {
	spm_advance(gpu, gpu->now);
	gpu->spm.vmid = vmid;
}

struct sim_gpu_state sim_gpu_get_state(const struct sim_gpu *gpu) {
	return (struct sim_gpu_state){
		.tracing = sqtt_is_on(gpu),
		.trace_vmid = gpu->sqtt.owner,
		.counting = gpu->spm.counting,
		.spm_vmid = gpu->spm.vmid,
	};
}

bool sim_gpu_writes_to(const struct sim_gpu *gpu, unsigned vmid, uint64_t address, uint64_t size) {
	const struct spm *spm = &gpu->spm;

	address &= ADDRESS_MASK;
	for (unsigned i = 0; i < SIM_MAX_ENGINES; i++) {
		const struct sqtt_engine *engine = &gpu->sqtt.engines[i];
		const struct trace_buffer *trace = &engine->stream.buffer;

		if (engine->on && trace->vmid == vmid &&
		    overlaps(address, size, trace->base, trace->size))
			return true;
	}
	return spm->counting && spm->vmid == vmid && overlaps(address, size, spm->base, spm->size);
}
