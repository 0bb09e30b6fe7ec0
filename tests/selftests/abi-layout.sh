#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The ABI's structures have no implicit padding, and one layout for 32 and 64 bits.
# shellcheck disable=SC2317 # check() calls the functions
set -eu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
count=0
status=0

check() {
	name=$1
	shift
	count=$((count + 1))
	if "$@" >"$work/output" 2>&1; then
		echo "ok $count $name"
	else
		sed 's/^/# /' "$work/output"
		echo "not ok $count $name"
		status=1
	fi
}

# layout BITS: every structure of the header, as pahole sees it.
layout() {
	gcc -m"$1" -g -fno-eliminate-unused-debug-types -Iuapi \
		-idirafter "/usr/include/$(gcc -print-multiarch)" \
		-c -x c uapi/linux/kpool.h -o "$work/$1.o"
	pahole --prefix_filter kpool_ "$work/$1.o" >"$work/$1"
}

all_are_there() {
	[ "$(grep -c '^struct kpool_.* {' "$work/64")" = "$(grep -c '^struct kpool_.* {' uapi/linux/kpool.h)" ]
}

no_padding() {
	! grep -E -B3 'hole|padding' "$work/$1"
}

layout 64
layout 32
echo "TAP version 13"
echo "1..4"
check "pahole sees every structure" all_are_there
check "no padding with 64 bits" no_padding 64
check "no padding with 32 bits" no_padding 32
check "the same layout for both" diff "$work/32" "$work/64"
exit $status
