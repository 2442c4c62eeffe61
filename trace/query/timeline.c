/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <search.h>
#include <stdio.h>

#include "common/util/array.h"
#include "common/util/index_map.h"
#include "common/util/text.h"
#include "trace/model/result.h"
#include "trace/query/timeline.h"

/* Times beyond this can come only from a damaged file. */
#define FAR_NS (INT64_C(1) << 62)
#define MAX_SPAN_TRACKS 1024

struct name_entry {
	const char *text;
	uint32_t index;
	char copy[];
};

void timeline_free(struct timeline *timeline) {
	if (!timeline)
		return;
	summary_done(&timeline->summary);
	selection_done(&timeline->selection);
	tdestroy(timeline->name_tree, free);
	free(timeline->tracks);
	free(timeline->slices);
	free(timeline->names);
	free(timeline->series);
	free(timeline->bin_times_ns);
	free(timeline);
}

static uint64_t clock_offset(const struct model *model) {
	return model->clock.has_monotonic ? model->clock.monotonic_offset_ns : 0;
}

uint64_t timeline_timestamp(const struct timeline *timeline, int64_t time_ns) {
	return time_ns + clock_offset(timeline->model);
}

static int compare_name(const void *left, const void *right) {
	return strcmp(((const struct name_entry *)left)->text,
		      ((const struct name_entry *)right)->text);
}

static int intern_name(struct timeline *timeline, const char *text, uint32_t *ret) {
	struct name_entry key = {text, timeline->n_names};
	struct name_entry **found = tfind(&key, &timeline->name_tree, compare_name);

	if (!found) {
		_cleanup_free_ struct name_entry *entry = malloc(sizeof(*entry) + strlen(text) + 1);

		if (!entry ||
		    !ARRAY_GROW(timeline->names, timeline->names_capacity, timeline->n_names + 1))
			return -ENOMEM;
		*entry = key;
		entry->text = memcpy(entry->copy, text, strlen(text) + 1);
		found = tsearch(entry, &timeline->name_tree, compare_name);
		if (!found)
			return -ENOMEM;
		timeline->names[timeline->n_names++] = TAKE_PTR(entry)->text;
	}
	*ret = (*found)->index;
	return 0;
}

/* Rounding can put a job just ahead of 0, so that its start has wrapped around. */
static int add_slice(struct timeline *timeline, enum slice_kind kind, size_t index, uint32_t track,
		     const char *name, uint64_t start_ns, uint64_t duration_ns) {
	int64_t start = CLAMP((int64_t)start_ns, -FAR_NS, FAR_NS - 1);
	int64_t end = start + (int64_t)MIN(duration_ns, (uint64_t)FAR_NS);
	struct model_span shown = {MAX(start, 0), MAX(end, 0) - MAX(start, 0)};

	if (!filter_touches(&timeline->selection.filter, shown) || start > timeline->end_ns)
		return 0;
	if (!ARRAY_GROW(timeline->slices, timeline->slices_capacity, timeline->n_slices + 1))
		return -ENOMEM;

	struct slice *slice = &timeline->slices[timeline->n_slices++];
	*slice = (struct slice){MAX(start, timeline->start_ns),
				CLAMP(end, timeline->start_ns, timeline->end_ns),
				start,
				end,
				track,
				.index = index,
				.kind = kind};
	timeline->tracks[track].used = true;
	return intern_name(timeline, name, &slice->name);
}

/* Gives its index. */
static int add_track(struct timeline *timeline, const char *name, const char *device) {
	struct track *track =
		ARRAY_PUSH(timeline->tracks, timeline->n_tracks, timeline->tracks_capacity);

	if (!track)
		return -ENOMEM;
	snprintf(track->name, sizeof(track->name), "%s%s%s", name, *device ? " on " : "", device);
	text_sanitize(track->name);
	return timeline->n_tracks - 1;
}

/* A compute pipe, "compute ME.PIPE", runs the rings comp_ME.PIPE.QUEUE. */
static bool queue_runs_ring(const struct model_queue *queue, const struct job_ring *ring) {
	const char *pipe = startswith(queue->name, "compute "),
		   *number = startswith(ring->name, "comp_");

	if (queue->type != ring->type)
		return false;
	return ring->type == RGP_QUEUE_UNIVERSAL || (pipe && number && startswith(number, pipe));
}

