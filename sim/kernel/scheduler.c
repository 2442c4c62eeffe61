/* SPDX-License-Identifier: MIT */
/*
 * Puts queued jobs on rings and signals them. It steps from one job's end to the next in the GPU's
 * own time, so jobs follow each other without gaps however late this process is woken.
 *
 * Making tokens and samples can take longer than the time that they cover. The GPU's time then
 * falls behind, and calls are answered meanwhile: a stop still runs when it was submitted.
 */
#include "sim/kernel/amdgpu.h"
#include "sim/kernel/tracefs.h"

#define TICK_INTERVAL (5 * NSEC_PER_MSEC)
/* How long catching up may keep calls waiting. */
#define CATCH_UP_BUDGET NSEC_PER_MSEC

static void job_free(struct job *job) {
	fence_unref(job->done);
	fence_unref(job->dependency);
	buffer_unref(job->user_fence);
	free(job->ibs);
	free(job);
}

static void job_finish(struct job *job, int error) {
	fence_signal(job->done, error);
	job_free(job);
}

static void note_ready_jobs(struct device *device, uint64_t time) {
	struct job *job;

	TAILQ_FOREACH (job, &device->queue, link)
		if (job->ready_ns == NEVER && job->trap != TRAP_STALL &&
		    fence_is_signalled(device->kernel, job->dependency))
			job->ready_ns = MAX(time, job->submit_ns);
}

void scheduler_push(struct job *job) {
	struct device *device = job->file->device;

	/* Linux 6.1 accepts a job for a destroyed queue, and never runs or signals it. */
	if (job->entity->killed) {
		job_free(job);
		return;
	}
	job->submit_ns = device->kernel->now;
	job->ready_ns = NEVER;
	TAILQ_INSERT_TAIL(&device->queue, job, link);
	tracefs_job_event(job, JOB_SUBMITTED, job->submit_ns);
}

bool scheduler_has_queued(const struct file *file, uint64_t last_id) {
	const struct job *job;

	TAILQ_FOREACH (job, &file->device->queue, link)
		if (job->file == file)
			return job->id <= last_id;
	return false;
}

bool scheduler_is_running(const struct file *file) {
	for (size_t i = 0; i < RING_COUNT; i++)
		if (file->device->rings[i].job && file->device->rings[i].job->file == file)
			return true;
	return false;
}

void scheduler_cancel(struct file *file, const struct entity *entity) {
	struct device *device = file->device;

	TAILQ_FOREACH_SAFE (job, &device->queue, link)
		if (job->file == file && (!entity || job->entity == entity)) {
			TAILQ_REMOVE(&device->queue, job, link);
			job_finish(job, -ESRCH);
			kernel_wake_at(device->kernel, 0);
		}
	vm_apply_removals(file);
}

void scheduler_forget_context(struct file *file, const struct context *context) {
	for (size_t ip = 0; ip < IP_COUNT; ip++)
		for (size_t ring = 0; ring < ENTITIES_PER_IP; ring++)
			scheduler_cancel(file, &context->entities[ip][ring]);
	for (size_t i = 0; i < RING_COUNT; i++) {
		struct job *job = file->device->rings[i].job;

		if (job && job->context == context) {
			job->context = NULL;
			job->entity = NULL;
		}
	}
}

static void complete(struct device *device, struct ring *ring, int error) {
	struct job *job = ring->job;
	struct process *process = process_find(device->kernel, job->pid);

	ring->job = NULL;
	device->last_job_end = device->clock;
	if (!job->kfd && device->clock > job->start_ns)
		job->file->engine_ns[job->ip] += device->clock - job->start_ns;
	if (job->user_fence && error == 0)
		memcpy(job->user_fence->data + job->user_fence_offset, &job->sequence,
		       sizeof(job->sequence));
	if (process) {
		process->finished += error == 0;
		process->last_vmid = job->vmid;
	}
	tracefs_job_event(job, JOB_DONE, device->clock);
	job_finish(job, error);
}

void scheduler_abort_running(struct device *device) {
	for (size_t i = 0; i < RING_COUNT; i++)
		if (device->rings[i].job)
			complete(device, &device->rings[i], -ECANCELED);
}

