"""annotate's rows, and what objdump, llvm-symbolizer and perf say of the same code."""
import json
import re

from support import perfdata, run

PREFIXES = {"data16", "cs", "ds", "notrack", "bnd", "rex.W", "addr32"}
PREDICATES = "eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord"


def annotate(path, function, *flags, **options):
    return json.loads(perfdata("annotate", path, function, "--format", "json", *flags, **options).stdout)


def objdump(path, *flags, program="objdump"):
    """The text of each instruction, by address."""
    text = run(program, "-d", "-w", "-z", "--no-show-raw-insn", *flags, path).stdout
    return {int(address, 16): " ".join(rest.split())
            for address, rest in re.findall(r"^ *([0-9a-f]+):\t(.*)", text, re.M)}


def essence(text):
    """An x86 instruction without what two disassemblers may spell differently: prefixes that do nothing, suffixes for
    sizes, the signs and widths of numbers, the predicates of comparisons, and the operands of no-ops and of string
    instructions."""
    words = [word for word in re.sub(r" *(#|<).*", "", text).replace(", ", ",").split() if word not in PREFIXES]
    prefix = words.pop(0)[:3] if words[0].startswith(("rep", "lock")) and words[1:] else ""
    mnemonic, operands = words[0].replace("movabs", "mov"), "".join(words[1:])
    operands = re.sub(r"%st\b(?!\()", "%st0", operands.replace(",%eiz,1", ""))
    operands = re.sub(r"%st\((\d)\)", r"%st\1", operands)
    if mnemonic.startswith("nop") or (mnemonic, operands) == ("xchg", "%ax,%ax"):
        return "nop"
    if re.fullmatch("(movs|stos|scas|cmps|lods)[bwldq]?", mnemonic) and "xmm" not in operands:
        return prefix + mnemonic[:4]
    compared = re.fullmatch(f"(v?p?cmp)({'|'.join(PREDICATES)})(u?[bwdq]|[ps][sd])", mnemonic)
    if re.fullmatch("v?p?cmp(u?[bwdq]|[ps][sd])", mnemonic) and "mm" in operands:
        predicate, operands = operands.split(",", 1)
        return PREDICATES[int(predicate[1:], 16) & 7], operands
    if compared:
        return compared[2], operands
    operands = re.sub(r"(?<![\w$-])0x0\(", "(", operands)
    operands = re.sub(r"\$(-?0x\w+)", lambda number: f"${int(number[1], 16) & 255}", operands)
    if re.match("s[ah][lr]|ro[lr]", mnemonic):
        operands = operands.removeprefix("$1,")
    return prefix, re.sub("[bwlq]+$", "", mnemonic), sorted(operands.split(",")) if mnemonic == "xchg" else operands


def perf_annotate(recording, function):
    """Samples by address."""
    text = run("perf", "annotate", "-i", recording, "--stdio", "--show-nr-samples", "--no-source", function).stdout
    rows = re.findall(r"^ *(\d+) +: +([0-9a-f]+): ", text, re.M)
    return {int(address, 16): int(samples) for samples, address in rows if int(samples)}
