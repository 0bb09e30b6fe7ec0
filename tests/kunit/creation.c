// SPDX-License-Identifier: GPL-2.0
/* Making a pool: initialisers, names, bad settings, fixed flags and devm. */

#include <kunit/device.h>
#include <linux/device.h>

#include "fixture.h"

static void fixed_pool(struct kunit *test)
{
	const struct kpool_config config = KPOOL_FIXED(3, 1, .policy = KPOOL_DISCARD);
	struct kpool *pool = new_pool(test, &config);
	int i;

	for (i = 0; i < 3; i++)
		running(test, pool);
	submitted(test, pool);
	EXPECT_DROPPED(submitted(test, pool), -ENOBUFS);
	EXPECT_COUNTS(test, pool, 3, 3, 1);
}

static void cached_pool(struct kunit *test)
{
	const struct kpool_config config = KPOOL_CACHED(3);
	struct kpool *pool = new_pool(test, &config);

	KUNIT_EXPECT_EQ(test, config.keep_alive_ms, 60000);
	finish(submitted(test, pool));
	finish(submitted(test, pool));
	KUNIT_EXPECT_EQ(test, stats(pool)->largest_pool_size, 1);
	burst(test, pool, 3);
	KUNIT_EXPECT_EQ(test, stats(pool)->largest_queued, 0);
}

static void ordered_pool(struct kunit *test)
{
	const struct kpool_config config = KPOOL_ORDERED(4, .policy = KPOOL_BLOCK);
	struct kpool *pool = new_pool(test, &config);
	struct probe *probes[32];
	int i;

	use_one_queue(test);
	for (i = 0; i < ARRAY_SIZE(probes); i++)
		probes[i] = submitted(test, pool);
	finish(probes[i - 1]);
	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		KUNIT_EXPECT_EQ(test, probes[i]->run_order, 2 * i + 1);
		KUNIT_EXPECT_EQ(test, probes[i]->done_order, 2 * i + 2);
	}
}

/* The error of creating a pool, or 0. */
static int try_create(const struct kpool_config *config, const char *name)
{
	struct kpool *pool = kpool_create(config, "%s", name);
	int err = PTR_ERR_OR_ZERO(pool);

	kpool_destroy(pool);
	return err;
}

static const struct cpumask no_cpus;

static const struct setting {
	const char *name;
	int err;
	struct kpool_config config;
} settings[] = {
	{ "max alone", 0, { .max_size = 1 } },
	{ "max 0", -EINVAL, {} },
	{ "largest max", 0, { .core_size = KPOOL_MAX_WORKERS, .max_size = KPOOL_MAX_WORKERS } },
	{ "max too large", -EINVAL, { .max_size = KPOOL_MAX_WORKERS + 1 } },
	{ "max UINT_MAX", -EINVAL, { .max_size = UINT_MAX } },
	{ "core above max", -EINVAL, { .core_size = 3, .max_size = 2 } },
	{ "largest queue", 0, KPOOL_ORDERED(KPOOL_MAX_CAPACITY) },
	{ "queue too large", -EINVAL, KPOOL_ORDERED(KPOOL_MAX_CAPACITY + 1) },
	{ "unbounded", 0, KPOOL_ORDERED(KPOOL_UNBOUNDED) },
	{ "almost unbounded", -EINVAL, KPOOL_ORDERED(KPOOL_UNBOUNDED - 1) },
	{ "core timeout", 0, KPOOL_ORDERED(0, .flags = KPOOL_CORE_TIMEOUT, .keep_alive_ms = 1) },
	{ "core timeout of 0", -EINVAL, KPOOL_ORDERED(0, .flags = KPOOL_CORE_TIMEOUT) },
	{ "unknown policy", -EINVAL, KPOOL_ORDERED(0, .policy = KPOOL_BLOCK + 1) },
	{ "unknown flag", -EINVAL, KPOOL_ORDERED(0, .flags = KPOOL_USER_INTERRUPT << 1) },
	{ "nice -20", 0, KPOOL_ORDERED(0, .nice = -20) },
	{ "nice -21", -EINVAL, KPOOL_ORDERED(0, .nice = -21) },
	{ "nice 19", 0, KPOOL_ORDERED(0, .nice = 19) },
	{ "nice 20", -EINVAL, KPOOL_ORDERED(0, .nice = 20) },
	{ "priority 99", 0, KPOOL_ORDERED(0, .rt_priority = 99) },
	{ "priority 100", -EINVAL, KPOOL_ORDERED(0, .rt_priority = 100) },
	{ "nice and priority", -EINVAL, KPOOL_ORDERED(0, .nice = 1, .rt_priority = 1) },
	{ "no CPU", -EINVAL, KPOOL_ORDERED(0, .cpumask = &no_cpus) },
};

