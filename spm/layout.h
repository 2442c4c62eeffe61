/* SPDX-License-Identifier: MIT */
#pragma once

/* Which hardware counter counts what, and where its value lands in a sample. */

#include "common/sqtt.h"
#include "spm/ring.h"

/* In shader clocks. The register field has 16 bits. */
#define SPM_MIN_INTERVAL 32U
#define SPM_MAX_INTERVAL 65535U
#define SPM_DEFAULT_MAX_RING_SIZE (256 * MIB)

struct spm_request {
	spm_set counters;
	struct spm_events events;
	uint64_t window_ns;
	uint32_t interval;      /* 0 scales it to the window */
	uint64_t max_ring_size; /* 0 for the default */
};

struct spm_layout;

/* Lays the counters out on every live instance, with a ring that holds the window and a late stop
 * as far as its limit allows. -ENOSPC names a block that is full. `chip` must outlive the layout.
 */
int spm_layout_new(const struct chip *chip, const struct spm_request *request,
		   struct spm_layout **ret, struct error *error);
void spm_layout_free(struct spm_layout *layout);
DEFINE_CLEANUP(struct spm_layout *, spm_layout_free)

/* For struct sqtt_settings. */
const struct sqtt_counters *spm_layout_counters(const struct spm_layout *layout);
uint32_t spm_layout_interval(const struct spm_layout *layout);
/* The ring that would hold the window and a usual wait for the stop, whatever the limit was. */
uint64_t spm_layout_needed_ring(const struct spm_layout *layout);
/* How long it takes to fill the ring at the peak clock. */
uint64_t spm_layout_held_ns(const struct spm_layout *layout);
const struct spm_ring_format *spm_layout_format(const struct spm_layout *layout);

/* Reads the `ring` of struct sqtt_trace into a copy of its own. Nothing in the ring is trusted:
 * -EBADMSG for a write pointer beyond it. */
int spm_decode(const struct spm_layout *layout, const void *ring, struct spm_data *ret,
	       struct error *error);

/* How many live instances of a block the chip has. */
unsigned spm_block_instances(const struct chip *chip, enum spm_block block);

/* A time such as "10us", at the chip's peak clock, or shader clocks as in "4096cycles". Refuses
 * what is outside the hardware's range, and names the range. */
int spm_parse_interval(const struct chip *chip, const char *text, uint32_t *ret,
		       struct error *error);
