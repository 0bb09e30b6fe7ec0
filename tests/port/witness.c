// SPDX-License-Identifier: GPL-2.0
/*
 * A driver that notes what each workqueue call told it, in its parameter "notes".
 * Ported to kpool, it must note the same. No note depends on the machine's speed.
 */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/device.h>
#include <linux/devm-helpers.h>
#include <linux/module.h>
#include <linux/workqueue.h>

#define LONG_MS		600000
#define SHORT_MS	60

static char notes[4000];
module_param_string(notes, notes, sizeof(notes), 0400);

#define note(what, value) \
	scnprintf(notes + strlen(notes), sizeof(notes) - strlen(notes), "%s: %d\n", what, (int)(value))

struct witness {
	struct workqueue_struct *queue;
	struct work_struct gate, counter, chain;
	struct delayed_work timer;
	struct completion entered, open, fired;
	int counted, links, firings;
	bool was_current;
};

static void gate_work(struct work_struct *work)
{
	struct witness *w = container_of(work, struct witness, gate);

	w->was_current = current_work() == work;
	complete(&w->entered);
	wait_for_completion(&w->open);
}

static void counter_work(struct work_struct *work)
{
	struct witness *w = from_work(w, work, counter);

	w->counted++;
}

static void chain_work(struct work_struct *work)
{
	struct witness *w = container_of(work, struct witness, chain);

	msleep(20);
	if (++w->links == 3)
		return;
	queue_work(w->queue, work);
}

static void timer_work(struct work_struct *work)
{
	struct witness *w = container_of(to_delayed_work(work), struct witness, timer);

	w->firings++;
	complete(&w->fired);
}

static void results(struct witness *w)
{
	note("queue", queue_work(w->queue, &w->gate));
	wait_for_completion(&w->entered);
	note("current", w->was_current);
	note("running is pending", work_pending(&w->gate));
	note("queue behind it", queue_work(w->queue, &w->counter));
	note("queue again", queue_work(w->queue, &w->counter));
	note("not queued again", !queue_work(w->queue, &w->counter));
	if (!queue_work(w->queue, &w->counter))
		note("branch on failure", 1);
	note("pending", work_pending(&w->counter));
	note("cancel", cancel_work(&w->counter));
	note("cancel again", cancel_work_sync(&w->counter));
	if (queue_work(w->queue, &w->counter) == 0)
		note("wrong branch", 1);
	note("disable", disable_work(&w->counter));
	note("disable again", disable_work_sync(&w->counter));
	note("queue while disabled", queue_work(w->queue, &w->counter));
	note("enable", enable_work(&w->counter));
	note("enable again", enable_work(&w->counter));
	queue_work(w->queue, &w->counter);
	msleep(20);
	note("ran out of order", w->counted);
	complete(&w->open);
	flush_work(&w->counter);
	note("ran", w->counted);
}

static void delays(struct witness *w)
{
	note("schedule", schedule_delayed_work(&w->timer, msecs_to_jiffies(LONG_MS)));
	note("schedule again", schedule_delayed_work(&w->timer, 0));
	note("move", mod_delayed_work(system_percpu_wq, &w->timer, 600 * HZ));
	msleep(20);
	note("still pending", delayed_work_pending(&w->timer));
	flush_delayed_work(&w->timer);
	note("fired by a flush", w->firings);
	note("move an idle one", mod_delayed_work(system_percpu_wq, &w->timer, 600 * HZ));
	note("cancel delayed", cancel_delayed_work_sync(&w->timer));
	note("cancel delayed again", cancel_delayed_work(&w->timer));
}

/* A delay in too small a unit ends early, and one in too large a unit never. */
static void await(struct witness *w, const char *unit, ktime_t start)
{
	bool fired = wait_for_completion_timeout(&w->fired, 30 * HZ);

	note(unit, fired && ktime_ms_delta(ktime_get(), start) >= SHORT_MS / 2);
	cancel_delayed_work_sync(&w->timer);
}

static void units(struct witness *w)
{
	unsigned long ticks = msecs_to_jiffies(SHORT_MS);
	ktime_t start = ktime_get();

	reinit_completion(&w->fired);
	schedule_delayed_work(&w->timer, msecs_to_jiffies(SHORT_MS));
	await(w, "milliseconds", start);
	start = ktime_get();
	schedule_delayed_work(&w->timer, usecs_to_jiffies(SHORT_MS * 1000));
	await(w, "microseconds", start);
	start = ktime_get();
	schedule_delayed_work(&w->timer, ticks);
	await(w, "jiffies", start);
	start = ktime_get();
	schedule_delayed_work(&w->timer, HZ);
	await(w, "seconds", start);
}

static void managed(struct witness *w)
{
	struct device *dev = root_device_register(KBUILD_MODNAME);

	if (IS_ERR(dev))
		return;
	note("autocancel", devm_delayed_work_autocancel(dev, &w->timer, timer_work));
	schedule_delayed_work(&w->timer, 600 * HZ);
	root_device_unregister(dev);
	note("outlived its device", delayed_work_pending(&w->timer));
}

static int __init witness_init(void)
{
	static struct witness witness;
	struct witness *w = &witness;

	init_completion(&w->entered);
	init_completion(&w->open);
	init_completion(&w->fired);
	INIT_WORK(&w->gate, gate_work);
	INIT_WORK(&w->counter, counter_work);
	INIT_WORK(&w->chain, chain_work);
	INIT_DELAYED_WORK(&w->timer, timer_work);
	w->queue = alloc_ordered_workqueue("witness/%d", 0, 1);
	if (!w->queue)
		return -ENOMEM;

	results(w);
	delays(w);
	units(w);
	managed(w);
	queue_work(w->queue, &w->chain);
	destroy_workqueue(w->queue);
	note("links before the end", w->links);
	return 0;
}
module_init(witness_init);

static void __exit witness_exit(void)
{
}
module_exit(witness_exit);

MODULE_DESCRIPTION("Notes what workqueue calls do, before and after a port to kpool");
MODULE_LICENSE("GPL");
