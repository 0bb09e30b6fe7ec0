/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_KPOOL_H
#define _UAPI_LINUX_KPOOL_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Limits of a pool. */
#define KPOOL_NAME_MAX		63		/* characters, without the NUL */
#define KPOOL_MAX_WORKERS	4096
#define KPOOL_MAX_CAPACITY	(1U << 24)

/* What a saturated pool does with one more task. */
enum kpool_policy {
	KPOOL_ABORT,		/* refuse it with -EAGAIN */
	KPOOL_CALLER_RUNS,	/* run it in the submitter */
	KPOOL_DISCARD,		/* end it with -ENOBUFS */
	KPOOL_DISCARD_OLDEST,	/* end the oldest of the lowest priority with -ENOBUFS */
	KPOOL_BLOCK,		/* wait for room, first come first served */
};

/* A pool's state only moves down this list. */
enum kpool_state {
	KPOOL_RUNNING,		/* takes tasks */
	KPOOL_SHUTDOWN,		/* refuses tasks, and runs those it has */
	KPOOL_STOP,		/* refuses tasks, and begins no more */
	KPOOL_TIDYING,		/* empty; the terminated hook is running */
	KPOOL_TERMINATED,
};

/* Flags of a pool that can change at any time. */
#define KPOOL_EAGER		(1U << 0)	/* grow to max before queueing */
#define KPOOL_CORE_TIMEOUT	(1U << 1)	/* keep-alive applies below core too */

/* Flags that are fixed when a pool is created. */
#define KPOOL_NO_POLL		(1U << 2)	/* never spin, for work or for its end */
#define KPOOL_FREEZABLE		(1U << 3)	/* begin no task during suspend */
#define KPOOL_MEM_RECLAIM	(1U << 4)	/* progress needs no allocation */
#define KPOOL_TUNABLE		(1U << 5)	/* root may resize this driver's pool */
#define KPOOL_USER_SUBMIT	(1U << 6)	/* programs may submit to it */
#define KPOOL_USER_SHUTDOWN	(1U << 7)	/* root may shut it down */
#define KPOOL_LOCAL		(1U << 8)	/* a queue for each CPU, and no order among them */
#define KPOOL_USER_INTERRUPT	(1U << 9)	/* root may interrupt the driver's own tasks */

/* Which settings a retune changes. */
#define KPOOL_SET_CORE_SIZE	 (1U << 0)
#define KPOOL_SET_MAX_SIZE	 (1U << 1)
#define KPOOL_SET_QUEUE_CAPACITY (1U << 2)
#define KPOOL_SET_KEEP_ALIVE	 (1U << 3)
#define KPOOL_SET_POLICY	 (1U << 4)
#define KPOOL_SET_EAGER		 (1U << 5)
#define KPOOL_SET_CORE_TIMEOUT	 (1U << 6)
#define KPOOL_SET_STALL		 (1U << 7)
#define KPOOL_SET_PRIORITY	 (1U << 8)	/* nice and rt_priority */
#define KPOOL_SET_CPUMASK	 (1U << 9)
#define KPOOL_SET_CGROUP	 (1U << 10)	/* these three are not for drivers' pools */
#define KPOOL_SET_GROUP		 (1U << 11)
#define KPOOL_SET_TIME_LIMIT	 (1U << 12)

/* How long tasks may wait with none beginning before the kernel log says so. */
#define KPOOL_STALL_DEFAULT_MS	60000		/* what a stall_ms of 0 means */
#define KPOOL_STALL_NEVER	(~0U)

/*
 * Bucket 0 of a histogram counts times below 1 us, bucket i those from
 * 2^(i-1) us to below 2^i us, and the last one all that are longer too.
 */
#define KPOOL_HISTOGRAM_BUCKETS	32

/* What a worker is doing. */
enum kpool_worker_state {
	KPOOL_WORKER_STARTING,	/* in the worker_start hook */
	KPOOL_WORKER_IDLE,
	KPOOL_WORKER_RUNNING,	/* in a task's run */
	KPOOL_WORKER_FINISHING,	/* in after_execute or the task's done */
	KPOOL_WORKER_EXITING,	/* in the worker_exit hook */
};