static int find_ring_track(struct timeline *timeline, const struct job_ring *ring) {
	const struct model *model = timeline->model;
	const struct job_trace *trace = model->jobs;

	for (size_t i = 0; i < model->n_queues; i++)
		if (timeline->tracks[i].used && queue_runs_ring(&model->queues[i], ring))
			return i;

	bool one_gpu = streq(trace->rings[0].device, trace->rings[trace->n_rings - 1].device);
	return add_track(timeline, ring->name, one_gpu ? "" : ring->device);
}

static int add_job(struct timeline *timeline, size_t index, uint32_t track) {
	const struct job_trace *trace = timeline->model->jobs;
	const struct job *job = &trace->jobs[index];
	uint64_t offset = clock_offset(timeline->model);

	if (!job_is_paired(job))
		return add_slice(timeline, SLICE_UNMATCHED_JOB, index, track, "unmatched job",
				 job_first_seen(job) - offset, 0);
	return add_slice(timeline, SLICE_JOB, index, track,
			 job->process == JOB_NONE ? "job"
						  : timeline->model->processes[job->process].name,
			 job->start_ns - offset, job->done_ns - job->start_ns);
}

static int add_jobs(struct timeline *timeline) {
	const struct job_trace *trace = timeline->model->jobs;
	_cleanup_free_ int *tracks = calloc(trace->n_rings + 1, sizeof(*tracks));

	if (!tracks)
		return -ENOMEM;
	for (size_t i = 0; i <= trace->n_rings; i++) {
		tracks[i] = i < trace->n_rings ? find_ring_track(timeline, &trace->rings[i])
					       : add_track(timeline, "unknown ring", "");
		if (tracks[i] < 0)
			return -ENOMEM;
	}
	for (size_t i = 0; i < trace->n_jobs; i++)
		if (add_job(timeline, i, tracks[trace->jobs[i].ring]) < 0)
			return -ENOMEM;
	FOREACH_ARRAY (stray, trace->strays, trace->n_strays)
		if (add_slice(timeline, SLICE_STRAY, stray - trace->strays,
			      tracks[MIN(stray->ring, trace->n_rings)], "stray event",
			      stray->time_ns - clock_offset(timeline->model), 0) < 0)
			return -ENOMEM;
	return 0;
}

static int add_queue_events(struct timeline *timeline) {
	static const char *const names[] = {"submit", "signal", "wait", "present"};
	const struct model *model = timeline->model;

	FOREACH_ARRAY (event, model->queue_events, model->n_queue_events)
		if (event->start_ns != MODEL_NO_TIME && event->type < ELEMENTSOF(names) &&
		    add_slice(timeline, SLICE_QUEUE_EVENT, event - model->queue_events,
			      event->queue, names[event->type], event->start_ns,
			      event->duration_ns == MODEL_NO_TIME ? 0 : event->duration_ns) < 0)
			return -ENOMEM;
	return 0;
}

static int add_commands(struct timeline *timeline) {
	const struct model *model = timeline->model;

	FOREACH_ARRAY (buffer, model->command_buffers, model->n_command_buffers)
		if (add_slice(timeline, SLICE_COMMAND_BUFFER, buffer - model->command_buffers,
			      buffer->queue, "command buffer", buffer->start_ns,
			      buffer->duration_ns) < 0)
			return -ENOMEM;
	FOREACH_ARRAY (label, model->labels, model->n_labels)
		if (add_slice(timeline, SLICE_LABEL, label - model->labels, label->queue,
			      label->name, label->start_ns, label->duration_ns) < 0)
			return -ENOMEM;
	FOREACH_ARRAY (event, model->events, model->n_events)
		if (add_slice(timeline, SLICE_EVENT, event - model->events, event->queue,
			      event->name, event->start_ns, event->duration_ns) < 0)
			return -ENOMEM;
	FOREACH_ARRAY (barrier, model->barriers, model->n_barriers)
		if (add_slice(timeline, SLICE_BARRIER, barrier - model->barriers, barrier->queue,
			      "barrier", barrier->start_ns,
			      barrier->ended ? barrier->duration_ns : 0) < 0)
			return -ENOMEM;
	return 0;
}

