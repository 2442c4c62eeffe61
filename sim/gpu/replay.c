/* SPDX-License-Identifier: MIT */
#include "sim/gpu/replay.h"

#include <stdlib.h>
#include <string.h>

#include "sim/gpu/util.h"

#define FILE_MAGIC 0x50303042
#define CHUNK_ASIC_INFO 0
#define CHUNK_SQTT_DESC 1
#define CHUNK_SQTT_DATA 2
#define CHUNK_HEADER_SIZE 16
#define DATA_HEADER_SIZE 24

static bool read_at(FILE *file, off_t offset, void *data, size_t size) {
	return fseeko(file, offset, SEEK_SET) == 0 && fread(data, 1, size, file) == size;
}

/* SIM_GFX_COUNT for a level that is not known. */
static enum sim_gfx gfx_from_level(uint32_t level) {
	switch (level) {
	case 3:
	case 4:
		return SIM_GFX8;
	case 5:
		return SIM_GFX9;
	case 7:
		return SIM_GFX10;
	case 9:
		return SIM_GFX10_3;
	case 12:
		return SIM_GFX11;
	case 13:
	case 17:
		return SIM_GFX11_5;
	case 16:
		return SIM_GFX12;
	default:
		return SIM_GFX_COUNT;
	}
}

static int read_stream(FILE *file, off_t chunk, uint32_t chunk_size, struct sim_replay *replay) {
	struct sim_replay_stream *stream = &replay->streams[replay->n_streams++];
	uint32_t size;

	if (chunk_size < DATA_HEADER_SIZE || !read_at(file, chunk + 20, &size, sizeof(size)) ||
	    size > chunk_size - DATA_HEADER_SIZE)
		return -EBADMSG;
	stream->size = size;
	stream->data = malloc(size + 1);
	if (!stream->data)
		return -ENOMEM;
	return read_at(file, chunk + DATA_HEADER_SIZE, stream->data, size) ? 0 : -EBADMSG;
}

static int read_chunk(FILE *file, off_t chunk, uint8_t type, uint32_t size,
		      struct sim_replay *replay) {
	uint32_t value;

	if (type == CHUNK_ASIC_INFO) {
		if (!read_at(file, chunk + 96, &value, sizeof(value)))
			return -EBADMSG;
		replay->gfx = gfx_from_level(value);
	}
	if (type != CHUNK_SQTT_DESC && type != CHUNK_SQTT_DATA)
		return 0;
	if (replay->n_streams == SIM_MAX_ENGINES)
		return -E2BIG;
	if (type == CHUNK_SQTT_DATA)
		return read_stream(file, chunk, size, replay);
	if (!read_at(file, chunk + 16, &value, sizeof(value)))
		return -EBADMSG;
	replay->streams[replay->n_streams].engine = value;
	return 0;
}

static int read_chunks(FILE *file, const char *path, struct sim_replay *replay,
		       char error[SIM_ERROR_SIZE]) {
	uint32_t header[5];

	if (!read_at(file, 0, header, sizeof(header)) || header[0] != FILE_MAGIC)
		return SIM_FAIL(error, -EBADMSG, "%s is no .rgp file in the classic container",
				path);

	for (off_t at = header[4]; read_at(file, at, header, CHUNK_HEADER_SIZE); at += header[2]) {
		int r = header[2] < CHUNK_HEADER_SIZE
				? -EBADMSG
				: read_chunk(file, at, header[0] & 0xff, header[2], replay);

		if (r == -E2BIG)
			return SIM_FAIL(error, r, "%s has more than %d streams", path,
					SIM_MAX_ENGINES);
		if (r < 0)
			return SIM_FAIL(error, r, "%s: cannot read the chunk at offset %lld: %s",
					path, (long long)at, strerror(-r));
	}
	if (replay->n_streams == 0)
		return SIM_FAIL(error, -ENODATA, "%s holds no thread trace", path);
	if (replay->gfx == SIM_GFX_COUNT)
		return SIM_FAIL(error, -EBADMSG, "%s is from no GPU of GFX8 to GFX12", path);
	return 0;
}

int sim_replay_load(const char *path, struct sim_replay **ret_replay, char error[SIM_ERROR_SIZE]) {
	struct sim_replay *replay;
	FILE *file = fopen(path, "re");
	int r;

	if (!file)
		return SIM_FAIL(error, -ENOENT, "cannot open %s: %m", path);
	replay = calloc(1, sizeof(*replay));
	if (replay)
		replay->gfx = SIM_GFX_COUNT;
	r = replay ? read_chunks(file, path, replay, error)
		   : SIM_FAIL(error, -ENOMEM, "out of memory");
	(void)fclose(file);
	if (r < 0) {
		sim_replay_free(replay);
		return r;
	}
	*ret_replay = replay;
	return 0;
}

void sim_replay_free(struct sim_replay *replay) {
	for (size_t i = 0; replay && i < replay->n_streams; i++)
		free(replay->streams[i].data);
	free(replay);
}

static enum sim_gfx token_format(enum sim_gfx gfx) {
	return gfx == SIM_GFX10_3 ? SIM_GFX10 : gfx == SIM_GFX11_5 ? SIM_GFX11 : gfx;
}

int sim_replay_check_chip(const struct sim_replay *replay, const struct sim_chip *chip,
			  char error[SIM_ERROR_SIZE]) {
	size_t live = 0;

	if (token_format(replay->gfx) != token_format(chip->gfx))
		return SIM_FAIL(error, -EINVAL, "the streams are from %s, but %s is %s",
				sim_gfx_name(replay->gfx), chip->name, sim_gfx_name(chip->gfx));
	for (unsigned engine = 0; engine < SIM_MAX_ENGINES; engine++)
		live += sim_chip_engine_is_live(chip, engine);
	if (live != replay->n_streams)
		return SIM_FAIL(error, -EINVAL,
				"there are %zu streams, but %s has %zu shader engines",
				replay->n_streams, chip->name, live);
	return 0;
}

/* Keeps the file's engine numbers if they ascend and fit, so that gaps are fused-off engines. */
static void rebuild_engines(const struct sim_replay *replay, struct sim_chip *chip) {
	struct sim_dev_info *info = &chip->dev_info;
	uint32_t units = info->cu_bitmap[0][0];
	bool keep_numbers = true;

	for (size_t i = 0; i < replay->n_streams; i++)
		if (replay->streams[i].engine >= SIM_MAX_ENGINES ||
		    (i > 0 && replay->streams[i].engine <= replay->streams[i - 1].engine))
			keep_numbers = false;

	memset(info->cu_bitmap, 0, sizeof(info->cu_bitmap));
	info->cu_active_number = 0;
	for (size_t i = 0; i < replay->n_streams; i++) {
		unsigned engine = keep_numbers ? replay->streams[i].engine : i;

		for (unsigned array = 0; array < info->num_shader_arrays_per_engine; array++) {
			info->cu_bitmap[engine % 4][(engine / 4) * 2 + array] = units;
			info->cu_active_number += __builtin_popcount(units);
		}
		info->num_shader_engines = engine + 1;
	}
}

int sim_replay_pick_chip(const struct sim_replay *replay, struct sim_chip *ret_chip,
			 char error[SIM_ERROR_SIZE]) {
	static const char *const largest[SIM_GFX_COUNT] = {
		"polaris10", "vega10", "navi10", "navi21", "navi31", "strix1", "gfx1201",
	};
	int r = sim_chip_load(largest[replay->gfx], ret_chip, error);

	if (r < 0)
		return r;
	rebuild_engines(replay, ret_chip);
	return 0;
}
