"""Call frame information: each kind of rule, in each kind of table."""
import struct

import pytest

import synth
from images import PID, Image, dwarf_event, load, words
from support import need, run

STACK, JUNK = 0x7ffc0000, 0x123

# The directives before a label, and where they put the return address: in a word of the stack, or in a register.
ROWS = {
    "entry": ("", 0),
    "pushed": (".cfi_adjust_cfa_offset 8; .cfi_offset %rbx, -16", 1),
    "grown": (".cfi_def_cfa_offset 48; .skip 70", 5),
    "leaving": (".cfi_remember_state; .cfi_def_cfa_offset 8; .cfi_restore %rbx", 0),
    "going_on": (".cfi_restore_state; .skip 300", 5),
    "nested": (".cfi_remember_state; .cfi_def_cfa_offset 16; nop; .cfi_remember_state; .cfi_def_cfa_offset 24; nop;"
               ".cfi_restore_state", 1),
    "outer_again": (".cfi_restore_state; .skip 70000", 5),
    "by_pointer": (".cfi_def_cfa %rbp, 16", 3),
    "by_other": (".cfi_def_cfa_register %rsp", 1),
    "signed": (".cfi_escape 0x12, 7, 0x7d", 2),
    "signed_offset": (".cfi_escape 0x13, 0x7c", 3),
    "by_expression": (".cfi_escape 0x0f, 4, 0x77, 8, 0x40, 0x22", 2),
    "still_by_expression": (".cfi_escape 0x0e, 16", 2),
    "after_expression": (".cfi_def_cfa_register %rbp", 3),
    "moved": (".cfi_def_cfa %rsp, 32; .cfi_offset %rip, -24", 1),
    "moved_back": (".cfi_restore %rip; .cfi_escape 0x2e, 16; .cfi_val_offset %r12, -8; .cfi_same_value %r13", 3),
    "saved_at": (".cfi_escape 0x10, 16, 3, 0x40, 0x1c, 0x96", 2),
    "above": (".cfi_escape 0x11, 16, 0x7f", 5),
    "in_register": (".cfi_register %rip, %rbx", "rbx"),
    "computed": (".cfi_escape 0x16, 16, 2, 0x73, 0", "rbx"),
    "vector": (".cfi_restore %rip; .cfi_offset %xmm6, -16; .cfi_undefined %r14", 3),
}
SOURCE = """
    top: .cfi_startproc; .cfi_undefined %rip; call entry
    after_call: hlt; .cfi_endproc
    .cfi_startproc; .cfi_personality 0x1b, top; .cfi_lsda 0x1b, top
    {rows}
    unknown: .ifdef UNKNOWN; .cfi_escape 0x3f; .else; .cfi_escape 0x0b; .endif; nop
    .cfi_endproc
    outside: nop
""".format(rows="\n".join(f"{directives}\n{label}: nop" for label, (directives, _) in ROWS.items()))


def drop_section_headers(path):
    image = bytearray(path.read_bytes())
    struct.pack_into("<Q", image, 40, 0)
    struct.pack_into("<HH", image, 60, 0, 0)
    path.write_bytes(image)


@pytest.mark.parametrize("table, flags", [
    ("eh_frame", ["-Wl,--eh-frame-hdr"]), ("eh_frame", ["-Wl,--no-eh-frame-hdr"]),
    ("segment", ["-Wl,--eh-frame-hdr"]), ("segment", ["-Wl,--eh-frame-hdr", "-Wa,--defsym,UNKNOWN=1"]),
    ("debug_frame", []), ("debug_frame", ["-Wa,--gdwarf-cie-version=4", "-gz"])])
def test_every_row_leads_to_the_caller(tmp_path, table, flags):
    """The last row restores what was never remembered, or has an instruction for which the linker drops its index."""
    need("x86_64-linux-gnu-gcc")
    (tmp_path / "prog.s").write_text(".cfi_sections .debug_frame\n" * (table == "debug_frame") + SOURCE)
    run("x86_64-linux-gnu-gcc", "-nostdlib", "-static", "-etop", "-o", "prog", "prog.s", *flags, cwd=tmp_path)
    image = Image(tmp_path / "prog")
    if table == "segment":
        drop_section_headers(image.path)
    recording = image.map(synth.Recording(dwarf_event()))
    for label, (_, place) in {**ROWS, "unknown": ("", 3), "outside": ("", 3)}.items():
        back = image["after_call"]
        registers = [0, back if place == "rbx" else JUNK, *[0] * 4, STACK + 16, STACK, image[label], *[0] * 11]
        stack = [back if word == place else JUNK for word in range(3)] + [back if place == 3 else JUNK, JUNK]
        stack += [back if place == 5 else JUNK, JUNK]
        if label not in ROWS:
            registers[6] = JUNK
        recording.sample(PID, image[label], chain=[], regs=registers, stack=words(*stack))
    found = load(tmp_path, recording).rows(
        "SELECT stack_end, (SELECT count(*) FROM sample_frames WHERE sample_id = id) FROM samples ORDER BY id")
    assert dict(zip(ROWS, found)) == dict.fromkeys(ROWS, ("complete", 2))
    assert found[len(ROWS):] == [("no-unwind-info", 1)] * 2
