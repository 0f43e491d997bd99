#include "storage/s3/xml.h"

#define DEPTH_MAX 8

struct parsing {
	struct xml *xml;
	unsigned depth;
	GString *path;
	GString *text;
};

static void on_start(GMarkupParseContext *parser, const char *name, const char **attributes,
		     const char **values, void *context, GError **failure)
{
	struct parsing *parsing = context;

	(void)parser, (void)attributes, (void)values;
	if (++parsing->depth > DEPTH_MAX)
		g_set_error_literal(failure, G_MARKUP_ERROR, G_MARKUP_ERROR_PARSE, "too deep");
	if (parsing->depth > 1)
		g_string_append_printf(parsing->path, "/%.64s", name);
	g_string_truncate(parsing->text, 0);
}

static void on_end(GMarkupParseContext *parser, const char *name, void *context, GError **failure)
{
	struct parsing *parsing = context;
	GString *path = parsing->path;

	(void)parser, (void)failure;
	if (--parsing->depth == 0) {
		g_free(parsing->xml->root);
		parsing->xml->root = g_strdup(name);
		return;
	}

	struct xml_field field = {g_strdup(path->str + 1), g_strdup(parsing->text->str)};

	g_array_append_val(parsing->xml->fields, field);
	g_string_truncate(path, (size_t)(strrchr(path->str, '/') - path->str));
	g_string_truncate(parsing->text, 0);
}

static void on_text(GMarkupParseContext *parser, const char *text, size_t size, void *context,
		    GError **failure)
{
	(void)parser, (void)failure;
	g_string_append_len(((struct parsing *)context)->text, text, (gssize)size);
}

static void clear_field(void *pointer)
{
	struct xml_field *field = pointer;

	g_free(field->path);
	g_free(field->text);
}

void xml_parse(struct span bytes, struct xml *xml)
{
	static const GMarkupParser calls = {on_start, on_end, on_text};
	g_autoptr(GString) path = g_string_new(NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	struct parsing parsing = {xml, 0, path, text};
	g_autoptr(GMarkupParseContext) parser =
		g_markup_parse_context_new(&calls, G_MARKUP_TREAT_CDATA_AS_TEXT, &parsing, NULL);

	*xml = (struct xml){.fields = g_array_new(false, false, sizeof(struct xml_field))};
	g_array_set_clear_func(xml->fields, clear_field);
	if (!bytes.size ||
	    !g_markup_parse_context_parse(parser, bytes.data, (gssize)bytes.size, NULL) ||
	    !g_markup_parse_context_end_parse(parser, NULL))
		g_clear_pointer(&xml->root, g_free);
}

void xml_clear(struct xml *xml)
{
	g_clear_pointer(&xml->root, g_free);
	g_clear_pointer(&xml->fields, g_array_unref);
}

const char *xml_text(const struct xml *xml, const char *path)
{
	for (unsigned i = 0; i < xml->fields->len; i++) {
		const struct xml_field *field = &g_array_index(xml->fields, struct xml_field, i);

		if (strcmp(field->path, path) == 0)
			return field->text;
	}
	return "";
}
