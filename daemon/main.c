/* SPDX-License-Identifier: MIT */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>

#include "daemon/log.h"
#include "daemon/service.h"
#include "daemon/worker/worker.h"

#define EXIT_USAGE 2

static const char help[] =
	"Usage: sqttd [OPTIONS]\n"
	"\n"
	"Captures thread traces and counters of AMD GPUs when asked over D-Bus.\n"
	"The bus starts it on demand; use sqttctl to ask.\n"
	"\n"
	"  --config FILE   Read FILE instead of " CONFIG_PATH "\n"
	"  --check-config  Only check the configuration\n"
	"  --idle-exit     Exit after a time without requests\n"
	"  -h, --help      Show this help\n"
	"  --version       Show the version\n";

int main(int argc, char **argv) {
	static const struct option options[] = {
		{"config", required_argument, NULL, 'c'},
		{"check-config", no_argument, NULL, 'k'},
		{"idle-exit", no_argument, NULL, 'i'},
		{"worker", no_argument, NULL, 'w'},
		{"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'v'},
		{0},
	};
	bool only_check = false, idle_exit = false;
	const char *path = NULL;
	struct config config;
	struct error error;
	int option;

	/* A closed log, or a limit on file sizes, is an error like any other. */
	(void)signal(SIGPIPE, SIG_IGN);
	(void)signal(SIGXFSZ, SIG_IGN);

	while ((option = getopt_long(argc, argv, "h", options, NULL)) >= 0)
		switch (option) {
		case 'c':
			path = optarg;
			break;
		case 'k':
			only_check = true;
			break;
		case 'i':
			idle_exit = true;
			break;
		case 'w':
			return worker_main();
		case 'h':
			return fputs(help, stdout) < 0;
		case 'v':
			return puts("sqttd " SQTTD_VERSION) < 0;
		default:
			return EXIT_USAGE;
		}
	if (optind < argc) {
		log_error("unexpected argument '%s'; try sqttd --help", argv[optind]);
		return EXIT_USAGE;
	}

	if (config_load(path, &config, &error) < 0 ||
	    (!only_check && service_run(&config, idle_exit, &error) < 0)) {
		log_error("%s", error.message);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
