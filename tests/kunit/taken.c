// SPDX-License-Identifier: GPL-2.0

#include <uapi/linux/sched/types.h>

#include "taken.h"

int go_to_taken_cpu(int priority)
{
	const struct sched_attr attr = { .sched_policy = SCHED_FIFO, .sched_priority = priority };

	return set_cpus_allowed_ptr(current, cpumask_of(TAKEN_CPU)) ?:
	       sched_setattr_nocheck(current, &attr);
}

int spin_while_held(struct probe *probe)
{
	int err = go_to_taken_cpu(probe->result);

	WRITE_ONCE(probe->runs, 1);
	while (!err && READ_ONCE(probe->held)) {
		udelay(20);
		cond_resched();
	}
	return err;
}

struct call *take_cpu(struct kunit *test, int priority)
{
	struct probe *spinner = held_probe(test, NULL);
	struct call *call;

	stay_on_cpu(test, 0);
	spinner->result = priority;
	call = new_call(spin_while_held, spinner);
	AWAIT(test, spinner->runs);
	return call;
}

void give_cpu_back(struct call *call)
{
	release(call->probe);
	KUNIT_EXPECT_EQ(call->probe->test, result_of(call), 0);
}
