// SPDX-License-Identifier: GPL-2.0
/* Choosing and waking an idle worker. */

#include <linux/jiffies.h>
#include <linux/sched.h>

#include "idle.h"

/* A worker that has not come after this long is not counted on any more. */
#define KPOOL_SEARCH_TIMEOUT	DIV_ROUND_UP(HZ, 100)

void kpool_idle_init(struct kpool_idle *idle)
{
	init_waitqueue_head(&idle->queue);
}

void kpool_idle_enter(struct kpool_idle *idle, struct kpool_sleeper *sleeper)
{
	sleeper->woken = false;
	sleeper->cpu = raw_smp_processor_id();
	sleeper->sent_to = NULL;
	sleeper->kept = kpool_idle_many_wakers(idle) && idle->kept && !kpool_idle_kept(idle);
	if (sleeper->kept)
		*per_cpu_ptr(idle->kept, sleeper->cpu) = sleeper;
	else
		list_add(&sleeper->wait.entry, &idle->queue.head);
	/* Ordered before its look for a shard that asks for help; pairs with kpool_want_help(). */
	xchg(&idle->sleeping, idle->sleeping + 1);
}

static void kpool_idle_unlist(struct kpool_idle *idle, struct kpool_sleeper *sleeper)
{
	if (sleeper->kept)
		*per_cpu_ptr(idle->kept, sleeper->cpu) = NULL;
	else
		__remove_wait_queue(&idle->queue, &sleeper->wait);
	WRITE_ONCE(idle->sleeping, idle->sleeping - 1);
	sleeper->woken = true;
}

static void kpool_idle_take(struct kpool_idle *idle, struct kpool_sleeper *sleeper)
{
	kpool_idle_unlist(idle, sleeper);
	sleeper->search = kpool_search_begin(idle, KPOOL_RESIDENT);
}

/* The sleeper at one @end of the wait queue; or if that is empty, one that a CPU keeps. */
static struct kpool_sleeper *kpool_idle_any(struct kpool_idle *idle, struct list_head *end)
{
	struct kpool_sleeper *sleeper = NULL;
	int cpu;

	if (likely(end != &idle->queue.head))
		return list_entry(end, struct kpool_sleeper, wait.entry);
	for_each_cpu_wrap(cpu, cpu_possible_mask, idle->waker_cpu) {
		sleeper = *per_cpu_ptr(idle->kept, cpu);
		if (sleeper)
			break;
	}
	return sleeper;
}

static void kpool_idle_count_waker(struct kpool_idle *idle)
{
	int cpu = raw_smp_processor_id();

	if (idle->waker_cpu != cpu)
		idle->wakers = min(idle->wakers + 2, 2 * KPOOL_WAKERS_MANY);
	else if (idle->wakers)
		idle->wakers--;
	idle->waker_cpu = cpu;
}

/* The sleeper is up, whether or not it was woken. */
void kpool_idle_leave(struct kpool_idle *idle, struct kpool_sleeper *sleeper)
{
	if (unlikely(!sleeper->woken))
		kpool_idle_take(idle, sleeper);
	kpool_search_end(idle, sleeper->search, KPOOL_RESIDENT);
}

/*
 * With many wakers this CPU's sleeper is to search, and else the first of the queue. The
 * caller wakes it with kpool_shard_unlock_to_wake(), as a rule after the unlock. By then
 * it may have woken anyway, run the task and gone, and the pool with it: RCU must keep its
 * task_struct, and a stray wake-up harms no sleeper.
 */
struct kpool_sleeper *kpool_idle_pick(struct kpool_idle *idle)
{
	struct kpool_sleeper *sleeper = kpool_idle_many_wakers(idle) ? kpool_idle_kept(idle) : NULL;

	if (!sleeper)
		sleeper = kpool_idle_any(idle, idle->queue.head.next);
	kpool_idle_count_waker(idle);
	kpool_idle_take(idle, sleeper);
	return sleeper;
}

/* kpool_idle_pick() for a sleeper whose next run has been begun. It need not take the lock. */
void kpool_idle_hand_over(struct kpool_idle *idle, struct kpool_sleeper *sleeper)
{
	kpool_idle_count_waker(idle);
	kpool_idle_unlist(idle, sleeper);
	smp_store_release(&sleeper->handed, true);	/* pairs with kpool_worker_was_handed() */
}

/* kpool_idle_pick() for another shard, whose @search the sleeper is to end. */
struct task_struct *kpool_idle_send(struct kpool_idle *idle, struct kpool_shard *to, u32 search)
{
	struct kpool_sleeper *sleeper = kpool_idle_pick(idle);

	sleeper->sent_to = to;
	sleeper->sent_search = search;
	return sleeper->wait.private;
}

/* With @here, on this CPU if the scheduler agrees. */
void kpool_idle_wake(struct task_struct *thread, bool here)
{
#ifdef CONFIG_SMP
	int cpu = raw_smp_processor_id();

	/*
	 * An IRQ that has woken an idle CPU need not wake a second one for the worker. This
	 * is the hint that workqueues give: the scheduler checks it, and may do otherwise.
	 */
	if ((here || is_idle_task(current)) && cpumask_test_cpu(cpu, &thread->cpus_mask))
		WRITE_ONCE(thread->wake_cpu, cpu);
#endif
	wake_up_process(thread);
}

/* For a pool with too many threads: the woken one will see that. */
void kpool_idle_wake_oldest(struct kpool_idle *idle)
{
	struct kpool_sleeper *sleeper = kpool_idle_any(idle, idle->queue.head.prev);

	kpool_idle_take(idle, sleeper);
	wake_up_process(sleeper->wait.private);
}

/* Called every few ticks, to write off searchers that cannot get a CPU. */
void kpool_idle_check(struct kpool_idle *idle)
{
	if (!idle->searching) {
		idle->arrived = true;
		return;
	}
	if (idle->arrived) {
		idle->arrived = false;
		idle->waiting_since = jiffies;
	}
	if ((u32)jiffies - idle->waiting_since < KPOOL_SEARCH_TIMEOUT)
		return;

	if (idle->searching > idle->thieves)
		WRITE_ONCE(idle->stuck, true);
	WRITE_ONCE(idle->searching, 0);
	idle->thieves = 0;
	idle->generation++;
	idle->arrived = true;
}
