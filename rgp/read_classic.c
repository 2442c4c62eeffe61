/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>

#include "rgp/reader.h"

struct classic_reader {
	struct reader *reader;
	/* A stream's description comes first, in a chunk of the same ordinal. */
	struct {
		bool waiting;
		uint64_t offset;
		struct classic_stream_info info;
	} descriptions[UINT8_MAX + 1];
	bool seen[UINT8_MAX + 1];
};

static int read_cpu(struct reader *reader, struct span body) {
	struct rgp_cpu *cpu = &reader->capture->cpu;
	struct classic_cpu record;

	if (!SPAN_READ(&body, record))
		return reader_too_short(reader);
	*cpu = (struct rgp_cpu){
		.present = true,
		.timestamp_hz = record.timestamp_hz,
		.mhz = record.mhz,
		.logical_cores = record.logical_cores,
		.physical_cores = record.physical_cores,
		.ram_mib = record.ram_mib,
	};
	/* Mesa copies the CPU's name with its newline, which no other writer does. */
	cpu->written_by_mesa =
		memchr(record.model, '\n', strnlen(record.model, sizeof(record.model)));
	copy_text_field(cpu->vendor, record.vendor, sizeof(record.vendor));
	copy_text_field(cpu->model, record.model, sizeof(record.model));
	return 0;
}

static int read_asic(struct reader *reader, struct span body) {
	struct rgp_asic *asic = &reader->capture->asic;

	if (body.size < CLASSIC_ASIC_MIN_SIZE)
		return reader_too_short(reader);
	rgp_asic_unpack(asic, RGP_CLASSIC, body.data, body.size);
	asic->level = rgp_level_from_ip(asic->ip_level);
	return 0;
}

static int read_api(struct reader *reader, struct span body) {
	struct classic_api record = {0};

	if (body.size < offsetof(struct classic_api, bounds_kind))
		return reader_too_short(reader);
	memcpy(&record, body.data, MIN(body.size, sizeof(record)));
	reader->capture->api = (struct rgp_api){
		.present = true,
		.type = record.type,
		.major = record.major,
		.minor = record.minor,
		.instruction_mode = record.instruction_mode,
		.instruction_filter = record.instruction_filter,
	};
	return 0;
}

static int read_calibration(struct reader *reader, struct span body) {
	struct classic_calibration record;

	if (!SPAN_READ(&body, record))
		return reader_too_short(reader);
	return reader_add_calibration(reader, record.cpu_time, record.gpu_time);
}

static int read_code_objects(struct reader *reader, struct span body) {
	struct classic_table table;

	if (!SPAN_READ(&body, table))
		return reader_too_short(reader);
	for (uint32_t i = 0; i < table.count; i++) {
		struct span elf;
		uint32_t size;

		if (!SPAN_READ(&body, size) || !span_take(&body, 1, size, &elf))
			return reader_damage(reader,
					     "code object %" PRIu32 " of %" PRIu32
					     " runs past the chunk's end",
					     i + 1, table.count);
		int r = reader_add_code_object(reader, elf, (struct rgp_hash){0});
		if (r < 0)
			return r;
	}
	return 0;
}

/* Records may be longer than those that we know. */
static int read_records(struct reader *reader, struct span *body, uint32_t count, uint32_t size,
			size_t known_size, int (*read_record)(struct reader *, const uint8_t *)) {
	struct span records;

	if (count > 0 && size < known_size)
		return reader_damage(reader, "its records have %" PRIu32 " bytes, and need %zu",
				     size, known_size);
	if (!span_take(body, count, size, &records))
		return reader_too_short(reader);
	for (size_t i = 0; i < count; i++) {
		int r = read_record(reader, records.data + i * size);
		if (r < 0)
			return r;
	}
	return 0;
}

static int read_table(struct reader *reader, struct span body, size_t known_size,
		      int (*read_record)(struct reader *, const uint8_t *)) {
	struct classic_table table;

	if (!SPAN_READ(&body, table))
		return reader_too_short(reader);
	return read_records(reader, &body, table.count, table.size, known_size, read_record);
}

static int read_loader_event(struct reader *reader, const uint8_t *bytes) {
	struct classic_loader_event record;

	memcpy(&record, bytes, sizeof(record));
	return reader_add_loader_event(reader, &(struct rgp_loader_event){
						       .unload = record.unload,
						       .address = record.address,
						       .hash = record.hash,
						       .cpu_time = record.cpu_time,
					       });
}

static int read_loader_events(struct reader *reader, struct span body) {
	return read_table(reader, body, sizeof(struct classic_loader_event), read_loader_event);
}

