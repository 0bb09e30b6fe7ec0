// SPDX-License-Identifier: GPL-2.0
/*
 * An interrupt-driven device that also needs polling, and a remove() that is
 * safe while both go on. The sensor sits on a slow bus, so reading it sleeps. It
 * interrupts for most new samples; a periodic poll picks up the rest.
 *
 * The second half of the file stands in for the hardware.
 */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/kpool.h>
#include <linux/module.h>
#include <linux/platform_device.h>

/* Only for hrtimer_setup() and its like on older kernels. */
#include "module/compat.h"

#define POLL_MS		10

static void chip_power(bool on);
static unsigned int chip_read_fifo(void);
static unsigned int chip_samples_made(void);

struct sensor {
	struct kpool *pool;
	int irq;
	struct kpool_task event;
	struct kpool_delayed_task poll;
	/* The pool is ordered, so its tasks share these without a lock. */
	unsigned int samples;
	unsigned int events;
	unsigned int polls;
};

static int sensor_event(struct kpool_task *task)
{
	struct sensor *sensor = container_of(task, struct sensor, event);

	sensor->samples += chip_read_fifo();
	WRITE_ONCE(sensor->events, sensor->events + 1);
	return 0;
}

static int sensor_poll(struct kpool_task *task)
{
	struct sensor *sensor = container_of(task, struct sensor, poll.task);

	sensor->samples += chip_read_fifo();
	WRITE_ONCE(sensor->polls, sensor->polls + 1);
	return 0;
}

static irqreturn_t sensor_interrupt(int irq, void *data)
{
	struct sensor *sensor = data;

	/*
	 * The queue has room for both tasks, so the only refusal is -EBUSY: a run
	 * is still to come, and it will see this sample too.
	 */
	kpool_execute_atomic(sensor->pool, &sensor->event);
	return IRQ_HANDLED;
}

static int sensor_probe(struct platform_device *pdev)
{
	const struct kpool_config config = KPOOL_ORDERED(2, .rt_priority = 10);
	struct device *dev = &pdev->dev;
	struct sensor *sensor;
	int err;

	/* Before the pool, so that it is freed after the pool has gone. */
	sensor = devm_kzalloc(dev, sizeof(*sensor), GFP_KERNEL);
	if (!sensor)
		return -ENOMEM;
	platform_set_drvdata(pdev, sensor);
	kpool_task_init(&sensor->event, sensor_event, NULL);
	kpool_task_init(&sensor->poll.task, sensor_poll, NULL);

	sensor->pool = devm_kpool_create(dev, &config, "%s", dev_name(dev));
	if (IS_ERR(sensor->pool))
		return PTR_ERR(sensor->pool);

	sensor->irq = platform_get_irq(pdev, 0);
	if (sensor->irq < 0)
		return sensor->irq;
	err = devm_request_irq(dev, sensor->irq, sensor_interrupt, 0, dev_name(dev), sensor);
	if (err)
		return err;

	err = kpool_schedule_with_fixed_delay(sensor->pool, &sensor->poll, 0, ms_to_ktime(POLL_MS));
	if (err)
		return err;
	chip_power(true);
	return 0;
}

static void sensor_remove(struct platform_device *pdev)
{
	struct sensor *sensor = platform_get_drvdata(pdev);

	/* From here neither task runs, although the interrupt goes on submitting. */
	kpool_disable_sync(sensor->pool, &sensor->event);
	kpool_disable_sync(sensor->pool, &sensor->poll.task);

	chip_power(false);
	sensor->samples += chip_read_fifo();
	dev_info(&pdev->dev, "read %u of %u samples in %u events and %u polls\n",
		 sensor->samples, chip_samples_made(), sensor->events, sensor->polls);
	/* devm now frees the interrupt, destroys the pool and frees @sensor, in that order. */
}

static ssize_t events_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct sensor *sensor = dev_get_drvdata(dev);

	return sysfs_emit(buf, "%u\n", READ_ONCE(sensor->events));
}
static DEVICE_ATTR_RO(events);

static ssize_t polls_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct sensor *sensor = dev_get_drvdata(dev);

	return sysfs_emit(buf, "%u\n", READ_ONCE(sensor->polls));
}
static DEVICE_ATTR_RO(polls);

static struct attribute *sensor_attrs[] = { &dev_attr_events.attr, &dev_attr_polls.attr, NULL };
ATTRIBUTE_GROUPS(sensor);

static struct platform_driver sensor_driver = {
	.probe = sensor_probe,
	.platform_remove = sensor_remove,
	.driver = { .name = KBUILD_MODNAME, .dev_groups = sensor_groups },
};

/* The make-believe chip: a sample each millisecond, and no interrupt for every fourth. */
static struct {
	struct platform_device *device;
	struct hrtimer clock;
	int irq;
	atomic_t fifo;
	unsigned int made;
} chip;

static enum hrtimer_restart chip_sample(struct hrtimer *clock)
{
	atomic_inc(&chip.fifo);
	if (++chip.made % 4)
		generic_handle_irq_safe(chip.irq);
	hrtimer_forward_now(clock, ms_to_ktime(1));
	return HRTIMER_RESTART;
}

static void chip_power(bool on)
{
	if (on) {
		chip.made = 0;
		hrtimer_start(&chip.clock, 0, HRTIMER_MODE_REL);
	} else {
		hrtimer_cancel(&chip.clock);
	}
}

static unsigned int chip_read_fifo(void)
{
	fsleep(200);
	return atomic_xchg(&chip.fifo, 0);
}

static unsigned int chip_samples_made(void)
{
	return chip.made;
}

static int __init kpool_sensor_init(void)
{
	struct resource irq = { .flags = IORESOURCE_IRQ };
	int err;

	hrtimer_setup(&chip.clock, chip_sample, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	/* With no owner, or our own handler would keep this module from unloading. */
	chip.irq = __irq_alloc_descs(-1, 1, 1, NUMA_NO_NODE, NULL, NULL);
	if (chip.irq < 0)
		return chip.irq;
	irq_set_chip_and_handler(chip.irq, &dummy_irq_chip, handle_simple_irq);
	irq_clear_status_flags(chip.irq, IRQ_NOREQUEST);
	irq.start = chip.irq;
	irq.end = chip.irq;

	chip.device = platform_device_register_simple(KBUILD_MODNAME, 0, &irq, 1);
	err = PTR_ERR_OR_ZERO(chip.device);
	if (err)
		goto free_irq;
	err = platform_driver_register(&sensor_driver);
	if (err)
		goto remove_device;
	return 0;

remove_device:
	platform_device_unregister(chip.device);
free_irq:
	irq_free_desc(chip.irq);
	return err;
}

static void __exit kpool_sensor_exit(void)
{
	platform_driver_unregister(&sensor_driver);
	platform_device_unregister(chip.device);
	irq_free_desc(chip.irq);
}

module_init(kpool_sensor_init);
module_exit(kpool_sensor_exit);
MODULE_DESCRIPTION("kpool example: an interrupt-driven device with periodic polling");
MODULE_LICENSE("GPL");
