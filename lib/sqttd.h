/* SPDX-License-Identifier: MIT */
#ifndef SQTTD_H
#define SQTTD_H

/* Lets a program capture its own GPU work, mark its frames, and fire a watch. See libsqttd(3).
 *
 * Any thread may make any call. None waits for the service or for a file unless it is given
 * SQTTD_WAIT. A negative result is an errno value, and sqttd_message() then says why. */

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
	/* A flag: return only when the service has done it, and give its result. */
	SQTTD_WAIT = 1,
	/* A result: the file was written, but its verdict is not "complete". */
	SQTTD_INCOMPLETE = 1,
};

/* Prepares captures of this process, and pins the GPU's clocks. `options` is NULL, or words such
 * as "instructions duration=100ms". */
int sqttd_arm(const char *options, unsigned flags);
/* Ends a capture that is open, and puts the GPU back. */
int sqttd_disarm(unsigned flags);

/* Begins a capture into a file that does not exist yet. Work that is submitted once this is done is
 * traced and undisturbed. */
int sqttd_begin(const char *path, unsigned flags);
/* Ends it once the GPU has finished all that was submitted before this call. */
int sqttd_end(unsigned flags);

/* The result of the latest of the four calls above, or -EINPROGRESS. */
int sqttd_result(unsigned flags);

/* Has the watches on this process save what they keep. With SQTTD_WAIT it gives their number. */
int sqttd_fire(const char *reason, unsigned flags);

/* This thread's last result, in words. It is valid until the thread's next call. */
const char *sqttd_message(void);

/* Says that a frame begins: call it before the frame's first submit. */
void sqttd_frame(uint64_t number);
/* Begin and end a named span of this thread. Spans nest. */
void sqttd_push(const char *name);
void sqttd_pop(void);

#ifdef __cplusplus
}
#endif

#endif
