/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adaptive polling. Waking a thread on another CPU costs more than many tasks
 * do, so whoever is about to sleep first spins for a moment: only on a CPU that
 * has nothing else to do, and only while that has been paying off.
 */
#ifndef KPOOL_POLL_H
#define KPOOL_POLL_H

#include <linux/cpumask.h>
#include <linux/minmax.h>
#include <linux/sched.h>
#include <linux/sched/clock.h>
#include <linux/sched/prio.h>
#include <linux/sched/stat.h>

#define KPOOL_POLL_NS		(50 * NSEC_PER_USEC)
#define KPOOL_POLL_MAX_PENALTY	255

/*
 * How polling has fared at one place. Zero is a fresh start. It is only a hint,
 * so threads share one without a lock.
 */
struct kpool_poll {
	unsigned int penalty;	/* doubles with each poll in vain, halves with each hit */
	unsigned int skip;	/* chances to let pass before the next try */
};

static inline bool kpool_cpu_is_spare(void)
{
	return !need_resched() && single_task_running();
}

/* At real-time priority, spinning would keep everything else off the CPU. */
static inline bool kpool_may_spin(void)
{
	return current->prio >= MAX_RT_PRIO;
}

static inline bool kpool_poll_worthwhile(struct kpool_poll *poll)
{
	unsigned int skip = READ_ONCE(poll->skip);

	if (skip) {
		WRITE_ONCE(poll->skip, skip - 1);
		return false;
	}
	return kpool_may_spin() && num_online_cpus() > 1 && kpool_cpu_is_spare();
}

static inline void kpool_poll_hit(struct kpool_poll *poll)
{
	unsigned int penalty = READ_ONCE(poll->penalty);

	if (penalty)
		WRITE_ONCE(poll->penalty, penalty / 2);
}

static inline bool kpool_poll_goes_on(struct kpool_poll *poll, u64 start)
{
	unsigned int penalty;

	if (!kpool_cpu_is_spare())
		return false;
	if (local_clock() - start < KPOOL_POLL_NS)
		return true;

	penalty = READ_ONCE(poll->penalty);
	WRITE_ONCE(poll->skip, penalty);
	WRITE_ONCE(poll->penalty, min_t(unsigned int, 2 * penalty + 1, KPOOL_POLL_MAX_PENALTY));
	return false;
}

/* After kpool_poll_worthwhile(), with no lock held: did @condition come true in time? */
#define kpool_poll_until(poll, condition)					\
({										\
	struct kpool_poll *__poll = (poll);					\
	u64 __start = local_clock();						\
	bool __hit;								\
										\
	while (!(__hit = (condition)) && kpool_poll_goes_on(__poll, __start))	\
		cpu_relax();							\
	if (__hit)								\
		kpool_poll_hit(__poll);						\
	__hit;									\
})

#endif /* KPOOL_POLL_H */
