/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPOOLCTL_CHECK_H
#define KPOOLCTL_CHECK_H

#include "hasher.h"
#include "sums.h"

struct check_options {
	/* Of --status, --quiet and --warn, the last one counts. */
	enum { SAY_USUAL, SAY_NOTHING, SAY_FAILURES, SAY_MALFORMED } say;
	bool strict, ignore_missing;
};

/* Verifies the files in each of @lists, which ends with NULL; true if all is well. */
bool check_lists(struct hasher *hasher, struct sum_format *format,
		 const struct check_options *options, char *const *lists);

#endif /* KPOOLCTL_CHECK_H */
