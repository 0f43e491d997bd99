#include "storage/s3/keys.h"

#include "storage/s3/settings.h"

static char *profile_value(GKeyFile *file, const char *name)
{
	char *value =
		g_key_file_get_value(file, aws_variable("AWS_PROFILE") ?: "default", name, NULL);

	if (value && !*g_strstrip(value))
		g_clear_pointer(&value, g_free);
	return value;
}

/* GLib's own message would quote the line that it cannot read. */
static int read_file(struct s3_keys *keys, struct error *err)
{
	g_autofree char *usual = g_build_filename(g_get_home_dir(), ".aws", "credentials", NULL);
	const char *path = aws_variable("AWS_SHARED_CREDENTIALS_FILE") ?: usual;
	g_autoptr(GKeyFile) file = g_key_file_new();

	if (g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL))
		*keys = (struct s3_keys){profile_value(file, "aws_access_key_id"),
					 profile_value(file, "aws_secret_access_key"),
					 profile_value(file, "aws_session_token")};
	if (keys->id && keys->secret)
		return 0;
	return error_set(err, -EACCES,
			 "there are no keys for the object store: set AWS_ACCESS_KEY_ID and "
			 "AWS_SECRET_ACCESS_KEY, or put them in %s",
			 path);
}

static bool fits_header(const char *text)
{
	while (text && g_ascii_isgraph(*text))
		text++;
	return !text || !*text;
}

int s3_keys_find(struct s3_keys *keys, struct error *err)
{
	const char *id = aws_variable("AWS_ACCESS_KEY_ID");
	const char *secret = aws_variable("AWS_SECRET_ACCESS_KEY");

	*keys = (struct s3_keys){0};
	if (!id != !secret)
		return error_set(
			err, -EACCES,
			"set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
	if (id)
		*keys = (struct s3_keys){g_strdup(id), g_strdup(secret),
					 g_strdup(aws_variable("AWS_SESSION_TOKEN"))};
	else
		TRY(read_file(keys, err));
	if (!fits_header(keys->id) || !fits_header(keys->token))
		return error_set(err, -EACCES,
				 "the object store's key id or session token holds a space or an "
				 "unprintable character");
	return 0;
}

void s3_keys_clear(struct s3_keys *keys)
{
	g_free(keys->id);
	g_free(keys->secret);
	g_free(keys->token);
}

int s3_check_keys(struct error *err)
{
	struct s3_keys keys;
	int rc = s3_keys_find(&keys, err);

	s3_keys_clear(&keys);
	return rc;
}

void s3_keys_hide(const struct s3_keys *keys, GString *text)
{
	if (keys->token)
		g_string_replace(text, keys->token, "[token]", 0);
	g_string_replace(text, keys->secret, "[secret]", 0);
	g_string_replace(text, keys->id, "[key]", 0);
}
