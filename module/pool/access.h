/* SPDX-License-Identifier: GPL-2.0 */
/* What pool/ offers the rest of kpool.ko, beyond <linux/kpool.h>. */
#ifndef KPOOL_ACCESS_H
#define KPOOL_ACCESS_H

#include <linux/pid_namespace.h>
#include <linux/uidgid.h>
#include <linux/wait.h>

#include "../core/task.h"

/* Who made a pool, which decides what user space may do to it. */
enum kpool_owner {
	KPOOL_OWNER_DRIVER,
	KPOOL_OWNER_USER,
};

/* What the layers above do for each pool that has a name. */
struct kpool_registry_ops {
	/* Show a new pool. Returns what @remove is given, or an ERR_PTR(). */
	void *(*add)(struct kpool *pool);
	void (*remove)(void *shown);
	/* End programs' requests on a driver's pool that is being destroyed. */
	void (*evict)(struct kpool *pool);
};

int kpool_registry_init(const struct kpool_registry_ops *ops);
void kpool_registry_exit(void);
int kpool_system_init(void);
void kpool_system_exit(void);

/*
 * kpool_create() for user space, whose names must be valid and free. On -EINVAL, *@why
 * names the setting and its range. Several holders of references may call kpool_destroy()
 * on one pool in turn: the first drops the reference that it was created with. That can
 * happen as soon as the pool can be found, so a pool that others may destroy is not to be
 * used through the returned pointer.
 */
struct kpool *kpool_create_for_user(const struct kpool_config *config, const char *name,
				    const char **why);

/* These return a new reference, or NULL. Both sleep. */
struct kpool *kpool_find(const char *name);
/* The first pool in strcmp() order after @name; "" gives the first of all. */
struct kpool *kpool_find_next(const char *name);

/*
 * Whoever holds a reference to a destroyed pool may go on calling anything, and finds it
 * terminated. Both work in any context.
 */
void kpool_get(struct kpool *pool);
void kpool_put(struct kpool *pool);

enum kpool_owner kpool_owner(const struct kpool *pool);
enum kpool_state kpool_state(const struct kpool *pool);
unsigned int kpool_fixed_flags(const struct kpool *pool);

/* kpool_set_config(); on -EINVAL, *@why names the setting and its range. */
int kpool_retune(struct kpool *pool, const struct kpool_config *config, unsigned int fields,
		 const char **why);
/* In milliseconds, or 0. The pool only keeps it: labelled tasks are to time themselves. */
unsigned int kpool_time_limit(const struct kpool *pool);
/* kpool_await_termination() in the task state @state; -EINTR on a signal. */
int kpool_await_state(struct kpool *pool, unsigned int state, long timeout);

/* Who asked for a task, as they were at that moment. The texts may hold any byte. */
struct kpool_origin {
	struct pid *pid;
	kuid_t uid;
	char command[256];
	char cgroup[512];
};

/*
 * A task on another's behalf. It has a done, is submitted once, and is never waited for:
 * the pool forgets its address before done, which may reuse the memory for a new task at
 * once. Operators may always interrupt it. They are shown @what in place of its function,
 * and @origin; both must stay valid until done is called.
 */
struct kpool_labelled_task {
	struct kpool_task task;
	const char *what;
	const struct kpool_origin *origin;
};

static inline void kpool_labelled_task_init(struct kpool_labelled_task *labelled,
					    int (*run)(struct kpool_task *task),
					    void (*done)(struct kpool_task *task, int result))
{
	struct kpool_task *task = &labelled->task;

	/* Only what a submit reads: this is done for each request. */
	task->run = run;
	task->done = done;
	atomic64_set(&task->state, 0);
	task->flags = KPOOL_TASK_REQUEST;
	task->priority = KPOOL_PRIORITY_NORMAL;
}

/* What a submit does when the pool is saturated. */
enum kpool_when_full {
	KPOOL_FULL_REFUSE,	/* -EAGAIN, in any context */
	KPOOL_FULL_IGNORE,	/* the same, uncounted; and it can be cancelled until a thread has it */
	KPOOL_FULL_POLICY,
	KPOOL_FULL_BLOCK,
};

struct kpool_submit_mode {
	enum kpool_when_full when_full;
	unsigned int state;	/* to block in; TASK_RUNNING rules out that and caller-runs */
	long timeout;
};

int kpool_execute_as(struct kpool *pool, struct kpool_task *task,
		     const struct kpool_submit_mode *mode);
/* kpool_execute_many(), but it stops at the first task that needs a decision, and counts none. */
unsigned int kpool_offer(struct kpool *pool, struct kpool_task **tasks, unsigned int count);

/*
 * Both entries are woken under the pool's lock, in any context. @changed is whenever the
 * state changes. @room is once, when room has appeared after kpool_has_room() said no; only
 * as many are as there is room for, so its function must take it off the queue and return
 * whether it woke anyone.
 */
struct kpool_subscription {
	struct wait_queue_entry changed;
	struct wait_queue_entry room;
};

/* -EUSERS at KPOOL_MAX_CLIENTS, since all are woken with IRQs off. */
int kpool_subscribe(struct kpool *pool, struct kpool_subscription *subscription);
void kpool_unsubscribe(struct kpool *pool, struct kpool_subscription *subscription);
bool kpool_has_room(struct kpool *pool, struct kpool_subscription *subscription);
/* The queue of @changed, which lives as long as a reference to the pool. */
wait_queue_head_t *kpool_events(struct kpool *pool);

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

/* Fill in at most @room entries, and return how many workers there are. Pids are of @ns. Sleeps. */
unsigned int kpool_get_workers(struct kpool *pool, struct pid_namespace *ns,
			       struct kpool_worker_info *info, unsigned int room);
/* For an operator. -ESRCH: not a worker of @pool; -EALREADY: runs none; -EACCES: not allowed. */
int kpool_interrupt_worker(struct kpool *pool, struct pid_namespace *ns, pid_t pid);

#endif /* KPOOL_ACCESS_H */
