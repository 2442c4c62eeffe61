/* SPDX-License-Identifier: MIT */
/* The task that asks real hardware what only it can answer, safest question first. */

#include <sys/pidfd.h>

#include "daemon/log.h"
#include "daemon/vgem_fence.h"
#include "daemon/worker/capture/report.h"
#include "daemon/worker/selftest/tests.h"

static const struct test {
	const char *id, *title;
	/* No driver does this, so it could hang the GPU. */
	bool risky;
	int (*run)(struct selftest *selftest, struct error *detail);
	const char *if_passed, *if_failed;
} tests[] = {
	{"own-work", "Trace a dispatch of our own", false, test_own_work,
	 "Starting, stopping and reading a trace work on this GPU.",
	 "No capture will work, but sqttctl run may."},
	{"attach", "Trace another process through its own DRM file", false, test_attach,
	 "sqttctl capture --pid works.", "Use sqttctl run instead of attaching."},
	{"idle", "Keep a trace alive through 500 ms of idleness", false, test_idle,
	 "A program that pauses can be traced.",
	 "The trace can die in a window, so keep windows short and the GPU busy."},
	{"counters", "Count another process's work on every instance", false, test_counters,
	 "The counters work on this GPU.",
	 "Counter totals are too low or missing; waves are not affected."},
	{"counting-window", "Count a process that never switches counting on", false,
	 test_counting_window, "A program that was not started for profiling is counted.",
	 "The counters of the shader engines are unknown in most captures; use sqttctl run for "
	 "them."},
	{"counting-off", "Notice a process that switches counting off", false, test_counting_off,
	 "Compute work under such a driver gives true counters, or unknown ones.",
	 "Counters of compute work can be too low under AMD's drivers, and on GFX12."},
	{"all-vmid-bit", "Set the all-VMID bit and read it back", true, test_all_vmid_bit,
	 "The firmware lets the bit through.", "sqttctl capture --all can give only counters."},
	{"foreign-work", "Trace another process with the all-VMID bit, and not without", true,
	 test_foreign_work, "sqttctl capture --all works.",
	 "sqttctl capture --all cannot be trusted; attach instead."},
	{"compute-ring", "The same on a compute ring", true, test_compute_ring,
	 "--all sees asynchronous compute.", "--all misses asynchronous compute."},
	{"killed-worker", "Kill the tracing process in the window", true, test_killed_worker,
	 "A crash of the service leaves the GPU usable.",
	 "A crash of the service during a capture may need a reboot."},
};

static void selftest_done(struct selftest *selftest) {
	struct error leftover;

	if (session_return(&selftest->session, &leftover) < 0)
		log_warning("Left to a clean-up worker: %s", leftover.message);
	test_target_end(&selftest->test_target);
	power_close(&selftest->session.power);
	gpu_close(&selftest->gpu);
}

static int borrow_from_test_target(struct selftest *selftest, struct error *error) {
	const struct order *order = &selftest->worker->order;
	_cleanup_close_ int pidfd = pidfd_open(selftest->test_target.pid, 0);
	struct client client = {.process.pid = selftest->test_target.pid,
				.fd = selftest->test_target.fd};
	struct obstacles obstacles = {0};
	int r;

	obstacles_collect(&obstacles, &selftest->gpu, ROUTE_ATTACH, &order->config, &client);
	r = obstacles_refuse(&obstacles, order->request.force, error);
	if (r < 0)
		return r;
	r = pidfd < 0 ? -errno : client_fdinfo_read(client.process.pid, client.fd, &client.fdinfo);
	if (r < 0)
		return error_errno(error, r, "cannot look into the test process");
	return selftest->session.borrowed.fd = borrow_file(pidfd, &client, error);
}

static int selftest_init(struct selftest *selftest, struct error *error) {
	const struct order *order = &selftest->worker->order;
	struct obstacles obstacles = {0};
	struct gpu_node node;
	int r;

	r = gpu_find(&order->request.gpu, &node, error);
	if (r < 0)
		return r;
	r = worker_authorise(selftest->worker, PERMISSION_ANY, error);
	if (r < 0)
		return r;
	r = gpu_open(&selftest->gpu, &node, error);
	if (r < 0)
		return r;
	obstacles_collect(&obstacles, &selftest->gpu, ROUTE_DRIVER, &order->config, NULL);
	r = obstacles_refuse(&obstacles, order->request.force, error);
	if (r < 0)
		return r;
	r = test_target_start(&selftest->test_target, &selftest->gpu,
			      order->config.service.gpu_timeout, error);
	if (r < 0)
		return r;

	(void)borrow_from_test_target(selftest, &selftest->no_attach);
	(void)vgem_load(&selftest->no_vgem);
	r = selftest->session.spare.fd = gpu_open_file(&node, error);
	if (r < 0)
		return r;
	r = session_take(&selftest->session, error);
	return r < 0 ? r : session_enter(&selftest->session, CLOCKS_PEAK, error);
}

static void report_test(const struct test *test, enum test_status status,
			const struct error *detail, json_object *entry) {
	json_set_string(entry, "id", test->id);
	json_set_string(entry, "title", test->title);
	json_set_bool(entry, "risky", test->risky);
	json_set_string(entry, "status", (const char *[]){"pass", "fail", "not run"}[status]);
	json_set_string(entry, "detail", detail->message);
	json_set_string(
		entry, "consequence",
		(const char *[]){test->if_passed, test->if_failed, "This stays unknown."}[status]);
}

int task_self_test(struct worker *worker, json_object *answer, struct error *error) {
	_cleanup_(selftest_done) struct selftest selftest = {
		.worker = worker, .gpu = GPU_NONE, .test_target = TEST_TARGET_NONE};
	const struct test *fatal = NULL;
	json_object *list;
	int r;

	session_init(&selftest.session, worker, &selftest.gpu);
	r = selftest_init(&selftest, error);
	if (r < 0)
		return r;
	report_gpu(&selftest.gpu, json_set_object(answer, "gpu"));
	json_set_string(answer, "kernel", kernel_running().release);
	list = json_set_array(answer, "tests");

	for (const struct test *test = tests; test < tests + ELEMENTSOF(tests); test++) {
		struct error detail;
		int status = TEST_NOT_RUN;

		worker_enter(PHASE_TRACING, NSEC_PER_SEC);
		if (fatal)
			error_format(&detail, "The GPU was left alone after the test '%s'.",
				     fatal->id);
		else if (test->risky && !worker->order.request.risky)
			error_format(&detail, "It could hang the GPU, and was not allowed.");
		else
			status = test->run(&selftest, &detail);
		if (status == FAILURE_CANCELLED)
			return error_set(error, status, "%s", detail.message);
		if (status < 0)
			fatal = test;
		report_test(test, status < 0 ? TEST_FAIL : status, &detail,
			    json_set_object(list, NULL));
	}
	return 0;
}
