/* SPDX-License-Identifier: MIT */
/* The amdgpu driver. It follows Linux's behaviour by version, down to what harms a client. */
#pragma once

#include "sim/kernel/buffer.h"

#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#define FIRST_KFD_VMID 8
#define FIRST_PASID 32768
#define RING_COUNT (SIM_GFX_RINGS + SIM_COMPUTE_RINGS)
#define ENTITIES_PER_IP 4
#define IP_COUNT 2 /* AMDGPU_HW_IP_GFX and AMDGPU_HW_IP_COMPUTE */
#define FENCE_HISTORY 32

enum power_level {
	POWER_AUTO,
	POWER_LOW,
	POWER_HIGH,
	POWER_MANUAL,
	POWER_PROFILE_STANDARD, /* from here on in the order of AMDGPU_CTX_STABLE_PSTATE_* */
	POWER_PROFILE_MIN_SCLK,
	POWER_PROFILE_MIN_MCLK,
	POWER_PROFILE_PEAK,
	POWER_LEVEL_COUNT,
};

extern const char *const power_level_names[POWER_LEVEL_COUNT];

#define CPU_CORES 4

/* An APU's manual limits, lower and upper, in MHz. */
struct clock_limits {
	unsigned gpu[2], cpu[2];
};

struct power {
	enum power_level level;
	struct context *owner;
	/* The owner was freed without giving the level up, so nobody can have it. */
	bool owner_freed;
	unsigned profile;
	/* The memory clock's states that the firmware may choose from, as a mask. */
	unsigned memory_states;

	/* The driver keeps one pair of CPU limits, for the core that was edited last. */
	struct clock_limits edited;
	unsigned edited_core;
	unsigned gpu_mhz[2], cpu_mhz[CPU_CORES][2];
};

struct ring {
	char name[16];
	struct job *job; /* the one that runs */
};

struct vmid {
	struct file *file; /* whose page tables it has */
	uint64_t last_used;
};

/* The thread trace or counters that are running. */
struct session {
	bool active;
	struct file *file;
	pid_t starter;
	bool stop_tried;   /* the starter has submitted again */
	bool stop_refused; /* so its only way out is to unreserve and recover from another file */
};

struct device {
	struct kernel *kernel;
	const struct sim_chip *chip;
	struct sim_gpu *gpu;
	FILE *truth;
	char pci[16], render_node[32];
	uint64_t clock; /* the time that the GPU has been brought to */
	uint64_t next_tick;
	uint64_t last_job_end;

	TAILQ_HEAD(, file) files;
	TAILQ_HEAD(, job) queue; /* not yet on a ring, oldest first */
	struct ring rings[RING_COUNT];
	struct vmid vmids[SIM_VMID_COUNT];
	unsigned reserved_vmid, last_reserved_vmid;
	struct session session;
	struct power power;

	bool isolation, hung;
	uint64_t vram_usage, gtt_usage, evictions;
	unsigned resets, vram_losses;
};

/* A queue of the scheduler. */
struct entity {
	uint64_t fence_context; /* 0 until first used */
	uint64_t sequence;      /* of its last job */
	struct fence *fences[FENCE_HISTORY];
	pid_t last_user;
	bool killed;
};

struct context {
	pid_t creator;
	int priority;
	unsigned saved_pstate;
	unsigned resets, resets_queried, vram_losses;
	bool guilty;
	struct entity entities[IP_COUNT][ENTITIES_PER_IP];
};

struct mapping {
	TAILQ_ENTRY(mapping) link;
	struct buffer *buffer; /* NULL for a sparse range */
	uint64_t address, size, offset;
	uint32_t flags;
	bool submitted; /* a job has been submitted since it was made */
	pid_t creator;
	pid_t remover;
	uint64_t removed_after;  /* it stays in the page tables for the jobs up to this one */
	uint64_t holds_up_after; /* the jobs after this one wait for the removal */
};

TAILQ_HEAD(mappings, mapping);

struct holder {
	TAILQ_ENTRY(holder) link;
	pid_t pid;
	uint64_t exit_deadline; /* once it has exited: how long its flush waits */
	uint64_t awaited_job;
	bool killed;
	bool inherited; /* it is the opener's child */
};

/* An open DRM file, which is also an address space. */
struct file {
	TAILQ_ENTRY(file) link;
	struct device *device;
	uint64_t client_id;
	pid_t opener, last_caller;
	uint64_t closed_at; /* its last close, after which it only waits for its jobs */
	TAILQ_HEAD(, holder) holders;

	struct table handles, contexts, syncobjs, bo_lists;
	struct mappings mappings, removed_mappings;
	struct mapping *recent_mapping;
	pid_t page_table_user; /* the last user of the page tables' queue */
	bool vm_killed, vm_wedged;
	pid_t reserver; /* 0 without a reservation */

	uint64_t engine_ns[IP_COUNT];
	uint64_t submits, refused_submits, caller_changes;
};

