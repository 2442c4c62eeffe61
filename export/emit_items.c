/* SPDX-License-Identifier: MIT */
/* Long arrays. Threads lay out chunks of items in memory, while one of them writes the chunks of
 * the round before. */

#include <stdlib.h>

#include "common/util/parallel.h"
#include "export/emit.h"

#define CHUNK_ITEMS 128
#define ROUND_CHUNKS 32

struct chunk {
	size_t first, end;
	FILE *stream;
	char *text;
	size_t size;
	bool laid_out;
};

struct items {
	struct emitter *json;
	/* As it was at the start. */
	struct emitter original;
	void (*write)(const void *userdata, struct emitter *json, size_t index);
	const void *userdata;
	struct chunk rounds[2][ROUND_CHUNKS];
	unsigned current;
};

static void write_range(const struct items *items, struct emitter *json, size_t first, size_t end) {
	json->holds = true;
	for (size_t i = first; i < end; i++)
		items->write(items->userdata, json, i);
	json->holds = false;
	emit_flush(json);
}

/* Every item gets a comma before it, since only the writer knows which is the first. */
static void lay_out(const struct items *items, struct chunk *chunk) {
	struct emitter json = items->original;

	json.out = chunk->stream = chunk->stream ?: open_memstream(&chunk->text, &chunk->size);
	json.has_member = true;
	if (!json.out)
		return;
	rewind(json.out);
	write_range(items, &json, chunk->first, chunk->end);
	chunk->laid_out = fflush(json.out) == 0 && !ferror(json.out);
}

/* A chunk for which memory ran out is written without any. */
static void write_chunk(const struct items *items, struct chunk *chunk) {
	if (!chunk->laid_out) {
		write_range(items, items->json, chunk->first, chunk->end);
	} else if (chunk->size > 0) {
		size_t skipped = !TAKE(items->json->has_member, true);

		(void)fwrite_unlocked(chunk->text + skipped, 1, chunk->size - skipped,
				      items->json->out);
	}
}

static int work(void *userdata, size_t index) {
	struct items *items = userdata;

	if (index == 0) {
		FOREACH_ARRAY (chunk, items->rounds[!items->current], ROUND_CHUNKS)
			write_chunk(items, chunk);
		return 0;
	}

	struct chunk *chunk = &items->rounds[items->current][index - 1];

	if (chunk->first < chunk->end)
		lay_out(items, chunk);
	return 0;
}

void emit_items(struct emitter *json, size_t count,
		void (*write)(const void *userdata, struct emitter *json, size_t index),
		const void *userdata) {
	struct items items = {json, *json, write, userdata};
	size_t next = 0;

	if (parallel_threads_for(count) == 1 || json->row_depth > 0) {
		write_range(&items, json, 0, count);
		return;
	}
	for (bool last = false; !last; items.current ^= 1) {
		last = next == count;
		FOREACH_ARRAY (chunk, items.rounds[items.current], ROUND_CHUNKS) {
			chunk->first = next;
			chunk->end = next = MIN(next + CHUNK_ITEMS, count);
			chunk->laid_out = false;
		}
		(void)parallel_for(last ? 1 : 1 + ROUND_CHUNKS, 0, work, &items);
	}
	for (size_t i = 0; i < ELEMENTSOF(items.rounds); i++)
		FOREACH_ARRAY (chunk, items.rounds[i], ROUND_CHUNKS) {
			if (chunk->stream)
				(void)fclose(chunk->stream);
			free(chunk->text);
		}
}
