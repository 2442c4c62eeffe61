/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/gfx.h"
#include "common/util/error.h"
#include "rgp/bytes.h"

/* One capture, whichever container it came in. rgp_read() fills it and rgp_write() consumes it.
 *
 * The capture owns its arrays (malloc'ed, for ARRAY_PUSH). It does not own what the
 * const pointers point to: that is the input, or memory handed over with rgp_capture_keep(). Text
 * from a file is sanitized, and never NULL. Zero means "not recorded" throughout. */

enum rgp_container {
	RGP_CLASSIC,
	RGP_RDF,
};

/* The numbers of this and the following enums are the classic container's. */
enum rgp_gpu_type {
	RGP_GPU_UNKNOWN,
	RGP_GPU_INTEGRATED,
	RGP_GPU_DISCRETE,
	RGP_GPU_VIRTUAL,
};

#define RGP_ASIC_PACKER_NUMBERING_DEFECT 1U
#define RGP_ASIC_PS1_EVENT_TOKENS 2U

/* Some writers fill in constants here, so a stream's own header outranks `level`. */
struct rgp_asic {
	bool present;
	enum gfx_level level;
	/* The container's own number for the level, which also covers those that we do not know. */
	uint32_t ip_level;
	char name[256];
	uint64_t flags;
	uint32_t device_id, revision, gpu_type, gpu_index;

	uint64_t timestamp_hz;
	/* Single readings, which can be far off. */
	uint64_t trace_shader_hz, trace_memory_hz;
	uint64_t peak_shader_hz, peak_memory_hz;

	uint32_t engines, cus_per_engine, simds_per_cu, waves_per_simd;
	/* VGPRs count in wave32 units from GFX10 on. */
	uint32_t vgprs_per_simd, min_vgprs, vgpr_step;
	uint32_t sgprs_per_simd, min_sgprs, sgpr_step;
	uint32_t lds_bytes, lds_step;
	uint32_t hardware_contexts, reserved_cus;
	uint32_t gds_bytes, gds_bytes_per_engine;
	uint32_t ce_ram_bytes, ce_ram_graphics_bytes, ce_ram_compute_bytes;
	uint16_t cu_mask[GFX_MAX_ENGINES][2];
	uint32_t packer_mask[4];

	uint64_t vram_bytes;
	uint32_t vram_bus_bits, memory_ops_per_clock, memory_type;
	uint32_t vector_cache_bytes, gl1_bytes, l2_bytes, mall_bytes;
	uint32_t instruction_cache_bytes, scalar_cache_bytes;
	float alu_per_clock, texels_per_clock, primitives_per_clock, pixels_per_clock;
};

struct rgp_cpu {
	bool present;
	char vendor[17], model[49];
	bool written_by_mesa;
	/* Of every CPU timestamp in the capture. */
	uint64_t timestamp_hz;
	uint32_t mhz, logical_cores, physical_cores, ram_mib;
};

enum rgp_api_type {
	RGP_API_D3D12 = 0,
	RGP_API_VULKAN = 1,
	RGP_API_GENERIC = 2,
	RGP_API_OPENCL = 3,
	RGP_API_HIP = 5,
};

enum rgp_instruction_mode {
	RGP_INSTRUCTIONS_OFF,
	RGP_INSTRUCTIONS_ALL,
	RGP_INSTRUCTIONS_ONE_PIPELINE,
};

struct rgp_api {
	bool present;
	uint32_t type; /* enum rgp_api_type, which decides what event markers mean */
	uint16_t major, minor;
	/* Mesa before 26.1 says "off" whatever the streams hold. */
	uint32_t instruction_mode;
	/* A mask of engines, or the API hash of the one pipeline. */
	uint64_t instruction_filter;
};

/* The trace of one shader engine. */
struct rgp_stream {
	uint32_t engine;
	/* The token format that the container names: GFX10 and GFX11 stand for their families. */
	enum gfx_level level;
	/* The CU, or from GFX10 on the WGP, whose instructions were traced. */
	uint32_t unit;
	uint16_t marker_version, marker_api_version;
	const uint8_t *data;
	size_t size;
	/* Where the bytes begin in the file. */
	uint64_t offset;
	/* The file ends inside the stream, and `size` covers what is there. */
	bool cut;
	/* RDF only: the size of the trace buffer. */
	uint64_t buffer_size;
};

struct rgp_hash {
	uint64_t low, high;
};

static inline bool rgp_hash_equal(struct rgp_hash a, struct rgp_hash b) {
	return a.low == b.low && a.high == b.high;
}

/* An ELF file; rgp/code.h looks inside. Only RDF stores the hash. */
struct rgp_code_object {
	const uint8_t *data;
	size_t size;
	struct rgp_hash hash;
};

struct rgp_loader_event {
	bool unload;
	uint64_t address;
	struct rgp_hash hash;
	uint64_t cpu_time;
};

/* Links the hash in a pipeline-bind marker to the hash of a code object. */
struct rgp_correlation {
	uint64_t api_hash;
	struct rgp_hash hash;
	char name[65];
};

enum rgp_queue_type {
	RGP_QUEUE_UNKNOWN,
	RGP_QUEUE_UNIVERSAL,
	RGP_QUEUE_COMPUTE,
	RGP_QUEUE_DMA,
};

enum rgp_engine_type {
	RGP_ENGINE_UNKNOWN = 0,
	RGP_ENGINE_UNIVERSAL = 1,
	RGP_ENGINE_COMPUTE = 2,
	RGP_ENGINE_DMA = 4,
};

struct rgp_queue {
	uint64_t handle, context;
	uint8_t type, engine;
};

