/* Every statement is fenced by the epoch in the table `state`.
 *
 * A transaction begins by locking that row, if it has the mandate's epoch. A new leader must change
 * the row, so a transaction ends before the takeover or does not begin. The lock also makes
 * transactions serial, as SQLite's are. A read is followed by a look at the epoch, in the same
 * round trip: if that is still ours, no other leader had changed or collected anything. */
#include "control/catalog/engine_postgres.h"

#include "control/catalog/engine_driver.h"
#include "control/catalog/recall.h"
#include "weir/storage/base/clock.h"

#define INQUIRY_NS (NS_PER_S * 2 * SILENCE_S)
#define INQUIRY_PAUSE_US 100000

struct postgres_engine {
	struct engine base;
	struct mandate *mandate;
	bool writes;
	struct pg_connection *connection; /* NULL if there is none now */
	bool in_transaction;
	bool has_failed;	 /* the transaction */
	uint64_t token;		 /* of the transaction, which leaves it in `state` */
	unsigned doubts_settled; /* of the mandate's */
	struct recall recall;
	uint64_t changes_recalled; /* the mandate's, when those results were true */
};

static struct postgres_engine *postgres_of(struct engine *engine)
{
	return CONTAINER_OF(engine, struct postgres_engine, base);
}

void mandate_suspend(struct mandate *mandate, const struct error *why)
{
	g_mutex_lock(&mandate->lock);
	mandate->lapse = *why;
	mandate->is_valid = false;
	g_mutex_unlock(&mandate->lock);
}

int mandate_ended(const struct mandate *mandate, struct error *err)
{
	error_word_sql(err, SQLSTATE_CANNOT_SERVE,
		       "this appliance no longer leads: another has taken over the catalog %s",
		       mandate->settings.name);
	return -ECONNRESET;
}

static int check_mandate(struct mandate *mandate, struct error *err)
{
	if (mandate->is_valid)
		return 0;
	g_mutex_lock(&mandate->lock);
	*err = mandate->lapse;
	g_mutex_unlock(&mandate->lock);
	return -ECONNRESET;
}

/* For statements that can be repeated: a connection that has been idle may prove to be dead. */
static int run_afresh(struct postgres_engine *engine, struct pg_statement *statements, size_t count,
		      struct error *err)
{
	if (engine->connection) {
		int rc = pg_run(&engine->connection, statements, count, err);

		if (engine->connection || !engine->mandate->is_valid)
			return rc;
	}
	TRY(pg_connect(&engine->mandate->settings, &engine->connection, err));
	return pg_run(&engine->connection, statements, count, err);
}

/* Fails unless the last statement, which looks for the epoch, finds it. Before there is an epoch
 * that one is left out. */
static int run_fenced(struct postgres_engine *engine, struct pg_statement *statements, size_t count,
		      struct error *err)
{
	struct mandate *mandate = engine->mandate;

	TRY(check_mandate(mandate, err));
	TRY(run_afresh(engine, statements, mandate->epoch ? count : count - 1, err));
	return mandate->epoch && !statements[count - 1].rows ? mandate_ended(mandate, err) : 0;
}

/* Waits for any transaction that is still open. Returns 1 if the latest commit was `token`'s, and 0
 * if that never will commit. */
static int find_outcome(struct postgres_engine *engine, uint64_t token, struct error *err)
{
	const struct cell parameters[] = {cell_number(token), cell_number(engine->mandate->epoch)};
	struct pg_statement looks[] = {
		{"SELECT 1 FROM state FOR SHARE"},
		{"SELECT 1 FROM state WHERE last_commit = $1", parameters},
		{"SELECT 1 FROM state WHERE epoch = $2", parameters},
	};

	TRY(run_afresh(engine, looks, COUNT_OF(looks), err));
	return looks[1].rows || looks[2].rows ? looks[1].rows : mandate_ended(engine->mandate, err);
}

/* A commit that was given up on may still be on its way. A read that overtook it would find its
 * files unlisted, and they would be collected. */
static int settle_doubts(struct postgres_engine *engine, struct error *err)
{
	unsigned doubts = engine->mandate->doubts;

	if (doubts != engine->doubts_settled) {
		TRY(check_mandate(engine->mandate, err));
		TRY(find_outcome(engine, 0, err));
		engine->doubts_settled = doubts;
	}
	return 0;
}

/* After a failure the server would answer COMMIT by rolling back, and call that a success. */
static int carry_on(struct postgres_engine *engine, const char *sql, const struct cell *parameters,
		    struct result *result, struct error *err)
{
	if (engine->has_failed)
		return error_set(err, -EIO, "a transaction in the catalog %s has failed",
				 engine->base.name);

