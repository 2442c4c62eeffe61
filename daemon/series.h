/* SPDX-License-Identifier: MIT */
#pragma once

/* The main process's part in a watch or an armed capture, each of which writes a series of files.
 */

#include "daemon/call.h"

/* Before its worker starts. */
int series_admit(struct call *call, struct error *error);
void series_take_message(struct call *call, struct message *message);
/* After its worker has ended, or if it never began. */
void series_done(struct call *call);

/* Hands the worker the next file, which `message` brought. An armed capture replies once it traces.
 */
int series_give_output(struct call *call, sd_bus_message *message, int output, struct error *error);
int series_end_window(struct call *call, uint64_t moment_ns, struct error *error);
int series_save(struct call *call, const char *reason, struct error *error);
/* Fires the watches that a call of SaveWatches chooses and may fire, and gives their number. */
unsigned series_save_watches(const struct call *asker);
/* Appends an a{sv}. */
int series_append_status(const struct call *call, sd_bus_message *reply);