static int read_correlation(struct reader *reader, const uint8_t *bytes) {
	struct classic_correlation record;

	memcpy(&record, bytes, sizeof(record));
	return reader_add_correlation(reader, &record);
}

static int read_correlations(struct reader *reader, struct span body) {
	return read_table(reader, body, sizeof(struct classic_correlation), read_correlation);
}

static int read_queue(struct reader *reader, const uint8_t *bytes) {
	struct classic_queue record;

	memcpy(&record, bytes, sizeof(record));
	return reader_add_queue(reader, &(struct rgp_queue){record.handle, record.context,
							    record.type, record.engine});
}

/* RADV stores the queue's family, one less than its type, where the row belongs. That shows when a
 * program has only a compute queue. */
static size_t queue_row(const struct rgp_capture *capture, uint32_t stored) {
	size_t row = 0;

	if (stored < capture->n_queues)
		return stored;
	while (row < capture->n_queues && capture->queues[row].type != (uint64_t)stored + 1)
		row++;
	return row;
}

static int read_queue_event(struct reader *reader, const uint8_t *bytes) {
	struct classic_queue_event record;

	memcpy(&record, bytes, sizeof(record));
	size_t row = queue_row(reader->capture, record.queue);
	if (row == reader->capture->n_queues)
		return reader_damage(reader,
				     "an event is on queue %" PRIu32 ", which is not listed",
				     record.queue);
	return reader_add_queue_event(reader, &(struct rgp_queue_event){
						      .type = record.type,
						      .queue = row,
						      .command_buffer = record.command_buffer,
						      .submit_position = record.submit_position,
						      .frame = record.frame,
						      .handle = record.handle,
						      .cpu_time = record.cpu_time,
						      .gpu_start = record.gpu_start,
						      .gpu_end = record.gpu_end,
					      });
}

static int read_queue_timings(struct reader *reader, struct span body) {
	struct classic_timings table;
	struct span queues, events;

	if (!SPAN_READ(&body, table) || !span_take(&body, 1, table.queues_size, &queues) ||
	    !span_take(&body, 1, table.events_size, &events))
		return reader_too_short(reader);

	int r = read_records(reader, &queues, table.n_queues,
			     table.queues_size / MAX(table.n_queues, 1),
			     sizeof(struct classic_queue), read_queue);
	if (r < 0)
		return r;
	return read_records(reader, &events, table.n_events,
			    table.events_size / MAX(table.n_events, 1),
			    sizeof(struct classic_queue_event), read_queue_event);
}

static void note_missing_stream(struct classic_reader *classic, size_t ordinal) {
	struct reader at = *classic->reader;

	if (!classic->descriptions[ordinal].waiting)
		return;
	reader_locate(&at, "SqttDesc", classic->descriptions[ordinal].offset);
	(void)reader_damage(&at, "no trace of shader engine %" PRIu32 " follows it",
			    classic->descriptions[ordinal].info.engine);
}

static int read_stream_info(struct classic_reader *classic, struct span body) {
	const struct rgp_chunk *chunk = &classic->reader->chunk;
	struct classic_stream_info info = {0};

	if (body.size < offsetof(struct classic_stream_info, unit))
		return reader_too_short(classic->reader);
	memcpy(&info, body.data, MIN(body.size, sizeof(info)));
	note_missing_stream(classic, chunk->ordinal);
	classic->descriptions[chunk->ordinal].waiting = true;
	classic->descriptions[chunk->ordinal].offset = chunk->offset;
	classic->descriptions[chunk->ordinal].info = info;
	return 0;
}

/* The stored offset is left aside, since it wraps in large files. */
static int read_stream(struct classic_reader *classic, struct span body, bool cut) {
	struct reader *reader = classic->reader;
	uint8_t ordinal = reader->chunk.ordinal;
	struct classic_stream_info info = classic->descriptions[ordinal].info;
	bool described = TAKE(classic->descriptions[ordinal].waiting, false);
	struct classic_stream record;

	if (!SPAN_READ(&body, record))
		return cut ? 0 : reader_too_short(reader);
	if (!described) {
		(void)reader_damage(reader, "no SqttDesc chunk describes it");
		info = (struct classic_stream_info){
			.engine = ordinal,
			.token_format = rgp_level_to_token_format(reader->capture->asic.level),
		};
	}
	if (record.size > body.size && !cut)
		(void)reader_damage(reader, "it states a trace of %" PRIu32 " bytes and holds %zu",
				    record.size, body.size);
	return reader_add_stream(reader,
				 &(struct rgp_stream){
					 .engine = info.engine,
					 .level = rgp_level_from_token_format(info.token_format),
					 .unit = info.unit,
					 .marker_version = info.marker_version,
					 .marker_api_version = info.marker_api_version,
					 .data = body.data,
					 .size = MIN(body.size, record.size),
					 .offset = body.data - reader->file.data,
					 .cut = record.size > body.size,
				 });
}

