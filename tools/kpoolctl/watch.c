// SPDX-License-Identifier: GPL-2.0
/* watch: what pools did in each interval. */
#include <sys/timerfd.h>

#include "kpoolctl.h"
#include "table.h"

#define MIN_INTERVAL_NS	(10 * NSEC_PER_MSEC)
#define MAX_INTERVAL_NS	(86400 * NSEC_PER_SEC)

struct sample {
	struct kpool_snapshot *pools;
	int count;
	uint64_t time;
};

enum unit { COUNT, AGE_MS, PER_SECOND, QUANTILE_NS };

/* Widths are fixed, so that one interval lines up with the next. */
static const struct {
	const char *heading, *key;
	int width;
	enum unit unit;
} columns[] = {
	{ "WORKERS", "pool_size", 7, COUNT },
	{ "ACTIVE", "active", 6, COUNT },
	{ "QUEUED", "queued", 6, COUNT },
	{ "OLDEST", "oldest_queued_ms", 6, AGE_MS },
	{ "SUBMIT/s", "submitted_per_s", 8, PER_SECOND },
	{ "DONE/s", "done_per_s", 7, PER_SECOND },
	{ "FAIL/s", "failed_per_s", 6, PER_SECOND },
	{ "REJECT/s", "rejected_per_s", 8, PER_SECOND },
	{ "DROP/s", "discarded_per_s", 6, PER_SECOND },
	{ "WAIT50", "wait_p50_ns", 6, QUANTILE_NS },
	{ "WAIT99", "wait_p99_ns", 6, QUANTILE_NS },
	{ "RUN50", "run_p50_ns", 6, QUANTILE_NS },
	{ "RUN99", "run_p99_ns", 6, QUANTILE_NS },
	{ "BLOCKED", "blocked", 7, COUNT },
};

/* One pool's interval, by column. A rate is still a count of events. */
struct figures {
	uint64_t values[ARRAY_SIZE(columns)];
};

static struct sample take_sample(const char *name)
{
	struct sample sample;

	sample.count = read_pools(name, &sample.pools);
	sample.time = now_ns();
	return sample;
}

static bool continues(const struct kpool_snapshot *old, const struct kpool_snapshot *pool)
{
	for (int i = 0; i < KPOOL_HISTOGRAM_BUCKETS; i++)
		if (pool->wait.buckets[i] < old->wait.buckets[i] ||
		    pool->run.buckets[i] < old->run.buckets[i])
			return false;
	return pool->submitted >= old->submitted && pool->completed >= old->completed &&
	       pool->failed >= old->failed && pool->rejected >= old->rejected &&
	       pool->discarded >= old->discarded && pool->caller_ran >= old->caller_ran;
}

/* A pool that is new, or was made again under the same name, began at zero. */
static const struct kpool_snapshot *earlier(const struct sample *before,
					    const struct kpool_snapshot *pool)
{
	static const struct kpool_snapshot zero;

	for (int i = 0; i < before->count; i++)
		if (!strcmp(before->pools[i].name, pool->name))
			return continues(&before->pools[i], pool) ? &before->pools[i] : &zero;
	return &zero;
}

static uint64_t quantile_since(const struct kpool_latency *old, struct kpool_latency latency,
			       double quantile)
{
	for (int i = 0; i < KPOOL_HISTOGRAM_BUCKETS; i++)
		latency.buckets[i] -= old->buckets[i];
	return kpool_latency_quantile(&latency, quantile);
}

static struct figures measure(const struct sample *before, const struct kpool_snapshot *pool)
{
	const struct kpool_snapshot *old = earlier(before, pool);

	return (struct figures){ {
		pool->pool_size, pool->active, pool->queued, pool->oldest_queued_ms,
		pool->submitted - old->submitted,
		pool->completed + pool->caller_ran - old->completed - old->caller_ran,
		pool->failed - old->failed,
		pool->rejected - old->rejected,
		pool->discarded - old->discarded,
		quantile_since(&old->wait, pool->wait, 0.5),
		quantile_since(&old->wait, pool->wait, 0.99),
		quantile_since(&old->run, pool->run, 0.5),
		quantile_since(&old->run, pool->run, 0.99),
		pool->blocked,
	} };
}

static double seconds_between(const struct sample *before, const struct sample *after)
{
	return (double)(after->time - before->time) / NSEC_PER_SEC;
}

static void add_figure(struct libscols_line *row, enum unit unit, uint64_t value, double seconds)
{
	if (unit == PER_SECOND)	/* a rare event must not round to 0 */
		table_cell(row, value / seconds < 10 ? "%.2g" : "%.0f", value / seconds);
	else if (unit == AGE_MS)
		table_cell(row, "%s", format_elapsed(value * NSEC_PER_MSEC).str);
	else if (unit == QUANTILE_NS)
		table_cell(row, "%s", format_estimate(value).str);
	else
		table_cell(row, "%" PRIu64, value);
}

