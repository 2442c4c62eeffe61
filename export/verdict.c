/* SPDX-License-Identifier: MIT */
#include "export/verdict.h"
#include "common/util/text.h"

static void print_faults(FILE *out, json_object *faults) {
	json_object *fault;

	JSON_FOREACH (fault, faults) {
		json_object *next = json_object_array_get_idx(faults, fault_index + 1);
		const char *where = json_get_string(fault, "where", "");
		const char *message = json_get_string(fault, "message", NULL);
		const char *remedy = json_get_string(fault, "remedy", "");

		if (!message)
			message = json_get_string(fault, "cause", "unknown cause");
		if (strstr(message, where))
			where = "";
		text_field(out, VERDICT_MARGIN, "Fault", "%s%s%s", where, *where ? ": " : "",
			   message);
		/* Several engines tend to fail alike. */
		if (*remedy && !streq(remedy, json_get_string(next, "remedy", "")))
			text_field(out, VERDICT_MARGIN, "Remedy", "%s", remedy);
	}
}

void verdict_print(FILE *out, json_object *result) {
	const char *verdict = json_get_string(result, "verdict", "unknown");
	json_object *notes = json_get(result, "notes", json_type_array), *note;

	text_print(out, TONE_PLAIN, "%-*s", VERDICT_MARGIN, "Verdict");
	text_print(out, streq(verdict, "complete") ? TONE_GOOD : TONE_BAD, "%s", verdict);
	(void)fputc('\n', out);

	print_faults(out, json_get(result, "faults", json_type_array));
	JSON_FOREACH (note, notes)
		if (json_object_is_type(note, json_type_string))
			text_field(out, VERDICT_MARGIN, "Note", "%s", json_object_get_string(note));
}