/*
 * /dev/kpool
 *
 * Each ioctl takes one structure and returns 0, or fails with an errno. Unknown
 * flags, non-zero reserved fields and names without a NUL give EINVAL. Addresses
 * travel as __u64, so the layout is the same for 32-bit programs, and the kernel
 * keeps none of them beyond the call. Any number of threads may use one open file
 * at once.
 *
 * A structure starts with its own size, and an array comes with the size of its
 * elements. Both grow only at the end, by fields whose 0 means "as before", so zero
 * a structure before filling it in. The kernel takes any size from the first that
 * the structure had to 4096. It reads what a smaller one lacks as 0, and writes
 * nothing beyond it. What a larger one has beyond the kernel's own must be 0 (else
 * E2BIG), and is 0 afterwards.
 */
#define KPOOL_DEVICE		"/dev/kpool"
#define KPOOL_DEFAULT_POOL	"default"

#define KPOOL_MAX_BATCH		1024		/* requests, or completions, in one call */
#define KPOOL_MAX_INPUT		(1U << 20)	/* bytes, for one request */
#define KPOOL_MAX_OUTPUT	(1U << 20)
#define KPOOL_MAX_REQUESTS	4096		/* in flight or uncollected, for one open file */
#define KPOOL_MAX_BYTES		(16U << 20)	/* their input_len and output_max together */
#define KPOOL_MAX_CLIENTS	4096		/* open files attached to one pool */
#define KPOOL_MAX_USER_POOLS	256		/* made by programs, and "default" */
#define KPOOL_MAX_TENANTS	2048		/* pairs of a user and a cgroup, on "default" */
#define KPOOL_MAX_USER_TENANTS	1024		/* those of one user */
#define KPOOL_MAX_EXTRA_WORKERS	2048		/* that tenants share, beyond one each */
#define KPOOL_CGROUP_MAX	255		/* bytes, without the NUL */
#define KPOOL_OP_NAME_MAX	31		/* characters, without the NUL */

/**
 * struct kpool_attach - KPOOL_IOC_ATTACH: choose this open file's pool, once
 * @size: sizeof(struct kpool_attach)
 * @flags: 0
 * @name: the pool
 *
 * ENOENT: no such pool. EACCES: a driver's, without %KPOOL_USER_SUBMIT; or it has a
 * group, and the caller has neither that nor CAP_SYS_ADMIN.
 * EISCONN: already attached. EUSERS: the pool has %KPOOL_MAX_CLIENTS. Only
 * KPOOL_IOC_EXECUTE, KPOOL_IOC_CANCEL and poll need a pool; without one they give
 * ENOTCONN and POLLERR.
 *
 * poll then reports POLLIN while there is a completion to collect; POLLOUT while
 * both the pool and the file have room for any request, whoever made the room;
 * and POLLHUP once the pool has shut down and the file has nothing in flight.
 */
struct kpool_attach {
	__u32 size;
	__u32 flags;
	char name[KPOOL_NAME_MAX + 1];
};

/* The request posts no completion, and goes on after the last close. */
#define KPOOL_REQUEST_DETACHED	(1U << 0)
/* Its priority in the queue: one of these, or neither for the normal one. */
#define KPOOL_REQUEST_LOW	(1U << 1)
#define KPOOL_REQUEST_HIGH	(1U << 2)

/**
 * struct kpool_request - one operation to execute
 * @cookie: any value; comes back in the completion, and need not be unique
 * @input: address of the input, which is copied at submit
 * @input_len: its length, within the operation's range
 * @output_max: the most output wanted, up to %KPOOL_MAX_OUTPUT. No more than the
 *	operation's own maximum is set aside.
 * @op: the operation: %KPOOL_OP_NOP and its kin, or an id from KPOOL_IOC_GET_OP
 * @fd: the file, for an operation with %KPOOL_OP_NEEDS_FILE, and else ignored.
 *	It is pinned at submit, so the descriptor may be closed at once.
 * @flags: %KPOOL_REQUEST_DETACHED; %KPOOL_REQUEST_LOW or %KPOOL_REQUEST_HIGH
 * @time_limit_ms: the longest that it may run, or 0. Its pool may have a shorter limit.
 */
struct kpool_request {
	__aligned_u64 cookie;
	__aligned_u64 input;
	__u32 input_len;
	__u32 output_max;
	__u32 op;
	__s32 fd;
	__u32 flags;
	__u32 time_limit_ms;
};