enum rgp_queue_event_type {
	RGP_QUEUE_SUBMIT,
	RGP_QUEUE_SIGNAL,
	RGP_QUEUE_WAIT,
	RGP_QUEUE_PRESENT,
};

struct rgp_queue_event {
	uint32_t type;
	/* An index into `queues`, which the reader has checked. */
	uint32_t queue;
	/* The id in the command buffer's start marker. RADV often leaves it 0. */
	uint32_t command_buffer;
	uint32_t submit_position;
	uint64_t frame, handle;
	uint64_t cpu_time;
	/* In ticks of asic.timestamp_hz. A present has only the start. */
	uint64_t gpu_start, gpu_end;
};

/* One moment on both clocks. On Linux the CPU's is CLOCK_MONOTONIC. */
struct rgp_calibration {
	uint64_t cpu_time, gpu_time;
};

/* When counters were sampled, in ticks of asic.timestamp_hz. */
struct rgp_samples {
	size_t count;
	uint32_t interval_cycles;
	const uint8_t *times;
};

static inline uint64_t rgp_sample_time(const struct rgp_samples *samples, size_t sample) {
	return rgp_load_u64(samples->times + sample * sizeof(uint64_t));
}

/* The oldest chunks do not say which event was counted. */
#define RGP_EVENT_UNKNOWN UINT32_MAX

/* One hardware event on one instance of a block, as counts per interval. */
struct rgp_raw_counter {
	uint32_t block, instance, event;
	uint32_t value_size; /* 2 or 4 */
	const uint8_t *values;
};

struct rgp_raw_counters {
	struct rgp_samples samples;
	struct rgp_raw_counter *counters;
	size_t n_counters, capacity;
};

enum rgp_unit {
	RGP_UNIT_RATIO,
	RGP_UNIT_PERCENT,
	RGP_UNIT_CYCLES,
	RGP_UNIT_MILLISECONDS,
	RGP_UNIT_BYTES,
	RGP_UNIT_ITEMS,
	RGP_UNIT_KILOBYTES,
	RGP_UNIT_NANOSECONDS,
};

/* A group, a counter or a component. A group has no unit and no values, and its members are
 * counters; a counter's members are components, the figures behind it. For a percentage they begin
 * with the denominator and the numerator. The reader has checked every index. */
struct rgp_series {
	const char *name, *description;
	uint32_t unit;
	const uint32_t *members;
	size_t n_members;
	const uint8_t *values;
};

struct rgp_derived_counters {
	struct rgp_samples samples;
	struct rgp_series *groups, *counters, *components;
	size_t n_groups, n_counters, n_components;
};

/* A chunk as it lies in the file. */
struct rgp_chunk {
	char name[17];
	/* Classic only. */
	uint8_t type, ordinal;
	/* RDF has only the major version. */
	uint32_t major, minor;
	uint64_t offset, size;
	/* Classic only: all `size` bytes, if it is whole and of a type that we do not read. */
	const uint8_t *foreign;
};

/* Damage. Whatever it touches is left out of the capture, except for a cut stream. */
struct rgp_problem {
	char chunk[17];
	uint64_t offset;
	char reason[256];
	/* The file is as it was written, and this is the driver's own report of a failure. */
	bool reported;
};

/* The result that a capture of sqttd carries. */
struct rgp_result {
	/* JSON without a terminator; NULL if the file has none. */
	const char *text;
	size_t size;
	/* The chunk that holds it. */
	uint64_t chunk_offset, chunk_size;
	/* Classic only: the length of the whole file as its first chunk states it, or 0. */
	uint64_t file_size;
};

struct rgp_capture {
	/* What it was read from; NULL for a new capture. */
	const uint8_t *file;
	size_t file_size;
	enum rgp_container container;
	uint32_t major, minor;
	/* Classic only: the header's flags, and the local time in the order of struct tm. */
	uint32_t flags;
	int32_t date[9];

	struct rgp_asic asic;
	struct rgp_cpu cpu;
	struct rgp_api api;

	struct rgp_stream *streams;
	struct rgp_code_object *code_objects;
	struct rgp_loader_event *loader_events;
	struct rgp_correlation *correlations;
	size_t n_streams, n_code_objects, n_loader_events, n_correlations;
	size_t streams_capacity, code_objects_capacity, loader_events_capacity,
		correlations_capacity;

	struct rgp_queue *queues;
	struct rgp_queue_event *queue_events;
	struct rgp_calibration *calibrations;
	size_t n_queues, n_queue_events, n_calibrations;
	size_t queues_capacity, queue_events_capacity, calibrations_capacity;

	struct rgp_raw_counters raw;
	struct rgp_derived_counters derived;

	struct rgp_result result;
	/* For rgp_write(): rgp_append_result() will follow, and write the magic. */
	bool awaits_result;

	struct rgp_chunk *chunks;
	struct rgp_problem *problems;
	size_t n_chunks, chunks_capacity, n_problems;

	void **kept;
	size_t n_kept, kept_capacity;
};

/* An empty classic capture, or NULL when out of memory. */
struct rgp_capture *rgp_capture_new(void);
void rgp_capture_free(struct rgp_capture *capture);
DEFINE_CLEANUP(struct rgp_capture *, rgp_capture_free)

/* Takes over malloc'ed memory until the capture is freed, and returns it. On NULL, or when out of
 * memory, returns NULL and leaves nothing to free. */
void *rgp_capture_keep(struct rgp_capture *capture, void *memory);

/* "Vulkan" and so on; NULL for a number that has no name. */
const char *rgp_api_name(uint32_t type);
