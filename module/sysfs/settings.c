// SPDX-License-Identifier: GPL-2.0
/* The files of a pool's settings. */

#include <linux/ctype.h>
#include <linux/math64.h>
#include <linux/slab.h>
#include <linux/string_helpers.h>

#include "sysfs.h"

static struct kpool_files kpool_setting_files;

static const char *const kpool_policy_names[] = {
	[KPOOL_ABORT] = "abort",
	[KPOOL_CALLER_RUNS] = "caller_runs",
	[KPOOL_DISCARD] = "discard",
	[KPOOL_DISCARD_OLDEST] = "discard_oldest",
	[KPOOL_BLOCK] = "block",
};

static int kpool_parse_policy(const char *text, unsigned int *value)
{
	char name[sizeof("discard_oldest")];
	int policy;

	if (strlen(text) >= sizeof(name))
		return -EINVAL;
	string_lower(name, text);
	strreplace(name, '-', '_');
	policy = sysfs_match_string(kpool_policy_names, name);
	if (policy < 0)
		return policy;
	*value = policy;
	return 0;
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

static int kpool_parse_group(const char *text, unsigned int *value)
{
	*value = 0;
	if (!strcmp(text, "none"))
		return 0;
	if (kstrtouint(text, 10, value) || *value == UINT_MAX)
		return -EINVAL;
	*value += 1;		/* as 0 is none */
	return 0;
}

/* The table's range applies here even to a driver's pool: KPOOL_UNBOUNDED is not an operator's. */
static int kpool_parse_number(const struct kpool_setting *setting, const char *text,
			      unsigned int *value)
{
	s64 number;

	if (kstrtos64(text, 10, &number) || number < setting->min || number > setting->max)
		return -EINVAL;
	*value = number;
	return 0;
}

/* Returns whether @text, which has no newline, is a value. @config may point to it, or to @cpus. */
static bool kpool_parse(const struct kpool_setting *setting, const char *text,
			struct kpool_config *config, struct cpumask *cpus)
{
	unsigned int value;
	int err;

	switch (setting->unit) {
	case KPOOL_UNIT_CPUS:
		return !strcmp(text, "all") || (!cpulist_parse(text, cpus) && !cpumask_empty(cpus) &&
						kpool_config_put_cpus(config, cpus));
	case KPOOL_UNIT_PATH:
		return *text && kpool_config_put_cgroup(config, text);
	case KPOOL_UNIT_GROUP:
		err = kpool_parse_group(text, &value);
		break;
	case KPOOL_UNIT_POLICY:
		err = kpool_parse_policy(text, &value);
		break;
	case KPOOL_UNIT_MS:
		err = kpool_parse_duration(text, &value);
		break;
	default:
		err = kpool_parse_number(setting, text, &value);
	}
	if (!err)
		kpool_setting_put(setting, config, value);
	return !err;
}

static int kpool_emit_setting(const struct kpool_setting *setting,
			      const struct kpool_config *config, char *buf, int at)
{
	s64 value = kpool_setting_get(setting, config);

	switch (setting->unit) {
	case KPOOL_UNIT_CPUS:
		if (!config->cpumask)
			return at + sysfs_emit_at(buf, at, "all\n");
		return at + sysfs_emit_at(buf, at, "%*pbl\n", cpumask_pr_args(config->cpumask));
	case KPOOL_UNIT_PATH:
		return at + sysfs_emit_at(buf, at, "%s\n", config->cgroup ?: "/");
	case KPOOL_UNIT_GROUP:
		return at + (value ? sysfs_emit_at(buf, at, "%lld\n", value - 1) :
				     sysfs_emit_at(buf, at, "none\n"));
	case KPOOL_UNIT_POLICY:
		return at + sysfs_emit_at(buf, at, "%s\n", kpool_policy_names[value]);
	default:
		return at + sysfs_emit_at(buf, at, "%lld\n", value);
	}
}

/* A file's text, with one setting or all. */
struct kpool_page {
	const struct kpool_setting *setting;
	char *buf;
	int at;
};

static void kpool_emit_one(const struct kpool_config *config, void *data)
{
	struct kpool_page *page = data;

	page->at = kpool_emit_setting(page->setting, config, page->buf, page->at);
}

static ssize_t kpool_setting_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct kpool_page page = { .setting = kpool_row_of(&attr->attr), .buf = buf };

	kpool_read_config(kpool_of_dev(dev), kpool_emit_one, &page);
	return page.at;
}

static bool kpool_setting_writable(const struct kpool_setting *setting, struct kpool *pool)
{
	if (!setting->field)
		return false;
	return kpool_owner(pool) == KPOOL_OWNER_USER ||
	       ((kpool_fixed_flags(pool) & KPOOL_TUNABLE) &&
		!(setting->field & KPOOL_SET_DRIVER_ONLY));
}

/* @text is as it was written, and @count bytes long. */
static int kpool_setting_write(const struct kpool_setting *setting, struct kpool *pool, char *text,
			       size_t count, struct cpumask *cpus)
{
	const char *why = setting->fault;
	struct kpool_config config = {};
	int err = -EINVAL;

	if (text[count - 1] == '\n')
		text[--count] = 0;
	if (strcspn(text, "\n") == count && kpool_parse(setting, text, &config, cpus))
		err = kpool_retune_all(pool, &config, setting->field, &why);
	if (err == -EINVAL)
		pr_notice_ratelimited("%s: %s\n", kpool_name(pool), why);
	/* It is being destroyed: the same as once its files have gone. */
	return err == -ENOENT ? -ENODEV : err;
}

static ssize_t kpool_setting_store(struct device *dev, struct device_attribute *attr,
				   const char *buf, size_t count)
{
	const struct kpool_setting *setting = kpool_row_of(&attr->attr);
	struct kpool *pool = kpool_of_dev(dev);
	cpumask_var_t cpus;
	int err = -ENOMEM;
	char *text;

	/* Root can change a file's mode. */
	if (!kpool_setting_writable(setting, pool))
		return -EPERM;
	text = kmemdup_nul(buf, count, GFP_KERNEL);
	if (text && alloc_cpumask_var(&cpus, GFP_KERNEL)) {
		err = kpool_setting_write(setting, pool, text, count, cpus);
		free_cpumask_var(cpus);
	}
	kfree(text);
	return err ?: count;
}

static umode_t kpool_setting_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	struct kpool *pool = kpool_of_dev(kobj_to_dev(kobj));

	return kpool_setting_writable(kpool_row_of(attr), pool) ? 0644 : 0444;
}

const struct attribute_group kpool_settings_group = {
	.attrs = kpool_setting_files.attrs,
	.is_visible = kpool_setting_mode,
};

void kpool_make_setting_files(void)
{
	static const struct device_attribute attr = __ATTR(setting, 0644, kpool_setting_show,
							   kpool_setting_store);
	const struct kpool_setting *setting;

	kpool_for_each_row(setting, kpool_settings)
		kpool_add_file(&kpool_setting_files, &attr, setting->name, setting);
}

static void kpool_emit_all(const struct kpool_config *config, void *data)
{
	struct kpool_page *page = data;

	kpool_for_each_row(page->setting, kpool_settings) {
		page->at += sysfs_emit_at(page->buf, page->at, "%s ", page->setting->name);
		kpool_emit_one(config, page);
	}
}

int kpool_emit_settings(struct kpool *pool, char *buf, int at)
{
	struct kpool_page page = { .buf = buf, .at = at };

	kpool_read_config(pool, kpool_emit_all, &page);
	return page.at;
}
