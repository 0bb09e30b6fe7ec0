// SPDX-License-Identifier: GPL-2.0
/* The files of a pool's settings. */

#include <linux/ctype.h>
#include <linux/math64.h>
#include <linux/string_helpers.h>

#include "sysfs.h"

/* A file that shows one unsigned int of struct kpool_config, or one bit of it. */
struct kpool_setting {
	struct device_attribute attr;
	size_t offset;
	unsigned int bit;
	unsigned int field;		/* KPOOL_SET_* */
	int (*parse)(const char *text, unsigned int *value);
	const char *range;		/* for the log, when ->parse fails */
};

static const char *const kpool_policy_names[] = {
	[KPOOL_ABORT] = "abort",
	[KPOOL_CALLER_RUNS] = "caller_runs",
	[KPOOL_DISCARD] = "discard",
	[KPOOL_DISCARD_OLDEST] = "discard_oldest",
	[KPOOL_BLOCK] = "block",
};

/* No count is larger than a capacity, and KPOOL_UNBOUNDED is for drivers alone. */
static int kpool_parse_count(const char *text, unsigned int *value)
{
	return kstrtouint(text, 10, value) || *value > KPOOL_MAX_CAPACITY ? -EINVAL : 0;
}

static int kpool_parse_switch(const char *text, unsigned int *value)
{
	return kstrtouint(text, 10, value) || *value > 1 ? -EINVAL : 0;
}

static int kpool_parse_policy(const char *text, unsigned int *value)
{
	char name[sizeof("discard_oldest\n")];
	int policy;

	if (strlen(text) >= sizeof(name))
		return -EINVAL;
	string_lower(name, text);
	strreplace(name, '-', '_');
	policy = sysfs_match_string(kpool_policy_names, name);
	*value = policy;
	return min(policy, 0);
}

/* A whole number of milliseconds, written as 500, 500ms, 1.5s, 2m or 1h. */
static int kpool_parse_duration(const char *text, unsigned int *value)
{
	static const char *const units[] = { "", "ms", "s", "m", "h" };
	static const u32 unit_ms[] = { 1, 1, 1000, 60 * 1000, 3600 * 1000 };
	u32 divisor = 1, rest;
	bool fraction = false;
	u64 digits = 0;
	int unit;

	if (!isdigit(*text))
		return -EINVAL;
	for (; isdigit(*text) || (*text == '.' && !fraction && isdigit(text[1])); text++) {
		if (*text == '.') {
			fraction = true;
			continue;
		}
		digits = 10 * digits + *text - '0';
		divisor *= fraction ? 10 : 1;
		if (digits > U32_MAX || divisor > 1000000)
			return -EINVAL;
	}

	unit = sysfs_match_string(units, text);
	if (unit < 0)
		return unit;
	digits = div_u64_rem(digits * unit_ms[unit], divisor, &rest);
	*value = digits;
	return rest || digits > UINT_MAX ? -EINVAL : 0;
}

static struct kpool_setting *kpool_as_setting(struct attribute *attr)
{
	return container_of(attr, struct kpool_setting, attr.attr);
}

static unsigned int *kpool_setting_in(const struct kpool_setting *setting,
				      struct kpool_config *config)
{
	BUILD_BUG_ON(sizeof(config->policy) != sizeof(unsigned int));
	return (void *)config + setting->offset;
}

static int kpool_emit_setting(const struct kpool_setting *setting, struct kpool_config *config,
			      char *buf, int at)
{
	unsigned int value = *kpool_setting_in(setting, config);

	if (setting->field == KPOOL_SET_POLICY)
		return at + sysfs_emit_at(buf, at, "%s\n", kpool_policy_names[value]);
	return at + sysfs_emit_at(buf, at, "%u\n", setting->bit ? !!(value & setting->bit) : value);
}

static ssize_t kpool_setting_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct kpool_config config;

	kpool_get_config(kpool_of_dev(dev), &config);
	return kpool_emit_setting(kpool_as_setting(&attr->attr), &config, buf, 0);
}