/**
 * struct kpool_completion - the outcome of one request
 * @cookie: the request's
 * @output: address of its output, within the collecting call's buffer; 0 with none
 * @output_len: the output's length; 0 when @result is negative
 * @result: what the operation returned (-EINTR if an interrupt ended it),
 *	-ETIMEDOUT (it passed its time limit), -ECANCELED (it never ran) or -ENOBUFS
 *	(the pool's policy discarded it)
 *
 * Each request that was taken and is not detached has exactly one.
 */
struct kpool_completion {
	__aligned_u64 cookie;
	__aligned_u64 output;
	__u32 output_len;
	__s32 result;
};

/*
 * With neither flag, a saturated pool applies its policy. With either, it
 * discards nothing and runs nothing in the caller, whatever its policy.
 */
#define KPOOL_EXECUTE_TRY	(1U << 0)	/* saturated: stop with -EAGAIN */
#define KPOOL_EXECUTE_WAIT	(1U << 1)	/* saturated: wait for room, in turn */

/* Each output starts at a multiple of this from the start of the buffer. */
#define KPOOL_OUTPUT_ALIGN	8

/**
 * struct kpool_execute - KPOOL_IOC_EXECUTE: submit requests, then collect completions
 * @size: sizeof(struct kpool_execute)
 * @flags: %KPOOL_EXECUTE_TRY, %KPOOL_EXECUTE_WAIT or 0
 * @requests: address of an array of &struct kpool_request
 * @completions: address of an array of &struct kpool_completion
 * @output: address of a buffer, which the completions' outputs are packed into
 * @timeout_ns: the longest wait for @min_completions; 0 for no limit
 * @request_size: sizeof(struct kpool_request); unread if @nr_requests is 0
 * @completion_size: sizeof(struct kpool_completion); unread if @max_completions is 0
 * @nr_requests: how many to submit, in order: 0 to %KPOOL_MAX_BATCH
 * @max_completions: the most to collect, oldest first: 0 to %KPOOL_MAX_BATCH
 * @min_completions: how many to wait for, up to @max_completions. There is no
 *	wait unless every request was taken.
 * @output_size: the size of @output. Completions whose output does not fit stay
 *	for the next call.
 * @submitted: out: how many requests were taken
 * @submit_error: out: 0, or as a negative errno why the next one was not:
 *	EAGAIN: the pool is saturated. EBUSY: this file is at %KPOOL_MAX_REQUESTS
 *	or %KPOOL_MAX_BYTES, so collect. ESHUTDOWN: the pool has shut down.
 *	ENOENT: no such operation. EMSGSIZE: @input_len or @output_max is out of
 *	range. ECANCELED: cancelled while it waited for room. EUSERS: "default" is
 *	at %KPOOL_MAX_TENANTS or %KPOOL_MAX_USER_TENANTS. EINTR, EINVAL,
 *	E2BIG, EBADF, EFAULT, ENOMEM, or the operation's own refusal.
 * @collected: out: how many completions were written
 * @collect_error: out: 0, or as a negative errno what cut collecting short:
 *	ETIMEDOUT, EINTR, EFAULT. EAGAIN: O_NONBLOCK. EMSGSIZE: the first output
 *	does not fit. ESHUTDOWN: the pool has shut down and no more will come.
 *
 * If a request was taken or a completion written, the call returns 0, so a signal
 * never repeats or loses either. Otherwise it fails with @submit_error or else
 * @collect_error, if there is one.
 *
 * With O_NONBLOCK it never waits or runs a request in the caller: where it would,
 * the error is EAGAIN.
 */
struct kpool_execute {
	__u32 size;
	__u32 flags;
	__aligned_u64 requests;
	__aligned_u64 completions;
	__aligned_u64 output;
	__aligned_u64 timeout_ns;
	__u32 request_size;
	__u32 completion_size;
	__u32 nr_requests;
	__u32 max_completions;
	__u32 min_completions;
	__u32 output_size;
	__u32 submitted;
	__s32 submit_error;
	__u32 collected;
	__s32 collect_error;
};

#define KPOOL_CANCEL_ALL	(1U << 0)	/* whatever the cookie, which must be 0 */

/**
 * struct kpool_cancel - KPOOL_IOC_CANCEL: cancel this file's requests, without waiting
 * @size: sizeof(struct kpool_cancel)
 * @flags: %KPOOL_CANCEL_ALL, or 0
 * @cookie: every request in flight with this cookie is meant, detached or not
 * @cancelled: out: how many had not begun; they never run, and end with -ECANCELED
 * @interrupted: out: how many had; each ends with what its operation returns
 *
 * To find none is no error: both counts are then 0.
 */
