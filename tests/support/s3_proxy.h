/* An HTTP proxy on loopback that notes requests, and spoils those that a test names. */
#pragma once

#include <glib.h>

#include "tests/support/process.h"

enum fault_kind {
	FAULT_ANSWER,  /* it answers by itself */
	FAULT_REPLACE, /* the server acts, and the proxy answers in its place */
	FAULT_DROP,    /* the server acts, and the connection ends with no answer */
	FAULT_CUT,     /* only half of the answer's body comes */
	FAULT_HOLD,    /* the request waits until the faults are cleared, or its client leaves */
};

struct fault {
	const char *pattern; /* a regular expression, for the request line and headers */
	enum fault_kind kind;
	unsigned times; /* 0 for always */
	int status;
	const char *body;
	unsigned spared; /* so many matching requests pass first */
};

struct s3_proxy;

/* With the port 0 there is no server, and faults must answer every request. */
struct s3_proxy *s3_proxy_start(uint16_t server_port);
void s3_proxy_stop(struct s3_proxy *proxy);
const char *s3_proxy_endpoint(const struct s3_proxy *proxy);

/* The first fault that matches a request is applied. Its strings must last until it is cleared. */
void s3_proxy_add_fault(struct s3_proxy *proxy, struct fault fault);
/* Clears the faults, and forgets the requests so far. */
void s3_proxy_reset(struct s3_proxy *proxy);

/* How many requests have matched a pattern. */
unsigned s3_proxy_count(struct s3_proxy *proxy, const char *pattern);
/* The bytes that the server has answered with. */
size_t s3_proxy_bytes(struct s3_proxy *proxy);
