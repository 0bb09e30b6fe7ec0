// SPDX-License-Identifier: GPL-2.0
/* Groups of every kind and parallel loops. Each is one actor's, who frees it as soon as it may. */

#include <linux/bitmap.h>
#include <linux/slab.h>

#include "torture.h"

#define MAX_MEMBERS	8
#define MAX_INDEXES	256

struct party {
	struct kpool_group group;
	struct arena *arena;
	unsigned int flags, size;
	atomic_t in_run, in_done;
	/* Only the pool orders the accesses to these, which KCSAN checks. */
	int last_run, last_done;
	struct member {
		struct kpool_task task;
		struct party *party;
		u32 seed;
		int runs, dones, outcome;
		bool accepted, cancelled, collected;
	} members[MAX_MEMBERS];
};

static struct member *member_of(struct kpool_task *task)
{
	return container_of(task, struct member, task);
}

/* Comes after all that came before it, and alone. */
static void take_turn(struct member *member, atomic_t *inside, int *last, const char *what)
{
	int index = member - member->party->members;

	check(atomic_inc_return(inside) == 1, "two %ss of a group overlapped", what);
	check(index > *last, "%s %d of a group came after %d", what, index, *last);
	*last = index;
}

static int member_run(struct kpool_task *task)
{
	struct member *member = member_of(task);
	struct party *party = member->party;
	int result;

	member->runs++;
	if (party->flags & KPOOL_GROUP_SERIAL)
		take_turn(member, &party->in_run, &party->last_run, "run");
	result = future_run(party->arena, member->seed);
	atomic_dec_return(&party->in_run);
	return result;
}

static void member_done(struct kpool_task *task, int result)
{
	struct member *member = member_of(task);
	struct party *party = member->party;

	if (party->flags & KPOOL_GROUP_IN_ORDER)
		take_turn(member, &party->in_done, &party->last_done, "done");
	member->outcome = result;
	member->dones++;
	if (member->seed % 4 == 0)
		cond_resched();
	atomic_dec_return(&party->in_done);
}

static void join(struct party *party, struct member *member, struct rnd_state *rng)
{
	int err;

	member->party = party;
	member->seed = prandom_u32_state(rng);
	kpool_task_init(&member->task, member_run, member_done);
	give_priority(party->arena, &member->task, rng);
	err = (one_in(rng, 2) ? kpool_group_execute : kpool_group_execute_atomic)(&party->group,
										  &member->task);
	member->accepted = !err;
	check(err != -EBUSY, "a new member was busy");
	if (err)
		note_refusal(party->arena, err);
}

static void collect(struct party *party, struct rnd_state *rng)
{
	struct kpool_task *task;
	int result;

	while ((task = kpool_group_next(&party->group, one_in(rng, 4) ? 0 : MAX_SCHEDULE_TIMEOUT,
					&result))) {
		if (task == ERR_PTR(-ETIMEDOUT))
			continue;
		check(!IS_ERR(task), "kpool_group_next() gave %pe", task);
		if (IS_ERR(task))
			return;
		check(!member_of(task)->collected && member_of(task)->dones &&
		      member_of(task)->outcome == result, "a task was collected wrongly");
		member_of(task)->collected = true;
		tally(collected);
	}
}

/* @dropped is how many kpool_group_cancel() said had not begun. */
static void audit(struct party *party, int first_error, int dropped)
{
	bool any_error = false, found = false;
	struct member *m;

	for (m = party->members; m < party->members + party->size; m++) {
		check(m->dones + m->cancelled == m->accepted && m->runs <= m->dones,
		      "a member had %d runs and %d dones", m->runs, m->dones);
		check(!kpool_pending(&m->task), "a member outlived its group");
		if (!m->dones)
			continue;
		check(m->runs ? m->outcome == (m->seed & INT_MAX) :
				m->outcome == -ENOBUFS || m->outcome == -ECANCELED,
		      "a member's done got %d", m->outcome);
		if (m->outcome == -ECANCELED && !m->collected)
			dropped--;
		else if (party->flags & KPOOL_GROUP_COLLECT)
			check(m->collected, "a member was never collected");
		any_error |= m->outcome < 0;
		found |= m->outcome == first_error;
	}
	check(dropped <= 0, "kpool_group_cancel() counted too many");
	check(first_error ? found : !any_error, "the first error was %d", first_error);
}

void use_group(struct arena *arena, struct rnd_state *rng)
{
	struct party *party = kzalloc(sizeof(*party), GFP_KERNEL | __GFP_NOFAIL);
	int first_error = 0, dropped = 0, i;
	struct member *victim;

	party->arena = arena;
	party->size = 1 + below(rng, MAX_MEMBERS);
	party->flags = prandom_u32_state(rng) &
		       (KPOOL_GROUP_SERIAL | KPOOL_GROUP_IN_ORDER | KPOOL_GROUP_COLLECT);
	party->last_run = -1;
	party->last_done = -1;
	kpool_group_init(&party->group, arena->pool, party->flags);
	for (i = 0; i < party->size; i++)
		join(party, &party->members[i], rng);

	victim = &party->members[below(rng, party->size)];
	if (one_in(rng, 3))
		victim->cancelled = kpool_cancel(arena->pool, &victim->task);
	if (one_in(rng, 4))
		dropped = kpool_group_cancel(&party->group, one_in(rng, 2));
	if (party->flags & KPOOL_GROUP_COLLECT)
		collect(party, rng);
	check(!kpool_group_wait(&party->group, MAX_SCHEDULE_TIMEOUT, &first_error), "a wait failed");
	audit(party, first_error, dropped);
	kfree(party);
	tally(groups);
}

struct loop {
	DECLARE_BITMAP(covered, MAX_INDEXES);
	unsigned long count, failing;
	u32 seed;
	atomic_t calls;
};

static int cover(unsigned long first, unsigned long end, void *data)
{
	struct loop *loop = data;
	struct rnd_state rng;
	unsigned long i;

	check(first < end && end <= loop->count, "a loop's range was %lu to %lu", first, end);
	fork_rng(&rng, loop->seed, &loop->calls);
	pass_time(&rng);
	for (i = first; i < min(end, loop->count); i++)
		check(!test_and_set_bit(i, loop->covered), "a loop's ranges overlapped");
	return first <= loop->failing && loop->failing < end ? -EIO : 0;
}

void loop_in_parallel(struct arena *arena, struct rnd_state *rng)
{
	struct loop *loop;
	int err;

	if (!arena->loops)
		return;
	loop = kzalloc(sizeof(*loop), GFP_KERNEL | __GFP_NOFAIL);
	loop->count = below(rng, MAX_INDEXES + 1);
	loop->failing = below(rng, 4 * MAX_INDEXES);
	loop->seed = prandom_u32_state(rng);
	err = kpool_for_each(arena->pool, loop->count, 1 + below(rng, 32), cover, loop);
	check(err == (loop->failing < loop->count ? -EIO : 0), "a loop gave %d", err);
	check(err || bitmap_full(loop->covered, loop->count), "a loop left a gap");
	kfree(loop);
	tally(loops);
}
