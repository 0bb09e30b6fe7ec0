// SPDX-License-Identifier: GPL-2.0
/* Makes one mistake as it loads, and fails to load unless kpool has coped with it. */

#include <linux/completion.h>
#include <linux/kpool.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/slab.h>

static char *mistake = "", *place = "run", *call = "";
static bool careful_reclaims;
module_param(mistake, charp, 0);
MODULE_PARM_DESC(mistake, "Which one to make");
module_param(place, charp, 0);
MODULE_PARM_DESC(place, "Where the task is: run, done, future, delayed or caller");
module_param(call, charp, 0);
MODULE_PARM_DESC(call, "Which call of the API to make it with");
module_param(careful_reclaims, bool, 0);
MODULE_PARM_DESC(careful_reclaims, "Give the second pool KPOOL_MEM_RECLAIM too");

/* Each has one worker, and one place in its queue. */
static struct kpool *careless, *careful;
static DEFINE_MUTEX(kept);
static DECLARE_COMPLETION(began);
static DECLARE_COMPLETION(gate);

static bool is(const char *parameter, const char *value)
{
	return !strcmp(parameter, value);
}

static int expect(bool condition)
{
	return condition ? 0 : -EPROTO;
}

static int do_nothing(struct kpool_task *task)
{
	return 0;
}

static int wait_at_gate(struct kpool_task *task)
{
	complete(&began);
	wait_for_completion(&gate);
	return 0;
}

static DEFINE_KPOOL_TASK(holder, wait_at_gate, NULL);
static DEFINE_KPOOL_TASK(filler, do_nothing, NULL);

static void hold_worker(struct kpool *pool, bool fill)
{
	kpool_execute(pool, &holder);
	wait_for_completion(&began);
	if (fill)
		kpool_execute(pool, &filler);
}

/* Sparse is told of no lock, since none of these is meant to be released here. */
static void leave_behind(void)
{
	if (is(mistake, "irqs"))
		local_irq_disable();
	else if (is(mistake, "preemption"))
		preempt_disable();
	else if (is(mistake, "lock"))
		mutex_lock(&kept);
	if (!is(mistake, "rcu"))
		return;
	rcu_read_lock();
	__release(RCU);
}

static int careless_run(struct kpool_task *task)
{
	if (!is(place, "done"))
		leave_behind();
	return 0;
}

static void careless_done(struct kpool_task *task, int result)
{
	leave_behind();
}

static int thread_state;

static void check_thread(void)
{
	if (mutex_is_locked(&kept))
		mutex_unlock(&kept);
	thread_state = expect(!irqs_disabled() && !preempt_count() && !rcu_preempt_depth());
}

static void check_worker(struct kpool *pool, void *context)
{
	if (pool == careless && !is(place, "caller"))
		check_thread();
}

static int return_carelessly(void)
{
	static DEFINE_KPOOL_DELAYED_TASK(delayed, careless_run, NULL);
	static struct kpool_future future = KPOOL_FUTURE_INIT(careless_run);
	int err;

	if (is(place, "future"))
		return kpool_submit(careless, &future);
	if (is(place, "delayed"))
		return kpool_schedule(careless, &delayed, NSEC_PER_MSEC) ?:
		       kpool_flush_delayed(careless, &delayed);
	if (is(place, "done"))
		kpool_task_init(&delayed.task, careless_run, careless_done);
	if (!is(place, "caller"))
		return kpool_execute(careless, &delayed.task);
	hold_worker(careless, true);
	err = kpool_execute(careless, &delayed.task);
	check_thread();
	return err;
}

static int submit_by_call(struct kpool *pool, struct kpool_future *future,
			  struct kpool_group *group)
{
	kpool_group_init(group, pool, 0);
	kpool_future_init(future, do_nothing);
	if (is(call, "future"))
		return kpool_submit(pool, future);
	kpool_task_init(&future->task, do_nothing, NULL);
	if (is(call, "group"))
		return kpool_group_execute(group, &future->task);
	return kpool_execute(pool, &future->task);
}