struct kpool_cancel {
	__u32 size;
	__u32 flags;
	__aligned_u64 cookie;
	__u32 cancelled;
	__u32 interrupted;
};

/**
 * struct kpool_settings - a pool's settings
 * @core_size: workers that are added before anything is queued, up to @max_size
 * @max_size: the most workers, 1 to %KPOOL_MAX_WORKERS
 * @queue_capacity: up to %KPOOL_MAX_CAPACITY; reads as ~0 for a driver's unbounded pool
 * @keep_alive_ms: how long a worker above @core_size may be idle
 * @policy: an &enum kpool_policy
 * @flags: programs may give %KPOOL_EAGER, %KPOOL_CORE_TIMEOUT and, at creation,
 *	%KPOOL_NO_POLL, %KPOOL_LOCAL and %KPOOL_FREEZABLE. Their pools are freezable in
 *	any case. A retune also takes every flag that the pool has.
 * @stall_ms: 0 for %KPOOL_STALL_DEFAULT_MS, %KPOOL_STALL_NEVER, or a time
 * @reserved: 0
 *
 * Its size is fixed. Further settings go at the end of &struct kpool_setup and
 * &struct kpool_info.
 */
struct kpool_settings {
	__u32 core_size;
	__u32 max_size;
	__u32 queue_capacity;
	__u32 keep_alive_ms;
	__u32 policy;
	__u32 flags;
	__u32 stall_ms;
	__u32 reserved;
};

/**
 * struct kpool_limits - where and how long a pool's requests run, and whose
 * @nice: the workers' nice value, -20 to 19
 * @rt_priority: 1 to 99 for SCHED_FIFO workers, whose @nice must be 0
 * @time_limit_ms: the longest run of a request, or 0
 * @has_group: 1 if only @group, and CAP_SYS_ADMIN, may attach
 * @group: a group's id in the first user namespace; 0 without @has_group
 * @reserved: 0
 * @cpus: where workers run: CPU n is bit n % 64 of word n / 64. With none, anywhere.
 * @cgroup: the workers' cgroup v2, as /proc/PID/cgroup writes it; "" or "/" for the
 *	root. Not for "default", nor with %KPOOL_LOCAL.
 *
 * All zero is no limit. Its size is fixed.
 */
struct kpool_limits {
	__s32 nice;
	__u32 rt_priority;
	__u32 time_limit_ms;
	__u32 has_group;
	__u32 group;
	__u32 reserved;
	__aligned_u64 cpus[16];
	char cgroup[KPOOL_CGROUP_MAX + 1];
};

/**
 * struct kpool_setup - KPOOL_IOC_CREATE, KPOOL_IOC_SET: make or retune a pool
 * @size: sizeof(struct kpool_setup)
 * @fields: to retune, which of @settings and @limits to apply, all at once:
 *	%KPOOL_SET_CORE_SIZE and its kin. To create, 0.
 * @name: the pool
 * @settings: the new values
 * @why: out: on EINVAL for a name or setting, a line that names it and its range
 * @limits: more new values
 *
 * Both need CAP_SYS_ADMIN (else EPERM), and change nothing when they fail. A pool
 * outlives its maker. EEXIST: the name is taken. ENOSPC: %KPOOL_MAX_USER_POOLS.
 * ENOENT: no such pool. EACCES: a driver's pool that lacks %KPOOL_TUNABLE, or the
 * policy or the limits of any driver's pool.
 */
struct kpool_setup {
	__u32 size;
	__u32 fields;
	char name[KPOOL_NAME_MAX + 1];
	struct kpool_settings settings;
	char why[128];
	struct kpool_limits limits;
};

