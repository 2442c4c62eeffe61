/* SPDX-License-Identifier: MIT */
#include "export/perfetto/waves.h"

#include <inttypes.h>

#include "common/util/index_map.h"
#include "export/isa/rows.h"
#include "export/perfetto/packets.h"

struct writer {
	struct packet_writer packets;
	const struct isa_view *view;
	struct isa_rows rows;
	/* Tracks and slices share one table of names. */
	struct index_map names;
	uint64_t n_slices;
	bool failed;
};

static void writer_done(struct writer *writer) {
	isa_rows_done(&writer->rows);
	index_map_done(&writer->names);
}

static uint64_t intern(struct writer *writer, const char *name) {
	size_t known = writer->names.count;
	int index = index_map_number(
		&writer->names, hash_add(0, rgp_hash_bytes(RGP_HASH_START, name, strlen(name))));

	writer->failed |= index < 0;
	if (writer->names.count > known)
		packet_put_specification(&writer->packets, 0, index + 1, name, NULL);
	return index + 1;
}

static void put_slice(struct writer *writer, Pf__Stage *stage, const char *name, uint64_t begin,
		      uint64_t cycles) {
	Pf__Packet packet = PF__PACKET__INIT;

	stage->id = ++writer->n_slices;
	stage->duration = cycles;
	stage->stage_iid = intern(writer, name);
	packet.stage = stage;
	packet_put(&writer->packets, &packet, begin);
}

static uint64_t intern_track(struct writer *writer, const struct isa_wave *wave, const char *what) {
	char name[96];

	(void)snprintf(name, sizeof(name), "SE %u SIMD %u slot %02u %s (1 ns = 1 cycle)",
		       writer->view->model->engines[wave->engine].se, wave->simd, wave->slot, what);
	return intern(writer, name);
}

static void put_instruction(struct writer *writer, uint64_t track, const struct isa_wave *wave,
			    const struct isa_step *step) {
	const struct source_line *line = isa_line(writer->view, step->shader, step->instruction);
	static const char *const names[] = {"wave", "stall", "hidden", "address", "shader", "line"};
	const uint64_t numbers[] = {wave->number, step->cost.stall, step->cost.hidden};
	Pf__Argument items[ELEMENTSOF(names)], *pointers[ELEMENTSOF(names)];
	struct shader_title values[ELEMENTSOF(names)];
	Pf__Stage stage = PF__STAGE__INIT;
	size_t count = 0;

	for (; count < ELEMENTSOF(numbers); count++)
		(void)snprintf(values[count].text, sizeof(*values), "%" PRIu64, numbers[count]);
	if (step->instruction) {
		(void)snprintf(values[count++].text, sizeof(*values), "0x%" PRIx64,
			       isa_address(step->shader, step->instruction));
		values[count++] = isa_shader_title(writer->view->model, step->shader);
	}
	if (line)
		values[count++] = isa_chain_title(line);
	for (size_t i = 0; i < count; i++) {
		items[i] = (Pf__Argument)PF__ARGUMENT__INIT;
		items[i].name = (char *)names[i];
		items[i].value = values[i].text;
		pointers[i] = &items[i];
	}
	stage.n_arguments = count;
	stage.arguments = pointers;
	stage.queue_iid = track;
	put_slice(writer, &stage, isa_step_text(&writer->rows, step), step->begin,
		  step->cost.latency);
}

/* A run of one state. It ends at `end`, where the next begins. */
struct state {
	uint64_t track, begin, end;
	const char *name;
};

static void enter_state(struct writer *writer, struct state *state, const char *name,
			uint64_t end) {
	Pf__Stage stage = PF__STAGE__INIT;

	if (name && end <= state->end)
		return;
	stage.queue_iid = state->track;
	if (state->name && (!name || strcmp(name, state->name) != 0))
		put_slice(writer, &stage, state->name, state->begin, state->end - state->begin);
	if (!name || !state->name || strcmp(name, state->name) != 0)
		state->begin = state->end;
	state->name = name;
	state->end = end;
}

static void put_wave(struct writer *writer, const struct isa_wave *wave) {
	uint64_t track = intern_track(writer, wave, "instructions");
	struct state state = {intern_track(writer, wave, "state"),
			      .end = wave->steps->begin - wave->steps->cost.idle};

	FOREACH_ARRAY (step, wave->steps, wave->n_steps) {
		uint64_t held = isa_held(step->class, step->cost.latency, step->cost.stall);

		put_instruction(writer, track, wave, step);
		enter_state(writer, &state, "idle", step->begin);
		enter_state(writer, &state, isa_step_state(step), step->begin + held);
		enter_state(writer, &state, "issuing", step->begin + step->cost.latency);
	}
	enter_state(writer, &state, NULL, 0);
}

int perfetto_write_waves(const struct isa_view *view, FILE *out) {
	_cleanup_(writer_done) struct writer writer = {packet_writer(out), view};

	if (isa_rows_init(&writer.rows, view) < 0)
		return -ENOMEM;
	packet_put_clocks(&writer.packets, 0, NULL);
	FOREACH_ARRAY (wave, view->profile->lives, view->profile->n_lives)
		put_wave(&writer, wave);
	return writer.failed ? -ENOMEM : 0;
}
