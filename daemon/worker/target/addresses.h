/* SPDX-License-Identifier: MIT */
#pragma once

/* Finds the GPU addresses of the target's buffers. Linux 6.18 has an ioctl for that, but it follows
 * a null pointer if the target closes the buffer just then. On every kernel, a submit reports the
 * mappings of the buffers that it lists to the tracepoint amdgpu_vm_bo_mapping. So this submits
 * empty jobs, which touch none of those buffers, and listens. */

#include "daemon/worker/device/session.h"
#include "daemon/worker/target/buffers.h"

/* That tracepoint, in a tracefs instance of its own. */
struct mapping_events {
	int enable, pipe;
};

#define MAPPING_EVENTS_NONE ((struct mapping_events){-EBADF, -EBADF})

struct instance_name mapping_events_instance(const struct pci_address *gpu);

/* Needs privilege and the GPU's lock. A clean-up worker removes the instance. */
int mapping_events_open(struct mapping_events *events, struct session *session);
void mapping_events_close(struct mapping_events *events);

/* Sets `address` in the buffers that are mapped whole. The session must hold nothing in the
 * borrowed file. It costs the target a hitch for each of at most 14 submits and 7 other ioctls. */
int addresses_find(struct target_buffers *buffers, const struct mapping_events *events,
		   struct session *session, struct error *error);
