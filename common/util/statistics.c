/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/array.h"
#include "common/util/statistics.h"

#define MIN_DEGREES 2

static int compare_doubles(const void *left, const void *right) {
	return CMP(*(const double *)left, *(const double *)right);
}

/* Moves the value of this rank to its place, with none greater before it and none less after it. */
static void select_rank(double *values, size_t count, size_t rank) {
	enum {
		FEW = 16
	};

	/* Bad pivots end in sorting, which bounds the time. */
	for (unsigned tries = 2 * (64 - __builtin_clzll(count)); count > FEW && tries > 0;
	     tries--) {
		double a = values[count / 4], b = values[count / 2], c = values[count / 4 * 3];
		double pivot = MAX(MIN(a, b), MIN(MAX(a, b), c));
		size_t less = 0, up_to;

		for (size_t i = 0; i < count; i++) {
			double value = TAKE(values[i], values[less]);

			values[less] = value;
			less += value < pivot;
		}
		if (rank < less) {
			count = less;
			continue;
		}
		up_to = less;
		for (size_t i = less; i < count; i++) {
			double value = TAKE(values[i], values[up_to]);

			values[up_to] = value;
			up_to += value == pivot;
		}
		if (rank < up_to)
			return;
		values += up_to;
		count -= up_to;
		rank -= up_to;
	}
	ARRAY_SORT(values, count, compare_doubles);
}

double quantile(double *values, size_t count, double share) {
	if (count == 0)
		return NAN;

	double position = share * (double)(count - 1);
	size_t below = (size_t)position;

	select_rank(values, count, below);
	double above = values[MIN(below + 1, count - 1)];

	for (size_t i = below + 2; i < count; i++)
		above = MIN(above, values[i]);
	return values[below] + (position - (double)below) * (above - values[below]);
}

void moments_add(struct moments *moments, double value) {
	double distance = value - moments->mean;

	moments->mean += distance / (double)++moments->count;
	moments->squares += distance * (value - moments->mean);
}

/* The 97.5% quantile of Student's t, to within 1%. */
static double student_t(double degrees) {
	return 1.96 + 2.3 / degrees + 3.4 / (degrees * degrees) + 2.7 / pow(degrees, 3);
}

static double margin(double squares, double degrees, double weight) {
	return degrees < MIN_DEGREES ? NAN : student_t(degrees) * sqrt(squares / degrees * weight);
}

double mean_margin(struct moments moments) {
	return margin(moments.squares, (double)moments.count - 1,
		      1 / (double)MAX(moments.count, 1));
}

double difference_margin(struct moments a, struct moments b) {
	if (a.count == 0 || b.count == 0)
		return NAN;
	return margin(a.squares + b.squares, (double)(a.count + b.count) - 2,
		      1 / (double)a.count + 1 / (double)b.count);
}
