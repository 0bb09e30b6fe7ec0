/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adaptive spinning. Waking a thread on another CPU costs more than many tasks
 * do, so whoever is about to sleep first spins for a moment: only on a CPU that
 * has nothing else to do, and only while that has been paying off.
 */
#ifndef KPOOL_SPIN_H
#define KPOOL_SPIN_H

#include <linux/cpumask.h>
#include <linux/minmax.h>
#include <linux/sched.h>
#include <linux/sched/clock.h>
#include <linux/sched/prio.h>
#include <linux/sched/stat.h>
#include <linux/spinlock.h>
#include <linux/time64.h>

#define KPOOL_SPIN_NS		(50 * NSEC_PER_USEC)
#define KPOOL_SPIN_MAX_PENALTY	255

/*
 * How spinning has fared at one place. Zero is a fresh start. It is only a hint,
 * so threads share one without a lock.
 */
struct kpool_spin {
	u16 penalty;		/* doubles with each spin in vain, halves with each hit */
	u16 skip;		/* chances to let pass before the next try */
	u32 missed_at;		/* local_clock(), while the last try was in vain; or 0 */
};

static inline bool kpool_cpu_is_spare(void)
{
	return !need_resched() && single_task_running();
}

/* At real-time priority, spinning would keep everything else off the CPU. */
static inline bool kpool_may_spin(void)
{
	return READ_ONCE(current->prio) >= MAX_RT_PRIO;
}

static inline void kpool_spin_miss(struct kpool_spin *spin, u32 now)
{
	unsigned int penalty = READ_ONCE(spin->penalty);

	WRITE_ONCE(spin->missed_at, now);
	WRITE_ONCE(spin->skip, penalty);
	WRITE_ONCE(spin->penalty, min_t(unsigned int, 2 * penalty + 1, KPOOL_SPIN_MAX_PENALTY));
}

static inline void kpool_spin_hit(struct kpool_spin *spin)
{
	unsigned int penalty = READ_ONCE(spin->penalty);

	if (penalty) {
		WRITE_ONCE(spin->penalty, penalty / 2);
		WRITE_ONCE(spin->missed_at, 0);
	}
}

/* Chances that have come this far apart show that a try would miss, so it counts as that. */
static inline bool kpool_spin_is_hopeless(struct kpool_spin *spin)
{
	u32 now = local_clock();

	if (now - READ_ONCE(spin->missed_at) < (READ_ONCE(spin->penalty) + 1) * 4 * KPOOL_SPIN_NS)
		return false;
	kpool_spin_miss(spin, now);
	return true;
}

static inline bool kpool_spin_skips(struct kpool_spin *spin)
{
	unsigned int skip = READ_ONCE(spin->skip);

	if (skip)
		WRITE_ONCE(spin->skip, skip - 1);
	return skip;
}

static inline bool kpool_spin_worthwhile(struct kpool_spin *spin)
{
	return !kpool_spin_skips(spin) && kpool_may_spin() && num_online_cpus() > 1 &&
	       kpool_cpu_is_spare() && !(READ_ONCE(spin->missed_at) && kpool_spin_is_hopeless(spin));
}

static inline bool kpool_spin_goes_on(struct kpool_spin *spin, u64 start)
{
	u64 now;

	if (!kpool_cpu_is_spare())
		return false;
	now = local_clock();
	if (now - start < KPOOL_SPIN_NS)
		return true;
	kpool_spin_miss(spin, now);
	return false;
}

/* After kpool_spin_worthwhile(), with no lock held: did @condition come true in time? */
#define kpool_spin_until(spin, condition)					\
({										\
	struct kpool_spin *__spin = (spin);					\
	u64 __start = local_clock();						\
	bool __hit;								\
										\
	while (!(__hit = (condition)) && kpool_spin_goes_on(__spin, __start))	\
		cpu_relax();							\
	if (__hit)								\
		kpool_spin_hit(__spin);						\
	__hit;									\
})

void kpool_hold_back(spinlock_t *lock);

#endif /* KPOOL_SPIN_H */
