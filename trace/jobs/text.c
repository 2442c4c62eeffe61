/* SPDX-License-Identifier: MIT */
/* Reads the three text forms of a kernel trace. Their lines differ only ahead of the event's name:
 *
 *   trace-cmd report   COMM-TID [CPU] TIME: (+DIFFERENCE) EVENT: FIELDS
 *   the kernel's own   COMM-TID (PID) [CPU] FLAGS TIME: EVENT: FIELDS
 *   perf script        COMM PID/TID [CPU] TIME: PERIOD SYSTEM:EVENT: FIELDS
 *
 * Most columns are optional and COMM can hold anything, so a line is read outward from its time. */
#include <ctype.h>
#include <stdio.h>

#include "common/util/text.h"
#include "trace/jobs/events.h"

/* No line of a job event comes near this, and the rest of a longer one is not looked at. */
#define MAX_LINE 512
#define MAX_CPUS 8192
/* Stands for the CPU of a line that names none. */
#define NO_CPU MAX_CPUS
#define RECOGNISE_BYTES (64 * KIB)
#define DIGITS "0123456789"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_:-" DIGITS

struct reader {
	const char *next, *end;
	size_t number;
	char text[MAX_LINE];
};

struct line {
	/* All that is ahead of the time, and all that follows the name. */
	char *task;
	const char *fields;
	const char *name;
	uint64_t time_ns;
};

static bool read_line(struct reader *reader) {
	if (reader->next == reader->end)
		return false;

	const char *newline = memchr(reader->next, '\n', reader->end - reader->next);
	size_t length = MIN((newline ?: reader->end) - reader->next, MAX_LINE - 1);

	memcpy(reader->text, reader->next, length);
	reader->text[length] = '\0';
	reader->text[strcspn(reader->text, "\r")] = '\0';
	reader->next = newline ? newline + 1 : reader->end;
	reader->number++;
	return true;
}

/* "SECONDS.FRACTION: ". Gives what follows, or NULL. */
static char *parse_time(char *text, uint64_t *ret_ns) {
	size_t whole = strspn(text, DIGITS);

	if (whole == 0 || whole > 10 || text[whole] != '.')
		return NULL;

	size_t decimals = strspn(text + whole + 1, DIGITS);
	char *end = text + whole + 1 + decimals;
	if (decimals == 0 || decimals > 9 || !startswith(end, ": "))
		return NULL;
	*ret_ns = strtoull(text, NULL, 10);
	for (size_t i = 0; i < 9; i++)
		*ret_ns = *ret_ns * 10 + (i < decimals ? text[whole + 1 + i] - '0' : 0);
	return end + 1;
}

/* Cuts the text into its parts, if it is an event. */
static bool split_line(char *text, struct line *line) {
	text += skip_byte_order_mark(text) - text;
	if (text[0] == '#')
		return false;
	for (char *space = strchr(text, ' '); space; space = strchr(space + 1, ' ')) {
		char *name = isdigit((unsigned char)space[1])
				     ? parse_time(space + 1, &line->time_ns)
				     : NULL;
		if (!name)
			continue;
		name += strspn(name, " (+-)" DIGITS);

		/* The kernel prints a system call as "sys_ioctl(fd: 5, ...)". */
		char *end = name + strspn(name, NAME_LETTERS);
		bool ioctl = startswith(name, "sys_ioctl(");
		if (ioctl)
			*end++ = ':';
		if (end - name < 2 || end[-1] != ':')
			continue;
		*space = end[-1] = '\0';
		line->task = text + strspn(text, " \t");
		line->name = ioctl               ? "sys_enter_ioctl"
			     : strchr(name, ':') ? strrchr(name, ':') + 1
						 : name;
		line->fields = end;
		return true;
	}
	return false;
}

static char *trim_end(const char *start, char *end, const char *letters) {
	while (end > start && strchr(letters, end[-1]))
		end--;
	return end;
}

/* Where the task's own columns end, and the CPU if one follows. */
static char *find_cpu(char *task, int *ret_cpu) {
	char *end = trim_end(task, task + strlen(task), " ");
	char *bracket = strrchr(task, '[');
	size_t digits = bracket ? strspn(bracket + 1, DIGITS) : 0;

	*ret_cpu = NO_CPU;
	/* A bracket in a name is followed by the thread's id, and the CPU's by flags at most. */
	if (digits >= 3 && digits <= 4 && bracket[1 + digits] == ']' && bracket > task &&
	    bracket[-1] == ' ') {
		*ret_cpu = strtoul(bracket + 1, NULL, 10) % MAX_CPUS;
		return trim_end(task, bracket, " ");
	}

	/* The latency format joins the CPU and the flags, as in "3d.h1.". */
	char *word = memrchr(task, ' ', end - task);
	if (word && isdigit((unsigned char)word[1]) && memchr(word, '.', end - word)) {
		*ret_cpu = strtoul(word, NULL, 10) % MAX_CPUS;
		return trim_end(task, word, " ");
	}
	return end;
}

