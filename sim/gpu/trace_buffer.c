/* SPDX-License-Identifier: MIT */
#include "sim/gpu/trace_buffer.h"

#include <stdlib.h>
#include <string.h>

#include "sim/gpu/device.h"

#define ACCESS_NAME "the thread trace"

struct run_header {
	uint64_t offset;
	uint32_t size;
	bool is_filler;
};

uint64_t trace_buffer_room(const struct sim_gpu *gpu, const struct trace_buffer *buffer) {
	/* From GFX10 the last line is never used, and the trace simply ends there. */
	uint64_t limit = buffer->size - (gpu->chip.gfx >= SIM_GFX10 ? TRACE_LINE : 0);

	return limit - MIN(buffer->written, limit);
}

static int defer(struct sim_gpu *gpu, struct trace_buffer *buffer, const void *data, size_t size) {
	const struct run_header header = {buffer->written, size, !data};
	size_t end = buffer->backlog_size + sizeof(header) + (data ? size : 0);

	if (gpu_probe_write(gpu, buffer->vmid, buffer->base + header.offset, size, ACCESS_NAME) < 0)
		return -EIO;
	if (end > buffer->backlog_capacity) {
		uint8_t *backlog = realloc(buffer->backlog, end * 2);

		if (!backlog)
			return gpu_out_of_memory(gpu);
		buffer->backlog = backlog;
		buffer->backlog_capacity = end * 2;
	}
	memcpy(buffer->backlog + buffer->backlog_size, &header, sizeof(header));
	if (data)
		memcpy(buffer->backlog + end - size, data, size);
	buffer->backlog_size = end;
	return 0;
}

static int store(struct sim_gpu *gpu, const struct trace_buffer *buffer, uint64_t offset,
		 const void *data, size_t size) {
	return gpu_write(gpu, buffer->vmid, buffer->base + offset, data, size, ACCESS_NAME);
}

void trace_buffer_append(struct sim_gpu *gpu, struct trace_buffer *buffer, const void *data,
			 size_t size) {
	size_t fits = MIN(size, trace_buffer_room(gpu, buffer));
	int r;

	buffer->produced += size;
	if (fits < size)
		buffer->full = true;
	if (buffer->write_failed || fits == 0)
		return;
	if (data && buffer->backlog_size == 0)
		r = store(gpu, buffer, buffer->written, data, fits);
	else
		r = defer(gpu, buffer, data, fits);
	if (r < 0)
		buffer->write_failed = true;
	else
		buffer->written += fits;
}

static int store_filler(struct sim_gpu *gpu, const struct trace_buffer *buffer, uint64_t offset,
			size_t size) {
	for (uint64_t end = offset + size, part; offset < end; offset += part) {
		part = MIN(end - offset, FILLER_BYTES - offset % FILLER_BYTES);
		if (store(gpu, buffer, offset, buffer->filler + offset % FILLER_BYTES, part) < 0)
			return -EIO;
	}
	return 0;
}

void trace_buffer_flush(struct sim_gpu *gpu, struct trace_buffer *buffer) {
	for (size_t at = 0; at < buffer->backlog_size && !buffer->write_failed;) {
		struct run_header run;
		int r;

		memcpy(&run, buffer->backlog + at, sizeof(run));
		at += sizeof(run);
		if (run.is_filler) {
			r = store_filler(gpu, buffer, run.offset, run.size);
		} else {
			r = store(gpu, buffer, run.offset, buffer->backlog + at, run.size);
			at += run.size;
		}
		buffer->write_failed = r < 0;
	}
	trace_buffer_done(buffer);
}

void trace_buffer_done(struct trace_buffer *buffer) {
	free(buffer->backlog);
	buffer->backlog = NULL;
	buffer->backlog_size = buffer->backlog_capacity = 0;
}
