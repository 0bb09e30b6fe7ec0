// SPDX-License-Identifier: GPL-2.0
// Workqueue calls become kpool's: the names, the sense of each result and the unit of each delay.
// kpool-port applies these rules to calls whose work items and queues it knows to be the driver's own.
// Two markers live only between rules: TASK_OF(delayed task) and FROM_JIFFIES(delay).

// The short forms, spelled out.

@@
expression W, T, Q;
@@
(
- schedule_work(W)
+ queue_work(kpool_system, W)
|
- schedule_work_on(WORK_CPU_UNBOUND, W)
+ queue_work(kpool_system, W)
|
- queue_work_on(WORK_CPU_UNBOUND, Q, W)
+ queue_work(Q, W)
|
- schedule_delayed_work(W, T)
+ queue_delayed_work(kpool_system, W, T)
|
- schedule_delayed_work_on(WORK_CPU_UNBOUND, W, T)
+ queue_delayed_work(kpool_system, W, T)
|
- queue_delayed_work_on(WORK_CPU_UNBOUND, Q, W, T)
+ queue_delayed_work(Q, W, T)
|
- mod_delayed_work_on(WORK_CPU_UNBOUND, Q, W, T)
+ mod_delayed_work(Q, W, T)
)

// Submits. A workqueue says true for "queued", and kpool says 0.

@@
expression W, T, Q;
@@
(
- queue_work(Q, W);
+ kpool_execute_atomic(Q, W);
|
- queue_delayed_work(Q, W, T);
+ kpool_schedule_unless_pending(Q, W, FROM_JIFFIES(T));
|
- mod_delayed_work(Q, W, T);
+ kpool_schedule(Q, W, FROM_JIFFIES(T));
)

@@
expression W, T, Q;
@@
(
- queue_work(Q, W)
+ !kpool_execute_atomic(Q, W)
|
- queue_delayed_work(Q, W, T)
+ !kpool_schedule_unless_pending(Q, W, FROM_JIFFIES(T))
|
- mod_delayed_work(Q, W, T)
+ kpool_schedule(Q, W, FROM_JIFFIES(T)) == KPOOL_MOVED
)

@@
expression E;
symbol false;
@@
  if (
- \( !!E \| !E == 0 \| !E == false \)
+ E
  ) return;

// Setting up.

@@
expression W, F, D;
@@
(
- \( INIT_WORK \| INIT_WORK_ONSTACK \)(W, F)
+ kpool_task_init(W, F, NULL)
|
- \( INIT_DELAYED_WORK \| INIT_DELAYED_WORK_ONSTACK \)(W, F)
+ kpool_task_init(TASK_OF(W), F, NULL)
|
- devm_work_autocancel(D, W, F)
+ devm_kpool_task_init(D, W, F, NULL)
|
- devm_delayed_work_autocancel(D, W, F)
+ devm_kpool_task_init(D, TASK_OF(W), F, NULL)
|
- DECLARE_WORK(W, F)
+ DEFINE_KPOOL_TASK(W, F, NULL)
|
- DECLARE_DELAYED_WORK(W, F)
+ DEFINE_KPOOL_DELAYED_TASK(W, F, NULL)
|
- __WORK_INITIALIZER(W, F)
+ KPOOL_TASK_INIT(F, NULL)
|
- __DELAYED_WORK_INITIALIZER(W, F, 0)
+ KPOOL_DELAYED_TASK_INIT(F, NULL)
)

// Cancels, waits and questions. NULL is the pool that the task last went to.

@@
expression W;
@@
(
- cancel_work(W)
+ kpool_cancel(NULL, W)
|
- cancel_delayed_work(W)
+ kpool_cancel(NULL, TASK_OF(W))
|
- cancel_work_sync(W)
+ kpool_cancel_sync(NULL, W)
|
- cancel_delayed_work_sync(W)
+ kpool_cancel_sync(NULL, TASK_OF(W))
|
- disable_work(W)
+ kpool_disable(NULL, W)
|
- disable_delayed_work(W)
+ kpool_disable(NULL, TASK_OF(W))
|
- disable_work_sync(W)
+ kpool_disable_sync(NULL, W)
|
- disable_delayed_work_sync(W)
+ kpool_disable_sync(NULL, TASK_OF(W))
|
- enable_work(W)
+ kpool_enable(NULL, W)
|
- enable_delayed_work(W)
+ kpool_enable(NULL, TASK_OF(W))
|
- flush_work(W)
+ kpool_wait(NULL, W, MAX_SCHEDULE_TIMEOUT)
|
- flush_delayed_work(W)
+ kpool_flush_delayed(NULL, W)
|
- work_pending(W)
+ kpool_pending(W)
|
- delayed_work_pending(W)
+ kpool_pending(TASK_OF(W))
|
- flush_workqueue(W)
+ kpool_flush(W)
|
- drain_workqueue(W)
+ kpool_drain(W)
|
- destroy_workqueue(W)
+ kpool_drain_and_destroy(W)
)

@@
@@
- current_work()
+ kpool_current_task()

// Between a delayed task, its task and the object around them.

@@
expression W, V, M;
@@
- from_work(V, W, M)
+ container_of(W, typeof(*V), M)

@@
expression W, M;
type T;
@@
(
- container_of(to_delayed_work(W), T, M)
+ container_of(W, T, M.task)
|
- TASK_OF(to_delayed_work(W))
+ W
)

@@
expression W;
@@
- to_delayed_work(W)
+ container_of(W, struct kpool_delayed_task, task)

@@
expression E, I;
identifier name;
@@
(
- TASK_OF(&*E)
+ &(E)->task
|
- TASK_OF(&(E->name))
+ &E->name.task
|
- TASK_OF(&E)
+ &E.task
|
- TASK_OF(name)
+ &name->task
|
- TASK_OF(E->name)
+ &E->name->task
|
- TASK_OF(E.name)
+ &E.name->task
|
- TASK_OF(E[I])
+ &E[I]->task
|
- TASK_OF(E)
+ &(E)->task
)

// Delays. A time that was converted to jiffies keeps the unit in which it was written.

@@
expression T;
symbol HZ;
@@
(
- FROM_JIFFIES(0)
+ 0
|
- FROM_JIFFIES(HZ)
+ ktime_set(1, 0)
|
- FROM_JIFFIES(\( T * HZ \| HZ * T \| secs_to_jiffies(T) \))
+ ktime_set(T, 0)
|
- FROM_JIFFIES(msecs_to_jiffies(T))
+ ms_to_ktime(T)
|
- FROM_JIFFIES(usecs_to_jiffies(T))
+ ns_to_ktime(mul_u32_u32(T, NSEC_PER_USEC))
|
- FROM_JIFFIES(nsecs_to_jiffies(T))
+ ns_to_ktime(T)
|
- FROM_JIFFIES(T)
+ kpool_jiffies_to_ktime(T)
)
