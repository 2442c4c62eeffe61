/* SPDX-License-Identifier: MIT */
/* From a GPU address to the guest's memory. There is no TLB, so a missing flush goes unseen. */
#include "sim/device/device.h"

#define PAGE_SHIFT 12
#define LEVEL_BITS 9
#define APERTURE_SHIFT 24
#define ADDRESS_BITS 48

#define PTE_VALID (UINT64_C(1) << 0)
#define PTE_WRITEABLE (UINT64_C(1) << 6)
#define PDE_IS_PTE (UINT64_C(1) << 54)
#define PTE_ADDRESS UINT64_C(0xfffffffff000)
#define PDE_ADDRESS UINT64_C(0xffffffffffc0)

/* Gives up to `size` bytes, as far as they lie in RAM or in VRAM. */
static void *physical(const struct device *device, uint64_t address, uint64_t size,
		      uint64_t *ret_size) {
	uint64_t in_vram = address - VRAM_PHYSICAL_ADDRESS;

	if (address < RAM_SIZE) {
		*ret_size = MIN(size, RAM_SIZE - address);
		return device->memory + address;
	}
	if (in_vram >= VRAM_SIZE)
		return NULL;
	*ret_size = MIN(size, VRAM_SIZE - in_vram);
	return device->memory + RAM_SIZE + in_vram;
}

/* An entry of the table that `directory_entry` points to, or 0, which is not valid. */
static uint64_t table_entry(const struct device *device, uint64_t directory_entry, uint64_t index) {
	uint64_t size;
	const uint64_t *entry = physical(
		device, (directory_entry & PDE_ADDRESS) + index * sizeof(*entry), 1, &size);

	return entry && directory_entry & PTE_VALID ? *entry : 0;
}

static void *page(const struct device *device, uint64_t entry, unsigned shift, struct access access,
		  uint64_t *ret_size) {
	uint64_t size = UINT64_C(1) << shift, offset = access.address % size;

	if (!(entry & PTE_VALID) || (access.write && !(entry & PTE_WRITEABLE)))
		return NULL;
	return physical(device, (entry & PTE_ADDRESS) + offset, size - offset, ret_size);
}

/* The kernel's address space has two linear apertures and a flat table, the GART. */
static void *translate_system(const struct device *device, struct access access,
			      uint64_t *ret_size) {
	const uint32_t *registers = device->registers;
	uint64_t address = access.address, number = address >> PAGE_SHIFT;
	uint64_t first = qword(&registers[GCVM_CONTEXT0_PAGE_TABLE_START_ADDR]);
	uint64_t agp = (uint64_t)registers[GCMC_VM_AGP_BOT] << APERTURE_SHIFT;

	if (address - VRAM_MC_ADDRESS < VRAM_SIZE)
		return physical(device, address - VRAM_MC_ADDRESS + VRAM_PHYSICAL_ADDRESS,
				UINT64_MAX, ret_size);
	if (address >= agp && address >> APERTURE_SHIFT <= registers[GCMC_VM_AGP_TOP] &&
	    registers[GCMC_VM_AGP_TOP] > 0)
		return physical(device, address - agp, UINT64_MAX, ret_size);
	if (number < first || number > qword(&registers[GCVM_CONTEXT0_PAGE_TABLE_END_ADDR]))
		return NULL;
	return page(device,
		    table_entry(device, qword(&registers[GCVM_CONTEXT_PAGE_TABLE_BASE_ADDR(0)]),
				number - first),
		    PAGE_SHIFT, access, ret_size);
}

void *memory_translate(const struct device *device, struct access access, uint64_t *ret_size) {
	unsigned depth = field(device->registers[GCVM_CONTEXT1_CNTL], 2, 1);
	uint64_t entry;

	access.address %= UINT64_C(1) << ADDRESS_BITS;
	if (access.vmid >= SIM_VMID_COUNT)
		return NULL;
	if (access.vmid == 0)
		return translate_system(device, access, ret_size);

	entry = qword(&device->registers[GCVM_CONTEXT_PAGE_TABLE_BASE_ADDR(access.vmid)]);
	for (unsigned shift = PAGE_SHIFT + LEVEL_BITS * depth;; shift -= LEVEL_BITS) {
		entry = table_entry(device, entry, (access.address >> shift) % (1U << LEVEL_BITS));
		if (shift == PAGE_SHIFT || entry & PDE_IS_PTE)
			return page(device, entry, shift, access, ret_size);
	}
}
