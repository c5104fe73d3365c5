#include "code/arm64.h"

#include "base/text.h"

#include <dlfcn.h>
#include <glob.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum { OLDEST_LLVM = 13 };
enum { PRINT_IMMEDIATES_IN_HEX = 2 };

/* The functions of llvm-c/Disassembler.h. */
struct pd_arm64 {
    void *(*create)(const char *triple, const char *processor, const char *features, void *context,
                    int tag_type, void *operand_callback, void *symbol_callback);
    int (*set_options)(void *disassembler, uint64_t options);
    size_t (*decode)(void *disassembler, const uint8_t *bytes, uint64_t size, uint64_t address,
                     char *text, size_t room);
    void (*dispose)(void *disassembler);
    void *disassembler;
};

uint64_t pd_arm64_signed(uint32_t word, unsigned lowest, unsigned width)
{
    uint64_t field = word >> lowest & (BIT(width) - 1);
    return (field ^ BIT(width - 1)) - BIT(width - 1);
}

struct pd_flow pd_arm64_flow(const uint8_t bytes[4], uint64_t address)
{
    uint32_t word = pd_load(bytes, 4, HOST_IS_BIG_ENDIAN);
    struct pd_flow flow = {.has_target = true};
    if ((word & 0x7c000000) == 0x14000000) { /* b and bl */
        flow.target = address + 4 * pd_arm64_signed(word, 0, 26);
        flow.is_call = word >> 31;
        flow.never_continues = !flow.is_call;
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
        flow.target = address + 4 * pd_arm64_signed(word, 5, 19); /* b.cond, cbz and cbnz */
    } else if ((word & 0x7e000000) == 0x36000000) {
        flow.target = address + 4 * pd_arm64_signed(word, 5, 14); /* tbz and tbnz */
    } else {
        bool is_through_register = (word & 0xfe000000) == 0xd6000000; /* br, blr and ret */
        flow.has_target = false;
        flow.is_call = is_through_register && (word >> 21 & 3) == 1;
        flow.never_continues = is_through_register && !flow.is_call;
    }
    return flow;
}

static int compare_versions(const void *first, const void *second)
{
    return strverscmp(*(char *const *)first, *(char *const *)second);
}

/* No name leads to whichever version is installed, so this takes the newest that loads. It stays
 * loaded, as LLVM cannot be unloaded. */
static void *load_llvm(void)
{
    glob_t found;
    void *library = NULL;
    if (glob("/usr/lib{,64,/*-linux-*}/libLLVM[-.]*", GLOB_BRACE, NULL, &found))
        return NULL;
    qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_versions);
    for (size_t i = found.gl_pathc; !library && i--;)
        library = dlopen(found.gl_pathv[i], RTLD_LAZY);
    globfree(&found);
    return library;
}

static bool register_target(void *library)
{
    static const char *const steps[] = {"LLVMInitializeAArch64TargetInfo",
                                        "LLVMInitializeAArch64TargetMC",
                                        "LLVMInitializeAArch64Disassembler"};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        void (*step)(void) = dlsym(library, steps[i]);
        if (!step)
            return false;
        step();
    }
    return true;
}

/* LLVM prints a warning for a feature that it does not know. One that can tell its version, from
 * 16 on, knows "all". */
static void create(struct pd_arm64 *arm64)
{
    void *library = load_llvm();
    if (!library || !register_target(library) ||
        !(arm64->create = dlsym(library, "LLVMCreateDisasmCPUFeatures")) ||
        !(arm64->set_options = dlsym(library, "LLVMSetDisasmOptions")) ||
        !(arm64->decode = dlsym(library, "LLVMDisasmInstruction")) ||
        !(arm64->dispose = dlsym(library, "LLVMDisasmDispose")))
        return;
    const char *features = dlsym(library, "LLVMGetVersion")
                               ? "+all"
                               : "+v8.6a,+sve2,+sve2-aes,+sve2-sha3,+sve2-sm4,+sve2-bitperm,+mte,"
                                 "+aes,+sha2,+sha3,+sm4,+fullfp16,+fp16fml,+rand";
    arm64->disassembler = arm64->create("aarch64-linux-gnu", "", features, NULL, 0, NULL, NULL);
}

perfdata_error *pd_arm64_open(struct pd_arm64 **result)
{
    static pthread_mutex_t registry = PTHREAD_MUTEX_INITIALIZER; /* LLVM's, of targets */
    AUTO_FREE struct pd_arm64 *arm64 = calloc(1, sizeof *arm64);
    TRY_ALLOC(arm64);
    pthread_mutex_lock(&registry);
    create(arm64);
    pthread_mutex_unlock(&registry);
    if (!arm64->disassembler)
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "showing arm64 code needs the library of LLVM %d or later; install one, "
                        "such as Debian's libllvm14",
                        OLDEST_LLVM);
    arm64->set_options(arm64->disassembler, PRINT_IMMEDIATES_IN_HEX);
    *result = TAKE(arm64);
    return NULL;
}

void pd_arm64_close(struct pd_arm64 *arm64)
{
    if (arm64)
        arm64->dispose(arm64->disassembler);
    free(arm64);
}

/* LLVM writes "\tmnemonic\toperands", and a target as its distance in the last operand. */
void pd_arm64_decode(const struct pd_arm64 *arm64, struct pd_cursor code, uint64_t address,
                     struct pd_instruction *instruction)
{
    char text[PD_LONGEST_INSTRUCTION_TEXT];
    *instruction = (struct pd_instruction){.size = MIN(pd_left(&code), 4), .text = "(bad)"};
    if (instruction->size < 4 ||
        !arm64->decode(arm64->disassembler, code.at, 4, address, text, sizeof text))
        return;
    instruction->flow = pd_arm64_flow(code.at, address);
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    char *last = strrchr(text, ' ');
    bool is_page = pd_starts_with(text, " adrp ");
    if (last && (instruction->flow.has_target || is_page))
        *last = '\0';
    uint32_t word = pd_load(code.at, 4, HOST_IS_BIG_ENDIAN);
    uint64_t page = address / 4096 + (pd_arm64_signed(word, 5, 19) << 2 | (word >> 29 & 3));
    int length = snprintf(instruction->text, sizeof text, "%s", text + (*text == ' '));
    if (is_page)
        snprintf(instruction->text + length, sizeof text - length, " %" PRIx64, page * 4096);
}
