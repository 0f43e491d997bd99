#include "tools/cli/cluster_store.h"

#define SECTION "store"

int cluster_store_choose(const char *url, const struct s3_settings *present, struct arena *arena,
			 struct s3_settings *chosen, struct error *err)
{
	*chosen = (struct s3_settings){0};
	if (strcmp(url, STORE_NONE) == 0)
		return 0;
	*chosen = s3_settings_of_environment();
	chosen->url = url;
	chosen->endpoint = chosen->endpoint ?: present->endpoint;
	chosen->region = chosen->region ?: present->region;
	TRY(s3_settings_complete(chosen, arena, err));
	return s3_check_keys(err);
}

bool cluster_store_is_same(const struct s3_settings *left, const struct s3_settings *right)
{
	return g_strcmp0(left->place, right->place) == 0 &&
	       g_strcmp0(left->region, right->region) == 0;
}

void cluster_store_set(GKeyFile *file, const struct s3_settings *store)
{
	if (!store->url) {
		g_key_file_remove_group(file, SECTION, NULL);
		return;
	}
	g_key_file_set_value(file, SECTION, "url", store->url);
	g_key_file_set_value(file, SECTION, "region", store->region);
	if (store->endpoint)
		g_key_file_set_value(file, SECTION, "endpoint", store->endpoint);
}
