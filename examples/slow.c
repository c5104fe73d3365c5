/* The slow program of doc/guide.md. It writes, capitalizes and hashes pages of words. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { PAGES = 2000, PAGE_SIZE = 8000 };

static void write_page(char *text, unsigned seed)
{
    for (size_t i = 0; i < PAGE_SIZE; i++) {
        seed = seed * 1103515245 + 12345;
        text[i] = "etaoin  "[seed >> 29];
    }
}

static void capitalize(char *text)
{
    for (size_t i = 1; i < strlen(text); i++)
        if (text[i - 1] == ' ')
            text[i] = (char)toupper(text[i]);
}

static unsigned hash(const char *text, unsigned sum)
{
    while (*text)
        sum = sum * 31 + (unsigned char)*text++;
    return sum;
}

int main(void)
{
    static char text[PAGE_SIZE + 1];
    unsigned sum = 0;
    for (unsigned page = 0; page < PAGES; page++) {
        write_page(text, page);
        capitalize(text);
        sum = hash(text, sum);
    }
    printf("%08x\n", sum);
    return 0;
}
