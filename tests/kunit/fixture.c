// SPDX-License-Identifier: GPL-2.0
#include <kunit/test-bug.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/kthread.h>
#include <linux/module.h>

#include "fixture.h"

#define MAX_POOLS	16

unsigned int guard_seconds = 20;
module_param(guard_seconds, uint, 0);
MODULE_PARM_DESC(guard_seconds, "How long a test waits for what must happen");

struct fixture {
	struct kpool *pools[MAX_POOLS];
	unsigned int nr_pools;
	struct list_head probes;
	struct list_head calls;
	atomic_t order;
	bool over;
	bool local;
	bool roaming;			/* the test changes its CPU after each start() */
	const struct cpumask *call_cpus;
};

bool keep_waiting(unsigned long since)
{
	if (jiffies - since > GUARD)
		return false;
	usleep_range(200, 400);
	return true;
}

void never_happened(struct kunit *test, const char *what, const char *file, int line)
{
	KUNIT_FAIL_AND_ABORT(test, "%s:%d: never happened: %s", file, line, what);
	unreachable();
}

bool test_is_over(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	return READ_ONCE(fixture->over);
}

unsigned int kind_of_pools(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	return fixture->local ? KPOOL_LOCAL : 0;
}

void stay_on_cpu(struct kunit *test, int cpu)
{
	struct fixture *fixture = test->priv;

	fixture->roaming = false;
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(cpu)), 0);
}

void use_one_queue(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	int cpu = cpumask_last(cpu_online_mask);

	if (!fixture->local)
		return;
	stay_on_cpu(test, cpu);
	fixture->call_cpus = cpumask_of(cpu);
}

static void roam(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	unsigned int cpu = cpumask_next(raw_smp_processor_id(), cpu_online_mask);

	if (fixture->roaming && kunit_get_current_test())
		set_cpus_allowed_ptr(current, cpumask_of(cpu < nr_cpu_ids ? cpu : 0));
}

struct kpool *new_pool(struct kunit *test, const struct kpool_config *config)
{
	struct fixture *fixture = test->priv;
	struct kpool_config copy = *config;
	struct kpool *pool;

	KUNIT_ASSERT_LT(test, fixture->nr_pools, MAX_POOLS);
	copy.keep_alive_ms = copy.keep_alive_ms ?: HOUR_MS;
	copy.flags |= kind_of_pools(test);
	pool = kpool_create(&copy, "ku%u", fixture->nr_pools);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pool);
	fixture->pools[fixture->nr_pools++] = pool;
	return pool;
}

void forget_pool(struct kunit *test, struct kpool *pool)
{
	struct fixture *fixture = test->priv;
	unsigned int i;

	for (i = 0; i < MAX_POOLS; i++)
		cmpxchg(&fixture->pools[i], pool, NULL);
}

void destroy_pool(struct kunit *test, struct kpool *pool)
{
	forget_pool(test, pool);
	kpool_destroy(pool);
}

void resize(struct kunit *test, struct kpool *pool, unsigned int core, unsigned int max)
{
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_CORE_SIZE | KPOOL_SET_MAX_SIZE,
				     .core_size = core, .max_size = max), 0);
}

void forbid_spares(struct kunit *test, struct kpool *pool, unsigned int threads)
{
	KUNIT_ASSERT_EQ(test, RETUNE(pool, KPOOL_SET_MAX_SIZE, .max_size = threads), 0);
}

const struct kpool_stats *stats(struct kpool *pool)
{
	struct kunit *test = kunit_get_current_test();
	static struct kpool_stats s;

	kpool_get_stats(pool, &s);
	KUNIT_EXPECT_EQ(test, s.submitted, s.rejected + s.caller_ran + s.discarded + s.cancelled +
					   s.completed + s.active + s.queued);
	KUNIT_EXPECT_LE(test, s.active, s.pool_size);
	KUNIT_EXPECT_EQ(test, s.idle, s.pool_size - s.active);
	return &s;
}

