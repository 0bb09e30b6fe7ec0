/* SPDX-License-Identifier: GPL-2.0 */
/* What the shards and workers of one pool share, and how they tell the pool of events. */
#ifndef KPOOL_BASE_H
#define KPOOL_BASE_H

#include "attr.h"
#include "flush.h"
#include "threads.h"

struct kpool_base;
struct kpool_shard;

/* For tasks with a life beyond one run. All are called under the shard's lock. */
struct kpool_owner_ops {
	/* The record is made. Returns whether the task stays pending. */
	bool (*begin)(struct kpool_shard *shard, struct kpool_run *run);
	/* The result is known, and may be changed. Returns whether done is called now. */
	bool (*finish)(struct kpool_shard *shard, struct kpool_run *run);
	/* Optional. It was, and the record is about to go. */
	void (*end)(struct kpool_shard *shard, struct kpool_run *run);
};

struct kpool_ops {
	/* With no lock held: a count has changed in a way that the pool asked to hear of. */
	void (*rebalance)(struct kpool_base *base);
	/* Under the shard's lock: its ->help has changed. Returns whether to send for a thief. */
	bool (*want_help)(struct kpool_shard *shard);
	/* Under the lock of a shard that has a task: kpool_shard_check() is due soon. */
	void (*watch)(struct kpool_base *base);
	/* Under RCU alone. If it returns true, a worker will end that search. */
	bool (*send_thief)(struct kpool_shard *shard, u32 search);
	/* Another shard for an idle worker to serve, and for a busy one; or NULL. No lock needed. */
	struct kpool_shard *(*find_victim)(struct kpool_shard *home);
	struct kpool_shard *(*find_starved)(struct kpool_shard *from, struct kpool_shard *home);
	/* May sleep: the home for a new thread, and whether a task waits for one. */
	struct kpool_shard *(*place_thread)(struct kpool_base *base, bool *wanted);
	/* By the task's KPOOL_TASK_OWNER. */
	const struct kpool_owner_ops *owners[KPOOL_TASK_OWNER];
};

struct kpool_base {
	/* Constant, but that the hooks go with a module that has leaked its pool. */
	struct kpool *pool;
	const struct kpool_ops *ops;
	unsigned int flags;		/* those that are fixed at creation */
	struct kpool_hooks hooks;
	struct kpool_shard **shards;	/* of a local pool, by CPU */
	unsigned int nr_shards;
	char name[KPOOL_NAME_MAX + 1];
	struct lockdep_map map;

	bool ordered;			/* max_size is 1 */
	struct kpool_threads threads;
	struct kpool_flushers flushers;
	struct kpool_attrs attrs;
};

static inline bool kpool_is_local(const struct kpool_base *base)
{
	return base->flags & KPOOL_LOCAL;
}

/* The shard at *@index or the next that there is, or NULL. Some CPU numbers have none. */
static inline struct kpool_shard *kpool_shard_from(const struct kpool_base *base, unsigned int *index)
{
	while (*index < base->nr_shards && !base->shards[*index])
		++*index;
	return *index < base->nr_shards ? base->shards[*index] : NULL;
}

#define kpool_for_each_shard(shard, base) \
	for (unsigned int __i = 0; (shard = kpool_shard_from(base, &__i)); __i++)

#endif /* KPOOL_BASE_H */
