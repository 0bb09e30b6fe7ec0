// SPDX-License-Identifier: MIT
/* Reading pools from sysfs, which needs neither the device nor privilege. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libkpool.h"

#define CLASS		"/sys/class/kpool"
#define ALPHANUMERIC	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

static const char *const policies[] = {
	[KPOOL_ABORT] = "abort",
	[KPOOL_CALLER_RUNS] = "caller_runs",
	[KPOOL_DISCARD] = "discard",
	[KPOOL_DISCARD_OLDEST] = "discard_oldest",
	[KPOOL_BLOCK] = "block",
};

static const char *const states[] = {
	[KPOOL_RUNNING] = "running",
	[KPOOL_SHUTDOWN] = "shutdown",
	[KPOOL_STOP] = "stop",
	[KPOOL_TIDYING] = "tidying",
	[KPOOL_TERMINATED] = "terminated",
};

#define NUMBERS(name, member, count) { name, offsetof(struct kpool_snapshot, member), count }
#define NUMBER(member) NUMBERS(#member, member, 1)

static const struct {
	const char *name;
	size_t offset, count;
} numbers[] = {
	NUMBER(core_size), NUMBER(max_size), NUMBER(queue_capacity), NUMBER(keep_alive_ms),
	NUMBER(eager), NUMBER(core_timeout), NUMBER(stall_ms),
	NUMBER(pool_size), NUMBER(active), NUMBER(idle), NUMBER(queued),
	NUMBER(largest_pool_size), NUMBER(largest_queued), NUMBER(oldest_queued_ms),
	NUMBER(submitted), NUMBER(completed), NUMBER(failed), NUMBER(rejected), NUMBER(discarded),
	NUMBER(cancelled), NUMBER(caller_ran), NUMBER(threads_created), NUMBER(spawn_failures),
	NUMBER(stalls), NUMBER(local), NUMBER(blocked), NUMBER(max_wait_ns), NUMBER(max_run_ns),
	NUMBER(nice), NUMBER(rt_priority), NUMBER(time_limit_ms), NUMBER(tenants),
	NUMBERS("wait_histogram", wait.buckets, KPOOL_HISTOGRAM_BUCKETS),
	NUMBERS("wait_total_ns", wait.total_ns, 1),
	NUMBERS("run_histogram", run.buckets, KPOOL_HISTOGRAM_BUCKETS),
	NUMBERS("run_total_ns", run.total_ns, 1),
};

const char *kpool_policy_name(unsigned int policy)
{
	return policy < ARRAY_SIZE(policies) ? policies[policy] : "unknown";
}

const char *kpool_state_name(unsigned int state)
{
	return state < ARRAY_SIZE(states) ? states[state] : "unknown";
}

bool kpool_name_valid(const char *name)
{
	size_t length = strspn(name, ALPHANUMERIC "_.:@+-");

	return !name[length] && length <= KPOOL_NAME_MAX && strspn(name, ALPHANUMERIC);
}

static unsigned int word_index(const char *const *words, size_t count, const char *word)
{
	unsigned int i = 0;

	while (i < count && strcmp(words[i], word))
		i++;
	return i;
}

static void parse_value(struct kpool_snapshot *snapshot, const char *name, char *value)
{
	if (!strcmp(name, "state"))
		snapshot->state = word_index(states, ARRAY_SIZE(states), value);
	else if (!strcmp(name, "policy"))
		snapshot->policy = word_index(policies, ARRAY_SIZE(policies), value);
	else if (!strcmp(name, "owner"))
		snapshot->driver_owned = !strcmp(value, "driver");
	else if (!strcmp(name, "group"))
		snprintf(snapshot->group, sizeof(snapshot->group), "%s", value);
	else if (!strcmp(name, "cpus"))
		snprintf(snapshot->cpus, sizeof(snapshot->cpus), "%s", value);
	else if (!strcmp(name, "cgroup"))
		snprintf(snapshot->cgroup, sizeof(snapshot->cgroup), "%s", value);

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		uint64_t *number = (uint64_t *)((char *)snapshot + numbers[i].offset);

		if (strcmp(name, numbers[i].name))
			continue;
		for (size_t j = 0; j < numbers[i].count; j++)
			number[j] = strtoull(value, &value, 10);
	}
}

int kpool_read_snapshot_sized(const char *name, struct kpool_snapshot *snapshot, size_t size)
{
	char path[sizeof(CLASS "//snapshot") + KPOOL_NAME_MAX], text[4096], *rest = text, *line;
	struct kpool_snapshot parsed = {};
	ssize_t length;
	int fd;

	if (!kpool_name_valid(name))
		return -EINVAL;
	snprintf(path, sizeof(path), CLASS "/%s/snapshot", name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	length = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	if (length < 0)
		length = -errno;
	if (fd >= 0)
		close(fd);
	/* sysfs says ENODEV of a pool that went while its file was open. */
	if (length == -ENOENT || length == -ENODEV)
		return access(CLASS, F_OK) ? -ENODEV : -ENOENT;
	if (length < 0)
		return length;

	text[length] = '\0';
	while ((line = strsep(&rest, "\n"))) {
		const char *key = strsep(&line, " ");

		if (line)
			parse_value(&parsed, key, line);
	}
	snprintf(parsed.name, sizeof(parsed.name), "%s", name);
	memset(snapshot, 0, size);
	memcpy(snapshot, &parsed, size < sizeof(parsed) ? size : sizeof(parsed));
	return 0;
}

static int is_pool(const struct dirent *entry)
{
	return kpool_name_valid(entry->d_name);
}

int kpool_read_snapshots_sized(struct kpool_snapshot **snapshots, size_t size)
{
	struct dirent **entries;
	int names, count = 0, err;
	void *all;

	names = scandir(CLASS, &entries, is_pool, versionsort);
	if (names < 0)
		return errno == ENOENT ? -ENODEV : -errno;
	all = calloc(names + 1, size);
	err = all ? 0 : -ENOMEM;
	for (int i = 0; i < names; i++) {
		if (!err) {
			err = kpool_read_snapshot_sized(entries[i]->d_name, all + count * size, size);
			count += !err;
		}
		if (err == -ENOENT)
			err = 0;
		free(entries[i]);
	}
	free(entries);
	if (err) {
		free(all);
		return err;
	}
	*snapshots = all;
	return count;
}

uint64_t kpool_latency_quantile(const struct kpool_latency *latency, double quantile)
{
	double rank = 0, low = 0, high = 1000;

	for (int i = 0; i < KPOOL_HISTOGRAM_BUCKETS; i++)
		rank += latency->buckets[i];
	rank *= quantile > 1 ? 1 : quantile > 0 ? quantile : 0;

	for (int i = 0; i < KPOOL_HISTOGRAM_BUCKETS; i++, low = high, high *= 2) {
		double count = latency->buckets[i];

		if (count && rank <= count)
			return low + (high - low) * rank / count;
		rank -= count;
	}
	return 0;
}
