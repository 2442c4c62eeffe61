/* SPDX-License-Identifier: MIT */
#include "trace/query/marks.h"

#include "common/util/array.h"
#include "common/util/text.h"
#include "trace/model/result.h"
#include "trace/query/jobs.h"

/* A submit of the target's, with the totals of its jobs before it. */
struct submit {
	uint64_t time_ns, executed_ns, unknown;
};

static int compare_submits(const void *left, const void *right) {
	return CMP(((const struct submit *)left)->time_ns, ((const struct submit *)right)->time_ns);
}

/* It ends with one that has the totals of all. */
static struct submit *list_submits(const struct model *model, size_t *ret_count) {
	size_t n_jobs = model->jobs ? model->jobs->n_jobs : 0, count = 0;
	struct submit *submits = calloc(n_jobs + 1, sizeof(*submits)), total = {0};

	for (size_t i = 0; submits && i < n_jobs; i++) {
		const struct job *job = &model->jobs->jobs[i];

		if (job->process == model->target)
			submits[count++] = (struct submit){
				job->submit_ns, job_is_paired(job) ? job_executed(job) : 0,
				!job_is_paired(job)};
	}
	ARRAY_SORT(submits, count, compare_submits);
	FOREACH_ARRAY (submit, submits, count + 1) {
		total.executed_ns += TAKE(submit->executed_ns, total.executed_ns);
		total.unknown += TAKE(submit->unknown, total.unknown);
	}
	*ret_count = count;
	return submits;
}

static const struct submit *first_from(const struct submit *submits, size_t count,
				       uint64_t time_ns) {
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (submits[middle].time_ns < time_ns)
			low = middle + 1;
		else
			count = middle;
	}
	return &submits[low];
}

static int compare_names(const void *left, const void *right) {
	return strcmp(((const struct marked_group *)left)->name,
		      ((const struct marked_group *)right)->name);
}

static int compare_totals(const void *left, const void *right) {
	const struct marked_group *a = left, *b = right;

	return CMP(b->total_ns, a->total_ns) ?: strcmp(a->name, b->name);
}

/* There is one group for each span at first. */
static void join_groups(struct marked_spans *marked, size_t count) {
	ARRAY_SORT(marked->groups, count, compare_names);
	for (size_t first = 0, end; first < count; first = end) {
		struct marked_group group = {marked->groups[first].name};
		uint64_t gpu_ns = 0, n_known = 0;

		for (end = first; end < count && streq(marked->groups[end].name, group.name);
		     end++) {
			const struct marked_group *one = &marked->groups[end];

			group.total_ns += one->total_ns;
			group.longest_ns = MAX(group.longest_ns, one->total_ns);
			gpu_ns += one->mean_gpu_ns != MODEL_NO_TIME ? one->mean_gpu_ns : 0;
			n_known += one->mean_gpu_ns != MODEL_NO_TIME;
		}
		group.count = end - first;
		group.mean_ns = group.total_ns / MAX(group.count, 1);
		group.mean_gpu_ns = n_known > 0 ? gpu_ns / n_known : MODEL_NO_TIME;
		marked->groups[marked->n_groups++] = group;
	}
	ARRAY_SORT(marked->groups, marked->n_groups, compare_totals);
}

int marked_spans_init(struct marked_spans *marked, const struct selection *selection) {
	const struct model *model = selection->model;
	const struct result *result = model->capture_result;
	size_t n_submits, n_ended = 0;

	*marked = (struct marked_spans){0};
	if (!result || result->marks.spans.count == 0 || !model->clock.has_monotonic)
		return 0;

	_cleanup_free_ struct submit *submits = list_submits(model, &n_submits);
	marked->spans = calloc(result->marks.spans.count, sizeof(*marked->spans));
	marked->groups = calloc(result->marks.spans.count, sizeof(*marked->groups));
	if (!submits || !marked->spans || !marked->groups)
		return -ENOMEM;

	uint64_t from_ns =
		(result->watch.known ? result->watch.start_ns : result->window.start_ns).value;
	uint64_t to_ns = (result->watch.known ? result->watch.end_ns : result->window.end_ns).value;
	FOREACH_ARRAY (mark, result->marks.spans.items, result->marks.spans.count) {
		struct model_span span = result_model_span(model, mark->start_ns, mark->end_ns);
		uint64_t end_ns = MAX(mark->end_ns.value, mark->start_ns.value);
		const struct submit *first = first_from(submits, n_submits, mark->start_ns.value);
		const struct submit *end = first_from(submits, n_submits, end_ns);
		bool known = model->jobs && mark->end_ns.known && mark->start_ns.value >= from_ns &&
			     end_ns <= to_ns && first->unknown == end->unknown;
		uint64_t gpu_ns = known ? end->executed_ns - first->executed_ns : MODEL_NO_TIME;

		if (!mark->name || !filter_touches(&selection->filter, span))
			continue;
		marked->spans[marked->n_spans++] = (struct marked_span){mark, span, gpu_ns};
		if (mark->end_ns.known)
			marked->groups[n_ended++] = (struct marked_group){
				mark->name, .total_ns = end_ns - mark->start_ns.value,
				.mean_gpu_ns = gpu_ns};
	}
	join_groups(marked, n_ended);
	return 0;
}

void marked_spans_done(struct marked_spans *marked) {
	free(marked->spans);
	free(marked->groups);
}
