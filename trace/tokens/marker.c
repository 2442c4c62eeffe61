/* SPDX-License-Identifier: MIT */
#include "trace/tokens/marker.h"
#include "rgp/capture.h"

#define ROCM_ANNOUNCEMENT 0x434f5200
#define ROCM_CODE_OBJECT 4
#define ROCM_REALTIME 5
#define ROCM_REALTIME_FREQUENCY 6

/* A length above this is no label's, and would swallow the markers after it. */
#define MAX_LABEL_BYTES (64 * KIB)

/* The length field of the first dword is 0 in practice, but counts where the kind does not tell. */
static uint32_t marker_length(uint32_t first) {
	switch (first & 0xf) {
	case MARKER_EVENT:
		return first & MARKER_EVENT_HAS_SIZES ? 6 : 3;
	case MARKER_COMMAND_BUFFER_START:
		return 4;
	case MARKER_COMMAND_BUFFER_END:
	case MARKER_PIPELINE_BIND:
		return 3;
	case MARKER_BARRIER_START:
	case MARKER_BARRIER_END:
	case MARKER_LAYOUT_TRANSITION:
		return 2;
	case MARKER_LABEL:
		return marker_label_type(first) == MARKER_LABEL_POP ? 1 : 2;
	default:
		return 1 + (first >> 4 & 7);
	}
}

/* A realtime sample is its low half, its high half, and the low half once more. */
static enum marker_result feed_rocm_realtime(struct marker_reader *reader, uint32_t value,
					     uint64_t time) {
	if (reader->need == 0) {
		reader->need = (value & 0xff) == ROCM_REALTIME ? 3 : 0;
		reader->marker.time = time;
		return MARKER_PENDING;
	}
	if (--reader->need == 2)
		reader->realtime = value;
	else if (reader->need == 1)
		reader->realtime |= (uint64_t)value << 32;
	/* The high half is in doubt if the low one has wrapped meanwhile. */
	return reader->need == 0 && value >= (uint32_t)reader->realtime ? MARKER_REALTIME
									: MARKER_PENDING;
}

static enum marker_result feed_code_object(struct marker_reader *reader, uint32_t type,
					   uint32_t value) {
	enum {
		LAST,
		SIZE_LOW,
		ADDRESS_LOW,
		ADDRESS_HIGH,
		SIZE_HIGH,
		ID_LOW,
		ID_HIGH
	};
	uint32_t *fields = reader->rocm_fields;

	if (type < ELEMENTSOF(reader->rocm_fields))
		fields[type] = value;
	if (type != LAST)
		return MARKER_PENDING;
	/* An id that fits is in the last field, above two flags. */
	reader->code_object = (struct marker_code_object){
		.id = value >> 2 ?: (uint64_t)fields[ID_HIGH] << 32 | fields[ID_LOW],
		.address = (uint64_t)fields[ADDRESS_HIGH] << 32 | fields[ADDRESS_LOW],
		.size = (uint64_t)fields[SIZE_HIGH] << 32 | fields[SIZE_LOW],
		.unload = value & 1,
	};
	return MARKER_CODE_OBJECT;
}

static enum marker_result feed_rocm(struct marker_reader *reader, uint32_t value) {
	if (reader->rocm_header != 0)
		return feed_code_object(reader, TAKE(reader->rocm_header, 0) >> 8 & 0xf, value);
	if ((value & 0xff) == ROCM_CODE_OBJECT)
		reader->rocm_header = value;
	else if ((value & 0xfff) == ROCM_REALTIME_FREQUENCY)
		reader->realtime_hz = (uint64_t)(value >> 12) * 1000;
	return MARKER_PENDING;
}

enum marker_result marker_feed(struct marker_reader *reader, bool second, uint32_t value,
			       uint64_t time) {
	struct marker *marker = &reader->marker;

	if (reader->rocm && second)
		return feed_rocm_realtime(reader, value, time);
	if (reader->rocm)
		return feed_rocm(reader, value);

	if (reader->have == reader->need) {
		/* Markers begin on the first register, so this is the rest of one that was cut. */
		if (second)
			return MARKER_PENDING;
		if (value == ROCM_ANNOUNCEMENT) {
			reader->rocm = true;
			marker_reader_reset(reader);
			return MARKER_PENDING;
		}
		marker->kind = value & 0xf;
		marker->time = time;
		reader->have = 0;
		reader->need = marker_length(value);
	} else if (marker->kind == MARKER_LABEL && reader->have == 1) {
		if (value > MAX_LABEL_BYTES) {
			marker_reader_reset(reader);
			return MARKER_PENDING;
		}
		reader->need += DIV_ROUND_UP(value, 4);
	}

	if (reader->have < ELEMENTSOF(marker->dwords))
		marker->dwords[reader->have] = value;
	if (++reader->have < reader->need)
		return MARKER_PENDING;
	marker->n_dwords = MIN(reader->have, ELEMENTSOF(marker->dwords));
	return MARKER_READY;
}

void marker_reader_reset(struct marker_reader *reader) {
	reader->have = reader->need = reader->rocm_header = 0;
}

#define DRAW(name, indirect)                                                                       \
	{ name, MARKER_WORK_DRAW, indirect }
#define DISPATCH(name, indirect)                                                                   \
	{ name, MARKER_WORK_DISPATCH, indirect }

