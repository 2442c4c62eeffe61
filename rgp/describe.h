/* SPDX-License-Identifier: MIT */
#pragma once

/* Fills a new capture with what was measured on this machine, as Mesa would. */

#include "common/chip.h"
#include "rgp/capture.h"
#include "spm/derived.h"

/* The GPU, and Vulkan as the API. A clock that could not be read is 0; the peak then stands in. */
void rgp_describe_chip(struct rgp_capture *capture, const struct chip *chip, uint64_t shader_hz,
		       uint64_t memory_hz);

/* The processor, the memory and the time of day. Reads /proc/cpuinfo if it can. */
void rgp_describe_host(struct rgp_capture *capture);

/* These come after rgp_describe_chip(), point to what they are given, and fail only with -ENOMEM.
 * `unit` is the traced CU, or from GFX10 on the WGP. */
int rgp_describe_stream(struct rgp_capture *capture, unsigned engine, unsigned unit,
			bool has_instructions, const void *data, size_t size);
int rgp_describe_counters(struct rgp_capture *capture, const struct spm_data *data,
			  const struct spm_derived *derived);
