/* SPDX-License-Identifier: GPL-2.0 */
/* Finding a driver's mistakes: what lockdep and debugobjects are told, and leaked state. */
#ifndef KPOOL_DEBUG_H
#define KPOOL_DEBUG_H

#include <linux/kpool.h>
#include <linux/lockdep.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>

/* To KCSAN: read without the lock, by one who can do with a stale or a mixed answer. */
#define kpool_hint(expression)	data_race(expression)
#define kpool_peek(count)	kpool_hint(READ_ONCE(count))

/* debugobjects knows a task only while it is pending, so one on a stack needs no ceremony. */
#ifdef CONFIG_DEBUG_OBJECTS
void kpool_debug_init(struct kpool_task *task);
void kpool_debug_pending(struct kpool_task *task);
void kpool_debug_idle(struct kpool_task *task);
#else
static inline void kpool_debug_init(struct kpool_task *task) { }
static inline void kpool_debug_pending(struct kpool_task *task) { }
static inline void kpool_debug_idle(struct kpool_task *task) { }
#endif

/*
 * To lockdep, a task holds two locks: its pool, and its run function. Whoever waits
 * takes one of them. The function's address is the key of its class, which so needs
 * no room in the task and goes with the function's module.
 */
#ifdef CONFIG_LOCKDEP
void kpool_function_map(struct lockdep_map *map, void *function);
#else
static inline void kpool_function_map(struct lockdep_map *map, void *function) { }
#endif

/* As a trylock: a task that runs in its submitter does not wait to get there. */
static inline void kpool_map_hold(struct lockdep_map *map)
{
	lock_acquire_exclusive(map, 0, 1, NULL, _THIS_IP_);
}

static inline void kpool_map_wait(struct lockdep_map *map)
{
	lock_map_acquire(map);
	lock_map_release(map);
}

void kpool_report_leak(const char *pool, void *function, int locks);

/* @function has returned. It was called with @lock_depth locks, and able to sleep. */
static __always_inline void kpool_check_return(const char *pool, void *function, int lock_depth)
{
	int locks = lockdep_depth(current) - lock_depth;

	if (unlikely(locks | preempt_count() | rcu_preempt_depth()) || unlikely(irqs_disabled()))
		kpool_report_leak(pool, function, locks);
}

#endif /* KPOOL_DEBUG_H */
