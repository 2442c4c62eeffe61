/* SPDX-License-Identifier: MIT */
#pragma once

/* A worker's hold on a GPU: the lock, the undo log, the DRM files and the clocks. All of them are
 * given back in the same way after success, failure or another worker's death. */

#include "daemon/worker/device/power.h"
#include "daemon/worker/worker.h"

struct session {
	struct worker *worker;
	struct gpu *gpu;
	/* How long to wait for jobs that are left over, in nanoseconds. */
	uint64_t patience;
	int gpu_lock[MESSAGE_FDS]; /* enum gpu_lock_fd */
	struct undo_log *undo_log;
	struct power power;

	/* `own` and `clocks` share a descriptor that is not the session's. The other two are the
	 * session's, or -EBADF. The spare is the last resort for stopping a trace. */
	struct drm_file borrowed, own, clocks, spare;
	struct holdings spare_holdings;

	/* Another holds the power level, and the caller has forced us to go on. */
	bool clocks_free;
	/* Which settings made by hand the caller chose to lose, as a clause; or NULL. */
	const char *lost_settings;
	char level_before[32];
	struct gpu_clocks clocks_before;
};

void session_init(struct session *session, struct worker *worker, struct gpu *gpu);

/* Takes over a GPU lock's descriptors, and maps its undo log. */
int session_adopt(struct session *session, int gpu_lock[static MESSAGE_FDS], struct error *error);

/* Waits until no other worker probes the GPUs, and keeps them from it until the descriptor that it
 * gives is closed. */
int session_exclude_probes(struct worker *worker, struct error *error);

/* Locks the GPU and opens what needs privilege. */
int session_take(struct session *session, struct error *error);

/* Parks the files with the main process, drops privileges and pins the clocks. */
int session_enter(struct session *session, enum clocks clocks, struct error *error);

/* Mapping and unmapping make us the last user of the target's page-table queue, which a SIGKILL of
 * this process would then destroy. From Linux 6.18, closing a duplicate clears that mark. Before,
 * it would put more queues at risk, and so this does nothing. */
void session_shed_queue_marks(const struct session *session);

/* Stops the hardware if need be, then releases what was made for one trace. */
int session_reset(struct session *session, struct error *error);

/* The same, then closes the borrowed file and restores the clocks. What fails stays in the undo log
 * for a clean-up worker. */
int session_return(struct session *session, struct error *error);

/* After that has succeeded, lets others have the GPU while this worker lives on. */
void session_unlock(struct session *session);

/* The name of the GPU's tracefs instance. */
struct instance_name {
	char text[32];
};

struct instance_name instance_name(const struct pci_address *gpu);
