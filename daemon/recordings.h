/* SPDX-License-Identifier: MIT */
#pragma once
/* The tracefs instances of watches. A worker makes one and then drops the privilege that removing
 * it takes. So each has a file of its name in the runtime directory, until another worker has
 * removed it. */

#include "daemon/service.h"

/* Gives the order a name for its instance, and notes it. */
int recording_add(struct order *order, uint64_t call_id, struct error *error);
void recording_remove(struct service *service, const char *name);
/* Removes those of an earlier daemon. */
void recordings_recover(struct service *service);
