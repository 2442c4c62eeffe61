/* SPDX-License-Identifier: MIT */
/* Reads the text of a kernel trace. One thread joins the events of a batch of lines, in their
 * order, while the others parse the next batch. */
#include "common/util/text.h"
#include "common/util/parallel.h"
#include "trace/jobs/text_line.h"

#define RECOGNISE_BYTES (64 * KIB)
#define PIECE_BYTES (128 * KIB)
#define BATCH_PIECES 24
#define LINES_AHEAD 12

/* Whole lines. */
struct piece {
	const char *start, *end;
	/* Those that say something. */
	JOB_LIST(struct job_line) lines;
	uint32_t n_lines;
};

struct reader {
	const char *end;
	struct piece batches[2][BATCH_PIECES];
	unsigned parsing;

	struct job_events *events;
	struct error *error;
	int failure;
	size_t n_lines, ended_losses;
	/* The times of a CPU's first event and of the one that was read last, of any kind. */
	struct {
		uint64_t first_ns, latest_ns;
	} cpus[JOB_NO_CPU + 1];
};

/* Gives the start of the next line. */
static const char *parse_line(const char *start, const char *end, struct job_line *ret) {
	const char *newline = memchr(start, '\n', end - start);

	job_line_parse(start, (newline ?: end) - start, ret);
	return newline ? newline + 1 : end;
}

bool job_text_recognise(const void *data, size_t size) {
	static const char heading[] = "# tracer: ";
	const char *end = (const char *)data + MIN(size, RECOGNISE_BYTES);
	struct job_line line = {JOB_LINE_NONE};

	if (size == 0 || memchr(data, '\0', MIN(size, KIB)))
		return false;
	for (const char *next = data; next < end && line.kind < JOB_LINE_OTHER;)
		next = parse_line(next, end, &line);
	return line.kind >= JOB_LINE_OTHER ||
	       memmem(data, MIN(size, KIB), heading, strlen(heading));
}

static int parse_piece(struct piece *shared) {
	struct piece piece = *shared;
	bool room = true;

	for (const char *next = piece.start; next < piece.end;) {
		room = ARRAY_GROW(piece.lines.items, piece.lines.capacity, piece.lines.count + 1);
		if (!room)
			break;

		struct job_line *line = &piece.lines.items[piece.lines.count];
		next = parse_line(next, piece.end, line);
		line->number = ++piece.n_lines;
		piece.lines.count += line->kind != JOB_LINE_NONE;
	}
	*shared = piece;
	return room ? 0 : -ENOMEM;
}

/* A mark of lost events stands where they ended, so its span runs up to the next line's time. */
static int join_line(struct reader *reader, const struct piece *piece,
		     const struct job_line *line) {
	struct job_events *events = reader->events;
	uint64_t time_ns = line->event.time_ns;

	if (line->kind == JOB_LINE_LOSS)
		return job_events_add_loss(events, line->event.id,
					   reader->cpus[line->cpu].latest_ns, JOB_MAX_TIME,
					   reader->error);
	for (; reader->ended_losses < events->losses.count; reader->ended_losses++)
		events->losses.items[reader->ended_losses].end_ns = MIN(time_ns, JOB_MAX_TIME);
	reader->cpus[line->cpu].first_ns =
		MIN(reader->cpus[line->cpu].first_ns ?: time_ns, time_ns);
	reader->cpus[line->cpu].latest_ns = time_ns;
	if (line->kind != JOB_LINE_BROKEN)
		return line->kind == JOB_LINE_EVENT
			       ? job_events_add(events, &line->event, reader->error)
			       : 0;

	/* A last line without its newline may have been cut short. */
	if (piece->end == reader->end && line->number == piece->n_lines && reader->end[-1] != '\n')
		return job_events_add_loss(events, 1, time_ns, JOB_MAX_TIME, reader->error);
	return error_set(reader->error, -EBADMSG,
			 "line %zu: this %s event lacks its fence or its ring",
			 reader->n_lines + line->number, line->event.tracepoint->name);
}

static int join_batch(struct reader *reader, const struct piece batch[static BATCH_PIECES]) {
	FOREACH_ARRAY (piece, batch, BATCH_PIECES) {
		for (size_t i = 0; i < piece->lines.count; i++) {
			if (i + LINES_AHEAD < piece->lines.count)
				job_events_expect(reader->events,
						  &piece->lines.items[i + LINES_AHEAD].event);

			int r = join_line(reader, piece, &piece->lines.items[i]);
			if (r < 0)
				return reader->failure = r;
		}
		reader->n_lines += piece->n_lines;
	}
	return 0;
}

static int work(void *userdata, size_t index) {
	struct reader *reader = userdata;

	return index == 0 ? join_batch(reader, reader->batches[!reader->parsing])
			  : parse_piece(&reader->batches[reader->parsing][index - 1]);
}

static int read_events(struct reader *reader, const char *next) {
	unsigned threads = (size_t)(reader->end - next) > PIECE_BYTES ? 0 : 1;

	for (bool last = false; !last; reader->parsing ^= 1) {
		last = next == reader->end;
		FOREACH_ARRAY (piece, reader->batches[reader->parsing], BATCH_PIECES) {
			const char *least = next + MIN(PIECE_BYTES, (size_t)(reader->end - next));
			const char *newline = least < reader->end
						      ? memchr(least, '\n', reader->end - least)
						      : NULL;

			piece->start = next;
			piece->end = next = newline ? newline + 1 : reader->end;
			piece->lines.count = piece->n_lines = 0;
		}
		if (parallel_for(1 + BATCH_PIECES, threads, work, reader) < 0)
			return reader->failure ?: error_oom(reader->error);
	}
	for (size_t i = 0; i < JOB_MAX_CPUS; i++)
		reader->events->last_cpu_began_ns =
			MAX(reader->events->last_cpu_began_ns, reader->cpus[i].first_ns);
	return 0;
}

int job_trace_from_text(const void *data, size_t size, struct job_trace **ret,
			struct error *error) {
	_cleanup_(job_events_done) struct job_events events = {0};
	_cleanup_free_ struct reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return error_oom(error);
	reader->end = (const char *)data + size;
	reader->events = &events;
	reader->error = error;

	int r = read_events(reader, data);
	for (size_t i = 0; i < 2 * (size_t)BATCH_PIECES; i++)
		free(reader->batches[i % 2][i / 2].lines.items);
	return r < 0 ? r : job_events_pair_recording(&events, ret, error);
}
