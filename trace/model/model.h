/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/verdict.h"
#include "trace/tokens/launch.h"
#include "trace/tokens/marker.h"
#include "trace/tokens/summary.h"
#include "trace/tokens/targets.h"

/* All that is known about one input, on one clock. Everything is read-only for its users, and the
 * same however many threads built it. Text is sanitized.
 *
 * Times are nanoseconds from the earliest moment in the input, unless the clock's basis is
 * MODEL_CLOCK_CYCLES. What is not known is MODEL_NO_TIME, MODEL_NONE for an index, RGP_UNKNOWN for
 * a resource, NAN for a double, and NULL for a pointer. */

#define MODEL_NO_TIME UINT64_MAX
#define MODEL_NONE UINT32_MAX

enum model_source {
	MODEL_CAPTURE, /* .rgp, in either container */
	MODEL_STREAM,  /* raw tokens, as in a folder of rocprofv3's */
	MODEL_JOBS,    /* a kernel job trace */
};

enum model_clock_basis {
	/* No clock at all. Every time in the model is in shader cycles; ns are unknown. */
	MODEL_CLOCK_CYCLES,
	/* Cycles divided by the one shader clock that the file states. Engines may be offset. */
	MODEL_CLOCK_NOMINAL,
	/* Samples of the GPU's constant-rate clock, or the kernel's timestamps. */
	MODEL_CLOCK_MEASURED,
};

struct model_clock {
	enum model_clock_basis basis;
	/* One sentence on what the times rest on. */
	const char *description;
	/* Waves are on the same clock as counters, queue events and jobs. If not, they are only
	 * taken to begin together, and nothing is attributed from one to the other. */
	bool aligned;
	/* A model time plus this is CLOCK_MONOTONIC; for a job trace, that trace's clock. */
	bool has_monotonic;
	int64_t monotonic_offset_ns;
	/* CLOCK_BOOTTIME less CLOCK_MONOTONIC. */
	bool has_boottime;
	int64_t boottime_offset_ns;
	/* The mean over the trace; 0 if unknown. */
	uint64_t shader_hz;
};

/* "cycles", "nominal" or "measured". */
const char *model_clock_name(enum model_clock_basis basis);

struct model_gpu {
	/* NULL if unknown, or if the container describes another generation than its streams. */
	const char *name;
	enum gfx_level level;
	/* Wave slots in all traced engines together; 0 if unknown. */
	uint32_t wave_slots;
	/* What the container says of the chip, if it is present and believed. */
	const struct rgp_asic *asic;
};

struct model_engine {
	/* Its number, which a file may give to several engines. */
	uint32_t se;
	/* How many waves it holds at most; 0 if unknown, or if it is fused off. */
	uint32_t wave_slots;
	/* When its stream ends. */
	uint64_t end_ns;
	/* The CU or WGP whose instructions were traced; -1 if unknown. */
	int unit;
	struct token_stream stream;
	struct stream_summary summary;
	/* Waves whose start or end lies outside the trace. Those without a start are not counted as
	 * waves. */
	uint64_t ends_without_start, starts_without_end;

	/* Its cycles as model times, in straight pieces: see model_engine_time(). */
	struct clock_point *clock;
	size_t n_clock_points;
	/* By the number of a launch in its stream: see model_engine_event(). */
	uint32_t *event_of_launch;
	size_t n_launches;
};

enum model_event_kind {
	MODEL_EVENT_DRAW,
	MODEL_EVENT_DISPATCH,
	/* A marked command that launched nothing, such as a copy by DMA. */
	MODEL_EVENT_OTHER,
};

