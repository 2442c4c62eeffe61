/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/macro.h"

/* The value that this share of the values lies below, interpolated; NAN without values. It takes
 * linear time, and leaves them in no order. */
double quantile(double *values, size_t count, double share);

/* Zeroed, it has no values. */
struct moments {
	size_t count;
	/* `squares` adds up the squared distances from the mean. */
	double mean, squares;
};

void moments_add(struct moments *moments, double value);

/* Half the width of the 95% confidence interval: of a mean, and of the difference between two means
 * whose values scatter alike. NAN with too few values to estimate the scatter from. */
double mean_margin(struct moments moments);
double difference_margin(struct moments a, struct moments b);
