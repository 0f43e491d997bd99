/* The small parsers of what an operator writes or installs. The input's first byte picks one. */
#include <netdb.h>

#include "storage/types/zone_rules.h"
#include "tests/fuzz/rig.h"
#include "tools/cli/excerpt.h"
#include "tools/cli/script.h"
#include "weir/control/config/config.h"
#include "weir/control/coordinator/password.h"

/* The linker puts the first in the place of the second, so that no name is looked up. */
typeof(getaddrinfo) find_numeric_host __asm__("__wrap_getaddrinfo");
typeof(getaddrinfo) real_find_host __asm__("__real_getaddrinfo");

int find_numeric_host(const char *host, const char *service, const struct addrinfo *hints,
		      struct addrinfo **found)
{
	struct addrinfo numeric = *hints;

	numeric.ai_flags |= AI_NUMERICHOST;
	return real_find_host(host, service, &numeric, found);
}

/* Keeps the files that a config names within the rig's folder. */
static void confine_paths(char *text, size_t size)
{
	bool is_path = false;

	for (size_t i = 0; i < size; i++) {
		is_path = (is_path && text[i] != '\n') || g_str_has_prefix(text + i, "_file");
		if (is_path && text[i] == '/')
			text[i] = '_';
	}
}

static int read_config(struct span input, enum role role, struct error *err)
{
	static const char secret[] = "0123456789abcdef0123456789abcdef";
	g_autofree char *text = memcpy(g_malloc0(input.size + 1), input.data, input.size);
	struct config config;

	confine_paths(text, input.size);
	g_free(rig_write_file("secret", (struct span){secret, strlen(secret)}));

	g_autofree char *path = rig_write_file("weir.conf", (struct span){text, input.size});
	int rc = config_read(path, role, &config, err);

	config_free(&config);
	return rc;
}

static int read_appliance_config(struct span input, struct error *err)
{
	return read_config(input, ROLE_APPLIANCE, err);
}

static int read_node_config(struct span input, struct error *err)
{
	return read_config(input, ROLE_NODE, err);
}

static void take_statements(struct script *script)
{
	for (enum script_item item; (item = script_next(script)) != SCRIPT_NEEDS_LINE;) {
		const char *sql = (const char *)script->text.data;
		struct buffer excerpt = {0};

		if (item != SCRIPT_STATEMENT)
			continue;
		excerpt_append(&excerpt, sql, strlen(sql) / 2, script->first_line);
		excerpt_append(&excerpt, sql, strlen(sql), script->first_line);
		buffer_free(&excerpt);
		script_clear(script);
	}
}

static int read_script(struct span input, struct error *err)
{
	struct script script = {0};

	while (input.size) {
		const char *end = memchr(input.data, '\n', input.size);
		size_t size = end ? (size_t)(end + 1 - (const char *)input.data) : input.size;

		script_add_line(&script, (struct span){span_take(&input, size), size});
		take_statements(&script);
	}

	int rc = script_is_open(&script) ? error_set(err, -EINVAL, "a statement has no end") : 0;

	script_free(&script);
	return rc;
}

static int read_zone(struct span input, struct error *err)
{
	struct zone_rules rules;

	if (!zone_rules_from_file(input, &rules) && !zone_rules_from_posix(input, &rules))
		return error_set(err, -EINVAL, "it is no zone");
	for (int64_t time = 1; time < INT64_C(1) << 42; time *= 7) {
		zone_rules_offset(&rules, time);
		zone_rules_offset(&rules, -time);
	}
	g_free(rules.change_times);
	g_free(rules.offsets);
	return 0;
}

static int read_verifier(struct span input, struct error *err)
{
	g_autofree char *text = g_strndup(input.data, input.size);
	struct scram_verifier verifier;

	return scram_verifier_parse(text, &verifier) ? 0
						     : error_set(err, -EINVAL, "it is no verifier");
}

int run_texts(struct span input, struct error *err)
{
	static fuzz_runner *const readers[] = {read_appliance_config, read_node_config, read_script,
					       read_zone, read_verifier};
	const uint8_t *reader = span_take(&input, 1);

	return reader ? readers[*reader % COUNT_OF(readers)](input, err) : 0;
}
