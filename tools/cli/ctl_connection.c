#include "tools/cli/ctl_connection.h"

#include <glib.h>

int control_print(const struct control *control, const char *sql, const char *parameter,
		  struct error *err)
{
	struct printer *printer = printer_create(control->format, stdout);
	int rc =
		remote_print(control->connection, sql, parameter != NULL, &parameter, printer, err);

	printer_free(printer);
	return rc;
}

int control_call(const struct control *control, const char *procedure, const char *argument,
		 struct error *err)
{
	char *literal = PQescapeLiteral(control->connection, argument, strlen(argument));
	PGresult *result;

	if (!literal)
		return remote_error(control->connection, NULL, err);

	g_autofree char *sql = g_strdup_printf("CALL %s(%s)", procedure, literal);

	PQfreemem(literal);
	TRY(remote_query(control->connection, sql, 0, NULL, &result, err));
	PQclear(result);
	return 0;
}
