// SPDX-License-Identifier: GPL-2.0
/* Settings: their table, checking them, and changing them in one step. */

#include <linux/export.h>
#include <linux/slab.h>

#include "pool.h"
#include "tables.h"

#define KPOOL_LIVE_FLAGS	(KPOOL_EAGER | KPOOL_CORE_TIMEOUT)
#define KPOOL_ALL_FLAGS		(2 * KPOOL_USER_INTERRUPT - 1)
#define KPOOL_DURATIONS		"0 to 4294967295 whole milliseconds, as in 500, 500ms, 1.5s or 2m"
#define KPOOL_CGROUPS		"the path of a cgroup v2 that exists, as in /proc/PID/cgroup, of at most 255 bytes"

#define KPOOL_ROW(name_, member, set, low, high, range)				\
	.name = #name_, .fault = #name_ " must be " range, .field = (set),	\
	.offset = offsetof(struct kpool_config, member),			\
	.size = sizeof_field(struct kpool_config, member), .min = (low), .max = (high)
#define KPOOL_LIMIT(name, member, set, unit_, low, high, range)		\
	{ KPOOL_ROW(name, member, set, low, high, range), .unit = KPOOL_UNIT_##unit_,	\
	  .abi = offsetof(struct kpool_limits, name) }
#define KPOOL_VALUE(name, set, unit_, low, high, range)			\
	{ KPOOL_ROW(name, name, set, low, high, range), .unit = KPOOL_UNIT_##unit_,	\
	  .abi = offsetof(struct kpool_settings, name) }
#define KPOOL_FLAG(name, set, flag)						\
	{ KPOOL_ROW(name, flags, set, 0, 1, "0 or 1"), .unit = KPOOL_UNIT_NUMBER,	\
	  .abi = offsetof(struct kpool_settings, flags), .bit = (flag) }

const struct kpool_setting kpool_settings[] = {
	KPOOL_VALUE(core_size, KPOOL_SET_CORE_SIZE, NUMBER, 0, KPOOL_MAX_WORKERS, "0 to max_size"),
	KPOOL_VALUE(max_size, KPOOL_SET_MAX_SIZE, NUMBER, 1, KPOOL_MAX_WORKERS, "1 to 4096"),
	KPOOL_VALUE(queue_capacity, KPOOL_SET_QUEUE_CAPACITY, NUMBER, 0, KPOOL_MAX_CAPACITY,
		    "0 to 16777216"),
	KPOOL_VALUE(keep_alive_ms, KPOOL_SET_KEEP_ALIVE, MS, 0, UINT_MAX, KPOOL_DURATIONS),
	KPOOL_VALUE(policy, KPOOL_SET_POLICY, POLICY, KPOOL_ABORT, KPOOL_BLOCK,
		    "abort, caller_runs, discard, discard_oldest or block"),
	KPOOL_FLAG(eager, KPOOL_SET_EAGER, KPOOL_EAGER),
	KPOOL_FLAG(core_timeout, KPOOL_SET_CORE_TIMEOUT, KPOOL_CORE_TIMEOUT),
	KPOOL_VALUE(stall_ms, KPOOL_SET_STALL, MS, 0, UINT_MAX, KPOOL_DURATIONS),
	KPOOL_FLAG(local, 0, KPOOL_LOCAL),
	KPOOL_LIMIT(nice, nice, KPOOL_SET_PRIORITY, NUMBER, MIN_NICE, MAX_NICE, "-20 to 19"),
	KPOOL_LIMIT(rt_priority, rt_priority, KPOOL_SET_PRIORITY, NUMBER, 0, MAX_RT_PRIO - 1, "0 to 99"),
	KPOOL_LIMIT(time_limit_ms, time_limit_ms, KPOOL_SET_TIME_LIMIT, MS, 0, UINT_MAX, KPOOL_DURATIONS),
	KPOOL_LIMIT(group, attach_group, KPOOL_SET_GROUP, GROUP, 0, UINT_MAX,
		    "an id from 0 to 4294967294, or none"),
	KPOOL_LIMIT(cpus, cpumask, KPOOL_SET_CPUMASK, CPUS, 0, 0,
		    "CPUs of this machine, as in 0-3,8, or all"),
	KPOOL_LIMIT(cgroup, cgroup, KPOOL_SET_CGROUP, PATH, 0, 0, KPOOL_CGROUPS),
	{}
};

/* Of no meaning for a pointer's row. */
s64 kpool_setting_get(const struct kpool_setting *setting, const struct kpool_config *config)
{
	u32 value = *(const u32 *)((const void *)config + setting->offset);

	if (setting->bit)
		return !!(value & setting->bit);
	return setting->min < 0 ? (s32)value : (s64)value;
}

void kpool_setting_put(const struct kpool_setting *setting, struct kpool_config *config, u32 value)
{
	u32 *member = (void *)config + setting->offset;

	*member = setting->bit ? (*member & ~setting->bit) | (value ? setting->bit : 0) : value;
}

static bool kpool_in_range(const struct kpool_setting *setting, const struct kpool_config *config,
			   enum kpool_owner owner)
{
	s64 value = kpool_setting_get(setting, config);

