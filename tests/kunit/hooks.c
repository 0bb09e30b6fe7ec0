// SPDX-License-Identifier: GPL-2.0
/* A pool's callbacks, and each worker's private context. */

#include "fixture.h"

/* What the hooks saw, and what they are to do. */
struct journal {
	struct kunit *test;
	char text[32];
	atomic_t length;
	struct task_struct *thread;
	struct kpool_task *task;
	int result;
	enum kpool_policy verdict;
	/* reject and worker_exit wait while it is held. */
	struct probe *pause;
	atomic_t failures_left, starts, exits;
};

static void note(struct kpool *pool, char event)
{
	struct journal *journal = kpool_data(pool);
	unsigned int at = atomic_fetch_inc(&journal->length);

	might_sleep();
	if (at < sizeof(journal->text) - 1)
		journal->text[at] = event;
}

static void pause_in_hook(struct journal *journal)
{
	struct probe *pause = journal->pause;

	pause->runs++;
	wait_event(pause->gate, !READ_ONCE(pause->held));
}

static void before_execute(struct kpool *pool, struct kpool_task *task)
{
	struct journal *journal = kpool_data(pool);

	note(pool, 'b');
	journal->thread = current;
	journal->task = task;
}

static void after_execute(struct kpool *pool, struct kpool_task *task, int result)
{
	struct journal *journal = kpool_data(pool);

	note(pool, 'a');
	KUNIT_EXPECT_FALSE(journal->test, kpool_interrupted() || signal_pending(current));
	journal->task = task;
	journal->result = result;
}

static void terminated(struct kpool *pool)
{
	struct journal *journal = kpool_data(pool);

	note(pool, 't');
	KUNIT_EXPECT_EQ(journal->test, kpool_await_termination(pool, GUARD), -EDEADLK);
}

static enum kpool_policy reject(struct kpool *pool, struct kpool_task *task)
{
	struct journal *journal = kpool_data(pool);

	note(pool, 'j');
	journal->task = task;
	pause_in_hook(journal);
	return journal->verdict;
}

static int worker_start(struct kpool *pool, void **context)
{
	struct journal *journal = kpool_data(pool);

	if (atomic_dec_if_positive(&journal->failures_left) >= 0) {
		note(pool, 'F');
		return -ENODEV;
	}
	note(pool, 's');
	atomic_inc(&journal->starts);
	*context = current;
	return 0;
}

static void worker_exit(struct kpool *pool, void *context)
{
	struct journal *journal = kpool_data(pool);

	KUNIT_EXPECT_PTR_EQ(journal->test, context, current);
	note(pool, 'e');
	pause_in_hook(journal);
	/* Nothing has yet told this thread to stop, so it can still sleep. */
	KUNIT_EXPECT_FALSE(journal->test, signal_pending(current));
	atomic_inc(&journal->exits);
}

static const struct kpool_hooks hooks = {
	.before_execute = before_execute,
	.after_execute = after_execute,
	.terminated = terminated,
	.reject = reject,
	.worker_start = worker_start,
	.worker_exit = worker_exit,
};

static struct journal *new_journal(struct kunit *test)
{
	struct journal *journal = kunit_kzalloc(test, sizeof(*journal), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, journal);
	journal->test = test;
	journal->pause = new_probe(test, NULL);
	return journal;
}

#define HOOKED_POOL(journal, core, max, queue, ...) \
	POOL((journal)->test, core, max, queue, .hooks = &hooks, .data = (journal), __VA_ARGS__)

static int note_run(struct probe *probe)
{
	note(probe->pool, 'r');
	return -EIO;
}

static int note_done(struct probe *probe)
{
	note(probe->pool, 'd');
	return 0;
}

static struct probe *noting(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = acting(test, pool, note_run, NULL);

	probe->after = note_done;
	return probe;
}

static void hooks_come_in_order_around_a_task_and_a_worker(struct kunit *test)
{
	struct journal *journal = new_journal(test);
	struct probe *probe = noting(test, HOOKED_POOL(journal, 1, 1, 0));

	outcome_of(probe);
	KUNIT_EXPECT_PTR_EQ(test, journal->thread, probe->thread);
	KUNIT_EXPECT_PTR_EQ(test, journal->task, &probe->task);
	KUNIT_EXPECT_EQ(test, journal->result, -EIO);
	outcome_of(probe);
	destroy_pool(test, probe->pool);
	KUNIT_EXPECT_STREQ(test, journal->text, "sbradbradet");
}

static void a_task_in_its_submitter_gets_hooks_and_a_dropped_one_does_not(struct kunit *test)
{
	struct journal *journal = new_journal(test);
	struct kpool *pool = HOOKED_POOL(journal, 1, 1, 0);

	running(test, pool);
	journal->verdict = KPOOL_CALLER_RUNS;
	start(noting(test, pool));
	KUNIT_EXPECT_PTR_EQ(test, journal->thread, current);
	journal->verdict = KPOOL_DISCARD;
	start(noting(test, pool));
	KUNIT_EXPECT_STREQ(test, journal->text, "sbjbradjd");
}

