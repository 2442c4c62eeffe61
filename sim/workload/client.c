/* SPDX-License-Identifier: MIT */
#include "sim/workload/client.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "sim/workload/kernel.h"

#define ARENA_SIZE (256 << 10)
#define DATA_SIZE (1 << 20)
#define COMMANDS_SIZE (32 << 10)
#define SHADER_ALIGNMENT 256
#define FIRST_SHADER_OFFSET 0x1000

_Static_assert(sizeof(struct commands) <= COMMANDS_SIZE, "the commands must fit their buffer");

void check(int result, const char *action) {
	if (result < 0)
		errx(EXIT_FAILURE, "cannot %s: %s", action, strerror(-result));
}

long long now_ns(void) {
	struct timespec now;

	(void)clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

void sleep_ms(double milliseconds) {
	long long ns = (long long)(milliseconds * 1e6);

	(void)nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

static void open_device(struct client *client, const char *path,
			struct workload_settings *settings) {
	struct drm_amdgpu_info_hw_ip ip = {0};
	struct amdgpu_gpu_info info;
	uint32_t major, minor;
	const char *name;
	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		err(EXIT_FAILURE, "cannot open %s", path);
	check(amdgpu_device_initialize(fd, &major, &minor, &client->device), "use the GPU");
	(void)close(fd);

	/* The shaders have no real descriptors, and would hang real hardware. */
	name = amdgpu_get_marketing_name(client->device);
	if (!name || !strstr(name, "simulated"))
		errx(EXIT_FAILURE, "%s is no simulated GPU; run this inside sqttd-sim", path);

	check(amdgpu_query_gpu_info(client->device, &info), "query the GPU");
	check(amdgpu_query_hw_ip_info(client->device, AMDGPU_HW_IP_GFX, 0, &ip), "query the GPU");
	check(amdgpu_cs_ctx_create(client->device, &client->context), "create a context");
	client->ticks_per_ms = info.gpu_counter_freq;
	major = ip.hw_ip_version_major;
	settings->generation = major <= 8 ? GFX8 : major >= 12 ? GFX12 : major - 8;
	settings->compute_units = info.cu_active_number ?: 1;
}

/* Addresses are in the upper half if there is one, with shaders in its first 4 GiB, as in Mesa. */
static struct buffer *allocate(struct client *client, unsigned index, uint64_t size) {
	struct buffer *buffer = &client->buffers[index];
	struct amdgpu_bo_alloc_request request = {
		.alloc_size = size,
		.phys_alignment = 4096,
		.preferred_heap =
			index == COMMANDS ? AMDGPU_GEM_DOMAIN_GTT : AMDGPU_GEM_DOMAIN_VRAM,
		.flags = index == DATA ? AMDGPU_GEM_CREATE_NO_CPU_ACCESS
				       : AMDGPU_GEM_CREATE_CPU_ACCESS_REQUIRED,
	};
	uint64_t range = AMDGPU_VA_RANGE_HIGH | (index == SHADERS ? AMDGPU_VA_RANGE_32_BIT : 0);

	check(amdgpu_bo_alloc(client->device, &request, &buffer->bo), "allocate a buffer");
	check(amdgpu_va_range_alloc(client->device, amdgpu_gpu_va_range_general, size, 4096, 0,
				    &buffer->address, &buffer->range, range),
	      "allocate addresses");
	check(amdgpu_bo_va_op(buffer->bo, 0, size, buffer->address, 0, AMDGPU_VA_OP_MAP),
	      "map a buffer");
	check(amdgpu_bo_export(buffer->bo, amdgpu_bo_handle_type_kms,
			       &client->list[index].bo_handle),
	      "name a buffer");
	if (index != DATA)
		check(amdgpu_bo_cpu_map(buffer->bo, &buffer->data), "map a buffer for the CPU");
	return buffer;
}

static void upload(struct client *client, struct workload_settings *settings) {
	struct buffer *arena = allocate(client, SHADERS, ARENA_SIZE);
	size_t offset = FIRST_SHADER_OFFSET;

	allocate(client, COMMANDS, COMMANDS_SIZE);
	for (enum shader shader = 0; shader < SHADER_COUNT; shader++) {
		uint32_t *code = (uint32_t *)arena->data + offset / sizeof(*code);
		size_t size = shader_assemble(shader, settings->generation, code) * sizeof(*code);

		settings->shaders[shader] = arena->address + offset;
		offset += (size / SHADER_ALIGNMENT + 1) * SHADER_ALIGNMENT;
	}
	if (client->kernel) {
		settings->light_vgprs =
			kernel_load(client->kernel, settings->generation,
				    (uint32_t *)arena->data + offset / 4, ARENA_SIZE - offset);
		settings->shaders[SHADER_LIGHT] = settings->shaders[SHADER_LIGHT_SLOWER] =
			arena->address + offset;
	}
	settings->data = allocate(client, DATA, DATA_SIZE)->address;
}

struct amdgpu_cs_fence client_submit(struct client *client, size_t index) {
	const struct job *job = &client->commands.jobs[index];
	struct drm_amdgpu_cs_chunk_ib ib = {
		.va_start = client->buffers[COMMANDS].address + index * sizeof(job->packets),
		.ib_bytes = job->dwords * sizeof(uint32_t),
		.ip_type = job->compute_queue ? AMDGPU_HW_IP_COMPUTE : AMDGPU_HW_IP_GFX,
	};
	struct drm_amdgpu_bo_list_in list = {
		.operation = ~0U,
		.list_handle = ~0U,
		.bo_number = BUFFER_COUNT,
		.bo_info_size = sizeof(client->list[0]),
		.bo_info_ptr = (uintptr_t)client->list,
	};
	struct drm_amdgpu_cs_chunk_sem dependency = {client->dependency};
	struct drm_amdgpu_cs_chunk chunks[] = {
		{AMDGPU_CHUNK_ID_IB, sizeof(ib) / 4, (uintptr_t)&ib},
		{AMDGPU_CHUNK_ID_BO_HANDLES, sizeof(list) / 4, (uintptr_t)&list},
		{AMDGPU_CHUNK_ID_SYNCOBJ_IN, sizeof(dependency) / 4, (uintptr_t)&dependency},
	};
	struct amdgpu_cs_fence fence = {.context = client->context, .ip_type = ib.ip_type};

	memcpy((uint32_t *)client->buffers[COMMANDS].data + index * JOB_MAX_DWORDS, job->packets,
	       job->dwords * sizeof(uint32_t));
	client->dependency = 0;
	check(amdgpu_cs_submit_raw2(client->device, client->context, 0,
				    2 + (dependency.handle != 0), chunks, &fence.fence),
	      "submit");
	return fence;
}

void client_open(struct client *client, const char *path, struct workload_settings *settings) {
	open_device(client, path, settings);
	upload(client, settings);
}

void client_wait(struct amdgpu_cs_fence *fence) {
	uint32_t signalled;

	check(amdgpu_cs_query_fence_status(fence, AMDGPU_TIMEOUT_INFINITE, 0, &signalled),
	      "wait for the GPU");
}
