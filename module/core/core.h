/* SPDX-License-Identifier: GPL-2.0 */
/* What the core offers the rest of kpool.ko, beyond <linux/kpool.h>. */
#ifndef KPOOL_CORE_H
#define KPOOL_CORE_H

#include <linux/kpool.h>
#include <linux/uidgid.h>
#include <linux/wait.h>

struct pid;

/* Who made a pool, which decides what user space may do to it. */
enum kpool_owner {
	KPOOL_OWNER_DRIVER,
	KPOOL_OWNER_USER,
};

int kpool_core_init(void);
void kpool_core_exit(void);

/*
 * A new pool has one reference. Once kpool_start() has succeeded, the pool needs
 * one kpool_retire(), which ends it and its threads; whoever still holds a
 * reference may go on calling anything, and finds it terminated. kpool_put()
 * works in any context.
 */
struct kpool *kpool_alloc(const struct kpool_config *config, const char *name,
			  enum kpool_owner owner, const char **why);
int kpool_start(struct kpool *pool);
void kpool_retire(struct kpool *pool);
void kpool_get(struct kpool *pool);
void kpool_put(struct kpool *pool);

enum kpool_owner kpool_owner(const struct kpool *pool);
enum kpool_state kpool_state(const struct kpool *pool);
unsigned int kpool_fixed_flags(const struct kpool *pool);

/* kpool_set_config(); on -EINVAL, *@why names the setting and its range. */
int kpool_retune(struct kpool *pool, const struct kpool_config *config, unsigned int fields,
		 const char **why);

/* Who asked for a task, as they were at that moment. The texts may hold any byte. */
struct kpool_origin {
	struct pid *pid;
	kuid_t uid;
	char command[256];
	char cgroup[512];
};

/*
 * A task on behalf of a program. It has a done, is submitted once, and is never
 * waited for: the pool forgets its address before done, which may reuse the memory
 * for a new task at once. Operators are shown @what in place of its function, and
 * who asked for it; both must stay valid until done is called.
 */
struct kpool_errand {
	struct kpool_task task;
	const char *what;
	const struct kpool_origin *origin;
};

static inline void kpool_errand_init(struct kpool_errand *errand,
				     int (*run)(struct kpool_task *task),
				     void (*done)(struct kpool_task *task, int result))
{
	struct kpool_task *task = &errand->task;

	/* Only what a submit reads: this is done for each request. */
	task->run = run;
	task->done = done;
	task->pool = NULL;
	INIT_HLIST_HEAD(&task->waiters);
	task->disabled = 0;
	task->periodic = false;
	task->errand = true;
}

/* kpool_execute(), but any signal ends KPOOL_BLOCK's wait, with -EINTR. */
int kpool_execute_interruptible(struct kpool *pool, struct kpool_task *task);
/* kpool_execute(), but KPOOL_BLOCK and KPOOL_CALLER_RUNS give -EAGAIN. */
int kpool_execute_nowait(struct kpool *pool, struct kpool_task *task);
/* kpool_execute_timeout() with no time limit, but any signal ends the wait. */
int kpool_execute_wait(struct kpool *pool, struct kpool_task *task);
/* kpool_await_termination() in the task state @state; -EINTR on a signal. */
int kpool_await_state(struct kpool *pool, unsigned int state, long timeout);

/*
 * The queue is woken, under the pool's lock and in any context, when the state
 * changes, and when room appears after kpool_has_room() has said no. It lives as
 * long as a reference to the pool.
 */
wait_queue_head_t *kpool_events(struct kpool *pool);
bool kpool_has_room(struct kpool *pool);
/* Join that queue for a program. -EUSERS at KPOOL_MAX_CLIENTS, since it is woken with IRQs off. */
int kpool_subscribe(struct kpool *pool, struct wait_queue_entry *entry);
void kpool_unsubscribe(struct kpool *pool, struct wait_queue_entry *entry);

/* Whether the caller is a worker of @pool, or in one of its callbacks. */
bool kpool_inside(const struct kpool *pool);
/* Whether waiting for @task would wait for the caller. @pool may be long gone. */
bool kpool_would_deadlock(struct kpool *pool, struct kpool_task *task);

/* Submit @delayed for the time @deadline, and then every @period unless that is 0. */
int kpool_arm(struct kpool *pool, struct kpool_delayed_task *delayed, ktime_t deadline,
	      ktime_t period, bool fixed_rate);

struct kpool_worker_info {
	pid_t pid;			/* 0 outside the caller's namespace */
	pid_t submitter;		/* likewise, and 0 for a driver's task */
	enum kpool_worker_state state;
	char thread_state;		/* R, S, D, I: as in ps */
	bool interrupted;
	unsigned int elapsed_ms;	/* since its task began; 0 with none */
	char what[96];			/* label or function, never an address */
	struct kpool_origin origin;	/* a copy without ->pid; no command for a driver's task */
};

/* Fill in at most @room entries, and return how many workers there are. Sleeps. */
unsigned int kpool_get_workers(struct kpool *pool, struct kpool_worker_info *info,
			       unsigned int room);
/* Interrupt a worker's task. -ESRCH: not a worker of @pool; -EALREADY: runs none. */
int kpool_interrupt_worker(struct kpool *pool, pid_t pid);

#endif /* KPOOL_CORE_H */