struct model_event {
	/* The API call, as in "vkCmdDispatch"; a kernel's name; or else "draw" or "dispatch". */
	const char *name;
	/* Indices of its shaders by enum rgp_stage, each possibly MODEL_NONE. Never NULL. */
	const uint32_t *shaders;
	/* From its first wave's start to its last wave's end. Without waves: when it was issued,
	 * and a duration of 0. */
	uint64_t start_ns, duration_ns;
	/* The lifetimes of its waves, added up. */
	uint64_t wave_ns;
	uint64_t waves;
	/* How much of its duration lies in the model's stalls. */
	uint64_t stalled_ns;
	/* The shader that stands for it: the compute shader, else the last stage's. */
	uint32_t shader;
	/* `queue` is always known. `label` is the innermost. */
	uint32_t queue, command_buffer, label, pipeline, process;
	/* `job` is among the kernel jobs, and only a draw has `targets`. */
	uint32_t frame, pass, job, targets;
	uint32_t num_groups[3];
	uint16_t local_size[3];
	uint8_t kind;    /* enum model_event_kind */
	uint8_t purpose; /* enum purpose */
	/* Of a draw, as in struct draw_state. */
	bool rolls_context : 1, binds_targets : 1;
	/* Since the event before it, the hardware began a command buffer; the driver presented. */
	bool begins_commands : 1, follows_present : 1;
	bool has_num_groups : 1, has_local_size : 1;
	bool has_indirect : 1, indirect : 1;
	/* A draw that was recovered from register writes and not marked by a driver. */
	bool inferred : 1;
	/* It overlaps a disturbed span. */
	bool disturbed : 1;
	/* Some of its waves had not ended when the trace did, so it took longer than it says. */
	bool unfinished : 1;
	/* Packets were lost while it was set up or ran, so its figures may be wrong. */
	bool lossy : 1;
};

enum model_limiter {
	MODEL_LIMITER_UNKNOWN,
	MODEL_LIMITER_SLOTS, /* Nothing but the hardware's wave slots. */
	MODEL_LIMITER_VGPRS,
	MODEL_LIMITER_SGPRS,
	MODEL_LIMITER_LDS,
	MODEL_LIMITER_WORKGROUP,
};

/* "slots", "vgprs", "sgprs", "lds", "workgroup"; NULL if unknown. */
const char *model_limiter_name(enum model_limiter limiter);

/* Code that is launched with several workgroup sizes, amounts of LDS or wave sizes has one of these
 * for each, with the same id and address. */
struct model_shader {
	/* A hash of the code; 0 if the code is not there. */
	uint64_t id;
	const char *name;
	enum rgp_stage stage;
	/* What the API calls it: "vs", "hs", "ds", "gs", "ms", "ts", "ps" or "cs". Where two stages
	 * are merged into one program, it is the later one. */
	const char *api_stage;
	/* Where its waves begin, cut to 48 bits. */
	bool has_address;
	uint64_t address;
	/* The code, its target and its ELF address; NULL if the capture does not have it. */
	const struct rgp_shader *code;
	/* From the code object, or else from the traced registers. */
	struct rgp_resources resources;
	/* The threads of a workgroup; 0 if unknown, and for the graphics stages. */
	uint64_t workgroup_threads;
	/* How many of its waves fit on the fullest SIMD, out of how many, and on a SIMD in the
	 * mean, which is less where workgroups do not divide evenly. All 0 with
	 * MODEL_LIMITER_UNKNOWN. */
	uint32_t waves_per_simd, max_waves_per_simd;
	double mean_waves_per_simd;
	enum model_limiter limiter;
};

struct model_pipeline {
	uint64_t api_hash;
	const char *name;
};

/* A hardware pipe that ran events, or an API queue of the container's queue timings. The two are
 * one entry where they can be matched. */
struct model_queue {
	/* "graphics", "compute 1.0", "dma"; no two are the same. */
	const char *name;
	enum rgp_queue_type type;
};

/* The spans of command buffers and labels cover their events' waves, not just their markers. */
struct model_command_buffer {
	uint32_t id, queue;
	uint64_t start_ns, duration_ns;
};

struct model_label {
	const char *name;
	/* A parent comes before its children. */
	uint32_t parent, depth, queue, command_buffer;
	/* The number of events that were issued before it. */
	uint32_t first_event;
	uint64_t start_ns, duration_ns;
	/* A single mark, which encloses nothing. */
	bool point;
};

/* Whether the program marks a frame with it: it is outermost, and reads "frame" or "Frame 12". */
bool model_label_is_frame(const struct model_label *label);

/* Deeper labels are ignored, and their events belong to the deepest one kept. */
#define MODEL_MAX_LABEL_DEPTH 64

