/* SPDX-License-Identifier: MIT */
/* Takes each register access to the queue, engines or block instances that it is meant for. */
#include "sim/gpu/device.h"

#define SQG_THREAD_TRACE_CONFIG 0x8c28
#define COMPUTE_THREAD_TRACE_ENABLE 0xb878
#define PERFORMANCE_BASE 0x34000 /* from here on, writes leave no token */

static bool is_shader_register(uint32_t reg) {
	return reg >= SHADER_BASE && reg < SHADER_END;
}

static bool is_context_register(uint32_t reg) {
	return reg >= CONTEXT_BASE && reg < USER_CONFIG_BASE;
}

/*
 * From GFX10 the graphics ring drops a write that repeats a register's last value. That loses
 * something if the write is meant for another bank.
 */
static bool filter_loses(struct sim_gpu *gpu, const struct queue *queue, uint32_t reg,
			 uint32_t value, enum access access) {
	struct filter_entry *entry, last;
	enum sim_gfx gfx = gpu->chip.gfx;

	if (gfx < SIM_GFX10 || queue->ip != SIM_IP_GFX || reg < USER_CONFIG_BASE)
		return false;
	entry = &gpu->filter[(reg - USER_CONFIG_BASE) / 4];
	last = *entry;
	*entry = (struct filter_entry){gpu->n_jobs, value, gpu_get(gpu, GRBM_GFX_INDEX)};

	if (access != ACCESS_FILTERED || last.job != entry->job || last.value != value)
		return false;
	return last.grbm != entry->grbm &&
	       (sqtt_register_at(gfx, reg) != SQTT_NONE || spm_register_is_banked(gfx, reg));
}

static int write_queue_register(struct sim_gpu *gpu, struct queue *queue, uint32_t reg,
				uint32_t value) {
	if (is_shader_register(reg))
		queue->shader[(reg - SHADER_BASE) / 4] = value;
	else
		queue->context[(reg - CONTEXT_BASE) / 4] = value;
	sqtt_log_register(gpu, queue, reg, value);

	if (reg != COMPUTE_THREAD_TRACE_ENABLE || queue->ip != SIM_IP_COMPUTE)
		return 0;
	if (bit(value, 0))
		return sqtt_start(gpu, queue);
	if (gpu->sqtt.starter && gpu->sqtt.starter->ip == SIM_IP_COMPUTE &&
	    queue->vmid == gpu->sqtt.owner)
		sqtt_stop(gpu, queue->clock);
	return 0;
}

static int check_access(struct sim_gpu *gpu, uint32_t reg, enum access access) {
	if (reg >= REGISTERS_END)
		return gpu_violate(gpu, SIM_VIOLATION_HANG, "there is no register 0x%x", reg);
	if ((reg == SQG_THREAD_TRACE_CONFIG && gpu->chip.gfx == SIM_GFX12) ||
	    (reg < SHADER_BASE && access != ACCESS_PRIVILEGED))
		return gpu_violate(gpu, SIM_VIOLATION_HANG,
				   "a command buffer touched the privileged register 0x%x", reg);
	return 0;
}

int register_write(struct sim_gpu *gpu, struct queue *queue, uint32_t reg, uint32_t value,
		   enum access access) {
	enum sqtt_register trace_register;

	if (is_shader_register(reg) || is_context_register(reg))
		return write_queue_register(gpu, queue, reg, value);
	if (check_access(gpu, reg, access) < 0)
		return -EIO;
	if (filter_loses(gpu, queue, reg, value, access)) {
		(void)gpu_violate(gpu, SIM_VIOLATION_NOTHING,
				  "a repeated write of 0x%x to register 0x%x was dropped, for lack "
				  "of the filter-CAM bit",
				  value, reg);
		return 0;
	}

	trace_register = sqtt_register_at(gpu->chip.gfx, reg);
	if (trace_register != SQTT_NONE) {
		for (unsigned engine = 0; engine < SIM_MAX_ENGINES; engine++)
			if (gpu_selects_engine(gpu, engine) &&
			    sqtt_write(gpu, queue, engine, trace_register, value) < 0)
				return -EIO;
		return 0;
	}
	gpu->registers[reg / 4] = value;
	if (reg >= PERFORMANCE_BASE)
		spm_write(gpu, queue, reg, value);
	else if (reg >= USER_CONFIG_BASE)
		sqtt_log_register(gpu, queue, reg, value);
	return 0;
}

int register_read(struct sim_gpu *gpu, struct queue *queue, uint32_t reg, uint32_t *ret) {
	enum sqtt_register trace_register = sqtt_register_at(gpu->chip.gfx, reg);

	if (check_access(gpu, reg, ACCESS_PRIVILEGED) < 0)
		return -EIO;
	if (trace_register == SQTT_NONE) {
		*ret = is_shader_register(reg) || is_context_register(reg) ? queue_get(queue, reg)
									   : gpu_get(gpu, reg);
		return 0;
	}
	for (unsigned engine = 0; engine < SIM_MAX_ENGINES; engine++)
		if (gpu_selects_engine(gpu, engine)) {
			*ret = sqtt_read(gpu, queue->clock, engine, trace_register);
			return 0;
		}
	return gpu_violate(gpu, SIM_VIOLATION_HANG,
			   "register 0x%x was read from engine %u, which is absent or fused off",
			   reg, bits(gpu_get(gpu, GRBM_GFX_INDEX), SE_INDEX));
}
