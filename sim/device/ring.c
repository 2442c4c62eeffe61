/* SPDX-License-Identifier: MIT */
/* The kernel's rings, whichever engine reads them. Each is known by its doorbell. */
#include "sim/device/device.h"

void ring_add(struct device *device, const struct ring *settings) {
	unsigned index = 0;

	for (struct ring *ring = device->rings; ring < device->rings + MAX_RINGS; ring++) {
		if (ring->kind == RING_UNUSED || ring->doorbell == settings->doorbell) {
			*ring = *settings;
			ring->index = index;
			ring->stopped = ring->size == 0;
			return;
		}
		index += ring->kind == settings->kind;
	}
	violation("the driver set up more than %d rings", MAX_RINGS);
}

struct ring *ring_find(struct device *device, uint32_t doorbell) {
	for (struct ring *ring = device->rings; ring < device->rings + MAX_RINGS; ring++)
		if (ring->size > 0 && ring->doorbell == doorbell)
			return ring;
	return NULL;
}

void ring_doorbell(struct device *device, uint32_t doorbell, uint64_t value) {
	struct ring *ring = ring_find(device, doorbell);

	/* SDMA's pointers count bytes. */
	if (ring)
		ring->wptr = (ring->kind == RING_SDMA ? value / 4 : value) % ring->size;
}

uint32_t ring_peek(struct device *device, const struct ring *ring, uint32_t index) {
	return gmc_read_dword(device, 0,
			      ring->address + (ring->rptr + index) % ring->size * sizeof(uint32_t));
}

bool ring_condition_holds(unsigned function, uint32_t value, uint32_t reference) {
	const bool results[] = {true, value<reference, value <= reference, value == reference,
					    value != reference, value >= reference, value>
					      reference};

	return function < ELEMENTSOF(results) && results[function];
}
