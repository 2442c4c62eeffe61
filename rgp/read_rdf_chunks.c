/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "rgp/rdf.h"

/* Most records begin with `gpu`, a key whose meaning depends on the writer. */

struct rdf_stream {
	uint32_t gpu, engine, token_format, marker_version, marker_api_version, unit;
	uint64_t buffer_size;
	uint32_t flags, padding;
};
ON_DISK(rdf_stream, 40);

#define RDF_STREAM_HAS_INSTRUCTIONS 1

struct rdf_loader_event {
	uint32_t gpu, unload;
	uint64_t address;
	struct rgp_hash hash;
	uint64_t cpu_time;
};
ON_DISK(rdf_loader_event, 40);

struct rdf_correlation {
	uint32_t gpu, padding;
	struct classic_correlation record;
};
ON_DISK(rdf_correlation, 96);

struct rdf_queue {
	uint32_t gpu, padding;
	struct classic_queue record;
};
ON_DISK(rdf_queue, 32);

struct rdf_queue_event {
	uint32_t gpu, padding;
	uint64_t queue;
	uint32_t type, command_buffer;
	uint64_t frame;
	uint32_t submit_position, padding2;
	uint64_t handle, cpu_time, gpu_start, gpu_end;
};
ON_DISK(rdf_queue_event, 72);

/* A chunk that the driver failed to produce. */
struct rdf_trace_error {
	char chunk[16];
	uint32_t index;
	int32_t code;
	uint32_t payload;
};
ON_DISK(rdf_trace_error, 28);

#define RDF_ERROR_HAS_TEXT 1

#define RDF_ASIC_IP_VERSION 104

static enum gfx_level level_from_version(unsigned major, unsigned minor) {
	switch (major) {
	case 8:
		return GFX8;
	case 9:
		return GFX9;
	case 10:
		return minor >= 3 ? GFX10_3 : GFX10;
	case 11:
		return minor >= 5 ? GFX11_5 : GFX11;
	case 12:
		return GFX12;
	default:
		return GFX_UNKNOWN;
	}
}

static int read_asic(struct rdf_reader *rdf, struct span header, struct span data) {
	static const uint8_t memory_types[] = {
		0, 1, 2, 3, 4, 5, 0x10, 0x11, 0x12, 0x13, 0x20, 0x21, 0x22, 0x30, 0x31,
	};
	struct rgp_asic *asic = &rdf->reader->capture->asic;

	if (data.size < RDF_ASIC_MIN_SIZE)
		return reader_too_short(rdf->reader);
	if (asic->present && rgp_load_u32(data.data) != rdf->gpu)
		return 0;
	*asic = (struct rgp_asic){0};
	rgp_asic_unpack(asic, RGP_RDF, data.data, data.size);
	asic->level = level_from_version(rgp_load_u16(data.data + RDF_ASIC_IP_VERSION),
					 rgp_load_u16(data.data + RDF_ASIC_IP_VERSION + 2));
	asic->ip_level = rgp_level_to_ip(asic->level);
	asic->memory_type =
		asic->memory_type < ELEMENTSOF(memory_types) ? memory_types[asic->memory_type] : 0;
	return 0;
}

static uint32_t classic_api_type(uint32_t type) {
	switch (type) {
	case 3:
		return RGP_API_D3D12;
	case 4:
	case 5: /* Mesa's OpenGL driver writes Vulkan's markers. */
		return RGP_API_VULKAN;
	case 6:
		return RGP_API_OPENCL;
	case 8:
		return RGP_API_HIP;
	default:
		return RGP_API_GENERIC;
	}
}

static int read_api(struct rdf_reader *rdf, struct span header, struct span data) {
	struct rgp_api *api = &rdf->reader->capture->api;
	struct {
		uint32_t type;
		uint16_t major, minor;
	} record;

	if (!SPAN_READ(&data, record))
		return reader_too_short(rdf->reader);
	api->present = true;
	api->type = classic_api_type(record.type);
	api->major = record.major;
	api->minor = record.minor;
	return 0;
}

