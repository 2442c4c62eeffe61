/* SPDX-License-Identifier: MIT */
#pragma once

/* The library's calls to the service. They block, and only the library's thread makes them. */

#include "lib/bus.h"

/* Start with it zeroed. */
struct service {
	sd_bus *bus;
	/* The armed job, and the connection that serves it; NULL if there is none. */
	char *job, *owner;
	/* Since service_begin(): whether the file is settled, for good or ill, and how. */
	bool answered;
	int result;
	struct error message;
};

int service_arm(struct service *service, const struct request *options, struct error *error);
void service_disarm(struct service *service);
/* Returns once the trace runs and its start no longer disturbs this process. */
int service_begin(struct service *service, int output, struct error *error);
void service_end(struct service *service, uint64_t moment_ns);
/* Gives the number of watches. */
int service_fire(struct service *service, const char *reason, struct error *error);
/* Sleeps until the service says something or the eventfd is written, which it reads. */
void service_wait(struct service *service, int wake_fd);
