/* SPDX-License-Identifier: MIT */
#pragma once

/* The tests of the self-test. Each puts one question to the hardware. */

#include "daemon/worker/device/session.h"
#include "daemon/worker/selftest/test_target.h"

struct selftest {
	struct worker *worker;
	struct gpu gpu;
	struct session session;
	struct test_target test_target;
	/* Why attaching, or a vgem fence, cannot be tried; otherwise empty. */
	struct error no_attach, no_vgem;
};

enum test_status {
	TEST_PASS,
	TEST_FAIL,
	TEST_NOT_RUN,
};

/* Each gives an enum test_status, and what it saw in `detail`. A negative errno is a failure after
 * which the GPU should be left alone. */
int test_own_work(struct selftest *selftest, struct error *detail);
int test_attach(struct selftest *selftest, struct error *detail);
int test_idle(struct selftest *selftest, struct error *detail);
int test_counters(struct selftest *selftest, struct error *detail);
int test_counting_window(struct selftest *selftest, struct error *detail);
int test_counting_off(struct selftest *selftest, struct error *detail);
int test_all_vmid_bit(struct selftest *selftest, struct error *detail);
int test_foreign_work(struct selftest *selftest, struct error *detail);
int test_compute_ring(struct selftest *selftest, struct error *detail);
/* It comes last, since it may leave the worker's own file unusable. */
int test_killed_worker(struct selftest *selftest, struct error *detail);
