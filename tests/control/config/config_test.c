#include "weir/control/config/config.h"

#include <arpa/inet.h>
#include <glib.h>
#include <sys/stat.h>

#include "tests/support/test.h"

#define SECRET "0123456789abcdef0123456789abcdef"
/* Five lines, and six. */
#define COMMON                                                                                     \
	"[storage]\nfolder = data\n[cluster]\nappliance = 127.0.0.1:7400\nsecret_file = secret\n"
#define NODE COMMON "name = node1\n"
#define CLIENTS "[clients]\nlisten = [::1]:5433\npassword_file = secret\n"

static char *folder;

static void write_file(const char *name, const char *text, mode_t mode)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	assert_true(g_file_set_contents(path, text, -1, NULL));
	assert_int_equal(chmod(path, mode), 0);
}

static int read_text(const char *text, enum role role, struct config *config, struct error *err)
{
	g_autofree char *path = g_build_filename(folder, "weir.conf", NULL);

	write_file("weir.conf", text, 0644);
	return config_read(path, role, config, err);
}

static const struct refusal {
	const char *name;
	enum role role;
	const char *text;
	const char *message;
} refusals[] = {
	{"an unknown setting lists the known", ROLE_NODE, NODE "[resources]\nmemory = 1G\n",
	 "weir.conf:8: memory: there is no such setting: [resources] takes memory_limit, threads"},
	{"a setting in the wrong section", ROLE_NODE, NODE "mtu = 9000\n",
	 ":7: mtu: move it under [link]"},
	{"an unknown section", ROLE_NODE, "[net]\nspeed = 1\n",
	 ":2: speed: there is no such setting, and no section [net]"},
	{"it lists the known ones", ROLE_APPLIANCE, "[net]\nspeed = 1\n",
	 "are cluster, storage, store, resources, link, rebalance, compaction, clients, status"},
	{"a line that is no setting", ROLE_NODE, NODE "\n# fine\nwhat\n",
	 ":9: write \"name = value\""},
	{"a repeat names the first", ROLE_NODE, NODE "name = node2\n", ":7: name: line 6 sets it"},
	{"no value", ROLE_NODE, NODE "[link]\nkind =\n", ":8: kind: it has no value"},
	{"a missing setting comes with an example", ROLE_NODE, NODE,
	 "add a line such as \"kind = udp\""},
	{"the other role's setting", ROLE_APPLIANCE, NODE, ":6: name: only a node takes"},
	{"a bad kind", ROLE_NODE, NODE "[link]\nkind = tcp\n", "write dpdk, udp or memif"},
	{"an MTU out of range", ROLE_NODE, NODE "[link]\nkind = udp\nmtu = 90000\n",
	 ":9: mtu: \"90000\" will not do: write a number from 1280 to 9000"},
	{"a setting of another link", ROLE_NODE, NODE "[link]\nkind = udp\ndevice = 0000:3b:00.0\n",
	 ":9: device: a link of the kind udp does not take it"},
	{"DPDK needs an address", ROLE_NODE, NODE "[link]\nkind = dpdk\ndevice = 0000:3b:00.0\n",
	 "\"address = "},
	{"an address with no port", ROLE_NODE, "[cluster]\nappliance = 10.0.0.1\n",
	 "write HOST:PORT"},
	{"a small memory limit", ROLE_NODE, "[resources]\nmemory_limit = 1M\n", "at least 128M"},
	{"a backward range of cores", ROLE_APPLIANCE, "[resources]\ncores = 5-2\n", ":2: cores:"},
	{"an empty range of cores", ROLE_APPLIANCE, "[resources]\ncores = 1,,2\n", ":2: cores:"},
	{"cores and threads", ROLE_APPLIANCE,
	 COMMON "[resources]\ncores = 0\nthreads = 2\n[link]\nkind = udp\n" CLIENTS,
	 ":8: threads:"},
	{"a name that is a path", ROLE_NODE, "[cluster]\nname = ../x\n", "letters, digits"},
	{"a secret that others can read", ROLE_NODE, "[cluster]\nsecret_file = open\n",
	 "chmod 600"},
	{"a short secret", ROLE_NODE, "[cluster]\nsecret_file = short\n", "under 32 characters"},
	{"a missing secret", ROLE_NODE, "[cluster]\nsecret_file = none\n", "No such file"},
};

