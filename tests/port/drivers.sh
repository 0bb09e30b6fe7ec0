#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Filesystems and swap on the ported dm-crypt and loop. tests/port/drivers boots the guest for this.
# shellcheck source=../selftests/checks.sh
. /kpool/data/checks.sh

key=$(echo kpool | /usr/bin/sha512sum | cut -c 1-64)
export DM_DISABLE_UDEV=1

# encrypt [OPTION...]: /dev/mapper/secret on /dev/ram0.
encrypt() {
	succeeds dmsetup create secret --table \
		"0 $(blockdev --getsz /dev/ram0) crypt aes-xts-plain64 $key 0 /dev/ram0 0 $# $*"
}

# /dev/loop0 on a file of a filesystem on /dev/ram1.
attach() {
	mkdir -p /mnt/under
	succeeds mke2fs /dev/ram1
	succeeds mount /dev/ram1 /mnt/under
	succeeds truncate -s 28M /mnt/under/image
	succeeds losetup /dev/loop0 /mnt/under/image
}

detach() {
	succeeds losetup -d /dev/loop0
	eventually umount /mnt/under
}

# pools PREFIX
pools() {
	find /sys/class/kpool/ -name "$1*" | wc -l
}

# completed PREFIX: tasks that those pools have run.
completed() {
	cat /sys/class/kpool/"$1"*/stats/completed | awk '{ sum += $1 } END { print sum }'
}

# counter PATTERN: the sum of those lines of /proc/vmstat.
counter() {
	awk -v pattern="^$1" '$1 ~ pattern { sum += $2 } END { print sum }' /proc/vmstat
}

# The same bytes for each writer and size, and different ones in each block.
contents() {
	echo "$1"
	dd if=/tmp/random bs=64k count="$2" 2>/dev/null
}

# fill DEVICE BLOCKS: a new filesystem, and a file of so many 64 KiB from each of four writers in cgroups of their own.
fill() {
	mkdir -p /mnt/top
	succeeds mke2fs -b 4096 "$1"
	succeeds mount "$1" /mnt/top
	for writer in 1 2 3 4; do
		mkdir -p /sys/fs/cgroup/writer$writer
		(
			echo 0 >/sys/fs/cgroup/writer$writer/cgroup.procs || die "writer $writer has no cgroup"
			contents $writer "$2" >/mnt/top/$writer || die "writer $writer failed"
			succeeds sync /mnt/top/$writer
		) &
	done
	wait
	succeeds umount /mnt/top
}

# verify DEVICE BLOCKS: from the device, and not from a cache.
verify() {
	echo 3 >/proc/sys/vm/drop_caches
	succeeds mount -o ro "$1" /mnt/top
	for writer in 1 2 3 4; do
		(contents $writer "$2" | cmp - /mnt/top/$writer || die "file $writer differs") &
	done
	wait
	succeeds umount /mnt/top
}

# Takes all but 10 MiB of the memory that can be had, in pages that cannot be reclaimed.
squeeze() {
	mkdir -p /mnt/ballast
	succeeds mount -t ramfs ballast /mnt/ballast
	echo 3 >/proc/sys/vm/drop_caches
	spare=$(awk '$1 == "pages" && $2 == "free" { pages += $3 } $1 == "high" { pages -= $2 }
		END { print int(pages / 256) - 10 }' /proc/zoneinfo)
	succeeds dd if=/dev/zero of=/mnt/ballast/file bs=1M count="$spare"
}

release() {
	succeeds umount /mnt/ballast
	is "$(counter oom_kill)" 0
}

# under_pressure DEVICE: twice as much data as there is memory for.
under_pressure() {
	squeeze
	stolen=$(counter pgsteal_file)
	fill "$1" 80
	verify "$1" 80
	[ "$(counter pgsteal_file)" -gt $((stolen + 1000)) ] || die "there was no reclaim"
	release
}

# crypt_with [OPTION...]
crypt_with() {
	encrypt "$@"
	is "$(pools kcryptd)" 2
	fill /dev/mapper/secret 8
	verify /dev/mapper/secret 8
	tasks=$(completed kcryptd)
	succeeds dmsetup remove secret
	is "$(pools kcryptd)" 0
	[ "$tasks" -gt 16 ] || die "the pools ran only $tasks tasks"
}

test_crypt() {
	crypt_with
}

test_crypt_on_the_same_cpu() {
	crypt_with same_cpu_crypt submit_from_crypt_cpus
}

test_crypt_with_high_priority() {
	encrypt high_priority
	nice=$(cat /proc/[0-9]*/stat 2>/dev/null | awk '$2 ~ /^.kpool.kcryptd/ { print $19 }' | xargs)
	succeeds dmsetup remove secret
	is "$nice" "-20 -20"
}

test_stock_crypt_reads_what_the_ported_one_wrote() {
	encrypt
	fill /dev/mapper/secret 4
	succeeds dmsetup remove secret
	gives 255 '*' mount -t ext2 -o ro /dev/ram0 /mnt/top
	succeeds rmmod ported_crypt
	succeeds modprobe dm_crypt
	encrypt
	is "$(pools kcryptd)" 0
	verify /dev/mapper/secret 4
	succeeds dmsetup remove secret
	succeeds rmmod dm_crypt
	succeeds modprobe ported_crypt
}

test_crypt_under_memory_pressure() {
	encrypt
	under_pressure /dev/mapper/secret
	succeeds dmsetup remove secret
}

# Reclaim itself now waits for the pools.
test_swap_on_crypt() {
	encrypt
	succeeds mkswap /dev/mapper/secret
	succeeds swapon /dev/mapper/secret
	squeeze
	for writer in 1 2 3 4; do
		contents $writer 80 >swapped$writer
	done
	for writer in 1 2 3 4; do
		contents $writer 80 | cmp - swapped$writer || die "file $writer differs"
	done
	rm swapped?
	release
	succeeds swapoff /dev/mapper/secret
	succeeds dmsetup remove secret
	[ "$(counter pswpin)" -gt 500 ] || die "only $(counter pswpin) pages came back from swap"
}

test_loop() {
	attach
	fill /dev/loop0 8
	verify /dev/loop0 8
	[ "$(completed loop0)" -gt 4 ] || die "the pool ran only $(completed loop0) tasks"
	detach
}

test_loop_under_memory_pressure() {
	attach
	under_pressure /dev/loop0
	detach
}

test_unloading_leaves_no_pool() {
	is "$(pools loop)" 1
	succeeds rmmod ported_loop
	succeeds rmmod ported_crypt
	is "$(pools loop) $(pools kcryptd)" "0 0"
	is "$(dmesg | grep 'kpool: ')" "$(dmesg | grep 'kpool: loading out-of-tree')"
}

for module in aes_generic ecb xts ported_crypt ported_loop; do
	modprobe $module || exit
done
echo '+io +memory' >/sys/fs/cgroup/cgroup.subtree_control
# A RAM disk takes its memory when it is first written, which must not be during reclaim.
for disk in /dev/ram0 /dev/ram1; do
	dd if=/dev/zero of=$disk bs=1M count=32 conv=fsync 2>/dev/null || exit
done
dd if=/dev/urandom of=/tmp/random bs=64k count=80 2>/dev/null
run_tests
