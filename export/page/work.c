/* SPDX-License-Identifier: MIT */
#include "export/page/data.h"
#include "trace/query/cost.h"

/* A disturbed event is in no group, but takes its part of the time that it shares with others. */
static int emit_events(struct page *page) {
	const struct timeline *timeline = page->timeline;
	const struct grouping *shaders = &timeline->summary.shaders;
	const struct model_event *events = timeline->model->events;
	size_t n_events = timeline->model->n_events, count = 0;
	_cleanup_free_ double *column = array_new(n_events, sizeof(*column));
	_cleanup_free_ uint32_t *indices = array_new(n_events, sizeof(*indices));
	/* One more than the index of each event's group. */
	_cleanup_free_ uint32_t *groups = array_new(n_events, sizeof(*groups));

	if (!column || !indices || !groups)
		return -ENOMEM;
	for (size_t i = 0; i < shaders->n_groups; i++)
		FOREACH_ARRAY (index, shaders->groups[i].events, shaders->groups[i].n_events)
			groups[*index] = MIN(i, PAGE_MAX_GROUPS) + 1;
	for (uint32_t i = 0; i < n_events; i++)
		if (filter_touches(&timeline->selection.filter, SPAN_OF(&events[i])))
			indices[count++] = i;

	emit_row(page->json, "work");
	PAGE_EMIT_COLUMN("number", indices[i]);
	PAGE_EMIT_COLUMN("start", events[indices[i]].start_ns);
	PAGE_EMIT_COLUMN("duration", events[indices[i]].duration_ns);
	PAGE_EMIT_COLUMN("weight", events[indices[i]].duration_ns > 0
					   ? event_weight(&events[indices[i]])
					   : 0);
	PAGE_EMIT_COLUMN("group", (int64_t)groups[indices[i]] - 1);
	PAGE_EMIT_COLUMN("pass", (int32_t)events[indices[i]].pass);
	emit_end(page->json);
	return 0;
}

static int64_t time_of(const struct model *model, uint64_t time_ns) {
	return MAX(job_model_time(model, time_ns), 0);
}

static void emit_recorded(struct emitter *json, const struct job_summary *summary) {
	emit_u64(json, "from", summary->span.start_ns);
	emit_u64(json, "to", span_end(summary->span));
	emit_list(json, "unknown");
	FOREACH_ARRAY (span, summary->unknown.items, summary->unknown.count) {
		emit_list(json, NULL);
		emit_u64(json, NULL, span->start_ns);
		emit_u64(json, NULL, span_end(*span));
		emit_end(json);
	}
	emit_end(json);
}

/* By start. An unmatched job is a point, and has -1 for the time that it executed. */
static int emit_jobs(struct page *page) {
	const struct timeline *timeline = page->timeline;
	const struct model *model = timeline->model;
	const struct job *jobs = model->jobs->jobs;
	_cleanup_free_ double *column = array_new(model->jobs->n_jobs, sizeof(*column));
	_cleanup_free_ struct timed_index *starts = array_new(model->jobs->n_jobs, sizeof(*starts));
	size_t count = 0;

	if (!column || !starts)
		return -ENOMEM;
	for (uint32_t i = 0; i < model->jobs->n_jobs; i++)
		if (jobs[i].process != JOB_NONE &&
		    selection_has_job(&timeline->selection, &jobs[i]))
			starts[count++] = (struct timed_index){
				time_of(model, job_is_paired(&jobs[i]) ? jobs[i].start_ns
								       : job_first_seen(&jobs[i])),
				i};
	if (timed_index_sort(&starts, count) < 0)
		return -ENOMEM;

#define JOB (&jobs[starts[i].index])
#define START ((int64_t)starts[i].time)
	emit_row(page->json, "jobWork");
	emit_recorded(page->json, &timeline->summary.jobs);
	PAGE_EMIT_COLUMN("process", JOB->process);
	PAGE_EMIT_COLUMN("start", START);
	PAGE_EMIT_COLUMN("waited", START - time_of(model, job_first_seen(JOB)));
	PAGE_EMIT_COLUMN("executed",
			 job_is_paired(JOB) ? time_of(model, JOB->done_ns) - START : -1);
	emit_end(page->json);
	return 0;
}

int page_emit_work(struct page *page) {
	if (emit_events(page) < 0)
		return -ENOMEM;
	return page->timeline->model->jobs ? emit_jobs(page) : 0;
}
