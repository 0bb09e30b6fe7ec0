/* SPDX-License-Identifier: GPL-2.0 */
/* A pool's settings and counters, as rows. The rows are in config.c and stats.c. */
#ifndef KPOOL_TABLES_H
#define KPOOL_TABLES_H

#include <linux/cpumask.h>
#include <linux/kpool.h>
#include <linux/string.h>

enum kpool_unit {
	KPOOL_UNIT_NUMBER,
	KPOOL_UNIT_MS,
	KPOOL_UNIT_POLICY,
	KPOOL_UNIT_GROUP,
	KPOOL_UNIT_CPUS,
	KPOOL_UNIT_PATH,
};

/* The settings of struct kpool_limits. */
#define KPOOL_SET_LIMITS	(KPOOL_SET_PRIORITY | KPOOL_SET_CPUMASK | KPOOL_SET_CGROUP | \
				 KPOOL_SET_GROUP | KPOOL_SET_TIME_LIMIT)
/* A driver's code is written for its policy and its threads, so operators can change neither. */
#define KPOOL_SET_DRIVER_ONLY	(KPOOL_SET_POLICY | KPOOL_SET_LIMITS)

/* A member of struct kpool_config, or one bit of it. */
struct kpool_setting {
	const char *name;
	const char *fault;	/* "NAME must be RANGE" */
	u16 offset, size;
	u16 abi;		/* its offset in struct kpool_settings or kpool_limits */
	unsigned int bit;
	unsigned int field;	/* KPOOL_SET_*, or 0 if it is fixed at creation */
	enum kpool_unit unit;
	s64 min, max;		/* for all but pointers */
};

/* A member of struct kpool_stats. */
struct kpool_counter {
	const char *name;
	u16 offset, size;
	u16 abi;		/* its offset in struct kpool_counters */
};

/* Each ends with a row that has no name. */
extern const struct kpool_setting kpool_settings[];
extern const struct kpool_counter kpool_counters[];

#define kpool_for_each_row(row, table)	for (row = (table); row->name; row++)

s64 kpool_setting_get(const struct kpool_setting *setting, const struct kpool_config *config);
void kpool_setting_put(const struct kpool_setting *setting, struct kpool_config *config, u32 value);

/* An operator's values, which @config then points to. Each returns whether it is in range. */
static inline bool kpool_config_put_cpus(struct kpool_config *config, const struct cpumask *cpus)
{
	config->cpumask = cpumask_empty(cpus) ? NULL : cpus;
	return cpumask_subset(cpus, cpu_possible_mask);
}

static inline bool kpool_config_put_cgroup(struct kpool_config *config, const char *path)
{
	config->cgroup = *path && strcmp(path, "/") ? path : NULL;
	return strlen(path) <= KPOOL_CGROUP_MAX;
}

static inline u64 kpool_counter_get(const struct kpool_counter *counter,
				    const struct kpool_stats *stats)
{
	const void *member = (const void *)stats + counter->offset;

	return counter->size == sizeof(u64) ? *(const u64 *)member : *(const u32 *)member;
}

#endif /* KPOOL_TABLES_H */
