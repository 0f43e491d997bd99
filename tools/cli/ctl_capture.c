#include "tools/cli/ctl_capture.h"

#include <glib.h>
#include <unistd.h>

#include "tools/cli/command.h"

static int write_chunks(const PGresult *result, FILE *file, uint64_t *size, struct error *err)
{
	for (int row = 0; row < PQntuples(result); row++) {
		size_t length;
		g_autofree uint8_t *bytes = g_base64_decode(PQgetvalue(result, row, 0), &length);

		if (fwrite(bytes, 1, length, file) < length)
			return error_set(err, -errno, "cannot write the capture: %m");
		*size += length;
	}
	return 0;
}

static int receive_capture(PGconn *connection, const char *query, FILE *file, uint64_t *size,
			   struct error *err)
{
	g_autofree char *sql = g_strconcat("EXPLAIN (CAPTURE) ", query, NULL);

	if (!PQsendQueryParams(connection, sql, 0, NULL, NULL, NULL, NULL, 0))
		return remote_error(connection, NULL, err);
	PQsetSingleRowMode(connection);
	for (PGresult *result; (result = PQgetResult(connection));) {
		ExecStatusType status = PQresultStatus(result);
		int rc = status == PGRES_SINGLE_TUPLE || status == PGRES_TUPLES_OK
				 ? write_chunks(result, file, size, err)
				 : remote_error(connection, result, err);

		PQclear(result);
		TRY(rc);
	}
	if (!*size)
		return error_set(
			err, -ENODATA,
			"the query reads no stored table, so it has no traffic to capture");
	return 0;
}

/* A file gets its name only once it is whole. `draft` stays NULL for a pipe or a device. */
static FILE *open_capture(const char *path, char **draft)
{
	if (strcmp(path, "-") == 0)
		return fdopen(dup(STDOUT_FILENO), "w");
	if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) ||
	    (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)))
		return fopen(path, "we");
	*draft = g_strconcat(path, ".XXXXXX", NULL);

	int fd = mkstemp(*draft);

	return fd < 0 ? NULL : fdopen(fd, "w");
}

int control_capture(const struct control *control, const char *query, const char *path,
		    struct error *err)
{
	g_autofree char *draft = NULL;
	FILE *file = open_capture(path, &draft);
	uint64_t size = 0;

	if (!file)
		return error_set(err, -errno, "cannot write to %s: %m", path);

	int rc = receive_capture(control->connection, query, file, &size, err);
	bool closed = fclose(file) == 0;

	if (rc == 0 && (!closed || (draft && rename(draft, path) < 0)))
		rc = error_set(err, -errno, "cannot write to %s: %m", path);
	if (rc < 0 && draft)
		unlink(draft);
	TRY(rc);
	if (control->format == FORMAT_JSON && strcmp(path, "-") != 0)
		printf("{\"bytes\":%" PRIu64 "}\n", size);
	else
		command_note("Captured %" PRIu64 " bytes.", size);
	return 0;
}