static int add_frames(struct timeline *timeline) {
	const struct model *model = timeline->model;

	int track = add_track(timeline, "frames", "");
	if (track < 0)
		return track;
	FOREACH_ARRAY (frame, model->frames, model->n_frames)
		if (add_slice(timeline, SLICE_FRAME, frame - model->frames, track, "frame",
			      frame->start_ns,
			      MIN(frame->duration_ns, model_frame_span(frame).duration_ns)) < 0)
			return -ENOMEM;
	return 0;
}

/* Each queue has a track for them. */
static int add_passes(struct timeline *timeline) {
	const struct model *model = timeline->model;
	size_t first_track = timeline->n_tracks;

	FOREACH_ARRAY (queue, model->queues, model->n_queues)
		if (add_track(timeline, "passes", queue->name) < 0)
			return -ENOMEM;
	FOREACH_ARRAY (pass, model->passes, model->n_passes)
		if (add_slice(timeline, SLICE_PASS, pass - model->passes,
			      first_track + model->events[pass->first_event].queue,
			      pass_title(model, pass).text, pass->start_ns, pass->duration_ns) < 0)
			return -ENOMEM;
	return 0;
}

static int add_vblanks(struct timeline *timeline) {
	const struct job_trace *trace = timeline->model->jobs;
	size_t first_track = timeline->n_tracks;

	for (unsigned crtc = 0; crtc < MAX_DISPLAYS; crtc++) {
		char name[16];

		snprintf(name, sizeof(name), "CRTC %u", crtc);
		if (add_track(timeline, "vblanks", name) < 0)
			return -ENOMEM;
	}
	FOREACH_ARRAY (vblank, trace->vblanks, trace->n_vblanks)
		if (vblank->crtc < MAX_DISPLAYS &&
		    selection_has_vblank(&timeline->selection, vblank) &&
		    add_slice(timeline, SLICE_VBLANK, vblank - trace->vblanks,
			      first_track + vblank->crtc, vblank->flip ? "flip" : "vblank",
			      vblank->time_ns - clock_offset(timeline->model), 0) < 0)
			return -ENOMEM;
	return 0;
}

static int add_evictions(struct timeline *timeline) {
	const struct job_trace *trace = timeline->model->jobs;
	int track = add_track(timeline, "evictions", "");

	FOREACH_ARRAY (eviction, trace->evictions, track >= 0 ? trace->n_evictions : 0)
		if (job_model_time(timeline->model, eviction->time_ns) >= 0 &&
		    add_slice(timeline, SLICE_EVICTION, eviction - trace->evictions, track,
			      "eviction", eviction->time_ns - clock_offset(timeline->model), 0) < 0)
			return -ENOMEM;
	return MIN(track, 0);
}

static int add_marked_span(struct timeline *timeline, struct index_map *tracks,
			   const struct result_mark *mark) {
	const struct model *model = timeline->model;
	uint64_t key = hash_add(hash_add(0, mark->tid.value), mark->depth.value);
	struct model_span span = result_model_span(model, mark->start_ns, mark->end_ns);
	int track = index_map_get(tracks, key);

	if (track < 0) {
		char name[80];

		snprintf(name, sizeof(name), "spans of thread %ju, depth %ju",
			 (uintmax_t)mark->tid.value, (uintmax_t)mark->depth.value);
		track = add_track(timeline, name, "");
		if (track < 0 || index_map_add(tracks, key, track) < 0)
			return -ENOMEM;
	}
	return add_slice(timeline, SLICE_MARKED_SPAN,
			 mark - model->capture_result->marks.spans.items, track, mark->name,
			 span.start_ns, span.duration_ns);
}

/* What the result tells: the program's spans, and where a watch's trace was blind. */
static int add_stated_spans(struct timeline *timeline) {
	const struct model *model = timeline->model;
	const struct result *result = model->capture_result;
	_cleanup_(index_map_done) struct index_map tracks = {0};

	if (!result || !model->clock.has_monotonic)
		return 0;
	FOREACH_ARRAY (mark, result->marks.spans.items, result->marks.spans.count)
		if (mark->name && tracks.count < MAX_SPAN_TRACKS &&
		    add_marked_span(timeline, &tracks, mark) < 0)
			return -ENOMEM;

	int track = model->n_engines > 0 ? add_track(timeline, "no thread trace", "") : 0;
	FOREACH_ARRAY (blind, result->watch.blind.items,
		       model->n_engines > 0 && track >= 0 ? result->watch.blind.count : 0) {
		struct model_span span = result_model_span(model, blind->start_ns, blind->end_ns);

		if (add_slice(timeline, SLICE_UNKNOWN, 0, track, blind->cause ?: "not traced",
			      span.start_ns, span.duration_ns) < 0)
			return -ENOMEM;
	}
	return MIN(track, 0);
}

