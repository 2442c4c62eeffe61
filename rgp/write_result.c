/* SPDX-License-Identifier: MIT */
/* Puts a result into either container, and takes it out. See docs/internals/formats.md. */
#include "common/util/io.h"
#include "rgp/rdf.h"
#include "rgp/write.h"

/* It has more digits than the length of any file. */
#define WIDEST_LENGTH UINT64_C(1000000000000000)
#define TEXT_ALIGNMENT 8

static const char *compact_text(json_object *result, size_t *ret_size) {
	return json_object_to_json_string_length(result, JSON_C_TO_STRING_NOSLASHESCAPE, ret_size);
}

/* The result states the length of the file that it is part of, in which `others` bytes are not its
 * text. So the text gets room for any length, and spaces fill what is left. */
static int write_text(int fd, uint64_t offset, uint64_t others, json_object *result,
		      size_t *ret_size) {
	size_t room, size;

	json_set_u64(result, "bytes", WIDEST_LENGTH);
	if (!compact_text(result, &room))
		return -ENOMEM;
	room = ALIGN_UP(room, TEXT_ALIGNMENT);
	json_set_u64(result, "bytes", others + room);

	const char *text = compact_text(result, &size);
	_cleanup_free_ char *padded = malloc(room);
	if (!text || !padded)
		return -ENOMEM;
	memcpy(memset(padded, ' ', room), text, size);
	*ret_size = room;
	return pwrite_all(fd, padded, room, offset);
}

static int write_mark(int fd, uint64_t first_chunk, uint16_t mark, uint32_t file_size) {
	int r = pwrite_all(fd, &mark, sizeof(mark),
			   first_chunk + offsetof(struct chunk_header, mark));
	if (r < 0)
		return r;
	return pwrite_all(fd, &file_size, sizeof(file_size),
			  first_chunk + offsetof(struct chunk_header, file_size));
}

static int append_chunk(int fd, uint64_t first_chunk, uint64_t end, json_object *result) {
	struct {
		struct chunk_header header;
		char tag[RESULT_TAG_SIZE];
	} start = {{.type = CHUNK_RESULT, .major = 1}};
	size_t size;

	int r = write_text(fd, end + sizeof(start), end + sizeof(start), result, &size);
	if (r < 0)
		return r;
	start.header.size = sizeof(start) + size;
	memcpy(start.tag, RESULT_TAG, RESULT_TAG_SIZE);
	r = pwrite_all(fd, &start, sizeof(start), end);
	if (r < 0)
		return r;
	return write_mark(fd, first_chunk, RESULT_MARK, MIN(end + start.header.size, UINT32_MAX));
}

static int report(int r, struct error *error) {
	return r < 0 ? error_errno(error, r, "cannot write the capture") : 0;
}

int rgp_append_result(int fd, json_object *result, struct error *error) {
	uint64_t end = json_get_u64(result, "bytes", 0);
	const uint32_t magic = CLASSIC_MAGIC;

	assert(end > sizeof(struct classic_header));
	int r = append_chunk(fd, sizeof(struct classic_header), end, result);
	if (r < 0)
		return report(r, error);
	return report(pwrite_all(fd, &magic, sizeof(magic), 0), error);
}

static int copy_classic(int fd, const struct rgp_capture *capture, json_object *result) {
	const struct rgp_result *old = &capture->result;
	uint64_t behind = old->chunk_offset + old->chunk_size;

	int r = pwrite_all(fd, capture->file, old->chunk_offset, 0);
	if (r < 0)
		return r;
	r = pwrite_all(fd, capture->file + behind, capture->file_size - behind, old->chunk_offset);
	if (r < 0)
		return r;
	if (result)
		return append_chunk(fd, capture->chunks->offset,
				    capture->file_size - old->chunk_size, result);
	return old->file_size > 0 ? write_mark(fd, capture->chunks->offset, 0, 0) : 0;
}

/* The index stays last, so that any cut shows. */
static int copy_rdf(int fd, const struct rgp_capture *capture, json_object *result) {
	const struct rgp_result *old = &capture->result;
	_cleanup_free_ struct rdf_entry *index = calloc(capture->n_chunks + 1, sizeof(*index));
	uint64_t end = capture->file_size;
	struct rdf_header header;
	size_t count = 0, size = 0;

	if (!index)
		return -ENOMEM;
	memcpy(&header, capture->file, sizeof(header));
	for (size_t i = 0; i < capture->n_chunks; i++)
		if (strcmp(capture->chunks[i].name, RESULT_CHUNK_NAME) != 0)
			memcpy(&index[count++],
			       capture->file + header.index_offset + i * sizeof(*index),
			       sizeof(*index));
	if (header.index_offset + header.index_size == end)
		end = header.index_offset;
	if (old->text && old->chunk_offset + old->chunk_size == end)
		end = old->chunk_offset;

	int r = pwrite_all(fd, capture->file, end, 0);
	if (r < 0)
		return r;
	if (result) {
		r = write_text(fd, end, end + (count + 1) * sizeof(*index), result, &size);
		if (r < 0)
			return r;
		index[count++] = (struct rdf_entry){
			.name = RESULT_CHUNK_NAME,
			.version = 1,
			.header_offset = end,
			.data_offset = end,
			.data_size = size,
		};
	}
	header.index_offset = end + size;
	header.index_size = count * sizeof(*index);
	r = pwrite_all(fd, index, header.index_size, header.index_offset);
	return r < 0 ? r : pwrite_all(fd, &header, sizeof(header), 0);
}

static bool is_cut(const struct rgp_capture *capture) {
	const struct rgp_chunk *last = &capture->chunks[capture->n_chunks - 1];
	struct rdf_header header;

	if (capture->container == RGP_CLASSIC)
		return last->offset + last->size != capture->file_size ||
		       capture->file_size < capture->result.file_size;
	memcpy(&header, capture->file, sizeof(header));
	return header.index_size != capture->n_chunks * sizeof(struct rdf_entry);
}

int rgp_copy(int fd, const struct rgp_capture *capture, json_object *result, struct error *error) {
	if (is_cut(capture)) {
		json_set_u64(result, "bytes", capture->file_size);
		return report(pwrite_all(fd, capture->file, capture->file_size, 0), error);
	}
	return report(capture->container == RGP_RDF ? copy_rdf(fd, capture, result)
						    : copy_classic(fd, capture, result),
		      error);
}
