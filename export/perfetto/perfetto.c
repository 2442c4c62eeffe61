/* SPDX-License-Identifier: MIT */
#include "export/perfetto/perfetto.h"
#include "common/util/text.h"
#include "export/arguments.h"
#include "export/perfetto/packets.h"
#include "export/perfetto/subtracks.h"

enum {
	LOOKS_BACKWARD = 1,
	LOOKS_FORWARD = 2,
};

struct writer {
	struct packet_writer packets;
	const struct timeline *timeline;
};

static void put(struct writer *writer, Pf__Packet *packet, int64_t time_ns) {
	packet_put(&writer->packets, packet, timeline_timestamp(writer->timeline, time_ns));
}

static uint64_t first_timestamp(const struct writer *writer) {
	return timeline_timestamp(writer->timeline, writer->timeline->start_ns);
}

/* A process's graphics context is known by its pid. */
static void put_process(struct writer *writer, const struct model_process *source) {
	Pf__Process process = PF__PROCESS__INIT;
	Pf__Processes processes = PF__PROCESSES__INIT;
	Pf__Context context = PF__CONTEXT__INIT;
	Pf__Interned interned = PF__INTERNED__INIT;
	Pf__Packet packet = PF__PACKET__INIT;

	context.iid = context.pid = process.pid = source->pid;
	process.name = (char *)source->name;
	processes.process = &process;
	interned.context = &context;
	packet.processes = &processes;
	packet.interned = &interned;
	put(writer, &packet, writer->timeline->start_ns);
}

/* Names and subtracks share one table. */
static uint64_t name_iid(uint32_t name) {
	return 1 + (uint64_t)name;
}

static uint64_t subtrack_iid(const struct timeline *timeline, uint32_t track, unsigned subtrack) {
	return name_iid(timeline->n_names) + (uint64_t)track * MAX_SUBTRACKS + subtrack;
}

static void put_subtrack(struct writer *writer, uint32_t track, unsigned subtrack) {
	const struct timeline *timeline = writer->timeline;
	const struct model_clock *clock = &timeline->model->clock;
	char name[160], suffix[16] = "";

	if (subtrack > 0)
		snprintf(suffix, sizeof(suffix), " +%u", subtrack);
	snprintf(name, sizeof(name), "%s%s%s", timeline->tracks[track].name,
		 clock->basis == MODEL_CLOCK_CYCLES ? " (1 ns = 1 cycle)" : "", suffix);
	packet_put_specification(&writer->packets, first_timestamp(writer),
				 subtrack_iid(timeline, track, subtrack), name, clock->description);
}

static void put_slice(struct writer *writer, size_t index, unsigned subtrack) {
	const struct timeline *timeline = writer->timeline;
	const struct slice *slice = &timeline->slices[index];
	Pf__Argument items[MAX_ARGUMENTS], *pointers[MAX_ARGUMENTS];
	Pf__Stage stage = PF__STAGE__INIT;
	Pf__Packet packet = PF__PACKET__INIT;
	struct arguments arguments;

	slice_arguments(timeline, slice, &arguments);
	for (size_t i = 0; i < arguments.count; i++) {
		items[i] = (Pf__Argument)PF__ARGUMENT__INIT;
		items[i].name = arguments.items[i].name;
		items[i].value = arguments.items[i].value;
		pointers[i] = &items[i];
	}
	stage.n_arguments = arguments.count;
	stage.arguments = pointers;
	stage.id = index + 1;
	stage.duration = slice->end_ns - slice->start_ns;
	stage.context = slice_process(timeline, slice).pid;
	stage.has_context = stage.context != 0;
	stage.has_submission = slice->kind == SLICE_JOB;
	if (stage.has_submission)
		stage.submission = timeline->model->jobs->jobs[slice->index].seqno;
	stage.queue_iid = subtrack_iid(timeline, slice->track, subtrack);
	stage.stage_iid = name_iid(slice->name);
	packet.stage = &stage;
	put(writer, &packet, slice->start_ns);
}

