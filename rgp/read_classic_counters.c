/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "rgp/reader.h"

/* What versions before 1.3 imply. */
#define OLD_INTERVAL 4096

static bool read_raw_header(const struct rgp_chunk *chunk, struct span body,
			    struct classic_raw *ret) {
	struct {
		uint32_t flags, n_samples, n_counters, interval;
	} old = {.interval = OLD_INTERVAL};
	size_t size = chunk->minor >= 3 ? sizeof(old) : sizeof(old) - sizeof(old.interval);

	if (chunk->major >= 2)
		return SPAN_READ(&body, *ret);
	if (!span_read(&body, &old, size))
		return false;
	*ret = (struct classic_raw){
		.start = sizeof(struct chunk_header) + size,
		.n_samples = old.n_samples,
		.n_counters = old.n_counters,
		.descriptor_size = chunk->minor >= 2 ? 16 : 12,
		.interval = old.interval,
	};
	return true;
}

static struct classic_raw_counter read_descriptor(const struct rgp_chunk *chunk,
						  const uint8_t *bytes) {
	struct classic_raw_counter descriptor;

	if (chunk->major >= 2)
		return *(struct classic_raw_counter *)memcpy(&descriptor, bytes,
							     sizeof(descriptor));
	return (struct classic_raw_counter){
		.block = rgp_load_u32(bytes),
		.instance = rgp_load_u32(bytes + 4),
		.offset = rgp_load_u32(bytes + 8),
		.event = chunk->minor >= 2 ? rgp_load_u32(bytes + 12) : RGP_EVENT_UNKNOWN,
		.value_size = sizeof(uint16_t),
	};
}

/* Moves to a place that counts from the chunk's header. */
static bool skip_to(struct span *body, uint32_t start) {
	struct span skipped;

	return start >= sizeof(struct chunk_header) &&
	       span_take(body, 1, start - sizeof(struct chunk_header), &skipped);
}

int read_classic_raw_counters(struct reader *reader, struct span body) {
	const struct rgp_chunk *chunk = &reader->chunk;
	struct span times, descriptors;
	struct classic_raw header;

	if (!read_raw_header(chunk, body, &header) || !skip_to(&body, header.start) ||
	    (chunk->major >= 2 && header.descriptor_size < sizeof(struct classic_raw_counter)))
		return reader_too_short(reader);

	struct span room = body;
	if (!span_take(&room, header.n_samples, sizeof(uint64_t), &times) ||
	    !span_take(&room, header.n_counters, header.descriptor_size, &descriptors))
		return reader_too_short(reader);
	reader->capture->raw.samples =
		(struct rgp_samples){header.n_samples, header.interval, times.data};

	for (size_t i = 0; i < header.n_counters; i++) {
		struct classic_raw_counter counter =
			read_descriptor(chunk, descriptors.data + i * header.descriptor_size);
		struct span values;

		if (counter.value_size != 2 && counter.value_size != 4)
			return reader_damage(reader, "counter %zu has values of %" PRIu32 " bytes",
					     i, counter.value_size);
		/* Each uses up room, so that shared values cannot multiply the work. */
		if (!span_take(&room, header.n_samples, counter.value_size, &values) ||
		    !span_slice(body, counter.offset, values.size, &values))
			return reader_damage(reader, "the values of counter %zu lie outside it", i);

		int r = reader_add_raw_counter(
			reader,
			&(struct rgp_raw_counter){counter.block, counter.instance, counter.event,
						  counter.value_size, values.data});
		if (r < 0)
			return r;
	}
	return 0;
}

/* Returns 0 if the entry does not fit, and otherwise 1. */
static int read_series(struct reader *reader, struct span *body, bool has_members, bool has_unit,
		       struct rgp_series *series) {
	struct span fixed = *body, entry, skipped, name, description, members;
	struct classic_series record;
	uint32_t n_members = 0;

	if (!SPAN_READ(&fixed, record) || (has_members && !SPAN_READ(&fixed, n_members)) ||
	    (has_unit && !SPAN_READ(&fixed, series->unit)) || record.name_offset < sizeof(record) ||
	    !span_take(body, 1, record.size, &entry) ||
	    !span_take(&entry, 1, record.name_offset, &skipped) ||
	    !span_take(&entry, 1, record.name_size, &name) ||
	    !span_take(&entry, 1, record.description_size, &description) ||
	    !span_take(&entry, n_members, sizeof(uint32_t), &members))
		return 0;

	int r = reader_fill_series(reader, series, name, description, members);
	return r < 0 ? r : 1;
}

static int read_series_list(struct reader *reader, struct span *body, bool has_members,
			    bool has_unit, size_t count, struct rgp_series **list) {
	if (count > body->size / sizeof(struct classic_series))
		return 0;

	int r = reader_limit(reader, count, RGP_MAX_SERIES, "derived counters");
	if (r < 0)
		return r;
	*list = calloc(count + 1, sizeof(**list));
	if (!*list)
		return error_oom(reader->error);

	r = 1;
	for (size_t i = 0; i < count && r > 0; i++)
		r = read_series(reader, body, has_members, has_unit, &(*list)[i]);
	return r;
}

static bool take_values(struct span *body, size_t n_samples, struct rgp_series *list,
			size_t count) {
	for (size_t i = 0; i < count; i++) {
		struct span values;

		if (!span_take(body, n_samples, sizeof(double), &values))
			return false;
		list[i].values = values.data;
	}
	return true;
}

int read_classic_derived_counters(struct reader *reader, struct span body) {
	struct span fixed = body, times;
	struct classic_derived header;

	if (!SPAN_READ(&fixed, header) || !skip_to(&body, header.start) ||
	    !span_take(&body, header.n_samples, sizeof(uint64_t), &times))
		return reader_too_short(reader);

	_cleanup_(derived_counters_done) struct rgp_derived_counters derived = {
		.samples = {header.n_samples, header.interval, times.data},
		.n_groups = header.n_groups,
		.n_counters = header.n_counters,
		.n_components = header.n_components,
	};
	int r = read_series_list(reader, &body, true, false, derived.n_groups, &derived.groups);
	if (r > 0)
		r = read_series_list(reader, &body, true, true, derived.n_counters,
				     &derived.counters);
	if (r > 0)
		r = read_series_list(reader, &body, false, true, derived.n_components,
				     &derived.components);
	if (r < 0)
		return r;
	if (r == 0 || !take_values(&body, header.n_samples, derived.counters, derived.n_counters) ||
	    !take_values(&body, header.n_samples, derived.components, derived.n_components))
		return reader_too_short(reader);

	reader_commit_derived(reader, &derived);
	return 0;
}
