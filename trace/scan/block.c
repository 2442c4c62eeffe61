/* SPDX-License-Identifier: MIT */
#include "trace/scan/block.h"
#include "common/util/array.h"

/* Real streams are in step after this much in more than 99% of cases. */
#define WARM_UP_NIBBLES 512
#define NO_START UINT64_MAX
/* Restarts make pieces unequal. Among this many, another can take over when one is done. */
#define GROUP (6 * READERS)

/* Only readers count tokens, so they frame one block in so many whichever way is quicker. */
#define PROBE_INTERVAL 128
/* Thinning out registers pays if it drops one record for so many that stay. After a block in which
 * it did not, so many go without. */
#define THINNING_YIELD 8
#define THINNING_PAUSE 32

/* Takes tokens one at a time, for what the readers cannot do. Times count from the piece's start.
 */
struct filler {
	struct block *block;
	struct piece *piece;
	struct scan_record *run_start, *next;
	uint64_t run_time;
};

static struct filler begin_piece(struct block *block, struct piece *piece) {
	piece->summary = (struct stream_summary){};
	piece->first_run = block->n_runs;
	piece->n_runs = 0;
	return (struct filler){block, piece, piece->records, piece->records, 0};
}

static int end_run(struct filler *filler, uint64_t time, uint64_t reset) {
	struct run *run = ARRAY_PUSH(filler->block->runs, filler->block->n_runs,
				     filler->block->runs_capacity);

	if (!run)
		return -ENOMEM;
	*run = (struct run){
		.records = filler->run_start,
		.count = filler->next - filler->run_start,
		.duration = time - filler->run_time,
		.reset = reset,
	};
	filler->piece->n_runs++;
	filler->run_start = filler->next;
	filler->run_time = time;
	return 0;
}

static void count_mark(uint64_t *count, uint64_t *first, uint64_t position) {
	if ((*count)++ == 0)
		*first = position / 2;
}

static bool is_kept(const struct frame_table *table, const struct token *token) {
	return (table->kinds & TOKEN_BIT(token->kind)) || token_is_loss(table->format, token) ||
	       ((table->kinds & SCAN_REALTIME) && token_is_realtime(table->format, token)) ||
	       ((table->kinds & SCAN_MARKS) && token_is_mark(table->format, token));
}

static int take_token(struct filler *filler, const struct token *token) {
	const struct token_format *format = filler->block->stream->format;
	struct stream_summary *summary = &filler->piece->summary;
	int r = 0;

	if (token_is_reset(format, token->bits))
		r = end_run(filler, token->time, token->position + token->nibbles);
	else if (token->time - filler->run_time > UINT32_MAX)
		r = end_run(filler, token->time, 0);

	summary->has_instructions |= token_is_issue(token->kind);
	if (token->kind == TOKEN_INVALID)
		count_mark(&summary->invalid, &summary->first_invalid, token->position);
	if (token_is_loss(format, token))
		count_mark(&summary->losses, &summary->first_loss, token->position);
	if (is_kept(filler->block->table, token))
		*filler->next++ = (struct scan_record){
			.bits = token->bits,
			.position = token->position - filler->block->base,
			.time = token->time - filler->run_time,
		};
	return r;
}

/* Takes the rest of a piece, minding restarts and the stream's end. */
static int finish_piece(struct filler *filler, uint64_t position, uint64_t time) {
	const struct block *block = filler->block;
	struct piece *piece = filler->piece;
	struct token token;

	while (position < piece->limit) {
		if (!token_frame(block->stream, &position, &token))
			continue;
		time += token.time;
		token.time = time;

		int r = take_token(filler, &token);
		if (r < 0)
			return r;
	}
	piece->end = position;
	return end_run(filler, time, 0);
}

int block_reframe(struct block *block, struct piece *piece, uint64_t start) {
	struct filler filler = begin_piece(block, piece);

	piece->start = start;
	return finish_piece(&filler, start, 0);
}

