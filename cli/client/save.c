/* SPDX-License-Identifier: MIT */
#include "cli/client/save.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "export/verdict.h"

#define FIELD(out, label, ...) text_field(out, VERDICT_MARGIN, label, __VA_ARGS__)

static char *numbered(const char *path, uint64_t number) {
	const char *file = strrchr(path, '/') ?: path, *dot = strrchr(file, '.');
	int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
	char *name;

	if (number == 0)
		return strdup(path);
	return asprintf(&name, "%.*s-%" PRIu64 "%s", stem, path, number, path + stem) < 0 ? NULL
											  : name;
}

/* A name that is free, and safe to paste into a shell whatever the program called itself. */
static char *default_name(const char *program) {
	char stem[64], when[32], plain[128];
	time_t now = time(NULL);
	struct tm local = {0};

	(void)snprintf(stem, sizeof(stem), "%s", *program ? program : "capture");
	for (char *c = stem; *c; c++)
		if ((unsigned char)*c > 0x7f || !(isalnum(*c) || (c > stem && strchr(".-+", *c))))
			*c = '_';
	(void)strftime(when, sizeof(when), "%Y%m%d-%H%M%S", localtime_r(&now, &local) ?: &local);
	(void)snprintf(plain, sizeof(plain), "%s-%s.rgp", stem, when);

	for (uint64_t number = 1;; number++) {
		char *name = numbered(plain, number > 1 ? number : 0);

		if (!name || access(name, F_OK) < 0)
			return name;
		free(name);
	}
}

int destination_open(struct destination *destination, const char *path, uint64_t number) {
	struct error error;

	destination->named_later = !path;
	destination->name = path ? numbered(path, number) : default_name("");
	if (!destination->name)
		return cli_fail("out of memory");
	if (output_open(&destination->output, destination->name, &error) < 0)
		return cli_fail("%s", error.message);
	if (!destination->output.temporary)
		return cli_usage("a capture needs a regular file, which '%s' is not",
				 destination->name);
	return EXIT_DONE;
}

void destination_done(struct destination *destination) {
	output_done(&destination->output);
	free(TAKE_PTR(destination->name));
}

static int name_after_target(struct destination *destination, const struct result *result,
			     struct error *error) {
	free(destination->name);
	free(destination->output.path);
	destination->name = default_name(result->target.name ?: "gpu");
	destination->output.path = destination->name ? strdup(destination->name) : NULL;
	return destination->output.path ? 0 : error_oom(error);
}

static void print_source(FILE *out, const struct result *result) {
	const struct result_target *target = &result->target;
	const char *name = result->gpu.name ?: "the GPU";
	const char *generation = result->gpu.generation ?: "unknown generation";

	if (target->pid.value)
		FIELD(out, "Captured", "%s (pid %" PRIu64 ") on %s, %s", target->name ?: "?",
		      target->pid.value, name, generation);
	else if (target->name)
		FIELD(out, "Captured", "%s on %s, %s", target->name, name, generation);
	else
		FIELD(out, "Captured", "%s %s, %s%s",
		      streq(result->route ?: "", "counters") ? "the counters of" : "all work on",
		      name, generation, result->experimental.value ? " (experimental)" : "");
}

static void print_window(FILE *out, const struct result_window *window) {
	if (window->end_ns.value > window->start_ns.value)
		FIELD(out, "Window", "%s%s",
		      format_duration(window->end_ns.value - window->start_ns.value).text,
		      window->buffer_full.value     ? ", until the buffer was full"
		      : window->stopped_early.value ? ", stopped early"
						    : "");
}

static void print_watch(FILE *out, const struct result *result) {
	const struct result_watch *watch = &result->watch;
	const struct result_trigger *trigger = &watch->trigger;
	uint64_t length = trigger->end_ns.value - trigger->start_ns.value;
	struct quantity kept = format_duration(watch->end_ns.value - watch->start_ns.value);

	if (length > 0)
		FIELD(out, "Trigger", "a %s of %s", trigger->kind ?: "time",
		      format_duration(length).text);
	else
		FIELD(out, "Trigger", "a request%s%s", trigger->reason ? ": " : "",
		      trigger->reason ?: "");
	if (result->engines.count > 0)
		FIELD(out, "Window", "%s of kernel jobs, and %s of thread trace", kept.text,
		      format_duration(result->window.end_ns.value - result->window.start_ns.value)
			      .text);
	else
		FIELD(out, "Window", "%s of kernel jobs", kept.text);
}

static void print_contents(FILE *out, const struct result *result) {
	const struct {
		uint64_t count;
		const char *one, *many;
	} parts[] = {
		{result->frames.value, "whole frame", "whole frames"},
		{result->waves.value, "wave", "waves"},
		{result->events.count.value, "event", "events"},
		{result->code.found.value, "shader", "shaders"},
		{result->counters.samples.value, "counter sample", "counter samples"},
	};
	struct phrase contents = {0};

	for (size_t i = 0; i < ELEMENTSOF(parts); i++)
		if (parts[i].count > 0)
			phrase_count(&contents, parts[i].count, parts[i].one, parts[i].many);
	if (contents.length > 0)
		FIELD(out, "Holds", "%s", contents.text);
}

/* A name that needs quoting is left for the user to type. */
static const char *as_argument(const char *name) {
	for (const char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("_./+-", *c))
			return "FILE";
	return *name == '-' ? "FILE" : name;
}

static void print_summary(FILE *out, const char *name, const struct result *result) {
	print_source(out, result);
	if (result->watch.known)
		print_watch(out, result);
	else
		print_window(out, &result->window);
	print_contents(out, result);
	FIELD(out, "File", "%s (%s)", name, format_size(result->bytes.value).text);
	text_verdict(out, &result->verdict);
	if (result->verdict.state != VERDICT_EMPTY)
		FIELD(out, "Next", "sqttctl report %s", as_argument(name));
}

int destination_commit(struct destination *destination, const struct result *result,
		       json_object *saved, bool json, FILE *out) {
	struct error error;

	if ((destination->named_later && name_after_target(destination, result, &error) < 0) ||
	    output_commit_with_result(&destination->output, destination->name, saved, &error) < 0)
		return cli_fail("%s", error.message);

	if (json) {
		json_set_string(saved, "file", destination->name);
		(void)fprintf(
			out, "%s\n",
			json_object_to_json_string_ext(saved, JSON_C_TO_STRING_NOSLASHESCAPE));
	} else {
		print_summary(out, destination->name, result);
	}
	(void)fflush(out);
	return verdict_exit_code(&result->verdict);
}
