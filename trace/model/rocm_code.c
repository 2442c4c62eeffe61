/* SPDX-License-Identifier: MIT */
#include "trace/model/rocm_code.h"

#include <inttypes.h>

#include "common/util/array.h"
#include "trace/model/mapping.h"
#include "trace/scan/scan.h"

/* The records are among the first tokens, but a trace may have no wave to end the search. */
#define START_BYTES MIB
#define MAX_OBJECTS 65536
#define MAX_NOTES 4

struct record_reader {
	const struct token_format *format;
	struct rocm_code found;
	struct marker_reader queues[TOKEN_QUEUES];
};

static int add_load(struct rocm_code *code, const struct marker_code_object *load) {
	if (load->unload || code->count == MAX_OBJECTS)
		return 0;
	int index = index_map_number(&code->known, hash_add(hash_add(0, load->id), load->address));
	if (index < 0 || !ARRAY_GROW(code->objects, code->capacity, code->count + 1))
		return -ENOMEM;
	if ((size_t)index == code->count)
		code->objects[code->count++] = (struct rocm_object){*load};
	return 0;
}

static int feed(struct record_reader *reader, struct rocm_code *code, const struct token *token) {
	struct token_register write;

	if (token->kind != TOKEN_REG || !token_register(reader->format, token, &write) ||
	    !token_register_is_marker(&write))
		return 0;
	struct marker_reader *queue = &reader->queues[write.queue];
	return marker_feed(queue, write.address == REG_USERDATA_3, write.value, 0) ==
			       MARKER_CODE_OBJECT
		       ? add_load(code, &queue->code_object)
		       : 0;
}