/**
 * struct kpool_counters - one consistent snapshot; each field is its file in sysfs
 * @pool_size: workers
 * @active: tasks that are running or have a worker set aside
 * @idle: @pool_size less @active
 * @queued: tasks that wait for a worker
 * @largest_pool_size: the peak of @pool_size
 * @largest_queued: the peak of @queued
 * @oldest_queued_ms: the age of the oldest task that has not begun
 * @state: an &enum kpool_state
 * @submitted: @rejected + @caller_ran + @discarded + @cancelled + @completed +
 *	@active + @queued
 * @completed: runs that workers finished
 * @failed: the part of @completed with a negative result
 * @rejected: refused submits
 * @discarded: tasks that a policy dropped
 * @cancelled: tasks that were kept from running
 * @caller_ran: tasks that ran in their submitter
 * @threads_created: threads that started
 * @spawn_failures: threads that did not
 * @stalls: times that the pool was reported as stalled
 * @blocked: submitters that wait for room
 * @tenants: of "default": those that have workers and a queue of their own now
 * @max_wait_ns: the longest that a task has waited to begin a run that has ended
 * @max_run_ns: the longest run
 * @spare: 0; further counters take these, so the size is fixed
 */
struct kpool_counters {
	__u32 pool_size;
	__u32 active;
	__u32 idle;
	__u32 queued;
	__u32 largest_pool_size;
	__u32 largest_queued;
	__u32 oldest_queued_ms;
	__u32 state;
	__aligned_u64 submitted;
	__aligned_u64 completed;
	__aligned_u64 failed;
	__aligned_u64 rejected;
	__aligned_u64 discarded;
	__aligned_u64 cancelled;
	__aligned_u64 caller_ran;
	__aligned_u64 threads_created;
	__aligned_u64 spawn_failures;
	__aligned_u64 stalls;
	__u32 blocked;
	__u32 tenants;
	__aligned_u64 max_wait_ns;
	__aligned_u64 max_run_ns;
	__aligned_u64 spare[15];
};

/*
 * Get the first pool or operation after the name given, in strcmp() order, and
 * write its name back. To list them all, start with "" and repeat until ENOENT.
 */
#define KPOOL_GET_NEXT		(1U << 0)

/**
 * struct kpool_info - KPOOL_IOC_GET_POOL: read any pool's settings and counters
 * @size: sizeof(struct kpool_info)
 * @flags: %KPOOL_GET_NEXT, or 0
 * @name: the pool; ENOENT if there is none
 * @driver: out: 1 for a driver's pool, 0 for "default" and those of programs
 * @reserved: 0
 * @settings: out
 * @counters: out
 * @limits: out
 */
struct kpool_info {
	__u32 size;
	__u32 flags;
	char name[KPOOL_NAME_MAX + 1];
	__u32 driver;
	__u32 reserved;
	struct kpool_settings settings;
	struct kpool_counters counters;
	struct kpool_limits limits;
};

/**
 * struct kpool_prestart - KPOOL_IOC_PRESTART: start core workers ahead of work
 * @size: sizeof(struct kpool_prestart)
 * @flags: 0
 * @name: the pool
 * @count: the most to start; ~0 for all that the core lacks
 * @started: out: how many were
 *
 * Permitted as KPOOL_IOC_SET is.
 */
struct kpool_prestart {
	__u32 size;
	__u32 flags;
	char name[KPOOL_NAME_MAX + 1];
	__u32 count;
	__u32 started;
};

#define KPOOL_SHUTDOWN_NOW	(1U << 0)	/* end queued tasks, interrupt running ones */
#define KPOOL_SHUTDOWN_WAIT	(1U << 1)	/* wait until the pool has terminated */

/**
 * struct kpool_shutdown - KPOOL_IOC_SHUTDOWN, KPOOL_IOC_DESTROY: end a pool
 * @size: sizeof(struct kpool_shutdown)
 * @flags: %KPOOL_SHUTDOWN_NOW, %KPOOL_SHUTDOWN_WAIT
 * @name: the pool
 * @ended: out: how many tasks %KPOOL_SHUTDOWN_NOW kept from running
 * @reserved: 0
 *
 * Destroy is a shutdown that always waits, and then frees the name. A signal ends
 * the wait with EINTR, and O_NONBLOCK with EAGAIN: the pool stays shut down, and
 * the call can be repeated. Both need CAP_SYS_ADMIN (else EPERM). EACCES:
 * "default", or a driver's pool, which %KPOOL_USER_SHUTDOWN opens to shutdown alone.
 */
struct kpool_shutdown {
	__u32 size;
	__u32 flags;
	char name[KPOOL_NAME_MAX + 1];
	__u32 ended;
	__u32 reserved;
};

