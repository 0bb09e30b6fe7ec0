// SPDX-License-Identifier: GPL-2.0
/* Which task begins next. In a local pool priorities hold within a queue, so these use one. */

#include "teams.h"

static enum kpool_priority priority_called(char letter)
{
	return letter == 'h' ? KPOOL_PRIORITY_HIGH :
	       letter == 'l' ? KPOOL_PRIORITY_LOW : KPOOL_PRIORITY_NORMAL;
}

/* One worker, and the task that it is at. */
static struct probe *busy_pool(struct kunit *test, unsigned int queue, enum kpool_policy policy)
{
	use_one_queue(test);
	return running(test, POOL(test, 1, 1, queue, .policy = policy));
}

static struct probe *queued_with(struct probe *busy, enum kpool_priority priority)
{
	struct probe *probe = new_probe(busy->test, busy->pool);

	kpool_task_set_priority(&probe->task, priority);
	start(probe);
	return probe;
}

/* Submit a task for each of @letters, call @end, and see that their dones came in @order. */
static void expect_order(struct probe *busy, const char *letters, action_t end, const char *order)
{
	struct probe *probes[10];
	int i;

	for (i = 0; letters[i]; i++)
		probes[i] = queued_with(busy, priority_called(letters[i]));
	end(busy);
	for (i = 0; order[i]; i++)
		KUNIT_EXPECT_EQ_MSG(busy->test, probes[order[i] - '0']->dones, 1, "%d of %s", i, order);
	for (i = 1; order[i]; i++)
		KUNIT_EXPECT_GT_MSG(busy->test, probes[order[i] - '0']->done_order,
				    probes[order[i - 1] - '0']->done_order, "%d of %s", i, order);
}

static int let_all_run(struct probe *busy)
{
	release(busy);
	return do_flush(busy);
}

static void higher_tasks_begin_first_and_equal_ones_in_order(struct kunit *test)
{
	expect_order(busy_pool(test, 9, KPOOL_ABORT), "lnhnlhhnl", let_all_run, "256137048");
}

static void a_stop_ends_them_in_the_same_order(struct kunit *test)
{
	expect_order(busy_pool(test, 9, KPOOL_ABORT), "lnhnlh", do_shutdown_now, "251304");
}

static void the_oldest_of_the_lowest_is_discarded(struct kunit *test)
{
	struct probe *busy = busy_pool(test, 4, KPOOL_DISCARD_OLDEST);

	expect_order(busy, "hnllnhh", let_all_run, "2310564");
	KUNIT_EXPECT_EQ(test, stats(busy->pool)->discarded, 3);
}

static void a_priority_gives_no_room_and_moves_no_queued_task(struct kunit *test)
{
	struct probe *busy = busy_pool(test, 2, KPOOL_ABORT), *extra = new_probe(test, busy->pool);
	struct probe *first = submitted(test, busy->pool), *second = submitted(test, busy->pool);

	kpool_task_set_priority(&extra->task, KPOOL_PRIORITY_HIGH);
	KUNIT_EXPECT_EQ(test, do_execute(extra), -EAGAIN);
	kpool_task_set_priority(&second->task, KPOOL_PRIORITY_HIGH);
	let_all_run(busy);
	KUNIT_EXPECT_LT(test, first->run_order, second->run_order);

	/* It holds from the next submit on. */
	busy = running(test, busy->pool);
	start(first);
	start(second);
	let_all_run(busy);
	KUNIT_EXPECT_GT(test, first->run_order, second->run_order);
}