	int rows = pg_ask(&engine->connection, sql, parameters, result, err);

	engine->has_failed = rows < 0;
	return rows;
}

static int query(struct engine *base, const char *sql, const struct cell *parameters,
		 struct result *result, struct error *err)
{
	struct postgres_engine *engine = postgres_of(base);

	if (engine->in_transaction)
		return carry_on(engine, sql, parameters, result, err);
	if (engine->writes) {
		TRY(engine_begin(base, err));

		int rows = carry_on(engine, sql, parameters, result, err);

		TRY(engine_end(base, rows, err));
		return rows;
	}

	struct pg_statement statements[] = {
		{sql, parameters, result},
		{"SELECT 1 FROM state WHERE epoch = $1",
		 PARAMETERS(cell_number(engine->mandate->epoch))},
	};

	TRY(settle_doubts(engine, err));
	TRY(run_fenced(engine, statements, COUNT_OF(statements), err));
	return statements[0].rows;
}

/* Only the leader changes the catalog, so it knows when an answer may have changed. */
static int recall(struct engine *base, const char *sql, const struct cell *parameters,
		  struct result *result, struct error *err)
{
	struct postgres_engine *engine = postgres_of(base);
	g_autoptr(GBytes) key = recall_key(sql, parameters);
	uint64_t changes = engine->mandate->changes;

	if (changes != engine->changes_recalled)
		recall_clear(&engine->recall);
	engine->changes_recalled = changes;
	if (recall_find(&engine->recall, key, result))
		return (int)result->row_count;

	int rows = query(base, sql, parameters, result, err);

	if (rows >= 0 && changes % 2 == 0)
		recall_keep(&engine->recall, key, result);
	return rows;
}

static int begin(struct engine *base, struct error *err)
{
	struct postgres_engine *engine = postgres_of(base);

	arc4random_buf(&engine->token, sizeof(engine->token));

	struct pg_statement statements[] = {
		{"BEGIN"},
		{"UPDATE state SET last_commit = $2 WHERE epoch = $1 RETURNING 1",
		 PARAMETERS(cell_number(engine->mandate->epoch), cell_number(engine->token))},
	};

	engine->in_transaction = true;
	engine->has_failed = false;
	return run_fenced(engine, statements, COUNT_OF(statements), err);
}

/* The answer to COMMIT was lost, as `err` says. No other transaction of ours begins meanwhile. */
static int inquire(struct postgres_engine *engine, struct error *err)
{
	uint64_t deadline_ns = clock_now_ns() + INQUIRY_NS;
	struct error latest;
	int outcome;

	while ((outcome = find_outcome(engine, engine->token, &latest)) < 0 &&
	       !engine->connection && clock_now_ns() < deadline_ns)
		g_usleep(INQUIRY_PAUSE_US);
	if (outcome >= 0)
		return outcome ? 0 : -ECONNRESET;
	engine->mandate->doubts++;
	error_word_sql(err, SQLSTATE_OUTCOME_UNKNOWN,
		       "the change may or may not have been committed: %s", latest.message);
	return -EIO;
}

static int commit(struct engine *base, struct error *err)
{
	struct postgres_engine *engine = postgres_of(base);

	engine->mandate->changes++;

	int rc = carry_on(engine, "COMMIT", NULL, NULL, err);

	if (rc == -ECONNRESET && engine->mandate->epoch)
		rc = inquire(engine, err);
	engine->mandate->changes++;
	engine->in_transaction = rc < 0;
	return rc;
}

static void roll_back(struct engine *base)
{
	struct postgres_engine *engine = postgres_of(base);
	struct error ignored;

	if (engine->in_transaction && engine->connection &&
	    pg_ask(&engine->connection, "ROLLBACK", NULL, NULL, &ignored) < 0)
		g_clear_pointer(&engine->connection, pg_disconnect);
	engine->in_transaction = false;
}

static void close_connection(struct engine *engine)
{
	recall_clear(&postgres_of(engine)->recall);
	pg_disconnect(postgres_of(engine)->connection);
	g_free(postgres_of(engine));
}

struct engine *engine_on_postgres(struct mandate *mandate, bool writes)
{
	static const struct engine_driver driver = {
		query,
		recall,
		begin,
		commit,
		roll_back,
		close_connection,
		"SELECT 1 FROM pg_tables WHERE schemaname = 'weir' AND tablename = $1"};
	struct postgres_engine *engine = g_new(struct postgres_engine, 1);

	*engine = (struct postgres_engine){.mandate = mandate, writes};
	engine_init(&engine->base, &driver, g_strdup(mandate->settings.name));
	return &engine->base;
}