static void after_execute_sees_the_result_of_an_interrupt_but_no_signal(struct kunit *test)
{
	struct journal *journal = new_journal(test);
	struct probe *probe = running(test, HOOKED_POOL(journal, 1, 1, 0));

	kpool_interrupt(probe->pool, &probe->task);
	KUNIT_ASSERT_EQ(test, do_wait(probe), 0);
	KUNIT_EXPECT_EQ(test, journal->result, -EINTR);
}

static void hooks_are_copied(struct kunit *test)
{
	struct journal *journal = new_journal(test);
	struct kpool_hooks mine = { .before_execute = before_execute };
	struct kpool *pool = POOL(test, 1, 1, 0, .hooks = &mine, .data = journal);

	mine = hooks;
	finish(submitted(test, pool));
	KUNIT_EXPECT_STREQ(test, journal->text, "b");
}

static void reject_picks_the_policy_task_by_task(struct kunit *test)
{
	struct journal *journal = new_journal(test);
	struct kpool *pool = HOOKED_POOL(journal, 1, 1, 1, .policy = KPOOL_DISCARD);
	struct probe *first = running(test, pool), *head = submitted(test, pool);
	struct probe *extra = new_probe(test, pool);
	struct call *call;

	journal->verdict = KPOOL_ABORT;
	KUNIT_EXPECT_EQ(test, do_execute(extra), -EAGAIN);
	KUNIT_EXPECT_PTR_EQ(test, journal->task, &extra->task);
	journal->verdict = KPOOL_BLOCK + 1;
	KUNIT_EXPECT_EQ(test, do_execute(extra), -EAGAIN);
	journal->verdict = KPOOL_DISCARD_OLDEST;
	start(extra);
	EXPECT_DROPPED(head, -ENOBUFS);

	journal->verdict = KPOOL_BLOCK;
	call = blocked_call(do_execute, new_probe(test, pool));
	finish(first);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
}

static void reject_is_asked_only_when_full(struct kunit *test)
{
	struct journal *journal = new_journal(test);
	struct kpool *pool = HOOKED_POOL(journal, 1, 1, 1);
	struct probe *extra = new_probe(test, pool);

	running(test, pool);
	KUNIT_EXPECT_EQ(test, do_execute(submitted(test, pool)), -EBUSY);
	KUNIT_EXPECT_EQ(test, kpool_execute_atomic(pool, &extra->task), -EAGAIN);
	KUNIT_EXPECT_EQ(test, kpool_execute_timeout(pool, &extra->task, 0), -ETIMEDOUT);
	kpool_shutdown(pool);
	KUNIT_EXPECT_EQ(test, do_execute(extra), -ESHUTDOWN);
	KUNIT_EXPECT_STREQ(test, journal->text, "sb");
}

static void room_that_appears_during_reject_is_used(struct kunit *test)
{
	struct journal *journal = new_journal(test);
	struct probe *first = running(test, HOOKED_POOL(journal, 1, 1, 0));
	struct call *call;

	journal->verdict = KPOOL_BLOCK;
	journal->pause->held = true;
	call = blocked_call(do_execute, new_probe(test, first->pool));
	finish(first);
	release(journal->pause);
	KUNIT_EXPECT_EQ(test, result_of(call), 0);
	finish(call->probe);
	EXPECT_RAN(call->probe, 0);
}

static void destroy_waits_for_reject(struct kunit *test)
{
	static const struct kpool_hooks only = { .reject = reject };
	struct journal *journal = new_journal(test);
	struct probe *first = running(test, POOL(test, 1, 1, 0, .hooks = &only, .data = journal));
	struct call *submit, *destroy;

	journal->verdict = KPOOL_CALLER_RUNS;
	journal->pause->held = true;
	submit = blocked_call(do_execute, new_probe(test, first->pool));
	finish(first);
	destroy = blocked_call(do_destroy, first);
	msleep(100);
	KUNIT_EXPECT_TRUE(test, still_blocked(destroy));
	release(journal->pause);
	KUNIT_EXPECT_EQ(test, result_of(submit), -ESHUTDOWN);
	result_of(destroy);
	EXPECT_UNTOUCHED(submit->probe);
}

static int has_own_context(struct probe *probe)
{
	void *context = kpool_worker_context(probe->target->pool);

	return context && context != current ? -EINVAL : !!context;
}

static void each_worker_has_its_own_context(struct kunit *test)
{
	struct journal *journal = new_journal(test);
	struct kpool *pool = HOOKED_POOL(journal, 0, 3, 0, .keep_alive_ms = 1);
	struct probe *probes[3];
	int i;

	for (i = 0; i < 3; i++) {
		forbid_spares(test, pool, i + 1);
		probes[i] = running(test, pool);
		probes[i]->body = has_own_context;
	}
	for (i = 0; i < 3; i++) {
		finish(probes[i]);
		EXPECT_RAN(probes[i], true);
	}
	AWAIT(test, atomic_read(&journal->exits) == 3);
	KUNIT_EXPECT_EQ(test, atomic_read(&journal->starts), 3);
}

