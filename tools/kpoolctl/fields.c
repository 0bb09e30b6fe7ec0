// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>

#include "fields.h"

static const char *name_of(const struct kpool_snapshot *pool)
{
	return pool->name;
}

const char *owner_of(const struct kpool_snapshot *pool)
{
	return pool->driver_owned ? "driver" : "user";
}

static const char *state_of(const struct kpool_snapshot *pool)
{
	return kpool_state_name(pool->state);
}

static const char *policy_of(const struct kpool_snapshot *pool)
{
	return kpool_policy_name(pool->policy);
}

static const char *group_of(const struct kpool_snapshot *pool)
{
	return pool->group;
}

static const char *cpus_of(const struct kpool_snapshot *pool)
{
	return pool->cpus;
}

static const char *cgroup_of(const struct kpool_snapshot *pool)
{
	return pool->cgroup;
}

#define AT(member) offsetof(struct kpool_snapshot, member)
#define WORD(name, heading, meaning) \
	{ #name, heading, FIELD_WORD, NULL, meaning, .word = name##_of }
#define NUMBER(name, heading, kind, metric, meaning) \
	{ #name, heading, FIELD_##kind, metric, meaning, .offset = AT(name) }
#define COUNTER(name, heading, meaning) NUMBER(name, heading, COUNTER, #name "_total", meaning)

const struct field fields[] = {
	WORD(name, "NAME", "the pool"),
	WORD(owner, "OWNER", "who made it"),
	WORD(state, "STATE", "where it is in its life"),
	WORD(policy, "POLICY", "what it does when saturated"),
	NUMBER(core_size, "CORE", LEVEL, "core_size", "workers added before anything is queued"),
	NUMBER(max_size, "MAX", LEVEL, "max_size", "the most workers"),
	NUMBER(queue_capacity, "QUEUE", LEVEL, "queue_capacity", "tasks that may wait"),
	NUMBER(keep_alive_ms, "KEEP-ALIVE", MILLISECONDS, "keep_alive_seconds",
	       "how long a spare worker stays"),
	NUMBER(eager, "EAGER", SWITCH, "eager", "whether it grows before it queues"),
	NUMBER(core_timeout, "CORE-TIMEOUT", SWITCH, "core_timeout",
	       "whether keep-alive applies below the core size"),
	NUMBER(local, "LOCAL", SWITCH, "local", "whether it has a queue for each CPU"),
	NUMBER(stall_ms, "STALL", MILLISECONDS, "stall_seconds",
	       "time without progress before the kernel log says so"),
	NUMBER(nice, "NICE", SIGNED, NULL, "the workers' nice value"),
	NUMBER(rt_priority, "RT", LEVEL, NULL, "their real-time priority, or 0"),
	WORD(cpus, "CPUS", "where they run"),
	WORD(cgroup, "CGROUP", "their cgroup"),
	WORD(group, "GROUP", "the id of the group that may attach"),
	NUMBER(time_limit_ms, "TIME-LIMIT", MILLISECONDS, NULL, "how long a request may run"),
	NUMBER(tenants, "TENANTS", LEVEL, "tenants", "tenants that have workers of their own"),
	NUMBER(pool_size, "WORKERS", LEVEL, "workers", "workers now"),
	NUMBER(active, "ACTIVE", LEVEL, "active", "tasks that have a worker"),
	NUMBER(idle, "IDLE", LEVEL, "idle", "workers that have no task"),
	NUMBER(queued, "QUEUED", LEVEL, "queued", "tasks that wait"),
	NUMBER(blocked, "BLOCKED", LEVEL, "blocked", "submitters that wait for room"),
	NUMBER(oldest_queued_ms, "OLDEST", MILLISECONDS, "oldest_queued_seconds",
	       "the longest wait now, in the queue or for room"),
	NUMBER(largest_pool_size, "PEAK-WORKERS", LEVEL, "largest_workers",
	       "the most workers so far"),
	NUMBER(largest_queued, "PEAK-QUEUED", LEVEL, "largest_queued", "the longest queue so far"),
	NUMBER(max_wait_ns, "MAX-WAIT", NANOSECONDS, "max_wait_seconds", "the longest wait so far"),
	NUMBER(max_run_ns, "MAX-RUN", NANOSECONDS, "max_run_seconds", "the longest run so far"),
	COUNTER(submitted, "SUBMITTED", "submits, refused ones included"),
	COUNTER(completed, "COMPLETED", "runs that workers finished"),
	COUNTER(failed, "FAILED", "completed runs that returned an error"),
	COUNTER(rejected, "REJECTED", "submits that were refused"),
	COUNTER(discarded, "DISCARDED", "tasks that a policy dropped"),
	COUNTER(cancelled, "CANCELLED", "tasks cancelled before they began"),
	COUNTER(caller_ran, "CALLER-RAN", "tasks that ran in their submitter"),
	COUNTER(threads_created, "STARTED", "threads that started"),
	COUNTER(spawn_failures, "UNSTARTED", "thread starts that failed"),
	COUNTER(stalls, "STALLS", "stalls reported in the kernel log"),
	{}
};

uint64_t field_number(const struct field *field, const struct kpool_snapshot *pool)
{
	if (field->offset == AT(stall_ms))
		return pool->stall_ms ?: KPOOL_STALL_DEFAULT_MS;
	return *(const uint64_t *)((const char *)pool + field->offset);
}

bool field_unlimited(const struct field *field, const struct kpool_snapshot *pool)
{
	if (field->offset == AT(time_limit_ms))
		return !pool->time_limit_ms;
	if (field->offset == AT(keep_alive_ms))
		return pool->keep_alive_ms > INT32_MAX;
	return (field->offset == AT(queue_capacity) || field->offset == AT(stall_ms)) &&
	       field_number(field, pool) == UINT32_MAX;
}