static void parse_task(char *task, char *end, struct job_event *event) {
	if (end > task && end[-1] == ')') {
		char *open = memrchr(task, '(', end - task);

		if (open) {
			/* Dashes if unknown, which give 0. */
			event->pid = strtoul(open + 1, NULL, 10);
			end = trim_end(task, open, " ");
		}
	}
	end = trim_end(task, end, DIGITS);
	event->tid = strtoul(end, NULL, 10);
	if (end > task && end[-1] == '/') {
		end = trim_end(task, end - 1, DIGITS);
		event->pid = strtoul(end, NULL, 10);
	}
	end = end > task && end[-1] == '-' ? end - 1 : trim_end(task, end, " ");
	snprintf(event->comm, sizeof(event->comm), "%.*s", (int)(end - task), task);
}

/* What follows `key`, which includes its "=" or ":". */
static const char *find_field(const char *fields, const char *key) {
	for (const char *found = strstr(fields, key); found; found = strstr(found + 1, key))
		if (found == fields || found[-1] == ' ' || found[-1] == ',')
			return found + strlen(key);
	return NULL;
}

static bool get_number(const char *fields, const char *key, int base, uint64_t *ret) {
	const char *value = find_field(fields, key);
	char *end;

	if (!value)
		return false;
	*ret = strtoull(value, &end, base);
	return end != value;
}

static bool get_text(const char *fields, const char *key, char *text, size_t size) {
	const char *value = find_field(fields, key);

	if (!value)
		return false;

	/* Old ring names have a space, so only a comma or the next key ends a value. */
	size_t length = strcspn(value, ",=");
	if (value[length] == '=') {
		const char *space = memrchr(value, ' ', length);

		length = space ? (size_t)(space - value) : length;
	}
	snprintf(text, size, "%.*s", (int)length, value);
	return true;
}

/* "context=C seqno=S", or from Linux 6.17 on "fence=C:S". */
static bool get_fence(const char *fields, struct job_event *event) {
	uint64_t context, seqno;

	if (!get_number(fields, "context=", 10, &context) ||
	    !get_number(fields, "seqno=", 10, &seqno)) {
		const char *value = find_field(fields, "fence=");
		size_t digits = value ? strspn(value, DIGITS) : 0;

		if (digits == 0 || value[digits] != ':' ||
		    !isdigit((unsigned char)value[digits + 1]))
			return false;
		context = strtoull(value, NULL, 10);
		seqno = strtoull(value + digits + 1, NULL, 10);
	}
	event->context = context;
	event->seqno = seqno;
	return true;
}

static bool parse_fields(const char *fields, struct job_event *event) {
	const struct job_tracepoint *tracepoint = event->tracepoint;
	uint64_t client;

	if (tracepoint->source == JOB_SOURCE_OLD_SCHEDULER
		    ? !get_number(fields, "fence=", 16, &event->fence)
		    : !get_fence(fields, event))
		return false;
	if (tracepoint->step == JOB_DONE)
		return true;

	if (!get_number(fields, "sched_job=", 10, &event->id))
		(void)get_number(fields, "id=", 10, &event->id);
	if (get_number(fields, "client_id:", 10, &client))
		event->from_kernel = job_client_is_kernel(client);
	(void)get_text(fields, "dev=", event->device, sizeof(event->device));
	return get_text(fields, "timeline=", event->ring, sizeof(event->ring)) ||
	       get_text(fields, "ring=", event->ring, sizeof(event->ring));
}

/* False for another ioctl, too. */
static bool parse_mark(const char *fields, struct job_event *event) {
	enum job_step step = event->tracepoint->step;
	const char *awaited = strstr(fields, "depends on");
	struct job_event other;
	uint64_t number;

	if (step == JOB_PRESENT)
		return get_number(fields, "cmd:", 16, &number) && number == JOB_PRESENT_IOCTL;
	if (step == JOB_MOVE) {
		(void)get_number(fields, "bo=", 16, &event->fence);
		event->context = get_number(fields, "from=", 10, &number) ? number : JOB_NONE;
		event->seqno = get_number(fields, "to=", 10, &number) ? number : JOB_NONE;
		return get_number(fields, "size=", 10, &event->id);
	}
	if (step != JOB_DEPENDENCY) {
		if (!get_number(fields, "crtc=", 10, &number))
			return false;
		event->context = number;
		return true;
	}
	if (!awaited || !get_fence(fields, event) || !get_fence(awaited, &other))
		return false;
	event->fence = other.context;
	event->id = other.seqno;
	return true;
}

