/* SPDX-License-Identifier: MIT */
#include <stdio.h>

#include "common/util/array.h"
#include "daemon/worker/capture/output.h"
#include "daemon/worker/target/code.h"
#include "rgp/describe.h"
#include "trace/annotate/raw.h"

#define HZ_PER_MHZ UINT64_C(1000000)

/* What the container cannot hold counts as an overflow. */
static void cut_to_container(struct sqtt_trace *trace) {
	uint64_t total = 0;

	for (unsigned i = 0; i < trace->n_engines; i++)
		total += trace->engines[i].size;
	for (unsigned i = 0; total > OUTPUT_MAX_TRACE_SIZE && i < trace->n_engines; i++) {
		struct sqtt_engine *engine = &trace->engines[i];
		uint64_t share = OUTPUT_MAX_TRACE_SIZE / trace->n_engines / MIB * MIB;

		if (engine->size <= share)
			continue;
		if (!(engine->faults & SQTT_OVERFLOW)) {
			engine->needed_size = engine->size;
			engine->needed_exact = true;
		}
		engine->faults |= SQTT_OVERFLOW;
		engine->size = share;
	}
}

static int describe(struct capture *capture) {
	struct rgp_capture *file = capture->file = rgp_capture_new();
	struct tracer *tracer = &capture->tracer;

	if (!file)
		return -ENOMEM;
	rgp_describe_host(file);
	rgp_describe_chip(file, &capture->gpu.chip, capture->clocks_during.shader_mhz * HZ_PER_MHZ,
			  capture->clocks_during.memory_mhz * HZ_PER_MHZ);
	(void)snprintf(file->asic.name, sizeof(file->asic.name), "%s", capture->gpu.name);

	for (size_t i = 0; i < ELEMENTSOF(tracer->calibrations); i++) {
		struct rgp_calibration *entry =
			ARRAY_APPEND(file->calibrations, file->n_calibrations);

		if (!entry)
			return -ENOMEM;
		*entry = tracer->calibrations[i];
	}

	cut_to_container(&tracer->trace);
	for (unsigned i = 0; i < tracer->trace.n_engines; i++) {
		const struct sqtt_engine *engine = &tracer->trace.engines[i];

		if (rgp_describe_stream(file, engine->se, engine->unit,
					tracer->plan.settings.instructions, engine->data,
					engine->size) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Soon, since processes are named from /proc. Without jobs the capture is still good. */
static int collect_jobs(struct capture *capture) {
	const struct caller *caller = &capture->worker->order.caller;
	int r;

	if (!capture->recorder ||
	    recorder_collect(capture->recorder, &capture->result.jobs.trace, &capture->no_jobs) < 0)
		return 0;
	r = job_trace_narrow(capture->result.jobs.trace, capture->gpu.node.pci.text,
			     capture->window.start_ns, capture->window.end_ns);
	if (r >= 0 && caller->permission != PERMISSION_ANY)
		r = job_trace_hide(capture->result.jobs.trace, caller->uid, (uint32_t)getpid());
	return r < 0 ? r : job_trace_to_queue_timings(capture->result.jobs.trace, capture->file);
}

int output_gather(struct capture *capture, struct error *error) {
	int r;

	if (describe(capture) < 0)
		return error_oom(error);
	r = collect_jobs(capture);
	if (r < 0)
		return error_errno(error, r, "cannot add the kernel's jobs");
	if (capture->request->raw || capture->file->n_streams == 0)
		return 0;

	r = annotation_scan(capture->file, &capture->annotation, error);
	if (r < 0 || capture->setup.route != ROUTE_ATTACH)
		return r;
	return code_read(capture->annotation, &capture->session, &capture->target, error);
}

static int add_counters(struct capture *capture, struct error *error) {
	const struct chip *chip = &capture->gpu.chip;
	int r;

	r = spm_decode(capture->setup.layout, capture->tracer.trace.ring, &capture->samples, error);
	if (r >= 0)
		r = spm_derive(&capture->samples, chip->compute_units * chip->simds_per_cu,
			       &capture->derived, error);
	if (r < 0)
		return r;
	return rgp_describe_counters(capture->file, &capture->samples, &capture->derived) < 0
		       ? error_oom(error)
		       : 0;
}

int output_write(struct capture *capture, struct error *error) {
	struct rgp_capture *file = capture->file;
	int fd = capture->worker->fds[ORDER_OUTPUT], r;

	r = capture->setup.layout ? add_counters(capture, error) : 0;
	if (r < 0)
		return r;
	if (ftruncate(fd, 0) < 0)
		return error_errno(error, -errno, "cannot write the output");

	if (!capture->annotation)
		return raw_write_and_judge(fd, file, &capture->result.verdict, capture->summaries,
					   &capture->file_size, error);
	memcpy(capture->summaries, annotation_result(capture->annotation)->summaries,
	       file->n_streams * sizeof(capture->summaries[0]));
	if (verdict_add_streams(&capture->result.verdict, file->streams, capture->summaries,
				file->n_streams) < 0)
		return error_oom(error);
	return annotation_write(capture->annotation, fd, true, &capture->file_size, error);
}
