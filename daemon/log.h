/* SPDX-License-Identifier: MIT */
#pragma once

#include <syslog.h>

#include "common/util/json.h"

/* Writes to the journal if the service manager connected us to it, otherwise to standard error.
 * The members of `fields`, which may be NULL, become fields of the journal's entry. */
void log_entry(int priority, json_object *fields, const char *format, ...) _printf_(3, 4);

#define log_error(...) log_entry(LOG_ERR, NULL, __VA_ARGS__)
#define log_warning(...) log_entry(LOG_WARNING, NULL, __VA_ARGS__)
#define log_notice(...) log_entry(LOG_NOTICE, NULL, __VA_ARGS__)
