/* SPDX-License-Identifier: MIT */
/* VMIDs, which are lent to jobs in turn, except for the one that is reserved. */
#include <signal.h>

#include "sim/kernel/amdgpu.h"

static bool is_isolated_by_vmid(const struct device *device) {
	return device->isolation && kernel_from(device->kernel, 6, 5) &&
	       !kernel_from(device->kernel, 6, 15);
}

bool vmid_is_reserved_for(const struct file *file) {
	return file->reserver != 0 || is_isolated_by_vmid(file->device);
}

/* The file whose job is running with that VMID, if any. */
static const struct file *running_on(const struct device *device, unsigned vmid) {
	for (size_t i = 0; i < RING_COUNT; i++)
		if (device->rings[i].job && device->rings[i].job->vmid == vmid)
			return device->rings[i].job->file;
	return NULL;
}

/* The file's own while it is busy; otherwise the idle one that was used least recently, or 0. */
static unsigned pick(const struct device *device, const struct file *file, unsigned first,
		     unsigned end) {
	unsigned best = 0;

	for (unsigned vmid = first; vmid < end; vmid++) {
		const struct file *user = running_on(device, vmid);

		if (vmid == device->reserved_vmid || (user && user != file))
			continue;
		if (user)
			return vmid;
		if (best == 0 || device->vmids[vmid].last_used < device->vmids[best].last_used)
			best = vmid;
	}
	return best;
}

/* A released VMID is the next to be reserved. */
static unsigned take_reserved(struct device *device) {
	if (device->last_reserved_vmid == 0)
		device->last_reserved_vmid = MAX(pick(device, NULL, 1, FIRST_KFD_VMID), 1U);
	return device->reserved_vmid = device->last_reserved_vmid;
}

bool vmid_grab(struct job *job) {
	struct file *file = job->file;
	struct device *device = file->device;
	bool reserved = !job->kfd && vmid_is_reserved_for(file);
	unsigned vmid = reserved   ? take_reserved(device)
			: job->kfd ? pick(device, file, FIRST_KFD_VMID, SIM_VMID_COUNT - 1)
				   : pick(device, file, 1, FIRST_KFD_VMID);
	const struct file *user = running_on(device, vmid);

	if (vmid == 0 || (user && user != file))
		return false;
	if (device->vmids[vmid].file != file)
		sim_gpu_tick(device->gpu, device->clock);
	device->vmids[vmid] = (struct vmid){file, job->id};
	if (reserved)
		sim_gpu_set_spm_vmid(device->gpu, vmid);
	job->vmid = vmid;
	return true;
}

static bool has_reserver(const struct device *device) {
	const struct file *file;

	TAILQ_FOREACH (file, &device->files, link)
		if (file->reserver)
			return true;
	return false;
}

static int reserve(struct file *file, pid_t caller) {
	struct device *device = file->device;
	const struct kernel *kernel = device->kernel;
	bool shared = kernel_from(kernel, 6, 2) && !kernel_from(kernel, 6, 18);

	if (file->reserver)
		return 0;
	if (!shared && has_reserver(device)) {
		if (kernel->config->version == VERSION(6, 18, 0))
			return 0; /* the error is dropped */
		return kernel_from(kernel, 6, 18) ? -ENOENT : -EINVAL;
	}
	file->reserver = caller;
	(void)take_reserved(device);
	return 0;
}

static void unreserve(struct file *file) {
	file->reserver = 0;
	if (!has_reserver(file->device))
		file->device->reserved_vmid = 0;
}

/* Whether a signal could interrupt the caller: it has a handler for one that it does not block. */
static bool is_interruptible(const struct call *call) {
	_cleanup_free_ char *path = format("/proc/%d/status", (pid_t)call->request.thread);
	const uint64_t usual = 1 << (SIGHUP - 1) | 1 << (SIGINT - 1) | 1 << (SIGTERM - 1);
	uint64_t blocked = 0, caught = 0;
	FILE *status = fopen(path, "re");
	char line[256];

	if (!status)
		return false;
	while (fgets(line, sizeof(line), status))
		if (startswith(line, "SigBlk:"))
			blocked = strtoull(line + strlen("SigBlk:"), NULL, 16);
		else if (startswith(line, "SigCgt:"))
			caught = strtoull(line + strlen("SigCgt:"), NULL, 16);
	fclose(status);
	return caught & ~blocked & usual;
}

/* Up to 6.1 a signal makes the call return with the VM locked. The model assumes that a signal
 * comes whenever one could. */
static int unreserve_ioctl(struct file *file, struct call *call) {
	if (!kernel_from(call->kernel, 6, 2) && file_is_borrowed_by(file, call->pid) &&
	    is_interruptible(call)) {
		kernel_violation(call->kernel,
				 "process %d unreserved with signals unblocked, which on this "
				 "kernel leaves the address space of process %d locked",
				 call->pid, file->opener);
		file->vm_wedged = true;
		return -EINTR;
	}
	if (file->reserver) {
		file_check_release(file, call->pid, file->reserver, "the VMID reservation");
		session_check_unreserve(file, call->pid);
		unreserve(file);
	}
	return 0;
}

long vmid_ioctl(struct file *file, struct call *call) {
	const union drm_amdgpu_vm *request = call->argument;

	if (file->vm_wedged)
		return -EDEADLK;
	if (request->in.flags == 0 && request->in.op == AMDGPU_VM_OP_RESERVE_VMID)
		return reserve(file, call->pid);
	if (request->in.flags == 0 && request->in.op == AMDGPU_VM_OP_UNRESERVE_VMID)
		return unreserve_ioctl(file, call);
	return -EINVAL;
}

void vmid_release_file(struct file *file) {
	if (file->reserver)
		unreserve(file);
	for (size_t i = 0; i < SIM_VMID_COUNT; i++)
		if (file->device->vmids[i].file == file)
			file->device->vmids[i].file = NULL;
}