static int read_calibration(struct rdf_reader *rdf, struct span header, struct span data) {
	struct {
		uint32_t gpu, padding;
		uint64_t cpu_time, gpu_time;
	} record;

	if (!SPAN_READ(&data, record))
		return reader_too_short(rdf->reader);
	/* Those of another key serve only as long as the traced GPU has none. */
	if (record.gpu != rdf->gpu && rdf->calibrated)
		return 0;
	if (record.gpu == rdf->gpu && !TAKE(rdf->calibrated, true))
		rdf->reader->capture->n_calibrations = 0;
	return reader_add_calibration(rdf->reader, record.cpu_time, record.gpu_time);
}

static int read_stream(struct rdf_reader *rdf, struct span header, struct span data) {
	struct rgp_api *api = &rdf->reader->capture->api;
	struct rdf_stream record = {0};

	if (header.size < offsetof(struct rdf_stream, flags))
		return reader_too_short(rdf->reader);
	memcpy(&record, header.data, MIN(header.size, sizeof(record)));
	rdf->gpu = record.gpu;
	if (record.flags & RDF_STREAM_HAS_INSTRUCTIONS && record.engine < GFX_MAX_ENGINES) {
		api->instruction_mode = RGP_INSTRUCTIONS_ALL;
		api->instruction_filter |= UINT64_C(1) << record.engine;
	}
	return reader_add_stream(rdf->reader,
				 &(struct rgp_stream){
					 .engine = record.engine,
					 .level = rgp_level_from_token_format(record.token_format),
					 .unit = record.unit,
					 .marker_version = record.marker_version,
					 .marker_api_version = record.marker_api_version,
					 .data = data.data,
					 .size = data.size,
					 .buffer_size = record.buffer_size,
				 });
}

static int read_code_object(struct rdf_reader *rdf, struct span header, struct span data) {
	struct {
		uint64_t gpu;
		struct rgp_hash hash;
	} record;

	if (!SPAN_READ(&header, record))
		return reader_too_short(rdf->reader);
	return reader_add_code_object(rdf->reader, data, record.hash);
}

static bool take_records(struct span header, struct span *data, size_t size) {
	struct span all = *data;
	uint32_t count;

	return SPAN_READ(&header, count) && span_take(&all, count, size, data);
}

static int read_loader_events(struct rdf_reader *rdf, struct span header, struct span data) {
	struct rdf_loader_event record;

	if (!take_records(header, &data, sizeof(record)))
		return reader_too_short(rdf->reader);
	while (SPAN_READ(&data, record)) {
		int r = reader_add_loader_event(
			rdf->reader, &(struct rgp_loader_event){record.unload, record.address,
								record.hash, record.cpu_time});
		if (r < 0)
			return r;
	}
	return 0;
}

static int read_correlations(struct rdf_reader *rdf, struct span header, struct span data) {
	struct rdf_correlation correlation;

	if (!take_records(header, &data, sizeof(correlation)))
		return reader_too_short(rdf->reader);
	while (SPAN_READ(&data, correlation)) {
		int r = reader_add_correlation(rdf->reader, &correlation.record);
		if (r < 0)
			return r;
	}
	return 0;
}

static int read_queue(struct rdf_reader *rdf, struct span header, struct span data) {
	struct rdf_queue queue;

	if (!SPAN_READ(&data, queue))
		return reader_too_short(rdf->reader);
	return reader_add_queue(rdf->reader,
				&(struct rgp_queue){queue.record.handle, queue.record.context,
						    queue.record.type, queue.record.engine});
}

static int read_queue_event(struct rdf_reader *rdf, struct span header, struct span data) {
	const struct rgp_capture *capture = rdf->reader->capture;
	struct rdf_queue_event record;
	size_t queue = 0;

	if (!SPAN_READ(&data, record))
		return reader_too_short(rdf->reader);
	while (queue < capture->n_queues && capture->queues[queue].handle != record.queue)
		queue++;
	if (queue == capture->n_queues)
		return reader_damage(rdf->reader, "its queue, 0x%" PRIx64 ", is not listed",
				     record.queue);
	return reader_add_queue_event(rdf->reader,
				      &(struct rgp_queue_event){
					      .type = record.type,
					      .queue = queue,
					      .command_buffer = record.command_buffer,
					      .submit_position = record.submit_position,
					      .frame = record.frame,
					      .handle = record.handle,
					      .cpu_time = record.cpu_time,
					      .gpu_start = record.gpu_start,
					      .gpu_end = record.gpu_end,
				      });
}

