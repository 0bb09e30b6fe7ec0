// SPDX-License-Identifier: GPL-2.0
/* The directories stats/ and latency/ of a pool. */

#include "sysfs.h"

static struct kpool_files kpool_counter_files;

const struct attribute_group kpool_counters_group = {
	.name = "stats",
	.attrs = kpool_counter_files.attrs,
};

static ssize_t kpool_counter_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct kpool_stats stats;

	kpool_total_stats(kpool_of_dev(dev), &stats);
	return sysfs_emit(buf, "%llu\n", kpool_counter_get(kpool_row_of(&attr->attr), &stats));
}

void kpool_make_counter_files(void)
{
	static const struct device_attribute attr = __ATTR(counter, 0444, kpool_counter_show, NULL);
	const struct kpool_counter *counter;

	kpool_for_each_row(counter, kpool_counters)
		kpool_add_file(&kpool_counter_files, &attr, counter->name, counter);
}

int kpool_emit_counters(const struct kpool_stats *stats, char *buf, int at)
{
	const struct kpool_counter *counter;

	kpool_for_each_row(counter, kpool_counters)
		at += sysfs_emit_at(buf, at, "%s %llu\n", counter->name,
				    kpool_counter_get(counter, stats));
	return at;
}

/* A file that shows the buckets, or the total, of one of the two histograms. */
struct kpool_latency_file {
	struct device_attribute attr;
	bool run, total;
};

struct kpool_histograms {
	struct kpool_histogram wait, run;
};

static int kpool_emit_histogram(struct attribute *attr, const struct kpool_histograms *both,
				char *buf, int at)
{
	const struct kpool_latency_file *file = container_of(attr, struct kpool_latency_file, attr.attr);
	const struct kpool_histogram *histogram = file->run ? &both->run : &both->wait;
	int i;

	if (file->total)
		return at + sysfs_emit_at(buf, at, "%llu\n", histogram->total_ns);
	for (i = 0; i < KPOOL_HISTOGRAM_BUCKETS; i++)
		at += sysfs_emit_at(buf, at, "%llu%c", histogram->buckets[i],
				    i + 1 < KPOOL_HISTOGRAM_BUCKETS ? ' ' : '\n');
	return at;
}

static ssize_t kpool_latency_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct kpool_histograms both;

	kpool_total_histograms(kpool_of_dev(dev), &both.wait, &both.run);
	return kpool_emit_histogram(&attr->attr, &both, buf, 0);
}

#define KPOOL_LATENCY(name, ...)					\
	(&(&(struct kpool_latency_file){				\
		.attr = __ATTR(name, 0444, kpool_latency_show, NULL),	\
		__VA_ARGS__						\
	})->attr.attr)

static struct attribute *kpool_latency_attrs[] = {
	KPOOL_LATENCY(wait_histogram),
	KPOOL_LATENCY(wait_total_ns, .total = true),
	KPOOL_LATENCY(run_histogram, .run = true),
	KPOOL_LATENCY(run_total_ns, .run = true, .total = true),
	NULL
};

const struct attribute_group kpool_latency_group = {
	.name = "latency",
	.attrs = kpool_latency_attrs,
};

int kpool_emit_latency(struct kpool *pool, char *buf, int at)
{
	struct kpool_histograms both;
	struct attribute **attr;

	kpool_total_histograms(pool, &both.wait, &both.run);
	for (attr = kpool_latency_attrs; *attr; attr++) {
		at += sysfs_emit_at(buf, at, "%s ", (*attr)->name);
		at = kpool_emit_histogram(*attr, &both, buf, at);
	}
	return at;
}
