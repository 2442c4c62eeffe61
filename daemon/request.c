/* SPDX-License-Identifier: MIT */
#include "daemon/request.h"
#include "common/util/units.h"
#include "daemon/failure.h"

/* The first window for a number of frames suits 50 a second. Its ends cut and disturb a few. */
#define FIRST_FRAME_NS (20 * NSEC_PER_MSEC)
#define SPARE_FRAMES 5
#define ARMED_WINDOW_NS (500 * NSEC_PER_MSEC)

void request_begin(struct request *request, const struct config *config) {
	*request = config->defaults;
	request->named = 0;
	/* The worker chooses a size, and starts from the configured one. */
	request->buffer_size = 0;
}

int request_set(struct request *request, enum option_use use, const char *key,
		const struct option_value *value, struct error *error) {
	const struct request_option *option = request_option_find(key, use);
	struct error cause;
	int r;

	if (!option)
		return error_set(error, FAILURE_INVALID, "unknown option '%.64s'", key);
	if (request_names(request, option->offset))
		return error_set(error, FAILURE_INVALID, "option '%s' is given twice", key);
	r = request_store(request, option, value, &cause);
	if (r == -EPROTOTYPE)
		return error_set(error, FAILURE_INVALID, "option '%s' must be %s", key,
				 cause.message);
	if (r < 0)
		return error_set(error, r == -E2BIG ? FAILURE_LIMIT : FAILURE_INVALID,
				 "option '%s': %s", key, cause.message);
	return 0;
}

static int check_limit(const char *key, uint64_t value, uint64_t limit,
		       struct quantity (*format)(uint64_t), struct error *error) {
	if (value <= limit)
		return 0;
	return error_set(error, FAILURE_LIMIT,
			 "%s is over the limit of %s (%s under [limits] in %s)", format(value).text,
			 format(limit).text, key, CONFIG_PATH);
}

int request_finish(struct request *request, const struct config *config, struct error *error) {
	const struct request_option *pair[2];
	int r;

	if (request_find_conflict(request, pair))
		return error_set(error, FAILURE_INVALID, "option '%s' cannot go with '%s'%s",
				 pair[0]->key, pair[1]->key,
				 pair[1]->kind == KIND_COUNTERS ? " turned off" : "");
	request->counters_demanded = request->counters && REQUEST_NAMES(request, counters);
	if (request->counters_only || REQUEST_NAMES(request, interval))
		request->counters = request->counters_demanded = true;
	if (request->counters_only)
		request->instructions = false;

	if (request->frames > 0)
		request->duration = (request->frames + SPARE_FRAMES) * FIRST_FRAME_NS;
	if (!REQUEST_NAMES(request, duration))
		request->duration = MIN(request->duration, config_longest_window(config, request));
	if (request_route(request) != ROUTE_ATTACH) {
		r = check_limit("whole_gpu_duration", request->duration,
				config->limits.whole_gpu_duration, format_duration, error);
		if (r < 0)
			return r;
	}
	r = check_limit("duration", request->duration, config->limits.duration, format_duration,
			error);
	if (r < 0)
		return r;
	r = check_limit("delay", request->delay, config->limits.delay, format_duration, error);
	if (r < 0)
		return r;
	return check_limit("buffer_size", request->buffer_size, config->limits.buffer_size,
			   format_size, error);
}

int request_finish_armed(struct request *request, const struct config *config,
			 struct error *error) {
	if (!REQUEST_NAMES(request, duration))
		request->duration = ARMED_WINDOW_NS;
	request->jobs = true;
	return request_finish(request, config, error);
}

int request_finish_watch(struct request *request, const struct config *config,
			 struct error *error) {
	const struct request_option *needless = request_find_needless(request);
	uint64_t longest =
		request->trace ? MIN(config->limits.armed_duration, config->limits.watch_duration)
			       : config->limits.watch_duration;
	int r;

	if (needless)
		return error_set(error, FAILURE_INVALID, "option '%s' needs 'trace'",
				 needless->key);
	r = request_finish(request, config, error);
	if (r < 0)
		return r;
	request->instructions = false;
	request->jobs = true;
	if (!REQUEST_NAMES(request, keep))
		request->keep = MIN(request->keep, config->limits.watch_keep);
	request->watch_duration = request->watch_duration ?: longest;

	if (request->count > config->limits.watch_files)
		return error_set(error, FAILURE_LIMIT,
				 "over the limit of %ju files (watch_files under [limits] in %s)",
				 (uintmax_t)config->limits.watch_files, CONFIG_PATH);
	r = check_limit("watch_keep", request->keep, config->limits.watch_keep, format_duration,
			error);
	if (r < 0)
		return r;
	return check_limit(longest < config->limits.watch_duration ? "armed_duration"
								   : "watch_duration",
			   request->watch_duration, longest, format_duration, error);
}
