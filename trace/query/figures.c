/* SPDX-License-Identifier: MIT */
#include <stdio.h>

#include "common/util/text.h"
#include "trace/query/figures.h"

#define UNKNOWN ((struct figure_value){0})
#define NUMBER_IF(condition, value) ((condition) ? number(value) : UNKNOWN)
#define MODEL (row->summary->model)

static struct figure_value number(uint64_t value) {
	return (struct figure_value){true, .number = value};
}

/* MODEL_NONE and RGP_UNKNOWN are the same. */
static struct figure_value number32(uint32_t value) {
	return NUMBER_IF(value != RGP_UNKNOWN, value);
}

static struct figure_value real(double value) {
	return (struct figure_value){isfinite(value), .real = value};
}

static struct figure_value text(const char *value) {
	return (struct figure_value){value != NULL, .text = value};
}

static struct figure_value usual_if(bool usual, struct figure_value value) {
	value.usual = usual;
	return value;
}

static struct figure_value at_least_if(bool at_least, struct figure_value value) {
	value.at_least = at_least;
	return value;
}

static struct figure_value unless_zero(uint64_t value) {
	return usual_if(value == 0, number(value));
}

static struct figure_value title(struct figure_row *row, struct shader_title value) {
	row->buffer = value;
	return text(*value.text ? row->buffer.text : NULL);
}

/* For what the launches of one shader can differ in. */
static struct figure_value resource(const struct figure_row *row, struct figure_value value) {
	value.varies = !value.known && row->group && row->group->varies;
	return value;
}

#define SIZE(known, of) ((struct figure_value){known, .size = {(of)[0], (of)[1], (of)[2]}})
#define TEXTF(...)                                                                                 \
	((void)snprintf(row->buffer.text, sizeof(row->buffer.text), __VA_ARGS__),                  \
	 text(row->buffer.text))

static double cost(const struct figure_row *row) {
	if (row->group)
		return row->group->cost_ns;
	return (row->event ? row->summary->costs : row->summary->frames.pass_costs)[row->index];
}

static double resident_waves(const struct figure_row *row) {
	return row->event ? summary_event_occupancy(row->summary, row->index)
			  : group_occupancy(row->group);
}

static struct model_process process(const struct figure_row *row) {
	return row->event->process != MODEL_NONE ? MODEL->processes[row->event->process]
						 : (struct model_process){0};
}

static double key_counter(const struct figure_row *row, enum key_counter key) {
	return figure_counter(row, row->summary->counters[key]);
}

static uint64_t time_in_window(const struct figure_row *row) {
	return filter_cut(&row->summary->selection->filter, SPAN_OF(row->event)).duration_ns;
}

static bool is_cut(const struct figure_row *row) {
	return filter_cuts(&row->summary->selection->filter, SPAN_OF(row->event));
}

static struct figure_value get_spread(const struct figure_row *row, uint64_t duration_ns) {
	const struct group *group = row->group;

	return at_least_if(group->n_whole == 0 && group->n_unfinished > 0,
			   NUMBER_IF(group->n_events > 0, duration_ns));
}

static struct figure_value get_remarks(struct figure_row *row) {
	struct shader_title list = {""};

	if (row->event && is_cut(row))
		title_append(&list, "cut");
	if (row->event ? row->event->lossy : row->group->sound_busy_ns < row->group->busy_ns)
		title_append(&list, "lossy");
	return usual_if(!*list.text, title(row, list));
}

static struct figure_value get_stages(struct figure_row *row) {
	struct figure_value value = title(row, event_stages(MODEL, row->event));

	return usual_if(streq(row->buffer.text, event_title(MODEL, row->event).text), value);
}

static struct figure_value get_purposes(struct figure_row *row) {
	struct figure_value value = title(row, group_purposes(MODEL, row->group));

	return usual_if(!value.known, value);
}

static struct figure_value get_share(struct figure_row *row) {
	if (row->event && !selection_has_event(row->summary->selection, row->index))
		return UNKNOWN;
	return real(summary_share(row->summary, cost(row)));
}

