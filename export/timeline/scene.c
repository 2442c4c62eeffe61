/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <search.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "export/timeline/scene.h"
#include "trace/jobs/jobs.h"

/* Times beyond this can come only from a damaged file. */
#define FAR_NS (INT64_C(1) << 62)

struct name_entry {
	const char *text;
	uint32_t index;
};

void scene_free(struct scene *scene) {
	if (!scene)
		return;
	tdestroy(scene->name_tree, free);
	free(scene->tracks);
	free(scene->slices);
	free(scene->names);
	free(scene->series);
	free(scene->bin_times_ns);
	occupancy_done(&scene->occupancy);
	free(scene);
}

void copy_text(char *target, size_t size, const char *text) {
	size_t length = strnlen(text, size - 1);

	while (length > 0 && (text[length] & 0xc0) == 0x80)
		length--;
	*(char *)mempcpy(target, text, length) = '\0';
}

static uint64_t clock_offset(const struct model *model) {
	return model->clock.has_monotonic ? model->clock.monotonic_offset_ns : 0;
}

uint64_t scene_timestamp(const struct scene *scene, int64_t time_ns) {
	return time_ns + clock_offset(scene->model);
}

static int compare_name(const void *left, const void *right) {
	return strcmp(((const struct name_entry *)left)->text,
		      ((const struct name_entry *)right)->text);
}

static int intern_name(struct scene *scene, const char *text, uint32_t *ret) {
	struct name_entry key = {text, scene->n_names};
	struct name_entry **found = tfind(&key, &scene->name_tree, compare_name);

	if (!found) {
		_cleanup_free_ struct name_entry *entry = malloc(sizeof(*entry));

		if (!entry || !ARRAY_RESERVE(scene->names, scene->n_names + 1))
			return -ENOMEM;
		*entry = key;
		found = tsearch(entry, &scene->name_tree, compare_name);
		if (!found)
			return -ENOMEM;
		scene->names[scene->n_names++] = TAKE_PTR(entry)->text;
	}
	*ret = (*found)->index;
	return 0;
}

/* Rounding can put a job just ahead of 0, so that its start has wrapped around. */
static int add_slice(struct scene *scene, enum slice_kind kind, size_t index, uint32_t track,
		     const char *name, uint64_t start_ns, uint64_t duration_ns) {
	int64_t start = CLAMP((int64_t)start_ns, -FAR_NS, FAR_NS - 1);
	int64_t end = start + (int64_t)MIN(duration_ns, (uint64_t)FAR_NS);

	if (end < scene->start_ns || start > scene->end_ns)
		return 0;
	if (!ARRAY_RESERVE(scene->slices, scene->n_slices + 1))
		return -ENOMEM;

	struct slice *slice = &scene->slices[scene->n_slices++];
	*slice = (struct slice){MAX(start, scene->start_ns), MIN(end, scene->end_ns), track,
				.index = index, .kind = kind};
	scene->tracks[track].used = true;
	return intern_name(scene, name, &slice->name);
}

/* Gives its index. */
static int add_track(struct scene *scene, const char *name, const char *device) {
	struct track *track = ARRAY_APPEND(scene->tracks, scene->n_tracks);

	if (!track)
		return -ENOMEM;
	snprintf(track->name, sizeof(track->name), "%s%s%s", name, *device ? " on " : "", device);
	text_sanitize(track->name);
	return scene->n_tracks - 1;
}

/* A compute pipe, "compute ME.PIPE", runs the rings comp_ME.PIPE.QUEUE. */
static bool queue_runs_ring(const struct model_queue *queue, const struct job_ring *ring) {
	const char *pipe = startswith(queue->name, "compute "),
		   *place = startswith(ring->name, "comp_");

	if (queue->type != ring->type)
		return false;
	return ring->type == RGP_QUEUE_UNIVERSAL || (pipe && place && startswith(place, pipe));
}

static int find_ring_track(struct scene *scene, const struct job_ring *ring) {
	const struct model *model = scene->model;
	const struct job_trace *trace = model->jobs;

	for (size_t i = 0; i < model->n_queues; i++)
		if (scene->tracks[i].used && queue_runs_ring(&model->queues[i], ring))
			return i;

	bool one_gpu = streq(trace->rings[0].device, trace->rings[trace->n_rings - 1].device);
	return add_track(scene, ring->name, one_gpu ? "" : ring->device);
}

static int add_job(struct scene *scene, size_t index, uint32_t track) {
	const struct job_trace *trace = scene->model->jobs;
	const struct job *job = &trace->jobs[index];
	uint64_t offset = clock_offset(scene->model);

	if (!job_is_paired(job))
		return add_slice(scene, SLICE_UNMATCHED_JOB, index, track, "unmatched job",
				 job_first_seen(job) - offset, 0);
	return add_slice(scene, SLICE_JOB, index, track,
			 job->process == JOB_NONE ? "job"
						  : scene->model->processes[job->process].name,
			 job->start_ns - offset, job->done_ns - job->start_ns);
}

