/* SPDX-License-Identifier: MIT */
#pragma once

/* What the main process and a worker say to each other, over a SOCK_SEQPACKET socket. Both run the
 * same executable, so structures travel as they are. */

#include "daemon/log.h"
#include "daemon/request.h"

/* Where a worker finds its end. */
#define CHANNEL_FD 3

enum task {
	TASK_CAPTURE,
	TASK_WATCH,
	TASK_ARM,
	TASK_SELF_TEST,
	TASK_LIST_GPUS,
	TASK_LIST_PROCESSES,
	TASK_LIST_COUNTERS,
	TASK_DIAGNOSE,
	TASK_CLEAN_UP,
	/* Copies the files that other workers kept to ORDER_OUTPUT. */
	TASK_HAND_OVER_FILES,
	/* Looks again for what would refuse a trace of the request's `pid` and `client`. */
	TASK_RECHECK,
	TASK_REMOVE_RECORDING,
	/* The main process does this one itself. */
	TASK_SAVE_WATCHES,
};

/* Whether it prepares a target once, and then writes many files. */
static inline bool task_is_series(enum task task) {
	return task == TASK_WATCH || task == TASK_ARM;
}

enum permission {
	PERMISSION_NONE,
	PERMISSION_OWN,
	PERMISSION_ANY,
};

struct caller {
	uid_t uid;
	pid_t pid;
	enum permission permission;
};

struct order {
	enum task task;
	struct caller caller;
	struct request request;
	struct config config;
	struct log_order log;
	/* The name of a watch's tracefs instance. */
	char recording[48];
};

enum phase {
	PHASE_PREPARING,
	PHASE_WAITING,
	PHASE_ARMED,
	PHASE_WATCHING,
	PHASE_TRACING,
	PHASE_WRITING,
	PHASE_CLEANING,
	PHASE_COUNT,
};

/* As the bus has it in the property State. */
const char *phase_name(enum phase phase);

#define STATUS_FRAMES 32

/* How a watch or an armed capture stands. Times are in nanoseconds, and 0 where they are not known.
 */
struct series_status {
	pid_t pid;
	char name[256], comm[64];
	uint64_t watched_ns;
	/* Of the latest frames; and the longest of each of the last STATUS_FRAMES looks. */
	uint64_t median_ns, worst_ns, recent_ns[STATUS_FRAMES];
	/* What a trace costs, how long it may go on, and how long it has run, at least. */
	uint64_t buffer_bytes, stall_ns, limit_ns, traced_ns;
	/* Why the trace was given up, as a clause; or empty. */
	char untraced[448];
};

enum message_type {
	/* To a worker. */
	MESSAGE_ORDER, /* order, and the descriptors of enum order_fd or enum gpu_lock_fd */
	MESSAGE_REPLY, /* code, error, and what the question says */
	MESSAGE_STOP,
	MESSAGE_CANCEL,
	MESSAGE_OUTPUT, /* the descriptor of the next file, which also begins an armed capture */
	MESSAGE_END,    /* value: the moment at which the caller ended an armed capture */
	MESSAGE_SAVE,   /* value: the moment; reason */

	/* From a worker, which waits for the reply. */
	MESSAGE_AUTHORISE,    /* value: a permission */
	MESSAGE_RECHECK,      /* target */
	MESSAGE_GPU_LOCK,     /* gpu. Gives the descriptors of enum gpu_lock_fd, or -EAGAIN. */
	MESSAGE_CREATE_FENCE, /* value: the longest that it may stay unsignalled. Gives a sync file.
			       */

	/* From a worker. */
	MESSAGE_ACCEPTED,
	MESSAGE_PHASE, /* code: the phase; value: how long it is meant to last */
	MESSAGE_SIGNAL_FENCE,
	MESSAGE_GPU_UNLOCK,
	MESSAGE_STATUS, /* status */
	MESSAGE_BEGUN,  /* code: the target's descriptor; value: when our stall of it is over */
	MESSAGE_SAVED,  /* a memfd with the file's result as JSON */
	MESSAGE_DONE,   /* code and error, or a memfd with the answer as JSON */

	/* Left unread, to keep DRM files alive: the descriptors of enum park_fd. */
	MESSAGE_PARKED,
};

enum order_fd {
	ORDER_OUTPUT,
	ORDER_TARGET,
	ORDER_CALLER
};
enum gpu_lock_fd {
	GPU_LOCK_UNDO_LOG,
	GPU_LOCK_PARK_IN,
	GPU_LOCK_PARK_OUT
};
enum park_fd {
	PARKED_OWN,
	PARKED_BORROWED
};

#define MESSAGE_FDS 3

struct message {
	enum message_type type;
	int code;
	uint64_t value;
	int fds[MESSAGE_FDS];
	union {
		struct order order;
		struct error error;
		struct pci_address gpu;
		struct series_status status;
		char reason[128];
		struct {
			uint64_t pid, client;
		} target;
	};
};

#define MESSAGE(message_type, ...)                                                                 \
	((struct message){.type = (message_type), .fds = {-EBADF, -EBADF, -EBADF}, __VA_ARGS__})

/* Closes the descriptors of a message that was received. */
void message_done(struct message *message);

int channel_new(int fds[static 2]);

/* Neither blocks. Receiving gives -EAGAIN while there is nothing, and -EPIPE at the end. */
int channel_send(int fd, const struct message *message);
int channel_receive(int fd, int flags, struct message *ret);
