# SPDX-License-Identifier: GPL-2.0
"""The workqueue interface: what has a counterpart in kpool, and why the rest has none."""

WORK = "struct work_struct"
DELAYED = "struct delayed_work"
QUEUE = "struct workqueue_struct"
RUN = "work_func_t"
NOUNS = {WORK: "work item", DELAYED: "work item", QUEUE: "workqueue", RUN: "work function"}

TYPES = {"work_struct": "kpool_task", "delayed_work": "kpool_delayed_task", "workqueue_struct": "kpool"}
# (type, member): (kpool's member, its type, its depth of pointers)
MEMBERS = {(DELAYED, "work"): ("task", WORK, 0), (WORK, "func"): ("run", RUN, 0)}

SYSTEM_QUEUES = {
    **dict.fromkeys(["system_wq", "system_percpu_wq", "system_long_wq", "system_unbound_wq", "system_dfl_wq",
                     "system_dfl_long_wq", "system_power_efficient_wq"], "kpool_system"),
    **dict.fromkeys(["system_freezable_wq", "system_freezable_power_efficient_wq"], "kpool_system_freezable"),
}

# What calls.cocci rewrites, with the type of each argument; None is anything else.
CPU = "cpu"
SUBMITS: dict[str, tuple[str | None, ...]] = {
    "schedule_work": (WORK,),
    "schedule_work_on": (CPU, WORK),
    "queue_work": (QUEUE, WORK),
    "queue_work_on": (CPU, QUEUE, WORK),
    "schedule_delayed_work": (DELAYED, None),
    "schedule_delayed_work_on": (CPU, DELAYED, None),
    **dict.fromkeys(["queue_delayed_work", "mod_delayed_work"], (QUEUE, DELAYED, None)),
    **dict.fromkeys(["queue_delayed_work_on", "mod_delayed_work_on"], (CPU, QUEUE, DELAYED, None)),
}
DEFINERS = {"DECLARE_WORK": WORK, "DECLARE_DELAYED_WORK": DELAYED}
WHOLE_QUEUE = ("flush_workqueue", "drain_workqueue", "destroy_workqueue")
# Their statements go: an on-stack task needs no annotation.
DROPPED = {"destroy_work_on_stack": (WORK,), "destroy_delayed_work_on_stack": (DELAYED,)}
CALLS: dict[str, tuple[str | None, ...]] = {
    **SUBMITS,
    **DROPPED,
    **dict.fromkeys(["INIT_WORK", "INIT_WORK_ONSTACK"], (WORK, RUN)),
    **dict.fromkeys(["INIT_DELAYED_WORK", "INIT_DELAYED_WORK_ONSTACK"], (DELAYED, RUN)),
    **dict.fromkeys([*DEFINERS, "__WORK_INITIALIZER"], (None, RUN)),
    "__DELAYED_WORK_INITIALIZER": (None, RUN, None),
    "devm_work_autocancel": (None, WORK, RUN),
    "devm_delayed_work_autocancel": (None, DELAYED, RUN),
    **dict.fromkeys(["cancel_work", "cancel_work_sync", "disable_work", "disable_work_sync", "enable_work",
                     "flush_work", "work_pending", "to_delayed_work"], (WORK,)),
    **dict.fromkeys(["cancel_delayed_work", "cancel_delayed_work_sync", "disable_delayed_work",
                     "disable_delayed_work_sync", "enable_delayed_work", "flush_delayed_work",
                     "delayed_work_pending"], (DELAYED,)),
    **dict.fromkeys(WHOLE_QUEUE, (QUEUE,)),
    "from_work": (None, None, None),
    "current_work": (),
}
# kpool's counterparts return something else.
NO_RESULT = ("flush_work", "flush_delayed_work", *WHOLE_QUEUE, *DROPPED)

# The older ways to make a queue, as alloc_workqueue()'s flags with a max_active of 1.
LEGACY_CREATORS = {
    "create_workqueue": ("WQ_MEM_RECLAIM",),
    "create_singlethread_workqueue": ("WQ_UNBOUND", "WQ_MEM_RECLAIM"),
    "create_freezable_workqueue": ("WQ_UNBOUND", "WQ_FREEZABLE", "WQ_MEM_RECLAIM"),
}
CREATORS = ("alloc_workqueue", "alloc_ordered_workqueue", *LEGACY_CREATORS)
# With no counterpart, a flag either chooses the kind of pool or is a hint that a pool does not need.
FLAGS = {"WQ_MEM_RECLAIM": "KPOOL_MEM_RECLAIM", "WQ_FREEZABLE": "KPOOL_FREEZABLE", "WQ_SYSFS": "KPOOL_TUNABLE",
         **dict.fromkeys(["WQ_UNBOUND", "WQ_PERCPU", "WQ_HIGHPRI", "WQ_CPU_INTENSIVE", "WQ_POWER_EFFICIENT"], "")}
LIMITS = {"WQ_DFL_ACTIVE": 256, "WQ_MAX_ACTIVE": 512, "WQ_UNBOUND_MAX_ACTIVE": 512}

SOFTIRQ = "its work runs in softirq context, and kpool's runs in threads"
OR_NAME_A_POOL = "; if another pool will do, name it with --queue"
# A system queue that no shared pool can stand in for.
SPECIAL_QUEUES = {
    **dict.fromkeys(["system_bh_wq", "system_bh_highpri_wq"], SOFTIRQ + OR_NAME_A_POOL),
    "system_highpri_wq": "kpool_system runs at normal priority" + OR_NAME_A_POOL,
}
ON_ONE_CPU = "the work must run on one CPU, and for kpool a CPU is only a preference"
UNPORTABLE = {name: reason for reason, names in {
    SOFTIRQ: "WQ_BH",
    "kpool has no task that waits for an RCU grace period":
        "rcu_work queue_rcu_work flush_rcu_work to_rcu_work INIT_RCU_WORK INIT_RCU_WORK_ONSTACK",
    "kpool's timers are not deferrable, and wake an idle CPU; if that will do, make it plain delayed work":
        "INIT_DEFERRABLE_WORK INIT_DEFERRABLE_WORK_ONSTACK DECLARE_DEFERRABLE_WORK",
    ON_ONE_CPU: "work_on_cpu work_on_cpu_safe schedule_on_each_cpu",
    "it waits for the work of other subsystems, which stays on the system workqueue": "flush_scheduled_work",
    "kpool has no direct counterpart":
        """work_busy queue_work_node enable_and_queue_work workqueue_congested workqueue_set_max_active
        workqueue_set_min_active current_is_workqueue_rescuer set_worker_desc execute_in_process_context
        execute_work workqueue_attrs alloc_workqueue_attrs free_workqueue_attrs apply_workqueue_attrs
        workqueue_sysfs_register alloc_workqueue_lockdep_map alloc_ordered_workqueue_lockdep_map
        devm_alloc_workqueue devm_alloc_ordered_workqueue INIT_WORK_ONSTACK_KEY""",
    "it is internal to workqueues":
        """__INIT_WORK __INIT_DELAYED_WORK __flush_workqueue delayed_work_timer_fn work_data_bits __WQ_LEGACY
        __WQ_ORDERED __WQ_ORDERED_EXPLICIT WORK_STRUCT_PENDING_BIT WORK_STRUCT_PENDING WORK_DATA_INIT""",
}.items() for name in names.split()}

FUNCTIONS = {*CALLS, *CREATORS}
NAMES = {*FUNCTIONS, *TYPES, RUN, *SYSTEM_QUEUES, *SPECIAL_QUEUES, *UNPORTABLE, *FLAGS, *LIMITS}
