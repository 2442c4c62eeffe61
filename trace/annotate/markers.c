/* SPDX-License-Identifier: MIT */
#include "trace/annotate/annotation.h"
#include "trace/tokens/marker.h"

/* Hardware writes lines of 32 bytes, and traces that were joined begin on one. Each command buffer
 * therefore gets a multiple of this many tokens. */
#define TOKENS_PER_LINE 4
/* A command buffer's start, a bind and an event; or three binds and its end. */
#define MAX_TOKENS 13

/* Vulkan's queue flags, as RADV gives them. */
#define FLAGS_OF_GRAPHICS 7
#define FLAGS_OF_COMPUTE 6
/* The event type of a kernel launch in HIP and OpenCL. */
#define KERNEL_LAUNCH 0

struct queue {
	bool open;
	uint32_t command_buffers, id, events, tokens;
	uint64_t bound[2];
};

/* Copies a stream and puts tokens in. They take no time, so no other token's time moves. */
struct splicer {
	const struct token_stream *stream;
	struct rgp_sink *sink;
	/* The nibbles copied so far. While that is odd, `carry` waits for the rest of its byte. */
	uint64_t position;
	uint8_t carry;
	/* Tokens to be put at the position. */
	uint64_t tokens[MAX_TOKENS];
	size_t n_tokens;

	struct queue queues[TOKEN_QUEUES];
	uint32_t dispatch_type;
};

static void copy_until(struct splicer *splicer, uint64_t position) {
	const uint8_t *data = splicer->stream->data;
	size_t first = DIV_ROUND_UP(splicer->position, 2);

	if (position == splicer->position)
		return;
	if (splicer->position % 2 != 0) {
		uint8_t byte = splicer->carry | (data[first - 1] & 0xf0);

		rgp_sink_put(splicer->sink, &byte, 1);
	}
	rgp_sink_put(splicer->sink, data + first, position / 2 - first);
	if (position % 2 != 0)
		splicer->carry = data[position / 2] & 0xf;
	splicer->position = position;
}

static void insert_at(struct splicer *splicer, uint64_t position) {
	copy_until(splicer, position);
	for (size_t i = 0; i < splicer->n_tokens && position % 2 != 0; i++) {
		uint64_t token = splicer->tokens[i];

		splicer->tokens[i] = token << 4 | splicer->carry;
		splicer->carry = token >> 60;
	}
	rgp_sink_put(splicer->sink, splicer->tokens, splicer->n_tokens * sizeof(uint64_t));
	splicer->n_tokens = 0;
}

/* Each dword becomes a write to one of the two user data registers, in turn. */
static void add_marker(struct splicer *splicer, unsigned queue, const uint32_t *dwords,
		       size_t count) {
	/* GFX9's also says that it is user data, and a write. */
	uint64_t lead = splicer->stream->format->level == GFX9
				? 0x2 | queue << 5 | 3 << 10 | 1 << 15
				: 0x9 | queue << 7;

	for (size_t i = 0; i < count; i++)
		splicer->tokens[splicer->n_tokens++] =
			lead | (REG_USERDATA_2 + (uint64_t)i % 2) << 16 | (uint64_t)dwords[i] << 32;
	splicer->queues[queue].tokens += count;
}

/* The device handle is 0, which tells our command buffers from a driver's. Each queue counts by
 * itself, so that all engines agree even where they log two queues in a different order. */
static void start_command_buffer(struct splicer *splicer, unsigned number) {
	struct queue *queue = &splicer->queues[number];
	bool graphics = token_queue_is_graphics(number);

	queue->open = true;
	queue->id = (++queue->command_buffers * TOKEN_QUEUES + number) << 1 & MARKER_ID_MASK;
	queue->events = 0;

	const uint32_t dwords[] = {
		MARKER_COMMAND_BUFFER_START | queue->id << MARKER_FIELD_SHIFT |
			(uint32_t)!graphics << MARKER_QUEUE_FAMILY_SHIFT,
		0,
		0,
		graphics ? FLAGS_OF_GRAPHICS : FLAGS_OF_COMPUTE,
	};
	add_marker(splicer, number, dwords, ELEMENTSOF(dwords));
}

