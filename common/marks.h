/* SPDX-License-Identifier: MIT */
#pragma once

/* How a program tells of its frames and spans. It keeps a ring of records in a memfd of this name,
 * which a capture or a watch reads from outside, so that a mark costs no system call. libsqttd(3)
 * describes the layout. */

#include <stdint.h>

#define MARKS_NAME "sqttd-marks"
#define MARKS_MAGIC UINT64_C(0x316b72616d747173) /* "sqtmark1" */
#define MARKS_CAPACITY 32768

enum mark_kind {
	MARK_FRAME = 1,
	MARK_PUSH,
	MARK_POP,
};

struct mark_record {
	/* One more than its number among all records. It is written last. */
	uint64_t sequence;
	uint64_t time_ns;
	uint32_t tid, kind;
	union {
		uint64_t number;
		char name[104];
	};
};

struct mark_ring {
	/* `count` records have been begun. Each lies at its number modulo the capacity. */
	uint64_t magic, count, unused[14];
	struct mark_record records[MARKS_CAPACITY];
};

_Static_assert(sizeof(struct mark_ring) == 128 * (1 + MARKS_CAPACITY), "the layout is public");
