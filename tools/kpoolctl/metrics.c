// SPDX-License-Identifier: GPL-2.0
/* metrics: Prometheus text. No character of a pool's name needs escaping in a label. */
#include <ctype.h>

#include "fields.h"
#include "kpoolctl.h"

static void print_family(const char *name, const char *type, const char *help)
{
	printf("# HELP kpool_%s %c%s.\n", name, toupper(*help), help + 1);
	printf("# TYPE kpool_%s %s\n", name, type);
}

static void print_identities(const struct kpool_snapshot *pools, int count)
{
	print_family("info", "gauge", "who made the pool, and what it does when saturated");
	for (const struct kpool_snapshot *pool = pools; pool < pools + count; pool++)
		printf("kpool_info{pool=\"%s\",owner=\"%s\",policy=\"%s\"} 1\n", pool->name,
		       owner_of(pool), kpool_policy_name(pool->policy));

	print_family("state", "gauge", "whether the pool is in this state");
	for (const struct kpool_snapshot *pool = pools; pool < pools + count; pool++)
		for (unsigned int state = KPOOL_RUNNING; state <= KPOOL_TERMINATED; state++)
			printf("kpool_state{pool=\"%s\",state=\"%s\"} %d\n", pool->name,
			       kpool_state_name(state), pool->state == state);
}

static void print_number(const struct field *field, const struct kpool_snapshot *pool)
{
	uint64_t number = field_number(field, pool);

	printf("kpool_%s{pool=\"%s\"} ", field->metric, pool->name);
	if (field_unlimited(field, pool))
		puts("+Inf");
	else if (field->kind == FIELD_MILLISECONDS)
		printf("%.15g\n", number / 1e3);
	else if (field->kind == FIELD_NANOSECONDS)
		printf("%.15g\n", number / 1e9);
	else
		printf("%" PRIu64 "\n", number);
}

static void print_histogram(const char *name, const char *pool, const struct kpool_latency *latency)
{
	uint64_t count = 0;

	for (int i = 0; i < KPOOL_HISTOGRAM_BUCKETS; i++) {
		count += latency->buckets[i];
		printf("kpool_%s_bucket{pool=\"%s\",le=\"", name, pool);
		if (i < KPOOL_HISTOGRAM_BUCKETS - 1)
			printf("%.15g", (1U << i) / 1e6);
		else
			printf("+Inf");
		printf("\"} %" PRIu64 "\n", count);
	}
	printf("kpool_%s_sum{pool=\"%s\"} %.15g\n", name, pool, latency->total_ns / 1e9);
	printf("kpool_%s_count{pool=\"%s\"} %" PRIu64 "\n", name, pool, count);
}

static int metrics(int argc, char **argv)
{
	struct kpool_snapshot *pools;
	int count;

	operands_only(argc, argv, 0, 0);
	count = read_pools(NULL, &pools);

	print_family("metrics_timestamp_seconds", "gauge", "when these figures were read");
	printf("kpool_metrics_timestamp_seconds %jd\n", (intmax_t)time(NULL));
	print_identities(pools, count);
	for_each_field(field) {
		if (!field->metric)
			continue;
		print_family(field->metric, field->kind == FIELD_COUNTER ? "counter" : "gauge",
			     field->meaning);
		for (int i = 0; i < count; i++)
			print_number(field, &pools[i]);
	}
	print_family("wait_seconds", "histogram", "time from the submit to the run; short ones are sampled");
	for (int i = 0; i < count; i++)
		print_histogram("wait_seconds", pools[i].name, &pools[i].wait);
	print_family("run_seconds", "histogram", "time that runs took; short ones are sampled");
	for (int i = 0; i < count; i++)
		print_histogram("run_seconds", pools[i].name, &pools[i].run);
	free(pools);
	return EXIT_SUCCESS;
}

const struct command metrics_command = {
	.name = "metrics",
	.summary = "print every pool's figures as Prometheus text",
	.details = "For node_exporter's textfile collector, write to another name and rename, so\n"
		   "that it never reads half a file.\n",
	.examples =
	" cd /var/lib/prometheus/node-exporter\n"
	" kpoolctl metrics >kpool.tmp && mv kpool.tmp kpool.prom\n",
	.run = metrics,
};