/* The highest dimension in which either size exceeds 1. */
static struct figure_value get_work_dim(struct figure_row *row) {
	const struct model_event *event = row->event;
	unsigned dimensions = 1;

	for (unsigned i = 1; i < 3; i++)
		if (event->local_size[i] > 1 || event->num_groups[i] > 1)
			dimensions = i + 1;
	return NUMBER_IF(event->has_local_size && event->has_num_groups, dimensions);
}

/* With a target, every event is its own. */
static struct figure_value get_process_title(struct figure_row *row) {
	struct model_process owner = process(row);

	if (MODEL->target != MODEL_NONE)
		return UNKNOWN;
	return owner.pid != 0 ? TEXTF("%s %u", owner.name ?: "pid", owner.pid) : text(owner.name);
}

static struct figure_value get_shader_title(struct figure_row *row) {
	if (row->event && row->event->shader == MODEL_NONE)
		return UNKNOWN;
	return title(row, shader_title(row->shader));
}

static struct figure_value get_limit(struct figure_row *row) {
	double percent = occupancy_limit(row->shader) * 100;

	if (!isfinite(percent))
		return resource(row, UNKNOWN);
	if (row->shader->limiter == MODEL_LIMITER_SLOTS)
		return text("100%");

	struct figure_value value = TEXTF("%.*f%% %s", fmod(percent, 1) > 0, percent,
					  limiter_words(row->shader->limiter));
	value.notable = true;
	return value;
}

static double mean_total(const struct figure_row *row, enum key_counter key) {
	if (row->event)
		return key_counter(row, key);
	return events_counter_mean(row->summary->selection, row->group->events,
				   row->group->n_events, row->summary->counters[key]);
}

static const struct frame_tally *tally(const struct figure_row *row) {
	return &row->summary->frames.tallies[row->index];
}

static struct figure_value time_or_unknown(uint64_t time) {
	return NUMBER_IF(time != MODEL_NO_TIME, time);
}

static struct figure_value get_gap(const struct figure_row *row, enum job_gap_cause cause) {
	return NUMBER_IF(row->summary->frames.has_gaps && row->frame->duration_ns != MODEL_NO_TIME,
			 tally(row)->gap_ns[cause]);
}

static struct figure_value get_frame_remarks(struct figure_row *row) {
	const struct frame_summary *frames = &row->summary->frames;
	struct shader_title list = {""};

	if (!row->frame->whole)
		title_append(&list, "cut");
	if (row->frame->disturbed)
		title_append(&list, "disturbed");
	if (row->frame->lossy)
		title_append(&list, "lossy");
	if (row->index == frames->typical && frames->n_measured > 1)
		title_append(&list, "typical");
	FOREACH_ARRAY (outlier, frames->outliers, frames->n_outliers)
		if (outlier->frame == row->index)
			title_append(&list, "stands out");
	return usual_if(!*list.text, title(row, list));
}

static const struct render_targets *targets(const struct figure_row *row) {
	static const struct render_targets none;

	return row->pass->targets != MODEL_NONE ? &MODEL->targets[row->pass->targets] : &none;
}

static const struct model_event *main_event(const struct figure_row *row) {
	return &MODEL->events[row->pass->main_event];
}

/* For what the pass's title may have said already. */
static struct figure_value beside_title(struct figure_row *row, struct shader_title value) {
	return usual_if(!*value.text || startswith(pass_title(MODEL, row->pass).text, value.text),
			title(row, value));
}

static struct figure_value get_depth_format(struct figure_row *row) {
	struct format_name name = depth_format_name(&targets(row)->formats);

	return *name.text ? TEXTF("%s", name.text) : UNKNOWN;
}

#define IN_EVENTS                                                                                  \
	(1 << EVENT_TEXT | 1 << EVENT_JSON | 1 << EVENT_CSV | 1 << EVENT_TIMELINE | 1 << EVENT_PAGE)

/* A row has a name for the lists below, the key, the unit, the heading and how to get the value. A
 * new figure for events is one row that ends in IN_EVENTS. */
