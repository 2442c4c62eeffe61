/* SPDX-License-Identifier: MIT */
#include "sim/kernel/tracepoints.h"

#include "sim/kernel/amdgpu.h"

#define FIRST_EVENT_ID 1500
#define COMMON_SIZE 8
#define KERNEL_POINTER UINT64_C(0xffff888100000000)

#define STRING(name, value)                                                                        \
	{ "__data_loc char[]", name, 0, value }
#define U32(name, value)                                                                           \
	{ "u32", name, 4, value }
#define U64(name, value)                                                                           \
	{ "u64", name, 8, value }
#define FENCE_POINTER                                                                              \
	{ "struct dma_fence *", "fence", 8, VALUE_FENCE_POINTER }

typedef const struct tracepoint_field field_list[TRACEPOINT_MAX_FIELDS];

static field_list old_amdgpu_job = {
	U64("sched_job_id", VALUE_JOB_ID), STRING("timeline", VALUE_RING),
	U32("context", VALUE_CONTEXT),     U32("seqno", VALUE_SEQUENCE),
	STRING("ring", VALUE_RING),        U32("num_ibs", VALUE_IB_COUNT),
};

/* It has room for the fence, which it never fills in. */
static field_list old_amdgpu_submit = {
	U64("sched_job_id", VALUE_JOB_ID),
	STRING("timeline", VALUE_RING),
	U32("context", VALUE_CONTEXT),
	U32("seqno", VALUE_SEQUENCE),
	{"struct dma_fence *", "fence", 8, VALUE_ZERO},
	STRING("ring", VALUE_RING),
	U32("num_ibs", VALUE_IB_COUNT),
};

static field_list amdgpu_job = {
	STRING("timeline", VALUE_RING), U64("context", VALUE_CONTEXT),
	U64("seqno", VALUE_SEQUENCE),   STRING("ring", VALUE_RING),
	U32("num_ibs", VALUE_IB_COUNT),
};

static field_list old_scheduler_job = {
	{"struct drm_sched_entity *", "entity", 8, VALUE_ENTITY_POINTER},
	FENCE_POINTER,
	STRING("name", VALUE_RING),
	U64("id", VALUE_JOB_ID),
	U32("job_count", VALUE_ZERO),
	U32("hw_job_count", VALUE_ZERO),
};

static field_list old_scheduler_done = {FENCE_POINTER};

static field_list scheduler_job = {
	STRING("name", VALUE_RING),          U32("job_count", VALUE_ZERO),
	U32("hw_job_count", VALUE_ZERO),     STRING("dev", VALUE_DEVICE),
	U64("fence_context", VALUE_CONTEXT), U64("fence_seqno", VALUE_SEQUENCE),
	U64("client_id", VALUE_CLIENT),
};

static field_list scheduler_done = {
	U64("fence_context", VALUE_CONTEXT),
	U64("fence_seqno", VALUE_SEQUENCE),
};

static field_list fence = {
	STRING("driver", VALUE_DRIVER),
	STRING("timeline", VALUE_TIMELINE),
	U32("context", VALUE_CONTEXT),
	U32("seqno", VALUE_SEQUENCE),
};

static field_list grab_id = {
	U32("pasid", VALUE_PASID), STRING("ring", VALUE_RING), U32("vmid", VALUE_VMID),
	U32("vm_hub", VALUE_ZERO), U64("pd_addr", VALUE_ZERO), U32("needs_flush", VALUE_ZERO),
};

static field_list move = {
	{"struct amdgpu_bo *", "bo", 8, VALUE_BUFFER_POINTER},
	U64("bo_size", VALUE_BUFFER_SIZE),
	U32("new_placement", VALUE_IN_GTT),
	U32("old_placement", VALUE_IN_VRAM),
};

/* In the order in which they fire. */
const struct tracepoint tracepoints[TRACEPOINT_COUNT] = {
	{"amdgpu", "amdgpu_cs_ioctl", JOB_SUBMITTED, ERA_BEFORE_6_17, old_amdgpu_submit},
	{"amdgpu", "amdgpu_cs_ioctl", JOB_SUBMITTED, ERA_FROM_6_17, amdgpu_job},
	{"gpu_scheduler", "drm_sched_job", JOB_SUBMITTED, ERA_BEFORE_6_17, old_scheduler_job},
	{"gpu_scheduler", "drm_sched_job_queue", JOB_SUBMITTED, ERA_FROM_6_17, scheduler_job},
	{"amdgpu", "amdgpu_vm_grab_id", JOB_STARTED, ERA_ALWAYS, grab_id},
	{"gpu_scheduler", "drm_run_job", JOB_STARTED, ERA_BEFORE_6_17, old_scheduler_job},
	{"gpu_scheduler", "drm_sched_job_run", JOB_STARTED, ERA_FROM_6_17, scheduler_job},
	{"amdgpu", "amdgpu_sched_run_job", JOB_STARTED, ERA_BEFORE_6_17, old_amdgpu_job},
	{"amdgpu", "amdgpu_sched_run_job", JOB_STARTED, ERA_FROM_6_17, amdgpu_job},
	{"gpu_scheduler", "drm_sched_process_job", JOB_DONE, ERA_BEFORE_6_17, old_scheduler_done},
	{"gpu_scheduler", "drm_sched_job_done", JOB_DONE, ERA_FROM_6_17, scheduler_done},
	{"dma_fence", "dma_fence_signaled", JOB_DONE, ERA_ALWAYS, fence},
	{"dma_fence", "dma_fence_signaled", JOB_STARTED, ERA_ALWAYS, fence,
	 .scheduled_fence = true},
	{"amdgpu", "amdgpu_bo_move", BUFFER_EVICTED, ERA_ALWAYS, move},
};

