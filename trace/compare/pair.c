/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "trace/compare/state.h"

/* One way to pair: two unpaired bundles that are equal by `order`, one on each side, are a pair if
 * no third is. Only those that have the key take part. */
struct rule {
	enum compare_method method;
	bool (*has_key)(const struct bundle *bundle);
	int (*order)(const struct bundle *a, const struct bundle *b);
};

static bool is_marked(const struct bundle *bundle) {
	return bundle->marked;
}

static int order_none(const struct bundle *a, const struct bundle *b) {
	return 0;
}

static bool has_label(const struct bundle *bundle) {
	return bundle->label != 0;
}

static int order_kind(const struct bundle *a, const struct bundle *b) {
	return CMP(a->group.event->kind, b->group.event->kind);
}

static bool has_name(const struct bundle *bundle) {
	return bundle->group.shader && bundle->group.shader->name;
}

static int order_name(const struct bundle *a, const struct bundle *b) {
	return order_kind(a, b) ?: strcmp(a->group.shader->name, b->group.shader->name);
}

static bool has_hash(const struct bundle *bundle) {
	return bundle->group.shader && bundle->group.shader->id != 0;
}

static int order_hash(const struct bundle *a, const struct bundle *b) {
	return CMP(a->group.shader->id, b->group.shader->id);
}

static bool has_only_address(const struct bundle *bundle) {
	return bundle->group.shader && bundle->group.shader->has_address && !has_hash(bundle);
}

/* After an edit, another shader may lie at an address; its registers would hardly be the same. */
static int order_address(const struct bundle *a, const struct bundle *b) {
	const struct model_shader *x = a->group.shader, *y = b->group.shader;

	return CMP(x->address, y->address)
		       ?: memcmp(&x->resources, &y->resources, sizeof(x->resources));
}

struct pass {
	const struct rule *rule;
	bool same_label;
};

static int compare_keys(const struct pass *pass, const struct bundle *a, const struct bundle *b) {
	return (pass->same_label ? CMP(a->label, b->label) : 0) ?: pass->rule->order(a, b);
}

static int compare_candidates(const void *left, const void *right, void *pass) {
	const struct bundle *a = *(struct bundle *const *)left, *b = *(struct bundle *const *)right;

	return compare_keys(pass, a, b) ?: CMP(a->side, b->side);
}

void bundles_join(struct compare_state *state, struct bundle *a, struct bundle *b,
		  enum compare_method method) {
	a->partner = b;
	b->partner = a;
	a->method = b->method = method;
	a->pair = b->pair = ++state->n_pairs;
}

static int run_pass(struct compare_state *state, struct pass pass) {
	size_t most = state->sides[COMPARE_OLD].n_bundles + state->sides[COMPARE_NEW].n_bundles;
	_cleanup_free_ struct bundle **candidates = calloc(most + 1, sizeof(*candidates));
	size_t count = 0;

	if (!candidates)
		return -ENOMEM;
	for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
		FOREACH_BUNDLE (bundle, &state->sides[side])
			if (!bundle->partner && pass.rule->has_key(bundle))
				candidates[count++] = bundle;
	qsort_r(candidates, count, sizeof(*candidates), compare_candidates, &pass);

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && compare_keys(&pass, candidates[first], candidates[end]) == 0)
			end++;
		if (end - first == 2 && candidates[first]->side != candidates[first + 1]->side)
			bundles_join(state, candidates[first], candidates[first + 1],
				     pass.rule->method);
	}
	return 0;
}

/* First within each label, and then across labels, since one may have been renamed. */
static int apply(struct compare_state *state, const struct rule *rule) {
	int r = run_pass(state, (struct pass){rule, .same_label = true});

	if (r < 0 || rule->method == COMPARE_BY_LABEL)
		return r;
	return run_pass(state, (struct pass){rule, .same_label = false});
}

static int apply_override(struct compare_state *state, const struct compare_override *override,
			  struct error *error) {
	static const struct rule rule = {COMPARE_BY_OVERRIDE, is_marked, order_none};
	const char *const *names = override->names;
	size_t n_pairs = state->n_pairs;
	int counts[COMPARE_SIDES];

	for (enum compare_side side = 0; side < COMPARE_SIDES; side++) {
		counts[side] = bundles_mark(state, side, &(struct filter){.shader = names[side]});
		if (counts[side] == 0)
			counts[side] =
				bundles_mark(state, side, &(struct filter){.label = names[side]});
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

int bundles_pair(struct compare_state *state, struct error *error) {
	static const struct rule by_key[] = {
		{COMPARE_BY_LABEL, has_label, order_kind},
		{COMPARE_BY_NAME, has_name, order_name},
		{COMPARE_BY_HASH, has_hash, order_hash},
		{COMPARE_BY_ADDRESS, has_only_address, order_address},
	};
	int r = 0;

	for (size_t i = 0; i < state->request->n_overrides; i++) {
		r = apply_override(state, &state->request->overrides[i], error);
		if (r < 0)
			return r;
	}
	for (size_t i = 0; i < ELEMENTSOF(by_key) && r >= 0; i++)
		r = apply(state, &by_key[i]);
	if (r >= 0)
		r = bundles_pair_by_position(state);
	return r < 0 ? error_oom(error) : 0;
}
