// SPDX-License-Identifier: GPL-2.0
/* Whose a task is, and what happens when it is submitted again. */

#include <linux/slab.h>

#include "fixture.h"

static void done_gets_the_result_and_the_worker_goes_on(struct kunit *test)
{
	static const int results[] = { 0, 7, -EIO, INT_MAX, -1 };
	struct probe *probe = new_probe(test, POOL(test, 1, 1, 0));
	int i;

	for (i = 0; i < ARRAY_SIZE(results); i++) {
		probe->result = results[i];
		KUNIT_EXPECT_EQ(test, outcome_of(probe), results[i]);
	}
	KUNIT_EXPECT_EQ(test, probe->dones, 5);
	KUNIT_EXPECT_EQ(test, stats(probe->pool)->failed, 2);
	KUNIT_EXPECT_EQ(test, stats(probe->pool)->threads_created, 1);
}

static void done_comes_after_the_slot_is_free_and_counted(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);
	struct probe *probe = new_probe(test, pool);

	probe->after = do_execute;
	probe->target = held_probe(test, pool);
	probe->held_in_done = true;
	start(probe);
	AWAIT(test, probe->dones);
	EXPECT_COUNTS(test, pool, 1, 0, 0);
	KUNIT_EXPECT_EQ(test, stats(pool)->completed, 1);
	finish(probe);
	KUNIT_EXPECT_EQ(test, probe->after_result, 0);
}

struct throwaway {
	struct kpool_task task;
	atomic_t *freed;
};

static int free_in_run(struct kpool_task *task)
{
	struct throwaway *throwaway = container_of(task, struct throwaway, task);

	atomic_inc(throwaway->freed);
	kfree(throwaway);
	return 0;
}

static void free_in_done(struct kpool_task *task, int result)
{
	free_in_run(task);
}

static int do_nothing(struct kpool_task *task)
{
	return 0;
}

/* KASAN is the judge of whether the pool touches them afterwards. */
static void throw_away(struct kunit *test, enum kpool_policy policy, bool in_run)
{
	struct kpool *pool = POOL(test, 2, 2, 4, .policy = policy);
	atomic_t *freed = kunit_kzalloc(test, sizeof(*freed), GFP_KERNEL);
	int i;

	KUNIT_ASSERT_NOT_NULL(test, freed);
	for (i = 0; i < 100; i++) {
		struct throwaway *throwaway = kmalloc(sizeof(*throwaway), GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, throwaway);
		throwaway->freed = freed;
		kpool_task_init(&throwaway->task, in_run ? free_in_run : do_nothing,
				in_run ? NULL : free_in_done);
		KUNIT_ASSERT_EQ(test, kpool_execute(pool, &throwaway->task), 0);
	}
	if (!in_run)
		kpool_shutdown_now(pool);
	destroy_pool(test, pool);
	KUNIT_EXPECT_EQ(test, atomic_read(freed), 100);
}

static void a_task_without_done_may_free_itself_in_run(struct kunit *test)
{
	throw_away(test, KPOOL_BLOCK, true);
	throw_away(test, KPOOL_CALLER_RUNS, true);
}

static void a_task_may_free_itself_in_done_however_it_ends(struct kunit *test)
{
	throw_away(test, KPOOL_CALLER_RUNS, false);
	throw_away(test, KPOOL_DISCARD, false);
	throw_away(test, KPOOL_DISCARD_OLDEST, false);
}

static int scribble(struct probe *probe)
{
	memset(&probe->task, 0x5a, sizeof(probe->task));
	return 3;
}

static void the_task_is_not_read_or_written_once_it_runs(struct kunit *test)
{
	struct probe *probe = acting(test, POOL(test, 1, 1, 0), scribble, NULL);

	start(probe);
	KUNIT_ASSERT_EQ(test, do_flush(probe), 0);
	EXPECT_RAN(probe, 3);
	KUNIT_EXPECT_NULL(test, memchr_inv(&probe->task, 0x5a, sizeof(probe->task)));
}