	if (setting->field == KPOOL_SET_QUEUE_CAPACITY && value == KPOOL_UNBOUNDED)
		return owner == KPOOL_OWNER_DRIVER;
	return setting->min == setting->max || (value >= setting->min && value <= setting->max);
}

/* NULL, or a line that names a setting and its range. */
const char *kpool_config_fault(const struct kpool_config *config, enum kpool_owner owner)
{
	const struct kpool_setting *setting;

	/* The range of core_size is in terms of max_size, so it comes after that. */
	kpool_for_each_row(setting, kpool_settings + 1)
		if (!kpool_in_range(setting, config, owner))
			return setting->fault;
	if (config->core_size > config->max_size)
		return kpool_settings[0].fault;
	if (!config->keep_alive_ms && (config->flags & KPOOL_CORE_TIMEOUT))
		return "keep_alive_ms must be above 0 with core_timeout";
	if (config->flags & ~KPOOL_ALL_FLAGS)
		return "flags has an unknown bit";
	if (config->rt_priority && config->nice)
		return "nice must be 0 with an rt_priority";
	if (config->cpumask && !cpumask_intersects(config->cpumask, cpu_possible_mask))
		return "cpumask must name a CPU of this machine";
	if (config->cgroup && (owner == KPOOL_OWNER_DRIVER || (config->flags & KPOOL_LOCAL)))
		return "cgroup must be empty for a local pool, or a driver's";
	return NULL;
}

/* Returns those of @fields that name no setting. */
static unsigned int kpool_merge(struct kpool_config *to, const struct kpool_config *from,
				unsigned int fields)
{
	const struct kpool_setting *setting;
	unsigned int unknown = fields;

	kpool_for_each_row(setting, kpool_settings) {
		if (!(fields & setting->field))
			continue;
		if (setting->bit)
			kpool_setting_put(setting, to, kpool_setting_get(setting, from));
		else
			memcpy((void *)to + setting->offset, (const void *)from + setting->offset,
			       setting->size);
		unknown &= ~setting->field;
	}
	return unknown;
}

static void kpool_own_cpumask(struct kpool *pool, struct kpool_config *config)
{
	if (config->cpumask && config->cpumask != pool->asked_cpus) {
		cpumask_copy(pool->asked_cpus, config->cpumask);
		config->cpumask = pool->asked_cpus;
	}
}

/* The table of idle times for a pool that may grow to @max_size; it never shrinks. */
static unsigned long *kpool_alloc_idle_times(unsigned int max_size)
{
	return kcalloc(max_size, sizeof(unsigned long), GFP_KERNEL);
}

/* What a cgroup has against a thread is the setting's fault. */
static int kpool_blame_cgroup(int err, const char **why)
{
	if (!err || err == -ENOMEM || err == -EAGAIN || err == -EINTR)
		return err;
	*why = err == -ENOENT || err == -ENOTDIR || err == -ENODEV ? "cgroup must be " KPOOL_CGROUPS :
	       "cgroup must be one that root can write to, and that can hold these threads";
	return -EINVAL;
}

/* For a @config without a fault. */
int kpool_config_init(struct kpool *pool, const struct kpool_config *config, const char **why)
{
	struct kpool_base *base = kpool_base(pool);
	struct kpool_anchor *anchor;

	kpool_slots_swap(&pool->slots, kpool_alloc_idle_times(config->max_size), config->max_size);
	if (!pool->slots.idle_since || !zalloc_cpumask_var(&pool->asked_cpus, GFP_KERNEL) ||
	    kpool_attrs_init(&base->attrs))
		return -ENOMEM;

	anchor = kpool_anchor_at(config->cgroup);
	if (IS_ERR(anchor))
		return kpool_blame_cgroup(PTR_ERR(anchor), why);
	base->attrs.anchor = anchor;
	base->attrs.movable = pool->owner == KPOOL_OWNER_USER && !(config->flags & KPOOL_LOCAL);

	pool->config = *config;
	pool->config.cgroup = anchor ? anchor->path : NULL;
	kpool_own_cpumask(pool, &pool->config);
	if (config->hooks) {
		base->hooks = *config->hooks;
		pool->config.hooks = &base->hooks;
	}
	base->flags = config->flags & ~KPOOL_LIVE_FLAGS;
	base->ordered = config->max_size == 1;
	kpool_attrs_set(&base->attrs, &pool->config, KPOOL_SET_CPUMASK);
	return 0;
}

/* Returns the table of idle times that is not in use. */
static unsigned long *kpool_commit(struct kpool *pool, struct kpool_config *config,
				   unsigned int fields, unsigned long *idle_since)
{
	kpool_own_cpumask(pool, config);
	kpool_attrs_set(&kpool_base(pool)->attrs, config, fields);

	kpool_lock(pool);
	idle_since = kpool_slots_swap(&pool->slots, idle_since, config->max_size);
	kpool_merge(&pool->config, config, fields);
	WRITE_ONCE(kpool_base(pool)->ordered, config->max_size == 1);
	kpool_slots_expire(pool, 0);
	kpool_unlock(pool);

	kpool_manager_apply(&pool->manager, fields);
	return idle_since;
}