static void bind_pipeline(struct splicer *splicer, unsigned number, bool dispatch) {
	const struct queue *queue = &splicer->queues[number];
	const uint32_t dwords[] = {
		MARKER_PIPELINE_BIND | (dispatch ? 1U << MARKER_FIELD_SHIFT : 0) |
			queue->id << MARKER_BIND_ID_SHIFT,
		queue->bound[dispatch],
		queue->bound[dispatch] >> 32,
	};

	add_marker(splicer, number, dwords, ELEMENTSOF(dwords));
}

/* Binding the same pipeline again changes nothing, and fills the line. */
static void end_command_buffer(struct splicer *splicer, unsigned number, bool dispatch) {
	struct queue *queue = &splicer->queues[number];
	const uint32_t dwords[] = {MARKER_COMMAND_BUFFER_END | queue->id << MARKER_FIELD_SHIFT, 0,
				   0};

	while ((queue->tokens + ELEMENTSOF(dwords)) % TOKENS_PER_LINE != 0)
		bind_pipeline(splicer, number, dispatch);
	add_marker(splicer, number, dwords, ELEMENTSOF(dwords));
	queue->open = false;
}

static uint64_t next_number(const uint8_t **log) {
	uint64_t number = 0;

	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*log)++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
}

static void add_event(struct splicer *splicer, uint8_t flags, const uint8_t **log) {
	struct queue *queue = &splicer->queues[flags & LOG_QUEUE];
	uint32_t type = flags & LOG_DISPATCH ? splicer->dispatch_type : MARKER_VULKAN_DRAW;
	uint32_t dwords[6] = {MARKER_EVENT | type << MARKER_FIELD_SHIFT, queue->id,
			      queue->events++};
	size_t count = 3;

	if (flags & LOG_SIZES) {
		dwords[0] |= MARKER_EVENT_HAS_SIZES;
		while (count < ELEMENTSOF(dwords))
			dwords[count++] = next_number(log);
	}
	add_marker(splicer, flags & LOG_QUEUE, dwords, count);
}

static uint64_t token_end(const struct token_stream *stream, uint64_t position) {
	return position +
	       stream->format->shapes[token_stream_bits(stream, position) & 0xff].nibbles;
}

static void mark_launches(struct splicer *splicer, const struct launch_log *log,
			  const uint64_t *api_hashes) {
	uint64_t position = 0;

	for (size_t offset = 0; offset < log->size;) {
		const uint8_t *entry = log->bytes + offset;
		uint8_t flags = *entry++;
		unsigned queue = flags & LOG_QUEUE;
		bool dispatch = flags & LOG_DISPATCH;

		position += next_number(&entry);
		if (!splicer->queues[queue].open)
			start_command_buffer(splicer, queue);
		if (flags & LOG_BINDS) {
			splicer->queues[queue].bound[dispatch] = api_hashes[next_number(&entry)];
			bind_pipeline(splicer, queue, dispatch);
		}
		add_event(splicer, flags, &entry);
		insert_at(splicer, position);

		if (flags & LOG_LAST) {
			end_command_buffer(splicer, queue, dispatch);
			insert_at(splicer, token_end(splicer->stream, position));
		}
		offset = entry - log->bytes;
	}
}

void annotation_put_stream(struct annotation *annotation, size_t index, struct rgp_sink *sink) {
	const struct token_stream *stream = &annotation->streams[index];
	uint32_t api = annotation->capture->api.type;
	struct splicer splicer = {
		.stream = stream,
		.sink = sink,
		.dispatch_type = api == RGP_API_HIP || api == RGP_API_OPENCL
					 ? KERNEL_LAUNCH
					 : MARKER_VULKAN_DISPATCH,
	};

	rgp_sink_put(sink, stream->data - stream->prefix, stream->prefix);
	if (!annotation->result.unmarked)
		mark_launches(&splicer, &annotation->logs[index], annotation->api_hashes);
	copy_until(&splicer, stream->size * 2);
}
