libperfdata_a_SOURCES += \
	%D%/arch.h \
	%D%/arm64.c \
	%D%/batch.c %D%/batch.h \
	%D%/builder.c %D%/builder.h \
	%D%/cfi.c %D%/cfi.h \
	%D%/depth.c %D%/depth.h \
	%D%/frame_entry.c %D%/frame_entry.h \
	%D%/frame_table.c %D%/frame_table.h \
	%D%/frames.c %D%/frames.h \
	%D%/powerpc.c \
	%D%/rules.c %D%/rules.h \
	%D%/stages.c %D%/stages.h \
	%D%/unwind.c %D%/unwind.h \
	%D%/unwinder.c %D%/unwinder.h \
	%D%/walk.c %D%/walk.h \
	%D%/x86.c