/**
 * struct kpool_worker_entry - what one worker is doing
 * @pid: its thread; 0 outside the caller's PID namespace
 * @submitter: the process whose request it runs; likewise, and 0 for a driver's task
 * @state: an &enum kpool_worker_state
 * @elapsed_ms: since its task began; 0 with none
 * @thread_state: 'R', 'S', 'D' or 'I', as in ps
 * @interrupted: 1 if its task has been interrupted
 * @reserved: 0
 * @what: the operation, or a driver's function; never an address
 */
struct kpool_worker_entry {
	__s32 pid;
	__s32 submitter;
	__u32 state;
	__u32 elapsed_ms;
	__u8 thread_state;
	__u8 interrupted;
	__u8 reserved[6];
	char what[96];
};

/**
 * struct kpool_origin_entry - who submitted a worker's request, as they were then
 * @uid: the effective user, in the caller's user namespace
 * @reserved: 0
 * @command: the arguments with spaces between; "" unless the worker runs a request
 * @cgroup: the path in the cgroup v2 hierarchy, from its real root; "" without cgroups
 *
 * Both texts are cut to fit, and the submitter may have put any byte in them.
 */
struct kpool_origin_entry {
	__u32 uid;
	__u32 reserved;
	char command[256];
	char cgroup[512];
};

/**
 * struct kpool_workers - KPOOL_IOC_GET_WORKERS: list any pool's workers
 * @size: sizeof(struct kpool_workers)
 * @flags: 0
 * @name: the pool
 * @entries: address of an array of &struct kpool_worker_entry
 * @entry_size: sizeof(struct kpool_worker_entry)
 * @max_entries: the array's length, 0 to %KPOOL_MAX_WORKERS
 * @nr_entries: out: how many were written
 * @nr_workers: out: how many workers there are
 * @origins: address of an array of &struct kpool_origin_entry, parallel to @entries
 * @origin_size: sizeof(struct kpool_origin_entry); to do without, this and @origins are 0
 * @reserved: 0
 *
 * Needs CAP_SYS_ADMIN (else EPERM).
 */
struct kpool_workers {
	__u32 size;
	__u32 flags;
	char name[KPOOL_NAME_MAX + 1];
	__aligned_u64 entries;
	__u32 entry_size;
	__u32 max_entries;
	__u32 nr_entries;
	__u32 nr_workers;
	__aligned_u64 origins;
	__u32 origin_size;
	__u32 reserved;
};

/**
 * struct kpool_interrupt - KPOOL_IOC_INTERRUPT: interrupt the task that a worker runs
 * @size: sizeof(struct kpool_interrupt)
 * @flags: 0
 * @name: the pool
 * @pid: the worker
 * @reserved: 0
 *
 * Needs CAP_SYS_ADMIN (else EPERM). ESRCH: not a worker of this pool. EALREADY:
 * it runs no task. EACCES: the task is a driver's own, and the pool lacks
 * %KPOOL_USER_INTERRUPT.
 */
struct kpool_interrupt {
	__u32 size;
	__u32 flags;
	char name[KPOOL_NAME_MAX + 1];
	__s32 pid;
	__u32 reserved;
};

/**
 * struct kpool_cancel_pool - KPOOL_IOC_CANCEL_POOL: cancel every request on a pool
 * @size: sizeof(struct kpool_cancel_pool)
 * @flags: 0
 * @name: the pool
 * @cancelled: out: as in &struct kpool_cancel
 * @interrupted: out: likewise
 *
 * Whoever submitted them, detached or not. The pool goes on, and a driver's own
 * tasks are left alone. Needs CAP_SYS_ADMIN (else EPERM). EACCES: a driver's pool,
 * without %KPOOL_USER_SUBMIT.
 */
struct kpool_cancel_pool {
	__u32 size;
	__u32 flags;
	char name[KPOOL_NAME_MAX + 1];
	__u32 cancelled;
	__u32 interrupted;
};

#define KPOOL_OP_NEEDS_FILE	(1U << 0)	/* each request names a file */

/**
 * struct kpool_op_info - KPOOL_IOC_GET_OP: look up an operation
 * @size: sizeof(struct kpool_op_info)
 * @flags: %KPOOL_GET_NEXT, or 0
 * @name: the operation; ENOENT if there is none
 * @id: out: for &kpool_request.op. An operation that is registered again has a new one.
 * @op_flags: out: %KPOOL_OP_NEEDS_FILE, or 0
 * @min_input: out: the shortest input that it takes
 * @max_input: out: the longest
 * @max_output: out: the most output that it gives
 * @reserved: 0
 * @summary: out: what it does, in one line
 */
