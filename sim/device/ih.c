/* SPDX-License-Identifier: MIT */
/* The interrupt handler block: a ring of entries in the kernel's memory, and an MSI for each. */
#include "sim/device/device.h"

#define RB_ENABLE (1U << 0)

static void store(const struct device *device, uint64_t address, const void *data, size_t size) {
	uint64_t room;
	void *to = memory_translate(device, (struct access){0, address, true}, &room);

	if (to && room >= size)
		memcpy(to, data, size);
}

void ih_raise(struct device *device, struct interrupt interrupt) {
	uint32_t *registers = device->registers, *wptr = &registers[IH_RB_WPTR];
	uint64_t ring_size = UINT64_C(4) << field(registers[IH_RB_CNTL], 5, 1);
	uint64_t timestamp = sim_gpu_timestamp(device->gpu, now_ns());
	const uint32_t entry[8] = {
		interrupt.client | interrupt.source << 8 | interrupt.ring << 16 |
			(uint32_t)interrupt.vmid << 24,
		timestamp,
		field(timestamp >> 32, 15, 0),
		registers[IH_VMID_LUT(interrupt.vmid)],
		interrupt.data[0],
		interrupt.data[1],
	};

	if (!(registers[IH_RB_CNTL] & RB_ENABLE))
		return;
	store(device, (qword(&registers[IH_RB_BASE]) << 8) + *wptr, entry, sizeof(entry));
	*wptr = (*wptr + sizeof(entry)) % ring_size;
	store(device, registers[IH_RB_WPTR_ADDR_LO] | (uint64_t)registers[IH_RB_WPTR_ADDR_HI] << 32,
	      wptr, sizeof(*wptr));
	pci_send_msi(device);
}
