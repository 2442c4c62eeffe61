/* SPDX-License-Identifier: MIT */
/* Before Linux 6.17 no event names its device, and the rings of two Radeons have the same names.
 * But each ring numbers its jobs by itself, in the order in which they are submitted. */
#include "common/util/sort.h"
#include "trace/jobs/events.h"

/* Threads that submit at once can log their jobs out of order, but not across so many numbers. */
#define MIN_JUMP 16

static int compare_numbers(const void *left, const void *right) {
	const struct job_chain *a = (*(struct job_place *const *)left)->chain;
	const struct job_chain *b = (*(struct job_place *const *)right)->chain;

	return CMP(a->id, b->id) ?: CMP(a->times[JOB_SUBMIT], b->times[JOB_SUBMIT]);
}

/* From `first` on, another ring's numbers begin where they jump ahead and the time goes back. */
static struct job_place **end_of_ring(struct job_place **first, struct job_place **end) {
	struct job_place **jump = NULL;
	uint64_t submit_ns = 0;

	for (struct job_place **place = first; place < end; place++) {
		const struct job_chain *chain = (*place)->chain;

		if (place > first && chain->id - place[-1]->chain->id > MIN_JUMP)
			jump = place;
		if (chain->times[JOB_SUBMIT] == JOB_NO_TIME)
			continue;
		if (jump && chain->times[JOB_SUBMIT] < submit_ns)
			return jump;
		jump = NULL;
		submit_ns = chain->times[JOB_SUBMIT];
	}
	return end;
}

static bool has_own_submit(const struct job_events *events, struct job_place **place,
			   struct job_place **end) {
	for (; events->own_pid != 0 && place < end; place++)
		if ((*place)->chain->thread != JOB_NONE &&
		    events->threads.items[(*place)->chain->thread].pid == events->own_pid)
			return true;
	return false;
}

static bool repeats_numbers(struct job_place **first, struct job_place **end) {
	for (struct job_place **place = first + 1; place < end; place++)
		if ((*place)->chain->id == place[-1]->chain->id &&
		    (*place)->chain->context != place[-1]->chain->context)
			return true;
	return false;
}

/* The jobs are those of all rings of one name. */
static int split_rings(struct job_events *events, struct job_place **first,
		       struct job_place **end) {
	bool has_own = has_own_submit(events, first, end);
	unsigned number = 0;

	for (struct job_place **next; first < end; first = next) {
		int ring = (*first)->ring, device = 0;
		char name[sizeof(*events->rings.items)];

		next = end_of_ring(first, end);
		number++;
		if (has_own && !has_own_submit(events, first, next)) {
			snprintf(name, sizeof(name), "other %u", number);
			device = job_names_add(&events->devices, name);
		} else if (!has_own && number > 1) {
			snprintf(name, sizeof(name), "%s #%u", job_name(&events->rings, ring),
				 number);
			ring = job_names_add(&events->rings, name);
		}
		if (ring < 0 || device < 0)
			return MIN(ring, device);
		for (struct job_place **place = first; place < next; place++)
			**place =
				(struct job_place){(*place)->chain, ring, device, (*place)->paired};
	}
	return 0;
}

/* Whether each ring's numbers and submits rise together, as those of a single device mostly do. */
static bool rise_together(const struct job_place *places, size_t count) {
	uint64_t ids[JOB_MAX_RINGS + 1] = {0}, submits[JOB_MAX_RINGS + 1] = {0};

	FOREACH_ARRAY (place, places, count) {
		uint64_t id = place->chain->id, submit_ns = place->chain->times[JOB_SUBMIT];

		if (id != 0 && (TAKE(ids[place->ring], id) >= id ||
				(submit_ns != JOB_NO_TIME &&
				 TAKE(submits[place->ring], submit_ns) > submit_ns)))
			return false;
	}
	return true;
}

int job_events_split_devices(struct job_events *events, struct job_place *places, size_t count) {
	size_t starts[JOB_MAX_RINGS + 3] = {0}, n_rings = events->rings.count;
	bool apart = true;

	FOREACH_ARRAY (place, places, count)
		if (place->device != 0)
			return 1;
	if (rise_together(places, count))
		return 1;
	FOREACH_ARRAY (place, places, count)
		starts[place->ring + 2] += place->chain->id != 0;

	_cleanup_free_ struct job_place **sorted = array_new(count, sizeof(*sorted));
	if (!sorted)
		return -ENOMEM;
	for (size_t ring = 1; ring < ELEMENTSOF(starts); ring++)
		starts[ring] += starts[ring - 1];
	FOREACH_ARRAY (place, places, count)
		if (place->chain->id != 0)
			sorted[starts[place->ring + 1]++] = place;

	for (size_t ring = 1; ring <= n_rings; ring++) {
		struct job_place **first = sorted + starts[ring], **end = sorted + starts[ring + 1];

		ARRAY_SORT_RUNS(first, (size_t)(end - first), compare_numbers);
		apart &= !repeats_numbers(first, end);
		int r = split_rings(events, first, end);
		if (r < 0)
			return r;
	}
	return apart;
}
