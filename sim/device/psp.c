/* SPDX-License-Identifier: MIT */
/* The security processor. It accepts every command, and so every firmware file. */
#include "sim/device/device.h"

#define BOOT_STATUS MP0_C2PMSG(33)
#define RING_CONTROL MP0_C2PMSG(64)
#define RING_WPTR MP0_C2PMSG(67)
#define RING_ADDRESS MP0_C2PMSG(69)
#define RING_SIZE MP0_C2PMSG(71)
#define READY (1U << 31)

#define RESPONSE_OFFSET 864
#define TRUSTED_MEMORY_SIZE (4 << 20)

/* The kernel's psp_gfx_rb_frame. */
struct frame {
	uint32_t command_address[2], command_size;
	uint32_t fence_address[2], fence_value;
	uint32_t unused[10];
};

/* The start of its psp_gfx_resp. */
struct response {
	uint32_t status, session, firmware_address[2], trusted_memory_size;
};

void psp_init(struct device *device) {
	device->registers[BOOT_STATUS] = READY;
	device->registers[RING_CONTROL] = READY;
}

static void run_frames(struct device *device, uint32_t rptr) {
	const struct response success = {.trusted_memory_size = TRUSTED_MEMORY_SIZE};
	const uint32_t *registers = device->registers;
	uint32_t n_frames = registers[RING_SIZE] / sizeof(struct frame);
	uint32_t dwords = sizeof(struct frame) / sizeof(uint32_t),
		 end = registers[RING_WPTR] / dwords;

	if (end >= n_frames)
		return;
	for (uint32_t i = rptr / dwords % n_frames; i != end; i = (i + 1) % n_frames) {
		struct frame frame;

		gmc_read(device, 0, qword(&registers[RING_ADDRESS]) + i * sizeof(frame), &frame,
			 sizeof(frame));
		gmc_write(device, 0, qword(frame.command_address) + RESPONSE_OFFSET, &success,
			  sizeof(success));
		gmc_write(device, 0, qword(frame.fence_address), &frame.fence_value,
			  sizeof(frame.fence_value));
	}
}

void psp_register_written(struct device *device, uint32_t offset, uint32_t before) {
	if (offset == RING_WPTR)
		run_frames(device, before);
	/* Creating the ring and destroying it both leave it empty. */
	if (offset == RING_CONTROL) {
		device->registers[RING_CONTROL] = READY;
		device->registers[RING_WPTR] = 0;
	}
}
