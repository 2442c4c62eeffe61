/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "common/util/text.h"
#include "export/figures.h"
#include "export/report/frames.h"
#include "export/report/tables.h"
#include "export/verdict.h"
#include "trace/model/result.h"
#include "trace/query/marks.h"
#include "trace/query/names.h"

static const char *other_name(const struct summary *summary) {
	uint32_t other = summary->frames.hitch.other;

	return other != JOB_NONE ? summary->model->processes[other].name : NULL;
}

static uint32_t hitch_shader(const struct summary *summary) {
	const struct model *model = summary->model;
	uint32_t pass = summary->frames.hitch.pass;

	return pass != MODEL_NONE ? model->events[model->passes[pass].main_event].shader
				  : MODEL_NONE;
}

static struct phrase hitch_what(const struct summary *summary) {
	const struct hitch *hitch = &summary->frames.hitch;
	const struct model *model = summary->model;
	struct phrase text = {.separator = ""};

	if (!hitch->trigger)
		return text;
	if (hitch->span.duration_ns == 0) {
		phrase_add(&text,
			   model->n_frames > 0 ? "No frame stands out." : "No frames were found.");
		return text;
	}

	if (hitch->frame != MODEL_NONE)
		phrase_add(&text, "Frame %u", hitch->frame);
	else
		phrase_add(&text, "A %s", hitch->trigger->kind);
	if (hitch->frame != MODEL_NONE && model->frames[hitch->frame].number != MODEL_NO_TIME)
		phrase_add(&text, " (the program's %" PRIu64 ")",
			   model->frames[hitch->frame].number);
	phrase_add(&text, ", at %s, took %s",
		   format_window_moment(summary->selection, hitch->span.start_ns).text,
		   format_duration(hitch->span.duration_ns).text);
	if (hitch->typical_ns != MODEL_NO_TIME)
		phrase_add(&text, ", where %s is usual", format_duration(hitch->typical_ns).text);
	phrase_add(&text, ".");
	return text;
}

static void add_gpu(struct phrase *text, const struct summary *summary, const char *longer) {
	const struct hitch *hitch = &summary->frames.hitch;
	const struct model *model = summary->model;
	uint32_t shader = hitch_shader(summary);

	if (hitch->pass != MODEL_NONE) {
		struct shader_title pass = pass_title(model, &model->passes[hitch->pass]);

		phrase_add(text, "The GPU ran the pass %s for %s%s", pass.text,
			   format_duration(hitch->extra_pass_ns).text, longer);
		if (shader != MODEL_NONE &&
		    !streq(pass.text, shader_title(&model->shaders[shader]).text))
			phrase_add(text, "; its costliest shader is %s",
				   shader_title(&model->shaders[shader]).text);
		phrase_add(text, ".");
	} else {
		phrase_add(text, "The GPU ran its jobs for %s%s.",
			   format_duration(hitch->extra_ns).text, longer);
		if (hitch->job)
			phrase_add(text, " The longest, on %s, took %s.",
				   model->jobs->rings[hitch->job->ring].name,
				   format_duration(job_executed(hitch->job)).text);
		if (!model->capture_result->watch.traced_ns.known)
			phrase_add(text, " A watch with --trace names the pass and the shader.");
		else if (hitch->frame != MODEL_NONE && model->frames[hitch->frame].traced)
			phrase_add(text, " No one pass accounts for it.");
		else
			phrase_add(text, " The thread trace does not show which pass it was.");
	}
	if (hitch->other_ran_beside)
		phrase_add(text,
			   " Another process (%s) used the GPU on another ring meanwhile, which "
			   "may be why.",
			   other_name(summary) ?: "not named");
}

static void add_threads(struct phrase *text, const struct hitch *hitch) {
	if (hitch->state != THREAD_UNKNOWN)
		phrase_add(text, ", while its submitting thread (%s, %" PRIu64 ") was %s.",
			   hitch->thread->name ?: "unknown", hitch->thread->tid.value,
			   thread_state_name(hitch->state));
	else
		phrase_add(text, ". The samples do not tell whether its submitting thread was "
				 "running, waiting for a CPU or asleep.");
	if (hitch->busy_thread && hitch->state != THREAD_RUNNING)
		phrase_add(text, " Its thread %s (%" PRIu64 ") ran for at least %s meanwhile.",
			   hitch->busy_thread->name ?: "unknown", hitch->busy_thread->tid.value,
			   format_duration(hitch->busy_ns).text);
	if (hitch->mark)
		phrase_add(text, " It was in the span '%s'.", hitch->mark->name);
}