static int add_jobs(struct scene *scene) {
	const struct job_trace *trace = scene->model->jobs;
	_cleanup_free_ int *tracks = calloc(trace->n_rings + 1, sizeof(*tracks));
	int r = tracks ? 0 : -ENOMEM;

	for (size_t i = 0; i < trace->n_rings && r >= 0; i++)
		r = tracks[i] = find_ring_track(scene, &trace->rings[i]);
	if (r >= 0)
		r = tracks[trace->n_rings] = add_track(scene, "unknown ring", "");
	for (size_t i = 0; i < trace->n_jobs && r >= 0; i++)
		r = add_job(scene, i, tracks[trace->jobs[i].ring]);
	for (size_t i = 0; i < trace->n_strays && r >= 0; i++) {
		const struct job_stray *stray = &trace->strays[i];

		r = add_slice(scene, SLICE_STRAY, i, tracks[MIN(stray->ring, trace->n_rings)],
			      "stray event", stray->time_ns - clock_offset(scene->model), 0);
	}
	return r;
}

static int add_queue_events(struct scene *scene) {
	static const char *const names[] = {"submit", "signal", "wait", "present"};
	const struct model *model = scene->model;
	int r = 0;

	for (size_t i = 0; i < model->n_queue_events && r >= 0; i++) {
		const struct model_queue_event *event = &model->queue_events[i];

		if (event->start_ns != MODEL_NO_TIME && event->type < ELEMENTSOF(names))
			r = add_slice(scene, SLICE_QUEUE_EVENT, i, event->queue, names[event->type],
				      event->start_ns,
				      event->duration_ns == MODEL_NO_TIME ? 0 : event->duration_ns);
	}
	return r;
}

static int add_commands(struct scene *scene) {
	const struct model *model = scene->model;
	int r = 0;

	for (size_t i = 0; i < model->n_command_buffers && r >= 0; i++) {
		const struct model_command_buffer *buffer = &model->command_buffers[i];

		r = add_slice(scene, SLICE_COMMAND_BUFFER, i, buffer->queue, "command buffer",
			      buffer->start_ns, buffer->duration_ns);
	}
	for (size_t i = 0; i < model->n_labels && r >= 0; i++) {
		const struct model_label *label = &model->labels[i];

		r = add_slice(scene, SLICE_LABEL, i, label->queue, label->name, label->start_ns,
			      label->duration_ns);
	}
	for (size_t i = 0; i < model->n_events && r >= 0; i++) {
		const struct model_event *event = &model->events[i];

		r = add_slice(scene, SLICE_EVENT, i, event->queue, event->name, event->start_ns,
			      event->duration_ns);
	}
	for (size_t i = 0; i < model->n_barriers && r >= 0; i++) {
		const struct model_barrier *barrier = &model->barriers[i];

		r = add_slice(scene, SLICE_BARRIER, i, barrier->queue, "barrier", barrier->start_ns,
			      barrier->ended ? barrier->duration_ns : 0);
	}
	return r;
}

static int add_disturbed(struct scene *scene) {
	const struct model *model = scene->model;
	int track = add_track(scene, "capture overhead", ""), r = track;

	for (size_t i = 0; i < model->n_disturbed && r >= 0; i++)
		r = add_slice(scene, SLICE_DISTURBED, i, track, "disturbed",
			      model->disturbed[i].start_ns, model->disturbed[i].duration_ns);
	return r;
}

static int compare_slice(const void *left, const void *right) {
	const struct slice *a = left, *b = right;

	return CMP(a->start_ns, b->start_ns) ?: CMP(a->kind, b->kind) ?: CMP(a->index, b->index);
}

static bool shows_jobs(const struct model *model) {
	return model->jobs && model->jobs->n_jobs > 0 && model->clock.has_monotonic;
}

/* A capture's queue timings are its jobs, where it has any. */
static int add_slices(struct scene *scene) {
	const struct model *model = scene->model;

	for (size_t i = 0; i < model->n_queues; i++)
		if (add_track(scene, model->queues[i].name, "") < 0)
			return -ENOMEM;
	if (add_commands(scene) < 0 ||
	    (shows_jobs(model) ? add_jobs(scene) : add_queue_events(scene)) < 0 ||
	    add_disturbed(scene) < 0)
		return -ENOMEM;
	ARRAY_SORT(scene->slices, scene->n_slices, compare_slice);
	return 0;
}

