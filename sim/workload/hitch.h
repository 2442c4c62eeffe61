/* SPDX-License-Identifier: MIT */
#pragma once
/* Makes single frames slow, in each of the ways in which a real program's are. */

#include "sim/workload/client.h"

#define MAX_HITCHES 16

enum hitch_cause {
	HITCH_GPU,     /* The lighting has that much more work. */
	HITCH_OTHER,   /* Another process holds the gfx ring. */
	HITCH_FENCE,   /* The frame waits for another process's job on a compute ring. */
	HITCH_EVICT,   /* It allocates more VRAM than there is. */
	HITCH_RUNNING, /* Its thread computes, */
	HITCH_STARVED, /* waits for a CPU, */
	HITCH_ASLEEP,  /* or sleeps while another of its threads computes. */
	HITCH_CAUSES,
};

/* Zeroed, there are none. */
struct hitches {
	struct hitch {
		double at_ms, length_ms;
		enum hitch_cause cause;
		bool over;
	} list[MAX_HITCHES];
	size_t count;
	/* How long the lighting takes, and the socket to the other process. */
	double light_ms;
	int other;
};

/* Takes "AT:LENGTH[:CAUSE]". */
void hitches_add(struct hitches *hitches, const char *text);
/* Starts the other process, if one is needed. libdrm must not have been used yet. */
void hitches_fork(struct hitches *hitches, const char *device, struct workload_settings *settings);
void hitches_prepare(struct hitches *hitches, struct client *client,
		     const struct workload_settings *settings);
/* Says whether the frame that begins so long after the first is a slow one, and makes it so. */
bool hitches_begin_frame(struct hitches *hitches, long long elapsed_ns, struct client *client,
			 struct workload_settings *settings);
