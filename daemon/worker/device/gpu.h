/* SPDX-License-Identifier: MIT */
#pragma once

/* The machine's AMD GPUs, and a DRM file of our own for questions about one. */

#include <amdgpu.h>

#include "common/chip.h"
#include "daemon/request.h"
#include "daemon/worker/device/kernel.h"
#include "rgp/capture.h"

#define MAX_GPUS 64

struct gpu_node {
	struct pci_address pci;
	char path[64];
	uint32_t device_id;
};

/* Lists them in the order of their addresses, and gives their number. */
int gpu_list(struct gpu_node ret[static MAX_GPUS], struct error *error);

/* An empty address finds the GPU if there is only one. */
int gpu_find(const struct pci_address *pci, struct gpu_node *ret, struct error *error);

struct gpu {
	struct gpu_node node;
	int fd;
	amdgpu_device_handle device;
	char name[128];
	struct driver_version driver;
	/* `chip.answers` is filled in before the chip is judged. */
	bool answered;
	struct chip chip;
};

#define GPU_NONE ((struct gpu){.fd = -EBADF})

/* FAILURE_UNSUPPORTED for a part that cannot be traced. Close it whatever comes of this. */
int gpu_open(struct gpu *gpu, const struct gpu_node *node, struct error *error);
/* The same in two steps, of which only the first needs privilege. */
int gpu_open_node(struct gpu *gpu, const struct gpu_node *node, struct error *error);
int gpu_identify(struct gpu *gpu, struct error *error);
void gpu_close(struct gpu *gpu);
/* Leaves the file open until the process exits. */
void gpu_abandon(struct gpu *gpu);

/* Another file of the GPU, with an address space of its own. */
int gpu_open_file(const struct gpu_node *node, struct error *error);

/* Opens an attribute of its PCI device. */
int gpu_open_attribute(const struct gpu_node *node, const char *name, int flags);

/* An attribute's text, without the runs of NUL that some have between their sections. */
struct attribute {
	char text[4 * KIB + 1];
};

int gpu_read_attribute(const struct gpu_node *node, const char *name, struct attribute *ret);
int attribute_read(int fd, struct attribute *ret);
/* Writes one line. */
int attribute_write(int fd, const char *format, ...) _printf_(2, 3);

struct gpu_clocks {
	/* 0 where the sensor does not answer. */
	uint32_t shader_mhz, memory_mhz;
};

struct gpu_clocks gpu_read_clocks(const struct gpu *gpu);
int gpu_read_free_memory(const struct gpu *gpu, uint64_t *ret_vram, uint64_t *ret_gtt,
			 struct error *error);
/* Counts those of all processes since boot. */
int gpu_count_evictions(const struct gpu *gpu, uint64_t *ret, struct error *error);

int gpu_calibrate(const struct gpu *gpu, struct rgp_calibration *ret, struct error *error);
/* A GPU timestamp on CLOCK_MONOTONIC. */
uint64_t gpu_time_to_ns(const struct gpu *gpu, const struct rgp_calibration *near, uint64_t ticks);