struct model_barrier {
	uint32_t queue, command_buffer, label;
	uint64_t start_ns, duration_ns;
	const char *reason;
	/* The driver's own, not the application's. */
	bool internal;
	/* Its end marker was seen, without which the rest is unknown. */
	bool ended;
	/* Bits for marker_barrier_action_name(). */
	uint32_t actions;
	uint32_t layout_transitions;
};

struct model_queue_event {
	enum rgp_queue_event_type type;
	uint32_t queue;
	uint64_t frame;
	/* On the GPU; either may be MODEL_NO_TIME. */
	uint64_t start_ns, duration_ns;
};

struct model_process {
	/* 0 if unknown. */
	uint32_t pid;
	const char *name;
};

struct model_span {
	uint64_t start_ns, duration_ns;
	/* Only disturbed spans and stalls have one. */
	const char *cause;
};

/* The best first. docs/frames.md describes each. */
enum model_frame_evidence {
	MODEL_FRAMES_NONE,
	MODEL_FRAMES_BY_MARKS,
	MODEL_FRAMES_BY_LABELS,
	MODEL_FRAMES_BY_PRESENTS,
	MODEL_FRAMES_BY_KERNEL_PRESENTS,
	MODEL_FRAMES_BY_COMPOSITOR,
	MODEL_FRAMES_BY_FLIPS,
	MODEL_FRAMES_BY_EVENT_PERIOD,
	MODEL_FRAMES_BY_JOB_PERIOD,
};

/* "event_period" for programs, and "the period of its events" for people. NULL for none. */
const char *model_frame_evidence_name(enum model_frame_evidence evidence);
const char *model_frame_evidence_words(enum model_frame_evidence evidence);

/* A frame of a game, or an iteration of a compute loop. Its work is its events or, in a model that
 * has none and in a watch's, its kernel jobs. */
struct model_frame {
	/* The duration lasts up to the next frame's start, so the last frame has none. */
	uint64_t start_ns, duration_ns;
	/* When its work ends, which can be after the next frame has begun. */
	uint64_t end_ns;
	/* The time in which any of its work ran, and how much of that lies in the model's stalls.
	 */
	uint64_t gpu_ns, stalled_ns;
	/* The number that the program marked it with, or MODEL_NO_TIME. */
	uint64_t number;
	uint32_t n_events;
	/* No end of the window cuts it. */
	bool whole;
	/* Its events are known, which in a watch's file those of most frames are not. */
	bool traced;
	bool disturbed, lossy;
};

/* All of its work, and all the time up to the next frame. */
static inline struct model_span model_frame_span(const struct model_frame *frame) {
	uint64_t work_ns = frame->end_ns - frame->start_ns;

	return (struct model_span){frame->start_ns, frame->duration_ns == MODEL_NO_TIME
							    ? work_ns
							    : MAX(frame->duration_ns, work_ns)};
}

/* A run of draws on the same targets, or a run of dispatches, on one queue and in one frame. */
struct model_pass {
	uint64_t start_ns, duration_ns;
	uint32_t frame, label, targets;
	/* `main_event` is the one whose waves ran longest. */
	uint32_t first_event, main_event, n_events;
	uint32_t context_rolls, clears;
	bool has_several_shaders;
	/* Passes that do the same in different frames have one role. The ordinal counts those of
	 * the same shape that its frame has before it. */
	uint32_t role, ordinal;
	/* Not PURPOSE_NONE only if it has no event of the program's own. */
	enum purpose purpose;
};

#define MODEL_MAX_BINS 4096

/* The mean number of resident waves in all traced engines, over equal bins. */
struct model_occupancy {
	uint64_t start_ns, bin_ns;
	size_t n_bins;
	/* By enum rgp_stage and STAGE_UNKNOWN; NULL for a stage without waves. */
	float *waves[STAGE_SLOTS];
};

struct model_counter {
	const char *name, *description, *group;
	/* "percent", "bytes", "cycles", "items" and so on. */
	const char *unit;
	/* A hardware event as counted, or a figure behind a derived counter. */
	bool raw;
	/* A quotient, so that values over time do not add up. */
	bool ratio;
	/* It stayed 0 throughout. */
	bool unmoved;
	/* Sample i covers the time from sample i - 1 up to times_ns[i]. */
	size_t n_samples;
	const uint64_t *times_ns;
	/* Where the first sample's interval begins. */
	uint64_t start_ns;

