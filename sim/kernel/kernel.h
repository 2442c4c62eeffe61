/* SPDX-License-Identifier: MIT */
/*
 * The simulated kernel: one thread that answers every client's calls. This header has its core:
 * processes, the objects that they hold as descriptors, calls, and the tree of files.
 */
#pragma once

#include <event2/event.h>
#include <json.h>
#include <stdio.h>
#include <sys/queue.h>

#include "sim/gpu/gpu.h"
#include "sim/protocol.h"
#include "sim/util.h"

#define KERNEL_MAX_GPUS 8
#define VERSION(major, minor, patch) ((unsigned)(major) << 24 | (minor) << 16 | (patch))

/* Hang-ups, exits and signals that came before a call are handled before it. */
enum {
	PRIORITY_NOTICE,
	PRIORITY_CALL,
	PRIORITY_COUNT
};

struct kernel_config {
	const char *directory; /* canonical; exists */
	unsigned version;      /* VERSION() */
	struct sim_chip chips[KERNEL_MAX_GPUS];
	size_t n_chips;
	const struct sim_replay *replay; /* for the first GPU */
	unsigned faults;
	unsigned power_level; /* enum power_level */
	unsigned user_queue;
	unsigned grace_period_ms; /* of RCU */
	bool no_attach;           /* Yama forbids it */
	bool isolation, other_gpu, vgem, tracefs;
	bool real_system; /* vgem and tracefs are the machine's own */
	const char *truth_path, *ib_directory;
};

/* A process that has made a call and has not exited. */
struct process {
	TAILQ_ENTRY(process) link;
	struct kernel *kernel;
	pid_t pid, parent;
	struct event *exit_event;
	bool killed;       /* we sent it SIGKILL */
	unsigned kfd_open; /* its open files of /dev/kfd */
	uint64_t submitted, finished;
	unsigned last_vmid; /* the one that its latest job ran on */
};

struct call;
struct object;

/* What a handler returns to be run again whenever something has changed. */
#define CALL_BLOCKED (-ENOMSG)

/* All but `release` are optional, and return a result or a negative errno. */
struct object_ops {
	long (*ioctl)(struct object *object, struct call *call);
	long (*mmap)(struct object *object, struct call *call);
	long (*read)(struct object *object, struct call *call);
	long (*write)(struct object *object, struct call *call);
	long (*seek)(struct object *object, struct call *call);
	long (*borrow)(struct object *object, struct call *call);
	long (*flush)(struct object *object, struct call *call);
	void (*fdinfo)(struct object *object, FILE *out);
	/* Data that came by a write which the preload library did not see, as stdio's. */
	void (*received)(struct object *object, const char *text);
	/* The last descriptor in any process or socket is gone. */
	void (*release)(struct object *object);
};

/* An open file. */
struct object {
	TAILQ_ENTRY(object) link;
	struct kernel *kernel;
	const struct object_ops *ops;
	void *data;
	char *path; /* what /proc/PID/fd shows */
	uint64_t inode;
	int socket; /* the kernel's end */
	struct event *event;
};

/* A file of the tree that the kernel opens: a device or an attribute. */
struct node {
	TAILQ_ENTRY(node) link;
	char *path;
	void *data;
	int (*open)(struct node *node, struct call *call);
	const struct attribute_ops *attribute;
};

struct attribute_ops {
	void (*show)(void *data, FILE *out);
	/* `text` has lost its final newline. */
	int (*store)(void *data, const char *text);
	/* In place of `show`, for a file that is consumed by reading. */
	long (*read)(void *data, struct call *call);
};

enum trap_action {
	TRAP_NONE,
	TRAP_FAIL,
	TRAP_HOLD,
	TRAP_STALL,
	TRAP_HANG
};

struct call {
	TAILQ_ENTRY(call) link;
	struct kernel *kernel;
	struct event *event;
	int connection;
	pid_t pid;
	struct process *process; /* valid while a handler runs */
	enum {
		CALL_ARRIVING,
		CALL_WAITING,
		CALL_ANSWERED,
		CALL_HELD
	} state;

	struct sim_request request;
	struct sim_region *inputs; /* followed by their contents */
	int input_fd;
	void *argument;       /* of an ioctl, extended with zeros */
	uint64_t awaited_job; /* of a blocked flush: the last job that it waits for */

	uint64_t asleep_until; /* it waits for a grace period, or for buffers to be moved */
	struct sim_reply reply;
	void *outputs[SIM_MAX_OUTPUTS];
	int output_fd;

	enum trap_action trap;
	unsigned trap_value;
	json_object *record; /* its entry in the call log */
};

struct kernel {
	const struct kernel_config *config;
	struct event_base *events;
	struct event *listener, *timer;
	uint64_t now, wake_at;
	int tree, object_links; /* directories */
	int tree_error;         /* the first failure to write there */

	TAILQ_HEAD(, process) processes;
	TAILQ_HEAD(, object) objects;
	TAILQ_HEAD(, node) nodes;
	TAILQ_HEAD(, call) calls;
	TAILQ_HEAD(, trap) traps;
	struct device *devices[KERNEL_MAX_GPUS];
	size_t n_devices;
	struct tracefs *tracefs;
	uint64_t last_client_id, last_job_id, last_fence_context;

	json_object *violations, *call_log;
	pid_t recorded_family; /* whose calls are logged */
	pid_t ib_family;       /* whose command buffers are saved */
	unsigned n_saved_ibs;
};

