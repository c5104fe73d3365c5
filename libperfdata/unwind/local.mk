libperfdata_a_SOURCES += \
	%D%/arch.h \
	%D%/arm.c \
	%D%/arm64.c \
	%D%/arm_code.c %D%/arm_code.h \
	%D%/batch.c %D%/batch.h \
	%D%/bridge.c %D%/bridge.h \
	%D%/builder.c %D%/builder.h \
	%D%/call_paths.c %D%/call_paths.h \
	%D%/cfi.c %D%/cfi.h \
	%D%/code_graph.c %D%/code_graph.h \
	%D%/depth.c %D%/depth.h \
	%D%/exidx.c %D%/exidx.h \
	%D%/frame_entry.c %D%/frame_entry.h \
	%D%/frame_table.c %D%/frame_table.h \
	%D%/frames.c %D%/frames.h \
	%D%/join.c %D%/join.h \
	%D%/powerpc.c \
	%D%/restore.c %D%/restore.h \
	%D%/riscv.c \
	%D%/rules.c %D%/rules.h \
	%D%/stages.c %D%/stages.h \
	%D%/unwind.c %D%/unwind.h \
	%D%/unwinder.c %D%/unwinder.h \
	%D%/walk.c %D%/walk.h \
	%D%/x86.c
