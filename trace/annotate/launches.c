/* SPDX-License-Identifier: MIT */
#include <pthread.h>

#include "common/util/array.h"
#include "common/util/index_map.h"
#include "trace/annotate/annotation.h"
#include "trace/tokens/marker.h"

/* The logs may take a quarter of the trace's size, and this much more. A real launch comes with so
 * many tokens that it stays far below. */
#define LOG_ALLOWANCE (8 * MIB)
#define MAX_ENTRY_SIZE 32
#define INIT_TYPE_EVENT 0

/* What was launched on a queue since its command buffer began. */
struct command_buffer {
	bool open;
	int vmid;
	/* The place of its latest launch in the log. */
	size_t last;
	/* The hashes of what is bound for draws and for dispatches; 0 for nothing. */
	uint64_t bound[2];
};

struct engine {
	struct launch_tracker *tracker;
	struct marker_reader *readers;
	struct command_buffer queues[TOKEN_QUEUES];
	/* The pipelines that it has seen, to spare it the lock. */
	struct index_map pipelines;
	struct launch_log log;
	size_t log_limit;
	uint64_t position, launches[2];
	const char *unmarked;
};

struct search {
	struct annotation *annotation;
	struct engine *engines;
	/* Guards this map and the annotation's pipelines. */
	pthread_mutex_t lock;
	struct index_map pipelines;
};

static uint64_t stage_key(const struct launch *launch, enum rgp_stage stage) {
	const struct launch_program *program = &launch->programs[stage];

	return launch_address(program) | KEY_USED | (program->has_high ? KEY_WHOLE : 0);
}

/* Tells pipelines apart as well as the 64 bits of a bind marker can. Never 0. */
static uint64_t hash_programs(const struct launch *launch) {
	uint64_t hash = launch->stages;

	for (unsigned stages = launch->stages; stages != 0; stages &= stages - 1)
		hash = hash_add(hash, stage_key(launch, __builtin_ctz(stages)) << 8);
	return hash ?: 1;
}

/* Returns the pipeline's index, -E2BIG or -ENOMEM. */
static int share_pipeline(struct search *search, size_t stream, const struct launch *launch,
			  uint64_t hash) {
	struct annotation *annotation = search->annotation;
	int index = index_map_get(&search->pipelines, hash);

	if (index >= 0 && annotation->pipelines[index].stream < stream)
		return index;
	if (index < 0) {
		if (annotation->n_pipelines == ANNOTATION_MAX_PIPELINES)
			return -E2BIG;
		if (!ARRAY_PUSH(annotation->pipelines, annotation->n_pipelines,
				annotation->pipelines_capacity))
			return -ENOMEM;
		index = index_map_add(&search->pipelines, hash, (int)annotation->n_pipelines - 1);
		if (index < 0)
			return index;
	}

	struct pipeline *pipeline = &annotation->pipelines[index];
	pipeline->stream = stream;
	for (enum rgp_stage stage = 0; stage < RGP_STAGE_COUNT; stage++) {
		if (!(launch->stages >> stage & 1))
			continue;
		pipeline->keys[stage] = stage_key(launch, stage);
		pipeline->resources[stage] =
			launch_resources(annotation->level, stage, &launch->programs[stage]);
	}
	return index;
}

static int find_pipeline(struct search *search, size_t stream, const struct launch *launch,
			 uint64_t hash) {
	struct index_map *seen = &search->engines[stream].pipelines;
	int index = index_map_get(seen, hash);

	if (likely(index >= 0))
		return index;
	(void)pthread_mutex_lock(&search->lock);
	index = share_pipeline(search, stream, launch, hash);
	(void)pthread_mutex_unlock(&search->lock);
	return index < 0 ? index : index_map_add(seen, hash, index);
}

static void log_number(struct launch_log *log, uint64_t number) {
	for (; number >= 0x80; number >>= 7)
		log->bytes[log->size++] = number | 0x80;
	log->bytes[log->size++] = number;
}

static void end_command_buffer(struct engine *engine, unsigned queue) {
	struct command_buffer *buffer = &engine->queues[queue];

	if (buffer->open)
		engine->log.bytes[buffer->last] |= LOG_LAST;
	*buffer = (struct command_buffer){0};
}

static void end_command_buffers(struct engine *engine) {
	for (unsigned queue = 0; queue < TOKEN_QUEUES; queue++)
		end_command_buffer(engine, queue);
}

/* `pipeline` is negative if the one that is bound stays. */
static int log_launch(struct engine *engine, const struct launch *launch, int pipeline) {
	struct command_buffer *buffer = &engine->queues[launch->queue];
	struct launch_log *log = &engine->log;

	if (log->size > engine->log_limit) {
		engine->unmarked = "its launches lie closer together than any GPU's";
		return 0;
	}
	if (log->size + MAX_ENTRY_SIZE > log->capacity &&
	    !ARRAY_GROW(log->bytes, log->capacity, log->size + MAX_ENTRY_SIZE))
		return -ENOMEM;

	buffer->open = true;
	buffer->vmid = launch->vmid;
	buffer->last = log->size;
	log->bytes[log->size++] =
		launch->queue | (launch->kind == LAUNCH_DISPATCH ? LOG_DISPATCH : 0) |
		(pipeline >= 0 ? LOG_BINDS : 0) | (launch->has_num_groups ? LOG_SIZES : 0);
	log_number(log, launch->position - engine->position);
	engine->position = launch->position;
	if (pipeline >= 0)
		log_number(log, pipeline);
	for (size_t i = 0; i < 3 && launch->has_num_groups; i++)
		log_number(log, launch->num_groups[i]);
	return 0;
}

