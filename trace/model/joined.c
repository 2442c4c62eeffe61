/* SPDX-License-Identifier: MIT */
#include "trace/model/joined.h"
#include "trace/model/clock.h"
#include "trace/model/storage.h"
#include "trace/scan/scan.h"

/* More can only be a tool's successive traces. */
#define MAX_PARTS 1024
/* The bits of a header that can differ between the engines of one GPU: 13 to 24 give the traced
 * unit and the number of units, and no source explains those from 36 to 43. */
#define HEADER_ENGINE_BITS UINT64_C(0xff001ffe000)
/* The fields of ROCm's header for a GFX9 stream that differ between engines: the CU and the SE. */
#define GFX9_HEADER_ENGINE_BITS UINT64_C(0xfff00000)
#define GFX9_HEADER_ENGINE_BYTE 3
/* No shader clock is so fast, so a trace lasted at least as long as this makes it. */
#define MAX_CYCLES_PER_TICK 50

struct part {
	bool sampled, assigned;
	/* Readings of the constant-rate clock that lie within it, and the cycle of the last. */
	uint64_t first, last, last_cycle;
	size_t engine;
};

struct parts {
	struct token_stream streams[MAX_PARTS];
	struct stream_summary summaries[MAX_PARTS];
	struct part items[MAX_PARTS];
	size_t count;
	/* How many each engine has been given. */
	size_t counts[GFX_MAX_ENGINES], n_engines;
};

/* False if there are too many. */
static bool find_parts(const struct token_stream *whole, struct parts *parts) {
	for (size_t start = 0, end; start < whole->size; start = end) {
		for (end = start + LINE_NIBBLES / 2; end + sizeof(uint64_t) <= whole->size;
		     end += LINE_NIBBLES / 2)
			if (((rgp_load_u64(whole->data + end) ^ whole->header) &
			     ~HEADER_ENGINE_BITS) == 0)
				break;
		if (end + sizeof(uint64_t) > whole->size)
			end = whole->size;
		if (parts->count == MAX_PARTS)
			return false;
		token_stream_init(&parts->streams[parts->count++], whole->data + start, end - start,
				  GFX_UNKNOWN);
	}
	return true;
}

static int take_samples(void *userdata, size_t index, const struct scan_batch *batch) {
	struct parts *parts = userdata;
	const struct token_format *format = parts->streams[index].format;
	struct part *part = &parts->items[index];

	for (size_t i = 0; i < batch->count; i++) {
		struct token token = scan_token(format, batch, i);

		if (!token_is_realtime(format, &token))
			continue;
		part->last = token_field_get(token.bits, format->stamp);
		part->last_cycle = token.time;
		if (!TAKE(part->sampled, true))
			part->first = part->last - token.time / MAX_CYCLES_PER_TICK;
	}
	return 0;
}

static bool are_of_two_engines(const struct parts *parts, size_t i, size_t j) {
	const struct token_stream *one = &parts->streams[i], *other = &parts->streams[j];
	const struct part *a = &parts->items[i], *b = &parts->items[j];
	unsigned width = one->format->stamp.width;

	if (one->header != other->header)
		return true;
	/* A trace that was given twice is not two engines'. */
	if (!a->sampled || !b->sampled ||
	    (a->first == b->first && one->size == other->size &&
	     memcmp(one->data, other->data, one->size) == 0))
		return false;
	return clock_difference(a->last, b->first, width) >= 0 &&
	       clock_difference(b->last, a->first, width) >= 0;
}

/* Gives a part the first engine that it can be of, among those with fewer than `most` parts. */
static void assign_engine(struct parts *parts, size_t index, size_t most) {
	struct part *part = &parts->items[index];
	uint64_t excluded = 0;

	for (size_t i = 0; i < parts->count; i++)
		if (parts->items[i].assigned && (parts->counts[parts->items[i].engine] >= most ||
						 are_of_two_engines(parts, index, i)))
			excluded |= UINT64_C(1) << parts->items[i].engine;
	part->engine = MIN(__builtin_ctzll(~excluded), GFX_MAX_ENGINES - 1);
	part->assigned = true;
	parts->counts[part->engine]++;
	parts->n_engines = MAX(parts->n_engines, part->engine + 1);
}

/* Where clocks show several engines, one without a clock was traced as often as they were. */
static void assign_engines(struct parts *parts) {
	for (size_t i = 0; i < parts->count; i++) {
		struct part *part = &parts->items[i];

		part->last += (parts->summaries[i].cycles - part->last_cycle) / MAX_CYCLES_PER_TICK;
		if (part->sampled)
			assign_engine(parts, i, SIZE_MAX);
	}

	size_t most = parts->n_engines > 1 ? parts->counts[0] : SIZE_MAX;
	for (size_t i = 0; i < parts->count; i++)
		if (!parts->items[i].sampled)
			assign_engine(parts, i, most);
}