/* clang-format off */
#define FIGURES(X) \
	X(INDEX, "index", UNIT_COUNT, "Index", number(row->index)) \
	X(EVENT, "event", UNIT_COUNT, "Event", number(row->index)) \
	X(NAME, "name", UNIT_NAME, "Name", text(row->event ? row->event->name : row->group->name)) \
	X(KIND, "kind", UNIT_WORD, "Kind", text(event_kind_name(row->event))) \
	X(START, "start", UNIT_MOMENT, "Start", number(row->event->start_ns)) \
	X(DURATION, "duration", UNIT_DURATION, "Duration", \
	  at_least_if(row->event->unfinished, number(row->event->duration_ns))) \
	X(IN_WINDOW, "in_window", UNIT_DURATION, "In window", \
	  usual_if(!is_cut(row), number(time_in_window(row)))) \
	X(STALLED, "stalled", UNIT_DURATION, "Stalled", unless_zero(row->event->stalled_ns), \
	  IN_EVENTS) \
	X(NUM_GROUPS, "num_groups", UNIT_SIZE, "Workgroups", \
	  SIZE(row->event->has_num_groups, row->event->num_groups), .short_heading = "Groups") \
	X(LOCAL_SIZE, "local_size", UNIT_SIZE, "Workgroup size", \
	  SIZE(row->event->has_local_size, row->event->local_size), .short_heading = "Threads") \
	X(WORK_DIM, "work_dim", UNIT_COUNT, "Dimensions", get_work_dim(row)) \
	X(INDIRECT, "indirect", UNIT_BOOL, "indirect", \
	  NUMBER_IF(row->event->has_indirect, row->event->indirect)) \
	X(STAGES, "shaders", UNIT_STAGES, "Stages", \
	  ((struct figure_value){true, .stages = row->event->shaders})) \
	X(STAGE_TITLES, "stages", UNIT_NAME, "Shaders", get_stages(row)) \
	X(QUEUE, "queue", UNIT_NAME, "Queue", text(MODEL->queues[row->event->queue].name)) \
	X(COMMAND_BUFFER, "command_buffer", UNIT_COUNT, "Command buffer", \
	  number32(row->event->command_buffer)) \
	X(LABEL, "label", UNIT_LABEL, "Label", number32(row->event->label)) \
	X(PIPELINE, "pipeline", UNIT_HEX, "Pipeline", NUMBER_IF(row->event->pipeline != MODEL_NONE, \
	  MODEL->pipelines[row->event->pipeline].api_hash)) \
	X(PROCESS, "process", UNIT_NAME, "Process", text(process(row).name)) \
	X(PROCESS_TITLE, "process", UNIT_NAME, "Process", get_process_title(row)) \
	X(PID, "pid", UNIT_COUNT, "PID", NUMBER_IF(process(row).pid != 0, process(row).pid)) \
	X(INFERRED, "inferred", UNIT_FLAG, "inferred from register writes", \
	  number(row->event->inferred)) \
	X(DISTURBED, "disturbed", UNIT_FLAG, "disturbed by the capture", \
	  number(row->event->disturbed)) \
	X(UNFINISHED, "unfinished", UNIT_FLAG, "still running when the trace ended", \
	  number(row->event->unfinished)) \
	X(CUT, "cut", UNIT_FLAG, "cut by the window", number(is_cut(row))) \
	X(LOSSY, "lossy", UNIT_FLAG, "packets were lost", number(row->event->lossy)) \
	X(EVENT_FRAME, "frame", UNIT_COUNT, "Frame", number32(row->event->frame), IN_EVENTS) \
	X(EVENT_PASS, "pass", UNIT_COUNT, "Pass", number32(row->event->pass), \
	  1 << EVENT_JSON | 1 << EVENT_CSV) \
	X(EVENT_PURPOSE, "purpose", UNIT_WORD, "Purpose", text(purpose_name(row->event->purpose)), \
	  1 << EVENT_JSON | 1 << EVENT_CSV | 1 << EVENT_TIMELINE) \
	X(ROLLS_CONTEXT, "context_roll", UNIT_FLAG, "rolls the context", NUMBER_IF( \
	  MODEL->has_context_rolls && row->event->kind == MODEL_EVENT_DRAW, row->event->rolls_context), \
	  IN_EVENTS & ~(1 << EVENT_TEXT)) \
	\
	/* Of a frame. */ \
	X(FRAME, "frame", UNIT_COUNT, "Frame", number(row->index)) \
	X(FRAME_NUMBER, "number", UNIT_COUNT, "Number", time_or_unknown(row->frame->number)) \
	X(FRAME_START, "start", UNIT_MOMENT, "Start", number(row->frame->start_ns)) \
	X(FRAME_DURATION, "duration", UNIT_DURATION, "Duration", \
	  time_or_unknown(row->frame->duration_ns)) \
	X(FRAME_GPU, "gpu", UNIT_DURATION, "GPU", \
	  at_least_if(!row->frame->whole, number(row->frame->gpu_ns))) \
	X(FRAME_STALLED, "stalled", UNIT_DURATION, "Stalled", unless_zero(row->frame->stalled_ns)) \
	X(FRAME_EVENTS, "events", UNIT_COUNT, "Events", NUMBER_IF(row->frame->traced, row->frame->n_events)) \
	X(FRAME_PASSES, "passes", UNIT_COUNT, "Passes", NUMBER_IF(row->frame->traced, tally(row)->n_passes)) \
	X(FRAME_ROLLS, "context_rolls", UNIT_COUNT, "Rolls", \
	  NUMBER_IF(MODEL->has_context_rolls && row->frame->traced, tally(row)->context_rolls)) \
	X(FRAME_UNSUBMITTED, "nothing_submitted", UNIT_DURATION, "No submit", \
	  get_gap(row, JOB_GAP_NOTHING_SUBMITTED)) \
	X(FRAME_WAITING, "waiting", UNIT_DURATION, "Waiting", get_gap(row, JOB_GAP_WAITING)) \
	X(FRAME_OTHERS, "another_process", UNIT_DURATION, "Others", \
	  usual_if(tally(row)->other_ns == 0, get_gap(row, JOB_GAP_OTHER_PROCESS))) \
	X(FRAME_WHOLE, "whole", UNIT_BOOL, "whole", number(row->frame->whole)) \
	X(FRAME_DISTURBED, "disturbed", UNIT_FLAG, "disturbed", number(row->frame->disturbed)) \
	X(FRAME_LOSSY, "lossy", UNIT_FLAG, "lossy", number(row->frame->lossy)) \
	X(FRAME_REMARKS, "remarks", UNIT_WORD, "Note", get_frame_remarks(row)) \
	\
	/* Of a pass, or of a group of them. */ \
	X(PASS_TITLE, "name", UNIT_NAME, "Pass", title(row, pass_title(MODEL, row->pass))) \
	X(PASS_KIND, "kind", UNIT_WORD, "Kind", text(pass_kind_name(MODEL, row->pass))) \
	X(PASS_FRAME, "frame", UNIT_COUNT, "Frame", number32(row->pass->frame)) \
	X(PASS_ROLE, "role", UNIT_COUNT, "Role", number(row->pass->role)) \
	X(PASS_START, "start", UNIT_MOMENT, "Start", number(row->pass->start_ns)) \
	X(PASS_DURATION, "duration", UNIT_DURATION, "Duration", number(row->pass->duration_ns)) \
	X(PASS_SHARE, "share", UNIT_SHARE, "Share", \
	  real(ratio(cost(row), row->summary->frames.tallies[row->pass->frame].cost_ns))) \
	X(PASS_EVENTS, "events", UNIT_COUNT, "Events", number(row->pass->n_events)) \
	X(PASS_TARGETS, "targets", UNIT_NAME, "Targets", \
	  beside_title(row, pass_targets(MODEL, row->pass))) \
	X(PASS_SHADER, "shader", UNIT_NAME, "Shader", main_event(row)->shader == MODEL_NONE ? UNKNOWN : \
	  beside_title(row, shader_title(row->shader))) \
	X(PASS_WIDTH, "width", UNIT_COUNT, "Width", NUMBER_IF(targets(row)->width, targets(row)->width)) \
	X(PASS_HEIGHT, "height", UNIT_COUNT, "Height", \
	  NUMBER_IF(targets(row)->height, targets(row)->height)) \
	X(PASS_SAMPLES, "samples", UNIT_COUNT, "Samples", \
	  NUMBER_IF(targets(row)->formats.samples, targets(row)->formats.samples)) \
	X(PASS_COLORS, "color_formats", UNIT_WORD, "Colour", \
	  title(row, color_formats_title(&targets(row)->formats))) \
	X(PASS_DEPTH, "depth_format", UNIT_WORD, "Depth", get_depth_format(row)) \
	X(PASS_ROLLS, "context_rolls", UNIT_COUNT, "Rolls", usual_if(row->pass->context_rolls == 0, \
	  NUMBER_IF(MODEL->has_context_rolls, row->pass->context_rolls))) \
	X(PASS_CLEARS, "clears", UNIT_COUNT, "Clears", unless_zero(row->pass->clears)) \
	X(PASS_LABEL, "label", UNIT_LABEL, "Label", number32(row->pass->label)) \
	X(PASS_QUEUE, "queue", UNIT_NAME, "Queue", \
	  usual_if(main_event(row)->queue == 0, text(MODEL->queues[main_event(row)->queue].name))) \
	X(PASS_COUNT, "passes", UNIT_COUNT, "Times", number(row->group->n_passes)) \
	X(PASS_EACH, "each", UNIT_DURATION, "Each", \
	  number((uint64_t)llround(cost(row) / row->group->n_passes))) \
	\
	/* Of an event or a group. */ \
	X(WAVES, "waves", UNIT_COUNT, "Waves", \
	  number(row->event ? row->event->waves : row->group->waves)) \
	X(COST, "cost", UNIT_DURATION, "Cost", number((uint64_t)llround(cost(row)))) \
	X(SHARE, "share", UNIT_SHARE, "Share", get_share(row)) \
	X(RESIDENT, "resident_waves", UNIT_WAVES, "Resident waves", real(resident_waves(row))) \
	X(OCCUPANCY, "occupancy", UNIT_RATIO, "Occupancy", \
	  real(occupancy_share(MODEL, resident_waves(row)))) \
	X(OCCUPANCY_PERCENT, "occupancy_percent", UNIT_PERCENT, "Occupancy", \
	  real(100 * occupancy_share(MODEL, resident_waves(row)))) \
	X(OCCUPANCY_IN_WAVES, "resident_waves", UNIT_WAVES, "Occupancy", \
	  real(MODEL->gpu.wave_slots == 0 ? resident_waves(row) : NAN)) \
	X(L0, "l0_hit_rate", UNIT_PERCENT, "L0", real(key_counter(row, KEY_L0_HITS))) \
	X(L2, "l2_hit_rate", UNIT_PERCENT, "L2", real(key_counter(row, KEY_L2_HITS))) \
	X(TRAFFIC, "bytes_per_event", UNIT_MEAN_BYTES, "Bytes", \
	  real(mean_total(row, KEY_READ) + mean_total(row, KEY_WRITTEN))) \
	X(REMARKS, "remarks", UNIT_WORD, "Note", get_remarks(row)) \
	X(COUNTERS, "counters", UNIT_COUNTERS, "Counters", number(0)) \
	\
	/* Of a group. */ \
	X(EVENTS, "events", UNIT_COUNT, "Events", number(row->group->n_events)) \
	X(WHOLE_EVENTS, "whole_events", UNIT_COUNT, "Whole events", number(row->group->n_whole)) \
	X(DEPTH, "depth", UNIT_COUNT, "Depth", number(row->group->depth)) \
	X(SHADER_INDEX, "shader", UNIT_COUNT, "Shader", number32(row->group->shader)) \
	X(TOTAL, "total", UNIT_DURATION, "Total", number(row->group->total_ns)) \
	X(SHORTEST, "min", UNIT_DURATION, "Shortest", get_spread(row, row->group->min_ns)) \
	X(MEDIAN, "median", UNIT_DURATION, "Median", get_spread(row, row->group->median_ns)) \
	X(LONGEST, "max", UNIT_DURATION, "Longest", get_spread(row, row->group->max_ns)) \
	X(BUSY, "busy", UNIT_DURATION, "Busy", number(row->group->busy_ns)) \
	X(SPAN, "span", UNIT_DURATION, "Span", NUMBER_IF(row->group->span_ns, row->group->span_ns)) \
	X(IDLE, "idle", UNIT_DURATION, "Idle", \
	  usual_if(row->group->idle_ns == 0, NUMBER_IF(row->group->span_ns, row->group->idle_ns))) \
	X(PURPOSES, "purposes", UNIT_NAME, "For", get_purposes(row)) \
	\
	/* Of a shader, or of the one that stands for an event or a group. */ \
	X(SHADER_ID, "shader_id", UNIT_HEX, "Shader id", NUMBER_IF(row->shader->id, row->shader->id)) \
	X(SHADER_TITLE, "shader", UNIT_NAME, "Shader", get_shader_title(row)) \
	X(SHADER_NAME, "shader", UNIT_NAME, "Shader", text(row->shader->name)) \
	X(OWN_NAME, "name", UNIT_NAME, "Name", text(row->shader->name)) \
	X(STAGE, "stage", UNIT_WORD, "Stage", text(rgp_stage_name(row->shader->stage))) \
	X(API_STAGE, "api_stage", UNIT_WORD, "API stage", text(row->shader->api_stage)) \
	X(ADDRESS, "address", UNIT_HEX, "Address", \
	  NUMBER_IF(row->shader->has_address, row->shader->address)) \
	X(CODE_BYTES, "code_bytes", UNIT_BYTES, "Code", \
	  NUMBER_IF(row->shader->code, row->shader->code->size)) \
	X(WAVE_SIZE, "wave_size", UNIT_COUNT, "Wave size", number32(row->shader->resources.wave_size)) \
	X(VGPRS, "vgprs", UNIT_COUNT, "VGPRs", number32(row->shader->resources.vgprs)) \
	X(SGPRS, "sgprs", UNIT_COUNT, "SGPRs", number32(row->shader->resources.sgprs)) \
	X(LDS, "lds_bytes", UNIT_BYTES, "LDS", \
	  resource(row, number32(row->shader->resources.lds_bytes))) \
	X(SCRATCH, "scratch_bytes", UNIT_BYTES, "Scratch", \
	  number32(row->shader->resources.scratch_bytes)) \
	X(WAVES_PER_SIMD, "waves_per_simd", UNIT_COUNT, "Waves per SIMD", \
	  NUMBER_IF(row->shader->limiter, row->shader->waves_per_simd)) \
	X(SLOTS_PER_SIMD, "max_waves_per_simd", UNIT_COUNT, "Slots per SIMD", \
	  NUMBER_IF(row->shader->limiter, row->shader->max_waves_per_simd)) \
	X(LIMIT_SHARE, "occupancy_limit", UNIT_SHARE, "Limit", real(occupancy_limit(row->shader))) \
	X(LIMITER, "limiter", UNIT_WORD, "Limiter", text(model_limiter_name(row->shader->limiter))) \
	X(LIMIT, "limit", UNIT_WORD, "Limit", get_limit(row))

