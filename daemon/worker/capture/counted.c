/* SPDX-License-Identifier: MIT */
#include "daemon/worker/capture/counted.h"
#include "common/util/text.h"
#include "trace/scan/scan.h"
#include "trace/tokens/launch.h"

/* Its dword address, as the trace has it. */
#define COMPUTE_PERFCOUNT_ENABLE (0xb82c / 4)

/* Among the bits of queues. */
#define GFX_QUEUE 1U

#define BLOCK(id) (UINT64_C(1) << (id))
/* FORCE_EN may make these count whatever the queue says. Reports from hardware disagree. */
#define FORCED_BLOCKS (BLOCK(SPM_SQ) | BLOCK(SPM_SQ_WGP))
#define MEMORY_BLOCKS (BLOCK(SPM_TA) | BLOCK(SPM_TD) | BLOCK(SPM_TCP) | BLOCK(SPM_GL1C))

/* Copies and clears reach L2 without a wave. Requests that no wave explains are taken for missed
 * work from the first share on, or from the second where the trace shows that every dispatch
 * counted. */
#define UNEXPLAINED_SHARE 0.01
#define UNEXPLAINED_SHARE_OF_DRAWS 0.1
/* Fewer requests than this in a sample are no sign of waves. */
#define BUSY_REQUESTS 64
/* The forced blocks count if they moved beside this share of the unexplained requests. */
#define FORCED_SHARE 0.9

static bool block_is_windowed(unsigned block) {
	return block < 64 && (BLOCK(block) & (FORCED_BLOCKS | MEMORY_BLOCKS));
}

/* What a trace shows of the queues' switch. */
struct queues {
	const struct token_format *format;
	struct launch_tracker *tracker;
	/* A bit for each queue. `unsure` have dispatched before any write of the switch. */
	uint32_t dispatched, written, enabled, unsure;
	bool missed;
};

static void follow_dispatch(struct queues *queues, uint32_t queue) {
	queues->dispatched |= queue;
	if (!(queues->written & queue))
		queues->unsure |= queue;
	else if (queues->enabled & queue)
		/* A driver that sets it in this command buffer did so in the one before the trace.
		 */
		queues->unsure &= ~queue;
	else
		queues->missed = true;
}

static int follow_queues(void *userdata, size_t stream, const struct scan_batch *batch) {
	struct queues *queues = userdata;

	for (size_t i = 0; i < batch->count; i++) {
		struct token token = scan_token(queues->format, batch, i);
		const struct launch *launch = launch_tracker_feed(queues->tracker, &token);
		struct token_register write;

		if (launch && launch->kind == LAUNCH_DISPATCH)
			follow_dispatch(queues, 1U << launch->queue);
		if (token.kind != TOKEN_REG || !token_register(queues->format, &token, &write) ||
		    write.address != COMPUTE_PERFCOUNT_ENABLE)
			continue;
		queues->written |= 1U << write.queue;
		queues->enabled = (queues->enabled & ~(1U << write.queue)) | (write.value & 1)
										     << write.queue;
	}
	return 0;
}

/* Every engine logs every launch and register write, so one stream tells all. */
static int read_queues(const struct rgp_stream *stream, struct queues *queues) {
	_cleanup_free_ struct register_set *registers = calloc(1, sizeof(*registers));
	_cleanup_(launch_tracker_freep) struct launch_tracker *tracker = NULL;
	struct token_stream tokens;

	token_stream_init(&tokens, stream->data, stream->size, stream->level);
	if (!tokens.format)
		return 0;
	queues->format = tokens.format;
	queues->tracker = tracker = launch_tracker_new(tokens.format);
	if (!registers || !tracker)
		return -ENOMEM;
	launch_want_registers(tokens.format, registers);
	registers->wanted[COMPUTE_PERFCOUNT_ENABLE] = true;
	registers->wanted[0x8000 | (COMPUTE_PERFCOUNT_ENABLE - REG_COMPUTE_BASE)] = true;

	return scan_streams(&(struct scan_request){&tokens, 1, LAUNCH_KINDS, follow_queues, queues,
						   .consumer_counts_waves = true,
						   .registers = registers},
			    &(struct stream_summary){0});
}

/* What the samples show: L2's requests in all; those in samples in which the memory blocks saw
 * nothing; and of these, those in which the forced blocks saw something. */
struct requests {
	double all, unexplained, forced;
	/* The forced blocks were still silent in the first such sample. */
	bool forced_late;
};

enum {
	MEMORY_MOVED = 1 << 0,
	FORCED_MOVED = 1 << 1,
};

