/* SPDX-License-Identifier: MIT */
#include "daemon/worker/target/marks.h"

#include <fcntl.h>
#include <sys/pidfd.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/worker/target/process.h"
#include "trace/jobs/events.h"

#define MAX_RECORDS (8 * (size_t)MARKS_CAPACITY)
/* A capture's result has to fit in one bus message. */
#define MAX_FRAMES 16384
#define MAX_SPANS 16384
#define MAX_OPEN_SPANS 4096
/* A record that is this far behind and still unfinished will never be finished. */
#define MAX_UNFINISHED 1024

/* Opening the path would let the target swap in a file that only we may read. And only shared
 * memory has seals, so reading it cannot block. */
void marks_open(struct marks *marks, pid_t pid, int pidfd) {
	_cleanup_(closedirp) DIR *directory = opendir(process_path(pid, "fd").text);

	for (const struct dirent *entry;
	     directory && marks->fd < 0 && (entry = readdir(directory));) {
		char link[64] = "";
		uint64_t magic = 0;

		if (readlink(process_path(pid, "fd/%s", entry->d_name).text, link,
			     sizeof(link) - 1) < 0 ||
		    !streq(link, "/memfd:" MARKS_NAME " (deleted)"))
			continue;
		marks->fd = pidfd_getfd(pidfd, (int)strtol(entry->d_name, NULL, 10), 0);
		if (fcntl(marks->fd, F_GET_SEALS) < 0 ||
		    pread(marks->fd, &magic, sizeof(magic), 0) < 0 || magic != MARKS_MAGIC)
			marks->fd = safe_close(marks->fd);
	}
}

void marks_done(struct marks *marks) {
	safe_close(marks->fd);
	free(marks->items);
	*marks = MARKS_NONE;
}

static void drop_first(struct marks *marks, size_t count) {
	marks->count -= count;
	if (count > 0)
		memmove(marks->items, marks->items + count, marks->count * sizeof(*marks->items));
}

void marks_forget(struct marks *marks, uint64_t before_ns) {
	size_t count = 0;

	while (count < marks->count && marks->items[count].time_ns < before_ns)
		count++;
	drop_first(marks, count);
}

static uint64_t read_count(const struct marks *marks) {
	uint64_t count;

	return pread(marks->fd, &count, sizeof(count), offsetof(struct mark_ring, count)) ==
			       sizeof(count)
		       ? count
		       : 0;
}

int marks_read(struct marks *marks) {
	uint64_t end = marks->fd >= 0 ? read_count(marks) : 0;

	if (end <= marks->next)
		return 0;

	uint64_t first = MAX(marks->next, end - MIN(end, MARKS_CAPACITY)),
		 place = first % MARKS_CAPACITY;
	size_t count = end - first, ahead = MIN(count, MARKS_CAPACITY - place);
	_cleanup_free_ struct mark_record *records = calloc(count, sizeof(*records));

	drop_first(marks, marks->count + count > MAX_RECORDS ? count : 0);
	if (!records || !ARRAY_GROW(marks->items, marks->capacity, marks->count + count + 1))
		return -ENOMEM;
	if (pread(marks->fd, records, ahead * sizeof(*records),
		  (off_t)((1 + place) * sizeof(*records))) < 0 ||
	    pread(marks->fd, records + ahead, (count - ahead) * sizeof(*records),
		  sizeof(*records)) < 0)
		return 0;

	/* The program may have come round meanwhile. */
	uint64_t later = read_count(marks), sound = later - MIN(later, MARKS_CAPACITY);
	bool lost = first > marks->next;
	for (marks->next = first; marks->next < end; marks->next++) {
		struct mark_record *record = &records[marks->next - first];

		if (marks->next < sound || record->sequence != marks->next + 1) {
			if (marks->next >= sound && end - marks->next <= MAX_UNFINISHED)
				break;
			lost = true;
			continue;
		}
		if (TAKE(lost, false))
			marks->items[marks->count++] =
				(struct mark_record){.time_ns = record->time_ns};
		if (record->time_ns < JOB_MAX_TIME)
			marks->items[marks->count++] = *record;
	}
	return 0;
}

int marks_end_frame(struct marks *marks, uint64_t moment_ns, uint64_t next_submit_ns) {
	uint64_t next_frame_ns = JOB_NO_TIME;
	size_t place;

	if (marks_read(marks) < 0)
		return -ENOMEM;
	for (place = marks->count; place > 0 && marks->items[place - 1].time_ns > moment_ns;
	     place--)
		if (marks->items[place - 1].kind == MARK_FRAME)
			next_frame_ns = marks->items[place - 1].time_ns;
	if (next_submit_ns < next_frame_ns)
		return 0;

	size_t last = place;
	while (last > 0 && marks->items[last - 1].kind != MARK_FRAME)
		last--;
	if (last == 0)
		return 0;
	if (!ARRAY_GROW(marks->items, marks->capacity, marks->count + 1))
		return -ENOMEM;
	memmove(marks->items + place + 1, marks->items + place,
		(marks->count++ - place) * sizeof(*marks->items));
	marks->items[place] = (struct mark_record){
		.time_ns = moment_ns, .kind = MARK_FRAME, .number = UINT64_MAX};
	return 0;
}

