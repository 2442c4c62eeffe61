/* SPDX-License-Identifier: MIT */
/* Before Linux 6.17 no event names its device, and the rings of two Radeons have the same names.
 * But each ring numbers its jobs by itself, in the order in which they are submitted. */
#include <stdio.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "trace/jobs/events.h"

/* Threads that submit at once can log their jobs out of order, but not across so many numbers. */
#define MIN_JUMP 16

static bool is_numbered(const struct job_event *event) {
	return event->id != 0 && event->ring[0] && event->tracepoint->step != JOB_DONE;
}

static int compare_numbers(const void *left, const void *right) {
	const struct job_event *a = left, *b = right;

	return CMP(is_numbered(b), is_numbered(a)) ?: strcmp(a->ring, b->ring) ?: CMP(a->id, b->id) ?: CMP(a->time_ns, b->time_ns);
}

/* From `first` on, another ring's numbers begin where they jump ahead and the time goes back. */
static struct job_event *end_of_ring(struct job_event *first, struct job_event *end) {
	struct job_event *jump = NULL;
	uint64_t submit_ns = 0;

	for (struct job_event *event = first; event < end; event++) {
		if (event > first && event->id - event[-1].id > MIN_JUMP)
			jump = event;
		if (event->tracepoint->step != JOB_SUBMIT)
			continue;
		if (jump && event->time_ns < submit_ns)
			return jump;
		jump = NULL;
		submit_ns = event->time_ns;
	}
	return end;
}

static bool has_submit_of(const struct job_event *event, const struct job_event *end,
			  uint32_t pid) {
	while (event < end && (event->tracepoint->step != JOB_SUBMIT || event->pid != pid))
		event++;
	return pid != 0 && event < end;
}

static bool repeats_numbers(const struct job_event *first, const struct job_event *end) {
	for (const struct job_event *event = first + 1; event < end; event++)
		if (event->id == event[-1].id && event->context != event[-1].context)
			return true;
	return false;
}

/* The events are those of all rings of one name. */
static void split_rings(struct job_event *first, struct job_event *end, uint32_t own_pid) {
	bool has_own = has_submit_of(first, end, own_pid);
	unsigned number = 0;

	for (struct job_event *next; first < end; first = next) {
		next = end_of_ring(first, end);
		number++;

		bool foreign = has_own && !has_submit_of(first, next, own_pid);
		for (struct job_event *event = first; event < next; event++) {
			size_t length = strlen(event->ring);

			if (foreign)
				snprintf(event->device, sizeof(event->device), "other %u", number);
			else if (!has_own && number > 1)
				snprintf(event->ring + length, sizeof(event->ring) - length, " #%u",
					 number);
		}
	}
}

bool job_events_split_devices(struct job_events *events) {
	size_t count = 0;
	bool apart = true;

	FOREACH_ARRAY (event, events->items, events->count) {
		if (event->device[0])
			return true;
		count += is_numbered(event);
	}
	ARRAY_SORT(events->items, events->count, compare_numbers);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && streq(events->items[end].ring, events->items[first].ring))
			end++;
		apart &= !repeats_numbers(events->items + first, events->items + end);
		split_rings(events->items + first, events->items + end, events->own_pid);
	}
	return apart;
}
