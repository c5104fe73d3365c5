/* The explorer's questions. Whatever it answers must be JSON.
 *
 * A line of the input is a topic, which is then asked, or a KEY=VALUE for the next one. */
#include "history.h"
#include "scratch.h"

#include "view/explorer.h"

#include <json-c/json.h>
#include <perfdata.h>

static perfdata_db *database(void)
{
    static perfdata_db *db;
    if (!db)
        must(perfdata_db_open(scratch_file("db", history_of_format(FORMATS)).path, &db));
    return db;
}

static void ask(struct pd_explorer *explorer, const char *topic, struct pd_question *question)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    REQUIRE(out);
    perfdata_error *error = pd_explorer_answer(explorer, topic, question, out);
    REQUIRE(!fclose(out) && (error || json_object_put(json_tokener_parse(text))));
    perfdata_error_free(error);
    pd_question_free(question);
    *question = (struct pd_question){0};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(pd_explorer_free)
    struct pd_explorer explorer = {.options.time_limit_ns = 100000000};
    pd_explorer_init(&explorer, database());
    AUTO(pd_question_free) struct pd_question question = {0};
    AUTO_FREE char *text = text_of(data, size);
    for (char *rest = text, *value; (value = strsep(&rest, "\n"));) {
        const char *key = strsep(&value, "=");
        if (value)
            must(VEC_PUSH(&question.parameters, (struct pd_parameter){.key = key, .value = value}));
        else if (pd_is_topic(key))
            ask(&explorer, key, &question);
    }
    return 0;
}
