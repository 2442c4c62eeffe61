/* SPDX-License-Identifier: MIT */
/* What every part of the simulated GPU needs: violations, clocks and the registers' values. */
#include "sim/gpu/device.h"

#include <stdarg.h>

#define RLC_PERFMON_CLK_CNTL_GFX8 0x372fc
#define RLC_PERFMON_CLK_CNTL_GFX10 0x37390

int gpu_violate(struct sim_gpu *gpu, enum sim_violation kind, const char *format, ...) {
	char message[SIM_ERROR_SIZE];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	gpu->host.violation(gpu->host.userdata, kind, message);
	return -EIO;
}

int gpu_out_of_memory(struct sim_gpu *gpu) {
	return gpu_violate(gpu, SIM_VIOLATION_NOTHING, "the simulator ran out of memory");
}

static uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator) {
	return value / denominator * numerator + value % denominator * numerator / denominator;
}

uint64_t gpu_cycles(const struct sim_gpu *gpu, uint64_t nanoseconds) {
	return scale(nanoseconds, gpu->chip.sclk_mhz, 1000);
}

uint64_t gpu_nanoseconds(const struct sim_gpu *gpu, uint64_t cycles) {
	return scale(cycles, 1000, gpu->chip.sclk_mhz);
}

uint64_t sim_gpu_timestamp(const struct sim_gpu *gpu, uint64_t now_ns) {
	return scale(now_ns, gpu->chip.dev_info.gpu_counter_freq, 1000000);
}

uint64_t gpu_timestamp(const struct sim_gpu *gpu, uint64_t cycle) {
	return sim_gpu_timestamp(gpu, gpu_nanoseconds(gpu, cycle));
}

uint32_t queue_get(const struct queue *queue, uint32_t reg) {
	return reg < SHADER_END ? queue->shader[(reg - SHADER_BASE) / 4]
				: queue->context[(reg - CONTEXT_BASE) / 4];
}

bool gpu_selects_engine(const struct sim_gpu *gpu, unsigned engine) {
	uint32_t grbm = gpu_get(gpu, GRBM_GFX_INDEX);

	return sim_chip_engine_is_live(&gpu->chip, engine) &&
	       (bit(grbm, SE_BROADCAST) || bits(grbm, SE_INDEX) == engine);
}

/* From GFX11 the power level alone decides. */
bool gpu_perfmon_clock_runs(const struct sim_gpu *gpu) {
	return gpu->chip.gfx >= SIM_GFX11 ||
	       bit(gpu_get(gpu, gpu->chip.gfx >= SIM_GFX10 ? RLC_PERFMON_CLK_CNTL_GFX10
							   : RLC_PERFMON_CLK_CNTL_GFX8),
		   0);
}
