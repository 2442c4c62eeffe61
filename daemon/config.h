/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/request.h"

#define CONFIG_PATH "/etc/sqttd.conf"

/* See sqttd.conf(5). Times are in nanoseconds. Holds no pointers. */
struct config {
	/* REQUEST_NAMES() tells which of these the file has set. */
	struct request defaults;
	struct {
		uint64_t duration, whole_gpu_duration, delay, buffer_size, tries, requests_per_user;
		uint64_t watches_per_user, watch_duration, watch_keep, watch_files, armed_duration;
	} limits;
	struct {
		uint64_t idle_timeout, gpu_timeout;
		bool trust_kernel;
		/* A priority of syslog(3). */
		int log_level;
	} service;
};

/* Sets the built-in values, then those of the text. An error names the line. */
int config_parse(const char *text, size_t size, struct config *ret, struct error *error);

/* With NULL, reads CONFIG_PATH if it exists. */
int config_load(const char *path, struct config *ret, struct error *error);

/* The limit on a request's duration, which depends on its route. */
uint64_t config_longest_window(const struct config *config, const struct request *request);
