#include "export/page.h"

#include "base/escape.h"
#include "web/files.h"

void pd_begin_page(FILE *out, const char *title, const char *subtitle)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'; worker-src blob:\">\n<title>",
          out);
    pd_put_markup(out, title);
    fprintf(out, "</title>\n<style>\n%s</style>\n<header><h1>", pd_web_file("page.css"));
    pd_put_markup(out, title);
    fputs("</h1><p>", out);
    pd_put_markup(out, subtitle ? subtitle : "");
    fputs("</p></header>\n", out);
}
