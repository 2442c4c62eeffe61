/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <malloc.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/json.h"
#include "common/util/sequence_map.h"
#include "common/util/sort.h"
#include "common/util/statistics.h"
#include "common/util/text.h"
#include "common/util/units.h"
#include "tests/support/random.h"

#include <cmocka.h>

static uint64_t size_of(const char *text) {
	uint64_t bytes = 0;

	assert_int_equal(parse_size(text, &bytes, NULL), 0);
	return bytes;
}

static uint64_t duration_of(const char *text) {
	uint64_t ns = 0;

	assert_int_equal(parse_duration(text, &ns, NULL), 0);
	return ns;
}

static void quantities_as_people_type_them(void **state) {
	assert_int_equal(size_of("64MiB"), 64 * MIB);
	assert_int_equal(size_of(" 64 mb "), 64 * MIB);
	assert_int_equal(size_of("1.5G"), 1536 * MIB);
	assert_int_equal(duration_of("0.1s"), 100 * NSEC_PER_MSEC);
	assert_int_equal(duration_of(".5ms"), 500 * NSEC_PER_USEC);
	assert_int_equal(duration_of("20µs"), 20 * NSEC_PER_USEC);
	assert_int_equal(duration_of("2min"), 120 * NSEC_PER_SEC);

	double ratio;
	assert_int_equal(parse_percent("2.5%", &ratio, NULL), 0);
	assert_float_equal(ratio, 0.025, 1e-9);
}

static void bare_or_mistyped_quantities_are_refused(void **state) {
	static const char *const wrong[] = {"",        "100",    "ms", "-1ms",  "1e3ms", "1,5ms",
					    "1.2.3ms", "100mss", "5m", "1ms 2", "0x10ms"};
	struct error error;
	uint64_t value = 7;

	for (size_t i = 0; i < ELEMENTSOF(wrong); i++)
		assert_int_equal(parse_duration(wrong[i], &value, NULL), -EINVAL);
	assert_int_equal(parse_size("64", &value, &error), -EINVAL);
	assert_non_null(strstr(error.message, "has no unit"));
	assert_int_equal(parse_size("99999999999999999999G", &value, NULL), -ERANGE);
	assert_int_equal(parse_count("-1", 10, &value, NULL), -EINVAL);
	assert_int_equal(parse_count("11", 10, &value, NULL), -ERANGE);
	assert_int_equal(parse_count("18446744073709551616", UINT64_MAX, &value, NULL), -ERANGE);
	assert_int_equal(value, 7);
}

static void printed_quantities_read_back(void **state) {
	assert_string_equal(format_size(32 * MIB).text, "32 MiB");
	assert_string_equal(format_duration(1250 * NSEC_PER_USEC).text, "1.25 ms");
	for (uint64_t value = 1; value < UINT64_C(1) << 50; value += value / 7 + 1) {
		assert_in_range(size_of(format_size(value).text), value * 0.994, value * 1.006);
		assert_in_range(duration_of(format_duration(value).text), value * 0.994,
				value * 1.006);
	}
}

static void text_stays_text(void **state) {
	char text[] = "ok é\033[2J\n\xff\xc2\x9b.\xe2\x80";

	assert_string_equal(text_sanitize(text), "ok é?[2J????.??");

	_cleanup_free_ char *cut = text_dup_sanitized("aé", 2);
	assert_string_equal(cut, "a?");
	assert_string_equal(skip_byte_order_mark("\xef\xbb\xbfx"), "x");
}

static void json_values_and_absent_members(void **state) {
	_cleanup_json_ json_object *object = json_object_new_object();

	json_set_u64(object, "big", UINT64_MAX);
	json_set_double(object, "ratio", NAN);
	json_set_stringf(object, "id", "%#x", 0xabc);
	json_set_string(object, "name", "a\tb");
	json_set_u64(NULL, "lost", 1);
	assert_string_equal(json_object_to_json_string_ext(object, 0),
			    "{\"big\":18446744073709551615,\"ratio\":null,\"id\":\"0xabc\","
			    "\"name\":\"a?b\"}");
	assert_int_equal(json_get_u64(object, "name", 3), 3);
	assert_null(json_get_string(NULL, "name", NULL));
	assert_int_equal(json_length(object), 0);
}