/* kernel.c */

/* Says why if it fails. The configuration must outlive the kernel. */
int kernel_new(const struct kernel_config *config, struct kernel **ret_kernel);
void kernel_free(struct kernel *kernel);

/* Waits for something to happen, at most until `deadline`, and deals with it. */
void kernel_run_once(struct kernel *kernel, uint64_t deadline);

/* Brings the GPUs up to the present. Each event starts with it. */
void kernel_advance(struct kernel *kernel);

/* Makes the loop run again by then. The request lasts for one round of it. */
void kernel_wake_at(struct kernel *kernel, uint64_t when);

/* Notes and prints what would have gone wrong on a real machine. */
void kernel_violation(struct kernel *kernel, const char *text, ...) _printf_(2, 3);

/* The checks for the end of a run, once tracers have had their chance to clean up. */
void kernel_check_leftovers(struct kernel *kernel);

struct event *kernel_watch(struct kernel *kernel, int fd, int priority, event_callback_fn callback,
			   void *data);

/* Frees an event and closes its descriptor. Takes NULL. */
void kernel_unwatch(struct event *event);

static inline bool kernel_from(const struct kernel *kernel, unsigned major, unsigned minor) {
	return kernel->config->version >= VERSION(major, minor, 0);
}

/* Whether it is a stable update of that release, which can have fixes from later ones. */
static inline bool kernel_is_update_of(const struct kernel *kernel, unsigned major,
				       unsigned minor) {
	return kernel->config->version > VERSION(major, minor, 0) &&
	       !kernel_from(kernel, major, minor + 1);
}

/* state.c */

/* Adds members to a JSON object. */
void kernel_describe(struct kernel *kernel, json_object *out);

/* process.c */

struct process *process_find(struct kernel *kernel, pid_t pid);

/* Finds or adds a process. Returns NULL if it has gone. */
struct process *process_get(struct kernel *kernel, pid_t pid);
void process_free(struct process *process);

/* A family is a process and its children. */
static inline bool process_in_family(const struct process *process, pid_t head) {
	return head > 0 && (process->pid == head || process->parent == head);
}

/* object.c */

/*
 * Makes an object whose descriptor the call returns, or stores at `fd_address` of the caller.
 * `type` is that of the socket. If it fails, `data` has been released.
 */
int object_new(struct call *call, uint64_t fd_address, const struct object_ops *ops, void *data,
	       const char *path, int type, struct object **ret_object);
void object_free(struct object *object);
struct object *object_find(struct kernel *kernel, uint64_t inode);

/* The data of the object that the caller passed along, or NULL if it is of another kind. */
void *object_passed(struct call *call, const struct object_ops *ops);

/* call.c */

int calls_listen(struct kernel *kernel);
void calls_retry(struct kernel *kernel);
void call_free(struct call *call);

/* The caller's memory, or NULL if that range was not sent. It may be unaligned. */
const void *call_input(const struct call *call, uint64_t address, uint64_t size);

/* Copies `size` bytes in. Returns 0 or -EFAULT. */
int call_copy_in(const struct call *call, void *data, uint64_t address, uint64_t size);
void call_copy_out(struct call *call, uint64_t address, const void *data, uint64_t size);

/* Returns CALL_BLOCKED, or `result` once the deadline has passed. */
long call_wait_until(struct call *call, uint64_t deadline, long result);

/* The caller's address of a member of the ioctl's argument. */
static inline uint64_t call_address_of(const struct call *call, const void *member) {
	return call->request.address + ((const char *)member - (const char *)call->argument);
}

/* An ioctl is known by type and number: the size of its argument varies with the headers. */
#define IOCTL_NUMBER(request) ((unsigned)(request)&0xffff)

/* trap.c */

struct trap {
	TAILQ_ENTRY(trap) link;
	pid_t family;
	char call[32];      /* the name of the calls that count, or "" for all */
	unsigned countdown; /* 1 for the next call */
	enum trap_action action;
	unsigned value; /* the errno, or the milliseconds until a hang is reset */
};

/* Logs a new call, and marks it if it springs a trap. */
void trap_check(struct call *call);

/* Removes all traps, and lets held callers and stalled jobs go on. */
void traps_release(struct kernel *kernel);

/* tree.c; failures are kept in kernel->tree_error. Paths are absolute, as programs see them. */

void tree_add_directory(struct kernel *kernel, const char *path);
void tree_add_file(struct kernel *kernel, const char *directory, const char *name, const char *text,
		   ...) _printf_(4, 5);

/* A link to elsewhere in the tree or, with `outside`, on the machine. */
void tree_add_link(struct kernel *kernel, const char *directory, const char *name,
		   const char *target, bool outside);
struct node *tree_add_node(struct kernel *kernel, const char *directory, const char *name,
			   int (*open)(struct node *node, struct call *call), void *data);
void tree_add_attribute(struct kernel *kernel, const char *directory, const char *name,
			const struct attribute_ops *ops, void *data);
struct node *tree_find_node(struct kernel *kernel, const char *path);

/* Removes a directory, with its nodes. Fails with -EBUSY if one of them is open. */
int tree_remove(struct kernel *kernel, const char *directory);
void node_free(struct kernel *kernel, struct node *node);

/* sysfs.c */

/* Describes the machine's devices in /dev and /sys. */
void sysfs_populate(struct kernel *kernel);