static void a_high_task_passes_a_long_backlog_however_it_comes(struct kunit *test)
{
	struct probe *busy = busy_pool(test, KPOOL_UNBOUNDED, KPOOL_ABORT);
	struct team *team = new_team(test, busy->pool, KPOOL_GROUP_SERIAL);
	struct probe *first = submitted(test, busy->pool), **high = team->members;
	struct kpool_task *batch = &high[3]->task;
	int i;

	for (i = 0; i < 100; i++)
		submitted(test, busy->pool);
	for (i = 0; i < TEAM_SIZE; i++) {
		release(high[i]);
		kpool_task_set_priority(&high[i]->task, KPOOL_PRIORITY_HIGH);
	}
	KUNIT_EXPECT_EQ(test, do_execute(high[0]), 0);
	KUNIT_EXPECT_EQ(test, do_join(high[1]), 0);
	KUNIT_EXPECT_EQ(test, do_join(high[2]), 0);
	KUNIT_EXPECT_EQ(test, kpool_execute_many(busy->pool, &batch, 1), 1);
	KUNIT_EXPECT_EQ(test, kpool_schedule(busy->pool, &high[4]->delayed, 0), 0);
	KUNIT_EXPECT_EQ(test, do_execute(high[5]), 0);
	let_all_run(busy);
	expect_done_order(team, "013452");
	KUNIT_EXPECT_GT(test, first->run_order, high[2]->run_order);
}

/* How many of @flood had begun before @probe did. */
static int passed_by(struct probe *probe, struct probe **flood, int count)
{
	int i = 0;

	while (i < count && flood[i]->run_order < probe->run_order)
		i++;
	return i;
}

static void no_priority_starves(struct kunit *test)
{
	const int count = 3 * KPOOL_MAX_PASSED_OVER;
	struct probe **flood = kunit_kcalloc(test, count, sizeof(*flood), GFP_KERNEL);
	struct probe *busy = busy_pool(test, KPOOL_UNBOUNDED, KPOOL_ABORT), *low[2], *normal[2];
	int i;

	KUNIT_ASSERT_NOT_NULL(test, flood);
	for (i = 0; i < 2; i++) {
		low[i] = queued_with(busy, KPOOL_PRIORITY_LOW);
		normal[i] = queued_with(busy, KPOOL_PRIORITY_NORMAL);
	}
	for (i = 0; i < count; i++)
		flood[i] = queued_with(busy, KPOOL_PRIORITY_HIGH);
	let_all_run(busy);

	/* Each of a priority's turns is at most so many runs after the last, and hardly sooner. */
	for (i = 0; i < 2; i++) {
		int most = (i + 1) * KPOOL_MAX_PASSED_OVER;

		KUNIT_EXPECT_LE(test, passed_by(low[i], flood, count), most);
		KUNIT_EXPECT_GE(test, passed_by(low[i], flood, count), most - i);
		KUNIT_EXPECT_LE(test, passed_by(normal[i], flood, count), most);
		KUNIT_EXPECT_GE(test, passed_by(normal[i], flood, count), most - i);
	}
}

static int keep_going(struct probe *probe)
{
	return READ_ONCE(probe->target->runs) ? 0 : kpool_execute(probe->pool, &probe->task);
}

static void nor_behind_a_task_that_submits_itself(struct kunit *test)
{
	struct probe *busy = busy_pool(test, 8, KPOOL_ABORT);
	struct probe *low = queued_with(busy, KPOOL_PRIORITY_LOW);
	struct probe *greedy = acting(test, busy->pool, keep_going, low);

	start(greedy);
	release(busy);
	KUNIT_ASSERT_EQ(test, do_drain(busy), 0);
	KUNIT_EXPECT_EQ(test, greedy->runs, KPOOL_MAX_PASSED_OVER + 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(higher_tasks_begin_first_and_equal_ones_in_order),
	KUNIT_CASE(a_stop_ends_them_in_the_same_order),
	KUNIT_CASE(the_oldest_of_the_lowest_is_discarded),
	KUNIT_CASE(a_priority_gives_no_room_and_moves_no_queued_task),
	KUNIT_CASE(a_high_task_passes_a_long_backlog_however_it_comes),
	KUNIT_CASE(no_priority_starves),
	KUNIT_CASE(nor_behind_a_task_that_submits_itself),
	{}
};

SUITE(priorities, cases);
