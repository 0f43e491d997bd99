#include "tests/soak/client.h"

#include "weir/storage/base/random.h"

#define RETRY_MS 200
#define NAP_US 100000
/* A statement that hangs thus fails the soak. */
#define OPTIONS "-c statement_timeout=120s -c client_min_messages=error"

uint32_t client_draw(struct client *client, uint64_t bound)
{
	return (uint32_t)random_below(&client->random, bound);
}

static void rest_until(int64_t end_us)
{
	for (int64_t left_us; !soak.is_ending && (left_us = end_us - g_get_monotonic_time()) > 0;)
		g_usleep((gulong)MIN(left_us, NAP_US));
}

void client_rest(struct client *client, unsigned mean_ms)
{
	rest_until(g_get_monotonic_time() + client_draw(client, 2 * mean_ms * 1000));
}

void client_rest_until_beat(unsigned beat_ms)
{
	int64_t beat_us = beat_ms * G_TIME_SPAN_MILLISECOND;

	rest_until((g_get_monotonic_time() / beat_us + 1) * beat_us);
}

/* Whether there has been an outage at any time since the counter was `before`. */
static bool was_out(const atomic_uint *outages, unsigned before)
{
	return before % 2 || *outages != before;
}

void client_hang_up(struct client *client)
{
	g_clear_pointer(&client->connection, PQfinish);
}

/* Only the appliance's death may break a connection. */
static void note_broken(struct client *client, const char *doing)
{
	if (!was_out(&soak.appliance_outages, client->appliance_outages))
		soak_fail("%s\nlost its connection to a live appliance: %s", doing,
			  PQerrorMessage(client->connection));
	client_hang_up(client);
}

static void connect_anew(struct client *client)
{
	if (was_out(&soak.appliance_outages, client->appliance_outages))
		client_hang_up(client);
	while (!client->connection) {
		client->appliance_outages = soak.appliance_outages;
		client->connection =
			PQconnectdbParams((const char *[]){"dbname", "options", NULL},
					  (const char *[]){soak.url, OPTIONS, NULL}, true);
		if (PQstatus(client->connection) == CONNECTION_OK)
			return;
		note_broken(client, "a login");
		g_usleep(RETRY_MS * 1000);
	}
}

static GPtrArray *lines_of(const PGresult *result)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	for (int row = 0; row < PQntuples(result); row++) {
		GString *line = g_string_new(PQgetvalue(result, row, 0));

		for (int column = 1; column < PQnfields(result); column++)
			g_string_append(g_string_append_c(line, ','),
					PQgetvalue(result, row, column));
		g_ptr_array_add(lines, g_string_free(line, false));
	}
	return lines;
}

static enum ending judge_error(const PGresult *result, struct request request, unsigned outages)
{
	const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);

	if (!sqlstate)
		return ENDING_CUT_OFF;
	if (request.excuses && request.excuses(request.context, sqlstate))
		return ENDING_REFUSED;

	bool is_near_kill = was_out(&soak.outages, outages);
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

	if (!is_near_kill || strcmp(sqlstate, "58030") != 0 || !strstr(message, "node"))
		soak_fail("%s\nfailed %s: %s: %s", request.sql,
			  is_near_kill ? "in a way that no kill explains" : "on a whole cluster",
			  sqlstate, message);
	soak.tallies[TALLY_ERRORS]++;
	return ENDING_REFUSED;
}

static void send_input(struct client *client, const char *input)
{
	PQputCopyData(client->connection, input, (int)strlen(input));
}

static enum ending exchange(struct client *client, struct request request, GPtrArray *lists)
{
	unsigned outages = soak.outages;
	enum ending ending =
		PQsendQuery(client->connection, request.sql) ? ENDING_DONE : ENDING_CUT_OFF;

	for (PGresult *result;
	     ending != ENDING_CUT_OFF && (result = PQgetResult(client->connection));
	     PQclear(result)) {
		ExecStatusType status = PQresultStatus(result);

		if (status == PGRES_COPY_IN && request.input) {
			send_input(client, request.input);
			if (PQputCopyEnd(client->connection, NULL) < 0)
				ending = ENDING_CUT_OFF;
		} else if (status == PGRES_TUPLES_OK) {
			g_ptr_array_add(lists, lines_of(result));
		} else if (status != PGRES_COMMAND_OK) {
			ending = judge_error(result, request, outages);
		}
	}
	return ending;
}

enum ending client_run(struct client *client, struct request request, GPtrArray **results)
{
	g_autoptr(GPtrArray) lists =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	enum ending ending = ENDING_DONE;

	connect_anew(client);
	if (request.opening) {
		ending = exchange(client, (struct request){request.opening}, lists);
		if (client_draw(client, 4) == 0)
			client_rest(client, 1500);
	}
	if (ending == ENDING_DONE)
		ending = exchange(client, request, lists);
	if (ending == ENDING_CUT_OFF)
		note_broken(client, request.sql);
	else if (PQtransactionStatus(client->connection) != PQTRANS_IDLE)
		client_hang_up(client);
	if (ending != ENDING_DONE)
		g_usleep(RETRY_MS * 1000);
	else if (results)
		*results = g_steal_pointer(&lists);
	return ending;
}

int64_t client_insist(struct client *client, const char *format, ...)
{
	g_autoptr(GPtrArray) results = NULL;
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *sql = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	while (!results)
		client_run(client, (struct request){sql}, &results);

	const GPtrArray *lines = results->len ? results->pdata[0] : NULL;

	return lines && lines->len ? g_ascii_strtoll(lines->pdata[0], NULL, 10) : 0;
}

void client_abandon(struct client *client, struct request request)
{
	connect_anew(client);

	PGresult *result = PQexec(client->connection, request.sql);

	if (PQresultStatus(result) == PGRES_COPY_IN) {
		send_input(client, request.input);
		PQflush(client->connection);
		soak.tallies[TALLY_LOADS_ABANDONED]++;
	}
	PQclear(result);
	client_hang_up(client);
}
