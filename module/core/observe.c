// SPDX-License-Identifier: GPL-2.0
/* What a pool tells about itself: counters, times, and what each worker is doing. */

#include <linux/export.h>
#include <linux/math64.h>
#include <linux/pid.h>

#include "pool.h"

static void kpool_record(struct kpool_histogram *histogram, u64 ns, enum kpool_timing timing)
{
	unsigned int weight = timing == KPOOL_TIMED_AS_SAMPLE ? BIT(KPOOL_SAMPLE_BITS) : 1;
	unsigned int bucket = fls64(div_u64(ns, NSEC_PER_USEC));

	histogram->buckets[min_t(unsigned int, bucket, KPOOL_HISTOGRAM_BUCKETS - 1)] += weight;
	histogram->total_ns += ns * weight;
}

/* A sampled task begins. Returns the time. */
u64 kpool_time_wait(struct kpool *pool, const struct kpool_task *task)
{
	u32 ticks = (u32)jiffies - task->accepted;
	u64 now = ktime_get_ns();

	/* The task has room for 32 bits of nanoseconds, which last for 4 s. */
	kpool_record(&pool->wait_times,
		     ticks < 2 * HZ ? (u32)now - task->accepted_ns : jiffies64_to_nsecs(ticks),
		     task->timing);
	return now;
}

void kpool_time_run(struct kpool *pool, u64 began_ns, enum kpool_timing timing)
{
	kpool_record(&pool->run_times, ktime_get_ns() - began_ns, timing);
}

/* Whether a task that is due has yet to begin, and in *@age the longest wait in jiffies. */
bool kpool_oldest_waiting(struct kpool *pool, u32 *age)
{
	struct kpool_task *heads[] = {
		kpool_first_ready(pool), kpool_first_queued(pool), kpool_first_of(&pool->parked)
	};
	bool any = false;
	int i;

	*age = 0;
	for (i = 0; i < ARRAY_SIZE(heads); i++) {
		if (heads[i]) {
			*age = max(*age, (u32)jiffies - heads[i]->accepted);
			any = true;
		}
	}
	return any;
}

static unsigned int kpool_ticks_to_ms(u32 ticks)
{
	return min_t(u64, jiffies64_to_msecs(ticks), UINT_MAX);
}

/**
 * kpool_get_stats() - take a consistent snapshot of a pool's counters
 * @pool: the pool
 * @stats: filled in
 *
 * Context: Wherever wake_up() may be called.
 */
void kpool_get_stats(struct kpool *pool, struct kpool_stats *stats)
{
	unsigned long flags = kpool_lock_irqsave(pool);
	u32 age;

	kpool_oldest_waiting(pool, &age);
	*stats = (struct kpool_stats){
		.state = pool->state,
		.pool_size = pool->size,
		.active = pool->active,
		.idle = pool->size - pool->active,
		.queued = pool->queued,
		.largest_pool_size = pool->largest_size,
		.largest_queued = pool->largest_queued,
		.oldest_queued_ms = kpool_ticks_to_ms(age),
		.submitted = pool->count.submitted,
		.completed = pool->count.completed,
		.failed = pool->count.failed,
		.rejected = pool->count.rejected,
		.discarded = pool->count.discarded,
		.cancelled = pool->count.cancelled,
		.caller_ran = pool->count.caller_ran,
		.threads_created = pool->count.threads_created,
		.spawn_failures = pool->count.spawn_failures,
		.stalls = pool->count.stalls,
	};
	kpool_unlock_irqrestore(pool, flags);
}
EXPORT_SYMBOL_GPL(kpool_get_stats);

/**
 * kpool_get_histograms() - read how long a pool's tasks waited and ran
 * @pool: the pool
 * @wait: filled in with the times from acceptance to the start of the run
 * @run: filled in with the times of the runs on workers
 *
 * The first 8 tasks of each timer tick are timed. Of the rest, one in 64 is, and
 * counts 64 times.
 *
 * Context: Wherever wake_up() may be called.
 */
void kpool_get_histograms(struct kpool *pool, struct kpool_histogram *wait,
			  struct kpool_histogram *run)
{
	unsigned long flags = kpool_lock_irqsave(pool);

	*wait = pool->wait_times;
	*run = pool->run_times;
	kpool_unlock_irqrestore(pool, flags);
}
EXPORT_SYMBOL_GPL(kpool_get_histograms);

/* Under the lock, which keeps the run from ending, and so its code and an errand. */
static void kpool_describe_run(const struct kpool_run *run, struct kpool_worker_info *info)
{
	bool body = run->flags & KPOOL_RUN_BODY;

	info->state = body ? KPOOL_WORKER_RUNNING : KPOOL_WORKER_FINISHING;
	info->interrupted = run->flags & KPOOL_RUN_INTERRUPTED;
	info->elapsed_ms = kpool_ticks_to_ms((u32)jiffies - run->began);
	if (body && (run->flags & KPOOL_RUN_ERRAND)) {
		struct kpool_errand *errand = container_of(run->task, struct kpool_errand, task);

		strscpy(info->what, errand->what, sizeof(info->what));
		info->submitter = pid_vnr(errand->origin->pid);
		info->origin = *errand->origin;
		info->origin.pid = NULL;
		return;
	}

	snprintf(info->what, sizeof(info->what), "%ps",
		 body || !run->done ? (void *)run->run : (void *)run->done);
	/* For want of a symbol, %ps prints the address. */
	if (str_has_prefix(info->what, "0x"))
		strscpy_pad(info->what, "?", sizeof(info->what));
}

static void kpool_describe_worker(struct kpool_worker *worker, struct kpool_worker_info *info)
{
	memset(info, 0, sizeof(*info));
	info->pid = task_pid_vnr(worker->run.thread);
	info->thread_state = task_state_to_char(worker->run.thread);

	kpool_lock(worker->pool);
	info->state = worker->stage;
	if (worker->run.task)
		kpool_describe_run(&worker->run, info);
	kpool_unlock(worker->pool);
}

unsigned int kpool_get_workers(struct kpool *pool, struct kpool_worker_info *info,
			       unsigned int room)
{
	struct kpool_worker *worker;
	unsigned int count = 0;

	mutex_lock(&pool->mutex);
	list_for_each_entry(worker, &pool->workers, node) {
		if (count < room)
			kpool_describe_worker(worker, &info[count]);
		count++;
		cond_resched();
	}
	mutex_unlock(&pool->mutex);
	return count;
}
