/* SPDX-License-Identifier: MIT */
#include "trace/model/streams.h"

#include <inttypes.h>

#include "common/util/array.h"
#include "trace/model/build.h"
#include "trace/model/joined.h"
#include "trace/model/mapping.h"
#include "trace/model/rocm_code.h"

struct engines {
	struct rgp_stream streams[JOINED_MAX_ENGINES];
	size_t count;
	struct rocm_code code;
};

static void engines_done(struct engines *engines) {
	rocm_code_done(&engines->code);
}

static int build(struct model *model, struct engines *engines, const struct folder_file *beside,
		 const struct model_options *options, struct error *error) {
	int r = beside ? rocm_code_load(&engines->code, model, beside, engines->streams,
					engines->count, error)
		       : 0;
	if (r < 0)
		return r;
	model->source = MODEL_STREAM;
	r = build_from_streams(model, engines->streams, engines->count, options, error);
	if (r < 0)
		return r;
	return rocm_code_explain(&engines->code, model) < 0 ? error_oom(error) : 0;
}

static int split(struct model *model, struct engines *engines, const void *data, size_t size,
		 struct error *error) {
	int count = joined_split(model, data, size, engines->streams);

	engines->count = MAX(count, 0);
	return count < 0 ? error_oom(error) : 0;
}

int streams_from_memory(struct model *model, const void *data, size_t size, const char *path,
			const struct model_options *options, struct error *error) {
	_cleanup_(engines_done) struct engines engines = {0};
	struct folder_file file = {(char *)path};

	if (split(model, &engines, data, size, error) < 0 ||
	    (path && rocm_code_read_start(&engines.code, data, size) < 0))
		return error_oom(error);
	if (path)
		folder_file_parse(&file);
	if (file.kind == FOLDER_STREAM && engines.count == 1)
		engines.streams->engine = file.engine;
	return build(model, &engines, path ? &file : NULL, options, error);
}

static int compare_gpus(const struct folder_file *a, const struct folder_file *b) {
	return CMP(a->gpu_length, b->gpu_length) ?: memcmp(a->path, b->path, a->gpu_length);
}

static int compare_files(const void *left, const void *right) {
	const struct folder_file *a = left, *b = right;

	return compare_gpus(a, b) ?: CMP(a->engine, b->engine) ?: CMP(a->number, b->number);
}

struct file_list {
	const struct folder_file *files;
	size_t count;
};

/* Of the processes and GPUs that were traced, gives the one with the most bytes. */
static int choose_gpu(struct model *model, struct folder *folder, struct file_list *ret) {
	const struct folder_file *files = folder->files;
	uint64_t most = 0;
	size_t n_gpus = 0;

	ARRAY_SORT(folder->files, folder->count, compare_files);
	for (size_t first = 0, end = 0; first < folder->count; first = end, n_gpus++) {
		uint64_t bytes = 1;

		for (; end < folder->count && compare_gpus(&files[first], &files[end]) == 0; end++)
			bytes += files[end].size;
		if (bytes > most)
			*ret = (struct file_list){files + first, end - first};
		most = MAX(most, bytes);
	}
	if (n_gpus == 1)
		return 0;
	return verdict_add_note(&model->verdict,
				"There are %zu traces of different processes or GPUs. This is the "
				"largest, %.*s_*.att; name the files of another to read that.",
				n_gpus, (int)ret->files->gpu_length, ret->files->path);
}

static int note_unreadable(struct model *model, const struct mapped_file *file) {
	struct fault fault = {.cause = "damaged", .remedy = VERDICT_USE_ANOTHER_COPY, .engine = -1};

	SET_TEXT(fault.where, "%s", basename(file->path));
	SET_TEXT(fault.message, "It is %s, and is left out.",
		 file->size == 0 ? "empty" : "no stream like the others");
	return verdict_add_fault(&model->verdict, VERDICT_TRUNCATED, &fault);
}

/* Makes one stream of an engine's dispatches. Zeros are padding in every format. */
static int join_dispatches(struct model *model, struct engines *engines, uint32_t engine,
			   struct mapped_file *files, size_t count) {
	struct token_stream first = {0}, next;
	const uint8_t *start = NULL, *end = NULL;

	FOREACH_ARRAY (file, files, count) {
		bool is_stream = token_stream_detect(file->data, file->size);

		token_stream_init(&next, file->data, file->size, GFX_UNKNOWN);
		if (!is_stream || (start && next.level != first.level)) {
			if (note_unreadable(model, file) < 0)
				return -ENOMEM;
			memset(file->data, 0, file->size);
			continue;
		}
		if (rocm_code_read_start(&engines->code, file->data, file->size) < 0)
			return -ENOMEM;
		/* GFX9's header is no token, and its own timestamps go on from trace to trace. */
		if (start && next.prefix > 0)
			memset(file->data, 0, next.prefix);
		if (!start) {
			start = file->data;
			first = next;
		}
		end = file->data + file->size;
	}
	if (start)
		engines->streams[engines->count++] =
			(struct rgp_stream){.engine = engine, .data = start, .size = end - start};
	return 0;
}

