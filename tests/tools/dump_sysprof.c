/* SPDX-License-Identifier: MIT */
/* dump_sysprof FILE: prints what Sysprof's own reader finds, a frame a line, with tabs. */
#include <inttypes.h>
#include <stdio.h>
#include <sysprof-capture.h>

static bool print_mark(const SysprofCaptureMark *mark) {
	return mark &&
	       printf("mark\t%" PRId64 "\t%" PRId64 "\t%d\t%s\t%s\t%s\n", mark->frame.time,
		      mark->duration, mark->frame.pid, mark->group, mark->name, mark->message) > 0;
}

static bool print_process(const SysprofCaptureProcess *process) {
	return process && printf("process\t%d\t%s\n", process->frame.pid, process->cmdline) > 0;
}

static bool print_counters(const SysprofCaptureCounterDefine *define) {
	for (unsigned i = 0; define && i < define->n_counters; i++)
		printf("counter\t%d\t%s\n", define->counters[i].id, define->counters[i].name);
	return define;
}

static bool print_values(const SysprofCaptureCounterSet *set) {
	for (unsigned i = 0; set && i < set->n_values * 8U; i++)
		if (set->values[i / 8].ids[i % 8] != 0)
			printf("value\t%" PRId64 "\t%u\t%g\n", set->frame.time,
			       set->values[i / 8].ids[i % 8],
			       set->values[i / 8].values[i % 8].vdbl);
	return set;
}

static bool print_frame(SysprofCaptureReader *reader, SysprofCaptureFrameType type) {
	switch (type) {
	case SYSPROF_CAPTURE_FRAME_MARK:
		return print_mark(sysprof_capture_reader_read_mark(reader));
	case SYSPROF_CAPTURE_FRAME_PROCESS:
		return print_process(sysprof_capture_reader_read_process(reader));
	case SYSPROF_CAPTURE_FRAME_CTRDEF:
		return print_counters(sysprof_capture_reader_read_counter_define(reader));
	case SYSPROF_CAPTURE_FRAME_CTRSET:
		return print_values(sysprof_capture_reader_read_counter_set(reader));
	default:
		return sysprof_capture_reader_skip(reader);
	}
}

int main(int argc, char **argv) {
	SysprofCaptureReader *reader = argc == 2 ? sysprof_capture_reader_new(argv[1]) : NULL;
	SysprofCaptureFrameType type;
	bool good = true;

	if (!reader)
		return 1;
	printf("span\t%" PRId64 "\t%" PRId64 "\n", sysprof_capture_reader_get_start_time(reader),
	       sysprof_capture_reader_get_end_time(reader));
	while (good && sysprof_capture_reader_peek_type(reader, &type))
		good = print_frame(reader, type);
	sysprof_capture_reader_unref(reader);
	return !good;
}
