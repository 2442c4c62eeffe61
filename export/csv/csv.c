/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/text.h"
#include "export/csv/csv.h"
#include "export/number.h"
#include "trace/model/wave.h"
#include "trace/query/figures.h"

/* Cells go to a buffer of our own, since a call to stdio for each would take most of the time. */
struct csv {
	FILE *out;
	char *end;
	char buffer[64 * KIB];
};

static void flush(struct csv *csv) {
	(void)fwrite_unlocked(csv->buffer, 1, (size_t)(csv->end - csv->buffer), csv->out);
	csv->end = csv->buffer;
}

/* Where a number and a comma fit. */
static inline char *room(struct csv *csv) {
	if (unlikely(csv->end > csv->buffer + sizeof(csv->buffer) - NUMBER_SIZE - 1))
		flush(csv);
	return csv->end;
}

static inline void end_cell(struct csv *csv, char *end) {
	*end = ',';
	csv->end = end + 1;
}

static void end_row(struct csv *csv) {
	csv->end[-1] = '\n';
}

static inline void put_u64(struct csv *csv, bool known, uint64_t value) {
	end_cell(csv, known ? number_put_u64(room(csv), value) : room(csv));
}

static void put_double(struct csv *csv, double value) {
	end_cell(csv, isfinite(value) ? number_put_double(room(csv), value) : room(csv));
}

static void put_char(struct csv *csv, char c) {
	*room(csv) = c;
	csv->end++;
}

/* For our own words, which need no quoting. */
static void put_words(struct csv *csv, const char *words) {
	for (; *words; words++)
		put_char(csv, *words);
	put_char(csv, ',');
}

/* A spreadsheet would run a cell that begins like a formula, even in quotes. Some also split cells
 * at semicolons. */
static void put_text(struct csv *csv, const char *text) {
	text = text ?: "";
	bool formula = strspn(text + strspn(text, " "), "=+-@") > 0;
	bool quoted = formula || strpbrk(text, ",;\"");

	if (quoted)
		put_char(csv, '"');
	if (formula)
		put_char(csv, '\'');
	for (; *text; text++) {
		if (*text == '"')
			put_char(csv, '"');
		put_char(csv, *text);
	}
	put_words(csv, quoted ? "\"" : "");
}

static void put_header(struct csv *csv, const struct summary *summary,
		       const struct figure_list *figures) {
	const struct model *model = summary->model;
	const char *time = model->clock.basis == MODEL_CLOCK_CYCLES ? "_cycles" : "_ns";

	FOREACH_ARRAY (figure, figures->items, figures->count) {
		const char *key = figure->key;
		char words[256];

		if (figure->unit == UNIT_COUNTERS) {
			FOREACH_ARRAY (counter, model->counters, model->n_counters)
				if (!counter->raw)
					put_text(csv, counter->name);
			FOREACH_ARRAY (absent, summary->absent_counters, summary->n_absent_counters)
				if (!absent->raw)
					put_text(csv, absent->name);
			continue;
		}
		if (figure->unit == UNIT_SIZE)
			(void)snprintf(words, sizeof(words), "%s_x,%s_y,%s_z", key, key, key);
		else
			(void)snprintf(words, sizeof(words), "%s%s", key,
				       unit_is_time(figure->unit) ? time : "");
		put_words(csv, words);
	}
	end_row(csv);
}