/* Takes a reader's records once more, in place. -EAGAIN if it misjudged the length of a token. */
static int review(struct filler *filler, const struct reader *reader) {
	const struct block *block = filler->block;
	const struct token_format *format = block->stream->format;
	struct scan_batch batch = {filler->next, reader->next - filler->next, block->base,
				   .data = block->stream->data};

	for (size_t i = 0; i < batch.count; i++) {
		struct token token = scan_token(format, &batch, i);

		if (token.kind == TOKEN_WAVE_START && token_matches(token.bits, format->irregular))
			return -EAGAIN;
		if (take_token(filler, &token) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int fill_piece(struct block *block, struct piece *piece, const struct reader *reader) {
	struct filler filler = begin_piece(block, piece);
	int r = 0;

	if (reader->stamped > READER_MAX_STAMPED)
		r = -EAGAIN;
	else if (reader->needs_review)
		r = review(&filler, reader);
	else
		filler.next = reader->next;

	if (r == -EAGAIN)
		return block_reframe(block, piece, piece->start);
	return r < 0 ? r
		     : finish_piece(&filler, block->base + (uint32_t)reader->state,
				    reader->state >> 32);
}

static struct reader make_reader(const struct block *block, uint64_t from, uint64_t limit,
				 struct scan_record *records) {
	uint64_t end = block->stream->size * 2;

	limit = MIN(limit, end - MIN(end, READER_LOAD_NIBBLES));
	return (struct reader){from - block->base, records, MAX(limit, block->base) - block->base};
}

/* Guesses where the pieces' first tokens begin, by reading up to them from a little earlier. */
static void guess_starts(struct block *block, struct piece *pieces, unsigned count) {
	const struct token_stream *stream = block->stream;
	struct scan_record discarded[WARM_UP_NIBBLES + 1];
	struct reader readers[GROUP];

	for (unsigned i = 0; i < count; i++) {
		uint64_t first = pieces[i].first;
		uint64_t lead = pieces[i].start == NO_START ? MIN(first, WARM_UP_NIBBLES) : 0;

		readers[i] = make_reader(block, first - lead, first, discarded);
	}
	(void)readers_run(block->table, stream->data + block->base / 2, readers, count);

	for (unsigned i = 0; i < count; i++) {
		uint64_t position = block->base + (uint32_t)readers[i].state;

		while (position < pieces[i].first)
			position +=
				stream->format->shapes[token_stream_bits(stream, position) & 0xff]
					.nibbles;
		pieces[i].start = position;
	}
}

static int frame_pieces(struct block *block, struct piece *pieces, unsigned count) {
	struct reader readers[GROUP];

	guess_starts(block, pieces, count);
	for (unsigned i = 0; i < count; i++)
		readers[i] =
			make_reader(block, pieces[i].start, pieces[i].limit, pieces[i].records);
	block->n_tokens +=
		readers_run(block->table, block->stream->data + block->base / 2, readers, count);
	for (unsigned i = 0; i < count; i++)
		if (fill_piece(block, &pieces[i], &readers[i]) < 0)
			return -ENOMEM;
	return 0;
}

static int frame_by_vector(struct block *block) {
	struct piece *pieces = block->pieces;
	struct vector_job job = {
		.table = block->vectors,
		.filter = block->registers,
		.base = block->stream->data + block->base / 2,
		.first = pieces->first - block->base,
		.length = pieces->limit - pieces->first,
		.header = block->stream->header,
	};

	for (size_t i = 0; i < block->n_pieces; i++)
		job.readers[i].next = pieces[i].records;
	vector_frame(&job);
	for (size_t i = 0; i < block->n_pieces; i++) {
		pieces[i].start = block->base + job.starts[i];
		/* Its last token reaches into the next piece. */
		pieces[i].may_restart = (job.restarts >> i & 3) || i + 1 == block->n_pieces;
		if (fill_piece(block, &pieces[i], &job.readers[i]) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* With `at_restarts`, a piece ends at a restart, and the one after it needs no guess. */
static int cut_pieces(struct block *block, uint64_t first, uint64_t limit, unsigned count,
		      bool at_restarts) {
	uint64_t length = ALIGN_UP(DIV_ROUND_UP(limit - first, count), LINE_NIBBLES);

	block->n_pieces = block->n_runs = 0;
	for (uint64_t at = first; at < limit; at = block->pieces[block->n_pieces - 1].limit) {
		struct piece *piece =
			ARRAY_PUSH(block->pieces, block->n_pieces, block->pieces_capacity);

		if (!piece)
			return -ENOMEM;
		piece->first = at;
		piece->limit = MIN(at + length, limit);
		piece->start = at == 0 ? 0 : NO_START;
		piece->may_restart = true;
		if (!at_restarts)
			continue;
		piece->limit = token_stream_find_restart(block->stream, at, piece->limit);
		if (at > 0 && token_stream_find_restart(block->stream, at - 1, at + 1) == at)
			piece->start = at;
	}

	/* There is room for a record a nibble, of which little is ever touched. The odd spare
	 * ones also keep the pieces out of each other's cache sets. */
	size_t room = limit - first + block->n_pieces * SCAN_SPARE_RECORDS;

	if (room > block->records_capacity) {
		free(block->records);
		block->records_capacity = room + room / 8;
		block->records = array_new_sparse(block->records_capacity, sizeof(*block->records));
	}
	if (!block->records)
		return -ENOMEM;
	for (size_t i = 0; i < block->n_pieces; i++)
		block->pieces[i].records =
			block->records + (block->pieces[i].first - first) + i * SCAN_SPARE_RECORDS;
	return 0;
}

static int frame_in_turns(struct block *block, uint64_t first, uint64_t limit, bool at_restarts) {
	block->by_vector = false;
	block->n_tokens = block->since_readers = 0;
	if (cut_pieces(block, first, limit, at_restarts ? 3 * READERS : READERS, at_restarts) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < block->n_pieces; i += GROUP)
		if (frame_pieces(block, block->pieces + i, MIN(block->n_pieces - i, GROUP)) < 0)
			return -ENOMEM;
	return 0;
}

static size_t count_records(const struct block *block) {
	size_t count = 0;

	FOREACH_ARRAY (run, block->runs, block->n_runs)
		count += run->count;
	return count;
}

static int frame_without_restarts(struct block *block, uint64_t first, uint64_t limit) {
	if (!block->vectors || block->prefers_readers ||
	    (limit - first) % ((uint64_t)block->vectors->path->readers * LINE_NIBBLES) != 0 ||
	    first < VECTOR_LEAD_NIBBLES || limit + VECTOR_LEAD_NIBBLES > block->stream->size * 2)
		return frame_in_turns(block, first, limit, false);
	block->by_vector = true;
	block->since_readers++;
	return cut_pieces(block, first, limit, block->vectors->path->readers, false)
		       ?: frame_by_vector(block);
}

static bool has_restart(const struct block *block, uint64_t first, uint64_t limit) {
	return token_stream_find_restart(block->stream, first, limit + 1) <= limit;
}

static int compare_position(const void *position, const void *record) {
	return CMP(*(const uint32_t *)position, ((const struct scan_record *)record)->position);
}

/* Whether a token was taken to go on across a restart, which in truth cuts it short. */
static bool overran_restart(const struct block *block) {
	FOREACH_ARRAY (piece, block->pieces, block->n_pieces) {
		const struct run *last = &block->runs[piece->first_run + piece->n_runs - 1];
		size_t count = last->records + last->count - piece->records;

		for (uint64_t at = piece->start;
		     piece->may_restart &&
		     (at = token_stream_find_restart(block->stream, at, piece->end)) < piece->end;)
			if (!bsearch(&(uint32_t){at - block->base}, piece->records, count,
				     sizeof(*piece->records), compare_position))
				return true;
	}
	return false;
}

/* Few restarts cut a token, and looking for them is cheap once the bytes are in the cache. */
static int frame(struct block *block, uint64_t first, uint64_t limit) {
	bool expected = block->expects_cuts;

	if (!expected || !has_restart(block, first, limit)) {
		int r = frame_without_restarts(block, first, limit);
		if (r < 0 || expected || !overran_restart(block))
			return r;
	}
	block->expects_cuts = true;
	return frame_in_turns(block, first, limit, true);
}

/* Which registers come next cannot be predicted, so this has no branch on them. Other tokens count
 * as register 0. */
static void thin_run(struct run *run, const uint16_t masks[256], const bool *wanted) {
	const struct scan_record *end = run->records + run->count;
	struct scan_record *next = run->records;

#pragma GCC unroll 4
	for (const struct scan_record *record = run->records; record < end; record++) {
		const uint8_t *bits = (const uint8_t *)&record->bits;
		bool stays = wanted[rgp_load_u16(bits + 2) & masks[bits[0]]];

		*next = *record;
		next += stays;
	}
	run->count = next - run->records;
}

static void thin_registers(struct block *block) {
	size_t before = block->n_records;

	FOREACH_ARRAY (run, block->runs, block->n_runs)
		thin_run(run, block->table->address_masks, block->registers->set->wanted);
	block->n_records = count_records(block);
	if ((before - block->n_records) * THINNING_YIELD < block->n_records)
		block->thinning_pause = THINNING_PAUSE;
}

int block_frame(struct block *block, uint64_t first, uint64_t limit) {
	block->base = first - MIN(first, WARM_UP_NIBBLES);

	if (frame(block, first, limit) < 0)
		return -ENOMEM;
	block->n_records = count_records(block);
	if (block->thinning_pause > 0)
		block->thinning_pause--;
	else if (block->registers->set && !block->by_vector)
		thin_registers(block);
	block->prefers_readers =
		block->vectors && block->adapts &&
		(block->since_readers >= PROBE_INTERVAL ||
		 block->n_tokens * READER_TOKEN_COST <
			 vector_cost(block->vectors, limit - first, block->n_records));
	return 0;
}

void block_done(struct block *block) {
	free(block->pieces);
	free(block->runs);
	free(block->records);
}