int rocm_code_read_start(struct rocm_code *code, const void *data, size_t size) {
	_cleanup_free_ struct record_reader *reader = calloc(1, sizeof(*reader));
	struct token_stream stream;
	struct token token;

	if (!reader)
		return -ENOMEM;
	token_stream_init(&stream, data, MIN(size, START_BYTES), GFX_UNKNOWN);
	reader->format = stream.format;
	for (uint64_t position = 0; stream.format && position < stream.size * 2;) {
		if (!token_frame(&stream, &position, &token))
			continue;
		if (token.kind == TOKEN_WAVE_START)
			break;
		if (feed(reader, code, &token) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int consume(void *userdata, size_t stream, const struct scan_batch *batch) {
	struct record_reader *reader = userdata;

	for (size_t i = 0; i < batch->count; i++) {
		struct token token = scan_token(reader->format, batch, i);

		if (feed(reader, &reader->found, &token) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Every engine logs every record. */
static int read_all_records(struct rocm_code *code, const struct rgp_stream *streams,
			    size_t count) {
	_cleanup_free_ struct record_reader *reader = calloc(1, sizeof(*reader));
	const struct rgp_stream *longest = streams;
	struct stream_summary summary;
	struct token_stream stream;

	if (!reader)
		return -ENOMEM;
	FOREACH_ARRAY (other, streams, count)
		longest = other->size > longest->size ? other : longest;
	token_stream_init(&stream, longest->data, longest->size, GFX_UNKNOWN);
	reader->format = stream.format;
	reader->found = *code;
	struct scan_request request = {&stream, 1,      TOKEN_BIT(TOKEN_REG),
				       consume, reader, .consumer_counts_waves = true};
	int r = stream.format ? scan_streams(&request, &summary) : 0;
	*code = reader->found;
	return r;
}

static int by_id(const void *a, const void *b) {
	return CMP(((const struct folder_file *)a)->number,
		   ((const struct folder_file *)b)->number);
}

/* Lists the code objects of the stream's process by id. A stream that was renamed can be of any. */
static int list_objects(struct folder *folder, const struct folder_file *stream) {
	size_t directory_length = basename(stream->path) - stream->path, kept = 0;
	_cleanup_free_ char *directory =
		directory_length > 0 ? strndup(stream->path, directory_length) : strdup(".");

	if (!directory || folder_search(folder, directory, FOLDER_CODE_OBJECT, 0) == -ENOMEM)
		return -ENOMEM;
	FOREACH_ARRAY (file, folder->files, folder->count) {
		const char *name = basename(file->path);
		size_t length = file->path + file->process_length - name;

		if (stream->kind != FOLDER_STREAM ||
		    (length == stream->process_length - directory_length &&
		     memcmp(name, stream->path + directory_length, length) == 0))
			folder->files[kept++] = *file;
		else
			free(file->path);
	}
	folder->count = kept;
	ARRAY_SORT(folder->files, folder->count, by_id);
	return 0;
}

static const struct folder_file *find_file(const struct folder *folder, uint64_t id) {
	return folder->count > 0 ? bsearch(&(struct folder_file){.number = id}, folder->files,
					   folder->count, sizeof(*folder->files), by_id)
				 : NULL;
}

static bool has_twin(const struct folder *folder, const struct folder_file *file) {
	return (file > folder->files && file[-1].number == file->number) ||
	       (file + 1 < folder->files + folder->count && file[1].number == file->number);
}

static int by_address(const void *left, const void *right) {
	const struct rocm_object *a = left, *b = right;

	return CMP(a->load.address, b->load.address) ?: CMP(a->load.id, b->load.id);
}

/* Code is found by its address alone, so where that was used again, either could be the wrong. */
static void mark_overlaps(struct rocm_code *code) {
	struct rocm_object *furthest = code->objects;

	ARRAY_SORT(code->objects, code->count, by_address);
	for (size_t i = 1; i < code->count; i++) {
		struct rocm_object *object = &code->objects[i];

		if (object->load.address - furthest->load.address < furthest->load.size)
			object->missing = furthest->missing =
				"shares its address with another over time; give the .att files of "
				"fewer dispatches";
		if (object->load.address + object->load.size >
		    furthest->load.address + furthest->load.size)
			furthest = object;
	}
}

static int add_object(struct model *model, struct rgp_capture *capture, struct rocm_object *object,
		      const struct folder *folder) {
	const struct folder_file *file = find_file(folder, object->load.id);
	struct rgp_hash hash = {capture->n_code_objects + 1};
	size_t size;

	if (!file || has_twin(folder, file)) {
		object->missing = file ? "has several files beside the stream, of different runs"
				       : "has no file beside the stream";
		return 0;
	}
	struct mapped_file mapped = {file->path, file->size};
	if (mapping_join(model_storage(model), &mapped, 1, &size, NULL) < 0) {
		object->missing = "has a file that cannot be read";
		return 0;
	}
	if (!ARRAY_GROW(capture->code_objects, capture->code_objects_capacity,
			capture->n_code_objects + 1) ||
	    !ARRAY_GROW(capture->loader_events, capture->loader_events_capacity,
			capture->n_loader_events + 1))
		return -ENOMEM;
	capture->code_objects[capture->n_code_objects++] =
		(struct rgp_code_object){mapped.data, size, hash};
	capture->loader_events[capture->n_loader_events++] =
		(struct rgp_loader_event){.address = object->load.address, .hash = hash};
	return 0;
}

int rocm_code_load(struct rocm_code *code, struct model *model, const struct folder_file *beside,
		   const struct rgp_stream *streams, size_t n_streams, struct error *error) {
	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = rgp_capture_new();
	_cleanup_(folder_done) struct folder folder = {0};
	size_t n_found = 0;

	if (!capture || list_objects(&folder, beside) < 0)
		return error_oom(error);
	FOREACH_ARRAY (object, code->objects, code->count)
		n_found += find_file(&folder, object->load.id) != NULL;
	if (n_found < folder.count && read_all_records(code, streams, n_streams) < 0)
		return error_oom(error);
	/* A stream on its own needs no word on what it lacks. */
	if (folder.count == 0 && model->n_stream_files == 0)
		code->count = 0;

	mark_overlaps(code);
	FOREACH_ARRAY (object, code->objects, code->count)
		if (!object->missing && add_object(model, capture, object, &folder) < 0)
			return error_oom(error);
	return capture->n_code_objects > 0 ? rgp_code_load(capture, &model->code, error) : 0;
}

static int compare_with_object(const void *key, const void *item) {
	const struct marker_code_object *load = &((const struct rocm_object *)item)->load;
	uint64_t address = *(const uint64_t *)key, start = load->address & RGP_ADDRESS_MASK;

	return address < start ? -1 : address - start >= load->size;
}

int rocm_code_explain(const struct rocm_code *code, struct model *model) {
	const struct rocm_object *noted[MAX_NOTES];
	size_t n_noted = 0;

	FOREACH_ARRAY (shader, model->shaders, code->count > 0 ? model->n_shaders : 0) {
		const struct rocm_object *object =
			bsearch(&shader->address, code->objects, code->count,
				sizeof(*code->objects), compare_with_object);

		for (size_t i = 0; i < n_noted; i++)
			object = noted[i] == object ? NULL : object;
		if (shader->code || !object || n_noted == MAX_NOTES)
			continue;
		noted[n_noted++] = object;
		if (verdict_add_note(&model->verdict,
				     "The kernels of code object %" PRIu64
				     " have no names or addresses: it %s.",
				     object->load.id, object->missing ?: "is damaged") < 0)
			return -ENOMEM;
	}
	return 0;
}

void rocm_code_done(struct rocm_code *code) {
	free(code->objects);
	index_map_done(&code->known);
}