static int gather(struct model *model, const struct parts *parts, size_t engine,
		  struct rgp_stream *ret) {
	size_t size = 0;

	for (size_t i = 0; i < parts->count; i++)
		size += parts->items[i].engine == engine ? parts->streams[i].size : 0;

	uint8_t *data = model_allocate(model, size, 1);
	if (!data)
		return -ENOMEM;
	*ret = (struct rgp_stream){.engine = engine, .data = data, .size = size};
	for (size_t i = 0; i < parts->count; i++)
		if (parts->items[i].engine == engine)
			data = mempcpy(data, parts->streams[i].data, parts->streams[i].size);
	return 0;
}

static int note_guess(struct model *model, const struct parts *parts, size_t n_engines) {
	bool guessed = false;

	FOREACH_ARRAY (part, parts->items, parts->count)
		guessed |= !part->sampled && n_engines < parts->count;
	if (guessed &&
	    verdict_add_note(
		    &model->verdict,
		    "%zu traces are joined in this stream, and not all have a clock to tell "
		    "whether they ran at the same time. Those are taken to follow one another.",
		    parts->count) < 0)
		return -ENOMEM;
	if (n_engines == 1)
		return 0;
	return verdict_add_note(&model->verdict,
				"The streams of %zu engines are joined in this file. They do not "
				"name their engines, which are numbered from 0.",
				n_engines);
}

static int split_by_clock(struct model *model, const struct token_stream *whole,
			  struct rgp_stream ret[JOINED_MAX_ENGINES]) {
	_cleanup_free_ struct parts *parts = calloc(1, sizeof(*parts));

	if (!parts)
		return -ENOMEM;
	*ret = (struct rgp_stream){.data = whole->data, .size = whole->size};
	if (!find_parts(whole, parts) || parts->count < 2)
		return 1;

	struct scan_request request = {parts->streams, parts->count, SCAN_REALTIME,
				       take_samples,   parts,        .consumer_counts_waves = true};
	if (scan_streams(&request, parts->summaries) < 0)
		return -ENOMEM;

	assign_engines(parts);

	size_t n_engines = parts->n_engines;
	for (size_t engine = 0; n_engines > 1 && engine < n_engines; engine++)
		if (gather(model, parts, engine, &ret[engine]) < 0)
			return -ENOMEM;
	return note_guess(model, parts, n_engines) < 0 ? -ENOMEM : (int)n_engines;
}

/* The first of the GFX9 streams that were joined in these bytes. */
static struct rgp_stream first_part(const uint8_t *data, size_t size) {
	struct token_stream stream;

	token_stream_init(&stream, data, size, GFX_UNKNOWN);
	for (size_t at = stream.prefix; at > 0 && at + stream.prefix <= size; at += stream.prefix)
		if (((rgp_load_u64(data + at) ^ stream.header) & ~GFX9_HEADER_ENGINE_BITS) == 0)
			size = at;
	return (struct rgp_stream){.engine = MAX(stream.engine, 0), .data = data, .size = size};
}

/* ROCm has the engine's number in the upper six bits of that byte, and tinygrad in the lower. */
static bool is_same_engine(const struct rgp_stream *a, const struct rgp_stream *b) {
	return a->data[GFX9_HEADER_ENGINE_BYTE] == b->data[GFX9_HEADER_ENGINE_BYTE];
}

/* Puts the parts of one engine together, under the header of the first. */
static int join_parts(struct model *model, struct rgp_stream *engine, const uint8_t *end) {
	uint8_t *joined = model_allocate(model, engine->size, 1);
	size_t size = 0;

	if (!joined)
		return -ENOMEM;
	for (struct rgp_stream part = {.data = engine->data}; size < engine->size;) {
		size_t header = size > 0 ? sizeof(uint64_t) : 0;

		part = first_part(part.data + part.size, end - part.data - part.size);
		if (!is_same_engine(&part, engine))
			continue;
		memcpy(joined + size, part.data + header, part.size - header);
		size += part.size - header;
	}
	engine->data = joined;
	return 0;
}

static int split_by_header(struct model *model, const uint8_t *data, size_t size,
			   struct rgp_stream ret[JOINED_MAX_ENGINES]) {
	bool has_parts[JOINED_MAX_ENGINES] = {0};
	int count = 0;

	for (size_t at = 0; at < size;) {
		struct rgp_stream part = first_part(data + at, size - at);
		int index = 0;

		at += part.size;
		while (index < count && !is_same_engine(&ret[index], &part))
			index++;
		has_parts[index] = index < count;
		if (has_parts[index])
			ret[index].size += part.size - sizeof(uint64_t);
		else
			ret[count++] = part;
	}
	for (int i = 0; i < count; i++)
		if (has_parts[i] && join_parts(model, &ret[i], data + size) < 0)
			return -ENOMEM;
	return count;
}

int joined_split(struct model *model, const void *data, size_t size,
		 struct rgp_stream ret[JOINED_MAX_ENGINES]) {
	struct token_stream whole;

	token_stream_init(&whole, data, size, GFX_UNKNOWN);
	if (whole.format && whole.level >= GFX10)
		return split_by_clock(model, &whole, ret);
	return split_by_header(model, data, size, ret);
}