static void nobody_else_gets_a_context(struct kunit *test)
{
	struct journal *journal = new_journal(test), *second = new_journal(test);
	struct kpool *pool = HOOKED_POOL(journal, 1, 1, 0);
	struct probe *nested = acting(test, pool, has_own_context, NULL);

	KUNIT_EXPECT_NULL(test, kpool_worker_context(pool));
	KUNIT_EXPECT_EQ(test, outcome_of(acting(test, HOOKED_POOL(second, 1, 1, 0), has_own_context,
						nested)), false);
	/* Run by the pool's own worker, whose outer task may be using the context. */
	journal->verdict = KPOOL_CALLER_RUNS;
	outcome_of(acting(test, pool, do_execute, nested));
	EXPECT_RAN(nested, false);
}

static void a_failing_worker_start_is_counted_and_retried_with_pauses(struct kunit *test)
{
	struct journal *journal = new_journal(test);
	struct probe *probe = noting(test, HOOKED_POOL(journal, 1, 1, 0));
	unsigned long before = jiffies;

	atomic_set(&journal->failures_left, 3);
	outcome_of(probe);
	KUNIT_EXPECT_GE(test, jiffies - before, 3);
	KUNIT_EXPECT_EQ(test, stats(probe->pool)->spawn_failures, 3);
	KUNIT_EXPECT_EQ(test, stats(probe->pool)->threads_created, 1);
	destroy_pool(test, probe->pool);
	KUNIT_EXPECT_STREQ(test, journal->text, "FFFsbradet");
}

static void a_reclaim_pool_is_not_made_without_its_worker(struct kunit *test)
{
	struct journal *journal = new_journal(test);
	const struct kpool_config config = KPOOL_ORDERED(0, .flags = KPOOL_MEM_RECLAIM,
							 .hooks = &hooks, .data = journal);

	atomic_set(&journal->failures_left, INT_MAX);
	KUNIT_EXPECT_EQ(test, PTR_ERR(kpool_create(&config, "ku0")), -ENODEV);
	KUNIT_EXPECT_EQ(test, strspn(journal->text, "F"), strlen(journal->text));

	/* The name is free again. */
	atomic_set(&journal->failures_left, 0);
	new_pool(test, &config);
	KUNIT_EXPECT_EQ(test, atomic_read(&journal->starts), 1);
}

static void termination_waits_for_worker_exit(struct kunit *test)
{
	struct journal *journal = new_journal(test);
	struct probe *probe = submitted(test, HOOKED_POOL(journal, 1, 1, 0));

	journal->pause->held = true;
	kpool_shutdown(probe->pool);
	AWAIT(test, journal->pause->runs);
	linger();
	EXPECT_COUNTS(test, probe->pool, 0, 0, 0);
	KUNIT_EXPECT_EQ(test, stats(probe->pool)->state, KPOOL_SHUTDOWN);
	release(journal->pause);
	KUNIT_EXPECT_EQ(test, do_await_termination(probe), 0);
	KUNIT_EXPECT_STREQ(test, journal->text, "sbaet");
}

static void a_slow_worker_exit_holds_up_no_new_task_below_max(struct kunit *test)
{
	struct journal *journal = new_journal(test);
	struct kpool *pool = HOOKED_POOL(journal, 0, 2, 0, .keep_alive_ms = 1);

	journal->pause->held = true;
	forbid_spares(test, pool, 1);
	finish(submitted(test, pool));
	AWAIT(test, journal->pause->runs);
	resize(test, pool, 0, 2);
	KUNIT_EXPECT_EQ(test, outcome_of(new_probe(test, pool)), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(hooks_come_in_order_around_a_task_and_a_worker),
	KUNIT_CASE(a_task_in_its_submitter_gets_hooks_and_a_dropped_one_does_not),
	KUNIT_CASE(after_execute_sees_the_result_of_an_interrupt_but_no_signal),
	KUNIT_CASE(hooks_are_copied),
	KUNIT_CASE(reject_picks_the_policy_task_by_task),
	KUNIT_CASE(reject_is_asked_only_when_full),
	KUNIT_CASE(room_that_appears_during_reject_is_used),
	KUNIT_CASE(destroy_waits_for_reject),
	KUNIT_CASE(each_worker_has_its_own_context),
	KUNIT_CASE(nobody_else_gets_a_context),
	KUNIT_CASE(a_failing_worker_start_is_counted_and_retried_with_pauses),
	KUNIT_CASE(a_reclaim_pool_is_not_made_without_its_worker),
	KUNIT_CASE(termination_waits_for_worker_exit),
	KUNIT_CASE(a_slow_worker_exit_holds_up_no_new_task_below_max),
	{}
};

SUITE(hooks, cases);