static const struct marker_event_type vulkan_events[] = {
	[0] = DRAW("vkCmdDraw", false),
	[1] = DRAW("vkCmdDrawIndexed", false),
	[2] = DRAW("vkCmdDrawIndirect", true),
	[3] = DRAW("vkCmdDrawIndexedIndirect", true),
	[4] = DRAW("vkCmdDrawIndirectCountAMD", true),
	[5] = DRAW("vkCmdDrawIndexedIndirectCountAMD", true),
	[6] = DISPATCH("vkCmdDispatch", false),
	[7] = DISPATCH("vkCmdDispatchIndirect", true),
	[8] = {"vkCmdCopyBuffer", .purpose = PURPOSE_COPY},
	[9] = {"vkCmdCopyImage", .purpose = PURPOSE_COPY},
	[10] = {"vkCmdBlitImage", .purpose = PURPOSE_COPY},
	[11] = {"vkCmdCopyBufferToImage", .purpose = PURPOSE_COPY},
	[12] = {"vkCmdCopyImageToBuffer", .purpose = PURPOSE_COPY},
	[13] = {"vkCmdUpdateBuffer", .purpose = PURPOSE_COPY},
	[14] = {"vkCmdFillBuffer", .purpose = PURPOSE_COPY},
	[15] = {"vkCmdClearColorImage", .purpose = PURPOSE_CLEAR},
	[16] = {"vkCmdClearDepthStencilImage", .purpose = PURPOSE_CLEAR},
	[17] = {"vkCmdClearAttachments", .purpose = PURPOSE_CLEAR},
	[18] = {"vkCmdResolveImage", .purpose = PURPOSE_RESOLVE},
	[19] = {"vkCmdWaitEvents", .purpose = PURPOSE_INTERNAL},
	[20] = {"vkCmdPipelineBarrier", .purpose = PURPOSE_INTERNAL},
	[21] = {"vkCmdResetQueryPool", .purpose = PURPOSE_INTERNAL},
	[22] = {"vkCmdCopyQueryPoolResults", .purpose = PURPOSE_COPY},
	[23] = {"render pass colour clear", .purpose = PURPOSE_CLEAR},
	[24] = {"render pass depth clear", .purpose = PURPOSE_CLEAR},
	[25] = {"render pass resolve", .purpose = PURPOSE_RESOLVE},
	[26] = {"driver internal", .purpose = PURPOSE_INTERNAL},
	[27] = DRAW("vkCmdDrawIndirectCount", true),
	[28] = DRAW("vkCmdDrawIndexedIndirectCount", true),
	[30] = DISPATCH("vkCmdTraceRaysKHR", false),
	[31] = DISPATCH("vkCmdTraceRaysIndirectKHR", true),
	[32] = {"vkCmdBuildAccelerationStructuresKHR"},
	[33] = {"vkCmdBuildAccelerationStructuresIndirectKHR"},
	[34] = {"vkCmdCopyAccelerationStructureKHR"},
	[35] = {"vkCmdCopyAccelerationStructureToMemoryKHR"},
	[36] = {"vkCmdCopyMemoryToAccelerationStructureKHR"},
	[41] = DRAW("vkCmdDrawMeshTasksEXT", false),
	[42] = DRAW("vkCmdDrawMeshTasksIndirectCountEXT", true),
	[43] = DRAW("vkCmdDrawMeshTasksIndirectEXT", true),
	[44] = DRAW("vkCmdDrawIndirectCount", true),
	[45] = DRAW("vkCmdDrawIndexedIndirectCount", true),
	[46] = {"driver overlay", .purpose = PURPOSE_INTERNAL},
};

/* HIP and OpenCL. */
static const struct marker_event_type compute_events[] = {
	[0] = DISPATCH("kernel launch", false),
	[1] = {"scheduler"},
	[2] = {"copy buffer"},
	[3] = {"copy image to buffer"},
	[4] = {"copy buffer to image"},
	[5] = {"fill buffer"},
	[6] = {"copy image"},
	[7] = {"fill image"},
	[8] = {"barrier"},
	[26] = {"driver internal"},
};

const struct marker_event_type *marker_event_type(uint32_t api, uint32_t type) {
	/* The flag of separately compiled ray tracing. */
	type &= ~UINT32_C(0x800000);

	if (api == RGP_API_VULKAN && type < ELEMENTSOF(vulkan_events) && vulkan_events[type].name)
		return &vulkan_events[type];
	if ((api == RGP_API_HIP || api == RGP_API_OPENCL) && type < ELEMENTSOF(compute_events) &&
	    compute_events[type].name)
		return &compute_events[type];
	return NULL;
}

const char *marker_barrier_reason(uint32_t reason) {
	static const char *const application[] = {NULL, "pipeline barrier", "render pass",
						  "event wait"};
	static const char *const driver[] = {
		"before a query reset", "after a query reset", "event recycling",
		"before a query copy",  "instruction trace",   "ray tracing",
	};
	static const uint32_t first_of_driver = 0xc0000000;

	if (reason < ELEMENTSOF(application))
		return application[reason];
	if (reason - first_of_driver < ELEMENTSOF(driver))
		return driver[reason - first_of_driver];
	return NULL;
}

/* Bits 0-9 and 26-30 are the second dword's own. The first dword's take the place of its count of
 * layout transitions. */
uint32_t marker_barrier_actions(const struct marker *end) {
	return (end->dwords[1] & 0x7c0003ff) | end->dwords[0] >> 27 << 10;
}

const char *marker_barrier_action_name(unsigned bit) {
	static const char *const names[] = {
		"wait for CP DMA",
		"invalidate vector cache",
		"invalidate instruction cache",
		"invalidate scalar cache",
		"flush L2",
		"invalidate L2",
		"flush colour",
		"invalidate colour",
		"flush depth",
		"invalidate depth",
		"wait for end of pipe",
		"drain VS",
		"drain PS",
		"drain CS",
		"sync PFP with ME",
		[26] = "invalidate GL1",
		"wait for timestamp",
		"bottom-of-pipe timestamp",
		"PS-done timestamp",
		"CS-done timestamp",
	};

	return bit < ELEMENTSOF(names) ? names[bit] : NULL;
}
