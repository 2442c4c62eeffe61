/* SPDX-License-Identifier: MIT */
#include <ctype.h>

#include "rgp/classic.h"
#include "rgp/read.h"

#define LOOKED_AT 512

#define SIGNATURE(offset, bytes, what)                                                             \
	{ offset, sizeof(bytes) - 1, bytes, what }

static const struct signature {
	size_t offset, size;
	const char *bytes, *what;
} signatures[] = {
	SIGNATURE(0, "\x1f\x8b", "gzip data, to be unpacked first"),
	SIGNATURE(0, "\x28\xb5\x2f\xfd", "Zstandard data, to be unpacked first"),
	SIGNATURE(0, "\3757zXZ", "xz data, to be unpacked first"),
	SIGNATURE(0, "BZh", "bzip2 data, to be unpacked first"),
	SIGNATURE(0, "PK\3\4", "a zip archive, to be unpacked first"),
	SIGNATURE(0, "7z\xbc\xaf", "a 7z archive, to be unpacked first"),
	SIGNATURE(257, "ustar", "a tar archive, to be unpacked first"),
	SIGNATURE(0, "version https://git-lfs", "a Git LFS pointer, which git lfs pull replaces"),
	SIGNATURE(0, "\177ELF", "an ELF file"),
	SIGNATURE(0, "\x03\x02\x23\x07", "a SPIR-V module"),
	SIGNATURE(0, "RDOC", "a RenderDoc capture"),
	SIGNATURE(0, "PERFILE2", "a perf recording, which perf script turns into text"),
	SIGNATURE(0, "\x17\x08\x44tracing",
		  "a trace-cmd recording, which trace-cmd report turns into text"),
	SIGNATURE(0, "\x5e\x97\xca\xfd", "a Sysprof capture"),
	SIGNATURE(0, "SQLite format 3", "an SQLite database"),
	SIGNATURE(0, "\x89PNG", "a PNG image"),
	SIGNATURE(0, "\xff\xd8\xff", "a JPEG image"),
	SIGNATURE(0, "%PDF", "a PDF document"),
	SIGNATURE(0, "\xff\xfe", "UTF-16 text"),
	SIGNATURE(0, "\xfe\xff", "UTF-16 text"),
};

static bool is_text(const uint8_t *bytes, size_t size) {
	for (size_t i = 0; i < size; i++)
		if (bytes[i] < ' ' && !isspace(bytes[i]) && bytes[i] != '\033')
			return false;
	return true;
}

static const char *guess_text(const uint8_t *bytes, size_t size) {
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '{' || bytes[i] == '[')
			return "JSON text";
		if (bytes[i] == '<')
			return "HTML or XML text";
		if (isgraph(bytes[i]))
			break;
	}
	return "text";
}

static bool is_zero(const uint8_t *bytes, size_t size) {
	return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* The writer leaves the magic for last. */
static bool is_unfinished(const uint8_t *bytes, size_t size) {
	struct classic_header header;

	if (size < sizeof(header))
		return false;
	memcpy(&header, bytes, sizeof(header));
	return header.magic == 0 && header.major == 1 && header.first_chunk == sizeof(header);
}

const char *rgp_guess_content(const void *data, size_t size) {
	const uint8_t *bytes = data;

	if (size == 0)
		return "an empty file";
	size = MIN(size, LOOKED_AT);
	for (size_t i = 0; i < ELEMENTSOF(signatures); i++) {
		const struct signature *signature = &signatures[i];

		if (signature->offset + signature->size <= size &&
		    memcmp(bytes + signature->offset, signature->bytes, signature->size) == 0)
			return signature->what;
	}
	if (is_unfinished(bytes, size))
		return "a capture whose writing never finished";
	if (is_zero(bytes, size))
		return "a file that begins with zeros";
	return is_text(bytes, size) ? guess_text(bytes, size) : "binary data of an unknown kind";
}
