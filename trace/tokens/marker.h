/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/tokens/targets.h"

/* The markers that drivers write, dword by dword, to two user data registers. Bits 0-3 of the first
 * dword give the kind, and the kind gives the length. */
enum marker_kind {
	MARKER_EVENT = 0,
	MARKER_COMMAND_BUFFER_START = 1,
	MARKER_COMMAND_BUFFER_END = 2,
	MARKER_BARRIER_START = 3,
	MARKER_BARRIER_END = 4,
	MARKER_LABEL = 5,
	MARKER_API_CALL = 6,
	MARKER_PRESENT = 8,
	MARKER_LAYOUT_TRANSITION = 9,
	MARKER_PIPELINE_BIND = 12,
};

/* The first dword's main field: an event's type, a command buffer's id, a bind point. */
#define MARKER_FIELD_SHIFT 7
#define MARKER_ID_MASK 0xfffffU
#define MARKER_EVENT_TYPE_MASK 0xffffffU
#define MARKER_EVENT_HAS_SIZES (UINT32_C(1) << 31)
#define MARKER_QUEUE_FAMILY_SHIFT 27
#define MARKER_BIND_ID_SHIFT 8

/* Event types of Vulkan. A draw in a command buffer whose device handle is 0 is one that we
 * recovered from register writes. */
#define MARKER_VULKAN_DRAW 0
#define MARKER_VULKAN_DISPATCH 6

enum marker_label_type {
	MARKER_LABEL_POINT,
	MARKER_LABEL_POP,
	MARKER_LABEL_PUSH,
	MARKER_LABEL_NAME,
};

static inline enum marker_label_type marker_label_type(uint32_t first_dword) {
	return first_dword >> 12 & 0xff;
}

#define MARKER_MAX_TEXT 4096

struct marker {
	enum marker_kind kind;
	/* When its first dword passed, in the stream's cycles. */
	uint64_t time;
	uint32_t n_dwords;
	/* A label's text begins at the third dword. Longer text is cut. */
	uint32_t dwords[2 + MARKER_MAX_TEXT / 4];
};

/* ROCm's record of a code object. Its ELF addresses count from `address`. */
struct marker_code_object {
	uint64_t id, address, size;
	bool unload;
};

/* Joins the dwords of one queue. Zeroed, it is ready. */
struct marker_reader {
	struct marker marker;
	uint32_t have, need;
	/* ROCm uses the registers for another protocol, which has no events. */
	bool rocm;
	/* The header of the value that comes next, or 0; and the fields so far, by their type. */
	uint32_t rocm_header, rocm_fields[8];
	struct marker_code_object code_object;
	/* What that protocol says of the realtime clock; 0 until it does. */
	uint64_t realtime_hz;
	uint64_t realtime;
};

enum marker_result {
	MARKER_PENDING,
	/* reader->marker is whole, until the next call. */
	MARKER_READY,
	/* reader->realtime is a sample of the realtime clock, taken at reader->marker.time. */
	MARKER_REALTIME,
	/* reader->code_object is whole. */
	MARKER_CODE_OBJECT,
};

/* Takes a write to USERDATA_2, or with `second` to USERDATA_3. */
enum marker_result marker_feed(struct marker_reader *reader, bool second, uint32_t value,
			       uint64_t time);

/* Forgets a marker of which the rest is lost. */
void marker_reader_reset(struct marker_reader *reader);

enum marker_work {
	MARKER_WORK_UNKNOWN,
	MARKER_WORK_DRAW,
	MARKER_WORK_DISPATCH,
};

struct marker_event_type {
	const char *name;
	/* Unknown for copies, clears and the like, which the driver does either way or by DMA. */
	enum marker_work work;
	bool indirect;
	enum purpose purpose;
};

/* `api` is an enum rgp_api_type. NULL for a type that has no public name. */
const struct marker_event_type *marker_event_type(uint32_t api, uint32_t type);

/* "pipeline barrier" and so on, or NULL. */
const char *marker_barrier_reason(uint32_t reason);

/* What a barrier waited for and flushed, as bits. */
uint32_t marker_barrier_actions(const struct marker *end);
/* The name of one such bit, as in "flush L2"; NULL for a bit without a meaning. */
const char *marker_barrier_action_name(unsigned bit);
