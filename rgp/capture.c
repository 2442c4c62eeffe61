/* SPDX-License-Identifier: MIT */
#include "rgp/capture.h"

#include "common/util/array.h"

struct rgp_capture *rgp_capture_new(void) {
	return calloc(1, sizeof(struct rgp_capture));
}

void rgp_capture_free(struct rgp_capture *capture) {
	if (!capture)
		return;

	free(capture->streams);
	free(capture->code_objects);
	free(capture->loader_events);
	free(capture->correlations);
	free(capture->queues);
	free(capture->queue_events);
	free(capture->calibrations);
	free(capture->raw.counters);
	free(capture->derived.groups);
	free(capture->derived.counters);
	free(capture->derived.components);
	free(capture->chunks);
	free(capture->problems);
	for (size_t i = 0; i < capture->n_kept; i++)
		free(capture->kept[i]);
	free(capture->kept);
	free(capture);
}

void *rgp_capture_keep(struct rgp_capture *capture, void *memory) {
	if (!memory || !ARRAY_GROW(capture->kept, capture->kept_capacity, capture->n_kept + 1)) {
		free(memory);
		return NULL;
	}
	capture->kept[capture->n_kept++] = memory;
	return memory;
}

const char *rgp_api_name(uint32_t type) {
	static const char *const names[] = {
		[RGP_API_D3D12] = "Direct3D 12", [RGP_API_VULKAN] = "Vulkan",
		[RGP_API_GENERIC] = "generic",   [RGP_API_OPENCL] = "OpenCL",
		[RGP_API_HIP] = "HIP",
	};

	return type < ELEMENTSOF(names) ? names[type] : NULL;
}
