// SPDX-License-Identifier: GPL-2.0
/* A loop of arithmetic: whole in its caller, or through kpool_for_each(). */
#include <linux/math64.h>
#include <linux/slab.h>

#include "stream.h"

/* Steps that depend on each other, so that an item's time is the same on any CPU at any moment. */
#define BENCH_ITEM_STEPS	16
#define BENCH_TRIAL_ITEMS	4096
#define BENCH_TRIALS		32

struct bench_item {
	u32 value;
	u32 visits;
};

struct bench_items {
	struct bench_item *items;
	unsigned long count;
};

static noinline int bench_mix(unsigned long first, unsigned long end, void *data)
{
	struct bench_item *items = data;
	u32 value = first;
	int step;

	for (; first < end; first++) {
		for (step = 0; step < BENCH_ITEM_STEPS; step++)
			value = (value ^ value >> 15) * 0x2c1b3c6d + 1;
		items[first].value = value;
		items[first].visits++;
	}
	return 0;
}

/* How many items take @ns. Measured once, so that every entry gets the same number. */
static unsigned long bench_items_for(u64 ns)
{
	static struct bench_item trial[BENCH_TRIAL_ITEMS];
	static u64 best = U64_MAX;
	static int trials;

	for (; trials < BENCH_TRIALS; trials++) {
		u64 start = ktime_get_ns();

		bench_mix(0, BENCH_TRIAL_ITEMS, trial);
		best = min(best, ktime_get_ns() - start);
	}
	return div64_u64(ns * BENCH_TRIAL_ITEMS, best ?: 1);
}

static void bench_loop_pass(struct bench_stream *stream)
{
	struct kpool *pool = stream->run->executor->pool;
	struct bench_items *loop = stream->data;

	stream->err = pool ? kpool_for_each(pool, loop->count, 1, bench_mix, loop->items) :
			     bench_mix(0, loop->count, loop->items);
}

/* The time for one loop, which is run->task_ns of work. */
int bench_for_each(struct bench_run *run)
{
	struct bench_items loop = { .count = bench_items_for(run->task_ns) ?: 1 };
	struct bench_stream stream = { .run = run, .data = &loop };
	unsigned long i;
	int err;

	loop.items = kvcalloc(loop.count, sizeof(*loop.items), GFP_KERNEL);
	if (!loop.items)
		return -ENOMEM;
	run->tasks = 1;
	err = bench_time(&stream, bench_loop_pass);
	for (i = 0; i < loop.count && !err; i++)
		if (loop.items[i].visits != stream.passes)
			err = -EIO;
	kvfree(loop.items);
	return err;
}
