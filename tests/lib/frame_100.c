/* SPDX-License-Identifier: MIT */
/* Linked around the submit of tests/radv/vulkan_app.c, it captures frame 100 into frame.rgp. That
 * frame alone is submitted three times. */
#include <err.h>
#include <sqttd.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#define WANTED 100

typeof(vkQueueSubmit) __real_vkQueueSubmit, __wrap_vkQueueSubmit;

VkResult __wrap_vkQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *submits,
			      VkFence fence) {
	static uint64_t frame;
	VkResult result = VK_SUCCESS;

	if ((frame == 1 && sqttd_arm("instructions duration=10s counters=no", 0) < 0) ||
	    (frame == WANTED && sqttd_begin("frame.rgp", SQTTD_WAIT) < 0))
		errx(EXIT_FAILURE, "%s", sqttd_message());

	sqttd_frame(frame);
	sqttd_push("submit");
	for (int i = 0; i < (frame == WANTED ? 3 : 1) && result == VK_SUCCESS; i++)
		result = __real_vkQueueSubmit(queue, count, submits, fence);
	sqttd_pop();

	if (frame++ == WANTED && sqttd_end(0) < 0)
		errx(EXIT_FAILURE, "%s", sqttd_message());
	return result;
}
