// SPDX-License-Identifier: GPL-2.0
/* A local pool's queues, thieves and spares, while a real-time thread has one of its CPUs. */

#include "taken.h"

static void expect_served_from_another(struct kunit *test, s64 trickle_ms)
{
	struct kpool *pool = POOL(test, 4, 4, 0, .rt_priority = 1);
	struct probe *drop = new_probe(test, pool), *probe = new_probe(test, pool);
	struct call *spinner;
	ktime_t began;

	burst(test, pool, 4);
	AWAIT(test, idle_threads(pool) == 4);
	spinner = take_cpu(test, 50);
	for (began = ktime_get(); ms_since(began) < trickle_ms; usleep_range(1000, 2000)) {
		KUNIT_ASSERT_EQ(test, kpool_execute(pool, &drop->task), 0);
		KUNIT_ASSERT_EQ(test, kpool_wait(pool, &drop->task, GUARD), 0);
	}
	KUNIT_ASSERT_EQ(test, kpool_execute_on(pool, TAKEN_CPU, &probe->task), 0);
	AWAIT(test, probe->dones);
	KUNIT_EXPECT_NE(test, task_cpu(probe->thread), TAKEN_CPU);
	give_cpu_back(spinner);
}

static void the_queue_of_a_taken_cpu_is_served_from_another(struct kunit *test)
{
	expect_served_from_another(test, 0);
}

/* By then the pool looks only seldom. */
static void so_it_is_after_a_trickle(struct kunit *test)
{
	expect_served_from_another(test, 100);
}

static struct probe *sent_to(struct probe *probe, int cpu)
{
	KUNIT_ASSERT_EQ(probe->test, kpool_execute_on(probe->pool, cpu, &probe->task), 0);
	return probe;
}

static bool runs_on_free_cpu(struct probe *probe)
{
	finish(sent_to(probe, FREE_CPU));
	AWAIT(probe->test, idle_threads(probe->pool) == 2);
	return task_cpu(probe->thread) == FREE_CPU;
}

/* With a worker asleep on each of the two CPUs. */
static struct kpool *pool_on_both(struct kunit *test)
{
	static struct cpumask both;
	struct probe *probe;

	cpumask_or(&both, cpumask_of(TAKEN_CPU), cpumask_of(FREE_CPU));
	probe = new_probe(test, POOL(test, 2, 2, 0, .rt_priority = 1, .cpumask = &both));
	AWAIT(test, runs_on_free_cpu(probe));
	return probe->pool;
}

/* The free CPU's queue calls for the other's worker, but then does without, after @ms. */
static struct call *strand_a_thief(struct kunit *test, struct kpool *pool, unsigned int ms)
{
	struct call *spinner = take_cpu(test, 50);
	struct probe *busy = sent_to(held_probe(test, pool), FREE_CPU), *next;

	AWAIT(test, busy->runs);
	next = sent_to(new_probe(test, pool), FREE_CPU);
	AWAIT(test, !idle_threads(pool));
	fsleep(ms * USEC_PER_MSEC);
	finish(busy);
	finish(next);
	AWAIT(test, idle_threads(pool) == 1);
	return spinner;
}

static void a_thief_that_came_late_does_not_put_a_queue_out_of_use(struct kunit *test)
{
	struct probe *probe = new_probe(test, pool_on_both(test));

	give_cpu_back(strand_a_thief(test, probe->pool, 100));
	AWAIT(test, idle_threads(probe->pool) == 2);
	AWAIT(test, runs_on_free_cpu(probe));
}

/* Two are a backlog, for which the queue keeps asking for help. */
static void expect_two_to_run(struct kunit *test, struct kpool *pool, int cpu)
{
	struct probe *first = sent_to(new_probe(test, pool), cpu);
	struct probe *second = sent_to(new_probe(test, pool), cpu);

	AWAIT(test, first->dones && second->dones);
}

static void a_backlog_does_not_wait_for_a_thief_that_gets_no_cpu(struct kunit *test)
{
	struct kpool *pool = pool_on_both(test);
	struct call *spinner = strand_a_thief(test, pool, 0);

	expect_two_to_run(test, pool, FREE_CPU);
	give_cpu_back(spinner);
}

static void expect_a_spare_to_serve(struct kunit *test, int cpu)
{
	struct kpool *pool = pool_on_both(test);
	struct call *spinner = take_cpu(test, 50);
	struct probe *busy = sent_to(held_probe(test, pool), FREE_CPU), *next;

	AWAIT(test, busy->runs);
	resize(test, pool, 2, 3);
	next = sent_to(new_probe(test, pool), cpu);
	AWAIT(test, next->dones);
	give_cpu_back(spinner);
}

static void a_spare_comes_in_place_of_a_thief_that_gets_no_cpu(struct kunit *test)
{
	expect_a_spare_to_serve(test, FREE_CPU);
}

static void a_spare_keeps_off_the_cpu_that_is_taken(struct kunit *test)
{
	expect_a_spare_to_serve(test, TAKEN_CPU);
}

static int hog_free_cpu(struct probe *probe)
{
	int err = set_cpus_allowed_ptr(current, cpumask_of(FREE_CPU));

	WRITE_ONCE(probe->runs, 1);
	while (!err && READ_ONCE(probe->held))
		cond_resched();
	return err;
}

static void the_backlog_of_a_taken_cpu_is_served_even_from_a_busy_one(struct kunit *test)
{
	struct kpool *pool = pool_on_both(test);
	struct call *spinner = take_cpu(test, 50), *hog = new_call(hog_free_cpu, held_probe(test, NULL));

	AWAIT(test, hog->probe->runs);
	expect_two_to_run(test, pool, TAKEN_CPU);
	give_cpu_back(hog);
	give_cpu_back(spinner);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_queue_of_a_taken_cpu_is_served_from_another),
	KUNIT_CASE(so_it_is_after_a_trickle),
	KUNIT_CASE(the_backlog_of_a_taken_cpu_is_served_even_from_a_busy_one),
	KUNIT_CASE(a_spare_comes_in_place_of_a_thief_that_gets_no_cpu),
	KUNIT_CASE(a_spare_keeps_off_the_cpu_that_is_taken),
	KUNIT_CASE(a_backlog_does_not_wait_for_a_thief_that_gets_no_cpu),
	KUNIT_CASE(a_thief_that_came_late_does_not_put_a_queue_out_of_use),
	{}
};

LOCAL_SUITE(cpus_thieves, cases);