/* The first finds room. The second does not, and must not run in the caller. */
static int submit_with_irqs_off(void)
{
	static struct kpool_future futures[2];
	static struct kpool_group groups[2];
	bool coped = true;
	int i;

	hold_worker(careless, false);
	for (i = 0; i < 2; i++) {
		local_irq_disable();
		coped &= submit_by_call(careless, &futures[i], &groups[i]) == (i ? -EAGAIN : 0);
		coped &= irqs_disabled();
		local_irq_enable();
	}
	return expect(coped);
}

static int depend_once(void)
{
	struct kpool_future future;
	struct kpool_group group;
	int err = submit_by_call(careful, &future, &group);

	if (is(call, "future"))
		return err ?: kpool_future_get(&future, MAX_SCHEDULE_TIMEOUT, NULL);
	if (is(call, "group"))
		return err ?: kpool_group_wait(&group, MAX_SCHEDULE_TIMEOUT, NULL);
	if (is(call, "flush"))
		return err ?: kpool_flush(careful);
	return err ?: kpool_wait(careful, &future.task, MAX_SCHEDULE_TIMEOUT);
}

static int block_once(void)
{
	DEFINE_KPOOL_TASK(task, do_nothing, NULL);

	return expect(kpool_execute_timeout(careful, &task, 1) == -ETIMEDOUT);
}

static int depend_twice(struct kpool_task *task)
{
	int (*depend)(void) = is(call, "block") ? block_once : depend_once;

	return depend() ?: depend();
}

static int depend_from_reclaim(void)
{
	static struct kpool_future future = KPOOL_FUTURE_INIT(depend_twice);
	int result;

	if (is(call, "block"))
		hold_worker(careful, true);
	return kpool_submit(careless, &future) ?:
	       kpool_future_get(&future, MAX_SCHEDULE_TIMEOUT, &result) ?: result;
}

static int name_wrong_pool(void)
{
	hold_worker(careful, true);
	if (is(call, "wait"))
		return expect(kpool_wait(careless, &filler, HZ) == -EXDEV);
	return expect(kpool_cancel_sync(careless, &filler));
}

/* What it spoils is put back before the pool can follow it. */
static int init_pending_task(void)
{
	struct kpool_task saved;

	hold_worker(careful, true);
	saved = filler;
	kpool_task_init(&filler, do_nothing, NULL);
	filler = saved;
	return 0;
}

/* Nothing can put that right, so the pool is leaked: kpool then forgets its tasks unread. */
static int free_pending_task(void)
{
	struct kpool_delayed_task *delayed = kmalloc(sizeof(*delayed), GFP_KERNEL);
	int err;

	if (!delayed)
		return -ENOMEM;
	kpool_task_init(&delayed->task, do_nothing, NULL);
	err = kpool_schedule(careful, delayed, KPOOL_MAX_DELAY);
	kfree(delayed);
	careful = NULL;
	return err;
}

static int make_mistake(void)
{
	if (is(mistake, "irqs_off"))
		return submit_with_irqs_off();
	if (is(mistake, "reclaim"))
		return depend_from_reclaim();
	if (is(mistake, "wrong_pool"))
		return name_wrong_pool();
	if (is(mistake, "init"))
		return init_pending_task();
	if (is(mistake, "free"))
		return free_pending_task();
	return return_carelessly();
}

static struct kpool *create(const char *name, bool reclaims)
{
	static const struct kpool_hooks hooks = { .worker_exit = check_worker };
	const struct kpool_config config = KPOOL_FIXED(1, 1, .policy = KPOOL_CALLER_RUNS,
						       .flags = reclaims ? KPOOL_MEM_RECLAIM : 0,
						       .hooks = &hooks);

	return kpool_create(&config, "%s", name);
}

static int __init mistakes_init(void)
{
	int err;

	careless = create("careless", is(mistake, "reclaim"));
	if (IS_ERR(careless))
		return PTR_ERR(careless);
	careful = create("careful", careful_reclaims);
	err = PTR_ERR_OR_ZERO(careful) ?: make_mistake();
	complete_all(&gate);
	kpool_destroy(careless);
	if (!IS_ERR(careful))
		kpool_destroy(careful);
	return err ?: thread_state;
}
module_init(mistakes_init);

static void __exit mistakes_exit(void)
{
}
module_exit(mistakes_exit);

MODULE_DESCRIPTION("A careless driver, for kpool's tests");
MODULE_LICENSE("GPL");
