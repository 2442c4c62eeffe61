/* SPDX-License-Identifier: MIT */
/* The DMA engine, with which the kernel clears and moves buffers and writes page tables. */
#include "sim/device/device.h"

enum opcode {
	NOP = 0,
	COPY = 1,
	WRITE = 2,
	INDIRECT = 4,
	FENCE = 5,
	TRAP = 6,
	POLL_REGMEM = 8,
	COND_EXE = 9,
	CONST_FILL = 11,
	PTEPDE = 12,
	SRBM_WRITE = 14,
	GPUVM_INV = 16,
	GCR_REQ = 17,
};

/* In dwords, with the header and without any data that follows. */
static const uint8_t packet_lengths[] = {
	[NOP] = 1,        [COPY] = 7,        [WRITE] = 4,    [INDIRECT] = 6,   [FENCE] = 4,
	[TRAP] = 2,       [POLL_REGMEM] = 6, [COND_EXE] = 5, [CONST_FILL] = 5, [PTEPDE] = 10,
	[SRBM_WRITE] = 3, [GPUVM_INV] = 4,   [GCR_REQ] = 5,
};

#define MAX_PACKET_DWORDS 10
#define COPY_LINEAR 0
#define POLL_MEMORY (1U << 31)
#define IH_CLIENT_SDMA0 0x08
#define IH_SOURCE_TRAP 224

/* A place in a ring, which wraps at `size`, or in an indirect buffer. */
struct cursor {
	unsigned vmid;
	uint64_t address;
	uint32_t position, size;
};

static uint32_t peek(struct device *device, const struct cursor *cursor, uint32_t index) {
	return gmc_read_dword(device, cursor->vmid,
			      cursor->address +
				      (cursor->position + index) % cursor->size * sizeof(uint32_t));
}

static void copy(struct device *device, unsigned vmid, const uint32_t *packet) {
	uint64_t size = field(packet[1], 29, 0) + 1;

	for (uint64_t done = 0, part = size; done < size; done += part, part = size - done) {
		void *to = gmc_access(device, (struct access){vmid, qword(packet + 5) + done, true},
				      &part);

		if (to)
			gmc_read(device, vmid, qword(packet + 3) + done, to, part);
	}
}

static void fill(struct device *device, unsigned vmid, const uint32_t *packet) {
	uint64_t size = field(packet[4], 29, 0) + 1;
	bool by_bytes = field(packet[0], 31, 30) == 0;
	uint32_t pattern[1024];

	for (size_t i = 0; i < ELEMENTSOF(pattern); i++)
		pattern[i] = by_bytes ? field(packet[3], 7, 0) * 0x01010101U : packet[3];
	for (uint64_t done = 0; done < size; done += sizeof(pattern))
		gmc_write(device, vmid, qword(packet + 1) + done, pattern,
			  MIN(size - done, sizeof(pattern)));
}

static void write_page_table(struct device *device, unsigned vmid, const uint32_t *packet) {
	for (uint64_t i = 0; i <= field(packet[9], 18, 0); i++) {
		uint64_t entry = qword(packet + 3) | (qword(packet + 5) + i * packet[7]);

		gmc_write(device, vmid, qword(packet + 1) + i * sizeof(entry), &entry,
			  sizeof(entry));
	}
}

static uint32_t write_dwords(struct device *device, const struct cursor *cursor,
			     const uint32_t *packet) {
	uint32_t count = field(packet[3], 19, 0) + 1;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t value = peek(device, cursor, packet_lengths[WRITE] + i);

		gmc_write(device, cursor->vmid, qword(packet + 1) + i * sizeof(value), &value,
			  sizeof(value));
	}
	return count;
}

/* Gives the packet's length, 0 if it has to wait, or -EILSEQ. It leaves INDIRECT to the caller. */
static int run_packet(struct device *device, const struct cursor *cursor,
		      uint32_t packet[static MAX_PACKET_DWORDS]) {
	uint32_t header = peek(device, cursor, 0), opcode = field(header, 7, 0);
	int length = opcode < ELEMENTSOF(packet_lengths) ? packet_lengths[opcode] : 0;
	unsigned vmid = cursor->vmid;

	if (length == 0 || (opcode == COPY && field(header, 15, 8) != COPY_LINEAR)) {
		violation("SDMA met the packet 0x%08x, which the model lacks", header);
		return -EILSEQ;
	}
	for (int i = 0; i < length; i++)
		packet[i] = peek(device, cursor, i);

	switch (opcode) {
	case NOP:
		return length + (int)field(header, 29, 16);
	case COPY:
		copy(device, vmid, packet);
		break;
	case WRITE:
		return length + (int)write_dwords(device, cursor, packet);
	case FENCE:
		gmc_write(device, vmid, qword(packet + 1), packet + 3, sizeof(*packet));
		break;
	case TRAP:
		ih_raise(device, (struct interrupt){IH_CLIENT_SDMA0, IH_SOURCE_TRAP});
		break;
	case POLL_REGMEM:
		if (header & POLL_MEMORY &&
		    !ring_condition_holds(
			    field(header, 30, 28),
			    gmc_read_dword(device, vmid, qword(packet + 1)) & packet[4], packet[3]))
			return 0;
		break;
	case COND_EXE:
		if (gmc_read_dword(device, vmid, qword(packet + 1)) != packet[3])
			return length + (int)field(packet[4], 13, 0);
		break;
	case CONST_FILL:
		fill(device, vmid, packet);
		break;
	case PTEPDE:
		write_page_table(device, vmid, packet);
		break;
	case SRBM_WRITE:
		mmio_write(device, field(packet[1], 17, 0), packet[2]);
		break;
	default:
		break;
	}
	return length;
}

/* The kernel's own indirect buffers neither wait nor nest. */
static int run_indirect(struct device *device, const uint32_t *call) {
	struct cursor cursor = {field(call[0], 19, 16), qword(call + 1), 0, field(call[3], 19, 0)};

	/* The buffer may change page tables through which tokens are still due. */
	sim_gpu_tick(device->gpu, now_ns());
	while (cursor.position < cursor.size) {
		uint32_t packet[MAX_PACKET_DWORDS] = {0};
		int length = run_packet(device, &cursor, packet);

		if (length <= 0)
			return -EILSEQ;
		cursor.position += length;
	}
	return 0;
}

uint32_t sdma_run_packet(struct device *device, struct ring *ring) {
	uint32_t packet[MAX_PACKET_DWORDS] = {0};
	int length = run_packet(device, &(struct cursor){0, ring->address, ring->rptr, ring->size},
				packet);

	ring->stopped = length < 0 ||
			(field(packet[0], 7, 0) == INDIRECT && run_indirect(device, packet) < 0);
	return ring->stopped ? 0 : length;
}
