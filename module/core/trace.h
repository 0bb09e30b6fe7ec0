/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints. A task's address is printed hashed, and ties its events together. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kpool

#if !defined(KPOOL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define KPOOL_TRACE_H

#include <linux/tracepoint.h>

#include "base.h"

DECLARE_EVENT_CLASS(kpool_task,
	TP_PROTO(const struct kpool_base *pool, const void *task, const void *run),
	TP_ARGS(pool, task, run),
	TP_STRUCT__entry(
		__array(char, pool, KPOOL_NAME_MAX + 1)
		__field(const void *, task)
		__field(const void *, run)
	),
	TP_fast_assign(
		memcpy(__entry->pool, pool->name, sizeof(__entry->pool));
		__entry->task = task;
		__entry->run = run;
	),
	TP_printk("pool=%s task=%p run=%ps", __entry->pool, __entry->task, __entry->run)
);

DEFINE_EVENT(kpool_task, kpool_submit,
	TP_PROTO(const struct kpool_base *pool, const void *task, const void *run),
	TP_ARGS(pool, task, run)
);

TRACE_EVENT(kpool_reject,
	TP_PROTO(const struct kpool_base *pool, const struct kpool_task *task, int error),
	TP_ARGS(pool, task, error),
	TP_STRUCT__entry(
		__array(char, pool, KPOOL_NAME_MAX + 1)
		__field(const void *, task)
		__field(const void *, run)
		__field(int, error)
	),
	TP_fast_assign(
		memcpy(__entry->pool, pool->name, sizeof(__entry->pool));
		__entry->task = task;
		__entry->run = task->run;
		__entry->error = error;
	),
	TP_printk("pool=%s task=%p run=%ps error=%d", __entry->pool, __entry->task, __entry->run,
		  __entry->error)
);

DEFINE_EVENT(kpool_task, kpool_start,
	TP_PROTO(const struct kpool_base *pool, const void *task, const void *run),
	TP_ARGS(pool, task, run)
);

TRACE_EVENT(kpool_end,
	TP_PROTO(const struct kpool_base *pool, const struct kpool_run *run, int result),
	TP_ARGS(pool, run, result),
	TP_STRUCT__entry(
		__array(char, pool, KPOOL_NAME_MAX + 1)
		__field(const void *, task)
		__field(const void *, run)
		__field(int, result)
	),
	TP_fast_assign(
		memcpy(__entry->pool, pool->name, sizeof(__entry->pool));
		__entry->task = run->task;
		__entry->run = run->run;
		__entry->result = result;
	),
	TP_printk("pool=%s task=%p run=%ps result=%d", __entry->pool, __entry->task, __entry->run,
		  __entry->result)
);

DECLARE_EVENT_CLASS(kpool_worker,
	TP_PROTO(const struct kpool_base *pool),
	TP_ARGS(pool),
	TP_STRUCT__entry(
		__array(char, pool, KPOOL_NAME_MAX + 1)
		__field(unsigned int, threads)
	),
	TP_fast_assign(
		memcpy(__entry->pool, pool->name, sizeof(__entry->pool));
		__entry->threads = kpool_hint(pool->threads.counts.working);
	),
	TP_printk("pool=%s threads=%u", __entry->pool, __entry->threads)
);

DEFINE_EVENT(kpool_worker, kpool_worker_start,
	TP_PROTO(const struct kpool_base *pool),
	TP_ARGS(pool)
);

DEFINE_EVENT(kpool_worker, kpool_worker_exit,
	TP_PROTO(const struct kpool_base *pool),
	TP_ARGS(pool)
);

TRACE_DEFINE_ENUM(KPOOL_RUNNING);
TRACE_DEFINE_ENUM(KPOOL_SHUTDOWN);
TRACE_DEFINE_ENUM(KPOOL_STOP);
TRACE_DEFINE_ENUM(KPOOL_TIDYING);
TRACE_DEFINE_ENUM(KPOOL_TERMINATED);

TRACE_EVENT(kpool_state,
	TP_PROTO(const struct kpool_base *pool, enum kpool_state state),
	TP_ARGS(pool, state),
	TP_STRUCT__entry(
		__array(char, pool, KPOOL_NAME_MAX + 1)
		__field(unsigned int, state)
	),
	TP_fast_assign(
		memcpy(__entry->pool, pool->name, sizeof(__entry->pool));
		__entry->state = state;
	),
	TP_printk("pool=%s state=%s", __entry->pool,
		  __print_symbolic(__entry->state,
				   { KPOOL_RUNNING, "running" },
				   { KPOOL_SHUTDOWN, "shutdown" },
				   { KPOOL_STOP, "stop" },
				   { KPOOL_TIDYING, "tidying" },
				   { KPOOL_TERMINATED, "terminated" }))
);

#endif /* KPOOL_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH module/core
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
