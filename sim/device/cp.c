/* SPDX-License-Identifier: MIT */
/* The command processor, for the packets that the kernel itself writes to a ring. Indirect buffers
 * go to sim/gpu. Packets that are not named here have no effect in the model, and are skipped. */
#include "sim/device/device.h"

enum opcode {
	COND_EXEC = 0x22,
	WRITE_DATA = 0x37,
	WAIT_REG_MEM = 0x3c,
	INDIRECT_BUFFER = 0x3f,
	COPY_DATA = 0x40,
	RELEASE_MEM = 0x49,
	SET_UCONFIG_REG = 0x79,
	MAP_QUEUES = 0xa2,
	UNMAP_QUEUES = 0xa3,
	QUERY_STATUS = 0xa4,
};

#define PACKET_TYPE_3 3
#define ONE_DWORD_NOP 0xffff1000
/* No packet's fixed part is longer. */
#define BODY_DWORDS 8

#define WRITE_DATA_ONE_ADDRESS (1U << 16)
#define WAIT_ON_MEMORY (1U << 4)
#define WAIT_AFTER_WRITE (1U << 6)
#define DATA_SELECT_32_BITS 1
#define ENGINE_KFD_HIQ 1
#define ENGINE_GFX 4
#define GENERIC2_INTERRUPT (1U << 29)

#define IH_CLIENT_GRBM_CP 0x14
#define IH_SOURCE_IB2_INTERRUPT 178
#define IH_SOURCE_END_OF_PIPE 181
/* A ring's id in an interrupt is its pipe, its micro engine and its queue. */
#define INTERRUPT_ID(pipe, me, queue) ((pipe) | (me) << 2 | (queue) << 4)
#define KIQ_INTERRUPT_ID INTERRUPT_ID(1, 2, 0)

/* The registers in a memory queue descriptor begin at this dword. */
#define MQD_HEADER_DWORDS 128
/* Of a graphics queue, counted from there. */
#define GFX_HQD_BASE 8
#define GFX_HQD_RPTR_ADDR 11
#define GFX_HQD_CNTL 17

static void run_job(struct device *device, struct ring *ring) {
	uint32_t *registers = device->registers, pasid = registers[IH_VMID_LUT(ring->vmid)];
	bool gfx = ring->kind == RING_GFX;
	struct sim_job job = {
		.ip = gfx ? SIM_IP_GFX : SIM_IP_COMPUTE,
		.ring = ring->index % (gfx ? SIM_GFX_RINGS : SIM_COMPUTE_RINGS),
		.vmid = ring->vmid,
		.client = (int)pasid,
		.ibs = ring->ibs,
		.n_ibs = ring->n_ibs,
	};
	struct sim_job_times times;

	ring->n_ibs = 0;
	if (ring->vmid != 0 && pasid == registers[SIM_HANG_PASID]) {
		registers[SIM_HANG_PASID] = 0;
		ring->stopped = true;
		return;
	}
	ring->stopped = sim_gpu_execute(device->gpu, &job, now_ns(), &times) < 0;
	ring->busy_until_ns = times.end_ns;
	if (ring->kind == RING_COMPUTE)
		ring->busy_until_ns += registers[SIM_COMPUTE_DELAY_MS] * NSEC_PER_MSEC;
}

static void add_indirect_buffer(struct ring *ring, const uint32_t *body) {
	if (ring->n_ibs == MAX_IBS) {
		violation("a job has more than %d indirect buffers", MAX_IBS);
		ring->stopped = true;
		return;
	}
	ring->vmid = field(body[2], 27, 24);
	ring->ibs[ring->n_ibs++] = (struct sim_ib){qword(body), field(body[2], 19, 0)};
}

static void write_data(struct device *device, const struct ring *ring, const uint32_t *body,
		       uint32_t n_body) {
	bool to_memory = field(body[0], 11, 8) != 0;

	for (uint32_t i = 0; i + 3 < n_body; i++) {
		uint32_t value = ring_peek(device, ring, 4 + i);

		if (to_memory)
			gmc_write(device, 0, qword(body + 1) + i * sizeof(value), &value,
				  sizeof(value));
		else
			mmio_write(device, body[1] + (body[0] & WRITE_DATA_ONE_ADDRESS ? 0 : i),
				   value);
	}
	if (!to_memory && body[1] == CPC_INT_STATUS && body[3] & GENERIC2_INTERRUPT)
		ih_raise(device, (struct interrupt){IH_CLIENT_GRBM_CP, IH_SOURCE_IB2_INTERRUPT,
						    KIQ_INTERRUPT_ID});
}