static int put_figure(struct csv *csv, const struct figure *figure, struct figure_row *row) {
	const struct model *model = row->summary->model;
	struct figure_value value = figure->get(row);

	if (figure->unit == UNIT_COUNTERS) {
		FOREACH_ARRAY (counter, model->counters, model->n_counters)
			if (!counter->raw)
				put_double(csv, figure_counter(row, counter));
		FOREACH_ARRAY (absent, row->summary->absent_counters,
			       row->summary->n_absent_counters)
			if (!absent->raw)
				put_words(csv, "");
	} else if (figure->unit == UNIT_SIZE) {
		for (unsigned i = 0; i < 3; i++)
			put_u64(csv, value.known, value.size[i]);
	} else if (!value.known) {
		put_words(csv, "");
	} else if (figure->unit == UNIT_LABEL) {
		_cleanup_free_ char *path = model_label_path(model, value.number);

		if (!path)
			return -ENOMEM;
		put_text(csv, path);
	} else if (figure->unit == UNIT_HEX) {
		end_cell(csv, number_put_hex(room(csv), value.number));
	} else if (unit_is_number(figure->unit)) {
		put_u64(csv, true, value.number);
	} else if (unit_is_real(figure->unit)) {
		put_double(csv, value.real);
	} else {
		put_text(csv, value.text);
	}
	return 0;
}

/* The things of one kind that a model has, and which of them get a row. */
struct rows {
	enum figure_list_id figures;
	size_t count;
	bool (*is_selected)(const struct selection *selection, uint32_t index);
	void (*get)(struct figure_row *row, const struct summary *summary, uint32_t index);
};

static int put_rows(struct csv *csv, const struct selection *selection, struct rows rows) {
	_cleanup_(summary_done) struct summary summary = {0};
	struct figure_list figures;
	struct figure_row row;

	if (summary_init(&summary, selection, 0, NULL) < 0)
		return -ENOMEM;
	figure_list_init(&figures, rows.figures);
	put_header(csv, &summary, &figures);
	for (uint32_t i = 0; i < rows.count && !ferror_unlocked(csv->out); i++) {
		if (!rows.is_selected(selection, i))
			continue;
		rows.get(&row, &summary, i);
		FOREACH_ARRAY (figure, figures.items, figures.count)
			if (put_figure(csv, figure, &row) < 0)
				return -ENOMEM;
		end_row(csv);
	}
	return 0;
}

static int put_events(struct csv *csv, const struct selection *selection) {
	return put_rows(csv, selection,
			(struct rows){EVENT_CSV, selection->model->n_events, selection_has_event,
				      figure_row_of_event});
}

static int put_frames(struct csv *csv, const struct selection *selection) {
	return put_rows(csv, selection,
			(struct rows){FRAME_DATA, selection->model->n_frames, selection_has_frame,
				      figure_row_of_frame});
}

static int put_passes(struct csv *csv, const struct selection *selection) {
	return put_rows(csv, selection,
			(struct rows){PASS_DATA, selection->model->n_passes, selection_has_pass,
				      figure_row_of_pass});
}

static int put_counters(struct csv *csv, const struct selection *selection) {
	const struct model *model = selection->model;

	put_words(csv, "counter,unit,time_ns,value");
	end_row(csv);
	for (size_t i = 0; i < model->n_counters && !ferror_unlocked(csv->out); i++) {
		const struct model_counter *counter = &model->counters[i];

		for (size_t sample = 0; sample < counter->n_samples; sample++) {
			if (!filter_has_time(&selection->filter, counter->times_ns[sample]))
				continue;
			put_text(csv, counter->name);
			put_text(csv, counter->unit);
			put_u64(csv, model->clock.basis != MODEL_CLOCK_CYCLES,
				counter->times_ns[sample]);
			put_double(csv, model_counter_sample(counter, sample));
			end_row(csv);
		}
	}
	return 0;
}

static void put_job(struct csv *csv, const struct selection *selection, const struct job *job) {
	const struct model *model = selection->model;
	const struct job_process *process =
		job->process != JOB_NONE ? &model->jobs->processes[job->process] : NULL;
	const uint64_t times[] = {job->submit_ns, job->run_ns, job->start_ns, job->done_ns};

	put_text(csv, model->jobs->rings[job->ring].name);
	put_text(csv, model->jobs->rings[job->ring].device);
	put_u64(csv, true, job->context);
	put_u64(csv, true, job->seqno);
	put_u64(csv, process && process->pid != 0, process ? process->pid : 0);
	put_text(csv, process ? process->name : NULL);
	for (size_t i = 0; i < ELEMENTSOF(times); i++)
		end_cell(csv, times[i] != JOB_NO_TIME
				      ? number_put_i64(room(csv), job_model_time(model, times[i]))
				      : room(csv));
	put_u64(csv, job_is_paired(job), job_waited(job));
	put_u64(csv, job_is_paired(job), job_executed(job));
	put_u64(csv, true, selection_cuts_job(selection, job));
	end_row(csv);
}