static void add_doubt(struct phrase *text, const struct hitch *hitch) {
	if (hitch->doubt == DOUBT_NOT_SLOWER)
		phrase_add(text, "None: it was no slower than the others.");
	else if (hitch->doubt == DOUBT_LOST_EVENTS)
		phrase_add(text,
			   "It cannot be told, because kernel events of that time were lost.");
	else if (hitch->doubt == DOUBT_DISTURBED)
		phrase_add(text, "It cannot be told, because the watch's own calls may have "
				 "stalled the program then.");
	else if (hitch->doubt == DOUBT_MIXED)
		phrase_add(text,
			   "No one cause can be told: %s more went to its jobs, %s to another "
			   "process, %s to waiting for a fence, and %s passed without a submit.",
			   format_duration(hitch->extra_gpu_ns).text,
			   format_duration(hitch->extra_gap_ns[JOB_GAP_OTHER_PROCESS]).text,
			   format_duration(hitch->extra_gap_ns[JOB_GAP_WAITING]).text,
			   format_duration(hitch->extra_gap_ns[JOB_GAP_NOTHING_SUBMITTED]).text);
}

static struct phrase hitch_why(const struct summary *summary) {
	const struct hitch *hitch = &summary->frames.hitch;
	const char *longer = hitch->typical_ns != MODEL_NO_TIME ? " longer" : "";
	struct quantity extra = format_duration(hitch->extra_ns);
	struct phrase text = {.separator = ""};

	switch (hitch->cause) {
	case HITCH_GPU:
		add_gpu(&text, summary, longer);
		break;
	case HITCH_OTHER_PROCESS:
		phrase_add(&text, "Another process (%s) held the GPU for %s%s.",
			   other_name(summary) ?: "not named", extra.text, longer);
		break;
	case HITCH_FENCE:
		phrase_add(&text,
			   "A job waited %s%s for a fence, or else for the kernel's scheduler, "
			   "while its ring was free.",
			   extra.text, longer);
		break;
	case HITCH_EVICTION:
		phrase_add(&text,
			   "Buffers were evicted from GPU memory, and the program waited %s%s.",
			   extra.text, longer);
		break;
	case HITCH_UNSUBMITTED:
		phrase_add(&text, "Nothing was submitted for %s%s", extra.text, longer);
		add_threads(&text, hitch);
		break;
	case HITCH_UNKNOWN:
		add_doubt(&text, hitch);
	}
	if (hitch->evicted_bytes > 0 || hitch->restored_bytes > 0)
		phrase_add(&text, " The kernel moved %s out and %s back meanwhile.",
			   format_size(hitch->evicted_bytes).text,
			   format_size(hitch->restored_bytes).text);
	return text;
}

static bool traced_span(const struct model *model, struct model_span *ret) {
	return model->n_engines > 0 && capture_window(model, ret);
}

void watch_print(FILE *out, const struct summary *summary) {
	const struct model *model = summary->model;
	struct phrase what = hitch_what(summary), why = hitch_why(summary),
		      line = {.separator = ""};
	struct model_span kept, traced;

	if (!watch_span(model, &kept))
		return;
	if (what.length > 0)
		text_field(out, VERDICT_MARGIN, "Hitch", "%s", what.text);
	if (why.length > 0)
		text_field(out, VERDICT_MARGIN, "Cause", "%s", why.text);

	const struct result_watch *watch = &model->capture_result->watch;
	const struct result_trigger *trigger = &watch->trigger;
	if (trigger->limit_ns.known)
		phrase_add(&line, "saved for a %s over %s", trigger->kind ?: "time",
			   format_duration(trigger->limit_ns.value).text);
	else if (trigger->kind && !streq(trigger->kind, "request"))
		phrase_add(&line, "saved for a %s far longer than its neighbours", trigger->kind);
	else
		phrase_add(&line, "saved on request");
	if (trigger->reason)
		phrase_add(&line, " (%s)", trigger->reason);
	phrase_add(&line, "; jobs cover %s", format_duration(kept.duration_ns).text);
	if (traced_span(model, &traced))
		phrase_add(&line, ", and the thread trace %s to %s (%s)",
			   format_window_moment(summary->selection, traced.start_ns).text,
			   format_window_moment(summary->selection, span_end(traced)).text,
			   format_percent(span_share(traced, kept)).text);
	text_field(out, VERDICT_MARGIN, "Watch", "%s", line.text);
}

int spans_print(FILE *out, const struct summary *summary, size_t top) {
	_cleanup_(marked_spans_done) struct marked_spans marked = {0};
	_cleanup_table_ struct table table = {0};

	if (marked_spans_init(&marked, summary->selection) < 0)
		return -ENOMEM;
	if (marked.n_groups == 0)
		return 0;

	table_columns(&table, ">COUNT", ">MEAN", ">LONGEST", ">GPU", "~NAME");
	FOREACH_ARRAY (group, marked.groups, MIN(top, marked.n_groups)) {
		table_text(&table, format_count(group->count).text);
		table_text(&table, format_duration(group->mean_ns).text);
		table_text(&table, format_duration(group->longest_ns).text);
		table_text(&table, group->mean_gpu_ns != MODEL_NO_TIME
					   ? format_duration(group->mean_gpu_ns).text
					   : NULL);
		table_name(&table, 0, group->name);
	}
	if (marked.n_groups <= top)
		return table_print_section(&table, out, "The program's spans");
	return table_print_section(&table, out,
				   "The program's spans (%zu of %s names; more with --top)", top,
				   format_count(marked.n_groups).text);
}

