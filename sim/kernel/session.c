/* SPDX-License-Identifier: MIT */
/*
 * While a trace or the counters run, the hardware writes to memory with no job to hold anything in
 * place. These are the things that the kernel lets happen meanwhile, and that do harm.
 */
#include "sim/kernel/amdgpu.h"

static bool is_written_to(const struct device *device, const struct mapping *mapping) {
	struct sim_gpu_state state = sim_gpu_get_state(device->gpu);

	return mapping->buffer &&
	       sim_gpu_writes_to(device->gpu, state.tracing ? state.trace_vmid : state.spm_vmid,
				 mapping->address, mapping->size);
}

static bool is_traced(const struct file *file) {
	return file->device->session.active && file->device->session.file == file;
}

void session_check_cpu_access(struct device *device, struct buffer *buffer) {
	if (buffer->traced && buffer->slow_reader)
		kernel_violation(device->kernel,
				 "process %d mapped a trace buffer in discrete VRAM, which the CPU "
				 "reads at a crawl or not at all",
				 buffer->slow_reader);
}

void session_job_ran(struct device *device, const struct job *job) {
	struct sim_gpu_state state = sim_gpu_get_state(device->gpu);
	struct mapping *mapping;

	if (!state.tracing && !state.counting) {
		if (device->session.active && device->truth)
			fflush(device->truth);
		device->session = (struct session){};
		return;
	}
	if (device->session.active || !job)
		return;

	device->session = (struct session){.active = true, .file = job->file, .starter = job->pid};
	TAILQ_FOREACH (mapping, &job->file->mappings, link)
		if (is_written_to(device, mapping)) {
			mapping->buffer->traced = true;
			session_check_cpu_access(device, mapping->buffer);
		}
}

static bool has_queued_job_of(const struct file *file, pid_t pid) {
	const struct job *job;

	TAILQ_FOREACH (job, &file->device->queue, link)
		if (job->file == file && job->pid == pid)
			return true;
	return false;
}

void session_check_call(struct file *file, const struct call *call) {
	const struct session *session = &file->device->session;

	if (is_traced(file) && call->pid == session->starter &&
	    file_is_borrowed_by(file, call->pid) && !session->stop_tried &&
	    !has_queued_job_of(file, call->pid) &&
	    IOCTL_NUMBER(call->request.value) != IOCTL_NUMBER(DRM_IOCTL_AMDGPU_CS))
		kernel_violation(
			call->kernel,
			"process %d made an ioctl on the DRM file of process %d between the "
			"start and the stop of its trace, which stalls the latter",
			call->pid, file->opener);
}

/* A buffer stays only while it is always valid, or a job that is yet to finish lists it. */
static void check_residency(struct file *file) {
	struct device *device = file->device;
	const struct mapping *mapping;

	TAILQ_FOREACH (mapping, &file->mappings, link) {
		struct buffer *buffer = mapping->buffer;

		if (!buffer || !buffer->traced ||
		    (buffer->flags & AMDGPU_GEM_CREATE_VM_ALWAYS_VALID) ||
		    !fence_is_signalled(device->kernel, buffer->fence) ||
		    !is_written_to(device, mapping))
			continue;
		device->evictions++;
		kernel_violation(
			device->kernel,
			"a trace buffer of process %d was evicted while being written to: it "
			"is not always valid, and no job lists it",
			mapping->creator);
	}
}

void session_submitted(struct file *file, pid_t pid, bool refused) {
	struct session *session = &file->device->session;

	if (!is_traced(file))
		return;
	if (pid == session->starter)
		session->stop_tried = true;
	if (refused && (pid != file->opener || file->vm_killed))
		session->stop_refused = true;
	if (!refused)
		check_residency(file);
}

void session_check_unmap(struct file *file, const struct mapping *mapping) {
	if (is_traced(file) && is_written_to(file->device, mapping))
		kernel_violation(file->device->kernel,
				 "process %d unmapped a buffer that the GPU is tracing into",
				 mapping->remover);
}

void session_check_unreserve(struct file *file, pid_t pid) {
	if (is_traced(file) && !file->device->session.stop_refused)
		kernel_violation(file->device->kernel,
				 "process %d gave up the VMID that the GPU is tracing through",
				 pid);
}

void session_file_gone(struct file *file) {
	if (!is_traced(file))
		return;
	kernel_violation(file->device->kernel,
			 "the DRM file of process %d was closed for good while the GPU was tracing "
			 "into it",
			 file->opener);
	file->device->session.file = NULL;
}