static int put_jobs(struct csv *csv, const struct selection *selection) {
	const struct job_trace *trace = selection->model->jobs;

	put_words(csv, "ring,device,context,seqno,pid,process,submit_ns,run_ns,start_ns,done_ns,"
		       "waited_ns,executed_ns,cut");
	end_row(csv);
	for (size_t i = 0; i < trace->n_jobs; i++)
		if (selection_has_job(selection, &trace->jobs[i]))
			put_job(csv, selection, &trace->jobs[i]);
	return 0;
}

static void put_wave(struct csv *csv, const struct wave *wave) {
	put_u64(csv, true, wave->engine->se);
	put_u64(csv, true, wave->place.sa);
	put_u64(csv, true, wave->place.unit);
	put_u64(csv, true, wave->place.simd);
	put_u64(csv, true, wave->place.slot);
	put_u64(csv, wave->started, wave->start);
	put_u64(csv, wave->ended, wave->end);
	put_words(csv, wave->stage != STAGE_UNKNOWN ? rgp_stage_name(wave->stage) : "");
	put_u64(csv, wave->event != MODEL_NONE, wave->event);
}

static int put_waves(struct csv *csv, const struct selection *selection) {
	const struct model *model = selection->model;
	_cleanup_(wave_iterator_freep) struct wave_iterator *waves = wave_iterator_new(model);
	bool has_clock = model->clock.basis != MODEL_CLOCK_CYCLES;
	struct wave wave;
	int r = -ENOMEM;

	put_words(csv, "se,sa,unit,simd,slot,start,end,stage,event,start_ns,end_ns,restored");
	end_row(csv);
	while (waves && (r = wave_iterator_next(waves, &wave)) > 0 && !ferror_unlocked(csv->out)) {
		uint64_t start = model_engine_time(wave.engine, wave.start);

		if (!selection_has_wave(selection, wave.event, start))
			continue;
		put_wave(csv, &wave);
		put_u64(csv, has_clock && wave.started, start);
		put_u64(csv, has_clock && wave.ended, model_engine_time(wave.engine, wave.end));
		put_u64(csv, true, wave.restored);
		end_row(csv);
	}
	return MIN(r, 0);
}

static const char *why_absent(const struct model *model, enum csv_table table) {
	if (table == CSV_COUNTERS)
		return model->n_counters > 0 ? NULL : "it has no counters";
	if (table == CSV_FRAMES)
		return model->n_frames > 0 ? NULL : "it has no frames";
	if (table == CSV_JOBS)
		return model->jobs ? NULL : "it has no kernel jobs";
	if (model->source == MODEL_JOBS)
		return "a kernel job trace has no waves or events";
	if (model->gpu.level == GFX8)
		return "no public source describes the tokens of GFX8, so its waves and events "
		       "cannot be read";
	return NULL;
}

int csv_write(const struct selection *selection, enum csv_table table, FILE *out,
	      struct error *error) {
	static int (*const writers[])(struct csv *, const struct selection *) = {
		[CSV_EVENTS] = put_events,     [CSV_FRAMES] = put_frames, [CSV_PASSES] = put_passes,
		[CSV_COUNTERS] = put_counters, [CSV_JOBS] = put_jobs,     [CSV_WAVES] = put_waves,
	};
	const char *reason = why_absent(selection->model, table);
	struct csv csv = {.out = out, .end = csv.buffer};

	if (reason)
		return error_set(error, -ENODATA, "%s", reason);
	if (writers[table](&csv, selection) < 0)
		return error_oom(error);
	flush(&csv);
	return 0;
}
