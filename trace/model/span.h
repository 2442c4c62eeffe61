/* SPDX-License-Identifier: MIT */
#pragma once

/* Arithmetic on spans of model time. A list of spans is in the order of time, without overlaps. */

#include <math.h>

#include "common/util/sort.h"
#include "trace/model/model.h"

/* NAN if there is no whole. */
static inline double ratio(double part, double whole) {
	return whole > 0 ? part / whole : NAN;
}

/* Of anything that has a start and a duration. */
#define SPAN_OF(item) ((struct model_span){(item)->start_ns, (item)->duration_ns})

static inline uint64_t span_end(struct model_span span) {
	return span.start_ns + span.duration_ns;
}

/* The part of a span between two moments, which may have no duration. */
static inline struct model_span span_cut(struct model_span span, uint64_t from, uint64_t to) {
	from = MAX(span.start_ns, from);
	to = MIN(span_end(span), to);
	return (struct model_span){from, to > from ? to - from : 0, span.cause};
}

/* How much of `whole` a span covers. */
static inline double span_share(struct model_span span, struct model_span whole) {
	return ratio((double)span_cut(span, whole.start_ns, span_end(whole)).duration_ns,
		     (double)whole.duration_ns);
}

/* Whether some of a span, or a point, lies at or after `from` and before `to`. */
static inline bool span_touches(struct model_span span, uint64_t from, uint64_t to) {
	return span.start_ns < to && (span.start_ns >= from || span_end(span) > from);
}

/* For spans that are taken in the order of their starts: gives the part of one that no earlier one
 * covered. `*covered_until` begins at 0. */
static inline struct model_span span_new_part(struct model_span span, uint64_t *covered_until) {
	struct model_span part = span_cut(span, *covered_until, UINT64_MAX);

	*covered_until = MAX(*covered_until, span_end(span));
	return part;
}

/* The index of the first span of a list that ends after `time`, or `count`. */
size_t spans_find(const struct model_span *spans, size_t count, uint64_t time);
/* How much of `within` a list covers, if no span before `first` does. */
uint64_t spans_overlap_from(const struct model_span *spans, size_t count, size_t first,
			    struct model_span within);

static inline uint64_t spans_overlap(const struct model_span *spans, size_t count,
				     struct model_span within) {
	return count > 0 ? spans_overlap_from(spans, count,
					      spans_find(spans, count, within.start_ns), within)
			 : 0;
}

/* The same for many spans that come nearly in order. `*hint` begins at 0. */
uint64_t spans_overlap_near(const struct model_span *spans, size_t count, struct model_span within,
			    size_t *hint);

struct span_list {
	struct model_span *items;
	size_t count;
};

void span_list_done(struct span_list *list);
uint64_t span_list_total(const struct span_list *list);

/* These fail only with -ENOMEM. The first copies what lies inside `within`. */
int span_list_init(struct span_list *list, const struct model_span *spans, size_t count,
		   struct model_span within);
int span_list_subtract(struct span_list *list, const struct model_span *spans, size_t count);