KUNIT_ARRAY_PARAM_DESC(setting, settings, name);

static void settings_are_checked_at_creation(struct kunit *test)
{
	const struct setting *setting = test->param_value;

	KUNIT_EXPECT_EQ(test, try_create(&setting->config, "ku"), setting->err);
}

static void settings_are_checked_at_a_retune(struct kunit *test)
{
	const struct setting *setting = test->param_value;
	const struct kpool_config *config = &setting->config;
	struct kpool *pool = POOL(test, 2, 5, 7);
	struct kpool_config before, after;
	/* A retune takes no flags but those that it names. */
	int err = config->flags & ~KPOOL_CORE_TIMEOUT ? 0 : setting->err;

	kpool_get_config(pool, &before);
	KUNIT_EXPECT_EQ(test, kpool_set_config(pool, config, 2 * KPOOL_SET_CPUMASK - 1), err);
	kpool_get_config(pool, &after);
	if (err)
		KUNIT_EXPECT_MEMEQ(test, &after, &before,
				   offsetof(struct kpool_config, rt_priority));
	else
		KUNIT_EXPECT_EQ(test, after.queue_capacity, config->queue_capacity);
}

/* Whether a pool that asks for @name gets @given. */
static bool named(struct kunit *test, const char *name, const char *given)
{
	const struct kpool_config config = KPOOL_ORDERED(0);
	struct kpool *pool = kpool_create(&config, "%s", name);
	bool same;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pool);
	same = !strcmp(kpool_name(pool), given);
	kpool_destroy(pool);
	return same;
}

static void any_name_but_the_empty_one_is_made_to_fit(struct kunit *test)
{
	static const char *const names[][2] = {
		{ "0aZ_.:@+-", "0aZ_.:@+-" }, { "..", "pool.." }, { "-a", "pool-a" },
		{ "kcryptd/253:0", "kcryptd_253:0" }, { "a b[1]", "a_b_1_" }, { "a\n", "a_" },
		{ "a%s", "a_s" }, { "\xe9", "pool_" },
	};
	const struct kpool_config config = KPOOL_ORDERED(0);
	char name[KPOOL_NAME_MAX + 2] = "";
	int i;

	KUNIT_EXPECT_EQ(test, try_create(&config, ""), -EINVAL);
	for (i = 0; i < ARRAY_SIZE(names); i++)
		KUNIT_EXPECT_TRUE_MSG(test, named(test, names[i][0], names[i][1]), "name %d", i);
	memset(name, 'n', KPOOL_NAME_MAX + 1);
	KUNIT_EXPECT_TRUE(test, named(test, name + 1, name + 1));
	KUNIT_EXPECT_TRUE(test, named(test, name, name + 1));
}

static void a_name_is_taken_until_destroy(struct kunit *test)
{
	const struct kpool_config config = KPOOL_ORDERED(0, .data = test);
	struct kpool *pool = new_pool(test, &config);

	KUNIT_EXPECT_STREQ(test, kpool_name(pool), "ku0");
	KUNIT_EXPECT_PTR_EQ(test, kpool_data(pool), test);
	kpool_shutdown(pool);
	KUNIT_EXPECT_FALSE(test, named(test, "ku0", "ku0"));
	destroy_pool(test, pool);
	KUNIT_EXPECT_TRUE(test, named(test, "ku0", "ku0"));
	kpool_destroy(NULL);
}

