// SPDX-License-Identifier: GPL-2.0
/*
 * A device whose unbind waits for a task of a freezable pool, with the device's lock held.
 * The task can be frozen, and ends when the parameter "finish" is set.
 */
#include <linux/freezer.h>
#include <linux/kpool.h>
#include <linux/module.h>
#include <linux/platform_device.h>

static bool finish;
module_param(finish, bool, 0600);
MODULE_PARM_DESC(finish, "Let the task end");

static struct platform_device *device;

static int wait_for_hardware(struct kpool_task *task)
{
	while (!READ_ONCE(finish)) {
		schedule_timeout_idle(2);
		try_to_freeze();
	}
	return 0;
}

static int unbind_probe(struct platform_device *pdev)
{
	static DEFINE_KPOOL_TASK(task, wait_for_hardware, NULL);
	const struct kpool_config config = KPOOL_FIXED(1, 0, .flags = KPOOL_FREEZABLE);
	struct kpool *pool = devm_kpool_create(&pdev->dev, &config, "unbind");

	return PTR_ERR_OR_ZERO(pool) ?: kpool_execute(pool, &task);
}

static struct platform_driver driver = {
	.driver.name = KBUILD_MODNAME,
	.probe = unbind_probe,
};

static int __init unbind_init(void)
{
	int err = platform_driver_register(&driver);

	if (err)
		return err;
	device = platform_device_register_simple(KBUILD_MODNAME, PLATFORM_DEVID_NONE, NULL, 0);
	if (IS_ERR(device))
		platform_driver_unregister(&driver);
	return PTR_ERR_OR_ZERO(device);
}
module_init(unbind_init);

static void __exit unbind_exit(void)
{
	WRITE_ONCE(finish, true);
	platform_device_unregister(device);
	platform_driver_unregister(&driver);
}
module_exit(unbind_exit);

MODULE_DESCRIPTION("A device that is slow to unbind, for kpool's tests");
MODULE_LICENSE("GPL");
