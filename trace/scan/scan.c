/* SPDX-License-Identifier: MIT */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common/util/io.h"
#include "common/util/parallel.h"
#include "trace/scan/block.h"
#include "trace/scan/count.h"
#include "trace/scan/scan.h"
#include "trace/scan/wave_vector.h"

/* What a block keeps should still be cached when it is consumed. With a power of two, its pieces
 * would compete for the same cache sets. */
#define DEFAULT_BLOCK_BYTES (130 * KIB)
#define MAX_BLOCK_BYTES (512 * KIB)
#define MAX_THREADS 16
#define SLOTS_PER_THREAD 3
#define RECORDS_PER_LINE 4
#define PREFETCHED_RECORDS 128
/* See await_turn(). A dense block takes about half this long to consume. */
#define DENSE_NIBBLES 16
#define PATIENCE_NS (300 * NSEC_PER_USEC)

struct tables {
	struct frame_table frames;
	struct vector_table vectors;
};

struct engine {
	const struct token_stream *stream;
	/* By whether instruction tokens have been seen, which then need not be looked for. */
	const struct tables *tables;

	/* Under the lock. Blocks from `delivered` up to `taken` are being framed or wait in slots.
	 */
	size_t blocks, taken;
	atomic_size_t delivered;
	bool delivering, seen_instructions;
	const struct register_filter *registers;

	/* Only for the thread that is delivering. */
	uint64_t position;
	struct token_resets resets;
	struct stream_summary *summary;
	/* NULL if the consumer counts. */
	struct wave_count *count;
};

struct slot {
	struct block block;
	/* NULL if the slot is free. */
	struct engine *engine;
	size_t number;
	bool framed;
};

struct scan {
	const struct scan_request *request;
	struct engine *engines;
	struct tables *tables[GFX_LEVEL_COUNT];
	const struct vector_path *path;
	uint64_t block_nibbles;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct slot slots[MAX_THREADS * SLOTS_PER_THREAD];
	size_t n_slots;
	struct register_filter filters[SCAN_MAX_REGISTER_SETS];
	size_t n_filters;
	int result;
};

static void add_summary(struct stream_summary *sum, const struct stream_summary *part,
			size_t prefix) {
	if (sum->losses == 0 && part->losses > 0)
		sum->first_loss = part->first_loss + prefix;
	if (sum->invalid == 0 && part->invalid > 0)
		sum->first_invalid = part->first_invalid + prefix;
	sum->losses += part->losses;
	sum->invalid += part->invalid;
	sum->has_instructions |= part->has_instructions;
}

static int deliver_piece(struct scan *scan, struct engine *engine, struct block *block,
			 struct piece *piece) {
	const struct scan_request *request = scan->request;
	uint64_t *time = &engine->summary->cycles;

	if (piece->start != engine->position && block_reframe(block, piece, engine->position) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < piece->n_runs; i++) {
		const struct run *run = &block->runs[piece->first_run + i];
		struct scan_batch batch = {run->records, run->count, block->base, *time,
					   block->by_vector ? NULL : engine->stream->data};

		if (engine->count) {
			batch.count =
				wave_count_feed(engine->count, engine->stream->format, run->records,
						run->count, !(request->kinds & WAVE_COUNT_KINDS));
			engine->summary->waves = engine->count->waves;
		}

		int r = request->consume && batch.count > 0
				? request->consume(request->userdata, engine - scan->engines,
						   &batch)
				: 0;
		if (r < 0)
			return r;
		*time += run->duration;
		if (run->reset)
			*time = token_reset_time(engine->stream, &engine->resets, run->reset,
						 *time);
	}
	engine->position = piece->end;
	add_summary(engine->summary, &piece->summary, engine->stream->prefix);
	return 0;
}

static void prefetch_records(const struct run *run) {
	for (size_t i = 0; i < MIN(run->count, PREFETCHED_RECORDS); i += RECORDS_PER_LINE)
		__builtin_prefetch(run->records + i);
}

/* A block that `is_foreign` lies in the cache of the thread that framed it. */
static int deliver_block(struct scan *scan, struct engine *engine, struct block *block,
			 bool is_foreign) {
	FOREACH_ARRAY (piece, block->pieces, block->n_pieces) {
		if (is_foreign && piece + 1 < block->pieces + block->n_pieces)
			prefetch_records(&block->runs[piece[1].first_run]);

		int r = deliver_piece(scan, engine, block, piece);
		if (r < 0)
			return r;
	}
	return 0;
}

