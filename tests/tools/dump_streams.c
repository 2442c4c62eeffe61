/* SPDX-License-Identifier: MIT */
/* dump_streams DEVICE.json ADDRESS [instructions] [all] [counters=LIST|counters] [no-trace]
 *
 * Prints the command streams of a capture with 1 MiB per engine, and its counter layout, as JSON.
 */

#include <stdio.h>

#include "common/dispatch.h"
#include "common/util/json.h"
#include "common/util/text.h"
#include "spm/layout.h"
#include "tests/support/device_json.h"

#define HOST_VA UINT64_C(0x500000000)

static struct error error;

static void check(int r) {
	if (r < 0) {
		(void)fprintf(stderr, "%s\n", error.message);
		exit(EXIT_FAILURE);
	}
}

static void add_stream(json_object *out, const char *key, struct pm4 *pm4) {
	json_object *dwords = json_set_array(out, key);

	for (size_t i = 0; i < pm4->count; i++)
		json_set_u64(dwords, NULL, pm4->dwords[i]);
	pm4_done(pm4);
}

static void add_format(json_object *out, const struct spm_ring_format *format) {
	json_object *taps = json_set_array(out, "taps");

	json_set_u64(out, "sample_size", format->sample_size);
	for (size_t i = 0; i < format->n_taps; i++) {
		const struct spm_tap *tap = &format->taps[i];
		const uint32_t fields[] = {tap->block, tap->instance, tap->event, tap->slot,
					   tap->high_slot};
		json_object *row = json_set_array(taps, NULL);

		for (size_t f = 0; f < ELEMENTSOF(fields); f++)
			json_set_u64(row, NULL, fields[f]);
	}
}

static void add_dispatch(json_object *out, const struct chip *chip) {
	_cleanup_free_ uint32_t *buffer = malloc(dispatch_buffer_size(1));
	json_object *code = json_set_array(out, "code");

	check(buffer ? 0 : error_oom(&error));
	dispatch_fill_buffer(chip, buffer, 1);
	for (size_t i = 0; i < 16; i++)
		json_set_u64(code, NULL, buffer[i]);
	json_set_string(out, "target", chip->target);
}

int main(int argc, char **argv) {
	_cleanup_(spm_layout_freep) struct spm_layout *layout = NULL;
	_cleanup_json_ json_object *out = json_object_new_object();
	struct spm_request request = {.window_ns = NSEC_PER_MSEC, .interval = 4096};
	struct sqtt_settings settings = {.buffer_size = MIB};
	struct sqtt_plan plan;
	struct chip chip;
	struct pm4 pm4;

	check(argc < 3 ? error_set(&error, -EINVAL, "too few arguments") : 0);
	check(device_json_load(argv[1], &chip, &error));
	for (int i = 3; i < argc; i++) {
		const char *names = startswith(argv[i], "counters=");

		settings.instructions |= streq(argv[i], "instructions");
		settings.all_vmid |= streq(argv[i], "all");
		settings.no_thread_trace |= streq(argv[i], "no-trace");
		if (streq(argv[i], "counters"))
			request.counters = spm_set_all(chip.level);
		if (names)
			check(spm_set_parse(chip.level, names, &request.counters, &request.events,
					    &error));
	}
	if (request.counters || request.events.count) {
		check(spm_layout_new(&chip, &request, &layout, &error));
		settings.counters = spm_layout_counters(layout);
		add_format(out, spm_layout_format(layout));
	}

	check(sqtt_plan_init(&plan, &chip, &settings, &error));
	plan.device_va = strtoull(argv[2], NULL, 0);
	plan.host_va = HOST_VA;
	check(sqtt_build_start(&plan, &pm4, &error));
	add_stream(out, "start", &pm4);
	check(sqtt_build_stop(&plan, &pm4, &error));
	add_stream(out, "stop", &pm4);
	check(sqtt_build_recovery(&chip, &pm4, &error));
	add_stream(out, "recovery", &pm4);
	json_set_u64(out, "device_size", plan.device_size);
	add_dispatch(out, &chip);
	(void)puts(json_object_to_json_string(out));
	return 0;
}