/* How many of the samples are ahead of a time. */
static size_t count_before(const uint64_t *times_ns, size_t count, int64_t time_ns) {
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if ((int64_t)times_ns[middle] < time_ns)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* One more sample than there are bins brings each curve back to 0. */
static int add_occupancy(struct scene *scene) {
	const struct model_occupancy *occupancy = &scene->occupancy.bins;
	uint64_t *times_ns = scene->bin_times_ns = calloc(occupancy->n_bins + 1, sizeof(*times_ns));

	if (!times_ns)
		return -ENOMEM;
	for (size_t i = 0; i <= occupancy->n_bins; i++)
		times_ns[i] =
			MIN(occupancy->start_ns + i * occupancy->bin_ns, scene->model->duration_ns);

	for (size_t stage = 0; stage < STAGE_SLOTS; stage++) {
		if (!occupancy->waves[stage])
			continue;

		struct series *series = &scene->series[scene->n_series++];
		*series = (struct series){
			.group = "Occupancy",
			.unit = "waves",
			.description = "Mean number of resident waves",
			.waves = occupancy->waves[stage],
			.times_ns = times_ns,
			.first = count_before(times_ns, occupancy->n_bins + 1, scene->start_ns),
			.end = count_before(times_ns, occupancy->n_bins + 1, scene->end_ns + 1),
		};
		snprintf(series->name, sizeof(series->name), "Waves (%s)",
			 stage == STAGE_UNKNOWN ? "unknown" : rgp_stage_name(stage));
	}
	return 0;
}

static int compare_series(const void *left, const void *right) {
	const struct series *a = *(struct series *const *)left, *b = *(struct series *const *)right;

	return strcmp(a->name, b->name) ?: CMP(a, b);
}

/* Viewers would merge series of one name. */
static int number_namesakes(struct scene *scene) {
	_cleanup_free_ struct series **sorted = calloc(scene->n_series + 1, sizeof(*sorted));

	if (!sorted)
		return -ENOMEM;
	for (size_t i = 0; i < scene->n_series; i++)
		sorted[i] = &scene->series[i];
	ARRAY_SORT(sorted, scene->n_series, compare_series);
	for (size_t first = 0, i = 1; i < scene->n_series; i++) {
		char *name = sorted[i]->name;
		size_t length = strlen(name);

		if (streq(name, sorted[first]->name))
			snprintf(name + length, sizeof(sorted[i]->name) - length, " #%zu",
				 i - first + 1);
		else
			first = i;
	}
	return 0;
}

static int add_series(struct scene *scene) {
	const struct model *model = scene->model;

	scene->series = calloc(STAGE_SLOTS + model->n_counters, sizeof(*scene->series));
	if (!scene->series ||
	    occupancy_init(&scene->occupancy, model, scene->start_ns, scene->end_ns) < 0 ||
	    add_occupancy(scene) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < model->n_counters; i++) {
		const struct model_counter *counter = &model->counters[i];
		struct series *series = &scene->series[scene->n_series++];

		*series = (struct series){
			.group = counter->group ?: "Counters",
			.unit = counter->unit ?: "",
			.description = counter->description ?: "",
			.counter = counter,
			.times_ns = counter->times_ns,
			.first = count_before(counter->times_ns, counter->n_samples,
					      scene->start_ns),
			.end = count_before(counter->times_ns, counter->n_samples,
					    scene->end_ns + 1),
		};
		/* With room left for a number. */
		copy_text(series->name, sizeof(series->name) - 16, counter->name);
		if (!counter->raw && model->clock.aligned &&
		    scene->n_event_series < ELEMENTSOF(scene->event_series))
			scene->event_series[scene->n_event_series++] = series;
	}
	return number_namesakes(scene);
}

size_t series_sampled_together(const struct scene *scene, size_t first) {
	const struct series *series = &scene->series[first];
	size_t count = 1;

	while (count < MAX_TOGETHER && first + count < scene->n_series &&
	       series[count].times_ns == series->times_ns && series[count].end == series->end)
		count++;
	return count;
}

double series_value(const struct scene *scene, const struct series *series, size_t sample) {
	if (!series->counter)
		return sample < scene->occupancy.bins.n_bins ? series->waves[sample] : 0;

	double value = model_counter_sample(series->counter, sample);
	return isfinite(value) ? value : 0;
}

static void choose_window(struct scene *scene, const struct timeline_options *options) {
	uint64_t last_ns = MIN(scene->model->duration_ns, (uint64_t)FAR_NS);

	scene->start_ns = MIN(options->from_ns, last_ns);
	scene->end_ns = CLAMP(options->to_ns, (uint64_t)scene->start_ns, last_ns);
}

int scene_build(const struct model *model, const struct timeline_options *options,
		struct scene **ret) {
	_cleanup_(scene_freep) struct scene *scene = calloc(1, sizeof(*scene));

	if (!scene)
		return -ENOMEM;
	scene->model = model;
	choose_window(scene, options);
	if (add_slices(scene) < 0 || add_series(scene) < 0)
		return -ENOMEM;
	*ret = TAKE_PTR(scene);
	return 0;
}
