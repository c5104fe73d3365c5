"""Run by gdb for make-snapshots: saves the registers and the stack at each instruction of run().

The true callers come from watching calls and returns, and owe nothing to any unwinder.
"""
import json
import os

import gdb  # type: ignore

# In perf's order. Flags and segment registers, which unwinding does not use, are left at zero.
REGISTERS = {
    "x86_64": "rax rbx rcx rdx rsi rdi rbp rsp rip - - - r8 r9 r10 r11 r12 r13 r14 r15",
    "i386": "eax ebx ecx edx esi edi ebp esp eip - - - - - - -",
    "aarch64": " ".join(f"x{number}" for number in range(31)) + " sp pc",
    "arm": " ".join(f"r{number}" for number in range(13)) + " sp lr pc",
    "riscv64": "pc " + " ".join(f"x{number}" for number in range(1, 32)),
}[os.environ["ARCH"]].split()


def value(expression: str) -> int:
    return int(gdb.parse_and_eval(f"(unsigned long) {expression}"))


def code(name: str) -> int:
    return value(f"&{name}") & ~(os.environ["ARCH"] == "arm")


def run_to(address: int, command: str = "continue") -> None:
    gdb.execute(f"tbreak *{address}")
    gdb.execute(command)


def snapshot(top: int, callers: list[int]) -> dict[str, object]:
    stack = gdb.selected_inferior().read_memory(value("$sp"), top - value("$sp"))
    return {"pc": value("$pc"), "callers": callers[::-1], "stack": bytes(stack).hex(),
            "registers": [0 if name == "-" else value(f"${name}") for name in REGISTERS]}


def step(callers: list[int]) -> None:
    """Runs one instruction of the program, or all of a call that leaves it."""
    instruction = gdb.selected_frame().architecture().disassemble(value("$pc"))[0]
    name = instruction["asm"].split()[0]
    if name in ("syscall", "int", "svc", "ecall"):  # the return from the signal
        run_to(callers.pop())
        return
    gdb.execute("stepi")
    returns = value("$pc") == callers[-1] if callers and os.environ["ARCH"] == "arm" else name.startswith("ret")
    if name in ("call", "bl", "blr", "blx", "jal", "jalr") and "t1,t3" not in instruction["asm"]:
        callers.append(instruction["addr"] + instruction["length"])
    elif returns:
        assert callers.pop() == value("$pc")
    elif not value("&__executable_start") <= value("$pc") < value("&etext"):
        run_to(callers.pop())


def main() -> None:
    run_to(code("calls_run"))
    top = value("$sp")  # the environment lies above
    callers: list[int] = []
    step(callers)
    snapshots, signalled = [], False
    while callers:
        snapshots.append(snapshot(top, callers))
        if value("$pc") == code("interrupted") and not signalled:
            signalled = True
            callers += [value("$pc"), code("restorer")]
            run_to(code("handler"), "signal SIGUSR1")
            if os.environ["ARCH"] == "riscv64":
                gdb.execute("set $ra = &restorer")
        else:
            step(callers)
    with open(os.environ["OUTPUT"], "w") as output:
        json.dump(snapshots, output)


main()
