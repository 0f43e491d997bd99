/* The procedures that have files of their own. procedures.c lists their parameters. */
#pragma once

#include "control/coordinator/run.h"

/* `arguments` has a value for each parameter, which is NULL if it was left out. */
typedef int procedure_body(struct run *run, const char *const *arguments, struct error *err);

/* compacting.c */
procedure_body call_optimize;
/* clone.c */
procedure_body call_clone_table;
/* check.c */
procedure_body call_check_table;
