/* SPDX-License-Identifier: MIT */
#include <sys/utsname.h>

#include "cli/client/doctor.h"
#include "cli/options.h"
#include "common/util/text.h"
#include "export/text.h"

#define MARGIN 12

static void add_obstacle(json_object *obstacles, const char *id, const char *message,
			 const char *remedy) {
	json_object *obstacle = json_set_object(obstacles, NULL);

	json_set_string(obstacle, "id", id);
	json_set_bool(obstacle, "blocks", true);
	json_set_string(obstacle, "message", message);
	json_set_string(obstacle, "remedy", remedy);
}

static void add_service_obstacle(json_object *obstacles, const sd_bus_error *error) {
	const char *message = error->message ?: error->name;

	if (sd_bus_error_has_name(error, SD_BUS_ERROR_SERVICE_UNKNOWN))
		add_obstacle(obstacles, "service-not-installed",
			     "the sqttd service is not installed on the system bus",
			     "install the sqttd package, or run 'meson install' as root; "
			     "'sqttctl run' and the commands that read captures work without it");
	else if (sd_bus_error_has_name(error, BUS_ERROR_NO_BUS))
		add_obstacle(
			obstacles, "no-system-bus", message,
			"start D-Bus; in a container, bind /run/dbus/system_bus_socket into it");
	else
		add_obstacle(obstacles, "service-failed", message,
			     "see 'systemctl status sqttd' and 'journalctl -u sqttd'");
}

/* The daemon sends each description as text. */
static void expand_devices(json_object *gpus) {
	json_object *gpu, *device;

	JSON_FOREACH (gpu, gpus) {
		const char *text = json_get_string(gpu, "device", NULL);

		if (text && json_parse(text, strlen(text), &device, NULL) >= 0)
			json_set(gpu, "device", device);
	}
}

json_object *doctor_diagnose(struct connection *connection) {
	_cleanup_bus_error_ sd_bus_error error = SD_BUS_ERROR_NULL;
	_cleanup_json_ json_object *answer = NULL;
	json_object *report = json_object_new_object();
	struct utsname system;

	json_set_u64(report, "schema", 1);
	json_set_string(report, "client_version", SQTTD_VERSION);
	json_set_string(report, "version", NULL);
	json_set_string(report, "kernel", uname(&system) == 0 ? system.release : NULL);
	json_set_string(report, "bug_address", *SQTTD_BUG_ADDRESS ? SQTTD_BUG_ADDRESS : NULL);
	json_object *obstacles = json_set_array(report, "findings");
	json_set_array(report, "gpus");

	if (bus_try_call(connection, "Diagnose", NULL, &answer, &error) < 0 ||
	    !json_object_is_type(answer, json_type_object)) {
		add_service_obstacle(obstacles, &error);
		return report;
	}
	json_object_object_foreach (answer, key, value)
		json_set(report, key, json_object_get(value));

	json_object *gpus = json_get(report, "gpus", json_type_array);
	expand_devices(gpus);
	if (json_length(gpus) == 0)
		add_obstacle(json_get(report, "findings", json_type_array), "no-gpu",
			     "no GPU that the amdgpu driver runs was found",
			     "check that 'lspci -k' shows amdgpu as the driver in use");
	return report;
}

static void print_obstacles(FILE *out, json_object *parent) {
	json_object *obstacles = json_get(parent, "findings", json_type_array), *obstacle;

	JSON_FOREACH (obstacle, obstacles) {
		const char *remedy = json_get_string(obstacle, "remedy", "");

		text_field(out, MARGIN,
			   json_get_bool(obstacle, "blocks") ? "    Cause" : "    Note", "%s",
			   json_get_string(obstacle, "message", "?"));
		if (*remedy)
			text_field(out, MARGIN, "    Remedy", "%s", remedy);
	}
}

static const char *purpose_of(const char *route) {
	static const char *const purposes[][2] = {
		{"attach", "sqttctl capture: one running process"},
		{"all", "sqttctl capture --all: every process"},
		{"counters", "sqttctl stat, capture --counters-only"},
		{"driver", "sqttctl run: the driver's own capture"},
	};

	for (size_t i = 0; i < ELEMENTSOF(purposes); i++)
		if (streq(route, purposes[i][0]))
			return purposes[i][1];
	return "";
}

static void print_gpu(FILE *out, json_object *gpu) {
	json_object *routes = json_get(gpu, "routes", json_type_array), *route;

	text_heading(out, "%s  %s  %s", json_get_string(gpu, "pci", "?"),
		     json_get_string(gpu, "name", ""), json_get_string(gpu, "generation", ""));
	JSON_FOREACH (route, routes) {
		const char *name = json_get_string(route, "route", "?");
		const char *state = json_get_string(route, "state", "?");

		text_print(out, TONE_PLAIN, "  %-*s", MARGIN - 2, name);
		text_print(out,
			   streq(state, "ready")     ? TONE_GOOD
			   : streq(state, "blocked") ? TONE_BAD
						     : TONE_WARNING,
			   "%-14s", state);
		text_print(out, TONE_DIM, "%s", purpose_of(name));
		(void)fputc('\n', out);
		print_obstacles(out, route);
	}
}

void doctor_print(FILE *out, json_object *report) {
	json_object *gpus = json_get(report, "gpus", json_type_array), *gpu;

	text_field(out, MARGIN, "Kernel", "%s", json_get_string(report, "kernel", "unknown"));
	text_field(out, MARGIN, "sqttctl", SQTTD_VERSION);
	text_field(out, MARGIN, "sqttd", "%s", json_get_string(report, "version", "not reachable"));
	text_field(out, MARGIN, "Bugs to", "%s",
		   json_get_string(report, "bug_address", "whoever gave you this build"));
	print_obstacles(out, report);
	JSON_FOREACH (gpu, gpus)
		print_gpu(out, gpu);
}

static bool can_attach(json_object *report) {
	json_object *gpus = json_get(report, "gpus", json_type_array), *gpu, *route;

	JSON_FOREACH (gpu, gpus)
		JSON_FOREACH (route, json_get(gpu, "routes", json_type_array))
			if (streq(json_get_string(route, "route", ""), "attach") &&
			    !streq(json_get_string(route, "state", ""), "blocked"))
				return true;
	return false;
}

static const struct command_option options[] = {
	{"json", NULL, OPTION_JSON, "Print JSON for a bug report, without personal data"},
	{0},
};

static const struct syntax syntax = {
	.options = options,
	.exit_codes = "0 if 'sqttctl capture' can attach on some GPU, otherwise 1.",
};

static int run_doctor(int argc, char **argv) {
	_cleanup_(connection_done) struct connection connection = {0};
	struct arguments arguments;

	int code = options_parse(&syntax, argc, argv, NULL, &arguments);
	if (code != EXIT_DONE)
		return code;

	_cleanup_json_ json_object *report = doctor_diagnose(&connection);
	if (arguments.json)
		(void)puts(json_text(report));
	else
		doctor_print(stdout, report);
	return can_attach(report) ? EXIT_DONE : EXIT_FAILED;
}

const struct verb verb_doctor = {
	.name = "doctor",
	.summary = "Say what each GPU can do, and what blocks a capture now",
	.help = "Usage: sqttctl doctor [--json]\n\n"
		"For each GPU and each way to capture, say whether it is ready, what blocks it,\n"
		"and the remedy. Nothing is submitted to the GPU. 'sqttd-sim --chip' takes the\n"
		"JSON.\n",
	.syntax = &syntax,
	.run = run_doctor,
};