/* On a track of their own. Without a name, each is called by its cause. */
static int add_spans(struct timeline *timeline, enum slice_kind kind, const char *track_name,
		     const char *name, const struct model_span *spans, size_t count) {
	int track = add_track(timeline, track_name, "");
	if (track < 0)
		return track;
	for (size_t i = 0; i < count; i++)
		if (add_slice(timeline, kind, i, track, name ?: spans[i].cause, spans[i].start_ns,
			      spans[i].duration_ns) < 0)
			return -ENOMEM;
	return 0;
}

static int add_doubts(struct timeline *timeline) {
	const struct model *model = timeline->model;
	const struct span_list *unknown = &timeline->summary.jobs.unknown;

	if (add_spans(timeline, SLICE_DISTURBED, "capture overhead", "disturbed", model->disturbed,
		      model->n_disturbed) < 0 ||
	    add_spans(timeline, SLICE_STALL, "stalls", "stall", model->stalls, model->n_stalls) <
		    0 ||
	    add_spans(timeline, SLICE_UNKNOWN, "unknown waves", "lost packets", model->lost,
		      model->n_lost) < 0)
		return -ENOMEM;
	return add_spans(timeline, SLICE_UNKNOWN, "unknown jobs", NULL, unknown->items,
			 unknown->count);
}

static int compare_slice(const void *left, const void *right) {
	const struct slice *a = left, *b = right;

	return CMP(a->start_ns, b->start_ns) ?: CMP(a->kind, b->kind) ?: CMP(a->index, b->index);
}

static bool shows_jobs(const struct model *model) {
	return model->jobs && model->jobs->n_jobs > 0 && model->clock.has_monotonic;
}

