/* SPDX-License-Identifier: MIT */
/* The lines of the three text forms of a kernel trace differ only ahead of the event's name:
 *
 *   trace-cmd report   COMM-TID [CPU] TIME: (+DIFFERENCE) EVENT: FIELDS
 *   the kernel's own   COMM-TID (PID) [CPU] FLAGS TIME: EVENT: FIELDS
 *   perf script        COMM PID/TID [CPU] TIME: PERIOD SYSTEM:EVENT: FIELDS
 *
 * Most columns are optional and COMM can hold anything, so a line is read outward from its time. */
#include <ctype.h>

#include "trace/jobs/text_line.h"

#include "common/util/text.h"
#include "rgp/bytes.h"

/* No line of a job event comes near this, and the rest of a longer one is not looked at. */
#define MAX_LINE 512
/* Words and keys are read several bytes at a time, and so past the end. */
#define PADDING 16
#define DIGITS "0123456789"

struct parts {
	/* All that is ahead of the time, and all that follows the name. */
	char *task, *task_end;
	const char *fields;
	const char *name;
	size_t name_length;
	uint64_t time_ns;
};

/* The C library's ways to do these cost several times as much, and a trace has millions of
 * lines. */
static bool is_digit(char letter) {
	return letter >= '0' && letter <= '9';
}

/* Gives what follows the number. */
static const char *parse_digits(const char *text, uint64_t *ret) {
	uint64_t number = 0;

	for (; is_digit(*text); text++)
		number = 10 * number + (uint64_t)(*text - '0');
	*ret = number;
	return text;
}

static const char *parse_address(const char *text, uint64_t *ret) {
	uint64_t number = 0;

	if (text[0] == '0' && text[1] == 'x')
		text += 2;
	for (; isxdigit((unsigned char)*text); text++)
		number = number << 4 | (uint64_t)((*text & 0xf) + 9 * (*text >> 6));
	*ret = number;
	return text;
}

/* Reads the number that ends there, and gives its beginning. */
static char *parse_backwards(const char *start, char *end, uint64_t *ret) {
	uint64_t number = 0;

	for (uint64_t unit = 1; end > start && is_digit(end[-1]); unit *= 10)
		number += unit * (uint64_t)(*--end - '0');
	*ret = number;
	return end;
}

/* The first byte that is a comma or below one, as a space and the NUL are. */
static const char *end_of_word(const char *text) {
	const uint64_t ones = UINT64_MAX / UINT8_MAX;

	for (;; text += sizeof(uint64_t)) {
		uint64_t bytes = rgp_load_u64(text),
			 ends = (bytes - ones * (',' + 1)) & ~bytes & ones << 7;

		if (ends != 0)
			return text + __builtin_ctzll(ends) / 8;
	}
}

static uint64_t number_at(const char *text) {
	uint64_t number;

	(void)parse_digits(text, &number);
	return number;
}

static char *before_spaces(const char *start, char *end) {
	while (end > start && end[-1] == ' ')
		end--;
	return end;
}

static void copy_text(char *field, size_t size, const char *text, const char *end) {
	*(char *)mempcpy(field, text, MIN((size_t)(end - text), size - 1)) = '\0';
}

/* " SECONDS.FRACTION" ahead of a colon. Gives the space, or NULL. */
static char *parse_time(const char *text, char *colon, uint64_t *ret_ns) {
	static const uint32_t units[] = {0,     100000000, 10000000, 1000000, 100000,
					 10000, 1000,      100,      10,      1};
	uint64_t seconds, part;
	char *fraction = parse_backwards(text, colon, &part);

	if (fraction == colon || colon - fraction > 9 || fraction == text || fraction[-1] != '.')
		return NULL;

	char *whole = parse_backwards(text, fraction - 1, &seconds);
	if (whole == fraction - 1 || fraction - whole > 11 || whole == text || whole[-1] != ' ')
		return NULL;
	*ret_ns = seconds * 1000000000 + part * units[colon - fraction];
	return whole - 1;
}

static const bool is_in_name[UINT8_MAX + 1] = {
	['a' ... 'z'] = true, ['A' ... 'Z'] = true, ['0' ... ':'] = true,
	['_'] = true,         ['-'] = true,
};

/* Cuts the text into its parts, if it is an event. */
static bool split_line(char *text, struct parts *parts) {
	for (char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
		char *space = colon[1] == ' ' ? parse_time(text, colon, &parts->time_ns) : NULL;
		char *name = colon + 2;

		if (!space)
			continue;
		if (*name < 'A')
			name += strspn(name, " (+-)" DIGITS);

		char *end = name;
		while (is_in_name[(uint8_t)*end])
			end++;

		/* The kernel prints a system call as "sys_ioctl(fd: 5, ...)". */
		bool ioctl = *end == '(' && startswith(name, "sys_ioctl(");
		if (ioctl)
			*end++ = ':';
		if (end - name < 2 || end[-1] != ':')
			continue;

		char *system_end = memrchr(name, ':', end - 1 - name);
		*space = '\0';
		parts->task = text;
		while (*parts->task == ' ' || *parts->task == '\t')
			parts->task++;
		parts->task_end = space;
		parts->name = ioctl ? "sys_enter_ioctl" : system_end ? system_end + 1 : name;
		parts->name_length = ioctl ? strlen(parts->name) : (size_t)(end - 1 - parts->name);
		parts->fields = end;
		return true;
	}
	return false;
}