/* Under the mutex: the pool's settings with @fields of @config, and what is wrong with them. */
static const char *kpool_propose(struct kpool *pool, const struct kpool_config *config,
				 unsigned int fields, struct kpool_config *merged)
{
	*merged = pool->config;
	return kpool_merge(merged, config, fields) ? "fields has an unknown bit" :
						     kpool_config_fault(merged, pool->owner);
}

static int kpool_retune_in_place(struct kpool *pool, const struct kpool_config *config,
				 unsigned int fields, const char **why)
{
	unsigned long *idle_since = NULL;
	struct kpool_config merged;

	/* A stale length can only be too small, and then costs an allocation. */
	if ((fields & KPOOL_SET_MAX_SIZE) && config->max_size > READ_ONCE(pool->slots.room) &&
	    config->max_size <= KPOOL_MAX_WORKERS) {
		idle_since = kpool_alloc_idle_times(config->max_size);
		if (!idle_since)
			return -ENOMEM;
	}

	mutex_lock(&pool->manager.mutex);
	*why = kpool_propose(pool, config, fields, &merged);
	if (!*why)
		idle_since = kpool_commit(pool, &merged, fields, idle_since);
	mutex_unlock(&pool->manager.mutex);

	kfree(idle_since);
	return *why ? -EINVAL : 0;
}

/* Workers cannot move under the mutex, so they go first, and back if the rest fails. */
static int kpool_retune_and_move(struct kpool *pool, const struct kpool_config *config,
				 unsigned int fields, const char **why)
{
	struct kpool_manager *manager = &pool->manager;
	struct kpool_anchor *anchor;
	struct kpool_config merged;
	const char *no_fault;
	int err;

	mutex_lock(&manager->mutex);
	*why = kpool_propose(pool, config, fields, &merged);
	mutex_unlock(&manager->mutex);
	if (*why)
		return -EINVAL;
	anchor = kpool_anchor_at(config->cgroup);
	if (IS_ERR(anchor))
		return kpool_blame_cgroup(PTR_ERR(anchor), why);
	merged = *config;
	merged.cgroup = anchor ? anchor->path : NULL;

	mutex_lock(&manager->moving);
	if (!anchor && !manager->base.attrs.anchor) {
		err = kpool_retune_in_place(pool, &merged, fields, why);
	} else if (manager->stopped) {
		err = -ENOENT;
	} else {
		err = kpool_blame_cgroup(kpool_manager_move(manager, &anchor), why);
		if (!err) {
			err = kpool_retune_in_place(pool, &merged, fields, why);
			if (err && kpool_manager_move(manager, &anchor))
				kpool_retune_in_place(pool, &merged, KPOOL_SET_CGROUP, &no_fault);
		}
	}
	mutex_unlock(&manager->moving);
	kpool_anchor_free(anchor);
	return err;
}

int kpool_retune(struct kpool *pool, const struct kpool_config *config, unsigned int fields,
		 const char **why)
{
	*why = NULL;
	if ((fields & KPOOL_SET_CGROUP) && kpool_base(pool)->attrs.movable)
		return kpool_retune_and_move(pool, config, fields, why);
	return kpool_retune_in_place(pool, config, fields, why);
}

/**
 * kpool_set_config() - change settings, all at once or not at all
 * @pool: the pool
 * @config: the new values
 * @fields: which to take from @config: %KPOOL_SET_CORE_SIZE and its kin
 *
 * Raising core_size adds workers for queued tasks; so does raising max_size in an
 * eager pool. Lowering max_size removes idle workers at once, and busy ones after
 * their task. Lowering queue_capacity drops nothing. Idle time already spent
 * counts towards a new keep-alive. Priority and CPUs apply to every worker before
 * this returns.
 *
 * Context: Process context; sleeps.
 * Return: 0; %-EINVAL, and the kernel log names the setting; or %-ENOMEM, only
 * when max_size rises.
 */
int kpool_set_config(struct kpool *pool, const struct kpool_config *config, unsigned int fields)
{
	const char *why;
	int err = kpool_retune(pool, config, fields, &why);

	if (err == -EINVAL)
		pr_notice_ratelimited("%s: %s\n", kpool_name(pool), why);
	return err;
}
EXPORT_SYMBOL_GPL(kpool_set_config);

/**
 * kpool_get_config() - read a pool's settings
 * @pool: the pool
 * @config: filled in; its cpumask and hooks point to the pool's own copies
 *
 * Context: Wherever wake_up() may be called.
 */
void kpool_get_config(struct kpool *pool, struct kpool_config *config)
{
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	*config = pool->config;
	spin_unlock_irqrestore(&pool->lock, flags);
}
EXPORT_SYMBOL_GPL(kpool_get_config);

unsigned int kpool_time_limit(const struct kpool *pool)
{
	/* A run that begins during a retune may get either. */
	return data_race(pool->config.time_limit_ms);
}