/* A capture's queue timings are its jobs, where it has any. */
static int add_slices(struct timeline *timeline) {
	const struct model *model = timeline->model;

	for (size_t i = 0; i < model->n_queues; i++)
		if (add_track(timeline, model->queues[i].name, "") < 0)
			return -ENOMEM;
	if (add_commands(timeline) < 0 ||
	    (shows_jobs(model) ? add_jobs(timeline) : add_queue_events(timeline)) < 0 ||
	    add_frames(timeline) < 0 || add_passes(timeline) < 0 ||
	    (shows_jobs(model) && (add_vblanks(timeline) < 0 || add_evictions(timeline) < 0)) ||
	    add_stated_spans(timeline) < 0 || add_doubts(timeline) < 0)
		return -ENOMEM;
	ARRAY_SORT(timeline->slices, timeline->n_slices, compare_slice);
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
static int add_occupancy(struct timeline *timeline) {
	const struct model_occupancy *occupancy = &timeline->summary.occupancy.bins;
	uint64_t *times_ns = timeline->bin_times_ns =
		calloc(occupancy->n_bins + 1, sizeof(*times_ns));

	if (!times_ns)
		return -ENOMEM;
	for (size_t i = 0; i <= occupancy->n_bins; i++)
		times_ns[i] = MIN(occupancy->start_ns + i * occupancy->bin_ns,
				  (uint64_t)timeline->end_ns);

	for (size_t stage = 0; stage < STAGE_SLOTS; stage++) {
		if (!occupancy->waves[stage])
			continue;

		struct series *series = &timeline->series[timeline->n_series++];
		*series = (struct series){
			.group = "Occupancy",
			.unit = "waves",
			.description = "Mean number of resident waves",
			.waves = occupancy->waves[stage],
			.times_ns = times_ns,
			.first = count_before(times_ns, occupancy->n_bins + 1, timeline->start_ns),
			.end = count_before(times_ns, occupancy->n_bins + 1, timeline->end_ns + 1),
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
static int number_namesakes(struct timeline *timeline) {
	_cleanup_free_ struct series **sorted = calloc(timeline->n_series + 1, sizeof(*sorted));

	if (!sorted)
		return -ENOMEM;
	for (size_t i = 0; i < timeline->n_series; i++)
		sorted[i] = &timeline->series[i];
	ARRAY_SORT(sorted, timeline->n_series, compare_series);
	for (size_t first = 0, i = 1; i < timeline->n_series; i++) {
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

static int add_series(struct timeline *timeline) {
	const struct model *model = timeline->model;
	/* A sample at the border of two windows is in the later one. */
	int64_t end_ns = (int64_t)MIN(filter_end(&timeline->selection.filter), (uint64_t)FAR_NS);

	timeline->series = calloc(STAGE_SLOTS + model->n_counters, sizeof(*timeline->series));
	if (!timeline->series || occupancy_refine(&timeline->summary.occupancy) < 0 ||
	    add_occupancy(timeline) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < model->n_counters; i++) {
		const struct model_counter *counter = &model->counters[i];
		struct series *series = &timeline->series[timeline->n_series++];

		*series = (struct series){
			.group = counter->group ?: "Counters",
			.unit = counter->unit ?: "",
			.description = counter->description ?: "",
			.counter = counter,
			.times_ns = counter->times_ns,
			.first = count_before(counter->times_ns, counter->n_samples,
					      timeline->start_ns),
			.end = count_before(counter->times_ns, counter->n_samples, end_ns),
		};
		/* With room left for a number. */
		copy_text(series->name, sizeof(series->name) - 16, counter->name);
		if (!counter->raw && model->clock.aligned &&
		    timeline->n_event_series < ELEMENTSOF(timeline->event_series))
			timeline->event_series[timeline->n_event_series++] = series;
	}
	return number_namesakes(timeline);
}

size_t series_sampled_together(const struct timeline *timeline, size_t first) {
	const struct series *series = &timeline->series[first];
	size_t count = 1;

	while (count < MAX_TOGETHER && first + count < timeline->n_series &&
	       series[count].times_ns == series->times_ns && series[count].end == series->end)
		count++;
	return count;
}

double series_value(const struct timeline *timeline, const struct series *series, size_t sample) {
	if (series->counter)
		return model_counter_sample(series->counter, sample);
	return sample < timeline->summary.occupancy.bins.n_bins ? series->waves[sample] : 0;
}

static int choose_window(struct timeline *timeline, const struct filter *filter) {
	int r = selection_init(&timeline->selection, timeline->model,
			       &(struct filter){.from = filter->from, .to = filter->to}, NULL);
	if (r < 0)
		return r;

	struct model_span window = selection_window(&timeline->selection);
	timeline->start_ns = (int64_t)MIN(window.start_ns, (uint64_t)FAR_NS);
	timeline->end_ns = (int64_t)MIN(span_end(window), (uint64_t)FAR_NS);
	return summary_init(&timeline->summary, &timeline->selection, 0, NULL);
}

int timeline_build(const struct model *model, const struct filter *filter, const char *title,
		   struct timeline **ret) {
	_cleanup_(timeline_freep) struct timeline *timeline = calloc(1, sizeof(*timeline));

	if (!timeline)
		return -ENOMEM;
	timeline->model = model;
	copy_text(timeline->title, sizeof(timeline->title), title);
	text_sanitize(timeline->title);
	figure_list_init(&timeline->event_figures, EVENT_TIMELINE);
	figure_list_init(&timeline->frame_figures, FRAME_DATA);
	figure_list_init(&timeline->pass_figures, PASS_DATA);
	if (choose_window(timeline, filter) < 0 || add_slices(timeline) < 0 ||
	    add_series(timeline) < 0)
		return -ENOMEM;
	*ret = TAKE_PTR(timeline);
	return 0;
}

struct model_process slice_process(const struct timeline *timeline, const struct slice *slice) {
	const struct model *model = timeline->model;
	uint32_t process = model->target;

	if (slice->kind == SLICE_EVENT)
		process = model->events[slice->index].process;
	else if (slice->kind == SLICE_PASS)
		process = model->events[model->passes[slice->index].first_event].process;
	else if (slice->kind == SLICE_FRAME)
		process = model->frame_process;
	else if (slice->kind == SLICE_JOB || slice->kind == SLICE_UNMATCHED_JOB)
		process = model->jobs->jobs[slice->index].process;
	else if (slice->kind == SLICE_STRAY || slice->kind == SLICE_VBLANK ||
		 slice->kind == SLICE_EVICTION || slice->kind == SLICE_QUEUE_EVENT ||
		 slice->kind > SLICE_DISTURBED)
		process = MODEL_NONE; /* These can concern every process. */
	return process < model->n_processes ? model->processes[process] : (struct model_process){0};
}
