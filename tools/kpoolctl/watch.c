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

/* Widths are fixed, so that one interval lines up with the next. */
static const struct {
	const char *heading;
	int width;
} columns[] = {
	{ "WORKERS", 7 }, { "ACTIVE", 6 }, { "QUEUED", 6 }, { "OLDEST", 6 },
	{ "SUBMIT/s", 8 }, { "DONE/s", 7 }, { "FAIL/s", 6 }, { "REJECT/s", 8 }, { "DROP/s", 6 },
	{ "WAIT50", 6 }, { "WAIT99", 6 }, { "RUN50", 6 }, { "RUN99", 6 },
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

/* A rare event must not round to 0. */
static void add_rate(struct libscols_line *row, uint64_t events, double seconds)
{
	double rate = events / seconds;

	table_cell(row, rate < 10 ? "%.2g" : "%.0f", rate);
}

static void add_quantiles(struct libscols_line *row, const struct kpool_latency *old,
			  struct kpool_latency latency)
{
	for (int i = 0; i < KPOOL_HISTOGRAM_BUCKETS; i++)
		latency.buckets[i] -= old->buckets[i];
	table_cell(row, "%s", format_quantile(&latency, 50).str);
	table_cell(row, "%s", format_quantile(&latency, 99).str);
}

static void add_pool(struct libscols_line *row, const struct kpool_snapshot *old,
		     const struct kpool_snapshot *pool, double seconds)
{
	table_cell(row, "%s", pool->name);
	table_cell(row, "%" PRIu64, pool->pool_size);
	table_cell(row, "%" PRIu64, pool->active);
	table_cell(row, "%" PRIu64, pool->queued);
	table_cell(row, "%s", format_elapsed(pool->oldest_queued_ms * NSEC_PER_MSEC).str);
	add_rate(row, pool->submitted - old->submitted, seconds);
	add_rate(row, pool->completed + pool->caller_ran - old->completed - old->caller_ran,
		 seconds);
	add_rate(row, pool->failed - old->failed, seconds);
	add_rate(row, pool->rejected - old->rejected, seconds);
	add_rate(row, pool->discarded - old->discarded, seconds);
	add_quantiles(row, &old->wait, pool->wait);
	add_quantiles(row, &old->run, pool->run);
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

static void print_interval(const struct sample *before, const struct sample *after, bool headings)
{
	struct libscols_table *table = table_new("pools");

	scols_table_enable_noheadings(table, !headings || !headings_due(table, after->count));
	table_column(table, "NAME", NULL, SCOLS_JSON_STRING);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		scols_column_set_whint(table_column(table, columns[i].heading, NULL,
						    SCOLS_JSON_NUMBER), columns[i].width);
	for (int i = 0; i < after->count; i++)
		add_pool(table_row(table), earlier(before, &after->pools[i]), &after->pools[i],
			 (double)(after->time - before->time) / NSEC_PER_SEC);
	table_finish(table);
	flush_output();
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
	bool headings = true;
	const char *name;
	int option, timer;

	while ((option = next_option(argc, argv))) {
		if (option == 'i')
			interval = duration_value("--interval", optarg, MIN_INTERVAL_NS,
						  MAX_INTERVAL_NS);
		else if (option == 'c')
			count = number_value("--count", optarg, 1, UINT32_MAX);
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
		print_interval(&before, &after, headings);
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
	"WORKERS, ACTIVE, QUEUED and OLDEST (the age of the queue's head) are as of the\n"
	"end of the interval. DROP counts discarded tasks. WAIT50, WAIT99, RUN50 and\n"
	"RUN99 are the interval's median and 99th percentile of wait and run time,\n"
	"estimated to within a factor of two.\n",
	.options = OPTIONS({ "interval", required_argument, NULL, 'i' },
			   { "count", required_argument, NULL, 'c' },
			   { "noheadings", no_argument, NULL, 'n' }),
	.option_help =
	" -i, --interval TIME   10ms to 1d (default: 1s)\n"
	" -c, --count N         stop after N intervals\n"
	" -n, --noheadings      leave out the headings\n",
	.examples =
	" kpoolctl watch\n"
	" kpoolctl watch default --interval 500ms --count 20\n",
	.run = watch,
};
