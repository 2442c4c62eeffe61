/* SPDX-License-Identifier: MIT */
#include <stdio.h>

#include "common/util/array.h"
#include "daemon/worker/capture/output.h"
#include "daemon/worker/target/code.h"
#include "rgp/describe.h"
#include "trace/annotate/raw.h"

int output_describe(const struct capture *capture, const struct attempt *attempt,
		    struct rgp_capture **ret) {
	_cleanup_(rgp_capture_freep) struct rgp_capture *file = rgp_capture_new();
	const struct tracer *tracer = &attempt->tracer;
	struct gpu_clocks clocks = attempt->clocks;

	if (!file)
		return -ENOMEM;
	rgp_describe_host(file);
	rgp_describe_chip(file, &capture->gpu.chip, clocks.shader_mhz * HZ_PER_MHZ,
			  clocks.memory_mhz * HZ_PER_MHZ);
	(void)snprintf(file->asic.name, sizeof(file->asic.name), "%s", capture->gpu.name);

	for (size_t i = 0; i < ELEMENTSOF(tracer->calibrations); i++) {
		struct rgp_calibration *entry = ARRAY_PUSH(file->calibrations, file->n_calibrations,
							   file->calibrations_capacity);

		if (!entry)
			return -ENOMEM;
		*entry = tracer->calibrations[i];
	}

	for (unsigned i = 0; i < tracer->trace.n_engines && !capture->untraced; i++) {
		const struct sqtt_engine *engine = &tracer->trace.engines[i];

		if (rgp_describe_stream(file, engine->se, engine->unit,
					tracer->plan.settings.instructions, engine->data,
					engine->size) < 0)
			return -ENOMEM;
	}
	*ret = TAKE_PTR(file);
	return 0;
}

/* Of a watch's jobs, the oldest give way. Its span then begins later. */
static int keep_newest_jobs(struct job_trace *trace, const char *device,
			    struct result_watch *watch) {
	while (trace->n_jobs + trace->n_strays > JOB_WATCH_MAX_JOBS) {
		watch->start_ns.value += (watch->end_ns.value - watch->start_ns.value) / 16 + 1;
		if (job_trace_narrow(trace, device, watch->start_ns.value, watch->end_ns.value) < 0)
			return -ENOMEM;
	}
	return 0;
}

static struct span recorded_span(const struct capture *capture, const struct attempt *attempt) {
	const struct result_watch *watch = &capture->result.watch;

	return watch->known ? (struct span){watch->start_ns.value, watch->end_ns.value}
			    : attempt->window;
}

/* Soon, since processes are named from /proc. The job before the first tells when that one began.
 */
int output_collect_jobs(struct capture *capture, struct attempt *attempt) {
	struct span span = recorded_span(capture, attempt);
	const char *device = capture->gpu.node.pci.text;

	if (attempt->jobs || !capture->recorder ||
	    recorder_collect(capture->recorder, span.start_ns - MIN(span.start_ns, NSEC_PER_SEC),
			     &attempt->jobs, &capture->no_jobs) < 0)
		return 0;
	if (job_trace_narrow(attempt->jobs, device, span.start_ns, span.end_ns) < 0)
		return -ENOMEM;
	return capture->result.watch.known
		       ? keep_newest_jobs(attempt->jobs, device, &capture->result.watch)
		       : 0;
}

int output_add_marks(struct capture *capture, const struct attempt *attempt,
		     struct result *result) {
	struct span span = recorded_span(capture, attempt);
	struct marks *marks = &capture->target.marks;

	return marks_read(marks) ?: marks_report_frames(marks, span.start_ns, span.end_ns, result)
		?: marks_report_spans(marks, span.start_ns, span.end_ns, result);
}

static int add_jobs(struct capture *capture) {
	const struct caller *caller = &capture->worker->order.caller;
	int r;

	r = output_collect_jobs(capture, &capture->attempt);
	if (r < 0 || !capture->attempt.jobs)
		return r;
	capture->result.jobs.trace = TAKE_PTR(capture->attempt.jobs);
	r = verdict_add_jobs(&capture->result.verdict, capture->result.jobs.trace);
	if (r < 0)
		return r;
	if (caller->permission != PERMISSION_ANY) {
		r = job_trace_hide(capture->result.jobs.trace, caller->uid, (uint32_t)getpid());
		if (r < 0)
			return r;
	}
	return job_trace_to_queue_timings(capture->result.jobs.trace, capture->file);
}

int output_gather(struct capture *capture, struct error *error) {
	int r;

	if (output_describe(capture, &capture->attempt, &capture->file) < 0)
		return error_oom(error);
	r = add_jobs(capture);
	if (r < 0)
		return error_errno(error, r, "cannot add the kernel's jobs");
	if (output_add_marks(capture, &capture->attempt, &capture->result) < 0)
		return error_oom(error);
	if (capture->request->raw || capture->file->n_streams == 0)
		return 0;

	r = annotation_scan(capture->file, &capture->annotation, error);
	/* A reset can lose the contents of VRAM, and with them the code. */
	if (r < 0 || capture->setup.route != ROUTE_ATTACH || capture->gpu_was_reset)
		return r;
	return code_read(capture->annotation, &capture->session, &capture->target, error);
}

/* The counters ran on after a full buffer had ended the window. */
static void cut_samples(struct spm_data *samples, const struct attempt *attempt) {
	const struct tracer *tracer = &attempt->tracer;
	double ticks = (double)attempt_length(attempt) * (double)tracer->plan.chip->timestamp_hz /
		       NSEC_PER_SEC;
	uint64_t origin = samples->wrapped ? tracer->trace.start_timestamp : samples->timestamps[0];

	while (samples->n_samples > 0 &&
	       (double)(samples->timestamps[samples->n_samples - 1] - origin) > ticks)
		samples->n_samples--;
}

static int add_counters(struct capture *capture, struct error *error) {
	const struct chip *chip = &capture->gpu.chip;
	const struct rgp_capture *file = capture->file;
	int r;

	r = spm_decode(capture->setup.layout, capture->attempt.tracer.trace.ring, &capture->samples,
		       error);
	if (r < 0)
		return r;
	/* A truncated capture keeps them all: they show that, also to a reader without the result.
	 */
	if (capture->attempt.cut || (capture->attempt.buffer_full &&
				     !(capture->attempt.tracer.trace.faults & SQTT_OVERFLOW)))
		cut_samples(&capture->samples, &capture->attempt);
	if (drop_uncounted(&capture->samples, file->n_streams > 0 ? file->streams : NULL,
			   capture->result.jobs.trace, &capture->uncounted) < 0)
		return error_oom(error);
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

	r = capture->setup.layout && !capture->untraced ? add_counters(capture, error) : 0;
	if (r < 0)
		return r;
	if (ftruncate(fd, 0) < 0)
		return error_errno(error, -errno, "cannot write the output");

	file->awaits_result = true;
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
