/* SPDX-License-Identifier: MIT */
#pragma once

#include "daemon/service.h"

/* Serves the objects of org.sqttd.Tracer1(5). */
int interface_register(struct service *service);