static void print_member(const char *key, enum unit unit, uint64_t value, double seconds)
{
	printf(", \"%s\": ", key);
	if (unit == PER_SECOND)
		printf("%.9g", value / seconds);
	else if (unit == QUANTILE_NS && !value)
		printf("null");
	else
		printf("%" PRIu64, value);
}

/* One line, so that a reader need not wait for the end. No pool's name needs escaping. */
static void print_json(const struct sample *before, const struct sample *after)
{
	double seconds = seconds_between(before, after);
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	printf("{\"time\": %.3f, \"interval_s\": %.9g, \"pools\": [", now.tv_sec + now.tv_nsec / 1e9,
	       seconds);
	for (int pool = 0; pool < after->count; pool++) {
		struct figures figures = measure(before, &after->pools[pool]);

		printf("%s{\"name\": \"%s\"", pool ? ", " : "", after->pools[pool].name);
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
			print_member(columns[i].key, columns[i].unit, figures.values[i], seconds);
		putchar('}');
	}
	puts("]}");
}

/* Headings come first, and on a terminal again before they scroll away. */
static bool headings_due(const struct libscols_table *table, size_t rows)
{
	static size_t shown;
	bool due = !shown ||
		   (isatty(STDOUT_FILENO) && shown + rows >= scols_table_get_termheight(table));

	shown = (due ? 1 : shown) + rows;
	return due;
}

static void print_table(const struct sample *before, const struct sample *after, bool headings)
{
	struct libscols_table *table = table_new("pools");

	scols_table_enable_noheadings(table, !headings || !headings_due(table, after->count));
	table_column(table, "NAME", NULL, SCOLS_JSON_STRING);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		scols_column_set_whint(table_column(table, columns[i].heading, NULL,
						    SCOLS_JSON_NUMBER), columns[i].width);
	for (int pool = 0; pool < after->count; pool++) {
		struct figures figures = measure(before, &after->pools[pool]);
		struct libscols_line *row = table_row(table);

		table_cell(row, "%s", after->pools[pool].name);
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
			add_figure(row, columns[i].unit, figures.values[i],
				   seconds_between(before, after));
	}
	table_finish(table);
}

static int start_timer(uint64_t interval)
{
	struct timespec period = { interval / NSEC_PER_SEC, interval % NSEC_PER_SEC };
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);

	if (timer < 0 || timerfd_settime(timer, 0, &(struct itimerspec){ period, period }, NULL))
		err(EXIT_FAILURE, "cannot set a timer");
	return timer;
}

static int watch(int argc, char **argv)
{
	uint64_t interval = NSEC_PER_SEC, count = UINT64_MAX, ticks;
	struct sample before, after;
	bool headings = true, json = false;
	const char *name;
	int option, timer;

	while ((option = next_option(argc, argv))) {
		if (option == 'i')
			interval = duration_value("--interval", optarg, MIN_INTERVAL_NS,
						  MAX_INTERVAL_NS);
		else if (option == 'c')
			count = number_value("--count", optarg, 1, UINT32_MAX);
		else if (option == 'J')
			json = true;
		else
			headings = false;
	}
	name = operands(argc, argv, 0, 1)[0];

	before = take_sample(name ? pool_name(name) : NULL);
	timer = start_timer(interval);
	while (count--) {
		if (read(timer, &ticks, sizeof(ticks)) < 0)
			err(EXIT_FAILURE, "cannot wait for the timer");
		after = take_sample(name);
		if (json)
			print_json(&before, &after);
		else
			print_table(&before, &after, headings);
		flush_output();
		free(before.pools);
		before = after;
	}
	free(before.pools);
	return EXIT_SUCCESS;
}

const struct command watch_command = {
	.name = "watch",
	.operands = "[NAME]",
	.summary = "print rates and latencies at intervals, like vmstat",
	.details =
	"WORKERS, ACTIVE, QUEUED, OLDEST (the longest wait) and BLOCKED (submitters that\n"
	"wait for room) are as of the end of the interval. DROP counts discarded tasks.\n"
	"WAIT50, WAIT99, RUN50 and RUN99 are the interval's median and 99th percentile of\n"
	"wait and run time, estimated to within a factor of two. JSON has one line for\n"
	"each interval.\n",
	.options = TABLE_OPTIONS({ "interval", required_argument, NULL, 'i' },
				 { "count", required_argument, NULL, 'c' }),
	.option_help =
	" -i, --interval TIME   10ms to 1d (default: 1s)\n"
	" -c, --count N         stop after N intervals\n"
	TABLE_HELP,
	.examples =
	" kpoolctl watch\n"
	" kpoolctl watch default --interval 500ms --count 20\n",
	.run = watch,
};