static int add_launch(struct search *search, size_t stream, const struct launch *launch) {
	struct engine *engine = &search->engines[stream];
	struct command_buffer *buffer = &engine->queues[launch->queue];
	uint64_t hash = hash_programs(launch);

	engine->launches[launch->kind]++;
	if (buffer->vmid != launch->vmid)
		end_command_buffer(engine, launch->queue);
	if (buffer->bound[launch->kind] == hash)
		return log_launch(engine, launch, -1);

	int pipeline = find_pipeline(search, stream, launch, hash);
	if (pipeline == -E2BIG) {
		engine->unmarked = "it is past the limit of 65536 pipelines";
		return 0;
	}
	if (pipeline < 0)
		return pipeline;
	buffer->bound[launch->kind] = hash;
	return log_launch(engine, launch, pipeline);
}

static int notice_marker(struct engine *engine, const struct token_register *write) {
	if (!engine->readers && !(engine->readers = calloc(TOKEN_QUEUES, sizeof(*engine->readers))))
		return -ENOMEM;

	struct marker_reader *reader = &engine->readers[write->queue];
	if (marker_feed(reader, write->address == REG_USERDATA_3, write->value, 0) ==
		    MARKER_READY &&
	    reader->marker.kind <= MARKER_COMMAND_BUFFER_END)
		engine->unmarked = "it has markers already";
	else if (reader->rocm)
		engine->unmarked = "ROCm has its own data in the registers for markers";
	return 0;
}

/* The graphics queue logs the kernel's events between two submissions with VMID 0. */
static void notice_event(struct engine *engine, uint64_t bits) {
	unsigned queue = token_bits(bits, 17, 14);

	if (token_bits(bits, 19, 18) == INIT_TYPE_EVENT && token_bits(bits, 13, 10) == 0 &&
	    token_queue_is_graphics(queue) && engine->queues[queue].vmid > 0)
		end_command_buffer(engine, queue);
}

static int search_batch(void *userdata, size_t stream, const struct scan_batch *batch) {
	struct search *search = userdata;
	struct engine *engine = &search->engines[stream];
	const struct token_format *format = search->annotation->streams[stream].format;

	for (size_t i = 0; i < batch->count; i++) {
		struct token token = scan_token(format, batch, i);
		struct token_register write;
		int r = 0;

		if (!(TOKEN_BIT(token.kind) & LAUNCH_KINDS))
			continue;

		const struct launch *launch = launch_tracker_feed(engine->tracker, &token);
		if (launch)
			r = add_launch(search, stream, launch);
		else if (token.kind == TOKEN_REG_INIT)
			notice_event(engine, token.bits);
		else if (token.kind == TOKEN_HEADER)
			end_command_buffers(engine);
		else if (token_register(format, &token, &write) &&
			 token_register_is_marker(&write) && !engine->unmarked)
			r = notice_marker(engine, &write);
		if (r < 0)
			return r;
	}
	return 0;
}

static void search_done(struct search *search) {
	for (size_t i = 0; search->engines && i < search->annotation->n_streams; i++) {
		launch_tracker_free(search->engines[i].tracker);
		free(search->engines[i].readers);
		index_map_done(&search->engines[i].pipelines);
		free(search->engines[i].log.bytes);
	}
	free(search->engines);
	index_map_done(&search->pipelines);
}

static void conclude(struct search *search) {
	struct annotation *annotation = search->annotation;
	struct annotation_result *result = &annotation->result;
	bool decoded = false;

	for (size_t i = 0; i < annotation->n_streams; i++) {
		struct engine *engine = &search->engines[i];

		end_command_buffers(engine);
		annotation->logs[i] = TAKE(engine->log, (struct launch_log){0});
		decoded |= annotation->summaries[i].decoded;
		result->draws = MAX(result->draws, engine->launches[LAUNCH_DRAW]);
		result->dispatches = MAX(result->dispatches, engine->launches[LAUNCH_DISPATCH]);
		result->unmarked = result->unmarked ?: engine->unmarked;
	}
	if (annotation->n_streams == 0)
		result->unmarked = "it has no thread trace";
	else if (!decoded)
		result->unmarked = "no public source describes its tokens";
	else if (!result->unmarked && result->draws + result->dispatches == 0)
		result->unmarked = "it shows no draw or dispatch";
}

int annotation_find_launches(struct annotation *annotation) {
	_cleanup_(search_done) struct search search = {
		.annotation = annotation,
		.engines = calloc(annotation->n_streams + 1, sizeof(struct engine)),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	_cleanup_free_ struct register_set *registers = calloc(1, sizeof(*registers));

	if (!search.engines || !registers)
		return -ENOMEM;
	for (size_t i = 0; i < annotation->n_streams; i++) {
		const struct token_stream *stream = &annotation->streams[i];
		struct engine *engine = &search.engines[i];

		engine->log_limit = stream->size / 4 + LOG_ALLOWANCE / annotation->n_streams;
		if (!stream->format)
			continue;
		launch_want_registers(stream->format, registers);
		if (!(engine->tracker = launch_tracker_new(stream->format)))
			return -ENOMEM;
	}

	struct scan_request request = {
		annotation->streams,   annotation->n_streams, LAUNCH_KINDS, search_batch, &search,
		.registers = registers};
	int r = scan_streams(&request, annotation->summaries);
	if (r < 0)
		return r;
	conclude(&search);
	return 0;
}
