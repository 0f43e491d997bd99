/* A function that can fail returns 0 (or a count) on success and a negative errno on failure.
 * If it takes a `struct error *`, it has filled that in whenever it fails. */
#pragma once

#include "weir/storage/base/common.h"

#define SQLSTATE_UNSUPPORTED "0A000"

struct error {
	char sqlstate[6];
	int position; /* 1-based byte offset into the statement's text; 0 if there is none */
	char message[1024];
};

/* Words an error whose SQLSTATE follows from `rc`, a negative errno: -ENOTSUP is 0A000, -ENOMEM
 * 53200, -ENOSPC 53100, -ECANCELED 57014, -EBADMSG XX001, -E2BIG 54000, and so on. */
void error_word(struct error *err, int rc, const char *format, ...) WEIR_PRINTF(3, 4);
void error_word_sql(struct error *err, const char *sqlstate, const char *format, ...)
	WEIR_PRINTF(3, 4);

/* Words an error and yields `rc`. */
#define error_set(err, rc, ...)                                                                    \
	({                                                                                         \
		int error_rc = (rc);                                                               \
		error_word(err, error_rc, __VA_ARGS__);                                            \
		error_rc < 0 ? error_rc : -EIO;                                                    \
	})

/* Words an error with one of PostgreSQL's SQLSTATEs and yields -EINVAL. */
#define error_sql(err, sqlstate, ...) (error_word_sql(err, sqlstate, __VA_ARGS__), -EINVAL)

/* Puts "CONTEXT: " before the message of an error that is already worded. */
void error_prefix(struct error *err, const char *format, ...) WEIR_PRINTF(2, 3);