static const struct job_tracepoint *find_tracepoint(const char *name) {
	for (size_t i = 0; i < JOB_TRACEPOINTS; i++)
		if (streq(job_tracepoints[i].name, name))
			return &job_tracepoints[i];
	return NULL;
}

/* "CPU:1 [LOST 12 EVENTS]" from the kernel, "CPU:1 [12 EVENTS DROPPED]" from trace-cmd, and
 * "... [001] ... PERF_RECORD_LOST lost 12" from perf. Gives 0 for any other line, and 1 where the
 * number is missing. */
static uint64_t count_lost(const char *text, int *ret_cpu) {
	const char *mark = strstr(text, "PERF_RECORD_LOST"), *cpu = strstr(text, "CPU:");

	if (mark)
		cpu = strstr(text, " [");
	else if (cpu && strstr(cpu, "EVENTS"))
		mark = strchr(cpu, '[');
	if (!mark)
		return 0;

	uint64_t count = strtoull(mark + strcspn(mark, DIGITS), NULL, 10);
	*ret_cpu = cpu ? (int)(strtoul(cpu + strcspn(cpu, DIGITS), NULL, 10) % MAX_CPUS) : NO_CPU;
	return CLAMP(count, 1, UINT32_MAX);
}

bool job_text_recognise(const void *data, size_t size) {
	struct reader reader = {data, (const char *)data + MIN(size, RECOGNISE_BYTES)};
	struct line line;

	if (size == 0 || memchr(data, '\0', MIN(size, KIB)))
		return false;
	while (read_line(&reader))
		if (startswith(skip_byte_order_mark(reader.text), "# tracer: ") ||
		    split_line(reader.text, &line))
			return true;
	return false;
}

/* The times of a CPU's first event and of the one that was read last, of any kind. */
struct cpu_times {
	uint64_t first_ns, latest_ns;
};

static int read_event(const struct reader *reader, const struct line *line, char *task_end,
		      struct job_events *events, struct error *error) {
	struct job_event event = {find_tracepoint(line->name), line->time_ns};

	if (!event.tracepoint)
		return 0;

	bool mark = event.tracepoint->source == JOB_SOURCE_MARK;
	if ((mark ? parse_mark : parse_fields)(line->fields, &event)) {
		parse_task(line->task, task_end, &event);
		return job_events_add(events, &event, error);
	}
	if (mark)
		return 0;
	/* A last line without its newline may have been cut short. */
	if (reader->next == reader->end && reader->end[-1] != '\n')
		return job_events_add_loss(events, 1, line->time_ns, JOB_MAX_TIME, error);
	return error_set(error, -EBADMSG, "line %zu: this %s event lacks its fence or its ring",
			 reader->number, line->name);
}

/* A mark of lost events stands where they ended, so its span runs up to the next line's time. */
static int read_events(struct reader *reader, struct job_events *events, struct error *error) {
	_cleanup_free_ struct cpu_times *cpus = calloc(NO_CPU + 1, sizeof(*cpus));
	size_t ended_losses = 0;
	struct line line;
	int cpu, r;

	if (!cpus)
		return error_oom(error);
	while (read_line(reader)) {
		if (!split_line(reader->text, &line)) {
			uint64_t lost = count_lost(reader->text, &cpu);

			r = lost > 0 ? job_events_add_loss(events, lost, cpus[cpu].latest_ns,
							   JOB_MAX_TIME, error)
				     : 0;
			if (r < 0)
				return r;
			continue;
		}
		for (; ended_losses < events->losses.count; ended_losses++)
			events->losses.items[ended_losses].end_ns = MIN(line.time_ns, JOB_MAX_TIME);

		char *task_end = find_cpu(line.task, &cpu);
		cpus[cpu].first_ns = MIN(cpus[cpu].first_ns ?: line.time_ns, line.time_ns);
		cpus[cpu].latest_ns = line.time_ns;
		r = read_event(reader, &line, task_end, events, error);
		if (r < 0)
			return r;
	}
	for (size_t i = 0; i < MAX_CPUS; i++)
		events->last_cpu_began_ns = MAX(events->last_cpu_began_ns, cpus[i].first_ns);
	return 0;
}

int job_trace_from_text(const void *data, size_t size, struct job_trace **ret,
			struct error *error) {
	_cleanup_(job_events_done) struct job_events events = {0};
	struct reader reader = {data, (const char *)data + size};

	int r = read_events(&reader, &events, error);
	return r < 0 ? r : job_events_pair_recording(&events, ret, error);
}
