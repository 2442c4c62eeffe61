/* SPDX-License-Identifier: MIT */
#pragma once

/* What a caller asks for, checked as far as it can be without knowing the GPU. */

#include "daemon/config.h"

/* "0000:04:00.0", where some hosts have a longer domain. */
struct pci_address {
	char text[20];
};

/* Also reads the short form of lspci, "04:00.0", and upper case. */
int pci_address_parse(const char *text, struct pci_address *ret, struct error *error);

enum route {
	ROUTE_ATTACH,
	ROUTE_ALL,
	ROUTE_COUNTERS,
	/* Mesa's own tracing, in which the daemon takes no part but to diagnose it. */
	ROUTE_DRIVER,
	ROUTE_COUNT,
};

const char *route_name(enum route route);

#define REQUEST_MAX_TEXT 1024

/* Holds no pointers. Empty text and 0 mean "not given". Times are in nanoseconds. */
struct request {
	uint32_t given;

	uint64_t pid, client;
	/* Borrowed from whoever gave the option; -EBADF without it. */
	int pidfd;
	char name[256];
	struct pci_address gpu;
	bool all, counters_only;

	uint64_t duration, delay, buffer_size;
	uint32_t engines;
	bool counters, counters_demanded;
	char counter_names[REQUEST_MAX_TEXT + 1], interval[32];
	enum clocks clocks;
	bool instructions, raw, jobs, force, risky;
};

struct option_value {
	enum {
		VALUE_OTHER,
		VALUE_NUMBER,
		VALUE_TEXT,
		VALUE_SWITCH,
		VALUE_DESCRIPTOR
	} type;
	/* Also the switch, and the descriptor. */
	int64_t number;
	const char *text;
};

void request_init(struct request *request, const struct config *config);

/* These fail with FAILURE_INVALID or FAILURE_LIMIT. Finish after the last option. */
int request_set(struct request *request, bool self_test, const char *key,
		const struct option_value *value, struct error *error);
int request_finish(struct request *request, const struct config *config, struct error *error);

enum route request_route(const struct request *request);
