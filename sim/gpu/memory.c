/* SPDX-License-Identifier: MIT */
/* Memory as the GPU sees it: through the page tables of a VMID. */
#include <inttypes.h>
#include <string.h>

#include "sim/gpu/device.h"

#define COPY_STEP 65536

/* Also cuts `*size` down to what is contiguous. NULL after a fault. */
static uint8_t *translate(struct sim_gpu *gpu, unsigned vmid, uint64_t address, bool write,
			  size_t *size, const char *what) {
	uint64_t contiguous = 0;
	uint8_t *data = gpu->host.translate(gpu->host.userdata, vmid, address & ADDRESS_MASK, write,
					    &contiguous);

	if (!data)
		(void)gpu_violate(gpu, SIM_VIOLATION_FAULT,
				  "%s: cannot %s 0x%" PRIx64 ", which VMID %u has not mapped%s",
				  what, write ? "write" : "read", address & ADDRESS_MASK, vmid,
				  write ? " for writing" : "");
	*size = MIN(*size, contiguous);
	return data;
}

int window_read(struct sim_gpu *gpu, struct window *window, uint64_t address, uint32_t *ret) {
	if (address - window->address >= window->size) {
		size_t size = SIZE_MAX;

		window->data = translate(gpu, window->vmid, address, false, &size, window->what);
		if (!window->data)
			return -EIO;
		window->address = address;
		window->size = size;
	}
	memcpy(ret, window->data + (address - window->address), sizeof(*ret));
	return 0;
}

int gpu_read(struct sim_gpu *gpu, unsigned vmid, uint64_t address, void *data, size_t size,
	     const char *what) {
	for (size_t done = 0, part = size; done < size; done += part, part = size - done) {
		const uint8_t *from = translate(gpu, vmid, address + done, false, &part, what);

		if (!from)
			return -EIO;
		memcpy((uint8_t *)data + done, from, part);
	}
	return 0;
}

int gpu_write(struct sim_gpu *gpu, unsigned vmid, uint64_t address, const void *data, size_t size,
	      const char *what) {
	for (size_t done = 0, part = size; done < size; done += part, part = size - done) {
		uint8_t *to = translate(gpu, vmid, address + done, true, &part, what);

		if (!to)
			return -EIO;
		memmove(to, (const uint8_t *)data + done, part);
	}
	return 0;
}

int gpu_probe_write(struct sim_gpu *gpu, unsigned vmid, uint64_t address, size_t size,
		    const char *what) {
	for (size_t done = 0, part = size; done < size; done += part, part = size - done)
		if (!translate(gpu, vmid, address + done, true, &part, what))
			return -EIO;
	return 0;
}

static uint64_t untouched(const struct sim_gpu *gpu, unsigned vmid, uint64_t address) {
	return gpu->host.untouched
		       ? gpu->host.untouched(gpu->host.userdata, vmid, address & ADDRESS_MASK)
		       : 0;
}

int gpu_copy(struct sim_gpu *gpu, unsigned vmid, uint64_t to, uint64_t from, size_t size) {
	for (size_t done = 0, part = size; done < size; done += part, part = size - done) {
		const uint8_t *source = translate(gpu, vmid, from + done, false, &part, "DMA_DATA");
		uint8_t *target =
			source ? translate(gpu, vmid, to + done, true, &part, "DMA_DATA") : NULL;
		uint64_t source_zeros, target_zeros;

		if (!target)
			return -EIO;
		source_zeros = untouched(gpu, vmid, from + done);
		target_zeros = source_zeros ? untouched(gpu, vmid, to + done) : 0;
		part = MIN(part, MIN(source_zeros, target_zeros) ?: COPY_STEP);
		if (!target_zeros)
			memmove(target, source, part);
	}
	return 0;
}

int gpu_fill(struct sim_gpu *gpu, unsigned vmid, uint64_t address, uint32_t value, size_t size) {
	uint32_t pattern[1024];

	for (size_t i = 0; i < ELEMENTSOF(pattern); i++)
		pattern[i] = value;
	for (size_t done = 0; done < size; done += sizeof(pattern))
		if (gpu_write(gpu, vmid, address + done, pattern, MIN(size - done, sizeof(pattern)),
			      "DMA_DATA") < 0)
			return -EIO;
	return 0;
}
