/* SPDX-License-Identifier: MIT */
#pragma once

/* The polkit agent that asks for a password on our terminal. */

#include <stdbool.h>
#include <sys/types.h>

/* Starts it, once, if there is a terminal. True if it did so now. It ends when we do. */
bool agent_start(void);

/* 0 if it was never started. */
pid_t agent_pid(void);