/* Gives the CPU if one follows the task's own columns, and makes the task end before it. */
static unsigned take_cpu(struct parts *parts) {
	char *task = parts->task, *end = before_spaces(task, parts->task_end);
	char *bracket = memrchr(task, '[', end - task);
	uint64_t cpu;

	/* A bracket in a name is followed by the thread's id, and the CPU's by flags at most. */
	const char *closing = bracket ? parse_digits(bracket + 1, &cpu) : NULL;
	if (bracket && closing - bracket >= 4 && closing - bracket <= 5 && *closing == ']' &&
	    bracket > task && bracket[-1] == ' ') {
		parts->task_end = before_spaces(task, bracket);
		return cpu % JOB_MAX_CPUS;
	}

	/* The latency format joins the CPU and the flags, as in "3d.h1.". */
	char *word = memrchr(task, ' ', end - task);
	if (word && is_digit(word[1]) && memchr(word, '.', end - word)) {
		parts->task_end = before_spaces(task, word);
		return number_at(word + 1) % JOB_MAX_CPUS;
	}
	parts->task_end = end;
	return JOB_NO_CPU;
}

static void parse_task(char *task, char *end, struct job_event *event) {
	if (end > task && end[-1] == ')') {
		char *open = memrchr(task, '(', end - task);

		if (open) {
			/* Dashes if unknown, which give 0. */
			event->pid = number_at(open + 1 + strspn(open + 1, " "));
			end = before_spaces(task, open);
		}
	}
	uint64_t number;

	end = parse_backwards(task, end, &number);
	event->tid = number;
	if (end > task && end[-1] == '/') {
		end = parse_backwards(task, end - 1, &number);
		event->pid = number;
	}
	end = end > task && end[-1] == '-' ? end - 1 : before_spaces(task, end);
	copy_text(event->comm, sizeof(event->comm), task, end);
}

/* The values of the fields that jobs have; NULL for one that is not there. */
struct fields {
	const char *context, *seqno, *fence, *sched_job, *id, *dev, *timeline, *ring, *client;
};

static _always_inline_ void take_field(const char *word, const char *key, const char **value) {
	if (memcmp(word, key, strlen(key)) == 0 && !*value)
		*value = word + strlen(key);
}

static _always_inline_ void take_word(const char *word, struct fields *fields) {
	switch (*word) {
	case 'c':
		take_field(word, "context=", &fields->context);
		take_field(word, "client_id:", &fields->client);
		break;
	case 's':
		take_field(word, "seqno=", &fields->seqno);
		take_field(word, "sched_job=", &fields->sched_job);
		break;
	default:
		take_field(word, "timeline=", &fields->timeline);
		take_field(word, "fence=", &fields->fence);
		take_field(word, "id=", &fields->id);
		take_field(word, "dev=", &fields->dev);
		take_field(word, "ring=", &fields->ring);
	}
}

static _always_inline_ struct fields find_fields(const char *text) {
	struct fields fields = {0};

	while (*text) {
		if ((uint8_t)*text <= ',') {
			text++;
			continue;
		}
		take_word(text, &fields);
		text = end_of_word(text);
	}
	return fields;
}

/* For any other field. `key` includes its "=" or ":". */
static bool get_number(const char *fields, const char *key, int base, uint64_t *ret) {
	for (const char *found = strstr(fields, key); found; found = strstr(found + 1, key)) {
		char *end;

		if (found > fields && found[-1] != ' ' && found[-1] != ',')
			continue;
		*ret = strtoull(found + strlen(key), &end, base);
		return end != found + strlen(key);
	}
	return false;
}

static bool get_decimal(const char *value, uint64_t *ret) {
	return value && parse_digits(value, ret) != value;
}

/* Old ring names have a space, so only a comma or the next key ends a value. */
static bool get_text(const char *value, char *text, size_t size) {
	if (!value)
		return false;

	const char *end = end_of_word(value);

	while (*end && *end != ',' && *end != '=')
		end++;
	copy_text(text, size, value,
		  (*end == '=' ? memrchr(value, ' ', end - value) : NULL) ?: end);
	return true;
}

