/* The table of common instructions, against Zydis. */
#include "code/x86_shape.h"
#include "random.h"

/* Returns whether the table has it. */
static bool check(const uint8_t code[PD_X86_WINDOW])
{
    struct pd_x86_shape common, any;
    if (!pd_common_x86_shape(code, &common))
        return false;
    any = pd_any_x86_shape(code, PD_X86_WINDOW, false);
    if (memcmp(&common, &any, sizeof any) != 0)
        fail_msg("they differ on %02x %02x %02x %02x %02x", code[0], code[1], code[2], code[3],
                 code[4]);
    return true;
}

/* Tries each opcode with each ModRM byte, and a SIB byte with a base and one without. */
static size_t check_after(const char *prefixes)
{
    size_t known = 0;
    for (unsigned bytes = 0; bytes < 1 << 17; bytes++) {
        uint8_t code[PD_X86_WINDOW];
        for (size_t i = 0; i < sizeof code; i++)
            code[i] = draw(256);
        uint8_t *at = mempcpy(code, prefixes, strlen(prefixes));
        at[0] = bytes >> 9;
        at[1] = bytes >> 1;
        at[2] = (at[2] & ~7U) | (4 + bytes % 2);
        known += check(code);
    }
    return known;
}

static void the_table_agrees(void **state)
{
    (void)state;
    static const char *const prefixes[] = {"",         "\x0f",         "\x66",     "\x66\x0f",
                                           "\x48",     "\x4f\x0f",     "\x47",     "\x41\x0f",
                                           "\x66\x49", "\x66\x48\x0f", "\x66\x41", "\x66\x44\x0f"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        assert_true(check_after(prefixes[i]) > 1 << 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_table_agrees)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
