/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/array.h"
#include "common/util/statistics.h"

#define MIN_DEGREES 2

static int compare_doubles(const void *left, const void *right) {
	return CMP(*(const double *)left, *(const double *)right);
}

double quantile(double *values, size_t count, double share) {
	if (count == 0)
		return NAN;

	double position = share * (double)(count - 1);
	size_t below = (size_t)position, above = MIN(below + 1, count - 1);

	ARRAY_SORT(values, count, compare_doubles);
	return values[below] + (position - (double)below) * (values[above] - values[below]);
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
