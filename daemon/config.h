/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/error.h"

#define CONFIG_PATH "/etc/sqttd.conf"

enum clocks {
	CLOCKS_PEAK,
	CLOCKS_STANDARD,
	CLOCKS_MIN_SHADER,
	CLOCKS_MIN_MEMORY,
	CLOCKS_COUNT,
};

const char *clocks_name(enum clocks clocks);
int clocks_parse(const char *text, enum clocks *ret, struct error *error);

/* See sqttd.conf(5). Times are in nanoseconds. Holds no pointers. */
struct config {
	struct {
		uint64_t duration, buffer_size;
		enum clocks clocks;
		bool instructions, counters, jobs;
	} defaults;
	struct {
		uint64_t duration, whole_gpu_duration, delay, buffer_size, tries, requests_per_user;
	} limits;
	struct {
		uint64_t idle_timeout, gpu_timeout;
		bool trust_kernel;
	} service;
};

/* Sets the built-in values, then those of the text. An error names the line. */
int config_parse(const char *text, size_t size, struct config *ret, struct error *error);

/* With NULL, reads CONFIG_PATH if it exists. */
int config_load(const char *path, struct config *ret, struct error *error);
