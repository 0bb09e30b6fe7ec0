/* SPDX-License-Identifier: GPL-2.0 */
/* What there is to say about a pool, described once for list, stat and metrics. */
#ifndef KPOOLCTL_FIELDS_H
#define KPOOLCTL_FIELDS_H

#include <libkpool.h>

enum field_kind {
	FIELD_WORD,
	FIELD_SWITCH,
	FIELD_LEVEL,		/* a number that rises and falls */
	FIELD_SIGNED,		/* likewise, and may be below 0 */
	FIELD_MILLISECONDS,
	FIELD_NANOSECONDS,
	FIELD_COUNTER,		/* a number that only rises */
};

struct field {
	const char *name;	/* as in sysfs */
	const char *heading;
	enum field_kind kind;
	const char *metric;	/* after "kpool_" */
	const char *meaning;
	union {
		size_t offset;
		const char *(*word)(const struct kpool_snapshot *pool);
	};
};

/* Ends with an entry that has no name. */
extern const struct field fields[];

#define for_each_field(field) for (const struct field *field = fields; field->name; field++)

const char *owner_of(const struct kpool_snapshot *pool);
uint64_t field_number(const struct field *field, const struct kpool_snapshot *pool);
/* Whether the number is one that stands for "no limit". */
bool field_unlimited(const struct field *field, const struct kpool_snapshot *pool);

#endif /* KPOOLCTL_FIELDS_H */
