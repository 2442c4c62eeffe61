/* SPDX-License-Identifier: MIT */
#include <fcntl.h>

#include "common/util/units.h"
#include "rgp/classic.h"
#include "rgp/write.h"

#define FORMAT_MAJOR 1
#define FORMAT_MINOR 6

#define PUT(sink, record) rgp_sink_put(sink, &(record), sizeof(record))

/* Returns the chunk's offset, for end_chunk(), which fills in the size. */
static uint64_t begin_chunk(struct rgp_sink *sink, enum chunk_type type, size_t ordinal,
			    uint16_t major, uint16_t minor) {
	struct chunk_header header = {
		.type = type, .ordinal = ordinal, .major = major, .minor = minor};
	uint64_t offset = sink->size;

	PUT(sink, header);
	return offset;
}

static void patch_u32(struct rgp_sink *sink, uint64_t offset, uint32_t value) {
	rgp_sink_patch(sink, offset, &value, sizeof(value));
}

static void end_chunk(struct rgp_sink *sink, uint64_t chunk) {
	patch_u32(sink, chunk + offsetof(struct chunk_header, size), sink->size - chunk);
}

static void copy_text(char *field, size_t width, const char *text) {
	memcpy(field, text, strnlen(text, width - 1));
}

static void write_cpu(struct rgp_sink *sink, const struct rgp_cpu *cpu) {
	uint64_t chunk = begin_chunk(sink, CHUNK_CPU, 0, 0, 0);
	struct classic_cpu record = {
		.timestamp_hz = cpu->timestamp_hz,
		.mhz = cpu->mhz,
		.logical_cores = cpu->logical_cores,
		.physical_cores = cpu->physical_cores,
		.ram_mib = cpu->ram_mib,
	};

	copy_text(record.vendor, sizeof(record.vendor), cpu->vendor);
	copy_text(record.model, sizeof(record.model), cpu->model);
	PUT(sink, record);
	end_chunk(sink, chunk);
}

static void write_asic(struct rgp_sink *sink, const struct rgp_asic *asic) {
	uint64_t chunk = begin_chunk(sink, CHUNK_ASIC, 0, 0, 5);
	uint8_t record[CLASSIC_ASIC_SIZE];

	rgp_asic_pack(asic, record);
	PUT(sink, record);
	end_chunk(sink, chunk);
}

static void write_api(struct rgp_sink *sink, const struct rgp_api *api) {
	uint64_t chunk = begin_chunk(sink, CHUNK_API, 0, 0, 2);
	struct classic_api record = {
		.type = api->present ? api->type : RGP_API_VULKAN,
		.major = api->major,
		.minor = api->minor,
		.instruction_mode = api->instruction_mode,
		.instruction_filter = api->instruction_filter,
	};

	PUT(sink, record);
	end_chunk(sink, chunk);
}

static uint64_t begin_table(struct rgp_sink *sink, enum chunk_type type, uint16_t major,
			    size_t record_size, size_t count) {
	uint64_t chunk = begin_chunk(sink, type, 0, major, 0);
	struct classic_table table = {.offset = chunk, .size = record_size, .count = count};

	PUT(sink, table);
	return chunk;
}

static void write_code_objects(struct rgp_sink *sink, const struct rgp_capture *capture) {
	uint64_t chunk = begin_table(sink, CHUNK_CODE_OBJECTS, 0, 0, capture->n_code_objects);

	for (size_t i = 0; i < capture->n_code_objects; i++) {
		const struct rgp_code_object *object = &capture->code_objects[i];
		uint32_t size = ALIGN_UP(object->size, 4), zero = 0;

		PUT(sink, size);
		rgp_sink_put(sink, object->data, object->size);
		rgp_sink_put(sink, &zero, -object->size % 4);
	}
	patch_u32(sink, chunk + sizeof(struct chunk_header) + offsetof(struct classic_table, size),
		  sink->size - chunk);
	end_chunk(sink, chunk);
}

static void write_loader_events(struct rgp_sink *sink, const struct rgp_capture *capture) {
	uint64_t chunk = begin_table(sink, CHUNK_LOADER_EVENTS, 1,
				     sizeof(struct classic_loader_event), capture->n_loader_events);

	for (size_t i = 0; i < capture->n_loader_events; i++) {
		const struct rgp_loader_event *event = &capture->loader_events[i];
		struct classic_loader_event record = {
			.unload = event->unload,
			.address = event->address,
			.hash = event->hash,
			.cpu_time = event->cpu_time,
		};

		PUT(sink, record);
	}
	end_chunk(sink, chunk);
}

