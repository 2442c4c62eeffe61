/* SPDX-License-Identifier: MIT */
/* Writes a capture of a made-up game: make_game OUT BYTES marked|unmarked WAVES SEED
 *
 * Its streams have about BYTES in all, and a launch has about WAVES waves on each engine. */

#include <fcntl.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "rgp/describe.h"
#include "rgp/write.h"
#include "tests/bench/game.h"
#include "tests/support/random.h"
#include "trace/model/result.h"

#define SAMPLED_LAUNCHES 4000
#define COUNTER_INTERVAL 4096
#define COUNTER_INSTANCES 4
#define FIRST_NS (1000 * NSEC_PER_SEC)
#define NS_PER_TICK 10
#define PID 4242

static uint64_t ns_of(uint64_t cycle) {
	return FIRST_NS + cycle / GAME_CYCLES_PER_TICK * NS_PER_TICK;
}

static uint64_t last_cycle(const struct game *game) {
	return game->commands[game->n_commands - 1].cycle;
}

static void add_pipeline(struct rgp_capture *capture, const struct pipeline *pipeline) {
	const struct program *first = &pipeline->programs[!pipeline->programs[0].operations];
	struct rgp_hash hash = {pipeline->hash, pipeline->hash};
	struct rgp_shader shaders[2];
	size_t count = 0, size;
	uint8_t *elf;

	for (const struct program *program = first; program < pipeline->programs + 2; program++) {
		shaders[count] = program->shader;
		shaders[count++].elf_address = program->address - first->address;
	}
	if (rgp_elf_build(GFX11, hash, shaders, count, &elf, &size) < 0)
		errx(1, "cannot pack the code");
	capture->code_objects[capture->n_code_objects++] =
		(struct rgp_code_object){must(rgp_capture_keep(capture, elf)), size, hash};
	capture->loader_events[capture->n_loader_events++] =
		(struct rgp_loader_event){.address = first->address, .hash = hash};
	capture->correlations[capture->n_correlations++] =
		(struct rgp_correlation){pipeline->hash, hash};
}

static void add_code(struct rgp_capture *capture, const struct game *game) {
	capture->code_objects = must(calloc(GAME_PIPELINES, sizeof(*capture->code_objects)));
	capture->loader_events = must(calloc(GAME_PIPELINES, sizeof(*capture->loader_events)));
	capture->correlations = must(calloc(GAME_PIPELINES, sizeof(*capture->correlations)));
	FOREACH_ARRAY (pipeline, game->pipelines, GAME_PIPELINES)
		add_pipeline(capture, pipeline);
}

/* Every counter of the generation. Their values are noise. */
static void make_samples(struct spm_data *data, const struct game *game) {
	size_t samples = last_cycle(game) / COUNTER_INTERVAL + 2;
	size_t most = (size_t)spm_counter_count() * COUNTER_INSTANCES;
	uint16_t *values = must(calloc(most * samples, sizeof(*values)));
	uint64_t random = game->seed;
	struct spm_event event;

	*data = (struct spm_data){
		.level = GFX11,
		.interval = COUNTER_INTERVAL,
		.n_samples = samples,
		.timestamps = must(calloc(samples, sizeof(*data->timestamps))),
		.series = must(calloc(most, sizeof(*data->series))),
		.storage = values,
	};
	for (size_t i = 0; i < samples; i++)
		data->timestamps[i] =
			GAME_FIRST_TICK + (i + 1) * COUNTER_INTERVAL / GAME_CYCLES_PER_TICK;
	for (unsigned id = 0; id < spm_counter_count(); id++)
		for (unsigned i = 0; i < COUNTER_INSTANCES && spm_counter_event(id, GFX11, &event);
		     i++) {
			data->series[data->n_series++] = (struct spm_series){
				event.block, i, event.event, sizeof(*values), values};
			for (size_t j = 0; j < samples; j++)
				*values++ = 1000 + random_below(&random, 1000);
		}
}