static struct slot *find_next_framed(struct scan *scan, const struct engine *engine) {
	for (struct slot *slot = scan->slots; slot < scan->slots + scan->n_slots; slot++)
		if (slot->engine == engine && slot->framed && slot->number == engine->delivered)
			return slot;
	return NULL;
}

static void choose_registers(struct scan *scan, struct engine *engine) {
	const struct scan_request *request = scan->request;
	const struct register_set *set =
		request->choose_registers
			? request->choose_registers(request->userdata, engine - scan->engines)
			: request->registers;
	size_t index = 0;

	while (index < scan->n_filters && scan->filters[index].set != set)
		index++;
	assert(index < SCAN_MAX_REGISTER_SETS);
	if (index == scan->n_filters)
		register_filter_init(&scan->filters[scan->n_filters++], set);
	engine->registers = &scan->filters[index];
}

/* Delivers the engine's blocks for as long as the next is framed, unless another thread does. */
static int deliver_blocks(struct scan *scan, struct engine *engine, const struct slot *own) {
	struct slot *slot;

	while (!engine->delivering && (slot = find_next_framed(scan, engine))) {
		engine->delivering = true;
		(void)pthread_mutex_unlock(&scan->lock);
		int r = deliver_block(scan, engine, &slot->block, slot != own);
		(void)pthread_mutex_lock(&scan->lock);
		if (r < 0)
			return r;

		engine->seen_instructions = engine->summary->has_instructions;
		choose_registers(scan, engine);
		engine->delivering = false;
		engine->delivered++;
		slot->engine = NULL;
		(void)pthread_cond_signal(&scan->changed);
	}
	return 0;
}

/* A thread does best with an engine to itself, and with the one that it had before. */
static struct engine *choose_engine(struct scan *scan, struct engine *last) {
	struct engine *best = NULL;

	if (last && last->taken < last->blocks && last->taken == last->delivered)
		return last;
	for (size_t i = 0; i < scan->request->n_streams; i++) {
		struct engine *engine = &scan->engines[i];

		if (engine->taken < engine->blocks &&
		    (!best || (CMP(best->taken - best->delivered, engine->taken - engine->delivered)
				       ?: CMP(engine->blocks - engine->taken,
					      best->blocks - best->taken)) > 0))
			best = engine;
	}
	return best;
}

/* Each thread looks at slots of its own first, whose memory is in its cache. */
static struct slot *find_free_slot(struct scan *scan, size_t thread) {
	for (size_t i = 0; i < scan->n_slots; i++) {
		struct slot *slot = &scan->slots[(thread * SLOTS_PER_THREAD + i) % scan->n_slots];

		if (!slot->engine)
			return slot;
	}
	return NULL;
}

/* The thread before would deliver this block too, but all of its records would have to move to
 * another cache while everything else waits. With many, it is better to wait a little oneself. */
static void await_turn(struct scan *scan, const struct slot *slot) {
	const struct engine *engine = slot->engine;

	if (slot->number != engine->delivered + 1 ||
	    slot->block.n_records * DENSE_NIBBLES < scan->block_nibbles)
		return;

	uint64_t deadline = now_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	(void)pthread_mutex_unlock(&scan->lock);
	while (engine->delivered != slot->number && now_ns(CLOCK_MONOTONIC) < deadline)
		;
	(void)pthread_mutex_lock(&scan->lock);
}

static int take_next_block(struct scan *scan, struct engine *engine, struct slot *slot) {
	const struct tables *tables = &engine->tables[engine->seen_instructions];
	uint64_t first = engine->taken * scan->block_nibbles;
	uint64_t limit = MIN(first + scan->block_nibbles, engine->stream->size * 2);

	slot->engine = engine;
	slot->number = engine->taken++;
	slot->framed = false;
	slot->block.stream = engine->stream;
	slot->block.table = &tables->frames;
	slot->block.vectors = scan->path ? &tables->vectors : NULL;
	slot->block.adapts = scan->request->tuning.path == SCAN_FASTEST;
	slot->block.registers = engine->registers;
	(void)pthread_mutex_unlock(&scan->lock);
	int r = block_frame(&slot->block, first, limit);
	(void)pthread_mutex_lock(&scan->lock);
	if (r < 0)
		return r;
	await_turn(scan, slot);
	slot->framed = true;
	return deliver_blocks(scan, engine, slot);
}

