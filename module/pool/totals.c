// SPDX-License-Identifier: GPL-2.0
/* The list of tenants, and what operators see of them: one pool. */

#include <linux/mutex.h>

#include "tables.h"
#include "tenants.h"

struct kpool *kpool_host __ro_after_init;
DEFINE_MUTEX(kpool_tenants_mutex);
LIST_HEAD(kpool_tenants);
unsigned int kpool_nr_tenants;

/* Of the tenants that have left; and the highest sums that anyone has been shown. */
static struct kpool_stats kpool_past;
static struct kpool_histogram kpool_past_wait, kpool_past_run;

static void kpool_add_stats(struct kpool_stats *sum, const struct kpool_stats *part)
{
	const struct kpool_stats before = *sum;
	const struct kpool_counter *row;

	kpool_for_each_row(row, kpool_counters) {
		void *member = (void *)sum + row->offset;

		if (row->size == sizeof(u64))
			*(u64 *)member += kpool_counter_get(row, part);
		else
			*(u32 *)member += kpool_counter_get(row, part);
	}
	sum->largest_pool_size = max3(before.largest_pool_size, part->largest_pool_size, sum->pool_size);
	sum->largest_queued = max3(before.largest_queued, part->largest_queued, sum->queued);
	sum->oldest_queued_ms = max(before.oldest_queued_ms, part->oldest_queued_ms);
	sum->max_wait_ns = max(before.max_wait_ns, part->max_wait_ns);
	sum->max_run_ns = max(before.max_run_ns, part->max_run_ns);
}

static void kpool_add_stats_of(struct kpool_stats *sum, struct kpool *pool)
{
	struct kpool_stats part;

	kpool_get_stats(pool, &part);
	kpool_add_stats(sum, &part);
}

static void kpool_add_histogram(struct kpool_histogram *sum, const struct kpool_histogram *part)
{
	int i;

	for (i = 0; i < KPOOL_HISTOGRAM_BUCKETS; i++)
		sum->buckets[i] += part->buckets[i];
	sum->total_ns += part->total_ns;
}

static void kpool_add_times_of(struct kpool_histogram *wait, struct kpool_histogram *run,
			       struct kpool *pool)
{
	struct kpool_histogram its_wait, its_run;

	kpool_get_histograms(pool, &its_wait, &its_run);
	kpool_add_histogram(wait, &its_wait);
	kpool_add_histogram(run, &its_run);
}

void kpool_totals_add(struct kpool_tenant *tenant)
{
	lockdep_assert_held(&kpool_tenants_mutex);
	list_add_tail(&tenant->node, &kpool_tenants);
	WRITE_ONCE(kpool_nr_tenants, kpool_nr_tenants + 1);
}

void kpool_totals_remove(struct kpool_tenant *tenant)
{
	lockdep_assert_held(&kpool_tenants_mutex);
	kpool_add_stats_of(&kpool_past, tenant->pool);
	kpool_add_times_of(&kpool_past_wait, &kpool_past_run, tenant->pool);
	list_del(&tenant->node);
	WRITE_ONCE(kpool_nr_tenants, kpool_nr_tenants - 1);
}

/* Each pool's counters are of one moment and add up, so their sums add up too. */
void kpool_total_stats(struct kpool *pool, struct kpool_stats *stats)
{
	struct kpool_tenant *tenant;

	kpool_get_stats(pool, stats);
	if (pool != kpool_host)
		return;

	mutex_lock(&kpool_tenants_mutex);
	kpool_add_stats(stats, &kpool_past);
	list_for_each_entry(tenant, &kpool_tenants, node)
		kpool_add_stats_of(stats, tenant->pool);
	stats->tenants = kpool_nr_tenants;
	kpool_past.largest_pool_size = stats->largest_pool_size;
	kpool_past.largest_queued = stats->largest_queued;
	mutex_unlock(&kpool_tenants_mutex);
}

void kpool_total_histograms(struct kpool *pool, struct kpool_histogram *wait,
			    struct kpool_histogram *run)
{
	struct kpool_tenant *tenant;

	kpool_get_histograms(pool, wait, run);
	if (pool != kpool_host)
		return;

	mutex_lock(&kpool_tenants_mutex);
	kpool_add_histogram(wait, &kpool_past_wait);
	kpool_add_histogram(run, &kpool_past_run);
	list_for_each_entry(tenant, &kpool_tenants, node)
		kpool_add_times_of(wait, run, tenant->pool);
	mutex_unlock(&kpool_tenants_mutex);
}

unsigned int kpool_total_workers(struct kpool *pool, struct kpool_worker_info *info,
				 unsigned int room)
{
	unsigned int count = kpool_get_workers(pool, info, room);
	struct kpool_tenant *tenant;

	if (pool != kpool_host)
		return count;

	mutex_lock(&kpool_tenants_mutex);
	list_for_each_entry(tenant, &kpool_tenants, node)
		count += count < room ? kpool_get_workers(tenant->pool, info + count, room - count) :
					kpool_get_workers(tenant->pool, NULL, 0);
	mutex_unlock(&kpool_tenants_mutex);
	return count;
}

int kpool_interrupt_any_worker(struct kpool *pool, pid_t pid)
{
	int err = kpool_interrupt_worker(pool, pid);
	struct kpool_tenant *tenant;

	if (pool != kpool_host)
		return err;

	mutex_lock(&kpool_tenants_mutex);
	list_for_each_entry(tenant, &kpool_tenants, node)
		if (err == -ESRCH)
			err = kpool_interrupt_worker(tenant->pool, pid);
	mutex_unlock(&kpool_tenants_mutex);
	return err;
}
