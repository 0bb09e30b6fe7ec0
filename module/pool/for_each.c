// SPDX-License-Identifier: GPL-2.0
/*
 * Parallel loops. Whoever joins a loop first asks for one more helper, with a task on its own
 * stack, and takes that back at the end. So nothing is allocated, and nobody ever waits for a
 * helper that has not begun.
 */

#include <linux/export.h>
#include <linux/math64.h>
#include <linux/sched/clock.h>

#include "pool.h"

/* A loop that takes less than this is over before a helper could be of use. */
#define KPOOL_LOOP_SHORT_NS	(10 * NSEC_PER_USEC)
/* A range is this part of an even share of what is left: large at first, small at the end. */
#define KPOOL_LOOP_SPLIT	4

struct kpool_loop {
	struct kpool *pool;
	int (*fn)(unsigned long first, unsigned long end, void *data);
	void *data;
	unsigned long count, min_chunk;
	unsigned int threads;
	atomic_long_t next;
	atomic_t error;
};

struct kpool_helper {
	struct kpool_task task;
	struct kpool_loop *loop;
	unsigned int more;		/* helpers to come after this one */
};

/* Run 1/@parts of what is left. Returns how many items that was, or 0 if the loop is over. */
static unsigned long kpool_loop_step(struct kpool_loop *loop, unsigned int parts)
{
	long first = atomic_long_read(&loop->next);
	unsigned long left, length;
	int err;

	do {
		left = loop->count - first;
		if (!left || atomic_read(&loop->error))
			return 0;
		length = max(left / parts, loop->min_chunk);
		if (length > left || left - length < loop->min_chunk)
			length = left;
	} while (!atomic_long_try_cmpxchg_relaxed(&loop->next, &first, first + length));

	err = loop->fn(first, first + length, loop->data);
	if (err)
		atomic_cmpxchg_relaxed(&loop->error, 0, err);
	return length;
}

static int kpool_helper_run(struct kpool_task *task);

/* The caller's own CPU has the caller. */
static int kpool_next_cpu(struct kpool *pool)
{
	int cpu, here = raw_smp_processor_id();

	for_each_cpu_wrap(cpu, cpu_possible_mask, here)
		if (cpu != here && cpu_online(cpu) && kpool_cpu_usable(&kpool_base(pool)->attrs, cpu))
			return cpu;
	return here;
}

static bool kpool_call_helper(struct kpool_helper *helper, struct kpool_loop *loop,
			      unsigned int helpers)
{
	static const struct kpool_submit_mode mode = { KPOOL_FULL_IGNORE };

	if (!helpers || (loop->count - atomic_long_read(&loop->next)) / 2 < loop->min_chunk)
		return false;
	kpool_task_init(&helper->task, kpool_helper_run, NULL);
	helper->loop = loop;
	helper->more = helpers - 1;
	return !kpool_submit_task(loop->pool, &helper->task, NULL, kpool_next_cpu(loop->pool), &mode);
}

/* Without a word to lockdep: the caller runs the same function, so it knows all there is. */
static void kpool_dismiss_helper(struct kpool_helper *helper)
{
	struct kpool *pool = helper->loop->pool;
	long timeout = MAX_SCHEDULE_TIMEOUT;

	if (!kpool_cancel(pool, &helper->task))
		kpool_wait_and_unlock(kpool_lock_task(pool, &helper->task, NULL), &helper->task,
				      TASK_UNINTERRUPTIBLE, &timeout, KPOOL_WAIT_BEGUN);
}

static void kpool_loop_work(struct kpool_loop *loop)
{
	while (kpool_loop_step(loop, KPOOL_LOOP_SPLIT * loop->threads))
		cond_resched();
}

static int kpool_helper_run(struct kpool_task *task)
{
	struct kpool_helper next, *helper = container_of(task, struct kpool_helper, task);
	bool called = kpool_call_helper(&next, helper->loop, helper->more);

	kpool_loop_work(helper->loop);
	if (called)
		kpool_dismiss_helper(&next);
	return 0;
}

/* Run a first range, and judge by its time whether the whole loop is short. */
static bool kpool_loop_is_short(struct kpool_loop *loop)
{
	u64 start = local_clock();
	unsigned long length = kpool_loop_step(loop, KPOOL_LOOP_SPLIT * loop->threads);

	return length && local_clock() - start < KPOOL_LOOP_SHORT_NS / (loop->count / length);
}

/**
 * kpool_for_each() - run a loop on several CPUs
 * @pool: whose workers help, as far as it has room
 * @count: the loop is over [0, @count)
 * @min_chunk: no range is shorter, unless the whole is
 * @fn: is called for ranges [first, end) that cover the loop once, in no order; may sleep
 * @data: for @fn
 *
 * The caller works too, so the loop ends even on a pool that is jammed or shut down, and
 * loops may nest. At most one thread for each of the pool's CPUs takes part. A loop that was
 * over in microseconds the last time stays in its caller, unless it proves longer.
 * Nothing is allocated.
 *
 * Context: Process context; sleeps uninterruptibly until every range has returned.
 * Return: 0; the first result of @fn that is not 0, after which no range begins; or
 * %-EINVAL without @fn.
 */
int kpool_for_each(struct kpool *pool, unsigned long count, unsigned long min_chunk,
		   int (*fn)(unsigned long first, unsigned long end, void *data), void *data)
{
	struct kpool_short_loop *known = &pool->short_loops[hash_ptr(fn, KPOOL_SHORT_LOOP_BITS)];
	bool was_short = READ_ONCE(known->fn) == fn && count <= READ_ONCE(known->count);
	unsigned int cpus = max(READ_ONCE(kpool_base(pool)->attrs.nr_usable), 2U);
	struct kpool_loop loop = {
		.pool = pool, .fn = fn, .data = data, .count = count, .min_chunk = min_chunk ?: 1,
		.threads = min3(cpus, num_online_cpus(), kpool_hint(pool->config.max_size) + 1),
	};
	struct kpool_helper helper;
	bool called, is_short;

	might_sleep();
	if (!fn)
		return -EINVAL;

	called = !was_short && kpool_call_helper(&helper, &loop, loop.threads - 1);
	is_short = kpool_loop_is_short(&loop);
	if (is_short != was_short) {
		WRITE_ONCE(known->fn, fn);
		WRITE_ONCE(known->count, is_short ? count : 0);
	}
	if (was_short && is_short)
		kpool_loop_step(&loop, 1);
	else if (was_short)
		called = kpool_call_helper(&helper, &loop, loop.threads - 1);
	kpool_loop_work(&loop);
	if (called)
		kpool_dismiss_helper(&helper);
	return atomic_read(&loop.error);
}
EXPORT_SYMBOL_GPL(kpool_for_each);
