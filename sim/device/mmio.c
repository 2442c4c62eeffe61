/* SPDX-License-Identifier: MIT */
/* The register file, the bus interface's indirect windows, and the way from a write to the blocks.
 */
#include "sim/device/device.h"

/* In BIOS_SCRATCH_7: the firmware has initialised the chip, so the driver runs no VBIOS table. */
#define ASIC_INIT_COMPLETE 0x200
#define SMN_MP1_FIRMWARE_FLAGS 0x3b10024
#define MP1_INTERRUPTS_ENABLED 1

static const struct {
	void (*init)(struct device *device);
	/* The register has its new value by then. */
	void (*register_written)(struct device *device, uint32_t offset, uint32_t before);
} blocks[] = {
	{gmc_init, gmc_register_written},
	{psp_init, psp_register_written},
	{smu_init, smu_register_written},
	{gc_init, gc_register_written},
};

void mmio_init(struct device *device) {
	device->registers[BIOS_SCRATCH_7] = ASIC_INIT_COMPLETE;
	for (size_t i = 0; i < ELEMENTSOF(blocks); i++)
		blocks[i].init(device);
}

/* The address in VRAM that MM_DATA stands for. */
static uint64_t window_address(const struct device *device) {
	return VRAM_MC_ADDRESS + field(device->registers[MM_INDEX], 30, 0) +
	       ((uint64_t)device->registers[MM_INDEX_HI] << 31);
}

uint32_t mmio_read(struct device *device, uint32_t offset) {
	struct sim_gpu_state state;

	switch (offset) {
	case MM_DATA:
		return gmc_read_dword(device, 0, window_address(device));
	case PCIE_DATA2:
		return device->registers[PCIE_INDEX2] == SMN_MP1_FIRMWARE_FLAGS
			       ? MP1_INTERRUPTS_ENABLED
			       : 0;
	case GOLDEN_TSC_COUNT_UPPER:
		return sim_gpu_timestamp(device->gpu, now_ns()) >> 32;
	case GOLDEN_TSC_COUNT_LOWER:
		return sim_gpu_timestamp(device->gpu, now_ns());
	case SIM_TRACE_STATE:
		state = sim_gpu_get_state(device->gpu);
		return state.tracing | state.counting << 1;
	default:
		return offset < REGISTER_COUNT ? device->registers[offset] : 0;
	}
}

void mmio_write(struct device *device, uint32_t offset, uint32_t value) {
	uint32_t before;

	if (offset >= REGISTER_COUNT)
		return;
	before = device->registers[offset];
	device->registers[offset] = value;
	if (offset == MM_DATA)
		gmc_write(device, 0, window_address(device), &value, sizeof(value));
	for (size_t i = 0; i < ELEMENTSOF(blocks); i++)
		blocks[i].register_written(device, offset, before);
}