static void write_correlations(struct rgp_sink *sink, const struct rgp_capture *capture) {
	uint64_t chunk = begin_table(sink, CHUNK_CORRELATIONS, 0,
				     sizeof(struct classic_correlation), capture->n_correlations);

	for (size_t i = 0; i < capture->n_correlations; i++) {
		const struct rgp_correlation *correlation = &capture->correlations[i];
		struct classic_correlation record = {correlation->api_hash, correlation->hash};

		copy_text(record.name, sizeof(record.name), correlation->name);
		PUT(sink, record);
	}
	end_chunk(sink, chunk);
}

static void write_queue_timings(struct rgp_sink *sink, const struct rgp_capture *capture) {
	uint64_t chunk = begin_chunk(sink, CHUNK_QUEUE_TIMINGS, 0, 1, 1);
	struct classic_timings table = {
		.n_queues = capture->n_queues,
		.queues_size = capture->n_queues * sizeof(struct classic_queue),
		.n_events = capture->n_queue_events,
		.events_size = capture->n_queue_events * sizeof(struct classic_queue_event),
	};

	PUT(sink, table);
	for (size_t i = 0; i < capture->n_queues; i++) {
		const struct rgp_queue *queue = &capture->queues[i];
		struct classic_queue record = {queue->handle, queue->context, queue->type,
					       queue->engine};

		PUT(sink, record);
	}
	for (size_t i = 0; i < capture->n_queue_events; i++) {
		const struct rgp_queue_event *event = &capture->queue_events[i];
		struct classic_queue_event record = {
			.type = event->type,
			.command_buffer = event->command_buffer,
			.frame = event->frame,
			.queue = event->queue,
			.submit_position = event->submit_position,
			.handle = event->handle,
			.cpu_time = event->cpu_time,
			.gpu_start = event->gpu_start,
			.gpu_end = event->gpu_end,
		};

		PUT(sink, record);
	}
	end_chunk(sink, chunk);
}

static void write_calibration(struct rgp_sink *sink, const struct rgp_capture *capture,
			      size_t index) {
	const struct rgp_calibration *calibration = &capture->calibrations[index];
	struct classic_calibration record = {calibration->cpu_time, calibration->gpu_time};
	uint64_t chunk = begin_chunk(sink, CHUNK_CALIBRATION, index, 0, 0);

	PUT(sink, record);
	end_chunk(sink, chunk);
}

static void write_stream(struct rgp_sink *sink, const struct rgp_capture *capture, size_t index,
			 const struct rgp_stream_source *source) {
	const struct rgp_stream *stream = &capture->streams[index];
	struct classic_stream_info info = {
		.engine = stream->engine,
		.token_format = rgp_level_to_token_format(stream->level),
		.marker_version = stream->marker_version,
		.marker_api_version = stream->marker_api_version,
		.unit = stream->unit,
	};
	uint64_t chunk = begin_chunk(sink, CHUNK_STREAM_INFO, index, 0, 2);

	PUT(sink, info);
	end_chunk(sink, chunk);

	chunk = begin_chunk(sink, CHUNK_STREAM, index, 0, 0);
	struct classic_stream record = {.offset = sink->size + sizeof(record)};
	PUT(sink, record);
	if (source)
		source->produce(source->userdata, index, sink);
	else
		rgp_sink_put(sink, stream->data, stream->size);
	record.size = sink->size - record.offset;
	rgp_sink_patch(sink, record.offset - sizeof(record), &record, sizeof(record));
	end_chunk(sink, chunk);
}

static void write_raw_counters(struct rgp_sink *sink, const struct rgp_raw_counters *raw) {
	uint64_t chunk = begin_chunk(sink, CHUNK_RAW_COUNTERS, 0, 2, 0);
	size_t n_samples = raw->samples.count;
	struct classic_raw header = {
		.start = sizeof(struct chunk_header) + sizeof(header),
		.n_samples = n_samples,
		.n_counters = raw->n_counters,
		.descriptor_size = sizeof(struct classic_raw_counter),
		.interval = raw->samples.interval_cycles,
	};
	uint64_t offset = n_samples * sizeof(uint64_t) + raw->n_counters * header.descriptor_size;

	PUT(sink, header);
	rgp_sink_put(sink, raw->samples.times, n_samples * sizeof(uint64_t));
	for (size_t i = 0; i < raw->n_counters; i++) {
		const struct rgp_raw_counter *counter = &raw->counters[i];
		struct classic_raw_counter record = {counter->block, counter->instance,
						     counter->event, offset, counter->value_size};

		PUT(sink, record);
		offset += n_samples * counter->value_size;
	}
	for (size_t i = 0; i < raw->n_counters; i++)
		rgp_sink_put(sink, raw->counters[i].values,
			     n_samples * raw->counters[i].value_size);
	end_chunk(sink, chunk);
}

