/* SPDX-License-Identifier: MIT */
/*
 * An ordinary Vulkan program, for real RADV on the simulator. Each frame is two dispatches and a
 * triangle. It prints "ready" after the first.
 *
 *   --frames N   exit after N frames; each is one submit, unless it presents or has two queues
 *   --groups N   workgroups of the first dispatch (512); the second has 1 more
 *   --pause US   between frames (2000)
 *   --present    present each frame, which is when RADV looks for its trigger
 *   --queues     instead: three command buffers on each of two queues, with ever more workgroups
 */
#include <err.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#include "gather.comp.h"
#include "scale.comp.h"
#include "triangle.frag.h"
#include "triangle.vert.h"

#define SIZE 256
#define FORMAT VK_FORMAT_B8G8R8A8_UNORM
#define MAX_BUFFERS 6

#define CHECK(call)                                                                                \
	do {                                                                                       \
		VkResult result = (call);                                                          \
		if (result < 0)                                                                    \
			errx(EXIT_FAILURE, "line %d: Vulkan error %d", __LINE__, result);          \
	} while (0)
#define INFO(type, tag, ...) (&(type){.sType = VK_STRUCTURE_TYPE_##tag, __VA_ARGS__})

static struct {
	unsigned long frames, groups, pause;
	bool present, queues;
} options = {.frames = -1, .groups = 512, .pause = 2000};

static VkInstance instance;
static VkDevice device;
static VkQueue queues[2]; /* RADV's first family is for graphics, and its second for compute */
static VkSwapchainKHR swapchain;
static VkPipelineLayout layout;
static VkDescriptorSet descriptors;
static VkPipeline scale, gather, triangle;
static VkImageView target;

static bool has_headless_surface(void) {
	VkExtensionProperties extensions[64];
	uint32_t count = 64;

	CHECK(vkEnumerateInstanceExtensionProperties(NULL, &count, extensions));
	for (uint32_t i = 0; i < count; i++)
		if (strcmp(extensions[i].extensionName, "VK_EXT_headless_surface") == 0)
			return true;
	return false;
}

static void create_swapchain(void) {
	PFN_vkCreateHeadlessSurfaceEXT create =
		(PFN_vkCreateHeadlessSurfaceEXT)vkGetInstanceProcAddr(instance,
								      "vkCreateHeadlessSurfaceEXT");
	VkSurfaceKHR surface;

	CHECK(create(instance,
		     INFO(VkHeadlessSurfaceCreateInfoEXT, HEADLESS_SURFACE_CREATE_INFO_EXT), NULL,
		     &surface));
	CHECK(vkCreateSwapchainKHR(
		device,
		INFO(VkSwapchainCreateInfoKHR, SWAPCHAIN_CREATE_INFO_KHR, .surface = surface,
		     .minImageCount = 4, .imageFormat = FORMAT, .imageExtent = {64, 64},
		     .imageArrayLayers = 1, .imageUsage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
		     .preTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR,
		     .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
		     .presentMode = VK_PRESENT_MODE_FIFO_KHR),
		NULL, &swapchain));
}

static void create_device(void) {
	static const char *const extensions[] = {"VK_EXT_debug_utils", "VK_KHR_surface",
						 "VK_EXT_headless_surface"};
	static const char *const swapchains = "VK_KHR_swapchain";
	static const float priority = 1;
	bool headless = options.present && has_headless_surface();
	VkDeviceQueueCreateInfo families[2];
	VkPhysicalDevice gpu;
	uint32_t count = 1;

	CHECK(vkCreateInstance(INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO,
				    .pApplicationInfo = INFO(VkApplicationInfo, APPLICATION_INFO,
							     .apiVersion = VK_API_VERSION_1_3),
				    .enabledExtensionCount = 2 + headless,
				    .ppEnabledExtensionNames = extensions),
			       NULL, &instance));
	CHECK(vkEnumeratePhysicalDevices(instance, &count, &gpu));
	if (count == 0)
		errx(EXIT_FAILURE, "there is no GPU");
	for (uint32_t i = 0; i < 2; i++)
		families[i] = *INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
				    .queueFamilyIndex = i, .queueCount = 1,
				    .pQueuePriorities = &priority);
	CHECK(vkCreateDevice(gpu,
			     INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO,
				  .pNext = INFO(VkPhysicalDeviceVulkan13Features,
						PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
						.dynamicRendering = VK_TRUE),
				  .queueCreateInfoCount = 1 + options.queues,
				  .pQueueCreateInfos = families,
				  .enabledExtensionCount = options.present,
				  .ppEnabledExtensionNames = &swapchains),
			     NULL, &device));
	for (uint32_t i = 0; i <= options.queues; i++)
		vkGetDeviceQueue(device, i, 0, &queues[i]);
	if (headless)
		create_swapchain();
}