static uint64_t hang_timeout(const struct job *job) {
	const struct kernel *kernel = job->file->device->kernel;

	if (job->hang_ms > 0)
		return job->hang_ms * NSEC_PER_MSEC;
	if (kernel_from(kernel, 6, 19))
		return 2 * NSEC_PER_SEC;
	return (job->ip == AMDGPU_HW_IP_GFX || kernel_from(kernel, 6, 17) ? 10 : 60) * NSEC_PER_SEC;
}

static void execute(struct device *device, struct job *job) {
	bool gfx = job->ip == AMDGPU_HW_IP_GFX;
	const struct sim_job work = {
		.ip = gfx ? SIM_IP_GFX : SIM_IP_COMPUTE,
		.ring = gfx ? job->ring : job->ring - SIM_GFX_RINGS,
		.vmid = job->vmid,
		.client = job->pid,
		.ibs = job->ibs,
		.n_ibs = job->n_ibs,
	};
	struct sim_job_times times = {device->clock, device->clock};

	if (job->trap == TRAP_HANG) {
		times.end_ns += hang_timeout(job);
		job->hangs = true;
	} else {
		(void)sim_gpu_execute(device->gpu, &work, device->clock, &times);
		job->hangs = device->hung;
	}
	job->start_ns = times.start_ns;
	job->end_ns = times.end_ns;
	session_job_ran(device, job);
}

static bool is_ready(struct device *device, struct job *job) {
	const struct mapping *removed = TAILQ_FIRST(&job->file->removed_mappings);
	const struct job *earlier;

	if (device->rings[job->ring].job || job->ready_ns > device->clock ||
	    (removed && removed->holds_up_after < job->id))
		return false;
	for (earlier = TAILQ_FIRST(&device->queue); earlier != job;
	     earlier = TAILQ_NEXT(earlier, link))
		if (earlier->entity == job->entity)
			return false;
	return true;
}

/* Returns whether it started one. */
static bool start_next_job(struct device *device) {
	struct job *job;

	TAILQ_FOREACH (job, &device->queue, link)
		if (is_ready(device, job) && vmid_grab(job))
			break;
	if (!job)
		return false;
	TAILQ_REMOVE(&device->queue, job, link);
	device->rings[job->ring].job = job;
	tracefs_job_event(job, JOB_STARTED, device->clock);
	execute(device, job);
	vm_apply_removals(job->file);
	return true;
}

/* When a job next ends or becomes ready. */
static uint64_t next_event(const struct device *device) {
	uint64_t next = NEVER;
	const struct job *job;

	for (size_t i = 0; i < RING_COUNT; i++)
		if (device->rings[i].job)
			next = MIN(next, device->rings[i].job->end_ns);
	TAILQ_FOREACH (job, &device->queue, link)
		if (job->ready_ns > device->clock)
			next = MIN(next, job->ready_ns);
	return device->session.active ? MIN(next, device->next_tick) : next;
}

static void step_to(struct device *device, uint64_t time) {
	device->clock = MAX(device->clock, time);
	for (struct ring *ring = device->rings; ring < device->rings + RING_COUNT; ring++) {
		if (!ring->job || ring->job->end_ns > device->clock)
			continue;
		if (ring->job->hangs)
			device_reset(device, ring->job->context, false);
		else
			complete(device, ring, 0);
	}
	note_ready_jobs(device, device->clock);
	while (start_next_job(device))
		;
	if (device->session.active && device->clock >= device->next_tick) {
		sim_gpu_tick(device->gpu, device->clock);
		session_job_ran(device, NULL);
		device->next_tick = device->clock + TICK_INTERVAL;
	}
}

void scheduler_advance(struct device *device) {
	struct kernel *kernel = device->kernel;

	note_ready_jobs(device, kernel->now);
	do
		step_to(device, MIN(next_event(device), kernel->now));
	while (device->clock < kernel->now &&
	       (!device->session.active || now_ns() < kernel->now + CATCH_UP_BUDGET));
	kernel_wake_at(kernel, device->clock < kernel->now ? 0 : next_event(device));
}
