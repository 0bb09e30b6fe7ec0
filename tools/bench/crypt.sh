# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For a plan with dm-crypt rows: maps each kind of target over one RAM disk, when it is first needed.

export DM_DISABLE_UDEV=1
declare -A crypt_devices

# Even when it succeeds, dmsetup remarks that the guest has no semaphores.
mapper() {
	dmsetup "$@" 2>/tmp/dmsetup || ! cat /tmp/dmsetup >&2
}

end_crypt() {
	mapper remove_all
	rmmod crypt_local crypt_plain bio_load
}

# crypt TARGET OPTION|- CIPHER read|write BYTES DEPTH CPUS MS
crypt() {
	local name=$1-$2-$3 option="1 $2" cipher='cipher_null-ecb -'

	if [ -z "${crypt_devices[$name]-}" ]; then
		[ "$2" != - ] || option=
		[ "$3" = null ] || cipher="aes-xts-plain64 $(sha512sum </dev/null | cut -c 1-128)"
		mapper create "$name" --table "0 $(blockdev --getsz /dev/ram0) $1 $cipher 0 /dev/ram0 0 $option"
		crypt_devices[$name]=/dev/mapper/$name
	fi
	echo "${crypt_devices[$name]} ${*:4}" >/sys/module/bio_load/parameters/run
	echo "$(</sys/module/bio_load/parameters/run)"
}

for module in /bench/*.ko; do
	insmod "$module"
done
trap end_crypt EXIT
# A RAM disk allocates a page when it is first written, and reads of a missing one copy nothing.
dd if=/dev/zero of=/dev/ram0 bs=1M count=$(($(blockdev --getsz /dev/ram0) / 2048)) conv=fsync 2>/dev/null