static void emit_span(struct emitter *json, const struct model *model, struct model_span span) {
	emit_time(json, model, "start", span.start_ns);
	emit_time(json, model, "duration", span.duration_ns);
}

static void emit_thread(struct emitter *json, const char *key, const struct result_thread *thread) {
	if (!thread) {
		emit_null(json, key);
		return;
	}
	emit_row(json, key);
	emit_u64(json, "tid", thread->tid.value);
	emit_string(json, "name", thread->name);
	emit_end(json);
}

static void emit_hitch(struct emitter *json, const struct summary *summary) {
	const struct hitch *hitch = &summary->frames.hitch;
	const struct model *model = summary->model;
	uint32_t shader = hitch_shader(summary);

	if (!hitch->trigger || hitch->span.duration_ns == 0) {
		emit_null(json, "hitch");
		return;
	}
	emit_object(json, "hitch");
	EMIT_IF(hitch->frame != MODEL_NONE, emit_u64, json, "frame", hitch->frame);
	emit_span(json, model, hitch->span);
	emit_time(json, model, "typical", hitch->typical_ns);
	emit_string(json, "cause", hitch_cause_name(hitch->cause));
	emit_time(json, model, "extra",
		  hitch->cause != HITCH_UNKNOWN ? hitch->extra_ns : MODEL_NO_TIME);
	emit_string(json, "ring", hitch->job ? model->jobs->rings[hitch->job->ring].name : NULL);
	EMIT_IF(hitch->pass != MODEL_NONE, emit_u64, json, "pass", hitch->pass);
	EMIT_IF(shader != MODEL_NONE, emit_u64, json, "shader", shader);
	emit_string(json, "other", other_name(summary));
	emit_u64(json, "evicted_bytes", hitch->evicted_bytes);
	emit_u64(json, "restored_bytes", hitch->restored_bytes);
	emit_thread(json, "thread", hitch->thread);
	emit_string(json, "thread_state", thread_state_name(hitch->state));
	emit_thread(json, "busy_thread", hitch->busy_thread);
	emit_string(json, "span", hitch->mark ? hitch->mark->name : NULL);
	emit_string(json, "message", hitch_why(summary).text);
	emit_end(json);
}

static void emit_watch(struct emitter *json, const struct model *model) {
	struct model_span kept, traced;

	if (!watch_span(model, &kept)) {
		emit_null(json, "watch");
		return;
	}

	const struct result_watch *watch = &model->capture_result->watch;
	emit_object(json, "watch");
	emit_span(json, model, kept);
	emit_row(json, "trigger");
	emit_string(json, "kind", watch->trigger.kind);
	emit_span(json, model,
		  result_model_span(model, watch->trigger.start_ns, watch->trigger.end_ns));
	EMIT_IF(watch->trigger.limit_ns.known, emit_u64, json, "limit_ns",
		watch->trigger.limit_ns.value);
	emit_string(json, "reason", watch->trigger.reason);
	emit_end(json);
	emit_double(json, "traced_share",
		    traced_span(model, &traced) ? span_share(traced, kept) : 0);
	emit_array(json, "blind");
	FOREACH_ARRAY (blind, watch->blind.items, watch->blind.count) {
		emit_row(json, NULL);
		emit_span(json, model, result_model_span(model, blind->start_ns, blind->end_ns));
		emit_string(json, "cause", blind->cause);
		emit_end(json);
	}
	emit_end(json);
	emit_end(json);
}

int watch_emit(struct emitter *json, const struct summary *summary) {
	_cleanup_(marked_spans_done) struct marked_spans marked = {0};

	if (marked_spans_init(&marked, summary->selection) < 0)
		return -ENOMEM;
	emit_hitch(json, summary);
	emit_watch(json, summary->model);

	emit_array(json, "spans");
	FOREACH_ARRAY (span, marked.spans, marked.n_spans) {
		emit_row(json, NULL);
		emit_string(json, "name", span->mark->name);
		emit_span(json, summary->model, span->span);
		emit_time(json, summary->model, "gpu", span->gpu_ns);
		emit_u64(json, "tid", span->mark->tid.value);
		emit_u64(json, "depth", span->mark->depth.value);
		emit_bool(json, "unfinished", !span->mark->end_ns.known);
		emit_end(json);
	}
	emit_end(json);
	return 0;
}
