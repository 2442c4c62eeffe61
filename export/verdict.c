/* SPDX-License-Identifier: MIT */
#include "export/verdict.h"
#include "common/util/text.h"

void text_verdict(FILE *out, const struct verdict *verdict) {
	text_print(out, TONE_PLAIN, "%-*s", VERDICT_MARGIN, "Verdict");
	text_print(out, verdict->state == VERDICT_COMPLETE ? TONE_GOOD : TONE_BAD, "%s",
		   verdict_name(verdict->state));
	(void)fputc('\n', out);

	for (size_t i = 0; i < verdict->n_faults; i++) {
		const struct fault *fault = &verdict->faults[i];
		const char *message = *fault->message ? fault->message : fault->cause;
		const char *where = strstr(message, fault->where) ? "" : fault->where;

		text_field(out, VERDICT_MARGIN, "Fault", "%s%s%s", where, *where ? ": " : "",
			   message);
		/* Several engines tend to fail alike. */
		if (*fault->remedy &&
		    (i + 1 == verdict->n_faults || !streq(fault->remedy, fault[1].remedy)))
			text_field(out, VERDICT_MARGIN, "Remedy", "%s", fault->remedy);
	}
	for (size_t i = 0; i < verdict->n_notes; i++)
		text_field(out, VERDICT_MARGIN, "Note", "%s", verdict->notes[i]);
}
