// SPDX-License-Identifier: GPL-2.0
#include <gcrypt.h>

#include "kpoolctl.h"
#include "stream.h"

/* By table, since a name that both know need not mean the same: their crc32 differ. */
static const struct {
	const char *name;
	int id;
} digests[] = {
	{ "md4", GCRY_MD_MD4 }, { "md5", GCRY_MD_MD5 }, { "rmd160", GCRY_MD_RMD160 },
	{ "sha1", GCRY_MD_SHA1 }, { "sha224", GCRY_MD_SHA224 }, { "sha256", GCRY_MD_SHA256 },
	{ "sha384", GCRY_MD_SHA384 }, { "sha512", GCRY_MD_SHA512 },
	{ "sha3-224", GCRY_MD_SHA3_224 }, { "sha3-256", GCRY_MD_SHA3_256 },
	{ "sha3-384", GCRY_MD_SHA3_384 }, { "sha3-512", GCRY_MD_SHA3_512 },
	{ "blake2b-160", GCRY_MD_BLAKE2B_160 }, { "blake2b-256", GCRY_MD_BLAKE2B_256 },
	{ "blake2b-384", GCRY_MD_BLAKE2B_384 }, { "blake2b-512", GCRY_MD_BLAKE2B_512 },
	{ "streebog256", GCRY_MD_STRIBOG256 }, { "streebog512", GCRY_MD_STRIBOG512 },
	{ "sm3", GCRY_MD_SM3 }, { "wp512", GCRY_MD_WHIRLPOOL },
};

static int find_digest(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(digests); i++)
		if (!strcmp(name, digests[i].name))
			return digests[i].id;
	return GCRY_MD_NONE;
}

int hash_stream(int fd, const char *algorithm, uint8_t digest[KPOOL_HASH_MAX_DIGEST])
{
	/* Aligned for a descriptor that was opened with O_DIRECT. */
	static _Alignas(4096) char buffer[65536];
	int id = find_digest(algorithm), result;
	gcry_md_hd_t state;
	ssize_t length;

	if (id == GCRY_MD_NONE || !gcry_check_version(NULL) || gcry_md_open(&state, id, 0))
		return -ENOPKG;
	while ((length = read(fd, buffer, sizeof(buffer))) > 0)
		gcry_md_write(state, buffer, length);
	result = length ? -errno : (int)gcry_md_get_algo_dlen(id);
	if (result > 0)
		memcpy(digest, gcry_md_read(state, id), result);
	gcry_md_close(state);
	return result;
}