void expect_counts(struct kunit *test, struct kpool *pool, unsigned int size, unsigned int active,
		   unsigned int queued, const char *file, int line)
{
	const struct kpool_stats *s = stats(pool);

	if (s->pool_size != size || s->active != active || s->queued != queued)
		KUNIT_FAIL(test, "%s:%d: size/active/queued are %u/%u/%u, not %u/%u/%u", file, line,
			   s->pool_size, s->active, s->queued, size, active, queued);
}

static unsigned int count_threads(struct kpool *pool, bool idle)
{
	struct task_struct *thread;
	char prefix[TASK_COMM_LEN];
	unsigned int count = 0;

	scnprintf(prefix, sizeof(prefix), "kpool/%s:", kpool_name(pool));
	rcu_read_lock();
	for_each_process(thread)
		count += strstarts(thread->comm, prefix) && !(thread->flags & PF_EXITING) &&
			 (!idle || task_state_to_char(thread) == 'I');
	rcu_read_unlock();
	return count;
}

unsigned int threads(struct kpool *pool)
{
	return count_threads(pool, false);
}

unsigned int idle_threads(struct kpool *pool)
{
	return count_threads(pool, true);
}

/* On recent kernels, a kernel thread must ask to see the files that programs do. */
struct file *open_file_of(const char *pool, const char *name, int flags)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/class/kpool/%s/%s", pool, name);
#ifdef scoped_with_init_fs
	scoped_with_init_fs()
#endif
		return filp_open(path, flags, 0);
}

int write_setting(struct kpool *pool, const char *name, const char *value)
{
	struct file *file = open_file_of(kpool_name(pool), name, O_WRONLY);
	loff_t pos = 0;
	ssize_t written;

	if (IS_ERR(file))
		return PTR_ERR(file);
	written = kernel_write(file, value, strlen(value), &pos);
	__fput_sync(file);
	return min_t(ssize_t, written, 0);
}

static int next_in_order(struct probe *probe)
{
	struct fixture *fixture = probe->test->priv;

	return atomic_inc_return(&fixture->order);
}

/* Runs and dones of one task never overlap, and all may sleep. */
static void enter(struct probe *probe)
{
	might_sleep();
	if (atomic_inc_return(&probe->inside) != 1)
		KUNIT_FAIL(probe->test, "a task is on two threads at once");
}

static int hold(struct probe *probe)
{
	if (!wait_event_killable(probe->gate, !READ_ONCE(probe->held)))
		return 0;
	WRITE_ONCE(probe->interrupted, kpool_interrupted());
	if (!probe->stubborn)
		return -EINTR;
	wait_event(probe->gate, !READ_ONCE(probe->held));
	return 0;
}

static int probe_run(struct kpool_task *task)
{
	struct probe *probe = container_of(task, struct probe, task);
	int result;

	enter(probe);
	probe->thread = current;
	probe->began = ktime_get();
	probe->run_order = next_in_order(probe);
	smp_store_release(&probe->runs, probe->runs + 1);	/* pairs with AWAIT() */
	result = hold(probe) ?: probe->body ? probe->body(probe) : probe->result;
	atomic_dec(&probe->inside);
	return result;
}

static void probe_done(struct kpool_task *task, int result)
{
	struct probe *probe = container_of(task, struct probe, task);

	enter(probe);
	probe->outcome = result;
	probe->done_order = next_in_order(probe);
	smp_store_release(&probe->dones, probe->dones + 1);	/* pairs with AWAIT() */
	wait_event(probe->gate, !READ_ONCE(probe->held_in_done));
	if (probe->after)
		probe->after_result = probe->after(probe);
	atomic_dec(&probe->inside);
}

struct probe *new_probe(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = kunit_kzalloc(test, sizeof(*probe), GFP_KERNEL);
	struct fixture *fixture = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, probe);
	kpool_task_init(&probe->task, probe_run, probe_done);
	init_waitqueue_head(&probe->gate);
	probe->test = test;
	probe->pool = pool;
	probe->target = probe;
	probe->timeout = GUARD;
	probe->outcome = NO_OUTCOME;
	probe->after_result = NO_OUTCOME;
	list_add_tail(&probe->node, &fixture->probes);
	return probe;
}