static void write_series(struct rgp_sink *sink, const struct rgp_series *series, bool has_members,
			 bool has_unit) {
	uint32_t n_members = has_members ? series->n_members : 0;
	struct classic_series record = {
		.name_offset = sizeof(record) + (has_members + has_unit) * sizeof(uint32_t),
		.name_size = strlen(series->name),
		.description_size = strlen(series->description),
	};

	record.size = record.name_offset + record.name_size + record.description_size +
		      n_members * sizeof(uint32_t);
	PUT(sink, record);
	if (has_members)
		PUT(sink, n_members);
	if (has_unit)
		PUT(sink, series->unit);
	rgp_sink_put(sink, series->name, record.name_size);
	rgp_sink_put(sink, series->description, record.description_size);
	rgp_sink_put(sink, series->members, n_members * sizeof(uint32_t));
}

static void write_derived_counters(struct rgp_sink *sink,
				   const struct rgp_derived_counters *derived) {
	uint64_t chunk = begin_chunk(sink, CHUNK_DERIVED_COUNTERS, 0, 0, 0);
	size_t n_samples = derived->samples.count;
	struct classic_derived header = {
		.start = sizeof(struct chunk_header) + sizeof(header),
		.n_samples = n_samples,
		.n_groups = derived->n_groups,
		.n_counters = derived->n_counters,
		.n_components = derived->n_components,
		.interval = derived->samples.interval_cycles,
	};

	PUT(sink, header);
	rgp_sink_put(sink, derived->samples.times, n_samples * sizeof(uint64_t));
	for (size_t i = 0; i < derived->n_groups; i++)
		write_series(sink, &derived->groups[i], true, false);
	for (size_t i = 0; i < derived->n_counters; i++)
		write_series(sink, &derived->counters[i], true, true);
	for (size_t i = 0; i < derived->n_components; i++)
		write_series(sink, &derived->components[i], false, true);
	for (size_t i = 0; i < derived->n_counters; i++)
		rgp_sink_put(sink, derived->counters[i].values, n_samples * sizeof(double));
	for (size_t i = 0; i < derived->n_components; i++)
		rgp_sink_put(sink, derived->components[i].values, n_samples * sizeof(double));
	end_chunk(sink, chunk);
}

static void write_chunks(struct rgp_sink *sink, const struct rgp_capture *capture,
			 const struct rgp_stream_source *source) {
	write_cpu(sink, &capture->cpu);
	write_asic(sink, &capture->asic);
	write_api(sink, &capture->api);
	if (capture->n_code_objects > 0)
		write_code_objects(sink, capture);
	if (capture->n_loader_events > 0)
		write_loader_events(sink, capture);
	if (capture->n_correlations > 0)
		write_correlations(sink, capture);
	/* AMD's own writer says that RGP insists on this chunk, even if it is empty. */
	write_queue_timings(sink, capture);
	for (size_t i = 0; i < capture->n_calibrations; i++)
		write_calibration(sink, capture, i);
	for (size_t i = 0; i < capture->n_streams; i++)
		write_stream(sink, capture, i, source);
	if (capture->raw.n_counters > 0)
		write_raw_counters(sink, &capture->raw);
	if (capture->derived.n_counters > 0)
		write_derived_counters(sink, &capture->derived);
	for (size_t i = 0; i < capture->n_chunks; i++)
		if (capture->chunks[i].foreign)
			rgp_sink_put(sink, capture->chunks[i].foreign, capture->chunks[i].size);
}

int rgp_write(int fd, const struct rgp_capture *capture, const struct rgp_stream_source *source,
	      uint64_t *ret_size, struct error *error) {
	_cleanup_(rgp_sink_done) struct rgp_sink sink = {0};
	struct classic_header header = {
		.major = FORMAT_MAJOR,
		.minor = FORMAT_MINOR,
		.flags = capture->flags ?: CLASSIC_DEFAULT_FLAGS,
		.first_chunk = sizeof(header),
	};

	/* Linux would send the sizes and the magic to the end of such a file. */
	int mode = fcntl(fd, F_GETFL);
	if (mode >= 0 && mode & O_APPEND)
		return error_set(error, -EINVAL,
				 "cannot write a capture to a file opened to append");
	if (rgp_sink_init(&sink, fd, RGP_MAX_FILE_SIZE) < 0)
		return error_oom(error);

	memcpy(header.date, capture->date, sizeof(header.date));
	PUT(&sink, header);
	write_chunks(&sink, capture, source);
	(void)rgp_sink_flush(&sink);
	if (!capture->awaits_result)
		patch_u32(&sink, offsetof(struct classic_header, magic), CLASSIC_MAGIC);

	if (sink.failure == -EFBIG)
		return error_set(error, -EFBIG,
				 "cannot write the capture: it is larger than the file may be (the "
				 "format's limit is %s)",
				 format_size(RGP_MAX_FILE_SIZE).text);
	if (sink.failure < 0)
		return error_errno(error, sink.failure, "cannot write the capture");
	if (ret_size)
		*ret_size = sink.size;
	return 0;
}
