/* SPDX-License-Identifier: MIT */
#pragma once

/* The classic container as it lies in a file. Shared by the reader and the writer. */

#include "rgp/capture.h"

#define CLASSIC_MAGIC UINT32_C(0x50303042)

enum chunk_type {
	CHUNK_ASIC = 0,
	CHUNK_STREAM_INFO = 1,
	CHUNK_STREAM = 2,
	CHUNK_API = 3,
	CHUNK_ISA_DATABASE = 4,
	CHUNK_QUEUE_TIMINGS = 5,
	CHUNK_CALIBRATION = 6,
	CHUNK_CPU = 7,
	CHUNK_RAW_COUNTERS = 8,
	CHUNK_CODE_OBJECTS = 9,
	CHUNK_LOADER_EVENTS = 10,
	CHUNK_CORRELATIONS = 11,
	CHUNK_FABRIC_COUNTERS = 13,
	CHUNK_DERIVED_COUNTERS = 128,
	/* Our own. AMD's drivers count up from 0, and its tools from 128. */
	CHUNK_RESULT = 240,
};

#define ON_DISK(name, size) static_assert(sizeof(struct name) == (size), "file format")

struct classic_header {
	uint32_t magic, major, minor, flags, first_chunk;
	int32_t date[9];
};
ON_DISK(classic_header, 56);

/* Semaphore timing "comes from ETW", which is what every writer on Linux says. */
#define CLASSIC_DEFAULT_FLAGS 1

/* The format leaves `mark` and `file_size` unused. In the first chunk of a file that ends with a
 * result, they hold RESULT_MARK and the file's length. */
struct chunk_header {
	uint8_t type, ordinal;
	uint16_t mark, minor, major;
	uint32_t size, file_size;
};
ON_DISK(chunk_header, 16);

/* The letters "sq". */
#define RESULT_MARK 0x7173
/* What precedes the JSON in a result's chunk, in case someone else uses the same type. */
#define RESULT_TAG "sqttd result"
#define RESULT_TAG_SIZE (sizeof(RESULT_TAG) - 1)
/* In the RDF container it is the chunk's id, and the JSON is the chunk's data. */
#define RESULT_CHUNK_NAME "SqttdResult"

/* Each of the following comes after a chunk's header. */

struct classic_cpu {
	char vendor[16], model[48];
	uint64_t reserved, timestamp_hz;
	uint32_t mhz, logical_cores, physical_cores, ram_mib;
};
ON_DISK(classic_cpu, 96);

/* Version 0.1 has more room for the filter, behind these fields; 0.0 ends after `minor`. */
struct classic_api {
	uint32_t type;
	uint16_t major, minor;
	uint32_t bounds_kind, reserved;
	uint8_t bounds[512];
	uint32_t instruction_mode, reserved2;
	uint64_t instruction_filter;
};
ON_DISK(classic_api, 544);

struct classic_stream_info {
	uint32_t engine, token_format;
	uint16_t marker_version, marker_api_version;
	uint32_t unit;
};
ON_DISK(classic_stream_info, 16);

struct classic_stream {
	uint32_t offset, size;
};
ON_DISK(classic_stream, 8);

/* Of code objects, where `size` is the chunk's, and of the next two, where it is a record's. */
struct classic_table {
	uint32_t offset, flags, size, count;
};
ON_DISK(classic_table, 16);

struct classic_loader_event {
	uint32_t unload, reserved;
	uint64_t address;
	struct rgp_hash hash;
	uint64_t cpu_time;
};
ON_DISK(classic_loader_event, 40);

struct classic_correlation {
	uint64_t api_hash;
	struct rgp_hash hash;
	char name[64];
};
ON_DISK(classic_correlation, 88);

struct classic_timings {
	uint32_t n_queues, queues_size, n_events, events_size;
};
ON_DISK(classic_timings, 16);

struct classic_queue {
	uint64_t handle, context;
	uint8_t type, engine, reserved[6];
};
ON_DISK(classic_queue, 24);

struct classic_queue_event {
	uint32_t type, command_buffer;
	uint64_t frame;
	uint32_t queue, submit_position;
	uint64_t handle, cpu_time, gpu_start, gpu_end;
};
ON_DISK(classic_queue_event, 56);

struct classic_calibration {
	uint64_t cpu_time, gpu_time, reserved;
};
ON_DISK(classic_calibration, 24);

/* Version 2.0. `start` is where the times begin in the chunk, and what offsets count from. */
struct classic_raw {
	uint32_t flags, start, n_samples, n_counters, descriptor_size, interval;
};
ON_DISK(classic_raw, 24);

struct classic_raw_counter {
	uint32_t block, instance, event, offset, value_size;
};
ON_DISK(classic_raw_counter, 20);

struct classic_derived {
	uint32_t start, flags, n_samples, n_groups, n_counters, n_components, interval;
};
ON_DISK(classic_derived, 28);

/* A group goes on with its member count, a component with its unit, a counter with both. */
struct classic_series {
	uint32_t size, name_offset, name_size, description_size;
};
ON_DISK(classic_series, 16);

/* Both containers describe the GPU with the same fields, at different offsets. */
#define CLASSIC_ASIC_SIZE 752
#define CLASSIC_ASIC_MIN_SIZE 432
#define RDF_ASIC_MIN_SIZE 444

/* Takes the fields that lie within `size` bytes. The caller sets `level`. */
void rgp_asic_unpack(struct rgp_asic *asic, enum rgp_container container, const uint8_t *bytes,
		     size_t size);
void rgp_asic_pack(const struct rgp_asic *asic, uint8_t bytes[static CLASSIC_ASIC_SIZE]);

/* The containers' numbers for graphics IP levels and for token formats. */
enum gfx_level rgp_level_from_ip(uint32_t ip_level);
uint32_t rgp_level_to_ip(enum gfx_level level);
enum gfx_level rgp_level_from_token_format(uint32_t token_format);
uint32_t rgp_level_to_token_format(enum gfx_level level);