/* Without rocprofv3's names, only their content tells engines from dispatches. */
static int join_unnamed(struct model *model, struct engines *engines, struct mapped_file *files,
			size_t count, size_t size, struct error *error) {
	FOREACH_ARRAY (file, files, count) {
		if (!token_stream_detect(file->data, file->size))
			return error_set(error, -EXDEV, "%s is no raw stream", file->path);
		if (rocm_code_read_start(&engines->code, file->data, file->size) < 0)
			return error_oom(error);
	}
	return split(model, engines, files->data, size, error);
}

static int join_named(struct model *model, struct engines *engines, struct file_list list,
		      struct mapped_file *files, struct error *error) {
	for (size_t first = 0, end = 0; first < list.count; first = end) {
		for (; end < list.count && list.files[end].engine == list.files[first].engine;
		     end++)
			if (end > first && list.files[end].number == list.files[end - 1].number)
				return error_set(error, -EINVAL, "%s is given twice",
						 basename(files[end].path));
		if (engines->count == JOINED_MAX_ENGINES)
			return error_set(error, -E2BIG, "past the limit of %d engines",
					 JOINED_MAX_ENGINES);
		model->traced_apart |= end - first > 1;
		if (join_dispatches(model, engines, list.files[first].engine, files + first,
				    end - first) < 0)
			return error_oom(error);
	}
	if (engines->count == 0)
		return error_set(error, -EMEDIUMTYPE, "not a capture: no .att file holds a stream");
	return 0;
}

static int judge(struct model *model) {
	FOREACH_ARRAY (engine, model->engines, model->traced_apart ? model->n_engines : 0) {
		struct fault fault = {
			.cause = "ends-early",
			.message =
				"The trace of a dispatch breaks off amid running waves, as it does "
				"when its buffer is full.",
			.remedy = "Record again with a larger --att-buffer-size.",
			.engine = (int)engine->se,
		};

		SET_TEXT(fault.where, "engine %" PRIu32, engine->se);
		if (engine->starts_without_end > engine->summary.waves_at_end &&
		    engine->summary.losses == 0 &&
		    verdict_add_fault(&model->verdict, VERDICT_TRUNCATED, &fault) < 0)
			return -ENOMEM;
	}
	if (model->traced_apart &&
	    verdict_add_note(
		    &model->verdict,
		    "Dispatches were traced one at a time, so the time between them is the "
		    "profiler's and not the program's.") < 0)
		return -ENOMEM;
	if (model->n_engines == 1 || model->clock.basis == MODEL_CLOCK_MEASURED)
		return 0;
	return verdict_add_note(&model->verdict,
				"The engines have no common clock, and are aligned "
				"at the start of each dispatch.");
}

int streams_from_files(struct model *model, struct folder *folder,
		       const struct model_options *options, struct error *error) {
	_cleanup_free_ struct mapped_file *files = calloc(folder->count, sizeof(*files));
	_cleanup_(engines_done) struct engines engines = {0};
	struct file_list list = {folder->files, folder->count};
	bool named = true;
	size_t size;

	FOREACH_ARRAY (file, folder->files, folder->count)
		named &= file->kind == FOLDER_STREAM;
	if (!files || (named && choose_gpu(model, folder, &list) < 0))
		return error_oom(error);
	for (size_t i = 0; i < list.count; i++) {
		files[i] = (struct mapped_file){list.files[i].path, list.files[i].size};
		model->file_size += list.files[i].size;
		model->modified_ns = MAX(model->modified_ns, list.files[i].modified_ns);
	}
	model->n_stream_files = list.count;

	int r = mapping_join(model_storage(model), files, list.count, &size, error);
	if (r < 0)
		return r;
	r = named ? join_named(model, &engines, list, files, error)
		  : join_unnamed(model, &engines, files, list.count, size, error);
	if (r < 0)
		return r;
	r = build(model, &engines, list.files, options, error);
	if (r < 0)
		return r;
	return judge(model) < 0 ? error_oom(error) : 0;
}