static int read_samples(struct rdf_reader *rdf, struct span header, struct span data) {
	struct rgp_samples *samples = &rdf->reader->capture->raw.samples;
	struct {
		uint32_t gpu, flags, interval, n_samples;
	} record;
	struct span times;

	if (!SPAN_READ(&header, record) ||
	    !span_take(&data, record.n_samples, sizeof(uint64_t), &times))
		return reader_too_short(rdf->reader);
	if (samples->times)
		return reader_damage(rdf->reader, "a capture has only one such chunk");
	if (rdf->reader->capture->n_streams == 0)
		rdf->gpu = record.gpu;
	*samples = (struct rgp_samples){record.n_samples, record.interval, times.data};
	return 0;
}

static int read_raw_counter(struct rdf_reader *rdf, struct span header, struct span data) {
	const struct rgp_samples *samples = &rdf->reader->capture->raw.samples;
	struct {
		uint32_t gpu, block, instance, event, value_size;
	} record;
	struct span values;

	if (!samples->times)
		return reader_damage(rdf->reader, "no SpmSession chunk gives its times");
	if (!SPAN_READ(&header, record) ||
	    !span_take(&data, samples->count, record.value_size, &values))
		return reader_too_short(rdf->reader);
	if (record.value_size != 2 && record.value_size != 4)
		return reader_damage(rdf->reader, "it has values of %" PRIu32 " bytes",
				     record.value_size);
	return reader_add_raw_counter(
		rdf->reader, &(struct rgp_raw_counter){record.block, record.instance, record.event,
						       record.value_size, values.data});
}

static int read_trace_error(struct rdf_reader *rdf, struct span header, struct span data) {
	struct rgp_capture *capture = rdf->reader->capture;
	struct rdf_trace_error record;
	char chunk[sizeof(record.chunk) + 1], text[sizeof(capture->problems->reason)] = "";

	if (!SPAN_READ(&header, record))
		return reader_too_short(rdf->reader);
	copy_text_field(chunk, record.chunk, sizeof(record.chunk));
	if (record.payload == RDF_ERROR_HAS_TEXT)
		copy_text_field(text, (const char *)data.data, MIN(data.size, sizeof(text) - 1));
	(void)reader_damage(rdf->reader,
			    "the driver could not write %s %" PRIu32 " (error %" PRId32 ")%s%s",
			    chunk, record.index, record.code, text[0] ? ": " : "", text);
	capture->problems[capture->n_problems - 1].reported = true;
	return 0;
}

static int read_result(struct rdf_reader *rdf, struct span header, struct span data) {
	return reader_add_result(rdf->reader, data);
}

/* Reads members, name and description into entry `index` of a list that grows as needed. */
static int read_series(struct reader *reader, struct span data, const uint32_t sizes[static 3],
		       struct rgp_series series, size_t index, struct rgp_series **list,
		       size_t *count, size_t *capacity) {
	struct span members, name, description;

	if (!span_take(&data, sizes[0], sizeof(uint32_t), &members) ||
	    !span_take(&data, sizes[1], 1, &name) || !span_take(&data, sizes[2], 1, &description))
		return reader_too_short(reader);

	int r = reader_limit(reader, index + 1, RGP_MAX_SERIES, "derived counters");
	if (r < 0)
		return r;
	while (*count <= index)
		if (!ARRAY_PUSH(*list, *count, *capacity))
			return error_oom(reader->error);
	if ((*list)[index].name)
		return reader_damage(reader, "another has the same index, %zu", index);
	r = reader_fill_series(reader, &series, name, description, members);
	(*list)[index] = series;
	return r;
}

static int read_derived_counter(struct rdf_reader *rdf, struct span header, struct span data) {
	const struct rgp_samples *samples = &rdf->reader->capture->raw.samples;
	struct {
		uint32_t gpu, index, n_members, unit, name_size, description_size;
	} record;
	struct span values;

	if (!samples->times)
		return reader_damage(rdf->reader, "no SpmSession chunk gives its times");
	if (!SPAN_READ(&header, record) ||
	    !span_take(&data, samples->count, sizeof(double), &values))
		return reader_too_short(rdf->reader);

	uint32_t sizes[] = {record.n_members, record.name_size, record.description_size};
	struct rgp_series series = {.unit = record.unit, .values = values.data};
	return read_series(rdf->reader, data, sizes, series, record.index, &rdf->series,
			   &rdf->n_series, &rdf->series_capacity);
}