struct job {
	TAILQ_ENTRY(job) link;
	uint64_t id;
	struct file *file;
	struct context *context; /* NULL once that is freed */
	struct entity *entity;   /* likewise */
	uint64_t fence_context, sequence;
	pid_t pid, thread;
	unsigned ip, ring, vmid;
	bool kfd; /* stands in for work on a ROCm queue */
	struct sim_ib *ibs;
	size_t n_ibs;
	struct fence *dependency, *done;
	struct buffer *user_fence;
	uint32_t user_fence_offset;
	enum trap_action trap;
	unsigned hang_ms;
	bool hangs; /* its end is a reset */
	uint64_t submit_ns;
	uint64_t ready_ns; /* when its dependency was met, or NEVER */
	uint64_t start_ns, end_ns;
};

/* device.c */

int device_new(struct kernel *kernel, size_t index, struct device **ret_device);
void device_free(struct device *device);
bool device_is_integrated(const struct device *device);

/* A GPU reset. Running jobs fail; `guilty` may be NULL. */
void device_reset(struct device *device, struct context *guilty, bool vram_lost);

/* info.c */

int amdgpu_drm_minor(const struct kernel *kernel);
long info_ioctl(struct file *file, struct call *call);
void file_show_fdinfo(const struct file *file, FILE *out);

/* power.c */

void power_init(struct device *device);
void power_add_attributes(struct device *device, const char *directory);
unsigned power_get_pstate(const struct device *device);

/* `error` is what the firmware answers: 0 or a negative errno. */
int power_set_pstate(struct device *device, struct context *context, unsigned pstate, int error);
void power_forget_context(struct device *device, struct context *context);

/* file.c */

int amdgpu_open(struct node *node, struct call *call);
void file_free(struct file *file);

/* The file that a call is made on, or NULL if it is not amdgpu's. */
struct file *file_of_call(struct call *call);
void files_process_exited(struct device *device, pid_t pid, bool killed);

/* Finishes the flushes of exited processes, and frees closed files that have no job left. */
void files_settle(struct device *device);

/* Whether a process is neither the file's opener nor a child of it. */
bool file_is_borrowed_by(const struct file *file, pid_t pid);

/* Reports it if a borrower is about to release what the file's opener made. */
void file_check_release(struct file *file, pid_t caller, pid_t creator, const char *what);
void file_check_leftovers(struct file *file);

/* gem.c */

long gem_ioctl(struct file *file, struct call *call);
long gem_mmap(struct file *file, struct call *call);
int gem_close(struct file *file, uint32_t id, pid_t caller);

/* vm.c */

long vm_va_ioctl(struct file *file, struct call *call);
void vm_unmap_buffer(struct file *file, const struct buffer *buffer, pid_t caller);
void *vm_translate(struct file *file, uint64_t address, bool write, uint64_t *ret_size);

/* How many bytes from there on have never been touched, and so are zero. */
uint64_t vm_untouched(struct file *file, uint64_t address);

/* Takes removed mappings out of the page tables once the jobs before them have run. */
void vm_apply_removals(struct file *file);
void vm_free(struct file *file);

/* vmid.c */

long vmid_ioctl(struct file *file, struct call *call);
bool vmid_is_reserved_for(const struct file *file);

/* Gives a job a VMID with its file's page tables. Returns false if it has to wait for one. */
bool vmid_grab(struct job *job);
void vmid_release_file(struct file *file);

/* session.c: the rules for the time in which the hardware writes by itself. */

void session_job_ran(struct device *device, const struct job *job);
void session_check_call(struct file *file, const struct call *call);
void session_submitted(struct file *file, pid_t pid, bool refused);
void session_check_unmap(struct file *file, const struct mapping *mapping);
void session_check_unreserve(struct file *file, pid_t pid);
void session_check_cpu_access(struct device *device, struct buffer *buffer);
void session_file_gone(struct file *file);

/* context.c */

/* Whether a call sets the power level, which records an owner even if it fails. */
bool context_sets_pstate(struct call *call);
long context_ioctl(struct file *file, struct call *call);
int context_free(struct file *file, uint32_t id, pid_t caller);
int context_get_entity(struct context *context, unsigned ip, unsigned instance, unsigned ring,
		       struct entity **ret_entity);

/* The fence may be NULL: long signalled. */
int context_find_fence(struct file *file, const struct drm_amdgpu_fence *name,
		       struct fence **ret_fence);
long wait_ioctl(struct file *file, struct call *call);

/* submit.c */

long submit_ioctl(struct file *file, struct call *call);
long bo_list_ioctl(struct file *file, struct call *call);
void bo_lists_free(struct file *file);

/* scheduler.c */

void scheduler_advance(struct device *device);
void scheduler_push(struct job *job);

/* Whether a job of the file, up to that id, is yet to be put on a ring. */
bool scheduler_has_queued(const struct file *file, uint64_t last_id);
bool scheduler_is_running(const struct file *file);

/* Fails the queued jobs of a file: all of them, or those of one entity. */
void scheduler_cancel(struct file *file, const struct entity *entity);
void scheduler_forget_context(struct file *file, const struct context *context);
void scheduler_abort_running(struct device *device);
