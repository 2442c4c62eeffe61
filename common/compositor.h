/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/* Whether a process or a thread of this name draws the desktop, and so is seldom what a user wants
 * traced. */
bool is_compositor_name(const char *name);
