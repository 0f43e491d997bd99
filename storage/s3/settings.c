#include "storage/s3/settings.h"

#include <glib.h>

#define SCHEME "s3://"
/* A key has at most 1,024 bytes, and a folder and a name follow the prefix. */
#define PREFIX_SIZE_MAX 900

const char *aws_variable(const char *name)
{
	const char *value = g_getenv(name);

	return value && *value ? value : NULL;
}

static bool matches(const char *pattern, const char *text)
{
	return g_utf8_validate(text, -1, NULL) &&
	       g_regex_match_simple(pattern, text, G_REGEX_DOLLAR_ENDONLY, 0);
}

static const char *without_last_slashes(const char *text, struct arena *arena)
{
	size_t size = strlen(text);

	while (size > 0 && text[size - 1] == '/')
		size--;
	return arena_printf(arena, "%.*s", (int)size, text);
}

const char *s3_settings_prefix(const struct s3_settings *settings)
{
	const char *slash = strchr(settings->url + strlen(SCHEME), '/');

	return slash ? slash + 1 : "";
}

/* What is refused is not repeated, since someone may have put keys in it. */
static int check(const struct s3_settings *settings, struct error *err)
{
	if (!matches("^" SCHEME "[a-z0-9][a-z0-9._-]{1,61}[a-z0-9](/|$)", settings->url))
		return error_set(
			err, -EINVAL,
			"write the store as s3://BUCKET/PREFIX, where the bucket has 3 to 63 "
			"small letters, digits, dots or hyphens");
	if (!matches("^" SCHEME "[^/]+(/(?!\\.\\.?(/|$))[\\w.,=+@!()-]+)*$", settings->url) ||
	    strlen(s3_settings_prefix(settings)) > PREFIX_SIZE_MAX)
		return error_set(err, -EINVAL,
				 "the store's prefix must be names of letters, digits and any of "
				 "_.,=+@!()- between single slashes, in at most %d bytes",
				 PREFIX_SIZE_MAX);
	if (settings->endpoint &&
	    !matches("^https?://([A-Za-z0-9._-]+|\\[[0-9A-Fa-f:.]+\\])(:[0-9]{1,5})?(/"
		     "[A-Za-z0-9._~-]+)*$",
		     settings->endpoint))
		return error_set(err, -EINVAL,
				 "write the store's endpoint as https://HOST or http://HOST:PORT, "
				 "with no user or password");
	if (!matches("^[A-Za-z0-9_-]{1,63}$", settings->region))
		return error_set(err, -EINVAL,
				 "write the store's region as a name, such as eu-west-1");
	return 0;
}

struct s3_settings s3_settings_of_environment(void)
{
	return (struct s3_settings){
		.endpoint = aws_variable("AWS_ENDPOINT_URL_S3") ?: aws_variable("AWS_ENDPOINT_URL"),
		.region = aws_variable("AWS_REGION") ?: aws_variable("AWS_DEFAULT_REGION"),
	};
}

int s3_settings_complete(struct s3_settings *settings, struct arena *arena, struct error *err)
{
	struct s3_settings environment = s3_settings_of_environment();
	const char *endpoint = settings->endpoint ?: environment.endpoint;

	settings->url = without_last_slashes(settings->url, arena);
	settings->endpoint = endpoint ? without_last_slashes(endpoint, arena) : NULL;
	settings->region = settings->region ?: environment.region ?: "us-east-1";
	settings->timeout_s = settings->timeout_s ?: S3_TIMEOUT_DEFAULT_S;
	settings->place =
		endpoint ? arena_printf(arena, "%s at %s", settings->url, settings->endpoint)
			 : settings->url;
	return check(settings, err);
}

/* Amazon prefers the bucket in the host's name, but its certificates do not cover one with a dot.
 */
char *s3_settings_bucket_url(const struct s3_settings *settings)
{
	const char *start = settings->url + strlen(SCHEME);
	g_autofree char *bucket = g_strndup(start, strcspn(start, "/"));
	const char *country = g_str_has_prefix(settings->region, "cn-") ? ".cn" : "";

	if (settings->endpoint)
		return g_strdup_printf("%s/%s", settings->endpoint, bucket);
	if (strpbrk(bucket, "._"))
		return g_strdup_printf("https://s3.%s.amazonaws.com%s/%s", settings->region,
				       country, bucket);
	return g_strdup_printf("https://%s.s3.%s.amazonaws.com%s", bucket, settings->region,
			       country);
}
