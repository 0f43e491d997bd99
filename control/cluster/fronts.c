#include "control/cluster/fronts.h"

#include "control/rpc/convert.h"
#include "control/shard/read.h"

static int send_fetch(struct fronts *fronts, size_t part, const struct shard_read *shards,
		      struct error *err)
{
	struct call *call = &fronts->calls[part];
	struct buffer request = {&call->job->budget};
	Rpc__Fetch body = RPC__FETCH__INIT;

	body.id = fronts->id;
	shard_read_encode(shards, part, fronts->count, &request);

	int rc = call_send(call, RPC_MESSAGE(call->id, FETCH, fetch, &body),
			   buffer_to_span(&request), err);

	buffer_free(&request);
	return rc;
}

int fronts_open(struct fronts *fronts, const struct table_read *read, const GPtrArray *members,
		struct error *err)
{
	if (!read->shards)
		return 0;

	const Shard__Request *request = &read->shards->request;
	/* Queries of different single servers then go to different nodes. */
	size_t first = g_str_hash(request->servers[0]->name);

	fronts->id = (uint64_t)g_random_int() << 32 | g_random_int();
	fronts->count = MIN(request->n_servers, members->len);
	fronts->calls = g_new0(struct call, fronts->count);
	for (size_t i = 0; i < fronts->count; i++) {
		call_open(&fronts->calls[i], members->pdata[(first + i) % members->len], read->job,
			  NULL);
		TRY(send_fetch(fronts, i, read->shards, err));
	}
	for (size_t i = 0; i < fronts->count; i++) {
		TRY(call_wait_held(&fronts->calls[i], err));
		TRY(shard_read_measure(read->shards, buffer_to_span(&fronts->calls[i].measures),
				       err));
	}
	return 0;
}

bool fronts_include(const struct fronts *fronts, const struct member *member)
{
	for (size_t i = 0; i < fronts->count; i++)
		if (fronts->calls[i].member == member)
			return true;
	return false;
}

void fronts_close(struct fronts *fronts)
{
	calls_close(fronts->calls, fronts->count);
	g_free(fronts->calls);
}