bool tracepoint_exists(const struct tracepoint *tracepoint, const struct kernel *kernel) {
	return tracepoint->era == ERA_ALWAYS ||
	       (tracepoint->era == ERA_FROM_6_17) == kernel_from(kernel, 6, 17);
}

static uint16_t id_of(const struct tracepoint *tracepoint) {
	return FIRST_EVENT_ID + (tracepoint - tracepoints) - tracepoint->scheduled_fence;
}

static size_t size_of(const struct tracepoint_field *field) {
	return field->size > 0 ? field->size : sizeof(uint32_t);
}

char *tracepoint_format(const struct tracepoint *tracepoint) {
	const struct tracepoint_field *field;
	size_t size, offset = COMMON_SIZE;
	char *text;
	FILE *out = must(open_memstream(&text, &size));

	fprintf(out,
		"name: %s\nID: %u\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
		tracepoint->name, id_of(tracepoint));
	for (field = tracepoint->fields; field->name; offset += size_of(field++)) {
		offset = roundup(offset, size_of(field));
		fprintf(out, "\tfield:%s %s;\toffset:%zu;\tsize:%zu;\tsigned:0;\n", field->type,
			field->name, offset, size_of(field));
	}

	fputs("\nprint fmt: \"", out);
	for (field = tracepoint->fields; field->name; field++)
		fprintf(out, "%s%s=%%%s", field == tracepoint->fields ? "" : ", ", field->name,
			field->size == 0   ? "s"
			: field->size == 4 ? "u"
					   : "llu");
	fputs("\"", out);
	for (field = tracepoint->fields; field->name; field++)
		fprintf(out, field->size == 0 ? ", __get_str(%s)" : ", REC->%s", field->name);
	fputs("\n", out);
	fclose(out);
	return text;
}

static const char *text_of(enum tracepoint_value value, const struct job *job) {
	const struct device *device = job->file->device;

	if (value == VALUE_DEVICE)
		return device->pci;
	if (value == VALUE_DRIVER)
		return "drm_sched";
	/* Newer kernels no longer look up the name of a fence that has signalled. */
	if (value == VALUE_TIMELINE && kernel_from(device->kernel, 7, 0))
		return "signaled-timeline";
	return device->rings[job->ring].name;
}

static uint64_t number_of(const struct tracepoint *tracepoint, enum tracepoint_value value,
			  const struct job *job) {
	const uint64_t numbers[VALUE_ZERO + 1] = {
		[VALUE_JOB_ID] = job->id,
		[VALUE_CONTEXT] = job->fence_context - tracepoint->scheduled_fence,
		[VALUE_SEQUENCE] = job->sequence,
		[VALUE_FENCE_POINTER] = KERNEL_POINTER | (uint32_t)(uintptr_t)job->done,
		[VALUE_ENTITY_POINTER] = KERNEL_POINTER | (uint32_t)(uintptr_t)job->entity,
		[VALUE_IB_COUNT] = job->n_ibs,
		[VALUE_CLIENT] = job->file->client_id,
		[VALUE_PASID] = FIRST_PASID + job->file->client_id,
		[VALUE_VMID] = job->vmid,
	};

	return numbers[value];
}

static uint64_t number_of_buffer(enum tracepoint_value value, const struct buffer *buffer) {
	const uint64_t numbers[VALUE_ZERO + 1] = {
		[VALUE_BUFFER_POINTER] = KERNEL_POINTER | (uint32_t)(uintptr_t)buffer,
		[VALUE_BUFFER_SIZE] = buffer->size,
		[VALUE_IN_GTT] = 1,
		[VALUE_IN_VRAM] = 2,
	};

	return numbers[value];
}

size_t tracepoint_record(const struct tracepoint *tracepoint, const struct job *job,
			 const struct buffer *buffer, pid_t thread,
			 uint8_t record[TRACEPOINT_MAX_RECORD]) {
	const struct tracepoint_field *field;
	size_t offset = COMMON_SIZE, end = COMMON_SIZE;
	uint16_t id = id_of(tracepoint);

	memset(record, 0, TRACEPOINT_MAX_RECORD);
	memcpy(record, &id, sizeof(id));
	memcpy(record + 4, &thread, sizeof(thread));
	for (field = tracepoint->fields; field->name; field++)
		end = roundup(end, size_of(field)) + size_of(field);

	for (field = tracepoint->fields; field->name; offset += size_of(field++)) {
		uint64_t value = job ? number_of(tracepoint, field->value, job)
				     : number_of_buffer(field->value, buffer);

		if (job && field->size == 0) {
			const char *text = text_of(field->value, job);
			size_t length = strlen(text) + 1;

			memcpy(record + end, text, length);
			value = length << 16 | end;
			end += length;
		}
		offset = roundup(offset, size_of(field));
		memcpy(record + offset, &value, size_of(field));
	}
	return roundup(end, 4);
}