static int count_requests(const struct spm_data *samples, struct requests *ret) {
	size_t count = samples->n_samples;
	_cleanup_free_ uint8_t *moved = calloc(count + 2, 1);
	_cleanup_free_ double *values = calloc(count + 1, sizeof(*values));
	uint64_t blocks = 0;

	if (!moved || !values)
		return -ENOMEM;
	FOREACH_ARRAY (series, samples->series, samples->n_series) {
		uint8_t flag = BLOCK(series->block) & MEMORY_BLOCKS ? MEMORY_MOVED : FORCED_MOVED;

		if (!block_is_windowed(series->block))
			continue;
		blocks |= BLOCK(series->block);
		for (size_t i = 0; i < count; i++)
			moved[i + 1] |= spm_series_value(series, i) > 0 ? flag : 0;
	}
	SPM_FOREACH (id, spm_data_counters(samples))
		if (streq(spm_counter_get(id)->name, "l2_requests"))
			spm_data_combine(samples, id, values);

	uint8_t witness = blocks & MEMORY_BLOCKS ? MEMORY_MOVED : FORCED_MOVED;
	*ret = (struct requests){0};
	for (size_t i = 0; i < count; i++) {
		/* A wave's requests can reach L2 in the sample after its own. */
		bool unexplained = values[i] >= BUSY_REQUESTS &&
				   !((moved[i] | moved[i + 1] | moved[i + 2]) & witness);

		ret->forced_late |=
			unexplained && ret->unexplained == 0 && !(moved[i + 1] & FORCED_MOVED);
		ret->all += values[i];
		ret->unexplained += unexplained ? values[i] : 0;
		ret->forced += unexplained && (moved[i + 1] & FORCED_MOVED) ? values[i] : 0;
	}
	return 0;
}

static bool has_compute_job(const struct job_trace *jobs) {
	for (size_t i = 0; jobs && i < jobs->n_jobs; i++)
		if (jobs->rings[jobs->jobs[i].ring].type == RGP_QUEUE_COMPUTE)
			return true;
	return false;
}

static const char *find_reason(const struct spm_data *samples, const struct queues *queues,
			       const struct job_trace *jobs, const struct requests *requests) {
	if (queues->missed)
		return "the driver turned counting off for its compute work";
	/* The start sets the switch on the gfx ring's first pipe. */
	if (queues->unsure & ~GFX_QUEUE)
		return "compute work ran on a queue whose driver never turned counting on";
	/* That write of ours shows whether this GPU logs the switch. */
	if (queues->format && (queues->written || !queues->dispatched))
		return requests->unexplained > requests->all * UNEXPLAINED_SHARE_OF_DRAWS
			       ? "work ran that only the L2 cache saw, as when the counting window "
				 "has closed"
			       : NULL;

	if (queues->dispatched && samples->level >= GFX12)
		return "compute work ran, for which the drivers of this GPU turn counting off";
	if (requests->unexplained > requests->all * UNEXPLAINED_SHARE)
		return "work ran that only the L2 cache saw, such as compute work with counting "
		       "off";
	if (!queues->format && has_compute_job(jobs))
		return "work ran on a compute queue, where drivers leave counting off";
	return NULL;
}

int drop_uncounted(struct spm_data *samples, const struct rgp_stream *stream,
		   const struct job_trace *jobs, struct uncounted *ret) {
	struct queues queues = {0};
	struct requests requests;
	size_t kept = 0;

	if ((stream && read_queues(stream, &queues) < 0) || count_requests(samples, &requests) < 0)
		return -ENOMEM;
	*ret = (struct uncounted){.reason = find_reason(samples, &queues, jobs, &requests)};
	if (!ret->reason)
		return 0;

	/* The start waits only for the gfx ring, so other queues have waves from before FORCE_EN.
	 */
	bool forced = !(queues.dispatched & ~GFX_QUEUE) && !has_compute_job(jobs) &&
		      !requests.forced_late && requests.unexplained > 0 &&
		      requests.forced >= requests.unexplained * FORCED_SHARE;
	ret->blocks = MEMORY_BLOCKS | (forced ? 0 : FORCED_BLOCKS);
	FOREACH_ARRAY (series, samples->series, samples->n_series)
		if (!(BLOCK(series->block) & ret->blocks))
			samples->series[kept++] = *series;
	samples->n_series = kept;
	return 0;
}

spm_set uncounted_among(const struct uncounted *uncounted, enum gfx_level level, spm_set counters) {
	spm_set missed = 0, inputs, found = 0;
	struct spm_events events;
	struct spm_event event;

	SPM_FOREACH (id, counters)
		if (spm_counter_event(id, level, &event) &&
		    (BLOCK(event.block) & uncounted->blocks))
			missed |= (spm_set)1 << id;
	SPM_FOREACH (id, counters)
		if (spm_set_parse(level, spm_counter_get(id)->name, &inputs, &events, NULL) < 0 ||
		    (inputs & missed))
			found |= (spm_set)1 << id;
	return found;
}
