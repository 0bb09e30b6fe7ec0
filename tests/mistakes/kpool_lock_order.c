// SPDX-License-Identifier: GPL-2.0
/*
 * Makes each call of the API under a lock of its own, on a pool whose task has taken other
 * locks and ended. Nothing is reported, so lockdep stays on. But its graph must now lead from
 * the caller's lock to the task's, just if the call may wait: that way would close a circle if
 * the two were the same lock. Otherwise this module names the call and fails to load.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kpool.h>
#include <linux/module.h>
#include <linux/sched.h>

static bool same_lock;
module_param(same_lock, bool, 0);
MODULE_PARM_DESC(same_lock, "Hold the lock that the task takes, which lockdep reports");

static struct mutex in_run, in_done;

struct scene {
	struct kpool *pool;
	struct kpool_delayed_task delayed;
	struct kpool_future future, *futures[1];
	struct kpool_task member, other;
	struct kpool_group group;
	struct lock_class_key key;
	struct mutex held;	/* across the call */
};

static int run(struct kpool_task *task)
{
	mutex_lock(&in_run);
	mutex_unlock(&in_run);
	return 0;
}

static void done(struct kpool_task *task, int result)
{
	mutex_lock(&in_done);
	mutex_unlock(&in_done);
}

static int take_no_lock(struct kpool_task *task)
{
	return 0;
}

#define TASK	(&s->delayed.task)
#define FOREVER	MAX_SCHEDULE_TIMEOUT

static struct scene scenes[64];
static int error;

static int run_tasks(struct scene *s)
{
	kpool_task_init(TASK, run, done);
	kpool_task_init(&s->member, run, done);
	kpool_task_init(&s->other, take_no_lock, NULL);
	kpool_future_init(&s->future, run);
	kpool_group_init(&s->group, s->pool, KPOOL_GROUP_COLLECT);
	s->futures[0] = &s->future;
	return kpool_schedule(s->pool, &s->delayed, 0) ?: kpool_execute(s->pool, &s->other) ?:
	       kpool_submit(s->pool, &s->future) ?: kpool_group_execute(&s->group, &s->member) ?:
	       kpool_flush(s->pool);
}

/* Returns the next scene with its lock held; or NULL, and sets @error. */
static struct scene *begin(const char *lock_name, unsigned int workers, unsigned int flags)
{
	const struct kpool_config config = KPOOL_FIXED(workers, 8, .flags = flags);
	struct kpool *pool = kpool_create(&config, "lock-order");
	static struct scene *s = scenes;

	if (IS_ERR(pool)) {
		error = PTR_ERR(pool);
		return NULL;
	}
	s->pool = pool;
	error = run_tasks(s) ?: error;
	__mutex_init(&s->held, lock_name, &s->key);
	mutex_lock(same_lock ? &in_run : &s->held);
	return s++;
}

#ifdef CONFIG_LOCKDEP
/* The ways that matter are short: through the task's function, its pool, or its group. */
static bool leads_to(struct lock_class *from, struct lock_class *to, int steps)
{
	struct lock_list *before;

	if (from == to || !steps)
		return from == to;
	list_for_each_entry_rcu(before, &to->locks_before, entry)
		if (leads_to(from, before->class, steps - 1))
			return true;
	return false;
}

static bool depends_on(struct mutex *held, struct mutex *taken)
{
	guard(rcu)();
	return debug_locks && leads_to(held->dep_map.class_cache[0], taken->dep_map.class_cache[0], 3);
}
#else
static bool depends_on(struct mutex *held, struct mutex *taken)
{
	return false;
}
#endif

static void end(struct scene *s, const char *lock_name, bool waits)
{
	int result;

	mutex_unlock(same_lock ? &in_run : &s->held);
	kpool_group_next(&s->group, 0, &result);
	if (depends_on(&s->held, &in_run) == waits && depends_on(&s->held, &in_done) == waits)
		return;
	pr_err("%s: lockdep %s\n", lock_name, waits ? "misses the wait" : "sees a wait");
	error = -EPROTO;
}

#define PLAY(lock_name, workers, waits, call) do {	\
	s = begin(lock_name, workers, flags);		\
	if (s) {					\
		call;					\
		end(s, lock_name, waits);		\
	}						\
} while (0)

/* A call on a pool of so many workers that may wait for run() and done(); and one that cannot. */
#define WAITS(name, workers, call)	PLAY("held-" name, workers, true, call)
#define NO_WAIT(name, workers, call)	PLAY("held-" name, workers, false, call)

static void make_calls(unsigned int flags)
{
	struct scene *s;
	int result;

	WAITS("wait", 2, kpool_wait(s->pool, TASK, FOREVER));
	WAITS("wait_briefly", 2, kpool_wait_killable(s->pool, TASK, 1));
	WAITS("wait_anywhere", 2, kpool_wait(NULL, TASK, FOREVER));
	WAITS("wait_behind", 1, kpool_wait(s->pool, &s->other, FOREVER));
	WAITS("cancel_sync", 2, kpool_cancel_sync(s->pool, TASK));
	WAITS("disable_sync", 2, kpool_disable_sync(s->pool, TASK));
	WAITS("flush_delayed", 2, kpool_flush_delayed(s->pool, &s->delayed));
	WAITS("get", 2, kpool_future_get(&s->future, FOREVER, NULL));
	WAITS("wait_all", 2, kpool_future_wait_all(s->futures, 1, FOREVER));
	WAITS("wait_any", 2, kpool_future_wait_any(s->futures, 1, FOREVER));
	WAITS("flush", 2, kpool_flush(s->pool));
	WAITS("flush_killable", 2, kpool_flush_killable(s->pool));
	WAITS("drain", 2, kpool_drain(s->pool));
	WAITS("await", 2, kpool_await_termination(s->pool, 1));
	WAITS("group_wait", 2, kpool_group_wait(&s->group, FOREVER, NULL));
	WAITS("group_next", 2, kpool_group_next(&s->group, FOREVER, &result));
	NO_WAIT("group_cancel", 2, kpool_group_cancel(&s->group, false));
	NO_WAIT("wait_beside", 2, kpool_wait(s->pool, &s->other, FOREVER));
	NO_WAIT("cancel_behind", 1, kpool_cancel_sync(s->pool, &s->other));
	NO_WAIT("look", 1, kpool_wait(s->pool, TASK, 0));
	NO_WAIT("peek", 1, kpool_future_get(&s->future, 0, NULL));
	NO_WAIT("cancel", 1, kpool_cancel(s->pool, TASK));
	NO_WAIT("disable", 1, kpool_disable(s->pool, TASK));
	NO_WAIT("execute", 1, kpool_execute(s->pool, &s->other));
}

static void destroy_pools(void)
{
	struct scene *s;

	for (s = scenes; s < scenes + ARRAY_SIZE(scenes) && s->pool; s++)
		kpool_destroy(s->pool);
}

static int __init lock_order_init(void)
{
	static struct lock_class_key keys[2];

	__mutex_init(&in_run, "taken-in-run", &keys[0]);
	__mutex_init(&in_done, "taken-in-done", &keys[1]);
	make_calls(0);
	make_calls(KPOOL_LOCAL);
	if (error)
		destroy_pools();
	return error;
}
module_init(lock_order_init);
module_exit(destroy_pools);

MODULE_DESCRIPTION("Waits under locks, for kpool's tests");
MODULE_LICENSE("GPL");
