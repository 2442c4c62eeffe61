/* SPDX-License-Identifier: MIT */
#pragma once

/* The record of all that a worker has changed and not yet put back. The kernel ties none of it to
 * the worker, so whoever comes after a crash undoes it from here. It is one file per locked GPU in
 * the runtime directory, mapped shared, so that it is current whenever the worker dies. */

#include <amdgpu_drm.h>
#include <limits.h>

#include "daemon/request.h"

enum held_object {
	HELD_CONTEXT,
	HELD_RECOVERY_CONTEXT,
	HELD_DEVICE_BUFFER,
	HELD_HOST_BUFFER,
	HELD_SCRATCH_BUFFER,
	HELD_COUNT,
};

/* What we made on one DRM file. Numbers are reused, and a second release would destroy an object of
 * the target's. So each is recorded once it exists, and erased before it is released. */
struct holdings {
	uint32_t ids[HELD_COUNT];
	bool reserved;
	/* For each context: it may have a job that has not finished. */
	bool busy[HELD_DEVICE_BUFFER];

	/* The kernel writes a new number straight in here, so a kill inside the call loses none. */
	struct {
		bool active;
		enum held_object object;
		uint32_t word_before;
		union {
			uint32_t word;
			union drm_amdgpu_ctx context;
			union drm_amdgpu_gem_create buffer;
		} call;
	} pending;
};

struct saved_power {
	/* Empty once it is back. */
	char level[32];
	/* Under "manual": the text of an APU's pp_od_clk_voltage, and the power profile's number.
	 */
	char clock_limits[504], profile[8];
};

/* An upgrade can leave the file of an older daemon, so keep the layout. */
struct undo_log {
	uint64_t magic;
	/* Whose file is borrowed. The start time tells a reused pid. */
	uint64_t pid, start_time, client;
	struct holdings borrowed, own, clocks;
	struct saved_power power;
	/* The hardware may be writing; a tracefs instance may exist. */
	bool tracing, tracefs;
};

/* $RUNTIME_DIRECTORY, or /run/sqttd. */
const char *undo_log_directory(void);

struct undo_log_path {
	char text[PATH_MAX];
};

/* Of a file in that directory. */
struct undo_log_path runtime_path(const char *name);
struct undo_log_path undo_log_path(const struct pci_address *gpu);

/* Waits until no worker of an earlier daemon uses the file, and maps it for good. A file of another
 * layout becomes one that says only that the hardware may be tracing. */
int undo_log_map(int fd, struct undo_log **ret, struct error *error);

/* Keeps the workers of `sqttctl doctor`, which hold the VMID for an instant, out of each other's
 * and a capture's way. Gives a descriptor to close, or -EWOULDBLOCK while another has the lock. */
int undo_log_lock_directory(void);

bool holdings_empty(const struct holdings *holdings);
/* Whether all but tracefs is as before. */
bool undo_log_gpu_is_clean(const struct undo_log *undo_log);

/* Whether the file leaves anything to undo. */
bool undo_log_file_is_clean(int fd);
