/* SPDX-License-Identifier: MIT */
/* The graphics core's registers: the RLC, and those that set up and reset rings. */
#include "sim/device/device.h"

#define RLC_ENABLE (1U << 0)
#define BOOTLOAD_COMPLETE (1U << 31)
#define SAFE_MODE_COMMAND (1U << 0)
#define CGCG_ENABLE (1U << 0)
#define HQD_ACTIVE (1U << 0)
#define SDMA_IDLE (1U << 0)
#define SDMA_RB_ENABLE (1U << 0)
#define EVERY_INSTANCE UINT32_MAX
/* In dwords from the start of the kernel's v10_gfx_mqd. */
#define MQD_CP_GFX_HQD_ACTIVE 130

#define HQD(name) ((name)-CP_MQD_BASE_ADDR)

void gc_init(struct device *device) {
	uint32_t *registers = device->registers;

	registers[GB_ADDR_CONFIG] =
		sim_chip_read_mmr(&device->chip, GB_ADDR_CONFIG, EVERY_INSTANCE);
	registers[RLC_CNTL] = RLC_ENABLE;
	registers[RLC_RLCS_BOOTLOAD_STATUS] = BOOTLOAD_COMPLETE;
	registers[SDMA0_STATUS_REG] = SDMA_IDLE;
}

void gc_add_compute_ring(struct device *device, enum ring_kind kind,
			 const uint32_t hqd[static HQD_DWORDS], unsigned interrupt_id) {
	ring_add(device, &(struct ring){
				 .kind = kind,
				 .interrupt_id = interrupt_id,
				 .doorbell = field(hqd[HQD(CP_HQD_PQ_DOORBELL_CONTROL)], 27, 2),
				 .address = qword(&hqd[HQD(CP_HQD_PQ_BASE)]) << 8,
				 .rptr_address = qword(&hqd[HQD(CP_HQD_PQ_RPTR_REPORT_ADDR)]),
				 .size = 2U << field(hqd[HQD(CP_HQD_PQ_CONTROL)], 4, 0),
			 });
}

static void add_sdma_ring(struct device *device) {
	const uint32_t *registers = device->registers;

	ring_add(device,
		 &(struct ring){
			 .kind = RING_SDMA,
			 .doorbell = field(registers[SDMA0_GFX_DOORBELL_OFFSET], 27, 2),
			 .address = qword(&registers[SDMA0_GFX_RB_BASE]) << 8,
			 .rptr_address = registers[SDMA0_GFX_RB_RPTR_ADDR_LO] |
					 (uint64_t)registers[SDMA0_GFX_RB_RPTR_ADDR_HI] << 32,
			 .size = 1U << field(registers[SDMA0_GFX_RB_CNTL], 5, 1),
		 });
}

/* From Linux 6.12 the driver first tries to reset only the graphics ring that hung. The ring stops
 * until it is mapped again, and a trace goes on. */
static void reset_gfx_rings(struct device *device, uint32_t request) {
	const uint32_t queues_of_pipe[] = {field(request, 23, 16), field(request, 31, 24)};
	const uint32_t inactive = 0;

	for (struct ring *ring = device->rings; ring < device->rings + MAX_RINGS; ring++) {
		if (ring->kind != RING_GFX || queues_of_pipe[ring->interrupt_id % 2] == 0)
			continue;
		ring->stopped = true;
		gmc_write(device, 0, ring->mqd_address + MQD_CP_GFX_HQD_ACTIVE * sizeof(uint32_t),
			  &inactive, sizeof(inactive));
	}
}

void gc_register_written(struct device *device, uint32_t offset, uint32_t before) {
	uint32_t *registers = device->registers, value = registers[offset];

	switch (offset) {
	case RLC_SAFE_MODE:
		registers[offset] &= ~SAFE_MODE_COMMAND;
		break;
	case RLC_CGCG_CGLS_CTRL:
		/* All that the chip sees of a profile level is that clock gating is off. */
		sim_gpu_set_profile_level(device->gpu, !(value & CGCG_ENABLE));
		break;
	case RLC_SPM_MC_CNTL:
		sim_gpu_set_spm_vmid(device->gpu, field(value, 3, 0));
		break;
	case CP_HQD_ACTIVE:
		/* Only the kernel interface queue is set up through registers. It maps the others.
		 */
		if (value & HQD_ACTIVE)
			gc_add_compute_ring(device, RING_KIQ, &registers[CP_MQD_BASE_ADDR], 0);
		break;
	case CP_HQD_DEQUEUE_REQUEST:
		if (value != 0)
			registers[CP_HQD_ACTIVE] = 0;
		break;
	case CP_VMID_RESET:
		reset_gfx_rings(device, value);
		registers[offset] = 0;
		break;
	case SDMA0_GFX_RB_CNTL:
		if (value & ~before & SDMA_RB_ENABLE)
			add_sdma_ring(device);
		break;
	default:
		break;
	}
}