	/* The samples and their running totals, which the functions below read. */
	const struct counter_data *data;
};

/* NAN for a ratio over zero. */
double model_counter_sample(const struct model_counter *counter, size_t sample);

/* Zeroed, it is empty. Add the spans of several events to one sum for their value together. */
struct model_counter_sum {
	double numerator, denominator;
	bool covered;
};

/* Adds the samples of a span, those at its edges in proportion. Logarithmic time. Counters are the
 * whole GPU's, so events that overlap see each other's work. */
void model_counter_add(const struct model_counter *counter, uint64_t start_ns, uint64_t duration_ns,
		       struct model_counter_sum *sum);
/* The same for the samples from `first` up to `end`, in linear time. */
void model_counter_add_samples(const struct model_counter *counter, size_t first, size_t end,
			       struct model_counter_sum *sum);
/* The total, or for a ratio the quotient of the totals. NAN if no sample was covered, or if one
 * of a total's is no number. */
double model_counter_value(const struct model_counter *counter,
			   const struct model_counter_sum *sum);
/* Over the whole capture. */
double model_counter_total(const struct model_counter *counter);

struct model {
	enum model_source source;
	uint64_t file_size;
	/* When the input was last written, since 1970; 0 if unknown. */
	uint64_t modified_ns;
	/* Where to look for source files that have moved. The model's user may set it to a list
	 * that ends in NULL. */
	const char *const *source_dirs;
	/* Of a folder or a list of raw streams; otherwise 0. */
	size_t n_stream_files;
	/* Its dispatches have a trace each, and the time between them says nothing. */
	bool traced_apart;
	/* Only with MODEL_CAPTURE. Its `problems` are also among the verdict's faults. */
	struct rgp_capture *capture;
	/* NULL for raw streams without code objects beside them. */
	struct rgp_code *code;
	/* The result that belongs to this capture, or NULL: see result.h. */
	struct result *capture_result;
	/* From it: the clock mode ("peak" and so on), and whether instructions were asked for (1,
	 * 0, or -1 if unknown). */
	const char *clock_mode;
	int instructions_requested;

	/* Its notes also tell of a result file that was not used, and of limits that were reached.
	 */
	struct verdict verdict;
	struct model_gpu gpu;
	struct model_clock clock;
	/* Every time in the model lies between 0 and this. */
	uint64_t duration_ns;

	struct model_engine *engines;
	size_t n_engines;
	bool has_instructions;

	/* In the order in which they were issued, as are the next three. */
	struct model_event *events;
	struct model_command_buffer *command_buffers;
	struct model_label *labels;
	struct model_barrier *barriers;
	size_t n_events, n_command_buffers, n_labels, n_barriers;

	/* What the draws render to. Whether context registers were traced at all. */
	struct render_targets *targets;
	size_t n_targets;
	bool has_context_rolls;

	/* By time. They are those of one process, or of all events if that is MODEL_NONE. */
	struct model_frame *frames;
	size_t n_frames;
	uint32_t frame_process;
	enum model_frame_evidence frame_evidence;
	/* More than the repeating of their content shows where they end. */
	bool frames_are_delimited;

	/* In the order of their first events. */
	struct model_pass *passes;
	size_t n_passes, n_pass_roles;

	/* Waves that match no draw or dispatch, such as those that began before the trace. */
	uint64_t unmatched_waves, unmatched_wave_ns;
	/* Events past the limit on their number, and their waves. They count toward the verdict's
	 * waves, occupancy and busy time, but are not listed. */
	uint64_t unlisted_events, unlisted_waves;

	/* Those that events use, in the order of first use. */
	struct model_shader *shaders;
	struct model_pipeline *pipelines;
	size_t n_shaders, n_pipelines;

	struct model_queue *queues;
	struct model_queue_event *queue_events;
	struct model_process *processes;
	size_t n_queues, n_queue_events, n_processes;
	/* The process that was attached to. */
	uint32_t target;

