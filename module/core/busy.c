// SPDX-License-Identifier: GPL-2.0
/* The table of busy records, and interrupting a run. */

#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "busy.h"

void kpool_busy_init(struct kpool_busy *busy)
{
	busy->buckets = busy->first_buckets;
	busy->bits = KPOOL_BUSY_MIN_BITS;
}

static struct hlist_head *kpool_busy_allocation(struct kpool_busy *busy)
{
	return busy->buckets != busy->first_buckets ? busy->buckets : NULL;
}

void kpool_busy_free(struct kpool_busy *busy)
{
	kfree(kpool_busy_allocation(busy));
}

/* Move to more buckets. Returns what there is to kfree(). */
struct hlist_head *kpool_busy_rehash(struct kpool_busy *busy, struct hlist_head *buckets,
				     unsigned int bits)
{
	struct hlist_head *spare = kpool_busy_allocation(busy);
	struct hlist_node *next;
	struct kpool_run *run;
	unsigned int i;

	swap(busy->buckets, buckets);
	swap(busy->bits, bits);
	for (i = 0; i < BIT(bits); i++)
		hlist_for_each_entry_safe(run, next, &buckets[i], node)
			hlist_add_head(&run->node, kpool_busy_bucket(busy, run->task));
	return spare;
}

/*
 * SIGKILL is the only thing that ends a killable sleep, so that is what a worker gets; it
 * allows the signal from the kernel alone. Whether a run was interrupted is a flag of the
 * run, whatever becomes of the signal. Returns whether the run was in its body.
 */
bool kpool_run_interrupt(struct kpool_run *run)
{
	if (!(run->flags & KPOOL_RUN_BODY))
		return false;

	kpool_run_change(run, KPOOL_RUN_INTERRUPTED, 0);
	if (!run->on_worker)	/* A submitter may be a process, which the signal would kill. */
		wake_up_process(run->thread);
	else if (!(run->flags & KPOOL_RUN_MUTED))
		send_sig(SIGKILL, run->thread, 1);
	return true;
}

/* Hold back the calling worker's signal, or let it through. Returns the old setting. */
bool kpool_run_mute(struct kpool_run *run, bool mute)
{
	bool was_muted = run->flags & KPOOL_RUN_MUTED;

	kpool_run_change(run, mute ? KPOOL_RUN_MUTED : 0, KPOOL_RUN_MUTED);
	if (mute)
		flush_signals(current);
	else if (run->flags & KPOOL_RUN_INTERRUPTED)
		kpool_run_interrupt(run);
	return was_muted;
}

/* The task's module is going: once the run has returned, nothing of it is touched. */
void kpool_run_abandon(struct kpool_run *run)
{
	if (!(run->flags & KPOOL_TASK_REQUEST))
		run->done = NULL;
	/* From here on, only this tells a group's task. */
	if (!(run->flags & KPOOL_TASK_MEMBER))
		run->group = NULL;
	INIT_LIST_HEAD(&run->next);
	kpool_run_change(run, 0, KPOOL_TASK_OWNER | KPOOL_RUN_FOLLOWED | KPOOL_RUN_KEEPS);
	kpool_run_interrupt(run);
	wake_up_process(run->thread);	/* it may wait for a future, which no signal ends */
}
