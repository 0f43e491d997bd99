/* A private S3 server, which is MinIO, behind a proxy that can misbehave. Both are on loopback.
 */
#pragma once

#include "tests/support/s3_proxy.h"

#define TEST_BUCKET_URL "s3://weir"
#define TEST_KEY_ID "TESTKEYIDENTIFIER"
#define TEST_SECRET "test/secret+that/is/never/shown"

struct s3_server {
	struct s3_proxy *proxy;
	char *folder;
	struct process process;
};

/* Sets the AWS_* variables to it, for this program and its children, so call it before any other
 * thread starts. Returns NULL, and says why, if MinIO is not installed. */
struct s3_server *s3_server_start(void);
void s3_server_stop(struct s3_server *server);

/* Clears the variables that could lead elsewhere, and sets the test's keys and an endpoint. */
void s3_set_environment(const char *endpoint);