static bool kpool_setting_writable(const struct kpool_setting *setting, struct kpool *pool)
{
	return kpool_owner(pool) == KPOOL_OWNER_USER ||
	       ((kpool_fixed_flags(pool) & KPOOL_TUNABLE) && setting->field != KPOOL_SET_POLICY);
}

static ssize_t kpool_setting_store(struct device *dev, struct device_attribute *attr,
				   const char *buf, size_t count)
{
	const struct kpool_setting *setting = kpool_as_setting(&attr->attr);
	struct kpool *pool = kpool_of_dev(dev);
	struct kpool_config config = {};
	unsigned int value;

	/* Root can change a file's mode. */
	if (!kpool_setting_writable(setting, pool))
		return -EPERM;
	if (strlen(buf) != count || setting->parse(buf, &value)) {
		pr_notice_ratelimited("kpool: %s: %s must be %s\n", kpool_name(pool),
				      attr->attr.name, setting->range);
		return -EINVAL;
	}

	*kpool_setting_in(setting, &config) = setting->bit ? value * setting->bit : value;
	return kpool_set_config(pool, &config, setting->field) ?: count;
}

#define KPOOL_SETTING(name, member, ...)						\
	(&(&(struct kpool_setting){							\
		.attr = __ATTR(name, 0644, kpool_setting_show, kpool_setting_store),	\
		.offset = offsetof(struct kpool_config, member),			\
		__VA_ARGS__								\
	})->attr.attr)

#define KPOOL_DURATION_RANGE	"0 to 4294967295 whole milliseconds, as in 500, 500ms, 1.5s or 2m"

static struct attribute *kpool_setting_attrs[] = {
	KPOOL_SETTING(core_size, core_size, .field = KPOOL_SET_CORE_SIZE,
		      .parse = kpool_parse_count, .range = "0 to max_size"),
	KPOOL_SETTING(max_size, max_size, .field = KPOOL_SET_MAX_SIZE,
		      .parse = kpool_parse_count, .range = "1 to 4096"),
	KPOOL_SETTING(queue_capacity, queue_capacity, .field = KPOOL_SET_QUEUE_CAPACITY,
		      .parse = kpool_parse_count, .range = "0 to 16777216"),
	KPOOL_SETTING(keep_alive_ms, keep_alive_ms, .field = KPOOL_SET_KEEP_ALIVE,
		      .parse = kpool_parse_duration, .range = KPOOL_DURATION_RANGE),
	KPOOL_SETTING(policy, policy, .field = KPOOL_SET_POLICY, .parse = kpool_parse_policy,
		      .range = "abort, caller_runs, discard, discard_oldest or block"),
	KPOOL_SETTING(eager, flags, .bit = KPOOL_EAGER, .field = KPOOL_SET_EAGER,
		      .parse = kpool_parse_switch, .range = "0 or 1"),
	KPOOL_SETTING(core_timeout, flags, .bit = KPOOL_CORE_TIMEOUT,
		      .field = KPOOL_SET_CORE_TIMEOUT, .parse = kpool_parse_switch,
		      .range = "0 or 1"),
	KPOOL_SETTING(stall_ms, stall_ms, .field = KPOOL_SET_STALL,
		      .parse = kpool_parse_duration, .range = KPOOL_DURATION_RANGE),
	NULL
};

static umode_t kpool_setting_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	struct kpool *pool = kpool_of_dev(kobj_to_dev(kobj));

	return kpool_setting_writable(kpool_as_setting(attr), pool) ? 0644 : 0444;
}

const struct attribute_group kpool_settings_group = {
	.attrs = kpool_setting_attrs,
	.is_visible = kpool_setting_mode,
};

int kpool_emit_settings(struct kpool *pool, char *buf, int at)
{
	struct kpool_config config;
	struct attribute **attr;

	kpool_get_config(pool, &config);
	for (attr = kpool_setting_attrs; *attr; attr++) {
		at += sysfs_emit_at(buf, at, "%s ", (*attr)->name);
		at = kpool_emit_setting(kpool_as_setting(*attr), &config, buf, at);
	}
	return at;
}
