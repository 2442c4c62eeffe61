/* SPDX-License-Identifier: MIT */
#pragma once

/* Every counter that is known by name. Raw counters are events of a hardware block; derived ones
 * are computed from them. The names are stable, and the same on every generation. */

#include "common/gfx.h"
#include "common/util/error.h"

/* The values are those of the .rgp container. */
enum spm_unit {
	SPM_UNIT_RATIO,
	SPM_UNIT_PERCENT,
	SPM_UNIT_CYCLES,
	SPM_UNIT_MILLISECONDS,
	SPM_UNIT_BYTES,
	SPM_UNIT_ITEMS,
	SPM_UNIT_KILOBYTES,
	SPM_UNIT_NANOSECONDS,
};

/* "percent", "bytes" and so on; NULL for a value that is no unit. */
const char *spm_unit_name(unsigned unit);

/* Likewise the container's numbers. */
enum spm_block {
	SPM_CPF = 0x00,
	SPM_SQ = 0x06,
	SPM_TA = 0x08,
	SPM_TD = 0x09,
	SPM_TCP = 0x0a,
	SPM_GCEA = 0x1d,
	SPM_GL1C = 0x23,
	SPM_GL2C = 0x26,
	SPM_SQ_WGP = 0x31,
	SPM_EA_CPWD = 0x36,
	SPM_EA_SE = 0x37,
};

/* Knows all of the container's blocks, such as "TCP"; NULL for any other number. */
const char *spm_block_name(unsigned block);

/* Counters are numbered from 0 to spm_counter_count() - 1, raw ones first. The numbers may change
 * between releases. A set of counters is a mask of them. */
typedef uint64_t spm_set;

struct spm_counter {
	const char *name; /* "l2_hit_rate" */
	const char *description;
	enum spm_unit unit;
	bool derived;
	bool take_maximum; /* a raw counter whose instances are not summed: the busiest counts */
};

unsigned spm_counter_count(void);
const struct spm_counter *spm_counter_get(unsigned id);

/* All the raw and derived counters of a generation; none before GFX10. */
spm_set spm_set_all(enum gfx_level level);

#define SPM_FOREACH(id, set)                                                                       \
	for (unsigned id = 0; (id) < 64; (id)++)                                                   \
		if ((set) >> (id)&1)

struct spm_event {
	enum spm_block block;
	unsigned event;
};

#define SPM_MAX_EVENTS 64

/* Events that have no name here, chosen by number. */
struct spm_events {
	struct spm_event list[SPM_MAX_EVENTS];
	unsigned count;
};

/* Names, or events such as "TCP:0x12", separated by commas, in any letter case. Adds the raw
 * counters that derived ones need. -EINVAL names what is unknown or what the generation lacks. */
int spm_set_parse(enum gfx_level level, const char *names, spm_set *ret,
		  struct spm_events *ret_events, struct error *error);

/* False if the counter is derived, or the generation lacks it. */
bool spm_counter_event(unsigned id, enum gfx_level level, struct spm_event *ret);

/* The raw counter that a file's block and event stand for, or -ENOENT. */
int spm_counter_find_event(enum gfx_level level, unsigned block, unsigned event);

/* The derived counter that a file calls `title`, as Mesa and AMD's tools spell it, or -ENOENT. */
int spm_counter_find_title(const char *title);

/* Our name for a curve that a file stores, or else `title`. `stored` is the file's raw counters. */
const char *spm_stored_curve_name(const char *title, enum gfx_level level, spm_set stored);
