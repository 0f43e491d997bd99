/* Settings, keys and the answers that only a mock gives. */
#include "storage/s3/listing.h"
#include "storage/s3/objects.h"
#include "storage/s3/settings.h"
#include "tests/support/s3_server.h"

#define ERROR(code)                                                                                \
	"<?xml version=\"1.0\"?>\n<Error><Code>" code "</Code><Message>Why</Message></Error>"

static struct s3_proxy *mock;
static struct arena arena;
static struct error err;

static const struct settings_case {
	const char *name;
	struct s3_settings settings;
	const char *bucket_url; /* NULL if they are refused */
} settings_cases[] = {
	{"Amazon has the bucket in the host",
	 {"s3://logs/a/b/", NULL, "eu-west-1"},
	 "https://logs.s3.eu-west-1.amazonaws.com"},
	{"a bucket with a dot is in the path",
	 {"s3://a.b"},
	 "https://s3.us-east-1.amazonaws.com/a.b"},
	{"an endpoint has the bucket in the path",
	 {"s3://logs/x=1", "http://[::1]:9/"},
	 "http://[::1]:9/logs"},
	{"another scheme is refused", {"gs://logs/a"}},
	{"no bucket is refused", {"s3://"}},
	{"keys in the URL are refused", {"s3://id:hidden@logs/a"}},
	{"keys in the endpoint are refused", {"s3://logs", "https://id:hidden@host"}},
	{"an endpoint with no scheme is refused", {"s3://logs", "host:9000"}},
	{"a prefix that climbs is refused", {"s3://logs/a/../b"}},
	{"an empty name in the prefix is refused", {"s3://logs/a//b"}},
	{"a line break is refused", {"s3://logs/a\n"}},
	{"bytes that are not text are refused", {"s3://logs/\xff"}},
	{"a region with a colon is refused", {"s3://logs", NULL, "a:b"}},
};

/* It sends nothing. */
static void test_settings(void **state)
{
	const struct settings_case *test = *state;
	struct s3_settings settings = test->settings;

	g_unsetenv("AWS_ENDPOINT_URL");

	int rc = s3_settings_complete(&settings, &arena, &err);

	s3_set_environment(s3_proxy_endpoint(mock));
	if (!test->bucket_url) {
		assert_int_equal(rc, -EINVAL);
		assert_null(strstr(err.message, "hidden"));
		return;
	}
	assert_ok(rc, &err);

	g_autofree char *url = s3_settings_bucket_url(&settings);

	assert_string_equal(url, test->bucket_url);
}

static struct s3 *open_client(unsigned timeout_s)
{
	struct s3_settings *settings = ARENA_NEW(&arena, struct s3_settings, 1);
	struct s3 *s3;

	*settings = (struct s3_settings){TEST_BUCKET_URL, s3_proxy_endpoint(mock), NULL, timeout_s};
	s3_proxy_reset(mock);
	assert_ok(s3_settings_complete(settings, &arena, &err), &err);
	assert_ok(s3_open(settings, "f", &s3, &err), &err);
	return s3;
}

static int get(struct s3 *s3, struct job *job)
{
	struct buffer bytes = {0};
	int rc = s3_get(s3, job, "a", &bytes, &err);

	buffer_free(&bytes);
	return rc;
}

static const struct answer_case {
	const char *name;
	int status;
	const char *body;
	int rc; /* if it is not tried again */
	const char *said;
} answer_cases[] = {
	{"500 is tried again", 500, ERROR("InternalError")},
	{"503 is tried again", 503, ERROR("SlowDown")},
	{"a gateway's page is tried again", 502, "<html><p>Bad gateway"},
	{"429 is tried again", 429},
	{"a request that timed out is tried again", 400, ERROR("RequestTimeout")},
	{"a refusal is final", 403, ERROR("AccessDenied"), -EIO, "403 AccessDenied: Why"},
	{"a missing object is told apart", 404, ERROR("NoSuchKey"), -ENOENT, "s3://weir/f/a"},
	{"a missing bucket is no missing object", 404, ERROR("NoSuchBucket"), -EIO, "NoSuchBucket"},
	{"a redirection is not followed", 301, ERROR("PermanentRedirect"), -EIO, "region"},
	{"keys that the server repeats are hidden", 403, ERROR(TEST_KEY_ID "\n" TEST_SECRET), -EIO,
	 "403 [key]?[secret]"},
};

static void test_answer(void **state)
{
	const struct answer_case *test = *state;
	struct s3 *s3 = open_client(60);

	s3_proxy_add_fault(mock, (struct fault){"", FAULT_ANSWER, 2, test->status, test->body});
	s3_proxy_add_fault(mock, (struct fault){"", FAULT_ANSWER, 0, 200});
	assert_int_equal(get(s3, NULL), test->rc);
	assert_int_equal(s3_proxy_count(mock, ""), test->rc ? 1 : 3);
	if (test->said && !strstr(err.message, test->said))
		fail_msg("%s", err.message);
	s3_close(s3);
}

static void an_outage_is_waited_out_once_with_growing_pauses(void **state)
{
	struct s3 *s3 = open_client(1);

	(void)state;
	s3_proxy_add_fault(mock, (struct fault){"", FAULT_ANSWER, 0, 503});
	assert_int_equal(get(s3, NULL), -EIO);
	assert_non_null(strstr(err.message, "the object store is unavailable"));

	unsigned tries = s3_proxy_count(mock, "");

	assert_in_range(tries, 1, 8);
	assert_int_equal(get(s3, NULL), -EIO);
	assert_int_equal(s3_proxy_count(mock, ""), tries + 1);
	s3_close(s3);
}

