/* SPDX-License-Identifier: MIT */
#pragma once

/* Makes the ring of marks unless it is there. A capture looks for it only as it begins. */
void marks_prepare(void);
