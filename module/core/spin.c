// SPDX-License-Identifier: GPL-2.0
/* Keeping out of each other's way when tasks are so short that a lock is the bottleneck. */

#include <linux/delay.h>

#include "spin.h"

#define KPOOL_PAUSE_MIN_NS	250
#define KPOOL_PAUSE_MAX_NS	(16 * NSEC_PER_USEC)

/*
 * Two CPUs that take a lock in turn, task by task, pass its cache lines to and fro
 * and get less done than one would alone. So a thread that finds @lock taken looks
 * again after a pause, which grows fourfold if it is still taken and else halves.
 * That ends at once after a chance meeting, and goes on for up to KPOOL_SPIN_NS
 * while the lock is held more than a third of the time. The caller then queues for
 * the lock as usual, so nobody starves.
 */
void kpool_hold_back(spinlock_t *lock)
{
	unsigned long pause = KPOOL_PAUSE_MIN_NS, total = 0;

	if (!kpool_may_spin())
		return;

	while (pause >= KPOOL_PAUSE_MIN_NS && total + pause <= KPOOL_SPIN_NS && !need_resched()) {
		ndelay(pause);
		total += pause;
		pause = spin_is_locked(lock) ? min_t(unsigned long, 4 * pause, KPOOL_PAUSE_MAX_NS) :
					       pause / 2;
	}
}
