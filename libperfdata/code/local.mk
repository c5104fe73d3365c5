libperfdata_a_SOURCES += \
	%D%/arm64.c %D%/arm64.h \
	%D%/arm64_effect.c \
	%D%/branches.c %D%/branches.h \
	%D%/effect.h \
	%D%/excerpt.c %D%/excerpt.h \
	%D%/fingerprint.c %D%/fingerprint.h \
	%D%/instruction.h \
	%D%/listing.c %D%/listing.h \
	%D%/returns.c %D%/returns.h \
	%D%/x86.c %D%/x86.h \
	%D%/x86_effect.c \
	%D%/x86_shape.c %D%/x86_shape.h
