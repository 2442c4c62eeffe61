libsqttd(3)

; SPDX-License-Identifier: MIT

# NAME

libsqttd - capture and mark a program's own GPU work

# SYNOPSIS

```
#include <sqttd.h>    /* pkg-config --cflags --libs sqttd */

int sqttd_arm(const char *options, unsigned flags);
int sqttd_disarm(unsigned flags);
int sqttd_begin(const char *path, unsigned flags);
int sqttd_end(unsigned flags);
int sqttd_result(unsigned flags);
int sqttd_fire(const char *reason, unsigned flags);
const char *sqttd_message(void);

void sqttd_frame(uint64_t number);
void sqttd_push(const char *name);
void sqttd_pop(void);
```

# DESCRIPTION

Any thread may make any call. A thread of the library talks to *sqttd*(8), so a
call returns at once, unless _flags_ has *SQTTD_WAIT*. A child process starts
afresh. At exit, the library waits up to 10 s for a file that is not finished.

*sqttd_arm*
	Asks for authorisation, pins the clocks and makes the buffers. Call it once
	the GPU is open. _options_ is NULL, or words such as "instructions
	duration=2s" from *org.sqttd.Tracer1*(5); the duration is the longest window,
	500ms by default. It lasts until *sqttd_disarm*, or for 5 minutes.

*sqttd_begin*
	Begins a capture into a new file. Work that is submitted once this is done is
	traced and undisturbed. From Linux 6.7 that takes about 30 ms, so wait for it,
	or begin a few frames early. Unless it is armed, it first arms for this
	capture alone, which takes some tenths of a second.

*sqttd_end*
	Ends the capture once the GPU has finished all that was submitted before. A
	frame is whole if it was marked after the capture began, and has no later submit.

*sqttd_result*
	Gives the result of the latest of those calls, or -EINPROGRESS.

*sqttd_fire*
	Has each watch on this process save a file, which holds _reason_. With
	*SQTTD_WAIT* it gives their number.

*sqttd_frame*, *sqttd_push*, *sqttd_pop*
	Mark that a frame begins, before its first submit, and a named span of this
	thread. Spans nest, and keep 104 bytes of their name. A mark makes no system
	call and needs no service. A capture or watch gets the marks if the program
	has called the library before it began.

# RETURN VALUE

0, *SQTTD_INCOMPLETE* for a file whose verdict is not complete, or a negative
errno value. A capture that fails leaves no file. *sqttd_message* describes the
calling thread's last result, such as that there is no service.

# SEE ALSO

*sqttctl*(1), *org.sqttd.Tracer1*(5)
