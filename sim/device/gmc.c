/* SPDX-License-Identifier: MIT */
/* The memory controller and its two hubs: apertures, TLB flushes and page faults. */
#include <inttypes.h>

#include "sim/device/device.h"

#define INVALIDATE_ENGINES 18
#define ALL_VMIDS 0xffff
#define ENABLE_CONTEXT (1U << 0)
#define CLEAR_FAULT_STATUS (1U << 0)

#define IH_CLIENT_UTCL2 0x1b
#define IH_SOURCE_FAULT 0
#define FAULT_DATA_WRITE (1U << 5)
#define FAULT_DATA_READ (1U << 6)

/* GCVM_L2_PROTECTION_FAULT_STATUS */
#define STATUS_MAPPING_ERROR (1U << 8)
#define STATUS_WRITE (1U << 18)
#define STATUS_VMID_SHIFT 20

void gmc_init(struct device *device) {
	uint32_t *registers = device->registers;

	registers[RCC_CONFIG_MEMSIZE] = VRAM_SIZE >> 20;
	registers[GCMC_VM_FB_LOCATION_BASE] = VRAM_MC_ADDRESS >> 24;
	registers[GCMC_VM_FB_LOCATION_TOP] = (VRAM_MC_ADDRESS + VRAM_SIZE - 1) >> 24;
	registers[GCMC_VM_FB_OFFSET] = VRAM_PHYSICAL_ADDRESS >> 24;
	/* Every flush is done at once, and its semaphore is always free. */
	for (unsigned i = 0; i < INVALIDATE_ENGINES; i++) {
		registers[GCVM_INVALIDATE_ENG_ACK(i)] = ALL_VMIDS;
		registers[MMVM_INVALIDATE_ENG_ACK(i)] = ALL_VMIDS;
		registers[MMVM_INVALIDATE_ENG_SEM(i)] = 1;
	}
}

/* Hardware knows nothing of reservations. It sees only that a traced VMID changes hands. */
static void check_traced_vmid(const struct device *device, uint32_t offset, uint32_t before) {
	struct sim_gpu_state state = sim_gpu_get_state(device->gpu);

	if (before != device->registers[offset] &&
	    ((state.tracing && offset == IH_VMID_LUT(state.trace_vmid)) ||
	     (state.counting && offset == IH_VMID_LUT(state.spm_vmid))))
		violation("VMID %u went from PASID %u to %u while the GPU was tracing into it",
			  offset - IH_VMID_LUT(0), before, device->registers[offset]);
}

void gmc_register_written(struct device *device, uint32_t offset, uint32_t before) {
	uint32_t *value = &device->registers[offset];

	if (offset - IH_VMID_LUT(0) < SIM_VMID_COUNT)
		check_traced_vmid(device, offset, before);
	for (unsigned i = 0; i < INVALIDATE_ENGINES; i++)
		if (offset == MMVM_INVALIDATE_ENG_SEM(i))
			*value = before;
	/* The driver turns translation off for a reset or a shutdown, which nothing outlives. */
	if (offset == GCVM_CONTEXT0_CNTL && !(*value & ENABLE_CONTEXT))
		sim_gpu_reset(device->gpu);
	if (offset == GCVM_L2_PROTECTION_FAULT_CNTL && *value & CLEAR_FAULT_STATUS) {
		*value &= ~CLEAR_FAULT_STATUS;
		device->registers[GCVM_L2_PROTECTION_FAULT_STATUS] = 0;
	}
}

void gmc_raise_fault(struct device *device, struct access access) {
	device->registers[GCVM_L2_PROTECTION_FAULT_STATUS] = STATUS_MAPPING_ERROR |
							     (access.write ? STATUS_WRITE : 0) |
							     access.vmid << STATUS_VMID_SHIFT;
	ih_raise(device,
		 (struct interrupt){
			 .client = IH_CLIENT_UTCL2,
			 .source = IH_SOURCE_FAULT,
			 .vmid = access.vmid,
			 .data = {access.address >> 12,
				  field(access.address >> 44, 3, 0) |
					  (access.write ? FAULT_DATA_WRITE : FAULT_DATA_READ)},
		 });
}

void *gmc_access(struct device *device, struct access access, uint64_t *size) {
	uint64_t contiguous;
	void *data = memory_translate(device, access, &contiguous);

	if (!data) {
		violation("cannot %s 0x%" PRIx64 ", which VMID %u has not mapped",
			  access.write ? "write" : "read", access.address, access.vmid);
		gmc_raise_fault(device, access);
		return NULL;
	}
	*size = MIN(*size, contiguous);
	return data;
}

void gmc_read(struct device *device, unsigned vmid, uint64_t address, void *data, uint64_t size) {
	for (uint64_t done = 0, part = size; done < size; done += part, part = size - done) {
		const void *from = gmc_access(device, (struct access){vmid, address + done}, &part);

		if (from)
			memmove((uint8_t *)data + done, from, part);
		else
			memset((uint8_t *)data + done, 0, part);
	}
}

void gmc_write(struct device *device, unsigned vmid, uint64_t address, const void *data,
	       uint64_t size) {
	for (uint64_t done = 0, part = size; done < size; done += part, part = size - done) {
		void *to = gmc_access(device, (struct access){vmid, address + done, true}, &part);

		if (to)
			memmove(to, (const uint8_t *)data + done, part);
	}
}

uint32_t gmc_read_dword(struct device *device, unsigned vmid, uint64_t address) {
	uint32_t value;

	gmc_read(device, vmid, address, &value, sizeof(value));
	return value;
}