/* A job for each command buffer. */
static struct job_trace *make_jobs(const struct game *game) {
	struct job_trace *trace = must(calloc(1, sizeof(*trace)));
	uint64_t start_ns = 0;

	trace->rings = must(calloc(++trace->n_rings, sizeof(*trace->rings)));
	trace->processes = must(calloc(++trace->n_processes, sizeof(*trace->processes)));
	*trace->rings = (struct job_ring){"gfx_0.0.0"};
	*trace->processes = (struct job_process){PID, .name = "game"};
	FOREACH_ARRAY (command, game->commands, game->n_commands) {
		if (command->type == COMMAND_BEGIN_BUFFER)
			start_ns = ns_of(command->cycle);
		if (command->type != COMMAND_END_BUFFER)
			continue;
		struct job *job =
			must(ARRAY_PUSH(trace->jobs, trace->n_jobs, trace->jobs_capacity));

		trace->end_ns = ns_of(command->cycle);
		*job = (struct job){start_ns - 3000, start_ns,     start_ns,
				    trace->end_ns,   .context = 1, .seqno = trace->n_jobs,
				    .tid = PID};
	}
	return trace;
}

static void append_result(int fd, const struct game *game, uint64_t size) {
	_cleanup_json_ json_object *json = json_object_new_object();
	_cleanup_(result_done) struct result result = {
		.bytes = KNOWN(size),
		.target = {true, KNOWN(PID), .name = "game"},
		.jobs = {true, make_jobs(game)},
	};
	struct error error;

	result_to_json(&result, json);
	if (rgp_append_result(fd, json, &error) < 0)
		errx(1, "%s", error.message);
}

static void produce(void *game, size_t engine, struct rgp_sink *sink) {
	game_write_stream(game, engine, &(struct writer){.sink = sink});
}

static struct rgp_capture *describe(void) {
	struct rgp_capture *capture = must(rgp_capture_new());

	capture->awaits_result = true;
	capture->api = (struct rgp_api){.present = true, .type = RGP_API_VULKAN};
	capture->cpu = (struct rgp_cpu){.present = true, .timestamp_hz = NSEC_PER_SEC};
	capture->asic = benchmark_asic(GAME_ENGINES);
	*(struct rgp_calibration *)must(ARRAY_PUSH(capture->calibrations, capture->n_calibrations,
						   capture->calibrations_capacity)) =
		(struct rgp_calibration){FIRST_NS, GAME_FIRST_TICK};
	for (unsigned i = 0; i < GAME_ENGINES; i++)
		if (rgp_describe_stream(capture, i, 0, true, NULL, 0) < 0)
			errx(1, "out of memory");
	return capture;
}

int main(int argc, char **argv) {
	static struct game game;
	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = describe();
	_cleanup_(spm_data_done) struct spm_data samples = {0};
	_cleanup_(spm_derived_done) struct spm_derived derived = {0};
	struct writer trial = {0};
	struct error error = {"out of memory"};
	uint64_t size;

	if (argc != 6 || (game.waves = strtoul(argv[4], NULL, 10)) == 0)
		errx(2, "usage: make_game OUT BYTES marked|unmarked WAVES SEED");
	game.markers = streq(argv[3], "marked");
	game.seed = strtoull(argv[5], NULL, 10);
	game_make_pipelines(&game);
	game_plan(&game, SAMPLED_LAUNCHES);
	game_write_stream(&game, 0, &trial);
	game_plan(&game,
		  strtoull(argv[2], NULL, 10) / GAME_ENGINES * SAMPLED_LAUNCHES / trial.written +
			  1);
	add_code(capture, &game);
	make_samples(&samples, &game);

	_cleanup_close_ int fd = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (fd < 0)
		err(1, "%s", argv[1]);
	if (spm_derive(&samples, GAME_ENGINES * 32, &derived, &error) < 0 ||
	    rgp_describe_counters(capture, &samples, &derived) < 0 ||
	    rgp_write(fd, capture, &(struct rgp_stream_source){produce, &game}, &size, &error) < 0)
		errx(1, "%s", error.message);
	append_result(fd, &game, size);
	return 0;
}