static void json_as_editors_save_it(void **state) {
	static const char saved[] = "\xef\xbb\xbf{\r\n\"a\": 1\r\n}\r\n\r\n",
			  broken[] = "{\n\"a\":\n?}";
	_cleanup_json_ json_object *object = NULL;
	json_object *unused;
	struct error error;

	assert_int_equal(json_parse(saved, strlen(saved), &object, NULL), 0);
	assert_int_equal(json_get_u64(object, "a", 0), 1);
	assert_int_equal(json_parse(broken, strlen(broken), &unused, &error), -EBADMSG);
	assert_non_null(startswith(error.message, "line 3"));
	assert_int_equal(json_parse("{} {}", 5, &unused, NULL), -EBADMSG);
	assert_int_equal(json_parse("{\0}\0", 4, &unused, &error), -EBADMSG);
	assert_non_null(strstr(error.message, "UTF-16"));
}

static void arrays_grow_and_keep_their_items(void **state) {
	_cleanup_free_ uint64_t *items = NULL;
	size_t count = 0, capacity = 0;

	for (uint64_t i = 0; i < 10000; i++) {
		uint64_t *item = ARRAY_PUSH(items, count, capacity);

		assert_int_equal(*item, 0);
		*item = i;
	}
	assert_false(ARRAY_GROW(items, capacity, SIZE_MAX / 4));
	for (size_t i = 0; i < count; i++)
		assert_int_equal(items[i], i);
}

/* The sizes lie on both sides of where huge pages begin, and freed memory is there to be reused. */
static void large_arrays_are_zeroed_and_keep_their_items(void **state) {
	arrays_use_huge_pages();
	for (size_t count = 50000; count < 1000000; count += count / 3) {
		_cleanup_free_ uint64_t *items = array_new(count, sizeof(*items));
		size_t capacity = count, wrong = 0;

		for (size_t i = 0; i < count; i++)
			wrong += TAKE(items[i], i) != 0;
		assert_true(ARRAY_GROW(items, capacity, count + 1));
		assert_in_range(capacity, count + 1, malloc_usable_size(items) / sizeof(*items));
		for (size_t i = 0; i < count; i++)
			wrong += items[i] != i;
		assert_int_equal(wrong, 0);
	}
	assert_null(array_new(SIZE_MAX / 4, sizeof(uint64_t)));
}

static void reads_have_a_limit_and_writes_a_result(void **state) {
	_cleanup_close_ int fd = memfd_create("test", MFD_CLOEXEC);
	_cleanup_close_ int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
	_cleanup_free_ char *text = NULL;
	struct error error;
	size_t size;

	assert_int_equal(pwrite_all(fd, "end", 3, 9997), 0);
	assert_int_equal(read_all(fd, 9999, &text, &size), -EFBIG);
	assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
	assert_int_equal(read_all(fd, 10000, &text, &size), 0);
	assert_string_equal(text + size - 3, "end");

	assert_int_equal(error_errno(&error, write_all(full, "x", 1), "cannot write"), -ENOSPC);
	assert_string_equal(error.message, "cannot write: No space left on device");
}

static int compare_doubles(const void *left, const void *right) {
	return CMP(*(const double *)left, *(const double *)right);
}

static void selection_gives_what_sorting_gives(void **state) {
	double sorted[300], selected[ELEMENTSOF(sorted)];
	uint64_t random = 1;

	for (size_t count = 1; count <= ELEMENTSOF(sorted); count++) {
		double share = random_below(&random, 9) / 8.0;

		for (size_t i = 0; i < count; i++)
			sorted[i] = selected[i] =
				count % 3 == 0 ? (double)(count - i)
					       : random_below(&random, count % 3 == 1 ? 4 : 1000);
		ARRAY_SORT(sorted, count, compare_doubles);

		double position = share * (double)(count - 1);
		double low = sorted[(size_t)position], high = sorted[(size_t)ceil(position)];

		assert_true(quantile(selected, count, share) ==
			    low + fmod(position, 1) * (high - low));
	}
	assert_true(isnan(quantile(selected, 0, 0.5)));
}