static int work(void *userdata, size_t thread) {
	struct scan *scan = userdata;
	struct engine *engine = NULL;

	(void)pthread_mutex_lock(&scan->lock);
	while (scan->result == 0 && (engine = choose_engine(scan, engine))) {
		struct slot *slot = find_free_slot(scan, thread);

		if (!slot) {
			(void)pthread_cond_wait(&scan->changed, &scan->lock);
			continue;
		}
		int r = take_next_block(scan, engine, slot);
		if (r < 0)
			scan->result = r;
	}
	(void)pthread_cond_broadcast(&scan->changed);
	(void)pthread_mutex_unlock(&scan->lock);
	return 0;
}

static const struct tables *get_tables(struct scan *scan, const struct token_format *format) {
	struct tables **tables = &scan->tables[format->level];
	uint32_t kinds = scan->request->kinds | TOKEN_BIT(TOKEN_HEADER) |
			 (scan->request->consumer_counts_waves ? 0 : WAVE_COUNT_KINDS);

	if (*tables || !(*tables = malloc(2 * sizeof(**tables))))
		return *tables;
	FOREACH_ARRAY (one, *tables, 2) {
		frame_table_init(&one->frames, format, kinds, one == *tables);
		vector_table_init(&one->vectors, &one->frames, scan->path, !scan->request->untimed);
	}
	return *tables;
}

static bool is_blank(const struct token_stream *stream) {
	return stream->size == 0 || (stream->data[0] == 0 &&
				     memcmp(stream->data, stream->data + 1, stream->size - 1) == 0);
}

static void scan_done(struct scan *scan) {
	for (size_t i = 0; i < scan->n_slots; i++)
		block_done(&scan->slots[i].block);
	for (size_t i = 0; i < ELEMENTSOF(scan->tables); i++)
		free(scan->tables[i]);
	for (size_t i = 0; scan->engines && i < scan->request->n_streams; i++)
		free(scan->engines[i].count);
	free(scan->engines);
}

int scan_streams(const struct scan_request *request, struct stream_summary *summaries) {
	size_t block_bytes =
		MIN(request->tuning.block_bytes ?: DEFAULT_BLOCK_BYTES, MAX_BLOCK_BYTES);
	_cleanup_(scan_done) struct scan scan = {
		.request = request,
		.engines = calloc(request->n_streams + 1, sizeof(struct engine)),
		.path = vector_choose(request->tuning.path),
		.block_nibbles = ALIGN_UP(block_bytes, 32) * 2,
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	uint64_t nibbles = 0;

	if (!scan.engines)
		return -ENOMEM;
	for (size_t i = 0; i < request->n_streams; i++) {
		const struct token_stream *stream = &request->streams[i];
		struct engine *engine = &scan.engines[i];

		summaries[i] = (struct stream_summary){.decoded = stream->format,
						       .blank = is_blank(stream)};
		if (!stream->format)
			continue;
		*engine = (struct engine){
			.stream = stream,
			.tables = get_tables(&scan, stream->format),
			.blocks = DIV_ROUND_UP(stream->size * 2, scan.block_nibbles),
			.summary = &summaries[i],
			.count = request->consumer_counts_waves
					 ? NULL
					 : calloc(1, sizeof(struct wave_count)),
		};
		if (!engine->tables || (!engine->count && !request->consumer_counts_waves))
			return -ENOMEM;
		if (engine->count)
			engine->count->wide = wave_vectors_are_wide(request->tuning.path);
		choose_registers(&scan, engine);
		nibbles += stream->size * 2;
	}

	size_t threads = request->tuning.threads ?: parallel_cpus();
	threads = MIN(MIN(threads, MAX_THREADS), nibbles / scan.block_nibbles + 1);
	scan.n_slots = threads * SLOTS_PER_THREAD;
	(void)parallel_for(threads, threads, work, &scan);
	for (size_t i = 0; request->untimed && i < request->n_streams; i++)
		summaries[i].cycles = 0;
	return scan.result;
}
