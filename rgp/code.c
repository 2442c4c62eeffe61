/* SPDX-License-Identifier: MIT */
#include "common/util/array.h"
#include "common/util/parallel.h"
#include "common/util/text.h"
#include "rgp/object.h"
#include "rgp/read.h"

/* A loader event or a correlation, to be found by its hash. */
struct keyed {
	struct rgp_hash hash;
	size_t index;
};

struct hash_index {
	struct keyed *items;
	size_t count;
};

/* So many code objects are parsed at a time, on all processors. */
#define BATCH 512
#define PARALLEL_OBJECTS 16

struct parsed {
	int result;
	struct elf_object object;
	struct error why;
};

struct loader {
	const struct rgp_capture *capture;
	struct rgp_code *code;
	struct error *error;
	struct hash_index loads, correlations;
	/* The loader events that have found their code object. */
	bool *matched;
	size_t shaders_capacity, strings_capacity;
	/* The code objects from `first` on. */
	struct parsed *parsed;
	size_t first, n_parsed;
};

static void loader_done(struct loader *loader) {
	free(loader->loads.items);
	free(loader->correlations.items);
	free(loader->matched);
	FOREACH_ARRAY (parsed, loader->parsed, loader->n_parsed)
		elf_object_done(&parsed->object);
	free(loader->parsed);
}

static int compare_keyed(const void *left, const void *right) {
	const struct keyed *a = left, *b = right;

	return CMP(a->hash.low, b->hash.low) ?: CMP(a->hash.high, b->hash.high) ?: CMP(a->index, b->index);
}

