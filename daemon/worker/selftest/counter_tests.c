/* SPDX-License-Identifier: MIT */
#include "common/util/text.h"
#include "daemon/worker/capture/counted.h"
#include "daemon/worker/selftest/run.h"
#include "spm/layout.h"

#define COUNTING_NS (50 * NSEC_PER_MSEC)

/* What the counters made of another process's dispatches. */
struct counting {
	struct spm_data samples;
	struct spm_health health;
	spm_set sampled;
	/* What a capture of counters alone would leave out. */
	struct uncounted uncounted;
};

static void counting_done(struct counting *counting) {
	spm_data_done(&counting->samples);
}

static int count(struct selftest *selftest, enum dispatch_style style, struct counting *ret,
		 struct error *detail) {
	const struct chip *chip = &selftest->gpu.chip;
	struct spm_request request = {.counters = spm_set_all(chip->level),
				      .window_ns = COUNTING_NS};
	_cleanup_(spm_layout_freep) struct spm_layout *layout = NULL;
	_cleanup_(run_done) struct run run = {
		.repeat_ns = COUNTING_NS, .dispatcher = BY_TEST_TARGET, .style = style};

	if (!chip_has_counters(chip))
		return say(TEST_NOT_RUN, detail, "%s has no streaming counters.",
			   gfx_level_name(chip->level));
	int r = spm_layout_new(chip, &request, &layout, detail);
	if (r < 0)
		return r;
	run.counters = spm_layout_counters(layout);
	r = run_perform(selftest, &run, detail);
	if (r < 0)
		return r;
	if (spm_decode(layout, run.tracer.trace.ring, &ret->samples, detail) < 0)
		return TEST_FAIL;

	/* The ring wraps on a slow machine, which is no fault of the counters. */
	ret->samples.wrapped = false;
	ret->sampled = spm_data_counters(&ret->samples);
	spm_data_health(&ret->samples, &ret->health);
	return drop_uncounted(&ret->samples, NULL, NULL, &ret->uncounted) < 0 ? error_oom(detail)
									      : TEST_PASS;
}

static bool has_moved(const struct counting *counting, const char *name) {
	SPM_FOREACH (id, counting->sampled & ~counting->health.unmoved)
		if (streq(spm_counter_get(id)->name, name))
			return true;
	return false;
}

/* The dispatch loads and stores, so it cannot pass these caches by. */
static int expect_counted(const struct counting *counting, struct error *detail) {
	static const char *const needed[] = {"l2_requests", "l0_requests"};

	FOREACH_ARRAY (name, needed, ELEMENTSOF(needed))
		if (!has_moved(counting, *name))
			return say(TEST_FAIL, detail, "%s stayed 0 under another process's work.",
				   *name);
	return say(TEST_PASS, detail, "%d of %d counters moved in %zu samples.",
		   __builtin_popcountll(counting->sampled & ~counting->health.unmoved),
		   __builtin_popcountll(counting->sampled), counting->samples.n_samples);
}

int test_counters(struct selftest *selftest, struct error *detail) {
	_cleanup_(counting_done) struct counting counting = {0};
	_cleanup_(verdict_done) struct verdict verdict = {0};

	int r = count(selftest, DISPATCH_COUNTED, &counting, detail);
	if (r != TEST_PASS)
		return r;
	if (faults_of_counters(&verdict, &counting.samples, &counting.health, true) < 0)
		return error_oom(detail);
	return verdict.n_faults > 0 ? name_first_fault(&verdict, detail)
				    : expect_counted(&counting, detail);
}

int test_counting_window(struct selftest *selftest, struct error *detail) {
	_cleanup_(counting_done) struct counting counting = {0};

	if (selftest->gpu.chip.level >= GFX12)
		return say(TEST_NOT_RUN, detail, "Every driver of this GPU switches counting off.");
	int r = count(selftest, DISPATCH_PLAIN, &counting, detail);
	if (r != TEST_PASS)
		return r;
	r = expect_counted(&counting, detail);
	if (r != TEST_PASS || !counting.uncounted.reason)
		return r;
	return say(TEST_NOT_RUN, detail,
		   "Some work was not counted, but it may be another program's. Close those that "
		   "use the GPU, and try again.");
}

int test_counting_off(struct selftest *selftest, struct error *detail) {
	_cleanup_(counting_done) struct counting counting = {0};

	int r = count(selftest, DISPATCH_UNCOUNTED, &counting, detail);
	if (r != TEST_PASS)
		return r;
	if (!counting.uncounted.reason)
		return expect_counted(&counting, detail);
	return say(TEST_PASS, detail,
		   "The vector memory blocks missed the work, which was noticed. FORCE_EN %s the "
		   "SQ count it.",
		   counting.uncounted.blocks >> SPM_SQ & 1 ? "did not make" : "made");
}