static void fixed_flags_stay_as_they_were_made(struct kunit *test)
{
	const unsigned int fixed = KPOOL_NO_POLL | KPOOL_FREEZABLE | KPOOL_MEM_RECLAIM |
				   KPOOL_TUNABLE | KPOOL_USER_SUBMIT | KPOOL_USER_SHUTDOWN;
	const unsigned int live = KPOOL_SET_EAGER | KPOOL_SET_CORE_TIMEOUT;
	struct kpool *with = POOL(test, 1, 1, 0, .flags = fixed), *without = POOL(test, 1, 1, 0);
	struct kpool_config config;

	KUNIT_EXPECT_EQ(test, RETUNE(with, live, .flags = 0), 0);
	kpool_get_config(with, &config);
	KUNIT_EXPECT_EQ(test, config.flags, fixed | kind_of_pools(test));
	KUNIT_EXPECT_EQ(test, RETUNE(without, live, .flags = fixed), 0);
	kpool_get_config(without, &config);
	KUNIT_EXPECT_EQ(test, config.flags, kind_of_pools(test));
}

static void only_a_tunable_pool_can_be_resized_through_sysfs(struct kunit *test)
{
	struct kpool *tunable = POOL(test, 1, 1, 0, .flags = KPOOL_TUNABLE);
	struct kpool *closed = POOL(test, 1, 1, 0);
	struct kpool_config config;

	KUNIT_EXPECT_EQ(test, write_setting(tunable, "max_size", "3"), 0);
	KUNIT_EXPECT_LT(test, write_setting(tunable, "policy", "discard"), 0);
	kpool_get_config(tunable, &config);
	KUNIT_EXPECT_EQ(test, config.max_size, 3);
	KUNIT_EXPECT_EQ(test, config.policy, KPOOL_ABORT);

	KUNIT_EXPECT_LT(test, write_setting(closed, "max_size", "3"), 0);
	kpool_get_config(closed, &config);
	KUNIT_EXPECT_EQ(test, config.max_size, 1);
}

static int take_a_while(struct probe *probe)
{
	linger();
	return 0;
}

static void devm_destroys_the_pool_with_its_device(struct kunit *test)
{
	const struct kpool_config config = KPOOL_ORDERED(1), bad = {};
	struct device *dev = kunit_device_register(test, "kpool-kunit");
	struct probe *probe;
	struct kpool *pool;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev);
	KUNIT_EXPECT_EQ(test, PTR_ERR(devm_kpool_create(dev, &bad, "ku")), -EINVAL);
	pool = devm_kpool_create(dev, &config, "ku-%s-%d", "devm", 1);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pool);
	KUNIT_EXPECT_FALSE(test, named(test, "ku-devm-1", "ku-devm-1"));

	probe = acting(test, pool, take_a_while, NULL);
	start(probe);
	kunit_device_unregister(test, dev);
	EXPECT_RAN(probe, 0);
	KUNIT_EXPECT_TRUE(test, named(test, "ku-devm-1", "ku-devm-1"));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(fixed_pool),
	KUNIT_CASE(cached_pool),
	KUNIT_CASE(ordered_pool),
	KUNIT_CASE_PARAM(settings_are_checked_at_creation, setting_gen_params),
	KUNIT_CASE_PARAM(settings_are_checked_at_a_retune, setting_gen_params),
	KUNIT_CASE(any_name_but_the_empty_one_is_made_to_fit),
	KUNIT_CASE(a_name_is_taken_until_destroy),
	KUNIT_CASE(fixed_flags_stay_as_they_were_made),
	KUNIT_CASE(only_a_tunable_pool_can_be_resized_through_sysfs),
	KUNIT_CASE(devm_destroys_the_pool_with_its_device),
	{}
};

SUITE(creation, cases);
