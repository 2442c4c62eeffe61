/* SPDX-License-Identifier: MIT */
/*
 * What the preload library and the simulated kernel agree on.
 *
 * A simulation lives in one directory. Each call into the kernel is a connection of its own to the
 * socket there, so a client keeps no state that a fork, an exec or a change of user could break.
 *
 * Whatever the kernel hands out as a descriptor (a DRM file, a sync file, a sysfs attribute) is one
 * end of a socket pair. Its inode names it in any process, and its last close hangs up the other.
 */
#pragma once

#include <stdint.h>

#define SIM_SOCKET_VARIABLE "SQTTD_SIM_SOCKET"
#define SIM_SOCKET "kernel"

/* Beside the socket: the files that stand in for /dev, /sys and parts of /proc. */
#define SIM_TREE "root"
/* Beside the socket: for each object a link, named by its inode, to what /proc/PID/fd shows. */
#define SIM_OBJECTS "objects"

/* A file in the tree with this mode bit is opened by the kernel. */
#define SIM_NODE_MODE 01000
/* A buffer is a memfd named PREFIX NODE@OFFSET, from which its line in /proc/PID/maps is made. */
#define SIM_BUFFER_PREFIX "sqttd-sim:"

#define SIM_DRM_MAJOR 226
#define SIM_KFD_MAJOR 235

#define SIM_MAX_REQUEST (192 * 1024)
#define SIM_MAX_INPUTS 512
#define SIM_MAX_OUTPUTS 4
#define SIM_MAX_TRANSFER (64 * 1024)
#define SIM_CURRENT_OFFSET UINT64_MAX

enum sim_op {
	SIM_OP_OPEN,   /* address: path; value: flags */
	SIM_OP_MKDIR,  /* address: path */
	SIM_OP_RMDIR,  /* address: path */
	SIM_OP_IOCTL,  /* address: argument; value: request */
	SIM_OP_MMAP,   /* size; value: offset. Answers with the descriptor to map instead. */
	SIM_OP_READ,   /* address, size; value: offset */
	SIM_OP_WRITE,  /* address, size; value: offset */
	SIM_OP_SEEK,   /* value: offset; size: whence */
	SIM_OP_BORROW, /* value: whether the descriptor was taken from a process, not sent by it */
	SIM_OP_CLOSE,  /* value: whether the caller keeps another descriptor of the object */
	SIM_OP_FDINFO, /* address, size: room for the driver's lines */
};

/* A range of the caller's memory. */
struct sim_region {
	uint64_t address, size;
};

/* One packet, with at most one descriptor: this, the table of inputs, then their contents. */
struct sim_request {
	uint32_t op, n_inputs;
	int64_t thread;
	uint64_t inode, address, size, value;
};

/* One packet, with at most one descriptor; then a packet for the contents of each output. */
struct sim_reply {
	int64_t result;      /* or a negative errno */
	uint64_t fd_address; /* where the number of the descriptor goes, if not 0 */
	uint32_t n_outputs;
	uint32_t hold; /* after the outputs, send a byte and wait for the connection's end */
	struct sim_region outputs[SIM_MAX_OUTPUTS];
};
