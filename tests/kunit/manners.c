// SPDX-License-Identifier: GPL-2.0
/* Workers that sleep politely in a stream of tasks, and are prompt for lone ones. */

#include <uapi/linux/sched/types.h>

#include "fixture.h"

#define STREAM_TASKS	16
#define STREAM_NICE	3
#define OWN_SLICE_NS	(5 * NSEC_PER_MSEC)

struct stream {
	struct kpool *pool;
	struct task_struct *worker;
	int policy;
	atomic_t odd_runs;
	struct item {
		struct kpool_task task;
		struct stream *stream;
	} items[STREAM_TASKS];
};

static int note_worker(struct kpool_task *task)
{
	struct stream *stream = container_of(task, struct item, task)->stream;

	WRITE_ONCE(stream->worker, current);
	if (current->policy != stream->policy)
		atomic_inc(&stream->odd_runs);
	udelay(1);
	return 0;
}

/* Its submitter and its worker share a CPU. */
static struct stream *new_stream(struct kunit *test, struct kpool_config config)
{
	struct stream *stream = kunit_kzalloc(test, sizeof(*stream), GFP_KERNEL);
	int i;

	KUNIT_ASSERT_NOT_NULL(test, stream);
	stay_on_cpu(test, 0);
	config.core_size = 1;
	config.max_size = 1;
	config.queue_capacity = STREAM_TASKS;
	config.cpumask = cpumask_of(0);
	stream->policy = config.rt_priority ? SCHED_FIFO : SCHED_NORMAL;
	stream->pool = new_pool(test, &config);
	for (i = 0; i < STREAM_TASKS; i++) {
		kpool_task_init(&stream->items[i].task, note_worker, NULL);
		stream->items[i].stream = stream;
	}
	return stream;
}

#define STREAM(test, ...)	new_stream(test, (struct kpool_config){ __VA_ARGS__ })

static void submit_and_flush(struct kunit *test, struct stream *stream, int count)
{
	int i;

	for (i = 0; i < count; i++)
		KUNIT_ASSERT_EQ(test, kpool_execute(stream->pool, &stream->items[i].task), 0);
	KUNIT_ASSERT_EQ(test, kpool_flush(stream->pool), 0);
	usleep_range(50, 100);
}

/* A single task, as if the worker had preempted its submitter; then many. Returns its policy. */
static int flow(struct kunit *test, struct stream *stream)
{
	submit_and_flush(test, stream, 1);
	submit_and_flush(test, stream, STREAM_TASKS);
	submit_and_flush(test, stream, STREAM_TASKS);
	return READ_ONCE(stream->worker->policy);
}

/* An emulated CPU may be too slow for that ever to count as a stream. */
static void flow_until_polite(struct kunit *test, struct stream *stream)
{
	int tries = 0;

	AWAIT(test, flow(test, stream) == SCHED_BATCH || (!IS_ENABLED(CONFIG_UML) && ++tries == 50));
}

/* Returns whether the worker then has a time slice of its own. */
static bool drip(struct kunit *test, struct stream *stream)
{
	submit_and_flush(test, stream, 1);
	return READ_ONCE(stream->worker->se.custom_slice);
}

static void a_worker_is_polite_only_while_it_sleeps_in_a_stream(struct kunit *test)
{
	struct stream *stream = STREAM(test, .nice = STREAM_NICE);

	flow_until_polite(test, stream);
	flow(test, stream);
	AWAIT(test, READ_ONCE(stream->worker->policy) == SCHED_NORMAL && idle_threads(stream->pool) == 1);
	KUNIT_EXPECT_EQ(test, task_nice(stream->worker), STREAM_NICE);
	KUNIT_EXPECT_EQ(test, atomic_read(&stream->odd_runs), 0);
}

static int ask_for_a_slice(struct kpool *pool, void **context)
{
	const struct sched_attr attr = { .sched_runtime = OWN_SLICE_NS };

	return sched_setattr_nocheck(current, &attr);
}

static void a_time_slice_from_worker_start_is_kept(struct kunit *test)
{
	static const struct kpool_hooks hooks = { .worker_start = ask_for_a_slice };
	struct stream *stream = STREAM(test, .hooks = &hooks);
	int i;

	flow_until_polite(test, stream);
	for (i = 0; i < 50; i++) {
		KUNIT_ASSERT_EQ(test, READ_ONCE(stream->worker->se.slice), OWN_SLICE_NS);
		drip(test, stream);
	}
}

static void a_retune_reaches_a_polite_worker(struct kunit *test)
{
	struct stream *stream = STREAM(test, .nice = STREAM_NICE);

	flow_until_polite(test, stream);
	KUNIT_ASSERT_EQ(test, RETUNE(stream->pool, KPOOL_SET_PRIORITY, .rt_priority = 1), 0);
	stream->policy = SCHED_FIFO;
	KUNIT_EXPECT_EQ(test, flow(test, stream), SCHED_FIFO);
	KUNIT_EXPECT_EQ(test, atomic_read(&stream->odd_runs), 0);
}

static void tasks_that_come_far_apart_are_no_stream(struct kunit *test)
{
	struct stream *stream = STREAM(test);
	int i;

	for (i = 0; i < 50; i++) {
		drip(test, stream);
		AWAIT(test, idle_threads(stream->pool) == 1);
		KUNIT_ASSERT_EQ(test, READ_ONCE(stream->worker->policy), SCHED_NORMAL);
		usleep_range(100, 200);
	}
}

static void expect_no_manners(struct kunit *test, struct stream *stream)
{
	int i;

	for (i = 0; i < 50; i++)
		KUNIT_ASSERT_EQ(test, flow(test, stream), stream->policy);
	for (i = 0; i < 50; i++)
		KUNIT_ASSERT_FALSE(test, drip(test, stream));
	KUNIT_EXPECT_EQ(test, atomic_read(&stream->odd_runs), 0);
}

static void a_pool_that_does_not_poll_has_no_manners(struct kunit *test)
{
	expect_no_manners(test, STREAM(test, .flags = KPOOL_NO_POLL));
}

static void nor_has_a_real_time_pool(struct kunit *test)
{
	expect_no_manners(test, STREAM(test, .rt_priority = 1));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_worker_is_polite_only_while_it_sleeps_in_a_stream),
	KUNIT_CASE(a_time_slice_from_worker_start_is_kept),
	KUNIT_CASE(a_retune_reaches_a_polite_worker),
	KUNIT_CASE(tasks_that_come_far_apart_are_no_stream),
	KUNIT_CASE(a_pool_that_does_not_poll_has_no_manners),
	KUNIT_CASE(nor_has_a_real_time_pool),
	{}
};

SUITE(manners, cases);

/* Only real cores make a task short. */
#ifdef CONFIG_UML
static void a_worker_is_prompt_for_lone_tasks_until_several_come(struct kunit *test)
{
	struct stream *stream = STREAM(test);

	AWAIT(test, drip(test, stream));
	KUNIT_EXPECT_LT(test, stream->worker->se.slice, current->se.slice);
	AWAIT(test, (submit_and_flush(test, stream, STREAM_TASKS), !stream->worker->se.custom_slice));
}

static struct kunit_case local_cases[] = {
	KUNIT_CASE(a_worker_is_prompt_for_lone_tasks_until_several_come),
	{}
};

LOCAL_SUITE(manners_only, local_cases);
#endif
