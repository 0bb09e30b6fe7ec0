// SPDX-License-Identifier: GPL-2.0
/* The values of the options that fill in a struct kpool_limits. */
#include <grp.h>

#include "kpoolctl.h"
#include "settings.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

void take_nice(struct kpool_limits *limits, const char *text)
{
	bool negative = *text == '-';
	uint64_t size;

	if (parse_number(text + (negative || *text == '+'), 0, negative ? 20 : 19, &size))
		misuse("--nice must be a whole number from -20 to 19, not %s", quote(text));
	limits->nice = negative ? -(int)size : (int)size;
}

/* N or N-M. */
static bool add_cpus(struct kpool_limits *limits, char *range)
{
	const uint64_t highest = 8 * sizeof(limits->cpus) - 1;
	const char *from = strsep(&range, "-");
	uint64_t first, last;

	if (parse_number(from, 0, highest, &first) || parse_number(range ?: from, first, highest, &last))
		return false;
	for (; first <= last; first++)
		limits->cpus[first / 64] |= 1ULL << (first % 64);
	return true;
}

void take_cpus(struct kpool_limits *limits, const char *text)
{
	char *copy, *rest, *range;

	memset(limits->cpus, 0, sizeof(limits->cpus));
	if (same_word(text, "all"))
		return;
	copy = must(strdup(text));
	for (rest = copy; (range = strsep(&rest, ",")) && add_cpus(limits, range);)
		;
	free(copy);
	if (range)
		misuse("--cpus must be a list of CPUs from 0 to %zu, such as 0-3,8, or all, not %s",
		       8 * sizeof(limits->cpus) - 1, quote(text));
}

void take_cgroup(struct kpool_limits *limits, const char *text)
{
	const char *path = text;

	if (!strncmp(text, CGROUP_MOUNT "/", strlen(CGROUP_MOUNT "/")))
		path += strlen(CGROUP_MOUNT);
	if (*path != '/' || strlen(path) > KPOOL_CGROUP_MAX)
		misuse("--cgroup must be a path of at most %d bytes, such as /batch.slice/jobs, not %s",
		       KPOOL_CGROUP_MAX, quote(text));
	snprintf(limits->cgroup, sizeof(limits->cgroup), "%s", path[1] ? path : "");
}

void take_group(struct kpool_limits *limits, const char *text)
{
	const struct group *group = getgrnam(text);
	uint64_t id = group ? group->gr_gid : 0;

	limits->has_group = group || !same_word(text, "none");
	if (!group && limits->has_group && parse_number(text, 0, UINT32_MAX - 1, &id))
		misuse("--group must be the name or id of a group, or none, not %s", quote(text));
	limits->group = id;
}

unsigned int limits_that_differ(const struct kpool_limits *a, const struct kpool_limits *b)
{
	return (a->nice != b->nice || a->rt_priority != b->rt_priority ? KPOOL_SET_PRIORITY : 0) |
	       (memcmp(a->cpus, b->cpus, sizeof(a->cpus)) ? KPOOL_SET_CPUMASK : 0) |
	       (strcmp(a->cgroup, b->cgroup) ? KPOOL_SET_CGROUP : 0) |
	       (a->has_group != b->has_group || a->group != b->group ? KPOOL_SET_GROUP : 0) |
	       (a->time_limit_ms != b->time_limit_ms ? KPOOL_SET_TIME_LIMIT : 0);
}