static const struct chunk_kind {
	const char *name;
	int (*read)(struct reader *reader, struct span body);
	/* A later major version has a layout that we cannot know. */
	uint16_t newest_major;
	bool repeats;
} kinds[UINT8_MAX + 1] = {
	[CHUNK_ASIC] = {"AsicInfo", read_asic},
	[CHUNK_STREAM_INFO] = {"SqttDesc"},
	[CHUNK_STREAM] = {"SqttData"},
	[CHUNK_API] = {"ApiInfo", read_api},
	[CHUNK_ISA_DATABASE] = {"IsaDatabase"},
	[CHUNK_QUEUE_TIMINGS] = {"QueueTimings", read_queue_timings, 1},
	[CHUNK_CALIBRATION] = {"ClockCalibration", read_calibration, .repeats = true},
	[CHUNK_CPU] = {"CpuInfo", read_cpu},
	[CHUNK_RAW_COUNTERS] = {"SpmDb", read_classic_raw_counters, 2},
	[CHUNK_CODE_OBJECTS] = {"CodeObjects", read_code_objects, .repeats = true},
	[CHUNK_LOADER_EVENTS] = {"LoaderEvents", read_loader_events, 1, .repeats = true},
	[CHUNK_CORRELATIONS] = {"PsoCorrelation", read_correlations, .repeats = true},
	[CHUNK_FABRIC_COUNTERS] = {"DfSpmDb"},
	[CHUNK_DERIVED_COUNTERS] = {"DerivedSpmDb", read_classic_derived_counters},
};

static void enter_chunk(struct reader *reader, const struct chunk_header *header, uint64_t offset) {
	struct rgp_chunk *chunk = &reader->chunk;

	reader_locate(reader, kinds[header->type].name ?: "", offset);
	if (!kinds[header->type].name)
		(void)snprintf(chunk->name, sizeof(chunk->name), "type %u", header->type);
	chunk->type = header->type;
	chunk->ordinal = header->ordinal;
	chunk->major = header->major;
	chunk->minor = header->minor;
	chunk->size = header->size;
}

static int read_result(struct reader *reader, struct span body) {
	struct rgp_chunk *chunk = &reader->chunk;

	(void)snprintf(chunk->name, sizeof(chunk->name), RESULT_CHUNK_NAME);
	return reader_add_result(
		reader, (struct span){body.data + RESULT_TAG_SIZE, body.size - RESULT_TAG_SIZE});
}

static int read_body(struct classic_reader *classic, struct span body) {
	struct reader *reader = classic->reader;
	struct rgp_chunk *chunk = &reader->chunk;
	const struct chunk_kind *kind = &kinds[chunk->type];

	if (chunk->type == CHUNK_STREAM_INFO)
		return read_stream_info(classic, body);
	if (chunk->type == CHUNK_STREAM)
		return read_stream(classic, body, false);
	if (chunk->type == CHUNK_RESULT && body.size >= RESULT_TAG_SIZE &&
	    memcmp(body.data, RESULT_TAG, RESULT_TAG_SIZE) == 0)
		return read_result(reader, body);
	if (!kind->read) {
		chunk->foreign = reader->file.data + chunk->offset;
		return 0;
	}
	if (chunk->major > kind->newest_major)
		return reader_damage(reader,
				     "its version, %" PRIu32 ".%" PRIu32 ", is newer than we read",
				     chunk->major, chunk->minor);
	if (TAKE(classic->seen[chunk->type], true) && !kind->repeats)
		return reader_damage(reader, "a capture has only one such chunk");
	return kind->read(reader, body);
}

static int read_cut_chunk(struct classic_reader *classic, struct span rest) {
	struct reader *reader = classic->reader;

	(void)reader_damage(reader, "the file ends after %zu of its %" PRIu64 " bytes",
			    rest.size + sizeof(struct chunk_header), reader->chunk.size);
	return reader->chunk.type == CHUNK_STREAM ? read_stream(classic, rest, true) : 0;
}

/* tinygrad's converter counts the padding of code objects without writing it. The loader events
 * that follow then begin early, and are known by the offset that they store. Returns how early.
 */