static VkDeviceMemory allocate(const VkMemoryRequirements *needs) {
	VkDeviceMemory memory;

	CHECK(vkAllocateMemory(device,
			       INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO,
				    .allocationSize = needs->size,
				    .memoryTypeIndex = __builtin_ctz(needs->memoryTypeBits)),
			       NULL, &memory));
	return memory;
}

static void create_descriptors(void) {
	const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
	VkDescriptorBufferInfo data = {.range = VK_WHOLE_SIZE};
	VkDescriptorSetLayout set_layout;
	VkMemoryRequirements needs;
	VkDescriptorPool pool;

	CHECK(vkCreateBuffer(device,
			     INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = 4 << 20,
				  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT),
			     NULL, &data.buffer));
	vkGetBufferMemoryRequirements(device, data.buffer, &needs);
	CHECK(vkBindBufferMemory(device, data.buffer, allocate(&needs), 0));
	CHECK(vkCreateDescriptorSetLayout(
		device,
		INFO(VkDescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
		     .bindingCount = 1,
		     .pBindings = &(VkDescriptorSetLayoutBinding){0, type, 1, VK_SHADER_STAGE_ALL}),
		NULL, &set_layout));
	CHECK(vkCreatePipelineLayout(device,
				     INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO,
					  .setLayoutCount = 1, .pSetLayouts = &set_layout),
				     NULL, &layout));
	CHECK(vkCreateDescriptorPool(device,
				     INFO(VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO,
					  .maxSets = 1, .poolSizeCount = 1,
					  .pPoolSizes = &(VkDescriptorPoolSize){type, 1}),
				     NULL, &pool));
	CHECK(vkAllocateDescriptorSets(device,
				       INFO(VkDescriptorSetAllocateInfo,
					    DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool,
					    .descriptorSetCount = 1, .pSetLayouts = &set_layout),
				       &descriptors));
	vkUpdateDescriptorSets(device, 1,
			       INFO(VkWriteDescriptorSet, WRITE_DESCRIPTOR_SET,
				    .dstSet = descriptors, .descriptorCount = 1,
				    .descriptorType = type, .pBufferInfo = &data),
			       0, NULL);
}

static void create_target(void) {
	VkMemoryRequirements needs;
	VkImage image;

	CHECK(vkCreateImage(device,
			    INFO(VkImageCreateInfo, IMAGE_CREATE_INFO,
				 .imageType = VK_IMAGE_TYPE_2D, .format = FORMAT,
				 .extent = {SIZE, SIZE, 1}, .mipLevels = 1, .arrayLayers = 1,
				 .samples = VK_SAMPLE_COUNT_1_BIT, .tiling = VK_IMAGE_TILING_LINEAR,
				 .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT),
			    NULL, &image));
	vkGetImageMemoryRequirements(device, image, &needs);
	CHECK(vkBindImageMemory(device, image, allocate(&needs), 0));
	CHECK(vkCreateImageView(device,
				INFO(VkImageViewCreateInfo, IMAGE_VIEW_CREATE_INFO, .image = image,
				     .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = FORMAT,
				     .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}),
				NULL, &target));
}

