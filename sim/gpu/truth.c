/* SPDX-License-Identifier: MIT */
#include "sim/gpu/truth.h"

#include <inttypes.h>
#include <stdarg.h>

#include "sim/gpu/device.h"

#define LIST_SIZE (METRIC_COUNT * sizeof("4294967295"))

__attribute__((format(printf, 2, 3))) static void print(struct sim_gpu *gpu, const char *format,
							...) {
	va_list arguments;

	if (!gpu->truth)
		return;
	va_start(arguments, format);
	(void)vfprintf(gpu->truth, format, arguments);
	va_end(arguments);
}

static const char *boolean(bool value) {
	return value ? "true" : "false";
}

void truth_start(struct sim_gpu *gpu, const struct queue *queue) {
	print(gpu, "{\"kind\":\"start\",\"vmid\":%u,\"time_ns\":%" PRIu64 "}\n", gpu->sqtt.owner,
	      gpu_nanoseconds(gpu, queue->clock));
}

void truth_launch(struct sim_gpu *gpu, const struct launch *launch, bool traced) {
	static const char *const stages[] = {
		[STAGE_PS] = "ps", [STAGE_VS] = "vs", [STAGE_GS] = "gs", [STAGE_CS] = "cs"};
	const struct queue *queue = launch->queue;
	const uint32_t *groups = launch->groups;

	print(gpu, "{\"kind\":\"launch\",\"client\":%d,\"vmid\":%u,\"queue\":\"%s\",\"ring\":%u,",
	      queue->client, launch->vmid, queue->ip == SIM_IP_GFX ? "gfx" : "compute",
	      queue->ring);
	print(gpu, "\"stage\":\"%s\",\"address\":%" PRIu64 ",\"waves\":%" PRIu64 ",",
	      stages[launch->stage], launch->address, launch->n_waves);
	if (launch->stage == STAGE_CS)
		print(gpu, "\"groups\":[%u,%u,%u],\"threads\":%u,", groups[0], groups[1], groups[2],
		      launch->group_threads);
	print(gpu, "\"counted\":%s,", boolean(launch->counted));
	print(gpu, "\"start_ns\":%" PRIu64 ",\"end_ns\":%" PRIu64 ",\"traced\":%s}\n",
	      gpu_nanoseconds(gpu, launch->start), gpu_nanoseconds(gpu, launch->end),
	      boolean(traced));
}

void truth_stream(struct sim_gpu *gpu, const struct stream *stream) {
	print(gpu,
	      "{\"kind\":\"stream\",\"engine\":%u,\"waves\":%" PRIu64 ",\"instructions\":%" PRIu64
	      ",\"in_flight\":%" PRIu64 ",\"restored\":%" PRIu64 ",\"stall\":%" PRIu64
	      ",\"bytes\":%" PRIu64 ",\"full\":%s,\"end_ns\":%" PRIu64 "}\n",
	      stream->engine, stream->waves, stream->instructions, stream->in_flight,
	      stream->restored, stream->stall, stream->buffer.written, boolean(stream->buffer.full),
	      gpu_nanoseconds(gpu, stream->end));
}

static void print_span(struct sim_gpu *gpu, uint64_t start_ns, uint64_t end_ns) {
	print(gpu, "\"start_ns\":%" PRIu64 ",\"end_ns\":%" PRIu64 "}\n", start_ns, end_ns);
}

void truth_stall(struct sim_gpu *gpu, const struct stream *stream, enum stall_mark mark,
		 uint64_t cycles) {
	print(gpu, "{\"kind\":\"stall\",\"engine\":%u,\"cause\":\"%s\",", stream->engine,
	      mark == TRACE_STALL_BEGINS ? "trace" : "power");
	print_span(gpu, gpu_nanoseconds(gpu, stream->end),
		   gpu_nanoseconds(gpu, stream->end + cycles));
}

void truth_loss(struct sim_gpu *gpu, const struct stream *stream, uint64_t end) {
	print(gpu, "{\"kind\":\"loss\",\"engine\":%u,", stream->engine);
	print_span(gpu, gpu_nanoseconds(gpu, stream->loss_start), gpu_nanoseconds(gpu, end));
}

void truth_copy(struct sim_gpu *gpu, const struct queue *queue, const struct sim_job_times *times) {
	print(gpu, "{\"kind\":\"copy\",\"client\":%d,\"bytes\":%" PRIu64 ",", queue->client,
	      queue->copied);
	print_span(gpu, times->start_ns, times->end_ns);
}

void truth_counting(struct sim_gpu *gpu) {
	static const char *const blocks[BLOCK_COUNT] = {"CPF", "GL2C", "EA",   "EA_SE", "TA",
							"TD",  "TCP",  "GL1C", "SQ"};

	for (enum block block = 0; block < BLOCK_COUNT; block++) {
		struct truth_weights *live = &gpu->truth_weights[block];
		struct instance instance = {.block = block, .index = -1};

		live->largest = 0;
		for (live->count = 0; instance_next(&gpu->chip, &instance); live->count++) {
			live->weights[live->count] = instance_weight(gpu, instance);
			live->largest = MAX(live->largest, live->weights[live->count]);
		}
	}
	print(gpu, "{\"kind\":\"counting\",\"interval\":%u,\"capacity\":%" PRIu64 ",\"counters\":[",
	      gpu->spm.interval, gpu->spm.size / (gpu->spm.n_values * sizeof(uint16_t)));
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
		print(gpu, "%s{\"name\":\"%s\",\"block\":\"%s\",\"event\":%u}", metric ? "," : "",
		      metrics[metric].name, blocks[metrics[metric].block],
		      metric_event(metric, gpu->chip.gfx));
	print(gpu, "]}\n");
}

/* With printf() for each number, the simulator would not keep up with the samples. */
static const char *list_numbers(const uint32_t numbers[METRIC_COUNT], char text[LIST_SIZE]) {
	char *at = text + LIST_SIZE;

	for (int i = METRIC_COUNT - 1; i >= 0; i--) {
		uint32_t rest = numbers[i];

		*--at = i == METRIC_COUNT - 1 ? '\0' : ',';
		do {
			*--at = (char)('0' + rest % 10);
			rest /= 10;
		} while (rest > 0);
	}
	return at;
}

void truth_sample(struct sim_gpu *gpu, uint64_t timestamp, const struct levels *levels) {
	uint32_t sums[METRIC_COUNT], maxima[METRIC_COUNT];
	char text[2][LIST_SIZE];
	uint64_t missed = 0;

	if (!gpu->truth)
		return;
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
		const struct truth_weights *live = &gpu->truth_weights[metrics[metric].block];
		uint16_t level = levels->real[metric];
		uint32_t sum = 0;

		for (size_t i = 0; level && i < live->count; i++)
			sum += counter_value(level, live->weights[i]);
		sums[metric] = sum;
		maxima[metric] = counter_value(level, live->largest);
		missed |= (uint64_t)(levels->counted[metric] < level) << metric;
	}
	print(gpu,
	      "{\"kind\":\"sample\",\"timestamp\":%" PRIu64
	      ",\"sums\":[%s],\"maxima\":[%s],\"missed\":%" PRIu64 "}\n",
	      timestamp, list_numbers(sums, text[0]), list_numbers(maxima, text[1]), missed);
}
