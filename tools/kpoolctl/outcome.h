/* SPDX-License-Identifier: GPL-2.0 */
/* Printing what came of a request. Its cookie is its number. */
#ifndef KPOOLCTL_OUTCOME_H
#define KPOOLCTL_OUTCOME_H

#include <libkpool.h>

enum style {
	STYLE_PLAIN,	/* the output, or else a result above 0 */
	STYLE_RAW,	/* the output's own bytes */
	STYLE_VERBOSE,
	STYLE_JSON,
};

void print_outcome(const struct kpool_completion *completion, enum style style);

#endif /* KPOOLCTL_OUTCOME_H */