int marks_report_frames(const struct marks *marks, uint64_t from_ns, uint64_t to_ns,
			struct result *result) {
	struct result_mark_list *frames = &result->marks.frames;
	uint64_t latest_ns = 0;

	FOREACH_ARRAY (record, marks->items, marks->count) {
		/* With a frame's mark missing, two would pass for one. */
		if (record->kind == 0 || (record->kind == MARK_FRAME && record->time_ns <= from_ns))
			frames->count = 0;
		if (record->kind != MARK_FRAME || record->time_ns <= latest_ns)
			continue;

		struct result_mark *frame = RESULT_PUSH(*frames);
		if (!frame)
			return -ENOMEM;
		*frame = (struct result_mark){
			.start_ns = KNOWN(record->time_ns),
			.number = KNOWN_IF(record->number != UINT64_MAX, record->number)};
		latest_ns = record->time_ns;
		if (latest_ns > to_ns)
			break;
	}
	if (frames->count > MAX_FRAMES) {
		memmove(frames->items, frames->items + frames->count - MAX_FRAMES,
			MAX_FRAMES * sizeof(*frames->items));
		frames->count = MAX_FRAMES;
	}
	return 0;
}

/* A span while it is being put together. */
struct open_span {
	const struct mark_record *push;
	uint64_t end_ns;
	uint32_t depth;
};

struct span_builder {
	struct open_span open[MAX_OPEN_SPANS], *found;
	size_t n_open, count, capacity;
	uint64_t from_ns, to_ns;
};

static int close_span(struct span_builder *builder, size_t index, uint64_t end_ns) {
	struct open_span span = builder->open[index];

	builder->n_open--;
	memmove(builder->open + index, builder->open + index + 1,
		(builder->n_open - index) * sizeof(span));
	span.end_ns = MAX(end_ns, span.push->time_ns);
	if (span.push->time_ns > builder->to_ns || span.end_ns < builder->from_ns)
		return 0;
	if (!ARRAY_GROW(builder->found, builder->capacity, builder->count + 1))
		return -ENOMEM;
	builder->found[builder->count++] = span;
	return 0;
}

static int build_spans(struct span_builder *builder, const struct marks *marks) {
	FOREACH_ARRAY (record, marks->items, marks->count) {
		size_t inner = builder->n_open;

		while (inner > 0 && builder->open[inner - 1].push->tid != record->tid)
			inner--;
		if (record->kind == 0 || builder->n_open == MAX_OPEN_SPANS)
			builder->n_open = 0;
		else if (record->kind == MARK_PUSH)
			builder->open[builder->n_open++] = (struct open_span){
				record,
				.depth = inner > 0 ? builder->open[inner - 1].depth + 1 : 0};
		else if (record->kind == MARK_POP && inner > 0 &&
			 close_span(builder, inner - 1, record->time_ns) < 0)
			return -ENOMEM;
	}
	while (builder->n_open > 0)
		if (close_span(builder, builder->n_open - 1, JOB_NO_TIME) < 0)
			return -ENOMEM;
	return 0;
}

static int compare_lengths(const void *left, const void *right) {
	const struct open_span *a = left, *b = right;

	return CMP(b->end_ns - b->push->time_ns, a->end_ns - a->push->time_ns)
		       ?: CMP(a->push, b->push);
}

static int compare_starts(const void *left, const void *right) {
	const struct open_span *a = left, *b = right;

	return CMP(a->push->time_ns, b->push->time_ns) ?: CMP(a->push, b->push);
}

static int add_spans(struct span_builder *builder, struct result *result) {
	if (builder->count > MAX_SPANS) {
		ARRAY_SORT(builder->found, builder->count, compare_lengths);
		if (verdict_add_note(&result->verdict,
				     "Of the program's %zu spans, the %d longest were kept.",
				     TAKE(builder->count, MAX_SPANS), MAX_SPANS) < 0)
			return -ENOMEM;
	}
	ARRAY_SORT(builder->found, builder->count, compare_starts);

	FOREACH_ARRAY (span, builder->found, builder->count) {
		struct result_mark *mark = RESULT_PUSH(result->marks.spans);

		if (!mark)
			return -ENOMEM;
		*mark = (struct result_mark){
			.start_ns = KNOWN(span->push->time_ns),
			.end_ns = KNOWN_IF(span->end_ns != JOB_NO_TIME, span->end_ns),
			.tid = KNOWN(span->push->tid),
			.depth = KNOWN(span->depth),
			.name = result_text(result, "%.*s", (int)sizeof(span->push->name),
					    span->push->name),
		};
	}
	return 0;
}

int marks_report_spans(const struct marks *marks, uint64_t from_ns, uint64_t to_ns,
		       struct result *result) {
	_cleanup_free_ struct span_builder *builder = calloc(1, sizeof(*builder));

	if (!builder)
		return -ENOMEM;
	builder->from_ns = from_ns;
	builder->to_ns = to_ns;

	int r = build_spans(builder, marks) ?: add_spans(builder, result);
	free(builder->found);
	return r;
}