	struct model_occupancy occupancy;
	/* From the first wave's start to the last one's end; how much of that nothing ran; and
	 * those gaps, by time. */
	struct model_span active;
	uint64_t idle_ns;
	struct model_span *idle;
	/* By time, and not overlapping. */
	struct model_span *disturbed;
	/* Likewise, when any engine was held back. The cause is "trace", for a full trace FIFO, or
	 * "power". There can be millions. */
	struct model_span *stalls;
	/* Likewise, when any engine lost packets. What ran then is not known. */
	struct model_span *lost;
	size_t n_idle, n_disturbed, n_stalls, n_lost;

	/* Derived ones first. */
	struct model_counter *counters;
	size_t n_counters;

	/* Kernel jobs, or NULL. Their times are model times plus clock.monotonic_offset_ns. */
	struct job_trace *jobs;
};

#define MODEL_DEFAULT_MAX_EVENTS 1000000

/* Zeros choose well. */
struct model_options {
	size_t max_events;
	struct scan_tuning tuning;
};

/* Loads a file, a folder or a pipe, "-" being standard input, and goes by its content. Damage is no
 * failure: it lowers the verdict. -EMEDIUMTYPE if it is nothing that we read. Messages do not name
 * the path. `options` may be NULL. */
int model_load(const char *path, const struct model_options *options, struct model **ret,
	       struct error *error);
/* The same for several raw streams. -EXDEV if one is something else. */
int model_load_streams(const char *const *paths, size_t count, const struct model_options *options,
		       struct model **ret, struct error *error);

/* The same for bytes that outlive the model. `result` may be NULL. */
int model_from_memory(const void *data, size_t size, json_object *result,
		      const struct model_options *options, struct model **ret, struct error *error);
/* The same for a capture that is not written yet, which it takes over. */
int model_from_capture(struct rgp_capture **capture, json_object *result, struct model **ret,
		       struct error *error);
/* The same for a result with kernel jobs and no capture, which it takes over. Fails only with
 * -ENOMEM. */
int model_from_jobs(struct result *result, struct model **ret);
void model_free(struct model *model);
DEFINE_CLEANUP(struct model *, model_free)

/* Finds the frames and passes anew, for one of the model's processes. With MODEL_NONE, as on
 * loading, that is the target or else the busiest program. Fails only with -ENOMEM. */
int model_find_frames(struct model *model, uint32_t process);
/* The process with this pid, or else the busiest of this name; MODEL_NONE if there is none. The
 * kernel keeps only the beginning of a long name. */
uint32_t model_find_process(const struct model *model, const char *name_or_pid);
/* The last frame to begin by then, if it lasts until then; otherwise MODEL_NONE. It is found
 * quickly if it is `near` or the one after that, which may be MODEL_NONE. */
uint32_t model_frame_at(const struct model *model, uint64_t time, uint32_t near);

/* A hash of a pass's label, kind and targets that is the same in another capture. */
uint64_t model_pass_shape(const struct model *model, const struct model_pass *pass);
/* Whether only its shaders tell it from others. */
bool model_pass_goes_by_shader(const struct model *model, const struct model_pass *pass);

/* The compute units that an engine has. */
unsigned model_engine_cus(const struct rgp_asic *asic, unsigned engine);

/* A moment in an engine's own cycles as a model time. */
uint64_t model_engine_time(const struct model_engine *engine, uint64_t cycles);

/* The event of the launch with this number in an engine's stream, or MODEL_NONE. */
uint32_t model_engine_event(const struct model_engine *engine, uint64_t launch_number);

/* "frame/shadows/cascade 0", malloc'ed. NULL when out of memory. */
char *model_label_path(const struct model *model, uint32_t label);

/* Gives shaders the name and the source lines that they lack, from the one with the same id in
 * `donor`: its name, or else the label of its first event. Gives the number that gained, or
 * -ENOMEM.
 */
int model_borrow_names(struct model *model, const struct model *donor);

/* The same from a capture, a folder, a code object, Mesa's log of shaders, or lines of ids and
 * names. Those last replace other names. Messages do not name the path. */
int model_borrow_from(struct model *model, const char *path, struct error *error);
int model_borrow_from_memory(struct model *model, const void *data, size_t size,
			     struct error *error);
