/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <sys/mman.h>
#include <sysprof-capture.h>

#include "export/arguments.h"
#include "export/sysprof/sysprof.h"

/* Sysprof's numbers for no CPU and no process. */
#define NOWHERE (-1)

DEFINE_CLEANUP(SysprofCaptureWriter *, sysprof_capture_writer_unref)

/* Sysprof shows the message alone in some views, and its name is cut short. */
static void write_message(const struct timeline *timeline, const struct slice *slice, char *message,
			  size_t size) {
	struct arguments arguments;

	slice_arguments(timeline, slice, &arguments);
	copy_text(message, size / 4, timeline->names[slice->name]);
	for (size_t i = 0, length = strlen(message); i < arguments.count; i++) {
		const struct argument *argument = &arguments.items[i];

		if (length + strlen(argument->name) + strlen(argument->value) + sizeof(", =") >
		    size)
			return;
		length += snprintf(message + length, size - length, "%s%s=%s", i == 0 ? ": " : ", ",
				   argument->name, argument->value);
	}
}

static bool add_mark(SysprofCaptureWriter *writer, const struct timeline *timeline,
		     const struct slice *slice) {
	char group[sizeof((SysprofCaptureMark){0}.group)] = "GPU ";
	char name[sizeof((SysprofCaptureMark){0}.name)] = "", message[4096];
	uint32_t pid = slice_process(timeline, slice).pid;

	copy_text(group + strlen(group), sizeof(group) - strlen(group),
		  timeline->tracks[slice->track].name);
	copy_text(name, sizeof(name), timeline->names[slice->name]);
	write_message(timeline, slice, message, sizeof(message));
	return sysprof_capture_writer_add_mark(
		writer, timeline_timestamp(timeline, slice->start_ns), NOWHERE,
		pid ? (int32_t)pid : NOWHERE, slice->end_ns - slice->start_ns, group, name,
		message);
}

static bool add_process(SysprofCaptureWriter *writer, const struct timeline *timeline,
			const struct model_process *process) {
	char name[256];

	copy_text(name, sizeof(name), process->name);
	return process->pid == 0 ||
	       sysprof_capture_writer_add_process(writer,
						  timeline_timestamp(timeline, timeline->start_ns),
						  NOWHERE, process->pid, name);
}

static bool define_counter(SysprofCaptureWriter *writer, const struct timeline *timeline,
			   const struct series *series, unsigned id) {
	SysprofCaptureCounter counter = {.id = id, .type = SYSPROF_CAPTURE_COUNTER_DOUBLE};
	char text[256];

	snprintf(text, sizeof(text), "GPU %s", series->group);
	copy_text(counter.category, sizeof(counter.category), text);
	copy_text(counter.name, sizeof(counter.name), series->name);
	snprintf(text, sizeof(text), "[%s] %s", series->unit, series->name);
	copy_text(counter.description, sizeof(counter.description), text);
	return sysprof_capture_writer_define_counters(
		writer, timeline_timestamp(timeline, timeline->start_ns), NOWHERE, NOWHERE,
		&counter, 1);
}

static bool add_counters(SysprofCaptureWriter *writer, const struct timeline *timeline,
			 const struct series *series, size_t count) {
	unsigned ids[MAX_TOGETHER],
		first_id = sysprof_capture_writer_request_counter(writer, count);
	SysprofCaptureCounterValue values[MAX_TOGETHER];

	for (size_t i = 0; i < count; i++)
		if (!define_counter(writer, timeline, &series[i], first_id + i))
			return false;
	for (size_t sample = series->first; sample < series->end; sample++) {
		unsigned n_known = 0;

		for (size_t i = 0; i < count; i++) {
			ids[n_known] = first_id + i;
			values[n_known].vdbl = series_value(timeline, &series[i], sample);
			n_known += isfinite(values[n_known].vdbl) != 0;
		}
		if (n_known > 0 &&
		    !sysprof_capture_writer_set_counters(
			    writer, timeline_timestamp(timeline, series->times_ns[sample]), NOWHERE,
			    NOWHERE, ids, values, n_known))
			return false;
	}
	return true;
}

static bool write_frames(const struct timeline *timeline, int fd) {
	_cleanup_(sysprof_capture_writer_unrefp) SysprofCaptureWriter *writer = NULL;

	sysprof_clock_init();
	writer = sysprof_capture_writer_new_from_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0), 0);
	if (!writer)
		return false;
	for (size_t i = 0; i < timeline->model->n_processes; i++)
		if (!add_process(writer, timeline, &timeline->model->processes[i]))
			return false;
	for (size_t i = 0; i < timeline->n_slices; i++)
		if (!add_mark(writer, timeline, &timeline->slices[i]))
			return false;
	for (size_t i = 0, count; i < timeline->n_series; i += count) {
		count = series_sampled_together(timeline, i);
		if (!add_counters(writer, timeline, &timeline->series[i], count))
			return false;
	}
	return sysprof_capture_writer_flush(writer);
}

/* The library seeks in its file, and stamps the header with the time of writing, which would leave
 * every frame outside the capture's span. So it writes to memory, and the header is mended. */
int sysprof_write(const struct timeline *timeline, FILE *out, struct error *error) {
	_cleanup_close_ int fd = memfd_create("sysprof", MFD_CLOEXEC);
	SysprofCaptureFileHeader header;
	char block[64 * KIB];

	if (fd < 0 || !write_frames(timeline, fd) ||
	    pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return error_errno(error, -errno, "cannot assemble the Sysprof capture");

	header.time = timeline_timestamp(timeline, timeline->start_ns);
	header.end_time = timeline_timestamp(timeline, timeline->end_ns);
	(void)fwrite(&header, sizeof(header), 1, out);
	for (off_t offset = sizeof(header);;) {
		ssize_t size = pread(fd, block, sizeof(block), offset);

		if (size <= 0)
			return size < 0 ? error_errno(error, -errno,
						      "cannot copy the Sysprof capture")
					: 0;
		(void)fwrite(block, 1, size, out);
		offset += size;
	}
}