struct probe *held_probe(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = new_probe(test, pool);

	probe->held = true;
	return probe;
}

struct probe *submitted(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = new_probe(test, pool);

	start(probe);
	return probe;
}

struct probe *submitted_held(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = held_probe(test, pool);

	start(probe);
	return probe;
}

struct probe *running(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = submitted_held(test, pool);

	AWAIT(test, probe->runs);
	return probe;
}

struct probe *acting(struct kunit *test, struct kpool *pool, action_t body, struct probe *target)
{
	struct probe *probe = new_probe(test, pool);

	probe->body = body;
	probe->target = target ?: probe;
	return probe;
}

struct probe *new_future(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = new_probe(test, pool);

	kpool_future_init(&probe->future, probe_run);
	return probe;
}

void start(struct probe *probe)
{
	KUNIT_ASSERT_EQ(probe->test, kpool_execute(probe->pool, &probe->task), 0);
	roam(probe->test);
}

void release(struct probe *probe)
{
	WRITE_ONCE(probe->held, false);
	wake_up_all(&probe->gate);
}

/* A wait that ends only by its timeout has lost a wake-up, even if it then succeeds. */
static int in_time(unsigned long since, int result)
{
	return !result && jiffies - since >= GUARD ? -ETIME : result;
}

void finish(struct probe *probe)
{
	unsigned long since = jiffies;

	WRITE_ONCE(probe->held_in_done, false);
	release(probe);
	KUNIT_ASSERT_EQ(probe->test,
			in_time(since, kpool_wait(probe->pool, &probe->task, GUARD)), 0);
}

int outcome_of(struct probe *probe)
{
	start(probe);
	finish(probe);
	return probe->outcome;
}

void burst(struct kunit *test, struct kpool *pool, unsigned int count)
{
	struct probe **probes = kunit_kcalloc(test, count, sizeof(*probes), GFP_KERNEL);
	unsigned int i;

	KUNIT_ASSERT_NOT_NULL(test, probes);
	for (i = 0; i < count; i++)
		probes[i] = submitted_held(test, pool);
	for (i = 0; i < count; i++)
		AWAIT(test, probes[i]->runs);
	for (i = 0; i < count; i++)
		release(probes[i]);
	for (i = 0; i < count; i++)
		finish(probes[i]);
}

void expect_ended(struct probe *probe, int runs, int outcome, const char *file, int line)
{
	int dones = outcome != NO_OUTCOME;

	if (probe->runs != runs || probe->dones != dones || probe->outcome != outcome)
		KUNIT_FAIL(probe->test, "%s:%d: runs/dones/outcome are %d/%d/%d, not %d/%d/%d",
			   file, line, probe->runs, probe->dones, probe->outcome,
			   runs, dones, outcome);
}

static int call_main(void *data)
{
	struct call *call = data;

	allow_kernel_signal(SIGKILL);
	WRITE_ONCE(call->entered, true);
	call->result = call->action(call->probe);
	smp_store_release(&call->returned, true);	/* pairs with AWAIT() */
	return 0;
}

struct call *new_call(action_t action, struct probe *probe)
{
	struct kunit *test = probe->test;
	struct call *call = kunit_kzalloc(test, sizeof(*call), GFP_KERNEL);
	struct fixture *fixture = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, call);
	call->action = action;
	call->probe = probe;
	call->thread = kthread_create(call_main, call, "kpool-kunit");
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, call->thread);
	get_task_struct(call->thread);
	if (fixture->call_cpus)
		kthread_bind(call->thread, cpumask_first(fixture->call_cpus));
	list_add_tail(&call->node, &fixture->calls);
	wake_up_process(call->thread);
	AWAIT(test, call->entered);
	return call;
}

struct call *blocked_call(action_t action, struct probe *probe)
{
	struct call *call = new_call(action, probe);

	AWAIT(probe->test, call->returned || (READ_ONCE(call->thread->__state) & TASK_NORMAL));
	KUNIT_ASSERT_FALSE_MSG(probe->test, READ_ONCE(call->returned), "%ps did not wait: %d",
			       action, call->result);
	return call;
}

