/* The operations of DWARF expressions that compilers seldom put in unwind rules. */
#include "unwind/rules.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <dwarf.h>

#define NUMBER(value) DW_OP_const1s, (uint8_t)(value)
#define SHORT(value)                                                                               \
    (uint8_t)((value) >> 8 * HOST_IS_BIG_ENDIAN), (uint8_t)((value) >> 8 * !HOST_IS_BIG_ENDIAN)
#define EVALUATE(processor, result, ...)                                                           \
    pd_evaluate(&(struct pd_cpu){.arch = (processor)}, (const uint8_t[]){__VA_ARGS__},             \
                sizeof((const uint8_t[]){__VA_ARGS__}), 0, result)

static void arithmetic_is_signed_and_of_the_processors_width(void **state)
{
    static const struct {
        uint8_t operation;
        int64_t a, b, expected;
    } cases[] = {
        {DW_OP_and, 12, 10, 8},  {DW_OP_or, 12, 10, 14},  {DW_OP_xor, 12, 10, 6},
        {DW_OP_plus, 5, -7, -2}, {DW_OP_minus, 5, 7, -2}, {DW_OP_mul, -3, 4, -12},
        {DW_OP_div, -12, 5, -2}, {DW_OP_div, 9, -1, -9},  {DW_OP_mod, 12, 5, 2},
        {DW_OP_shl, 3, 4, 48},   {DW_OP_shl, 3, 64, 0},   {DW_OP_shr, 48, 4, 3},
        {DW_OP_shra, -8, 2, -2}, {DW_OP_eq, 1, 2, 0},     {DW_OP_ne, 1, 2, 1},
        {DW_OP_lt, -1, 1, 1},    {DW_OP_le, 1, 1, 1},     {DW_OP_gt, -1, 1, 0},
        {DW_OP_ge, -1, 1, 0},    {DW_OP_swap, 1, 2, 1},   {DW_OP_over, 1, 2, 1},
        {DW_OP_drop, 1, 2, 1},   {DW_OP_neg, 0, 2, -2},   {DW_OP_not, 0, 2, -3},
        {DW_OP_abs, 0, -2, 2},
    };
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        __auto_type one = &cases[i / 2];
        const struct pd_arch *arch = i % 2 ? &pd_i386 : &pd_x86_64;
        uint64_t result = 0;
        assert_int_equal(EVALUATE(arch, &result, NUMBER(one->a), NUMBER(one->b), one->operation),
                         PD_STEP_DONE);
        assert_int_equal(result, i % 2 ? (uint32_t)one->expected : (uint64_t)one->expected);
    }
}

static void branches_are_taken_and_faults_fail(void **state)
{
    (void)state;
    const struct pd_arch *arch = &pd_x86_64;
    uint64_t result = 0;
    for (uint64_t taken = 0; taken <= 1; taken++) {
        EVALUATE(arch, &result, NUMBER(7), NUMBER(taken), DW_OP_bra, SHORT(1), DW_OP_neg,
                 DW_OP_nop);
        assert_int_equal(result, taken ? 7 : -7);
    }
    EVALUATE(arch, &result, NUMBER(1), NUMBER(2), NUMBER(3), DW_OP_rot, DW_OP_pick, 2);
    assert_int_equal(result, 3);
    assert_int_equal(EVALUATE(arch, &result, DW_OP_skip, SHORT(-3)), PD_STEP_FAILED);
    assert_int_equal(EVALUATE(arch, &result, DW_OP_skip, SHORT(-4)), PD_STEP_FAILED);
    assert_int_equal(EVALUATE(arch, &result, DW_OP_const4u, 1), PD_STEP_FAILED);
    EVALUATE(arch, &result, DW_OP_const2s, SHORT(-2), DW_OP_const2u, SHORT(-2), DW_OP_plus,
             DW_OP_consts, 0x7f, DW_OP_plus);
    assert_int_equal(result, 65531);
    assert_int_equal(EVALUATE(arch, &result, NUMBER(1), NUMBER(0), DW_OP_div), PD_STEP_FAILED);
    assert_int_equal(EVALUATE(arch, &result, DW_OP_plus), PD_STEP_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_is_signed_and_of_the_processors_width),
        cmocka_unit_test(branches_are_taken_and_faults_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