static VkPipelineShaderStageCreateInfo create_stage(VkShaderStageFlagBits stage,
						    const uint32_t *code, size_t size) {
	VkShaderModule module;

	CHECK(vkCreateShaderModule(device,
				   INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO,
					.codeSize = size, .pCode = code),
				   NULL, &module));
	return *INFO(VkPipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO,
		     .stage = stage, .module = module, .pName = "main");
}

static VkPipeline create_kernel(const uint32_t *code, size_t size) {
	VkPipeline pipeline;

	CHECK(vkCreateComputePipelines(
		device, VK_NULL_HANDLE, 1,
		INFO(VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO,
		     .stage = create_stage(VK_SHADER_STAGE_COMPUTE_BIT, code, size),
		     .layout = layout),
		NULL, &pipeline));
	return pipeline;
}

static void create_triangle(void) {
	const VkPipelineShaderStageCreateInfo stages[] = {
		create_stage(VK_SHADER_STAGE_VERTEX_BIT, triangle_vert, sizeof(triangle_vert)),
		create_stage(VK_SHADER_STAGE_FRAGMENT_BIT, triangle_frag, sizeof(triangle_frag)),
	};
	const VkGraphicsPipelineCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
		.pNext = INFO(VkPipelineRenderingCreateInfo, PIPELINE_RENDERING_CREATE_INFO,
			      .colorAttachmentCount = 1,
			      .pColorAttachmentFormats = &(VkFormat){FORMAT}),
		.stageCount = 2,
		.pStages = stages,
		.pVertexInputState = INFO(VkPipelineVertexInputStateCreateInfo,
					  PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),
		.pInputAssemblyState = INFO(VkPipelineInputAssemblyStateCreateInfo,
					    PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
					    .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST),
		.pViewportState = INFO(
			VkPipelineViewportStateCreateInfo, PIPELINE_VIEWPORT_STATE_CREATE_INFO,
			.viewportCount = 1, .pViewports = &(VkViewport){0, 0, SIZE, SIZE, 0, 1},
			.scissorCount = 1, .pScissors = &(VkRect2D){{0}, {SIZE, SIZE}}),
		.pRasterizationState =
			INFO(VkPipelineRasterizationStateCreateInfo,
			     PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1),
		.pMultisampleState = INFO(VkPipelineMultisampleStateCreateInfo,
					  PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
					  .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT),
		.pColorBlendState =
			INFO(VkPipelineColorBlendStateCreateInfo,
			     PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1,
			     .pAttachments =
				     &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 0xf}),
		.layout = layout,
	};

	CHECK(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &triangle));
}

static void record_kernels(VkCommandBuffer commands, uint32_t groups) {
	vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1,
				&descriptors, 0, NULL);
	vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, scale);
	vkCmdDispatch(commands, groups, 1, 1);
	vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
			     VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1,
			     INFO(VkMemoryBarrier, MEMORY_BARRIER,
				  .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
				  .dstAccessMask = VK_ACCESS_SHADER_READ_BIT),
			     0, NULL, 0, NULL);
	vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, gather);
	vkCmdDispatch(commands, groups + 1, 1, 1);
}

static void record_triangle(VkCommandBuffer commands) {
	PFN_vkCmdBeginDebugUtilsLabelEXT begin_label =
		(PFN_vkCmdBeginDebugUtilsLabelEXT)vkGetInstanceProcAddr(
			instance, "vkCmdBeginDebugUtilsLabelEXT");
	PFN_vkCmdEndDebugUtilsLabelEXT end_label =
		(PFN_vkCmdEndDebugUtilsLabelEXT)vkGetInstanceProcAddr(instance,
								      "vkCmdEndDebugUtilsLabelEXT");

	begin_label(commands,
		    INFO(VkDebugUtilsLabelEXT, DEBUG_UTILS_LABEL_EXT, .pLabelName = "draw pass"));
	vkCmdBeginRendering(
		commands,
		INFO(VkRenderingInfo, RENDERING_INFO, .renderArea = {{0}, {SIZE, SIZE}},
		     .layerCount = 1, .colorAttachmentCount = 1,
		     .pColorAttachments =
			     INFO(VkRenderingAttachmentInfo, RENDERING_ATTACHMENT_INFO,
				  .imageView = target, .imageLayout = VK_IMAGE_LAYOUT_GENERAL)));
	vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, triangle);
	vkCmdDraw(commands, 3, 1, 0, 0);
	vkCmdEndRendering(commands);
	end_label(commands);
}

