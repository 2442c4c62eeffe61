/* SPDX-License-Identifier: MIT */
#include "cli/client/save.h"

#include <ctype.h>
#include <inttypes.h>

#include "cli/client/job.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "export/verdict.h"

#define FIELD(out, label, ...) text_field(out, VERDICT_MARGIN, label, __VA_ARGS__)
#define MEMBER(result, key) json_get(result, key, json_type_object)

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

static int name_after_target(struct destination *destination, json_object *result,
			     struct error *error) {
	free(destination->name);
	free(destination->output.path);
	destination->name = default_name(json_get_string(MEMBER(result, "target"), "name", "gpu"));
	destination->output.path = destination->name ? strdup(destination->name) : NULL;
	return destination->output.path ? 0 : error_oom(error);
}

static void print_source(FILE *out, json_object *result) {
	json_object *target = MEMBER(result, "target"), *gpu = MEMBER(result, "gpu");
	const char *name = json_get_string(gpu, "name", "the GPU");
	const char *generation = json_get_string(gpu, "generation", "unknown generation");
	uint64_t pid = json_get_u64(target, "pid", 0);

	if (pid)
		FIELD(out, "Captured", "%s (pid %" PRIu64 ") on %s, %s",
		      json_get_string(target, "name", "?"), pid, name, generation);
	else if (target)
		FIELD(out, "Captured", "%s on %s, %s", json_get_string(target, "name", "?"), name,
		      generation);
	else
		FIELD(out, "Captured", "%s %s, %s%s",
		      streq(json_get_string(result, "route", ""), "counters") ? "the counters of"
									      : "all work on",
		      name, generation,
		      json_get_bool(result, "experimental") ? " (experimental)" : "");
}

static void print_window(FILE *out, json_object *window) {
	uint64_t start = json_get_u64(window, "start_ns", 0),
		 end = json_get_u64(window, "end_ns", 0);

	if (end > start)
		FIELD(out, "Window", "%s%s", format_duration(end - start).text,
		      json_get_bool(window, "stopped_early") ? ", stopped early" : "");
}

static void print_contents(FILE *out, json_object *result) {
	const struct {
		json_object *count;
		const char *noun;
	} parts[] = {
		{json_get(result, "waves", json_type_int), "wave"},
		{json_get(MEMBER(result, "events"), "count", json_type_int), "event"},
		{json_get(MEMBER(result, "code"), "found", json_type_int), "shader"},
		{json_get(MEMBER(result, "counters"), "samples", json_type_int), "counter sample"},
	};
	char text[256] = "";

	for (size_t i = 0; i < ELEMENTSOF(parts); i++) {
		uint64_t count = json_object_get_uint64(parts[i].count);
		size_t used = strlen(text);

		if (count > 0)
			(void)snprintf(text + used, sizeof(text) - used, "%s%s %s%s",
				       used ? ", " : "", format_count(count).text, parts[i].noun,
				       plural(count));
	}
	if (*text)
		FIELD(out, "Holds", "%s", text);
}

/* A name that needs quoting is left for the user to type. */
static const char *as_argument(const char *name) {
	for (const char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("_./+-", *c))
			return "FILE";
	return *name == '-' ? "FILE" : name;
}

static void print_summary(FILE *out, const char *name, json_object *result) {
	print_source(out, result);
	print_window(out, MEMBER(result, "window"));
	print_contents(out, result);
	FIELD(out, "File", "%s (%s)", name, format_size(json_get_u64(result, "bytes", 0)).text);
	verdict_print(out, result);
	if (!streq(json_get_string(result, "verdict", ""), "empty"))
		FIELD(out, "Next", "sqttctl report %s", as_argument(name));
}

int destination_commit(struct destination *destination, json_object *result, bool json, FILE *out) {
	struct error error;

	if ((destination->named_later && name_after_target(destination, result, &error) < 0) ||
	    output_commit_with_result(&destination->output, destination->name, result, &error) < 0)
		return cli_fail("%s", error.message);

	if (json) {
		json_set_string(result, "file", destination->name);
		(void)fprintf(
			out, "%s\n",
			json_object_to_json_string_ext(result, JSON_C_TO_STRING_NOSLASHESCAPE));
	} else {
		print_summary(out, destination->name, result);
	}
	(void)fflush(out);
	return job_exit_code(result);
}