static int compare_timed(const void *left, const void *right) {
	const struct timed_index *a = left, *b = right;

	return CMP(a->time, b->time) ?: CMP(a->index, b->index);
}

/* Rising times, with some jitter, that begin anew or leap about now and then. */
static struct timed_index *make_times(uint64_t *random, size_t count) {
	struct timed_index *items = array_new(count, sizeof(*items));
	uint32_t jitter = 1U << random_below(random, 14), run = 1 + random_below(random, 2000);
	uint32_t leaps = 1U << random_below(random, 12), shift = random_below(random, 3) * 25;

	for (uint32_t i = 0; i < count; i++) {
		uint64_t time = random_below(random, leaps) == 0
					? random_below(random, 4000)
					: i % run + random_below(random, jitter);

		items[i] = (struct timed_index){(time / 2 + 5) << shift, i};
	}
	return items;
}

static void sorts_and_shortlists_are_stable(void **state) {
	uint64_t random = 2;

	for (unsigned round = 0; round < 600; round++) {
		size_t count = round < 40 ? round : random_below(&random, 3000);
		size_t wanted = random_below(&random, round % 2 ? 8 : 2 * count + 1);
		_cleanup_free_ struct timed_index *items = make_times(&random, count);
		_cleanup_free_ struct timed_index *expected = array_new(count, sizeof(*expected));
		_cleanup_(shortlist_done) struct shortlist list = {0};

		memcpy(expected, items, count * sizeof(*items));
		ARRAY_SORT(expected, count, compare_timed);
		assert_int_equal(shortlist_init(&list, wanted, count), 0);
		FOREACH_ARRAY (item, items, count)
			assert_int_equal(shortlist_offer(&list, *item), 0);
		assert_int_equal(shortlist_finish(&list), 0);
		assert_int_equal(list.count, MIN(wanted, count));
		assert_memory_equal(list.items, expected, list.count * sizeof(*items));
		assert_int_equal(timed_index_sort(&items, count), 0);
		assert_memory_equal(items, expected, count * sizeof(*items));
	}
}

static void sequences_keep_their_numbers_apart(void **state) {
	_cleanup_(sequence_map_done) struct sequence_map map = {0};
	uint32_t expected[3][400] = {0};
	uint64_t random = 3;

	for (uint32_t value = 1; value < 900; value++) {
		uint32_t sequence = random_below(&random, 3), offset = random_below(&random, 400);
		/* They wrap around. */
		uint32_t number = offset - 200, *known = &expected[sequence][offset];

		assert_int_equal(sequence_map_get(&map, sequence << 30, number),
				 *known ? (int)*known : -ENOENT);
		*known = *known ?: value;
		assert_int_equal(sequence_map_add(&map, sequence << 30, number, (int)value),
				 *known);
	}
}

int main(void) {
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantities_as_people_type_them),
		cmocka_unit_test(bare_or_mistyped_quantities_are_refused),
		cmocka_unit_test(printed_quantities_read_back),
		cmocka_unit_test(text_stays_text),
		cmocka_unit_test(json_values_and_absent_members),
		cmocka_unit_test(json_as_editors_save_it),
		cmocka_unit_test(arrays_grow_and_keep_their_items),
		cmocka_unit_test(large_arrays_are_zeroed_and_keep_their_items),
		cmocka_unit_test(selection_gives_what_sorting_gives),
		cmocka_unit_test(sorts_and_shortlists_are_stable),
		cmocka_unit_test(sequences_keep_their_numbers_apart),
		cmocka_unit_test(reads_have_a_limit_and_writes_a_result),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