#define AS_NAME(name, ...) name,
#define AS_GETTER(name, key, unit, heading, value, ...) \
	static struct figure_value get_##name(struct figure_row *row) { return value; }
#define AS_ROW(name, key, unit, heading, value, ...) \
	[name] = {key, unit, heading, get_##name, __VA_ARGS__},

/* In a list, MORE is the place of the figures whose rows ask for that list. */
enum { END, MORE, FIGURES(AS_NAME) };
FIGURES(AS_GETTER)
static const struct figure figures[] = {FIGURES(AS_ROW)};

#define GROUP_TEXT SHARE, COST, EVENTS, MEDIAN, OCCUPANCY, OCCUPANCY_IN_WAVES
#define GROUP_JSON \
	EVENTS, WHOLE_EVENTS, WAVES, COST, SHARE, TOTAL, BUSY, SHORTEST, MEDIAN, LONGEST, RESIDENT, \
	OCCUPANCY, TRAFFIC, MORE, COUNTERS
#define LIMITS WAVES_PER_SIMD, SLOTS_PER_SIMD, LIMIT_SHARE, LIMITER
#define RESOURCES WAVE_SIZE, VGPRS, SGPRS, LDS, SCRATCH, LIMITS

static const uint8_t lists[][MAX_FIGURES / 2] = {
	[EVENT_TEXT] = {STAGE_TITLES, START, DURATION, IN_WINDOW, NUM_GROUPS, LOCAL_SIZE, WAVES,
			OCCUPANCY, OCCUPANCY_IN_WAVES, L0, L2, TRAFFIC, MORE, REMARKS, PROCESS_TITLE,
			LABEL},
	[EVENT_JSON] = {INDEX, NAME, KIND, WAVES, START, DURATION, SHADER_ID, NUM_GROUPS, LOCAL_SIZE,
			INDIRECT, COST, SHARE, RESIDENT, OCCUPANCY, STAGES, QUEUE, COMMAND_BUFFER,
			LABEL, PIPELINE, PROCESS, PID, INFERRED, DISTURBED, UNFINISHED, LOSSY, CUT,
			IN_WINDOW, MORE, COUNTERS},
	[EVENT_CSV] = {INDEX, NAME, KIND, START, DURATION, COST, WAVES, RESIDENT, OCCUPANCY, SHADER_ID,
		       SHADER_TITLE, VGPRS, LDS, NUM_GROUPS, LOCAL_SIZE, QUEUE, PROCESS, INFERRED,
		       DISTURBED, UNFINISHED, LABEL, STAGE_TITLES, LOSSY, CUT, IN_WINDOW, MORE,
		       COUNTERS},
	[EVENT_TIMELINE] = {EVENT, LABEL, INFERRED, INDIRECT, WORK_DIM, LOCAL_SIZE, NUM_GROUPS,
			    SHADER_ID, SHADER_NAME, STAGE_TITLES, VGPRS, LDS, WAVE_SIZE, LIMITER, WAVES,
			    RESIDENT, OCCUPANCY_PERCENT, COUNTERS, DISTURBED, UNFINISHED, LOSSY, MORE},
	[EVENT_PAGE] = {IN_WINDOW, NUM_GROUPS, LOCAL_SIZE, WAVES, OCCUPANCY, COST, INDIRECT, INFERRED,
			DISTURBED, UNFINISHED, LOSSY, CUT, MORE},
	[SHADER_GROUP_TEXT] = {GROUP_TEXT, LIMIT, VGPRS, LDS, L0, L2, TRAFFIC, MORE, REMARKS, PURPOSES},
	[SHADER_GROUP_JSON] = {NAME, SHADER_INDEX, SHADER_ID, VGPRS, LDS, LIMIT_SHARE, LIMITER,
			       GROUP_JSON},
	[SHADER_GROUP_PAGE] = {SHADER_INDEX, EVENTS, COST, SHARE, MEDIAN, WAVES, OCCUPANCY, RESOURCES,
			       MORE},
	[LABEL_GROUP_TEXT] = {GROUP_TEXT, SPAN, IDLE, L0, L2, TRAFFIC, MORE, REMARKS},
	[LABEL_GROUP_JSON] = {NAME, DEPTH, SPAN, IDLE, GROUP_JSON},
	[SHADER_TEXT] = {LIMIT, WAVE_SIZE, VGPRS, LDS, SCRATCH, MORE},
	[SHADER_JSON] = {SHADER_ID, OWN_NAME, STAGE, API_STAGE, ADDRESS, CODE_BYTES, RESOURCES, MORE},
	[SHADER_DIFF] = {SHADER_ID, VGPRS, SGPRS, LDS, SCRATCH, WAVE_SIZE, WAVES_PER_SIMD, LIMIT_SHARE,
			 LIMITER, MORE},
	[SHADER_PAGE] = {STAGE, SHADER_ID, ADDRESS, RESOURCES, MORE},
	[FRAME_TEXT] = {FRAME, FRAME_NUMBER, FRAME_START, FRAME_DURATION, FRAME_GPU, FRAME_STALLED, FRAME_UNSUBMITTED,
			FRAME_WAITING, FRAME_OTHERS, FRAME_EVENTS, FRAME_PASSES, FRAME_ROLLS, MORE,
			FRAME_REMARKS},
	[FRAME_DATA] = {INDEX, FRAME_START, FRAME_DURATION, FRAME_GPU, FRAME_EVENTS, FRAME_WHOLE,
			FRAME_PASSES, FRAME_ROLLS, FRAME_STALLED, FRAME_UNSUBMITTED, FRAME_WAITING,
			FRAME_OTHERS, FRAME_DISTURBED, FRAME_LOSSY, FRAME_NUMBER, MORE},
	[PASS_TEXT] = {PASS_TITLE, PASS_TARGETS, PASS_SHARE, COST, PASS_START, PASS_DURATION,
		       PASS_EVENTS, PASS_ROLLS, MORE, PASS_QUEUE, PASS_SHADER},
	[PASS_DATA] = {INDEX, PASS_FRAME, PASS_TITLE, PASS_KIND, PASS_START, PASS_DURATION, COST,
		       PASS_EVENTS, PASS_WIDTH, PASS_HEIGHT, PASS_SAMPLES, PASS_COLORS, PASS_DEPTH,
		       PASS_ROLLS, PASS_CLEARS, PASS_LABEL, PASS_QUEUE, SHADER_ID, PASS_ROLE, MORE},
	[PASS_GROUP_TEXT] = {PASS_TITLE, PASS_TARGETS, SHARE, COST, PASS_COUNT, PASS_EACH, EVENTS,
			     OCCUPANCY, OCCUPANCY_IN_WAVES, L0, L2, MORE, REMARKS, PASS_QUEUE, PASS_SHADER},
};
/* clang-format on */

void figure_list_init(struct figure_list *list, enum figure_list_id id) {
	list->count = 0;
	for (const uint8_t *name = lists[id]; *name != END; name++)
		for (size_t i = MORE + 1; i < ELEMENTSOF(figures); i++)
			if (*name == MORE ? figures[i].lists >> id & 1 : *name == i) {
				assert(list->count < MAX_FIGURES);
				list->items[list->count++] = figures[i];
			}
}

void figure_row_of_shader(struct figure_row *row, const struct model_shader *shader) {
	row->summary = NULL;
	row->event = NULL;
	row->group = NULL;
	row->frame = NULL;
	row->pass = NULL;
	row->shader = shader ?: shader_or_none(NULL, MODEL_NONE);
}

void figure_row_of_event(struct figure_row *row, const struct summary *summary, uint32_t index) {
	const struct model_event *event = &summary->model->events[index];

	figure_row_of_shader(row, shader_or_none(summary->model, event->shader));
	row->summary = summary;
	row->event = event;
	row->index = index;
}

void figure_row_of_frame(struct figure_row *row, const struct summary *summary, uint32_t index) {
	figure_row_of_shader(row, NULL);
	row->summary = summary;
	row->frame = &summary->model->frames[index];
	row->index = index;
}

void figure_row_of_pass(struct figure_row *row, const struct summary *summary, uint32_t index) {
	const struct model *model = summary->model;
	const struct model_pass *pass = &model->passes[index];

	figure_row_of_shader(row, shader_or_none(model, model->events[pass->main_event].shader));
	row->summary = summary;
	row->pass = pass;
	row->index = index;
}

void figure_row_of_group(struct figure_row *row, const struct summary *summary,
			 const struct group *group) {
	if (group->n_passes > 0)
		figure_row_of_pass(row, summary, group->pass);
	else
		figure_row_of_shader(row, &group->common);
	row->summary = summary;
	row->group = group;
}

double figure_counter(const struct figure_row *row, const struct model_counter *counter) {
	return events_counter(row->summary->selection,
			      row->event ? &row->index : row->group->events,
			      row->event ? 1 : row->group->n_events, counter);
}