static int put_slices(struct writer *writer) {
	const struct timeline *timeline = writer->timeline;
	_cleanup_free_ uint8_t *subtracks = subtracks_assign(timeline);
	_cleanup_free_ unsigned *n_subtracks = calloc(timeline->n_tracks, sizeof(*n_subtracks));

	if (!subtracks || !n_subtracks)
		return -ENOMEM;
	for (size_t i = 0; i < timeline->n_names; i++)
		packet_put_specification(&writer->packets, first_timestamp(writer), name_iid(i),
					 timeline->names[i], NULL);
	for (size_t i = 0; i < timeline->n_slices; i++) {
		uint32_t track = timeline->slices[i].track;

		if (subtracks[i] == n_subtracks[track])
			put_subtrack(writer, track, n_subtracks[track]++);
		put_slice(writer, i, subtracks[i]);
	}
	return 0;
}

/* 0 for a unit that Perfetto does not have. */
static uint32_t unit_number(const char *unit) {
	static const struct {
		const char *name;
		uint32_t number;
	} units[] = {
		{"bytes", 7},         {"kilobytes", 8}, {"nanoseconds", 19},
		{"milliseconds", 21}, {"percent", 37},
	};

	for (size_t i = 0; i < ELEMENTSOF(units); i++)
		if (streq(units[i].name, unit))
			return units[i].number;
	return 0;
}

static void put_counter(struct writer *writer, size_t index) {
	const struct series *series = &writer->timeline->series[index];
	Pf__Counter counter = PF__COUNTER__INIT, *pointer = &counter;
	Pf__Counters counters = PF__COUNTERS__INIT;
	Pf__Samples samples = PF__SAMPLES__INIT;
	Pf__Packet packet = PF__PACKET__INIT;
	char description[512];

	snprintf(description, sizeof(description), "[%s] %s", series->unit, series->description);
	counter.id = index + 1;
	counter.name = (char *)series->name;
	counter.description = text_sanitize(description);
	counter.unit = unit_number(series->unit);
	counter.has_unit = counter.unit != 0;
	counter.direction = series->counter ? LOOKS_BACKWARD : LOOKS_FORWARD;
	counters.n_counters = 1;
	counters.counters = &pointer;
	samples.counters = &counters;
	packet.samples = &samples;
	put(writer, &packet, writer->timeline->start_ns);
}

/* Of the series from `first` on that were sampled together. Gives their number. */
static size_t put_samples(struct writer *writer, size_t first) {
	const struct timeline *timeline = writer->timeline;
	const struct series *series = &timeline->series[first];
	Pf__Value values[MAX_TOGETHER], *pointers[MAX_TOGETHER];
	Pf__Samples samples = PF__SAMPLES__INIT;
	Pf__Packet packet = PF__PACKET__INIT;
	size_t count = series_sampled_together(timeline, first);

	samples.values = pointers;
	packet.samples = &samples;
	for (size_t sample = series->first; sample < series->end; sample++) {
		samples.n_values = 0;
		for (size_t i = 0; i < count; i++) {
			values[i] = (Pf__Value)PF__VALUE__INIT;
			values[i].id = first + i + 1;
			values[i].value = series_value(timeline, &series[i], sample);
			if (isfinite(values[i].value))
				pointers[samples.n_values++] = &values[i];
		}
		if (samples.n_values > 0)
			put(writer, &packet, series->times_ns[sample]);
	}
	return count;
}

int perfetto_write(const struct timeline *timeline, FILE *out, struct error *error) {
	const struct model *model = timeline->model;
	struct writer writer = {packet_writer(out), timeline};

	packet_put_clocks(&writer.packets, first_timestamp(&writer),
			  model->clock.has_boottime ? &model->clock.boottime_offset_ns : NULL);
	for (size_t i = 0; i < model->n_processes; i++)
		if (model->processes[i].pid != 0)
			put_process(&writer, &model->processes[i]);
	if (put_slices(&writer) < 0)
		return error_oom(error);
	for (size_t i = 0; i < timeline->n_series; i++)
		put_counter(&writer, i);
	for (size_t i = 0; i < timeline->n_series;)
		i += put_samples(&writer, i);
	return 0;
}