struct kpool_op_info {
	__u32 size;
	__u32 flags;
	char name[KPOOL_OP_NAME_MAX + 1];
	__u32 id;
	__u32 op_flags;
	__u32 min_input;
	__u32 max_input;
	__u32 max_output;
	__u32 reserved;
	char summary[80];
};

#define KPOOL_IOC_TYPE		0xBD

#define KPOOL_IOC_ATTACH	_IO(KPOOL_IOC_TYPE, 0)	/* struct kpool_attach */
#define KPOOL_IOC_EXECUTE	_IO(KPOOL_IOC_TYPE, 1)	/* struct kpool_execute */
#define KPOOL_IOC_CANCEL	_IO(KPOOL_IOC_TYPE, 2)	/* struct kpool_cancel */
#define KPOOL_IOC_GET_OP	_IO(KPOOL_IOC_TYPE, 3)	/* struct kpool_op_info */
#define KPOOL_IOC_GET_POOL	_IO(KPOOL_IOC_TYPE, 4)	/* struct kpool_info */
#define KPOOL_IOC_CREATE	_IO(KPOOL_IOC_TYPE, 5)	/* struct kpool_setup */
#define KPOOL_IOC_SET		_IO(KPOOL_IOC_TYPE, 6)	/* struct kpool_setup */
#define KPOOL_IOC_PRESTART	_IO(KPOOL_IOC_TYPE, 7)	/* struct kpool_prestart */
#define KPOOL_IOC_SHUTDOWN	_IO(KPOOL_IOC_TYPE, 8)	/* struct kpool_shutdown */
#define KPOOL_IOC_DESTROY	_IO(KPOOL_IOC_TYPE, 9)	/* struct kpool_shutdown */
#define KPOOL_IOC_GET_WORKERS	_IO(KPOOL_IOC_TYPE, 10)	/* struct kpool_workers */
#define KPOOL_IOC_INTERRUPT	_IO(KPOOL_IOC_TYPE, 11)	/* struct kpool_interrupt */
#define KPOOL_IOC_CANCEL_POOL	_IO(KPOOL_IOC_TYPE, 12)	/* struct kpool_cancel_pool */

/*
 * The built-in operations, whose ids are fixed. Each has the result 0, or a
 * negative errno.
 *
 * "nop" takes no input and does nothing.
 *
 * "sleep" and "spin" take a __u64 of nanoseconds, up to KPOOL_MAX_SLEEP_NS or
 * KPOOL_MAX_SPIN_NS (else ERANGE), and sleep or keep a CPU busy for that long.
 *
 * "hash" takes a struct kpool_hash_input and a file; its output is the digest.
 */
#define KPOOL_OP_NOP		1
#define KPOOL_OP_SLEEP		2
#define KPOOL_OP_SPIN		3
#define KPOOL_OP_HASH		4

#define KPOOL_MAX_SLEEP_NS	(86400ULL * 1000000000)	/* a day */
#define KPOOL_MAX_SPIN_NS	(60ULL * 1000000000)	/* a minute */

#define KPOOL_HASH_TO_END	(~0ULL)
#define KPOOL_HASH_MAX_DIGEST	64		/* an output_max that suits every algorithm */

/**
 * struct kpool_hash_input - the input of "hash"
 * @offset: where to start; the file's own position is neither used nor moved
 * @length: how many bytes, or %KPOOL_HASH_TO_END. The file's end ends any range.
 * @algorithm: a digest of the kernel's crypto API that needs no key, such as
 *	"sha256". Only a submitter with CAP_SYS_MODULE makes its module load.
 *
 * Refused at submit: EBADF, not open for reading. EISDIR. EOPNOTSUPP: neither a
 * block device nor a regular file of an ordinary filesystem (a pipe, procfs,
 * FUSE). ENOPKG: no such algorithm. EMSGSIZE: the digest exceeds output_max.
 * EINVAL: @offset is above 2^63 - 1, or the file is open with O_DIRECT.
 */
struct kpool_hash_input {
	__aligned_u64 offset;
	__aligned_u64 length;
	char algorithm[32];
};

#endif /* _UAPI_LINUX_KPOOL_H */
