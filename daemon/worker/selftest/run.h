/* SPDX-License-Identifier: MIT */
#pragma once

/* What the tests share: a trace around the test dispatch. */

#include "daemon/worker/capture/faults.h"
#include "daemon/worker/selftest/tests.h"

#define say(status, detail, ...) (error_format(detail, __VA_ARGS__), status)

/* One trace, and what happens inside it. */
struct run {
	struct drm_file *file;
	bool all_vmid;
	const struct sqtt_counters *counters;
	uint64_t idle_ns, repeat_ns;
	enum {
		BY_NOBODY,
		BY_TRACER,
		BY_TEST_TARGET
	} dispatcher;
	enum dispatch_style style;

	struct tracer tracer;
	/* Only the test dispatch's waves count, for the desktop goes on. GFX8 cannot tell. */
	bool waves_known;
	uint64_t waves, bytes;
};

/* Makes the buffers, and nothing more. */
int run_prepare(struct selftest *selftest, struct run *run, struct error *error);
/* Prepares, traces, resets the session and counts the waves. */
int run_perform(struct selftest *selftest, struct run *run, struct error *error);
void run_done(struct run *run);

/* Gives TEST_PASS if there is none. */
int name_first_fault(const struct verdict *verdict, struct error *detail);
