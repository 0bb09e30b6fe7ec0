// SPDX-License-Identifier: GPL-2.0

#include "variants.h"

const struct variant variants[] = {
	{ "abort", .policy = KPOOL_ABORT },
	{ "caller_runs", .policy = KPOOL_CALLER_RUNS },
	{ "discard", .policy = KPOOL_DISCARD },
	{ "discard_oldest", .policy = KPOOL_DISCARD_OLDEST },
	{ "block", .policy = KPOOL_BLOCK },
	{ "future", FUTURE },
	{ "delayed task", DELAYED_TASK },
	{ "group member", GROUP_MEMBER },
};

struct kind_data {
	struct kpool_group group;	/* first, so that a probe's @data points to it */
	enum task_kind kind;
};

struct probe *probe_of_kind(struct kunit *test, struct kpool *pool, enum task_kind kind)
{
	struct probe *probe = kind == FUTURE ? new_future(test, pool) : new_probe(test, pool);
	struct kind_data *data = kunit_kzalloc(test, sizeof(*data), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, data);
	kpool_group_init(&data->group, pool, 0);
	data->kind = kind;
	probe->data = data;
	return probe;
}

int submit_any(struct probe *probe)
{
	struct probe *target = probe->target;
	struct kind_data *data = target->data;

	switch (data->kind) {
	case FUTURE:
		return kpool_submit(target->pool, &target->future);
	case DELAYED_TASK:
		return kpool_schedule(target->pool, &target->delayed, 0);
	case GROUP_MEMBER:
		return kpool_group_execute(&data->group, &target->task);
	default:
		return do_execute(probe);
	}
}

int outcome_of_any(struct probe *probe)
{
	struct probe *target = probe->target;
	struct kind_data *data = target->data;

	switch (data->kind) {
	case FUTURE:
		return do_get(probe);
	case DELAYED_TASK:
		return kpool_flush_delayed(target->pool, &target->delayed) ?: target->outcome;
	case GROUP_MEMBER:
		return kpool_group_wait(&data->group, probe->timeout, NULL) ?: target->outcome;
	default:
		return do_wait(probe) ?: target->outcome;
	}
}

int submit_and_wait(struct probe *probe)
{
	return submit_any(probe) ?: outcome_of_any(probe);
}

int execute_unkillably(struct probe *probe)
{
	return kpool_execute_uninterruptible(probe->target->pool, &probe->target->task);
}

int disable_and_wait(struct probe *probe)
{
	return kpool_disable_sync(probe->target->pool, &probe->target->task);
}

int submit_itself(struct probe *probe)
{
	return test_is_over(probe->test) ? 0 : kpool_execute(probe->pool, &probe->task);
}

int take_a_while(struct probe *probe)
{
	fsleep(300);
	return 0;
}

struct probe *variant_submitted(struct kunit *test, struct kpool *pool)
{
	struct probe *probe = variant_probe(test, pool);

	KUNIT_ASSERT_EQ(test, submit_any(probe), 0);
	return probe;
}

void start_series(struct probe *probe, bool fixed_rate, ktime_t period)
{
	int err = fixed_rate ?
		  kpool_schedule_at_fixed_rate(probe->pool, &probe->delayed, 0, period) :
		  kpool_schedule_with_fixed_delay(probe->pool, &probe->delayed, 0, period);

	KUNIT_ASSERT_EQ(probe->test, err, 0);
}
