/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "trace/compare/state.h"

/* One way to pair: two unpaired sets that are equal by `order`, one on each side, are a pair if
 * no third is. Only those that have the key take part. */
struct rule {
	enum compare_method method;
	bool (*has_key)(const struct event_set *set);
	int (*order)(const struct event_set *a, const struct event_set *b);
};

static bool is_marked(const struct event_set *set) {
	return set->marked;
}

static int order_none(const struct event_set *a, const struct event_set *b) {
	return 0;
}

static bool has_label(const struct event_set *set) {
	return set->label != 0;
}

static int order_kind(const struct event_set *a, const struct event_set *b) {
	return CMP(a->group.event->kind, b->group.event->kind);
}

static bool has_name(const struct event_set *set) {
	return set->group.shader && set->group.shader->name;
}

static int order_name(const struct event_set *a, const struct event_set *b) {
	return order_kind(a, b) ?: strcmp(a->group.shader->name, b->group.shader->name);
}

static bool has_hash(const struct event_set *set) {
	return set->group.shader && set->group.shader->id != 0;
}

static int order_hash(const struct event_set *a, const struct event_set *b) {
	return CMP(a->group.shader->id, b->group.shader->id);
}

static bool has_only_address(const struct event_set *set) {
	return set->group.shader && set->group.shader->has_address && !has_hash(set);
}

/* After an edit, another shader may lie at an address; its registers would hardly be the same. */
static int order_address(const struct event_set *a, const struct event_set *b) {
	const struct model_shader *x = a->group.shader, *y = b->group.shader;

	return CMP(x->address, y->address)
		       ?: memcmp(&x->resources, &y->resources, sizeof(x->resources));
}

static bool has_address(const struct event_set *set) {
	return set->group.shader && set->group.shader->has_address;
}

/* A code object gives exact resources, and registers rounded ones. */
static int order_address_alone(const struct event_set *a, const struct event_set *b) {
	return order_kind(a, b) ?: CMP(a->group.shader->address, b->group.shader->address);
}

static bool has_any_hash(const struct side *side) {
	FOREACH_ARRAY (set, side->sets, side->n_sets)
		if (has_hash(set))
			return true;
	return false;
}

struct turn {
	const struct rule *rule;
	bool same_label;
};

static int compare_keys(const struct turn *turn, const struct event_set *a,
			const struct event_set *b) {
	return (turn->same_label ? CMP(a->label, b->label) : 0) ?: turn->rule->order(a, b);
}

static int compare_candidates(const void *left, const void *right, void *turn) {
	const struct event_set *a = *(struct event_set *const *)left,
			       *b = *(struct event_set *const *)right;

	return compare_keys(turn, a, b) ?: CMP(a->side, b->side);
}

static int take_turn(struct compare_state *state, struct turn turn) {
	size_t most = state->sides[COMPARE_OLD].n_sets + state->sides[COMPARE_NEW].n_sets;
	_cleanup_free_ struct event_set **candidates = calloc(most + 1, sizeof(*candidates));
	size_t count = 0;

	if (!candidates)
		return -ENOMEM;
	for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
		FOREACH_ARRAY (set, state->sides[side].sets, state->sides[side].n_sets)
			if (!set->partner && turn.rule->has_key(set))
				candidates[count++] = set;
	qsort_r(candidates, count, sizeof(*candidates), compare_candidates, &turn);

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && compare_keys(&turn, candidates[first], candidates[end]) == 0)
			end++;
		if (end - first == 2 && candidates[first]->side != candidates[first + 1]->side)
			sets_join(state, candidates[first], candidates[first + 1],
				  turn.rule->method);
	}
	return 0;
}

/* First within each label, and then across labels, since one may have been renamed. */
static int apply(struct compare_state *state, const struct rule *rule) {
	int r = take_turn(state, (struct turn){rule, .same_label = true});

	if (r < 0 || rule->method == COMPARE_BY_LABEL)
		return r;
	return take_turn(state, (struct turn){rule, .same_label = false});
}

static int apply_override(struct compare_state *state, const struct compare_override *override,
			  struct error *error) {
	static const struct rule rule = {COMPARE_BY_OVERRIDE, is_marked, order_none};
	const char *const *names = override->names;
	size_t n_pairs = state->n_pairs;
	int counts[COMPARE_SIDES];

	for (enum compare_side side = 0; side < COMPARE_SIDES; side++) {
		counts[side] = sets_mark(state, side, &(struct filter){.shader = names[side]});
		if (counts[side] == 0)
			counts[side] =
				sets_mark(state, side, &(struct filter){.label = names[side]});
		if (counts[side] < 0)
			return error_oom(error);
		if (counts[side] == 0)
			return error_set(error, -ENOENT,
					 "--pair: no %s shader or label matches '%s'",
					 side == COMPARE_OLD ? "old" : "new", names[side]);
	}

	if (apply(state, &rule) < 0)
		return error_oom(error);
	if (state->n_pairs == n_pairs)
		return error_set(error, -EINVAL,
				 "--pair %s=%s matches %d old and %d new groups, and no one pair "
				 "that is still free; a shader's id names it alone",
				 names[COMPARE_OLD], names[COMPARE_NEW], counts[COMPARE_OLD],
				 counts[COMPARE_NEW]);
	return 0;
}

int sets_pair(struct compare_state *state, struct error *error) {
	static const struct rule by_key[] = {
		{COMPARE_BY_LABEL, has_label, order_kind},
		{COMPARE_BY_NAME, has_name, order_name},
		{COMPARE_BY_HASH, has_hash, order_hash},
		{COMPARE_BY_ADDRESS, has_only_address, order_address},
	};

	for (size_t i = 0; i < state->request->n_overrides; i++) {
		int r = apply_override(state, &state->request->overrides[i], error);
		if (r < 0)
			return r;
	}
	for (size_t i = 0; i < ELEMENTSOF(by_key); i++)
		if (apply(state, &by_key[i]) < 0)
			return error_oom(error);
	/* A capture of the whole GPU has no code. */
	if (has_any_hash(&state->sides[COMPARE_OLD]) != has_any_hash(&state->sides[COMPARE_NEW]) &&
	    apply(state, &(struct rule){COMPARE_BY_ADDRESS, has_address, order_address_alone}) < 0)
		return error_oom(error);
	return sets_pair_by_position(state) < 0 ? error_oom(error) : 0;
}

bool row_is_edited(const struct compare_row *row) {
	const struct model_shader *old = row->groups[COMPARE_OLD]->shader;
	const struct model_shader *new = row->groups[COMPARE_NEW]->shader;

	if (!old || !new)
		return false;
	return old->id != 0 && new->id != 0 ? old->id != new->id : old->address != new->address;
}
