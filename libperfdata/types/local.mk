libperfdata_a_SOURCES += \
	%D%/contents.c %D%/contents.h \
	%D%/flow.c %D%/flow.h \
	%D%/operands.c %D%/operands.h \
	%D%/type.c %D%/type.h \
	%D%/variables.c %D%/variables.h
