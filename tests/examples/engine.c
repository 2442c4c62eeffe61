/* SPDX-License-Identifier: MIT */
/* Makes the sample workload an engine that captures itself into frame.rgp. The linker puts this in
 * its render loop, where it waits for a frame. */
#include <amdgpu.h>
#include <assert.h>
#include <stdlib.h>

#include "contrib/examples/self_capture.h"

typeof(amdgpu_cs_query_fence_status) __real_amdgpu_cs_query_fence_status,
	__wrap_amdgpu_cs_query_fence_status;

int __wrap_amdgpu_cs_query_fence_status(struct amdgpu_cs_fence *fence, uint64_t timeout_ns,
					uint64_t flags, uint32_t *expired) {
	static struct self_capture capture;
	static unsigned frames;
	int r = self_capture_start(&capture, "frame.rgp", "1s");

	assert(r == (frames == 0 ? 0 : -EBUSY));
	frames++;
	if (self_capture_finished(&capture)) {
		printf("%s\n", capture.outcome);
		exit(capture.written ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	return __real_amdgpu_cs_query_fence_status(fence, timeout_ns, flags, expired);
}