/* What the kernel waits for in a register, such as a flush, is done at once. */
static bool wait_is_over(struct device *device, const uint32_t *body) {
	if (body[0] & WAIT_ON_MEMORY)
		return ring_condition_holds(field(body[0], 2, 0),
					    gmc_read_dword(device, 0, qword(body + 1)) & body[4],
					    body[3]);
	if (body[0] & WAIT_AFTER_WRITE)
		mmio_write(device, body[1], body[3]);
	return true;
}

static void release_memory(struct device *device, const struct ring *ring, const uint32_t *body) {
	unsigned data_select = field(body[1], 31, 29);

	if (data_select != 0)
		gmc_write(device, 0, qword(body + 2), body + 4,
			  data_select == DATA_SELECT_32_BITS ? sizeof(uint32_t) : sizeof(uint64_t));
	if (field(body[1], 26, 24) != 0)
		ih_raise(device, (struct interrupt){IH_CLIENT_GRBM_CP, IH_SOURCE_END_OF_PIPE,
						    ring->interrupt_id});
}

static void map_queue(struct device *device, const uint32_t *body) {
	unsigned engine = field(body[0], 28, 26), pipe = field(body[0], 17, 16);
	uint32_t hqd[HQD_DWORDS];

	gmc_read(device, 0, qword(body + 2) + MQD_HEADER_DWORDS * sizeof(uint32_t), hqd,
		 sizeof(hqd));
	if (engine != ENGINE_GFX) {
		gc_add_compute_ring(
			device, engine == ENGINE_KFD_HIQ ? RING_KIQ : RING_COMPUTE, hqd,
			INTERRUPT_ID(pipe, 1 + field(body[0], 18, 18), field(body[0], 15, 13)));
		return;
	}
	ring_add(device, &(struct ring){
				 .kind = RING_GFX,
				 .interrupt_id = INTERRUPT_ID(pipe, 0, 0),
				 .doorbell = field(body[1], 27, 2),
				 .address = qword(&hqd[GFX_HQD_BASE]) << 8,
				 .rptr_address = qword(&hqd[GFX_HQD_RPTR_ADDR]),
				 .mqd_address = qword(body + 2),
				 .size = 2U << field(hqd[GFX_HQD_CNTL], 4, 0),
			 });
}

static void unmap_queue(struct device *device, const uint32_t *body) {
	struct ring *ring = ring_find(device, field(body[1], 27, 2));

	if (ring)
		ring->stopped = true;
}

uint32_t cp_run_packet(struct device *device, struct ring *ring) {
	uint32_t header = ring_peek(device, ring, 0), n_body = field(header, 29, 16) + 1;
	uint32_t body[BODY_DWORDS] = {0}, value;
	enum opcode opcode = field(header, 15, 8);

	if (header == ONE_DWORD_NOP || field(header, 31, 30) != PACKET_TYPE_3)
		return 1;
	/* A job's fence waits for the job. On the kernel interface queue it is a plain write. */
	if (ring->n_ibs > 0 && opcode == (ring->kind == RING_KIQ ? WRITE_DATA : RELEASE_MEM)) {
		run_job(device, ring);
		return 0;
	}
	for (uint32_t i = 0; i < MIN(n_body, BODY_DWORDS); i++)
		body[i] = ring_peek(device, ring, 1 + i);

	switch (opcode) {
	case COND_EXEC:
		if (gmc_read_dword(device, 0, qword(body)) == 0)
			return 1 + n_body + field(body[3], 13, 0);
		break;
	case WRITE_DATA:
		write_data(device, ring, body, n_body);
		break;
	case WAIT_REG_MEM:
		if (!wait_is_over(device, body))
			return 0;
		break;
	case INDIRECT_BUFFER:
		add_indirect_buffer(ring, body);
		break;
	case COPY_DATA:
		value = mmio_read(device, body[1]);
		gmc_write(device, 0, qword(body + 3), &value, sizeof(value));
		break;
	case RELEASE_MEM:
		release_memory(device, ring, body);
		break;
	case SET_UCONFIG_REG:
		for (uint32_t i = 1; i < n_body; i++)
			mmio_write(device, UCONFIG_START + field(body[0], 15, 0) + i - 1,
				   ring_peek(device, ring, 1 + i));
		break;
	case MAP_QUEUES:
		map_queue(device, body);
		break;
	case UNMAP_QUEUES:
		unmap_queue(device, body);
		break;
	case QUERY_STATUS:
		gmc_write(device, 0, qword(body + 2), body + 4, sizeof(uint64_t));
		break;
	}
	return 1 + n_body;
}