/* Even numbers are for the graphics queue, and odd ones for the compute queue. */
static VkCommandBuffer record(uint32_t number) {
	VkCommandBuffer commands;
	VkCommandPool pool;

	CHECK(vkCreateCommandPool(device,
				  INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO,
				       .queueFamilyIndex = number % 2),
				  NULL, &pool));
	CHECK(vkAllocateCommandBuffers(device,
				       INFO(VkCommandBufferAllocateInfo,
					    COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
					    .commandBufferCount = 1),
				       &commands));
	CHECK(vkBeginCommandBuffer(commands,
				   INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO)));
	record_kernels(commands, options.groups + 2UL * number);
	if (!options.queues)
		record_triangle(commands);
	CHECK(vkEndCommandBuffer(commands));
	return commands;
}

/* Mesa 22.3 has no surface without a display, but takes a present of no image as a frame's end. */
static void present(void) {
	uint32_t image = 0;

	if (swapchain)
		CHECK(vkAcquireNextImageKHR(device, swapchain, UINT64_MAX, VK_NULL_HANDLE,
					    VK_NULL_HANDLE, &image));
	CHECK(vkQueuePresentKHR(queues[0],
				INFO(VkPresentInfoKHR, PRESENT_INFO_KHR,
				     .swapchainCount = swapchain != VK_NULL_HANDLE,
				     .pSwapchains = &swapchain, .pImageIndices = &image)));
}

static void parse_options(int argc, char **argv) {
	static const struct option known[] = {
		{"frames", required_argument, NULL, 'f'}, {"groups", required_argument, NULL, 'g'},
		{"pause", required_argument, NULL, 'u'},  {"present", no_argument, NULL, 'p'},
		{"queues", no_argument, NULL, 'q'},       {0},
	};

	for (int option; (option = getopt_long(argc, argv, "", known, NULL)) >= 0;) {
		if (option == 'f')
			options.frames = strtoul(optarg, NULL, 10);
		else if (option == 'g')
			options.groups = strtoul(optarg, NULL, 10);
		else if (option == 'u')
			options.pause = strtoul(optarg, NULL, 10);
		else if (option == 'p')
			options.present = true;
		else if (option == 'q')
			options.queues = true;
		else
			exit(2);
	}
}

int main(int argc, char **argv) {
	VkCommandBuffer buffers[MAX_BUFFERS];
	uint32_t count;

	parse_options(argc, argv);
	create_device();
	create_descriptors();
	create_target();
	scale = create_kernel(scale_comp, sizeof(scale_comp));
	gather = create_kernel(gather_comp, sizeof(gather_comp));
	create_triangle();
	count = options.queues ? MAX_BUFFERS : 1;
	for (uint32_t i = 0; i < count; i++)
		buffers[i] = record(i);

	for (unsigned long frame = 0; frame < options.frames; frame++) {
		for (uint32_t i = 0; i < count; i++)
			CHECK(vkQueueSubmit(queues[i % 2], 1,
					    INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1,
						 .pCommandBuffers = &buffers[i]),
					    VK_NULL_HANDLE));
		CHECK(vkDeviceWaitIdle(device));
		if (options.present)
			present();
		if (frame == 0 && (puts("ready") < 0 || fflush(stdout) != 0))
			err(EXIT_FAILURE, "cannot write");
		(void)usleep(options.pause);
	}
	return EXIT_SUCCESS;
}