static size_t missing_padding(struct reader *reader, uint64_t end) {
	size_t most = MIN(3 * reader->capture->n_code_objects,
			  reader->chunk.size - sizeof(struct chunk_header));

	for (size_t early = 0; early <= most; early++) {
		struct {
			struct chunk_header header;
			struct classic_table table;
		} next;
		struct span bytes;

		if (span_slice(reader->file, end - early, sizeof(next), &bytes) &&
		    SPAN_READ(&bytes, next) && next.header.type == CHUNK_LOADER_EVENTS &&
		    next.table.offset == end - early &&
		    next.table.size == sizeof(struct classic_loader_event))
			return early;
	}
	return 0;
}

static int read_chunks(struct classic_reader *classic, uint64_t offset) {
	struct reader *reader = classic->reader;

	while (offset < reader->file.size) {
		struct span rest = {reader->file.data + offset, reader->file.size - offset}, body;
		struct chunk_header header;

		if (!SPAN_READ(&rest, header)) {
			reader_locate(reader, "chunk header", offset);
			return reader_damage(reader, "the file ends after %zu of its %zu bytes",
					     rest.size, sizeof(header));
		}
		enter_chunk(reader, &header, offset);
		if (reader->capture->n_chunks == 0 && header.mark == RESULT_MARK)
			reader->capture->result.file_size = header.file_size;
		if (header.size < sizeof(header))
			return reader_damage(reader,
					     "its size, %" PRIu32
					     ", is less than a header's, so the "
					     "file's last %zu bytes cannot be read",
					     header.size, rest.size + sizeof(header));

		bool whole = span_take(&rest, 1, header.size - sizeof(header), &body);
		int r = whole ? read_body(classic, body) : read_cut_chunk(classic, rest);
		if (r < 0)
			return r;
		r = reader_list_chunk(reader);
		if (r < 0 || !whole)
			return r;

		offset += header.size;
		size_t early =
			header.type == CHUNK_CODE_OBJECTS ? missing_padding(reader, offset) : 0;
		if (early > 0)
			(void)reader_damage(
				reader, "its size counts padding that is not there (%zu B)", early);
		offset -= early;
	}
	return 0;
}

/* Mesa traces every engine that has compute units, in order. */
static int check_engines_of_mesa(struct reader *reader) {
	const struct rgp_capture *capture = reader->capture;

	if (capture->n_streams == 0 || !capture->cpu.written_by_mesa ||
	    capture->chunks[capture->n_chunks - 1].type != CHUNK_STREAM)
		return 0;
	for (uint32_t engine = capture->streams[capture->n_streams - 1].engine + 1;
	     engine < MIN(capture->asic.engines, GFX_MAX_ENGINES); engine++)
		if (capture->asic.cu_mask[engine][0] != 0)
			return reader_damage(reader,
					     "it ends before the trace of shader engine %" PRIu32
					     ", which Mesa always writes",
					     engine);
	return 0;
}

/* The format has no count of chunks, so a cut between two shows only by other signs. */
static int check_end(struct reader *reader) {
	const struct rgp_result *result = &reader->capture->result;

	reader_locate(reader, "", reader->file.size);
	if (reader->file.size < result->file_size)
		return reader_damage(reader, "it has only %zu of its %" PRIu64 " bytes",
				     reader->file.size, result->file_size);
	if (result->file_size > 0 && !result->text)
		return reader_damage(reader, "it lacks the result that it was written with");
	return check_engines_of_mesa(reader);
}

int read_classic(struct reader *reader) {
	struct classic_reader classic = {.reader = reader};
	struct rgp_capture *capture = reader->capture;
	struct span file = reader->file;
	struct classic_header header;

	reader_locate(reader, "file header", 0);
	if (!SPAN_READ(&file, header))
		return reader_damage(reader, "the file ends after %zu of its %zu bytes", file.size,
				     sizeof(header));
	if (header.major != 1)
		return reader_damage(reader,
				     "format %" PRIu32 ".%" PRIu32 " is not one that we read",
				     header.major, header.minor);
	if (header.first_chunk < sizeof(header) || header.first_chunk > reader->file.size)
		return reader_damage(reader, "no chunk can begin at offset %" PRIu32,
				     header.first_chunk);
	capture->major = header.major;
	capture->minor = header.minor;
	capture->flags = header.flags;
	memcpy(capture->date, header.date, sizeof(capture->date));

	int r = read_chunks(&classic, header.first_chunk);
	if (r < 0)
		return r;
	for (size_t i = 0; i < ELEMENTSOF(classic.descriptions); i++)
		note_missing_stream(&classic, i);
	return capture->n_problems == 0 ? check_end(reader) : 0;
}
