/* The page is a heading, one JSON value, and the script that draws it. */
#include "export/flame.h"
#include "export/output.h"
#include "export/page.h"
#include "web/files.h"

perfdata_error *pd_flame_write_html(const struct pd_flame *flame, FILE *out)
{
    pd_begin_page(out, flame->title, flame->subtitle);
    if (flame->html)
        fprintf(out, "<section id=\"introduction\">\n%s</section>\n", flame->html);
    fputs("<noscript>The graph needs JavaScript.</noscript>\n"
          "<script id=\"data\" type=\"application/json\">",
          out);
    TRY(pd_flame_write_json(flame, &(struct pd_json){.out = out, .is_for_page = true}, NULL));
    fputs("</script>\n<script type=\"module\">\n", out);
    pd_write_joined_modules("page.js", out);
    fputs("</script>\n</html>\n", out);
    return pd_finish_output(out);
}
