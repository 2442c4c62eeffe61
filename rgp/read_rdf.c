/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <zstd.h>

#include "common/util/units.h"
#include "rgp/rdf.h"

DEFINE_CLEANUP(ZSTD_DCtx *, ZSTD_freeDCtx)

static struct rdf_entry enter_chunk(struct reader *reader, struct span index, size_t number) {
	struct rdf_entry entry;

	memcpy(&entry, index.data + number * sizeof(entry), sizeof(entry));
	reader->chunk = (struct rgp_chunk){
		.major = entry.version,
		.offset = entry.header_size > 0 ? entry.header_offset : entry.data_offset,
		.size = entry.header_size + entry.data_size,
	};
	copy_text_field(reader->chunk.name, entry.name, sizeof(entry.name));
	return entry;
}

static bool find_parts(struct span file, const struct rdf_entry *entry, struct span *header,
		       struct span *data) {
	return span_slice(file, entry->header_offset, entry->header_size, header) &&
	       span_slice(file, entry->data_offset, entry->data_size, data);
}

static uint64_t expansion_limit(uint64_t file_size) {
	return CLAMP(file_size * RGP_MAX_RATIO, RGP_FREE_EXPANSION, RGP_MAX_EXPANSION);
}

/* Lists the chunks, and refuses what would cost too much before anything is unpacked. */
static int survey(struct reader *reader, struct span index) {
	uint64_t limit = expansion_limit(reader->file.size), expanded = 0, stored = 0;

	for (size_t i = 0; i < index.size / sizeof(struct rdf_entry); i++) {
		struct rdf_entry entry = enter_chunk(reader, index, i);
		bool wanted = rdf_kind_find(reader->chunk.name);
		struct span header, data;

		int r = reader_list_chunk(reader);
		if (r < 0)
			return r;
		if (!find_parts(reader->file, &entry, &header, &data)) {
			(void)reader_damage(reader, "it lies outside the file's %zu bytes",
					    reader->file.size);
			continue;
		}
		stored += header.size + data.size;
		if (stored > reader->file.size)
			return error_set(reader->error, -EBADMSG,
					 "%s at offset %" PRIu64 ": chunks overlap",
					 reader->chunk.name, reader->chunk.offset);
		if (!wanted || entry.compression != RDF_ZSTD)
			continue;
		if (entry.expanded_size > limit - expanded)
			return error_set(reader->error, -E2BIG,
					 "%s at offset %" PRIu64 ": past the limit of %s of "
					 "decompressed data for a file of this size",
					 reader->chunk.name, reader->chunk.offset,
					 format_size(limit).text);
		expanded += entry.expanded_size;
	}
	return 0;
}

/* Returns 0 for damage, and otherwise 1. */
static int decompress(struct reader *reader, ZSTD_DCtx *zstd, size_t size, struct span *data) {
	_cleanup_free_ uint8_t *bytes = malloc(size + 1);
	if (!bytes)
		return error_oom(reader->error);

	size_t result = ZSTD_decompressDCtx(zstd, bytes, size, data->data, data->size);
	if (ZSTD_isError(result))
		return reader_damage(reader,
				     "it does not decompress to the %zu bytes it states: %s", size,
				     ZSTD_getErrorName(result));
	if (result != size)
		return reader_damage(reader, "it decompresses to %zu bytes and states %zu", result,
				     size);

	*data = (struct span){rgp_capture_keep(reader->capture, TAKE_PTR(bytes)), size};
	return data->data ? 1 : error_oom(reader->error);
}

static int read_chunk(struct rdf_reader *rdf, ZSTD_DCtx *zstd, const struct rdf_entry *entry,
		      const struct rdf_kind *kind) {
	struct reader *reader = rdf->reader;
	struct span header, data;

	if (!find_parts(reader->file, entry, &header, &data))
		return 0;
	if (entry->version < kind->oldest_version || entry->version > kind->newest_version)
		return reader_damage(reader, "its version, %" PRIu32 ", is not one that we read",
				     entry->version);
	if (entry->compression > RDF_ZSTD)
		return reader_damage(reader, "its compression, %u, is unknown", entry->compression);
	if (entry->compression == RDF_ZSTD) {
		int r = decompress(reader, zstd, entry->expanded_size, &data);
		if (r <= 0)
			return r;
	}

	size_t n_streams = reader->capture->n_streams;
	int r = kind->read(rdf, header, data);
	if (reader->capture->n_streams > n_streams)
		reader->capture->streams[n_streams].offset = entry->data_offset;
	return r;
}

static int read_chunks(struct reader *reader, struct span index) {
	_cleanup_(rdf_reader_done) struct rdf_reader rdf = {.reader = reader};
	_cleanup_(ZSTD_freeDCtxp) ZSTD_DCtx *zstd = ZSTD_createDCtx();
	if (!zstd)
		return error_oom(reader->error);

	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; i < index.size / sizeof(struct rdf_entry); i++) {
			struct rdf_entry entry = enter_chunk(reader, index, i);
			const struct rdf_kind *kind = rdf_kind_find(reader->chunk.name);

			if (!kind || kind->second_pass != pass)
				continue;
			int r = read_chunk(&rdf, zstd, &entry, kind);
			if (r < 0)
				return r;
		}
	return rdf_finish_derived(&rdf);
}

static int refuse_other_tool(struct reader *reader) {
	const struct rgp_capture *capture = reader->capture;

	if (capture->n_chunks == 0)
		return error_set(reader->error, -EMEDIUMTYPE,
				 "not a capture: it seems to be an RDF container without chunks");
	return error_set(
		reader->error, -EMEDIUMTYPE,
		"not a capture: it seems to be another tool's RDF container, with no thread "
		"trace (%zu chunk%s, beginning with \"%s\")",
		capture->n_chunks, capture->n_chunks == 1 ? "" : "s", capture->chunks->name);
}

int read_rdf(struct reader *reader) {
	struct rgp_capture *capture = reader->capture;
	struct span file = reader->file, index;
	struct rdf_header header;

	capture->container = RGP_RDF;
	reader_locate(reader, "file header", 0);
	if (!SPAN_READ(&file, header))
		return reader_damage(reader, "the file ends after %zu of its %zu bytes", file.size,
				     sizeof(header));
	if (header.version != RDF_VERSION)
		return reader_damage(reader, "RDF version %" PRIu32 " is not one that we read",
				     header.version);
	capture->major = header.version;

	reader_locate(reader, "chunk index", header.index_offset);
	if (header.index_offset > reader->file.size)
		return reader_damage(
			reader, "the file ends at %zu, and without its index no chunk can be found",
			reader->file.size);
	index = (struct span){reader->file.data + header.index_offset,
			      MIN(header.index_size, reader->file.size - header.index_offset)};
	if (index.size < header.index_size)
		(void)reader_damage(reader, "the file ends after %zu of its %" PRIu64 " bytes",
				    index.size, header.index_size);
	else if (index.size % sizeof(struct rdf_entry) != 0)
		(void)reader_damage(reader, "its %zu bytes are no whole number of entries",
				    index.size);

	int r = survey(reader, index);
	if (r < 0)
		return r;
	r = read_chunks(reader, index);
	if (r < 0)
		return r;

	bool traced = capture->n_streams > 0 || capture->raw.samples.times;
	if (capture->n_problems == 0 && !traced)
		return refuse_other_tool(reader);
	return 0;
}
