/* A statement's parameters, as the protocol names their types and carries their values. */
#pragma once

#include "control/server/wire.h"
#include "weir/control/coordinator/statement.h"

/* Gives TYPE_INFERRED for an OID that leaves the type open. */
bool parameter_type_from_oid(uint32_t oid, enum type *type);
uint32_t parameter_type_oid(enum type type);

/* Reads a value and the length that precedes it. */
WEIR_MUST_CHECK int parameter_read(struct message *message, enum type type, bool binary,
				   const struct zone *zone, struct arena *arena,
				   struct scalar *parameter, struct error *err);