/* The first item that is not before the key. */
static size_t index_search(const struct hash_index *index, struct keyed key) {
	size_t low = 0, high = index->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_keyed(&index->items[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct hash_index index_find(const struct hash_index *index, struct rgp_hash hash) {
	size_t first = index_search(index, (struct keyed){hash, 0});

	return (struct hash_index){index->items + first,
				   index_search(index, (struct keyed){hash, SIZE_MAX}) - first};
}

static int build_indices(struct loader *loader) {
	const struct rgp_capture *capture = loader->capture;
	struct hash_index *loads = &loader->loads, *correlations = &loader->correlations;

	loads->items = calloc(capture->n_loader_events + 1, sizeof(struct keyed));
	correlations->items = calloc(capture->n_correlations + 1, sizeof(struct keyed));
	loader->matched = calloc(capture->n_loader_events + 1, sizeof(bool));
	if (!loads->items || !correlations->items || !loader->matched)
		return error_oom(loader->error);

	for (size_t i = 0; i < capture->n_loader_events; i++)
		if (!capture->loader_events[i].unload)
			loads->items[loads->count++] =
				(struct keyed){capture->loader_events[i].hash, i};
	for (size_t i = 0; i < capture->n_correlations; i++)
		correlations->items[correlations->count++] =
			(struct keyed){capture->correlations[i].hash, i};
	ARRAY_SORT(loads->items, loads->count, compare_keyed);
	ARRAY_SORT(correlations->items, correlations->count, compare_keyed);
	return 0;
}

/* A kernel's code object does not know its hash, so there the position has to do. */
static struct rgp_hash object_hash(const struct rgp_capture *capture, size_t index,
				   const struct elf_object *object) {
	const struct rgp_hash none = {0};

	if (!rgp_hash_equal(capture->code_objects[index].hash, none))
		return capture->code_objects[index].hash;
	if (!rgp_hash_equal(object->hash, none))
		return object->hash;
	if (capture->n_correlations == capture->n_code_objects)
		return capture->correlations[index].hash;
	if (capture->n_loader_events == capture->n_code_objects)
		return capture->loader_events[index].hash;
	return none;
}

static const char *keep_text(struct loader *loader, const char *text) {
	struct rgp_code *code = loader->code;
	char **slot = ARRAY_PUSH(code->strings, code->n_strings, loader->strings_capacity);

	return slot ? *slot = text_dup_sanitized(text, strnlen(text, RGP_MAX_TEXT)) : NULL;
}

static int label_shaders(struct loader *loader, size_t index, struct rgp_hash hash,
			 struct elf_object *object) {
	struct hash_index found = index_find(&loader->correlations, hash);
	const struct rgp_correlation *correlation =
		found.count > 0 ? &loader->capture->correlations[found.items->index] : NULL;

	for (size_t i = 0; i < object->n_shaders; i++) {
		struct rgp_shader *shader = &object->shaders[i];

		shader->symbol = keep_text(loader, shader->symbol);
		if (!shader->symbol)
			return error_oom(loader->error);
		if (shader->name)
			shader->name = shader->symbol;
		else if (correlation && correlation->name[0])
			shader->name = correlation->name;
		shader->object = index;
		shader->hash = hash;
		shader->api_hash = correlation ? correlation->api_hash : 0;
	}
	return 0;
}

static int too_many_shaders(struct loader *loader) {
	return error_set(loader->error, -E2BIG, "past the limit of %u shaders", RGP_MAX_SHADERS);
}

/* `load` is NULL for a code object that was never loaded. */
static int add_shaders(struct loader *loader, const struct elf_object *object,
		       const struct rgp_loader_event *load) {
	struct rgp_code *code = loader->code;

	if (object->n_shaders > RGP_MAX_SHADERS - code->n_shaders)
		return too_many_shaders(loader);
	if (!ARRAY_GROW(code->shaders, loader->shaders_capacity,
			code->n_shaders + object->n_shaders))
		return error_oom(loader->error);
	for (size_t i = 0; i < object->n_shaders; i++) {
		struct rgp_shader *shader = &code->shaders[code->n_shaders++];

		*shader = object->shaders[i];
		if (!load)
			continue;
		shader->loaded = true;
		shader->address = (load->address + shader->elf_address) & RGP_ADDRESS_MASK;
		code->n_loaded++;
	}
	return 0;
}

static int place_shaders(struct loader *loader, size_t index, struct rgp_hash hash,
			 const struct elf_object *object) {
	const struct rgp_capture *capture = loader->capture;
	struct hash_index loads = index_find(&loader->loads, hash);

	/* Mesa writes one event for each object, and their hashes need not differ. */
	if (capture->n_loader_events == capture->n_code_objects &&
	    !capture->loader_events[index].unload &&
	    rgp_hash_equal(capture->loader_events[index].hash, hash))
		return add_shaders(loader, object, &capture->loader_events[index]);

	if (loads.count == 0 || TAKE(loader->matched[loads.items->index], true))
		return add_shaders(loader, object, NULL);
	for (size_t i = 0; i < loads.count; i++) {
		int r = add_shaders(loader, object, &capture->loader_events[loads.items[i].index]);
		if (r < 0)
			return r;
	}
	return 0;
}

/* Some writers fill the GPU's description with constants, and name the token format rightly. */
static enum gfx_level capture_level(const struct rgp_capture *capture) {
	enum gfx_level level = capture->asic.level;
	enum gfx_level family = level == GFX10_3 ? GFX10 : level == GFX11_5 ? GFX11 : level;
	enum gfx_level tokens = capture->n_streams > 0 ? capture->streams->level : GFX_UNKNOWN;

	return tokens == GFX_UNKNOWN || tokens == family ? level : tokens;
}

static int parse_object(void *userdata, size_t index) {
	struct loader *loader = userdata;
	const struct rgp_code_object *object =
		&loader->capture->code_objects[loader->first + index];
	struct parsed *parsed = &loader->parsed[index];

	parsed->result =
		elf_object_parse((struct span){object->data, object->size},
				 capture_level(loader->capture), &parsed->object, &parsed->why);
	return 0;
}

static int load_object(struct loader *loader, size_t index) {
	const struct rgp_capture *capture = loader->capture;
	struct parsed *parsed = &loader->parsed[index - loader->first];
	_cleanup_(elf_object_done) struct elf_object object =
		TAKE(parsed->object, (struct elf_object){0});
	int r = parsed->result;

	if (r == -EBADMSG) {
		if (loader->code->n_unreadable++ == 0)
			error_format(&loader->code->unreadable, "code object %zu: %s", index + 1,
				     parsed->why.message);
		return 0;
	}
	if (r < 0)
		return error_set(loader->error, r, "%s", parsed->why.message);

	struct rgp_hash hash = object_hash(capture, index, &object);
	r = label_shaders(loader, index, hash, &object);
	if (r < 0)
		return r;
	return place_shaders(loader, index, hash, &object);
}

static int load_objects(struct loader *loader) {
	size_t count = loader->capture->n_code_objects;

	loader->parsed = calloc(MIN(count, BATCH) + 1, sizeof(*loader->parsed));
	if (!loader->parsed)
		return error_oom(loader->error);
	for (; loader->first < count; loader->first += BATCH) {
		loader->n_parsed = MIN(count - loader->first, BATCH);
		(void)parallel_for(loader->n_parsed, count < PARALLEL_OBJECTS ? 1 : 0, parse_object,
				   loader);
		for (size_t i = 0; i < loader->n_parsed; i++) {
			int r = load_object(loader, loader->first + i);
			if (r < 0)
				return r;
		}
	}
	return 0;
}

static int compare_shaders(const void *left, const void *right) {
	const struct rgp_shader *a = left, *b = right;

	return CMP(b->loaded, a->loaded) ?: CMP(a->address, b->address) ?: CMP(a->object, b->object) ?: CMP(a->elf_address, b->elf_address);
}

struct pipeline_member {
	uint64_t api_hash;
	const struct rgp_shader *shader;
};

static int compare_members(const void *left, const void *right) {
	const struct pipeline_member *a = left, *b = right;

	return CMP(a->api_hash, b->api_hash) ?: CMP(a->shader->stage, b->shader->stage) ?: CMP(a->shader, b->shader);
}

/* A pipeline may have several code objects, and a code object may serve several pipelines. */
static int index_pipelines(struct loader *loader) {
	_cleanup_free_ struct pipeline_member *members = NULL;
	struct rgp_code *code = loader->code;
	size_t count = 0, capacity = 0;

	for (size_t i = 0; i < code->n_shaders; i++) {
		struct hash_index found = index_find(&loader->correlations, code->shaders[i].hash);

		if (found.count > RGP_MAX_SHADERS - count)
			return too_many_shaders(loader);
		if (!ARRAY_GROW(members, capacity, count + found.count))
			return error_oom(loader->error);
		for (size_t c = 0; c < found.count; c++)
			members[count++] = (struct pipeline_member){
				loader->capture->correlations[found.items[c].index].api_hash,
				&code->shaders[i],
			};
	}
	ARRAY_SORT(members, count, compare_members);

	code->by_pipeline = calloc(count + 1, sizeof(*code->by_pipeline));
	code->pipeline_hashes = calloc(count + 1, sizeof(*code->pipeline_hashes));
	if (!code->by_pipeline || !code->pipeline_hashes)
		return error_oom(loader->error);
	for (size_t i = 0; i < count; i++) {
		if (i > 0 && compare_members(&members[i - 1], &members[i]) == 0)
			continue;
		code->pipeline_hashes[code->n_by_pipeline] = members[i].api_hash;
		code->by_pipeline[code->n_by_pipeline++] = members[i].shader;
	}
	return 0;
}

int rgp_code_load(const struct rgp_capture *capture, struct rgp_code **ret, struct error *error) {
	_cleanup_(rgp_code_freep) struct rgp_code *code = calloc(1, sizeof(*code));
	if (!code)
		return error_oom(error);

	_cleanup_(loader_done) struct loader loader = {capture, code, error};
	int r = build_indices(&loader);
	if (r < 0)
		return r;
	r = load_objects(&loader);
	if (r < 0)
		return r;
	ARRAY_SORT(code->shaders, code->n_shaders, compare_shaders);
	r = index_pipelines(&loader);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(code);
	return 0;
}

void rgp_code_free(struct rgp_code *code) {
	if (!code)
		return;

	for (size_t i = 0; i < code->n_strings; i++)
		free(code->strings[i]);
	free(code->strings);
	free(code->shaders);
	free(code->by_pipeline);
	free(code->pipeline_hashes);
	free(code);
}

const struct rgp_shader *rgp_code_find(const struct rgp_code *code, uint64_t address) {
	size_t low = 0, high = code->n_loaded;

	address &= RGP_ADDRESS_MASK;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (code->shaders[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0)
		return NULL;

	const struct rgp_shader *shader = &code->shaders[low - 1];
	return address - shader->address < shader->size ? shader : NULL;
}

/* The number of pipeline members whose hash is below `api_hash`, or with `inclusive` not above. */
static size_t members_before(const struct rgp_code *code, uint64_t api_hash, bool inclusive) {
	size_t low = 0, high = code->n_by_pipeline;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (CMP(code->pipeline_hashes[middle], api_hash) < inclusive)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t rgp_code_find_pipeline(const struct rgp_code *code, uint64_t api_hash,
			      const struct rgp_shader *const **ret) {
	size_t first = members_before(code, api_hash, false);

	*ret = code->by_pipeline + first;
	return members_before(code, api_hash, true) - first;
}