static void assert_refused(const char *text, enum role role, const char *message)
{
	struct config config;
	struct error err;

	assert_true(read_text(text, role, &config, &err) < 0);
	config_free(&config);
	if (!strstr(err.message, message))
		fail_msg("got: %s", err.message);
}

static void test_refusal(void **state)
{
	const struct refusal *refusal = *state;

	assert_refused(refusal->text, refusal->role, refusal->message);
}

static void an_appliance_reads_every_kind_of_value(void **state)
{
	g_autofree char *data = g_build_filename(folder, "data", NULL);
	struct config config;
	struct error err;

	(void)state;
	assert_ok(read_text(COMMON CLIENTS "[resources]\n  cores = 8, 2-3 ; pollers\n"
					   "  memory_limit = 4G\n[link]\nkind = dpdk\n"
					   "device = net_af_packet0,iface=eth1\n"
					   "address = 10.0.1.1:7401\nmtu = 9000",
			    ROLE_APPLIANCE, &config, &err),
		  &err);
	assert_string_equal(config.folder, data);
	assert_string_equal(config.secret.data, SECRET);
	assert_int_equal(config.link.secret.size, strlen(SECRET));
	assert_int_equal(config.resources.memory_limit, 4 * GIB);
	assert_int_equal(config.resources.threads, 3);
	assert_memory_equal(config.cores.cores, ((unsigned[]){2, 3, 8}), 3 * sizeof(unsigned));
	assert_string_equal(config.link.device, "net_af_packet0,iface=eth1");
	assert_string_equal(inet_ntoa(config.link.address.sin_addr), "10.0.1.1");
	assert_int_equal(ntohs(config.link.address.sin_port), 7401);
	assert_int_equal(config.link.mtu, 9000);
	assert_string_equal(config.clients.host, "::1");
	config_free(&config);
}

static void a_long_line_is_read_whole_or_refused(void **state)
{
	g_autofree char *name = g_strnfill(9000, 'x');
	g_autofree char *fits = g_strdup_printf(
		NODE "[link]\nkind = udp\n[storage]\nspill_folder = /%.3000s\n", name);
	g_autofree char *too_long = g_strdup_printf("[storage]\nfolder = /%s\n", name);
	struct config config;
	struct error err;

	(void)state;
	assert_ok(read_text(fits, ROLE_NODE, &config, &err), &err);
	assert_int_equal(strlen(config.resources.spill_folder), 3001);
	config_free(&config);
	assert_refused(too_long, ROLE_NODE, ":2: the line is not text of under 8192 bytes");
}

static void the_host_check_names_each_lack(void **state)
{
	struct buffer report = {0};
	struct config config;
	struct error err;

	(void)state;
	assert_ok(read_text(COMMON CLIENTS "[link]\nkind = udp\n[resources]\ncores = 1023\n"
					   "[storage]\nspill_folder = secret/spill\n",
			    ROLE_APPLIANCE, &config, &err),
		  &err);
	assert_int_equal(config_check_host(&config, &report), 2);
	assert_non_null(strstr((char *)report.data, "core 1023"));
	assert_non_null(strstr((char *)report.data, "secret/spill is not a folder"));
	buffer_free(&report);
	config_free(&config);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_appliance_reads_every_kind_of_value),
		cmocka_unit_test(a_long_line_is_read_whole_or_refused),
		cmocka_unit_test(the_host_check_names_each_lack),
	};

	folder = test_make_folder();
	write_file("secret", SECRET "\n", 0600);
	write_file("open", SECRET, 0640);
	write_file("short", "password", 0600);

	int failures =
		cmocka_run_group_tests(tests, NULL, NULL) + run_cases(refusals, test_refusal);

	test_remove_folder(folder);
	return failures;
}
