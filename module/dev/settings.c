// SPDX-License-Identifier: GPL-2.0
/* A pool's settings, to and from the structures of the ioctls. */

#include <linux/cpumask.h>
#include <linux/string.h>

#include "../pool/tables.h"
#include "client.h"

#define KPOOL_ABI_CPUS	(sizeof_field(struct kpool_limits, cpus) * BITS_PER_BYTE)

/* Where the ioctl's structure @args has the value of @row. */
#define kpool_abi_member(args, row) \
	(((row)->field & KPOOL_SET_LIMITS ? (void *)&(args)->limits : (void *)&(args)->settings) + (row)->abi)

static void kpool_export_cpus(struct kpool_limits *limits, const struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu(cpu, cpus)
		if (cpu < KPOOL_ABI_CPUS)
			limits->cpus[cpu / 64] |= BIT_ULL(cpu % 64);
}

static void kpool_export_config(const struct kpool_config *config, void *data)
{
	struct kpool_info *info = data;
	struct kpool_limits *limits = &info->limits;
	const struct kpool_setting *row;

	memset(&info->settings, 0, sizeof(info->settings));
	memset(limits, 0, sizeof(*limits));
	kpool_for_each_row(row, kpool_settings) {
		switch (row->unit) {
		case KPOOL_UNIT_GROUP:
			limits->has_group = !!config->attach_group;
			limits->group = config->attach_group ? config->attach_group - 1 : 0;
			break;
		case KPOOL_UNIT_CPUS:
			kpool_export_cpus(limits, config->cpumask ?: cpu_none_mask);
			break;
		case KPOOL_UNIT_PATH:
			strscpy(limits->cgroup, config->cgroup ?: "", sizeof(limits->cgroup));
			break;
		default:
			memcpy(kpool_abi_member(info, row), (const void *)config + row->offset, row->size);
		}
	}
}

void kpool_export_settings(struct kpool *pool, struct kpool_info *info)
{
	kpool_read_config(pool, kpool_export_config, info);
}

static bool kpool_import_cpus(const struct kpool_limits *limits, struct kpool_config *config,
			      struct cpumask *cpus)
{
	unsigned int cpu;

	cpumask_clear(cpus);
	for (cpu = 0; cpu < KPOOL_ABI_CPUS; cpu++) {
		if (!(limits->cpus[cpu / 64] & BIT_ULL(cpu % 64)))
			continue;
		if (cpu >= nr_cpu_ids)
			return false;
		cpumask_set_cpu(cpu, cpus);
	}
	return kpool_config_put_cpus(config, cpus);
}

static bool kpool_import_setting(const struct kpool_setup *args, const struct kpool_setting *row,
				 struct kpool_config *config, struct cpumask *cpus)
{
	const struct kpool_limits *limits = &args->limits;

	switch (row->unit) {
	case KPOOL_UNIT_GROUP:
		config->attach_group = limits->has_group ? limits->group + 1 : 0;
		if (!limits->has_group)
			return !limits->group;
		return limits->has_group == 1 && limits->group != U32_MAX;
	case KPOOL_UNIT_CPUS:
		return kpool_import_cpus(limits, config, cpus);
	case KPOOL_UNIT_PATH:
		return memchr(limits->cgroup, 0, sizeof(limits->cgroup)) &&
		       kpool_config_put_cgroup(config, limits->cgroup);
	default:
		memcpy((void *)config + row->offset, kpool_abi_member(args, row), row->size);
		return true;
	}
}

/*
 * Returns NULL, or what is wrong with @args as far as the pool does not judge it. @config
 * may point to @cpus, and into @args.
 */
const char *kpool_import_settings(const struct kpool_setup *args, struct kpool_config *config,
				  struct cpumask *cpus)
{
	const struct kpool_setting *row;

	if (args->settings.reserved || args->limits.reserved)
		return "reserved must be 0";

	memset(config, 0, sizeof(*config));
	kpool_for_each_row(row, kpool_settings)
		if (!kpool_import_setting(args, row, config, cpus))
			return row->fault;
	/* Operations read files, which must stop before the disks do. */
	config->flags |= KPOOL_FREEZABLE;
	return NULL;
}