static void a_task_that_has_not_begun_is_busy(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 4);
	struct probe *first = running(test, pool), *queued = submitted(test, pool);

	KUNIT_EXPECT_EQ(test, do_execute(queued), -EBUSY);
	KUNIT_EXPECT_EQ(test, kpool_execute_atomic(pool, &queued->task), -EBUSY);
	KUNIT_EXPECT_EQ(test, do_execute_timeout(queued), -EBUSY);
	KUNIT_EXPECT_EQ(test, stats(pool)->submitted, 2);
	finish(first);
	finish(queued);
	EXPECT_RAN(queued, 0);
}

static void a_running_task_waits_for_itself_although_workers_are_free(struct kunit *test)
{
	struct kpool *pool = POOL(test, 3, 3, 0);
	struct probe *probe;

	kpool_prestart(pool, 3);
	probe = running(test, pool);
	probe->held_in_done = true;
	start(probe);
	KUNIT_EXPECT_EQ(test, do_execute(probe), -EBUSY);
	EXPECT_COUNTS(test, pool, 3, 1, 1);

	release(probe);
	AWAIT(test, probe->dones);
	linger();
	EXPECT_COUNTS(test, pool, 3, 0, 1);
	KUNIT_EXPECT_EQ(test, probe->runs, 1);
	finish(probe);
	KUNIT_EXPECT_EQ(test, probe->runs, 2);
	KUNIT_EXPECT_EQ(test, probe->dones, 2);
}

static int again_up_to_ten(struct probe *probe)
{
	return probe->runs < 10 ? do_execute(probe) : 0;
}

static void a_task_may_submit_itself_from_run_or_done(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0);
	struct probe *from_run = acting(test, pool, again_up_to_ten, NULL);
	struct probe *from_done = new_probe(test, pool);

	start(from_run);
	AWAIT(test, from_run->dones == 10);
	from_done->after = again_up_to_ten;
	start(from_done);
	AWAIT(test, from_done->dones == 10);
	KUNIT_EXPECT_EQ(test, stats(pool)->rejected, 0);
}

static void a_task_in_its_submitter_does_not_overlap_itself(struct kunit *test)
{
	struct kpool *pool = POOL(test, 1, 1, 0, .policy = KPOOL_CALLER_RUNS);
	struct probe *first = running(test, pool), *probe = held_probe(test, pool);

	blocked_call(do_execute, probe);
	start(probe);
	finish(first);
	EXPECT_COUNTS(test, pool, 1, 0, 1);
	finish(probe);
	KUNIT_EXPECT_EQ(test, probe->runs, 2);
	KUNIT_EXPECT_PTR_EQ(test, probe->thread, first->thread);
}

static void a_task_is_pending_on_one_pool_at_a_time(struct kunit *test)
{
	struct kpool *home = POOL(test, 1, 1, 1), *other = POOL(test, 1, 1, 1);
	struct probe *first = running(test, home), *probe = submitted(test, home);

	KUNIT_EXPECT_EQ(test, kpool_execute(other, &probe->task), -EXDEV);
	KUNIT_EXPECT_EQ(test, kpool_schedule(other, &probe->delayed, 0), -EXDEV);
	KUNIT_EXPECT_FALSE(test, kpool_cancel(other, &probe->task));
	KUNIT_EXPECT_EQ(test, stats(other)->rejected, 2);
	finish(first);
	finish(probe);
	EXPECT_RAN(probe, 0);

	probe->pool = other;
	KUNIT_EXPECT_EQ(test, outcome_of(probe), 0);
	KUNIT_EXPECT_EQ(test, stats(other)->completed, 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(done_gets_the_result_and_the_worker_goes_on),
	KUNIT_CASE(done_comes_after_the_slot_is_free_and_counted),
	KUNIT_CASE(a_task_without_done_may_free_itself_in_run),
	KUNIT_CASE(a_task_may_free_itself_in_done_however_it_ends),
	KUNIT_CASE(the_task_is_not_read_or_written_once_it_runs),
	KUNIT_CASE(a_task_that_has_not_begun_is_busy),
	KUNIT_CASE(a_running_task_waits_for_itself_although_workers_are_free),
	KUNIT_CASE(a_task_may_submit_itself_from_run_or_done),
	KUNIT_CASE(a_task_in_its_submitter_does_not_overlap_itself),
	KUNIT_CASE(a_task_is_pending_on_one_pool_at_a_time),
	{}
};

SUITE(ownership, cases);
