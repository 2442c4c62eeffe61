/* SPDX-License-Identifier: MIT */
#include <stdio.h>

#include "trace/jobs/record.h"

/* Flags above the length in a page's header. */
#define PAGE_LOST_EVENTS (UINT32_C(1) << 31)
#define PAGE_LOST_COUNTED (UINT32_C(1) << 30)

static struct tep_format_field *find_field(struct tep_event *event, const char *name,
					   const char *other) {
	return tep_find_field(event, name) ?: tep_find_field(event, other);
}

static void add_mark_format(struct job_formats *formats, struct job_format format) {
	enum job_step step = format.tracepoint->step;

	format.context = tep_find_field(format.event, step == JOB_PRESENT      ? "cmd"
						      : step == JOB_DEPENDENCY ? "fence_context"
						      : step == JOB_MOVE       ? "old_placement"
									       : "crtc");
	if (step == JOB_MOVE) {
		format.seqno = tep_find_field(format.event, "new_placement");
		format.fence = tep_find_field(format.event, "bo");
		format.id = tep_find_field(format.event, "bo_size");
	}
	if (step == JOB_DEPENDENCY) {
		format.seqno = tep_find_field(format.event, "fence_seqno");
		format.fence = tep_find_field(format.event, "ctx");
		format.id = tep_find_field(format.event, "seqno");
	}
	if (format.context)
		formats->items[formats->count++] = format;
}

void job_formats_add(struct job_formats *formats, const struct job_tracepoint *tracepoint,
		     struct tep_event *event) {
	bool old = tracepoint->source == JOB_SOURCE_OLD_SCHEDULER;
	struct job_format format = {
		.tracepoint = tracepoint,
		.event = event,
		.context = find_field(event, "fence_context", "context"),
		.seqno = find_field(event, "fence_seqno", "seqno"),
		.id = find_field(event, "sched_job_id", "id"),
		.fence = old ? tep_find_field(event, "fence") : NULL,
		.ring = find_field(event, "timeline", "name"),
		.device = tep_find_field(event, "dev"),
		.client = tep_find_field(event, "client_id"),
	};

	if (tracepoint->source == JOB_SOURCE_MARK) {
		add_mark_format(formats, (struct job_format){tracepoint, event});
		return;
	}
	/* Before Linux 5.19 the scheduler logs only the address of its ring's name. */
	if (format.ring && !(format.ring->flags & TEP_FIELD_IS_DYNAMIC))
		format.ring = NULL;
	if ((format.fence || (format.context && format.seqno)) &&
	    (format.ring || tracepoint->step == JOB_DONE))
		formats->items[formats->count++] = format;
}

static bool field_fits(const struct tep_format_field *field, const struct tep_record *record) {
	return field && field->offset + field->size <= record->size;
}

static uint64_t get_number(struct tep_format_field *field, const struct tep_record *record) {
	unsigned long long value = 0;

	if (field_fits(field, record))
		(void)tep_read_number_field(field, record->data, &value);
	return value;
}

static void get_text(struct tep_format_field *field, struct tep_record *record, char *text,
		     size_t size) {
	if (!field_fits(field, record) || !(field->flags & TEP_FIELD_IS_STRING))
		return;

	size_t offset = field->offset, length = field->size;
	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		uint64_t place = get_number(field, record);

		offset = (place & 0xffff) +
			 (field->flags & TEP_FIELD_IS_RELATIVE ? offset + length : 0);
		length = place >> 16 & 0xffff;
	}
	if (offset + length <= (size_t)record->size)
		memcpy(text, (const char *)record->data + offset, MIN(length, size - 1));
}

static struct job_event decode(const struct job_format *format, struct tep_record *record) {
	struct job_event event = {
		.tracepoint = format->tracepoint,
		.time_ns = record->ts,
		.context = get_number(format->context, record),
		.seqno = get_number(format->seqno, record),
		.id = get_number(format->id, record),
		.fence = get_number(format->fence, record),
		.tid = tep_data_pid(format->event->tep, record),
		.from_kernel =
			format->client && job_client_is_kernel(get_number(format->client, record)),
	};

	get_text(format->ring, record, event.ring, sizeof(event.ring));
	get_text(format->device, record, event.device, sizeof(event.device));
	return event;
}

/* kbuffer cannot serve: if a page begins with a time extend,
 * it reports no loss, and counts the extend both as header and as data. */
int64_t job_page_lost(struct tep_handle *tep, const char *page, size_t size) {
	int start = tep_get_header_timestamp_size(tep), word = tep_get_header_page_size(tep);
	uint32_t commit = tep_read_number(tep, page + start, word);
	size_t end = (size_t)start + word + (commit & (PAGE_LOST_COUNTED - 1));

	if (end + (commit & PAGE_LOST_COUNTED ? word : 0) > size)
		return -1;
	if (commit & PAGE_LOST_COUNTED)
		return (uint32_t)tep_read_number(tep, page + end, word);
	return (commit & PAGE_LOST_EVENTS) != 0;
}

int job_events_add_record(struct job_events *events, const struct job_formats *formats,
			  struct job_cpu *cpu, struct tep_record *record, struct error *error) {
	uint64_t previous_ns = TAKE(cpu->latest_ns, record->ts), lost = TAKE(cpu->lost, 0);

	if (previous_ns == 0)
		events->last_cpu_began_ns = MAX(events->last_cpu_began_ns, record->ts);

	int r = lost > 0 ? job_events_add_loss(events, lost, previous_ns, record->ts, error) : 0;
	if (r < 0)
		return r;
	int type = formats->count > 0 ? tep_data_type(formats->items->event->tep, record) : 0;
	FOREACH_ARRAY (format, formats->items, formats->count)
		if (format->event->id == type) {
			struct job_event event = decode(format, record);

			if (event.tracepoint->step == JOB_PRESENT &&
			    event.context != JOB_PRESENT_IOCTL)
				return 0;
			return job_events_add(events, &event, error);
		}
	return 0;
}