/* "context=C seqno=S", or from Linux 6.17 on "fence=C:S". */
static bool get_fence(const struct fields *fields, struct job_event *event) {
	uint64_t context, seqno;

	if (!get_decimal(fields->context, &context) || !get_decimal(fields->seqno, &seqno)) {
		const char *colon = fields->fence ? parse_digits(fields->fence, &context) : NULL;

		if (colon == fields->fence || *colon != ':' || !get_decimal(colon + 1, &seqno))
			return false;
	}
	event->context = context;
	event->seqno = seqno;
	return true;
}

static bool parse_step(const char *text, struct job_event *event) {
	const struct job_tracepoint *tracepoint = event->tracepoint;
	struct fields fields = find_fields(text);
	uint64_t client;

	if (tracepoint->source == JOB_SOURCE_OLD_SCHEDULER
		    ? !fields.fence || parse_address(fields.fence, &event->fence) == fields.fence
		    : !get_fence(&fields, event))
		return false;
	if (tracepoint->step == JOB_DONE)
		return true;
	if (!get_decimal(fields.sched_job, &event->id))
		(void)get_decimal(fields.id, &event->id);
	if (tracepoint->source == JOB_SOURCE_SCHEDULER && get_decimal(fields.client, &client))
		event->from_kernel = job_client_is_kernel(client);
	(void)get_text(fields.dev, event->device, sizeof(event->device));
	return get_text(fields.timeline ?: fields.ring, event->ring, sizeof(event->ring));
}

/* False for another ioctl, too. */
static bool parse_mark(const char *fields, struct job_event *event) {
	enum job_step step = event->tracepoint->step;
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

	const char *awaited = strstr(fields, "depends on");

	if (!awaited)
		return false;

	struct fields own = find_fields(fields), others = find_fields(awaited);
	if (!get_fence(&own, event) || !get_fence(&others, &other))
		return false;
	event->fence = other.context;
	event->id = other.seqno;
	return true;
}

static const struct job_tracepoint *find_tracepoint(const char *name, size_t length) {
	if (length == 0 || length >= sizeof(job_tracepoints->name))
		return NULL;
	FOREACH_ARRAY (known, job_tracepoints, JOB_TRACEPOINTS)
		if (known->name[length - 1] == name[length - 1] && known->name[length] == '\0' &&
		    memcmp(known->name, name, length) == 0)
			return known;
	return NULL;
}

/* "CPU:1 [LOST 12 EVENTS]" from the kernel, "CPU:1 [12 EVENTS DROPPED]" from trace-cmd, and
 * "... [001] ... PERF_RECORD_LOST lost 12" from perf. Gives 0 for any other line, and 1 where the
 * number is missing. */
static uint64_t count_lost(const char *text, uint16_t *ret_cpu) {
	const char *mark = strstr(text, "PERF_RECORD_LOST"), *cpu = strstr(text, "CPU:");

	if (mark)
		cpu = strstr(text, " [");
	else if (cpu && strstr(cpu, "EVENTS"))
		mark = strchr(cpu, '[');
	if (!mark)
		return 0;

	uint64_t count = strtoull(mark + strcspn(mark, DIGITS), NULL, 10);
	*ret_cpu = cpu ? number_at(cpu + strcspn(cpu, DIGITS)) % JOB_MAX_CPUS : JOB_NO_CPU;
	return CLAMP(count, 1, UINT32_MAX);
}

void job_line_parse(const char *text, size_t length, struct job_line *ret) {
	char copy[MAX_LINE + PADDING];
	struct parts parts;

	length = MIN(length, MAX_LINE);
	while (length > 0 && text[length - 1] == '\r')
		length--;
	memset(mempcpy(copy, text, length), 0, PADDING);
	memset(ret, 0, offsetof(struct job_line, event.ring));
	ret->event.ring[0] = ret->event.device[0] = ret->event.comm[0] = '\0';

	char *line = copy + (skip_byte_order_mark(copy) - copy);
	if (line[0] == '#' || !split_line(line, &parts)) {
		ret->event.id = count_lost(line, &ret->cpu);
		ret->kind = ret->event.id > 0 ? JOB_LINE_LOSS : JOB_LINE_NONE;
		return;
	}

	const struct job_tracepoint *tracepoint = find_tracepoint(parts.name, parts.name_length);
	ret->kind = JOB_LINE_OTHER;
	ret->cpu = take_cpu(&parts);
	ret->event.tracepoint = tracepoint;
	ret->event.time_ns = parts.time_ns;
	if (!tracepoint)
		return;
	if (tracepoint->source == JOB_SOURCE_MARK)
		ret->kind = parse_mark(parts.fields, &ret->event) ? JOB_LINE_EVENT : JOB_LINE_OTHER;
	else
		ret->kind =
			parse_step(parts.fields, &ret->event) ? JOB_LINE_EVENT : JOB_LINE_BROKEN;
	if (tracepoint->step == JOB_SUBMIT || tracepoint->step == JOB_PRESENT)
		parse_task(parts.task, parts.task_end, &ret->event);
}
