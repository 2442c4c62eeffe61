/* SPDX-License-Identifier: MIT */
/* The commands that print one of the daemon's lists: gpus, ps and counters. */

#include <inttypes.h>

#include "cli/client/bus.h"
#include "cli/options.h"
#include "export/table.h"

static const struct command_option options[] = {
	{"json", NULL, OPTION_JSON, "Print JSON", GROUP_OUTPUT}, {0}};
static const struct syntax plain_syntax = {.options = options};
static const struct syntax counters_syntax = {.use = FOR_COUNTER_LIST, .options = options};

struct listing {
	const char *method, *key;
	const struct syntax *syntax;
	void (*add_row)(struct table *table, json_object *item);
	const char *const *headings;
	const char *when_empty;
	int code_when_empty;
};

static void add_string(struct table *table, json_object *item, const char *key) {
	table_text(table, json_get_string(item, key, NULL));
}

static void add_count(struct table *table, json_object *item, const char *key) {
	table_text(table, json_object_get_string(json_get(item, key, json_type_int)));
}

static void add_size(struct table *table, json_object *item, const char *key) {
	json_object *size = json_get(item, key, json_type_int);

	table_text(table, size ? format_size(json_object_get_uint64(size)).text : NULL);
}

static void add_share(struct table *table, json_object *item, const char *key) {
	json_object *share = json_object_object_get(item, key);

	table_text(table, share ? format_percent(json_object_get_double(share)).text : NULL);
}

static void add_gpu(struct table *table, json_object *gpu) {
	add_string(table, gpu, "pci");
	add_string(table, gpu, "name");
	add_string(table, gpu, "generation");
	add_count(table, gpu, "engines");
	add_count(table, gpu, "compute_units");
	add_size(table, gpu, "vram_bytes");
	add_string(table, gpu, "power_level");
	if (json_get_bool(gpu, "supported")) {
		table_text(table, json_get_bool(gpu, "busy") ? "capturing" : "ready");
	} else {
		table_text(table, json_get_string(gpu, "reason", "not supported"));
		table_tone(table, TONE_BAD);
	}
}

static void add_process(struct table *table, json_object *process) {
	add_count(table, process, "pid");
	add_string(table, process, "name");
	add_string(table, process, "gpu");
	add_count(table, process, "client");
	add_share(table, process, "gfx");
	add_share(table, process, "compute");
	add_size(table, process, "vram_bytes");
	table_text(table, json_get_bool(process, "rocm")         ? "ROCm, needs --all"
			  : json_get_bool(process, "compositor") ? "compositor"
								 : "");
}

static void add_counter(struct table *table, json_object *counter) {
	add_string(table, counter, "name");
	add_string(table, counter, "unit");
	if (json_get_bool(counter, "derived"))
		table_text(table, "derived");
	else
		table_cell(table, "%s x%" PRIu64, json_get_string(counter, "block", "?"),
			   json_get_u64(counter, "instances", 0));
	add_string(table, counter, "description");
}

static void print_json(const struct listing *listing, json_object *items) {
	_cleanup_json_ json_object *document = json_object_new_object();

	json_set_u64(document, "schema", 1);
	json_set(document, listing->key, json_object_get(items));
	(void)puts(json_text(document));
}

static int print_table(const struct listing *listing, json_object *items) {
	_cleanup_table_ struct table table = {0};
	json_object *item;

	table_add_columns(&table, listing->headings);
	JSON_FOREACH (item, items)
		listing->add_row(&table, item);
	table_hide_unknown(&table);
	return table_print(&table, stdout) < 0 ? cli_fail("cannot print the list") : EXIT_DONE;
}

static int run_listing(const struct listing *listing, int argc, char **argv) {
	_cleanup_(connection_done) struct connection connection = {0};
	_cleanup_json_ json_object *items = NULL;
	struct arguments arguments;

	int code = options_parse(listing->syntax, argc, argv, NULL, &arguments);
	if (code != EXIT_DONE)
		return code;
	code = bus_call(&connection, listing->method,
			listing->syntax->use ? &arguments.request : NULL, &items);
	if (code != EXIT_DONE)
		return code;

	if (arguments.json)
		print_json(listing, items);
	if (json_length(items) == 0) {
		cli_warn("%s", listing->when_empty);
		return listing->code_when_empty;
	}
	return arguments.json ? EXIT_DONE : print_table(listing, items);
}

static int run_gpus(int argc, char **argv) {
	const struct listing listing = {
		.method = "ListGpus",
		.key = "gpus",
		.syntax = &plain_syntax,
		.add_row = add_gpu,
		.headings = (const char *const[]){"PCI", "NAME", "GENERATION", ">ENGINES", ">CUS",
						  ">VRAM", "POWER", "STATE", NULL},
		.when_empty = "no AMD GPU was found",
		.code_when_empty = EXIT_FAILED,
	};

	return run_listing(&listing, argc, argv);
}

static int run_ps(int argc, char **argv) {
	const struct listing listing = {
		.method = "ListProcesses",
		.key = "processes",
		.syntax = &plain_syntax,
		.add_row = add_process,
		.headings = (const char *const[]){">PID", "~NAME", "GPU", ">CLIENT", ">GFX",
						  ">COMPUTE", ">VRAM", "NOTE", NULL},
		.when_empty = "no process that you may see has an AMD GPU open",
		.code_when_empty = EXIT_DONE,
	};

	return run_listing(&listing, argc, argv);
}

static int run_counters(int argc, char **argv) {
	const struct listing listing = {
		.method = "ListCounters",
		.key = "counters",
		.syntax = &counters_syntax,
		.add_row = add_counter,
		.headings = (const char *const[]){"NAME", "UNIT", "SOURCE", "MEANING", NULL},
		.when_empty = "this GPU has no streaming counters; they need GFX10 or later",
		.code_when_empty = EXIT_FAILED,
	};

	return run_listing(&listing, argc, argv);
}

const struct verb verb_gpus = {
	.name = "gpus",
	.summary = "List the AMD GPUs",
	.help = "Usage: sqttctl gpus [--json]\n\n"
		"List the AMD GPUs by PCI address, and whether each can be traced.\n",
	.syntax = &plain_syntax,
	.run = run_gpus,
};

const struct verb verb_ps = {
	.name = "ps",
	.summary = "List the processes on the GPUs, busiest first",
	.help = "Usage: sqttctl ps [--json]\n\n"
		"List the processes that have an AMD GPU open, and how busy they kept its\n"
		"graphics and compute rings over the last tenth of a second.\n",
	.syntax = &plain_syntax,
	.run = run_ps,
};

const struct verb verb_counters = {
	.name = "counters",
	.summary = "List the counters of a GPU",
	.help = "Usage: sqttctl counters [OPTIONS]\n\n"
		"List the names that 'capture --counters' and 'stat --counters' take, with their\n"
		"units and meanings. A raw counter is sampled on every instance of its block.\n",
	.syntax = &counters_syntax,
	.run = run_counters,
};