static void *cancel_once_asked(void *job)
{
	while (!s3_proxy_count(mock, ""))
		g_usleep(1000);
	job_fail(job, -ECANCELED, &(struct error){"57014", .message = "enough"});
	return NULL;
}

static void a_failed_job_ends_the_wait(void **state)
{
	struct s3 *s3 = open_client(3600);
	struct job job;

	(void)state;
	job_init(&job, NULL, SIZE_MAX, 1, NULL);
	s3_proxy_add_fault(mock, (struct fault){"", FAULT_ANSWER, 0, 503});

	GThread *canceller = g_thread_new("cancel", cancel_once_asked, &job);

	assert_int_equal(get(s3, &job), -ECANCELED);
	assert_string_equal(err.message, "enough");
	g_thread_join(canceller);
	job_finish(&job);
	s3_close(s3);
}

static void write_keys(const char *path, const char *token)
{
	g_autofree char *text =
		g_strdup_printf("[other]\naws_access_key_id = FROMFILE\n"
				"aws_secret_access_key = s\naws_session_token = %s\n",
				token);

	assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void keys_come_from_variables_or_else_the_file(void **state)
{
	char *folder = test_make_folder();
	g_autofree char *path = g_build_filename(folder, "credentials", NULL);
	struct s3 *s3 = open_client(60);

	(void)state;
	s3_proxy_add_fault(mock, (struct fault){"", FAULT_ANSWER, 0, 200});
	write_keys(path, "two");
	g_setenv("AWS_SHARED_CREDENTIALS_FILE", path, true);
	g_setenv("AWS_SESSION_TOKEN", "one", true);
	assert_ok(get(s3, NULL), &err);
	assert_int_equal(s3_proxy_count(mock, TEST_KEY_ID ".*;x-amz-security-token.*token: one"),
			 1);
	g_setenv("AWS_SESSION_TOKEN", "one\r\nHeader: more", true);
	assert_int_equal(get(s3, NULL), -EACCES);
	g_unsetenv("AWS_ACCESS_KEY_ID");
	assert_int_equal(get(s3, NULL), -EACCES);
	g_unsetenv("AWS_SECRET_ACCESS_KEY");
	assert_int_equal(get(s3, NULL), -EACCES);
	g_setenv("AWS_PROFILE", "other", true);
	assert_ok(get(s3, NULL), &err);
	write_keys(path, "renewed");
	assert_ok(get(s3, NULL), &err);
	assert_int_equal(s3_proxy_count(mock, "FROMFILE.*token: renewed"), 1);
	assert_int_equal(s3_proxy_count(mock, ""), 3);
	s3_set_environment(s3_proxy_endpoint(mock));
	s3_close(s3);
	test_remove_folder(folder);
}

static void note_entry(void *text, const char *name, const char *upload)
{
	g_string_append_printf(text, "%s:%s ", name, upload ?: "");
}

#define UPLOADS(content) "<ListMultipartUploadsResult>" content "</ListMultipartUploadsResult>"

static void open_uploads_are_listed_page_by_page(void **state)
{
	g_autoptr(GString) found = g_string_new(NULL);
	struct s3 *s3 = open_client(60);

	(void)state;
	s3_proxy_add_fault(
		mock,
		(struct fault){
			"key-marker=f%2Fa&upload-id-marker=1%262&uploads= ", FAULT_ANSWER, 1, 200,
			UPLOADS("<Upload><UploadId>3</UploadId><Key>f/a</Key></Upload>"
				"<Upload><Key>elsewhere/b</Key><UploadId>4</UploadId></Upload>")});
	s3_proxy_add_fault(
		mock, (struct fault){"", FAULT_ANSWER, 1, 200, "<ListMultipartUploadsResult><Upl"});
	s3_proxy_add_fault(
		mock,
		(struct fault){
			"", FAULT_ANSWER, 0, 200,
			UPLOADS("<IsTruncated>true</IsTruncated><NextKeyMarker>f/a</NextKeyMarker>"
				"<NextUploadIdMarker>1&amp;2</NextUploadIdMarker>"
				"<Upload><Key>f/a</Key><UploadId>1&amp;2</UploadId></Upload>")});
	assert_ok(s3_list_uploads(s3, note_entry, found, &err), &err);
	assert_string_equal(found->str, "a:1&2 a:3 ");
	/* Now every page is the first. */
	assert_int_equal(s3_list_uploads(s3, note_entry, found, &err), -EIO);
	s3_close(s3);
}

static void a_server_that_ignores_ranges_is_noticed(void **state)
{
	struct s3 *s3 = open_client(60);
	struct buffer bytes = {0};

	(void)state;
	s3_proxy_add_fault(mock, (struct fault){"", FAULT_ANSWER, 0, 200, "four"});
	assert_int_equal(s3_read(s3, NULL, (struct s3_object){"a", 8}, (struct store_range){4, 4},
				 &bytes, &err),
			 -EBADMSG);
	buffer_free(&bytes);
	s3_close(s3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_outage_is_waited_out_once_with_growing_pauses),
		cmocka_unit_test(a_failed_job_ends_the_wait),
		cmocka_unit_test(keys_come_from_variables_or_else_the_file),
		cmocka_unit_test(open_uploads_are_listed_page_by_page),
		cmocka_unit_test(a_server_that_ignores_ranges_is_noticed),
	};

	mock = s3_proxy_start(0);
	s3_set_environment(s3_proxy_endpoint(mock));

	int failures = run_cases(settings_cases, test_settings) +
		       run_cases(answer_cases, test_answer) +
		       cmocka_run_group_tests(tests, NULL, NULL);

	s3_proxy_stop(mock);
	arena_free(&arena);
	return failures;
}
