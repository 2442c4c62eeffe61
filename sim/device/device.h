/* SPDX-License-Identifier: MIT */
/*
 * A Van Gogh as Linux's amdgpu sees it on the PCI bus, with sim/gpu behind its rings. Registers are
 * plain storage, except where a block's file says otherwise. Everything that comes from the guest
 * is checked before it is used as an index or an address.
 */
#pragma once

#include "sim/device/registers.h"
#include "sim/gpu/gpu.h"
#include "sim/util.h"

/* The guest's memory is its RAM from address 0, followed by VRAM. On an APU the driver reaches VRAM
 * as physical memory, so it needs no BAR, which would cost a round trip for each access. */
#define RAM_SIZE (UINT64_C(2) << 30)
#define VRAM_SIZE (UINT64_C(1) << 30)
#define VRAM_PHYSICAL_ADDRESS (UINT64_C(4) << 30)
#define VRAM_MC_ADDRESS UINT64_C(0xf400000000)

#define PCI_CONFIG_SIZE 256
#define MAX_RINGS 32
#define MAX_IBS 256

enum ring_kind {
	RING_UNUSED,
	RING_GFX,
	RING_COMPUTE,
	RING_KIQ,
	RING_SDMA,
};

struct ring {
	enum ring_kind kind;
	/* Its number among the rings of its kind, and the one by which interrupts name it. */
	unsigned index, interrupt_id;
	uint32_t doorbell;
	uint64_t address, rptr_address, mqd_address;
	/* These count dwords. */
	uint32_t size, rptr, wptr;

	/* The indirect buffers that have been read, and run as one job at the next fence. */
	struct sim_ib ibs[MAX_IBS];
	size_t n_ibs;
	unsigned vmid;
	uint64_t busy_until_ns;
	/* It hangs or is unmapped, and runs nothing until it is set up again. */
	bool stopped;
};

struct device {
	uint8_t *memory;
	uint8_t config[PCI_CONFIG_SIZE], config_writable[PCI_CONFIG_SIZE];
	uint32_t registers[REGISTER_COUNT];
	struct ring rings[MAX_RINGS];
	uint64_t smu_table_address;
	/* QEMU's qtest socket, through which interrupts are written. */
	int qtest;

	struct sim_chip chip;
	struct sim_gpu *gpu;
	/* The last access for which sim/gpu got no translation. */
	struct access {
		unsigned vmid;
		uint64_t address;
		bool write;
	} miss;
};

/* Bits `high` down to `low`, both included. */
static inline uint32_t field(uint32_t value, unsigned high, unsigned low) {
	return (value >> low) & (UINT32_MAX >> (31 - high + low));
}

/* Two dwords, the low one first. */
static inline uint64_t qword(const uint32_t *dwords) {
	return dwords[0] | (uint64_t)dwords[1] << 32;
}

/* Reports what would have gone wrong on real hardware. */
#define violation(text, ...) ((void)say(0, "violation: " text, __VA_ARGS__))

/* pci.c */
enum pci_bar {
	BAR_DOORBELLS = 2,
	BAR_REGISTERS = 5,
};

void pci_init(struct device *device);
uint32_t pci_config_read(const struct device *device, uint32_t offset, uint32_t size);
void pci_config_write(struct device *device, uint32_t offset, uint32_t size, uint32_t value);
/* Whether a bus address lies in that BAR. */
bool pci_bar_offset(const struct device *device, enum pci_bar bar, uint64_t address, uint32_t *ret);
void pci_send_msi(const struct device *device);

/* memory.c: Translates as sim_gpu_host.translate() does. VMID 0 is the kernel's. */
void *memory_translate(const struct device *device, struct access access, uint64_t *ret_size);

/* ih.c */
struct interrupt {
	uint8_t client, source, ring, vmid;
	uint32_t data[2];
};

void ih_raise(struct device *device, struct interrupt interrupt);

/* gmc.c: An access to an unmapped page raises a fault. It then reads zeros and writes nothing. */
void gmc_init(struct device *device);
void gmc_register_written(struct device *device, uint32_t offset, uint32_t before);
void gmc_raise_fault(struct device *device, struct access access);
/* Cuts `*size` down to what is contiguous. Gives NULL after a fault. */
void *gmc_access(struct device *device, struct access access, uint64_t *size);
void gmc_read(struct device *device, unsigned vmid, uint64_t address, void *data, uint64_t size);
void gmc_write(struct device *device, unsigned vmid, uint64_t address, const void *data,
	       uint64_t size);
uint32_t gmc_read_dword(struct device *device, unsigned vmid, uint64_t address);

/* ring.c */
void ring_add(struct device *device, const struct ring *settings);
/* NULL if no ring has that doorbell. */
struct ring *ring_find(struct device *device, uint32_t doorbell);
void ring_doorbell(struct device *device, uint32_t doorbell, uint64_t value);
/* The dword that lies `index` dwords past the read pointer. */
uint32_t ring_peek(struct device *device, const struct ring *ring, uint32_t index);
/* The comparison of WAIT_REG_MEM and POLL_REGMEM. */
bool ring_condition_holds(unsigned function, uint32_t value, uint32_t reference);

/* psp.c */
void psp_init(struct device *device);
void psp_register_written(struct device *device, uint32_t offset, uint32_t before);

/* smu.c */
void smu_init(struct device *device);
void smu_register_written(struct device *device, uint32_t offset, uint32_t before);

/* gc.c */
#define HQD_DWORDS (CP_HQD_PQ_CONTROL - CP_MQD_BASE_ADDR + 1)

void gc_init(struct device *device);
void gc_register_written(struct device *device, uint32_t offset, uint32_t before);
/* `hqd` has the registers from CP_MQD_BASE_ADDR on. */
void gc_add_compute_ring(struct device *device, enum ring_kind kind,
			 const uint32_t hqd[static HQD_DWORDS], unsigned interrupt_id);

/* mmio.c: Registers past the BAR read 0. */
void mmio_init(struct device *device);
uint32_t mmio_read(struct device *device, uint32_t offset);
void mmio_write(struct device *device, uint32_t offset, uint32_t value);

/* cp.c, sdma.c: Each runs the ring's next packet, and gives its length, or 0 if it has to wait. */
uint32_t cp_run_packet(struct device *device, struct ring *ring);
uint32_t sdma_run_packet(struct device *device, struct ring *ring);

/* qemu.c: Answers one message. -EPIPE once QEMU has ended. */
int qemu_serve(struct device *device, int connection);