static int read_derived_group(struct rdf_reader *rdf, struct span header, struct span data) {
	struct {
		uint32_t gpu, index, sizes[3];
	} record;

	if (!SPAN_READ(&header, record))
		return reader_too_short(rdf->reader);
	rdf->groups_offset = rdf->reader->chunk.offset;
	return read_series(rdf->reader, data, record.sizes, (struct rgp_series){0}, rdf->n_groups,
			   &rdf->groups, &rdf->n_groups, &rdf->groups_capacity);
}

#define NO_INDEX UINT32_MAX

/* Turns a series' members into indices of `list`, to which each is added when first named. */
static void renumber_members(const struct rdf_reader *rdf, struct rgp_series *series,
			     uint32_t *new_index, struct rgp_series *list, size_t *count) {
	/* The reader made this array, and nothing else refers to it yet. */
	uint32_t *members = (uint32_t *)series->members;

	for (size_t i = 0; i < series->n_members; i++) {
		uint32_t index = members[i];

		if (index >= rdf->n_series || !rdf->series[index].name) {
			members[i] = NO_INDEX;
			continue;
		}
		if (new_index[index] == NO_INDEX) {
			new_index[index] = *count;
			list[(*count)++] = rdf->series[index];
		}
		members[i] = new_index[index];
	}
}

/* A counter is a member of a group, and a component a member of a counter. */
int rdf_finish_derived(struct rdf_reader *rdf) {
	struct reader *reader = rdf->reader;
	uint32_t new_index[RGP_MAX_SERIES];

	if (rdf->n_groups == 0)
		return 0;

	_cleanup_(derived_counters_done) struct rgp_derived_counters derived = {
		.samples = reader->capture->raw.samples,
		.groups = TAKE_PTR(rdf->groups),
		.n_groups = rdf->n_groups,
		.counters = calloc(rdf->n_series + 1, sizeof(struct rgp_series)),
		.components = calloc(rdf->n_series + 1, sizeof(struct rgp_series)),
	};
	if (!derived.counters || !derived.components)
		return error_oom(reader->error);

	memset(new_index, 0xff, sizeof(new_index));
	for (size_t i = 0; i < derived.n_groups; i++)
		renumber_members(rdf, &derived.groups[i], new_index, derived.counters,
				 &derived.n_counters);
	memset(new_index, 0xff, sizeof(new_index));
	for (size_t i = 0; i < derived.n_counters; i++)
		renumber_members(rdf, &derived.counters[i], new_index, derived.components,
				 &derived.n_components);
	for (size_t i = 0; i < derived.n_components; i++)
		derived.components[i].n_members = 0;

	reader_locate(reader, "DerivedSpmGroup", rdf->groups_offset);
	reader_commit_derived(reader, &derived);
	return 0;
}

void rdf_reader_done(struct rdf_reader *rdf) {
	free(rdf->series);
	free(rdf->groups);
}

const struct rdf_kind *rdf_kind_find(const char *name) {
	static const struct rdf_kind kinds[] = {
		{"AsicInfo", 2, 3, true, read_asic},
		{"ApiInfo", 2, 2, false, read_api},
		{"ClockCalibration", 2, 2, true, read_calibration},
		{"SqttData", 4, 5, false, read_stream},
		{"CodeObject", 2, 2, false, read_code_object},
		{"COLoadEvent", 3, 3, false, read_loader_events},
		{"PsoCorrelation", 3, 3, false, read_correlations},
		{"QueueInfo", 1, 1, false, read_queue},
		{"QueueEvent", 1, 1, true, read_queue_event},
		{"SpmSession", 2, 2, false, read_samples},
		{"SpmCounterData", 2, 2, true, read_raw_counter},
		{"DerivedSpmCtr", 1, 1, true, read_derived_counter},
		{"DerivedSpmGroup", 1, 1, true, read_derived_group},
		{"TraceError", 1, 1, false, read_trace_error},
		{RESULT_CHUNK_NAME, 1, 1, false, read_result},
	};

	for (size_t i = 0; i < ELEMENTSOF(kinds); i++)
		if (streq(kinds[i].name, name))
			return &kinds[i];
	return NULL;
}
