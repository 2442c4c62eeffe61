/* SPDX-License-Identifier: MIT */
#pragma once

/* The processes that have an amdgpu file open, and how busy they keep it, from fdinfo. */

#include "daemon/channel.h"
#include "daemon/worker/target/process.h"

struct client_fdinfo {
	struct pci_address gpu;
	uint64_t id;
	/* The times are sums since the file was opened. */
	uint64_t gfx_ns, compute_ns, vram_bytes;
};

/* -ENODEV if the descriptor is no amdgpu file. */
int client_fdinfo_read(pid_t pid, int fd, struct client_fdinfo *ret);

/* One open file in one process. Several processes can share the file. */
struct client {
	struct process process;
	int fd;
	/* The latest reading. */
	struct client_fdinfo fdinfo;
	/* The reading of the scan, and its time. */
	uint64_t first_gfx_ns, first_compute_ns, first_read_ns;
	/* Its fdinfo file after clients_keep_open(); otherwise -EBADF. */
	int open_fdinfo;
	/* Shares of the time between the scan and the last measurement. */
	double gfx, compute;
	bool compositor, rocm;
};

struct clients {
	struct client *list;
	size_t count, capacity;
};

void clients_done(struct clients *clients);

/* A `pid` of 0 scans every process but our own workers. */
int clients_scan(struct clients *clients, pid_t pid, struct error *error);

/* After this has succeeded, measuring needs no privilege. */
int clients_keep_open(struct clients *clients);

/* Reads each again, and sorts them busiest first. */
void clients_measure(struct clients *clients);

static inline bool client_is_busy(const struct client *client) {
	return client->gfx > 0 || client->compute > 0;
}

static inline bool client_is_visible(const struct client *client, const struct caller *caller) {
	return caller->permission == PERMISSION_ANY || client->process.uid == caller->uid;
}

bool clients_share_file(const struct client *a, const struct client *b);