bool still_blocked(struct call *call)
{
	linger();
	return !READ_ONCE(call->returned);
}

int result_of(struct call *call)
{
	AWAIT(call->probe->test, call->returned);
	return call->result;
}

int result_when_killed(struct call *call)
{
	send_sig(SIGKILL, call->thread, 1);
	return result_of(call);
}

int do_execute(struct probe *probe)
{
	return kpool_execute(probe->target->pool, &probe->target->task);
}

int do_execute_timeout(struct probe *probe)
{
	return kpool_execute_timeout(probe->target->pool, &probe->target->task, probe->timeout);
}

int do_cancel_sync(struct probe *probe)
{
	return kpool_cancel_sync(probe->target->pool, &probe->target->task);
}

int do_wait(struct probe *probe)
{
	unsigned long since = jiffies;

	return in_time(since,
		       kpool_wait(probe->target->pool, &probe->target->task, probe->timeout));
}

int do_flush(struct probe *probe)
{
	return kpool_flush(probe->target->pool);
}

int do_drain(struct probe *probe)
{
	return kpool_drain(probe->target->pool);
}

int do_await_termination(struct probe *probe)
{
	unsigned long since = jiffies;

	return in_time(since, kpool_await_termination(probe->target->pool, probe->timeout));
}

int do_shutdown_now(struct probe *probe)
{
	return kpool_shutdown_now(probe->target->pool);
}

int do_destroy(struct probe *probe)
{
	destroy_pool(probe->test, probe->target->pool);
	return 0;
}

int do_get(struct probe *probe)
{
	unsigned long since = jiffies;
	int result;

	return in_time(since,
		       kpool_future_get(&probe->target->future, probe->timeout, &result)) ?: result;
}

int fixture_init(struct kunit *test)
{
	struct fixture *fixture = kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);

	if (!fixture)
		return -ENOMEM;
	INIT_LIST_HEAD(&fixture->probes);
	INIT_LIST_HEAD(&fixture->calls);
	test->priv = fixture;
	return 0;
}

int local_fixture_init(struct kunit *test)
{
	int err = fixture_init(test);
	struct fixture *fixture = test->priv;

	if (err)
		return err;
	fixture->local = true;
	fixture->roaming = true;
	return 0;
}

/* This comes before KUnit frees the test's memory, which tasks may still be using. */
void fixture_exit(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct probe *probe;
	struct call *call;
	unsigned int i;

	if (!fixture)
		return;
	WRITE_ONCE(fixture->over, true);
	list_for_each_entry(probe, &fixture->probes, node) {
		WRITE_ONCE(probe->held_in_done, false);
		release(probe);
	}
	for (i = 0; i < fixture->nr_pools; i++) {
		if (fixture->pools[i])
			kpool_shutdown_now(fixture->pools[i]);
	}
	list_for_each_entry(call, &fixture->calls, node) {
		kthread_stop(call->thread);
		put_task_struct(call->thread);
	}
	for (i = 0; i < fixture->nr_pools; i++) {
		if (!fixture->pools[i])
			continue;
		KUNIT_EXPECT_EQ(test, kpool_await_termination(fixture->pools[i], GUARD), 0);
		EXPECT_COUNTS(test, fixture->pools[i], 0, 0, 0);
		kpool_destroy(fixture->pools[i]);
	}
}

/* KUnit looks at a module's suites only after this. */
static int __init copy_cases(void)
{
	int i, j;

	for (i = 0; i < THIS_MODULE->num_kunit_suites; i++) {
		struct kunit_suite *suite = THIS_MODULE->kunit_suites[i];
		const struct kunit_case *originals;

		if (suite->init != local_fixture_init)
			continue;
		originals = container_of(suite, struct local_suite, suite)->originals;
		for (j = 0; originals[j].run_case; j++)
			suite->test_cases[j] = originals[j];
	}
	return 0;
}
module_init(copy_cases);

/* A module that has an init can be unloaded only if it has an exit too. */
static void __exit leave(void)
{
}
module_exit(leave);

MODULE_DESCRIPTION("KUnit tests of kpool's driver API");
MODULE_LICENSE("GPL");
