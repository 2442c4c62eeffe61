/* SPDX-License-Identifier: MIT */
#include "trace/isa/pending.h"

#include "rgp/bytes.h"

/* The part of `total` for one of `count`. The newest, which come last, get what is left over. */
struct share {
	uint64_t each, first_larger;
};

static inline struct share share_of(uint64_t total, unsigned count) {
	/* The narrow division is several times quicker. */
	uint64_t each = likely(total <= UINT32_MAX) ? (uint32_t)total / count : total / count;

	return (struct share){each, count - (total - each * count)};
}

static const struct wait_limits *find_limits(struct tally *tally, const struct rgp_shader *shader,
					     size_t offset) {
	uint32_t word = rgp_load_u32(shader->code + offset);
	struct known_wait *known = &tally->known_waits[word * UINT32_C(0x9e3779b1) >> 24];

	if (unlikely(known->word != word || known->level != shader->level))
		*known = (struct known_wait){word, shader->level,
					     access_wait_limits(shader->level, word)};
	return &known->limits;
}

void pending_wait(struct pending *pending, struct tally *tally, const struct tally_code *code,
		  size_t word, const struct isa_cost *cost, bool is_end) {
	const struct wait_limits *limits = find_limits(tally, code->shader, word * 4);
	struct tally_operation ended[WAIT_COUNTERS * PENDING_MAX];
	unsigned count = 0;

	/* A flat operation is named once by a wait on both of its counters. */
	if (unlikely(pending->count[WAIT_FLAT] > 0) && limits->counters >> WAIT_FLAT & 1 &&
	    limits->counters & (1U << WAIT_LOAD | 1U << WAIT_STORE))
		pending->count[WAIT_FLAT] = 0;
	for (unsigned mask = limits->counters; mask; mask &= mask - 1) {
		unsigned counter = __builtin_ctz(mask), left = pending->count[counter];

		for (; left > limits->left[counter]; left--)
			ended[count++] = pending->rings[counter][(pending->end[counter] - left) %
								 PENDING_MAX];
		pending->count[counter] = left;
	}
	if (!cost || count == 0)
		return;

	uint64_t waited = is_end ? cost->latency : cost->stall;
	struct share stall = share_of(waited, count);
	struct share exposed = share_of(waited - MIN(cost->hidden, waited), count);
	uint32_t last = pending->last_cause;
	for (unsigned i = 0; i < count; i++)
		last = tally_add_cause(
			tally, last,
			&(struct tally_cause){ended[i], word, .hits = 1,
					      .stall = stall.each + (i >= stall.first_larger),
					      .exposed =
						      exposed.each + (i >= exposed.first_larger)});
	pending->last_cause = last;
}
