/* The entry point, which installs the handler of SIGUSR1, and the trampoline that it returns to. */
#if defined DEBUG_FRAME || defined __arm__
    .cfi_sections .debug_frame
#endif

#define FUNCTION(name) .globl name; .type name, %function; name:
#define END(name) .size name, . - name

/* Rules for what the kernel saved at an offset from the stack pointer, whose number is `sp`. */
#define OFFSET(n) ((n) & 0x7f | 0x80), ((n) >> 7)
#define FRAME_IS_AT(sp, n) .cfi_escape 0x0f, 4, 0x70 + sp, OFFSET(n), 0x06
#define SAVED_AT(number, sp, n) .cfi_escape 0x10, number, 3, 0x70 + sp, OFFSET(n)

    .text
#if defined __x86_64__
FUNCTION(_start)
    .cfi_startproc
    .cfi_undefined rip
    xor %ebp, %ebp
    mov $13, %eax
    mov $10, %edi
    mov $action, %esi
    xor %edx, %edx
    mov $8, %r10d
    syscall
calls_run:
    call run
    hlt
    .cfi_endproc
END(_start)

    .cfi_startproc simple
    .cfi_signal_frame
    FRAME_IS_AT(7, 160)
    SAVED_AT(6, 7, 120)
    SAVED_AT(3, 7, 128)
    SAVED_AT(16, 7, 168)
    nop
FUNCTION(restorer)
    mov $15, %eax
    syscall
    .cfi_endproc
END(restorer)

#elif defined __i386__
FUNCTION(_start)
    .cfi_startproc
    .cfi_undefined eip
    xor %ebp, %ebp
    mov $174, %eax
    mov $10, %ebx
    mov $action, %ecx
    xor %edx, %edx
    mov $8, %esi
    int $0x80
calls_run:
    call run
    hlt
    .cfi_endproc
END(_start)

    .cfi_startproc simple
    .cfi_signal_frame
    FRAME_IS_AT(4, 188)
    SAVED_AT(5, 4, 184)
    SAVED_AT(3, 4, 192)
    SAVED_AT(8, 4, 216)
    nop
FUNCTION(restorer)
    mov $173, %eax
    int $0x80
    .cfi_endproc
END(restorer)

#elif defined __arm__
    .syntax unified
    .arm
FUNCTION(_start)
    .fnstart
    .cantunwind
    mov fp, #0
    mov r7, #174
    mov r0, #10
    movw r1, #:lower16:action
    movt r1, #:upper16:action
    mov r2, #0
    mov r3, #8
    svc 0
calls_run:
    bl run
    udf 0
    .fnend
END(_start)

/* Like the C library's, it is described only in .ARM.exidx. */
    .fnstart
    .save {r0-r15}
    .pad #160
    nop
FUNCTION(restorer)
    mov r7, #173
    svc 0
    .fnend
END(restorer)

/* The table of a program without exceptions still names these. */
FUNCTION(__aeabi_unwind_cpp_pr0)
FUNCTION(__aeabi_unwind_cpp_pr1)
    udf 0

#elif defined __riscv
FUNCTION(_start)
    .cfi_startproc
    .cfi_undefined ra
    .option norelax
    lla gp, __global_pointer$
    li s0, 0
    li a7, 134
    li a0, 10
    lla a1, action
    li a2, 0
    li a3, 8
    ecall
calls_run:
    jal run
    ebreak
    .cfi_endproc
END(_start)

/* The kernel chooses the trampoline. step.py has the handler return to this one, which is alike. */
    nop
FUNCTION(restorer)
    .cfi_startproc
    .cfi_signal_frame
    li a7, 139
    ecall
    .cfi_endproc
END(restorer)

#else
FUNCTION(_start)
    .cfi_startproc
    .cfi_undefined x30
    bti c
    mov x29, 0
    mov x8, 134
    mov x0, 10
    adr x1, action
    mov x2, 0
    mov x3, 8
    svc 0
calls_run:
    bl run
    brk 0
    .cfi_endproc
END(_start)

/* Like the one in the kernel's vdso, it has no rules. */
    nop
FUNCTION(restorer)
    mov x8, 139
    svc 0
END(restorer)
#endif

    .section .note.GNU-stack, "", %progbits
