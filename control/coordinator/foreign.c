#include "control/coordinator/foreign.h"

#include "control/shard/declare.h"
#include "control/shard/pushdown.h"

struct foreign_use {
	struct shard_access access;
	GHashTable *sized; /* by the catalog's table */
};

/* An embedded database runs as the person who uses it. A daemon has an account of its own. */
static Shard__Trust trust_of(const struct session *session)
{
	if (!session->options.user)
		return SHARD__TRUST__ALWAYS;
	return session->is_administrator ? SHARD__TRUST__IF_IMPERSONAL : SHARD__TRUST__NEVER;
}

static struct foreign_use *use_of(struct binding *binding)
{
	if (binding->foreign)
		return binding->foreign;
	binding->foreign = ARENA_NEW(&binding->arena, struct foreign_use, 1);
	binding->foreign->sized = g_hash_table_new(NULL, NULL);
	binding->foreign->access = (struct shard_access){
		.catalog = binding->session->database->catalog,
		.snapshot = binding->snapshot,
		.user = binding->session->user,
		.trust = trust_of(binding->session),
		.context = {binding->environment.zone, binding->environment.now},
		.job = binding->query ? &binding->query->job : NULL,
		.arena = &binding->arena};
	return binding->foreign;
}

void foreign_finish(struct binding *binding)
{
	if (!binding->foreign)
		return;
	access_release(&binding->foreign->access);
	g_hash_table_destroy(binding->foreign->sized);
	binding->foreign = NULL;
}

int foreign_size_table(struct binding *binding, const struct catalog_table **table,
		       struct error *err)
{
	struct foreign_use *use = use_of(binding);
	const struct catalog_table *sized = g_hash_table_lookup(use->sized, *table);

	if (!sized) {
		TRY(shard_size_table(binding->may_join ? &use->access : NULL, *table,
				     &binding->arena, &sized, err));
		g_hash_table_insert(use->sized, (void *)*table, (void *)sized);
	}
	*table = sized;
	return 0;
}

int foreign_push_down(struct run *run, struct error *err)
{
	struct foreign_use *use = run->binding.foreign;

	run->shards = NULL;
	if (!use)
		return 0;

	int rc = shard_push_down(&use->access, &run->planned, &run->shards, err);

	access_release(&use->access);
	return rc;
}

/* A foreign table reads with the mapping of whoever queries it, so making one is as much a grant as
 * making a mapping is. */
static int check_administrator(const struct run *run, struct error *err)
{
	return run_check_administrator(run, "foreign servers, user mappings and foreign tables",
				       err);
}

int foreign_add_dropped(struct run *run, const struct catalog_table *table, GPtrArray *tables,
			struct error *err)
{
	if (!table_is_foreign(table))
		return 0;
	TRY(check_administrator(run, err));
	if (!table_is_partitioned(table))
		return error_sql(err, "42809", "\"%s\" is not a table; use DROP FOREIGN TABLE",
				 table->name);
	return shard_add_partitions(run->binding.snapshot, table, &run->binding.arena, tables, err);
}

int run_foreign(struct run *run, const struct sql_command *command, struct error *err)
{
	struct excuses excuses = {0};

	if (command->foreign->action == FOREIGN_NOTHING)
		return 0;
	TRY(check_administrator(run, err));
	TRY(shard_declare(&use_of(&run->binding)->access, command->foreign, &excuses, err));
	run->session->block_writes++;
	for (size_t i = 0; i < excuses.count; i++)
		TRY(run_excuse(run, true, &excuses.items[i]));
	return 0;
}
